//! The lobby's server, and the store that answers its queries.
//!
//! Battles run between the players, so this has no tick and no rules. It passes queries to the
//! store, which is the caller's or one in memory that answers late and out of order. From the
//! lobby's events it checks that no player is in two battles, and that no character dies twice.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;
use std::time::Duration;

use bytes::BytesMut;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use ronin_session::{
    Answer, BattleId, CharacterId, PlayerId, Query, Reason, RequestId, Server as Lobby,
    ServerConfig, ServerEvent as LobbyEvent,
};
use tickwire_core::session::SessionServer;
use tickwire_core::{Input, Instant, Machine, Peer, Transmit, Transport};

use super::store::Memory;
use crate::{Activity, Occupancy, Server, ServerEvent, Totals};

/// The slowest that the store in memory answers, so that answers overtake one another.
const MAX_STORE_DELAY_MS: u64 = 200;
/// A pair finishes a battle in a few seconds even on a bad link, so this leaves a wide margin.
const PLAYER_TIME_FOR_A_BATTLE: Duration = Duration::from_secs(60);
/// Most battles end in a death.
const BATTLES_FOR_A_DEATH: u64 = 4;

/// The lobby, with a store behind it.
#[derive(Debug)]
pub struct World {
    pub(super) lobby: Lobby,
    store: Store,
    now: Instant,
    online: BTreeSet<Peer>,
    fighting: BTreeMap<BattleId, [PlayerId; 2]>,
    busy: BTreeSet<PlayerId>,
    dead: BTreeSet<CharacterId>,
    /// The time that all players but one have spent in the lobby, until it froze.
    player_time: Duration,
    is_frozen: bool,
    is_shut_down: bool,
    battles: u64,
    role_swaps: u64,
    called_off: u64,
    totals: Totals,
    events: VecDeque<ServerEvent>,
}

enum Store {
    Memory {
        memory: Memory,
        delays: Xoshiro256PlusPlus,
        due: BTreeMap<(Instant, RequestId), Query>,
    },
    Host(Box<dyn FnMut(RequestId, Query) + Send>),
}

impl World {
    /// A lobby whose store is in memory, and answers after a random delay.
    pub fn new(seed: u64, config: ServerConfig) -> Self {
        let delays = Xoshiro256PlusPlus::seed_from_u64(seed);
        Self::with(
            config,
            Store::Memory { memory: Memory::default(), delays, due: BTreeMap::new() },
        )
    }

    /// A lobby that hands each query to `ask`, which must not block. Give the answers to
    /// [`answer`](Self::answer).
    pub fn with_store(
        config: ServerConfig,
        ask: impl FnMut(RequestId, Query) + Send + 'static,
    ) -> Self {
        Self::with(config, Store::Host(Box::new(ask)))
    }

    /// Takes the store's answer. One that the lobby cannot use counts as a failure of the store.
    pub fn answer(&mut self, now: Instant, request: RequestId, answer: Answer) {
        self.pass_time(now);
        if let Err(error) = self.lobby.answer(now, request, answer) {
            self.events.push_back(ServerEvent::Violation(format!("the store's answer: {error}")));
            _ = self.lobby.answer(now, request, Answer::Refused(Reason::StoreFailed));
        }
        self.take_events();
    }

    /// Whether it has shut down and still awaits answers. Give them before you exit.
    pub fn is_writing_back(&self) -> bool {
        self.is_shut_down && self.lobby.open_requests() > 0
    }

    fn with(config: ServerConfig, store: Store) -> Self {
        Self {
            lobby: Lobby::new(config),
            store,
            now: Instant::ZERO,
            online: BTreeSet::new(),
            fighting: BTreeMap::new(),
            busy: BTreeSet::new(),
            dead: BTreeSet::new(),
            player_time: Duration::ZERO,
            is_frozen: false,
            is_shut_down: false,
            battles: 0,
            role_swaps: 0,
            called_off: 0,
            totals: Totals::default(),
            events: VecDeque::new(),
        }
    }

    fn pass_time(&mut self, now: Instant) {
        if !self.is_frozen {
            self.player_time += (now - self.now) * self.online.len().saturating_sub(1) as u32;
        }
        self.now = self.now.max(now);
    }

