//! The client: its state here, and each other job in a file of its own.

mod by_name;
mod calls;
mod clock;
mod config;
mod connection;
mod differences;
mod draw;
mod event;
mod handshake;
mod pacer;
mod packed;
mod prediction;
mod properties;
mod receive;
mod recent;
mod replica;
mod resume;
mod send;
mod stats;
mod timeline;
mod timing;
mod translation;
mod updates;

use alloc::collections::{BTreeMap, BTreeSet, VecDeque};
use alloc::vec::Vec;
use core::time::Duration;

use tickwire_core::{Instant, Peer};

use self::clock::Clock;
pub use self::config::ClientConfig;
use self::draw::{Departed, Due};
pub use self::event::{ClientEvent, ClientState};
use self::handshake::Agreement;
use self::pacer::Pacer;
use self::packed::Streams;
use self::prediction::Predictions;
use self::recent::Batches;
use self::replica::Replica;
use self::resume::{Resumption, Ticket};
use self::send::Unsent;
use self::timeline::Timeline;
use self::translation::Translation;
use crate::flow::Ticks;
use crate::outbox::Outbox;
use crate::requests::Requests;
use crate::stats::Traffic;
use crate::time::{Moment, Moments};
use crate::turns::Turns;
use crate::wire::{VERSION, VERSION_2};
use crate::{ClientId, DisconnectReason, EntityId, SceneError, Schema, Stats};

/// One player's connection to a [`Server`](crate::Server), and its copy of the scene.
#[derive(Debug)]
pub struct Client {
    config: ClientConfig,
    schema: Schema,
    agreement: Agreement,
    translation: Translation,
    now: Instant,
    state: ClientState,
    /// What the welcome said.
    session: Option<Session>,
    /// The handshake's deadline, then the idle timeout, and at last the goodbye's.
    deadline: Instant,
    ticket: Option<Ticket>,
    resumption: Resumption,

    peer: Option<Peer>,
    /// Whether the connection has been made and not yet closed, by either side.
    is_open: bool,
    is_blocked: bool,
    /// Whether it has been blocked since it last had nothing to send.
    is_behind: bool,
    datagram_len: usize,
    reliable: Outbox,
    unreliable_calls: Outbox,
    /// Between reliable messages and the rest.
    turns: Turns,
    /// Between streamed values and unreliable calls.
    unreliable_turns: Turns,
    requests: Requests,
    /// Each with its weight, whose sum is `unread`, and the time for which it may be waiting.
    events: VecDeque<(ClientEvent, usize, Option<Due>)>,
    unread: usize,
    stats: Stats,
    traffic: Traffic,
    /// The server's time of what is being read, while a message is.
    reading_at: Option<Instant>,
    /// Tracks are needed from this time on.
    horizon: Instant,

    entities: BTreeMap<EntityId, Replica>,
    /// The entities in view whose kinds it lacks, each with its nearest ancestor in `entities`.
    foreign: BTreeMap<EntityId, Option<EntityId>>,
    batches: Batches,
    departed: Departed,
    predictions: Predictions,
    moments: Moments,
    /// Its own recent teleports, by the server's numbers.
    teleports: BTreeMap<(EntityId, u8), Moment>,
    /// Its own properties that are not at rest, or that have unconfirmed inputs.
    moving: BTreeSet<(EntityId, u8)>,
    ticks: Ticks,
    /// Counts the ticks that ran. The server keeps the write with the highest.
    stamp: u64,
    /// The updates of the current tick, back to back.
    updates: Vec<u8>,
    unsent: VecDeque<Unsent>,
    streams: Streams,
    scratch: Vec<u8>,
}

#[derive(Debug)]
struct Session {
    id: ClientId,
    clock: Clock,
    timeline: Timeline,
    /// The server's time in its welcome.
    start: Instant,
    /// `None` unless the server's game has a fixed step.
    pacer: Option<Pacer>,
    tick_micros: u64,
    /// How long a moving value usually takes from one update to the next.
    stride: Duration,
}

