use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use socket2::{Domain, SockRef, Type};
use tickwire_core::{Delivery, Peer};
use tokio::io::ReadBuf;
use tokio::net::UdpSocket;

use super::{Countdown, LINGER, Socket, SocketEvent, Turn, any_port, serve_both_families};

/// Datagrams that wait for room in the system's buffer. More are dropped, as a router would.
pub(crate) const MAX_WAITING: usize = 4096;
/// Room for a burst from or to many clients between two turns. The system may grant less.
const BUFFER_SIZE: usize = 2 << 20;

pub(crate) struct Udp {
    socket: UdpSocket,
    waiting: VecDeque<(SocketAddr, Bytes)>,
    linger: Option<Countdown>,
}

/// A socket that never waits, with buffers for a crowd.
pub(crate) fn bind(address: SocketAddr) -> io::Result<std::net::UdpSocket> {
    let socket = socket2::Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    serve_both_families(SockRef::from(&socket), address);
    socket.bind(&address.into())?;
    socket.set_nonblocking(true)?;
    _ = socket.set_recv_buffer_size(BUFFER_SIZE);
    _ = socket.set_send_buffer_size(BUFFER_SIZE);
    Ok(socket.into())
}

impl Udp {
    pub(crate) fn bind(address: SocketAddr) -> io::Result<(Self, SocketAddr)> {
        let socket = bind(address)?;
        // A client may look for servers by broadcast. A server must not be tricked into one.
        socket.set_broadcast(address == any_port(address))?;
        let local = socket.local_addr()?;
        Ok((
            Self { socket: UdpSocket::from_std(socket)?, waiting: VecDeque::new(), linger: None },
            local,
        ))
    }
}

impl Socket for Udp {
    fn poll<'a>(&mut self, cx: &mut Context<'_>, turn: Turn<'a>) -> Poll<SocketEvent<'a>> {
        while let Some((to, bytes)) = self.waiting.front()
            && self.socket.poll_send_to(cx, bytes, *to).is_ready()
        {
            self.waiting.pop_front();
        }
        if let Some(linger) = &mut self.linger {
            let is_over = self.waiting.is_empty() || linger.has_expired(cx, LINGER);
            return if is_over { Poll::Ready(SocketEvent::Gone) } else { Poll::Pending };
        }
        let mut buf = ReadBuf::new(turn.buf);
        let received = ready!(self.socket.poll_recv_from(cx, &mut buf));
        let size = buf.filled().len();
        Poll::Ready(match received {
            Ok(from) => SocketEvent::Datagram(from, &turn.buf[..size]),
            // Some systems report an ICMP error about one peer here. It is no reason to stop.
            Err(error) => {
                tracing::debug!(%error, "a receive failed");
                SocketEvent::Nothing
            }
        })
    }

    fn send(&mut self, to: Peer, _: Delivery, bytes: &[u8]) -> bool {
        let Some(to) = to.address() else { return false };
        let must_wait = !self.waiting.is_empty() || !try_send(&self.socket, to, bytes);
        if must_wait && self.waiting.len() < MAX_WAITING {
            self.waiting.push_back((to, Bytes::copy_from_slice(bytes)));
        }
        false
    }

    fn close(&mut self) {
        self.linger.get_or_insert_default();
    }
}

/// Whether the datagram is dealt with. It goes round tokio, which refuses until its first poll.
fn try_send(socket: &UdpSocket, to: SocketAddr, bytes: &[u8]) -> bool {
    match SockRef::from(socket).send_to(bytes, &to.into()) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => return false,
        Err(error) => tracing::debug!(%error, %to, "a datagram was not sent"),
        Ok(_) => {}
    }
    true
}
