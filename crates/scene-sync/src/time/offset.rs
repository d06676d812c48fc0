//! One clock that follows another without a jolt.

use tickwire_core::Instant;

use super::{capped, instant, micros};

const MILLION: i64 = 1_000_000;
/// `ease_to` would arrive in this many microseconds, so a small error is barely felt.
const EASING: i64 = 400_000;

/// What to add to one clock, in microseconds, to get another. It moves towards its target at a
/// set speed, so the second clock runs a little fast or slow.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Offset {
    from: i64,
    since: Instant,
    target: i64,
    /// In microseconds a second.
    speed: i64,
}

impl Offset {
    pub(crate) fn fixed(target: i64) -> Self {
        let target = capped(target);
        Self { from: target, since: Instant::ZERO, target, speed: 0 }
    }

    /// Moves by `percent` of the time that passes. Going back at 100 stops the second clock.
    pub(crate) fn slew_to(&mut self, now: Instant, target: i64, percent: i64) {
        let speed = percent * MILLION / 100;
        *self = Self { from: self.at(now), since: now, target: capped(target), speed };
    }

    /// As `slew_to`, but more slowly the nearer the target is.
    pub(crate) fn ease_to(&mut self, now: Instant, target: i64, max_percent: i64) {
        self.slew_to(now, target, max_percent);
        let error = (self.target - self.from).abs().min(EASING);
        self.speed = self.speed.min(error * MILLION / EASING);
    }

    /// Whether the second clock stands still.
    pub(crate) fn is_waiting(&self, now: Instant) -> bool {
        self.speed == MILLION && self.target < self.at(now)
    }

    pub(crate) fn target(&self) -> i64 {
        self.target
    }

    pub(crate) fn at(&self, now: Instant) -> i64 {
        let reach = (micros(now) - micros(self.since)).max(0).saturating_mul(self.speed) / MILLION;
        self.from + (self.target - self.from).clamp(-reach, reach)
    }

    /// The second clock's time.
    pub(crate) fn apply(&self, now: Instant) -> Instant {
        instant(micros(now) + self.at(now))
    }
}
