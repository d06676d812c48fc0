//! A tick's updates, encoded once, and each client's share of them.
//!
//! The [`Frame`] holds the bytes. A client's [`Feed`] holds only places in it, so a client that
//! sees everything costs one copy for each datagram. What has not left by the next tick is deferred.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::mem;
use core::ops::Range;

use bytes::BytesMut;
use tickwire_core::{Delivery, Instant};

use super::deferred::{Deferred, Stale};
use crate::outbox::MAX_BATCH_LEN;
use crate::wire::{Packet, Record, Update};

/// The updates of one tick, back to back.
#[derive(Debug, Default)]
pub(super) struct Frame {
    pub(super) tick: u64,
    /// The time of its newest value.
    pub(super) made_at: Instant,
    bytes: Vec<u8>,
    /// Where each update ends in `bytes`.
    ends: Vec<usize>,
    /// What a client lacks if it is not sent each update.
    subjects: Vec<Stale>,
}

impl Frame {
    pub(super) fn restart(&mut self, tick: u64) {
        self.tick = tick;
        self.bytes.clear();
        self.ends.clear();
        self.subjects.clear();
    }

    /// Encodes an update for the kind of packet that will carry it, and gives its index.
    pub(super) fn add(&mut self, update: Update<'_>, delivery: Delivery, subject: Stale) -> usize {
        match delivery {
            Delivery::Unreliable => update.encode(&mut self.bytes),
            _ => Record::Update(update).encode(&mut self.bytes),
        }
        self.ends.push(self.bytes.len());
        self.subjects.push(subject);
        self.ends.len() - 1
    }

    pub(super) fn bytes(&self, updates: Range<usize>) -> &[u8] {
        &self.bytes[self.start(updates.start)..self.start(updates.end)]
    }

    fn start(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.ends[before])
    }
}

/// The streamed values that one client is owed.
#[derive(Debug, Default)]
pub(super) struct Feed {
    /// The frame's updates that it gets unreliably.
    moving: Runs,
    /// The frame's updates that it gets reliably, since they have come to rest.
    resting: Runs,
    pub(super) deferred: Deferred,
}

impl Feed {
    pub(super) fn is_empty(&self) -> bool {
        self.moving.is_empty() && self.resting.is_empty() && self.deferred.is_empty()
    }

    /// Adds a frame's update, and says whether it started a run.
    #[inline]
    pub(super) fn add(&mut self, index: usize, delivery: Delivery) -> bool {
        match delivery {
            Delivery::Unreliable => self.moving.push(index),
            _ => self.resting.push(index),
        }
    }

    /// The bytes of its unsent share of the frame.
    pub(super) fn len(&self, frame: &Frame) -> usize {
        self.moving.iter().chain(self.resting.iter()).map(|run| frame.bytes(run).len()).sum()
    }

    /// Defers its unsent share of the frame.
    pub(super) fn defer(&mut self, frame: &Frame) {
        for runs in [&mut self.moving, &mut self.resting] {
            while let Some(run) = runs.pop() {
                frame.subjects[run].iter().for_each(|&stale| self.deferred.push(stale));
            }
        }
    }

    /// Writes one message of its share of the frame, if any is left.
    pub(super) fn pack(
        &mut self,
        frame: &Frame,
        datagram_len: usize,
        is_timed: bool,
        buf: &mut BytesMut,
    ) -> Option<Delivery> {
        let tick = frame.tick;
        if !self.resting.is_empty() {
            self.resting.pack(frame, &Packet::Changes { tick, records: &[] }, MAX_BATCH_LEN, buf);
            Some(Delivery::Reliable)
        } else if !self.moving.is_empty() {
            let start = buf.len();
            if is_timed {
                crate::wire::put_prefix(buf, frame.made_at);
            }
            let limit = datagram_len.saturating_sub(buf.len() - start);
            self.moving.pack(frame, &Packet::Stream { tick, updates: &[] }, limit, buf);
            Some(Delivery::Unreliable)
        } else {
            None
        }
    }
}

/// A queue of places in the frame. Neighbours form a run, which is copied as one.
#[derive(Debug, Default)]
struct Runs {
    older: VecDeque<Range<usize>>,
    /// Kept apart, since it grows with nearly every update. Empty only if `older` is.
    newest: Range<usize>,
}

impl Runs {
    fn is_empty(&self) -> bool {
        self.newest.is_empty()
    }

    fn iter(&self) -> impl Iterator<Item = Range<usize>> {
        self.older.iter().chain([&self.newest]).cloned()
    }

    /// Says whether `index` started a run.
    #[inline]
    fn push(&mut self, index: usize) -> bool {
        let starts_run = self.newest.end != index || self.is_empty();
        if starts_run {
            if !self.is_empty() {
                self.older.push_back(self.newest.clone());
            }
            self.newest.start = index;
        }
        self.newest.end = index + 1;
        starts_run
    }

    fn pop(&mut self) -> Option<Range<usize>> {
        self.older.pop_front().or_else(|| (!self.is_empty()).then(|| mem::take(&mut self.newest)))
    }

    /// Writes `header` and as many updates as keep it within `limit` bytes, but at least one.
    fn pack(&mut self, frame: &Frame, header: &Packet<'_>, limit: usize, buf: &mut BytesMut) {
        let end = buf.len().saturating_add(limit);
        header.encode(buf);
        let mut least = 1;
        while !self.is_empty() {
            let run = self.older.front_mut().unwrap_or(&mut self.newest);
            let reach = frame.start(run.start).saturating_add(end.saturating_sub(buf.len()));
            let count = frame.ends[run.clone()].partition_point(|&end| end <= reach);
            let taken = run.start..run.start + count.max(mem::take(&mut least));
            run.start = taken.end;
            buf.extend_from_slice(frame.bytes(taken));
            if run.start < run.end {
                return;
            }
            self.older.pop_front();
        }
        self.newest = 0..0;
    }
}
