//! When the game did something, although its call did not say.
//!
//! `set` and `call` take no time. Inside a step they belong to the step's. Outside one, the machine
//! last saw the clock some time before the game woke up, and the first poll afterwards is far nearer
//! the truth. So such an action is marked with the number of that coming poll, and its time is looked
//! up when it is sent.

use alloc::collections::VecDeque;
use core::mem;

use tickwire_core::Instant;

use super::rounded;

/// What waits through more polls than this takes the oldest time that is kept.
const MAX_POLLS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Moment {
    At(Instant),
    /// At the poll with this number.
    Poll(u64),
}

#[derive(Debug, Default)]
pub(crate) struct Moments {
    /// The time of the step that is running.
    pinned: Option<Instant>,
    /// The times of the latest polls that followed an action, newest first.
    polls: VecDeque<Instant>,
    next_poll: u64,
    is_poll_awaited: bool,
    now: Instant,
}

impl Moments {
    /// The moment of what the game does now.
    #[inline]
    pub(crate) fn current(&mut self) -> Moment {
        self.is_poll_awaited |= self.pinned.is_none();
        self.pinned.map_or(Moment::Poll(self.next_poll), Moment::At)
    }

    pub(crate) fn pinned(&self) -> Option<Instant> {
        self.pinned
    }

    /// Sets the time of what follows, until the next poll, and gives the one that it replaces.
    pub(crate) fn pin(&mut self, time: Option<Instant>) -> Option<Instant> {
        mem::replace(&mut self.pinned, time.map(rounded))
    }

    #[inline]
    pub(crate) fn on_poll(&mut self, now: Instant) {
        self.now = now;
        self.pinned = None;
        if mem::take(&mut self.is_poll_awaited) {
            self.polls.truncate(MAX_POLLS - 1);
            self.polls.push_front(rounded(now));
            self.next_poll += 1;
        }
    }

    /// A moment's time, unless its poll is still to come.
    #[inline]
    pub(crate) fn known_time(&self, moment: Moment) -> Option<Instant> {
        match moment {
            Moment::At(time) => Some(time),
            Moment::Poll(number) => {
                let age = usize::try_from(self.next_poll.checked_sub(number + 1)?).ok();
                age.and_then(|age| self.polls.get(age)).or(self.polls.back()).copied()
            }
        }
    }

    /// A moment's time, or the latest that is known if its poll is still to come.
    #[inline]
    pub(crate) fn time(&self, moment: Moment) -> Instant {
        self.known_time(moment).unwrap_or(rounded(self.now))
    }
}

impl Default for Moment {
    fn default() -> Self {
        Self::At(Instant::ZERO)
    }
}
