//! Unreliable messages that are too large for a datagram. Each takes a stream of its own.
//!
//! They leave one after another, and one that has begun is finished, so that a keyframe gets
//! through on any link. Those that still wait are dropped once they are stale and newer ones come.
//! The messages of one moment stand or fall together. Otherwise the last of each tick would never
//! get through a link that carries only the first.

use std::collections::VecDeque;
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
    /// When the message that began last was given to us.
    begun_moment: Option<Instant>,
    waiting: VecDeque<Waiting>,
}

struct Waiting {
    moment: Instant,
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
        self.waiting.retain(|waiting| {
            now - waiting.moment < STALE_AFTER || Some(waiting.moment) == self.begun_moment
        });
        // Only a machine that sends while it is blocked gets here.
        while self.is_full() {
            self.waiting.pop_front();
        }
        self.waiting.push_back(Waiting { moment: now, key, message });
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
            let next = self.waiting.pop_front()?;
            self.begun_moment = Some(next.moment);
            self.current = Some((stream, next.message));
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
