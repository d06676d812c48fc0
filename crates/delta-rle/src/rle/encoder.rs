//! Writes the runs of each changed block, and joins those that a block's edge divides.

use alloc::vec::Vec;
use core::mem;

use super::HEADER;
use crate::blocks::{BLOCK, Block, PAGE, chunk_at, padded, set_bits, word_at};
use crate::comparison::Comparison;
use crate::lanes::Lanes;

const NO_TRIPLE: usize = usize::MAX;

/// The two are of one length, under 4 GiB.
#[inline(always)]
pub(crate) fn encode_with(lanes: impl Lanes, baseline: &[u8], new: &[u8], out: &mut Vec<u8>) {
    let comparison = Comparison::new(lanes, baseline, new);
    let mut writer = Writer { out: mem::take(out), new, cursor: 0, last_triple: NO_TRIPLE };
    for (page, blocks) in comparison.pages() {
        // Within a block, each header but the first stands for a longer gap.
        writer.out = with_room(writer.out, blocks.count_ones() as usize * (HEADER + BLOCK) + BLOCK);
        // With a block to spare after the page, no index needs a check.
        if let Some::<&[u8; PAGE + BLOCK]>(window) = chunk_at(new, page)
            && let Some::<&[u8; PAGE]>(old) = chunk_at(baseline, page)
        {
            for index in set_bits(blocks) {
                let changed =
                    lanes.changed_bytes(&old.as_chunks().0[index], &window.as_chunks().0[index]);
                for (first, len) in runs(changed) {
                    let start = index * BLOCK + first;
                    let data = chunk_at(window, start).expect("a run starts within the page");
                    writer.put_run(page + start, len, data);
                }
            }
        } else {
            for block in set_bits(blocks).map(|index| page + index * BLOCK) {
                for (first, len) in runs(comparison.changed_bytes(block)) {
                    match chunk_at(new, block + first) {
                        Some(data) => writer.put_run(block + first, len, data),
                        None => writer.put_run(block + first, len, &padded(new, block + first)),
                    }
                }
            }
        }
    }
    *out = writer.out;
}

/// It owns `out` and never lets it grow, so that the vector's fields stay in registers.
struct Writer<'a> {
    out: Vec<u8>,
    new: &'a [u8],
    /// Where the last run ended.
    cursor: usize,
    /// Where in `out` the triple that may yet grow starts.
    last_triple: usize,
}

impl Writer<'_> {
    /// Adds the first `len` bytes of `data`, which lie at `start`.
    #[inline(always)]
    fn put_run(&mut self, start: usize, len: usize, data: &Block) {
        let gap = start - self.cursor;
        if gap > HEADER || self.last_triple == NO_TRIPLE {
            self.last_triple = self.out.len();
            self.put(&(gap as u64 | (len as u64) << 32).to_le_bytes(), HEADER);
            self.put(data, len);
        } else {
            self.put(&word_at(self.new, self.cursor), gap);
            self.put(data, len);
            let copy = (self.out.len() - self.last_triple - HEADER) as u32;
            self.out[self.last_triple + 4..][..4].copy_from_slice(&copy.to_le_bytes());
        }
        self.cursor = start + len;
    }

    /// Writing all `N` bytes and keeping `len` of them leaves no branch to mispredict.
    #[inline(always)]
    fn put<const N: usize>(&mut self, bytes: &[u8; N], len: usize) {
        let at = self.out.len();
        assert!(self.out.capacity() - at >= N, "each page reserves its room");
        self.out.extend_from_slice(bytes);
        self.out.truncate(at + len);
    }
}

#[inline(always)]
fn with_room(out: Vec<u8>, room: usize) -> Vec<u8> {
    #[cold]
    #[inline(never)]
    fn grown(mut out: Vec<u8>, room: usize) -> Vec<u8> {
        out.reserve(room);
        out
    }
    if out.capacity() - out.len() < room { grown(out, room) } else { out }
}

/// Where each run of a block starts, and its length.
#[inline(always)]
fn runs(mut changed: u64) -> impl Iterator<Item = (usize, usize)> {
    let mut lasts = last_of_each_run(changed);
    core::iter::from_fn(move || {
        let last = (lasts != 0).then(|| lasts.trailing_zeros() as usize)?;
        // The remainders change nothing, but show the compiler that a run lies within a block.
        let first = changed.trailing_zeros() as usize % BLOCK;
        changed &= !(lasts ^ (lasts - 1));
        lasts &= lasts - 1;
        Some((first, (last - first) % BLOCK + 1))
    })
}

/// Keeps the changed bytes that more than [`HEADER`] unchanged ones follow, or the block's end.
#[inline(always)]
fn last_of_each_run(changed: u64) -> u64 {
    let within_2 = changed >> 1 | changed >> 2;
    let within_4 = within_2 | within_2 >> 2;
    let within_8 = within_4 | within_4 >> 4;
    changed & !(within_8 | changed >> 9)
}
