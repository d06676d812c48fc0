//! The server, which joins the session to the rules in `field`.
//!
//! It lets in each client whose hello is a fit name, and hands the other events to the field. The
//! field should ask only for what the scene allows, so an error from the session is reported as a
//! violation. Saving keeps only the session's scene, and a restored world rebuilds its field from
//! the entities in that.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use scene_sync::{ClientId, RestoreError, SceneError, ServerConfig, ServerEvent as SessionEvent};
use tickwire_core::session::SessionServer;
use tickwire_core::{Input, Instant};

use super::field::Field;
use super::rules::{TICK, schema};
use crate::names::read_name;
use crate::presence::Presence;
use crate::ticked::{Ticked, impl_machine};
use crate::ticker::Ticker;
use crate::{Activity, Occupancy, Server, ServerEvent, Totals};

/// On a bad link a player may need this long to get its avatar.
const WARM_UP: Duration = Duration::from_secs(5);

/// The game's server. It plays four bots of its own.
#[derive(Debug)]
pub struct World {
    pub(super) session: scene_sync::Server,
    field: Field,
    ticker: Ticker,
    now: Instant,
    is_frozen: bool,
    is_shut_down: bool,
    totals: Totals,
    joined_at: BTreeMap<ClientId, Instant>,
    /// Summed over the players, each from the end of its warm-up.
    played: Duration,
    /// The time for which any player was past its warm-up.
    occupied: Duration,
    presence: Presence,
    events: VecDeque<ServerEvent>,
}

impl World {
    /// A game with no players that starts at `now`. `seed` moves the bots.
    pub fn new(now: Instant, seed: u64, config: ServerConfig) -> Self {
        let mut session = scene_sync::Server::new(schema(), config);
        let field = Field::new(seed, &mut session).expect("an empty scene has room");
        Self::around(now, session, field)
    }

    /// As [`new`](Self::new), going on from what [`save`](Server::save) gave.
    pub fn restore(
        now: Instant,
        seed: u64,
        config: ServerConfig,
        saved: &[u8],
    ) -> Result<Self, RestoreError> {
        let session = scene_sync::Server::restore(now, schema(), config, saved)?;
        let field = Field::of(seed, &session);
        Ok(Self::around(now, session, field))
    }

    fn around(now: Instant, session: scene_sync::Server, field: Field) -> Self {
        Self {
            field,
            session,
            ticker: Ticker::new(now, TICK),
            now,
            is_frozen: false,
            is_shut_down: false,
            totals: Totals::default(),
            joined_at: BTreeMap::new(),
            played: Duration::ZERO,
            occupied: Duration::ZERO,
            presence: Presence::default(),
            events: VecDeque::new(),
        }
    }

    fn follow(&mut self, event: SessionEvent) -> Result<(), SceneError> {
        let (scene, field) = (&mut self.session, &mut self.field);
        match event {
            SessionEvent::Hello { client, credentials } => {
                return self.on_hello(client, &credentials);
            }
            SessionEvent::Changed { change, .. } => field.on_change(scene, &change)?,
            SessionEvent::Spawned(shield) => field.on_spawn(scene, &shield)?,
            SessionEvent::Call(call) if call.caller() == ClientId::SERVER => {
                return field.on_call(scene, &call, self.is_frozen);
            }
            SessionEvent::Call(call) => field.on_call(scene, &call, self.is_frozen)?,
            SessionEvent::Despawned(gone) => {
                field.on_despawn(&gone);
                return Ok(());
            }
            SessionEvent::Disconnected { client, peer, reason } => {
                self.joined_at.remove(&client);
                self.presence.leave(peer);
                self.events.push_back(ServerEvent::Left { peer, reason: reason.to_string() });
                return Ok(());
            }
            SessionEvent::Suspended { peer, reason, .. } => {
                self.presence.leave(peer);
                self.events.push_back(ServerEvent::Suspended { peer, reason: reason.to_string() });
                return Ok(());
            }
            SessionEvent::Resumed { peer, .. } => {
                self.totals.resumed += 1;
                self.events.push_back(ServerEvent::Resumed(peer));
                return Ok(());
            }
            SessionEvent::Rejected { peer, reason } => {
                let reason = format!("refused: {reason}");
                self.events.push_back(ServerEvent::Left { peer, reason });
                return Ok(());
            }
            // An honest player is refused too, until it hears of a handover.
            _ => return Ok(()),
        }
        self.totals.messages_received += 1;
        Ok(())
    }

    fn on_hello(&mut self, client: ClientId, data: &[u8]) -> Result<(), SceneError> {
        let name = match read_name(data) {
            Ok(name) => name,
            Err(reason) => return self.session.kick(self.now, client, &reason),
        };
        let peer = self.session.peer(client).ok_or(SceneError::NotConnected)?;
        self.session.accept(client)?;
        self.totals.joined += 1;
        self.joined_at.insert(client, self.now);
        self.presence.join(peer);
        self.events.push_back(ServerEvent::Joined { peer, name: name.into() });
        self.field.add_avatar(&mut self.session, client, name.into())
    }

    fn check(&mut self, outcome: Result<(), SceneError>) {
        if let Err(error) = outcome {
            let text = format!("the session's scene differs from the game's: {error}");
            self.events.push_back(ServerEvent::Violation(text));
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
        let outcome = self.follow(event);
        self.check(outcome);
    }

    fn is_ticking(&self) -> bool {
        !self.is_shut_down
    }

    fn tick(&mut self) {
        if self.is_frozen {
            return;
        }
        let outcome = self.field.tick(&mut self.session);
        self.check(outcome);
        let players = self.joined_at.values().filter(|&&at| self.now - at > WARM_UP).count();
        self.played += TICK * players as u32;
        self.occupied += TICK * u32::from(players > 0);
        self.presence.tick(self.now, TICK);
    }
}

impl Server for World {
    fn freeze(&mut self) {
        self.is_frozen = true;
    }

    fn shut_down(&mut self, now: Instant) {
        self.now = self.now.max(now);
        self.is_shut_down = true;
        self.session.shut_down(now);
    }

    fn suspend(&mut self, now: Instant) {
        self.now = self.now.max(now);
        self.is_shut_down = true;
        self.session.suspend_all(now);
    }

    fn save(&self) -> Option<Vec<u8>> {
        Some(self.session.save())
    }

    fn occupancy(&self) -> Occupancy {
        Occupancy::endless(self.session.member_count(), self.session.suspended().len())
    }

    fn totals(&self) -> Totals {
        Totals { ticks: self.ticker.ticks, late_ticks: self.ticker.late_ticks, ..self.totals }
    }

    fn activity(&self) -> Vec<Activity> {
        // A small part of what a clean link shows, so that a bad link or an unlucky seed passes.
        let (counts, seconds) = (self.field.counts, self.played.as_secs());
        let activity = |name, count, least| Activity { name, count, least };
        vec![
            activity("moves", counts.moves, self.presence.least().max(seconds * 3)),
            activity("hits", counts.hits, seconds / 15),
            activity("weapon switches", counts.weapon_switches, seconds / 30),
            activity("came into view", counts.came_into_view, seconds / 30),
            activity("went out of view", counts.went_out_of_view, seconds / 30),
            activity("handovers", counts.handovers, seconds / 60),
            activity("corrections", counts.corrections, seconds / 400),
            activity("inputs", counts.inputs, self.occupied.as_secs()),
            activity("requests", counts.requests, seconds / 60),
        ]
    }
}
