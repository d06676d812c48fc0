mod commands;
mod config;
mod connection;
mod event;
mod lobby;
mod receive;
mod shots;

use alloc::collections::{BTreeMap, BTreeSet, VecDeque};
use alloc::string::ToString;
use alloc::vec::Vec;
use core::time::Duration;

use arena_packets::{Features, Packet, PacketType, Reason};
use bytes::BytesMut;
use delta_rle::Sender;
use lobby_flow::room::{Phase, Room};
use slab::Slab;
use tickwire_core::{Delivery, Input, Instant, Link, Machine, Peer, Timers, Transmit, Transport};

pub use self::config::ServerConfig;
use self::connection::{Connection, Key};
pub use self::event::{ServerDisconnectReason, ServerEvent};
use self::lobby::Numbers;
pub use self::shots::{Pose, Shot};
use crate::ClientId;

/// How many connections may be waiting to join. The next is told that the server is full.
const MAX_WAITING: usize = 1_024;
/// How long a blocked peer has to take its last messages.
const LINGER: Duration = Duration::from_secs(2);
/// When snapshots pause for this long, the feeds are polled anyway, so that they can resend.
const RESEND_CHECK: Duration = Duration::from_millis(50);

/// One room, and a session with each of its players.
///
/// The game gives it a snapshot each tick, and takes inputs and shots from its events.
#[derive(Debug)]
pub struct Server {
    config: ServerConfig,
    now: Instant,
    connections: Slab<Connection>,
    by_peer: BTreeMap<Peer, Key>,
    by_client: BTreeMap<ClientId, Key>,
    /// How many connections have neither joined nor ended.
    waiting: usize,
    /// Those that may have something to transmit.
    awake: VecDeque<Key>,
    /// Those whose queue refused a broadcast. They are ended before the current call returns.
    overflowed: Vec<Key>,
    timers: Timers<Key>,
    numbers: Numbers,
    room: Room<ClientId>,
    /// When to tell everyone of changes that came too fast, and whether a phase was among them.
    deferred: Option<(Instant, bool)>,
    talking: BTreeSet<ClientId>,
    sender: Sender,
    newest_tick: Option<u32>,
    /// Whether a match is running and has had a snapshot, which a newcomer then gets.
    is_streaming: bool,
    resend_at: Option<Instant>,
    /// Those whose feeds wait for an answer, to be polled at `resend_at`.
    unanswered: Vec<Key>,
    is_recording: bool,
    is_shut_down: bool,
    /// The bytes of voice and game events are cut from this, which reuses what they release.
    pool: BytesMut,
    events: VecDeque<ServerEvent>,
    events_polled: u64,
}

impl Server {
    /// A server with an empty room.
    pub fn new(config: ServerConfig) -> Self {
        Self {
            now: Instant::ZERO,
            connections: Slab::new(),
            by_peer: BTreeMap::new(),
            by_client: BTreeMap::new(),
            waiting: 0,
            awake: VecDeque::new(),
            overflowed: Vec::new(),
            timers: Timers::default(),
            numbers: Numbers::default(),
            room: Room::new(config.room.clone(), ()),
            deferred: None,
            talking: BTreeSet::new(),
            sender: Sender::new(config.snapshots),
            newest_tick: None,
            is_streaming: false,
            resend_at: None,
            unanswered: Vec::new(),
            is_recording: false,
            is_shut_down: false,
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
        let now = self.now;
        match input {
            Input::Opened(peer, link) => self.open(peer, link),
            Input::Data(peer, bytes) => self.receive(peer, &bytes),
            Input::LinkChanged(peer, link) => self.adjust(peer, |it| it.set_link(link)),
            Input::Blocked(peer) => self.adjust(peer, |it| it.outbox.block()),
            Input::Writable(peer) => self.adjust(peer, |it| it.unblock(now)),
            Input::Closed(peer, cause) => {
                if let Some(&key) = self.by_peer.get(&peer) {
                    self.end(key, ServerDisconnectReason::Transport(cause));
                    self.forget(key);
                }
            }
            Input::Timeout => self.on_timeout(),
            _ => {}
        }
        self.end_overflowed();
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.now = self.now.max(now);
        while let Some(&key) = self.awake.front() {
            if let Some(transmit) = self.transmit_for(key, buf) {
                return Some(transmit);
            }
            self.awake.pop_front();
        }
        None
    }

    #[inline]
    fn poll_event(&mut self) -> Option<ServerEvent> {
        self.events_polled += u64::from(!self.events.is_empty());
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        if !self.events.is_empty() || !self.awake.is_empty() {
            return Some(self.now);
        }
        let deferred = self.deferred.map(|(at, _)| at);
        let others = [self.timers.earliest(), self.room.poll_timeout(), deferred, self.resend_at];
        Instant::earliest(others)
    }
}

impl Server {
    fn open(&mut self, peer: Peer, link: Link) {
        if self.by_peer.contains_key(&peer) {
            return;
        }
        let key = self.connections.insert(Connection::new(self.now, peer, link));
        self.by_peer.insert(peer, key);
        self.timers.set(key, self.now + self.config.handshake_timeout);
        self.waiting += 1;
        if self.is_shut_down {
            self.end(key, ServerDisconnectReason::ShutDown);
        } else if self.waiting > MAX_WAITING {
            self.end(key, ServerDisconnectReason::Busy);
        }
    }

