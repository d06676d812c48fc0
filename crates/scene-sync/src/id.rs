//! The names of entities, clients and requests.

use alloc::collections::BTreeSet;
use core::fmt;
use core::ops::RangeInclusive;

/// An entity's name, the same on every peer.
///
/// The server counts up and wraps after two million. A freed id is not given out again for a
/// quarter of a million spawns, so a late packet or a stale id finds nothing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityId(u32);

impl EntityId {
    pub(crate) const BITS: u32 = 21;
    pub(crate) const ALL: RangeInclusive<Self> = Self(1)..=Self((1 << Self::BITS) - 1);

    /// The id with this number, which must be from 1 to 2²¹ − 1.
    pub const fn new(number: u32) -> Option<Self> {
        if number != 0 && number >> Self::BITS == 0 { Some(Self(number)) } else { None }
    }

    /// As [`new`](Self::new), but it also takes the number of a [predicted](Self::is_predicted) id.
    /// That suits a script, which holds ids as numbers.
    pub const fn from_number(number: u32) -> Option<Self> {
        if number != 0 { Some(Self(number)) } else { None }
    }

    /// Its number on the wire. That of a predicted id is above all of those.
    pub const fn number(self) -> u32 {
        self.0
    }

    /// Whether a client's [`Step::spawn`](crate::Step::spawn) gave it. Such an id means nothing to
    /// the server, so a value that holds one is refused.
    pub const fn is_predicted(self) -> bool {
        self.0 >> Self::BITS != 0
    }

    /// The next predicted id, of which `count` have been given.
    pub(crate) fn predicted(count: &mut u32) -> Self {
        *count = (*count + 1) % (1 << 30);
        Self(*count + (1 << Self::BITS))
    }
}

/// A participant's name, the same on every peer: a client, or the server.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientId(u16);

impl ClientId {
    /// The server. It owns its bots, its local player and all that no client owns.
    pub const SERVER: Self = Self(0);

    /// The id with this number.
    pub const fn new(number: u16) -> Self {
        Self(number)
    }

    /// Its number on the wire.
    pub const fn number(self) -> u16 {
        self.0
    }
}

/// Ties a [`Reply`](crate::Reply) to the request that it answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub(crate) u64);

impl fmt::Debug for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "entity {}", self.0)
    }
}

impl fmt::Debug for ClientId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::SERVER { f.write_str("server") } else { write!(f, "client {}", self.0) }
    }
}

/// Gives out numbers round a circle, so that a freed one rests for at least half a lap.
#[derive(Debug)]
pub(crate) struct Numbers {
    mask: u32,
    last: u32,
    /// Freed too little ahead of `last`, and so passed over once.
    resting: BTreeSet<u32>,
}

impl Numbers {
    pub(crate) fn new(bits: u32) -> Self {
        Self { mask: (1 << bits) - 1, last: 0, resting: BTreeSet::new() }
    }

    /// The next free number, never zero. The caller keeps most of the circle free.
    pub(crate) fn take(&mut self, is_used: impl Fn(u32) -> bool) -> u32 {
        loop {
            self.last = (self.last + 1) & self.mask;
            if self.last != 0 && !self.resting.remove(&self.last) && !is_used(self.last) {
                return self.last;
            }
        }
    }

    pub(crate) fn last(&self) -> u32 {
        self.last
    }

    pub(crate) fn continue_from(&mut self, last: u32) {
        self.last = last & self.mask;
    }

    pub(crate) fn free(&mut self, number: u32) {
        if (1..=self.mask / 2).contains(&(number.wrapping_sub(self.last) & self.mask)) {
            self.resting.insert(number);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_freed_number_rests_for_half_a_lap_wherever_the_count_stands() {
        for lifetime in 0..600 {
            let mut numbers = Numbers::new(8);
            let old = numbers.take(|_| false);
            for _ in 0..lifetime {
                let number = numbers.take(|number| number == old);
                assert!(number != old && number != 0);
                numbers.free(number);
            }
            numbers.free(old);
            let rest = (0..1000).position(|_| numbers.take(|_| false) == old);
            assert!(rest.is_some_and(|rest| rest >= 126), "{lifetime}: {rest:?}");
        }
    }
}
