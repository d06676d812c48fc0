use core::time::Duration;

use arena_packets::Features;
use tickwire_core::Rate;

/// The settings of a [`Client`](crate::Client).
#[derive(Clone, Debug)]
#[must_use]
pub struct ClientConfig {
    pub(super) features: Features,
    pub(super) snapshots: delta_rle::Config,
    pub(super) handshake_timeout: Duration,
    pub(super) idle_timeout: Duration,
    pub(super) ping_interval: Duration,
    pub(super) input_redundancy: usize,
    pub(super) chat_rate: Rate,
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self {
            features: Features::ACKNOWLEDGEMENTS | Features::COMPACT_DELTAS | Features::GOODBYE,
            snapshots: delta_rle::Config::default(),
            handshake_timeout: Duration::from_secs(20),
            idle_timeout: Duration::from_secs(20),
            ping_interval: Duration::from_secs(1),
            input_redundancy: 6,
            chat_rate: Rate::new(Duration::from_secs(1), 4),
        }
    }
}

impl ClientConfig {
    /// The extensions to ask for. Default all three. A server without them just ignores this.
    pub fn features(self, features: Features) -> Self {
        Self { features, ..self }
    }

    /// The limits on snapshots. Give the server the same.
    pub fn snapshots(self, snapshots: delta_rle::Config) -> Self {
        Self { snapshots, ..self }
    }

    /// How long the dial and the join may take together. Default 20 s.
    pub fn handshake_timeout(self, handshake_timeout: Duration) -> Self {
        Self { handshake_timeout, ..self }
    }

    /// How long the server may be silent. Default 20 s. It must span several pings.
    pub fn idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout, ..self }
    }

    /// How often to ping. Default 1 s, and at least 1 ms.
    pub fn ping_interval(self, interval: Duration) -> Self {
        Self { ping_interval: interval.max(Duration::from_millis(1)), ..self }
    }

    /// How many ticks' inputs each packet carries, if they fit the link. Default 6, and at least 1.
    pub fn input_redundancy(self, inputs: u8) -> Self {
        Self { input_redundancy: inputs.max(1).into(), ..self }
    }

    /// How fast it may chat. Default one message a second, and four at once: half of what a server
    /// allows by default, since a link can bunch messages up.
    pub fn chat_rate(self, chat_rate: Rate) -> Self {
        Self { chat_rate, ..self }
    }
}
