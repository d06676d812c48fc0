//! The arena client: its stages, its timers, and the order in which it sends.
//!
//! A client goes through its [`Stage`]s once. `receive` turns the server's packets into events,
//! with the room kept in a `lobby-flow` view and the snapshots rebuilt by `delta-rle`. `commands`
//! puts the game's packets in the outbox.
//!
//! Acknowledgements of snapshots are not queued. They are made when the link can take one, so each
//! names the newest snapshot. Likewise one `Snapshot` event waits at most, and gets the newest tick
//! when it is polled.

mod commands;
mod config;
mod event;
mod receive;
mod session;

use alloc::collections::VecDeque;
use core::time::Duration;

use arena_packets::{Features, MAX_NAME_LEN, Packet, VERSION};
use bytes::BytesMut;
use delta_rle::{Receiver, ReceiverStats};
use lobby_flow::room::View;
use tickwire_core::{
    Delivery, Input, Instant, Link, Machine, Peer, RateLimiter, RttEstimator, Seq, Transmit,
    Transport,
};

pub use self::config::ClientConfig;
pub use self::event::{ClientDisconnectReason, ClientEvent, ClientState};
use crate::outbox::Outbox;
use crate::{ClientId, ConnectError, InputBytes};

/// How many pings may await their answers.
const MAX_PINGS: usize = 16;
/// How long a blocked link has to take the last messages.
const LINGER: Duration = Duration::from_secs(2);

/// A player's end of one session.
///
/// It joins, follows the room, rebuilds snapshots, repeats inputs and pings. To join again, make a
/// new one.
#[derive(Debug)]
pub struct Client {
    config: ClientConfig,
    now: Instant,
    stage: Stage,
    /// It only listens: see [`Client::observer`].
    is_observer: bool,
    server: Option<(Peer, Link)>,
    outbox: Outbox,
    is_blocked: bool,
    heard_at: Instant,
    id: Option<ClientId>,
    room: View<ClientId>,
    receiver: Receiver,
    may_have_answers: bool,
    has_snapshot_event: bool,
    last_input: Option<Seq>,
    /// The inputs of `last_input` and the ticks just before it, newest first.
    inputs: VecDeque<InputBytes>,
    voice_sequence: u16,
    chat: RateLimiter,
    pings: VecDeque<Instant>,
    round_trip: RttEstimator,
    events: VecDeque<ClientEvent>,
    /// The weight of the events since the last time that none was waiting.
    unpolled: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    New,
    Joining { deadline: Instant },
    Joined { ping_at: Instant },
    Over { abort_at: Instant },
}

impl Client {
    /// A client that has yet to connect.
    pub fn new(config: ClientConfig) -> Self {
        Self {
            now: Instant::ZERO,
            stage: Stage::New,
            is_observer: false,
            server: None,
            outbox: Outbox::new(),
            is_blocked: false,
            heard_at: Instant::ZERO,
            id: None,
            room: View::new(()),
            receiver: Receiver::new(config.snapshots),
            may_have_answers: false,
            has_snapshot_event: false,
            last_input: None,
            inputs: VecDeque::new(),
            voice_sequence: 0,
            chat: RateLimiter::default(),
            pings: VecDeque::new(),
            round_trip: RttEstimator::default(),
            events: VecDeque::new(),
            unpolled: 0,
            config,
        }
    }

    /// A client for replaying what a server sent to some other client, as found in a recording.
    ///
    /// It takes data from any peer, sends nothing and never times out.
    pub fn observer(config: ClientConfig) -> Self {
        let stage = Stage::Joining { deadline: Instant::ZERO };
        Self { stage, is_observer: true, ..Self::new(config) }
    }

    /// Joins as soon as the host's connection is open, which may be before or after this call.
    ///
    /// One [`ClientEvent::Disconnected`] ends the session, whether or not the join succeeds.
    pub fn connect(&mut self, now: Instant, name: &str) -> Result<(), ConnectError> {
        self.join_as(now, name, MAX_NAME_LEN)
    }

    /// As [`connect`](Self::connect), with a join token of 1 to 255 bytes in the name's place. It is
    /// for a server behind something that checks the token, and puts the player's name there.
    pub fn connect_with_token(&mut self, now: Instant, token: &str) -> Result<(), ConnectError> {
        self.join_as(now, token, u8::MAX.into())
    }

    fn join_as(&mut self, now: Instant, name: &str, max_len: usize) -> Result<(), ConnectError> {
        if self.stage != Stage::New {
            return Err(ConnectError::AlreadyUsed);
        }
        let join = Packet::JoinLobby { version: VERSION, features: self.config.features, name };
        if !(1..=max_len).contains(&name.len()) || self.send(Delivery::Reliable, join).is_err() {
            return Err(ConnectError::NameInvalid);
        }
        self.now = self.now.max(now);
        self.stage = Stage::Joining { deadline: self.now + self.config.handshake_timeout };
        Ok(())
    }

    /// Ends the session, if there is one. Keep polling, to send what is queued and then close.
    pub fn disconnect(&mut self, now: Instant) {
        self.now = self.now.max(now);
        if self.state() != ClientState::Disconnected {
            self.end(ClientDisconnectReason::Left);
        }
    }

    /// Where it is in its session.
    pub fn state(&self) -> ClientState {
        match self.stage {
            Stage::New | Stage::Over { .. } => ClientState::Disconnected,
            Stage::Joining { .. } => ClientState::Joining,
            Stage::Joined { .. } => ClientState::Joined,
        }
    }

    /// The player's number. Like the room and the snapshot, it stays after the session ends.
    pub fn id(&self) -> Option<ClientId> {
        self.id
    }

