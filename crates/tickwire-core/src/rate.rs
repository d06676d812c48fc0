use core::time::Duration;

use crate::Instant;

/// A steady rate, and how many events may come at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    interval: Duration,
    burst: u32,
}

impl Rate {
    /// One event each `interval`, with up to `burst` saved up. An interval of zero allows everything.
    pub const fn new(interval: Duration, burst: u32) -> Self {
        Self { interval, burst }
    }
}

/// Holds one source of events to a [`Rate`].
///
/// It is eight bytes and takes the rate at each call, so that a server can keep one for each peer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RateLimiter {
    /// When the events allowed so far will have been paid for.
    paid_at: Instant,
}

impl RateLimiter {
    /// Counts one event at `now` if the rate allows it, and says whether it did.
    #[must_use]
    pub fn allow(&mut self, now: Instant, rate: Rate) -> bool {
        let interval = (Instant::ZERO + rate.interval) - Instant::ZERO;
        let paid_at = self.paid_at.max(now) + interval;
        let allowed = paid_at - now <= interval.saturating_mul(rate.burst);
        if allowed {
            self.paid_at = paid_at;
        }
        allowed
    }

    /// Whether the whole burst is available, so that the limiter can be forgotten.
    pub fn is_rested(&self, now: Instant) -> bool {
        self.paid_at <= now
    }
}
