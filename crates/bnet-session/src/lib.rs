//! Both ends of bnet, the Bestia protocol, as state machines that do no I/O.
//!
//! A [`Client`] on a blocking socket:
//!
//! ```no_run
//! use std::io::{ErrorKind, Read, Write};
//! use std::time::Duration;
//! use bnet_session::{Client, ClientEvent, v2};
//! use tickwire_core::{CloseCause, Input, Instant, Link, Machine, Peer};
//!
//! let start = std::time::Instant::now();
//! let now = || Instant::ZERO + start.elapsed();
//! let (zone, mut socket) = (Peer::connection(0), std::net::TcpStream::connect("[::1]:8090")?);
//! let mut client = Client::default();
//! client.connect("the token from the login server")?;
//! client.handle(now(), Input::Opened(zone, Link::new(socket.peer_addr()?)));
//! loop {
//!     while let Some(event) = client.poll_event() {
//!         match event {
//!             ClientEvent::Authenticated(_) => client.send(v2::GetMasterCmsg {})?,
//!             ClientEvent::Disconnected { reason } => return Err(reason.into()),
//!             other => println!("{other:?}"),
//!         }
//!     }
//!     let mut out = bytes::BytesMut::new();
//!     while client.poll_transmit(now(), &mut out).is_some() {}
//!     socket.write_all(&out)?;
//!     let wait = client.poll_timeout().map(|at| (at - now()).max(Duration::from_millis(1)));
//!     socket.set_read_timeout(wait)?;
//!     let mut buf = [0; 16 * 1024];
//!     match socket.read(&mut buf).map_err(|error| error.kind()) {
//!         Ok(0) => client.handle(now(), Input::Closed(zone, CloseCause::Finished)),
//!         Ok(count) => client.handle(now(), Input::data(zone, &buf[..count])),
//!         Err(ErrorKind::WouldBlock | ErrorKind::TimedOut) => {}
//!         Err(kind) => client.handle(now(), Input::Closed(zone, kind.into())),
//!     }
//!     client.handle(now(), Input::Timeout);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The token comes from the REST exchange in [`login`]. Give the client's events to [`Entities`]
//! and [`terrain::Terrain`] to keep what it sees. The server's end is the [`Zone`].

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod login;
pub mod terrain;

mod client;
mod entities;
mod outbox;
mod reason;
mod secret;
mod zone;

pub use bnet_proto::v2;
pub use client::{Client, ClientConfig, ClientEvent, ClientState, ConnectError, Skipped};
pub use entities::{Entities, Entity, TooManyEntities};
pub use outbox::SendError;
pub use reason::{DisconnectReason, Reason};
pub use secret::Secret;
pub use tickwire_core::{Instant, Peer};
pub use zone::{UnknownPeer, Zone, ZoneConfig, ZoneEvent};

/// The TCP port that a zone usually listens on.
pub const DEFAULT_PORT: u16 = 8090;

/// What both ends announce unless told otherwise.
const VERSION: &str = concat!("tickwire/", env!("CARGO_PKG_VERSION"));

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
