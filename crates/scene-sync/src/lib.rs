//! Replicate a game's entities, with any engine or none: synchronized properties, spawning and RPCs.
//!
//! Declare each [`Kind`] of entity and each [`Rpc`] as a plain struct, and list the kinds in a
//! [`Schema`]. The [`Server`] and each [`Client`] then keep their copies of the scene alike.
//!
//! ```
//! use scene_sync::{Client, ClientConfig, ClientEvent, Kind, Rpc, Schema};
//! use scene_sync::{Instant, Server, ServerConfig, ServerEvent, Spawn};
//! use tickwire_sim::{Conditions, Sim};
//!
//! #[derive(Kind)]
//! #[scene(rpcs(Heal))]
//! struct Player {
//!     // With `owner`, the client is trusted to write this. `Step` shows a game that trusts nobody.
//!     #[scene(stream, owner)]
//!     position: [f32; 3],
//!     health: u8,
//! }
//!
//! #[derive(Rpc)]
//! #[scene(from = owner, to = server)]
//! struct Heal;
//!
//! let schema = Schema::default().kind::<Player>();
//! let (mut sim, address) = (Sim::new(1, Conditions::default()), "192.0.2.1:7000".parse()?);
//! let server = sim.listen(address, Server::new(schema.clone(), ServerConfig::v2()));
//! let client = Client::new(sim.now(), schema, ClientConfig::v2(), "Ada")?;
//! let client = sim.dial(address, client);
//!
//! for frame in 1..=60 {
//!     while let Some(event) = sim.next_event(server, Instant::from_millis(frame * 16)) {
//!         match event {
//!             ServerEvent::Hello { client, .. } => {
//!                 sim[server].accept(client)?;
//!                 let player = Player { position: [0.0; 3], health: 50 };
//!                 sim[server].spawn(Spawn::new(player).owner(client))?;
//!             }
//!             ServerEvent::Call(call) if call.get::<Heal>().is_some() => {
//!                 sim[server].set(call.entity(), Player::HEALTH, 100)?;
//!             }
//!             _ => {}
//!         }
//!     }
//!     for event in sim.take_events(client) {
//!         if let ClientEvent::Spawned(me) = event {
//!             sim[client].set(me.entity(), Player::POSITION, [1.0, 0.0, 2.0])?;
//!             sim[client].call(me.entity(), Heal)?;
//!         }
//!     }
//! }
//!
//! let (id, player) = &sim[server].entities::<Player>()[0];
//! assert_eq!(player.position, [1.0, 0.0, 2.0]);
//! assert_eq!(sim[client].get(*id, Player::HEALTH), Some(100));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Both are [`Machine`](tickwire_core::Machine)s that deal in whole messages. `tickwire-sim`
//! carries them above, `tickwire-net` carries them over QUIC, and so can any transport with
//! reliable and unreliable messages.
//!
//! A tool or a script that has no Rust types uses the same machines through [`dynamic`].
//!
//! The features `glam-034` and `mint-05` make those crates' vectors [`Value`]s.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
// The derives name this crate.
#[cfg(feature = "lobby")]
extern crate self as scene_sync;
#[cfg(feature = "std")]
extern crate std;

pub mod dynamic;
#[cfg(feature = "lobby")]
pub mod lobby;
pub mod wire;

mod access;
mod client;
mod data;
mod declare;
mod error;
mod flow;
mod id;
mod info;
mod inputs;
mod outbox;
mod packed;
mod redial;
mod requests;
mod schema;
mod server;
mod stats;
mod step;
mod time;
mod turns;
mod value;

pub use client::{Client, ClientConfig, ClientEvent, ClientState};
pub use data::{Call, Change, Message, Reply, Snapshot, Spawn};
pub use declare::{Kind, NoInput, Property, Request, Rpc};
pub use error::{DecodeError, DisconnectReason, RequestError, SceneError};
pub use id::{ClientId, EntityId, RequestId};
pub use info::Authority;
pub use redial::{Redial, Redials};
/// Its attributes are listed on [the trait](trait@Kind).
pub use scene_sync_derive::Kind;
/// Its attributes are listed on [the trait](trait@Rpc).
pub use scene_sync_derive::Rpc;
/// Its attributes are listed on [the trait](trait@Value).
pub use scene_sync_derive::Value;
pub use schema::Schema;
pub use server::{Focus, RestoreError, Server, ServerConfig, ServerEvent};
pub use stats::{PropertyTraffic, Stats};
pub use step::Step;
pub use tickwire_core::{Delivery, Instant, Peer};
pub use value::{Codec, MAX_VALUE_LEN, Value};

/// The protocol's name in a QUIC handshake.
pub const ALPN: &str = "tickwire-scene/1";

/// The most entities in a scene.
pub const MAX_ENTITIES: usize = 1 << 18;

/// What the derive macros' code needs. It is no part of the API.
#[doc(hidden)]
pub mod __derive {
    pub use alloc::string::String;

    pub use crate::info::{Callers, KindInfo, Mode, PropertyInfo, RpcInfo, Target};
    pub use crate::value::{
        Angle, Floats, FourFloats, Quantizer, Quaternion, Reader, TypeInfo, Writer,
    };
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
