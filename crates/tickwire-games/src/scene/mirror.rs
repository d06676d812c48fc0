//! A player's copy of the scene, built from events alone.

use std::collections::BTreeMap;

use scene_sync::{Change, ClientId, EntityId, Kind, Server, Snapshot};

use super::rules::{Avatar, Drone, Shield};

#[derive(Debug, Default, PartialEq)]
pub(super) struct Mirror {
    pub(super) entities: BTreeMap<EntityId, Entry>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Entry {
    pub(super) owner: ClientId,
    pub(super) parent: Option<EntityId>,
    pub(super) thing: Thing,
}

#[derive(Debug, PartialEq)]
pub(super) enum Thing {
    Avatar(Avatar),
    Shield(Shield),
    Drone(Drone),
}

/// Each method that takes an event says whether the protocol allows it.
impl Mirror {
    /// What the server says that `client` should see.
    pub(super) fn expected(server: &Server, client: ClientId) -> Self {
        let mut mirror = Self::default();
        mirror.add_visible(server, client, Thing::Avatar);
        mirror.add_visible(server, client, Thing::Shield);
        mirror.add_visible(server, client, Thing::Drone);
        mirror
    }

    pub(super) fn spawn(&mut self, spawned: &Snapshot) -> bool {
        let thing = (spawned.get().map(Thing::Avatar))
            .or_else(|| spawned.get().map(Thing::Shield))
            .or_else(|| spawned.get().map(Thing::Drone));
        let (owner, parent) = (spawned.owner(), spawned.parent());
        let Some(thing) = thing else { return false };
        parent.is_none_or(|parent| self.entities.contains_key(&parent))
            && self.entities.insert(spawned.entity(), Entry { owner, parent, thing }).is_none()
    }

    pub(super) fn despawn(&mut self, id: EntityId) -> bool {
        self.entities.remove(&id).is_some() && self.child_of(id).is_none()
    }

    pub(super) fn change(&mut self, change: &Change) -> bool {
        match self.entities.get_mut(&change.entity()).map(|entry| &mut entry.thing) {
            Some(Thing::Avatar(avatar)) => change.apply(avatar),
            Some(Thing::Drone(drone)) => change.apply(drone),
            Some(Thing::Shield(_)) | None => false,
        }
    }

    pub(super) fn set_owner(&mut self, id: EntityId, owner: ClientId) -> bool {
        self.entities.get_mut(&id).map(|entry| entry.owner = owner).is_some()
    }

    pub(super) fn avatar_mut(&mut self, id: EntityId) -> Option<&mut Avatar> {
        match &mut self.entities.get_mut(&id)?.thing {
            Thing::Avatar(avatar) => Some(avatar),
            Thing::Shield(_) | Thing::Drone(_) => None,
        }
    }

    pub(super) fn child_of(&self, id: EntityId) -> Option<EntityId> {
        self.entities.iter().find(|(_, entry)| entry.parent == Some(id)).map(|(&child, _)| child)
    }

    pub(super) fn difference_from(&self, real: &Self) -> Option<String> {
        let (seen, real) = (&self.entities, &real.entities);
        let id = seen.keys().chain(real.keys()).find(|id| seen.get(id) != real.get(id))?;
        Some(format!("{id:?} is {:?} here, and {:?} on the server", seen.get(id), real.get(id)))
    }

    fn add_visible<K: Kind>(&mut self, server: &Server, client: ClientId, wrap: fn(K) -> Thing) {
        for (id, value) in server.entities::<K>() {
            if let Some(owner) = server.owner(id).filter(|_| server.is_visible(id, client)) {
                self.entities
                    .insert(id, Entry { owner, parent: server.parent(id), thing: wrap(value) });
            }
        }
    }
}
