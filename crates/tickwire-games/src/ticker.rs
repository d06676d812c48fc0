use std::time::Duration;

use tickwire_core::Instant;

/// A fixed-rate timer that skips the ticks it missed.
#[derive(Clone, Debug)]
pub(crate) struct Ticker {
    period: Duration,
    deadline: Instant,
    pub(crate) ticks: u64,
    pub(crate) late_ticks: u64,
}

impl Ticker {
    pub(crate) fn new(now: Instant, period: Duration) -> Self {
        Self { period, deadline: now + period, ticks: 0, late_ticks: 0 }
    }

    pub(crate) fn deadline(&self) -> Instant {
        self.deadline
    }

    /// Whether a tick is due. If so it is counted, and the deadline moves past `now`.
    pub(crate) fn fire(&mut self, now: Instant) -> bool {
        if now < self.deadline {
            return false;
        }
        self.ticks += 1;
        self.deadline += self.period;
        if self.deadline <= now {
            self.late_ticks += 1;
            self.deadline = now + self.period;
        }
        true
    }
}
