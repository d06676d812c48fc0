//! The values of one property that have travelled lately.

use alloc::collections::VecDeque;

use super::WINDOW;
use crate::value::Blob;

#[derive(Clone, Debug)]
pub(super) struct Sample {
    pub(super) tick: u64,
    /// When it was made, in units of time.
    pub(super) time: u64,
    pub(super) value: Blob,
}

/// At most one sample for each tick in the window up to the newest, and one from before that.
///
/// A receiver's samples are some of the sender's. So by this one rule it keeps any that the sender
/// still has.
#[derive(Debug, Default)]
pub(super) struct History {
    samples: VecDeque<Sample>,
    /// The tick of the newest sample that has been dropped.
    pub(super) dropped: Option<u64>,
    /// About the bytes that it holds.
    pub(super) size: usize,
}

impl History {
    pub(super) fn newest(&self) -> Option<&Sample> {
        self.samples.back()
    }

    /// The newest sample from this tick or before.
    pub(super) fn as_of(&self, tick: u64) -> Option<&Sample> {
        self.samples.iter().rev().find(|sample| sample.tick <= tick)
    }

    /// The sample that is this many ticks older than the newest.
    #[inline]
    pub(super) fn of_age(&self, age: u32) -> Option<&Sample> {
        let tick = self.newest()?.tick.checked_sub(age.into())?;
        let if_steady = self.samples.get((self.samples.len() - 1).wrapping_sub(age as usize));
        let is_it = |sample: &&Sample| sample.tick == tick;
        if_steady.filter(is_it).or_else(|| self.as_of(tick).filter(is_it))
    }

    /// Adds a sample in its place, unless its tick has one.
    pub(super) fn add(&mut self, sample: Sample) {
        let newer = self.samples.iter().rev().take_while(|it| it.tick > sample.tick).count();
        let is_known = self.as_of(sample.tick).is_some_and(|it| it.tick == sample.tick);
        if is_known || Some(sample.tick) <= self.dropped {
            return;
        }
        let place = self.samples.len() - newer;
        let newest = self.newest().map_or(0, |it| it.tick).max(sample.tick);
        self.size += sample.size();
        if newer == 0 {
            // Room is made first, so that a full history does not double its memory.
            self.trim(newest);
            self.samples.push_back(sample);
        } else {
            self.samples.insert(place, sample);
            self.trim(newest);
        }
    }

    /// Forgets all from this tick and before, as if it had never come.
    pub(super) fn restart_after(&mut self, tick: u64) {
        while self.samples.front().is_some_and(|oldest| oldest.tick <= tick) {
            self.pop();
        }
        self.dropped = self.dropped.filter(|&dropped| dropped > tick);
    }

    fn trim(&mut self, newest: u64) {
        while self.samples.get(1).is_some_and(|second| newest - second.tick >= WINDOW - 1) {
            self.dropped = self.pop();
        }
    }

    fn pop(&mut self) -> Option<u64> {
        let oldest = self.samples.pop_front()?;
        self.size -= oldest.size();
        Some(oldest.tick)
    }
}

impl Sample {
    fn size(&self) -> usize {
        size_of::<Self>() + if self.value.spilled() { self.value.len() } else { 0 }
    }
}
