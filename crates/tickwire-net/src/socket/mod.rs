//! TCP and plain UDP sockets, behind one interface.

pub(crate) mod dial;
pub(crate) mod tcp;
pub(crate) mod udp;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use socket2::SockRef;
use tickwire_core::{CloseCause, Delivery, Link, Peer};
use tokio::time::Sleep;

/// How long a close waits for the peer to take the last bytes.
pub(crate) const LINGER: Duration = Duration::from_secs(2);
/// A connection that holds this many unsent bytes is blocked until it holds none.
pub(crate) const HIGH_WATER: usize = 64 * 1024;

pub(crate) trait Socket: Send {
    /// Does one bounded piece of work. After `Ready` it is polled again, in its turn.
    fn poll<'a>(&mut self, cx: &mut Context<'_>, turn: Turn<'a>) -> Poll<SocketEvent<'a>>;

    /// Takes bytes to send, and says whether they have left the peer blocked.
    fn send(&mut self, _to: Peer, _: Delivery, _bytes: &[u8]) -> bool {
        false
    }

    /// Writes what it can without waiting.
    fn flush(&mut self) {}

    /// Starts an orderly close, which ends in [`SocketEvent::Gone`] within [`LINGER`].
    fn close(&mut self);

    /// Prepares to be dropped without delivering what is unsent.
    fn abort(&mut self) {}
}

/// What a socket may use while it is polled.
pub(crate) struct Turn<'a> {
    /// Shared by all sockets, so that an idle one holds no buffer. Fits any datagram.
    pub(crate) buf: &'a mut [u8],
    pub(crate) stall_timeout: Duration,
}

pub(crate) enum SocketEvent<'a> {
    /// Work was done that concerns no one else.
    Nothing,
    Accepted(Box<dyn Socket>),
    /// This socket takes its place.
    Became(Box<dyn Socket>),
    Opened {
        local: SocketAddr,
        link: Link,
    },
    Data(&'a [u8]),
    #[cfg(feature = "web")]
    Message(bytes::Bytes),
    Datagram(SocketAddr, &'a [u8]),
    Writable,
    /// The connection is over. The socket is then closed as any other.
    Closed(CloseCause),
    /// The socket can be dropped.
    Gone,
}

/// A free local port from which `remote` can be reached.
pub(crate) fn any_port(remote: SocketAddr) -> SocketAddr {
    match remote {
        SocketAddr::V4(_) => (Ipv4Addr::UNSPECIFIED, 0).into(),
        SocketAddr::V6(_) => (Ipv6Addr::UNSPECIFIED, 0).into(),
    }
}

/// Makes a socket that is about to be bound to `[::]` take IPv4 too. Linux does by default, and
/// Windows does not. A system that cannot is left to serve IPv6.
pub(crate) fn serve_both_families(socket: SockRef<'_>, address: SocketAddr) {
    if address.is_ipv6() {
        _ = socket.set_only_v6(false);
    }
}

/// A timer that costs nothing while it is not running.
#[derive(Default)]
pub(crate) struct Countdown(Option<Pin<Box<Sleep>>>);

impl Countdown {
    /// Starts it if it is not running, and says whether it has run out.
    pub(crate) fn has_expired(&mut self, cx: &mut Context<'_>, duration: Duration) -> bool {
        self.0
            .get_or_insert_with(|| Box::pin(tokio::time::sleep(duration)))
            .as_mut()
            .poll(cx)
            .is_ready()
    }

    pub(crate) fn stop(&mut self) {
        self.0 = None;
    }
}
