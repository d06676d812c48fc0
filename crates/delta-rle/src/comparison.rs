//! Finds what changed, a page of 64 blocks of 64 bytes at a time.
//!
//! Listing a page's changed blocks in a mask, and only then visiting them, keeps the scan free of
//! branches: which entities moved is just what a processor cannot predict.

use crate::blocks::{BLOCK, PAGE, chunk_at, padded, set_bits};
use crate::lanes::Lanes;

/// Two snapshots side by side. Each counts as zeros past its end.
#[derive(Clone, Copy)]
pub(crate) struct Comparison<'a, L> {
    lanes: L,
    old: &'a [u8],
    new: &'a [u8],
}

impl<'a, L: Lanes> Comparison<'a, L> {
    #[inline(always)]
    pub(crate) fn new(lanes: L, old: &'a [u8], new: &'a [u8]) -> Self {
        Self { lanes, old: &old[..old.len().min(new.len())], new }
    }

    /// Where each page starts, and a mask of its blocks that differ.
    #[inline(always)]
    pub(crate) fn pages(self) -> Pages<'a, L> {
        Pages { comparison: self, start: 0, changed: self.changed_blocks(0) }
    }

    #[inline(always)]
    fn changed_blocks(self, start: usize) -> u64 {
        let (old, new) = (page(self.old, start), page(self.new, start));
        let old_blocks = old.as_chunks().0;
        let new_blocks = new.as_chunks().0;
        let mut changed = self.lanes.changed_blocks(old_blocks, new_blocks);
        for index in old_blocks.len()..new.len().div_ceil(BLOCK) {
            changed |= u64::from(self.changed_bytes(start + index * BLOCK) != 0) << index;
        }
        changed
    }

    /// Visits the `blocks` of the page at `start`, with each one's index and changed bytes.
    #[inline(always)]
    pub(crate) fn for_each_block(
        self,
        start: usize,
        blocks: u64,
        mut visit: impl FnMut(usize, u64),
    ) {
        if let (Some(old), Some(new)) = (chunk_at(self.old, start), chunk_at(self.new, start)) {
            let [old, new] = [old, new].map(|page: &[u8; PAGE]| page.as_chunks().0);
            for index in set_bits(blocks) {
                visit(index, self.lanes.changed_bytes(&old[index], &new[index]));
            }
        } else {
            for index in set_bits(blocks) {
                visit(index, self.changed_bytes(start + index * BLOCK));
            }
        }
    }

    /// Bit `i` is set where the byte at `start + i` differs.
    #[inline(always)]
    pub(crate) fn changed_bytes(self, start: usize) -> u64 {
        match (chunk_at(self.old, start), chunk_at(self.new, start)) {
            (Some(old), Some(new)) => self.lanes.changed_bytes(old, new),
            _ => self.lanes.changed_bytes(&padded(self.old, start), &padded(self.new, start)),
        }
    }
}

/// Scans one page ahead, so that the caller's mispredicted branches overlap the wait for memory.
pub(crate) struct Pages<'a, L> {
    comparison: Comparison<'a, L>,
    start: usize,
    changed: u64,
}

impl<L: Lanes> Iterator for Pages<'_, L> {
    type Item = (usize, u64);

    #[inline(always)]
    fn next(&mut self) -> Option<(usize, u64)> {
        let page = (self.start, self.changed);
        if self.start >= self.comparison.new.len() {
            return None;
        }
        self.start += PAGE;
        if self.start < self.comparison.new.len() {
            self.changed = self.comparison.changed_blocks(self.start);
        }
        Some(page)
    }
}

#[inline(always)]
fn page(bytes: &[u8], start: usize) -> &[u8] {
    let rest = bytes.get(start..).unwrap_or_default();
    &rest[..rest.len().min(PAGE)]
}
