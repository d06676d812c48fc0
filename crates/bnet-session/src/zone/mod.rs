//! The bnet zone: it takes each connection from its token to its end.
//!
//! A connection's first frame must hold a token. The zone has no keys, so it gives the token to its
//! host as an event, and keeps any further bytes unread until the host calls `accept` or `kick`.
//! From then on `receive` turns frames into events, within the limits on rate and on unpolled
//! messages.
//!
//! Core's table keeps the connections and their timeouts, and gives each a turn to send. A client
//! that reads too slowly is dropped when its unsent bytes stay high for too long, or reach a hard
//! limit.

mod config;
mod connection;
mod event;
mod receive;
mod session;

use alloc::collections::{BTreeMap, VecDeque};
use alloc::string::ToString;
use core::net::SocketAddr;
use core::{fmt, mem};

use bnet_proto::Sender;
use bnet_proto::v2::{AuthenticationSuccess, Case, Disconnected, Message};
use bytes::BytesMut;
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use tickwire_core::connections::{self, Expiry, Key, Notice, Refusal, Table};
use tickwire_core::{Input, Instant, Link, Machine, Peer, Timers, Transmit, Transport};

pub use self::config::ZoneConfig;
use self::connection::{Phase, Session};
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
    connections: Table<Session>,
    accounts: BTreeMap<u64, Key>,
    /// When to drop each client that has too much unsent, unless it catches up.
    slow_readers: Timers<Key>,
    /// At most `max_inbox` messages and three other events for each connection.
    events: VecDeque<ZoneEvent>,
    error_ids: Xoshiro256PlusPlus,
    is_ready: bool,
}

/// The peer has gone, or is not at the point of its session that the call is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0} has gone, or is not waiting for this")]
pub struct UnknownPeer(pub Peer);

impl Zone {
    /// A zone that is ready, and has no connections.
    pub fn new(config: ZoneConfig) -> Self {
        let limits = connections::Config::new(config.handshake_timeout, config.idle_timeout)
            .idles_in_handshake(true)
            .linger(CLOSE_TIMEOUT)
            .message_rate(config.message_rate)
            .max_handshakes(config.max_handshakes)
            .max_per_address(config.max_connections_per_address);
        Self {
            now: Instant::ZERO,
            connections: Table::new(limits),
            accounts: BTreeMap::new(),
            slow_readers: Timers::default(),
            events: VecDeque::new(),
            error_ids: Xoshiro256PlusPlus::seed_from_u64(config.seed),
            is_ready: true,
            config,
        }
    }

    /// Says that a peer's token is good, and is this account's.
    ///
    /// [`ZoneEvent::Authenticated`] follows, or `Disconnected` if the zone is full or not ready.
    /// An older connection of the account ends first.
    pub fn accept(&mut self, now: Instant, peer: Peer, account_id: u64) -> Result<(), UnknownPeer> {
        let key = self.connections.key(peer).ok_or(UnknownPeer(peer))?;
        let Phase::AwaitingVerdict { early } = &mut self.connections[key].state.phase else {
            return Err(UnknownPeer(peer));
        };
        let early = mem::take(early);
        self.now = self.now.max(now);
        match self.accounts.get(&account_id) {
            _ if !self.is_ready => self.dismiss(key, Reason::ServerNotReady),
            None if self.accounts.len() >= self.config.max_clients => {
                self.dismiss(key, Reason::ServerFull);
            }
            older => {
                if let Some(&older) = older {
                    self.dismiss(older, Reason::OtherConnection);
                }
                self.admit(key, account_id);
                self.read_frames(key, &early);
            }
        }
        Ok(())
    }

    /// Sends a peer this reason and then closes. For a bad token, give [`Reason::AuthFailed`].
    pub fn kick(&mut self, now: Instant, peer: Peer, reason: Reason) -> Result<(), UnknownPeer> {
        let key = self.connections.key(peer).filter(|&key| !self.connections[key].is_closing());
        let key = key.ok_or(UnknownPeer(peer))?;
        self.now = self.now.max(now);
        self.dismiss(key, reason);
        Ok(())
    }

