//! When a short run has to have shown some play.
//!
//! The least activity grows with the time played, after a warm-up that allows for a bad link. A run
//! shorter than that would pass with no play at all. But a player who has spoken since it was let in
//! is known to have heard so, and needs no such allowance.

use std::collections::BTreeMap;
use std::time::Duration;

use tickwire_core::{Instant, Peer};

/// For a player's first tick, and for jitter.
const GRACE: Duration = Duration::from_millis(250);
/// Summed over the players. One alone may yet be waiting for a resend.
const ENOUGH: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub(crate) struct Presence {
    /// Each player, and when it first spoke. Empty once there has been enough.
    players: BTreeMap<Peer, Option<Instant>>,
    total: Duration,
}

impl Presence {
    pub(crate) fn join(&mut self, peer: Peer) {
        if self.total < ENOUGH {
            self.players.insert(peer, None);
        }
    }

    pub(crate) fn hear(&mut self, now: Instant, peer: Peer) {
        if let Some(first_heard) = self.players.get_mut(&peer) {
            first_heard.get_or_insert(now);
        }
    }

    pub(crate) fn leave(&mut self, peer: Peer) {
        self.players.remove(&peer);
    }

    pub(crate) fn tick(&mut self, now: Instant, period: Duration) {
        let present = self.players.values().flatten().filter(|&&since| now - since >= GRACE);
        self.total += period * present.count() as u32;
        if self.total >= ENOUGH {
            self.players.clear();
        }
    }

    /// The least count of whatever every player does as soon as it is in.
    pub(crate) fn least(&self) -> u64 {
        (self.total >= ENOUGH).into()
    }
}
