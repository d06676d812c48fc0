use delta_rle::DecodeErrorKind::*;
use delta_rle::{DEFAULT_MAX_SNAPSHOT, DecodeError, compact};
use proptest::prelude::*;

use crate::support::{edited, unhex};

fn encode(old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut delta = vec![9];
    compact::encode(old, new, &mut delta);
    assert_eq!(delta.remove(0), 9);
    delta
}

/// Also checks that what `out` held is kept, and that an error adds nothing.
fn decode(old: &[u8], delta: &[u8]) -> Result<Vec<u8>, DecodeError> {
    let mut out = vec![9];
    let result = compact::decode(old, delta, DEFAULT_MAX_SNAPSHOT, &mut out);
    assert_eq!(out.remove(0), 9);
    assert!(result.is_ok() || out.is_empty());
    result.map(|()| out)
}

/// `len` bytes of 0x11, with some runs overwritten.
fn patched(len: usize, runs: &[(usize, &str)]) -> Vec<u8> {
    let mut bytes = vec![0x11; len];
    for (start, run) in runs {
        bytes[*start..][..run.len() / 2].copy_from_slice(&unhex(run));
    }
    bytes
}

/// Deltas are stored, so these bytes must decode the same way for ever. They were worked out from
/// the written layout, not taken from the encoder.
#[test]
fn the_layout_is_pinned() {
    let floats = [(0, "a1a2"), (12, "b1b2b3"), (20, "c1c2c3c4"), (32, "d1"), (60, "e1e2e3")];
    for (old, new, delta) in [
        (vec![], vec![], "00"),
        (vec![0; 4], unhex("00aa00bb"), "04 00 0101 010a aabb"),
        (patched(10_000, &[]), patched(10_000, &[]), "904e 06"),
        (patched(300, &[]), patched(2, &[]), "02 02"),
        (patched(2, &[]), unhex("1111 0000 cc"), "05 00 0101 0110 cc"),
        (
            patched(20_000, &[]),
            patched(20_000, &[(4_096 + 64 * 9 + 63, "aabb"), (12_288, "cc")]),
            "a09c01  02 0206 8080 aa 0101 bb  02 0101 0101 cc  02",
        ),
        (
            patched(64, &[]),
            patched(64, &floats),
            "40 01 0101 05203080 a1a2 b1b2b3 c1c2c3c4 d111 e1e2e3",
        ),
    ] {
        assert_eq!(decode(&old, &unhex(delta)).as_ref(), Ok(&new), "{delta}");
        assert_eq!(encode(&old, &new), unhex(delta), "{delta}");
    }
}

#[test]
fn a_word_that_straddles_the_end_is_not_widened() {
    let new = patched(
        41,
        &[(0, "a1a2"), (8, "a1a2"), (16, "a1a2"), (24, "a1a2"), (32, "a1a2"), (40, "ff")],
    );
    assert_eq!(decode(&[0x11; 41], &encode(&[0x11; 41], &new)), Ok(new));
}

#[test]
fn a_bad_delta_names_its_offset_and_changes_nothing() {
    for (delta, kind, offset) in [
        ("", Truncated, 0),
        ("04 00 0101 03 0a", Truncated, 4),
        ("04 00 0101 010a aa", Truncated, 6),
        ("04 04", SkipPastEnd, 1),
        ("04 03", SkipPastEnd, 1),
        ("04 feffffffffffffffff01", SkipPastEnd, 1),
        ("04 00 0102 0101 aa", CopyPastEnd, 2),
        ("04 00 0101 0110 aa", CopyPastEnd, 4),
        ("03 01 0101 03000000 aabbccdd", CopyPastEnd, 4),
        ("04 02 00", TrailingBytes, 2),
        ("ffffffffffffffffff02", Overflow, 0),
        ("81808008 8240", TooLarge { limit: DEFAULT_MAX_SNAPSHOT }, 0),
    ] {
        let error = decode(&[1, 2, 3, 4], &unhex(delta)).unwrap_err();
        assert_eq!((error.kind(), error.offset()), (kind, offset), "{delta}");
    }
    assert_eq!(decode(&[], &unhex("80808008 8040")).unwrap().len(), DEFAULT_MAX_SNAPSHOT);
}

proptest! {
    #[test]
    fn round_trips_at_any_length((old, new) in edited(), cut in 0..13_000_usize) {
        let cut = |bytes: &[u8]| bytes[..cut % (bytes.len() + 1)].to_vec();
        for (old, new) in [(&old, &new), (&cut(&old), &new), (&old, &cut(&new))] {
            prop_assert_eq!(&decode(old, &encode(old, new))?, new);
        }
    }

    #[test]
    fn a_delta_cut_anywhere_is_refused((old, new) in edited(), cut: prop::sample::Index) {
        let delta = encode(&old, &new);
        for len in [cut.index(delta.len()), delta.len() - 1] {
            prop_assert_eq!(decode(&old, &delta[..len]).unwrap_err().kind(), Truncated);
        }
    }
}
