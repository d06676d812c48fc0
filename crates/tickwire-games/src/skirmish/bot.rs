//! A client's loop, with a [script](super::script) in place of a keyboard and no window.

use std::collections::VecDeque;
use std::time::Duration;

use scene_sync::{Client, ClientConfig, ClientEvent, ClientState, DisconnectReason, Redials};
use scene_sync::{EntityId, SceneError, Step};
use tickwire_core::{CloseCause, Input, Instant};

use super::journal::BotJournal;
use super::schema::{Player, schema};
use super::script::Script;
use super::view::View;
use super::{World, rules};
use crate::PlayerEvent;
use crate::ticked::{MAX_QUEUED_EVENTS, Ticked, impl_machine};
use crate::ticker::Ticker;

const FRAME: Duration = Duration::from_micros(16_667);
/// Enough to bridge two more lost packets, and too little to carry anyone far past a turn.
const EXTRAPOLATION: Duration = Duration::from_millis(70);
/// What a game must set, to be safe on a poor link, if its delay does not adapt.
const FIXED_DELAY: Duration = Duration::from_millis(150);

/// The settings of a skirmish client. Each packet carries two steps' inputs, which halves the
/// packets that a server must take in.
pub fn client_config() -> ClientConfig {
    ClientConfig::v2().send_interval(2 * rules::STEP_INTERVAL).extrapolation(EXTRAPOLATION)
}

/// Which of the library's mechanisms a [`Bot`] uses. Turn one off to see what it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mechanisms {
    /// Without it, others are drawn where the newest update has them.
    pub interpolation: bool,
    /// Without it, the timeline is a fixed 150 ms behind the updates.
    pub adaptive_delay: bool,
    /// Without it, the player is drawn where the server last had it.
    pub prediction: bool,
    /// Without it, inputs queue on the server, which takes one in each step. They are not predicted.
    pub pacing: bool,
    /// Without it, shots are judged by where the others are on the server.
    pub rewind: bool,
}

impl Default for Mechanisms {
    /// All of them.
    fn default() -> Self {
        Self {
            interpolation: true,
            adaptive_delay: true,
            prediction: true,
            pacing: true,
            rewind: true,
        }
    }
}

/// A scripted player. It runs about at 60 frames a second, and shoots at whom it sees.
#[derive(Debug)]
pub struct Bot {
    pub(super) session: Client,
    mechanisms: Mechanisms,
    script: Script,
    me: Option<EntityId>,
    ticker: Ticker,
    now: Instant,
    is_frozen: bool,
    messages_received: u64,
    has_played: bool,
    close_cause: Option<CloseCause>,
    events: VecDeque<PlayerEvent>,
    pub(super) journal: Option<BotJournal>,
}

impl Bot {
    /// A player who starts to connect at `now`. `seed` decides how it plays, and `config` is
    /// usually [`client_config`]. It must be for wire version 2.
    ///
    /// # Panics
    ///
    /// If `name` is over 64 KiB. The server refuses one of over 32 bytes.
    pub fn new(now: Instant, seed: u64, config: ClientConfig, name: &str) -> Self {
        Self::using(Mechanisms::default(), now, seed, config, name)
    }

    /// As [`new`](Self::new), with only some of the mechanisms.
    pub fn using(
        mechanisms: Mechanisms,
        now: Instant,
        seed: u64,
        mut config: ClientConfig,
        name: &str,
    ) -> Self {
        if !mechanisms.adaptive_delay {
            config = config.interpolation_delay(FIXED_DELAY);
        }
        Self {
            session: Client::new(now, schema(), config, name).expect("the name fits a hello"),
            mechanisms,
            script: Script::new(now, seed),
            me: None,
            ticker: Ticker::new(now, FRAME),
            now,
            is_frozen: false,
            messages_received: 0,
            has_played: false,
            close_cause: None,
            events: VecDeque::new(),
            journal: None,
        }
    }

    /// The scene, as this player has it.
    pub fn scene(&self) -> &Client {
        &self.session
    }

