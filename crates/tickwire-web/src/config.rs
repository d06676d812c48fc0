/// How a [`Polled`](crate::Polled) connects.
#[derive(Clone, Debug)]
pub struct ClientConfig {
    pub(crate) protocol: String,
    pub(crate) only: Option<Carrier>,
}

impl ClientConfig {
    /// For a server of `protocol`, which is the name that native clients give in ALPN.
    pub fn new(protocol: &str) -> Self {
        Self { protocol: protocol.into(), only: None }
    }

    /// Uses this carrier or none. By default WebTransport has 1 s, and WebSocket is then tried too.
    #[must_use]
    pub fn carrier(self, carrier: Carrier) -> Self {
        Self { only: Some(carrier), ..self }
    }
}

/// What carries a browser's messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Carrier {
    /// QUIC, to the game's own UDP port.
    WebTransport,
    /// TCP, on which a lost packet holds up all that follows.
    WebSocket,
}

impl Carrier {
    /// `webtransport` or `websocket`.
    pub fn name(self) -> &'static str {
        match self {
            Self::WebTransport => "webtransport",
            Self::WebSocket => "websocket",
        }
    }

    /// The carrier with this [`name`](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        [Self::WebTransport, Self::WebSocket].into_iter().find(|carrier| carrier.name() == name)
    }
}
