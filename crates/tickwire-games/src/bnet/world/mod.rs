//! The zone's game: its state, and the machine around the session.
//!
//! `requests` acts on each message as it comes, and `tick` tells the players what has changed.
//! Between them are three sets of seats: who has something under way, who has changed, and who may
//! need a batch. A tick works from those sets, so players who stand idle, with nothing happening in
//! their sight, add nothing to it.

mod avatar;
mod compare;
mod requests;
mod seats;
mod tick;
mod view;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;
use std::time::Duration;

use bnet_proto::v2::Message;
use bnet_session::{Reason, SendError, Zone, ZoneConfig, ZoneEvent};
use bytes::BytesMut;
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use tickwire_core::session::SessionServer;
use tickwire_core::{Input, Instant, Machine, Peer, Transmit, Transport};

use self::avatar::Seat;
use self::seats::{Guest, Seats};
use super::ground::Ground;
use crate::ticker::Ticker;
use crate::{Activity, Occupancy, Server, ServerEvent, Totals};

const TICK: Duration = Duration::from_millis(50);
const TICKS_PER_STEP: u32 = 4;

/// Whose a token is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Account {
    id: u64,
    name: String,
}

impl Account {
    /// An account whose one character is called `Player` and its id.
    pub fn new(id: u64) -> Self {
        Self { id, name: format!("Player{id}") }
    }

    /// Names its character.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }
}

type Judge = dyn FnMut(&str) -> Option<Account> + Send;

/// The reference zone.
pub struct World {
    zone: Zone,
    judge: Box<Judge>,
    rng: Xoshiro256PlusPlus,
    now: Instant,
    /// Starts with the first input.
    ticker: Option<Ticker>,
    ground: Ground,
    seats: Seats,
    /// The names of accounts that the zone is about to let in.
    arriving: BTreeMap<Peer, String>,
    /// Those who walk, log out or are owed chunks. A tick does nothing for the others.
    busy: BTreeSet<Seat>,
    /// Those whose components have changed since the last tick.
    changed: BTreeSet<Seat>,
    /// Those whose next batch may have something in it.
    audience: BTreeSet<Seat>,
    events: VecDeque<ServerEvent>,
    counts: Counts,
    is_frozen: bool,
    is_shut_down: bool,
}

#[derive(Default)]
struct Counts {
    joined: u64,
    messages: u64,
    /// Avatars that have entered the world, and that are in it.
    entered: u64,
    present: u64,
    /// Ticks of play: with anyone present, summed over the players, and summed over two or more.
    played_ticks: u64,
    player_ticks: u64,
    company_ticks: u64,
    moves: u64,
    chats: u64,
    hits: u64,
    chunks: u64,
    edits: u64,
}