    /// Disconnects every peer, and every later one, with [`Reason::ServerShutdown`].
    pub fn shut_down(&mut self, now: Instant) {
        self.now = self.now.max(now);
        for key in self.connections.shut_down() {
            self.dismiss(key, Reason::ServerShutdown);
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
        let key = self.connections.key(peer).ok_or(SendError::NotAuthenticated)?;
        self.push(key, Outgoing::Message(&message))
    }

    /// As [`send`](Self::send), for an encoded envelope: one that many clients get, or one of a
    /// newer schema. It is not checked.
    pub fn send_raw(&mut self, peer: Peer, envelope: &[u8]) -> Result<(), SendError> {
        let key = self.connections.key(peer).ok_or(SendError::NotAuthenticated)?;
        self.push(key, Outgoing::Raw(envelope))
    }

    /// The bytes that the host has yet to take for a peer. Pace bulk data, such as chunks, by it.
    pub fn backlog(&self, peer: Peer) -> usize {
        self.session(peer).map_or(0, |session| session.outbox.unsent())
    }

    /// The account of an authenticated client.
    pub fn account_id(&self, peer: Peer) -> Option<u64> {
        let Phase::Authenticated { account_id } = self.session(peer)?.phase else { return None };
        Some(account_id)
    }

    /// Where a peer connects from.
    pub fn address(&self, peer: Peer) -> Option<SocketAddr> {
        Some(self.connections[self.connections.key(peer)?].link().address())
    }

    /// How many clients are authenticated.
    pub fn client_count(&self) -> usize {
        self.accounts.len()
    }

    fn session(&self, peer: Peer) -> Option<&Session> {
        Some(&self.connections[self.connections.key(peer)?].state)
    }

    fn on_opened(&mut self, peer: Peer, link: Link) {
        match self.connections.open(self.now, peer, link, Session::new(peer)) {
            (key, Some(Refusal::ShutDown)) => self.dismiss(key, Reason::ServerShutdown),
            (key, Some(Refusal::TooManyFromAddress)) => {
                self.dismiss(key, Reason::TooManyConnections)
            }
            (key, Some(_)) => self.dismiss(key, Reason::ServerFull),
            (_, None) => {}
        }
    }

    fn admit(&mut self, key: Key, account_id: u64) {
        self.connections.admit(self.now, key);
        self.connections[key].state.phase = Phase::Authenticated { account_id };
        self.accounts.insert(account_id, key);
        let peer = self.connections[key].peer();
        self.events.push_back(ZoneEvent::Authenticated { peer, account_id });
        let server_version = self.config.server_version.clone();
        let success = AuthenticationSuccess { server_version, ..Default::default() };
        // If not even this fits, the client has been dropped.
        _ = self.push(key, Outgoing::Message(&success.into()));
    }

    fn push(&mut self, key: Key, envelope: Outgoing<'_>) -> Result<(), SendError> {
        let connection = &mut self.connections[key];
        if !connection.is_admitted() {
            return Err(SendError::NotAuthenticated);
        }
        let result = connection.state.outbox.push(envelope, self.config.max_backlog);
        match result {
            Ok(()) => self.connections.wake(key),
            Err(SendError::QueueFull) => self.end(key, DisconnectReason::Backlog),
            Err(_) => {}
        }
        result
    }

    fn on_timeout(&mut self) {
        while let Some(key) = self.slow_readers.pop_due(self.now) {
            self.end(key, DisconnectReason::Backlog);
        }
        while let Some((key, expiry)) = self.connections.pop_expired(self.now) {
            match expiry {
                Expiry::Handshake => self.dismiss(key, Reason::AuthFailed),
                Expiry::Idle => self.dismiss(key, Reason::IdleTimeout),
            }
        }
    }

    /// Starts or stops the clock on a slow reader.
    fn watch_backlog(&mut self, key: Key) {
        let connection = &mut self.connections[key];
        let is_slow =
            connection.is_admitted() && connection.state.outbox.unsent() > self.config.slow_unsent;
        match (mem::replace(&mut connection.state.is_slow, is_slow), is_slow) {
            (false, true) => self.slow_readers.set(key, self.now + self.config.slow_timeout),
            (true, false) => self.slow_readers.clear(key),
            _ => {}
        }
    }

    fn dismiss(&mut self, key: Key, reason: Reason) {
        self.end(key, DisconnectReason::Zone(reason));
    }

    /// The one way out of a session, so that it raises one event.
    fn end(&mut self, key: Key, reason: DisconnectReason) {
        let session = &mut self.connections[key].state;
        match mem::replace(&mut session.phase, Phase::Over) {
            Phase::Over => return,
            Phase::Authenticated { account_id } => _ = self.accounts.remove(&account_id),
            Phase::AwaitingToken | Phase::AwaitingVerdict { .. } => {}
        }
        if let DisconnectReason::Zone(reason) = &reason {
            let goodbye = Disconnected { reason: reason.to_string() }.into();
            // A reason too long for a frame is left out, and the close says the rest.
            _ = session.outbox.push(Outgoing::Message(&goodbye), usize::MAX);
            self.connections.close(self.now, key);
        } else {
            session.outbox.clear();
            self.connections.abort(key);
        }
        self.slow_readers.clear(key);
        let peer = self.connections[key].peer();
        self.events.push_back(ZoneEvent::Disconnected { peer, reason });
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
        match &input {
            // An empty read is no sign of life, and a stream never moves.
            Input::Data(_, bytes) if bytes.is_empty() => return,
            Input::LinkChanged(..) => return,
            _ => {}
        }
        match self.connections.handle(self.now, input) {
            Some(Notice::Opened(peer, link)) => self.on_opened(peer, link),
            Some(Notice::Data(key, bytes)) => self.read_frames(key, &bytes),
            Some(Notice::Closed(key, cause)) => {
                let received = &self.connections[key].state.splitter;
                self.end(key, DisconnectReason::of_close(cause, received));
                self.connections.remove(key);
            }
            Some(Notice::Timeout) => self.on_timeout(),
            _ => {}
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.now = self.now.max(now);
        // Each has one transmit a turn, so that a large backlog holds nobody up.
        loop {
            let key = self.connections.first_awake()?;
            self.connections.rest_first();
            let connection = &mut self.connections[key];
            let bytes =
                if connection.is_blocked() { None } else { connection.state.outbox.poll(buf) };
            let is_flushed = connection.state.outbox.unsent() == 0;
            if bytes.is_some() && (!is_flushed || connection.is_closing()) {
                self.connections.wake(key);
            }
            self.watch_backlog(key);
            let transmit = bytes.or_else(|| self.connections.poll_close(self.now, key, is_flushed));
            if transmit.is_some() {
                return transmit;
            }
        }
    }

    fn poll_event(&mut self) -> Option<ZoneEvent> {
        let event = self.events.pop_front()?;
        if let ZoneEvent::Message { peer, .. } | ZoneEvent::Unknown { peer, .. } = event
            && let Some(key) = self.connections.key(peer)
        {
            let session = &mut self.connections[key].state;
            session.inbox = session.inbox.saturating_sub(1);
        }
        Some(event)
    }

    fn poll_timeout(&self) -> Option<Instant> {
        if !self.events.is_empty() {
            return Some(self.now);
        }
        // A slow reader has an idle timer too.
        let deadline = self.connections.poll_timeout(self.now)?;
        Some(self.slow_readers.earliest().map_or(deadline, |slow| slow.min(deadline)))
    }
}

impl fmt::Debug for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Zone")
            .field("config", &self.config)
            .field("clients", &self.accounts.len())
            .field("handshakes", &self.connections.handshakes())
            .finish_non_exhaustive()
    }
}
