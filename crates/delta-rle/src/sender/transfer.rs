use core::time::Duration;

use tickwire_core::Instant;

use crate::SplitPacket;
use crate::parts::{Arrived, WINDOW};

/// Three of the longest waits. By then a newer snapshot is worth more than the parts that arrived.
const GIVE_UP_AFTER: Duration = Duration::from_secs(3);

/// A split packet that is sent in rounds, until the receiver has every part.
#[derive(Debug)]
pub(super) struct Transfer {
    pub(super) whole: SplitPacket,
    arrived: Arrived,
    /// This round has sent the missing parts before this one.
    next: u32,
    sent_at: Instant,
    progress_at: Instant,
}

impl Transfer {
    pub(super) fn new(now: Instant, whole: SplitPacket) -> Self {
        Self { whole, arrived: Arrived::default(), next: 0, sent_at: now, progress_at: now }
    }

    pub(super) fn next_part(&mut self, now: Instant) -> Option<u32> {
        let first = self.arrived.first_missing;
        let end = first.saturating_add(WINDOW).min(self.whole.count());
        let index = (self.next.max(first)..end).find(|&index| self.arrived.wants(index))?;
        self.next = index + 1;
        self.sent_at = now;
        Some(index)
    }

    /// Takes in a report, and says whether it showed any new part.
    pub(super) fn report(&mut self, now: Instant, reported: Arrived) -> bool {
        let arrived = self.arrived.union(reported);
        let is_progress = arrived != self.arrived && arrived.first_missing < self.whole.count();
        if is_progress {
            self.arrived = arrived;
            self.progress_at = now;
        }
        is_progress
    }

    /// While reports keep coming, the missing parts may only be queued behind a slow link.
    pub(super) fn next_round(&self, resend_timeout: Duration) -> Instant {
        (self.sent_at + resend_timeout).max(self.progress_at + resend_timeout / 2)
    }

    pub(super) fn start_round(&mut self, now: Instant) {
        self.next = 0;
        self.sent_at = now;
    }

    pub(super) fn is_stalled(&self, now: Instant) -> bool {
        now - self.progress_at >= GIVE_UP_AFTER
    }
}
