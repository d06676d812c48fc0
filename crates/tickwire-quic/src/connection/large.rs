//! Unreliable messages that are too large for a datagram. Each takes a stream of its own.
//!
//! They leave one after another, and one that has begun is finished, so that a keyframe gets
//! through on any link. Those that still wait are dropped once they are stale and newer ones come.
//! After such a drop the next to leave is taken from each place in the queue in turn. Otherwise the
//! last message of each tick would never get through a link that carries only the first.

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use bytes::{Buf, Bytes};
use quinn_proto::{Connection, Dir, StreamId, WriteError};
use tickwire_core::Instant;

const STALE_AFTER: Duration = Duration::from_millis(100);
/// With this many messages or bytes waiting, the peer is blocked.
const MAX_WAITING: usize = 8;
const MAX_WAITING_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct LargeLane {
    /// The stream that is being written, and the rest of its message.
    current: Option<(StreamId, Bytes)>,
    waiting: VecDeque<Waiting>,
    /// Whether any went stale since the last one began.
    has_dropped: bool,
    /// How many have been taken out of order.
    turns: usize,
}

struct Waiting {
    since: Instant,
    key: Option<u32>,
    message: Bytes,
}

impl LargeLane {
    pub(super) fn is_empty(&self) -> bool {
        self.current.is_none() && self.waiting.is_empty()
    }

    pub(super) fn is_full(&self) -> bool {
        let bytes = self.waiting.iter().map(|waiting| waiting.message.len());
        self.waiting.len() >= MAX_WAITING || bytes.sum::<usize>() >= MAX_WAITING_BYTES
    }

    pub(super) fn push(&mut self, now: Instant, key: Option<u32>, message: Bytes) {
        while self.waiting.front().is_some_and(|oldest| now - oldest.since >= STALE_AFTER) {
            self.waiting.pop_front();
            self.has_dropped = true;
        }
        // Only a machine that sends while it is blocked gets here.
        while self.is_full() {
            self.waiting.pop_front();
        }
        self.waiting.push_back(Waiting { since: now, key, message });
    }

    pub(super) fn remove_waiting(&mut self, key: u32) {
        self.waiting.retain(|waiting| waiting.key != Some(key));
    }

    /// The peer wants no more of this message.
    pub(super) fn on_stopped(&mut self, quic: &mut Connection, stream: StreamId) {
        self.current.take_if(|(current, _)| *current == stream);
        _ = quic.send_stream(stream).reset(0u8.into());
    }

    /// Gives quinn up to `most` bytes of one message, and says how many, unless it took nothing.
    pub(super) fn write(&mut self, quic: &mut Connection, most: usize) -> Option<usize> {
        if self.current.is_none() && !self.waiting.is_empty() {
            let stream = quic.streams().open(Dir::Uni)?;
            let mut place = 0;
            if mem::take(&mut self.has_dropped) {
                self.turns += 1;
                place = self.turns % self.waiting.len();
            }
            self.current = Some((stream, self.waiting.remove(place)?.message));
        }
        let (stream, rest) = self.current.as_mut()?;
        let mut stream = quic.send_stream(*stream);
        let mut piece = [rest.slice(..most.min(rest.len()))];
        let written = match stream.write_chunks(&mut piece) {
            Ok(written) => written.bytes,
            Err(WriteError::Blocked) => return None,
            Err(WriteError::Stopped(_) | WriteError::ClosedStream) => rest.len(),
        };
        rest.advance(written);
        if rest.is_empty() {
            _ = stream.finish();
            self.current = None;
        }
        Some(written)
    }
}
