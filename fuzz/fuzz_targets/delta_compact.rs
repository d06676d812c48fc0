//! The compact delta format, against a decoder written from its layout.

#![no_main]

use delta_rle::compact;
use libfuzzer_sys::fuzz_target;

const LIMIT: usize = 20_000;

fuzz_target!(|input: &[u8]| {
    let Some((len, bytes)) = input.split_first_chunk() else { return };
    let len = usize::from(u16::from_le_bytes(*len)) % 9_000;
    let baseline: Vec<u8> = (0..len).map(|index| index as u8).collect();

    if let Some(snapshot) = decode(&baseline, bytes) {
        check_encoding(&baseline, &snapshot);
        check_encoding(&snapshot, &baseline);
    }
    check_encoding(&baseline[..len % 100], &bytes[..bytes.len().min(LIMIT)]);
});

fn check_encoding(baseline: &[u8], new: &[u8]) {
    let mut delta = Vec::new();
    compact::encode(baseline, new, &mut delta);
    assert_eq!(decode(baseline, &delta).as_deref(), Some(new));
    assert_eq!(decode(baseline, &delta[..delta.len() - 1]), None);
}

fn decode(baseline: &[u8], delta: &[u8]) -> Option<Vec<u8>> {
    let mut out = Vec::new();
    let result = compact::decode(baseline, delta, LIMIT, &mut out);
    assert!(out.capacity() <= LIMIT);
    if let Err(error) = result {
        assert!(out.is_empty() && error.offset() <= delta.len());
    }
    let snapshot = result.ok().map(|()| out);
    assert_eq!(snapshot, plain_decode(baseline, delta));
    snapshot
}

fn plain_decode(baseline: &[u8], mut delta: &[u8]) -> Option<Vec<u8>> {
    let delta = &mut delta;
    let len = varint(delta).filter(|&len| len <= LIMIT)?;
    let mut snapshot = baseline.to_vec();
    snapshot.resize(len, 0);
    let (mut page, pages) = (0, len.div_ceil(4_096));
    while page < pages {
        let step = varint(delta)?;
        page += step / 2;
        if page >= pages {
            return (page == pages && step % 2 == 0 && delta.is_empty()).then_some(snapshot);
        }
        for block in sparse(delta)? {
            let start = Some(page * 4_096 + block * 64).filter(|&start| start < len)?;
            for index in if step % 2 == 0 { sparse(delta)? } else { widths(delta)? } {
                *snapshot.get_mut(start + index)? = *delta.split_off_first()?;
            }
        }
        page += 1;
    }
    delta.is_empty().then_some(snapshot)
}

fn sparse(delta: &mut &[u8]) -> Option<Vec<usize>> {
    let ones = |byte: u8| (0..8).filter(move |bit| byte >> bit & 1 == 1);
    let mut positions = Vec::new();
    for byte in ones(*delta.split_off_first()?) {
        positions.extend(ones(*delta.split_off_first()?).map(|bit| 8 * byte + bit));
    }
    Some(positions)
}

fn widths(delta: &mut &[u8]) -> Option<Vec<usize>> {
    let codes = u32::from_le_bytes(delta.split_off(..4)?.try_into().ok()?) as usize;
    let width = |word: usize| [0, 2, 3, 4][codes >> (word % 8 * 4 + word / 8 * 2) & 3];
    Some((0..64).filter(|byte| byte % 4 < width(byte / 4)).collect())
}

fn varint(delta: &mut &[u8]) -> Option<usize> {
    let len = delta.iter().take(10).position(|&byte| byte < 0x80)? + 1;
    let digits = delta.split_off(..len)?.iter().rev();
    digits.fold(0, |value, byte| value << 7 | u128::from(byte & 0x7f)).try_into().ok()
}
