//! A tick's updates, encoded once, and each client's share of them.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::mem;
use core::ops::Range;

use bytes::BytesMut;
use tickwire_core::Delivery;

use crate::EntityId;
use crate::wire::{Packet, Record, Update};

/// A property whose value a client lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Debt {
    pub(super) entity: EntityId,
    pub(super) property: u8,
    /// The tick since which it has been owed.
    pub(super) since: u64,
    /// Zero if it cannot be sent yet.
    pub(super) urgency: u64,
}

/// The updates of one tick, back to back.
#[derive(Debug, Default)]
pub(super) struct Frame {
    pub(super) tick: u64,
    bytes: Vec<u8>,
    /// Where each ends in `bytes`.
    ends: Vec<usize>,
    debts: Vec<Debt>,
}

impl Frame {
    pub(super) fn restart(&mut self, tick: u64) {
        self.tick = tick;
        self.bytes.clear();
        self.ends.clear();
        self.debts.clear();
    }

    /// Encodes an update for the kind of packet that will carry it, and gives its index.
    pub(super) fn add(&mut self, update: Update<'_>, delivery: Delivery, since: u64) -> usize {
        match delivery {
            Delivery::Unreliable => update.encode(&mut self.bytes),
            _ => Record::Update(update).encode(&mut self.bytes),
        }
        self.ends.push(self.bytes.len());
        let Update { entity, property, .. } = update;
        self.debts.push(Debt { entity, property, since, urgency: 0 });
        self.ends.len() - 1
    }

    pub(super) fn bytes(&self, updates: Range<usize>) -> &[u8] {
        &self.bytes[self.start(updates.start)..self.start(updates.end)]
    }

    fn start(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.ends[before])
    }
}

/// What one client is owed.
#[derive(Debug, Default)]
pub(super) struct Feed {
    /// The newest run, kept apart since it grows with nearly every update.
    open: Range<usize>,
    /// The frame's updates that it gets unreliably. Neighbours are copied as one.
    runs: VecDeque<Range<usize>>,
    /// The frame's updates that it gets reliably.
    pub(super) resting: Vec<usize>,
    /// What did not fit, or came while it was blocked. It is encoded afresh when its turn comes.
    pub(super) debts: Vec<Debt>,
    /// How many debts there were when repeats were last removed.
    pub(super) tidy_len: usize,
    pub(super) is_behind: bool,
    /// The bytes that the budget allows now, as of `credited_tick`.
    pub(super) credit: i64,
    pub(super) credited_tick: u64,
}

impl Feed {
    /// Adds a frame's update, and says whether it started a run.
    #[inline]
    pub(super) fn add_moving(&mut self, index: usize) -> bool {
        let starts_run = self.open.end != index || self.open.is_empty();
        if starts_run {
            self.close_run();
            self.open.start = index;
        }
        self.open.end = index + 1;
        starts_run
    }

    pub(super) fn is_empty(&self) -> bool {
        self.open.is_empty() && self.runs.is_empty() && self.debts.is_empty()
    }

    /// The bytes of its share of the frame.
    pub(super) fn cost(&mut self, frame: &Frame) -> usize {
        self.close_run();
        let resting = self.resting.iter().map(|&index| index..index + 1);
        self.runs.iter().cloned().chain(resting).map(|run| frame.bytes(run).len()).sum()
    }

    /// Turns its unsent share of the frame into debts.
    pub(super) fn defer(&mut self, frame: &Frame) {
        self.close_run();
        let unsent = self.runs.drain(..).flatten().chain(self.resting.drain(..));
        self.debts.extend(unsent.map(|index| frame.debts[index]));
    }

    /// Writes a datagram of up to `limit` bytes, or of one update, and says whether it did.
    pub(super) fn pack(&mut self, frame: &Frame, limit: usize, buf: &mut BytesMut) -> bool {
        self.close_run();
        if self.runs.is_empty() {
            return false;
        }
        let end = buf.len().saturating_add(limit);
        Packet::Stream { tick: frame.tick, updates: &[] }.encode(buf);
        let mut least = 1;
        while let Some(run) = self.runs.front_mut() {
            let reach = frame.start(run.start).saturating_add(end.saturating_sub(buf.len()));
            let count = frame.ends[run.clone()].partition_point(|&end| end <= reach);
            let taken = run.start..run.start + count.max(mem::take(&mut least));
            run.start = taken.end;
            buf.extend_from_slice(frame.bytes(taken));
            if run.start < run.end {
                break;
            }
            self.runs.pop_front();
        }
        true
    }

    /// Tops up the credit, to at most two ticks' worth, and gives it.
    pub(super) fn credit(&mut self, tick: u64, per_tick: Option<i64>) -> i64 {
        let Some(per_tick) = per_tick else { return i64::MAX };
        let ticks = tick - mem::replace(&mut self.credited_tick, tick);
        let earned = per_tick.saturating_mul(ticks.try_into().unwrap_or(i64::MAX));
        self.credit = self.credit.saturating_add(earned).min(2 * per_tick);
        self.credit
    }

    fn close_run(&mut self) {
        let run = mem::take(&mut self.open);
        if !run.is_empty() {
            self.runs.push_back(run);
        }
    }
}
