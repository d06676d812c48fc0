//! The documented delta format, against a decoder and a cost written from its description.

#![no_main]

use libfuzzer_sys::fuzz_target;

fuzz_target!(|input: &[u8]| {
    let Some((len, bytes)) = input.split_first_chunk() else { return };
    let len = usize::from(u16::from_le_bytes(*len)) % 9_000;
    let baseline: Vec<u8> = (0..len).map(|index| index as u8).collect();

    let (mut decoded, mut applied) = (Vec::new(), baseline.clone());
    let result = delta_rle::decode(&baseline, bytes, &mut decoded);
    assert_eq!(delta_rle::apply(&mut applied, bytes), result);
    match plain_decode(&baseline, bytes) {
        Some(expected) => {
            assert!(result.is_ok() && decoded == expected && applied == expected);
            check_encoding(&baseline, &expected);
        }
        None => {
            assert!(result.unwrap_err().offset() <= bytes.len());
            assert!(decoded.is_empty() && applied == baseline);
        }
    }
    check_encoding(&vec![0; bytes.len()], bytes);
});

fn check_encoding(baseline: &[u8], new: &[u8]) {
    let mut delta = Vec::new();
    delta_rle::encode(baseline, new, &mut delta).unwrap();
    assert_eq!(plain_decode(baseline, &delta).as_deref(), Some(new));
    let changed: Vec<_> = (0..new.len()).filter(|&index| baseline[index] != new[index]).collect();
    let gaps: usize = changed.windows(2).map(|pair| (pair[1] - pair[0] - 1).min(8)).sum();
    assert_eq!(delta.len(), if changed.is_empty() { 0 } else { 8 + changed.len() + gaps });
}

fn plain_decode(baseline: &[u8], mut delta: &[u8]) -> Option<Vec<u8>> {
    let (mut snapshot, mut cursor) = (baseline.to_vec(), 0);
    while !delta.is_empty() {
        let mut count =
            || Some(u32::from_le_bytes(delta.split_off(..4)?.try_into().ok()?) as usize);
        let (skip, copy) = (count()?, count()?);
        cursor += skip + copy;
        snapshot.get_mut(cursor - copy..cursor)?.copy_from_slice(delta.split_off(..copy)?);
    }
    Some(snapshot)
}
