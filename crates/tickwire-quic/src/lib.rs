//! QUIC for games, as a state machine with no runtime and no socket.
//!
//! [`Quic`] wraps a machine that deals in [`Messages`](tickwire_core::Transport::Messages), and is
//! itself one that deals in datagrams. So any loop with a UDP socket can drive it:
//!
//! ```no_run
//! # use tickwire_core::Machine;
//! use tickwire_core::{Input, Instant, bytes::BytesMut};
//! use tickwire_quic::{Identity, Quic, ServerConfig};
//!
//! # fn serve(game: impl Machine) -> Result<(), Box<dyn std::error::Error>> {
//! let config = ServerConfig::new("my-game/1", &Identity::self_signed()?)?;
//! let mut server = Quic::server(config, game);
//! let socket = std::net::UdpSocket::bind("127.0.0.1:7440")?;
//! let (start, mut received, mut buf) = (std::time::Instant::now(), [0; 2048], BytesMut::new());
//! let now = || Instant::ZERO + start.elapsed();
//! loop {
//!     while let Some(_event) = server.poll_event() {
//!         // Play the game. `server` dereferences to it.
//!     }
//!     while let Some(transmit) = server.poll_transmit(now(), &mut buf) {
//!         _ = socket.send_to(transmit.payload(&buf), transmit.peer().address().unwrap());
//!         buf.clear();
//!     }
//!     let wait = server.poll_timeout().map(|deadline| deadline - now());
//!     if wait.is_some_and(|wait| wait.is_zero()) {
//!         server.handle(now(), Input::Timeout);
//!         continue;
//!     }
//!     socket.set_read_timeout(wait)?;
//!     if let Ok((size, from)) = socket.recv_from(&mut received) {
//!         server.handle(now(), Input::data(from.into(), &received[..size]));
//!     }
//! }
//! # }
//! ```
//!
//! [`QuicNode`] does the same for a node with several endpoints. Both stand on [`Layer`], as do
//! `tickwire-net`'s drivers and `tickwire-sim`, so a simulated game runs the code that ships.
//!
//! # On the wire
//!
//! - The client opens one bidirectional stream. Reliable messages travel on it, each behind a
//!   4-byte big-endian length that does not count itself.
//! - An unreliable message is one datagram. One that is too large, or for a peer without datagrams,
//!   is a unidirectional stream of its own, with no prefix.
//! - A close waits until the last reliable bytes are acknowledged, or for two seconds.
//!
//! With the feature `webtransport`, a server also takes browsers on the same port. See
//! `ServerConfig::webtransport`.
//!
//! # On a full link
//!
//! The machine is told `Blocked` as soon as a datagram has to wait, and so sends fresh state
//! afterwards. Reliable messages, datagrams and large messages take turns, so none starves. Random
//! loss does not slow a connection, and a growing queue does.

#![forbid(unsafe_code)]

#[cfg(feature = "webtransport")]
mod browsers;

#[cfg(not(feature = "webtransport"))]
#[path = "browsers/absent.rs"]
mod browsers;

mod clock;
mod config;
mod congestion;
mod connection;
mod error;
mod identity;
mod layer;
mod machine;
mod node;
mod packets;

#[cfg(feature = "webtransport")]
pub use browsers::{Browsers, Origins};
pub use config::{ClientConfig, ServerConfig};
pub use error::ConfigError;
pub use identity::{Fingerprint, Identity, ParseFingerprintError};
pub use layer::{Layer, Route, SocketRequest};
pub use machine::Quic;
pub use node::QuicNode;
pub use packets::{Packet, SocketId};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
