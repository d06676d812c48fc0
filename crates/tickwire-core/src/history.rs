//! What something was at each recent time.

use alloc::collections::VecDeque;

use crate::Instant;

/// Values in order of time, for rewinding a shot or drawing the past.
///
/// A value holds from its own time until the next one's.
///
/// ```
/// use tickwire_core::{History, Instant};
///
/// let mut positions = History::default();
/// positions.insert(Instant::from_millis(100), 1.0);
/// positions.insert(Instant::from_millis(200), 3.0);
///
/// let aimed_at = Instant::from_millis(125);
/// assert_eq!(positions.at(aimed_at), Some(&1.0));
/// assert_eq!(positions.around(aimed_at), Some((&1.0, &3.0, 0.25)));
///
/// positions.forget_before(Instant::from_millis(250));
/// assert_eq!(positions.at(aimed_at), None);
/// ```
#[derive(Clone, Debug)]
pub struct History<T> {
    entries: VecDeque<(Instant, T)>,
}

impl<T> History<T> {
    /// Adds a value in its place, or replaces the one with the same time.
    #[inline]
    pub fn insert(&mut self, time: Instant, value: T) {
        if self.entries.back().is_none_or(|newest| newest.0 < time) {
            return self.entries.push_back((time, value));
        }
        match self.entries.binary_search_by_key(&time, |entry| entry.0) {
            Ok(index) => self.entries[index].1 = value,
            Err(index) => self.entries.insert(index, (time, value)),
        }
    }

    /// Drops the values that held only before `time`. Nothing else bounds a history's length.
    #[inline]
    pub fn forget_before(&mut self, time: Instant) {
        while self.entries.get(1).is_some_and(|next| next.0 <= time) {
            self.entries.pop_front();
        }
    }

    /// The value that held at `time`, unless that is before the oldest.
    pub fn at(&self, time: Instant) -> Option<&T> {
        self.until(time).next_back().map(|(_, value)| value)
    }

    /// The value that held at `time`, the next one, and how far `time` is between them, from 0 to 1.
    /// After the newest value, both are that one.
    pub fn around(&self, time: Instant) -> Option<(&T, &T, f32)> {
        let (from_time, from) = self.until(time).next_back()?;
        Some(match self.after(time).next() {
            Some((to_time, to)) => {
                (from, to, (time - from_time).div_duration_f32(to_time - from_time))
            }
            None => (from, from, 0.0),
        })
    }

    /// Each value with its time, oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Instant, &T)> + ExactSizeIterator {
        self.entries.iter().map(|(time, value)| (*time, value))
    }

    /// Those from `time` or before.
    pub fn until(&self, time: Instant) -> impl DoubleEndedIterator<Item = (Instant, &T)> {
        self.entries.range(..self.count_until(time)).map(|(time, value)| (*time, value))
    }

    /// Those from after `time`.
    pub fn after(&self, time: Instant) -> impl DoubleEndedIterator<Item = (Instant, &T)> {
        self.entries.range(self.count_until(time)..).map(|(time, value)| (*time, value))
    }

    fn count_until(&self, time: Instant) -> usize {
        // Most times that are asked about are the present, and a search would touch cold memory.
        if self.entries.back().is_none_or(|newest| newest.0 <= time) {
            return self.entries.len();
        }
        self.entries.partition_point(|entry| entry.0 <= time)
    }
}

impl<T> Default for History<T> {
    fn default() -> Self {
        Self { entries: VecDeque::new() }
    }
}
