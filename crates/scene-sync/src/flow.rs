//! When a streamed value is sent. Client and server follow the same rule.
//!
//! A write marks the value as changed, and the next tick sends it unreliably. A lost update is made
//! good by the next one, but the last has none after it. So when the value has stayed the same for
//! a while, it goes once more, reliably, and then costs nothing until it changes again.

use core::time::Duration;

use tickwire_core::{Delivery, Instant, Link};

use crate::MAX_VALUE_LEN;

/// A value unchanged for this long has come to rest. It spans a few frames of a slow game.
pub(crate) const REST_AFTER: Duration = Duration::from_millis(150);

/// A value goes unreliably while it changes, and once more, reliably, when it stops. So when it
/// is sent does not depend on who gets it, or on what they have acknowledged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Flow {
    #[default]
    AtRest,
    Changed,
    Sent(Instant),
}

impl Flow {
    /// How to send the value in the tick at `now`, if at all.
    pub(crate) fn tick(&mut self, now: Instant) -> Option<Delivery> {
        let (next, delivery) = match *self {
            Self::Changed => (Self::Sent(now), Delivery::Unreliable),
            Self::Sent(at) if now - at >= REST_AFTER => (Self::AtRest, Delivery::Reliable),
            Self::Sent(_) | Self::AtRest => return None,
        };
        *self = next;
        Some(delivery)
    }
}

/// Ticks at each multiple of an interval, so that a tick's number tells its time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticks {
    pub(crate) interval_micros: u64,
    /// The number of the last tick that ran.
    pub(crate) last: u64,
}

impl Ticks {
    pub(crate) fn new(interval: Duration) -> Self {
        let interval = interval.clamp(Duration::from_millis(1), Duration::from_secs(60));
        Self { interval_micros: interval.as_micros() as u64, last: 0 }
    }

    /// Whether a tick is due. Missed ones are skipped.
    pub(crate) fn fire(&mut self, now: Instant) -> bool {
        let is_due = now >= self.deadline();
        if is_due {
            self.last = now.as_micros() / self.interval_micros;
        }
        is_due
    }

    pub(crate) fn deadline(&self) -> Instant {
        Instant::from_micros((self.last + 1).saturating_mul(self.interval_micros))
    }
}

/// How much to pack into one unreliable message. With no datagrams, a second message would only
/// replace the first.
pub(crate) fn datagram_len(link: Link) -> usize {
    link.max_unreliable().unwrap_or(MAX_VALUE_LEN)
}

/// What something of `len` bytes counts for, against a limit on events or on a client's rate.
pub(crate) fn weight(len: usize) -> usize {
    1 + len / 128
}
