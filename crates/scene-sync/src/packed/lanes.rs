//! A tick's items as finished updates, back to back, for the receivers that have the same ages.
//!
//! An update's bits depend only on the update before it, and on the samples that it is guessed
//! from. So where a receiver gets many neighbouring items that all move steadily, it gets a stretch
//! of a lane in one copy.
//!
//! A lane has a stop for each item. Copies are counted only at the stops where they start and end,
//! and each item's share of the traffic is worked out from that once a tick.

use alloc::vec::Vec;

use super::ages::Ages;
use super::bits::BitWriter;

/// Receivers with rarer ages go without.
const MAX_LANES: usize = 32;

/// The ages, and whether each update has a time.
type Key = (Ages, bool);

#[derive(Debug, Default)]
pub(super) struct Lanes {
    /// The first `used` are this tick's, and the rest are kept for their capacity.
    lanes: Vec<Lane>,
    used: usize,
}

#[derive(Debug, Default)]
pub(super) struct Lane {
    key: Option<Key>,
    pub(super) bits: BitWriter,
    /// One for each item that there was when the lane was made.
    pub(super) stops: Vec<Stop>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Stop {
    /// Where the item's bits end. One that needs flags has none.
    pub(super) end: usize,
    /// The first item from this one on that needs flags.
    pub(super) clear_until: u32,
    /// How many more stretches have the next item than have this one.
    pub(super) boardings: i32,
}

impl Lanes {
    pub(super) fn clear(&mut self) {
        self.used = 0;
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Lane> {
        self.lanes[..self.used].iter()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.used == 0
    }

    pub(super) fn has(&self, key: Key) -> bool {
        self.iter().any(|lane| lane.key == Some(key))
    }

    pub(super) fn get(&mut self, key: Key) -> Option<&mut Lane> {
        self.lanes[..self.used].iter_mut().find(|lane| lane.key == Some(key))
    }

    /// An empty lane, if there is room for one more.
    pub(super) fn add(&mut self, key: Key) -> Option<&mut Lane> {
        if self.used == MAX_LANES {
            return None;
        }
        self.used += 1;
        self.lanes.resize_with(self.lanes.len().max(self.used), Lane::default);
        let lane = &mut self.lanes[self.used - 1];
        lane.key = Some(key);
        lane.bits.truncate(0);
        lane.stops.clear();
        Some(lane)
    }
}

impl Lane {
    /// For each item, the bits that have been copied of it.
    pub(super) fn bits_sent(&self) -> impl Iterator<Item = usize> {
        let (mut start, mut riders) = (0, 0);
        self.stops.iter().map(move |stop| {
            let bits = (stop.end - start) * riders as usize;
            (start, riders) = (stop.end, riders + stop.boardings);
            bits
        })
    }
}
