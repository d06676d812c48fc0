//! The rules of the game, with no networking.
//!
//! A player moves as each input arrives, and not in the tick. Each move spends a step, and steps
//! are earned one a tick, so sending inputs faster gains no speed. A shot comes apart from its
//! input, so recent aims are kept by input tick until it does. Each player keeps one slot of the
//! snapshot, so that joins and leaves do not shift the others' bytes and swell the deltas.

use std::collections::{BTreeMap, VecDeque};

use arena_session::{Capsule, ClientId, Pose, Shot, ShotReport, Vec3};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::layout::{self, Controls, Point, Slot};

const HALF_WIDTH: i16 = 1_500;
/// Players appear within this of the centre along each axis, so within earshot of each other.
const SPAWN_RANGE: i16 = 700;
const EARSHOT: i64 = 2_000;
const MEDKIT_REACH: i64 = 60;
const STEP: i16 = 16;
const RADIUS_METRES: f32 = 0.5;
const HEIGHT_METRES: f32 = 1.8;
const FULL_HEALTH: u8 = 100;
const DAMAGE: u8 = 34;
const RELOAD_TICKS: u8 = 5;
const RESPAWN_TICKS: u8 = 60;
/// A player earns a step a tick, and may save this many for inputs that arrive together.
const MAX_SAVED_STEPS: u8 = 16;
/// As many as the session lets wait for their shots.
const MAX_AIMS: usize = 32;
/// All that a report can hold.
const MAX_CAPSULES: usize = 255;
/// The table grows by this many slots, since each change of length costs a keyframe.
const SLOT_BATCH: usize = 32;

#[derive(Debug)]
pub(super) struct Field {
    rng: Xoshiro256PlusPlus,
    fighters: BTreeMap<ClientId, Fighter>,
    /// Who has each slot of the snapshot.
    places: Vec<Option<ClientId>>,
    medkit: Point,
    pub(super) moves: u64,
    pub(super) shots: u64,
    pub(super) kills: u64,
}

#[derive(Debug)]
struct Fighter {
    slot: Slot,
    place: usize,
    steps: u8,
    /// Ticks until it can fire again or, if dead, until it comes back.
    wait: u8,
    /// Where it aimed in its recent inputs, by their ticks.
    aims: VecDeque<(u32, Point)>,
}

impl Field {
    pub(super) fn new(seed: u64) -> Self {
        Self {
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            fighters: BTreeMap::new(),
            places: Vec::new(),
            medkit: Point::default(),
            moves: 0,
            shots: 0,
            kills: 0,
        }
    }

    pub(super) fn slots(&self) -> impl ExactSizeIterator<Item = Slot> {
        self.fighters.values().map(|fighter| fighter.slot)
    }

    pub(super) fn add(&mut self, client: ClientId, entity_id: u32) {
        let place = entity_id as usize - 1;
        self.places.resize(self.places.len().max((place + 1).next_multiple_of(SLOT_BATCH)), None);
        self.places[place] = Some(client);
        self.fighters.insert(client, Fighter::new(client, place, &mut self.rng));
    }

    pub(super) fn remove(&mut self, client: ClientId) {
        if let Some(fighter) = self.fighters.remove(&client) {
            self.places[fighter.place] = None;
        }
    }

    pub(super) fn start_match(&mut self) {
        for (&client, fighter) in &mut self.fighters {
            *fighter = Fighter::new(client, fighter.place, &mut self.rng);
        }
    }

    pub(super) fn steer(&mut self, client: ClientId, tick: u32, controls: Controls) {
        let Some(Fighter { slot, steps, aims, .. }) = self.fighters.get_mut(&client) else {
            return;
        };
        if let Some(aim) = controls.aim {
            aims.truncate(MAX_AIMS - 1);
            aims.push_front((tick, aim));
        }
        let (east, north) = controls.heading();
        slot.is_running = (east, north) != (0, 0) && slot.health > 0 && *steps > 0;
        if slot.is_running {
            let walk = |from: i16, way: i16| (from + way * STEP).clamp(-HALF_WIDTH, HALF_WIDTH);
            slot.at = Point { x: walk(slot.at.x, east), y: walk(slot.at.y, north) };
            *steps -= 1;
            self.moves += 1;
        }
    }

