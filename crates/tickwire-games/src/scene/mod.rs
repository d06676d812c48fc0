//! A small action game on scene replication: players and bots run about a field, shoot each other
//! and walk drones, and see only what is near.
//!
//! The schema is public, so that another program can join the game.

mod bot;
mod field;
mod mirror;
mod rules;
mod world;

pub use bot::Bot;
pub use rules::{
    Avatar, Drone, FIELD_RADIUS, Fired, Heal, Pose, SIGHT, Shield, Shoot, Steer, Weapon, schema,
    schema_label,
};
pub use world::World;
