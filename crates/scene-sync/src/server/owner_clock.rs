//! Puts the times of one client's writes on the server's clock.
//!
//! They keep their spacing, and are shifted to about when the latest of them arrive. So the server
//! absorbs an owner's latency and jitter, and other players need not wait longer on its account.

use core::time::Duration;

use tickwire_core::Instant;

use crate::flow::REST_AFTER;
use crate::time::{Offset, Peaks, instant, micros, rounded};

/// An owner's clock is followed at up to this many percent, unless it is off by more than `MAX_EASED`.
const OWNER_SLEW: i64 = 6;
const MAX_EASED: i64 = 60_000;

#[derive(Debug, Default)]
pub(super) struct OwnerClock {
    transits: Peaks,
    offset: Offset,
    /// The time of its latest teleport, on its own clock, and that time on the server's.
    pub(super) last_teleport: (Instant, Instant),
}

impl OwnerClock {
    /// Learns from a streamed value that has just come.
    #[inline]
    pub(super) fn observe(&mut self, now: Instant, made_at: Instant) {
        let is_first = self.transits.is_empty();
        let Some(target) = self.transits.add(now, micros(now) - micros(made_at)) else { return };
        if is_first || (target - self.offset.at(now)).abs() > MAX_EASED {
            self.offset = Offset::fixed(target);
        } else {
            self.offset.ease_to(now, target, OWNER_SLEW);
        }
    }

    /// Whatever the client claims, the time is between `stride` ago and a little ahead.
    #[inline]
    pub(super) fn convert(&self, now: Instant, made_at: Instant, stride: Duration) -> Instant {
        let time = instant(micros(made_at) + self.offset.at(now));
        let time = if self.transits.is_empty() { now } else { time };
        rounded(time.clamp(now.saturating_sub(stride), now + REST_AFTER))
    }
}
