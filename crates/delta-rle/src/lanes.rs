//! The four operations that the formats want from the processor, with and without vectors.
//!
//! Whatever is generic over [`Lanes`] is `#[inline(always)]`, so that it is compiled with the
//! instructions of the level that [`with_best_lanes`] picks.

use crate::blocks::{Block, set_bits};

pub(crate) type Word = [u8; 8];

pub(crate) trait Lanes: Copy {
    fn differ(self, old: &Block, new: &Block) -> bool;

    /// Bit `i` is set where byte `i` differs.
    fn changed_bytes(self, old: &Block, new: &Block) -> u64;

    /// The bytes of `word` that `mask` selects, moved to the front. Any bytes may follow them.
    fn gather(self, word: Word, mask: u8) -> Word;

    /// `word`, with the bytes that `mask` selects replaced by those at the front of `packed`.
    fn scatter(self, packed: Word, mask: u8, word: Word) -> Word;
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
            let $lanes = $crate::lanes::Plain;
            $job
        };
        output
    }};
}
pub(crate) use with_best_lanes;

/// Ordinary integer instructions.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "simd", allow(dead_code, reason = "tests compare the vectors with it"))]
pub(crate) struct Plain;

impl Lanes for Plain {
    #[inline(always)]
    fn differ(self, old: &Block, new: &Block) -> bool {
        old.iter().zip(new).fold(0, |any, (old, new)| any | (old ^ new)) != 0
    }

    #[inline(always)]
    fn changed_bytes(self, old: &Block, new: &Block) -> u64 {
        let (old, new) = (old.as_chunks().0, new.as_chunks().0);
        u64::from_le_bytes(core::array::from_fn(|i| {
            nonzero_bytes(u64::from_le_bytes(old[i]) ^ u64::from_le_bytes(new[i]))
        }))
    }

    #[inline(always)]
    fn gather(self, word: Word, mask: u8) -> Word {
        let mut packed = [0; 8];
        for (byte, from) in packed.iter_mut().zip(set_bits(mask.into())) {
            *byte = word[from];
        }
        packed
    }

    #[inline(always)]
    fn scatter(self, packed: Word, mask: u8, mut word: Word) -> Word {
        for (byte, to) in packed.into_iter().zip(set_bits(mask.into())) {
            word[to] = byte;
        }
        word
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

#[cfg(feature = "simd")]
pub(crate) mod vector {
    use fearless_simd::prelude::*;
    use fearless_simd::{u8x32, u8x64, u64x2};

    use super::{Block, Lanes, Word};

    #[derive(Clone, Copy)]
    pub(crate) struct Vector<S>(pub(crate) S);

    impl<S: Simd> Lanes for Vector<S> {
        #[inline(always)]
        fn differ(self, old: &Block, new: &Block) -> bool {
            let front = u8x32::from_slice(self.0, &old[..32]);
            let back = u8x32::from_slice(self.0, &old[32..]);
            let front = front.simd_eq(u8x32::from_slice(self.0, &new[..32]));
            let back = back.simd_eq(u8x32::from_slice(self.0, &new[32..]));
            (front & back).any_false()
        }

        #[inline(always)]
        fn changed_bytes(self, old: &Block, new: &Block) -> u64 {
            !u8x64::from_slice(self.0, old).simd_eq(u8x64::from_slice(self.0, new)).to_bitmask()
        }

        #[inline(always)]
        fn gather(self, word: Word, mask: u8) -> Word {
            self.shuffle(word, [0; 8], SHUFFLES.gather[usize::from(mask)])
        }

        #[inline(always)]
        fn scatter(self, packed: Word, mask: u8, word: Word) -> Word {
            self.shuffle(packed, word, SHUFFLES.scatter[usize::from(mask)])
        }
    }

    impl<S: Simd> Vector<S> {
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
}

#[cfg(all(test, feature = "simd"))]
mod tests {
    use std::vec::Vec;

    use fearless_simd::Level;
    use proptest::prelude::*;

    use super::vector::Vector;
    use super::{Lanes, Plain};
    use crate::{compact, rle};

    /// Both deltas, and what the compact one decodes to.
    fn outputs(lanes: impl Lanes, old: &[u8], new: &[u8]) -> [Vec<u8>; 3] {
        let [mut runs, mut masks, mut rebuilt] = [const { Vec::new() }; 3];
        rle::encode_with(lanes, old, new, &mut runs);
        compact::encode_with(lanes, old, new, &mut masks);
        compact::decode_with(lanes, old, &masks, usize::MAX, &mut rebuilt).unwrap();
        [runs, masks, rebuilt]
    }

    fn outputs_at_every_level(old: &[u8], new: &[u8]) -> Vec<[Vec<u8>; 3]> {
        let level = Level::new();
        let all = [
            Some(fearless_simd::dispatch!(level, simd => outputs(Vector(simd), old, new))),
            #[cfg(target_arch = "x86_64")]
            level.as_sse2().map(|simd| outputs(Vector(simd), old, new)),
            #[cfg(target_arch = "x86_64")]
            level.as_sse4_2().map(|simd| outputs(Vector(simd), old, new)),
            #[cfg(target_arch = "x86_64")]
            level.as_avx2().map(|simd| outputs(Vector(simd), old, new)),
        ];
        all.into_iter().flatten().collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]

        #[test]
        fn every_level_equals_plain(
            bytes in prop::collection::vec(any::<(u8, u8)>(), 0..5_000),
            density in 0..8_u32,
        ) {
            let old: Vec<u8> = bytes.iter().map(|&(byte, _)| byte).collect();
            let change = |&(byte, dice): &(u8, u8)| if dice >> density == 0 { !byte } else { byte };
            let new: Vec<u8> = bytes.iter().map(change).collect();
            let plain = outputs(Plain, &old, &new);
            prop_assert_eq!(&plain[2], &new);
            for vector in outputs_at_every_level(&old, &new) {
                prop_assert_eq!(&vector, &plain);
            }
        }
    }
}
