//! The datagrams that a receiver has read, and how it says so.
//!
//! An acknowledgement names the newest tick, and goes back from there with a bit for each datagram.
//! It repeats what the one before it said, so the loss of one costs nothing.

use bytes::BufMut;

use super::WINDOW;
use super::bits::{BitReader, BitWriter};
use crate::DecodeError;
use crate::wire::Packet;

/// A tick's later datagrams are not acknowledged.
pub(super) const MAX_PARTS: u64 = 62;
/// An acknowledgement tells of at least this many ticks, in case those before it were lost.
const MIN_TICKS: u64 = 5;

#[derive(Debug, Default)]
pub(super) struct Receipts {
    /// For each tick in the window up to `newest`, a bit for each of its datagrams.
    parts: [u64; WINDOW as usize],
    newest: u64,
    /// What `newest` was in the last acknowledgement, and in the one before.
    reported: [u64; 2],
    spawns: u64,
    /// Whether there has been news since the last acknowledgement.
    pub(super) has_news: bool,
}

impl Receipts {
    pub(super) fn add(&mut self, tick: u64, part: u64) {
        for skipped in (self.newest..tick).rev().take(WINDOW as usize) {
            self.parts[((skipped + 1) % WINDOW) as usize] = 0;
        }
        self.newest = self.newest.max(tick);
        if part < MAX_PARTS && self.newest - tick < WINDOW {
            self.parts[(tick % WINDOW) as usize] |= 1 << part;
            self.has_news = true;
        }
    }

    pub(super) fn add_spawn(&mut self) {
        self.spawns += 1;
        self.has_news = true;
    }

    pub(super) fn write(&mut self, bits: &mut BitWriter, out: &mut impl BufMut) {
        let count = (self.newest - self.reported[1]).clamp(MIN_TICKS, WINDOW) as usize;
        let mut len = 0;
        bits.truncate(0);
        for tick in (0..=self.newest).rev().take(count) {
            let parts = self.parts[(tick % WINDOW) as usize];
            bits.golomb(parts, 0);
            if parts != 0 {
                len = bits.len();
            }
        }
        bits.truncate(len);
        Packet::Ack { tick: self.newest as u16, spawns: self.spawns, parts: bits.bytes() }
            .encode(out);
        self.reported = [self.newest, self.reported[0]];
        self.has_news = false;
    }
}

/// Gives `each` the datagrams that an acknowledgement names, for one tick after another, backwards.
pub(super) fn read_parts(bytes: &[u8], mut each: impl FnMut(u64, u64)) -> Result<(), DecodeError> {
    let mut reader = BitReader::new(bytes);
    for age in 0..WINDOW {
        if reader.is_done() {
            return Ok(());
        }
        each(age, reader.golomb(0)?);
    }
    if reader.is_done() { Ok(()) } else { Err(DecodeError::TrailingBytes) }
}
