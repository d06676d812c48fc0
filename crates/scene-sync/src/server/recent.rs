//! Copies of a client's latest changes, which outrun a resend.
//!
//! When a packet is lost, every reliable message behind it waits a round trip. A rocket then appears
//! half way, and a dead player runs on. So on a lossy link each small batch of changes also goes
//! unreliably in the next two ticks, with its number, and the client takes whichever comes first.
//! Only batches are numbered, so one that follows any other reliable message is not copied: it
//! might overtake that.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::mem;
use core::time::Duration;

use tickwire_core::Instant;

use super::seats::{SeatId, Seats};
use crate::wire::{Packet, put_varint, take_prefix};

/// The most bytes of copies in one tick.
const MAX_LEN: usize = 256;
const COPIES: u64 = 2;
/// A link counts as lossy for this long after a loss.
const LOSSY_FOR: Duration = Duration::from_secs(10);
/// Values that only come to rest can wait, so copies stop this long after the last real change.
const ACTIVE_FOR: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub(super) struct Recent {
    /// How many batches have been sent.
    count: u64,
    /// The last few with no other message among them, each behind its length.
    bytes: Vec<u8>,
    /// For each of those, the tick in which it was sent, and its share of `bytes`.
    batches: VecDeque<(u64, usize)>,
    follows_batch: bool,
    lossy_until: Instant,
    active_until: Instant,
}

impl Recent {
    pub(super) fn note_loss(&mut self, now: Instant) {
        self.lossy_until = now + LOSSY_FOR;
    }

    /// Notes a reliable message as it leaves, and says whether copies of it are to follow.
    pub(super) fn add(&mut self, now: Instant, tick: u64, message: &[u8]) -> bool {
        let mut packet = message;
        let is_timed = take_prefix(&mut packet).is_ok_and(|time| time.is_some());
        let is_batch = matches!(Packet::decode(packet), Ok(Packet::Changes { .. }));
        self.count += u64::from(is_batch);
        if is_timed {
            self.active_until = now + ACTIVE_FOR;
        }
        let follows_batch = mem::replace(&mut self.follows_batch, is_batch);
        let is_wanted = now < self.lossy_until.min(self.active_until);
        if !(is_batch && follows_batch && is_wanted && message.len() < MAX_LEN / 2) {
            self.bytes.clear();
            self.batches.clear();
            return false;
        }
        let start = self.bytes.len();
        put_varint(&mut self.bytes, message.len() as u64);
        self.bytes.extend_from_slice(message);
        self.batches.push_back((tick, self.bytes.len() - start));
        while self.bytes.len() > MAX_LEN {
            self.drop_oldest();
        }
        true
    }

    fn drop_oldest(&mut self) {
        let len = self.batches.pop_front().map_or(0, |(_, len)| len);
        self.bytes.drain(..len);
    }
}

impl Seats {
    /// Sends a client the copies that are due in this tick.
    #[inline]
    pub(super) fn send_copies(&mut self, id: SeatId, tick: u64) {
        if self[id].recent.batches.is_empty() {
            return;
        }
        let mut recent = mem::take(&mut self[id].recent);
        while recent.batches.front().is_some_and(|&(sent_in, _)| sent_in + COPIES < tick) {
            recent.drop_oldest();
        }
        if !recent.batches.is_empty() && !self[id].is_behind {
            let first = recent.count - recent.batches.len() as u64;
            self.send_notice(id, &Packet::Recent { first, messages: &recent.bytes });
        }
        self[id].recent = recent;
    }
}
