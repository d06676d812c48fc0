//! Copies a baseline and patches it, in one pass.

use alloc::vec::Vec;
use core::mem;

use super::{HEADER, Runs};
use crate::DecodeError;
use crate::blocks::{BLOCK, PAGE, chunk_at, padded};
use crate::lanes::Lanes;

/// Copies the baseline a little ahead of the runs, so that they land in the nearest cache.
#[inline(always)]
pub(crate) fn decode_with(
    lanes: impl Lanes,
    baseline: &[u8],
    delta: &[u8],
    out: &mut Vec<u8>,
) -> Result<(), DecodeError> {
    let origin = out.len();
    let lead = lead(baseline.len(), delta.len());
    let mut runs = Runs::new(delta, baseline.len());
    out.reserve(baseline.len());
    copy_up_to(lead, baseline, origin, out);
    loop {
        *out = patch_short_runs(lanes, &mut runs, baseline, origin, mem::take(out));
        let Some((start, data)) = runs.next().inspect_err(|_| out.truncate(origin))? else { break };
        let end = start + data.len();
        if origin + end + BLOCK > out.len() {
            copy_up_to(end.saturating_add(lead), baseline, origin, out);
        }
        out[origin + start..origin + end].copy_from_slice(data);
    }
    copy_up_to(baseline.len(), baseline, origin, out);
    Ok(())
}

/// How far ahead to copy in one go. Long copies are quickest, unless the runs are so many that
/// [`patch_short_runs`] can do the copying while it waits for each header.
#[inline(always)]
fn lead(baseline_len: usize, delta_len: usize) -> usize {
    if baseline_len <= 4 * PAGE || delta_len < baseline_len / 64 {
        baseline_len
    } else if delta_len < baseline_len / 5 {
        4 * PAGE
    } else {
        PAGE / 4
    }
}

/// Extends the copy that starts at `out[origin]` to `len` bytes, and on to the end of a cache line.
#[inline(always)]
fn copy_up_to(len: usize, baseline: &[u8], origin: usize, out: &mut Vec<u8>) {
    let to_line_end = out.as_ptr().addr().wrapping_add(origin).wrapping_add(len).wrapping_neg();
    let end = len.saturating_add(to_line_end % BLOCK).min(baseline.len());
    if let Some(missing @ [_, ..]) = baseline.get(out.len() - origin..end) {
        out.extend_from_slice(missing);
    }
}

/// Patches runs until one is long, faulty, or near the end of the delta or of what is copied.
///
/// It owns `out` and never lets it grow, so that the vector's fields stay in registers.
#[inline(always)]
fn patch_short_runs(
    lanes: impl Lanes,
    runs: &mut Runs<'_>,
    baseline: &[u8],
    origin: usize,
    mut out: Vec<u8>,
) -> Vec<u8> {
    let mut uncopied = &baseline[out.len() - origin..];
    while let Some(triple) = runs.rest.first_chunk::<{ HEADER + BLOCK }>() {
        if let Some((next, rest)) = uncopied.split_first_chunk::<{ 2 * BLOCK }>() {
            if out.capacity() - out.len() < next.len() {
                break;
            }
            out.extend_from_slice(next);
            uncopied = rest;
        }
        let [skip, len] = [0, 4].map(|at| u32::from_le_bytes(padded(triple, at)) as usize);
        let Some(start) = runs.cursor.checked_add(skip).filter(|_| len <= BLOCK) else { break };
        let Some(old) = chunk_at(baseline, start) else { break };
        let Some(new) = out.get_mut(origin + start..).and_then(<[u8]>::first_chunk_mut) else {
            break;
        };
        // A whole block, whatever the run's length, leaves no branch to mispredict.
        lanes.splice(&padded(triple, HEADER), len, old, new);
        (runs.cursor, runs.rest) = (start + len, &runs.rest[HEADER + len..]);
    }
    out
}
