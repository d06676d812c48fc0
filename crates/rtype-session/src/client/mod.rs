//! The R-Type client: its login, its timers and its outgoing datagrams.
//!
//! It repeats LOGIN until the server answers, and then sends an empty INPUT whenever the game has
//! sent none for a while. `receive` acknowledges each numbered datagram and drops the repeats, and
//! `view` applies the rest to the entities and the score.

mod config;
mod event;
mod receive;
mod session;
mod view;

use alloc::collections::VecDeque;

use bytes::BytesMut;
use rtype_packets::{Dialect, InputMask, Message, Packet, Username};
use tickwire_core::{BoundedQueue, Input, Instant, Machine, Peer, Transmit, Transport};

pub use self::config::ClientConfig;
pub use self::event::{
    ClientDisconnectReason, ClientEvent, ClientState, ConnectError, Login, SendError,
};
use self::view::View;
use crate::Entity;
use crate::seen::Seen;
use crate::wire::{self, SeqCounter};

/// Beyond this, the application's sends are refused and the machine's own count as lost.
const MAX_QUEUED_DATAGRAMS: usize = 1024;
/// Beyond this, datagrams are dropped unread and unacknowledged, as by a full socket.
const MAX_QUEUED_EVENTS: usize = 16_384;

/// A player's end of a session.
///
/// It retries the login, acknowledges what the server numbers, takes each datagram once, keeps the
/// session alive, and holds the current entities and score. It never reconnects by itself.
#[derive(Clone, Debug)]
pub struct Client {
    config: ClientConfig,
    now: Instant,
    server: Option<Peer>,
    phase: Phase,
    /// It only listens: see [`Client::observer`].
    observing: bool,
    blocked: bool,
    numbers: SeqCounter,
    seen: Seen,
    last_heard: Instant,
    login: Option<Login>,
    view: View,
    outgoing: BoundedQueue<(Peer, Packet)>,
    events: VecDeque<ClientEvent>,
}

#[derive(Clone, Copy, Debug)]
enum Phase {
    Disconnected,
    LoggingIn { username: Username, started: Instant, retry_at: Instant, attempts: u32 },
    Playing { keep_alive_at: Instant },
}

impl Client {
    /// A client with no session.
    pub fn new(config: ClientConfig) -> Self {
        Self {
            config,
            now: Instant::ZERO,
            server: None,
            phase: Phase::Disconnected,
            observing: false,
            blocked: false,
            numbers: SeqCounter::starting_at(1),
            seen: Seen::default(),
            last_heard: Instant::ZERO,
            login: None,
            view: View::default(),
            outgoing: BoundedQueue::new(MAX_QUEUED_DATAGRAMS),
            events: VecDeque::new(),
        }
    }

    /// A client for replaying what `server` sent to some other client, as found in a capture.
    ///
    /// It sends nothing and never times out. It follows the game even if the capture starts after
    /// the login, so it reports events about the game before any [`ClientEvent::LoggedIn`].
    pub fn observer(config: ClientConfig, server: Peer) -> Self {
        let (username, zero) = (Username::default(), Instant::ZERO);
        let phase = Phase::LoggingIn { username, started: zero, retry_at: zero, attempts: 0 };
        Self { server: Some(server), phase, observing: true, ..Self::new(config) }
    }

    /// Starts a session by sending LOGIN, and forgets the last one.
    ///
    /// One [`ClientEvent::Disconnected`] ends it, whether or not the login succeeds.
    pub fn connect(
        &mut self,
        now: Instant,
        server: Peer,
        username: Username,
    ) -> Result<(), ConnectError> {
        if self.state() != ClientState::Disconnected {
            return Err(ConnectError::AlreadyConnected);
        }
        if self.events.len() >= MAX_QUEUED_EVENTS {
            return Err(ConnectError::QueueFull);
        }
        self.now = self.now.max(now);
        self.blocked &= self.server == Some(server);
        self.server = Some(server);
        self.observing = false;
        self.seen.clear();
        self.login = None;
        self.view = View::default();
        self.try_login(username, self.now, 1);
        Ok(())
    }

    /// Sends one step of the ship. The server moves it once for each INPUT that arrives.
    pub fn send_input(&mut self, now: Instant, input_mask: InputMask) -> Result<(), SendError> {
        self.check_can_send()?;
        self.now = self.now.max(now);
        self.queue_input(input_mask);
        Ok(())
    }

    /// Acknowledges a number once more. The client already acknowledges each one that it receives.
    pub fn send_ack(&mut self, seq: u32) -> Result<(), SendError> {
        self.check_can_send()?;
        self.queue_ack(seq);
        Ok(())
    }

    /// Ends the session, if there is one. Poll once more to send the DISCONNECT.
    pub fn disconnect(&mut self, now: Instant) {
        self.now = self.now.max(now);
        self.end(ClientDisconnectReason::Left);
    }

