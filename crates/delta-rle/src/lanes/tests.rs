use std::vec::Vec;

use fearless_simd::Level;
use proptest::prelude::*;

use super::Lanes;
use super::plain::Plain;
use super::vector::Vector;
use crate::{compact, rle};

/// Both deltas, and what each decodes to.
fn outputs(lanes: impl Lanes, old: &[u8], new: &[u8]) -> [Vec<u8>; 4] {
    let [mut runs, mut masks, mut from_runs, mut from_masks] = [const { Vec::new() }; 4];
    rle::encode_with(lanes, old, new, &mut runs);
    compact::encode_with(lanes, old, new, &mut masks);
    compact::decode_with(lanes, old, &masks, usize::MAX, &mut from_masks).unwrap();
    rle::decode_with(lanes, old, &runs, &mut from_runs).unwrap();
    [runs, masks, from_runs, from_masks]
}

fn outputs_at_every_level(old: &[u8], new: &[u8]) -> Vec<[Vec<u8>; 4]> {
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
        prop_assert_eq!([&plain[2], &plain[3]], [&new; 2]);
        for vector in outputs_at_every_level(&old, &new) {
            prop_assert_eq!(&vector, &plain);
        }
    }
}
