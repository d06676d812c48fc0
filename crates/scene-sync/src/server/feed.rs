//! A tick's updates, encoded once, and each client's share of them.
//!
//! The [`Frame`] holds the bytes. A client's [`Feed`] holds only places in it, so a client that
//! sees everything costs one copy for each datagram. What has not left by the next tick is deferred.
//!
//! For clients of wire version 2, a moving value is an item in the frame's [`Packer`] instead. Its
//! bits depend on what the client has acknowledged, so they are put together as a datagram leaves.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::mem;
use core::ops::Range;

use bytes::BytesMut;
use tickwire_core::{Delivery, Instant};

use super::deferred::{Deferred, Stale};
use super::entity::Entity;
use crate::outbox::MAX_BATCH_LEN;
use crate::packed::{Channel, Packer, Queue, Queued};
use crate::wire::{Packet, Record, Update};

/// What a packed value is taken to cost until a client has been sent some.
const FIRST_PACKED_LEN: usize = 12;

/// The updates of one tick, back to back.
#[derive(Debug, Default)]
pub(super) struct Frame {
    pub(super) tick: u64,
    time: Instant,
    bytes: Vec<u8>,
    /// Where each update ends in `bytes`.
    ends: Vec<usize>,
    /// What a client lacks if it is not sent each update.
    subjects: Vec<Stale>,
    pub(super) packer: Packer,
    /// The same for each of the packer's items.
    item_subjects: Vec<Stale>,
}

impl Frame {
    pub(super) fn restart(&mut self, tick: u64, time: Instant) {
        (self.tick, self.time) = (tick, time);
        self.packer.restart(tick);
        self.item_subjects.clear();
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
        self.end(subject)
    }

    /// Encodes the word that a property rests at the value that was acknowledged, and gives its index.
    pub(super) fn add_rest(&mut self, subject: Stale) -> usize {
        Record::Rest(subject.entity, subject.property).encode(&mut self.bytes);
        self.end(subject)
    }

    /// Adds a moving value for clients of wire version 2, and gives its item.
    pub(super) fn add_packed(
        &mut self,
        entity: &Entity,
        is_for_owner: bool,
        made_at: Instant,
        subject: Stale,
    ) -> u32 {
        self.item_subjects.push(subject);
        let update = entity.update(subject.entity, subject.property, true);
        self.packer.add(&entity.kind, update, is_for_owner, made_at)
    }

    fn end(&mut self, subject: Stale) -> usize {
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
    /// In wire version 2, the frame's items that it gets.
    packed: Queue,
    /// Whether a refill has put them out of the order of entities.
    is_shuffled: bool,
    /// The mean bytes of a value in its last packed datagram, rounded up.
    packed_len: usize,
    pub(super) channel: Channel,
    pub(super) deferred: Deferred,
}

impl Feed {
    pub(super) fn is_empty(&self) -> bool {
        let is_done = self.moving.is_empty() && self.resting.is_empty() && self.packed.is_empty();
        is_done && self.deferred.is_empty()
    }

    /// Drops all that was for a connection which has ended. The game's priorities stay.
    pub(super) fn stop(&mut self) {
        self.deferred.priorities = mem::take(self).deferred.priorities;
    }

    /// Adds `len` items that follow all the others in order, and says whether they are the first.
    #[inline]
    pub(super) fn add_packed(&mut self, queued: Queued, len: u32) -> bool {
        self.packed.push(queued, len)
    }

    /// Adds an item out of order, and gives about its bytes.
    pub(super) fn insert_packed(&mut self, queued: Queued) -> usize {
        self.packed.push(queued, 1);
        self.is_shuffled = true;
        self.usual_packed_len()
    }

    /// Adds some of the frame's updates, and says whether they started a run.
    #[inline]
    pub(super) fn add(&mut self, updates: Range<usize>, delivery: Delivery) -> bool {
        match delivery {
            Delivery::Unreliable => self.moving.push(updates),
            _ => self.resting.push(updates),
        }
    }

    /// The bytes of its unsent share of the frame. For packed values that is an estimate.
    pub(super) fn len(&self, frame: &Frame) -> usize {
        let runs = self.moving.iter().chain(self.resting.iter());
        let packed = self.packed.items().count() * self.usual_packed_len();
        packed + runs.map(|run| frame.bytes(run).len()).sum::<usize>()
    }

    /// Defers its unsent share of the frame.
    pub(super) fn defer(&mut self, frame: &Frame) {
        for runs in [&mut self.moving, &mut self.resting] {
            while let Some(run) = runs.pop() {
                frame.subjects[run].iter().for_each(|&stale| self.deferred.push(stale));
            }
        }
        if !self.packed.is_empty() {
            self.packed
                .items()
                .for_each(|item| self.deferred.push(frame.item_subjects[item as usize]));
            self.packed.clear();
        }
    }

    /// Writes one message of its share of the frame, if any is left.
    pub(super) fn pack(
        &mut self,
        frame: &mut Frame,
        datagram_len: usize,
        buf: &mut BytesMut,
    ) -> Option<Delivery> {
        let tick = frame.tick;
        if !self.resting.is_empty() {
            self.resting.pack(frame, &Packet::Changes { tick, records: &[] }, MAX_BATCH_LEN, buf);
            Some(Delivery::Reliable)
        } else if !self.moving.is_empty() {
            self.moving.pack(frame, &Packet::Stream { tick, updates: &[] }, datagram_len, buf);
            Some(Delivery::Unreliable)
        } else if !self.packed.is_empty() {
            self.pack_items(frame, datagram_len, buf);
            Some(Delivery::Unreliable)
        } else {
            None
        }
    }

    fn pack_items(&mut self, frame: &mut Frame, datagram_len: usize, buf: &mut BytesMut) {
        if mem::take(&mut self.is_shuffled) {
            self.packed.sort_by_item(|item| frame.item_subjects[item as usize]);
        }
        let start = buf.len();
        Packet::Packed { tick: frame.tick, bits: &[] }.encode(buf);
        let room = datagram_len.saturating_sub(buf.len() - start);
        let count = frame.packer.pack(&mut self.channel, &mut self.packed, frame.time, room, buf);
        self.packed_len = (buf.len() - start).div_ceil(count);
    }

    fn usual_packed_len(&self) -> usize {
        if self.packed_len == 0 { FIRST_PACKED_LEN } else { self.packed_len }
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

    /// Says whether they started a run.
    #[inline]
    fn push(&mut self, updates: Range<usize>) -> bool {
        let starts_run = self.newest.end != updates.start || self.is_empty();
        if starts_run {
            if !self.is_empty() {
                self.older.push_back(self.newest.clone());
            }
            self.newest.start = updates.start;
        }
        self.newest.end = updates.end;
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
