use alloc::string::String;
use core::time::Duration;

use bnet_proto::v2::PROTOCOL_VERSION;
use tickwire_core::Rate;

/// The settings of a [`Zone`](crate::Zone). Where the Bestia zone has the same limit, the default
/// is that of its newer versions.
#[derive(Clone, Debug)]
#[must_use]
pub struct ZoneConfig {
    pub(super) server_version: String,
    pub(super) protocol_version: u32,
    pub(super) seed: u64,
    pub(super) handshake_timeout: Duration,
    pub(super) idle_timeout: Duration,
    pub(super) max_clients: usize,
    pub(super) max_handshakes: usize,
    pub(super) max_connections_per_address: Option<usize>,
    pub(super) max_handshake_frame_len: usize,
    pub(super) max_frame_len: usize,
    pub(super) message_rate: Rate,
    pub(super) max_inbox: usize,
    pub(super) max_backlog: usize,
    pub(super) slow_unsent: usize,
    pub(super) slow_timeout: Duration,
    pub(super) accept_unknown_cases: bool,
}

impl ZoneConfig {
    /// The program version that it announces. The default is `tickwire/` and this crate's.
    pub fn server_version(self, version: impl Into<String>) -> Self {
        Self { server_version: version.into(), ..self }
    }

    /// The protocol version that a client must announce. The default is 2.
    pub fn protocol_version(self, protocol_version: u32) -> Self {
        Self { protocol_version, ..self }
    }

    /// Seeds the ids in `INTERNAL_SERVER_ERROR`, which are not secret. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The time from the connection to the verdict on its token. The default is 5 s.
    pub fn handshake_timeout(self, handshake_timeout: Duration) -> Self {
        Self { handshake_timeout, ..self }
    }

    /// How long a client may send no byte. The default is 30 s.
    pub fn idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout, ..self }
    }

    /// The most authenticated clients; another gets `SERVER_FULL`. The default is 16,384.
    pub fn max_clients(self, max_clients: usize) -> Self {
        Self { max_clients, ..self }
    }

    /// The most connections that are not yet authenticated; another gets `SERVER_FULL`. They are
    /// counted apart, so that silent ones take no player's seat. The default is 16,384.
    pub fn max_handshakes(self, max_handshakes: usize) -> Self {
        Self { max_handshakes, ..self }
    }

    /// The most connections from one IP address; another gets `TOO_MANY_CONNECTIONS`. The default
    /// is no limit, since a proxy or a load test has one address.
    pub fn max_connections_per_address(self, limit: impl Into<Option<usize>>) -> Self {
        Self { max_connections_per_address: limit.into(), ..self }
    }

    /// The longest first envelope. The default is 8,192 bytes.
    pub fn max_handshake_frame_len(self, max_handshake_frame_len: usize) -> Self {
        Self { max_handshake_frame_len, ..self }
    }

    /// The longest later envelope. What a client sends before the verdict on its token may in all
    /// be as long as one such frame. The default is 65,532 bytes.
    pub fn max_frame_len(self, max_frame_len: usize) -> Self {
        Self { max_frame_len, ..self }
    }

    /// How fast a client may send messages. The default is 50 a second, with a burst of 200.
    pub fn message_rate(self, message_rate: Rate) -> Self {
        Self { message_rate, ..self }
    }

    /// The most of one client's messages that may wait to be polled. The default is 256.
    pub fn max_inbox(self, max_inbox: usize) -> Self {
        Self { max_inbox, ..self }
    }

    /// A client is dropped rather than have more bytes than this unsent. The default is 4 MiB.
    pub fn max_backlog(self, max_backlog: usize) -> Self {
        Self { max_backlog, ..self }
    }

    /// A client is dropped once it has had over `unsent` bytes unsent for `timeout`. The default
    /// is 256 KiB for 10 s.
    pub fn slow_reader(self, unsent: usize, timeout: Duration) -> Self {
        Self { slow_unsent: unsent, slow_timeout: timeout.max(Duration::from_millis(1)), ..self }
    }

    /// Whether a case of a newer schema is an event. By default it is `UNKNOWN_MESSAGE`.
    pub fn accept_unknown_cases(self, accept_unknown_cases: bool) -> Self {
        Self { accept_unknown_cases, ..self }
    }
}

impl Default for ZoneConfig {
    fn default() -> Self {
        Self {
            server_version: crate::VERSION.into(),
            protocol_version: PROTOCOL_VERSION,
            seed: 0,
            handshake_timeout: Duration::from_secs(5),
            idle_timeout: Duration::from_secs(30),
            max_clients: 16_384,
            max_handshakes: 16_384,
            max_connections_per_address: None,
            max_handshake_frame_len: 8_192,
            max_frame_len: 65_532,
            message_rate: Rate::new(Duration::from_millis(20), 200),
            max_inbox: 256,
            max_backlog: 4 << 20,
            slow_unsent: 256 << 10,
            slow_timeout: Duration::from_secs(10),
            accept_unknown_cases: false,
        }
    }
}
