//! The seats that see one entity.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Deref;

use super::seats::SeatId;
use crate::packed::SlotId;

/// A plain list for each tick to walk, with an index so that a leave does not shift it.
#[derive(Debug, Default)]
pub(super) struct Viewers {
    list: Vec<SeatId>,
    /// For each, the first of the entity's slots in its channel. `None` in wire version 1.
    slots: Vec<Option<SlotId>>,
    places: BTreeMap<SeatId, u16>,
    /// How many have slots.
    packed_len: usize,
}

impl Viewers {
    pub(super) fn has(&self, seat: SeatId) -> bool {
        self.places.contains_key(&seat)
    }

    pub(super) fn packed_len(&self) -> usize {
        self.packed_len
    }

    pub(super) fn slot(&self, seat: SeatId) -> Option<SlotId> {
        self.slots[usize::from(*self.places.get(&seat)?)]
    }

    pub(super) fn slots(&self) -> &[Option<SlotId>] {
        &self.slots
    }

    /// Adds one that is not there yet.
    pub(super) fn add(&mut self, seat: SeatId, slot: Option<SlotId>) {
        self.slots.push(slot);
        self.packed_len += usize::from(slot.is_some());
        self.places.insert(seat, self.list.len() as u16);
        self.list.push(seat);
    }

    pub(super) fn remove(&mut self, seat: SeatId) {
        let Some(place) = self.places.remove(&seat) else { return };
        self.list.swap_remove(place.into());
        self.packed_len -= usize::from(self.slots.swap_remove(place.into()).is_some());
        if let Some(&moved) = self.list.get(usize::from(place)) {
            self.places.insert(moved, place);
        }
    }
}

impl Deref for Viewers {
    type Target = [SeatId];

    fn deref(&self) -> &[SeatId] {
        &self.list
    }
}