    fn take_events(&mut self) {
        while let Some(event) = self.lobby.poll_event() {
            match event {
                LobbyEvent::Ask { request, query } => self.store.ask(self.now, request, query),
                LobbyEvent::LoggedIn { peer, name, .. } => {
                    self.online.insert(peer);
                    self.totals.joined += 1;
                    self.events.push_back(ServerEvent::Joined { peer, name });
                }
                LobbyEvent::Disconnected { peer, reason, .. } => {
                    self.online.remove(&peer);
                    self.events.push_back(ServerEvent::Left { peer, reason: reason.to_string() });
                }
                LobbyEvent::BattleBegan { battle, host, guest } => {
                    let is_swap = self.fighting.insert(battle, [host, guest]).is_some();
                    self.role_swaps += u64::from(is_swap);
                    if !is_swap && !(self.busy.insert(host) & self.busy.insert(guest)) {
                        self.events
                            .push_back(ServerEvent::Violation("a player is in two battles".into()));
                    }
                }
                LobbyEvent::BattleEnded { battle, reason } => {
                    self.fighting
                        .remove(&battle)
                        .iter()
                        .flatten()
                        .for_each(|it| _ = self.busy.remove(it));
                    self.battles += u64::from(reason == Reason::Finished);
                    self.called_off += u64::from(reason == Reason::Unreachable);
                }
                LobbyEvent::CharacterDied { character, .. } if !self.dead.insert(character) => {
                    self.events.push_back(ServerEvent::Violation("a character died twice".into()));
                }
                _ => {}
            }
        }
    }
}

impl Machine for World {
    type Event = ServerEvent;

    fn transport(&self) -> Transport {
        self.lobby.transport()
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.pass_time(now);
        self.totals.messages_received += u64::from(matches!(input, Input::Data(..)));
        self.lobby.handle(now, input);
        self.take_events();
        while let Some((request, answer)) = self.store.pop_due(self.now) {
            self.answer(now, request, answer);
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.lobby.poll_transmit(now, buf)
    }

    fn poll_event(&mut self) -> Option<ServerEvent> {
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        let events = (!self.events.is_empty()).then_some(Instant::ZERO);
        Instant::earliest([events, self.lobby.poll_timeout(), self.store.earliest()])
    }
}

impl Server for World {
    fn freeze(&mut self) {
        self.is_frozen = true;
    }

    fn shut_down(&mut self, now: Instant) {
        self.pass_time(now);
        self.is_shut_down = true;
        self.lobby.shut_down(now);
        self.take_events();
    }

    fn occupancy(&self) -> Occupancy {
        Occupancy { players: self.lobby.member_count(), suspended: 0, matches: self.fighting.len() }
    }

    fn totals(&self) -> Totals {
        self.totals
    }

    fn activity(&self) -> Vec<Activity> {
        let least = self.player_time.as_secs() / PLAYER_TIME_FOR_A_BATTLE.as_secs();
        vec![
            Activity { name: "battles", count: self.battles, least },
            Activity {
                name: "deaths",
                count: self.dead.len() as u64,
                least: least / BATTLES_FOR_A_DEATH,
            },
            Activity { name: "role swaps", count: self.role_swaps, least: 0 },
            Activity { name: "called off", count: self.called_off, least: 0 },
        ]
    }
}

impl Store {
    fn ask(&mut self, now: Instant, request: RequestId, query: Query) {
        match self {
            Self::Memory { delays, due, .. } => {
                let delay = Duration::from_millis(delays.random_range(1..=MAX_STORE_DELAY_MS));
                due.insert((now + delay, request), query);
            }
            Self::Host(ask) => ask(request, query),
        }
    }

    fn earliest(&self) -> Option<Instant> {
        let Self::Memory { due, .. } = self else { return None };
        due.keys().next().map(|key| key.0)
    }

    fn pop_due(&mut self, now: Instant) -> Option<(RequestId, Answer)> {
        let Self::Memory { memory, due, .. } = self else { return None };
        let ((_, request), query) =
            due.first_entry().filter(|it| it.key().0 <= now)?.remove_entry();
        Some((request, memory.answer(query)))
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").finish_non_exhaustive()
    }
}
