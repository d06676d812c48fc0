use core::fmt;
use core::time::Duration;

use rtype_packets::Dialect;
use tickwire_core::Rate;

use crate::wire::SHORTEST_INTERVAL;

/// The settings of a [`Server`](crate::Server).
///
/// There is no `Default`, as the dialect and the seed have none.
#[derive(Clone, Debug)]
#[must_use]
pub struct ServerConfig {
    pub(super) dialect: Dialect,
    pub(super) seed: Seed,
    pub(super) reliable: bool,
    pub(super) max_clients: usize,
    pub(super) map_size: (u16, u16),
    pub(super) handshake_timeout: Duration,
    pub(super) idle_timeout: Duration,
    pub(super) refresh_interval: Duration,
    pub(super) reorder_window: Duration,
    pub(super) input_rate: Rate,
    pub(super) max_entities: usize,
    pub(super) max_backlog: usize,
}

impl ServerConfig {
    /// The default settings for a dialect.
    ///
    /// Draw `seed` from the system and keep it secret: whoever knows it can acknowledge numbers in
    /// the name of another address, and have the game sent there.
    pub fn new(dialect: Dialect, seed: [u8; 32]) -> Self {
        Self {
            dialect,
            seed: Seed(seed),
            reliable: dialect == Dialect::Released,
            max_clients: 4,
            map_size: (1920, 1080),
            handshake_timeout: Duration::from_secs(10),
            idle_timeout: Duration::from_secs(30),
            refresh_interval: Duration::from_millis(500),
            reorder_window: Duration::from_millis(250),
            input_rate: Rate::new(Duration::from_millis(4), 512),
            max_entities: 4096,
            max_backlog: 8192,
        }
    }

    /// Whether to number what must arrive, and resend it until it is acknowledged.
    ///
    /// On for the released dialect. Off for the documented one, whose original client never
    /// acknowledges; any INPUT then stands in for the first ack.
    pub fn reliable(self, reliable: bool) -> Self {
        Self { reliable, ..self }
    }

    /// The number of seats. Default 4.
    pub fn max_clients(self, max_clients: usize) -> Self {
        Self { max_clients, ..self }
    }

    /// The size that LOGIN_OK announces. Default 1920 by 1080.
    pub fn map_size(self, width: u16, height: u16) -> Self {
        Self { map_size: (width, height), ..self }
    }

    /// How long a client has to acknowledge LOGIN_OK, from its latest LOGIN. Default 10 s.
    ///
    /// It does not apply without [`reliable`](Self::reliable): the original client then says
    /// nothing until its player presses a key.
    pub fn handshake_timeout(self, handshake_timeout: Duration) -> Self {
        Self { handshake_timeout, ..self }
    }

    /// How long a client may be silent, or leave one message unacknowledged. Default 30 s.
    pub fn idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout, ..self }
    }

    /// How often resting positions are repeated, or the score if there is nothing else to send.
    /// Default 500 ms.
    pub fn refresh_interval(self, interval: Duration) -> Self {
        Self { refresh_interval: interval.max(SHORTEST_INTERVAL), ..self }
    }

    /// The least time between the last copy of a message and one that undoes it, such as an
    /// ENTITY_NEW and its ENTITY_DEAD, so that they arrive in order. Default 250 ms.
    pub fn reorder_window(self, reorder_window: Duration) -> Self {
        Self { reorder_window, ..self }
    }

    /// How fast one client's INPUTs count; the rest are dropped. Default 250 a second, which is
    /// four times the original client's rate, and 512 at once.
    pub fn input_rate(self, input_rate: Rate) -> Self {
        Self { input_rate, ..self }
    }

    /// The most live entities, not counting ships. Default 4,096.
    pub fn max_entities(self, max_entities: usize) -> Self {
        Self { max_entities, ..self }
    }

    /// The most reliable messages that one client may be owed, besides one for each live entity.
    /// A client past it is dropped. Default 8,192, so that every entity may die at once.
    pub fn max_backlog(self, max_backlog: usize) -> Self {
        Self { max_backlog, ..self }
    }
}

/// Keeps the seed out of logs.
#[derive(Clone)]
pub(super) struct Seed(pub(super) [u8; 32]);

impl fmt::Debug for Seed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
