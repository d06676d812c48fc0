//! A node's TCP and plain UDP sockets: opening them, giving each its turn, and carrying out
//! transmits.
//!
//! Every socket has an id that is never reused, and for a connection that is also its [`Peer`]. A
//! turn gives one [`SocketEvent`], which the table turns into an input for the node, or into a
//! change of its own, such as a new entry for an accepted connection. All traffic passes through
//! here, so this is also where it is recorded.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tickwire_core::{Action, Endpoint, Input, NodeInput, Peer, Transmit, Transport};

use crate::ready::ReadyQueue;
use crate::socket::dial::Dial;
use crate::socket::{Socket, SocketEvent, Turn, any_port, tcp, udp};
use crate::tap::Tap;

/// Three times the 10 s after which bnet's zone gives up, so a machine's own rule comes first.
const STALL_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Table {
    pub(crate) ready: ReadyQueue,
    pub(crate) tap: Tap,
    pub(crate) stall_timeout: Duration,
    /// By id, which is also a connection's number. No socket has id 0.
    entries: BTreeMap<u64, Entry>,
    /// Each endpoint's listening or datagram socket.
    bound: BTreeMap<Endpoint, (u64, SocketAddr)>,
    /// The connections that the node knows and has not closed.
    connections: BTreeMap<(Endpoint, Peer), u64>,
    last_id: u64,
}

struct Entry {
    socket: Box<dyn Socket>,
    waker: Waker,
    endpoint: Endpoint,
    transport: Transport,
    was_dialled: bool,
    is_closing: bool,
    /// The local and remote address of an open connection.
    addresses: Option<(SocketAddr, SocketAddr)>,
}

