//! What waits to be sent, and what goes first.
//!
//! quinn fills a packet with datagrams before stream data, so a steady flow of state would starve
//! reliable messages. Messages therefore wait here, in three lanes, and quinn gets one packet's
//! worth only when it has sent all that it had. The lanes take turns at the front of a packet, so
//! on a full link each busy lane gets an equal share.

use std::collections::VecDeque;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use quinn_proto::{Connection, StreamId};
use tickwire_core::{Delivery, Instant, Payload};

use super::large::LargeLane;
use super::webtransport::{DATAGRAM_HEAD, LARGE_HEAD};

/// With this many reliable bytes waiting, the peer is blocked.
const MAX_RELIABLE_BYTES: usize = 64 * 1024;
/// A machine that sends while it is blocked loses its oldest datagrams past this many bytes.
const MAX_DATAGRAM_BYTES: usize = 16 * 1024;
/// A larger buffer is freed once it is empty.
const KEPT_CAPACITY: usize = 4096;
/// Left free in each packet, so that an acknowledgement needs none of its own.
const ACKNOWLEDGEMENT_ROOM: usize = 12;
/// The payload of the smallest packet that QUIC allows, for a peer that takes no datagrams.
const LEAST_PACKET_ROOM: usize = 1150;
/// A datagram frame's type and length.
const DATAGRAM_HEADER: usize = 3;
/// A stream frame's type, stream, offset and length, in the first gigabyte.
const STREAM_HEADER: usize = 9;
/// A browser may drop a datagram of over about 1,200 bytes, whatever its QUIC has announced.
const MAX_BROWSER_DATAGRAM: usize = 1180;

#[derive(Default)]
pub(super) struct Outgoing {
    /// Absent on a server until the client has spoken.
    pub(super) stream: Option<StreamId>,
    pub(super) is_webtransport: bool,
    /// Each behind its length.
    reliable: BytesMut,
    datagrams: VecDeque<(Option<u32>, Bytes)>,
    /// With their frames' headers.
    datagram_bytes: usize,
    large: LargeLane,
    first_lane: usize,
    /// Since when bytes have waited for a stream, and the peer has taken none.
    pub(super) stalled_since: Option<Instant>,
}

#[derive(Clone, Copy)]
enum Lane {
    Reliable,
    Datagrams,
    Large,
}

const LANES: [Lane; 3] = [Lane::Reliable, Lane::Datagrams, Lane::Large];

impl Outgoing {
    /// The longest message that machines should put in one packet, if the peer takes datagrams.
    pub(super) fn max_unreliable(&self, quic: &mut Connection) -> Option<usize> {
        self.max_datagram(quic).map(|size| size.saturating_sub(ACKNOWLEDGEMENT_ROOM))
    }

