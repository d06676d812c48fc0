//! The bnet client: one connection after another, each from the dial to its one `Disconnected`.
//!
//! `connect` keeps the token until the host reports an open connection, and then sends it as the
//! first frame. Once the zone has accepted it, the client pings at a fixed interval. `receive`
//! turns frames into events, and `send` queues the application's messages.
//!
//! A session may end while its last bytes are unsent, and the next may start at once. So the old
//! outbox is kept apart until it has drained or its time is up.

mod config;
mod event;
mod receive;
mod send;
mod session;

use alloc::collections::VecDeque;
use core::mem;
use core::time::Duration;

use bnet_frame::{DEFAULT_LIMIT, FrameSplitter, FrameWriter, PREFIX_LEN};
use bnet_proto::v2::{Authentication, Message};
use bytes::BytesMut;
use tickwire_core::{
    Action, BoundedQueue, CloseCause, Input, Instant, Machine, Peer, RttEstimator, Transmit,
    Transport,
};

pub use self::config::ClientConfig;
pub use self::event::{ClientEvent, Skipped};
use crate::outbox::{CLOSE_TIMEOUT, Outbox, Outgoing};
use crate::{DisconnectReason, Secret};

/// The longest envelope that any zone takes: its limit counts the prefix.
const MAX_SEND_LEN: usize = DEFAULT_LIMIT - PREFIX_LEN;

/// The player's end of a connection to a zone.
///
/// Call [`connect`](Self::connect), and have the host dial. The crate's front page has a whole loop.
#[derive(Debug)]
pub struct Client {
    config: ClientConfig,
    now: Instant,
    phase: Phase,
    /// The last connection, while it hands over its last bytes, and when to give up on them.
    closing: Option<(Outbox, Instant)>,
    /// Connections to be rid of, such as a dial that succeeded after `disconnect`.
    unwanted: VecDeque<Transmit>,
    /// The last connection that opened. Its late `Closed` is not the failure of a new dial.
    last_peer: Option<Peer>,
    events: BoundedQueue<ClientEvent>,
    rtt: RttEstimator,
    server_tick: Option<u64>,
    messages_received: u64,
}

/// How far a [`Client`] has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClientState {
    /// There is no connection, and none is wanted.
    Disconnected,
    /// The host is dialling.
    Connecting,
    /// The token is sent, and nothing else may be.
    ConnectedNotAuthed,
    /// The zone took the token.
    ConnectedAuthed,
}

/// Why [`Client::connect`] was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// The client is connecting or connected.
    #[error("the client is already connecting or connected")]
    AlreadyConnected,
    /// The token does not fit in a frame.
    #[error("the token is too long for a frame")]
    TokenTooLong,
}

#[derive(Debug)]
enum Phase {
    Disconnected,
    Connecting(Message),
    Connected(Connection),
}

#[derive(Debug)]
struct Connection {
    outbox: Outbox,
    splitter: FrameSplitter,
    heard_at: Instant,
    /// `None` until authenticated.
    next_ping: Option<Instant>,
    pings: Pings,
    own_entity: Option<u64>,
    is_logging_out: bool,
}

/// Pongs carry no id but come in order, so counting matches one to its ping.
#[derive(Debug, Default)]
struct Pings {
    unanswered: u64,
    /// The ping being timed: how many pongs come before its own, and when it was sent.
    timed: Option<(u64, Instant)>,
}

impl Client {
    /// A client that is not connected.
    pub fn new(config: ClientConfig) -> Self {
        Self {
            now: Instant::ZERO,
            phase: Phase::Disconnected,
            closing: None,
            unwanted: VecDeque::new(),
            last_peer: None,
            events: BoundedQueue::new(config.max_unread),
            rtt: RttEstimator::default(),
            server_tick: None,
            messages_received: 0,
            config,
        }
    }

