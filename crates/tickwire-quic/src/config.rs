//! What a server and a client need to make connections.

use std::sync::Arc;

use quinn_proto::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use rustls::KeyLogFile;
use rustls::client::danger::ServerCertVerifier;
use rustls::client::{Resumption, WebPkiServerVerifier};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::ServerName;
use rustls::version::TLS13;

use crate::browsers::Door;
use crate::identity::Pin;
use crate::{ConfigError, Fingerprint, Identity};

const TLS: &str = "cannot set up TLS";
/// What is kept of a client's further packets while its first waits for its turn.
const EARLY_PACKET_BYTES: u64 = 4096;

/// How a server accepts QUIC connections.
#[derive(Clone, Debug)]
pub struct ServerConfig {
    /// For native clients. `quinn` also has what `door` adds.
    tls: rustls::ServerConfig,
    pub(crate) quinn: quinn_proto::ServerConfig,
    pub(crate) max_message_len: usize,
    pub(crate) door: Option<Arc<Door>>,
}

impl ServerConfig {
    /// For clients that name `protocol` in ALPN, such as `tickwire-arena/1`.
    pub fn new(protocol: &str, identity: &Identity) -> Result<Self, ConfigError> {
        let mut tls = rustls::ServerConfig::builder_with_provider(default_provider().into())
            .with_protocol_versions(&[&TLS13])
            .map_err(ConfigError::because(TLS))?
            .with_no_client_auth()
            .with_single_cert(identity.chain.clone(), identity.key.clone_key())
            .map_err(ConfigError::of_identity)?;
        tls.alpn_protocols = vec![protocol.into()];
        // A game connects once, so tickets for a quicker return would only cost memory.
        tls.send_tls13_tickets = 0;
        Self::with_tls(tls, 1 << 20, None)
    }

    /// Also takes WebTransport sessions, at the path `/` and the protocol's name. The machine cannot
    /// tell them from native clients. `tickwire-net`'s `listen_web` does this for you.
    #[cfg(feature = "webtransport")]
    pub fn webtransport(self, browsers: crate::Browsers) -> Result<Self, ConfigError> {
        let protocol = String::from_utf8_lossy(&self.tls.alpn_protocols[0]).into();
        Self::with_tls(self.tls, self.max_message_len, Some(Arc::new(Door { browsers, protocol })))
    }

    /// For `tickwire-net`, whose WebSockets share the certificate, the protocol and the longest
    /// message. It is no part of the API.
    #[cfg(feature = "webtransport")]
    #[doc(hidden)]
    pub fn shared_with_websockets(&self) -> (&rustls::ServerConfig, usize) {
        (&self.tls, self.max_message_len)
    }

    /// Writes each connection's keys to the file that the environment variable `SSLKEYLOGFILE`
    /// names, if it names one. Wireshark, and anyone else with that file, can then read the traffic.
    pub fn log_keys(mut self) -> Result<Self, ConfigError> {
        self.tls.key_log = Arc::new(KeyLogFile::new());
        Self::with_tls(self.tls, self.max_message_len, self.door)
    }

    /// The longest message taken from a client, 1 MiB by default. A longer one ends its connection.
    #[must_use]
    pub fn max_message_len(self, max_message_len: usize) -> Self {
        Self { max_message_len, ..self }
    }

    fn with_tls(
        tls: rustls::ServerConfig,
        max_message_len: usize,
        door: Option<Arc<Door>>,
    ) -> Result<Self, ConfigError> {
        let mut for_all = tls.clone();
        if let Some(door) = &door {
            door.add_to(&mut for_all);
        }
        let crypto = QuicServerConfig::try_from(for_all).map_err(ConfigError::because(TLS))?;
        let mut quinn = quinn_proto::ServerConfig::with_crypto(Arc::new(crypto));
        quinn.incoming_buffer_size(EARLY_PACKET_BYTES);
        Ok(Self { tls, quinn, max_message_len, door })
    }
}

/// How a client makes QUIC connections, and which server it trusts. The check cannot be turned off.
#[derive(Clone, Debug)]
pub struct ClientConfig {
    tls: rustls::ClientConfig,
    pub(crate) server_name: String,
    pub(crate) max_message_len: usize,
}

impl ClientConfig {
    /// Names `protocol` in ALPN, and trusts only the certificate with this fingerprint.
    pub fn pinned(protocol: &str, fingerprint: Fingerprint) -> Result<Self, ConfigError> {
        Self::new(protocol, "localhost", pin(fingerprint))
    }

    /// Names `protocol` in ALPN, and trusts only the fingerprint that each
    /// [`DialFrom`](tickwire_core::Request::DialFrom) gives. A dial with none fails.
    pub fn pinned_by_dial(protocol: &str) -> Result<Self, ConfigError> {
        Self::pinned(protocol, Fingerprint([0; 32]))
    }

    /// Names `protocol` in ALPN, and trusts a certificate for `server_name` that leads to one of the
    /// system's roots.
    pub fn system_roots(protocol: &str, server_name: &str) -> Result<Self, ConfigError> {
        ServerName::try_from(server_name).map_err(ConfigError::because("bad server name"))?;
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        let verifier =
            WebPkiServerVerifier::builder_with_provider(roots.into(), default_provider().into());
        let verifier =
            verifier.build().map_err(ConfigError::because("cannot use the system's roots"))?;
        Self::new(protocol, server_name, verifier)
    }

    /// The longest message taken from the server. A longer one ends the connection. The default,
    /// 17 MiB, fits the largest snapshot.
    #[must_use]
    pub fn max_message_len(self, max_message_len: usize) -> Self {
        Self { max_message_len, ..self }
    }

    /// As [`ServerConfig::log_keys`].
    pub fn log_keys(mut self) -> Result<Self, ConfigError> {
        self.tls.key_log = Arc::new(KeyLogFile::new());
        Ok(self)
    }

    pub(crate) fn repinned(mut self, fingerprint: Fingerprint) -> Self {
        self.tls.dangerous().set_certificate_verifier(pin(fingerprint));
        self
    }

    pub(crate) fn quinn(&self) -> Result<quinn_proto::ClientConfig, ConfigError> {
        let crypto = QuicClientConfig::try_from(self.tls.clone());
        Ok(quinn_proto::ClientConfig::new(Arc::new(crypto.map_err(ConfigError::because(TLS))?)))
    }

    fn new(
        protocol: &str,
        server_name: &str,
        verifier: Arc<dyn ServerCertVerifier>,
    ) -> Result<Self, ConfigError> {
        let mut tls = rustls::ClientConfig::builder_with_provider(default_provider().into())
            .with_protocol_versions(&[&TLS13])
            .map_err(ConfigError::because(TLS))?
            .dangerous()
            .with_custom_certificate_verifier(verifier)
            .with_no_client_auth();
        tls.alpn_protocols = vec![protocol.into()];
        // A resumed session skips the check of the certificate, which may differ for each dial.
        tls.resumption = Resumption::disabled();
        Ok(Self { tls, server_name: server_name.into(), max_message_len: 17 << 20 })
    }
}

fn pin(fingerprint: Fingerprint) -> Arc<dyn ServerCertVerifier> {
    Arc::new(Pin(fingerprint, default_provider().signature_verification_algorithms))
}
