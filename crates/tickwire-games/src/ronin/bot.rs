//! The scripted player, in the lobby and in battles.
//!
//! The lobby runs no battle, so a bot that hosts one keeps two copies of the duel. The referee
//! takes both sides' commands, makes each round's event, and reports the characters at the end. The
//! other copy follows only those events, as the guest's does, and so finds one that is out of
//! order. Timers cancel an invitation or abandon a battle that has stalled.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use ronin_session::{
    Character, CharacterId, ClientEvent, DisconnectReason, InvitationId, Participant,
    ParticipantEvent, PlayerId, Reason, Role,
};
use tickwire_core::{
    CloseCause, Endpoint, Input, Instant, Node, NodeInput, Request, Timers, Transmit,
};

use super::World;
use super::duel::{Duel, MOVES};
use crate::{Player, PlayerEvent};

/// It cancels an invitation that has had no answer for this long.
const INVITATION_PATIENCE: Duration = Duration::from_secs(2);
/// It abandons a battle that has had no event for this long.
const BATTLE_PATIENCE: Duration = Duration::from_secs(15);

/// A player who invites others at random, accepts most invitations, and fights at random.
#[derive(Debug)]
pub struct Bot {
    node: Participant,
    rng: Xoshiro256PlusPlus,
    now: Instant,
    timers: Timers<Timer>,
    view: View,
    /// The battle as its events tell it.
    duel: Option<Duel>,
    /// The battle as its host plays it.
    referee: Option<Duel>,
    is_frozen: bool,
    messages_received: u64,
    /// It has seen a round of a battle.
    has_played: bool,
    close_cause: Option<CloseCause>,
    events: VecDeque<PlayerEvent>,
}

/// Built from events alone.
#[derive(Debug, Default)]
struct View {
    me: Option<PlayerId>,
    players: BTreeMap<PlayerId, String>,
    characters: BTreeMap<CharacterId, Character>,
    invitations: BTreeSet<InvitationId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Invite,
    Cancel(InvitationId),
    Move,
    Abandon,
}

impl Bot {
    /// Plays through `node`, which has not yet been polled.
    pub fn new(seed: u64, node: Participant) -> Self {
        Self {
            node,
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            now: Instant::ZERO,
            timers: Timers::default(),
            view: View::default(),
            duel: None,
            referee: None,
            is_frozen: false,
            messages_received: 0,
            has_played: false,
            close_cause: None,
            events: VecDeque::new(),
        }
    }

    // A call that fails below has crossed the end of its invitation, battle or session, and the
    // event that says so is on its way.
    fn take_events(&mut self) {
        while let Some(event) = self.node.poll_event() {
            match event {
                ParticipantEvent::Lobby(event) => self.on_lobby_event(event),
                ParticipantEvent::Started => self.begin_round(),
                ParticipantEvent::Command(role, data) => self.on_command(role, &data),
                ParticipantEvent::Event(data) => self.on_battle_event(&data),
                _ => {}
            }
        }
    }

    fn on_lobby_event(&mut self, event: ClientEvent) {
        match event {
            ClientEvent::LoggedIn(me) => self.view.me = Some(me),
            ClientEvent::ListComplete => {
                self.events.push_back(PlayerEvent::Joined);
                self.start(Timer::Invite, 1..500);
            }
            ClientEvent::PlayerJoined(id, name) => _ = self.view.players.insert(id, name),
            ClientEvent::PlayerLeft(id) => _ = self.view.players.remove(&id),
            ClientEvent::Character(it) => {
                let before = self.view.characters.insert(it.id, it);
                if before.is_some_and(|before| before.is_dead()) {
                    self.violation("a dead character changed");
                }
            }
            ClientEvent::Invited(it) => {
                self.view.invitations.insert(it.id);
                if Some(it.inviter) == self.view.me {
                    self.timers.set(Timer::Cancel(it.id), self.now + INVITATION_PATIENCE);
                } else if self.is_frozen || self.rng.random_ratio(1, 8) {
                    _ = self.node.lobby_mut().decline(it.id);
                } else {
                    _ = self.node.lobby_mut().accept(it.id);
                }
            }
            ClientEvent::InvitationEnded(id, _) => {
                self.view.invitations.remove(&id);
                self.timers.clear(Timer::Cancel(id));
            }
            ClientEvent::BattleBegan(battle) => {
                if !self.view.invitations.is_empty() {
                    self.violation("an invitation outlived the start of a battle");
                }
                self.duel = Some(Duel::new(&battle));
                self.referee = self.duel.clone().filter(|_| battle.role == Role::Host);
                self.stop_battle_timers();
            }
            ClientEvent::BattleEnded(..) => {
                (self.duel, self.referee) = (None, None);
                self.stop_battle_timers();
            }
            ClientEvent::RoundTrip(time) => self.events.push_back(PlayerEvent::RoundTrip(time)),
            ClientEvent::Disconnected { reason } => {
                self.timers = Timers::default();
                if let DisconnectReason::Transport(cause) = reason {
                    self.close_cause = Some(cause);
                }
                self.events.push_back(match reason {
                    DisconnectReason::Local(Reason::Left) => PlayerEvent::Left,
                    reason => PlayerEvent::Failed(reason.to_string()),
                });
            }
            _ => {}
        }
    }

