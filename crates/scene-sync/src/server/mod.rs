//! The server, with each job in a file of its own.
//!
//! What a client sends is checked in `receive`, and waits in the `inbox` until the game polls for it.
//! What the game does changes an `entity`. A reliable change goes into the outbox of each viewer's
//! seat, in the `order` of its making. A streamed one waits for the `tick`, which encodes it once for
//! all their feeds. `transmit` then chooses between a seat's outbox and its feed.

mod batch;
mod by_name;
mod calls;
mod config;
mod connections;
mod deferred;
mod entities;
mod entity;
mod event;
mod feed;
mod grid;
mod handshake;
mod inbox;
mod inputs;
mod interest;
mod order;
mod owner_clock;
mod paced;
mod parents;
mod past;
mod play;
mod properties;
mod receive;
mod recent;
mod resume;
mod saved;
mod seats;
mod spawner;
mod stats;
mod steps;
mod teleports;
mod tick;
mod tickets;
mod transmit;
mod viewers;
mod views;
mod writes;

use alloc::collections::{BTreeSet, VecDeque};
use alloc::vec::Vec;
use core::net::SocketAddr;

use bytes::BytesMut;
use tickwire_core::connections::{Key, Notice};
use tickwire_core::{Input, Instant, Machine, Peer, Transmit, Transport};

use self::batch::Batch;
pub use self::config::ServerConfig;
use self::entities::Entities;
pub use self::event::ServerEvent;
use self::feed::Frame;
use self::handshake::Offer;
use self::inbox::Inbox;
pub use self::interest::Focus;
use self::interest::Interest;
use self::past::Past;
use self::resume::Suspensions;
pub use self::saved::RestoreError;
use self::seats::{SeatId, Seats};
use self::steps::Steps;
use self::tickets::Tickets;
use crate::flow::Ticks;
use crate::id::Numbers;
use crate::requests::Requests;
use crate::wire::shorten;
use crate::{ClientId, DisconnectReason, EntityId, SceneError, Schema};

/// What comes of a client's packet. An `Err` ends the connection.
type Outcome = Result<(), DisconnectReason>;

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

    seats: Seats,
    /// The connections that were closed lately, oldest first, each with the end of its time.
    lingering: VecDeque<(Instant, Key)>,
    inbox: Inbox,
    requests: Requests,
    tickets: Tickets,
    suspensions: Suspensions,

    entities: Entities,
    /// Those with no parent that are visible by default, so that a join need not look at the rest.
    public_roots: BTreeSet<EntityId>,
    interest: Interest,
    entity_numbers: Numbers,
    /// The sum of the entities' sizes.
    scene_size: usize,

    /// `None` unless the game has a fixed step.
    steps: Option<Steps>,
    past: Past,

    ticks: Ticks,
    /// Whether a step has ended that the next tick should follow at once.
    is_tick_called_for: bool,
    budget_per_tick: Option<i64>,
    /// The properties that are not at rest.
    moving: Vec<(EntityId, u8)>,
    frame: Frame,
    batch: Batch,
    /// Empty between ticks, and kept for its capacity.
    due: Vec<SeatId>,
    /// Empty between relays, and kept for its capacity.
    relayed_to: Vec<SeatId>,
}

impl Server {
    /// A server with an empty scene.
    pub fn new(schema: Schema, config: ServerConfig) -> Self {
        let ticks = Ticks::new(config.send_interval);
        let per_tick = |rate| (u64::from(rate) * ticks.interval_micros / 1_000_000).max(1) as i64;
        let offer = Offer::new(&schema);
        let backlog_limit = config.max_backlog.saturating_add(offer.full_text.len());
        Self {
            schema,
            now: Instant::ZERO,
            seats: Seats::new(connections::table(&config), backlog_limit, config.batch_from),
            offer,
            lingering: VecDeque::new(),
            inbox: Inbox::default(),
            requests: Requests::default(),
            tickets: Tickets::default(),
            suspensions: Suspensions::default(),
            entities: Entities::default(),
            public_roots: BTreeSet::new(),
            interest: Interest::default(),
            entity_numbers: Numbers::new(EntityId::BITS),
            scene_size: 0,
            steps: config.step_interval.map(Steps::new),
            past: Past::default(),
            ticks,
            is_tick_called_for: false,
            budget_per_tick: config.budget.map(per_tick),
            moving: Vec::new(),
            frame: Frame::default(),
            batch: Batch::default(),
            due: Vec::new(),
            relayed_to: Vec::new(),
            config,
        }
    }

    /// Refuses or removes a client, and tells it the first 1,024 bytes of `reason`. Its events that
    /// have not been polled are dropped.
    pub fn kick(&mut self, now: Instant, client: ClientId, reason: &str) -> Result<(), SceneError> {
        self.now = self.now.max(now);
        let id = self.seats.find(client)?;
        self.seats[id].was_kicked = true;
        let reason = DisconnectReason::Kicked(shorten(reason).into());
        self.end(self.seats[id].key, reason.clone(), true);
        self.release(id, Some(reason));
        Ok(())
    }

    /// Says goodbye to every client, and admits no more.
    pub fn shut_down(&mut self, now: Instant) {
        self.now = self.now.max(now);
        for key in self.seats.table.shut_down() {
            self.end(key, DisconnectReason::ShutDown, true);
        }
        self.release_all();
    }

    /// The accepted clients whose connections are up.
    pub fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.seats.playing().map(|id| self.seats[id].client)
    }

    /// A client's connection. For one that is suspended, the last that it had.
    pub fn peer(&self, client: ClientId) -> Option<Peer> {
        self.seats.find(client).ok().map(|id| self.seats[id].peer)
    }

    /// Where a client connects from.
    pub fn address(&self, client: ClientId) -> Option<SocketAddr> {
        self.seats.find(client).ok().map(|id| self.seats[id].address)
    }
}

impl Machine for Server {
    type Event = ServerEvent;

    fn transport(&self) -> Transport {
        Transport::Messages
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.advance(now);
        if let Input::LinkStats(peer, link) = input
            && let Some(id) =
                self.seats.table.key(peer).and_then(|key| self.seats.table[key].state.seat)
        {
            self.seats[id].stats.link = Some(link);
            if link.packets_lost > 0 {
                self.seats[id].recent.note_loss(self.now);
            }
        }
        match self.seats.table.handle(self.now, input) {
            Some(Notice::Opened(peer, link)) => self.open(peer, link),
            Some(Notice::Data(key, bytes)) => {
                if let Err(reason) = self.receive(key, &bytes) {
                    self.end(key, reason, true);
                }
            }
            Some(Notice::LinkChanged(key)) => self.on_link_changed(key),
            Some(Notice::Closed(key, cause)) => {
                self.end(key, DisconnectReason::Transport(cause), false);
                self.seats.table.remove(key);
            }
            Some(Notice::Timeout) => self.on_timeout(),
            _ => {}
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.advance(now);
        self.carry_out_quiet_items();
        self.publish();
        if self.fire_tick() {
            self.tick();
        }
        self.transmit(buf)
    }

    fn poll_event(&mut self) -> Option<ServerEvent> {
        self.next_event()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        if !self.inbox.is_empty() || !self.seats.reveals.is_empty() {
            return Some(self.now);
        }
        let is_ticking = self.seats.len() > 0 || !self.moving.is_empty();
        Instant::earliest([
            is_ticking.then(|| self.tick_deadline()),
            self.seats.table.poll_timeout(self.now),
            self.requests.poll_timeout(),
            self.suspensions.deadlines.earliest(),
        ])
    }
}
