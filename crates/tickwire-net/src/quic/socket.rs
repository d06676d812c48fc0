//! A UDP socket for QUIC: when it is read, and what waits to be sent.
//!
//! Waking a thread costs more than handling a packet. So while a crowd keeps a socket busy, the
//! system is not asked to watch it. It is read on a timer instead, many packets at a time, which
//! delays each by a millisecond or two. When the packets thin out, it is watched again.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use socket2::SockRef;
use tickwire_quic::Packet;
use tokio::io::Interest;
use tokio::net::UdpSocket;
use tokio::time::{Instant, Sleep, sleep};

use super::batches::{Batches, Outgoing, Received, SEND_BATCH};
use crate::socket::udp::{self, MAX_WAITING};

/// tokio rounds this up, so reads come two or three milliseconds apart.
const READ_INTERVAL: Duration = Duration::from_millis(2);
/// The traffic is judged once in this time.
const LOAD_PERIOD: Duration = Duration::from_millis(100);
/// A socket that woke its thread this often in a period goes on the timer: 1,500 times a second.
const BUSY_WAKES: u32 = 150;
/// One that had fewer packets than this in a period comes off it.
const BUSY_PACKETS: u32 = 100;

pub(super) struct Socket {
    handle: Handle,
    batches: Batches,
    /// What did not fit in the system's buffer.
    waiting: VecDeque<(SocketAddr, Option<IpAddr>, Vec<u8>)>,
    period: Period,
}

enum Handle {
    Watched(UdpSocket),
    Timed(socket2::Socket, Pin<Box<Sleep>>),
}

struct Period {
    start: Instant,
    wakes: u32,
    packets: u32,
}

impl Socket {
    pub(super) fn bind(address: SocketAddr) -> io::Result<(Self, SocketAddr)> {
        let socket = UdpSocket::from_std(udp::bind(address)?)?;
        let local = socket.local_addr()?;
        let batches = Batches::new(&SockRef::from(&socket));
        let handle = Handle::Watched(socket);
        Ok((Self { handle, batches, waiting: VecDeque::new(), period: Period::new() }, local))
    }

    pub(super) fn forbids_fragments(&self) -> bool {
        self.batches.forbids_fragments()
    }

    /// The next datagram of the batch that was read last.
    pub(super) fn next_received(&mut self) -> Option<Received<'_>> {
        self.batches.next_received().inspect(|_| self.period.packets += 1)
    }

    /// Sends what waits, and reads one batch. `cx` is woken when there is more to do.
    pub(super) fn take_turn(&mut self, cx: &mut Context<'_>, has_crowd: bool) {
        if let Err(error) = self.choose_wake_source(has_crowd) {
            tracing::debug!(%error, "a socket stays as it is");
        }
        let Self { handle, batches, waiting, period } = self;
        let read = match handle {
            Handle::Watched(socket) => {
                while !waiting.is_empty() && socket.poll_send_ready(cx).is_ready() {
                    let send = || send_waiting(&SockRef::from(&*socket), batches, waiting);
                    _ = socket.try_io(Interest::WRITABLE, send);
                }
                let Poll::Ready(_) = socket.poll_recv_ready(cx) else { return };
                let read = read_watched(socket, batches);
                match socket.poll_recv_ready(cx) {
                    Poll::Ready(_) => cx.waker().wake_by_ref(),
                    Poll::Pending => period.wakes += 1,
                }
                read
            }
            Handle::Timed(socket, timer) => {
                let Poll::Ready(()) = timer.as_mut().poll(cx) else { return };
                while !waiting.is_empty() && send_waiting(socket, batches, waiting).is_ok() {}
                let has_more = batches.receive(socket);
                if !matches!(has_more, Ok(true)) {
                    timer.as_mut().reset(Instant::now() + READ_INTERVAL);
                }
                cx.waker().wake_by_ref();
                has_more.map(drop)
            }
        };
        // Windows reports an ICMP error about one peer here. It is no reason to stop.
        if let Err(error) = read
            && error.kind() != ErrorKind::WouldBlock
        {
            tracing::debug!(%error, "a receive failed");
        }
    }

    /// Says whether they have all left. If not, the socket needs a turn.
    pub(super) fn send<'a>(&mut self, packets: impl Iterator<Item = Packet<'a>>) -> bool {
        let packets: Vec<_> = packets.map(Outgoing::from).collect();
        let mut rest = &packets[..];
        // This goes round tokio, which refuses until its first poll.
        while !rest.is_empty()
            && self.waiting.is_empty()
            && let Ok(count) = self.batches.send(&self.handle.socket(), rest)
        {
            rest = &rest[count..];
        }
        let kept = rest.iter().take(MAX_WAITING - self.waiting.len());
        self.waiting
            .extend(kept.map(|packet| (packet.destination, packet.source, packet.bytes.to_vec())));
        self.waiting.is_empty()
    }

    /// Moves the socket on or off the timer. tokio watches a socket for as long as it owns it, so
    /// each move is to a copy.
    fn choose_wake_source(&mut self, has_crowd: bool) -> io::Result<()> {
        if self.period.start.elapsed() < LOAD_PERIOD {
            return Ok(());
        }
        let period = std::mem::replace(&mut self.period, Period::new());
        match &self.handle {
            Handle::Watched(socket)
                if has_crowd && period.wakes >= BUSY_WAKES && !self.batches.is_plain() =>
            {
                let timer = Box::pin(sleep(Duration::ZERO));
                self.handle = Handle::Timed(SockRef::from(socket).try_clone()?, timer);
            }
            Handle::Timed(socket, _) if !has_crowd || period.packets < BUSY_PACKETS => {
                self.handle = Handle::Watched(UdpSocket::from_std(socket.try_clone()?.into())?);
            }
            Handle::Watched(_) | Handle::Timed(..) => {}
        }
        Ok(())
    }
}

impl Handle {
    fn socket(&self) -> SockRef<'_> {
        match self {
            Self::Watched(socket) => socket.into(),
            Self::Timed(socket, _) => socket.into(),
        }
    }
}

impl Period {
    fn new() -> Self {
        Self { start: Instant::now(), wakes: 0, packets: 0 }
    }
}

fn read_watched(socket: &UdpSocket, batches: &mut Batches) -> io::Result<()> {
    if batches.is_plain() {
        return batches.receive_one(|buf| socket.try_recv_from(buf));
    }
    // Saying that a short batch would block spares the system call that would find it out.
    socket.try_io(Interest::READABLE, || match batches.receive(&SockRef::from(socket))? {
        true => Ok(()),
        false => Err(ErrorKind::WouldBlock.into()),
    })
}

fn send_waiting(
    socket: &socket2::Socket,
    batches: &Batches,
    waiting: &mut VecDeque<(SocketAddr, Option<IpAddr>, Vec<u8>)>,
) -> io::Result<()> {
    let batch = waiting.iter().take(SEND_BATCH);
    let batch = batch.map(|(to, from, bytes)| Outgoing { destination: *to, source: *from, bytes });
    let count = batches.send(socket, &batch.collect::<Vec<_>>())?;
    waiting.drain(..count);
    Ok(())
}

#[cfg(test)]
mod tests {
    use socket2::SockRef;

    #[tokio::test]
    async fn a_quic_socket_has_more_than_the_default_room_for_a_crowds_packets() {
        let (ours, _) = super::Socket::bind(([127, 0, 0, 1], 0).into()).unwrap();
        let plain = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        let sizes =
            [ours.handle.socket(), SockRef::from(&plain)].map(|it| it.recv_buffer_size().unwrap());
        assert!(sizes[0] > sizes[1], "{sizes:?}");
    }
}
