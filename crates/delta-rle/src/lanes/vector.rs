//! Vector instructions, at any level that `fearless_simd` has.

use fearless_simd::prelude::*;
use fearless_simd::{i8x32, mask8x64, u8x32, u8x64, u32x8, u64x2};

use super::{Lanes, Word, gather_by_words, scatter_by_words};
use crate::blocks::{BLOCK, Block, PAGE};

const HALF: usize = BLOCK / 2;

#[derive(Clone, Copy)]
pub(crate) struct Vector<S>(pub(crate) S);

impl<S: Simd> Lanes for Vector<S> {
    #[inline(always)]
    fn changed_blocks(self, old: &[Block], new: &[Block]) -> u64 {
        // Storing each block's lanes and testing eight blocks at once takes fewer instructions
        // than making a bit of each, which is what keeps up with memory.
        let mut equal_lanes = [u32::MAX; PAGE / BLOCK];
        for ((equal, old), new) in equal_lanes.iter_mut().zip(old).zip(new) {
            let front = self.half(old, 0).simd_eq(self.half(new, 0));
            let back = self.half(old, HALF).simd_eq(self.half(new, HALF));
            *equal = (front & back).to_bitmask() as u32;
        }
        let mut equal_blocks = 0;
        for (index, eight) in equal_lanes.as_chunks::<8>().0.iter().enumerate() {
            let equal = u32x8::from_slice(self.0, eight).simd_eq(u32::MAX);
            equal_blocks |= equal.to_bitmask() << (8 * index);
        }
        !equal_blocks
    }

    #[inline(always)]
    fn changed_bytes(self, old: &Block, new: &Block) -> u64 {
        !u8x64::from_slice(self.0, old).simd_eq(u8x64::from_slice(self.0, new)).to_bitmask()
    }

    #[inline(always)]
    fn splice(self, front: &Block, len: usize, back: &Block, out: &mut Block) {
        for start in [0, HALF] {
            let in_front = i8x32::from_fn(self.0, |i| (start + i) as i8).simd_lt(len as i8);
            let spliced = in_front.select(self.half(front, start), self.half(back, start));
            spliced.store_slice(&mut out[start..][..HALF]);
        }
    }

    #[inline(always)]
    fn gather(self, word: Word, mask: u8) -> Word {
        self.shuffle(word, [0; 8], SHUFFLES.gather[usize::from(mask)])
    }

    #[inline(always)]
    fn scatter(self, packed: Word, mask: u8, word: Word) -> Word {
        self.shuffle(packed, word, SHUFFLES.scatter[usize::from(mask)])
    }

    #[inline(always)]
    fn gather_block(self, block: &Block, mask: u64, packed: &mut Block) {
        if !self.compresses_blocks() {
            return gather_by_words(self, block, mask, packed);
        }
        let mask = mask8x64::from_bitmask(self.0, mask);
        self.0.compress_u8x64(u8x64::from_slice(self.0, block), mask).store_slice(packed);
    }

    #[inline(always)]
    fn scatter_block(self, packed: &Block, mask: u64, block: &mut Block) {
        if !self.compresses_blocks() {
            return scatter_by_words(self, packed, mask, block);
        }
        let mask = mask8x64::from_bitmask(self.0, mask);
        let (packed, old) = (u8x64::from_slice(self.0, packed), u8x64::from_slice(self.0, block));
        self.0.expand_merge_u8x64(packed, mask, old).store_slice(block);
    }
}

impl<S: Simd> Vector<S> {
    /// Whether one instruction gathers or scatters a whole block.
    #[inline(always)]
    fn compresses_blocks(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.0.level().as_avx512().is_some();
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    #[inline(always)]
    fn half(self, block: &Block, start: usize) -> u8x32<S> {
        u8x32::from_slice(self.0, &block[start..][..HALF])
    }

    /// Picks bytes by index: 0 to 7 from `low`, and 8 to 15 from `high`.
    #[inline(always)]
    fn shuffle(self, low: Word, high: Word, picks: Word) -> Word {
        let bytes = [u64::from_ne_bytes(low), u64::from_ne_bytes(high)];
        let bytes = u64x2::simd_from(self.0, bytes);
        let picks = u64x2::simd_from(self.0, [u64::from_ne_bytes(picks), 0]);
        bytes.swizzle_dyn(picks.to_bytes())[0].to_ne_bytes()
    }
}

/// The picks for each mask.
struct Shuffles {
    gather: [Word; 256],
    scatter: [Word; 256],
}

static SHUFFLES: Shuffles = {
    let mut all =
        Shuffles { gather: [[0; 8]; 256], scatter: [[8, 9, 10, 11, 12, 13, 14, 15]; 256] };
    let mut mask = 0;
    while mask < 256 {
        let (mut left, mut rank) = (mask, 0);
        while left != 0 {
            let position = usize::trailing_zeros(left) as usize;
            all.gather[mask][rank] = position as u8;
            all.scatter[mask][position] = rank as u8;
            left &= left - 1;
            rank += 1;
        }
        mask += 1;
    }
    all
};
