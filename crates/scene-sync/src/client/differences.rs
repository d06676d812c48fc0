//! The events that lead from the scene as it was before a break to the scene as it is now.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use super::replica::Replica;
use super::{Client, ClientEvent};
use crate::info::Mode;
use crate::{Authority, Change, EntityId};

type Scene = BTreeMap<EntityId, Replica>;

impl Client {
    /// Despawns come first, then spawns, and then changes, since those may name a new entity.
    pub(super) fn report_differences(&mut self, old: &Scene) {
        let (new, mut events) = (&self.entities, Vec::new());
        let old_order = parents_first(old);
        let mut survivors = BTreeSet::new();
        for id in &old_order {
            let has_place = old[id].parent.is_none_or(|parent| survivors.contains(&parent));
            if has_place && new.get(id).is_some_and(|now| is_same_entity(&old[id], now)) {
                survivors.insert(*id);
            }
        }

        for &id in old_order.iter().rev().filter(|id| !survivors.contains(id)) {
            events.push(ClientEvent::Despawned(old[&id].snapshot(id)));
        }
        for id in parents_first(new).into_iter().filter(|id| !survivors.contains(id)) {
            let (replica, is_own) = (&new[&id], Some(new[&id].owner) == self.id());
            events.push(ClientEvent::Spawned(replica.snapshot(id)));
            // A spawn implies the authorities that its kind declares.
            let held =
                replica.kind().properties().map(|it| is_own && it.authority == Authority::Owner);
            changes(id, replica, held, replica, &mut events);
        }
        for id in survivors {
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
        && before.parent == now.parent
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
        let (kind, value, previous) = (now.kind().clone(), new.value.clone(), old.value.clone());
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
