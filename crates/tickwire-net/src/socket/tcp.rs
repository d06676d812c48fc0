//! TCP listeners and connections.
//!
//! A connection collects what the machine sends in one buffer, and writes it in its turn. At
//! [`HIGH_WATER`] it reports the peer as blocked, and when the buffer is empty as writable again. A
//! peer that takes nothing for the stall timeout is cut off.

use std::io::{self, ErrorKind};
use std::net::{Shutdown, SocketAddr};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::{Buf, BytesMut};
use socket2::SockRef;
use tickwire_core::{CloseCause, Delivery, Link, Peer};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use super::{Countdown, HIGH_WATER, LINGER, Socket, SocketEvent, Turn, serve_both_families};

/// Room for a crowd that connects at once. The system may grant less.
const BACKLOG: u32 = 4096;
/// A failed accept, as with a full file table, would fail again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
/// One turn reads this much at most, so that a flood holds up the other peers little.
const READ_SIZE: usize = 16 * 1024;
/// A larger write buffer is freed once it is empty.
const KEPT_CAPACITY: usize = 2048;

/// A listening socket. What becomes of its connections is up to whoever polls it.
pub(crate) struct Acceptor {
    listener: Option<TcpListener>,
    pause: Option<Countdown>,
    is_failing: bool,
}

impl Acceptor {
    pub(crate) fn bind(address: SocketAddr) -> io::Result<(Self, SocketAddr)> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // Lets a server restart at once. On Windows the flag would let others take the port.
        socket.set_reuseaddr(cfg!(unix))?;
        serve_both_families(SockRef::from(&socket), address);
        socket.bind(address)?;
        let listener = socket.listen(BACKLOG)?;
        let local = listener.local_addr()?;
        Ok((Self { listener: Some(listener), pause: None, is_failing: false }, local))
    }

    pub(crate) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        meet: impl FnOnce(TcpStream, SocketAddr) -> Option<Box<dyn Socket>>,
    ) -> Poll<SocketEvent<'static>> {
        let Some(listener) = &self.listener else { return Poll::Ready(SocketEvent::Gone) };
        if self.pause.as_mut().is_some_and(|pause| !pause.has_expired(cx, ACCEPT_PAUSE)) {
            return Poll::Pending;
        }
        let accepted = ready!(listener.poll_accept(cx));
        if let (Err(error), false) = (&accepted, self.is_failing) {
            tracing::warn!(%error, "cannot accept connections for now");
        }
        self.is_failing = accepted.is_err();
        self.pause = self.is_failing.then(Countdown::default);
        let socket = accepted.ok().and_then(|(stream, remote)| meet(stream, remote));
        Poll::Ready(socket.map_or(SocketEvent::Nothing, SocketEvent::Accepted))
    }

    pub(crate) fn close(&mut self) {
        self.listener = None;
    }
}

/// Accepts connections that carry a stream.
pub(crate) struct Listener(Acceptor);

impl Listener {
    pub(crate) fn bind(address: SocketAddr) -> io::Result<(Self, SocketAddr)> {
        Acceptor::bind(address).map(|(acceptor, local)| (Self(acceptor), local))
    }
}

impl Socket for Listener {
    fn poll<'a>(&mut self, cx: &mut Context<'_>, _: Turn<'a>) -> Poll<SocketEvent<'a>> {
        self.0.poll(cx, |stream, remote| Some(Box::new(Connection::new(stream, remote).ok()?)))
    }

    fn close(&mut self) {
        self.0.close();
    }
}

pub(crate) async fn connect(address: SocketAddr) -> Result<Box<dyn Socket>, CloseCause> {
    match TcpStream::connect(address).await.and_then(|stream| Connection::new(stream, address)) {
        Ok(connection) => Ok(Box::new(connection)),
        Err(error) => {
            tracing::debug!(%error, %address, "a dial failed");
            Err(error.kind().into())
        }
    }
}

/// Makes bytes leave at once. Where it can, it also has the system hold only `most_unsent`, or that
/// would hide megabytes of stale state for a slow peer from the machine.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(crate) fn keep_fresh(stream: &TcpStream, most_unsent: usize) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    let _ = SockRef::from(stream).set_tcp_notsent_lowat(most_unsent as u32);
    stream.set_nodelay(true)
}

struct Connection {
    stream: TcpStream,
    phase: Phase,
    unsent: BytesMut,
    is_blocked: bool,
    /// Runs while the peer takes none of the unsent bytes.
    stall: Countdown,
    /// Reported only once reading has ended too, since the peer's goodbye may still be unread.
    write_failure: Option<CloseCause>,
}

