//! The layer's UDP sockets: asking the host for them, receiving on them, and accepting.
//!
//! A socket lasts while an endpoint listens on it or a connection uses it. So a listener that is
//! closed keeps its socket until the last goodbye has gone.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use bytes::BytesMut;
use quinn_proto::{ConnectionHandle, DatagramEvent, EndpointConfig, Incoming, Side};
use rustc_hash::FxHashMap;
use tickwire_core::{CloseCause, Endpoint, Instant, NodeInput, Peer};

use super::admission::{self, Admission, Source, Verdict};
use super::{Layer, Origin, Timer};
use crate::SocketId;
use crate::congestion::Gate;
use crate::connection::{Connection, transport_config};

/// Half of the numbers, so that `QuicNode` can give each an endpoint.
const MAX_SOCKETS: u16 = 1 << 15;

/// What a [`Layer`] asks of its host. Closed, since a host must carry out every request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SocketRequest {
    /// Bind a UDP socket to this address, and answer with [`Layer::bound`].
    Bind(SocketId, SocketAddr),
    /// Close the socket. Its last packets have been taken.
    Close(SocketId),
}

pub(super) struct Socket {
    /// Absent until the host has bound it.
    pub(super) quinn: Option<quinn_proto::Endpoint>,
    pub(super) local: SocketAddr,
    listener: Option<Endpoint>,
    admission: Admission,
    /// The attempts that wait for it to be bound.
    pub(super) attempts: Vec<Attempt>,
    pub(super) numbers: FxHashMap<ConnectionHandle, u64>,
    /// How many connections it has.
    pub(super) users: usize,
}

/// One try of a dial, at one of its addresses.
pub(super) struct Attempt {
    pub(super) dial: u64,
    pub(super) address: SocketAddr,
}

impl Socket {
    /// `address` as this socket must write it: an IPv6 socket knows IPv4 peers by mapped addresses.
    pub(super) fn spelling_of(&self, address: SocketAddr) -> SocketAddr {
        match (self.local, address.ip().to_canonical()) {
            (SocketAddr::V6(_), IpAddr::V4(ip)) => (ip.to_ipv6_mapped(), address.port()).into(),
            (SocketAddr::V4(_), IpAddr::V4(ip)) => (ip, address.port()).into(),
            (_, IpAddr::V6(_)) => address,
        }
    }
}

impl Layer {
    /// The next thing to do about a socket.
    #[must_use]
    pub fn poll_socket_request(&mut self) -> Option<SocketRequest> {
        match self.socket_requests.front()? {
            SocketRequest::Close(_) if !self.packets.is_empty() => None,
            _ => self.socket_requests.pop_front(),
        }
    }

    /// Answers [`SocketRequest::Bind`] with the socket's address, or why there is none.
    ///
    /// Packets stay at 1,200 bytes unless `forbids_fragments`. Then the layer finds out how large a
    /// packet each path takes.
    pub fn bound(
        &mut self,
        id: SocketId,
        result: Result<SocketAddr, CloseCause>,
        forbids_fragments: bool,
    ) {
        let seed = self.seed.map(|seed| self.vary(seed));
        let Some(socket) = self.sockets.get_mut(&id).filter(|it| it.quinn.is_none()) else {
            return;
        };
        let listener = socket.listener;
        let attempts = std::mem::take(&mut socket.attempts);
        self.notices.extend(listener.map(|endpoint| NodeInput::Bound(endpoint, result)));
        match result {
            Ok(local) => {
                let config = Arc::new(EndpointConfig::default());
                socket.quinn =
                    Some(quinn_proto::Endpoint::new(config, None, forbids_fragments, seed));
                socket.local = local;
                listener.inspect(|&endpoint| self.refresh_listener(endpoint));
                attempts.into_iter().for_each(|attempt| self.connect(id, attempt));
                self.release_if_unused(id);
            }
            Err(cause) => {
                self.sockets.remove(&id);
                attempts.into_iter().for_each(|attempt| self.fail_attempt(attempt.dial, cause));
            }
        }
    }

