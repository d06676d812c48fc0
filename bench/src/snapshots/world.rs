//! Entities that drift and turn.

use std::f32::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const TICK_SECONDS: f32 = 1.0 / 60.0;
/// Where id, kind, position, velocity, rotation and health lie among an entity's words.
const FIELDS: [std::ops::Range<usize>; 6] = [0..1, 1..2, 2..5, 5..8, 8..12, 12..13];

#[derive(Clone, Copy)]
pub enum Layout {
    Padded,
    Unpadded,
    Columns,
}

/// Each tick 1 % of the entities despawn, and as many spawn.
#[derive(Clone, Copy)]
pub enum Churn {
    Packed,
    Slots,
}

pub struct World {
    rng: Xoshiro256PlusPlus,
    slots: Vec<Option<Entity>>,
    churn: Option<Churn>,
    population: usize,
    last_id: u32,
}

impl World {
    pub fn new(population: usize, churn: Option<Churn>) -> Self {
        let rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut world = Self { rng, slots: Vec::new(), churn, population, last_id: 0 };
        world.slots = (0..population).map(|_| Some(world.spawn())).collect();
        if let Some(Churn::Slots) = churn {
            world.slots.resize(population + population / 100, None);
        }
        world
    }

    /// Moves each entity with a chance of `percent` in 100.
    pub fn step(&mut self, percent: u32) {
        for entity in self.slots.iter_mut().flatten() {
            if self.rng.random_ratio(percent, 100) {
                entity.advance(&mut self.rng);
            }
        }
        if let Some(churn) = self.churn {
            self.replace_some(churn);
        }
    }

    pub fn snapshot(&self, layout: Layout) -> Vec<u8> {
        let records = self.slots.iter().map(|slot| slot.map_or([0; 16], Entity::words));
        let mut words = Vec::new();
        match layout {
            Layout::Padded => records.for_each(|record| words.extend(record)),
            Layout::Unpadded => records.for_each(|record| words.extend(&record[..13])),
            Layout::Columns => {
                for field in FIELDS {
                    records.clone().for_each(|record| words.extend(&record[field.clone()]));
                }
            }
        }
        words.into_iter().map(u32::to_le_bytes).collect::<Vec<_>>().into_flattened()
    }

    fn replace_some(&mut self, churn: Churn) {
        let free: Vec<_> = (0..self.slots.len()).filter(|&i| self.slots[i].is_none()).collect();
        let mut despawned = 0;
        while despawned < self.population / 100 {
            let slot = self.rng.random_range(0..self.slots.len());
            despawned += usize::from(self.slots[slot].take().is_some());
        }
        let vacant = match churn {
            Churn::Slots => free,
            Churn::Packed => {
                self.slots.retain(Option::is_some);
                self.slots.resize(self.population, None);
                (self.population - despawned..self.population).collect()
            }
        };
        for slot in vacant {
            self.slots[slot] = Some(self.spawn());
        }
    }

    fn spawn(&mut self) -> Entity {
        self.last_id += 1;
        Entity {
            id: self.last_id,
            kind: self.rng.random_range(0..8),
            position: [(); 3].map(|()| self.rng.random_range(-500.0..500.0)),
            velocity: [(); 3].map(|()| self.rng.random_range(-5.0..5.0)),
            heading: self.rng.random_range(0.0..TAU),
        }
    }
}

#[derive(Clone, Copy)]
struct Entity {
    id: u32,
    kind: u32,
    position: [f32; 3],
    velocity: [f32; 3],
    heading: f32,
}

impl Entity {
    fn advance(&mut self, rng: &mut Xoshiro256PlusPlus) {
        for (position, velocity) in self.position.iter_mut().zip(&mut self.velocity) {
            *velocity += rng.random_range(-0.1..0.1);
            *position += *velocity * TICK_SECONDS;
        }
        self.heading += rng.random_range(-0.1..0.1);
    }

    fn words(self) -> [u32; 16] {
        let (sin, cos) = (self.heading / 2.0).sin_cos();
        let (rotation, health) = ([0.0, sin, 0.0, cos], 100.0);
        let floats = self.position.into_iter().chain(self.velocity).chain(rotation).chain([health]);
        let mut words = [self.id, self.kind].into_iter().chain(floats.map(f32::to_bits));
        std::array::from_fn(|_| words.next().unwrap_or(0))
    }
}
