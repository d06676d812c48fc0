use core::fmt;
use core::net::SocketAddr;

/// The other end of a connection, as the host names it.
///
/// On a stream or message transport the host numbers its connections and never reuses a number.
/// On plain datagrams a peer is its address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Peer(Name);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Name {
    Connection(u64),
    Address(SocketAddr),
}

impl Peer {
    /// The peer on the connection with this number.
    pub const fn connection(number: u64) -> Self {
        Self(Name::Connection(number))
    }

    /// The address of a datagram peer. A connection's address is in its [`Link`].
    pub const fn address(self) -> Option<SocketAddr> {
        match self.0 {
            Name::Address(address) => Some(address),
            Name::Connection(_) => None,
        }
    }

    pub(crate) const fn number(self) -> Option<u64> {
        match self.0 {
            Name::Connection(number) => Some(number),
            Name::Address(_) => None,
        }
    }
}

impl From<SocketAddr> for Peer {
    fn from(address: SocketAddr) -> Self {
        Self(Name::Address(address))
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Name::Connection(number) => write!(f, "#{number}"),
            Name::Address(address) => write!(f, "{address}"),
        }
    }
}

impl fmt::Debug for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What the host knows about the path to a peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    address: SocketAddr,
    max_unreliable: Option<usize>,
}

impl Link {
    /// A link to `address` that has no unreliable packets, such as TCP.
    pub const fn new(address: SocketAddr) -> Self {
        Self { address, max_unreliable: None }
    }

    /// Sets the largest unreliable message that fits in one packet.
    #[must_use]
    pub const fn with_max_unreliable(mut self, bytes: usize) -> Self {
        self.max_unreliable = Some(bytes);
        self
    }

    /// The peer's address, as the host sees it.
    pub const fn address(&self) -> SocketAddr {
        self.address
    }

    /// The largest unreliable message that fits in one packet, if the link has such packets.
    pub const fn max_unreliable(&self) -> Option<usize> {
        self.max_unreliable
    }
}