impl Table {
    pub(crate) fn new() -> Self {
        Self {
            ready: ReadyQueue::default(),
            tap: Tap::default(),
            stall_timeout: STALL_TIMEOUT,
            entries: BTreeMap::new(),
            bound: BTreeMap::new(),
            connections: BTreeMap::new(),
            last_id: 0,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether the node has a connection that it has not closed.
    pub(crate) fn has_connections(&self) -> bool {
        !self.connections.is_empty()
    }

    /// Gives up more connection numbers than can ever be used, and gives the first.
    #[cfg(feature = "quic")]
    pub(crate) fn reserve_numbers(&mut self) -> u64 {
        let first = self.last_id + 1;
        self.last_id += 1 << 48;
        first
    }

    pub(crate) fn local_address(&self, endpoint: Endpoint) -> Option<SocketAddr> {
        self.bound.get(&endpoint).map(|&(_, address)| address)
    }

    pub(crate) fn listen(
        &mut self,
        endpoint: Endpoint,
        transport: Transport,
        address: SocketAddr,
    ) -> io::Result<SocketAddr> {
        if self.bound.contains_key(&endpoint) {
            return Err(io::ErrorKind::AddrInUse.into());
        }
        let (socket, local) = match transport {
            Transport::Stream => boxed(tcp::Listener::bind(address)?),
            Transport::Datagrams => boxed(udp::Udp::bind(address)?),
            Transport::Messages => return Err(needs_quic("listen_quic or set_quic_server")),
        };
        let id = self.add(socket, endpoint, transport, false);
        self.bound.insert(endpoint, (id, local));
        Ok(local)
    }

    /// Dials the first of `addresses`, which is not empty, that answers. On plain datagrams it only
    /// binds, and gives the result if it had to.
    pub(crate) fn dial(
        &mut self,
        endpoint: Endpoint,
        transport: Transport,
        addresses: Vec<SocketAddr>,
    ) -> Option<io::Result<SocketAddr>> {
        let dial = match transport {
            Transport::Datagrams if self.bound.contains_key(&endpoint) => return None,
            Transport::Datagrams => {
                return Some(self.listen(endpoint, transport, any_port(addresses[0])));
            }
            Transport::Stream => Dial::race(addresses),
            Transport::Messages => return Some(Err(needs_quic("connect_quic or set_quic_client"))),
        };
        self.add(Box::new(dial), endpoint, transport, true);
        None
    }

    /// Closes the sockets of one endpoint, or of all.
    pub(crate) fn close(&mut self, endpoint: Option<Endpoint>) {
        let is_meant = |other: &Endpoint| endpoint.is_none_or(|endpoint| endpoint == *other);
        self.bound.retain(|endpoint, _| !is_meant(endpoint));
        self.connections.retain(|(endpoint, _), _| !is_meant(endpoint));
        for entry in self.entries.values_mut().filter(|entry| is_meant(&entry.endpoint)) {
            entry.close(&mut self.tap, true);
        }
    }

    /// Carries out a transmit, and says whether it has left the peer blocked.
    pub(crate) fn transmit(
        &mut self,
        endpoint: Endpoint,
        transmit: &Transmit,
        appended: &[u8],
    ) -> bool {
        let peer = transmit.peer();
        let (id, addresses) = match (peer.address(), self.bound.get(&endpoint), transmit.action()) {
            (Some(remote), Some(&(id, local)), Action::Send(_)) => {
                (Some(id), Some((local, remote)))
            }
            (_, _, Action::Send(_)) => (self.connections.get(&(endpoint, peer)).copied(), None),
            _ => (self.connections.remove(&(endpoint, peer)), None),
        };
        let Some((id, entry)) = id.and_then(|id| Some((id, self.entries.get_mut(&id)?))) else {
            return false;
        };
        let Action::Send(delivery) = transmit.action() else {
            entry.close(&mut self.tap, true);
            if transmit.action() == Action::Abort {
                entry.socket.abort();
                self.entries.remove(&id);
            }
            return false;
        };
        let bytes = transmit.payload(appended);
        if let Some((local, remote)) = addresses.or(entry.addresses) {
            self.tap.data(entry.transport, local, remote, bytes);
        }
        entry.waker.wake_by_ref();
        entry.socket.send(peer, delivery, bytes)
    }

    pub(crate) fn flush(&mut self) {
        self.entries.values_mut().for_each(|entry| entry.socket.flush());
    }

    /// Gives one socket a turn.
    pub(crate) fn poll<'a>(&mut self, id: u64, buf: &'a mut [u8]) -> Option<NodeInput<'a>> {
        let entry = self.entries.get_mut(&id)?;
        let turn = Turn { buf, stall_timeout: self.stall_timeout };
        let Poll::Ready(event) = entry.socket.poll(&mut Context::from_waker(&entry.waker), turn)
        else {
            return None;
        };
        entry.waker.wake_by_ref();
        let endpoint = entry.endpoint;
        let transport = entry.transport;
        let peer = Peer::connection(id);
        let input = match event {
            SocketEvent::Nothing => return None,
            SocketEvent::Gone => {
                self.entries.remove(&id);
                return None;
            }
            SocketEvent::Accepted(socket) => {
                self.add(socket, endpoint, transport, false);
                return None;
            }
            SocketEvent::Became(socket) => {
                entry.socket = socket;
                return None;
            }
            SocketEvent::Opened { local, link } => {
                let remote = link.address();
                let (client, server) =
                    if entry.was_dialled { (local, remote) } else { (remote, local) };
                self.tap.opened(client, server);
                entry.addresses = Some((local, remote));
                self.connections.insert((endpoint, peer), id);
                Input::Opened(peer, link)
            }
            SocketEvent::Data(bytes) => {
                let (local, remote) = entry.addresses?;
                self.tap.data(transport, remote, local, bytes);
                Input::data(peer, bytes)
            }
            #[cfg(feature = "web")]
            SocketEvent::Message(message) => {
                let (local, remote) = entry.addresses?;
                self.tap.data(transport, remote, local, &message);
                Input::data(peer, message)
            }
            SocketEvent::Datagram(remote, bytes) => {
                let &(_, local) = self.bound.get(&endpoint)?;
                self.tap.data(transport, remote, local, bytes);
                Input::data(remote.into(), bytes)
            }
            SocketEvent::Writable => Input::Writable(peer),
            SocketEvent::Closed(cause) => {
                entry.close(&mut self.tap, false);
                let was_known = self.connections.remove(&(endpoint, peer)).is_some();
                (was_known || entry.was_dialled).then_some(Input::Closed(peer, cause))?
            }
        };
        Some(NodeInput::Endpoint(endpoint, input))
    }

    pub(crate) fn add(
        &mut self,
        socket: Box<dyn Socket>,
        endpoint: Endpoint,
        transport: Transport,
        was_dialled: bool,
    ) -> u64 {
        self.last_id += 1;
        let waker = self.ready.waker(self.last_id);
        waker.wake_by_ref();
        let entry = Entry {
            socket,
            waker,
            endpoint,
            transport,
            was_dialled,
            is_closing: false,
            addresses: None,
        };
        self.entries.insert(self.last_id, entry);
        self.last_id
    }
}

impl Entry {
    fn close(&mut self, tap: &mut Tap, by_us: bool) {
        if let Some((local, remote)) = self.addresses.take() {
            let (closer, other) = if by_us { (local, remote) } else { (remote, local) };
            tap.closed(closer, other);
        }
        if !std::mem::replace(&mut self.is_closing, true) {
            self.socket.close();
            self.waker.wake_by_ref();
        }
    }
}

/// A request for messages gets to the table only if no QUIC config has been set, by these `methods`.
pub(crate) fn needs_quic(methods: &str) -> io::Error {
    if cfg!(feature = "quic") {
        let advice = format!("this machine runs over QUIC: use {methods}");
        io::Error::new(io::ErrorKind::InvalidInput, advice)
    } else {
        io::Error::new(
            io::ErrorKind::Unsupported,
            "this machine needs tickwire-net's `quic` feature",
        )
    }
}

fn boxed((socket, local): (impl Socket + 'static, SocketAddr)) -> (Box<dyn Socket>, SocketAddr) {
    (Box::new(socket), local)
}
