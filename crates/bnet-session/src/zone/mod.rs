mod config;
mod connection;
mod event;
mod receive;

use alloc::boxed::Box;
use alloc::collections::btree_map::Entry;
use alloc::collections::{BTreeMap, VecDeque};
use alloc::string::ToString;
use alloc::vec::Vec;
use core::net::{IpAddr, SocketAddr};
use core::{fmt, mem};

use bnet_proto::Sender;
use bnet_proto::v2::{AuthenticationSuccess, Case, Disconnected, Message};
use bytes::BytesMut;
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use tickwire_core::{Action, Input, Instant, Machine, Peer, Timers, Transmit, Transport};

pub use self::config::ZoneConfig;
use self::connection::{Connection, Phase};
pub use self::event::ZoneEvent;
use crate::outbox::{CLOSE_TIMEOUT, Outgoing};
use crate::{DisconnectReason, Reason, SendError};

/// The server's end of many connections. It keeps the sessions; the game is its host's.
///
/// ```
/// use bnet_session::{Reason, Zone, ZoneEvent, v2};
/// use tickwire_core::{Instant, Machine};
///
/// fn play(zone: &mut Zone, now: Instant, account_of: impl Fn(&str) -> Option<u64>) {
///     while let Some(event) = zone.poll_event() {
///         // A call fails if its peer has just gone. `Disconnected` then follows.
///         match event {
///             ZoneEvent::TokenPresented { peer, token, .. } => match account_of(token.expose()) {
///                 Some(account_id) => _ = zone.accept(now, peer, account_id),
///                 None => _ = zone.kick(now, peer, Reason::AuthFailed),
///             },
///             ZoneEvent::Authenticated { peer, .. } => _ = zone.send(peer, v2::WorldInfoSmsg::default()),
///             other => println!("{other:?}"),
///         }
///     }
/// }
/// ```
pub struct Zone {
    config: ZoneConfig,
    now: Instant,
    connections: BTreeMap<Peer, Box<Connection>>,
    accounts: BTreeMap<u64, Peer>,
    /// How many connections are not yet authenticated.
    handshakes: usize,
    /// How many sessions each address has.
    addresses: BTreeMap<IpAddr, usize>,
    timers: Timers<Peer>,
    /// The connections whose outboxes need looking at, each once, in turn.
    line: VecDeque<Peer>,
    /// At most `max_inbox` messages and three other events for each connection.
    events: VecDeque<ZoneEvent>,
    error_ids: Xoshiro256PlusPlus,
    is_ready: bool,
    is_shut_down: bool,
}

/// The peer has gone, or is not at the point of its session that the call is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0} has gone, or is not waiting for this")]
pub struct UnknownPeer(pub Peer);

impl Zone {
    /// A zone that is ready, and has no connections.
    pub fn new(config: ZoneConfig) -> Self {
        Self {
            now: Instant::ZERO,
            connections: BTreeMap::new(),
            accounts: BTreeMap::new(),
            handshakes: 0,
            addresses: BTreeMap::new(),
            timers: Timers::default(),
            line: VecDeque::new(),
            events: VecDeque::new(),
            error_ids: Xoshiro256PlusPlus::seed_from_u64(config.seed),
            is_ready: true,
            is_shut_down: false,
            config,
        }
    }

    /// Says that a peer's token is good, and is this account's.
    ///
    /// [`ZoneEvent::Authenticated`] follows, or `Disconnected` if the zone is full or not ready.
    /// An older connection of the account ends first.
    pub fn accept(&mut self, now: Instant, peer: Peer, account_id: u64) -> Result<(), UnknownPeer> {
        let Some(Phase::AwaitingVerdict { early, .. }) =
            self.connections.get_mut(&peer).map(|connection| &mut connection.phase)
        else {
            return Err(UnknownPeer(peer));
        };
        let early = mem::take(early);
        self.now = self.now.max(now);
        match self.accounts.get(&account_id) {
            _ if !self.is_ready => self.dismiss(peer, Reason::ServerNotReady),
            None if self.accounts.len() >= self.config.max_clients => {
                self.dismiss(peer, Reason::ServerFull);
            }
            older => {
                if let Some(&older) = older {
                    self.dismiss(older, Reason::OtherConnection);
                }
                self.admit(peer, account_id);
                self.read_frames(peer, &early);
            }
        }
        Ok(())
    }

    /// Sends a peer this reason and then closes. For a bad token, give [`Reason::AuthFailed`].
    pub fn kick(&mut self, now: Instant, peer: Peer, reason: Reason) -> Result<(), UnknownPeer> {
        if let None | Some(Phase::Closing { .. }) = self.phase(peer) {
            return Err(UnknownPeer(peer));
        }
        self.now = self.now.max(now);
        self.dismiss(peer, reason);
        Ok(())
    }

