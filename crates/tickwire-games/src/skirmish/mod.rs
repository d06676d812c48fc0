//! Skirmish: a top-down shooter in which the server has all authority, written to be copied.
//!
//! Players run among walls, push a crate, and fire a rifle and rockets. Read it in this order:
//!
//! | File | What it has |
//! | --- | --- |
//! | `schema.rs` | The entities, the input and the RPCs |
//! | `rules.rs` | [`step`], which the server runs and each client predicts |
//! | `referee.rs` | What only the server decides: hits, deaths and the match |
//! | `field.rs` | The walls, and some geometry |
//! | `world.rs`, `bot.rs`, `view.rs` | The server's loop, a client's, and how that draws |
//!
//! All of its state is in the scene. [`feel`] is no part of the game, and measures it from outside.

pub mod feel;

mod bot;
mod field;
mod journal;
mod referee;
mod rules;
mod schema;
mod script;
mod view;
mod world;

pub use bot::{Bot, Mechanisms, client_config};
pub use field::{CRATE_REACH, FIELD, PLAYER_RADIUS, blend, trace};
pub use referee::{BLAST_RADIUS, FULL_HEALTH};
pub use rules::{STEP_INTERVAL, step};
pub use schema::{Blast, Controls, Crate, Match, Phase, Player, Point, Rocket, Shot, Wall, schema};
pub use world::World;
