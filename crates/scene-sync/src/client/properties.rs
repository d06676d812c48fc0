//! Reading the scene, and writing this client's part of it.

use alloc::vec::Vec;
use core::mem;

use tickwire_core::Instant;

use super::replica::{Cell, Replica};
use super::{Client, ClientState};
use crate::access::{InputKey, PropertyKey};
use crate::flow::Flow;
use crate::info::Mode;
use crate::schema::KindEntry;
use crate::{ClientId, EntityId, Kind, Property, SceneError, Value};

impl Client {
    /// An entity's values, if it is in view and is a `K`.
    pub fn entity<K: Kind>(&self, entity: EntityId) -> Option<K> {
        self.entities.get(&entity)?.snapshot(entity).get()
    }

    /// A copy of each entity of the kind `K` that is in view, in order of id.
    pub fn entities<K: Kind>(&self) -> Vec<(EntityId, K)> {
        let found = self.entities.iter().filter(|(_, replica)| replica.kind().is::<K>());
        found.filter_map(|(&id, replica)| Some((id, replica.snapshot(id).get()?))).collect()
    }

    /// The entities of the kind `K` that this client owns and sees, in order of id.
    pub fn owned<K: Kind>(&self) -> impl Iterator<Item = EntityId> {
        let is_mine = |it: &Replica| it.kind().is::<K>() && Some(it.owner) == self.id();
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
        self.get_property(entity, property)
    }

    /// Whether this client may [`set`](Self::set) a property.
    pub fn has_authority<K: Kind, T, I>(
        &self,
        entity: EntityId,
        property: Property<K, T, I>,
    ) -> bool {
        self.holds(entity, property)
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
        self.set_property(entity, property, &value)
    }

    /// As [`set`](Self::set), for a value that nobody should draw on its way there. That needs wire
    /// version 2.
    pub fn teleport<K: Kind, T>(
        &mut self,
        entity: EntityId,
        property: Property<K, T>,
        value: T,
    ) -> Result<(), SceneError> {
        self.teleport_property(entity, property, &value)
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
        self.push_input(entity, property, &input)
    }

    /// The inputs that the value from [`get`](Self::get) does not yet reflect, oldest first.
    pub fn unconfirmed_inputs<K: Kind, T, I: Value>(
        &self,
        entity: EntityId,
        property: Property<K, T, I>,
    ) -> impl Iterator<Item = I> {
        self.waiting_inputs(entity, property)
    }

    /// The server's newest value, with the unconfirmed inputs replayed on it.
    ///
    /// Give it the `step` that the server gives to [`apply_input`](crate::Server::apply_input).
    /// Each step is rounded as it is there, so an undisturbed prediction is exact.
    pub fn predict<K: Kind, T, I: Value>(
        &self,
        entity: EntityId,
        property: Property<K, T, I>,
        step: impl FnMut(&mut T, I),
    ) -> Option<T> {
        self.replay_inputs(entity, property, step)
    }

    /// A blend of the two updates on either side of the [drawn time](Self::drawn_time).
    ///
    /// `blend` gets the earlier, the later and a fraction from 0 to 1, as `Vec3::lerp` does. With
    /// no later update, or for a property that this client writes, it is the newest value. In wire
    /// version 2 it goes on for an entity that has despawned, until the drawn time has reached that.
    ///
    /// [`draw`](Self::draw) also covers predictions, and entities that are not yet to be seen.
    pub fn interpolate<K: Kind, T, I>(
        &self,
        now: Instant,
        entity: EntityId,
        property: Property<K, T, I>,
        blend: impl FnOnce(T, T, f32) -> T,
    ) -> Option<T> {
        self.blend_history(now, entity, property, blend)
    }

    pub(super) fn get_property<P: PropertyKey>(&self, id: EntityId, key: P) -> Option<P::Value> {
        let (kind, index, cell) = self.find(id, key)?;
        key.decode(kind, index, &cell.value)
    }

    pub(super) fn holds(&self, id: EntityId, key: impl PropertyKey) -> bool {
        self.find(id, key).is_some_and(|(.., cell)| cell.is_held)
    }

