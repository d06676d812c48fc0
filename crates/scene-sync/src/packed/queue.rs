//! The items that wait for one receiver.
//!
//! They are kept as runs of neighbours, since a long run can be copied from a [lane](super::lanes).

use alloc::vec::Vec;
use core::mem;
use core::ops::Range;

use super::channel::SlotId;

/// An item on its way to one receiver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Queued {
    pub(crate) item: u32,
    pub(crate) slot: SlotId,
}

/// Neighbouring items, with neighbouring slots.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Run {
    /// What would come next.
    end: Queued,
    pub(super) len: u32,
}

/// A client that sees everything has a single run, however much moves.
#[derive(Debug, Default)]
pub(crate) struct Queue {
    /// Kept apart, since it grows with nearly every item. Empty only if the whole queue is.
    newest: Run,
    /// Those before `first` have left.
    older: Vec<Run>,
    first: usize,
}

impl Run {
    pub(super) fn first(self) -> Queued {
        Queued { item: self.end.item - self.len, slot: self.end.slot - self.len }
    }

    fn items(self) -> Range<u32> {
        self.first().item..self.end.item
    }
}

impl Queue {
    pub(crate) fn is_empty(&self) -> bool {
        self.newest.len == 0
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = u32> {
        self.older[self.first..].iter().chain([&self.newest]).flat_map(|run| run.items())
    }

    /// Adds `len` neighbours from `queued` on, and says whether they are the first.
    #[inline(always)]
    pub(crate) fn push(&mut self, queued: Queued, len: u32) -> bool {
        let was_empty = self.is_empty();
        if !was_empty && self.newest.end != queued {
            self.older.push(mem::take(&mut self.newest));
        }
        self.newest.end = Queued { item: queued.item + len, slot: queued.slot + len };
        self.newest.len += len;
        was_empty
    }

    pub(crate) fn clear(&mut self) {
        self.older.clear();
        (self.newest.len, self.first) = (0, 0);
    }

    pub(crate) fn sort_by_item<K: Ord>(&mut self, key: impl Fn(u32) -> K) {
        self.older.push(self.newest);
        // Each item becomes a run of its own.
        for place in self.first..self.older.len() {
            let Run { end, len } = self.older[place];
            let earlier = |back| Queued { item: end.item - back, slot: end.slot - back };
            self.older.extend((1..len).map(|back| Run { end: earlier(back), len: 1 }));
            self.older[place].len = len.min(1);
        }
        self.older[self.first..].sort_unstable_by_key(|run| key(run.first().item));
        self.newest = self.older.pop().unwrap_or_default();
    }

    pub(super) fn front(&self) -> Option<Run> {
        Some(*self.older.get(self.first).unwrap_or(&self.newest)).filter(|run| run.len > 0)
    }

    /// Drops this many items from the front run.
    pub(super) fn advance(&mut self, count: u32) {
        let run = self.older.get_mut(self.first).unwrap_or(&mut self.newest);
        run.len -= count;
        self.first += usize::from(run.len == 0);
        if self.is_empty() {
            self.clear();
        }
    }
}
