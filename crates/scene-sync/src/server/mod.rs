//! The server: connections here, and each other job in a file of its own.

mod by_name;
mod calls;
mod config;
mod deferred;
mod entity;
mod event;
mod feed;
mod handshake;
mod inbox;
mod order;
mod properties;
mod receive;
mod seats;
mod spawner;
mod tick;
mod transmit;
mod viewers;
mod views;

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::mem;
use core::net::SocketAddr;

use bytes::BytesMut;
use tickwire_core::{Input, Instant, Link, Machine, Peer, Timers, Transmit, Transport};

pub use self::config::ServerConfig;
use self::entity::Entity;
pub use self::event::ServerEvent;
use self::feed::{Feed, Frame};
use self::handshake::Offer;
use self::inbox::{Inbox, Item};
use self::seats::{SeatId, Seats, Stage};
use crate::flow::{Ticks, datagram_len};
use crate::id::Numbers;
use crate::outbox::{Farewells, Outbox};
use crate::requests::Requests;
use crate::wire::shorten;
use crate::{ClientId, DisconnectReason, EntityId, SceneError, Schema};

/// The scene's server. It holds the entities, and keeps each client's copy up to date.
///
/// A [`ClientId`] is valid from its [`Hello`](ServerEvent::Hello) until the events of its departure
/// are polled, even if the connection ended sooner. So a game need not expect errors while it
/// handles a client's events, as long as it handles each before it polls the next.
#[derive(Debug)]
pub struct Server {
    config: ServerConfig,
    schema: Schema,
    offer: Offer,
    now: Instant,
    is_shut_down: bool,

    seats: Seats,
    /// Each seat's handshake deadline, and then its idle timeout.
    deadlines: Timers<SeatId>,
    farewells: Farewells,
    inbox: Inbox,
    requests: Requests,

    entities: BTreeMap<EntityId, Entity>,
    /// Those with no parent that are visible by default, so that a join need not look at the rest.
    public_roots: BTreeSet<EntityId>,
    entity_numbers: Numbers,
    /// The sum of the entities' sizes.
    scene_size: usize,

    ticks: Ticks,
    budget_per_tick: Option<i64>,
    /// The properties that are not at rest.
    moving: Vec<(EntityId, u8)>,
    frame: Frame,
    /// Empty between ticks, and kept for its capacity.
    due: Vec<SeatId>,
}

impl Server {
    /// A server with an empty scene.
    pub fn new(schema: Schema, config: ServerConfig) -> Self {
        let ticks = Ticks::new(config.send_interval);
        let per_tick = |rate| (u64::from(rate) * ticks.interval_micros / 1_000_000).max(1) as i64;
        let offer = Offer::new(&schema);
        Self {
            schema,
            now: Instant::ZERO,
            is_shut_down: false,
            seats: Seats::new(config.max_backlog.saturating_add(offer.full_text.len())),
            offer,
            deadlines: Timers::default(),
            farewells: Farewells::default(),
            inbox: Inbox::default(),
            requests: Requests::default(),
            entities: BTreeMap::new(),
            public_roots: BTreeSet::new(),
            entity_numbers: Numbers::new(EntityId::BITS),
            scene_size: 0,
            ticks,
            budget_per_tick: config.budget.map(per_tick),
            moving: Vec::new(),
            frame: Frame::default(),
            due: Vec::new(),
            config,
        }
    }

    /// Refuses or removes a client, and tells it the first 1,024 bytes of `reason`. Its events that
    /// have not been polled are dropped.
    pub fn kick(&mut self, now: Instant, client: ClientId, reason: &str) -> Result<(), SceneError> {
        self.now = self.now.max(now);
        let id = self.seats.find(client)?;
        self.seats[id].was_kicked = true;
        self.end(id, DisconnectReason::Kicked(shorten(reason).into()), true);
        Ok(())
    }

    /// Says goodbye to every client, and admits no more.
    pub fn shut_down(&mut self, now: Instant) {
        self.now = self.now.max(now);
        self.is_shut_down = true;
        while let Some((_, &id)) = self.seats.by_peer.first_key_value() {
            self.end(id, DisconnectReason::ShutDown, true);
        }
    }

