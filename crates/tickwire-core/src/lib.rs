//! The contract between tickwire's state machines and the hosts that drive them.
//!
//! A [`Machine`] takes bytes and time, and gives back bytes, events and a deadline. It never opens
//! a socket, reads a clock or draws randomness. The host does, in a loop of four steps:
//!
//! ```
//! use bytes::BytesMut;
//! use tickwire_core::{Input, Instant, Machine};
//!
//! fn turn<M: Machine>(machine: &mut M, now: Instant, input: Input<'_>) -> Option<Instant> {
//!     machine.handle(now, input);
//!     while let Some(_event) = machine.poll_event() {
//!         // Play the game, calling the machine's own methods as needed.
//!     }
//!     let mut buf = BytesMut::new();
//!     while let Some(transmit) = machine.poll_transmit(now, &mut buf) {
//!         let (_peer, _action, _bytes) = (transmit.peer(), transmit.action(), transmit.payload(&buf));
//!         // Write the bytes to that peer, or close it.
//!         buf.clear();
//!     }
//!     // Sleep until this deadline or the next input, whichever comes first.
//!     machine.poll_timeout()
//! }
//! ```
//!
//! `tickwire-net`'s example `own_protocol` writes a machine.
//!
//! A program with several sockets is a [`Node`]. The remaining items are parts that machines are
//! built from: [`Timers`], [`BoundedQueue`], [`RateLimiter`], [`RttEstimator`] and [`Seq`], and for
//! servers the table in [`connections`]. The traits in [`session`] fit every protocol.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

pub mod connections;
pub mod session;

mod history;
mod input;
mod machine;
mod node;
mod peer;
mod queue;
mod rate;
mod rtt;
mod seq;
mod stats;
mod time;
mod timers;
mod transmit;

pub use bytes;
pub use history::History;
pub use input::{CloseCause, Input, Payload};
pub use machine::{Machine, Transport};
pub use node::{Endpoint, Node, NodeInput, Request, Solo};
pub use peer::{Link, Peer};
pub use queue::{BoundedQueue, QueueFull};
pub use rate::{Rate, RateLimiter};
pub use rtt::RttEstimator;
pub use seq::Seq;
pub use stats::LinkStats;
pub use time::Instant;
pub use timers::Timers;
pub use transmit::{Action, Delivery, Transmit};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
