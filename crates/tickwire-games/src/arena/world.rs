//! The server, which joins the session to the rules in `field`.
//!
//! Inputs and shots go to the field as their events come. Each tick of a match records every pose,
//! so that the session can rewind a shot, and then sends one snapshot for all. The world also
//! counts the ticks in which players could have moved or fought. The least activity that it expects
//! follows from those, so time in the lobby does not count against a run.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use arena_session::discovery::Status;
use arena_session::{
    ClientId, Kill, Particle, Phase, Pose, SendError, ServerConfig, ServerEvent as SessionEvent,
    Shot, room,
};
use tickwire_core::session::SessionServer;
use tickwire_core::{Input, Instant, Seq};

use super::bot::FULL_PACE_PLAYERS;
use super::diagnostics::{Diagnostic, Subject};
use super::field::Field;
use super::history::History;
use super::layout::{Controls, TICK};
use crate::presence::Presence;
use crate::ticked::{Ticked, impl_machine};
use crate::ticker::Ticker;
use crate::{Activity, Occupancy, Server, ServerEvent, Totals};

/// On a bad link a player may need this long to hear that the match has begun.
const WARM_UP_TICKS: u32 = 90;
/// Ten seconds of rows for 200 players.
const MAX_DIAGNOSTICS: usize = 65_536;

/// The game's server.
#[derive(Debug)]
pub struct World {
    pub(super) session: arena_session::Server,
    field: Field,
    ticker: Ticker,
    now: Instant,
    /// The tick of the newest snapshot. It stands still between matches.
    tick: u32,
    /// The newest snapshot before this match.
    pub(super) match_began_after: u32,
    pub(super) snapshot: Vec<u8>,
    pub(super) history: History,
    members: BTreeMap<ClientId, Member>,
    chats: u64,
    matches: u64,
    exposure: Exposure,
    presence: Presence,
    is_frozen: bool,
    is_shut_down: bool,
    totals: Totals,
    diagnostics: Vec<Diagnostic>,
    dropped_diagnostics: u64,
    events: VecDeque<ServerEvent>,
}

#[derive(Debug)]
struct Member {
    last_input: Option<Seq>,
    kills_before: u64,
    chats_before: u64,
    /// The newest snapshot before it joined.
    tick_before: u32,
}

/// Ticks in which the game had the chance to show each activity.
#[derive(Debug, Default)]
struct Exposure {
    lobby: u64,
    playing: u64,
    /// Summed over the players.
    running: u64,
    /// Summed over as many players as shoot at full pace, when there is someone to shoot.
    fighting: u64,
}

impl World {
    /// Long enough for many kills, and short enough to watch a whole match.
    pub const DEFAULT_MATCH_LENGTH: Duration = Duration::from_secs(12);

    /// An empty game that starts at `now`. `seed` decides where players appear.
    pub fn new(now: Instant, seed: u64, config: ServerConfig, match_length: Duration) -> Self {
        Self {
            session: arena_session::Server::new(config.match_length(match_length)),
            field: Field::new(seed),
            ticker: Ticker::new(now, TICK),
            now,
            tick: 0,
            match_began_after: 0,
            snapshot: Vec::new(),
            history: History::default(),
            members: BTreeMap::new(),
            chats: 0,
            matches: 0,
            exposure: Exposure::default(),
            presence: Presence::default(),
            is_frozen: false,
            is_shut_down: false,
            totals: Totals::default(),
            diagnostics: Vec::new(),
            dropped_diagnostics: 0,
            events: VecDeque::new(),
        }
    }

    /// What a discovery response says of it.
    pub fn status(&self) -> Status {
        self.session.status()
    }

    /// Takes the rows made while the host player has diagnostics running. At most 65,536 wait.
    pub fn take_diagnostics(&mut self) -> impl ExactSizeIterator<Item = Diagnostic> {
        self.diagnostics.drain(..)
    }

    /// How many rows were lost because too many were waiting.
    pub fn dropped_diagnostics(&self) -> u64 {
        self.dropped_diagnostics
    }

