use alloc::string::String;
use core::time::Duration;

use bnet_proto::v2::PROTOCOL_VERSION;

/// The settings of a [`Client`](crate::Client).
#[derive(Clone, Debug)]
#[must_use]
pub struct ClientConfig {
    pub(super) client_version: String,
    pub(super) protocol_version: u32,
    pub(super) ping_interval: Duration,
    pub(super) idle_timeout: Option<Duration>,
    pub(super) max_frame_len: usize,
    pub(super) max_backlog: usize,
    pub(super) max_unread: usize,
}

impl ClientConfig {
    /// The program version that it announces. The default is `tickwire/` and this crate's.
    pub fn client_version(self, version: impl Into<String>) -> Self {
        Self { client_version: version.into(), ..self }
    }

    /// The protocol version that it announces. The default is 2.
    pub fn protocol_version(self, protocol_version: u32) -> Self {
        Self { protocol_version, ..self }
    }

    /// The time between pings, at least 1 ms. The default of 10 s is a third of a zone's patience.
    pub fn ping_interval(self, interval: Duration) -> Self {
        Self { ping_interval: interval.max(Duration::from_millis(1)), ..self }
    }

    /// How long the zone may be silent, or `None` to wait as long as the transport does. The
    /// default of 30 s is three missed pongs.
    pub fn idle_timeout(self, timeout: impl Into<Option<Duration>>) -> Self {
        Self { idle_timeout: timeout.into(), ..self }
    }

    /// The longest envelope that it takes; a longer one ends the connection. The default is 1 MiB.
    pub fn max_frame_len(self, max_frame_len: usize) -> Self {
        Self { max_frame_len, ..self }
    }

    /// The most bytes that may wait to be sent; then sends are refused. The default is 2 MiB.
    pub fn max_backlog(self, max_backlog: usize) -> Self {
        Self { max_backlog, ..self }
    }

    /// The most bytes of events that may wait to be polled; then the connection ends. An event
    /// counts as its own size, and a frame's first event also as the frame's. The default is 64 MiB.
    pub fn max_unread(self, max_unread: usize) -> Self {
        Self { max_unread, ..self }
    }
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self {
            client_version: crate::VERSION.into(),
            protocol_version: PROTOCOL_VERSION,
            ping_interval: Duration::from_secs(10),
            idle_timeout: Some(Duration::from_secs(30)),
            max_frame_len: bnet_frame::DEFAULT_LIMIT,
            max_backlog: 2 << 20,
            max_unread: 64 << 20,
        }
    }
}
