//! What the server and its clients share. Lengths are in metres, from the middle of the field.

use scene_sync::{EntityId, Kind, Rpc, Schema, Value};

/// A place or a direction: east, then south.
pub type Point = [f32; 2];

/// The game's kinds.
pub fn schema() -> Schema {
    Schema::default()
        .kind::<Match>()
        .kind::<Wall>()
        .kind::<Crate>()
        .kind::<Player>()
        .kind::<Rocket>()
}

/// The one entity that says how the match stands.
#[derive(Kind, Clone, Debug, PartialEq)]
pub struct Match {
    /// What is going on.
    pub phase: Phase,
    /// Until the next phase. In the lobby it runs only while most players are ready.
    pub seconds_left: u16,
}

/// A part of a match.
#[derive(Value, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Players warm up, and nothing is scored.
    Lobby,
    /// Each kill scores.
    Playing,
    /// The scores are final.
    Over,
}

/// A box that stops everything.
#[derive(Kind, Clone, Copy, Debug, PartialEq)]
pub struct Wall {
    /// The point on the field at the middle of the box.
    #[scene(spawn)]
    pub centre: Point,
    /// Half its width and half its height.
    #[scene(spawn)]
    pub reach: Point,
}

/// A box that players push. Shots pass over it.
#[derive(Kind, Clone, Debug, PartialEq)]
pub struct Crate {
    /// The point on the field at the middle of the crate.
    #[scene(stream, range = -32.0..=32.0, precision = 0.005)]
    pub position: Point,
}

/// One player. Its client owns it, but writes only the last two properties.
#[derive(Kind, Clone, Debug, PartialEq)]
#[scene(rpcs(Shot, Blast))]
pub struct Player {
    /// The player's own text: escape it before showing it.
    #[scene(spawn)]
    pub name: String,
    /// The point on the field at the middle of the player, which its controls move.
    #[scene(input = Controls, range = -32.0..=32.0, precision = 0.005)]
    pub position: Point,
    /// The point at which it aims.
    #[scene(stream, range = -32.0..=32.0, precision = 0.05)]
    pub aim: Point,
    /// The milliseconds until it can fire again.
    #[scene(stream)]
    pub reload: u16,
    /// It is dead at zero.
    pub health: u8,
    /// While it is dead, the seconds until it comes back.
    pub respawn_in: u8,
    /// Its kills in this match.
    pub score: u16,
    /// Whether it wants the match to start.
    #[scene(owner)]
    pub is_ready: bool,
    /// Whether its shots are judged by what it saw. Turn it off to feel the difference.
    #[scene(owner)]
    pub wants_rewind: bool,
}

/// What a player does in one step.
#[derive(Value, Clone, Copy, Debug, Default, PartialEq)]
pub struct Controls {
    /// The way to run. Anything longer than 1 is full speed.
    #[scene(range = -1.0..=1.0, precision = 0.125)]
    pub heading: Point,
    /// The point to aim at.
    #[scene(range = -32.0..=32.0, precision = 0.005)]
    pub aim: Point,
    /// Whether to fire the rifle.
    pub rifle: bool,
    /// Whether to fire a rocket.
    pub rocket: bool,
}

/// A child of the player who fired it, whose steps also move it.
#[derive(Kind, Clone, Debug, PartialEq)]
pub struct Rocket {
    /// The point on the field that the rocket's tip has reached.
    #[scene(stream, range = -32.0..=32.0, precision = 0.005)]
    pub position: Point,
    /// The way that it flies, of length 1.
    #[scene(spawn, range = -1.0..=1.0, precision = 0.001)]
    pub direction: Point,
}

/// A rifle shot's trail, to be drawn.
#[derive(Rpc, Clone, Copy, Debug, PartialEq)]
#[scene(from = server, to = everyone, unreliable)]
pub struct Shot {
    /// The point at which the trail stops.
    #[scene(range = -32.0..=32.0, precision = 0.05)]
    pub end: Point,
    /// The player that the server judged it to hit, if any.
    pub victim: Option<EntityId>,
}

/// A rocket's explosion, to be drawn.
#[derive(Rpc, Clone, Copy, Debug, PartialEq)]
#[scene(from = server, to = everyone, unreliable)]
pub struct Blast {
    /// The point on the field at which the rocket exploded.
    #[scene(range = -32.0..=32.0, precision = 0.05)]
    pub position: Point,
}