    /// The extensions that it asks for.
    pub fn features(&self) -> Features {
        self.config.features
    }

    /// The players and the phase, as last told.
    pub fn room(&self) -> &View<ClientId> {
        &self.room
    }

    /// The newest snapshot, with its tick.
    pub fn snapshot(&self) -> Option<(u32, &[u8])> {
        self.receiver.latest()
    }

    /// What came of the snapshot packets so far.
    pub fn snapshot_stats(&self) -> ReceiverStats {
        self.receiver.stats()
    }

    /// The smoothed round trip, once a ping has come back.
    pub fn round_trip(&self) -> Option<Duration> {
        self.round_trip.smoothed()
    }
}

impl Machine for Client {
    type Event = ClientEvent;

    fn transport(&self) -> Transport {
        Transport::Messages
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.now = self.now.max(now);
        let server = self.server.map(|(peer, _)| peer);
        match input {
            Input::Data(peer, bytes) if server == Some(peer) || self.is_observer => {
                self.receive(&bytes);
            }
            // A dial that fails names a peer that was never opened.
            Input::Closed(peer, cause) if server.is_none_or(|server| server == peer) => {
                self.server = None;
                self.end(ClientDisconnectReason::Transport(cause));
            }
            _ if self.is_observer => {}
            Input::Opened(peer, link) if server.is_none() => {
                self.server = Some((peer, link));
                if matches!(self.stage, Stage::Over { .. }) {
                    // The session was given up while the dial was under way: close, without a join.
                    self.outbox = Outbox::new();
                }
            }
            Input::LinkChanged(peer, link) if server == Some(peer) => {
                self.server = Some((peer, link));
            }
            Input::Blocked(peer) if server == Some(peer) => self.is_blocked = true,
            Input::Writable(peer) if server == Some(peer) => {
                self.is_blocked = false;
                self.outbox.drop_stale_voice(self.now);
            }
            Input::Timeout => self.on_timeout(),
            _ => {}
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.now = self.now.max(now);
        let (peer, _) = self.server?;
        let transmit = self.pop_message(peer, buf);
        if transmit.is_none()
            && let Stage::Over { abort_at } = self.stage
        {
            let is_flushed = !self.outbox.has_reliable();
            self.server.take_if(|_| is_flushed || abort_at <= self.now)?;
            return Some(if is_flushed { Transmit::close(peer) } else { Transmit::abort(peer) });
        }
        transmit
    }

    fn poll_event(&mut self) -> Option<ClientEvent> {
        let mut event = self.events.pop_front()?;
        if self.events.is_empty() {
            self.unpolled = 0;
        }
        if let (ClientEvent::Snapshot(tick), Some((newest, _))) = (&mut event, self.snapshot()) {
            *tick = newest;
            self.has_snapshot_event = false;
        }
        Some(event)
    }

    fn poll_timeout(&self) -> Option<Instant> {
        let can_send = self.server.is_some()
            && !self.is_blocked
            && (!self.outbox.is_empty() || self.can_answer());
        match self.stage {
            _ if can_send || !self.events.is_empty() => Some(self.now),
            _ if self.is_observer => None,
            Stage::New => None,
            Stage::Joining { deadline } => Some(deadline),
            Stage::Joined { ping_at } => {
                Some(ping_at.min(self.heard_at + self.config.idle_timeout))
            }
            Stage::Over { abort_at } => {
                self.server.map(|_| if self.outbox.has_reliable() { abort_at } else { self.now })
            }
        }
    }
}

impl Client {
    fn on_timeout(&mut self) {
        match self.stage {
            Stage::Joining { deadline } if deadline <= self.now => {
                self.end(ClientDisconnectReason::HandshakeTimeout);
            }
            Stage::Joined { .. } if self.heard_at + self.config.idle_timeout <= self.now => {
                self.end(ClientDisconnectReason::IdleTimeout);
            }
            Stage::Joined { ping_at } if ping_at <= self.now => self.ping(),
            _ => {}
        }
    }

    fn ping(&mut self) {
        self.stage = Stage::Joined { ping_at: self.now + self.config.ping_interval };
        self.pings.truncate(MAX_PINGS - 1);
        self.pings.push_front(self.now);
        _ = self.send(Delivery::Unreliable, Packet::Ping { timestamp: self.now.as_micros() });
    }

    fn end(&mut self, reason: ClientDisconnectReason) {
        if !matches!(self.stage, Stage::Over { .. }) {
            self.stage = Stage::Over { abort_at: self.now + LINGER };
            self.may_have_answers = false;
            self.events.push_back(ClientEvent::Disconnected { reason });
        }
    }

    fn pop_message(&mut self, peer: Peer, buf: &mut BytesMut) -> Option<Transmit> {
        if self.is_blocked {
            return None;
        }
        if self.outbox.has_reliable() || self.outbox.has_unreliable() {
            return self.outbox.pop(peer, buf);
        }
        self.pop_answer(peer, buf).or_else(|| self.outbox.pop(peer, buf))
    }

    fn pop_answer(&mut self, peer: Peer, buf: &mut BytesMut) -> Option<Transmit> {
        if !self.can_answer() {
            return None;
        }
        let answer = self.receiver.poll_packet();
        self.may_have_answers = answer.is_some();
        buf.extend_from_slice(answer?);
        Some(Transmit::send(peer, Delivery::Unreliable))
    }

    fn can_answer(&self) -> bool {
        self.may_have_answers && self.config.features.contains(Features::ACKNOWLEDGEMENTS)
    }
}