    /// How many kills and chat messages a player has been sent.
    pub(super) fn told(&self, client: ClientId) -> Option<(u64, u64)> {
        let member = self.members.get(&client)?;
        Some((self.field.kills - member.kills_before, self.chats - member.chats_before))
    }

    /// How many snapshots have been made for a player since the one of this tick.
    pub(super) fn snapshots_since(&self, client: ClientId, tick: Option<u32>) -> Option<u32> {
        Some(self.tick.wrapping_sub(tick.unwrap_or(self.members.get(&client)?.tick_before)))
    }

    fn is_playing(&self) -> bool {
        self.session.room().phase() == Phase::Playing
    }

    /// Takes in an event, or says which promise of the session it breaks.
    fn follow(&mut self, event: SessionEvent) -> Result<(), String> {
        match event {
            SessionEvent::Joined { peer, client, entity_id, name, .. } => {
                let (kills_before, chats_before) = (self.field.kills, self.chats);
                let member =
                    Member { last_input: None, kills_before, chats_before, tick_before: self.tick };
                if self.members.insert(client, member).is_some() {
                    return Err(format!("client {client} joined twice"));
                }
                self.totals.joined += 1;
                self.presence.join(peer);
                self.field.add(client, entity_id);
                self.events.push_back(ServerEvent::Joined { peer, name });
            }
            SessionEvent::Room(room::Event::Phase(Phase::Playing)) => {
                self.matches += 1;
                self.match_began_after = self.tick;
                self.field.start_match();
                self.members.values_mut().for_each(|member| member.last_input = None);
            }
            SessionEvent::Input { client, tick, input, .. } => {
                let member = self.members.get_mut(&client).ok_or("input from a stranger")?;
                let last = member.last_input.replace(Seq(tick));
                if last.is_some_and(|last| !Seq(tick).is_after(last)) {
                    return Err(format!("input {tick} of client {client} came out of order"));
                }
                if !self.is_frozen {
                    self.field.steer(client, tick, Controls::read(&input));
                }
            }
            SessionEvent::Shot(shot) if !self.is_frozen && self.is_playing() => {
                self.shoot(shot).map_err(|error| format!("a kill was refused: {error}"))?;
            }
            SessionEvent::Chat { .. } => self.chats += 1,
            // It is refused only if the speaker has gone since.
            SessionEvent::Voice(frame) if self.is_playing() => {
                _ = self.session.relay_voice(&frame, self.field.within_earshot(frame.speaker));
            }
            SessionEvent::Voice(frame) => {
                _ = self.session.relay_voice(&frame, self.members.keys().copied());
            }
            SessionEvent::Disconnected { peer, client, reason, .. } => {
                self.events.push_back(ServerEvent::Left { peer, reason: reason.to_string() });
                if let Some(client) = client {
                    self.presence.leave(peer);
                    self.field.remove(client);
                    self.members.remove(&client).ok_or("a stranger left")?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn shoot(&mut self, shot: Shot) -> Result<(), SendError> {
        let rewound = self.session.poses_at(shot.rewound_tick);
        let Some((report, is_fatal)) = self.field.shoot(&shot, rewound) else { return Ok(()) };
        self.record(Subject::Shot { shot, is_hit: report.hit.is_some() });
        // It is refused only if the shooter has gone since.
        _ = self.session.send_shot_report(shot.shooter, &report);
        if let Some(position) = report.hit.filter(|_| is_fatal) {
            let burst = Particle { position, direction: report.direction, ..Particle::default() };
            self.session.send_particle(&burst)?;
            self.session.send_kill(Kill { killer: shot.shooter, victim: shot.target, cause: 0 })?;
        }
        Ok(())
    }

    /// A frozen world still sends snapshots: a client with no extension recovers only by them. Its
    /// match does not end, or a client that is stuck would have nothing left to differ in.
    fn play_tick(&mut self) -> Result<(), SendError> {
        self.tick = self.tick.wrapping_add(1);
        if self.is_frozen {
            self.session.hold_match()?;
        } else {
            self.field.tick(self.tick);
        }
        for slot in self.field.slots() {
            let pose = Pose::new(slot.at.in_metres(), slot.clips(self.tick));
            // It is refused only for a player whose leaving is among the events still to come.
            _ = self.session.record_pose(slot.client, self.tick, pose);
        }
        if self.session.is_recording() {
            let slots: Vec<_> = self.field.slots().collect();
            slots.into_iter().for_each(|slot| self.record(Subject::Physics(slot)));
        }
        self.snapshot.clear();
        self.field.write_snapshot(self.tick, &mut self.snapshot);
        self.history.add(self.tick, &self.snapshot);
        self.session.send_snapshot(self.tick, &self.snapshot)
    }

    fn count_exposure(&mut self) {
        let (players, exposure) = (self.members.len() as u64, &mut self.exposure);
        match self.session.room().phase() {
            _ if self.is_frozen || players == 0 => {}
            Phase::Lobby => exposure.lobby += 1,
            Phase::Playing if self.tick.wrapping_sub(self.match_began_after) > WARM_UP_TICKS => {
                exposure.playing += 1;
                exposure.running += players;
                exposure.fighting += u64::from(players > 1) * players.min(FULL_PACE_PLAYERS.into());
            }
            _ => {}
        }
    }

    fn record(&mut self, subject: Subject) {
        match self.session.is_recording() {
            true if self.diagnostics.len() == MAX_DIAGNOSTICS => self.dropped_diagnostics += 1,
            true => self.diagnostics.push(Diagnostic { tick: self.tick, subject }),
            false => {}
        }
    }
}

impl_machine!(World, ServerEvent);

impl Ticked for World {
    type SessionEvent = SessionEvent;

    fn observe(&mut self, input: &Input<'_>) {
        if let Input::Data(peer, _) = input {
            self.presence.hear(self.now, *peer);
        }
    }

    fn on_session_event(&mut self, event: SessionEvent) {
        let is_message = matches!(
            event,
            SessionEvent::Input { .. }
                | SessionEvent::Shot(_)
                | SessionEvent::Chat { .. }
                | SessionEvent::Voice(_)
        );
        self.totals.messages_received += u64::from(is_message);
        if let Err(text) = self.follow(event) {
            self.events.push_back(ServerEvent::Violation(text));
        }
    }

    fn is_ticking(&self) -> bool {
        !self.is_shut_down
    }

    fn tick(&mut self) {
        self.count_exposure();
        if !self.is_frozen {
            self.presence.tick(self.now, TICK);
        }
        if self.is_playing()
            && let Err(error) = self.play_tick()
        {
            let text = format!("a snapshot was refused: {error}");
            self.events.push_back(ServerEvent::Violation(text));
        }
    }
}

impl Server for World {
    fn freeze(&mut self) {
        self.is_frozen = true;
    }

    fn shut_down(&mut self, now: Instant) {
        self.now = self.now.max(now);
        self.is_shut_down = true;
        self.session.shut_down(self.now);
    }

    fn occupancy(&self) -> Occupancy {
        let matches = self.is_playing().into();
        Occupancy { players: self.session.member_count(), suspended: 0, matches }
    }

    fn totals(&self) -> Totals {
        Totals { ticks: self.ticker.ticks, late_ticks: self.ticker.late_ticks, ..self.totals }
    }

    fn activity(&self) -> Vec<Activity> {
        // About a fifth of what bots do on a clean link, so that a bad one passes.
        let Exposure { lobby, playing, running, fighting } = self.exposure;
        let least_chats = self.presence.least().max(playing / 180);
        vec![
            Activity { name: "matches", count: self.matches, least: lobby / 450 },
            Activity { name: "moves", count: self.field.moves, least: running / 8 },
            Activity { name: "shots", count: self.field.shots, least: fighting / 120 },
            Activity { name: "kills", count: self.field.kills, least: fighting / 750 },
            Activity { name: "chats", count: self.chats, least: least_chats },
        ]
    }
}
