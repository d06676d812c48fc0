//! A small shooter on arena: players run about a field, shoot each other, die and chat.

mod bot;
mod diagnostics;
mod field;
mod history;
mod layout;
mod world;

pub use bot::Bot;
pub use diagnostics::Diagnostic;
pub use world::World;
