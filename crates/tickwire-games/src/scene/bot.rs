//! The scripted player, which also checks its session.
//!
//! It keeps a `mirror` of the scene from events alone, and adds its own writes, which raise none.
//! An event that does not fit is a violation, such as an echo of its own write, or a grant of what
//! it already holds. To check convergence, the mirror is compared with what the server says that
//! this client should see.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use scene_sync::{
    Client, ClientConfig, ClientEvent, ClientState, DisconnectReason, EntityId, Redials, RequestId,
    SceneError, Spawn,
};
use tickwire_core::{CloseCause, Input, Instant};

use super::World;
use super::mirror::{Mirror, Thing};
use super::rules::{
    Avatar, Drone, Fired, Gait, Heal, Shield, Shoot, Steer, TICK, Weapon, direction, schema,
};
use crate::ticked::{MAX_QUEUED_EVENTS, Ticked, impl_machine};
use crate::ticker::Ticker;
use crate::{Player, PlayerEvent};

const HEAL_TIMEOUT: Duration = Duration::from_secs(5);

/// A scripted player. It runs about, shoots whom it sees, and calls its drones after it.
#[derive(Debug)]
pub struct Bot {
    session: Client,
    rng: Xoshiro256PlusPlus,
    gait: Gait,
    ticker: Ticker,
    now: Instant,
    is_frozen: bool,
    mirror: Mirror,
    avatar: Option<EntityId>,
    /// Whether, by its events, it has authority over its pose.
    can_move: bool,
    open_requests: BTreeSet<RequestId>,
    messages_received: u64,
    /// It has seen a property change.
    has_played: bool,
    close_cause: Option<CloseCause>,
    events: VecDeque<PlayerEvent>,
}

impl Bot {
    /// A player who starts to connect at `now`. `seed` decides how it plays.
    ///
    /// # Panics
    ///
    /// If `name` is over 64 KiB. The server refuses one of over 32 bytes.
    pub fn new(now: Instant, seed: u64, config: ClientConfig, name: &str) -> Self {
        Self {
            session: Client::new(now, schema(), config, name).expect("the name fits a hello"),
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            gait: Gait::default(),
            ticker: Ticker::new(now, TICK),
            now,
            is_frozen: false,
            mirror: Mirror::default(),
            avatar: None,
            can_move: false,
            open_requests: BTreeSet::new(),
            messages_received: 0,
            has_played: false,
            close_cause: None,
            events: VecDeque::new(),
        }
    }

    fn play(&mut self, me: EntityId) -> Result<(), SceneError> {
        let avatar = self.mirror.avatar_mut(me).ok_or(SceneError::UnknownEntity)?;
        if self.can_move {
            self.session.set(me, Avatar::POSE, self.gait.step(&mut self.rng, avatar.pose))?;
            // Its own writes raise no event. Read back, the value is rounded as it will be sent.
            avatar.pose = self.session.get(me, Avatar::POSE).ok_or(SceneError::UnknownEntity)?;
        }
        if self.rng.random_ratio(1, 90) {
            let weapon = Weapon::random(&mut self.rng);
            self.session.set(me, Avatar::WEAPON, weapon)?;
            avatar.weapon = weapon;
        }
        let here = avatar.pose.ground();
        if self.rng.random_ratio(1, 150) {
            self.open_requests.insert(self.session.request(self.now, me, Heal, HEAL_TIMEOUT)?);
        }
        if self.rng.random_ratio(1, 150) {
            match self.mirror.child_of(me) {
                Some(shield) => self.session.despawn(shield)?,
                None => {
                    _ = self
                        .open_requests
                        .insert(self.session.spawn(Spawn::new(Shield).parent(me))?)
                }
            }
        }
        if self.rng.random_ratio(1, 30) {
            self.shoot(me)?;
        }
        for (&id, entry) in &self.mirror.entities {
            if matches!(entry.thing, Thing::Drone(_))
                && Some(entry.owner) == self.session.id()
                && let Some(at) = self.session.predict(id, Drone::POSITION, Drone::step)
            {
                self.session.send_input(id, Drone::POSITION, Steer(direction(at, here)))?;
            }
        }
        Ok(())
    }