    /// Disconnects every peer, and every later one, with [`Reason::ServerShutdown`].
    pub fn shut_down(&mut self, now: Instant) {
        self.now = self.now.max(now);
        self.is_shut_down = true;
        for peer in self.connections.keys().copied().collect::<Vec<_>>() {
            self.dismiss(peer, Reason::ServerShutdown);
        }
    }

    /// While the zone is not ready, a good token gets [`Reason::ServerNotReady`].
    pub fn set_ready(&mut self, is_ready: bool) {
        self.is_ready = is_ready;
    }

    /// Sends a message to an authenticated client. At the limit of unsent bytes it gives
    /// [`SendError::QueueFull`], and drops the client.
    pub fn send(&mut self, peer: Peer, message: impl Into<Message>) -> Result<(), SendError> {
        let message = message.into();
        let case = message.case();
        if case.sender() != Sender::Zone
            || matches!(case, Case::AuthenticationSuccess | Case::Disconnected | Case::Pong)
        {
            return Err(SendError::WrongCase(case));
        }
        self.push(peer, Outgoing::Message(&message))
    }

    /// As [`send`](Self::send), for an encoded envelope: one that many clients get, or one of a
    /// newer schema. It is not checked.
    pub fn send_raw(&mut self, peer: Peer, envelope: &[u8]) -> Result<(), SendError> {
        self.push(peer, Outgoing::Raw(envelope))
    }

    /// The bytes that the host has yet to take for a peer. Pace bulk data, such as chunks, by it.
    pub fn backlog(&self, peer: Peer) -> usize {
        self.connections.get(&peer).map_or(0, |connection| connection.outbox.unsent())
    }

    /// The account of an authenticated client.
    pub fn account_id(&self, peer: Peer) -> Option<u64> {
        let &Phase::Authenticated { account_id } = self.phase(peer)? else { return None };
        Some(account_id)
    }

    /// Where a peer connects from.
    pub fn address(&self, peer: Peer) -> Option<SocketAddr> {
        Some(self.connections.get(&peer)?.address)
    }

    /// How many clients are authenticated.
    pub fn client_count(&self) -> usize {
        self.accounts.len()
    }

    fn phase(&self, peer: Peer) -> Option<&Phase> {
        self.connections.get(&peer).map(|connection| &connection.phase)
    }

    fn on_opened(&mut self, peer: Peer, address: SocketAddr) {
        let Entry::Vacant(vacancy) = self.connections.entry(peer) else { return };
        let connection = Connection::new(self.now, peer, address, &self.config);
        self.timers.set(peer, vacancy.insert(Box::new(connection)).deadline(&self.config));
        self.handshakes += 1;
        let from_address = self.addresses.entry(address.ip().to_canonical()).or_default();
        *from_address += 1;
        if self.is_shut_down {
            self.dismiss(peer, Reason::ServerShutdown);
        } else if self.config.max_connections_per_address.is_some_and(|max| *from_address > max) {
            self.dismiss(peer, Reason::TooManyConnections);
        } else if self.handshakes > self.config.max_handshakes {
            self.dismiss(peer, Reason::ServerFull);
        }
    }

    fn admit(&mut self, peer: Peer, account_id: u64) {
        let Some(connection) = self.connections.get_mut(&peer) else { return };
        connection.phase = Phase::Authenticated { account_id };
        self.handshakes -= 1;
        self.accounts.insert(account_id, peer);
        self.events.push_back(ZoneEvent::Authenticated { peer, account_id });
        let server_version = self.config.server_version.clone();
        let success = AuthenticationSuccess { server_version, ..Default::default() };
        // If not even this fits, the client has been dropped.
        _ = self.push(peer, Outgoing::Message(&success.into()));
    }

    fn push(&mut self, peer: Peer, envelope: Outgoing<'_>) -> Result<(), SendError> {
        let connection = self.connections.get_mut(&peer).ok_or(SendError::NotAuthenticated)?;
        let Phase::Authenticated { .. } = connection.phase else {
            return Err(SendError::NotAuthenticated);
        };
        let result = connection.outbox.push(envelope, self.config.max_backlog);
        match result {
            Ok(()) => connection.join(&mut self.line),
            Err(SendError::QueueFull) => self.end(peer, DisconnectReason::Backlog),
            Err(_) => {}
        }
        result
    }

