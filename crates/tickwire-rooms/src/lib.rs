//! Many game servers behind one port, and a listen server's own player.
//!
//! [`Rooms`] is a [`Machine`](tickwire_core::Machine) made of other machines, one for each room. It
//! shows the game a newcomer's first message, and the game says which room that is for.
//!
//! ```
//! use scene_sync::wire::Packet;
//! use scene_sync::{Client, ClientConfig, Instant, Schema, Server, ServerConfig, ServerEvent};
//! use tickwire_core::Transport;
//! use tickwire_rooms::{Rooms, RoomsConfig, RoomsEvent};
//! use tickwire_sim::{Conditions, Sim};
//!
//! let mut rooms = Rooms::new(Transport::Messages, RoomsConfig::default());
//! for name in ["harbour", "quarry"] {
//!     rooms.open(name.to_string(), Server::new(Schema::default(), ServerConfig::v2()))?;
//! }
//!
//! let (mut sim, address) = (Sim::new(1, Conditions::default()), "192.0.2.1:7000".parse()?);
//! let rooms = sim.listen(address, rooms);
//! sim.dial(address, Client::new(sim.now(), Schema::default(), ClientConfig::v2(), "quarry")?);
//!
//! while let Some(event) = sim.next_event(rooms, Instant::from_secs(1)) {
//!     match event {
//!         RoomsEvent::Newcomer { peer, message } => match Packet::decode(&message) {
//!             Ok(Packet::Hello { credentials: b"harbour", .. }) => sim[rooms].route(peer, "harbour")?,
//!             Ok(Packet::Hello { credentials: b"quarry", .. }) => sim[rooms].route(peer, "quarry")?,
//!             _ => sim[rooms].refuse(peer, [])?,
//!         },
//!         RoomsEvent::Room(name, ServerEvent::Hello { client, .. }) => {
//!             sim[rooms].get_mut(&name).unwrap().accept(client)?;
//!         }
//!         _ => {}
//!     }
//! }
//! assert_eq!(sim[rooms].get("quarry").unwrap().clients().count(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`ListenServer`] joins a server to a client in the same program.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod config;
mod doorstep;
mod listen;
mod rooms;
mod schedule;

pub use config::RoomsConfig;
pub use listen::{LOCAL_PEER, ListenEvent, ListenServer};
pub use rooms::{Rooms, RoomsError, RoomsEvent};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
