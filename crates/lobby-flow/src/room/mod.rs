//! A room where players gather, get ready, and play one match after another.
//!
//! The server owns a [`Room`], and each client a [`View`] of it. Both are generic over what names
//! a player (`Id`), what the game keeps for each one (`Data`) and what the host chooses
//! (`Settings`).

mod config;
mod error;
mod view;

use alloc::collections::{BTreeSet, VecDeque};
use alloc::string::String;
use core::mem;

use tickwire_core::Instant;

pub use self::config::{CancelRule, Config, StartRule};
pub use self::error::{Error, JoinError};
pub use self::view::{Event, Phase, Player, View};

/// Beyond this, commands are refused. Leaving never is, and its events are bounded by the players.
const MAX_QUEUED_EVENTS: usize = 4_096;

/// The server's room. A refused command changes nothing.
///
/// Drain [`poll_event`](Self::poll_event) after commands: with 4,096 events waiting, all but
/// [`leave`](Self::leave) and [`end_match`](Self::end_match) are refused.
#[derive(Clone, Debug)]
pub struct Room<Id, Data = (), Settings = ()> {
    config: Config,
    view: View<Id, Data, Settings>,
    names: BTreeSet<String>,
    ready_count: usize,
    now: Instant,
    events: VecDeque<Event<Id>>,
}

impl<Id: Ord + Copy, Data, Settings> Room<Id, Data, Settings> {
    /// An empty room.
    pub fn new(config: Config, settings: Settings) -> Self {
        Self {
            config,
            view: View::new(settings),
            names: BTreeSet::new(),
            ready_count: 0,
            now: Instant::ZERO,
            events: VecDeque::new(),
        }
    }

    /// A room that goes on from this view, such as one that was saved. It raises no event for what
    /// the view has. If that has players and no host, the longest present becomes the host.
    pub fn from_view(config: Config, view: View<Id, Data, Settings>) -> Self {
        let mut room = Self {
            config,
            names: view.players().map(|player| player.name.clone()).collect(),
            ready_count: view.players().filter(|player| player.is_ready).count(),
            view,
            now: Instant::ZERO,
            events: VecDeque::new(),
        };
        room.fill_host();
        room
    }

    /// The players, the settings and the phase.
    pub fn view(&self) -> &View<Id, Data, Settings> {
        &self.view
    }

    /// The most players that it takes.
    pub fn capacity(&self) -> usize {
        self.config.capacity
    }

    /// Lets a player in, not ready. The first is the host.
    pub fn join(&mut self, now: Instant, id: Id, name: &str, data: Data) -> Result<(), JoinError> {
        self.check_can_join(id, name)?;
        self.advance_clock(now);
        self.names.insert(name.into());
        self.view.insert(Player::new(id, name, data));
        self.events.push_back(Event::Joined(id));
        self.fill_host();
        self.apply_countdown_rules(self.config.cancel_rule == CancelRule::AnyChange);
        Ok(())
    }

    /// Takes a player out, whether they left, timed out or were removed by the server.
    ///
    /// The longest-present player succeeds a host. An empty room goes back to the lobby.
    pub fn leave(&mut self, now: Instant, id: Id) -> Result<Player<Id, Data>, Error> {
        let player = self.view.remove(id).ok_or(Error::UnknownPlayer)?;
        self.advance_clock(now);
        self.names.remove(&player.name);
        self.ready_count -= usize::from(player.is_ready);
        self.view.host.take_if(|host| *host == id);
        self.events.push_back(Event::Left(id));
        self.fill_host();
        if self.view.host.is_none() && self.view.phase != Phase::Lobby {
            self.enter(Phase::Lobby);
        }
        self.apply_countdown_rules(self.config.cancel_rule == CancelRule::AnyChange);
        Ok(player)
    }

    /// As [`leave`](Self::leave), at the request of `by`, who must be the host.
    pub fn kick(&mut self, now: Instant, by: Id, id: Id) -> Result<Player<Id, Data>, Error> {
        self.check_host(by)?;
        self.leave(now, id)
    }

    /// Says whether a player is ready, in the lobby or the countdown. Saying it again is harmless.
    pub fn set_ready(&mut self, now: Instant, id: Id, is_ready: bool) -> Result<(), Error> {
        self.check_player(id)?;
        self.check_phase(&[Phase::Lobby, Phase::Countdown])?;
        let player = self.view.player_mut(id).ok_or(Error::UnknownPlayer)?;
        if mem::replace(&mut player.is_ready, is_ready) != is_ready {
            self.advance_clock(now);
            self.ready_count = if is_ready { self.ready_count + 1 } else { self.ready_count - 1 };
            self.events.push_back(Event::readiness(id, is_ready));
            self.apply_countdown_rules(
                !is_ready && self.config.cancel_rule != CancelRule::TooFewPlayers,
            );
        }
        Ok(())
    }

    /// Replaces a player's data, in any phase.
    pub fn set_data(&mut self, id: Id, data: Data) -> Result<(), Error> {
        self.check_player(id)?;
        self.view.player_mut(id).ok_or(Error::UnknownPlayer)?.data = data;
        self.events.push_back(Event::Data(id));
        Ok(())
    }

