//! Small games that show each protocol: a reference server and a scripted player.
//!
//! Both are machines, so the simulator and the socket drivers run the same code.

#![forbid(unsafe_code)]

pub mod bnet;
pub mod rtype;

mod roles;
mod ticker;

pub use roles::{Activity, Player, PlayerEvent, Server, ServerEvent, Totals};
