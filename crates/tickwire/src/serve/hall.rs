//! All the rooms of one server, which look to the rest of `serve` like a single game.
//!
//! With `--rooms`, a room opens when a player asks for it and closes when its last player has gone, so
//! an empty room does not exist. Without it there is one room, which is always open.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use anyhow::{Result, ensure};
use bytes::BytesMut;
use tickwire_core::{Input, Instant, Machine, Peer, Transmit, Transport};
use tickwire_games::{Activity, Occupancy, Server, ServerEvent, Totals};
use tickwire_rooms::{Rooms, RoomsConfig, RoomsEvent};
use tickwire_tokens::Verifier;

use super::door::{Door, MAX_ROOM_NAME_LEN, Policy, Refusal, Request, Wire};
use super::hosted::Hosted;
use crate::escape::terminal;
use crate::exit::Usage;
use crate::protocol::Protocol;
use crate::rooms::{self, DEFAULT_ROOM, MAX_ROOMS};

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "arena, scene")]
pub(super) struct Args {
    /// Run up to this many games on the one port. A player asks for one as NAME@ROOM
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MAX_ROOMS))]
    pub(super) rooms: Option<u32>,
    /// Admit only players with a JWT, signed with TICKWIRE_JWT_SECRET, that names them and their room
    #[arg(long)]
    join_tokens: bool,
}

impl Args {
    pub(super) fn check(&self, protocol: Protocol) -> Result<(), Usage> {
        rooms::check(protocol, self.rooms.is_some(), self.join_tokens)
    }
}

/// Makes the game of the room with this name.
type Builder<W> = Box<dyn FnMut(Instant, &str) -> W>;

pub(super) struct Hall<W> {
    rooms: Rooms<Arc<str>, W>,
    build: Builder<W>,
    door: Door,
    max_rooms: usize,
    stage: Stage,
    now: Instant,
    /// The rooms that may have lost their last player. They are looked at once their events are in.
    maybe_deserted: BTreeSet<Arc<str>>,
    /// The counts of the rooms that have closed.
    past_totals: Totals,
    past_activity: Vec<Activity>,
    refusals: VecDeque<ServerEvent>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Open,
    Draining,
    Stopped,
}

impl<W: Server> Hall<W> {
    pub(super) fn new(
        args: &super::Args,
        wire: Wire,
        mut build: impl FnMut(Instant, &str) -> W + 'static,
    ) -> Result<Self> {
        let policy = match args.hall {
            Args { join_tokens: true, .. } => {
                Policy::Tokens(rooms::with_secret(Verifier::new)?.into())
            }
            Args { rooms: Some(_), .. } => Policy::NamesAndRooms,
            Args { rooms: None, .. } => Policy::Names,
        };
        let mut config = RoomsConfig::default();
        if let Some(timeout) = args.handshake_timeout {
            config = config.handshake_timeout(timeout);
        }
        let mut rooms = Rooms::new(Transport::Messages, config);
        let first = build(Instant::ZERO, DEFAULT_ROOM);
        // So that the totals name every activity, even if nobody ever comes.
        let past_activity = first.activity().into_iter().map(zeroed).collect();
        if let Policy::Names = policy {
            rooms.open(DEFAULT_ROOM.into(), first)?;
        }
        Ok(Self {
            rooms,
            build: Box::new(build),
            door: Door { wire, policy },
            max_rooms: args.hall.rooms.unwrap_or(1) as usize,
            stage: Stage::Open,
            now: Instant::ZERO,
            maybe_deserted: BTreeSet::new(),
            past_totals: Totals::default(),
            past_activity,
            refusals: VecDeque::new(),
        })
    }

    /// Opens a room of an earlier run, with the game that `restore` gives.
    pub(super) fn reopen(&mut self, room: &str, restore: impl FnOnce() -> Result<W>) -> Result<()> {
        ensure!(room.len() <= MAX_ROOM_NAME_LEN, Refusal::BadRoomName);
        if self.has_one_room() {
            ensure!(room == DEFAULT_ROOM, "it was saved with --rooms, which is not given now");
            self.rooms.close(room);
        }
        ensure!(self.rooms.iter().len() < self.max_rooms, "it has more rooms than --rooms allows");
        self.maybe_deserted.insert(room.into());
        Ok(self.rooms.open(room.into(), restore()?)?)
    }

    /// The room of players who name none, if it is open.
    pub(super) fn default_room(&self) -> Option<&W> {
        self.rooms.get(DEFAULT_ROOM)
    }

    pub(super) fn games_mut(&mut self) -> impl Iterator<Item = &mut W> {
        self.rooms.iter_mut().map(|(_, game)| game)
    }

    fn has_one_room(&self) -> bool {
        matches!(self.door.policy, Policy::Names)
    }

