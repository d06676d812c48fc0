//! Rate limits, by the generic cell rate algorithm.
//!
//! It allows what a token bucket does, but keeps only one time. Each event moves that time on by
//! one interval, and is refused if that would put it more than a burst ahead of now.

use core::time::Duration;

use crate::Instant;

/// A steady rate, and how many events may come at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    interval_micros: u64,
    burst: u32,
}

impl Rate {
    /// One event each `interval`, with up to `burst` saved up. An interval of zero allows everything.
    pub const fn new(interval: Duration, burst: u32) -> Self {
        // Rounded up, as when it is added to an `Instant`.
        let micros = interval.as_nanos().div_ceil(1_000);
        let interval_micros = if micros > u64::MAX as u128 { u64::MAX } else { micros as u64 };
        Self { interval_micros, burst }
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
        self.allow_many(now, rate, 1)
    }

    /// Counts all of these events or none.
    #[inline]
    pub(crate) fn allow_many(&mut self, now: Instant, rate: Rate, count: u32) -> bool {
        let cost = |events: u32| rate.interval_micros.saturating_mul(events.into());
        let paid_at = self.paid_at.max(now).as_micros().saturating_add(cost(count));
        let allowed = paid_at - now.as_micros() <= cost(rate.burst);
        if allowed {
            self.paid_at = Instant::from_micros(paid_at);
        }
        allowed
    }

    /// Whether the whole burst is available, so that the limiter can be forgotten.
    pub fn is_rested(&self, now: Instant) -> bool {
        self.paid_at <= now
    }
}
