//! A change of parent.
//!
//! A client never holds an entity without its parent. So a viewer is first sent the new parent's
//! spawn, and then a record of the move. One that may not see the new parent, or whose wire version
//! has no such record, loses the entity. It is then offered to everyone afresh, in its new place.

use core::iter;

use super::Server;
use super::seats::Reveal;
use crate::wire::Record;
use crate::{EntityId, SceneError};

impl Server {
    /// Moves an entity, with its descendants, under another or under none. From then on it is
    /// visible only with its new parent, and despawns with it.
    ///
    /// It is [`Forbidden`](SceneError::Forbidden) to make an entity its own ancestor. Wire version 1
    /// cannot say this, so its clients see the entity despawn and spawn again.
    pub fn set_parent(
        &mut self,
        entity: EntityId,
        parent: impl Into<Option<EntityId>>,
    ) -> Result<(), SceneError> {
        let (id, parent) = (entity, parent.into());
        let old_parent = self.entity_mut(id)?.parent;
        parent.map(|parent| self.entity_mut(parent)).transpose()?;
        if old_parent == parent {
            return Ok(());
        } else if iter::successors(parent, |&above| self.parent(above)).any(|above| above == id) {
            return Err(SceneError::Forbidden);
        }
        self.relay_writes(self.entities[&id].owner_seat);
        self.link(id, old_parent, parent);

        let mut viewers = self.entities[&id].viewers.to_vec();
        if !viewers.is_empty() {
            // The new parent's spawn must go first.
            self.publish();
        }
        viewers.retain(|&seat| {
            let keeps_it = self.seats[seat].is_timed()
                && parent.is_none_or(|parent| self.entities[&parent].is_seen_by(seat))
                && self.interest.may_see(&self.entities[&id], seat, &self.seats);
            if !keeps_it {
                self.hide(id, seat);
            }
            keeps_it
        });

        // A client that lacks a kind keeps the entities below it under their nearest known ancestor.
        // It can only put them right if it is told of each.
        let moved = self.family(id, |member| member == id || self.config.allows_evolution);
        for member in moved.into_iter().rev() {
            let found = &self.entities[&member];
            let to = viewers.iter().copied().filter(|&seat| found.is_seen_by(seat));
            self.seats.send_record(to, self.frame.tick, &Record::Parent(member, found.parent));
        }

        let exceptions = self.entities[&id].exceptions.keys();
        self.seats.reveals.extend(exceptions.map(|&seat| Reveal::Pair(id, seat)));
        self.seats.reveals.push(Reveal::Entity(id));
        Ok(())
    }

    fn link(&mut self, id: EntityId, old_parent: Option<EntityId>, parent: Option<EntityId>) {
        if let Some(old_parent) = old_parent.and_then(|it| self.entities.get_mut(&it)) {
            old_parent.children.remove(&id);
        }
        if let Some(parent) = parent.and_then(|it| self.entities.get_mut(&it)) {
            parent.children.insert(id);
        }
        let entity = self.entities.get_mut(&id).expect("the caller found it");
        entity.parent = parent;
        if entity.is_public && parent.is_none() {
            self.public_roots.insert(id);
        } else {
            self.public_roots.remove(&id);
        }
        self.relocate(id);
    }
}
