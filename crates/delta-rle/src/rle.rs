//! The documented format: `(skip:u32 copy:u32 data[copy])*`.

use alloc::vec::Vec;

use crate::blocks::{BLOCK, Block, Comparison, PAGE, chunk_at, set_bits};
use crate::lanes::{Lanes, with_best_lanes};
use crate::reader::Reader;
use crate::{DecodeError, DecodeErrorKind, EncodeError};

/// The cost of a triple, and so the widest gap that is no dearer to copy than to skip.
const HEADER: usize = 8;

/// Appends to `out` the shortest delta that turns `baseline` into `new`.
///
/// ```
/// let mut delta = Vec::new();
/// delta_rle::encode(&[0, 0, 0, 0], &[0, 0xaa, 0, 0xbb], &mut delta)?;
/// assert_eq!(delta, [1, 0, 0, 0, 3, 0, 0, 0, 0xaa, 0, 0xbb]);
/// # Ok::<(), delta_rle::EncodeError>(())
/// ```
///
/// # Errors
///
/// The two differ in length, or are 4 GiB or longer. `out` is then unchanged.
pub fn encode(baseline: &[u8], new: &[u8], out: &mut Vec<u8>) -> Result<(), EncodeError> {
    if baseline.len() != new.len() {
        return Err(EncodeError::LengthMismatch { baseline: baseline.len(), new: new.len() });
    }
    if u32::try_from(new.len()).is_err() {
        return Err(EncodeError::TooLarge { len: new.len() });
    }
    with_best_lanes!(lanes => encode_with(lanes, baseline, new, out));
    Ok(())
}

/// Appends to `out` the snapshot that `delta` makes of `baseline`.
///
/// # Errors
///
/// The delta is cut short, or reaches past the baseline's end. `out` is then unchanged.
pub fn decode(baseline: &[u8], delta: &[u8], out: &mut Vec<u8>) -> Result<(), DecodeError> {
    let start = out.len();
    out.extend_from_slice(baseline);
    let copy = &mut out[start..];
    with_best_lanes!(_lanes => patch_copy(baseline, delta, copy))
        .inspect_err(|_| out.truncate(start))
}

/// Turns a baseline into the new snapshot in place, touching only the bytes that `delta` names.
///
/// # Errors
///
/// As [`decode`]. `snapshot` is then unchanged.
pub fn apply(snapshot: &mut [u8], delta: &[u8]) -> Result<(), DecodeError> {
    for_each_run(delta, snapshot.len(), |_, _, _| {})?;
    for_each_run(delta, snapshot.len(), |start, len, data| {
        snapshot[start..][..len].copy_from_slice(&data[..len]);
    })
}

#[inline(always)]
pub(crate) fn encode_with(lanes: impl Lanes, baseline: &[u8], new: &[u8], out: &mut Vec<u8>) {
    let comparison = Comparison::new(lanes, baseline, new);
    // The run that may yet grow, and where the one before it ended.
    let (mut start, mut end, mut cursor) = (0, 0, 0);
    for page in (0..new.len()).step_by(PAGE) {
        for index in set_bits(comparison.changed_blocks(page)) {
            let block = page + index * BLOCK;
            let mut changed = comparison.changed_bytes(block);
            let mut run_ends = last_of_each_run(changed);
            while run_ends != 0 {
                let first = block + changed.trailing_zeros() as usize;
                if end == 0 {
                    start = first;
                } else if first - end > HEADER {
                    put_triple(out, start - cursor, end - start, &new[start..]);
                    (cursor, start) = (end, first);
                }
                end = block + run_ends.trailing_zeros() as usize + 1;
                changed &= !(run_ends ^ (run_ends - 1));
                run_ends &= run_ends - 1;
            }
        }
    }
    if end != 0 {
        put_triple(out, start - cursor, end - start, &new[start..]);
    }
}

/// Keeps the changed bytes that more than [`HEADER`] unchanged ones follow, or the block's end.
#[inline(always)]
fn last_of_each_run(changed: u64) -> u64 {
    let within_2 = changed >> 1 | changed >> 2;
    let within_4 = within_2 | within_2 >> 2;
    let within_8 = within_4 | within_4 >> 4;
    changed & !(within_8 | changed >> 9)
}

#[inline(always)]
fn put_triple(out: &mut Vec<u8>, skip: usize, copy: usize, data: &[u8]) {
    let end = out.len() + HEADER + copy;
    out.extend_from_slice(&(skip as u64 | (copy as u64) << 32).to_le_bytes());
    match data.first_chunk::<BLOCK>() {
        // A copy of fixed length has no branch to mispredict.
        Some(block) if copy <= BLOCK => {
            out.extend_from_slice(block);
            out.truncate(end);
        }
        _ => out.extend_from_slice(&data[..copy]),
    }
}

#[inline(always)]
fn patch_copy(baseline: &[u8], delta: &[u8], copy: &mut [u8]) -> Result<(), DecodeError> {
    for_each_run(
        delta,
        baseline.len(),
        #[inline(always)]
        |start, len, data| match (data.first_chunk(), chunk_at(baseline, start + len)) {
            // Writing too much and mending it takes two copies of fixed length, and no branch.
            (Some::<&Block>(run), Some::<&Block>(after)) if len <= BLOCK => {
                copy[start..][..BLOCK].copy_from_slice(run);
                copy[start + len..][..BLOCK].copy_from_slice(after);
            }
            _ => copy[start..][..len].copy_from_slice(&data[..len]),
        },
    )
}

/// Checks each triple, and gives its place in the snapshot, its length, and the delta from its
/// data onwards.
#[inline(always)]
fn for_each_run(
    delta: &[u8],
    snapshot_len: usize,
    mut visit: impl FnMut(usize, usize, &[u8]),
) -> Result<(), DecodeError> {
    let mut reader = Reader::new(delta);
    let mut left = snapshot_len;
    while !reader.rest().is_empty() {
        let triple = reader.offset();
        let (skip, copy) = (reader.u32()? as usize, reader.u32()? as usize);
        left = left.checked_sub(skip).ok_or(DecodeErrorKind::SkipPastEnd.at(triple))?;
        let start = snapshot_len - left;
        left = left.checked_sub(copy).ok_or(DecodeErrorKind::CopyPastEnd.at(triple + 4))?;
        let data = reader.rest();
        reader.take(copy)?;
        visit(start, copy, data);
    }
    Ok(())
}
