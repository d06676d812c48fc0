//! Reading the scene, and writing this client's part of it.

use alloc::vec::Vec;

use tickwire_core::Instant;

use super::replica::{Cell, Replica};
use super::{Client, ClientState};
use crate::flow::Flow;
use crate::info::Mode;
use crate::{ClientId, EntityId, Kind, Property, SceneError, Value, value};

impl Client {
    /// An entity's values, if it is in view and is a `K`.
    pub fn entity<K: Kind>(&self, entity: EntityId) -> Option<K> {
        self.entities.get(&entity)?.snapshot(entity).get()
    }

    /// A copy of each entity of the kind `K` that is in view, in order of id.
    pub fn entities<K: Kind>(&self) -> Vec<(EntityId, K)> {
        let found = self.entities.iter().filter(|(_, replica)| replica.kind.is::<K>());
        found.filter_map(|(&id, replica)| Some((id, replica.snapshot(id).get()?))).collect()
    }

    /// The entities of the kind `K` that this client owns and sees, in order of id.
    pub fn owned<K: Kind>(&self) -> impl Iterator<Item = EntityId> {
        let is_mine = |it: &Replica| it.kind.is::<K>() && Some(it.owner) == self.id();
        self.entities.iter().filter_map(move |(&id, replica)| is_mine(replica).then_some(id))
    }

    /// An entity's owner.
    pub fn owner(&self, entity: EntityId) -> Option<ClientId> {
        Some(self.entities.get(&entity)?.owner)
    }

    /// An entity's parent.
    pub fn parent(&self, entity: EntityId) -> Option<EntityId> {
        self.entities.get(&entity)?.parent
    }

    /// A property's newest value, if the entity is in view and is a `K`.
    pub fn get<K: Kind, T, I>(&self, entity: EntityId, property: Property<K, T, I>) -> Option<T> {
        property.decode(&self.cell(entity, property)?.value)
    }

    /// Whether this client may [`set`](Self::set) a property.
    pub fn has_authority<K: Kind, T, I>(
        &self,
        entity: EntityId,
        property: Property<K, T, I>,
    ) -> bool {
        self.cell(entity, property).is_some_and(|cell| cell.is_held)
    }

    /// Writes a property over which this client has authority. It takes effect here at once.
    ///
    /// A quantized value reads back rounded, so keep your own copy of one that you change in steps
    /// smaller than its precision.
    pub fn set<K: Kind, T>(
        &mut self,
        entity: EntityId,
        property: Property<K, T>,
        value: T,
    ) -> Result<(), SceneError> {
        let index = usize::from(property.index);
        let has_room = self.sender().map(drop);
        let replica = self.replica_mut::<K>(entity)?;
        let (mode, cell) = (replica.kind.info.properties[index].mode, &mut replica.cells[index]);
        if !cell.is_held {
            return Err(SceneError::NotAuthority);
        }
        let value = property.encode(&value)?.bytes;
        if value == cell.value {
            return Ok(());
        } else if mode == Mode::Stream {
            cell.value = value;
            cell.flow = Flow::Changed;
            cell.is_unsettled = true;
            self.moving.insert((entity, property.index));
        } else {
            has_room?;
            cell.value = value;
            self.send_reliably(entity, property.index);
        }
        Ok(())
    }

    /// Sends one tick's input for a property of an entity that this client owns.
    ///
    /// It is repeated in each packet until the server has applied it. With 128 unconfirmed, this
    /// fails with [`SceneError::Full`]: skip the tick, and the player stands still.
    pub fn send_input<K: Kind, T, I: Value>(
        &mut self,
        entity: EntityId,
        property: Property<K, T, I>,
        input: I,
    ) -> Result<(), SceneError> {
        let id = self.id();
        let replica = self.replica_mut::<K>(entity)?;
        if Some(replica.owner) != id {
            return Err(SceneError::NotAuthority);
        }
        replica.cells[usize::from(property.index)].inputs.push(value::encode(&input)?)?;
        self.moving.insert((entity, property.index));
        Ok(())
    }

    /// The inputs that the value from [`get`](Self::get) does not yet reflect, oldest first.
    pub fn unconfirmed_inputs<K: Kind, T, I: Value>(
        &self,
        entity: EntityId,
        property: Property<K, T, I>,
    ) -> impl Iterator<Item = I> {
        let inputs = self.cell(entity, property).into_iter().flat_map(|cell| &cell.inputs.waiting);
        inputs.filter_map(|input| value::decode(input))
    }

    /// The server's newest value, with the unconfirmed inputs replayed on it.
    ///
    /// Give it the `step` that the server gives to [`apply_input`](crate::Server::apply_input).
    /// Each step is rounded as it is there, so an undisturbed prediction is exact.
    pub fn predict<K: Kind, T, I: Value>(
        &self,
        entity: EntityId,
        property: Property<K, T, I>,
        mut step: impl FnMut(&mut T, I),
    ) -> Option<T> {
        let mut bytes = self.cell(entity, property)?.value.clone();
        for input in self.unconfirmed_inputs(entity, property) {
            let mut state = property.decode(&bytes)?;
            step(&mut state, input);
            bytes = property.encode(&state).map_or(bytes, |state| state.bytes);
        }
        property.decode(&bytes)
    }

    /// The value to draw at `now`: a blend of the two updates on either side of a moment that is
    /// the [delay](super::ClientConfig::interpolation_delay) behind those now arriving.
    ///
    /// `blend` gets the earlier, the later and a fraction from 0 to 1, as `Vec3::lerp` does. With
    /// no later update, or for a property that this client writes, it is the newest value.
    pub fn interpolate<K: Kind, T, I>(
        &self,
        now: Instant,
        entity: EntityId,
        property: Property<K, T, I>,
        blend: impl FnOnce(T, T, f32) -> T,
    ) -> Option<T> {
        let (session, cell) = (self.session.as_ref()?, self.cell(entity, property)?);
        let delayed = Instant::ZERO + self.config.interpolation_delay;
        let micros = (session.clock.arrival_time(now) - delayed).as_micros() as u64;
        match cell.history.around(micros, session.tick_micros) {
            Some((from, to, part)) => {
                Some(blend(property.decode(from)?, property.decode(to)?, part))
            }
            None => property.decode(&cell.value),
        }
    }

    fn cell<K: Kind, T, I>(&self, entity: EntityId, property: Property<K, T, I>) -> Option<&Cell> {
        let replica = self.entities.get(&entity).filter(|replica| replica.kind.is::<K>())?;
        Some(&replica.cells[usize::from(property.index)])
    }

    fn replica_mut<K: Kind>(&mut self, entity: EntityId) -> Result<&mut Replica, SceneError> {
        if self.state != ClientState::Connected {
            return Err(SceneError::NotConnected);
        }
        let replica = self.entities.get_mut(&entity).ok_or(SceneError::UnknownEntity)?;
        replica.kind.expect::<K>().map(|()| replica)
    }
}
