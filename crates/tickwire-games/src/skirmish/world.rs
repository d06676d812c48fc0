//! The server's loop: let players in, and play their steps.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::BytesMut;
use scene_sync::{
    ClientId, EntityId, RestoreError, SceneError, ServerConfig, ServerEvent as SceneEvent,
};
use tickwire_core::{Input, Instant, Machine, Transmit, Transport};

use super::journal::ServerJournal;
use super::schema::{Match, Phase, Player, schema};
use super::{referee, rules};
use crate::names::read_name;
use crate::ticked::MAX_QUEUED_EVENTS;
use crate::{Activity, Occupancy, Server, ServerEvent, Totals};

const SECOND: Duration = Duration::from_secs(1);

/// The game's server.
#[derive(Debug)]
pub struct World {
    pub(super) scene: scene_sync::Server,
    players: Vec<EntityId>,
    /// When the referee next counts a second.
    next_second: Instant,
    now: Instant,
    is_frozen: bool,
    totals: Totals,
    events: VecDeque<ServerEvent>,
    pub(super) journal: Option<ServerJournal>,
}

impl World {
    /// A lobby with no players, which steps at this interval: usually [`STEP_INTERVAL`](super::STEP_INTERVAL).
    pub fn new(config: ServerConfig, step_interval: Duration) -> Self {
        Self::around(scene_sync::Server::new(schema(), config.step_interval(step_interval)))
    }

    /// As [`new`](Self::new), going on from what [`save`](Server::save) gave.
    pub fn restore(
        now: Instant,
        config: ServerConfig,
        step_interval: Duration,
        saved: &[u8],
    ) -> Result<Self, RestoreError> {
        let config = config.step_interval(step_interval);
        scene_sync::Server::restore(now, schema(), config, saved).map(Self::around)
    }

    /// The scene, as the server has it.
    pub fn scene(&self) -> &scene_sync::Server {
        &self.scene
    }

    fn around(mut scene: scene_sync::Server) -> Self {
        referee::set_up(&mut scene).expect("the scene has the game's schema, and room");
        Self {
            players: scene.entities::<Player>().into_iter().map(|(id, _)| id).collect(),
            scene,
            next_second: Instant::ZERO,
            now: Instant::ZERO,
            is_frozen: false,
            totals: Totals::default(),
            events: VecDeque::new(),
            journal: None,
        }
    }

    /// When the next step is due. An empty field needs none.
    fn next_step_at(&self) -> Option<Instant> {
        self.scene.next_step_at().filter(|_| !self.is_frozen && !self.players.is_empty())
    }

    fn run_steps(&mut self) -> Result<(), SceneError> {
        while let Some(due) = self.next_step_at()
            && self.scene.poll_step(self.now)
        {
            for &player in &self.players {
                self.scene.play(player, Player::POSITION, |step, controls| {
                    self.totals.messages_received += u64::from(controls.is_some());
                    match &mut self.journal {
                        Some(journal) => journal.watch_step(self.now, step, controls),
                        None => rules::step(step, controls),
                    }
                })?;
            }
            if self.now >= self.next_second {
                self.next_second =
                    self.next_second.max(self.now.saturating_sub(SECOND / 2)) + SECOND;
                referee::pass_second(&mut self.scene)?;
            }
            // The first step after an empty spell was not waited for.
            let is_late = self.next_step_at() <= Some(self.now) && due < self.now;
            self.totals.late_ticks += u64::from(is_late && self.totals.messages_received > 0);
            self.totals.ticks += 1;
        }
        Ok(())
    }

    fn follow_events(&mut self) {
        while self.events.len() < MAX_QUEUED_EVENTS
            && let Some(event) = self.scene.poll_event()
        {
            let outcome = self.follow(event);
            self.report(outcome);
        }
    }

    fn follow(&mut self, event: SceneEvent) -> Result<(), SceneError> {
        match event {
            SceneEvent::Hello { client, credentials } => return self.admit(client, &credentials),
            SceneEvent::Call(call) => self.journal.iter_mut().for_each(|it| it.watch_call(&call)),
            SceneEvent::Despawned(gone) => self.players.retain(|&player| player != gone.entity()),
            SceneEvent::Disconnected { peer, reason, .. } => {
                self.events.push_back(ServerEvent::Left { peer, reason: reason.to_string() });
            }
            SceneEvent::Suspended { peer, reason, .. } => {
                self.events.push_back(ServerEvent::Suspended { peer, reason: reason.to_string() });
            }
            SceneEvent::Resumed { peer, .. } => {
                self.totals.resumed += 1;
                self.events.push_back(ServerEvent::Resumed(peer));
            }
            SceneEvent::Rejected { peer, reason } => {
                let reason = format!("refused: {reason}");
                self.events.push_back(ServerEvent::Left { peer, reason });
            }
            _ => {}
        }
        Ok(())
    }

    fn admit(&mut self, client: ClientId, credentials: &[u8]) -> Result<(), SceneError> {
        let name = match read_name(credentials) {
            Ok(name) => name,
            Err(reason) => return self.scene.kick(self.now, client, &reason),
        };
        let peer = self.scene.peer(client).ok_or(SceneError::NotConnected)?;
        self.scene.accept(client)?;
        self.players.push(referee::add_player(&mut self.scene, client, name.into())?);
        self.totals.joined += 1;
        self.events.push_back(ServerEvent::Joined { peer, name: name.into() });
        Ok(())
    }

    fn report(&mut self, outcome: Result<(), SceneError>) {
        if let Err(error) = outcome
            && self.events.len() < MAX_QUEUED_EVENTS
        {
            let text = format!("the scene differs from the game's: {error}");
            self.events.push_back(ServerEvent::Violation(text));
        }
    }
}

impl Machine for World {
    type Event = ServerEvent;

    fn transport(&self) -> Transport {
        self.scene.transport()
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.now = self.now.max(now);
        let is_timeout = input == Input::Timeout;
        self.scene.handle(self.now, input);
        self.follow_events();
        if is_timeout {
            let outcome = self.run_steps();
            self.report(outcome);
            self.follow_events();
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.follow_events();
        self.scene.poll_transmit(now, buf)
    }

    fn poll_event(&mut self) -> Option<ServerEvent> {
        self.follow_events();
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        let has_events = (!self.events.is_empty()).then_some(self.now);
        Instant::earliest([has_events, self.next_step_at(), self.scene.poll_timeout()])
    }
}

impl Server for World {
    fn freeze(&mut self) {
        self.is_frozen = true;
    }

    fn shut_down(&mut self, now: Instant) {
        self.is_frozen = true;
        self.scene.shut_down(now);
    }

    fn suspend(&mut self, now: Instant) {
        self.is_frozen = true;
        self.scene.suspend_all(now);
    }

    fn save(&self) -> Option<Vec<u8>> {
        Some(self.scene.save())
    }

    fn occupancy(&self) -> Occupancy {
        let is_playing = |(_, it): &(_, Match)| it.phase == Phase::Playing;
        let (players, suspended) = (self.scene.clients().count(), self.scene.suspended().len());
        let is_in_match = players + suspended > 0 && self.scene.entities().iter().any(is_playing);
        Occupancy { players, suspended, matches: is_in_match.into() }
    }

    fn totals(&self) -> Totals {
        self.totals
    }

    fn activity(&self) -> Vec<Activity> {
        // After a few seconds to get in, even one player on a bad link steers a tenth of the steps.
        let least = self.totals.ticks.saturating_sub(300) / 10;
        vec![Activity { name: "inputs", count: self.totals.messages_received, least }]
    }
}