    fn on_newcomer(&mut self, peer: Peer, message: &[u8]) {
        if let Err(refusal) = self.admit(peer, message) {
            _ = self.rooms.refuse(peer, self.door.goodbye(&refusal));
            let reason = format!("refused: {refusal}");
            self.refusals.push_back(ServerEvent::Left { peer, reason });
        }
    }

    /// The peer has just spoken, so `rooms` cannot fail to know it.
    fn admit(&mut self, peer: Peer, message: &[u8]) -> Result<(), Refusal> {
        match self.door.read(message, self.stage == Stage::Open)? {
            Request::NotYet => _ = self.rooms.wait_for_more(peer),
            // Not `NotResumable`, since the next server may have the room.
            Request::Resume { .. } if self.stage == Stage::Stopped => {
                return Err(Refusal::ShutDown);
            }
            Request::Resume { room } => {
                self.rooms.route(peer, &*room).or(Err(Refusal::NotResumable))?;
            }
            Request::Join { room, hello } => {
                self.open(&room)?;
                tracing::info!("{peer} goes to room {}", terminal(&room));
                _ = self.rooms.route_as(peer, &*room, hello);
            }
        }
        Ok(())
    }

    fn open(&mut self, room: &str) -> Result<(), Refusal> {
        if self.rooms.get(room).is_none() {
            if self.rooms.iter().len() >= self.max_rooms {
                return Err(Refusal::NoMoreRooms);
            }
            _ = self.rooms.open(room.into(), (self.build)(self.now, room));
        }
        Ok(())
    }

    fn close_deserted(&mut self) {
        while let Some(room) = self.maybe_deserted.pop_first() {
            let is_deserted = self.rooms.connections(&room) == 0
                && self.rooms.get(&room).is_some_and(|game| game.occupancy().suspended == 0);
            if is_deserted
                && !self.has_one_room()
                && let Some(game) = self.rooms.close(&room)
            {
                self.past_totals = self.past_totals + game.totals();
                add_activity(&mut self.past_activity, &game);
            }
        }
    }
}

impl<W: Server> Machine for Hall<W> {
    type Event = ServerEvent;

    fn transport(&self) -> Transport {
        self.rooms.transport()
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.now = self.now.max(now);
        let opened = if let Input::Opened(peer, _) = input { Some(peer) } else { None };
        self.rooms.handle(now, input);
        // With no choice to make, the game sees a connection from its start, as it would alone.
        if let Some(peer) = opened.filter(|_| self.has_one_room() && self.stage == Stage::Open) {
            _ = self.rooms.route(peer, DEFAULT_ROOM);
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.rooms.poll_transmit(now, buf)
    }

    fn poll_event(&mut self) -> Option<ServerEvent> {
        while let Some(event) = self.rooms.poll_event() {
            match event {
                RoomsEvent::Newcomer { peer, message } => self.on_newcomer(peer, &message),
                RoomsEvent::Emptied(room) => _ = self.maybe_deserted.insert(room),
                RoomsEvent::Room(room, event) => {
                    self.maybe_deserted.insert(room);
                    return Some(event);
                }
                _ => {}
            }
        }
        self.close_deserted();
        self.refusals.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        if self.refusals.is_empty() { self.rooms.poll_timeout() } else { Some(self.now) }
    }
}

impl<W: Server> Server for Hall<W> {
    fn freeze(&mut self) {
        self.games_mut().for_each(W::freeze);
    }

    fn shut_down(&mut self, now: Instant) {
        self.stage = Stage::Stopped;
        self.games_mut().for_each(|game| game.shut_down(now));
    }

    fn suspend(&mut self, now: Instant) {
        self.stage = Stage::Stopped;
        self.games_mut().for_each(|game| game.suspend(now));
    }

    fn totals(&self) -> Totals {
        self.rooms.iter().fold(self.past_totals, |sum, (_, game)| sum + game.totals())
    }

    fn activity(&self) -> Vec<Activity> {
        let mut sum = self.past_activity.clone();
        self.rooms.iter().for_each(|(_, game)| add_activity(&mut sum, game));
        sum
    }

    fn occupancy(&self) -> Occupancy {
        self.rooms.iter().fold(Occupancy::default(), |sum, (_, game)| sum + game.occupancy())
    }
}

impl<W: Server> Hosted for Hall<W> {
    fn open_rooms(&self) -> usize {
        self.rooms.iter().len()
    }

    fn saved_rooms(&self) -> Vec<(&str, Vec<u8>)> {
        self.rooms.iter().filter_map(|(room, game)| Some((&**room, game.save()?))).collect()
    }

    fn drain(&mut self, now: Instant) {
        self.stage = Stage::Draining;
        for game in self.games_mut().filter(|game| game.occupancy().matches == 0) {
            game.shut_down(now);
        }
    }
}

fn zeroed(mut activity: Activity) -> Activity {
    activity.count = 0;
    activity
}

fn add_activity(sum: &mut [Activity], game: &impl Server) {
    for (sum, activity) in sum.iter_mut().zip(game.activity()) {
        sum.count += activity.count;
    }
}