    fn adjust(&mut self, peer: Peer, change: impl FnOnce(&mut Connection)) {
        if let Some(&key) = self.by_peer.get(&peer) {
            change(&mut self.connections[key]);
            self.connections[key].wake(key, &mut self.awake);
        }
    }

    fn on_timeout(&mut self) {
        let now = self.now;
        while let Some(key) = self.timers.pop_due(now) {
            let connection = &mut self.connections[key];
            let idle_at = connection.heard_at + self.config.idle_timeout;
            match connection.seat {
                None if connection.is_closing => connection.wake(key, &mut self.awake),
                None => self.end(key, ServerDisconnectReason::HandshakeTimeout),
                Some(_) if idle_at <= now => self.end(key, ServerDisconnectReason::IdleTimeout),
                Some(_) => self.timers.set(key, idle_at),
            }
        }
        self.room.handle_timeout(now);
        self.announce();
        if self.resend_at.take_if(|at| *at <= now).is_some() {
            for key in self.unanswered.drain(..) {
                if let Some(connection) = self.connections.get_mut(key) {
                    connection.is_unanswered = false;
                    connection.wake(key, &mut self.awake);
                }
            }
        }
    }

    #[inline]
    fn transmit_for(&mut self, key: Key, buf: &mut BytesMut) -> Option<Transmit> {
        let connection = self.connections.get_mut(key)?;
        let peer = connection.peer;
        if (connection.outbox.has_reliable() || !connection.is_snapshots_turn)
            && let Some(transmit) = connection.outbox.pop(peer, buf)
        {
            connection.was_snapshot_last = false;
            return Some(transmit);
        }
        if let Some(seat) = &mut connection.seat
            && seat.play.is_streaming
            && !connection.outbox.is_blocked()
        {
            if let Some(packet) = self.sender.poll_packet(self.now, &mut seat.play.feed) {
                buf.extend_from_slice(packet);
                connection.was_snapshot_last = true;
                return Some(snapshot_transmit(peer, packet));
            }
            if !connection.is_unanswered && seat.play.feed.poll_timeout().is_some() {
                connection.is_unanswered = true;
                self.unanswered.push(key);
                self.resend_at.get_or_insert(self.now + RESEND_CHECK);
            }
        }
        connection.is_snapshots_turn = false;
        let outbox = &mut connection.outbox;
        if let Some(transmit) = outbox.pop(peer, buf).or_else(|| outbox.pop_voice(peer, buf)) {
            connection.was_snapshot_last = false;
            return Some(transmit);
        }
        connection.is_awake = false;
        let is_flushed = !connection.outbox.has_reliable();
        if connection.is_closing && (is_flushed || connection.heard_at + LINGER <= self.now) {
            self.forget(key);
            return Some(if is_flushed { Transmit::close(peer) } else { Transmit::abort(peer) });
        }
        None
    }

    fn offer_snapshot(&mut self) {
        self.resend_at = None;
        self.unanswered.clear();
        for (key, connection) in &mut self.connections {
            connection.is_unanswered = false;
            if let Some(seat) = &mut connection.seat {
                seat.play.is_streaming = true;
                connection.wake(key, &mut self.awake);
            }
        }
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
        let Some(connection) = self.connections.get_mut(key).filter(|it| !it.is_closing) else {
            return;
        };
        let (peer, seat) = (connection.peer, connection.seat.take());
        let last_word = reason.on_the_wire().and_then(|reason| match &seat {
            None => (reason.0 < Reason::KICKED.0).then_some(Packet::JoinFailed { reason, message }),
            Some(seat) => (seat.features.contains(Features::GOODBYE))
                .then_some(Packet::Goodbye { reason, message }),
        });
        if let Some(packet) = last_word {
            // A peer whose queue is full would not get to read it.
            _ = connection.outbox.push(Delivery::Reliable, packet);
        }
        // The linger counts from here.
        (connection.is_closing, connection.heard_at) = (true, self.now);
        connection.wake(key, &mut self.awake);
        self.timers.set(key, self.now + LINGER);
        match &seat {
            Some(seat) => self.unseat(seat),
            None => self.waiting -= 1,
        }
        let client = seat.map(|seat| seat.id);
        self.events.push_back(ServerEvent::Disconnected { peer, client, reason });
    }

    #[inline]
    fn end_overflowed(&mut self) {
        while let Some(key) = self.overflowed.pop() {
            self.end(key, ServerDisconnectReason::Backlog);
        }
    }

    fn forget(&mut self, key: Key) {
        self.by_peer.remove(&self.connections.remove(key).peer);
        self.timers.clear(key);
    }

    fn is_playing(&self) -> bool {
        self.room.view().phase() == Phase::Playing
    }
}

/// A keyframe makes a waiting keyframe useless, and a delta a waiting delta, since no delta builds
/// on another that is still on its way. A delta may need the keyframe, and a part its fellows.
fn snapshot_transmit(peer: Peer, packet: &[u8]) -> Transmit {
    let transmit = Transmit::send(peer, Delivery::Unreliable);
    match packet.first().copied().map(PacketType) {
        Some(
            whole @ (PacketType::UPDATE_REGISTRY
            | PacketType::UPDATE_REGISTRY_DELTA
            | PacketType::COMPACT_DELTA),
        ) => transmit.replacing(whole.0.into()),
        _ => transmit,
    }
}
