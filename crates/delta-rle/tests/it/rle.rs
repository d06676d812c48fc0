use delta_rle::DecodeErrorKind::{CopyPastEnd, SkipPastEnd, Truncated};
use delta_rle::{EncodeError, apply, decode, encode};
use proptest::prelude::*;

use crate::support::{edited, unhex};

fn delta(old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut delta = Vec::new();
    encode(old, new, &mut delta).unwrap();
    delta
}

/// The least cost of any stream, by trying both choices at every byte.
fn shortest(old: &[u8], new: &[u8]) -> usize {
    const NEVER: usize = usize::MAX / 2;
    let (mut skipping, mut copying) = (0, NEVER);
    for (old, new) in old.iter().zip(new) {
        let best = copying.min(skipping);
        (skipping, copying) = (if old == new { best } else { NEVER }, copying.min(best + 8) + 1);
    }
    copying.min(skipping)
}

#[test]
fn matches_the_documented_example() {
    assert_eq!(delta(&[0; 4], &unhex("00aa00bb")), unhex("01000000 03000000 aa00bb"));
    assert_eq!(delta(&[7; 300], &[7; 300]), []);
    assert_eq!(delta(&[], &[]), []);
}

#[test]
fn joins_runs_eight_bytes_apart_but_not_nine_wherever_they_lie() {
    let old = [0; 4_200];
    for first in (0..130).chain(4_080..4_100) {
        for (gap, copy) in [(8, 10), (9, 1)] {
            let mut new = old;
            (new[first], new[first + gap + 1]) = (1, 1);
            let delta = delta(&old, &new);
            assert_eq!(delta[..8], [first as u32, copy].map(u32::to_le_bytes).concat());
            assert_eq!(delta.len(), 18);
        }
    }
}

#[test]
fn refuses_a_change_of_length() {
    let mut out = vec![9];
    let refusal = EncodeError::LengthMismatch { baseline: 2, new: 3 };
    assert_eq!(encode(&[1, 2], &[1, 2, 3], &mut out), Err(refusal));
    assert_eq!(out, [9]);
}

#[test]
fn takes_empty_copies_and_a_skip_to_the_very_end() {
    let stream = unhex("00000000 00000000  01000000 01000000 aa  02000000 00000000");
    let mut snapshot = [1, 2, 3, 4];
    apply(&mut snapshot, &stream).unwrap();
    assert_eq!(snapshot, [1, 0xaa, 3, 4]);
}

#[test]
fn a_bad_run_names_its_offset_and_changes_nothing() {
    for (bad, kind, offset) in [
        ("010000", Truncated, 9),
        ("01000000 01", Truncated, 13),
        ("01000000 02000000 bb", Truncated, 17),
        ("04000000 00000000", SkipPastEnd, 9),
        ("ffffffff 02000000 bbcc", SkipPastEnd, 9),
        ("02000000 02000000 bbcc", CopyPastEnd, 13),
        ("01000000 ffffffff bb", CopyPastEnd, 13),
    ] {
        let stream = unhex(&format!("00000000 01000000 aa {bad}"));
        let (mut snapshot, mut out) = ([1, 2, 3, 4], vec![9]);
        let error = apply(&mut snapshot, &stream).unwrap_err();
        assert_eq!((error.kind(), error.offset()), (kind, offset), "{bad}");
        assert!(error.to_string().ends_with(&format!("at offset {offset}")));
        assert_eq!(decode(&snapshot, &stream, &mut out), Err(error));
        assert_eq!((snapshot, out), ([1, 2, 3, 4], vec![9]));
    }
}

proptest! {
    #[test]
    fn round_trips_in_the_fewest_bytes((mut old, new) in edited()) {
        let (mut delta, mut rebuilt) = (vec![9], vec![9]);
        encode(&old, &new, &mut delta).unwrap();
        prop_assert_eq!(delta.remove(0), 9);
        prop_assert_eq!(delta.len(), shortest(&old, &new));
        decode(&old, &delta, &mut rebuilt).unwrap();
        prop_assert_eq!(rebuilt, [&[9], &new[..]].concat());
        apply(&mut old, &delta).unwrap();
        prop_assert_eq!(old, new);
    }
}
