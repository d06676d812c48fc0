use std::collections::BTreeMap;

use tickwire_core::Instant;

/// Things that will happen. Those at one time happen in the order they were added.
pub(crate) struct Agenda<T> {
    entries: BTreeMap<(Instant, u64), T>,
    added: u64,
}

impl<T> Agenda<T> {
    pub(crate) fn new() -> Self {
        Self { entries: BTreeMap::new(), added: 0 }
    }

    pub(crate) fn add(&mut self, at: Instant, entry: T) {
        self.added += 1;
        self.entries.insert((at, self.added), entry);
    }

    pub(crate) fn earliest(&self) -> Option<Instant> {
        self.entries.first_key_value().map(|(&(at, _), _)| at)
    }

    pub(crate) fn pop(&mut self) -> Option<T> {
        self.entries.pop_first().map(|(_, entry)| entry)
    }
}