impl Client {
    /// A client that says hello as soon as its host opens the connection.
    ///
    /// `credentials` are the game's own, such as a name or a token, for the server's game to judge.
    /// `now` starts the handshake's timeout. For a driver yet to be made, it is [`Instant::ZERO`].
    pub fn new(
        now: Instant,
        schema: Schema,
        config: ClientConfig,
        credentials: impl AsRef<[u8]>,
    ) -> Result<Self, SceneError> {
        Self::start(now, schema, Agreement::Offered, config, credentials.as_ref())
    }

    /// As [`new`](Self::new), for a client that learns the schema from the server once it has been
    /// accepted. It speaks wire version 2, and is used through the [methods by name](crate::dynamic).
    pub fn without_schema(
        now: Instant,
        config: ClientConfig,
        credentials: impl AsRef<[u8]>,
    ) -> Result<Self, SceneError> {
        let config = ClientConfig { version: VERSION_2, ..config };
        Self::start(now, Schema::default(), Agreement::Learning, config, credentials.as_ref())
    }

    fn start(
        now: Instant,
        schema: Schema,
        agreement: Agreement,
        config: ClientConfig,
        credentials: &[u8],
    ) -> Result<Self, SceneError> {
        let mut client = Self::blank(now, schema, agreement, config);
        client.say_hello(credentials).map(|()| client)
    }

    fn blank(now: Instant, schema: Schema, agreement: Agreement, config: ClientConfig) -> Self {
        Self {
            agreement,
            translation: Translation::default(),
            schema,
            now,
            state: ClientState::Connecting,
            session: None,
            deadline: now + config.handshake_timeout,
            ticket: None,
            resumption: Resumption::Steady,
            peer: None,
            is_open: false,
            is_blocked: false,
            is_behind: false,
            datagram_len: 0,
            reliable: Outbox::default(),
            unreliable_calls: Outbox::default(),
            turns: Turns::default(),
            unreliable_turns: Turns::default(),
            requests: Requests::default(),
            events: VecDeque::new(),
            unread: 0,
            stats: Stats::default(),
            traffic: Traffic::default(),
            reading_at: None,
            horizon: Instant::ZERO,
            entities: BTreeMap::new(),
            foreign: BTreeMap::new(),
            batches: Batches::default(),
            departed: Departed::default(),
            predictions: Predictions::default(),
            moments: Moments::default(),
            teleports: BTreeMap::new(),
            moving: BTreeSet::new(),
            ticks: Ticks::new(config.send_interval),
            stamp: 0,
            updates: Vec::new(),
            unsent: VecDeque::new(),
            streams: Streams::default(),
            scratch: Vec::new(),
            config,
        }
    }

    /// Leaves, after sending the last values of its properties. Harmless if the session is over.
    pub fn disconnect(&mut self, now: Instant) {
        self.now = self.now.max(now);
        if self.state == ClientState::Connected {
            self.settle(EntityId::ALL);
        }
        self.end(DisconnectReason::Left, true);
    }

    /// Where it is in its life.
    pub fn state(&self) -> ClientState {
        self.state
    }

    /// Its id, once it has been accepted.
    pub fn id(&self) -> Option<ClientId> {
        Some(self.session.as_ref()?.id)
    }

    /// An estimate of the server's clock at `now`. After the first round trip, it makes up errors
    /// of under 250 ms by running 5 % fast or slow, and so does not step back.
    pub fn server_time(&self, now: Instant) -> Option<Instant> {
        Some(self.session.as_ref()?.clock.server_time(now))
    }

    /// Its id, if it can send.
    fn sender(&self) -> Result<ClientId, SceneError> {
        let id = self.id().filter(|_| self.state == ClientState::Connected);
        let id = id.ok_or(SceneError::NotConnected)?;
        let backlog = self.reliable.len() + self.unreliable_calls.len();
        if backlog < self.config.max_backlog { Ok(id) } else { Err(SceneError::Full) }
    }

    /// Whether its wire version has times.
    fn is_timed(&self) -> bool {
        self.config.version > VERSION
    }
}
