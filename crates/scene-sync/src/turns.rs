//! How two kinds of traffic share a link that cannot carry both.
//!
//! A narrow link takes a message or two at a time, so whichever kind always went first would starve
//! the other. The kind that has sent fewer bytes goes next. The count lasts from one opening of the
//! link to the next, and a kind with nothing to send gives up its turn.

/// An idle kind saves up about one packet: enough to go first when it has something to send, and
/// too little to hold the other up.
const MAX_SAVED: i64 = 1200;

/// One of the two kinds of traffic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    First,
    Second,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Turns {
    /// How many more bytes the first lane has sent than the second.
    lead: i64,
}

impl Turns {
    /// The lane whose turn it is, and then the one that may go if that has nothing to send.
    pub(crate) fn order(self) -> [Lane; 2] {
        if self.lead <= 0 { [Lane::First, Lane::Second] } else { [Lane::Second, Lane::First] }
    }

    /// Notes that a lane has sent `len` bytes.
    pub(crate) fn count(&mut self, lane: Lane, len: usize) {
        let was_its_turn = self.order()[0] == lane;
        self.lead += if lane == Lane::First { len as i64 } else { -(len as i64) };
        if !was_its_turn {
            self.lead = self.lead.clamp(-MAX_SAVED, MAX_SAVED);
        }
    }
}
