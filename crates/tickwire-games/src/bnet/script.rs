//! What a bot does, once it is in the world.

use std::time::Duration;

use bnet_proto::v2::{MasterVisualComponentSmsg, Vec3};
use bnet_session::{Client, Entities, SendError};
use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// How far from where it started a bot goes: into the next chunks, but not out of its friends' sight.
const ROAM: i64 = 24;
const MAX_STEPS: usize = 10;
/// With fewer in sight it slows down, which keeps thousands of scattered bots cheap.
const COMPANY: usize = 4;

#[derive(Debug)]
pub(super) struct Script {
    rng: Xoshiro256PlusPlus,
    turn: u64,
    home: Option<Vec3>,
    goal: Option<(i64, i64)>,
}

impl Script {
    pub(super) fn new(seed: u64) -> Self {
        Self { rng: Xoshiro256PlusPlus::seed_from_u64(seed), turn: 0, home: None, goal: None }
    }

    pub(super) fn has_acted(&self) -> bool {
        self.turn > 0
    }

    /// How long to wait before the next turn. After the first, it is long enough to finish a walk.
    pub(super) fn pause(&mut self, entities: &Entities) -> Duration {
        Duration::from_millis(self.rng.random_range(match entities.len() {
            _ if self.turn == 0 => 200..1_500,
            ..COMPANY => 5_000..15_000,
            _ => 2_000..3_500,
        }))
    }

    /// Takes one turn. Every other one is a walk.
    pub(super) fn act(
        &mut self,
        client: &mut Client,
        entities: &Entities,
        own_id: u64,
    ) -> Result<(), SendError> {
        let Some(here) = entities.get(own_id).and_then(|own| own.position()) else {
            return Ok(());
        };
        let players = entities.iter().filter(|&(entity_id, _)| entity_id != own_id).filter_map(
            |(entity_id, entity)| {
                Some((entity_id, &entity.get::<MasterVisualComponentSmsg>()?.name))
            },
        );
        let other = players.choose(&mut self.rng);
        self.turn += 1;
        match (self.turn % 6, other) {
            (1 | 3 | 5, _) => client.walk(self.path_from(here)),
            (4, Some((entity_id, _))) => client.attack(entity_id, 0, 1),
            (0, Some((_, name))) => client.whisper(name, "psst"),
            _ => client.say(&format!("hello from {}, {}", here.x, here.y)),
        }
    }

    /// The next leg towards its goal. It picks a new goal on arrival, and now and then anyway, in
    /// case something is in the way.
    fn path_from(&mut self, here: Vec3) -> Vec<Vec3> {
        let home = *self.home.get_or_insert(here);
        self.goal.take_if(|goal| *goal == (here.x, here.y) || self.rng.random_ratio(1, 8));
        let mut near = |centre: i64| centre.saturating_add(self.rng.random_range(-ROAM..=ROAM));
        let (x, y) = *self.goal.get_or_insert_with(|| (near(home.x), near(home.y)));
        let step = |from: &Vec3| {
            let next = Vec3 {
                x: from.x + x.cmp(&from.x) as i64,
                y: from.y + y.cmp(&from.y) as i64,
                ..*from
            };
            (next != *from).then_some(next)
        };
        std::iter::successors(step(&here), step).take(MAX_STEPS).collect()
    }
}
