use core::time::Duration;

use rtype_packets::Dialect;

use crate::wire::SHORTEST_INTERVAL;

/// The settings of a [`Client`](crate::Client). There is no `Default`, as the dialect has none.
#[derive(Clone, Debug)]
#[must_use]
pub struct ClientConfig {
    pub(super) dialect: Dialect,
    pub(super) login_retry: Duration,
    pub(super) handshake_timeout: Duration,
    pub(super) keep_alive: Duration,
    pub(super) idle_timeout: Duration,
    pub(super) explosion_lifetime: Duration,
    pub(super) max_entities: usize,
}

impl ClientConfig {
    /// The default settings for a dialect.
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            login_retry: Duration::from_millis(1500),
            handshake_timeout: Duration::from_secs(15),
            keep_alive: Duration::from_secs(1),
            idle_timeout: Duration::from_secs(10),
            explosion_lifetime: Duration::from_secs(1),
            max_entities: 16_384,
        }
    }

    /// How long to wait before sending LOGIN again. Default 1.5 s.
    ///
    /// The original server can take 500 ms to answer, and loses a seat to each repeat.
    pub fn login_retry(self, interval: Duration) -> Self {
        Self { login_retry: interval.max(SHORTEST_INTERVAL), ..self }
    }

    /// How long to keep trying to log in. Default 15 s.
    pub fn handshake_timeout(self, handshake_timeout: Duration) -> Self {
        Self { handshake_timeout, ..self }
    }

    /// How long after the last INPUT to send one with no keys. Default 1 s.
    pub fn keep_alive(self, interval: Duration) -> Self {
        Self { keep_alive: interval.max(SHORTEST_INTERVAL), ..self }
    }

    /// How long the server may be silent before the session ends. Default 10 s.
    pub fn idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout, ..self }
    }

    /// How long an explosion stays, since no ENTITY_DEAD ends it. Default 1 s.
    pub fn explosion_lifetime(self, explosion_lifetime: Duration) -> Self {
        Self { explosion_lifetime, ..self }
    }

    /// The most entities to hold. Default 16,384.
    pub fn max_entities(self, max_entities: usize) -> Self {
        Self { max_entities, ..self }
    }
}
