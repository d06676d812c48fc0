//! What the formats want from the processor, with and without vectors.
//!
//! Whatever is generic over [`Lanes`] is `#[inline(always)]`, so that it is compiled with the
//! instructions of the level that [`with_best_lanes`] picks.

#[cfg(any(test, not(feature = "simd")))]
pub(crate) mod plain;
#[cfg(all(test, feature = "simd"))]
mod tests;
#[cfg(feature = "simd")]
pub(crate) mod vector;

use crate::blocks::{Block, Word, word_at};

pub(crate) trait Lanes: Copy {
    /// Bit `i` is set where both have a block `i`, and it differs. Neither is longer than a page.
    fn changed_blocks(self, old: &[Block], new: &[Block]) -> u64;

    /// Bit `i` is set where byte `i` differs.
    fn changed_bytes(self, old: &Block, new: &Block) -> u64;

    /// Writes the first `len` bytes of `front`, and then the rest of `back`.
    fn splice(self, front: &Block, len: usize, back: &Block, out: &mut Block);

    /// The bytes of `word` that `mask` selects, moved to the front. Any bytes may follow them.
    fn gather(self, word: Word, mask: u8) -> Word;

    /// `word`, with the bytes that `mask` selects replaced by those at the front of `packed`.
    fn scatter(self, packed: Word, mask: u8, word: Word) -> Word;

    /// As [`gather`](Self::gather), for a block.
    #[inline(always)]
    fn gather_block(self, block: &Block, mask: u64, packed: &mut Block) {
        gather_by_words(self, block, mask, packed);
    }

    /// As [`scatter`](Self::scatter), for a block.
    #[inline(always)]
    fn scatter_block(self, packed: &Block, mask: u64, block: &mut Block) {
        scatter_by_words(self, packed, mask, block);
    }
}

/// Evaluates `$job` with `$lanes` bound to the fastest [`Lanes`] that this processor has.
macro_rules! with_best_lanes {
    ($lanes:ident => $job:expr) => {{
        #[cfg(feature = "simd")]
        let output = fearless_simd::dispatch!(fearless_simd::Level::new(), simd => {
            let $lanes = $crate::lanes::vector::Vector(simd);
            $job
        });
        #[cfg(not(feature = "simd"))]
        let output = {
            let $lanes = $crate::lanes::plain::Plain;
            $job
        };
        output
    }};
}
pub(crate) use with_best_lanes;

#[inline(always)]
fn gather_by_words(lanes: impl Lanes, block: &Block, mask: u64, packed: &mut Block) {
    let mut used = 0;
    for (&word, mask) in block.as_chunks().0.iter().zip(mask.to_le_bytes()) {
        packed[used..used + 8].copy_from_slice(&lanes.gather(word, mask));
        used += mask.count_ones() as usize;
    }
}

#[inline(always)]
fn scatter_by_words(lanes: impl Lanes, packed: &Block, mask: u64, block: &mut Block) {
    let mut used = 0;
    for (word, mask) in block.as_chunks_mut().0.iter_mut().zip(mask.to_le_bytes()) {
        *word = lanes.scatter(word_at(packed, used), mask, *word);
        used += mask.count_ones() as usize;
    }
}

/// Bit `i` is set where byte `i` of `word` is not zero.
#[inline(always)]
pub(crate) fn nonzero_bytes(word: u64) -> u8 {
    const LOW_SEVEN: u64 = 0x7f7f_7f7f_7f7f_7f7f;
    let top_bits = (((word & LOW_SEVEN) + LOW_SEVEN) | word) & !LOW_SEVEN;
    // The product lines the eight top bits up in its highest byte.
    (top_bits.wrapping_mul(0x0002_0408_1020_4081) >> 56) as u8
}
