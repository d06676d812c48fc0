//! Neighbouring values that go to the same viewers, and so into each feed as one run.
//!
//! Adding each value to each viewer's feed takes their product in time. Where everyone sees the same
//! entities, one value's viewers are those of the last, each with its next slot. So the batch only
//! counts such values, and visits the feeds when one breaks the pattern or the tick ends.

use alloc::borrow::ToOwned;
use alloc::vec::Vec;
use core::mem;
use core::ops::Range;

use tickwire_core::Delivery;

use super::seats::{SeatId, Seats};
use crate::packed::{Queued, SlotId};

/// With fewer viewers, adding to each feed is as quick as comparing the lists.
pub(super) const MIN_VIEWERS: usize = 8;

/// It holds either updates for wire version 1, or packed items.
#[derive(Debug, Default)]
pub(super) struct Batch {
    viewers: Vec<SeatId>,
    updates: Range<usize>,
    items: Range<u32>,
    /// Each viewer's slot for the first item.
    slots: Vec<SlotId>,
}

impl Batch {
    /// Adds one of the frame's updates, which goes unreliably.
    pub(super) fn add_whole(&mut self, seats: &mut Seats, update: usize, viewers: &[SeatId]) {
        if self.updates.is_empty() || update != self.updates.end || *viewers != *self.viewers {
            self.restart(seats, viewers);
            self.updates.start = update;
        }
        self.updates.end = update + 1;
    }

    /// Adds an item for viewers that all have slots. `rank` is that of its property.
    pub(super) fn add_packed(
        &mut self,
        seats: &mut Seats,
        item: u32,
        viewers: &[SeatId],
        first_slots: &[Option<SlotId>],
        rank: SlotId,
    ) {
        let slots = first_slots.iter().map(|first| first.unwrap_or(0) + rank);
        let len = self.items.end - self.items.start;
        // With no early exit, this compares several at a time.
        let add_difference = |all, (slot, first): (SlotId, &SlotId)| all | slot ^ (first + len);
        let follows = len > 0
            && item == self.items.end
            && *viewers == *self.viewers
            && slots.clone().zip(&self.slots).fold(0, add_difference) == 0;
        if !follows {
            self.restart(seats, viewers);
            self.slots.clear();
            self.slots.extend(slots);
            self.items.start = item;
        }
        self.items.end = item + 1;
    }

    #[inline]
    pub(super) fn flush(&mut self, seats: &mut Seats) {
        let viewers = self.viewers.iter().copied();
        if !self.updates.is_empty() {
            seats.feed(viewers, mem::take(&mut self.updates), Delivery::Unreliable);
        } else if !self.items.is_empty() {
            let Range { start: item, end } = mem::take(&mut self.items);
            let queued = self.slots.iter().map(|&slot| Queued { item, slot });
            seats.feed_packed(viewers.zip(queued), end - item);
        }
    }

    fn restart(&mut self, seats: &mut Seats, viewers: &[SeatId]) {
        self.flush(seats);
        viewers.clone_into(&mut self.viewers);
    }
}