    fn on_command(&mut self, role: Role, data: &[u8]) {
        let Some(referee) = &mut self.referee else { return };
        let Some(event) = referee.command(role, data) else { return };
        _ = self.node.broadcast(Bytes::copy_from_slice(&event));
        if referee.is_over() {
            referee.characters().for_each(|it| _ = self.node.lobby_mut().report(it));
            _ = self.node.finish(self.now);
        }
    }

    fn on_battle_event(&mut self, data: &[u8]) {
        self.has_played = true;
        match self.duel.as_mut().map(|duel| (duel.play(data), duel.is_over())) {
            Some((true, false)) => self.begin_round(),
            Some((true, true)) => self.stop_battle_timers(),
            _ => self.violation("a battle's event came out of order"),
        }
    }

    fn begin_round(&mut self) {
        self.start(Timer::Move, 20..200);
        self.timers.set(Timer::Abandon, self.now + BATTLE_PATIENCE);
    }

    fn stop_battle_timers(&mut self) {
        self.timers.clear(Timer::Move);
        self.timers.clear(Timer::Abandon);
    }

    fn fire(&mut self, timer: Timer) {
        match timer {
            Timer::Invite if self.is_frozen => {}
            Timer::Invite => {
                self.invite_somebody();
                self.start(Timer::Invite, 200..800);
            }
            Timer::Cancel(id) => _ = self.node.lobby_mut().cancel(id),
            Timer::Move => _ = self.node.command(vec![self.rng.random_range(0..MOVES)].into()),
            Timer::Abandon => _ = self.node.lobby_mut().end_battle(Reason::Abandoned),
        }
    }

    fn invite_somebody(&mut self) {
        let others = self.view.players.len().saturating_sub(1) as u32;
        if self.duel.is_none() && others > 0 {
            let mut players = self.view.players.keys().filter(|&&id| Some(id) != self.view.me);
            if let Some(&player) = players.nth(self.rng.random_range(0..others) as usize) {
                _ = self.node.lobby_mut().invite(player);
            }
        }
    }

    fn start(&mut self, timer: Timer, millis: std::ops::Range<u64>) {
        self.timers.set(timer, self.now + Duration::from_millis(self.rng.random_range(millis)));
    }

    fn violation(&mut self, what: &str) {
        self.events.push_back(PlayerEvent::Violation(what.into()));
    }
}

impl Node for Bot {
    type Event = PlayerEvent;

    fn handle(&mut self, now: Instant, input: NodeInput<'_>) {
        self.now = self.now.max(now);
        self.messages_received +=
            u64::from(matches!(input, NodeInput::Endpoint(_, Input::Data(..))));
        self.node.handle(now, input);
        self.take_events();
        while let Some(timer) = self.timers.pop_due(self.now) {
            self.fire(timer);
            self.take_events();
        }
    }

    fn poll_request(&mut self) -> Option<Request> {
        self.node.poll_request()
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<(Endpoint, Transmit)> {
        self.node.poll_transmit(now, buf)
    }

    fn poll_event(&mut self) -> Option<PlayerEvent> {
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        let work = Instant::earliest([self.node.poll_timeout(), self.timers.earliest()]);
        (!self.events.is_empty()).then_some(Instant::ZERO).or(work)
    }
}

impl Player for Bot {
    type Server = World;

    fn freeze(&mut self) {
        self.is_frozen = true;
    }

    fn leave(&mut self, now: Instant) {
        self.node.lobby_mut().disconnect(now);
        self.take_events();
    }

    fn messages_received(&self) -> u64 {
        self.messages_received
    }

    fn has_played(&self) -> bool {
        self.has_played
    }

    fn close_cause(&self) -> Option<CloseCause> {
        self.close_cause
    }

    fn difference_from(&self, world: &World) -> Option<String> {
        let (lobby, view) = (&world.lobby, &self.view);
        let Some(me) = view.me else { return Some("it is not logged in".into()) };
        let mut characters: Vec<_> = lobby.characters(me).iter().collect();
        characters.sort_by_key(|it| it.id);
        let checks = [
            (
                lobby.players().eq(view.players.iter().map(|(id, name)| (*id, &**name))),
                "another player list",
            ),
            (characters.into_iter().eq(view.characters.values()), "other characters"),
            (
                view.invitations.is_empty() && lobby.invitations(me).next().is_none(),
                "an open invitation",
            ),
            (self.duel.is_none() && lobby.battle(me).is_none(), "a battle that has not ended"),
        ];
        checks.into_iter().find(|(holds, _)| !holds).map(|(_, what)| format!("it has {what}"))
    }
}
