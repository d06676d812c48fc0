//! A deterministic network in virtual time, for testing machines and the games built on them.
//!
//! A [`Sim`] runs nodes over links that lose, delay, repeat and cut packets. One seed gives one
//! run, on every platform. It watches each node for broken promises of the
//! [`Machine`](tickwire_core::Machine) contract; [`contract::Harness`] holds one machine to them
//! under inputs that you choose.
//!
//! Messages travel on ideal links, which are fast to simulate. With the feature `quic`,
//! `Sim::over_quic` carries them over the QUIC that ships.
//!
//! ```
//! # use std::time::Duration;
//! # use tickwire_core::Machine;
//! use tickwire_sim::{Conditions, Sim};
//!
//! fn play(seed: u64, server: impl Machine + 'static, client: impl Machine + 'static) {
//!     let link = Conditions::default().loss(0.2).latency(Duration::from_millis(100));
//!     let mut sim = Sim::new(seed, link);
//!     let address = "192.0.2.1:8090".parse().unwrap();
//!     sim.listen(address, server);
//!     let client = sim.dial(address, client);
//!
//!     sim.run_for(Duration::from_secs(30));
//!     assert!(!sim.take_events(client).is_empty());
//!     assert_eq!(sim.violations(), []);
//! }
//! ```

#![forbid(unsafe_code)]

pub mod contract;

mod conditions;
mod host;
mod motion;
mod network;
#[cfg(feature = "quic")]
mod quic;
mod sim;
mod trace;

pub use conditions::Conditions;
pub use host::Host;
pub use motion::MotionMeter;
pub use network::Nat;
pub use sim::Sim;
pub use tickwire_core::Instant;
pub use trace::{Record, RecordKind, Traffic};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
