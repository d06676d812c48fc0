//! Ronin's game: players invite each other, and each sends a champion into a few rounds of
//! stone, blade and cloth. Wounds last from one battle to the next, and the dead stay dead.

mod bot;
mod duel;
mod flaky;
mod store;
mod world;

pub use self::bot::Bot;
pub use self::flaky::FlakyBot;
pub use self::store::recruits;
pub use self::world::World;
