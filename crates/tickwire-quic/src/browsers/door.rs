//! HTTP/3's side of a browser's arrival: the certificate that it is shown, and the answer to its
//! CONNECT. `connection/webtransport.rs` moves the bytes.

use std::sync::Arc;

use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use web_transport_proto::http::{StatusCode, header};
use web_transport_proto::{ConnectError, ConnectRequest, ConnectResponse, Settings};

use super::Browsers;
use crate::connection::H3;

#[derive(Debug)]
pub(crate) struct Door {
    pub(crate) browsers: Browsers,
    pub(crate) protocol: String,
}

/// Gives native clients the server's own certificate, and browsers theirs.
#[derive(Debug)]
struct ByProtocol {
    protocol: String,
    native: Arc<dyn ResolvesServerCert>,
    browsers: Browsers,
}

impl Door {
    pub(crate) fn add_to(&self, tls: &mut rustls::ServerConfig) {
        tls.alpn_protocols.push(H3.into());
        tls.cert_resolver = Arc::new(ByProtocol {
            protocol: self.protocol.clone(),
            native: tls.cert_resolver.clone(),
            browsers: self.browsers.clone(),
        });
    }

    /// The whole of our control stream.
    pub(crate) fn settings(&self) -> Vec<u8> {
        let (mut settings, mut bytes) = (Settings::default(), Vec::new());
        settings.enable_webtransport(1);
        settings.encode(&mut bytes);
        bytes
    }

    /// The response that accepts a request, or the one that refuses it. `None` asks for more of it.
    pub(crate) fn answer(&self, mut request: &[u8]) -> Option<Result<Vec<u8>, Vec<u8>>> {
        let status = match ConnectRequest::decode(&mut request) {
            Ok(request) => self.judge(&request),
            Err(ConnectError::UnexpectedEnd) => return None,
            Err(error) => {
                tracing::debug!(%error, "an HTTP/3 request is not for WebTransport");
                StatusCode::BAD_REQUEST
            }
        };
        let mut response = Vec::new();
        // Only a response with too many headers fails.
        _ = ConnectResponse::new(status).encode(&mut response);
        Some(if status.is_success() { Ok(response) } else { Err(response) })
    }

    fn judge(&self, request: &ConnectRequest) -> StatusCode {
        let origin = request.headers.get(header::ORIGIN);
        if !self.browsers.allows(origin.map(|it| it.as_bytes()), request.url.authority()) {
            tracing::debug!(?origin, "a page from another site was refused");
            StatusCode::FORBIDDEN
        } else if request.url.path().strip_prefix('/') != Some(&self.protocol) {
            StatusCode::NOT_FOUND
        } else {
            StatusCode::OK
        }
    }
}

impl ResolvesServerCert for ByProtocol {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let offers = |name: &[u8]| hello.alpn().is_some_and(|mut all| all.any(|it| it == name));
        // The game's own protocol is agreed on whenever it is offered.
        if offers(H3) && !offers(self.protocol.as_bytes()) {
            return Some(self.browsers.certificate.current());
        }
        self.native.resolve(hello)
    }
}