    /// The address at which an endpoint listens.
    pub fn local_addr(&self, endpoint: Endpoint) -> Option<SocketAddr> {
        let socket = &self.sockets[&self.listening(endpoint)?];
        socket.quinn.as_ref().map(|_| socket.local)
    }

    /// Takes in a datagram. `destination` is the local address that it was sent to, where the host
    /// knows that.
    pub fn receive(
        &mut self,
        now: Instant,
        id: SocketId,
        source: SocketAddr,
        destination: Option<IpAddr>,
        datagram: &[u8],
    ) {
        let now = self.advance(now);
        let Some(socket) = self.sockets.get_mut(&id) else { return };
        let Some(quinn) = &mut socket.quinn else { return };
        // Messages are slices of this. With one buffer for many, a byte could keep them all alive.
        let datagram = BytesMut::from(datagram);
        let quinn_now = self.clock.for_quinn(now);
        let scratch = self.packets.scratch();
        match quinn.handle(quinn_now, source, destination, None, datagram, scratch) {
            Some(DatagramEvent::ConnectionEvent(handle, packet)) => {
                let Some(&number) = socket.numbers.get(&handle) else { return };
                let Some(entry) = self.entries.get_mut(&Peer::connection(number)) else { return };
                entry.connection.receive(now, packet);
                entry.list_for_input(&mut self.with_input);
                if entry.connection.must_answer() {
                    entry.list_for_flush(&mut self.to_flush);
                }
                self.settle(number, false);
            }
            Some(DatagramEvent::NewConnection(incoming)) => self.meet(id, incoming),
            Some(DatagramEvent::Response(answer)) => self.packets.push_written(id, &answer),
            None => {}
        }
    }

    pub(super) fn listen(&mut self, endpoint: Endpoint, address: SocketAddr) {
        if !self.servers.contains_key(&endpoint) {
            return self.cannot(
                endpoint,
                CloseCause::Other,
                "cannot listen with no QUIC server config",
            );
        }
        if self.listening(endpoint).is_some() || self.open_socket(address, Some(endpoint)).is_none()
        {
            self.cannot(
                endpoint,
                CloseCause::AddressUnavailable,
                "the endpoint can have no further socket",
            );
        }
    }

    /// One byte is too short to be QUIC, so the other end drops it without an answer.
    pub(super) fn punch(&mut self, endpoint: Endpoint, address: SocketAddr) {
        if let Some(id) = self.listening(endpoint) {
            self.packets.push(id, self.sockets[&id].spelling_of(address), &[0]);
        }
    }

    pub(super) fn listening(&self, endpoint: Endpoint) -> Option<SocketId> {
        let mut sockets = self.sockets.iter();
        sockets.find(|(_, socket)| socket.listener == Some(endpoint)).map(|(&id, _)| id)
    }

    pub(super) fn open_socket(
        &mut self,
        local: SocketAddr,
        listener: Option<Endpoint>,
    ) -> Option<SocketId> {
        let id = (0..MAX_SOCKETS).map(SocketId).find(|id| !self.sockets.contains_key(id))?;
        let socket = Socket {
            quinn: None,
            local,
            listener,
            admission: Admission::default(),
            attempts: Vec::new(),
            numbers: FxHashMap::default(),
            users: 0,
        };
        self.sockets.insert(id, socket);
        self.socket_requests.push_back(SocketRequest::Bind(id, local));
        Some(id)
    }

    pub(super) fn release_if_unused(&mut self, id: SocketId) {
        let is_unused = |socket: &Socket| {
            socket.quinn.is_some() && socket.listener.is_none() && socket.users == 0
        };
        if self.sockets.get(&id).is_some_and(is_unused) {
            self.sockets.remove(&id);
            self.timers.clear(Timer::Admission(id));
            self.socket_requests.push_back(SocketRequest::Close(id));
        }
    }

