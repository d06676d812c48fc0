//! A small side-scroller on R-Type: ships move, shoot enemies and share a score.

mod bot;
mod field;
mod world;

pub use bot::Bot;
pub use world::World;