    fn frame(&mut self, me: EntityId) -> Result<(), SceneError> {
        self.session.set(me, Player::IS_READY, true)?;
        self.session.set(me, Player::WANTS_REWIND, self.mechanisms.rewind)?;
        let view = View { now: self.now, me, interpolates: self.mechanisms.interpolation };
        while self.session.poll_step(self.now) {
            let mut controls = self.script.controls(self.now, || view.screen(&self.session));
            if self.session.get(me, Player::HEALTH) == Some(0) {
                controls = Default::default();
            }
            let Mechanisms { prediction, pacing, .. } = self.mechanisms;
            let screen = self
                .journal
                .as_ref()
                .filter(|_| controls.rifle)
                .and_then(|_| view.screen(&self.session));
            if !pacing {
                self.session.send_input(me, Player::POSITION, controls)?;
                self.journal.iter_mut().for_each(|journal| journal.note_unpaced_input(self.now));
                continue;
            }
            self.session.play(me, Player::POSITION, controls, |step, controls| {
                let rules = |step: &mut Step<'_>| {
                    if prediction { rules::step(step, controls) } else { Ok(()) }
                };
                match &mut self.journal {
                    Some(journal) => {
                        journal.watch_step(self.now, step, controls, screen.as_ref(), rules)
                    }
                    None => rules(step),
                }
            })?;
        }
        self.journal.iter_mut().for_each(|journal| journal.watch_frame(&self.session, view));
        Ok(())
    }
}

impl_machine!(Bot, PlayerEvent);

impl Redials for Bot {
    fn poll_dial(&mut self) -> bool {
        self.session.poll_dial()
    }
}

impl Ticked for Bot {
    type SessionEvent = ClientEvent;

    fn observe(&mut self, input: &Input<'_>) {
        self.messages_received += u64::from(matches!(input, Input::Data(..)));
    }

    fn on_session_event(&mut self, event: ClientEvent) {
        let report = match event {
            ClientEvent::Spawned(_) | ClientEvent::Despawned(_) => {
                return self.me = self.session.owned::<Player>().next();
            }
            ClientEvent::Changed(_) => return self.has_played = true,
            ClientEvent::Connected(_) => PlayerEvent::Joined,
            ClientEvent::Suspended { reason } => PlayerEvent::Suspended(reason.to_string()),
            ClientEvent::Resumed => PlayerEvent::Resumed,
            ClientEvent::RoundTrip(trip) => PlayerEvent::RoundTrip(trip),
            ClientEvent::Disconnected { reason: DisconnectReason::Left } => PlayerEvent::Left,
            ClientEvent::Disconnected { reason } => {
                if let DisconnectReason::Transport(cause) = reason {
                    self.close_cause = Some(cause);
                }
                PlayerEvent::Failed(reason.to_string())
            }
            _ => return,
        };
        self.events.push_back(report);
    }

    fn is_ticking(&self) -> bool {
        !self.is_frozen && self.me.is_some() && self.session.state() == ClientState::Connected
    }

    fn tick(&mut self) {
        if let Some(me) = self.me
            && let Err(error) = self.frame(me)
            && error != SceneError::Full
            && self.events.len() < MAX_QUEUED_EVENTS
        {
            self.events.push_back(PlayerEvent::Violation(format!("a frame failed: {error}")));
        }
    }
}

impl crate::Player for Bot {
    type Server = World;

    fn freeze(&mut self) {
        self.is_frozen = true;
    }

    fn leave(&mut self, now: Instant) {
        self.now = self.now.max(now);
        self.session.disconnect(now);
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
        if self.me.is_none() || self.session.state() != ClientState::Connected {
            return Some("it is not in the game".into());
        }
        let describe = |it: scene_sync::Snapshot| (it.entity(), it.data());
        let ours: Vec<_> = self.session.snapshots().map(describe).collect();
        let theirs: Vec<_> = world.scene.snapshots().map(describe).collect();
        let first = (0..ours.len().max(theirs.len())).find(|&it| ours.get(it) != theirs.get(it))?;
        Some(format!("it has {:?}, and the server {:?}", ours.get(first), theirs.get(first)))
    }
}
