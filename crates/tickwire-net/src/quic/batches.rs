//! Moves many datagrams with one system call, where the system can.
//!
//! quinn-udp sets the socket up, receives in batches, and tells which local address a packet came
//! to. It also sends a train of packets to one peer, which passes through the system as one. For
//! single packets to many peers, Linux has `sendmmsg`. Where quinn-udp cannot set
//! the socket up, as under Wine, the socket is used plainly.

use std::io::{self, ErrorKind, IoSliceMut};
use std::net::{IpAddr, SocketAddr};

use quinn_udp::{BATCH_SIZE, RecvMeta, Transmit, UdpSocketState};
use socket2::Socket;
use tickwire_quic::Packet;

/// Enough to spread the cost of a call thinly, and few enough that the first packet is not late.
pub(super) const SEND_BATCH: usize = 64;
/// A train of full packets must stay under the 64 KiB of one datagram.
const MAX_TRAIN: usize = 32;
/// Fits any datagram, or a train of them that the system has joined.
const SLOT_SIZE: usize = 65_536;

pub(super) struct Batches {
    state: Option<UdpSocketState>,
    /// One slot at first, and more each time that they are all used. Most sockets are clients'.
    slots: Vec<Box<[u8]>>,
    filled: Vec<RecvMeta>,
    /// The slot, and the place in it, of the next datagram to give out.
    next: (usize, usize),
}

pub(super) struct Received<'a> {
    pub(super) source: SocketAddr,
    pub(super) destination: Option<IpAddr>,
    pub(super) bytes: &'a [u8],
}

pub(super) struct Outgoing<'a> {
    pub(super) destination: SocketAddr,
    pub(super) source: Option<IpAddr>,
    pub(super) bytes: &'a [u8],
}

impl<'a> From<Packet<'a>> for Outgoing<'a> {
    fn from(packet: Packet<'a>) -> Self {
        Self { destination: packet.destination, source: packet.source, bytes: packet.bytes }
    }
}

impl Batches {
    pub(super) fn new(socket: &Socket) -> Self {
        let state = UdpSocketState::new(socket.into())
            .inspect_err(|error| tracing::debug!(%error, "using a plain UDP socket"));
        Self { state: state.ok(), slots: vec![slot()], filled: Vec::new(), next: (0, 0) }
    }

    pub(super) fn forbids_fragments(&self) -> bool {
        self.state.as_ref().is_some_and(|state| !state.may_fragment())
    }

    /// Whether quinn-udp could not set the socket up, so that it must be read one by one.
    pub(super) fn is_plain(&self) -> bool {
        self.state.is_none()
    }

    /// Makes a batch of the one datagram that `read` gives.
    pub(super) fn receive_one(
        &mut self,
        read: impl FnOnce(&mut [u8]) -> io::Result<(usize, SocketAddr)>,
    ) -> io::Result<()> {
        self.next = (0, 0);
        self.filled.clear();
        let (len, addr) = read(&mut self.slots[0])?;
        self.filled.push(RecvMeta { addr, len, stride: len, ..RecvMeta::default() });
        Ok(())
    }

    /// Reads a batch in place of the last one, and says whether more may be there.
    pub(super) fn receive(&mut self, socket: &Socket) -> io::Result<bool> {
        if self.filled.len() == self.slots.len() {
            self.slots.resize_with((2 * self.slots.len()).min(BATCH_SIZE), slot);
        }
        self.next = (0, 0);
        self.filled.clear();
        let state = self.state.as_ref().ok_or(ErrorKind::Unsupported)?;
        let count = self.slots.len();
        let mut slots = self.slots.iter_mut();
        let mut buffers: [_; BATCH_SIZE] =
            std::array::from_fn(|_| IoSliceMut::new(slots.next().map_or(&mut [], |slot| slot)));
        self.filled.resize(count, RecvMeta::default());
        let received = state.recv(socket.into(), &mut buffers[..count], &mut self.filled);
        self.filled.truncate(*received.as_ref().unwrap_or(&0));
        Ok(received? == count)
    }

