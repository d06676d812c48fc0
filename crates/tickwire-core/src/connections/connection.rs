use core::net::IpAddr;

use super::Config;
use crate::{Instant, Link, Peer, RateLimiter};

/// One connection in a [`Table`](super::Table).
#[derive(Clone, Debug)]
pub struct Connection<T> {
    /// What the protocol keeps for it, such as its outbox.
    pub state: T,
    pub(super) peer: Peer,
    pub(super) link: Link,
    /// The address that it counts against, wherever it moves.
    pub(super) first_address: IpAddr,
    pub(super) stage: Stage,
    pub(super) heard_at: Instant,
    pub(super) limiter: RateLimiter,
    pub(super) is_blocked: bool,
    pub(super) is_awake: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Handshake { deadline: Instant },
    Admitted,
    Closing { deadline: Instant },
    Aborting,
}

impl<T> Connection<T> {
    /// The host's name for it.
    pub fn peer(&self) -> Peer {
        self.peer
    }

    /// The path to the peer, as the host last told it.
    pub fn link(&self) -> Link {
        self.link
    }

    /// Whether the host can take no more bytes for it.
    pub fn is_blocked(&self) -> bool {
        self.is_blocked
    }

    /// Whether it has been admitted, and its session has not ended.
    pub fn is_admitted(&self) -> bool {
        self.stage == Stage::Admitted
    }

    /// Whether its session has ended, so that only its last messages and the close remain.
    pub fn is_closing(&self) -> bool {
        matches!(self.stage, Stage::Closing { .. } | Stage::Aborting)
    }

    /// When it runs out of time, if it says nothing more.
    pub(super) fn deadline(&self, config: &Config) -> Instant {
        let idle_at = self.heard_at + config.idle_timeout;
        match self.stage {
            Stage::Handshake { deadline } if config.idles_in_handshake => deadline.min(idle_at),
            Stage::Handshake { deadline } | Stage::Closing { deadline } => deadline,
            Stage::Admitted => idle_at,
            Stage::Aborting => Instant::ZERO,
        }
    }
}