    fn on_timer(&mut self, peer: Peer) {
        let Some(connection) = self.connections.get_mut(&peer) else { return };
        let (now, deadline) = (self.now, connection.deadline(&self.config));
        match connection.phase {
            // Bytes push the idle deadline back without touching the timer.
            _ if deadline > now => self.timers.set(peer, deadline),
            Phase::Closing { .. } => {
                connection.outbox.abort();
                connection.join(&mut self.line);
            }
            Phase::AwaitingToken { deadline } | Phase::AwaitingVerdict { deadline, .. }
                if deadline <= now =>
            {
                self.dismiss(peer, Reason::AuthFailed);
            }
            _ if connection.slow_deadline.is_some_and(|slow| slow <= now) => {
                self.end(peer, DisconnectReason::Backlog);
            }
            _ => self.dismiss(peer, Reason::IdleTimeout),
        }
    }

    fn dismiss(&mut self, peer: Peer, reason: Reason) {
        self.end(peer, DisconnectReason::Zone(reason));
    }

    /// The one way out of a session, so that it raises one event.
    fn end(&mut self, peer: Peer, reason: DisconnectReason) {
        let Some(connection) = self.connections.get_mut(&peer) else { return };
        match connection.phase {
            Phase::Closing { .. } => return,
            Phase::Authenticated { account_id } => _ = self.accounts.remove(&account_id),
            Phase::AwaitingToken { .. } | Phase::AwaitingVerdict { .. } => self.handshakes -= 1,
        }
        let ip = connection.address.ip().to_canonical();
        match self.addresses.get_mut(&ip) {
            Some(sessions @ 2..) => *sessions -= 1,
            _ => _ = self.addresses.remove(&ip),
        }
        if let DisconnectReason::Zone(reason) = &reason {
            let goodbye = Disconnected { reason: reason.to_string() }.into();
            // A reason too long for a frame is left out, and the close says the rest.
            _ = connection.outbox.push(Outgoing::Message(&goodbye), usize::MAX);
            connection.outbox.close();
        } else {
            connection.outbox.abort();
        }
        let deadline = self.now + CLOSE_TIMEOUT;
        connection.phase = Phase::Closing { deadline };
        connection.join(&mut self.line);
        self.timers.set(peer, deadline);
        self.events.push_back(ZoneEvent::Disconnected { peer, reason });
    }

    fn forget(&mut self, peer: Peer) {
        self.connections.remove(&peer);
        self.timers.clear(peer);
    }
}

impl Default for Zone {
    fn default() -> Self {
        Self::new(ZoneConfig::default())
    }
}

impl Machine for Zone {
    type Event = ZoneEvent;

    fn transport(&self) -> Transport {
        Transport::Stream
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.now = self.now.max(now);
        match input {
            Input::Opened(peer, link) => self.on_opened(peer, link.address()),
            Input::Data(peer, bytes) => self.on_data(peer, &bytes),
            Input::Blocked(peer) | Input::Writable(peer) => {
                if let Some(connection) = self.connections.get_mut(&peer) {
                    connection.outbox.is_blocked = matches!(input, Input::Blocked(_));
                    connection.join(&mut self.line);
                }
            }
            Input::Closed(peer, cause) => {
                if let Some(connection) = self.connections.get(&peer) {
                    self.end(peer, DisconnectReason::of_close(cause, &connection.splitter));
                    self.forget(peer);
                }
            }
            Input::Timeout => {
                while let Some(peer) = self.timers.pop_due(self.now) {
                    self.on_timer(peer);
                }
            }
            _ => {}
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.now = self.now.max(now);
        loop {
            let peer = self.line.pop_front()?;
            let Some(connection) = self.connections.get_mut(&peer) else { continue };
            connection.is_in_line = false;
            let transmit = connection.outbox.poll(buf);
            if let Some(deadline) = connection.watch_backlog(self.now, &self.config) {
                self.timers.set_no_later_than(peer, deadline);
            }
            match transmit.as_ref().map(Transmit::action) {
                None => continue,
                Some(Action::Close | Action::Abort) => self.forget(peer),
                Some(_) if connection.outbox.has_output() => connection.join(&mut self.line),
                Some(_) => {}
            }
            return transmit;
        }
    }

    fn poll_event(&mut self) -> Option<ZoneEvent> {
        let event = self.events.pop_front()?;
        if let ZoneEvent::Message { peer, .. } | ZoneEvent::Unknown { peer, .. } = &event
            && let Some(connection) = self.connections.get_mut(peer)
        {
            connection.inbox = connection.inbox.saturating_sub(1);
        }
        Some(event)
    }

    fn poll_timeout(&self) -> Option<Instant> {
        if self.events.is_empty() && self.line.is_empty() {
            self.timers.earliest()
        } else {
            Some(self.now)
        }
    }
}

impl fmt::Debug for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Zone")
            .field("config", &self.config)
            .field("clients", &self.accounts.len())
            .field("handshakes", &self.handshakes)
            .finish_non_exhaustive()
    }
}
