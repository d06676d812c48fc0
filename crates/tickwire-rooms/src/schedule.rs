//! Which rooms need attention.
//!
//! A room that has been touched stands in two lines, one to be polled for events and one for
//! transmits. It gets one poll and goes to the back, so a busy room delays another by one item. A room
//! that is in neither line has its deadline among the timers, and costs nothing until that comes.

use alloc::collections::VecDeque;
use core::mem;

use slotmap::DefaultKey;
use tickwire_core::{Instant, Timers};

pub(crate) type RoomId = DefaultKey;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Line {
    Events,
    Transmits,
}

#[derive(Debug, Default)]
pub(crate) struct Schedule {
    /// By [`Line`]. A room that has closed may still be in one.
    lines: [VecDeque<RoomId>; 2],
    timers: Timers<RoomId>,
}

/// Where one room stands in the schedule.
#[derive(Debug)]
pub(crate) struct Standing {
    id: RoomId,
    is_in_line: [bool; 2],
    /// Whether it may join a line once more without being touched.
    has_second_turn: bool,
    /// What the timers hold, which is quicker to compare here than to set again there.
    deadline: Option<Instant>,
}

impl Standing {
    pub(crate) fn new(id: RoomId) -> Self {
        Self { id, is_in_line: [false; 2], has_second_turn: false, deadline: None }
    }

    /// For a room that [`Schedule::pop`] has given.
    pub(crate) fn leave(&mut self, line: Line) {
        self.is_in_line[line as usize] = false;
    }
}

impl Schedule {
    pub(crate) fn touch(&mut self, room: &mut Standing) {
        room.has_second_turn = true;
        self.push(room, Line::Events);
        self.push(room, Line::Transmits);
    }

    pub(crate) fn push(&mut self, room: &mut Standing, line: Line) {
        if !mem::replace(&mut room.is_in_line[line as usize], true) {
            self.lines[line as usize].push_back(room.id);
        }
    }

    pub(crate) fn pop(&mut self, line: Line) -> Option<RoomId> {
        self.lines[line as usize].pop_front()
    }

    /// For a room that has no more of one kind of output, and may have raised some of the `other`.
    ///
    /// A machine's deadline is not in the future while output waits. But nor is it when a timer is
    /// due, so such a room gets one more turn, and then waits for the timeout.
    pub(crate) fn rest(
        &mut self,
        room: &mut Standing,
        other: Line,
        now: Instant,
        deadline: impl FnOnce() -> Option<Instant>,
    ) {
        if room.is_in_line[other as usize] {
            return;
        }
        match deadline() {
            Some(due) if due <= now && mem::take(&mut room.has_second_turn) => {
                self.push(room, other)
            }
            deadline => self.set_deadline(room, deadline),
        }
    }

    /// The rooms whose timers may be out of date. One may come twice.
    pub(crate) fn touched(&self) -> impl Iterator<Item = RoomId> {
        self.lines.iter().flatten().copied()
    }

    pub(crate) fn set_deadline(&mut self, room: &mut Standing, deadline: Option<Instant>) {
        if mem::replace(&mut room.deadline, deadline) != deadline {
            match deadline {
                Some(deadline) => self.timers.set(room.id, deadline),
                None => self.timers.clear(room.id),
            }
        }
    }

    /// A room whose deadline has come. Set that to `None` next.
    pub(crate) fn pop_due(&mut self, now: Instant) -> Option<RoomId> {
        self.timers.pop_due(now)
    }

    pub(crate) fn poll_timeout(&self, now: Instant) -> Option<Instant> {
        if self.lines.iter().all(VecDeque::is_empty) { self.timers.earliest() } else { Some(now) }
    }
}
