//! The rules: what moves, what hits what, and what it scores.
//!
//! A ship moves and fires as each input arrives, while missiles and enemies move in the tick. The
//! field keeps its own positions beside the session's table. So bots are compared with what the
//! game meant, and a missile or an enemy that the session has lost shows as an error.

use std::collections::BTreeMap;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rtype_packets::{EntityType, InputMask};
use rtype_session::{Server, ServerError};
use tickwire_core::Instant;

pub(super) const TICK: Duration = Duration::from_millis(32);
pub(super) const MAP_SIZE: (u16, u16) = (1920, 1080);

// Ships behave as on the original server.
const SHIP_STEP: f32 = 4.8;
const SHIP_LIMIT: Point = Point { x: 1800.0, y: 1000.0 };
const RELOAD: Duration = Duration::from_millis(250);

const MUZZLE: f32 = 60.0;
const MISSILE_STEP: f32 = 40.0;
const ENEMY_STEP: f32 = -10.0;
const ENEMY_INTERVAL: Duration = Duration::from_millis(1500);
/// Twice this is more than a missile and an enemy close in a tick, so that none slips through.
const HIT_RANGE: f32 = 40.0;
const POINTS_A_KILL: u32 = 100;

/// What the players should see. Each method tells the session what it changes.
#[derive(Debug)]
pub(super) struct Field {
    rng: Xoshiro256PlusPlus,
    ships: BTreeMap<u32, Ship>,
    missiles: BTreeMap<u32, Point>,
    enemies: BTreeMap<u32, Point>,
    pub(super) score: u32,
    pub(super) moves: u64,
    pub(super) shots: u64,
    pub(super) kills: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Point {
    pub(super) x: f32,
    pub(super) y: f32,
}

#[derive(Debug)]
struct Ship {
    at: Point,
    joined: Instant,
    loaded_at: Instant,
    next_enemy_at: Instant,
}

impl Field {
    pub(super) fn new(seed: u64) -> Self {
        Self {
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            ships: BTreeMap::new(),
            missiles: BTreeMap::new(),
            enemies: BTreeMap::new(),
            score: 0,
            moves: 0,
            shots: 0,
            kills: 0,
        }
    }

    pub(super) fn has_ship(&self, id: u32) -> bool {
        self.ships.contains_key(&id)
    }

    pub(super) fn ships_older_than(&self, now: Instant, age: Duration) -> usize {
        self.ships.values().filter(|ship| now - ship.joined > age).count()
    }

    pub(super) fn entities(&self, session: &Server) -> BTreeMap<u32, (EntityType, Point)> {
        let all = |bodies: &BTreeMap<u32, Point>, entity_type| {
            bodies.iter().map(|(&id, &at)| (id, (entity_type, at))).collect::<Vec<_>>()
        };
        (self.ships.iter().map(|(&id, ship)| (id, (EntityType::PLAYER, ship.at))))
            .chain(all(&self.missiles, EntityType::missile(session.dialect())))
            .chain(all(&self.enemies, EntityType::enemy(session.dialect())))
            .collect()
    }

    pub(super) fn add_ship(&mut self, session: &mut Server, now: Instant, id: u32) {
        // Five rows fit on the map; the sixth player starts at the top again.
        let at = Point { x: 100.0, y: 200.0 * ((id - 1) % 5 + 1) as f32 };
        self.ships.insert(id, Ship { at, joined: now, loaded_at: now, next_enemy_at: now });
        // This fails only if the player has left already, which the next event says.
        _ = session.spawn_ship(id, at.x, at.y);
    }

    /// The session has killed the ship itself.
    pub(super) fn remove_ship(&mut self, id: u32) {
        self.ships.remove(&id);
    }

    /// Starts a new game, if the last player has gone.
    pub(super) fn reset_if_empty(&mut self, session: &mut Server) -> Result<(), ServerError> {
        if !self.ships.is_empty() {
            return Ok(());
        }
        self.score = 0;
        session.set_score(0);
        let bodies = [&mut self.missiles, &mut self.enemies].map(std::mem::take);
        bodies.iter().flat_map(BTreeMap::keys).try_for_each(|&id| session.kill(id))
    }