    /// The accepted clients whose connections are up.
    pub fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.seats.playing().map(|id| self.seats[id].client)
    }

    /// A client's connection.
    pub fn peer(&self, client: ClientId) -> Option<Peer> {
        self.seats.find(client).ok().map(|id| self.seats[id].peer)
    }

    /// Where a client connects from.
    pub fn address(&self, client: ClientId) -> Option<SocketAddr> {
        self.seats.find(client).ok().map(|id| self.seats[id].address)
    }

    fn open(&mut self, peer: Peer, link: Link) {
        let reason = if self.is_shut_down {
            DisconnectReason::ShutDown
        } else if self.seats.len() >= self.config.max_clients {
            DisconnectReason::ServerFull
        } else {
            let id = self.seats.add(self.now, peer, link);
            return self.deadlines.set(id, self.now + self.config.handshake_timeout);
        };
        self.farewells.add(self.now, peer, Outbox::default(), false, Some(&reason));
        self.report_rejection(peer, reason);
    }

    /// Ends a session, unless it has ended. Its entities stay until the game hears of it.
    fn end(&mut self, id: SeatId, reason: DisconnectReason, says_goodbye: bool) {
        self.seats.unstage(id, usize::MAX);
        let seat = &mut self.seats[id];
        let (peer, stage) = (seat.peer, mem::replace(&mut seat.stage, Stage::Gone));
        if stage == Stage::Gone {
            return;
        }
        let mut unsent = mem::take(&mut seat.reliable);
        if seat.has_overflowed || !says_goodbye {
            unsent = Outbox::default();
        }
        if !matches!(reason, DisconnectReason::Transport(_)) {
            let goodbye = says_goodbye.then_some(&reason);
            self.farewells.add(self.now, peer, unsent, seat.is_blocked, goodbye);
        }
        (seat.feed, seat.unreliable_calls) = (Feed::default(), Outbox::default());
        seat.credentials = None;
        self.forget_views(id);
        self.seats.by_peer.remove(&peer);
        self.deadlines.clear(id);
        if stage == Stage::AwaitingHello {
            self.seats.vacate(id);
            self.report_rejection(peer, reason);
        } else {
            self.inbox.push(&mut self.seats, id, 0, Item::Gone(reason));
        }
    }

    fn report_rejection(&mut self, peer: Peer, reason: DisconnectReason) {
        if self.inbox.has_room().is_ok() {
            self.inbox.push_event(ServerEvent::Rejected { peer, reason });
        }
    }

    fn on_timeout(&mut self) {
        while let Some(id) = self.deadlines.pop_due(self.now) {
            let idle_at = self.seats[id].heard_at + self.config.idle_timeout;
            if self.seats[id].stage != Stage::Playing {
                self.end(id, DisconnectReason::HandshakeTimeout, true);
            } else if idle_at <= self.now {
                self.end(id, DisconnectReason::IdleTimeout, true);
            } else {
                self.deadlines.set(id, idle_at);
            }
        }
        while let Some(reply) = self.requests.pop_timed_out(self.now) {
            self.inbox.push_event(ServerEvent::Reply(reply));
        }
    }

    fn on_peer_input(&mut self, id: SeatId, input: Input<'_>) {
        let seat = &mut self.seats[id];
        match input {
            Input::Data(_, bytes) => {
                seat.heard_at = self.now;
                if let Err(reason) = self.receive(id, &bytes) {
                    self.end(id, reason, true);
                }
            }
            Input::LinkChanged(_, link) => {
                (seat.address, seat.datagram_len) = (link.address(), datagram_len(link))
            }
            Input::Blocked(_) => seat.is_blocked = true,
            Input::Writable(_) if seat.is_blocked => {
                seat.is_blocked = false;
                self.seats.wake(id);
            }
            Input::Closed(_, cause) => self.end(id, DisconnectReason::Transport(cause), false),
            _ => {}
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
        let peer = match input {
            Input::Timeout => return self.on_timeout(),
            Input::Opened(peer, link) if !self.seats.by_peer.contains_key(&peer) => {
                return self.open(peer, link);
            }
            Input::Data(peer, _)
            | Input::LinkChanged(peer, _)
            | Input::Blocked(peer)
            | Input::Writable(peer)
            | Input::Closed(peer, _) => peer,
            _ => return,
        };
        match self.seats.by_peer.get(&peer) {
            Some(&id) => self.on_peer_input(id, input),
            None => self.farewells.handle(&input),
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.now = self.now.max(now);
        self.carry_out_quiet_items();
        self.publish();
        if self.ticks.fire(self.now) {
            self.tick();
        }
        self.transmit(buf)
    }

    fn poll_event(&mut self) -> Option<ServerEvent> {
        self.next_event()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        if !self.inbox.is_empty()
            || !self.seats.reveals.is_empty()
            || self.seats.first_awake().is_some()
        {
            return Some(self.now);
        }
        let is_ticking = !self.seats.by_peer.is_empty() || !self.moving.is_empty();
        Instant::earliest([
            is_ticking.then(|| self.ticks.deadline()),
            self.deadlines.earliest(),
            self.requests.poll_timeout(),
            self.farewells.poll_timeout(self.now),
        ])
    }
}
