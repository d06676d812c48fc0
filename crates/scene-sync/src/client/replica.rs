//! The client's copy of an entity.

use alloc::collections::VecDeque;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::mem;

use super::translation::SharedKind;
use crate::flow::Flow;
use crate::inputs::Inputs;
use crate::schema::KindEntry;
use crate::value::{self, Blob};
use crate::{Change, ClientId, EntityId, Snapshot};

#[derive(Debug)]
pub(super) struct Replica {
    pub(super) shared: Arc<SharedKind>,
    pub(super) owner: ClientId,
    pub(super) parent: Option<EntityId>,
    pub(super) children: usize,
    pub(super) cells: Vec<Cell>,
}

/// One property of one entity.
#[derive(Debug, Default)]
pub(super) struct Cell {
    pub(super) value: Blob,
    /// The server's tick that `value` is from.
    pub(super) tick: u64,
    /// Whether this client has authority.
    pub(super) is_held: bool,
    pub(super) epoch: u64,
    pub(super) flow: Flow,
    /// Whether this client has written a streamed value that it has not sent reliably.
    pub(super) is_unsettled: bool,
    pub(super) inputs: Inputs,
    pub(super) history: History,
}

impl Replica {
    /// Its kind in the client's schema.
    pub(super) fn kind(&self) -> &KindEntry {
        &self.shared.ours
    }

    pub(super) fn snapshot(&self, id: EntityId) -> Snapshot {
        let values = value::join(self.cells.iter().map(|cell| &cell.value));
        Snapshot {
            entity: id,
            kind: self.kind().clone(),
            owner: self.owner,
            parent: self.parent,
            values,
        }
    }

    pub(super) fn replace(&mut self, id: EntityId, index: u8, value: &[u8]) -> Change {
        let value = Blob::from_slice(value);
        let previous = mem::replace(&mut self.cells[usize::from(index)].value, value.clone());
        Change { entity: id, kind: self.kind().clone(), index, value, previous }
    }
}

/// The recent values of a streamed property, by tick.
#[derive(Debug, Default)]
pub(super) struct History {
    samples: VecDeque<(u64, Blob)>,
    /// Whether the newest sample came unreliably, so that the value has not come to rest.
    is_moving: bool,
}

impl History {
    /// Adds an update, in its place even if it was overtaken. `current` is what the cell holds.
    pub(super) fn add(
        &mut self,
        current: (u64, &Blob),
        (tick, value): (u64, &[u8]),
        is_moving: bool,
        limit: usize,
    ) {
        if tick > current.0 {
            if !mem::replace(&mut self.is_moving, is_moving) {
                // It stood still until the tick before, and did not creep here over its whole rest.
                self.insert(tick - 1, current.1, limit);
            }
        } else if self.samples.front().is_none_or(|oldest| tick < oldest.0) {
            return;
        }
        self.insert(tick, value, limit);
    }

    /// The samples on either side of a time, and how far it is from the first to the second.
    pub(super) fn around(&self, micros: u64, tick_micros: u64) -> Option<(&Blob, &Blob, f32)> {
        let time = |tick: u64| tick.saturating_mul(tick_micros);
        let index = self.samples.partition_point(|sample| time(sample.0) <= micros);
        let (to_tick, to) = self.samples.get(index)?;
        let Some((from_tick, from)) = self.samples.get(index.wrapping_sub(1)) else {
            return Some((to, to, 0.0));
        };
        let span = time(*to_tick) - time(*from_tick);
        Some((from, to, (micros - time(*from_tick)) as f32 / span as f32))
    }

    fn insert(&mut self, tick: u64, value: &[u8], limit: usize) {
        let index = match self.samples.back() {
            Some(newest) if newest.0 < tick => Err(self.samples.len()),
            _ => self.samples.binary_search_by_key(&tick, |sample| sample.0),
        };
        // A second value for a tick was sent ahead of a call, and is from some time after that tick.
        if let Err(index) = index {
            self.samples.insert(index, (tick, Blob::from_slice(value)));
        }
        if self.samples.len() > limit {
            self.samples.pop_front();
        }
    }
}
