//! R-Type's client and server, as pure state machines, in both dialects.
//!
//! ```
//! use bytes::BytesMut;
//! use rtype_packets::{Dialect, Username};
//! use rtype_session::{Client, ClientConfig, Server, ServerConfig, ServerEvent};
//! use tickwire_core::{Input, Instant, Machine, Peer};
//!
//! /// Stands in for a UDP socket.
//! fn carry(now: Instant, from: &mut impl Machine, address: Peer, to: &mut impl Machine) {
//!     let mut buf = BytesMut::new();
//!     while let Some(transmit) = from.poll_transmit(now, &mut buf) {
//!         to.handle(now, Input::data(address, transmit.payload(&buf)));
//!         buf.clear();
//!     }
//! }
//!
//! let now = Instant::ZERO;
//! let server_address = "192.0.2.1:8080".parse::<std::net::SocketAddr>()?.into();
//! let client_address = "192.0.2.2:5000".parse::<std::net::SocketAddr>()?.into();
//! let seed = [7; 32]; // A real server draws this from the system.
//! let mut server = Server::new(ServerConfig::new(Dialect::Released, seed));
//! let mut client = Client::new(ClientConfig::new(Dialect::Released));
//!
//! client.connect(now, server_address, Username::new("Ada")?)?;
//! for _ in 0..2 {
//!     carry(now, &mut client, client_address, &mut server);
//!     while let Some(event) = server.poll_event() {
//!         if let ServerEvent::Joined { player_id, .. } = event {
//!             server.spawn_ship(player_id, 100.0, 200.0)?;
//!         }
//!     }
//!     carry(now, &mut server, server_address, &mut client);
//! }
//! assert_eq!(client.entity(1).map(|ship| ship.y), Some(200.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The [`Server`] owns the entities and the score, and keeps each client's copy right over a lossy
//! link. The [`Client`] takes each datagram once. Either works with the original game's program on
//! the other end.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod client;
mod entity;
mod error;
mod seen;
mod server;
mod wire;

pub use client::{
    Client, ClientConfig, ClientDisconnectReason, ClientEvent, ClientState, ConnectError, Login,
    SendError,
};
pub use entity::Entity;
pub use error::PeerError;
pub use server::{Server, ServerConfig, ServerDisconnectReason, ServerError, ServerEvent};
pub use tickwire_core::{Instant, Peer};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
