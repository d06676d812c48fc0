//! Neighbouring packed items that go to the same viewers, and so into each feed as one run.
//!
//! Adding each item to each viewer's feed takes their product in time. Where everyone sees the same
//! entities, one item's viewers are those of the last, each with its next slot. So the batch only
//! counts such items, and visits the feeds when one breaks the pattern or the tick ends.

use alloc::borrow::ToOwned;
use alloc::vec::Vec;

use super::seats::{SeatId, Seats};
use crate::packed::{Queued, SlotId};

/// With fewer viewers, adding to each feed is as quick as comparing the lists.
pub(super) const MIN_VIEWERS: usize = 8;

#[derive(Debug, Default)]
pub(super) struct Batch {
    viewers: Vec<SeatId>,
    /// Each viewer's slot for the first item.
    slots: Vec<SlotId>,
    first_item: u32,
    len: u32,
}

impl Batch {
    /// Adds an item for viewers that all have slots. `rank` is that of its property.
    pub(super) fn add(
        &mut self,
        seats: &mut Seats,
        item: u32,
        viewers: &[SeatId],
        first_slots: &[Option<SlotId>],
        rank: SlotId,
    ) {
        let slots = first_slots.iter().map(|first| first.unwrap_or(0) + rank);
        let follows = self.len > 0
            && item == self.first_item + self.len
            && *viewers == *self.viewers
            // With no early exit, this compares several at a time.
            && slots.clone().zip(&self.slots).fold(0, |all, (slot, first)| all | slot ^ (first + self.len)) == 0;
        if !follows {
            self.flush(seats);
            viewers.clone_into(&mut self.viewers);
            self.slots.clear();
            self.slots.extend(slots);
            self.first_item = item;
        }
        self.len += 1;
    }

    pub(super) fn flush(&mut self, seats: &mut Seats) {
        if self.len > 0 {
            let to = self.viewers.iter().zip(&self.slots);
            let item = self.first_item;
            seats.feed_packed(to.map(|(&seat, &slot)| (seat, Queued { item, slot })), self.len);
            self.len = 0;
        }
    }
}
