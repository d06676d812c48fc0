//! What a run leaves behind: byte counts, captures and the digest.

use std::hash::Hasher;
use std::net::SocketAddr;

use bytes::Bytes;
use fnv::FnvHasher;
use tickwire_core::{Instant, Transport};

/// The payload bytes that one host has moved, without headers or a transport's own resends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Bytes that its node sent, whether or not they arrived.
    pub sent: u64,
    /// Bytes that its node was given.
    pub received: u64,
}

/// One thing that a captured host sent or received. See [`Sim::capture`](crate::Sim::capture).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// When the host saw it.
    pub time: Instant,
    /// Whether it travelled on a stream, as a datagram or as a message.
    pub transport: Transport,
    /// Who sent the bytes, dialled or closed.
    pub source: SocketAddr,
    /// The other end from `source`.
    pub destination: SocketAddr,
    /// Whether a connection opened, carried bytes or closed.
    pub kind: RecordKind,
}

/// What a [`Record`] shows.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RecordKind {
    /// A connection opened.
    Opened,
    /// A datagram, a message or a piece of a stream.
    Data(Bytes),
    /// A connection closed.
    Closed,
}

/// A hash of records, the same on every platform.
#[derive(Default)]
pub(crate) struct Digest(FnvHasher);

impl Digest {
    pub(crate) fn add(&mut self, host: usize, record: &Record) {
        let (tag, bytes): (u64, &[u8]) = match &record.kind {
            RecordKind::Opened => (0, &[]),
            RecordKind::Closed => (1, &[]),
            RecordKind::Data(bytes) => (2 + bytes.len() as u64, bytes),
        };
        let ports = u64::from(record.source.port()) << 16 | u64::from(record.destination.port());
        for word in [record.time.as_micros(), (host as u64) << 32 | ports, tag] {
            self.0.write(&word.to_le_bytes());
        }
        self.0.write(bytes);
    }

    pub(crate) fn value(&self) -> u64 {
        self.0.finish()
    }
}
