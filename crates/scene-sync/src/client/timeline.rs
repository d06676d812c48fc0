//! The time that is being drawn.
//!
//! To draw a value between two samples, the later one must have come. So the timeline stays behind
//! our own clock by two amounts, which are measured apart since they change at different speeds:
//!
//! - The *transit*: how long the slowest packets of the last second took, on top of the difference
//!   between the clocks. It follows a change of route within a second.
//! - The *gap*: how much older than a packet's newest value the samples are that it continues. It
//!   covers the send rate, the game's step and the usual losses. Losses are rare events, so it is
//!   the 99th percentile of about the last ten seconds.
//!
//! A small change is eased in, too slowly to see. A large one is over sooner if it is made at once:
//! the timeline jumps ahead, or stands still until the samples have caught up.

use alloc::vec::Vec;
use core::mem;
use core::time::Duration;

use tickwire_core::Instant;

use crate::time::{Gaps, Offset, Peaks, micros};

/// In microseconds, as are the next three. It allows for what the last second did not show.
const MARGIN: i64 = 2_000;
const MAX_EASED_AHEAD: i64 = 100_000;
const MAX_EASED_BACK: i64 = 60_000;
/// Beyond this the clock itself has jumped, and waiting would be a long freeze.
const MAX_WAIT: i64 = 700_000;
const MAX_SLEW_PERCENT: i64 = 10;

const BUCKETS: usize = 64;
/// A bucket is this part of the stride, so gaps of over eight strides are outages, and not counted.
const BUCKETS_PER_STRIDE: u32 = 8;
/// In about this long, a gap fades to a third of its weight.
const MEMORY: Duration = Duration::from_secs(10);
const UNCOVERED: f32 = 0.01;

#[derive(Debug)]
pub(super) struct Timeline {
    offset: Offset,
    transits: Peaks,
    gaps: Histogram,
    /// In the packet being read, the newest value's time,
    newest: Option<Instant>,
    /// and the times of the samples that its values continue, each with how many do.
    continued: Vec<(Instant, u32)>,
    newest_continued: Instant,
    stride: Duration,
}

/// A histogram in which each packet weighs the same, and older ones fade.
#[derive(Debug)]
struct Histogram {
    bucket_micros: i64,
    weights: [f32; BUCKETS],
    faded_at: Instant,
}

impl Timeline {
    /// `stride` is how often the server sends a moving value.
    pub(super) fn new(now: Instant, server_time: Instant, stride: Duration) -> Self {
        let gaps = Histogram::new(stride);
        let offset = Offset::fixed(micros(server_time) - micros(now) - gaps.covering() - MARGIN);
        Self {
            offset,
            transits: Peaks::default(),
            gaps,
            newest: None,
            continued: Vec::new(),
            newest_continued: Instant::ZERO,
            stride,
        }
    }

    pub(super) fn set_stride(&mut self, stride: Duration) {
        self.stride = stride;
        self.gaps = Histogram::new(stride);
    }

    pub(super) fn drawn_time(&self, now: Instant) -> Instant {
        self.offset.apply(now)
    }

    /// Notes a time in the packet being read: a pong's, or a value's with its track's gaps.
    #[inline]
    pub(super) fn note(&mut self, made_at: Instant, gaps: Option<Gaps>) {
        self.newest = self.newest.max(Some(made_at));
        let Some(Gaps { latest, before }) = gaps else { return };
        self.newest_continued = self.newest_continued.max(made_at.saturating_sub(latest));
        // A value that has only paused must not hold up the rest.
        let time = made_at.saturating_sub(latest.min(before.saturating_add(self.stride)));
        match self.continued.last_mut() {
            Some((last, count)) if *last == time => *count += 1,
            _ => self.continued.push((time, 1)),
        }
    }

    /// Learns from the packet that has been read.
    pub(super) fn end_packet(&mut self, now: Instant) {
        let Some(newest) = mem::take(&mut self.newest) else { return };
        // A gap that every value has is the link's, and counts in full.
        let newest_continued = mem::take(&mut self.newest_continued);
        self.continued.iter_mut().for_each(|(time, _)| *time = newest_continued.min(*time));
        self.gaps.add(now, newest, &self.continued);
        self.continued.clear();
        let is_first = self.transits.is_empty();
        let Some(transit) = self.transits.add(now, micros(now) - micros(newest)) else { return };

        let target = -transit - self.gaps.covering() - MARGIN;
        let error = target - self.offset.at(now);
        if !(-MAX_WAIT..=MAX_EASED_AHEAD).contains(&error) || (is_first && error > 0) {
            self.offset = Offset::fixed(target);
        } else if error < -MAX_EASED_BACK || (error < 0 && self.offset.is_waiting(now)) {
            self.offset.slew_to(now, target, 100);
        } else {
            self.offset.ease_to(now, target, MAX_SLEW_PERCENT);
        }
    }
}

impl Histogram {
    /// Until the link has shown otherwise, it is taken to lose a packet now and then.
    fn new(stride: Duration) -> Self {
        let mut weights = [0.0; BUCKETS];
        let packets = (MEMORY / 2).div_duration_f32(stride);
        weights[BUCKETS_PER_STRIDE as usize] = packets;
        weights[2 * BUCKETS_PER_STRIDE as usize] = 2.0 * UNCOVERED * packets;
        let bucket_micros = (stride / BUCKETS_PER_STRIDE).as_micros().clamp(1, 1 << 30) as i64;
        Self { bucket_micros, weights, faded_at: Instant::ZERO }
    }

    fn add(&mut self, now: Instant, newest: Instant, continued: &[(Instant, u32)]) {
        let total: u32 = continued.iter().map(|(_, count)| count).sum();
        if total == 0 {
            return;
        }
        // A time in which nothing moved has taught nothing, and does not count.
        let elapsed = (now - mem::replace(&mut self.faded_at, now)).min(MEMORY / 50);
        let kept = 1.0 - elapsed.div_duration_f32(MEMORY);
        // The floor keeps an unused bucket from the tiny floats that are slow to multiply.
        self.weights = self.weights.map(|weight| if weight > 1e-6 { weight * kept } else { 0.0 });
        for &(time, count) in continued {
            let bucket =
                (micros(newest) - micros(time) + self.bucket_micros / 2) / self.bucket_micros;
            if let Some(weight) =
                usize::try_from(bucket).ok().and_then(|it| self.weights.get_mut(it))
            {
                *weight += count as f32 / total as f32;
            }
        }
    }

    /// The gap that all but a few are within, in microseconds.
    fn covering(&self) -> i64 {
        let mut spare = UNCOVERED * self.weights.iter().sum::<f32>();
        let bucket = self.weights.iter().rposition(|weight| {
            spare -= weight;
            spare < 0.0
        });
        bucket.unwrap_or(0) as i64 * self.bucket_micros + self.bucket_micros / 2
    }
}
