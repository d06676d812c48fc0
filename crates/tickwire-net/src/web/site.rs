//! What the TCP port answers: its files, where the game is, and the upgrade to a WebSocket.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use bytes::Bytes;
use http_body_util::Full;
use hyper::header::{self, HeaderValue};
use hyper::{Method, Request, StatusCode};
use tickwire_quic::{Browsers, Fingerprint, ServerConfig};
use tokio_rustls::TlsAcceptor;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;

use super::WebConfig;

/// Tells a page the game's protocol, its UDP port and the fingerprints to pin.
const DIRECTIONS_PATH: &str = "/tickwire.json";

pub(super) type Response = hyper::Response<Full<Bytes>>;

pub(super) struct Site {
    config: WebConfig,
    browsers: Browsers,
    game_port: u16,
    terms: Mutex<Arc<Terms>>,
}

/// What follows from the game's QUIC config, which can be replaced.
pub(super) struct Terms {
    protocol: String,
    pub(super) max_message_len: usize,
    pub(super) tls: Option<TlsAcceptor>,
}

impl Site {
    pub(super) fn new(
        config: WebConfig,
        browsers: Browsers,
        game_port: u16,
        quic: &ServerConfig,
    ) -> Self {
        let terms = Mutex::new(Terms::new(quic, config.is_https));
        Self { config, browsers, game_port, terms }
    }

    /// Follows a new QUIC config, and gives it back with WebTransport on.
    pub(super) fn adopt(&self, quic: ServerConfig) -> ServerConfig {
        *self.lock() = Terms::new(&quic, self.config.is_https);
        quic.clone().webtransport(self.browsers.clone()).unwrap_or_else(|error| {
            tracing::error!(%error, "cannot serve WebTransport");
            quic
        })
    }

    pub(super) fn terms(&self) -> Arc<Terms> {
        self.lock().clone()
    }

    pub(super) fn renew_fingerprints(&self) -> Option<[Fingerprint; 2]> {
        let renewed = self.browsers.renew(SystemTime::now());
        renewed.inspect_err(|error| tracing::error!(%error, "cannot renew for browsers")).ok()
    }

    pub(super) fn answer<B>(&self, request: &Request<B>, terms: &Terms) -> Response {
        let path = request.uri().path();
        let is_game = path.strip_prefix('/') == Some(&terms.protocol);
        if ![Method::GET, Method::HEAD].contains(request.method()) {
            let mut response = text(StatusCode::METHOD_NOT_ALLOWED, "Only GET is served.");
            response.headers_mut().insert(header::ALLOW, HeaderValue::from_static("GET, HEAD"));
            return response;
        }
        if !is_game && path != DIRECTIONS_PATH {
            return match self.config.files.get(path) {
                Some(file) => respond(StatusCode::OK, file.content_type, file.body.clone()),
                None => text(StatusCode::NOT_FOUND, "There is nothing at this path."),
            };
        }
        let mut response = if !self.allows(request) {
            text(StatusCode::FORBIDDEN, "The server does not take pages from this origin.")
        } else if is_game {
            create_response_with_body(request, Full::default).unwrap_or_else(|error| {
                text(StatusCode::BAD_REQUEST, &format!("This path is for a WebSocket. {error}"))
            })
        } else {
            self.directions(terms)
        };
        // Nothing here is secret, and a page that is refused can then say why.
        let anyone = HeaderValue::from_static("*");
        response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, anyone);
        response
    }

    fn allows<B>(&self, request: &Request<B>) -> bool {
        let origin = request.headers().get(header::ORIGIN);
        let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok());
        self.browsers.allows(origin.map(HeaderValue::as_bytes), host.unwrap_or_default())
    }

    fn directions(&self, terms: &Terms) -> Response {
        let fingerprints = self.renew_fingerprints().into_iter().flatten();
        let directions = serde_json::json!({
            "protocol": terms.protocol,
            "port": self.game_port,
            "fingerprints": fingerprints.map(|it| it.to_string()).collect::<Vec<_>>(),
        });
        respond(StatusCode::OK, "application/json", directions.to_string().into())
    }

    fn lock(&self) -> MutexGuard<'_, Arc<Terms>> {
        self.terms.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Terms {
    fn new(quic: &ServerConfig, is_https: bool) -> Arc<Self> {
        let (tls, max_message_len) = quic.shared_with_websockets();
        let protocol = String::from_utf8_lossy(&tls.alpn_protocols[0]).into();
        let mut tls = tls.clone();
        tls.alpn_protocols = vec![b"http/1.1".into()];
        Arc::new(Self { protocol, max_message_len, tls: is_https.then(|| Arc::new(tls).into()) })
    }
}

pub(super) fn text(status: StatusCode, text: &str) -> Response {
    respond(status, "text/plain; charset=utf-8", format!("{text}\n").into())
}

fn respond(status: StatusCode, content_type: &'static str, body: Bytes) -> Response {
    let response = hyper::Response::builder()
        .status(status)
        .header(header::CONTENT_TYPE, content_type)
        .header(header::X_CONTENT_TYPE_OPTIONS, "nosniff")
        // A restart changes the fingerprints, and may change the files.
        .header(header::CACHE_CONTROL, "no-store");
    response.body(Full::new(body)).unwrap_or_else(|_| {
        text(StatusCode::INTERNAL_SERVER_ERROR, "This file's content type is not valid.")
    })
}
