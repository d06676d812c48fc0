//! All of a node's QUIC connections, between the node and its host's UDP sockets.
//!
//! Work is done only for connections that something has happened to. A packet or a timer puts a
//! connection on the list of those that may have input. A message, or a packet that needs a prompt
//! answer, puts it on the list for the next flush. Its deadline stands in one table of timers.
//! `sockets.rs` has the sockets and accepts on them, and `dials.rs` dials.

mod admission;
mod dials;
mod sockets;

use std::collections::{BTreeMap, VecDeque};
use std::net::SocketAddr;
use std::time::Duration;
use std::{fmt, mem};

use quinn_proto::{ConnectionHandle, EndpointEvent};
use rustc_hash::FxHashMap;
use tickwire_core::{
    Action, CloseCause, Endpoint, Instant, NodeInput, Payload, Peer, Request, Timers, Transmit,
    Transport,
};

use self::admission::Source;
use self::dials::Dial;
use self::sockets::Socket;
pub use self::sockets::SocketRequest;
use crate::SocketId;
use crate::clock::Clock;
use crate::connection::Connection;
use crate::packets::{Packet, Packets};
use crate::{ClientConfig, ServerConfig};

const STALL_TIMEOUT: Duration = Duration::from_secs(30);
/// A connection's deadline is at least this far off, so that none can make the host spin.
const LEAST_WAIT: Duration = Duration::from_micros(100);

/// QUIC for a host that keeps the node itself. Most programs want [`Quic`](crate::Quic) or
/// [`QuicNode`](crate::QuicNode), which show how this is driven.
///
/// To the node it is a host: it takes the node's [`request`](Self::request)s and
/// [`transmit`](Self::transmit)s, and has its [inputs](Self::poll_input). Of the real host it
/// [asks for sockets](Self::poll_socket_request), [receives](Self::receive) from them, and has
/// [`packets`](Self::packets) for them after a [`flush`](Self::flush).
pub struct Layer {
    clock: Clock,
    /// The latest time that it was given.
    now: Instant,
    seed: Option<[u8; 32]>,
    stall_timeout: Duration,
    servers: BTreeMap<Endpoint, ServerConfig>,
    clients: BTreeMap<Endpoint, ClientConfig>,
    sockets: BTreeMap<SocketId, Socket>,
    dials: BTreeMap<u64, Dial>,
    entries: FxHashMap<Peer, Box<Entry>>,
    next_number: u64,
    timers: Timers<Timer>,
    /// The connections that may have input, and those to flush, by number.
    with_input: VecDeque<u64>,
    to_flush: Vec<u64>,
    /// Inputs that come from no connection.
    notices: VecDeque<NodeInput<'static>>,
    socket_requests: VecDeque<SocketRequest>,
    packets: Packets,
}

/// The two ends of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Route {
    /// The address that its socket is bound to.
    pub local: SocketAddr,
    /// The peer's proven address.
    pub remote: SocketAddr,
    /// Whether this end dialled.
    pub was_dialled: bool,
}

struct Entry {
    connection: Connection,
    number: u64,
    handle: ConnectionHandle,
    endpoint: Endpoint,
    /// Where it came from, until its handshake ends.
    origin: Option<Origin>,
    /// As it stands in the timers.
    deadline: Option<Instant>,
    is_listed_for_input: bool,
    is_listed_for_flush: bool,
    /// Whether quinn has told the socket that the connection is gone.
    is_forgotten: bool,
}

#[derive(Clone, Copy)]
enum Origin {
    Accepted(Source),
    /// With the dial's number.
    Dialled(u64),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Connection(u64),
    /// For the dial's next address.
    Dial(u64),
    Admission(SocketId),
}

impl Layer {
    /// A layer that numbers its connections upwards from `first_peer`, so that a host can keep them
    /// apart from its others.
    pub fn new(first_peer: u64) -> Self {
        Self {
            clock: Clock::new(),
            now: Instant::ZERO,
            seed: None,
            stall_timeout: STALL_TIMEOUT,
            servers: BTreeMap::new(),
            clients: BTreeMap::new(),
            sockets: BTreeMap::new(),
            dials: BTreeMap::new(),
            entries: FxHashMap::default(),
            next_number: first_peer,
            timers: Timers::default(),
            with_input: VecDeque::new(),
            to_flush: Vec::new(),
            notices: VecDeque::new(),
            socket_requests: VecDeque::new(),
            packets: Packets::default(),
        }
    }