    pub(super) fn step(&mut self, session: &mut Server, now: Instant, id: u32, keys: InputMask) {
        let Some(ship) = self.ships.get_mut(&id) else { return };
        let held = |key| if keys.contains(key) { SHIP_STEP } else { 0.0 };
        let (dx, dy) = (
            held(InputMask::RIGHT) - held(InputMask::LEFT),
            held(InputMask::DOWN) - held(InputMask::UP),
        );
        let to = Point {
            x: (ship.at.x + dx).clamp(0.0, SHIP_LIMIT.x),
            y: (ship.at.y + dy).clamp(0.0, SHIP_LIMIT.y),
        };
        self.moves += u64::from(to != ship.at);
        ship.at = to;

        let muzzle = Point { x: to.x + MUZZLE, y: to.y };
        if keys.contains(InputMask::SHOOT)
            && now >= ship.loaded_at
            && let Ok(missile) =
                session.spawn(EntityType::missile(session.dialect()), muzzle.x, muzzle.y)
        {
            ship.loaded_at = now + RELOAD;
            self.missiles.insert(missile, muzzle);
            self.shots += 1;
        }
    }

    /// Ships are published once a tick, so that a fast sender does not multiply everyone's traffic.
    pub(super) fn publish_ships(&self, session: &mut Server) {
        for (&id, ship) in &self.ships {
            // This fails only if the player has left already, which the next event says.
            _ = session.move_to(id, ship.at.x, ship.at.y);
        }
    }

    pub(super) fn tick(&mut self, session: &mut Server, now: Instant) -> Result<(), ServerError> {
        self.publish_ships(session);
        fly(session, &mut self.missiles, MISSILE_STEP)?;
        fly(session, &mut self.enemies, ENEMY_STEP)?;
        self.resolve_hits(session)?;
        self.send_enemies(session, now);
        Ok(())
    }

    fn resolve_hits(&mut self, session: &mut Server) -> Result<(), ServerError> {
        let mut hits = Vec::new();
        self.missiles.retain(|&missile, at| {
            let is_hit =
                |enemy: &Point| (enemy.x - at.x).abs().max((enemy.y - at.y).abs()) <= HIT_RANGE;
            let Some((&enemy, _)) = self.enemies.iter().find(|(_, enemy)| is_hit(enemy)) else {
                return true;
            };
            self.enemies.remove(&enemy);
            hits.push((missile, enemy));
            false
        });
        for (missile, enemy) in hits {
            session.kill(missile)?;
            session.kill(enemy)?;
            self.kills += 1;
            self.score = self.score.saturating_add(POINTS_A_KILL);
        }
        session.set_score(self.score);
        Ok(())
    }

    /// Enemies come in each ship's row, so that a player who only shoots still scores.
    fn send_enemies(&mut self, session: &mut Server, now: Instant) {
        for ship in self.ships.values_mut().filter(|ship| now >= ship.next_enemy_at) {
            ship.next_enemy_at = now + ENEMY_INTERVAL;
            let y = (ship.at.y + self.rng.random_range(-20.0..20.0)).clamp(0.0, SHIP_LIMIT.y);
            let at = Point { x: MAP_SIZE.0.into(), y };
            if let Ok(enemy) = session.spawn(EntityType::enemy(session.dialect()), at.x, at.y) {
                self.enemies.insert(enemy, at);
            }
        }
    }
}

/// Moves each body along x, and kills those that leave the map.
fn fly(
    session: &mut Server,
    bodies: &mut BTreeMap<u32, Point>,
    step: f32,
) -> Result<(), ServerError> {
    let mut outcome = Ok(());
    bodies.retain(|&id, at| {
        at.x += step;
        let stays = (0.0..=MAP_SIZE.0.into()).contains(&at.x);
        outcome =
            outcome.and(if stays { session.move_to(id, at.x, at.y) } else { session.kill(id) });
        stays
    });
    outcome
}