    /// Starts to connect with a fresh token from the login server. The host dials, and gives
    /// [`Input::Opened`] or [`Input::Closed`].
    pub fn connect(&mut self, token: impl Into<Secret>) -> Result<(), ConnectError> {
        let Phase::Disconnected = self.phase else { return Err(ConnectError::AlreadyConnected) };
        let authentication = Message::from(Authentication {
            token: token.into().expose().into(),
            client_version: self.config.client_version.clone(),
            protocol_version: self.config.protocol_version,
        });
        FrameWriter::new(MAX_SEND_LEN)
            .write_prefix(authentication.encoded_len(), &mut &mut [0; PREFIX_LEN][..])
            .map_err(|_| ConnectError::TokenTooLong)?;
        self.phase = Phase::Connecting(authentication);
        self.rtt = RttEstimator::default();
        self.server_tick = None;
        self.announce(ClientEvent::Connecting);
        Ok(())
    }

    /// Leaves now, with [`DisconnectReason::Logout`]. What is queued is sent before the close.
    /// It does nothing if the client is not connecting or connected.
    pub fn disconnect(&mut self, now: Instant) {
        self.now = self.now.max(now);
        self.end(DisconnectReason::Logout);
    }

    /// How far it has come. This runs ahead of the events that have not been polled.
    pub fn state(&self) -> ClientState {
        match self.phase {
            Phase::Disconnected => ClientState::Disconnected,
            Phase::Connecting(_) => ClientState::Connecting,
            Phase::Connected(Connection { next_ping: None, .. }) => ClientState::ConnectedNotAuthed,
            Phase::Connected(_) => ClientState::ConnectedAuthed,
        }
    }

    /// The smoothed round trip, once a ping has been answered.
    pub fn round_trip(&self) -> Option<Duration> {
        self.rtt.smoothed()
    }

    /// The tick of the last state batch that had one.
    pub fn server_tick(&self) -> Option<u64> {
        self.server_tick
    }

    /// How many frames it has received, over all its connections.
    pub fn messages_received(&self) -> u64 {
        self.messages_received
    }

    fn connection(&mut self) -> Option<&mut Connection> {
        if let Phase::Connected(connection) = &mut self.phase { Some(connection) } else { None }
    }

    fn on_opened(&mut self, peer: Peer) {
        let Phase::Connecting(authentication) = &self.phase else {
            return self.unwanted.push_back(Transmit::close(peer));
        };
        let mut outbox = Outbox::new(peer, MAX_SEND_LEN);
        outbox
            .push(Outgoing::Message(authentication), usize::MAX)
            .expect("`connect` checked the length");
        self.last_peer = Some(peer);
        self.phase = Phase::Connected(Connection {
            outbox,
            splitter: FrameSplitter::new(self.config.max_frame_len),
            heard_at: self.now,
            next_ping: None,
            pings: Pings::default(),
            own_entity: None,
            is_logging_out: false,
        });
        self.announce(ClientEvent::Connected);
    }

    fn on_closed(&mut self, peer: Peer, cause: CloseCause) {
        match &self.phase {
            Phase::Connected(connection) if connection.outbox.peer() == peer => {
                self.end(DisconnectReason::of_close(cause, &connection.splitter));
            }
            Phase::Connecting(_)
                if self.last_peer != Some(peer)
                    && !self.unwanted.iter().any(|transmit| transmit.peer() == peer) =>
            {
                self.end(DisconnectReason::ConnectFailed(cause));
            }
            _ => {}
        }
        self.closing.take_if(|(outbox, _)| outbox.peer() == peer);
        self.unwanted.retain(|transmit| transmit.peer() != peer);
    }

    fn set_blocked(&mut self, peer: Peer, is_blocked: bool) {
        let outbox = match (&mut self.phase, &mut self.closing) {
            (Phase::Connected(Connection { outbox, .. }), _) if outbox.peer() == peer => outbox,
            (_, Some((outbox, _))) if outbox.peer() == peer => outbox,
            _ => return,
        };
        outbox.is_blocked = is_blocked;
    }

