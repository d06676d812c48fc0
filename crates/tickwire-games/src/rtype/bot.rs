//! The scripted player, which also checks its session.
//!
//! It builds its table of entities from events alone, and reports an event that does not fit as a
//! violation. It also plays on the original server, whose wire leaves things unsaid. So it counts
//! itself in only once a position has come, and tracks whether its ship was killed: a silence after
//! that is the end of the game, and not a failure.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rtype_packets::{DecodeError, Dialect, EntityType, InputMask, Message, Op, Packet, Username};
use rtype_session::{
    Client, ClientConfig, ClientDisconnectReason, ClientEvent, ClientState, Entity, PeerError,
};
use tickwire_core::{Input, Instant, Peer};

use super::World;
use super::field::{Point, TICK};
use crate::ticked::{Ticked, impl_machine};
use crate::ticker::Ticker;
use crate::{Player, PlayerEvent};

/// Nearer than this to its target's row it stops steering, as it sees its own ship late.
const AIM_SLACK: f32 = 20.0;
/// It keeps to the left of this, to have time to aim.
const FORWARD_LIMIT: f32 = 700.0;
/// A ship that is back this soon did not die: the death was left over from the last game.
const LEFTOVER_DEATH: Duration = Duration::from_secs(1);

/// A scripted player. It wanders, lines up with the nearest enemy, and holds the fire key.
#[derive(Debug)]
pub struct Bot {
    session: Client,
    server: Peer,
    rng: Xoshiro256PlusPlus,
    ticker: Ticker,
    now: Instant,
    is_frozen: bool,
    stage: Stage,
    wander: InputMask,
    /// Built from events alone, as a game would.
    entities: BTreeMap<u32, (EntityType, Point)>,
    score: u32,
    fate: Fate,
    messages_received: u64,
    /// It has seen something move.
    has_played: bool,
    events: VecDeque<PlayerEvent>,
}

/// A server of the other dialect answers the login too. Only positions show that a game is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    LoggingIn,
    AwaitingPositions,
    Joined,
}

/// The original server takes a killed player's seat, and does not say when the game is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    Alive,
    ShipDied(Instant),
    OutOfHealth,
}

impl Bot {
    /// A player who starts to log in to `server` at `now`. `seed` decides how it wanders.
    pub fn new(
        now: Instant,
        seed: u64,
        config: ClientConfig,
        server: Peer,
        username: Username,
    ) -> Self {
        let mut session = Client::new(config);
        session.connect(now, server, username).expect("a new client can connect");
        Self {
            session,
            server,
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            ticker: Ticker::new(now, TICK),
            now,
            is_frozen: false,
            stage: Stage::LoggingIn,
            wander: InputMask::RIGHT,
            entities: BTreeMap::new(),
            score: 0,
            fate: Fate::Alive,
            messages_received: 0,
            has_played: false,
            events: VecDeque::new(),
        }
    }

    /// It may have none on the original server, which announces it only once and can kill it.
    fn ship(&self) -> Option<Point> {
        self.entities.get(&self.session.login()?.player_id).map(|&(_, at)| at)
    }

    fn choose_keys(&mut self) -> InputMask {
        if self.rng.random_ratio(1, 20) {
            let sideways = if self.rng.random() { InputMask::LEFT } else { InputMask::RIGHT };
            self.wander = sideways | InputMask(self.rng.random_range(0..=InputMask::DOWN.0));
        }
        let Some(ship) = self.ship() else { return self.wander | InputMask::SHOOT };

        let sideways = match ship.x {
            ..=0.0 => InputMask::RIGHT,
            FORWARD_LIMIT.. => InputMask::LEFT,
            _ => self.wander & (InputMask::LEFT | InputMask::RIGHT),
        };
        let enemy = EntityType::enemy(self.session.dialect());
        let offsets = (self.entities.values())
            .filter(|(entity_type, at)| *entity_type == enemy && at.x > ship.x)
            .map(|(_, at)| at.y - ship.y);
        let vertical = match offsets.min_by(|a, b| a.abs().total_cmp(&b.abs())) {
            None => self.wander & (InputMask::UP | InputMask::DOWN),
            Some(offset) if offset > AIM_SLACK => InputMask::DOWN,
            Some(offset) if offset < -AIM_SLACK => InputMask::UP,
            Some(_) => InputMask::NONE,
        };
        sideways | vertical | InputMask::SHOOT
    }

