use core::time::Duration;

/// A player's deadlines, towards the lobby and in battles.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ClientConfig {
    pub(crate) handshake_timeout: Duration,
    pub(crate) idle_timeout: Duration,
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self { handshake_timeout: Duration::from_secs(18), idle_timeout: Duration::from_secs(20) }
    }
}

impl ClientConfig {
    /// How long it may take to get into the lobby or a battle. The default, 18 s, is longer than
    /// the lobby's own deadlines, whose reasons say more.
    pub fn handshake_timeout(self, handshake_timeout: Duration) -> Self {
        Self { handshake_timeout, ..self }
    }

    /// How long the other end may be silent, 20 s by default.
    pub fn idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout, ..self }
    }
}
