//! The client's copy of an entity.
//!
//! Each property is a [`Cell`] with the newest value, which the getters read, and a track of
//! earlier ones, which drawing reads. For a property that this client writes, the cell also keeps
//! what is needed to send it.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::mem;

use tickwire_core::Instant;

use super::translation::SharedKind;
use crate::flow::Flow;
use crate::inputs::Inputs;
use crate::schema::KindEntry;
use crate::time::{Moment, Track};
use crate::value::{self, Blob};
use crate::{Change, ClientId, EntityId, Snapshot};

#[derive(Debug)]
pub(super) struct Replica {
    pub(super) shared: Arc<SharedKind>,
    pub(super) owner: ClientId,
    pub(super) parent: Option<EntityId>,
    pub(super) children: usize,
    pub(super) cells: Vec<Cell>,
    /// When it spawned or came into view, on the server's clock.
    pub(super) born: Instant,
}

/// One property of one entity.
#[derive(Debug, Default)]
pub(super) struct Cell {
    pub(super) value: Blob,
    /// The server's tick that `value` is from.
    pub(super) tick: u64,
    /// When `value` was made, on the server's clock.
    pub(super) made_at: Instant,
    /// When this client last wrote it, on its own clock.
    pub(super) written: Moment,
    /// The last of this client's steps that the server has played, and its time.
    pub(super) played: (u64, Instant),
    /// Whether this client has authority.
    pub(super) is_held: bool,
    pub(super) epoch: u64,
    pub(super) flow: Flow,
    /// Whether this client has written a streamed value that it has not sent reliably.
    pub(super) is_unsettled: bool,
    pub(super) inputs: Inputs,
    pub(super) track: Track,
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

impl Cell {
    /// The value that held at `time`, or the oldest that is known.
    pub(super) fn value_at(&self, time: Instant) -> &Blob {
        if self.is_held || self.made_at <= time {
            return &self.value;
        }
        let samples = &self.track.samples;
        samples.at(time).or(samples.iter().next().map(|(_, value)| value)).unwrap_or(&self.value)
    }

    /// When the value that held at `time` was made.
    pub(super) fn made_by(&self, time: Instant) -> Option<Instant> {
        if self.made_at <= time {
            return Some(self.made_at);
        }
        self.track.samples.until(time).next_back().map(|(made_at, _)| made_at)
    }

    /// Its track, which starts with the first update so that a still entity needs none.
    #[inline]
    pub(super) fn started_track(&mut self) -> &mut Track {
        if self.track.newest().is_none() {
            self.track.samples.insert(self.made_at, self.value.clone());
        }
        &mut self.track
    }
}
