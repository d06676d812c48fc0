//! The seats that see one entity.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Deref;

use super::seats::SeatId;

/// A plain list for each tick to walk, with an index so that a leave does not shift it.
#[derive(Debug, Default)]
pub(super) struct Viewers {
    list: Vec<SeatId>,
    places: BTreeMap<SeatId, u16>,
}

impl Viewers {
    pub(super) fn has(&self, seat: SeatId) -> bool {
        self.places.contains_key(&seat)
    }

    /// Adds one that is not there yet.
    pub(super) fn add(&mut self, seat: SeatId) {
        self.places.insert(seat, self.list.len() as u16);
        self.list.push(seat);
    }

    pub(super) fn remove(&mut self, seat: SeatId) {
        let Some(place) = self.places.remove(&seat) else { return };
        self.list.swap_remove(place.into());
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
