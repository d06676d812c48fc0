use super::DELTA_DEPTH;

/// The most fields that lie between a `ComponentDelta` and a list's items: `path.path.deltas`.
pub(super) const MAX_ROUTE: usize = 3;

/// Where a field is, so that a list can find all its items again however they are scattered.
#[derive(Clone, Copy, Default)]
pub(super) struct Place<'a> {
    /// A `ComponentDelta`, from the first field that counts towards its component.
    pub(super) root: &'a [u8],
    /// The field numbers that lead down from the root, a byte each, the first one lowest.
    route: u32,
    pub(super) len: u32,
}

impl<'a> Place<'a> {
    #[inline(always)]
    pub(super) fn new(root: &'a [u8]) -> Self {
        Self { root, route: 0, len: 0 }
    }

    #[inline(always)]
    pub(super) fn enter(self, number: u8) -> Self {
        debug_assert!((self.len as usize) < MAX_ROUTE + 1);
        Self { route: self.route | u32::from(number) << (8 * self.len), len: self.len + 1, ..self }
    }

    /// The number of the field to follow at `level`.
    #[inline(always)]
    pub(super) fn number(self, level: usize) -> u32 {
        self.route >> (8 * level) & 0xff
    }

    /// How far below the envelope a message in this place lies.
    #[inline(always)]
    pub(super) fn depth(self) -> u32 {
        DELTA_DEPTH + self.len
    }
}
