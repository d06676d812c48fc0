//! Which rooms need attention.
//!
//! A room that has been touched stands in two lines, one to be polled for events and one for
//! transmits. It gets one poll and goes to the back, so a busy room delays another by one item. A room
//! that is in neither line has its deadline among the timers, and costs nothing until that comes.

use alloc::collections::VecDeque;

use slotmap::{DefaultKey, SecondaryMap};
use tickwire_core::{Instant, Timers};

pub(crate) type RoomId = DefaultKey;

#[derive(Debug, Default)]
pub(crate) struct Schedule {
    pub(crate) events: Line,
    pub(crate) transmits: Line,
    timers: Timers<RoomId>,
    /// What `timers` holds, which is quicker to compare here than to set again there.
    deadlines: SecondaryMap<RoomId, Instant>,
}

/// Rooms that wait their turn, each once. A room that has closed may still be in it.
#[derive(Debug, Default)]
pub(crate) struct Line {
    order: VecDeque<RoomId>,
    members: SecondaryMap<RoomId, ()>,
}

impl Schedule {
    pub(crate) fn touch(&mut self, id: RoomId) {
        self.events.push(id);
        self.transmits.push(id);
    }

    pub(crate) fn is_touched(&self, id: RoomId) -> bool {
        self.events.members.contains_key(id) || self.transmits.members.contains_key(id)
    }

    /// The rooms whose timers may be out of date. One may come twice.
    pub(crate) fn touched(&self) -> impl Iterator<Item = RoomId> {
        self.events.order.iter().chain(&self.transmits.order).copied()
    }

    pub(crate) fn set_deadline(&mut self, id: RoomId, deadline: Option<Instant>) {
        match deadline {
            _ if self.deadlines.get(id).copied() == deadline => {}
            Some(deadline) => {
                self.deadlines.insert(id, deadline);
                self.timers.set(id, deadline);
            }
            None => {
                self.deadlines.remove(id);
                self.timers.clear(id);
            }
        }
    }

    pub(crate) fn pop_due(&mut self, now: Instant) -> Option<RoomId> {
        self.timers.pop_due(now).inspect(|&id| _ = self.deadlines.remove(id))
    }

    pub(crate) fn poll_timeout(&self, now: Instant) -> Option<Instant> {
        if self.touched().next().is_some() { Some(now) } else { self.timers.earliest() }
    }
}

impl Line {
    pub(crate) fn push(&mut self, id: RoomId) {
        if self.members.insert(id, ()).is_none() {
            self.order.push_back(id);
        }
    }

    pub(crate) fn pop(&mut self) -> Option<RoomId> {
        self.order.pop_front().inspect(|&id| _ = self.members.remove(id))
    }
}
