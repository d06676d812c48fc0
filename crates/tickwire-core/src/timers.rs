use alloc::collections::{BTreeMap, BTreeSet};

use crate::Instant;

/// At most one deadline for each key, so that a server finds the next without asking every peer.
///
/// Equal deadlines fire in key order. Changing a timer takes logarithmic time, so one that every
/// packet would push back (an idle timeout) is better left to fire, and then set again.
#[derive(Clone, Debug)]
pub struct Timers<K> {
    by_key: BTreeMap<K, Instant>,
    by_time: BTreeSet<(Instant, K)>,
}

impl<K: Ord + Copy> Timers<K> {
    /// Sets the deadline for `key`, replacing any that it had.
    pub fn set(&mut self, key: K, deadline: Instant) {
        if let Some(old) = self.by_key.insert(key, deadline) {
            self.by_time.remove(&(old, key));
        }
        self.by_time.insert((deadline, key));
    }

    /// Sets the deadline for `key`, unless it has one that is no later.
    pub fn set_no_later_than(&mut self, key: K, deadline: Instant) {
        if self.by_key.get(&key).is_none_or(|&old| deadline < old) {
            self.set(key, deadline);
        }
    }

    /// Removes the deadline for `key`.
    pub fn clear(&mut self, key: K) {
        if let Some(old) = self.by_key.remove(&key) {
            self.by_time.remove(&(old, key));
        }
    }

    /// The earliest deadline.
    pub fn earliest(&self) -> Option<Instant> {
        self.by_time.first().map(|&(deadline, _)| deadline)
    }

    /// Removes the earliest deadline if it is due at `now`, and gives its key.
    pub fn pop_due(&mut self, now: Instant) -> Option<K> {
        let &(_, key) = self.by_time.first().filter(|(deadline, _)| *deadline <= now)?;
        self.clear(key);
        Some(key)
    }
}

impl<K> Default for Timers<K> {
    fn default() -> Self {
        Self { by_key: BTreeMap::new(), by_time: BTreeSet::new() }
    }
}
