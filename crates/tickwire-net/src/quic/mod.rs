//! QUIC, for machines that deal in [`Messages`](tickwire_core::Transport::Messages).
//!
//! - The client opens one bidirectional stream, which has priority. Reliable messages travel on
//!   it, each behind a 4-byte big-endian length that does not count itself.
//! - An unreliable message is one datagram. While datagrams wait for the link, the peer is blocked,
//!   so the machine sends fresh state afterwards and no backlog of stale state forms.
//! - One that is too large, or for a peer without datagrams, is a unidirectional stream of its own,
//!   with no prefix. Once started it is finished. Few are in flight, and a newer waiting message
//!   replaces an older one of its kind, which is its first byte.
//! - A close waits until the last reliable bytes are acknowledged, or for two seconds.
//!
//! ```no_run
//! # use tickwire_core::Machine;
//! use tickwire_net::Driver;
//! use tickwire_net::quic::{ClientConfig, Identity, ServerConfig};
//!
//! # async fn run(server: impl Machine, client: impl Machine) -> Result<(), Box<dyn std::error::Error>> {
//! let identity = Identity::self_signed()?;
//! let config = ServerConfig::new("my-game/1", &identity)?;
//! let server = Driver::listen_quic("127.0.0.1:7420", config, server).await?;
//!
//! let config = ClientConfig::pinned("my-game/1", identity.fingerprint())?;
//! let client = Driver::connect_quic("localhost:7420", config, client).await?;
//! # Ok(())
//! # }
//! ```

mod config;
mod connection;
mod endpoint;
mod identity;
mod incoming;
mod unreliable;

use std::io;

use tickwire_core::{Endpoint, Machine, Node, Solo};
use tokio::net::ToSocketAddrs;

pub use self::config::{ClientConfig, ConfigError, ServerConfig};
pub(crate) use self::endpoint::Configs;
pub use self::identity::{Fingerprint, Identity, ParseFingerprintError};
use crate::Driver;

impl<M: Machine> Driver<Solo<M>> {
    /// As [`listen`](Self::listen), over QUIC.
    pub async fn listen_quic(
        address: impl ToSocketAddrs,
        config: ServerConfig,
        machine: M,
    ) -> io::Result<Self> {
        let mut driver = Self::new(Solo::new(machine));
        driver.set_quic_server(Endpoint(0), config);
        driver.listening(address).await
    }

    /// As [`connect`](Self::connect), over QUIC.
    pub async fn connect_quic(
        address: impl ToSocketAddrs,
        config: ClientConfig,
        machine: M,
    ) -> io::Result<Self> {
        let mut driver = Self::new(Solo::new(machine));
        driver.set_quic_client(Endpoint(0), config);
        driver.connecting(address).await
    }
}

impl<N: Node> Driver<N> {
    /// Sets how an endpoint listens when the node asks for messages on it.
    pub fn set_quic_server(&mut self, endpoint: Endpoint, config: ServerConfig) {
        self.table.quic.servers.insert(endpoint, config);
    }

    /// Sets how an endpoint dials when the node asks for messages on it.
    pub fn set_quic_client(&mut self, endpoint: Endpoint, config: ClientConfig) {
        self.table.quic.clients.insert(endpoint, config);
    }
}
