//! A game lobby as pure logic. It has no wire format: your messages call its methods, and you tell
//! the players what came of them.
//!
//! ```
//! use std::time::Duration;
//!
//! use lobby_flow::Instant;
//! use lobby_flow::room::{Config, Phase, Room, View};
//!
//! // Players are known by a number and each picks a team. The host picks the map.
//! let config = Config::default().min_players(2).countdown(Duration::from_secs(5));
//! let mut room: Room<u32, &str, &str> = Room::new(config, "harbour");
//! let now = Instant::ZERO;
//! room.join(now, 1, "Ada", "red")?;
//! room.join(now, 2, "Brin", "blue")?;
//! room.set_ready(now, 1, true)?;
//! room.set_ready(now, 2, true)?;
//! room.start(now, 1)?;
//!
//! let now = room.poll_timeout().unwrap();
//! room.handle_timeout(now);
//! while let Some(_event) = room.poll_event() {
//!     // Something changed: send `room.view()` to the players, in your own format.
//! }
//!
//! // A client puts what it receives into a view, which works out the events again.
//! let mut view = View::new("");
//! let events = view.set_players(room.view().players().cloned());
//! view.set_phase(now, room.view().phase(), room.view().remaining(now));
//! assert_eq!((events.len(), view.host(), view.phase()), (5, Some(1), Phase::Playing));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The `plain_udp` example adds a room and delta snapshots to a game that has only a UDP socket.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod invitations;
pub mod room;

pub use tickwire_core::Instant;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
