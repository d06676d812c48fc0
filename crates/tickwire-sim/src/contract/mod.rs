//! The promises of [`Machine`](tickwire_core::Machine), as checks.
//!
//! A [`Sim`](crate::Sim) checks those that show on the wire and in the deadline. A [`Harness`] adds
//! repeatability and the single closing event, under inputs from a test or a fuzzer.

mod harness;
mod monitor;

use std::fmt;
use std::net::IpAddr;

use tickwire_core::{Instant, Peer};

pub use self::harness::{Drained, Harness, Lifecycle};
pub(crate) use self::monitor::{Monitor, Output};

/// A broken promise, with where and when.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// The latest virtual time that the node had been given.
    pub time: Instant,
    /// On which host, in a simulator.
    pub host: Option<IpAddr>,
    /// The promise that the node broke.
    pub fault: Fault,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(host) = self.host {
            write!(f, "{host} ")?;
        }
        write!(f, "at {:?}: {}", self.time, self.fault)
    }
}

/// A way to break the contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// A host would spin.
    #[error("the deadline is not in the future after a timeout and a drain")]
    StaleDeadline,
    /// A host that trusted the deadline would have slept on an event or a transmit.
    #[error("output was waiting, but the deadline was later or absent")]
    SleptOnOutput,
    /// Polling gave a million outputs in a row.
    #[error("the output does not end")]
    EndlessOutput,
    /// Bytes were emitted between `Blocked` and `Writable`.
    #[error("sent to {0}, who is blocked")]
    SentWhileBlocked(Peer),
    /// Something was emitted for a connection that is closed, or was never opened.
    #[error("transmitted to {0}, who is not connected")]
    NotConnected(Peer),
    /// A close or a reliable send was asked of plain datagrams.
    #[error("asked for more than a datagram to {0}")]
    NotADatagram(Peer),
    /// `poll_transmit` changed what the buffer held, or appended bytes that it did not send.
    #[error("poll_transmit misused the host's buffer")]
    MisusedBuffer,
    /// Two machines, made and driven alike, behaved differently.
    #[error("the same inputs gave different outputs")]
    NotRepeatable,
    /// An event about a session came after its end, or before its start.
    #[error("an event about {0}, who has no session")]
    EventOutsideSession(Peer),
    /// A session got no closing event.
    #[error("the session with {0} never ended")]
    NeverEnded(Peer),
}