enum Phase {
    New { local: SocketAddr, remote: SocketAddr },
    Open,
    Closing { linger: Countdown, has_shut_down: bool, peer_has_finished: bool },
}

impl Connection {
    fn new(stream: TcpStream, remote: SocketAddr) -> io::Result<Self> {
        keep_fresh(&stream, HIGH_WATER)?;
        Ok(Self {
            phase: Phase::New { local: stream.local_addr()?, remote },
            stream,
            unsent: BytesMut::new(),
            is_blocked: false,
            stall: Countdown::default(),
            write_failure: None,
        })
    }

    fn poll_open<'a>(&mut self, cx: &mut Context<'_>, turn: Turn<'a>) -> Poll<SocketEvent<'a>> {
        if self.unsent.is_empty() && self.is_blocked {
            self.is_blocked = false;
            return Poll::Ready(SocketEvent::Writable);
        }
        if !self.unsent.is_empty() && self.stall.has_expired(cx, turn.stall_timeout) {
            self.abort();
            return Poll::Ready(SocketEvent::Closed(CloseCause::TimedOut));
        }
        Poll::Ready(match ready!(poll_read(&mut self.stream, cx, turn.buf)) {
            Ok([]) => SocketEvent::Closed(self.write_failure.unwrap_or(CloseCause::Finished)),
            Ok(bytes) => SocketEvent::Data(bytes),
            Err(error) => SocketEvent::Closed(error.kind().into()),
        })
    }

    fn wrote(&mut self, result: io::Result<usize>) {
        match result {
            Ok(size) => self.unsent.advance(size),
            Err(error) if error.kind() == ErrorKind::WouldBlock => return,
            Err(error) => {
                self.write_failure = Some(error.kind().into());
                self.unsent.clear();
            }
        }
        self.stall.stop();
        if self.unsent.is_empty() && self.unsent.try_reclaim(KEPT_CAPACITY + 1) {
            self.unsent = BytesMut::new();
        }
    }
}

impl Socket for Connection {
    fn poll<'a>(&mut self, cx: &mut Context<'_>, turn: Turn<'a>) -> Poll<SocketEvent<'a>> {
        while !self.unsent.is_empty()
            && let Poll::Ready(result) = Pin::new(&mut self.stream).poll_write(cx, &self.unsent)
        {
            self.wrote(result);
        }
        match &mut self.phase {
            &mut Phase::New { local, remote } => {
                self.phase = Phase::Open;
                Poll::Ready(SocketEvent::Opened { local, link: Link::new(remote) })
            }
            Phase::Open => self.poll_open(cx, turn),
            // Closing with bytes unread sends a reset, which can destroy the goodbye on its way.
            // So this half-closes, and reads on until the peer has closed too.
            Phase::Closing { linger, has_shut_down, peer_has_finished } => {
                if self.unsent.is_empty() && !*has_shut_down {
                    *has_shut_down = true;
                    _ = SockRef::from(&self.stream).shutdown(Shutdown::Write);
                }
                if (*has_shut_down && *peer_has_finished) || linger.has_expired(cx, LINGER) {
                    return Poll::Ready(SocketEvent::Gone);
                }
                if *peer_has_finished {
                    return Poll::Pending;
                }
                let read = ready!(poll_read(&mut self.stream, cx, turn.buf));
                *peer_has_finished = !matches!(read, Ok([_, ..]));
                Poll::Ready(SocketEvent::Nothing)
            }
        }
    }

    fn send(&mut self, _: Peer, _: Delivery, bytes: &[u8]) -> bool {
        self.unsent.extend_from_slice(bytes);
        let newly_blocked = !self.is_blocked && self.unsent.len() >= HIGH_WATER;
        self.is_blocked |= newly_blocked;
        newly_blocked
    }

    fn flush(&mut self) {
        if !self.unsent.is_empty() {
            self.wrote(self.stream.try_write(&self.unsent));
        }
    }

    fn close(&mut self) {
        let linger = Countdown::default();
        self.phase = Phase::Closing { linger, has_shut_down: false, peer_has_finished: false };
    }

    fn abort(&mut self) {
        self.unsent = BytesMut::new();
        _ = SockRef::from(&self.stream).set_linger(Some(Duration::ZERO));
    }
}

fn poll_read<'a>(
    stream: &mut TcpStream,
    cx: &mut Context<'_>,
    buf: &'a mut [u8],
) -> Poll<io::Result<&'a [u8]>> {
    let mut read = ReadBuf::new(&mut buf[..READ_SIZE]);
    ready!(Pin::new(stream).poll_read(cx, &mut read))?;
    let size = read.filled().len();
    Poll::Ready(Ok(&buf[..size]))
}
