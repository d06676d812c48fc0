//! Reading and writing properties, and handing them over.
//!
//! A write to an on-change property goes into each viewer's outbox at once. A write to a streamed
//! one is only stored, and the next tick sends it. A correction or a handover also starts a new
//! epoch, and tells the owner, whose writes from the old epoch are then dropped as they arrive.

use core::mem;

use super::Server;
use super::entity::Entity;
use super::seats::SeatId;
use crate::access::{InputKey, PropertyKey};
use crate::flow::Flow;
use crate::info::Mode;
use crate::packed::make_patch;
use crate::value::Encoded;
use crate::{Authority, ClientId, EntityId, Kind, Property, SceneError, Value};

impl Server {
    /// A property's value, if the entity exists and is a `K`. A quantized one is rounded, just as
    /// clients see it.
    pub fn get<K: Kind, T, I>(&self, entity: EntityId, property: Property<K, T, I>) -> Option<T> {
        self.get_property(entity, property)
    }

    /// Writes a property over which the server has authority. Writing the same value costs nothing.
    pub fn set<K: Kind, T, I>(
        &mut self,
        entity: EntityId,
        property: Property<K, T, I>,
        value: T,
    ) -> Result<(), SceneError> {
        self.set_property(entity, property, &value)
    }

    /// Writes a property even if a client has authority over it. That client takes the value, and
    /// the writes that it has in flight are void.
    pub fn correct<K: Kind, T, I>(
        &mut self,
        entity: EntityId,
        property: Property<K, T, I>,
        value: T,
    ) -> Result<(), SceneError> {
        self.correct_property(entity, property, &value)
    }

    /// Hands one property to the server or to the entity's owner.
    pub fn set_authority<K: Kind, T>(
        &mut self,
        entity: EntityId,
        property: Property<K, T>,
        authority: Authority,
    ) -> Result<(), SceneError> {
        self.hand_over_property(entity, property, authority)
    }

    /// Who has authority over a property.
    pub fn authority<K: Kind, T, I>(
        &self,
        entity: EntityId,
        property: Property<K, T, I>,
    ) -> Option<Authority> {
        self.authority_over(entity, property)
    }

    /// Moves a property by its owner's next input, and says whether one was waiting.
    ///
    /// Inputs come in order, each once, and the pace is left to the game. With one a tick, a player
    /// stays behind for good after an outage. With two, a client that sends twice as fast moves twice
    /// as fast. [`play`](Self::play) has neither fault.
    pub fn apply_input<K: Kind, T, I: Value>(
        &mut self,
        entity: EntityId,
        property: Property<K, T, I>,
        step: impl FnOnce(&mut T, I),
    ) -> Result<bool, SceneError> {
        self.step_property(entity, property, step)
    }

    /// Sets how fast an entity's streamed properties grow urgent when a client's budget is short.
    /// At 10 they go about ten times as often as at 1, which is the default and the least.
    pub fn set_priority(&mut self, entity: EntityId, priority: u16) -> Result<(), SceneError> {
        self.entity_mut(entity)?.priority = priority.max(1);
        Ok(())
    }

    /// As [`set_priority`](Self::set_priority), for one client. `None` goes back to the entity's.
    pub fn set_priority_for(
        &mut self,
        entity: EntityId,
        client: ClientId,
        priority: impl Into<Option<u16>>,
    ) -> Result<(), SceneError> {
        let seat = self.seats.find(client)?;
        self.entity_mut(entity)?.has_own_priorities = true;
        let priorities = &mut self.seats[seat].feed.deferred.priorities;
        match priority.into() {
            Some(priority) => priorities.insert(entity, priority.max(1)),
            None => priorities.remove(&entity),
        };
        Ok(())
    }

    pub(super) fn get_property<P: PropertyKey>(&self, id: EntityId, key: P) -> Option<P::Value> {
        let entity = self.entities.get(&id)?;
        let index = key.find(&entity.kind).ok()?;
        key.decode(&entity.kind, index, &entity.cell(index).value)
    }

    #[inline]
    pub(super) fn set_property<P: PropertyKey>(
        &mut self,
        id: EntityId,
        key: P,
        value: &P::Value,
    ) -> Result<(), SceneError> {
        let (entity, index) = self.writable(id, key)?;
        if entity.holder(index).is_some() {
            return Err(SceneError::NotAuthority);
        }
        let value = key.encode(&entity.kind, index, value)?;
        self.write(id, index, value);
        Ok(())
    }

    pub(super) fn correct_property<P: PropertyKey>(
        &mut self,
        id: EntityId,
        key: P,
        value: &P::Value,
    ) -> Result<(), SceneError> {
        let (entity, index) = self.writable(id, key)?;
        let value = key.encode(&entity.kind, index, value)?;
        let holder = entity.holder(index);
        // Viewers have not had a void write, so they need the value even if it is that one.
        if holder.is_some_and(|holder| self.void_writes(holder, id, index)) {
            self.write_reliably(id, index, value, false);
        } else {
            self.write(id, index, value);
        }
        if holder.is_some() {
            self.start_epoch(id, index, [holder, None]);
        }
        Ok(())
    }

