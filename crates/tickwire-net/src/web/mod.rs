//! Browsers, for a server on QUIC.
//!
//! One call lets them into the same game as native clients. They come by WebTransport to the game's
//! own UDP port, or, where that is blocked, by WebSocket to a TCP port that can also serve pages.
//!
//! ```no_run
//! # use tickwire_core::Machine;
//! use tickwire_net::Driver;
//! use tickwire_net::quic::{Identity, ServerConfig};
//! use tickwire_net::web::WebConfig;
//!
//! # async fn run(server: impl Machine) -> Result<(), Box<dyn std::error::Error>> {
//! let config = ServerConfig::new("my-game/1", &Identity::self_signed()?)?;
//! let mut driver = Driver::listen_quic("127.0.0.1:7440", config, server).await?;
//! let web = WebConfig::default().allow_origin("http://localhost:5173")?;
//! driver.listen_web("127.0.0.1:8080".parse()?, web)?;
//! # Ok(())
//! # }
//! ```

mod listener;
mod places;
mod site;
mod visit;
mod websocket;

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use tickwire_core::{Endpoint, Machine, Solo, Transport};
use tickwire_quic::{Browsers, ConfigError, Origins, ServerConfig};

use self::listener::Listener;
use self::site::Site;
use crate::Driver;
use crate::socket::tcp::Acceptor;

/// Which pages may connect, and what the TCP port serves.
#[derive(Clone, Debug, Default)]
pub struct WebConfig {
    origins: Origins,
    is_https: bool,
    files: BTreeMap<String, File>,
}

#[derive(Clone, Debug)]
struct File {
    content_type: &'static str,
    body: Bytes,
}

impl WebConfig {
    /// Lets in the pages of another site, such as `https://example.com`, or with `*` of any. The
    /// port's own pages are always let in, and so is a client that sends no `Origin`.
    pub fn allow_origin(self, origin: &str) -> Result<Self, ConfigError> {
        Ok(Self { origins: self.origins.allow(origin)?, ..self })
    }

    /// Makes the TCP port speak TLS, with the certificate of the game's QUIC config. Browsers must
    /// trust that. It is off by default, which suits loopback and a port behind a proxy.
    #[must_use]
    pub fn https(self, is_https: bool) -> Self {
        Self { is_https, ..self }
    }

    /// Serves `body` at `path`, such as `/` or `/game.js`.
    #[must_use]
    pub fn file(mut self, path: &str, content_type: &'static str, body: impl Into<Bytes>) -> Self {
        self.files.insert(path.into(), File { content_type, body: body.into() });
        self
    }
}

/// What a driver keeps for browsers.
#[derive(Default)]
pub(crate) struct Host {
    /// The latest config of a lone server's endpoint, to which `listen_web` adds.
    quic: Option<ServerConfig>,
    site: Option<Arc<Site>>,
}

impl Host {
    /// Notes an endpoint's new config, and gives the one to listen with.
    pub(crate) fn adopt(&mut self, endpoint: Endpoint, quic: ServerConfig) -> ServerConfig {
        if endpoint != Endpoint(0) {
            return quic;
        }
        self.quic = Some(quic.clone());
        match &self.site {
            Some(site) => site.adopt(quic),
            None => quic,
        }
    }
}

impl<M: Machine> Driver<Solo<M>> {
    /// Lets browsers into a server that [listens on QUIC](Self::listen_quic), and gives the address
    /// of the TCP port, to which they connect first. Call it once, inside the driver's runtime.
    ///
    /// [`set_quic_server`](Self::set_quic_server) later renews that port's certificate too.
    pub fn listen_web(&mut self, address: SocketAddr, config: WebConfig) -> io::Result<SocketAddr> {
        let misuse = |advice| io::Error::new(io::ErrorKind::InvalidInput, advice);
        let (Some(quic), Some(game)) = (self.quic.web.quic.clone(), self.local_addr()) else {
            return Err(misuse("browsers can join only a server that was made with listen_quic"));
        };
        if self.quic.web.site.is_some() {
            return Err(misuse("this server already takes browsers"));
        }
        let (acceptor, local) = Acceptor::bind(address)?;
        let browsers = Browsers::new(config.origins.clone(), SystemTime::now());
        let browsers = browsers.map_err(io::Error::other)?.own_page(local);
        let site = Arc::new(Site::new(config, browsers, game.port(), &quic));
        let listener = Box::new(Listener::new(acceptor, site.clone()));
        self.table.add(listener, Endpoint(0), Transport::Messages, false);
        self.quic.web.site = Some(site);
        self.set_quic_server(Endpoint(0), quic);
        Ok(local)
    }
}
