//! Runs any tickwire machine or node over real sockets.
//!
//! A [`Driver`] is for async code on tokio; [`Polled`] is for a game loop with none; [`Background`]
//! keeps going on a thread of its own while the game is busy. Each picks TCP or UDP from the machine's [`Transport`](tickwire_core::Transport), and can write what
//! passes through it to a [`Recorder`]. Machines that deal in messages run over QUIC, with the
//! `quic` feature and module. With `web`, such a server also takes browsers.
//!
//! ```no_run
//! # use tickwire_core::Machine;
//! use tickwire_net::Driver;
//!
//! # async fn run(client: impl Machine<Event: std::fmt::Debug>) -> std::io::Result<()> {
//! let mut driver = Driver::connect("localhost:8090", client).await?;
//! while let Some(event) = driver.next_event().await {
//!     println!("{event:?}");
//!     // Call the machine here, through `driver.node_mut()`.
//! }
//! driver.close().await
//! # }
//! ```

#![forbid(unsafe_code)]

#[cfg(feature = "quic")]
pub mod quic;

#[cfg(not(feature = "quic"))]
#[path = "quic/absent.rs"]
mod quic;

#[cfg(feature = "web")]
pub mod web;

mod alarm;
mod background;
mod driver;
mod polled;
mod ready;
mod recorder;
mod socket;
mod table;
mod tap;

pub use background::Background;
pub use driver::Driver;
pub use polled::Polled;
pub use recorder::Recorder;
pub use tickwire_core::Instant;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
