//! The server, which joins the session to the rules in `field`.
//!
//! It checks the session's events against the field's ships: a second join, or an input or a leave
//! with no ship, is a violation. The least activity that it expects grows with the time that
//! players have been in, less a warm-up for each.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use rtype_packets::{EntityType, Op, Packet};
use rtype_session::{ServerConfig, ServerError, ServerEvent as SessionEvent};
use tickwire_core::session::SessionServer;
use tickwire_core::{Input, Instant};

use super::field::{Field, MAP_SIZE, Point, TICK};
use crate::presence::Presence;
use crate::ticked::{Ticked, impl_machine};
use crate::ticker::Ticker;
use crate::{Activity, Occupancy, Server, ServerEvent, Totals};

/// On a bad link a player may need this long to hear that it has a seat.
const WARM_UP: Duration = Duration::from_secs(5);

/// The game's server.
#[derive(Debug)]
pub struct World {
    session: rtype_session::Server,
    field: Field,
    ticker: Ticker,
    now: Instant,
    is_frozen: bool,
    is_shut_down: bool,
    totals: Totals,
    /// Summed over the players, each from the end of its warm-up.
    played: Duration,
    presence: Presence,
    events: VecDeque<ServerEvent>,
}

impl World {
    /// An empty game that starts at `now`. `seed` places the enemies.
    pub fn new(now: Instant, seed: u64, config: ServerConfig) -> Self {
        Self {
            session: rtype_session::Server::new(config.map_size(MAP_SIZE.0, MAP_SIZE.1)),
            field: Field::new(seed),
            ticker: Ticker::new(now, TICK),
            now,
            is_frozen: false,
            is_shut_down: false,
            totals: Totals::default(),
            played: Duration::ZERO,
            presence: Presence::default(),
            events: VecDeque::new(),
        }
    }

    /// The team's score.
    pub fn score(&self) -> u32 {
        self.field.score
    }

    pub(super) fn entities(&self) -> BTreeMap<u32, (EntityType, Point)> {
        self.field.entities(&self.session)
    }

    fn check(&mut self, outcome: Result<(), ServerError>) {
        if let Err(error) = outcome {
            let text = format!("the session's table differs from the game's: {error}");
            self.events.push_back(ServerEvent::Violation(text));
        }
    }
}

impl_machine!(World, ServerEvent);

impl Ticked for World {
    type SessionEvent = SessionEvent;

    fn observe(&mut self, input: &Input<'_>) {
        // A repeated LOGIN shows that the answer has not arrived.
        if let Input::Data(peer, bytes) = input
            && Packet::decode(self.session.dialect(), bytes)
                .is_ok_and(|it| it.message.op() != Op::Login)
        {
            self.presence.hear(self.now, *peer);
        }
    }

    fn on_session_event(&mut self, event: SessionEvent) {
        match event {
            SessionEvent::Joined { player_id, .. } if self.field.has_ship(player_id) => {
                self.events.push_back(ServerEvent::Violation(format!("{player_id} joined twice")));
            }
            SessionEvent::Input { player_id, .. }
            | SessionEvent::Disconnected { player_id, .. }
                if !self.field.has_ship(player_id) =>
            {
                self.events.push_back(ServerEvent::Violation(format!("no session for {event:?}")));
            }
            SessionEvent::Joined { peer, player_id, username } => {
                self.totals.joined += 1;
                self.presence.join(peer);
                self.field.add_ship(&mut self.session, self.now, player_id);
                self.events.push_back(ServerEvent::Joined { peer, name: username.to_string() });
            }
            SessionEvent::Input { player_id, input_mask, .. } => {
                self.totals.messages_received += 1;
                if !self.is_frozen {
                    self.field.step(&mut self.session, self.now, player_id, input_mask);
                }
            }
            SessionEvent::Disconnected { peer, player_id, reason } => {
                self.presence.leave(peer);
                self.field.remove_ship(player_id);
                let outcome = self.field.reset_if_empty(&mut self.session);
                self.check(outcome);
                self.events.push_back(ServerEvent::Left { peer, reason: reason.to_string() });
            }
            SessionEvent::Rejected { peer, reason } => {
                let reason = format!("refused: {reason}");
                self.events.push_back(ServerEvent::Left { peer, reason });
            }
            _ => {}
        }
    }

    fn is_ticking(&self) -> bool {
        !self.is_shut_down
    }

    fn tick(&mut self) {
        if self.is_frozen {
            return;
        }
        let outcome = self.field.tick(&mut self.session, self.now);
        self.check(outcome);
        self.played += TICK * self.field.ships_older_than(self.now, WARM_UP) as u32;
        self.presence.tick(self.now, TICK);
    }
}

impl Server for World {
    fn freeze(&mut self) {
        self.is_frozen = true;
        self.field.publish_ships(&mut self.session);
    }

    fn shut_down(&mut self, now: Instant) {
        self.now = self.now.max(now);
        self.is_shut_down = true;
        self.session.shut_down(now);
    }

    fn occupancy(&self) -> Occupancy {
        Occupancy::endless(self.session.member_count(), 0)
    }

    fn totals(&self) -> Totals {
        Totals { ticks: self.ticker.ticks, late_ticks: self.ticker.late_ticks, ..self.totals }
    }

    fn activity(&self) -> Vec<Activity> {
        // About a fifth of what bots do on a clean link, so that a bad one passes.
        let seconds = self.played.as_secs();
        let least_moves = self.presence.least().max(seconds * 5);
        vec![
            Activity { name: "moves", count: self.field.moves, least: least_moves },
            Activity { name: "shots", count: self.field.shots, least: seconds * 3 / 4 },
            Activity { name: "kills", count: self.field.kills, least: seconds / 8 },
        ]
    }
}
