//! What happens on the server.
//!
//! The rules are chosen to use each part of the session. Owners move their own avatars, and the
//! server corrects one that leaves the field. A rocket takes authority over a pose away for a
//! while. Drones change owner in turn, and move only by inputs. Avatars start hidden, and each
//! player's view is reviewed every few ticks, staggered so that the reviews do not all fall in one.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use scene_sync::{
    Authority, Call, Change, ClientId, EntityId, SceneError, Server, Snapshot, Spawn,
};

use super::rules::{
    Avatar, Drone, FIELD_RADIUS, FULL_HEALTH, Fired, Gait, Heal, Pose, SIGHT, Shield, Shoot,
    Weapon, distance, random_point,
};

const BOTS: usize = 4;
const DRONES: usize = 3;
/// The lengths of things, in ticks.
const STUN: u64 = 20;
const DRONE_TURN: u64 = 90;
const VIEW_REVIEW: u64 = 10;
/// What is in view stays there for this many metres more, so that it does not flicker.
const SIGHT_SLACK: f32 = 3.0;

type Outcome = Result<(), SceneError>;

#[derive(Debug)]
pub(super) struct Field {
    rng: Xoshiro256PlusPlus,
    ticks: u64,
    fighters: BTreeMap<EntityId, Fighter>,
    drones: Vec<EntityId>,
    pub(super) counts: Counts,
}

#[derive(Debug)]
struct Fighter {
    owner: ClientId,
    at: [f32; 2],
    /// Only a bot's is used.
    gait: Gait,
    shield: Option<EntityId>,
    stunned_until: Option<u64>,
    /// The other avatars that its owner sees, sorted.
    sees: Vec<EntityId>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Counts {
    pub(super) moves: u64,
    pub(super) hits: u64,
    pub(super) weapon_switches: u64,
    pub(super) came_into_view: u64,
    pub(super) went_out_of_view: u64,
    pub(super) handovers: u64,
    pub(super) corrections: u64,
    pub(super) inputs: u64,
    pub(super) requests: u64,
}

impl Field {
    pub(super) fn new(seed: u64, scene: &mut Server) -> Result<Self, SceneError> {
        let mut field = Self::of(seed, scene);
        for number in 1..=BOTS {
            field.add_avatar(scene, ClientId::SERVER, format!("bot {number}"))?;
        }
        for _ in 0..DRONES {
            let position = random_point(&mut field.rng, FIELD_RADIUS / 2.0);
            field.drones.push(scene.spawn(Drone { position })?);
        }
        Ok(field)
    }

    /// Takes over what is in a scene. Whoever was stunned is so for the whole time again.
    pub(super) fn of(seed: u64, scene: &Server) -> Self {
        let avatars = scene.entities::<Avatar>();
        let fighter = |&(id, ref avatar): &(EntityId, Avatar)| {
            let owner = scene.owner(id).unwrap_or(ClientId::SERVER);
            let others = avatars.iter().map(|&(other, _)| other).filter(|&other| other != id);
            let is_stunned = scene.authority(id, Avatar::POSE) == Some(Authority::Server);
            let fighter = Fighter {
                owner,
                at: avatar.pose.ground(),
                gait: Gait::default(),
                shield: None,
                stunned_until: is_stunned.then_some(STUN),
                sees: others.filter(|&other| scene.is_visible(other, owner)).collect(),
            };
            (id, fighter)
        };
        let mut fighters: BTreeMap<_, _> = avatars.iter().map(fighter).collect();
        for (shield, _) in scene.entities::<Shield>() {
            if let Some(bearer) = scene.parent(shield).and_then(|it| fighters.get_mut(&it)) {
                bearer.shield = Some(shield);
            }
        }
        Self {
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            ticks: 0,
            fighters,
            drones: scene.entities::<Drone>().into_iter().map(|(id, _)| id).collect(),
            counts: Counts::default(),
        }
    }

