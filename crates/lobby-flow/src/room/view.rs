use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use core::time::Duration;
use core::{fmt, mem};

use tickwire_core::Instant;

/// What there is to know about a room: its players, settings and phase.
///
/// A [`Room`](super::Room) has the true one. A client keeps its own, and sets each part as the
/// server tells it. The setters take whole values, so a repeated message is harmless and a lost
/// one is made good by the next.
#[derive(Clone, Debug)]
pub struct View<Id, Data = (), Settings = ()> {
    /// Keyed by order of arrival.
    players: BTreeMap<u64, Player<Id, Data>>,
    arrivals: BTreeMap<Id, u64>,
    pub(super) host: Option<Id>,
    pub(super) settings: Settings,
    pub(super) phase: Phase,
    pub(super) deadline: Option<Instant>,
}

/// Someone in a room.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Player<Id, Data = ()> {
    /// What the game knows the player by.
    pub id: Id,
    /// The player's own text: escape it before showing it.
    pub name: String,
    /// Whether the player is ready.
    pub is_ready: bool,
    /// Whether the player is the host.
    pub is_host: bool,
    /// The game's own, such as a team.
    pub data: Data,
}

/// Where a room is in its cycle. Closed, since every wire format must carry every phase.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Phase {
    /// Players gather and get ready.
    #[default]
    Lobby,
    /// A match is about to start.
    Countdown,
    /// A match is running.
    Playing,
    /// The results are shown. Then comes the lobby, with nobody ready.
    Ended,
}

/// A change in a room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event<Id> {
    /// A player came in.
    Joined(Id),
    /// A player left, or was kicked.
    Left(Id),
    /// A player became ready.
    Ready(Id),
    /// A player is no longer ready.
    Unready(Id),
    /// A player became the host.
    Host(Id),
    /// A player's data changed.
    Data(Id),
    /// The settings changed.
    Settings,
    /// A phase began. `Lobby` after `Countdown` is a cancellation.
    Phase(Phase),
}

impl<Id, Data> Player<Id, Data> {
    /// A player who is neither ready nor the host.
    pub fn new(id: Id, name: impl Into<String>, data: Data) -> Self {
        Self { id, name: name.into(), is_ready: false, is_host: false, data }
    }

    /// Sets [`is_ready`](Self::is_ready).
    #[must_use]
    pub fn ready(self, is_ready: bool) -> Self {
        Self { is_ready, ..self }
    }

    /// Sets [`is_host`](Self::is_host).
    #[must_use]
    pub fn host(self, is_host: bool) -> Self {
        Self { is_host, ..self }
    }
}

impl<Id: Ord + Copy, Data, Settings> View<Id, Data, Settings> {
    /// An empty lobby.
    pub fn new(settings: Settings) -> Self {
        Self {
            players: BTreeMap::new(),
            arrivals: BTreeMap::new(),
            host: None,
            settings,
            phase: Phase::Lobby,
            deadline: None,
        }
    }

    /// The players, longest present first.
    pub fn players(&self) -> impl ExactSizeIterator<Item = &Player<Id, Data>> {
        self.players.values()
    }

    /// The player with this id.
    pub fn player(&self, id: Id) -> Option<&Player<Id, Data>> {
        self.players.get(self.arrivals.get(&id)?)
    }

    /// The host. A room has one unless it is empty.
    pub fn host(&self) -> Option<Id> {
        self.host
    }

    /// The game's own settings, such as a map.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The current phase.
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// How long the phase has left, if it is timed.
    pub fn remaining(&self, now: Instant) -> Option<Duration> {
        Some(self.deadline? - now)
    }

    /// Replaces the players, and says what changed. Of two with one id, or two hosts, the first
    /// counts.
    pub fn set_players(
        &mut self,
        players: impl IntoIterator<Item = Player<Id, Data>>,
    ) -> Vec<Event<Id>>
    where
        Data: PartialEq,
    {
        let old_players = mem::take(&mut self.players);
        let old_arrivals = mem::take(&mut self.arrivals);
        let old_host = self.host.take();
        for mut player in players {
            if !self.arrivals.contains_key(&player.id) {
                player.is_host &= self.host.is_none();
                self.host = self.host.or(player.is_host.then_some(player.id));
                self.insert(player);
            }
        }

        let gone = old_players.values().filter(|old| !self.arrivals.contains_key(&old.id));
        let mut events: Vec<_> = gone.map(|old| Event::Left(old.id)).collect();
        for Player { id, is_ready, data, .. } in self.players.values() {
            let old = old_arrivals.get(id).map(|arrival| &old_players[arrival]);
            match old {
                None => events.push(Event::Joined(*id)),
                Some(old) if old.data != *data => events.push(Event::Data(*id)),
                Some(_) => {}
            }
            if *is_ready != old.is_some_and(|old| old.is_ready) {
                events.push(Event::readiness(*id, *is_ready));
            }
        }
        events.extend(self.host.filter(|_| self.host != old_host).map(Event::Host));
        events
    }

    /// Replaces the settings, and says whether they changed.
    pub fn set_settings(&mut self, settings: Settings) -> Option<Event<Id>>
    where
        Settings: PartialEq,
    {
        (mem::replace(&mut self.settings, settings) != self.settings).then_some(Event::Settings)
    }

    /// Sets the phase and the time that it has left at `now`, and says whether the phase changed.
    pub fn set_phase(
        &mut self,
        now: Instant,
        phase: Phase,
        remaining: Option<Duration>,
    ) -> Option<Event<Id>> {
        self.deadline = remaining.map(|remaining| now + remaining);
        (mem::replace(&mut self.phase, phase) != phase).then_some(Event::Phase(phase))
    }

    pub(super) fn insert(&mut self, player: Player<Id, Data>) {
        let arrival = self.players.last_key_value().map_or(0, |(last, _)| last + 1);
        self.arrivals.insert(player.id, arrival);
        self.players.insert(arrival, player);
    }

    pub(super) fn remove(&mut self, id: Id) -> Option<Player<Id, Data>> {
        self.players.remove(&self.arrivals.remove(&id)?)
    }

    pub(super) fn player_mut(&mut self, id: Id) -> Option<&mut Player<Id, Data>> {
        self.players.get_mut(self.arrivals.get(&id)?)
    }

    pub(super) fn players_mut(&mut self) -> impl Iterator<Item = &mut Player<Id, Data>> {
        self.players.values_mut()
    }
}

impl<Id> Event<Id> {
    pub(super) fn readiness(id: Id, is_ready: bool) -> Self {
        if is_ready { Self::Ready(id) } else { Self::Unready(id) }
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Lobby => "lobby",
            Self::Countdown => "countdown",
            Self::Playing => "playing",
            Self::Ended => "ended",
        })
    }
}
