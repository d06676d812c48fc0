//! How late things have been of late.

use core::time::Duration;

use tickwire_core::Instant;

const PERIOD: Duration = Duration::from_millis(90);
const MEMORY: Duration = Duration::from_secs(1);
const MAX_PERIODS: usize = 10;
/// With samples as rare as pongs, this many are kept however old.
const MIN_PERIODS: usize = 3;

/// The highest sample of each short period in the last second.
///
/// The estimate is the second highest of those. So one stall, however long, does not move it, a
/// lasting rise moves it within two periods, and a fall within a second.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Peaks {
    /// Each with its start, newest first.
    periods: [(Instant, i64); MAX_PERIODS],
    len: usize,
}

impl Peaks {
    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Adds a sample. Gives a new estimate if it starts a period or raises its period's peak.
    pub(crate) fn add(&mut self, now: Instant, sample: i64) -> Option<i64> {
        let (start, peak) = &mut self.periods[0];
        if self.len > 0 && now - *start < PERIOD {
            if sample <= *peak {
                return None;
            }
            *peak = sample;
        } else {
            self.periods.rotate_right(1);
            self.periods[0] = (now, sample);
            self.len = MAX_PERIODS.min(self.len + 1);
            while self.len > MIN_PERIODS && now - self.periods[self.len - 1].0 > MEMORY {
                self.len -= 1;
            }
        }
        Some(self.estimate())
    }

    pub(crate) fn estimate(&self) -> i64 {
        let mut peaks = self.periods.map(|(_, peak)| peak);
        peaks[..self.len].sort_unstable();
        peaks[self.len.saturating_sub(if self.len < MIN_PERIODS { 1 } else { 2 })]
    }
}