    pub(super) fn hand_over_property(
        &mut self,
        id: EntityId,
        key: impl PropertyKey,
        authority: Authority,
    ) -> Result<(), SceneError> {
        let (entity, index) = self.writable(id, key)?;
        if entity.info(index).input.is_some() {
            return Err(SceneError::Forbidden);
        }
        if mem::replace(&mut entity.cell_mut(index).authority, authority) != authority {
            let owner = entity.owner_seat;
            self.relay_writes(owner);
            self.start_epoch(id, index, [owner, None]);
        }
        Ok(())
    }

    pub(super) fn authority_over(&self, id: EntityId, key: impl PropertyKey) -> Option<Authority> {
        let entity = self.entities.get(&id)?;
        Some(entity.cell(key.find(&entity.kind).ok()?).authority)
    }

    pub(super) fn step_property<P: InputKey>(
        &mut self,
        id: EntityId,
        key: P,
        step: impl FnOnce(&mut P::Value, P::Input),
    ) -> Result<bool, SceneError> {
        let (Entity { kind, cells, .. }, index) = self.writable(id, key)?;
        let format = kind.property(index).input.as_ref().ok_or(SceneError::Forbidden)?;
        let cell = &mut cells[usize::from(index)];
        let input = cell.inputs.waiting.front().and_then(|input| P::decode_input(format, input));
        let (Some(input), Some(mut state)) = (input, key.decode(kind, index, &cell.value)) else {
            return Ok(false);
        };
        step(&mut state, input);
        // An input that leads to no valid state is used up all the same, or it would block the rest.
        let state = key
            .encode(kind, index, &state)
            .unwrap_or_else(|_| Encoded { bytes: cell.value.clone(), names_entity: false });
        cell.inputs.confirm(cell.inputs.applied + 1);
        let was_at_rest = cell.is_at_rest();
        cell.to_owner = Flow::Changed;
        if was_at_rest {
            self.moving.push((id, index));
        }
        self.write(id, index, state);
        Ok(true)
    }

    #[inline]
    fn writable(
        &mut self,
        id: EntityId,
        key: impl PropertyKey,
    ) -> Result<(&mut Entity, u8), SceneError> {
        let entity = self.entity_mut(id)?;
        let index = key.find(&entity.kind)?;
        match entity.info(index).mode {
            Mode::Spawn => Err(SceneError::Forbidden),
            Mode::OnChange | Mode::Stream => Ok((entity, index)),
        }
    }

    /// Stores the server's own write.
    pub(super) fn write(&mut self, id: EntityId, index: u8, value: Encoded) {
        let entity = self.entities.get_mut(&id).expect("the caller found it");
        let is_streamed = entity.info(index).mode == Mode::Stream;
        if entity.cell(index).value == value.bytes {
            if is_streamed {
                self.restate(id, index);
            }
        } else if is_streamed {
            entity.store(id, index, value.bytes, self.seats.moments.current(), &mut self.moving);
            self.past.note_write(id, index, entity.cell(index));
        } else {
            self.write_reliably(id, index, value, true);
        }
    }

    /// Stores an on-change value and sends it, in its place among the reliable calls. `is_known` says
    /// whether the viewers have the value that it replaces.
    fn write_reliably(&mut self, id: EntityId, index: u8, value: Encoded, mut is_known: bool) {
        let cell = self.entities.get_mut(&id).expect("the caller found it").cell_mut(index);
        let previous = mem::replace(&mut cell.value, value.bytes);
        cell.set_made(self.seats.moments.current());
        self.past.note_write(id, index, cell);
        self.relocate(id);
        if value.names_entity {
            // A spawn that goes now has the new value already.
            is_known &= self.seats.reveals.is_empty();
            self.publish();
        }
        let entity = &self.entities[&id];
        let update = entity.update(id, index, false);
        let is_patched = is_known && entity.viewers.packed_len() > 0;
        let patch = is_patched.then(|| make_patch(&previous, update.value)).flatten();
        let others = entity.viewers.iter().copied().filter(|&seat| entity.updates(index, seat));
        self.seats.send_change(
            others,
            self.frame.tick,
            entity.kind.number,
            update,
            patch.as_deref(),
        );
    }

    /// Starts a property's next epoch, and tells those of `owners` that see it.
    pub(super) fn start_epoch(&mut self, id: EntityId, index: u8, owners: [Option<SeatId>; 2]) {
        let entity = self.entities.get_mut(&id).expect("the caller found it");
        entity.cell_mut(index).start_epoch();
        for seat in owners.into_iter().flatten().filter(|&seat| entity.is_seen_by(seat)) {
            self.seats.send_record([seat], self.frame.tick, &entity.reset(id, index, seat));
            // An update that is packed but unsent would now be an echo, or name a void input.
            self.seats[seat].feed.defer(&self.frame);
        }
    }
}
