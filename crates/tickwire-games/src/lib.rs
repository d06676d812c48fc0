//! Small games that show each protocol: a reference server and a scripted player.
//!
//! Both are machines, so the simulator and the socket drivers run the same code. Use a
//! `World` to test a client of your own, and a `Bot` to test a server.

#![forbid(unsafe_code)]

pub mod arena;
pub mod bnet;
pub mod ronin;
pub mod rtype;
pub mod scene;
pub mod skirmish;

mod names;
mod presence;
mod roles;
mod ticked;
mod ticker;

pub use roles::{Activity, Occupancy, Player, PlayerEvent, Server, ServerEvent, Totals};

/// Compiles the examples in the project's pages, since this crate can name all the others.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../../scene-sync-derive/README.md")]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/architecture.md")]
#[doc = include_str!("../../../docs/arena.md")]
#[doc = include_str!("../../../docs/bnet.md")]
#[doc = include_str!("../../../docs/browser.md")]
#[doc = include_str!("../../../docs/delta.md")]
#[doc = include_str!("../../../docs/drivers.md")]
#[doc = include_str!("../../../docs/hosting.md")]
#[doc = include_str!("../../../docs/limits.md")]
#[doc = include_str!("../../../docs/lobby.md")]
#[doc = include_str!("../../../docs/quic.md")]
#[doc = include_str!("../../../docs/ronin.md")]
#[doc = include_str!("../../../docs/rtype.md")]
#[doc = include_str!("../../../docs/scene.md")]
#[doc = include_str!("../../../docs/scene-bytes.md")]
#[doc = include_str!("../../../docs/scene-time.md")]
#[doc = include_str!("../../../docs/simulator.md")]
#[doc = include_str!("../../../docs/testing.md")]
struct Pages;