    pub(super) fn refresh_listener(&mut self, endpoint: Endpoint) {
        let socket = self.listening(endpoint).and_then(|id| self.sockets.get_mut(&id));
        if let Some(quinn) = socket.and_then(|socket| socket.quinn.as_mut()) {
            let config = self.servers.get(&endpoint);
            quinn.set_server_config(config.map(|config| Arc::new(config.quinn.clone())));
        }
    }

    pub(super) fn close_listeners(&mut self, is_meant: impl Fn(Endpoint) -> bool) {
        let mut closed = Vec::new();
        for (&id, socket) in &mut self.sockets {
            if socket.listener.take_if(|endpoint| is_meant(*endpoint)).is_none() {
                continue;
            }
            closed.push(id);
            let Some(quinn) = &mut socket.quinn else { continue };
            while let Some(incoming) = socket.admission.pop() {
                let refusal = quinn.refuse(incoming, self.packets.scratch());
                self.packets.push_written(id, &refusal);
            }
            quinn.set_server_config(None);
        }
        closed.into_iter().for_each(|id| self.release_if_unused(id));
    }

    /// Starts the handshakes whose turn has come.
    pub(super) fn admit(&mut self, id: SocketId) {
        while let Some(socket) = self.sockets.get_mut(&id) {
            match socket.admission.admit(self.now) {
                Some(incoming) => self.accept(id, incoming),
                None if socket.admission.has_waiting() => {
                    let next = self.now + admission::INTERVAL;
                    return self.timers.set_no_later_than(Timer::Admission(id), next);
                }
                None => return,
            }
        }
    }

    pub(super) fn end_admission(&mut self, id: SocketId, source: Source) {
        if let Some(socket) = self.sockets.get_mut(&id) {
            socket.admission.release(source);
        }
    }

    fn meet(&mut self, id: SocketId, incoming: Incoming) {
        let Some(Socket { quinn: Some(quinn), admission, .. }) = self.sockets.get_mut(&id) else {
            return;
        };
        match admission.judge(&incoming) {
            Verdict::Queue => {
                admission.push(incoming);
                self.admit(id);
            }
            Verdict::ProveAddress => match quinn.retry(incoming, self.packets.scratch()) {
                Ok(retry) => self.packets.push_written(id, &retry),
                Err(error) => quinn.ignore(error.into_incoming()),
            },
            Verdict::Ignore => quinn.ignore(incoming),
            Verdict::Refuse => {
                let refusal = quinn.refuse(incoming, self.packets.scratch());
                self.packets.push_written(id, &refusal);
            }
        }
    }

    fn accept(&mut self, id: SocketId, incoming: Incoming) {
        let Some(Socket { quinn: Some(quinn), listener: Some(endpoint), admission, users, .. }) =
            self.sockets.get_mut(&id)
        else {
            return;
        };
        let endpoint = *endpoint;
        let source = Source::of(incoming.remote_address());
        let config = &self.servers[&endpoint];
        let gate = Gate::new(self.clock, self.now);
        let mut own_config = config.quinn.clone();
        let mut transport = transport_config(Side::Server, &gate);
        if config.door.is_some() {
            // A browser's request takes one, beside the reliable stream.
            transport.max_concurrent_bidi_streams(2u8.into());
        }
        own_config.transport_config(transport.into());
        let quinn_now = self.clock.for_quinn(self.now);
        match quinn.accept(incoming, quinn_now, self.packets.scratch(), Some(own_config.into())) {
            Ok((handle, quic)) => {
                *users += 1;
                let connection =
                    Connection::new(self.clock, self.now, quic, gate, id, config.max_message_len);
                let connection = connection.with_door(config.door.clone());
                self.add(connection, handle, endpoint, Origin::Accepted(source));
            }
            Err(error) => {
                admission.release(source);
                error.response.inspect(|answer| self.packets.push_written(id, answer));
            }
        }
    }

    /// A seed of its own for each socket.
    fn vary(&self, mut seed: [u8; 32]) -> [u8; 32] {
        seed.iter_mut()
            .zip(self.next_number.to_le_bytes())
            .for_each(|(byte, other)| *byte ^= other);
        seed
    }
}
