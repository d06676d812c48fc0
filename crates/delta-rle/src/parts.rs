//! The arithmetic of splitting, which both ends must agree on.

use core::ops::Range;

use crate::SplitPacket;

/// How far past the first missing part a sender may go. It limits a burst, and keeps a report and
/// the state behind it at a fixed size.
pub(crate) const WINDOW: u32 = u128::BITS;

/// The largest packet that may be split without repair, so that a receiver can afford several.
const MAX_UNREPAIRED: u32 = 256 << 10;

impl SplitPacket {
    /// `part_len` must not be 0.
    pub(crate) fn count(&self) -> u32 {
        self.len.div_ceil(self.part_len.into())
    }

    /// Where a part lies in the packet, if there is such a part.
    pub(crate) fn range(&self, index: u32) -> Option<Range<usize>> {
        let part_len = u32::from(self.part_len);
        let start =
            index.checked_mul(part_len).filter(|&start| start < self.len && part_len > 0)?;
        Some(start as usize..start.saturating_add(part_len).min(self.len) as usize)
    }

    pub(crate) fn needs_repair(&self) -> bool {
        self.count() > WINDOW || self.len > MAX_UNREPAIRED
    }
}

/// The parts that have arrived: all before `first_missing`, and those that `held` marks after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Arrived {
    pub(crate) first_missing: u32,
    pub(crate) held: u128,
}

impl Arrived {
    /// Whether this part is missing and within the window.
    pub(crate) fn wants(self, index: u32) -> bool {
        let ahead = index.checked_sub(self.first_missing);
        ahead.is_some_and(|ahead| ahead < WINDOW && (self.held >> ahead) & 1 == 0)
    }

    /// Adds a part that [`wants`](Self::wants) approved.
    pub(crate) fn with(self, index: u32) -> Self {
        self.union(Self {
            first_missing: self.first_missing,
            held: 1 << (index - self.first_missing),
        })
    }

    pub(crate) fn union(self, other: Self) -> Self {
        let first_missing = self.first_missing.max(other.first_missing);
        let held = self.held_from(first_missing) | other.held_from(first_missing);
        let merged = Self { first_missing, held };
        let first_missing = first_missing.saturating_add(held.trailing_ones());
        Self { first_missing, held: merged.held_from(first_missing) }
    }

    fn held_from(self, index: u32) -> u128 {
        self.held.unbounded_shr(index - self.first_missing)
    }
}