    /// Takes in an event, and says whether the protocol allows it.
    fn follow(&mut self, event: ClientEvent) -> bool {
        self.follow_fate(event);
        let was_killed = self.fate != Fate::Alive;
        match event {
            ClientEvent::LoggedIn(login) => {
                self.stage = Stage::AwaitingPositions;
                self.events.extend(login.round_trip.map(PlayerEvent::RoundTrip));
                true
            }
            ClientEvent::Spawned(entity) => !self.place(entity),
            ClientEvent::Moved(entity) => {
                self.has_played = true;
                self.place(entity)
            }
            ClientEvent::Died(entity) => self.entities.remove(&entity.id).is_some(),
            // The score falls only in a new game, which starts when no ship is left. Another
            // player's ship may then have this one's id.
            ClientEvent::Score(score) => {
                std::mem::replace(&mut self.score, score) < score
                    || was_killed
                    || self.ship().is_none()
            }
            // A later release may add opcodes, and the original server does send wild positions.
            ClientEvent::Error(error) => matches!(
                error,
                PeerError::Malformed(DecodeError::UnknownOpcode { .. })
                    | PeerError::NotFinite { .. }
            ),
            ClientEvent::Disconnected { reason } => {
                self.events.push_back(match reason {
                    ClientDisconnectReason::Left => PlayerEvent::Left,
                    ClientDisconnectReason::IdleTimeout
                        if was_killed && self.stage == Stage::Joined =>
                    {
                        PlayerEvent::Left
                    }
                    reason if self.stage == Stage::AwaitingPositions => {
                        PlayerEvent::Failed(format!(
                            "{reason} after the login; it may speak the {} dialect",
                            self.session.dialect().other()
                        ))
                    }
                    reason => PlayerEvent::Failed(reason.to_string()),
                });
                true
            }
            _ => true,
        }
    }

    fn follow_fate(&mut self, event: ClientEvent) {
        let is_own = |id| self.session.login().is_some_and(|login| login.player_id == id);
        // In the other dialect nobody is killed, and a ship's death is how a kick looks.
        let can_be_killed = self.session.dialect() == Dialect::Released;
        self.fate = match (self.fate, event) {
            (Fate::Alive, ClientEvent::Died(ship)) if is_own(ship.id) && can_be_killed => {
                Fate::ShipDied(self.now)
            }
            (Fate::ShipDied(at), ClientEvent::Spawned(ship))
                if is_own(ship.id) && self.now - at < LEFTOVER_DEATH =>
            {
                Fate::Alive
            }
            (_, ClientEvent::Message(Message::HealthUpdate { entity_id, current_health, .. }))
                if is_own(entity_id) && current_health <= 0.0 =>
            {
                Fate::OutOfHealth
            }
            (fate, _) => fate,
        };
    }

    /// Says whether the entity was known.
    fn place(&mut self, Entity { id, entity_type, x, y, .. }: Entity) -> bool {
        self.entities.insert(id, (entity_type, Point { x, y })).is_some()
    }
}

impl_machine!(Bot, PlayerEvent);

impl Ticked for Bot {
    type SessionEvent = ClientEvent;

    fn observe(&mut self, input: &Input<'_>) {
        let Input::Data(peer, bytes) = input else { return };
        if *peer != self.server {
            return;
        }
        self.messages_received += 1;
        if self.stage == Stage::AwaitingPositions
            && self.session.state() == ClientState::Playing
            && Packet::decode(self.session.dialect(), bytes)
                .is_ok_and(|packet| packet.message.op() == Op::EntityPos)
        {
            self.stage = Stage::Joined;
            self.events.push_back(PlayerEvent::Joined);
        }
    }

    fn on_session_event(&mut self, event: ClientEvent) {
        if !self.follow(event) {
            self.events.push_back(PlayerEvent::Violation(format!("unexpected {event:?}")));
        }
    }

    fn is_ticking(&self) -> bool {
        !self.is_frozen && self.session.state() == ClientState::Playing
    }

    fn tick(&mut self) {
        let keys = self.choose_keys();
        // With a full queue the step is skipped, as if it were lost.
        _ = self.session.send_input(self.now, keys);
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

    fn difference_from(&self, world: &World) -> Option<String> {
        if self.session.state() != ClientState::Playing {
            return Some("it is not in the game".into());
        }
        let (seen, real) = (&self.entities, world.entities());
        if let Some(id) = seen.keys().chain(real.keys()).find(|id| seen.get(id) != real.get(id)) {
            let (seen, real) = (seen.get(id), real.get(id));
            return Some(format!("entity {id} is {seen:?} here, and {real:?} on the server"));
        }
        (self.score != world.score()).then(|| {
            format!("the score is {} here, and {} on the server", self.score, world.score())
        })
    }
}