    fn shoot(&mut self, me: EntityId) -> Result<(), SceneError> {
        let others = (self.mirror.entities.iter())
            .filter(|&(&id, entry)| id != me && matches!(entry.thing, Thing::Avatar(_)));
        let pick = self.rng.random_range(0..others.clone().count().max(1) as u32);
        let Some((&target, _)) = others.into_iter().nth(pick as usize) else { return Ok(()) };
        self.session.call(me, Shoot { target })?;
        self.session.call(me, Fired)
    }

    /// Takes in an event, and says whether the protocol allows it.
    fn follow(&mut self, event: &ClientEvent) -> bool {
        let report = match event {
            ClientEvent::Spawned(spawned) => {
                if Some(spawned.owner()) == self.session.id() && spawned.get::<Avatar>().is_some() {
                    (self.avatar, self.can_move) = (Some(spawned.entity()), true);
                }
                return self.mirror.spawn(spawned);
            }
            ClientEvent::Despawned(gone) => {
                self.avatar.take_if(|me| *me == gone.entity());
                return self.mirror.despawn(gone.entity());
            }
            ClientEvent::Changed(change) => {
                self.has_played = true;
                let is_echo = Some(change.entity()) == self.avatar
                    && (change.get(Avatar::WEAPON).is_some()
                        || (self.can_move && change.get(Avatar::POSE).is_some()));
                return self.mirror.change(change) && !is_echo;
            }
            ClientEvent::Corrected(change) => {
                let is_held = self.can_move || change.get(Avatar::WEAPON).is_some();
                return self.mirror.change(change) && is_held;
            }
            ClientEvent::Granted(change) | ClientEvent::Revoked(change) => {
                let can_move = matches!(event, ClientEvent::Granted(_));
                let could_move = std::mem::replace(&mut self.can_move, can_move);
                return self.mirror.change(change) && could_move != can_move;
            }
            ClientEvent::OwnerChanged { entity, owner } => {
                return self.mirror.set_owner(*entity, *owner);
            }
            ClientEvent::Call(call) => {
                let owner = self.mirror.entities.get(&call.entity()).map(|entry| entry.owner);
                return owner == Some(call.caller()) && owner != self.session.id();
            }
            ClientEvent::Reply(reply) => return self.open_requests.remove(&reply.request()),
            ClientEvent::Connected(_) => PlayerEvent::Joined,
            ClientEvent::Suspended { reason } => PlayerEvent::Suspended(reason.to_string()),
            ClientEvent::Resumed => PlayerEvent::Resumed,
            ClientEvent::RoundTrip(trip) => PlayerEvent::RoundTrip(*trip),
            ClientEvent::Disconnected { reason: DisconnectReason::Left } => PlayerEvent::Left,
            ClientEvent::Disconnected { reason } => {
                if let DisconnectReason::Transport(cause) = *reason {
                    self.close_cause = Some(cause);
                }
                PlayerEvent::Failed(reason.to_string())
            }
            _ => return true,
        };
        self.events.push_back(report);
        true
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
        if !self.follow(&event) {
            self.events.push_back(PlayerEvent::Violation(format!("unexpected {event:?}")));
        }
    }

    fn is_ticking(&self) -> bool {
        !self.is_frozen && self.avatar.is_some() && self.session.state() == ClientState::Connected
    }

    fn tick(&mut self) {
        if let Some(me) = self.avatar
            && self.events.len() < MAX_QUEUED_EVENTS
            && let Err(error) = self.play(me)
            // With a full queue the rest of the step is skipped.
            && error != SceneError::Full
        {
            let text = format!("the session's scene differs from its events: {error}");
            self.events.push_back(PlayerEvent::Violation(text));
        }
    }
}

impl Player for Bot {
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
        match self.session.id() {
            Some(id) if self.session.state() == ClientState::Connected && self.avatar.is_some() => {
                self.mirror.difference_from(&Mirror::expected(&world.session, id))
            }
            _ => Some("it is not in the game".into()),
        }
    }
}
