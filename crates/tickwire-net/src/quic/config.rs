use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn::{TransportConfig, VarInt};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::ServerName;
use rustls::version::TLS13;

use super::identity::Pin;
use super::unreliable::MAX_STREAMS;
use super::{Fingerprint, Identity};

const KEEP_ALIVE: Duration = Duration::from_secs(5);
const IDLE_TIMEOUT_MS: u32 = 30_000;
/// Two or three full datagrams: all the stale state that can wait for a slow link.
const DATAGRAM_SEND_BUFFER: usize = 4096;
/// Unacknowledged or unread bytes for one connection: 40 Mbit/s at a round trip of 200 ms.
const WINDOW: u32 = 1 << 20;
const TLS: &str = "cannot set up TLS";

/// How a server accepts QUIC connections.
#[derive(Clone, Debug)]
pub struct ServerConfig {
    pub(super) quinn: quinn::ServerConfig,
    pub(super) max_message_len: usize,
}

impl ServerConfig {
    /// For clients that name `protocol` in ALPN, such as `tickwire-arena/1`.
    pub fn new(protocol: &str, identity: &Identity) -> Result<Self, ConfigError> {
        let mut tls = rustls::ServerConfig::builder_with_provider(default_provider().into())
            .with_protocol_versions(&[&TLS13])
            .map_err(ConfigError::because(TLS))?
            .with_no_client_auth()
            .with_single_cert(identity.chain.clone(), identity.key.clone_key())
            .map_err(ConfigError::because("the certificate and key do not make a pair"))?;
        tls.alpn_protocols = vec![protocol.into()];
        let tls = QuicServerConfig::try_from(tls).map_err(ConfigError::because(TLS))?;
        let mut quinn = quinn::ServerConfig::with_crypto(Arc::new(tls));
        quinn.transport_config(transport(1));
        Ok(Self { quinn, max_message_len: 1 << 20 })
    }

    /// The longest message taken from a client, 1 MiB by default. A longer one ends its connection.
    #[must_use]
    pub fn max_message_len(self, max_message_len: usize) -> Self {
        Self { max_message_len, ..self }
    }
}

/// How a client makes QUIC connections, and which server it trusts. The check cannot be turned off.
#[derive(Clone, Debug)]
pub struct ClientConfig {
    pub(super) quinn: quinn::ClientConfig,
    protocol: String,
    pub(super) server_name: String,
    pub(super) max_message_len: usize,
}

impl ClientConfig {
    /// Names `protocol` in ALPN, and trusts only the certificate with this fingerprint.
    pub fn pinned(protocol: &str, fingerprint: Fingerprint) -> Result<Self, ConfigError> {
        let pin = Pin(fingerprint, default_provider().signature_verification_algorithms);
        Self::new(protocol, "localhost", Arc::new(pin))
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

    pub(super) fn repinned(&self, fingerprint: Fingerprint) -> Result<Self, ConfigError> {
        Ok(Self::pinned(&self.protocol, fingerprint)?.max_message_len(self.max_message_len))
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
        let tls = QuicClientConfig::try_from(tls).map_err(ConfigError::because(TLS))?;
        let mut quinn = quinn::ClientConfig::new(Arc::new(tls));
        quinn.transport_config(transport(0));
        Ok(Self {
            quinn,
            protocol: protocol.into(),
            server_name: server_name.into(),
            max_message_len: 17 << 20,
        })
    }
}

/// Why a certificate, a key or a config cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl ConfigError {
    pub(super) fn new(what: &str) -> Self {
        Self(what.into())
    }

    pub(super) fn because<E: Display>(what: &str) -> impl FnOnce(E) -> Self {
        move |cause| Self(format!("{what}: {cause}"))
    }
}

fn transport(peers_bidirectional_streams: u8) -> Arc<TransportConfig> {
    let mut config = TransportConfig::default();
    config
        .max_concurrent_bidi_streams(peers_bidirectional_streams.into())
        // Twice what a sender keeps in flight, since the credit for a stream comes back late.
        .max_concurrent_uni_streams(VarInt::from_u32(2 * MAX_STREAMS as u32))
        .keep_alive_interval(Some(KEEP_ALIVE))
        .max_idle_timeout(Some(VarInt::from_u32(IDLE_TIMEOUT_MS).into()))
        .datagram_send_buffer_size(DATAGRAM_SEND_BUFFER)
        .send_window(WINDOW.into())
        .receive_window(WINDOW.into())
        // One large message that has arrived is worth more than halves of two.
        .send_fairness(false);
    Arc::new(config)
}