    /// Makes the sizes and times of packets replay, if the certificates are
    /// [from a seed](crate::Identity::from_seed) too. It is for simulations: a peer that knows the
    /// seed can prove an address that is not its own. Session keys stay random.
    #[must_use]
    pub fn seeded(self, seed: [u8; 32]) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Sets how an endpoint listens. If it already does, newcomers get the new config and its
    /// certificate, and connections go on as they are.
    pub fn set_server(&mut self, endpoint: Endpoint, config: ServerConfig) {
        self.servers.insert(endpoint, config);
        self.refresh_listener(endpoint);
    }

    /// Sets how an endpoint dials.
    pub fn set_client(&mut self, endpoint: Endpoint, config: ClientConfig) {
        self.clients.insert(endpoint, config);
    }

    /// Sets how long a peer may take none of the bytes that wait for it, before its connection ends
    /// as timed out. The default is 30 s.
    pub fn set_stall_timeout(&mut self, timeout: Duration) {
        self.stall_timeout = timeout;
    }

    /// Carries out a node's request if it is about messages. Gives it back if the host must act on
    /// it, as on any request for another transport, and on every `Close`.
    #[must_use]
    pub fn request(&mut self, now: Instant, request: Request) -> Option<Request> {
        self.advance(now);
        match request {
            Request::Listen(endpoint, Transport::Messages, address) => {
                self.listen(endpoint, address)
            }
            Request::Dial(endpoint, Transport::Messages, address) => {
                self.dial(now, endpoint, &[address]);
            }
            Request::DialFrom { endpoint, listener, address, fingerprint } => {
                self.dial_from(endpoint, listener, address, fingerprint);
            }
            Request::Punch(endpoint, address) => self.punch(endpoint, address),
            Request::Close(endpoint) => {
                self.close_endpoints(|other| other == endpoint, Connection::close);
                return Some(request);
            }
            Request::Listen(..) | Request::Dial(..) => return Some(request),
        }
        None
    }

    /// Closes every endpoint, as [`Request::Close`] does. That is done once it [is idle](Self::is_idle).
    pub fn close(&mut self, now: Instant) {
        self.advance(now);
        self.close_endpoints(|_| true, Connection::close);
    }

    /// Closes every connection without waiting for what it holds, and flushes. It is for a program
    /// that is about to end.
    pub fn abandon(&mut self, now: Instant) {
        self.flush(now);
        self.close_endpoints(|_| true, Connection::abandon);
        self.flush(now);
    }

    /// Whether it has no socket.
    pub fn is_idle(&self) -> bool {
        self.sockets.is_empty() && self.socket_requests.is_empty()
    }

    /// The ends of a connection, if it is one of this layer's.
    pub fn route(&self, peer: Peer) -> Option<Route> {
        let connection = &self.entries.get(&peer)?.connection;
        Some(Route {
            local: self.sockets.get(&connection.socket)?.local,
            remote: connection.address(),
            was_dialled: connection.quic.side().is_client(),
        })
    }

    /// Carries out a node's transmit, given what the node appended to the buffer. Says whether that
    /// has left the peer blocked, which the host must tell the node before it asks for more.
    /// `None` means that the peer is not one of this layer's.
    #[must_use]
    pub fn transmit(&mut self, now: Instant, transmit: &Transmit, appended: &[u8]) -> Option<bool> {
        let now = self.advance(now);
        let entry = self.entries.get_mut(&transmit.peer())?;
        entry.list_for_flush(&mut self.to_flush);
        match transmit.action() {
            Action::Send(delivery) => {
                let message =
                    transmit.shared().cloned().map_or(Payload::Borrowed(appended), Payload::Owned);
                let (key, packets) = (transmit.key(), &mut self.packets);
                return Some(entry.connection.send(now, delivery, key, message, packets));
            }
            Action::Close => entry.connection.close(now),
            Action::Abort => entry.connection.abort(now),
        }
        Some(false)
    }