    pub(super) fn push(
        &mut self,
        now: Instant,
        quic: &mut Connection,
        delivery: Delivery,
        key: Option<u32>,
        message: Payload<'_>,
    ) {
        if delivery == Delivery::Reliable {
            self.reliable.put_u32(message.len() as u32);
            self.reliable.extend_from_slice(&message);
            return self.watch_for_stall(now);
        }
        if let Some(key) = key {
            self.large.remove_waiting(key);
            if let Some(at) = self.datagrams.iter().position(|(other, _)| *other == Some(key)) {
                self.remove_datagram(at);
            }
        }
        if self.max_datagram(quic).is_none_or(|size| message.len() > size) {
            self.large.push(now, key, self.behind(LARGE_HEAD, message.into_bytes()));
            return self.watch_for_stall(now);
        }
        self.datagram_bytes += message.len() + DATAGRAM_HEADER;
        self.datagrams.push_back((key, message.into_bytes()));
        while self.datagram_bytes > MAX_DATAGRAM_BYTES {
            self.remove_datagram(0);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.datagrams.is_empty() && !self.has_stream_data()
    }

    pub(super) fn has_reliable(&self) -> bool {
        !self.reliable.is_empty()
    }

    pub(super) fn has_datagrams(&self) -> bool {
        !self.datagrams.is_empty()
    }

    pub(super) fn has_stream_data(&self) -> bool {
        self.has_reliable() || !self.large.is_empty()
    }

    /// Whether the lanes for streams hold all that they may.
    pub(super) fn is_full(&self) -> bool {
        self.reliable.len() >= MAX_RELIABLE_BYTES || self.large.is_full()
    }

    /// Whether waiting for more could not make the next packet fuller.
    pub(super) fn fills_a_packet(&self, quic: &mut Connection) -> bool {
        !self.large.is_empty() || self.reliable.len() + self.datagram_bytes > packet_room(quic)
    }

    pub(super) fn on_large_stopped(&mut self, quic: &mut Connection, stream: StreamId) {
        self.large.on_stopped(quic, stream);
    }

    /// Gives quinn up to one packet's worth, and says whether it took anything.
    pub(super) fn hand_over(&mut self, now: Instant, quic: &mut Connection) -> bool {
        let size = packet_room(quic);
        let mut room = size;
        let mut leader = None;
        for index in (self.first_lane..).take(LANES.len()) {
            let taken = match LANES[index % LANES.len()] {
                Lane::Reliable => {
                    self.write_stream(room, |lanes, most| lanes.write_reliable(quic, most))
                }
                Lane::Large => self.write_stream(room, |lanes, most| lanes.large.write(quic, most)),
                Lane::Datagrams => self.write_datagrams(now, quic, room, room == size),
            };
            room = room.saturating_sub(taken);
            leader = leader.or((taken > 0).then_some(index));
        }
        self.first_lane = match leader {
            Some(leader) if !self.is_empty() => (leader + 1) % LANES.len(),
            _ => 0,
        };
        self.watch_for_stall(now);
        leader.is_some()
    }

    /// As [`hand_over`](Self::hand_over), from that lane alone.
    pub(super) fn hand_over_datagrams(&mut self, now: Instant, quic: &mut Connection) {
        let room = packet_room(quic);
        self.write_datagrams(now, quic, room, true);
    }

    /// Gives the room that `write` used with one stream frame.
    fn write_stream(
        &mut self,
        room: usize,
        write: impl FnOnce(&mut Self, usize) -> Option<usize>,
    ) -> usize {
        if room <= STREAM_HEADER {
            return 0;
        }
        let Some(written) = write(self, room - STREAM_HEADER) else { return 0 };
        self.stalled_since = None;
        written + STREAM_HEADER
    }

    fn write_reliable(&mut self, quic: &mut Connection, most: usize) -> Option<usize> {
        let stream = self.stream.filter(|_| self.has_reliable())?;
        let piece = &self.reliable[..most.min(self.reliable.len())];
        let written = quic.send_stream(stream).write(piece).ok().filter(|&size| size > 0)?;
        self.reliable.advance(written);
        if self.reliable.is_empty() && self.reliable.try_reclaim(KEPT_CAPACITY + 1) {
            self.reliable = BytesMut::new();
        }
        Some(written)
    }

    /// Gives the room that it used. At the front of a packet, a datagram of any allowed size fits.
    fn write_datagrams(
        &mut self,
        now: Instant,
        quic: &mut Connection,
        room: usize,
        is_front: bool,
    ) -> usize {
        let mut used = 0;
        while let Some((_, message)) = self.datagrams.front() {
            let size = message.len() + DATAGRAM_HEADER + usize::from(self.is_webtransport);
            if used + size > room && (used > 0 || !is_front) {
                break;
            }
            used += size;
            let Some((key, message)) = self.remove_datagram(0) else { break };
            if self.max_datagram(quic).is_some_and(|most| message.len() <= most) {
                _ = quic.datagrams().send(self.behind(DATAGRAM_HEAD, message), true);
            } else {
                // The path's packets have shrunk while it waited.
                self.large.push(now, key, self.behind(LARGE_HEAD, message));
            }
        }
        used
    }

    fn max_datagram(&self, quic: &mut Connection) -> Option<usize> {
        let size = quic.datagrams().max_size()?;
        match self.is_webtransport {
            true => size.min(MAX_BROWSER_DATAGRAM).checked_sub(DATAGRAM_HEAD.len()),
            false => Some(size),
        }
    }

    /// The message as it travels: on WebTransport, behind `head`.
    fn behind(&self, head: &[u8], message: Bytes) -> Bytes {
        if self.is_webtransport { [head, &message].concat().into() } else { message }
    }

    fn remove_datagram(&mut self, at: usize) -> Option<(Option<u32>, Bytes)> {
        let removed = self.datagrams.remove(at)?;
        self.datagram_bytes -= removed.1.len() + DATAGRAM_HEADER;
        Some(removed)
    }

    fn watch_for_stall(&mut self, now: Instant) {
        self.stalled_since = self.has_stream_data().then(|| self.stalled_since.unwrap_or(now));
    }
}

/// The bytes of frames that one packet holds.
fn packet_room(quic: &mut Connection) -> usize {
    let most = quic.datagrams().max_size().unwrap_or(0);
    most.saturating_sub(ACKNOWLEDGEMENT_ROOM).max(LEAST_PACKET_ROOM) + DATAGRAM_HEADER
}
