//! The game's schema, and the rules that server and players share.

use std::time::Duration;

use rand::RngExt;
use rand_xoshiro::Xoshiro256PlusPlus;
use scene_sync::{EntityId, Kind, Rpc, Schema, Value};

/// The field is a disc of this many metres. The server pulls back whoever leaves it.
pub const FIELD_RADIUS: f32 = 40.0;
/// A player sees, and can hit, what is within this many metres.
pub const SIGHT: f32 = 30.0;

pub(super) const TICK: Duration = Duration::from_micros(1_000_000 / 30);
pub(super) const FULL_HEALTH: u8 = 100;
/// In metres a tick.
const RUN: f32 = 0.25;
const FLIGHT: f32 = 0.3;

/// A player or a bot.
#[derive(Kind, Clone, Debug, PartialEq)]
#[scene(rpcs(Shoot, Fired, Heal))]
pub struct Avatar {
    /// The player's own text: escape it before showing it.
    #[scene(spawn)]
    pub name: String,
    /// Whether the server plays it.
    #[scene(spawn)]
    pub is_bot: bool,
    /// The owner's to write, except while a rocket has stunned it.
    #[scene(stream, owner)]
    pub pose: Pose,
    /// The weapon that its next shot is fired with.
    #[scene(owner)]
    pub weapon: Weapon,
    /// At zero it starts afresh somewhere else.
    pub health: u8,
}

/// Where an avatar is and where it looks. The ground is the first and third axes.
#[derive(Value, Clone, Copy, Debug, Default, PartialEq)]
pub struct Pose {
    /// Where the avatar stands, in metres.
    #[scene(range = -80.0..=80.0, precision = 0.01)]
    pub position: [f32; 3],
    /// The way that the avatar faces, as a unit vector.
    #[scene(range = -1.0..=1.0, precision = 0.002)]
    pub look: [f32; 3],
}

/// What an avatar shoots with.
#[derive(Value, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weapon {
    /// Weak.
    Pistol,
    /// Stronger.
    Rifle,
    /// It also stuns.
    Rocket,
}

/// A child of an avatar, which the avatar's owner spawns. It stops one shot.
#[derive(Kind, Clone, Debug, PartialEq, Eq)]
#[scene(client_spawn)]
pub struct Shield;

/// A flyer that passes from player to player, and moves only by their inputs.
#[derive(Kind, Clone, Debug, PartialEq)]
#[scene(outlives_owner)]
pub struct Drone {
    /// On the ground's two axes.
    #[scene(input = Steer, range = -80.0..=80.0, precision = 0.01)]
    pub position: [f32; 2],
}

/// One tick's input to a [`Drone`]: its speed on each axis, as a share of the greatest.
#[derive(Value, Clone, Copy, Debug, PartialEq)]
pub struct Steer(#[scene(range = -1.0..=1.0, precision = 0.01)] pub [f32; 2]);

/// Asks the server to judge a shot.
#[derive(Rpc, Clone, Copy, Debug)]
#[scene(from = owner, to = server)]
pub struct Shoot {
    /// The avatar that the shooter says it aimed at. The server judges the hit.
    pub target: EntityId,
}

/// Shows the others a muzzle flash.
#[derive(Rpc, Clone, Copy, Debug)]
#[scene(from = owner, to = others, unreliable)]
pub struct Fired;

/// Asks for first aid, and returns the new health. It fails at full health.
#[derive(Rpc, Clone, Copy, Debug)]
#[scene(from = owner, to = server, reply = u8)]
pub struct Heal;

/// The game's schema.
pub fn schema() -> Schema {
    Schema::default().kind::<Avatar>().kind::<Shield>().kind::<Drone>()
}

/// The value of a recording's `schema=` label. It has no spaces.
pub fn schema_label() -> String {
    schema().to_string()
}

impl Pose {
    /// The point on the ground.
    pub fn ground(&self) -> [f32; 2] {
        [self.position[0], self.position[2]]
    }
}

impl Drone {
    /// Moves a drone by one input, on the server and in a player's prediction.
    pub fn step(position: &mut [f32; 2], Steer(speed): Steer) {
        for (axis, speed) in position.iter_mut().zip(speed) {
            *axis = (*axis + speed * FLIGHT).clamp(-FIELD_RADIUS, FIELD_RADIUS);
        }
    }
}

impl Weapon {
    pub(super) fn random(rng: &mut Xoshiro256PlusPlus) -> Self {
        [Self::Pistol, Self::Rifle, Self::Rocket][rng.random_range(0..3u32) as usize]
    }
}

/// How a scripted avatar runs: from one random point to the next, some of them off the field.
#[derive(Clone, Debug, Default)]
pub(super) struct Gait {
    goal: Option<[f32; 2]>,
}

impl Gait {
    pub(super) fn step(&mut self, rng: &mut Xoshiro256PlusPlus, pose: Pose) -> Pose {
        let here = pose.ground();
        self.goal.take_if(|goal| distance(*goal, here) < 1.0 || rng.random_ratio(1, 200));
        let goal = *self.goal.get_or_insert_with(|| random_point(rng, FIELD_RADIUS));
        let [x, z] = direction(here, goal);
        Pose { position: [here[0] + x * RUN, 0.0, here[1] + z * RUN], look: [x, 0.0, z] }
    }
}

/// A point in the square that reaches `reach` from the centre.
pub(super) fn random_point(rng: &mut Xoshiro256PlusPlus, reach: f32) -> [f32; 2] {
    [(); 2].map(|()| rng.random_range(-reach..reach))
}

/// Uses only operations that give the same result on every platform.
pub(super) fn distance(from: [f32; 2], to: [f32; 2]) -> f32 {
    let (x, z) = (to[0] - from[0], to[1] - from[1]);
    (x * x + z * z).sqrt()
}

pub(super) fn direction(from: [f32; 2], to: [f32; 2]) -> [f32; 2] {
    let length = distance(from, to).max(0.01);
    [(to[0] - from[0]) / length, (to[1] - from[1]) / length]
}
