//! One property's recent values, and what it was between them.
//!
//! A client draws from a track and the server rewinds along one, by the same rules, so that both
//! put a target in the same place. Between two samples a value is blended, with two exceptions.
//! A value that stood still gets an extra sample just before it moves, or it would creep through
//! its whole rest. A teleport is a step from one sample to the next.

use core::time::Duration;

use tickwire_core::{History, Instant};

use crate::flow::REST_AFTER;
use crate::value::Blob;

/// A track keeps no more samples than fit in about this many bytes, but at least `MIN_LEN`.
const MAX_SIZE: usize = 64 * 1024;
const MIN_LEN: usize = 3;

/// Two values, and how far to go from the first to the second.
pub(crate) type Segment<'a> = (&'a Blob, &'a Blob, f32);

#[derive(Debug, Default)]
pub(crate) struct Track {
    pub(crate) samples: History<Blob>,
    motion: Motion,
    /// The times of the last two teleports, newest first.
    jumps: [Instant; 2],
}

/// The time from a track's newest sample back to the one before, and from that back to the next.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gaps {
    pub(crate) latest: Duration,
    pub(crate) before: Duration,
}

/// What the value does after the newest sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Motion {
    /// It is moving if another sample follows soon.
    #[default]
    Unknown,
    /// With the time from the sample before, if it was moving then too.
    Moving(Option<Duration>),
    Still,
}

impl Track {
    pub(crate) fn newest(&self) -> Option<(Instant, &Blob)> {
        self.samples.iter().next_back()
    }

    /// Adds a sample, in its place even if it was overtaken. `stride` is how long a moving value
    /// usually takes from one to the next. If it continues a steady motion, gives the last two gaps.
    #[inline]
    pub(crate) fn add(&mut self, time: Instant, value: &[u8], stride: Duration) -> Option<Gaps> {
        let mut continues = None;
        match self.newest() {
            Some((newest, _)) if time <= newest => _ = self.samples.at(time)?,
            Some((newest, previous)) => {
                let is_same = **previous == *value;
                let mut gap = Some(time - newest).filter(|&gap| gap <= REST_AFTER);
                match self.motion {
                    Motion::Moving(before) => {
                        continues = before.map(|before| Gaps { latest: time - newest, before });
                    }
                    Motion::Unknown if time - newest <= REST_AFTER => {}
                    _ if time - newest <= stride => {}
                    _ => {
                        self.samples.insert(time.saturating_sub(stride), previous.clone());
                        gap = None;
                    }
                }
                self.motion = if is_same { Motion::Still } else { Motion::Moving(gap) };
            }
            None => {}
        }
        self.samples.insert(time, Blob::from_slice(value));
        continues
    }

    /// Notes that the value stays as the newest sample has it, until further notice.
    pub(crate) fn rest(&mut self) {
        self.motion = Motion::Still;
    }

    /// Drops what is not needed to read the track from `time` on.
    #[inline]
    pub(crate) fn forget_before(&mut self, time: Instant) {
        self.samples.forget_before(time);
        let size = size_of::<Blob>() + self.newest().map_or(0, |(_, value)| value.len());
        let len = self.samples.iter().len();
        if len * size > MAX_SIZE {
            let kept = self.samples.iter().nth(len.saturating_sub(MIN_LEN.max(MAX_SIZE / size)));
            let oldest_kept = kept.map_or(time, |(time, _)| time);
            self.samples.forget_before(oldest_kept);
        }
    }

    /// Notes a teleport, and says whether that is news.
    pub(crate) fn jump(&mut self, time: Instant) -> bool {
        let is_news = time > self.jumps[0];
        if is_news {
            self.jumps = [time, self.jumps[0]];
        }
        is_news
    }

    /// A teleport after `from`, and no later than `to`.
    pub(crate) fn jump_between(&self, from: Instant, to: Instant) -> Option<Instant> {
        self.jumps.into_iter().find(|&jump| from < jump && jump <= to)
    }

    /// The value at `time`, unless that is before the oldest sample. After the newest, a moving
    /// value goes on for at most `extrapolation`.
    pub(crate) fn at(&self, time: Instant, extrapolation: Duration) -> Option<Segment<'_>> {
        let mut earlier = self.samples.until(time).rev();
        let (from_time, from) = earlier.next()?;
        let part = |start: Instant, end: Instant, time: Instant| {
            (time - start).div_duration_f32(end - start)
        };
        if let Some((to_time, to)) = self.samples.after(time).next() {
            return Some(match self.jump_between(from_time, to_time) {
                None => (from, to, part(from_time, to_time, time)),
                Some(jump) if time < jump => (from, from, 0.0),
                Some(_) => (to, to, 0.0),
            });
        }
        let is_moving = matches!(self.motion, Motion::Moving(_)) && !extrapolation.is_zero();
        Some(match earlier.next().filter(|_| is_moving) {
            Some((start, before)) if self.jump_between(start, time).is_none() => {
                (before, from, part(start, from_time, time.min(from_time + extrapolation)))
            }
            _ => (from, from, 0.0),
        })
    }
}