    pub(super) fn add_avatar(
        &mut self,
        scene: &mut Server,
        owner: ClientId,
        name: String,
    ) -> Outcome {
        let (pose, is_bot) = (self.starting_pose(), owner == ClientId::SERVER);
        let avatar = Avatar { name, is_bot, pose, weapon: Weapon::Pistol, health: FULL_HEALTH };
        let id = scene.spawn(Spawn::new(avatar).owner(owner).hidden())?;
        let (at, gait, sees) = (pose.ground(), Gait::default(), Vec::new());
        self.fighters
            .insert(id, Fighter { owner, at, gait, shield: None, stunned_until: None, sees });
        if is_bot { Ok(()) } else { scene.set_visible(id, owner, true) }
    }

    /// Keeps a shield if it is an avatar's only one.
    pub(super) fn on_spawn(&mut self, scene: &mut Server, shield: &Snapshot) -> Outcome {
        match shield.parent().and_then(|parent| self.fighters.get_mut(&parent)) {
            Some(fighter) if fighter.shield.is_none() => fighter.shield = Some(shield.entity()),
            _ => scene.despawn(shield.entity())?,
        }
        Ok(())
    }

    pub(super) fn on_despawn(&mut self, gone: &Snapshot) {
        self.fighters.remove(&gone.entity());
        if gone.get::<Shield>().is_some()
            && let Some(fighter) = gone.parent().and_then(|parent| self.fighters.get_mut(&parent))
        {
            fighter.shield = None;
        }
    }

    pub(super) fn on_change(&mut self, scene: &mut Server, change: &Change) -> Outcome {
        self.counts.weapon_switches += u64::from(change.get(Avatar::WEAPON).is_some());
        let Some(pose) = change.get(Avatar::POSE) else { return Ok(()) };
        self.counts.moves += 1;
        if distance([0.0; 2], pose.ground()) > FIELD_RADIUS {
            self.counts.corrections += 1;
            return self.place(scene, change.entity(), pulled_back(pose));
        }
        self.fighters.entry(change.entity()).and_modify(|fighter| fighter.at = pose.ground());
        Ok(())
    }

    pub(super) fn on_call(&mut self, scene: &mut Server, call: &Call, is_frozen: bool) -> Outcome {
        let id = call.entity();
        if let Some(Shoot { target }) = call.get().filter(|_| !is_frozen) {
            self.shoot(scene, id, target)?;
        } else if let Some(Heal) = call.get() {
            self.counts.requests += 1;
            let health = scene.get(id, Avatar::HEALTH).ok_or(SceneError::UnknownEntity)?;
            if health == FULL_HEALTH || is_frozen {
                return scene.reply::<Heal>(call, Err("there is nothing to heal"));
            }
            let health = (health + 25).min(FULL_HEALTH);
            scene.set(id, Avatar::HEALTH, health)?;
            scene.reply::<Heal>(call, Ok(health))?;
        }
        Ok(())
    }

    pub(super) fn tick(&mut self, scene: &mut Server) -> Outcome {
        self.ticks += 1;
        let ids: Vec<_> = self.fighters.keys().copied().collect();
        for &id in &ids {
            let fighter = self.fighters.get_mut(&id).expect("it was just listed");
            if fighter.stunned_until.take_if(|until| *until <= self.ticks).is_some() {
                self.counts.handovers += u64::from(fighter.owner != ClientId::SERVER);
                scene.set_authority(id, Avatar::POSE, Authority::Owner)?;
            }
            if fighter.owner == ClientId::SERVER {
                self.play_bot(scene, id, &ids)?;
            } else if (self.ticks + u64::from(id.number())).is_multiple_of(VIEW_REVIEW) {
                self.review_view(scene, id)?;
            }
        }
        for (turn, &drone) in (0..).zip(&self.drones) {
            // Two a tick at most, to catch up after a gap.
            for _ in 0..2 {
                self.counts.inputs +=
                    u64::from(scene.apply_input(drone, Drone::POSITION, Drone::step)?);
            }
            if (self.ticks + turn * DRONE_TURN / DRONES as u64).is_multiple_of(DRONE_TURN) {
                let clients: Vec<_> = scene.clients().collect();
                let pick = self.rng.random_range(0..clients.len().max(1) as u32);
                let owner = clients.get(pick as usize).copied().unwrap_or(ClientId::SERVER);
                self.counts.handovers += u64::from(scene.owner(drone) != Some(owner));
                scene.set_owner(drone, owner)?;
            }
        }
        Ok(())
    }