impl World {
    /// A world made from `seed`. `judge` gives a token's account, or `None` to refuse it.
    pub fn new(
        seed: u64,
        config: ZoneConfig,
        judge: impl FnMut(&str) -> Option<Account> + Send + 'static,
    ) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        Self {
            zone: Zone::new(config.seed(seed)),
            judge: Box::new(judge),
            ground: Ground::new(&mut rng),
            rng,
            now: Instant::ZERO,
            ticker: None,
            seats: Seats::default(),
            arriving: BTreeMap::new(),
            busy: BTreeSet::new(),
            changed: BTreeSet::new(),
            audience: BTreeSet::new(),
            events: VecDeque::new(),
            counts: Counts::default(),
            is_frozen: false,
            is_shut_down: false,
        }
    }

    fn ticks(&self) -> u64 {
        self.ticker.as_ref().map_or(0, |ticker| ticker.ticks)
    }

    fn serve(&mut self) {
        while let Some(event) = self.zone.poll_event() {
            match event {
                ZoneEvent::TokenPresented { peer, token, .. } => {
                    self.on_token(peer, token.expose())
                }
                ZoneEvent::Authenticated { peer, account_id } => self.on_joined(peer, account_id),
                ZoneEvent::Message { peer, message } => {
                    self.counts.messages += 1;
                    match self.seats.of_peer(peer) {
                        Some(seat) => self.on_request(seat, message),
                        None => self.violation(format!("a message from {peer}, who is not in")),
                    }
                }
                ZoneEvent::Disconnected { peer, reason } => {
                    self.arriving.remove(&peer);
                    if let Some(seat) = self.seats.of_peer(peer) {
                        self.leave_world(seat);
                        self.seats.remove(seat);
                    }
                    self.events.push_back(ServerEvent::Left { peer, reason: reason.to_string() });
                }
                _ => {}
            }
        }
    }

    fn on_token(&mut self, peer: Peer, token: &str) {
        // Either answer fails if the peer has already gone, which its own event then says.
        match (self.judge)(token) {
            Some(Account { id, name }) => {
                self.arriving.insert(peer, name);
                _ = self.zone.accept(self.now, peer, id);
            }
            None => _ = self.zone.kick(self.now, peer, Reason::AuthFailed),
        }
    }

    fn on_joined(&mut self, peer: Peer, account_id: u64) {
        let Some(name) = self.arriving.remove(&peer) else {
            return self.violation(format!("{peer} got in without a verdict"));
        };
        self.counts.joined += 1;
        self.events.push_back(ServerEvent::Joined { peer, name: name.clone() });
        self.seats.add(Guest { peer, account_id, name, avatar: None });
        let sent =
            self.zone.send(peer, Ground::world_info(self.ticks() as f64 * TICK.as_secs_f64()));
        self.check(sent);
    }

    fn send(&mut self, seat: Seat, message: impl Into<Message>) {
        let sent = self.zone.send(self.seats[seat].peer, message);
        self.check(sent);
    }

    /// Encodes a message once for many.
    fn broadcast(&mut self, seats: Vec<Seat>, message: impl Into<Message>) {
        let envelope = message.into().to_bytes();
        for seat in seats {
            let sent = self.zone.send_raw(self.seats[seat].peer, &envelope);
            self.check(sent);
        }
    }

    fn check(&mut self, sent: Result<(), SendError>) {
        match sent {
            // The client has just gone or been dropped, and its own event says so.
            Ok(()) | Err(SendError::NotAuthenticated | SendError::QueueFull) => {}
            Err(error) => self.violation(format!("the zone refused a message: {error}")),
        }
    }

    fn violation(&mut self, what: String) {
        self.events.push_back(ServerEvent::Violation(what));
    }
}

impl Machine for World {
    type Event = ServerEvent;

    fn transport(&self) -> Transport {
        self.zone.transport()
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.now = self.now.max(now);
        let ticker = self.ticker.get_or_insert_with(|| Ticker::new(self.now, TICK));
        let is_tick = input == Input::Timeout && !self.is_shut_down && ticker.fire(self.now);
        self.zone.handle(now, input);
        self.serve();
        if is_tick {
            self.tick();
            self.serve();
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.zone.poll_transmit(now, buf)
    }

    fn poll_event(&mut self) -> Option<ServerEvent> {
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        let tick = self.ticker.as_ref().map_or(self.now, Ticker::deadline);
        Instant::earliest([
            (!self.events.is_empty()).then_some(self.now),
            (!self.is_shut_down).then_some(tick),
            self.zone.poll_timeout(),
        ])
    }
}

impl Server for World {
    fn freeze(&mut self) {
        self.is_frozen = true;
        for seat in self.busy.clone() {
            self.stop(seat);
        }
    }

    fn shut_down(&mut self, now: Instant) {
        self.now = self.now.max(now);
        self.is_shut_down = true;
        self.zone.shut_down(now);
        self.serve();
    }

    fn occupancy(&self) -> Occupancy {
        Occupancy::endless(self.zone.member_count(), 0)
    }

    fn totals(&self) -> Totals {
        Totals {
            ticks: self.ticks(),
            late_ticks: self.ticker.as_ref().map_or(0, |ticker| ticker.late_ticks),
            joined: self.counts.joined,
            messages_received: self.counts.messages,
            resumed: 0,
        }
    }

    /// Each least is well under what a bot does at its slowest, which is when it has little company.
    fn activity(&self) -> Vec<Activity> {
        let counts = &self.counts;
        let one_each = |seconds: u64, ticks: u64| ticks * TICK.as_millis() as u64 / 1_000 / seconds;
        [
            ("moves", counts.moves, one_each(60, counts.player_ticks)),
            ("chats", counts.chats, one_each(120, counts.player_ticks)),
            ("hits", counts.hits, one_each(240, counts.company_ticks)),
            ("chunks", counts.chunks, one_each(1, counts.player_ticks).min(counts.entered)),
            // The turf around the players runs out in the end.
            ("edits", counts.edits, one_each(10, counts.played_ticks).min(20)),
        ]
        .map(|(name, count, least)| Activity { name, count, least })
        .into()
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World").field("zone", &self.zone).finish_non_exhaustive()
    }
}
