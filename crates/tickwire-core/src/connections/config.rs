use core::time::Duration;

use crate::Rate;

/// The limits of a [`Table`](super::Table).
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Config {
    pub(super) handshake_timeout: Duration,
    pub(super) idle_timeout: Duration,
    pub(super) idles_in_handshake: bool,
    pub(super) linger: Duration,
    pub(super) message_rate: Rate,
    pub(super) max_handshakes: usize,
    pub(super) max_handshakes_per_address: Option<usize>,
    pub(super) max_per_address: Option<usize>,
}

impl Config {
    /// A connection has `handshake_timeout` to be admitted, and may then be silent for
    /// `idle_timeout`. Nothing else is limited yet.
    pub fn new(handshake_timeout: Duration, idle_timeout: Duration) -> Self {
        Self {
            handshake_timeout,
            idle_timeout,
            idles_in_handshake: false,
            linger: Duration::from_secs(2),
            message_rate: Rate::new(Duration::ZERO, 0),
            max_handshakes: usize::MAX,
            max_handshakes_per_address: None,
            max_per_address: None,
        }
    }

    /// Whether silence counts from the opening. By default it counts from the admission, since a
    /// peer that waits for a verdict has nothing to say.
    pub fn idles_in_handshake(self, idles_in_handshake: bool) -> Self {
        Self { idles_in_handshake, ..self }
    }

    /// How long a blocked peer has to take its last messages. Default 2 s.
    pub fn linger(self, linger: Duration) -> Self {
        Self { linger, ..self }
    }

    /// The rate that [`Table::allow`](super::Table::allow) holds each connection to.
    pub fn message_rate(self, message_rate: Rate) -> Self {
        Self { message_rate, ..self }
    }

    /// The most connections that await admission. They are counted apart, so that silent ones take
    /// no player's place.
    pub fn max_handshakes(self, max_handshakes: usize) -> Self {
        Self { max_handshakes, ..self }
    }

    /// The most connections from one IP address that await admission.
    pub fn max_handshakes_per_address(self, limit: impl Into<Option<usize>>) -> Self {
        Self { max_handshakes_per_address: limit.into(), ..self }
    }

    /// The most connections from one IP address, admitted or not.
    pub fn max_per_address(self, limit: impl Into<Option<usize>>) -> Self {
        Self { max_per_address: limit.into(), ..self }
    }
}