    /// A bot acts through the same RPCs as a player.
    fn play_bot(&mut self, scene: &mut Server, id: EntityId, all: &[EntityId]) -> Outcome {
        let fighter = self.fighters.get_mut(&id).expect("the caller found it");
        if fighter.stunned_until.is_some() {
            return Ok(());
        }
        let pose = scene.get(id, Avatar::POSE).ok_or(SceneError::UnknownEntity)?;
        let pose = fighter.gait.step(&mut self.rng, pose);
        let is_inside = distance([0.0; 2], pose.ground()) <= FIELD_RADIUS;
        self.place(scene, id, if is_inside { pose } else { pulled_back(pose) })?;
        if self.rng.random_ratio(1, 90) {
            scene.set(id, Avatar::WEAPON, Weapon::random(&mut self.rng))?;
        }
        if self.rng.random_ratio(1, 20) {
            let target = all[self.rng.random_range(0..all.len() as u32) as usize];
            scene.call(id, Shoot { target })?;
            scene.call(id, Fired)?;
        }
        Ok(())
    }

    fn shoot(&mut self, scene: &mut Server, shooter: EntityId, target: EntityId) -> Outcome {
        let from = self.fighters.get(&shooter).ok_or(SceneError::UnknownEntity)?.at;
        let victim = self.fighters.get_mut(&target).filter(|_| target != shooter);
        let Some(victim) = victim.filter(|victim| distance(from, victim.at) <= SIGHT) else {
            return Ok(());
        };
        self.counts.hits += 1;
        if let Some(shield) = victim.shield.take() {
            return scene.despawn(shield);
        }
        let weapon = scene.get(shooter, Avatar::WEAPON).ok_or(SceneError::UnknownEntity)?;
        if weapon == Weapon::Rocket && victim.stunned_until.is_none() {
            victim.stunned_until = Some(self.ticks + STUN);
            self.counts.handovers += u64::from(victim.owner != ClientId::SERVER);
            scene.set_authority(target, Avatar::POSE, Authority::Server)?;
        }
        let damage = match weapon {
            Weapon::Pistol => 5,
            Weapon::Rifle => 10,
            Weapon::Rocket => 20,
        };
        match scene.get(target, Avatar::HEALTH) {
            Some(health) if health > damage => scene.set(target, Avatar::HEALTH, health - damage),
            _ => {
                let pose = self.starting_pose();
                self.place(scene, target, pose)?;
                scene.set(target, Avatar::HEALTH, FULL_HEALTH)
            }
        }
    }

    fn review_view(&mut self, scene: &mut Server, id: EntityId) -> Outcome {
        let (viewer, mut sees) = (&self.fighters[&id], Vec::new());
        for (&other, fighter) in self.fighters.iter().filter(|(other, _)| **other != id) {
            let saw = viewer.sees.binary_search(&other).is_ok();
            let reach = if saw { SIGHT + SIGHT_SLACK } else { SIGHT };
            let is_near = distance(viewer.at, fighter.at) <= reach;
            sees.extend(is_near.then_some(other));
            if is_near != saw {
                self.counts.came_into_view += u64::from(is_near);
                self.counts.went_out_of_view += u64::from(saw);
                scene.set_visible(other, viewer.owner, is_near)?;
            }
        }
        self.fighters.entry(id).and_modify(|viewer| viewer.sees = sees);
        Ok(())
    }

    fn place(&mut self, scene: &mut Server, id: EntityId, pose: Pose) -> Outcome {
        self.fighters.entry(id).and_modify(|fighter| fighter.at = pose.ground());
        scene.correct(id, Avatar::POSE, pose)
    }

    fn starting_pose(&mut self) -> Pose {
        let [x, z] = random_point(&mut self.rng, FIELD_RADIUS * 0.7);
        Pose { position: [x, 0.0, z], look: [1.0, 0.0, 0.0] }
    }
}

/// The pose moved towards the centre, to a little inside the edge.
fn pulled_back(pose: Pose) -> Pose {
    let scale = 0.9 * FIELD_RADIUS / distance([0.0; 2], pose.ground());
    Pose { position: pose.position.map(|axis| axis * scale), ..pose }
}
