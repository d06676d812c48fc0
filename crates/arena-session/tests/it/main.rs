//! The arena machines, through their public API.

mod client;
mod discovery;
mod narrow;
mod play;
mod properties;
mod room;
mod snapshots;
mod support;
mod traces;
