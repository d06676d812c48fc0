//! What client and server both need in order to give each value its time.

mod moments;
mod offset;
mod peaks;
mod track;

use core::time::Duration;

use tickwire_core::Instant;

pub(crate) use self::moments::{Moment, Moments};
pub(crate) use self::offset::Offset;
pub(crate) use self::peaks::Peaks;
pub(crate) use self::track::{Gaps, Segment, Track};
use crate::wire::TIME_UNIT_MICROS;

/// A loop that falls further behind than this skips steps, and does not rush through them.
pub(crate) const MAX_CATCH_UP: Duration = Duration::from_millis(250);
/// For this long a teleport is announced in each tick, so that one notice gets through.
pub(crate) const TELEPORT_NOTICE: Duration = Duration::from_millis(300);

/// A peer can name any time. Capped at this, a few can be added and subtracted with no overflow.
const MAX_MICROS: i64 = 1 << 59;

/// A time as a signed number, for differences between two clocks.
pub(crate) fn micros(time: Instant) -> i64 {
    time.as_micros().min(MAX_MICROS as u64) as i64
}

pub(crate) fn instant(micros: i64) -> Instant {
    Instant::from_micros(micros.max(0) as u64)
}

pub(crate) fn span_micros(span: Duration) -> i64 {
    micros(Instant::ZERO + span)
}

/// Keeps a product or a peer's number within what `micros` can give.
pub(crate) fn capped(micros: i64) -> i64 {
    micros.clamp(-MAX_MICROS, MAX_MICROS)
}

/// A time as the wire will carry it.
pub(crate) fn rounded(time: Instant) -> Instant {
    Instant::from_micros(time.as_micros() / TIME_UNIT_MICROS * TIME_UNIT_MICROS)
}
