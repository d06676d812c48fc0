//! Entities coming, going and changing owner.
//!
//! A spawn sends nothing by itself. It leaves a [`Reveal`], which is carried out at the next poll
//! or call, so that the game can first hide the entity or change its values. A despawn takes the
//! children first, and sends each viewer the entity's last values ahead of it.

use alloc::vec::Vec;

use super::Server;
use super::entity::Entity;
use super::seats::{Reveal, SeatId};
use crate::wire::{Record, Update};
use crate::{ClientId, EntityId, Kind, MAX_ENTITIES, SceneError, Snapshot, Spawn};

impl Server {
    /// Adds an entity: a [`Kind`], or a [`Spawn`] of one with an owner or a parent.
    pub fn spawn(&mut self, spawn: impl Into<Spawn>) -> Result<EntityId, SceneError> {
        let Spawn { values, owner, parent, is_public } = spawn.into();
        let (kind, values) = values.resolve(&self.schema)?;
        let entity = Entity::new(kind, &values);
        // Only a quantized value that overflows its float can fail to read back.
        let entity = entity.map_err(|_| SceneError::NotFinite)?;
        self.insert(Entity { parent, is_public, ..entity }, owner.unwrap_or(ClientId::SERVER))
    }

    /// Removes an entity and its descendants.
    pub fn despawn(&mut self, entity: EntityId) -> Result<(), SceneError> {
        self.entity_mut(entity)?;
        self.remove(entity);
        Ok(())
    }

    /// Hands an entity to a client or to the server, and with it the properties over which its
    /// owner has authority. What the old owner has in flight is void.
    pub fn set_owner(&mut self, entity: EntityId, owner: ClientId) -> Result<(), SceneError> {
        let id = entity;
        let tick = self.frame.tick;
        let new_seat = self.seats.find_owner(owner)?;
        let old_seat = self.entity_mut(id)?.owner_seat;
        if old_seat == new_seat {
            return Ok(());
        }
        self.relay_writes(old_seat);
        let entity = self.entities.get_mut(&id).expect("it was found above");
        entity.owner = owner;
        entity.owner_seat = new_seat;
        if let Some(seat) = old_seat {
            self.seats[seat].owned.remove(&id);
        }
        if let Some(seat) = new_seat {
            self.seats[seat].owned.insert(id);
        }
        self.seats.send_record(entity.viewers.iter().copied(), tick, &Record::Owner(id, owner));
        for index in entity.indexes() {
            if self.entities[&id].listens_to_owner(index) {
                self.start_epoch(id, index, [old_seat, new_seat]);
            } else if self.entities[&id].info(index).is_private {
                self.restate_private(id, index, [old_seat, new_seat]);
            }
        }
        if let Some(seat) = new_seat.filter(|_| self.entities[&id].spot.is_some()) {
            self.seats.reveals.push(Reveal::Pair(id, seat));
        }
        Ok(())
    }

    /// An entity's values, if it is a `K`.
    pub fn entity<K: Kind>(&self, entity: EntityId) -> Option<K> {
        self.entities.get(&entity).filter(|it| it.kind.is::<K>())?.snapshot(entity).get()
    }

    /// A copy of each entity of the kind `K`, in order of id.
    pub fn entities<K: Kind>(&self) -> Vec<(EntityId, K)> {
        let found = self.entities.iter().filter(|(_, entity)| entity.kind.is::<K>());
        found.filter_map(|(&id, entity)| Some((id, entity.snapshot(id).get()?))).collect()
    }

    /// An entity's owner.
    pub fn owner(&self, entity: EntityId) -> Option<ClientId> {
        Some(self.entities.get(&entity)?.owner)
    }

    /// An entity's parent.
    pub fn parent(&self, entity: EntityId) -> Option<EntityId> {
        self.entities.get(&entity)?.parent
    }

    pub(super) fn entity_mut(&mut self, id: EntityId) -> Result<&mut Entity, SceneError> {
        self.entities.get_mut(&id).ok_or(SceneError::UnknownEntity)
    }

    /// Gives a private property's value to the new owner, and its default to the old one.
    fn restate_private(&mut self, id: EntityId, index: u8, owners: [Option<SeatId>; 2]) {
        let entity = &self.entities[&id];
        for seat in owners.into_iter().flatten().filter(|&seat| entity.is_seen_by(seat)) {
            let value = entity.value_for(index, seat);
            let update = Update { entity: id, property: index, note: 0, value };
            self.seats.send_record([seat], self.frame.tick, &Record::Update(update));
            self.seats[seat].feed.defer(&self.frame);
        }
    }

    pub(super) fn insert(
        &mut self,
        mut entity: Entity,
        owner: ClientId,
    ) -> Result<EntityId, SceneError> {
        let owner_seat = self.seats.find_owner(owner)?;
        if entity.parent.is_some_and(|parent| !self.entities.contains_key(&parent)) {
            return Err(SceneError::UnknownEntity);
        } else if self.entities.len() >= MAX_ENTITIES {
            return Err(SceneError::Full);
        }
        let is_used =
            |number| EntityId::new(number).is_none_or(|id| self.entities.contains_key(&id));
        let id = EntityId::new(self.entity_numbers.take(is_used)).expect("`is_used` checked it");
        if let Some(parent) = entity.parent {
            self.entity_mut(parent)?.children.insert(id);
        } else if entity.is_public {
            self.public_roots.insert(id);
        }
        if let Some(seat) = owner_seat {
            self.seats[seat].owned.insert(id);
        }
        let moment = self.seats.moments.current();
        entity.cells.iter_mut().for_each(|cell| cell.made = moment);
        self.past.start_tracks(id, &mut entity);
        self.scene_size += entity.size;
        let join_len = self.offer.full_text.len() + self.scene_size;
        let limit = self.config.max_backlog.saturating_add(join_len);
        self.seats.backlog_limit = self.seats.backlog_limit.max(limit);
        self.entities.insert(id, Entity { owner, owner_seat, ..entity });
        self.relocate(id);
        self.seats.reveals.push(Reveal::Entity(id));
        Ok(id)
    }

    /// Removes a live entity and its descendants, and gives them.
    pub(super) fn remove(&mut self, root: EntityId) -> Vec<Snapshot> {
        let family = self.family(root, |_| true);
        let remove_one = |id| {
            self.relay_writes(self.entities[&id].owner_seat);
            let mut entity = self.entities.remove(&id).expect("the family is alive");
            self.interest.remove_spot(&mut entity, &mut self.seats);
            if entity.has_own_priorities {
                self.seats.forget_priorities(id);
            }
            self.public_roots.remove(&id);
            if let Some(parent) = entity.parent.and_then(|parent| self.entities.get_mut(&parent)) {
                parent.children.remove(&id);
            }
            for &seat in entity.exceptions.keys().chain(&entity.owner_seat) {
                self.seats[seat].exceptions.remove(&id);
                self.seats[seat].owned.remove(&id);
            }
            for &viewer in entity.viewers.iter() {
                self.seats.settle(viewer, id, &entity, self.frame.tick);
            }
            self.withdraw(id, &entity.viewers);
            self.frame.packer.forget(id);
            self.scene_size -= entity.size;
            self.entity_numbers.free(id.number());
            entity.snapshot(id)
        };
        family.into_iter().map(remove_one).collect()
    }
}