    /// Fires from where the shooter is now, at the target as the shooter saw it. Also says whether
    /// the target died. `rewound` is everyone as they were at the shot's tick.
    pub(super) fn shoot(
        &mut self,
        shot: &Shot,
        rewound: impl Iterator<Item = (ClientId, Pose)>,
    ) -> Option<(ShotReport, bool)> {
        let shooter = self.fighters.get_mut(&shot.shooter)?;
        if let Some(&(_, aim)) = shooter.aims.iter().find(|(tick, _)| *tick == shot.input_tick) {
            shooter.slot.aim = aim;
        }
        let can_fire = shooter.wait == 0 && shooter.slot.health > 0;
        if can_fire {
            shooter.wait = RELOAD_TICKS;
            self.shots += 1;
        }
        let origin = shooter.slot.at.in_metres();
        let direction = direction(origin, shooter.slot.aim.in_metres());
        let seen = shot.accepted_pose().filter(|_| shot.target != shot.shooter);
        let hit = seen.filter(|_| can_fire).and_then(|it| ray_hit(origin, direction, it.position));
        let others = rewound.filter(|(client, _)| ![shot.shooter, shot.target].contains(client));
        let targets = seen.map(|pose| (shot.target, pose)).into_iter().chain(others);
        let capsules = targets.take(MAX_CAPSULES).map(capsule).collect();
        let report = ShotReport { input_tick: shot.input_tick, origin, direction, hit, capsules };
        Some((report, hit.is_some() && self.wound(shot.shooter, shot.target)))
    }

    pub(super) fn tick(&mut self, tick: u32) {
        // It sweeps the field from side to side.
        let sweep = (tick % 600) as i16;
        self.medkit = Point { x: (sweep - 300).abs() * 10 - HALF_WIDTH, y: 0 };
        for Fighter { slot, steps, wait, .. } in self.fighters.values_mut() {
            *steps = MAX_SAVED_STEPS.min(*steps + 1);
            *wait = wait.saturating_sub(1);
            if slot.health == 0 && *wait == 0 {
                (slot.health, slot.at) = (FULL_HEALTH, spawn_point(&mut self.rng));
            } else if slot.health > 0 && slot.at.distance_squared(self.medkit) < MEDKIT_REACH.pow(2)
            {
                slot.health = FULL_HEALTH;
            }
        }
    }

    pub(super) fn within_earshot(&self, of: ClientId) -> impl Iterator<Item = ClientId> {
        let speaker = self.fighters.get(&of).map(|fighter| fighter.slot.at);
        let is_near = move |slot: &Slot| {
            speaker.is_some_and(|at| at.distance_squared(slot.at) <= EARSHOT.pow(2))
        };
        self.slots().filter(is_near).map(|slot| slot.client)
    }

    pub(super) fn write_snapshot(&self, tick: u32, out: &mut Vec<u8>) {
        let slots = self.places.iter().map(|place| Some(self.fighters.get(&(*place)?)?.slot));
        layout::write_snapshot(tick, self.medkit, slots, out);
    }

    /// Says whether the target died of it.
    fn wound(&mut self, shooter: ClientId, target: ClientId) -> bool {
        let Some(victim) = self.fighters.get_mut(&target).filter(|it| it.slot.health > 0) else {
            return false;
        };
        victim.slot.health = victim.slot.health.saturating_sub(DAMAGE);
        if victim.slot.health > 0 {
            return false;
        }
        (victim.slot.deaths, victim.wait) = (victim.slot.deaths.saturating_add(1), RESPAWN_TICKS);
        self.kills += 1;
        self.fighters
            .entry(shooter)
            .and_modify(|it| it.slot.kills = it.slot.kills.saturating_add(1));
        true
    }
}

impl Fighter {
    fn new(client: ClientId, place: usize, rng: &mut Xoshiro256PlusPlus) -> Self {
        let (at, aim) = (spawn_point(rng), Point::default());
        let slot =
            Slot { client, health: FULL_HEALTH, is_running: false, at, aim, kills: 0, deaths: 0 };
        Self { slot, place, steps: MAX_SAVED_STEPS, wait: 0, aims: VecDeque::new() }
    }
}

fn spawn_point(rng: &mut Xoshiro256PlusPlus) -> Point {
    let mut coordinate = || rng.random_range(-SPAWN_RANGE..=SPAWN_RANGE);
    Point { x: coordinate(), y: coordinate() }
}

fn capsule((client, pose): (ClientId, Pose)) -> Capsule {
    let [x, y, _] = pose.position;
    Capsule { target: client.0, a: pose.position, b: [x, y, HEIGHT_METRES], radius: RADIUS_METRES }
}

fn direction(from: Vec3, to: Vec3) -> Vec3 {
    let (x, y) = (to[0] - from[0], to[1] - from[1]);
    let length = (x * x + y * y).sqrt();
    if length > 0.0 { [x / length, y / length, 0.0] } else { [1.0, 0.0, 0.0] }
}

/// The ray's nearest point to a player standing `at`, if that is inside the player.
fn ray_hit([x, y, _]: Vec3, [dx, dy, _]: Vec3, at: Vec3) -> Option<Vec3> {
    let along = ((at[0] - x) * dx + (at[1] - y) * dy).max(0.0);
    let nearest = [x + dx * along, y + dy * along, 0.0];
    let (off_x, off_y) = (at[0] - nearest[0], at[1] - nearest[1]);
    (off_x * off_x + off_y * off_y <= RADIUS_METRES * RADIUS_METRES).then_some(nearest)
}