    fn on_timeout(&mut self) {
        let now = self.now;
        if let Some((outbox, _)) = self.closing.as_mut().filter(|(_, deadline)| *deadline <= now) {
            outbox.abort();
        }
        if self.idle_deadline().is_some_and(|deadline| deadline <= now) {
            self.end(DisconnectReason::IdleTimeout);
        }
        let next_ping = now + self.config.ping_interval;
        if let Some(connection) = self.connection()
            && connection.next_ping.is_some_and(|due| due <= now)
        {
            connection.next_ping = Some(next_ping);
            // If the queue is full, what fills it will keep the connection alive instead.
            _ = self.ping(now);
        }
    }

    fn idle_deadline(&self) -> Option<Instant> {
        let Phase::Connected(connection) = &self.phase else { return None };
        Some(connection.heard_at + self.config.idle_timeout?)
    }

    /// The one way out of a session, so that it raises one event.
    fn end(&mut self, reason: DisconnectReason) {
        match mem::replace(&mut self.phase, Phase::Disconnected) {
            Phase::Disconnected => return,
            Phase::Connecting(_) => {}
            Phase::Connected(Connection { mut outbox, .. }) => {
                match reason {
                    DisconnectReason::Logout | DisconnectReason::Zone(_) => outbox.close(),
                    _ => outbox.abort(),
                }
                if let Some((older, _)) = self.closing.replace((outbox, self.now + CLOSE_TIMEOUT)) {
                    self.unwanted.push_back(Transmit::abort(older.peer()));
                }
            }
        }
        self.announce(ClientEvent::Disconnected { reason });
    }

    /// Queues a change of state, which is never refused.
    fn announce(&mut self, event: ClientEvent) {
        self.events.push(event, 0).expect("what weighs nothing always fits");
    }
}

impl Default for Client {
    fn default() -> Self {
        Self::new(ClientConfig::default())
    }
}

impl Machine for Client {
    type Event = ClientEvent;

    fn transport(&self) -> Transport {
        Transport::Stream
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.now = self.now.max(now);
        match input {
            Input::Opened(peer, _) => self.on_opened(peer),
            Input::Data(peer, bytes) => self.on_data(peer, &bytes),
            Input::Blocked(peer) => self.set_blocked(peer, true),
            Input::Writable(peer) => self.set_blocked(peer, false),
            Input::Closed(peer, cause) => self.on_closed(peer, cause),
            Input::Timeout => self.on_timeout(),
            _ => {}
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.now = self.now.max(now);
        if let Some(transmit) = self.closing.as_mut().and_then(|(outbox, _)| outbox.poll(buf)) {
            self.closing.take_if(|_| !matches!(transmit.action(), Action::Send(_)));
            return Some(transmit);
        }
        self.unwanted.pop_front().or_else(|| self.connection()?.outbox.poll(buf))
    }

    fn poll_event(&mut self) -> Option<ClientEvent> {
        self.events.pop()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        let connection = if let Phase::Connected(live) = &self.phase { Some(live) } else { None };
        if !self.events.is_empty()
            || !self.unwanted.is_empty()
            || connection.is_some_and(|connection| connection.outbox.has_output())
            || self.closing.as_ref().is_some_and(|(outbox, _)| outbox.has_output())
        {
            return Some(self.now);
        }
        Instant::earliest([
            self.idle_deadline(),
            connection.and_then(|connection| connection.next_ping),
            self.closing.as_ref().map(|&(_, deadline)| deadline),
        ])
    }
}

impl Pings {
    fn sent(&mut self, at: Option<Instant>) {
        self.timed = self.timed.or(at.map(|at| (self.unanswered, at)));
        self.unanswered += 1;
    }

    /// The round trip, if this pong answers the timed ping.
    fn answered(&mut self, now: Instant) -> Option<Duration> {
        self.unanswered = self.unanswered.saturating_sub(1);
        let (ahead, sent_at) = self.timed.take()?;
        self.timed = ahead.checked_sub(1).map(|ahead| (ahead, sent_at));
        (ahead == 0).then(|| now - sent_at)
    }
}
