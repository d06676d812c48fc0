//! Holds a player's view against the world as it is.

use std::collections::BTreeSet;

use bnet_proto::v2::{ChunkPos, Component};
use bnet_session::Entities;
use bnet_session::terrain::Terrain;

use super::World;
use super::avatar::{Avatar, seat_of};
use crate::bnet::ground::Square;

impl World {
    /// One way in which the entities that a player sees differ from those in its chunks.
    pub(in crate::bnet) fn compare_entities(
        &self,
        own_id: u64,
        seen: &Entities,
    ) -> Result<(), String> {
        let own = self.avatar_with(own_id)?;
        let mut expected = 0;
        // Every seat, so that a fault in the spatial index shows.
        for seat in 0..self.seats.end() {
            let Some(other) =
                self.seats.avatar(seat).filter(|other| own.view.holds(other.square()))
            else {
                continue;
            };
            expected += 1;
            let name = &self.seats[seat].name;
            let entity =
                seen.get(other.entity_id).ok_or_else(|| format!("it does not see {name}"))?;
            let mut truth = other.appearance(name, other.entity_id == own_id);
            truth.sort_by_key(Component::number);
            let shown = entity.components().iter().filter(|component| !is_stop(component));
            if !shown.eq(&truth) || entity.position() != Some(other.tile) {
                return Err(format!("it sees {name} as {entity:?}, not {truth:?}"));
            }
        }
        if seen.len() != expected {
            return Err(format!("it sees {} entities, not {expected}", seen.len()));
        }
        Ok(())
    }

    /// One way in which a player's decoded terrain differs from the ground.
    pub(in crate::bnet) fn compare_terrain(
        &self,
        own_id: u64,
        terrain: &Terrain,
        is_needed: impl Fn(ChunkPos) -> bool,
    ) -> Result<(), String> {
        let view = &self.avatar_with(own_id)?.view;
        let offered: BTreeSet<_> = terrain.offered().map(|pos| Square(pos.x, pos.y)).collect();
        if offered != view.offered().collect() {
            return Err("it has other chunks on offer".into());
        }
        for square in offered {
            let is_due = view.holds(square) || is_needed(square.pos());
            if terrain.chunk(square.pos()) != is_due.then(|| self.ground.chunk(square)) {
                return Err(format!("its chunk at {}, {} differs", square.0, square.1));
            }
        }
        Ok(())
    }

    fn avatar_with(&self, entity_id: u64) -> Result<&Avatar, String> {
        let avatar = self.seats.avatar(seat_of(entity_id));
        avatar.filter(|avatar| avatar.entity_id == entity_id).ok_or("it is not in the world".into())
    }
}

/// Only those who saw a walk end have its last, empty path.
fn is_stop(component: &Component) -> bool {
    matches!(component, Component::Path(walk) if walk.path.is_none())
}
