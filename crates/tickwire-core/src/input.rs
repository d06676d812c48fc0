use core::ops::Deref;

use bytes::Bytes;

use crate::{Link, LinkStats, Peer};

/// Something that happened, told to a [`Machine`](crate::Machine) by its host.
///
/// A machine ignores an input about a connection that it does not know or has closed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Input<'a> {
    /// A connection was accepted, or a dial succeeded. Never given on plain datagrams.
    Opened(Peer, Link),
    /// The peer's address or the largest unreliable message changed.
    LinkChanged(Peer, Link),
    /// Any piece of a stream, or one whole datagram or message.
    Data(Peer, Payload<'a>),
    /// The host can take no more bytes for this peer. A host that always can never says this.
    Blocked(Peer),
    /// The peer is no longer blocked.
    Writable(Peer),
    /// The connection is gone, or the dial failed. Never given on plain datagrams.
    Closed(Peer, CloseCause),
    /// Time has passed. Harmless before the deadline.
    Timeout,
    /// How the link has fared lately. It is no sign that the peer has spoken.
    LinkStats(Peer, LinkStats),
}

impl<'a> Input<'a> {
    /// [`Input::Data`] from a slice or from [`Bytes`].
    pub fn data(peer: Peer, bytes: impl Into<Payload<'a>>) -> Self {
        Self::Data(peer, bytes.into())
    }
}

/// Received bytes. A machine that keeps them copies a slice, and shares [`Bytes`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Payload<'a> {
    /// Bytes in the host's buffer.
    Borrowed(&'a [u8]),
    /// Bytes that the machine may keep.
    Owned(Bytes),
}

impl Payload<'_> {
    /// The bytes, copied only if they were borrowed.
    pub fn into_bytes(self) -> Bytes {
        match self {
            Self::Borrowed(slice) => Bytes::copy_from_slice(slice),
            Self::Owned(bytes) => bytes,
        }
    }
}

impl Deref for Payload<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(slice) => slice,
            Self::Owned(bytes) => bytes,
        }
    }
}

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for Payload<'a> {
    fn from(bytes: &'a T) -> Self {
        Self::Borrowed(bytes.as_ref())
    }
}

impl From<Bytes> for Payload<'_> {
    fn from(bytes: Bytes) -> Self {
        Self::Owned(bytes)
    }
}

/// Why the transport ended a connection, or could not make one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum CloseCause {
    /// The peer closed in order: end of stream.
    #[error("closed by the peer")]
    Finished,
    /// The peer aborted the connection.
    #[error("connection reset")]
    Reset,
    /// Nothing listens at that address.
    #[error("connection refused")]
    Refused,
    /// No route leads to that address.
    #[error("address unreachable")]
    Unreachable,
    /// The transport gave up waiting for the peer.
    #[error("connection timed out")]
    TimedOut,
    /// The server's certificate failed the client's check.
    #[error("the server's certificate has the wrong fingerprint, or is not trusted")]
    Untrusted,
    /// The two ends agreed on no application protocol.
    #[error("the peer speaks another protocol")]
    WrongProtocol,
    /// The peer sent a message over the transport's limit.
    #[error("the peer sent a message that is too large")]
    TooLarge,
    /// The local address is taken, or is not this machine's.
    #[error("local address unavailable")]
    AddressUnavailable,
    /// Any other failure of the transport.
    #[error("transport failure")]
    Other,
}

#[cfg(feature = "std")]
impl From<std::io::ErrorKind> for CloseCause {
    fn from(kind: std::io::ErrorKind) -> Self {
        use std::io::ErrorKind::*;
        match kind {
            ConnectionReset | ConnectionAborted | BrokenPipe => Self::Reset,
            ConnectionRefused => Self::Refused,
            HostUnreachable | NetworkUnreachable | NetworkDown => Self::Unreachable,
            TimedOut => Self::TimedOut,
            AddrInUse | AddrNotAvailable => Self::AddressUnavailable,
            _ => Self::Other,
        }
    }
}
