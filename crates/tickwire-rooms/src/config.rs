use core::time::Duration;

use tickwire_core::connections;

/// The limits of [`Rooms`](crate::Rooms) on connections that have no room yet. Once in a room, a
/// connection is under the limits of that room's server.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct RoomsConfig {
    handshake_timeout: Duration,
    max_newcomers: usize,
    pub(crate) max_held: usize,
}

impl Default for RoomsConfig {
    fn default() -> Self {
        Self {
            handshake_timeout: Duration::from_secs(10),
            max_newcomers: 2_048,
            max_held: 128 * 1024,
        }
    }
}

impl RoomsConfig {
    /// How long a connection may last without being given a room. Default 10 s.
    pub fn handshake_timeout(self, handshake_timeout: Duration) -> Self {
        Self { handshake_timeout, ..self }
    }

    /// The most connections that wait for a room, of which one IP address may have half. More are
    /// closed. Default 2,048.
    pub fn max_newcomers(self, connections: usize) -> Self {
        Self { max_newcomers: connections, ..self }
    }

    /// The most bytes that a connection may send before it has a room, with 64 more counted for each
    /// message. One that sends more is closed. Default 128 KiB.
    pub fn max_held(self, bytes: usize) -> Self {
        Self { max_held: bytes, ..self }
    }

    pub(crate) fn table(&self) -> connections::Config {
        connections::Config::new(self.handshake_timeout, self.handshake_timeout)
            .max_handshakes(self.max_newcomers)
            .max_handshakes_per_address(self.max_newcomers.div_ceil(2))
    }
}
