use std::net::{IpAddr, SocketAddr};
use std::ops::Range;

/// One of a [`Layer`](crate::Layer)'s UDP sockets. A number is used again after its
/// socket is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SocketId(pub u16);

/// A UDP datagram that the host should send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Packet<'a> {
    /// The socket to send it from.
    pub socket: SocketId,
    /// The peer's address, as of when the packet was made.
    pub destination: SocketAddr,
    /// The local address that the peer writes to, if the host told [`receive`](crate::Layer::receive).
    /// The peer ignores an answer from any other.
    pub source: Option<IpAddr>,
    /// The whole UDP payload, already encrypted.
    pub bytes: &'a [u8],
}

/// The packets that wait for the host, back to back in one reused buffer.
#[derive(Default)]
pub(crate) struct Packets {
    bytes: Vec<u8>,
    entries: Vec<Entry>,
    /// How many entries the host has sent.
    sent: usize,
    /// What quinn writes to, since it needs an empty buffer.
    scratch: Vec<u8>,
}

struct Entry {
    socket: SocketId,
    destination: SocketAddr,
    source: Option<IpAddr>,
    bytes: Range<usize>,
}

impl Packets {
    /// The buffer to give to quinn.
    pub(crate) fn scratch(&mut self) -> &mut Vec<u8> {
        self.scratch.clear();
        &mut self.scratch
    }

    /// Queues what quinn has just written to [`scratch`](Self::scratch).
    pub(crate) fn push_written(&mut self, socket: SocketId, transmit: &quinn_proto::Transmit) {
        self.scratch.truncate(transmit.size);
        self.push_scratch(socket, transmit.destination, transmit.src_ip);
    }

    pub(crate) fn push(&mut self, socket: SocketId, destination: SocketAddr, bytes: &[u8]) {
        self.scratch().extend_from_slice(bytes);
        self.push_scratch(socket, destination, None);
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = Packet<'_>> + Clone {
        self.entries[self.sent..].iter().map(|entry| Packet {
            socket: entry.socket,
            destination: entry.destination,
            source: entry.source,
            bytes: &self.bytes[entry.bytes.clone()],
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(crate) fn remove(&mut self, count: usize) {
        self.sent = self.sent.saturating_add(count);
        if self.sent >= self.entries.len() {
            self.sent = 0;
            self.entries.clear();
            self.bytes.clear();
        }
    }

    fn push_scratch(&mut self, socket: SocketId, destination: SocketAddr, source: Option<IpAddr>) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(&self.scratch);
        self.entries.push(Entry { socket, destination, source, bytes: start..self.bytes.len() });
    }
}
