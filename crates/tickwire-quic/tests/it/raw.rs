//! A client on bare quinn-proto, which can do to a server whatever QUIC allows.

use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};

use bytes::BytesMut;
use quinn_proto::congestion::NewRenoConfig;
use quinn_proto::crypto::rustls::QuicClientConfig;
use quinn_proto::{
    ClientConfig, Connection, ConnectionHandle, DatagramEvent, Endpoint, TransportConfig,
};
use tickwire_core::Instant;
use tickwire_quic::{Identity, ServerConfig};

const PROTOCOL: &str = "raw/1";

static CONFIGS: LazyLock<(ServerConfig, ClientConfig)> = LazyLock::new(|| {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
    let params = rcgen::CertificateParams::new(["localhost".to_owned()]).unwrap();
    let certificate = params.self_signed(&key).unwrap().der().clone();
    let identity = Identity::from_der(vec![certificate.to_vec()], key.serialize_der()).unwrap();
    let mut roots = rustls::RootCertStore::empty();
    roots.add(certificate).unwrap();
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let tls = rustls::ClientConfig::builder_with_provider(provider.into());
    let tls = tls.with_protocol_versions(&[&rustls::version::TLS13]).unwrap();
    let mut tls = tls.with_root_certificates(roots).with_no_client_auth();
    tls.alpn_protocols = vec![PROTOCOL.into()];
    let mut client = ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).unwrap()));
    // It holds nothing back, and is in no hurry to repeat what is lost.
    let mut congestion = NewRenoConfig::default();
    congestion.initial_window(1 << 40).loss_reduction_factor(1.0);
    let mut transport = TransportConfig::default();
    transport.congestion_controller_factory(Arc::new(congestion)).packet_threshold(10_000);
    client.transport_config(transport.into());
    (ServerConfig::new(PROTOCOL, &identity).unwrap(), client)
});

/// For the server that these clients trust.
pub(crate) fn server_config() -> ServerConfig {
    CONFIGS.0.clone()
}

pub(crate) struct RawClient {
    pub(crate) connection: Connection,
    endpoint: Endpoint,
    handle: ConnectionHandle,
    origin: std::time::Instant,
}

impl RawClient {
    pub(crate) fn dial(now: Instant, server: SocketAddr) -> Self {
        let origin = std::time::Instant::now();
        let mut endpoint = Endpoint::new(Arc::default(), None, false, Some([0; 32]));
        let now = origin + (now - Instant::ZERO);
        let (handle, connection) =
            endpoint.connect(now, CONFIGS.1.clone(), server, "localhost").unwrap();
        Self { connection, endpoint, handle, origin }
    }

    pub(crate) fn time(&self, now: Instant) -> std::time::Instant {
        self.origin + (now - Instant::ZERO)
    }

    /// Fires its timers, and gives all that it would send.
    pub(crate) fn packets(&mut self, now: Instant) -> Vec<Vec<u8>> {
        let now = self.time(now);
        self.connection.handle_timeout(now);
        while let Some(event) = self.connection.poll_endpoint_events() {
            if !event.is_drained()
                && let Some(answer) = self.endpoint.handle_event(self.handle, event)
            {
                self.connection.handle_event(answer);
            }
        }
        let next = || {
            let mut packet = Vec::new();
            self.connection.poll_transmit(now, 1, &mut packet).map(|_| packet)
        };
        std::iter::from_fn(next).collect()
    }

    pub(crate) fn receive(&mut self, now: Instant, packet: &[u8]) {
        let (now, server) = (self.time(now), self.connection.remote_address());
        let event =
            self.endpoint.handle(now, server, None, None, BytesMut::from(packet), &mut Vec::new());
        if let Some(DatagramEvent::ConnectionEvent(_, event)) = event {
            self.connection.handle_event(event);
        }
    }
}
