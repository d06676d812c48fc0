//! Runs a tickwire client in a browser, over WebTransport or, where that fails, WebSocket.
//!
//! [`Polled`] has the methods of `tickwire-net`'s, so a game differs on the web only in the line
//! that connects. The server needs `tickwire-net`'s `listen_web`.
//!
//! ```no_run
//! # use tickwire_core::Machine;
//! use tickwire_web::{ClientConfig, Polled};
//!
//! # fn run(client: impl Machine) {
//! let mut net = Polled::connect("http://localhost:8080", ClientConfig::new("my-game/1"), client);
//! // In each frame:
//! net.poll(|driver, event| {
//!     // Update the world, and answer through `driver.node_mut()`.
//! });
//! // Send this frame's input through `net.node_mut()`, then:
//! net.flush();
//! # }
//! ```
//!
//! A hidden tab gets no frames. To keep its session, also poll from [`Polled::on_wake`].
//!
//! Build for `wasm32-unknown-unknown`, with wasm-bindgen or a tool that runs it, such as Trunk. The
//! crate compiles for other targets, but panics there.

mod browser;
mod conditions;
mod config;
mod connection;
mod polled;

pub use conditions::Conditions;
pub use config::{Carrier, ClientConfig};
pub use polled::Polled;
pub use tickwire_core::Instant;

/// What [`Polled::poll`] lends to its handler. It has the name of `tickwire-net`'s, so that a
/// handler can be shared.
pub type Driver<N> = Polled<N>;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