    pub(super) fn set_property<P: PropertyKey>(
        &mut self,
        id: EntityId,
        key: P,
        value: &P::Value,
    ) -> Result<(), SceneError> {
        let has_room = self.sender().map(drop);
        let moment = self.moments.current();
        let Replica { shared, cells, .. } = self.replica_mut(id)?;
        let index = key.find(&shared.ours)?;
        let cell = &mut cells[usize::from(index)];
        if !cell.is_held {
            return Err(SceneError::NotAuthority);
        }
        let value = key.encode(&shared.ours, index, value)?.bytes;
        if value == cell.value {
            return Ok(());
        }
        if shared.ours.property(index).mode == Mode::Stream {
            cell.value = value;
            cell.flow = Flow::Changed;
            cell.written = moment;
            cell.is_unsettled = true;
            self.moving.insert((id, index));
        } else {
            has_room?;
            let previous = mem::replace(&mut cell.value, value);
            self.send_change(id, index, &previous);
        }
        Ok(())
    }

    pub(super) fn teleport_property<P: PropertyKey>(
        &mut self,
        id: EntityId,
        key: P,
        value: &P::Value,
    ) -> Result<(), SceneError> {
        self.set_property(id, key, value)?;
        let replica = &self.entities[&id];
        let index = key.find(replica.kind())?;
        if self.is_timed()
            && self.moving.contains(&(id, index))
            && let Some(number) = replica.shared.properties.theirs(index)
        {
            self.teleports.insert((id, number), self.moments.current());
        }
        Ok(())
    }

    pub(super) fn push_input<P: InputKey>(
        &mut self,
        id: EntityId,
        key: P,
        input: &P::Input,
    ) -> Result<(), SceneError> {
        let own = self.id();
        let Replica { shared, cells, owner, .. } = self.replica_mut(id)?;
        let index = key.find(&shared.ours)?;
        let format = shared.ours.property(index).input.as_ref().ok_or(SceneError::Forbidden)?;
        if Some(*owner) != own {
            return Err(SceneError::NotAuthority);
        }
        let input = P::encode_input(format, input)?;
        // A server that lacks the property would never confirm it.
        if shared.properties.theirs(index).is_some() {
            cells[usize::from(index)].inputs.push(input)?;
            self.moving.insert((id, index));
        }
        Ok(())
    }

    pub(super) fn waiting_inputs<P: InputKey>(
        &self,
        id: EntityId,
        key: P,
    ) -> impl Iterator<Item = P::Input> {
        self.find(id, key).into_iter().flat_map(|(kind, index, cell)| {
            let format = kind.property(index).input.as_ref();
            cell.inputs.waiting.iter().filter_map(move |input| P::decode_input(format?, input))
        })
    }

    pub(super) fn replay_inputs<P: InputKey>(
        &self,
        id: EntityId,
        key: P,
        mut step: impl FnMut(&mut P::Value, P::Input),
    ) -> Option<P::Value> {
        let (kind, index, cell) = self.find(id, key)?;
        let mut bytes = cell.value.clone();
        for input in self.waiting_inputs(id, key) {
            let mut state = key.decode(kind, index, &bytes)?;
            step(&mut state, input);
            bytes = key.encode(kind, index, &state).map_or(bytes, |state| state.bytes);
        }
        key.decode(kind, index, &bytes)
    }

    fn find(&self, id: EntityId, key: impl PropertyKey) -> Option<(&KindEntry, u8, &Cell)> {
        let replica = self.entities.get(&id)?;
        let index = key.find(replica.kind()).ok()?;
        Some((replica.kind(), index, &replica.cells[usize::from(index)]))
    }

    pub(super) fn replica_mut(&mut self, id: EntityId) -> Result<&mut Replica, SceneError> {
        if self.state != ClientState::Connected {
            return Err(SceneError::NotConnected);
        }
        self.entities.get_mut(&id).ok_or(SceneError::UnknownEntity)
    }
}
