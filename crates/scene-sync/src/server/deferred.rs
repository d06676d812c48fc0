//! The updates that one client could not be sent in their own tick, most urgent first.
//!
//! A property waits here once, however often it changes, and is encoded afresh when its turn comes.
//! Its urgency is its entity's priority times the ticks that it has waited, so nothing starves.
//! Urgencies change only with the tick, so the heap is rebuilt at most once a tick, in linear time.

use alloc::collections::{BTreeMap, BinaryHeap};
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::mem;

use crate::EntityId;

/// A property whose newest value a client lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stale {
    pub(super) entity: EntityId,
    pub(super) property: u8,
    /// The tick since which the client has lacked it.
    pub(super) since: u64,
    pub(super) priority: u16,
}

#[derive(Debug, Default)]
pub(super) struct Deferred {
    /// By urgency as of `ranked_at`, and then by id.
    ranked: BinaryHeap<(u64, Reverse<Stale>)>,
    ranked_at: u64,
    /// Those that cannot go before the next tick.
    postponed: Vec<Stale>,
    /// Whether each property waits. Keys stay, so that a steady stream allocates nothing.
    is_waiting: BTreeMap<(EntityId, u8), bool>,
    /// The client's own priorities, which stand in for the entities'.
    pub(super) priorities: BTreeMap<EntityId, u16>,
}

impl Deferred {
    pub(super) fn is_empty(&self) -> bool {
        self.ranked.is_empty() && self.postponed.is_empty()
    }

    /// Adds a property, unless it is waiting already.
    pub(super) fn push(&mut self, mut stale: Stale) {
        if self.mark(stale) {
            stale.priority = self.priorities.get(&stale.entity).copied().unwrap_or(stale.priority);
            self.ranked.push(stale.rank(self.ranked_at));
        }
    }

    /// Puts back one that was popped, and passes over it for the rest of this tick.
    pub(super) fn postpone(&mut self, stale: Stale) {
        if self.mark(stale) {
            self.postponed.push(stale);
        }
    }

    /// Takes the most urgent.
    pub(super) fn pop(&mut self, tick: u64) -> Option<Stale> {
        if mem::replace(&mut self.ranked_at, tick) != tick {
            let mut all = mem::take(&mut self.ranked).into_vec();
            all.iter_mut().for_each(|entry| *entry = entry.1.0.rank(tick));
            all.extend(self.postponed.drain(..).map(|stale| stale.rank(tick)));
            self.ranked = all.into();
        }
        loop {
            let (_, Reverse(stale)) = self.ranked.pop()?;
            if self.is_waiting.get_mut(&(stale.entity, stale.property)).is_some_and(mem::take) {
                return Some(stale);
            }
        }
    }

    /// Drops what waits of an entity that has gone out of view.
    pub(super) fn forget(&mut self, entity: EntityId) {
        while let Some((&key, _)) = self.is_waiting.range((entity, 0)..=(entity, u8::MAX)).next() {
            self.is_waiting.remove(&key);
        }
    }

    /// Marks a property as waiting, and says whether that is news.
    fn mark(&mut self, stale: Stale) -> bool {
        !mem::replace(self.is_waiting.entry((stale.entity, stale.property)).or_default(), true)
    }
}

impl Stale {
    fn rank(self, tick: u64) -> (u64, Reverse<Self>) {
        let waited = tick.saturating_sub(self.since) + 1;
        (waited.saturating_mul(self.priority.into()), Reverse(self))
    }
}
