use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::mem;
use core::net::SocketAddr;

use bnet_frame::{DEFAULT_LIMIT, FrameSplitter};
use tickwire_core::{Instant, Peer, RateLimiter};

use super::ZoneConfig;
use crate::outbox::Outbox;

pub(super) struct Connection {
    pub(super) phase: Phase,
    pub(super) address: SocketAddr,
    pub(super) outbox: Outbox,
    pub(super) splitter: FrameSplitter,
    pub(super) rate: RateLimiter,
    /// Its messages that the host has not polled.
    pub(super) inbox: usize,
    pub(super) heard_at: Instant,
    /// When to drop it, unless it catches up on its reading.
    pub(super) slow_deadline: Option<Instant>,
    /// Whether it is in the zone's line for `poll_transmit`.
    pub(super) is_in_line: bool,
}

pub(super) enum Phase {
    AwaitingToken {
        deadline: Instant,
    },
    /// The host has the token. `early` is what came behind it.
    AwaitingVerdict {
        deadline: Instant,
        early: Vec<u8>,
    },
    Authenticated {
        account_id: u64,
    },
    /// The session is over, and only its last bytes remain.
    Closing {
        deadline: Instant,
    },
}

impl Connection {
    pub(super) fn new(now: Instant, peer: Peer, address: SocketAddr, config: &ZoneConfig) -> Self {
        Self {
            phase: Phase::AwaitingToken { deadline: now + config.handshake_timeout },
            address,
            outbox: Outbox::new(peer, DEFAULT_LIMIT),
            splitter: FrameSplitter::default(),
            rate: RateLimiter::default(),
            inbox: 0,
            heard_at: now,
            slow_deadline: None,
            is_in_line: false,
        }
    }

    /// When it next needs looking at.
    pub(super) fn deadline(&self, config: &ZoneConfig) -> Instant {
        let idle = self.heard_at + config.idle_timeout;
        match self.phase {
            Phase::AwaitingToken { deadline } | Phase::AwaitingVerdict { deadline, .. } => {
                deadline.min(idle)
            }
            Phase::Authenticated { .. } => self.slow_deadline.map_or(idle, |slow| slow.min(idle)),
            Phase::Closing { deadline } => deadline,
        }
    }

    /// Gets in line for `poll_transmit`, unless it is already.
    pub(super) fn join(&mut self, line: &mut VecDeque<Peer>) {
        if !mem::replace(&mut self.is_in_line, true) {
            line.push_back(self.outbox.peer());
        }
    }

    /// Starts or stops the clock on a slow reader, and gives the deadline if it has just started.
    pub(super) fn watch_backlog(&mut self, now: Instant, config: &ZoneConfig) -> Option<Instant> {
        if self.outbox.unsent() <= config.slow_unsent {
            self.slow_deadline = None;
        } else if self.slow_deadline.is_none() {
            self.slow_deadline = Some(now + config.slow_timeout);
            return self.slow_deadline;
        }
        None
    }
}
