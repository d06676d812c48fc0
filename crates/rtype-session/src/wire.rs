//! What both ends share about datagrams and their numbers.

use core::time::Duration;

use bytes::BytesMut;
use rtype_packets::{Dialect, Header, Packet};
use tickwire_core::{Delivery, Peer, Transmit};

/// The `seq` of a message that wants no ack, and is never a duplicate.
pub(crate) const UNNUMBERED: u32 = 0;

/// How long a client takes an unnumbered message to be a late copy if it undoes a newer one.
///
/// Later than that it is believed, since the original server reuses ids and scores in a new game.
pub(crate) const LATE_COPY_WINDOW: Duration = Duration::from_secs(1);

/// Repeating timers are no shorter, so that a deadline always moves on.
pub(crate) const SHORTEST_INTERVAL: Duration = Duration::from_millis(1);

/// Hands out consecutive numbers, skipping [`UNNUMBERED`].
#[derive(Clone, Debug)]
pub(crate) struct SeqCounter(u32);

impl SeqCounter {
    pub(crate) fn starting_at(first: u32) -> Self {
        Self(first)
    }

    pub(crate) fn take(&mut self) -> u32 {
        let number = self.0.max(1);
        self.0 = number.wrapping_add(1);
        number
    }
}

/// The header of a datagram whose size field is right, whatever its opcode.
pub(crate) fn sound_header(datagram: &[u8]) -> Option<Header> {
    Header::peek(datagram).ok().filter(|header| usize::from(header.size) == datagram.len())
}

pub(crate) fn send(dialect: Dialect, peer: Peer, packet: Packet, buf: &mut BytesMut) -> Transmit {
    let datagram = packet.encode(dialect).expect("only messages of the dialect are queued");
    buf.extend_from_slice(&datagram);
    Transmit::send(peer, Delivery::Unreliable)
}
