//! The events that lead from the scene as it was before a break to the scene as it is now.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use super::replica::Replica;
use super::{Client, ClientEvent};
use crate::info::Mode;
use crate::{Authority, Change, EntityId};

type Scene = BTreeMap<EntityId, Replica>;

impl Client {
    /// Despawns come first, then spawns and new parents, and then changes, since those may name a new entity.
    pub(super) fn report_differences(&mut self, old: &Scene) {
        let (new, mut events) = (&self.entities, Vec::new());
        let is_survivor = |id: &EntityId| {
            old.get(id).zip(new.get(id)).is_some_and(|(before, now)| is_same_entity(before, now))
        };
        let survivors: BTreeSet<_> = old.keys().copied().filter(is_survivor).collect();

        // A despawn finds no children, so those that outlive their parent leave it first.
        let surviving_parent = |id| old[&id].parent.filter(|parent| survivors.contains(parent));
        for &entity in survivors.iter().filter(|&&id| surviving_parent(id) != old[&id].parent) {
            events.push(ClientEvent::ParentChanged { entity, parent: None });
        }
        for &id in parents_first(old).iter().rev().filter(|id| !survivors.contains(id)) {
            events.push(ClientEvent::Despawned(old[&id].snapshot(id)));
        }
        for id in parents_first(new) {
            let replica = &new[&id];
            let is_own = Some(new[&id].owner) == self.id();
            if survivors.contains(&id) {
                if surviving_parent(id) != replica.parent {
                    events.push(ClientEvent::ParentChanged { entity: id, parent: replica.parent });
                }
                continue;
            }
            events.push(ClientEvent::Spawned(replica.snapshot(id)));
            // A spawn implies the authorities that its kind declares.
            let held =
                replica.kind().properties().map(|it| is_own && it.authority == Authority::Owner);
            changes(id, replica, held, replica, &mut events);
        }
        for &id in &survivors {
            let (before, now) = (&old[&id], &new[&id]);
            if before.owner != now.owner {
                events.push(ClientEvent::OwnerChanged { entity: id, owner: now.owner });
            }
            changes(id, before, before.cells.iter().map(|cell| cell.is_held), now, &mut events);
        }
        // Each of the two scenes was within the limit on unread events, so these count for nothing.
        events.into_iter().for_each(|event| self.emit(event, 0));
    }
}

/// Whether it can be told what has become of an entity. If not, it despawns and spawns again.
fn is_same_entity(before: &Replica, now: &Replica) -> bool {
    let mut cells = before.kind().properties().zip(before.cells.iter().zip(&now.cells));
    before.kind().number == now.kind().number
        && cells
            .all(|(property, (old, new))| property.mode != Mode::Spawn || old.value == new.value)
}

fn changes(
    entity: EntityId,
    before: &Replica,
    held_before: impl Iterator<Item = bool>,
    now: &Replica,
    events: &mut Vec<ClientEvent>,
) {
    let cells = before.cells.iter().zip(&now.cells);
    for (((old, new), was_held), index) in cells.zip(held_before).zip(0..=u8::MAX) {
        let event = match (was_held, new.is_held) {
            (false, true) => ClientEvent::Granted,
            (true, false) => ClientEvent::Revoked,
            _ if old.value == new.value => continue,
            (true, true) => ClientEvent::Corrected,
            (false, false) => ClientEvent::Changed,
        };
        let kind = now.kind().clone();
        let value = new.value.clone();
        let previous = old.value.clone();
        events.push(event(Change { entity, kind, index, value, previous }));
    }
}

fn parents_first(scene: &Scene) -> Vec<EntityId> {
    let mut children = BTreeMap::<_, Vec<_>>::new();
    scene.iter().for_each(|(&id, replica)| children.entry(replica.parent).or_default().push(id));
    let mut order = children.remove(&None).unwrap_or_default();
    let mut visited = 0;
    while let Some(&id) = order.get(visited) {
        order.extend(children.remove(&Some(id)).unwrap_or_default());
        visited += 1;
    }
    order
}
