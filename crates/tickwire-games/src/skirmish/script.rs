//! What stands in for a bot's hands.

use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use scene_sync::{EntityId, Instant};

use super::field::{direction, distance, is_blocked, moved, trace};
use super::schema::{Controls, Point};

/// A bot's aim is off by up to this much along each axis, so it hits about two times in three.
const WOBBLE: f32 = 0.7;

/// A bot holds its fire for this long after it starts to connect, while the others come in.
const TRUCE: Duration = Duration::from_secs(2);

/// What a bot's screen shows.
#[derive(Clone, Debug)]
pub(super) struct Screen {
    pub(super) own: Point,
    /// The other living players.
    pub(super) enemies: Vec<(EntityId, Point)>,
    pub(super) crate_at: Option<Point>,
}

#[derive(Debug)]
pub(super) struct Script {
    rng: Xoshiro256PlusPlus,
    controls: Controls,
    next_turn: Instant,
    next_shot: Instant,
}

impl Script {
    pub(super) fn new(now: Instant, seed: u64) -> Self {
        let rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        Self {
            rng,
            controls: Controls::default(),
            next_turn: Instant::ZERO,
            next_shot: now + TRUCE,
        }
    }

    /// The next step's controls. It looks at the screen only when it has something to decide.
    pub(super) fn controls(&mut self, now: Instant, look: impl Fn() -> Option<Screen>) -> Controls {
        self.controls = Controls { rifle: false, rocket: false, ..self.controls };
        if now >= self.next_turn.min(self.next_shot)
            && let Some(screen) = look()
        {
            if now >= self.next_turn {
                self.turn(&screen);
                self.next_turn = now + Duration::from_millis(self.rng.random_range(400..1600));
            }
            if now >= self.next_shot {
                self.shoot(&screen);
                self.next_shot = now + Duration::from_millis(self.rng.random_range(180..450));
            }
        }
        self.controls
    }

    fn turn(&mut self, screen: &Screen) {
        let near_crate = screen.crate_at.filter(|&at| distance(screen.own, at) < 9.0);
        if let Some(at) = near_crate.filter(|_| self.rng.random_ratio(1, 3)) {
            self.controls.heading = direction(screen.own, at).map(f32::round);
            return;
        }
        // One way in nine is to stand still.
        let ways = [(); 4].map(|()| [(); 2].map(|()| f32::from(self.rng.random_range(-1..=1i8))));
        let is_clear =
            |&way: &Point| (1..=4).all(|it| !is_blocked(moved(screen.own, way, it as f32), 0.5));
        self.controls.heading = ways.into_iter().find(is_clear).unwrap_or(ways[0]);
    }

    fn shoot(&mut self, screen: &Screen) {
        let is_in_sight =
            |&&(_, at): &&(EntityId, Point)| trace(screen.own, at, [((), at)]).1.is_some();
        let in_sight: Vec<_> = screen.enemies.iter().filter(is_in_sight).collect();
        let Some(&&(_, target)) = in_sight.choose(&mut self.rng) else { return };
        self.controls.aim = target.map(|it| it + self.rng.random_range(-WOBBLE..WOBBLE));
        self.controls.rocket = self.rng.random_ratio(1, 12);
        self.controls.rifle = !self.controls.rocket;
    }
}
