use alloc::vec::Vec;

use bnet_frame::{DEFAULT_LIMIT, FrameSplitter};
use tickwire_core::Peer;

use crate::outbox::Outbox;

/// What the zone keeps for each connection in its table.
pub(super) struct Session {
    pub(super) phase: Phase,
    /// Only its bytes are used. The table knows when the peer is blocked, and when to close.
    pub(super) outbox: Outbox,
    pub(super) splitter: FrameSplitter,
    /// Its messages that the host has not polled.
    pub(super) inbox: usize,
    /// Whether it is among the zone's slow readers.
    pub(super) is_slow: bool,
}

pub(super) enum Phase {
    AwaitingToken,
    /// The host has the token. `early` is what came behind it.
    AwaitingVerdict {
        early: Vec<u8>,
    },
    Authenticated {
        account_id: u64,
    },
    /// Only its last bytes remain.
    Over,
}

impl Session {
    pub(super) fn new(peer: Peer) -> Self {
        Self {
            phase: Phase::AwaitingToken,
            outbox: Outbox::new(peer, DEFAULT_LIMIT),
            splitter: FrameSplitter::default(),
            inbox: 0,
            is_slow: false,
        }
    }
}