    /// Replaces the settings, in the lobby, at the request of `by`, who must be the host.
    pub fn set_settings(&mut self, by: Id, settings: Settings) -> Result<(), Error> {
        self.check_host(by)?;
        self.check_phase(&[Phase::Lobby])?;
        self.view.settings = settings;
        self.events.push_back(Event::Settings);
        Ok(())
    }

    /// Starts the countdown at the request of `by`, who must be the host, if the [`StartRule`]
    /// allows.
    pub fn start(&mut self, now: Instant, by: Id) -> Result<(), Error> {
        self.check_host(by)?;
        self.check_can_start()?;
        self.advance_clock(now);
        self.enter(Phase::Countdown);
        Ok(())
    }

    /// Ends the running match.
    pub fn end_match(&mut self, now: Instant) -> Result<(), Error> {
        self.check_phase(&[Phase::Playing])?;
        self.advance_clock(now);
        self.enter(Phase::Ended);
        Ok(())
    }

    /// Takes the time limit off the running match, which then lasts until
    /// [`end_match`](Self::end_match). It raises no event.
    pub fn hold_match(&mut self) -> Result<(), Error> {
        self.check_phase(&[Phase::Playing])?;
        self.view.deadline = None;
        Ok(())
    }

    /// Moves on from a phase whose time is up. Harmless before then.
    ///
    /// No other method does so: an unready still cancels a countdown until this is called.
    pub fn handle_timeout(&mut self, now: Instant) {
        self.advance_clock(now);
        while self.view.deadline.is_some_and(|deadline| deadline <= self.now) {
            self.enter(match self.view.phase {
                Phase::Countdown => Phase::Playing,
                Phase::Playing => Phase::Ended,
                Phase::Ended | Phase::Lobby => Phase::Lobby,
            });
        }
    }

    /// When to call [`handle_timeout`](Self::handle_timeout).
    #[must_use]
    pub fn poll_timeout(&self) -> Option<Instant> {
        self.view.deadline
    }

    /// Gives the next change. Call it until it returns `None`.
    #[must_use]
    pub fn poll_event(&mut self) -> Option<Event<Id>> {
        self.events.pop_front()
    }

    fn advance_clock(&mut self, now: Instant) {
        self.now = self.now.max(now);
    }

    fn enter(&mut self, phase: Phase) {
        if (self.view.phase, phase) == (Phase::Ended, Phase::Lobby) {
            self.ready_count = 0;
            for player in self.view.players_mut().filter(|player| player.is_ready) {
                player.is_ready = false;
                self.events.push_back(Event::Unready(player.id));
            }
        }
        let length = match phase {
            Phase::Lobby => None,
            Phase::Countdown => Some(self.config.countdown),
            Phase::Playing => self.config.match_length,
            Phase::Ended => Some(self.config.results_time),
        };
        self.events.extend(self.view.set_phase(self.now, phase, length));
    }

    fn fill_host(&mut self) {
        if self.view.host.is_some() {
            return;
        }
        let heir = self.view.players_mut().next().map(|heir| {
            heir.is_host = true;
            heir.id
        });
        self.view.host = heir;
        self.events.extend(heir.map(Event::Host));
    }

    /// Applies the rules after a change among the players.
    fn apply_countdown_rules(&mut self, change_cancels: bool) {
        let is_too_few = self.view.players().len() < self.config.min_players;
        if self.view.phase == Phase::Countdown && (change_cancels || is_too_few) {
            self.enter(Phase::Lobby);
        }
        if self.config.start_rule == StartRule::AllReady && self.check_can_start().is_ok() {
            self.enter(Phase::Countdown);
        }
    }

    fn check_can_join(&self, id: Id, name: &str) -> Result<(), JoinError> {
        let max = self.config.max_name_len;
        Err(if self.view.player(id).is_some() {
            JoinError::AlreadyJoined
        } else if !(1..=max).contains(&name.len()) {
            JoinError::NameInvalid { max }
        } else if self.view.phase == Phase::Playing && !self.config.late_join {
            JoinError::MatchRunning
        } else if self.view.players().len() >= self.config.capacity {
            JoinError::Full
        } else if self.names.contains(name) {
            JoinError::NameTaken
        } else if self.events.len() >= MAX_QUEUED_EVENTS {
            JoinError::Backlog
        } else {
            return Ok(());
        })
    }

    fn check_can_start(&self) -> Result<(), Error> {
        self.check_phase(&[Phase::Lobby])?;
        let present = self.view.players().len();
        let needed = self.config.min_players;
        if present < needed {
            Err(Error::TooFewPlayers { needed })
        } else if self.ready_count < present && self.config.start_rule != StartRule::HostAnyTime {
            Err(Error::NotAllReady)
        } else {
            Ok(())
        }
    }

    fn check_player(&self, id: Id) -> Result<(), Error> {
        self.view.player(id).ok_or(Error::UnknownPlayer)?;
        if self.events.len() < MAX_QUEUED_EVENTS { Ok(()) } else { Err(Error::Backlog) }
    }

    fn check_host(&self, id: Id) -> Result<(), Error> {
        self.check_player(id)?;
        if self.view.host == Some(id) { Ok(()) } else { Err(Error::NotHost) }
    }

    fn check_phase(&self, allowed: &[Phase]) -> Result<(), Error> {
        let phase = self.view.phase;
        if allowed.contains(&phase) { Ok(()) } else { Err(Error::WrongPhase(phase)) }
    }
}
