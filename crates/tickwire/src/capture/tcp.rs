//! Puts one direction of a TCP connection in order.
//!
//! A segment that continues the stream is delivered at once, and one that lies beyond a hole is
//! held. A hole may never be filled, since a capture can miss a packet that the peer got. It is
//! reported as a gap once the peer has acknowledged it and some time has passed, or once too much
//! is held.

use std::collections::BTreeMap;

use super::packet::{Packet, TcpHeader};
use super::{Event, Time};

/// What may wait behind a hole: more than Linux's largest default window, 6 MiB.
const MAX_HELD: usize = 8 << 20;
/// Counted for each held segment, so that tiny ones are bounded too.
const SEGMENT_OVERHEAD: usize = 128;
/// Bytes that the peer has acknowledged will not be sent again, but a capture may list them late.
const ACKED_HOLE_SECONDS: i64 = 5;
/// A segment further than this from the stream's position belongs to another connection.
const MAX_DISTANCE: i64 = 256 << 20;
/// The same, for one that lies before the stream's first captured byte.
const MAX_BEFORE_START: i64 = 8 << 20;

type Emit<'a, E> = &'a mut dyn FnMut(Time, Event<'_>) -> Result<(), E>;

/// Offsets count bytes from the first one seen, so unlike sequence numbers they never wrap.
#[derive(Default)]
pub(super) struct Stream {
    /// The sequence number at offset 0.
    origin: Option<u32>,
    /// The offset of the next byte to deliver.
    next: i64,
    acked: i64,
    held: BTreeMap<i64, Held>,
    held_bytes: usize,
    end: Option<End>,
    ended: bool,
}

/// A FIN or a RST, which may be captured before the bytes that it follows.
#[derive(Clone, Copy)]
struct End {
    at: i64,
    time: Time,
    is_reset: bool,
}

struct Held {
    time: Time,
    bytes: Box<[u8]>,
    snapped: usize,
}

impl Stream {
    pub(super) fn origin(&self) -> Option<u32> {
        self.origin
    }

    pub(super) fn has_ended(&self) -> bool {
        self.ended
    }

    pub(super) fn was_reset(&self) -> bool {
        self.end.is_some_and(|end| end.is_reset)
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.held_bytes
    }

    /// Whether bytes at `seq` are too far off to be part of this stream.
    pub(super) fn is_foreign(&self, seq: u32) -> bool {
        self.offset(seq)
            .is_some_and(|at| at < -MAX_BEFORE_START || (at - self.next).abs() > MAX_DISTANCE)
    }

    /// Notes the sequence number of the first byte, as a handshake gives it.
    pub(super) fn start(&mut self, origin: u32) {
        self.origin.get_or_insert(origin);
    }

    /// Takes a segment that this side sent.
    pub(super) fn receive<E>(
        &mut self,
        now: Time,
        header: TcpHeader,
        packet: &Packet<'_>,
        emit: Emit<'_, E>,
    ) -> Result<(), E> {
        let seq = header.seq.wrapping_add(header.syn.into());
        if header.syn {
            self.start(seq);
        }
        if header.rst {
            // What a reset carries is a diagnostic, and its number may be far off.
            let at = self.offset(seq).filter(|_| !self.is_foreign(seq)).unwrap_or(0);
            self.end.get_or_insert(End { at, time: now, is_reset: true });
            return self.advance(now, emit);
        }
        if self.ended || (packet.length() == 0 && !header.fin) {
            return Ok(());
        }
        if self.origin.is_none() {
            self.start(seq);
            emit(now, Event::MidStream)?;
        }
        let Some(at) = self.offset(seq).filter(|_| !self.is_foreign(seq)) else { return Ok(()) };
        if header.fin {
            self.end = Some(End { at: at + packet.length() as i64, time: now, is_reset: false });
        }
        if at <= self.next {
            self.deliver(now, at, packet.payload, packet.snapped, emit)?;
        } else if packet.length() > 0 {
            self.hold(now, at, packet);
        }
        self.advance(now, emit)
    }

    /// Takes an acknowledgement from the other side.
    pub(super) fn acknowledge<E>(
        &mut self,
        now: Time,
        ack: u32,
        emit: Emit<'_, E>,
    ) -> Result<(), E> {
        if let Some(at) = self.offset(ack).filter(|_| !self.is_foreign(ack)) {
            self.acked = self.acked.max(at);
        }
        self.advance(now, emit)
    }

    /// Stops waiting for missing bytes, and delivers all that lies behind them.
    pub(super) fn flush<E>(&mut self, emit: Emit<'_, E>) -> Result<(), E> {
        while let Some((end, time)) = self.hole_end() {
            self.skip_to(end, time, emit)?;
        }
        Ok(())
    }

    fn offset(&self, seq: u32) -> Option<i64> {
        let expected = self.origin?.wrapping_add(self.next as u32);
        Some(self.next + i64::from(seq.wrapping_sub(expected) as i32))
    }

    fn hold(&mut self, time: Time, at: i64, packet: &Packet<'_>) {
        if self.held.get(&at).is_some_and(|held| held.bytes.len() >= packet.payload.len()) {
            return;
        }
        self.held_bytes += packet.payload.len() + SEGMENT_OVERHEAD;
        let held = Held { time, bytes: packet.payload.into(), snapped: packet.snapped };
        if let Some(shorter) = self.held.insert(at, held) {
            self.held_bytes -= shorter.bytes.len() + SEGMENT_OVERHEAD;
        }
    }

    /// Delivers what is in order, and skips each hole that is not worth waiting for.
    fn advance<E>(&mut self, now: Time, emit: Emit<'_, E>) -> Result<(), E> {
        self.drain(now, emit)?;
        while let Some((end, since)) = self.hole_end() {
            let lost = self.acked >= end && now.is_past(since, ACKED_HOLE_SECONDS);
            if !lost && self.held_bytes <= MAX_HELD {
                break;
            }
            self.skip_to(end, since, emit)?;
        }
        Ok(())
    }

    /// The offset and capture time of the first thing that waits behind a hole.
    fn hole_end(&self) -> Option<(i64, Time)> {
        let end = self.end.map(|end| (end.at, end.time)).filter(|_| !self.ended);
        self.held.first_key_value().map(|(&at, held)| (at, held.time)).into_iter().chain(end).min()
    }

    fn skip_to<E>(&mut self, at: i64, time: Time, emit: Emit<'_, E>) -> Result<(), E> {
        let length = (at - std::mem::replace(&mut self.next, at)) as u64;
        // A reset that follows an uncaptured FIN is one ahead, with no byte missing.
        if length > 1 || !self.end.is_some_and(|end| end.at == at && end.is_reset) {
            emit(time, Event::Gap { length, snapped: false })?;
        }
        self.drain(time, emit)
    }

    /// Bytes are dated to when they and all before them had been captured.
    fn drain<E>(&mut self, mut time: Time, emit: Emit<'_, E>) -> Result<(), E> {
        while let Some(first) = self.held.first_entry().filter(|first| *first.key() <= self.next) {
            let (at, held) = first.remove_entry();
            self.held_bytes -= held.bytes.len() + SEGMENT_OVERHEAD;
            time = time.max(held.time);
            self.deliver(time, at, &held.bytes, held.snapped, emit)?;
        }
        let Some(end) = self.end.filter(|end| end.at <= self.next && !self.ended) else {
            return Ok(());
        };
        (self.ended, self.held, self.held_bytes) = (true, BTreeMap::new(), 0);
        emit(time.max(end.time), if end.is_reset { Event::Reset } else { Event::Finished })
    }

    /// Delivers the part that is new of a segment that starts at or before `next`.
    fn deliver<E>(
        &mut self,
        time: Time,
        at: i64,
        bytes: &[u8],
        snapped: usize,
        emit: Emit<'_, E>,
    ) -> Result<(), E> {
        if let Some(new @ [_, ..]) = bytes.get((self.next - at) as usize..) {
            self.next += new.len() as i64;
            emit(time, Event::Bytes(new))?;
        }
        let end = at + (bytes.len() + snapped) as i64;
        if end > self.next {
            let length = (end - std::mem::replace(&mut self.next, end)) as u64;
            emit(time, Event::Gap { length, snapped: true })?;
        }
        Ok(())
    }
}
