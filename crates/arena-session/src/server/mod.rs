//! The arena server, with each job in a file of its own.
//!
//! Core's table keeps the connections and their timeouts. `receive` checks each packet and turns it
//! into an event, `lobby` seats the players and announces the room's changes, and `shots` pairs
//! each shot with its input. What the game sends goes through `commands` into each peer's outbox,
//! except for snapshots, which all players' feeds take from one sender. `transmit` then chooses
//! between a peer's outbox and its feed.
//!
//! A broadcast can overflow a peer's outbox while the players are being walked. That peer is only
//! noted then, and its session is ended before the call returns.

mod commands;
mod config;
mod connection;
mod event;
mod lobby;
mod receive;
mod session;
mod shots;
mod transmit;

use alloc::collections::{BTreeMap, BTreeSet, VecDeque};
use alloc::string::ToString;
use alloc::vec::Vec;

use arena_packets::{Features, Packet, Reason};
use bytes::BytesMut;
use delta_rle::Sender;
use lobby_flow::room::{Phase, Room};
use tickwire_core::connections::{self, Expiry, Key, Notice, Refusal, Table};
use tickwire_core::{Delivery, Input, Instant, Link, Machine, Peer, Transmit, Transport};

pub use self::config::ServerConfig;
use self::connection::Session;
pub use self::event::{ServerDisconnectReason, ServerEvent};
use self::lobby::{DeferredAnnouncement, IdAllocator};
pub use self::shots::{Pose, Shot};
use crate::ClientId;

/// How many connections may be waiting to join. The next is told that the server is full.
const MAX_WAITING: usize = 1_024;

/// One room, and a session with each of its players.
///
/// The game gives it a snapshot each tick, and takes inputs and shots from its events.
#[derive(Debug)]
pub struct Server {
    config: ServerConfig,
    now: Instant,
    connections: Table<Session>,
    by_client: BTreeMap<ClientId, Key>,
    /// Those whose queue refused a broadcast. They are ended before the current call returns.
    overflowed: Vec<Key>,
    ids: IdAllocator,
    room: Room<ClientId>,
    deferred: Option<DeferredAnnouncement>,
    talking: BTreeSet<ClientId>,
    sender: Sender,
    newest_tick: Option<u32>,
    /// Whether a match is running and has had a snapshot, which a newcomer then gets.
    is_streaming: bool,
    resend_at: Option<Instant>,
    /// Those whose feeds wait for an answer, to be polled at `resend_at`.
    unanswered: Vec<Key>,
    is_recording: bool,
    /// The bytes of voice and game events are cut from this, which reuses what they release.
    pool: BytesMut,
    events: VecDeque<ServerEvent>,
    events_polled: u64,
}

impl Server {
    /// A server with an empty room.
    pub fn new(config: ServerConfig) -> Self {
        let limits = connections::Config::new(config.handshake_timeout, config.idle_timeout)
            .max_handshakes(MAX_WAITING)
            .message_rate(config.message_rate);
        Self {
            now: Instant::ZERO,
            connections: Table::new(limits),
            by_client: BTreeMap::new(),
            overflowed: Vec::new(),
            ids: IdAllocator::default(),
            room: Room::new(config.room.clone(), ()),
            deferred: None,
            talking: BTreeSet::new(),
            sender: Sender::new(config.snapshots),
            newest_tick: None,
            is_streaming: false,
            resend_at: None,
            unanswered: Vec::new(),
            is_recording: false,
            pool: BytesMut::new(),
            events: VecDeque::new(),
            events_polled: 0,
            config,
        }
    }
}

impl Machine for Server {
    type Event = ServerEvent;

    fn transport(&self) -> Transport {
        Transport::Messages
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.now = self.now.max(now);
        match self.connections.handle(self.now, input) {
            Some(Notice::Opened(peer, link)) => self.open(peer, link),
            Some(Notice::Data(key, bytes)) => self.receive(key, &bytes),
            Some(Notice::LinkChanged(key)) => {
                let link = self.connections[key].link();
                self.connections[key].state.set_link(link);
                self.connections.wake(key);
            }
            Some(Notice::Writable(key)) => self.on_writable(key),
            Some(Notice::Closed(key, cause)) => {
                self.end(key, ServerDisconnectReason::Transport(cause));
                self.connections.remove(key);
            }
            Some(Notice::Timeout) => self.on_timeout(),
            _ => {}
        }
        self.end_overflowed();
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.now = self.now.max(now);
        self.transmit(buf)
    }

    #[inline]
    fn poll_event(&mut self) -> Option<ServerEvent> {
        self.events_polled += u64::from(!self.events.is_empty());
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        if !self.events.is_empty() {
            return Some(self.now);
        }
        let deferred = self.deferred.map(|deferred| deferred.at);
        let connections = self.connections.poll_timeout(self.now);
        let others = [connections, self.room.poll_timeout(), deferred, self.resend_at];
        Instant::earliest(others)
    }
}

impl Server {
    fn open(&mut self, peer: Peer, link: Link) {
        match self.connections.open(self.now, peer, link, Session::new()) {
            (key, Some(Refusal::ShutDown)) => self.end(key, ServerDisconnectReason::ShutDown),
            (key, Some(_)) => self.end(key, ServerDisconnectReason::Busy),
            (_, None) => {}
        }
    }

    fn on_timeout(&mut self) {
        while let Some((key, expiry)) = self.connections.pop_expired(self.now) {
            match expiry {
                Expiry::Handshake => self.end(key, ServerDisconnectReason::HandshakeTimeout),
                Expiry::Idle => self.end(key, ServerDisconnectReason::IdleTimeout),
            }
        }
        self.room.handle_timeout(self.now);
        self.announce();
        self.check_resends();
    }

    fn end(&mut self, key: Key, reason: ServerDisconnectReason) {
        let message = match reason {
            ServerDisconnectReason::Refused(error) => error.to_string(),
            _ => reason.to_string(),
        };
        self.end_saying(key, reason, &message);
    }

    /// Reports the connection's end, once. What is queued for it still goes out, then the close.
    fn end_saying(&mut self, key: Key, reason: ServerDisconnectReason, message: &str) {
        if !self.connections.close(self.now, key) {
            return;
        }
        let seat = self.connections[key].state.seat.take();
        let last_word = reason.on_the_wire().and_then(|reason| match &seat {
            None => (reason.0 < Reason::KICKED.0).then_some(Packet::JoinFailed { reason, message }),
            Some(seat) => (seat.features.contains(Features::GOODBYE))
                .then_some(Packet::Goodbye { reason, message }),
        });
        if let Some(packet) = last_word {
            // A peer whose queue is full would not get to read it.
            _ = self.send_on(key, Delivery::Reliable, packet);
        }
        if let Some(seat) = &seat {
            self.unseat(seat);
        }
        let peer = self.connections[key].peer();
        let client = seat.map(|seat| seat.id);
        self.events.push_back(ServerEvent::Disconnected { peer, client, reason });
    }

    #[inline]
    fn end_overflowed(&mut self) {
        while let Some(key) = self.overflowed.pop() {
            self.end(key, ServerDisconnectReason::Backlog);
        }
    }

    fn is_playing(&self) -> bool {
        self.room.view().phase() == Phase::Playing
    }
}
