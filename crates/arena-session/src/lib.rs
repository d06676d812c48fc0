//! An arena shooter's client and server, as pure state machines.
//!
//! ```
//! use std::time::Duration;
//!
//! use arena_session::{Client, ClientConfig, Server, ServerConfig};
//! use bytes::BytesMut;
//! use tickwire_core::{Input, Instant, Link, Machine, Peer};
//!
//! const PEER: Peer = Peer::connection(1);
//!
//! /// Stands in for QUIC.
//! fn carry(now: Instant, from: &mut impl Machine, to: &mut impl Machine) {
//!     let mut buf = BytesMut::new();
//!     while let Some(transmit) = from.poll_transmit(now, &mut buf) {
//!         to.handle(now, Input::data(PEER, transmit.payload(&buf)));
//!         buf.clear();
//!     }
//! }
//!
//! let now = Instant::ZERO;
//! let mut server = Server::new(ServerConfig::default().countdown(Duration::ZERO));
//! let mut client = Client::new(ClientConfig::default());
//! client.connect(now, "Ada")?;
//! let link = Link::new("192.0.2.1:7420".parse()?).with_max_unreliable(1_200);
//! server.handle(now, Input::Opened(PEER, link));
//! client.handle(now, Input::Opened(PEER, link));
//! carry(now, &mut client, &mut server);
//! carry(now, &mut server, &mut client);
//!
//! client.set_ready(true)?;
//! client.start_match()?;
//! carry(now, &mut client, &mut server);
//! server.handle(now, Input::Timeout);
//!
//! server.send_snapshot(1, b"the whole world")?;
//! carry(now, &mut server, &mut client);
//! assert_eq!(client.snapshot(), Some((1, &b"the whole world"[..])));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The [`Server`] runs the room, puts inputs in order, pairs shots with them, and sends each client
//! the game's snapshots as deltas. The game keeps the clock and the rules. The [`discovery`] module
//! finds servers on a local network.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod discovery;

mod client;
mod error;
mod outbox;
mod server;
mod values;
mod voice;

pub use arena_packets::{ALPN, Capsule, Clip, Clips, Features, PacketType, Reason, Vec3};
pub use client::{Client, ClientConfig, ClientDisconnectReason, ClientEvent, ClientState};
pub use error::{ConnectError, PeerError, SendError};
pub use lobby_flow::room::{self, Phase};
pub use server::{Pose, Server, ServerConfig, ServerDisconnectReason, ServerEvent, Shot};
pub use tickwire_core::{Delivery, Instant, Peer};
pub use values::{ClientId, InputBytes, Kill, Particle, ShotReport, VoiceFrame};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