    /// Where it is in its session.
    pub fn state(&self) -> ClientState {
        match self.phase {
            Phase::Disconnected => ClientState::Disconnected,
            Phase::LoggingIn { .. } => ClientState::LoggingIn,
            Phase::Playing { .. } => ClientState::Playing,
        }
    }

    /// The dialect that it speaks.
    pub fn dialect(&self) -> Dialect {
        self.config.dialect
    }

    /// The server's answer. Like the entities and the score, it stays until the next `connect`.
    pub fn login(&self) -> Option<Login> {
        self.login
    }

    /// The live entities, in order of id.
    pub fn entities(&self) -> impl ExactSizeIterator<Item = &Entity> {
        self.view.entities()
    }

    /// The live entity with this id.
    pub fn entity(&self, id: u32) -> Option<&Entity> {
        self.view.entity(id)
    }

    /// The team's score.
    pub fn score(&self) -> u32 {
        self.view.score()
    }
}

impl Machine for Client {
    type Event = ClientEvent;

    fn transport(&self) -> Transport {
        Transport::Datagrams
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.now = self.now.max(now);
        match input {
            Input::Data(peer, datagram) if self.server == Some(peer) => self.receive(&datagram),
            Input::Blocked(peer) if self.server == Some(peer) => self.blocked = true,
            Input::Writable(peer) if self.server == Some(peer) => self.blocked = false,
            Input::Timeout => self.on_timeout(),
            _ => {}
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.now = self.now.max(now);
        if self.blocked {
            return None;
        }
        let (peer, packet) = self.outgoing.pop()?;
        Some(wire::send(self.config.dialect, peer, packet, buf))
    }

    fn poll_event(&mut self) -> Option<ClientEvent> {
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        if !self.events.is_empty() || !(self.blocked || self.outgoing.is_empty()) {
            return Some(self.now);
        }
        let session = match self.phase {
            Phase::Disconnected => return None,
            _ if self.observing => None,
            Phase::LoggingIn { started, retry_at, .. } => {
                Some(retry_at.min(started + self.config.handshake_timeout))
            }
            Phase::Playing { keep_alive_at } => {
                Some(keep_alive_at.min(self.last_heard + self.config.idle_timeout))
            }
        };
        Instant::earliest([session, self.view.next_expiry()])
    }
}

impl Client {
    fn on_timeout(&mut self) {
        let now = self.now;
        match self.phase {
            Phase::Disconnected => return,
            _ if self.observing => {}
            Phase::LoggingIn { started, .. } if now >= started + self.config.handshake_timeout => {
                return self.end(ClientDisconnectReason::HandshakeTimeout);
            }
            Phase::LoggingIn { username, started, retry_at, attempts } if now >= retry_at => {
                self.try_login(username, started, attempts.saturating_add(1));
            }
            Phase::Playing { .. } if now >= self.last_heard + self.config.idle_timeout => {
                return self.end(ClientDisconnectReason::IdleTimeout);
            }
            Phase::Playing { keep_alive_at } if now >= keep_alive_at => {
                self.queue_input(InputMask::NONE);
            }
            Phase::LoggingIn { .. } | Phase::Playing { .. } => {}
        }
        self.expire_explosions();
    }

    fn try_login(&mut self, username: Username, started: Instant, attempts: u32) {
        let retry_at = self.now + self.config.login_retry;
        self.phase = Phase::LoggingIn { username, started, retry_at, attempts };
        self.queue_numbered(Message::Login { username });
    }

    fn end(&mut self, reason: ClientDisconnectReason) {
        if self.state() == ClientState::Disconnected {
            return;
        }
        // Even after a rejection: the original server may have seated an earlier LOGIN.
        self.queue_numbered(Message::Disconnect);
        self.phase = Phase::Disconnected;
        self.events.push_back(ClientEvent::Disconnected { reason });
    }

    fn check_can_send(&self) -> Result<(), SendError> {
        if self.state() != ClientState::Playing || self.observing {
            Err(SendError::NotLoggedIn)
        } else if self.outgoing.weight() >= MAX_QUEUED_DATAGRAMS {
            Err(SendError::QueueFull)
        } else {
            Ok(())
        }
    }

    fn queue_input(&mut self, input_mask: InputMask) {
        self.phase = Phase::Playing { keep_alive_at: self.now + self.config.keep_alive };
        self.queue_numbered(Message::Input { input_mask });
    }

    /// The original server honours only the long form. With the number in both places, a server
    /// that reads either is content.
    fn queue_ack(&mut self, seq: u32) {
        let acked_sequence_id = (self.config.dialect == Dialect::Released).then_some(seq);
        self.queue(Packet::new(seq, Message::Ack { acked_sequence_id }));
    }

    fn queue_numbered(&mut self, message: Message) {
        let seq = self.numbers.take();
        self.queue(Packet::new(seq, message));
    }

    fn queue(&mut self, packet: Packet) {
        if let Some(server) = self.server.filter(|_| !self.observing) {
            // A full queue loses it, as the network may.
            _ = self.outgoing.push((server, packet), 1);
        }
    }
}