    /// The next input for the node. Take them all after each call that is given the time.
    #[must_use]
    pub fn poll_input(&mut self) -> Option<NodeInput<'static>> {
        if let Some(notice) = self.notices.pop_front() {
            return Some(notice);
        }
        while let Some(&number) = self.with_input.front() {
            let peer = Peer::connection(number);
            if let Some(entry) = self.entries.get_mut(&peer) {
                let input = entry.connection.poll_input(self.now, peer);
                if matches!(input, Some(tickwire_core::Input::Closed(..))) {
                    entry.list_for_flush(&mut self.to_flush);
                }
                if let Some(input) = input {
                    return Some(NodeInput::Endpoint(entry.endpoint, input));
                }
                entry.is_listed_for_input = false;
            }
            self.with_input.pop_front();
        }
        None
    }

    /// Makes packets of what the node has sent, and of whatever else is due.
    pub fn flush(&mut self, now: Instant) {
        let now = self.advance(now);
        // Settling one connection can list another, as when a dial is won.
        let mut next = 0;
        while let Some(&number) = self.to_flush.get(next) {
            next += 1;
            let Some(entry) = self.entries.get_mut(&Peer::connection(number)) else { continue };
            entry.is_listed_for_flush = false;
            entry.connection.flush(now, &mut self.packets);
            if entry.connection.may_have_input(now) {
                entry.list_for_input(&mut self.with_input);
            }
            self.settle(number, true);
        }
        self.to_flush.clear();
    }

    /// The packets to send, oldest first. They stay until [`sent`](Self::sent).
    pub fn packets(&self) -> impl ExactSizeIterator<Item = Packet<'_>> + Clone {
        self.packets.iter()
    }

    /// Forgets the first `count` [`packets`](Self::packets), which the host has sent or dropped.
    pub fn sent(&mut self, count: usize) {
        self.packets.remove(count);
    }

    /// Fires the timers that are due. Give it what has arrived first, or a pause of the program's
    /// own looks like the silence of its peers.
    pub fn handle_timeout(&mut self, now: Instant) {
        let now = self.advance(now);
        while let Some(timer) = self.timers.pop_due(now) {
            match timer {
                Timer::Dial(number) => self.try_next_address(number),
                Timer::Admission(socket) => self.admit(socket),
                Timer::Connection(number) => {
                    let Some(entry) = self.entries.get_mut(&Peer::connection(number)) else {
                        continue;
                    };
                    entry.deadline = None;
                    entry.connection.handle_timeout(now, self.stall_timeout, &mut self.packets);
                    entry.list_for_input(&mut self.with_input);
                    entry.list_for_flush(&mut self.to_flush);
                    self.settle(number, false);
                }
            }
        }
    }

    /// When it next wants [`handle_timeout`](Self::handle_timeout). While there is anything to poll
    /// or to flush, that is not in the future.
    #[must_use]
    pub fn poll_timeout(&self) -> Option<Instant> {
        let is_drained = self.with_input.is_empty()
            && self.to_flush.is_empty()
            && self.notices.is_empty()
            && self.socket_requests.is_empty()
            && self.packets.is_empty();
        if is_drained { self.timers.earliest() } else { Some(self.now) }
    }

    /// Time that steps backwards counts as no time.
    fn advance(&mut self, now: Instant) -> Instant {
        self.now = self.now.max(now);
        self.now
    }

    fn take_number(&mut self) -> u64 {
        self.next_number += 1;
        self.next_number - 1
    }

    fn add(
        &mut self,
        connection: Connection,
        handle: ConnectionHandle,
        endpoint: Endpoint,
        origin: Origin,
    ) -> u64 {
        let number = self.take_number();
        if let Some(socket) = self.sockets.get_mut(&connection.socket) {
            socket.numbers.insert(handle, number);
        }
        let mut entry = Box::new(Entry {
            connection,
            number,
            handle,
            endpoint,
            origin: Some(origin),
            deadline: None,
            is_listed_for_input: false,
            is_listed_for_flush: false,
            is_forgotten: false,
        });
        entry.list_for_flush(&mut self.to_flush);
        self.entries.insert(Peer::connection(number), entry);
        number
    }

    /// Follows up on whatever was just done to a connection. A timer that is too early costs one
    /// needless turn, so it is put off only after a flush, and not for each packet.
    fn settle(&mut self, number: u64, is_flushed: bool) {
        let peer = Peer::connection(number);
        let Some(entry) = self.entries.get_mut(&peer) else { return };
        while let Some(event) = entry.connection.quic.poll_endpoint_events() {
            entry.tell_socket(&mut self.sockets, event);
            entry.list_for_flush(&mut self.to_flush);
        }
        let deadline = entry.connection.deadline(self.stall_timeout);
        if let Some(deadline) = deadline.map(|at| at.max(self.now + LEAST_WAIT))
            && entry.deadline.is_none_or(|old| deadline < old || (is_flushed && deadline > old))
        {
            entry.deadline = Some(deadline);
            self.timers.set(Timer::Connection(number), deadline);
        }
        let handshake =
            entry.origin.and_then(|origin| Some((origin, entry.connection.handshake()?)));
        let socket = entry.connection.socket;
        let is_over = entry.connection.is_over();
        if let Some((origin, outcome)) = handshake {
            entry.origin = None;
            match origin {
                Origin::Accepted(source) => self.end_admission(socket, source),
                Origin::Dialled(dial) => self.end_attempt(dial, outcome),
            }
        }
        if is_over && let Some(mut entry) = self.entries.remove(&peer) {
            entry.tell_socket(&mut self.sockets, EndpointEvent::drained());
            self.timers.clear(Timer::Connection(number));
            if let Some(socket) = self.sockets.get_mut(&socket) {
                socket.users -= 1;
            }
            self.release_if_unused(socket);
        }
    }

    fn close_endpoints(
        &mut self,
        is_meant: impl Fn(Endpoint) -> bool,
        close: fn(&mut Connection, Instant),
    ) {
        self.notices.retain(|notice| match *notice {
            NodeInput::Endpoint(endpoint, _) => !is_meant(endpoint),
            _ => true,
        });
        self.dials.retain(|_, dial| !is_meant(dial.endpoint));
        self.close_connections(|entry| is_meant(entry.endpoint), close);
        self.close_listeners(is_meant);
    }

    fn close_connections(
        &mut self,
        is_meant: impl Fn(&Entry) -> bool,
        close: fn(&mut Connection, Instant),
    ) {
        let mut meant: Vec<_> = self.entries.values_mut().filter(|entry| is_meant(entry)).collect();
        meant.sort_unstable_by_key(|entry| entry.number);
        for entry in meant {
            close(&mut entry.connection, self.now);
            entry.list_for_flush(&mut self.to_flush);
        }
    }

    fn cannot(&mut self, endpoint: Endpoint, cause: CloseCause, why: &str) {
        tracing::warn!(endpoint = endpoint.0, "{why}");
        self.notices.push_back(NodeInput::Bound(endpoint, Err(cause)));
    }
}

impl Entry {
    fn list_for_input(&mut self, list: &mut VecDeque<u64>) {
        if !mem::replace(&mut self.is_listed_for_input, true) {
            list.push_back(self.number);
        }
    }

    fn list_for_flush(&mut self, list: &mut Vec<u64>) {
        if !mem::replace(&mut self.is_listed_for_flush, true) {
            list.push(self.number);
        }
    }

    fn tell_socket(&mut self, sockets: &mut BTreeMap<SocketId, Socket>, event: EndpointEvent) {
        // The handle may belong to another connection by now.
        if self.is_forgotten {
            return;
        }
        let Some(socket) = sockets.get_mut(&self.connection.socket) else { return };
        if event.is_drained() {
            self.is_forgotten = true;
            socket.numbers.remove(&self.handle);
        }
        if let Some(answer) =
            socket.quinn.as_mut().and_then(|it| it.handle_event(self.handle, event))
        {
            self.connection.quic.handle_event(answer);
        }
    }
}

impl fmt::Debug for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Layer")
            .field("sockets", &self.sockets.len())
            .field("connections", &self.entries.len())
            .finish_non_exhaustive()
    }
}
