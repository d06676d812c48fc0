//! A small bnet zone, and a scripted player for any zone.
//!
//! Players pick a character, walk, chat, hit each other and stream terrain that slowly wears away.
//! The first 48 share a town. Later ones start in pairs, out of everyone else's sight, so that a
//! crowd costs no more than the sum of its players.

mod bot;
mod ground;
mod script;
mod world;

pub use self::bot::Bot;
pub use self::world::{Account, World};
