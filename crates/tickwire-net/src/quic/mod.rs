//! QUIC, for machines that deal in [`Messages`](tickwire_core::Transport::Messages).
//!
//! The protocol itself is the crate `tickwire-quic`, whose documentation says how messages travel.
//! This module gives it sockets.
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

mod batches;
mod host;
mod scout;
mod socket;

use std::io;

use tickwire_core::{Endpoint, Machine, Node, Solo};
pub use tickwire_quic::{
    ClientConfig, ConfigError, Fingerprint, Identity, ParseFingerprintError, ServerConfig,
};
use tokio::net::ToSocketAddrs;

pub(crate) use self::host::Host;
pub use self::scout::first_to_answer;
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
    ///
    /// If it already listens, newcomers get the new config and connections go on as they are. That
    /// renews a certificate, for clients that trust the system's roots.
    pub fn set_quic_server(&mut self, endpoint: Endpoint, config: ServerConfig) {
        #[cfg(feature = "web")]
        let config = self.quic.web.adopt(endpoint, config);
        self.quic.layer(&mut self.table).set_server(endpoint, config);
    }

    /// Sets how an endpoint dials when the node asks for messages on it.
    pub fn set_quic_client(&mut self, endpoint: Endpoint, config: ClientConfig) {
        self.quic.layer(&mut self.table).set_client(endpoint, config);
    }
}