    pub(super) fn next_received(&mut self) -> Option<Received<'_>> {
        let (slot, start) = self.next;
        let meta = self.filled.get(slot)?;
        let end = (start + meta.stride.max(1)).min(meta.len);
        self.next = if end < meta.len { (slot, end) } else { (slot + 1, 0) };
        Some(Received {
            source: meta.addr,
            destination: meta.dst_ip,
            bytes: &self.slots[slot][start..end],
        })
    }

    /// Deals with at least the first of `packets`, and says with how many. One that cannot be sent
    /// is dropped. The only error is that the socket would block.
    pub(super) fn send(&self, socket: &Socket, packets: &[Outgoing<'_>]) -> io::Result<usize> {
        let Outgoing { destination, source, bytes } = packets[0];
        if let (Some(state), count @ 2..) = (&self.state, self.train_len(packets)) {
            let train: Vec<_> = packets[..count].iter().map(|packet| packet.bytes).collect();
            let (contents, segment_size) = (&train.concat(), Some(bytes.len()));
            let transmit =
                Transmit { destination, ecn: None, contents, segment_size, src_ip: source };
            // If the system refuses a train, its packets are tried one by one.
            if state.try_send(socket.into(), &transmit).is_ok() {
                return Ok(count);
            }
        }
        #[cfg(target_os = "linux")]
        {
            let singles = (0..packets.len().min(SEND_BATCH))
                .take_while(|&at| self.train_len(&packets[at..]) == 1);
            if let count @ 2.. = singles.count()
                && let Ok(count @ 1..) = send_many(socket, &packets[..count])
            {
                return Ok(count);
            }
        }
        let sent = match &self.state {
            Some(state) => {
                let transmit = Transmit {
                    destination,
                    ecn: None,
                    contents: bytes,
                    segment_size: None,
                    src_ip: source,
                };
                state.try_send(socket.into(), &transmit)
            }
            None => socket.send_to(bytes, &destination.into()).map(drop),
        };
        match sent {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Err(error),
            Err(error) => tracing::debug!(%error, %destination, "a datagram was not sent"),
            Ok(()) => {}
        }
        Ok(1)
    }

    /// How many of `packets` can go as a train: to one peer, and of one size but for a shorter last.
    fn train_len(&self, packets: &[Outgoing<'_>]) -> usize {
        let most = self.state.as_ref().map_or(1, UdpSocketState::max_gso_segments).min(MAX_TRAIN);
        let size = packets[0].bytes.len();
        let follows = |pair: &&[Outgoing<'_>]| {
            (pair[0].destination, pair[0].source) == (pair[1].destination, pair[1].source)
                && pair[0].bytes.len() == size
                && pair[1].bytes.len() <= size
        };
        1 + packets.windows(2).take(most - 1).take_while(follows).count()
    }
}

fn slot() -> Box<[u8]> {
    vec![0; SLOT_SIZE].into()
}

/// Sends those at the front that leave from one local address, since nix names it once for a call.
#[cfg(target_os = "linux")]
fn send_many(socket: &Socket, packets: &[Outgoing<'_>]) -> nix::Result<usize> {
    use std::io::IoSlice;
    use std::os::fd::AsRawFd;

    use nix::libc::{in_addr, in_pktinfo, in6_addr, in6_pktinfo};
    use nix::sys::socket::{ControlMessage, MsgFlags, MultiHeaders, sendmmsg};
    use nix::sys::socket::{SockaddrIn, SockaddrIn6};

    let source = packets[0].source;
    let batch = packets.iter().take_while(|packet| packet.source == source);
    let payloads: Vec<_> = batch.clone().map(|packet| [IoSlice::new(packet.bytes)]).collect();
    let (v4, v6);
    let (control, space) = match source {
        None => (None, None),
        Some(IpAddr::V4(ip)) => {
            let ipi_spec_dst = in_addr { s_addr: u32::from_ne_bytes(ip.octets()) };
            v4 = in_pktinfo { ipi_ifindex: 0, ipi_spec_dst, ipi_addr: in_addr { s_addr: 0 } };
            (Some(ControlMessage::Ipv4PacketInfo(&v4)), Some(nix::cmsg_space!(in_pktinfo)))
        }
        Some(IpAddr::V6(ip)) => {
            v6 = in6_pktinfo { ipi6_ifindex: 0, ipi6_addr: in6_addr { s6_addr: ip.octets() } };
            (Some(ControlMessage::Ipv6PacketInfo(&v6)), Some(nix::cmsg_space!(in6_pktinfo)))
        }
    };
    let (fd, flags) = (socket.as_raw_fd(), MsgFlags::empty());
    // With nix's address of any family, counting the results branches on uninitialised memory.
    macro_rules! send_to {
        ($family:path, $address:ty) => {{
            let to = batch.map_while(|packet| match packet.destination {
                $family(address) => Some(Some(<$address>::from(address))),
                _ => None,
            });
            let to: Vec<_> = to.collect();
            let mut headers = MultiHeaders::preallocate(to.len(), space);
            sendmmsg(fd, &mut headers, &payloads, &to, control.as_slice(), flags)?.count()
        }};
    }
    Ok(match packets[0].destination {
        SocketAddr::V4(_) => send_to!(SocketAddr::V4, SockaddrIn),
        SocketAddr::V6(_) => send_to!(SocketAddr::V6, SockaddrIn6),
    })
}
