//! The compact format: masks of what changed, then the changed bytes and no others.
//!
//! It suits floats, which change two or three bytes at a time, and the snapshot may grow or shrink.
//!
//! ```
//! use delta_rle::{DEFAULT_MAX_SNAPSHOT, compact};
//!
//! let (mut delta, mut rebuilt) = (Vec::new(), Vec::new());
//! compact::encode(b"score: 9", b"score: 10", &mut delta);
//! compact::decode(b"score: 9", &delta, DEFAULT_MAX_SNAPSHOT, &mut rebuilt)?;
//! assert_eq!(rebuilt, b"score: 10");
//! # Ok::<(), delta_rle::DecodeError>(())
//! ```
//!
//! # Layout
//!
//! The layout is fixed: a stored delta opens in every later release.
//!
//! ```text
//! delta  = new_length:varint (step:varint page?)*    step = 2 × pages skipped + form
//! page   = sparse block*                             a block for each bit set
//! block  = (sparse | widths) byte*                   by form, 0 or 1; a byte for each bit set
//! sparse = present:u8 byte*                          a byte for each bit set
//! widths = u32
//! ```
//!
//! Start from the baseline, cut or padded with zeros to `new_length`. A page is 64 blocks of 64
//! bytes. Each step skips unchanged pages, and a changed one follows unless none is left, in which
//! case the form is 0. The delta ends exactly when no page is left.
//!
//! `sparse` and `widths` both stand for a 64-bit mask. `sparse` is its little-endian bytes, less
//! those that `present` marks as zero. `widths` has two bits for each 4-byte word of the block:
//! 0, 1, 2 and 3 select its first 0, 2, 3 and 4 bytes. Word `i` is at bit `4i`, and word `i + 8` at
//! bit `4i + 2`. A varint is unsigned LEB128.

mod masks;

use alloc::vec::Vec;

use self::masks::Form;
use crate::blocks::{BLOCK, Block, PAGE, chunk_at, padded, set_bits};
use crate::comparison::Comparison;
use crate::lanes::{Lanes, with_best_lanes};
use crate::reader::Reader;
use crate::{DecodeError, DecodeErrorKind};

/// Appends to `out` a delta that turns `baseline` into `new`.
pub fn encode(baseline: &[u8], new: &[u8], out: &mut Vec<u8>) {
    with_best_lanes!(lanes => encode_with(lanes, baseline, new, out));
}

/// Appends to `out` the snapshot that `delta` makes of `baseline`.
///
/// A few bytes of delta can describe a long run of zeros, so `max_snapshot` limits the result's
/// length. See [`DEFAULT_MAX_SNAPSHOT`](crate::DEFAULT_MAX_SNAPSHOT).
///
/// # Errors
///
/// The delta is malformed, or its snapshot is over the limit. `out` is then unchanged.
pub fn decode(
    baseline: &[u8],
    delta: &[u8],
    max_snapshot: usize,
    out: &mut Vec<u8>,
) -> Result<(), DecodeError> {
    with_best_lanes!(lanes => decode_with(lanes, baseline, delta, max_snapshot, out))
}

#[inline(always)]
pub(crate) fn encode_with(lanes: impl Lanes, baseline: &[u8], new: &[u8], out: &mut Vec<u8>) {
    let comparison = Comparison::new(lanes, baseline, new);
    put_varint(out, new.len());
    let mut changes = [0; PAGE / BLOCK];
    let mut skip = 0;
    for (page, blocks) in comparison.pages() {
        if blocks == 0 {
            skip += 1;
            continue;
        }
        comparison.for_each_block(page, blocks, |index, changed| changes[index] = changed);
        let (form, cost) = cheaper_form(blocks, &changes, new.len() - page);
        put_varint(out, 2 * core::mem::take(&mut skip) + form as usize);
        // Whole words are written and then overlapped, which needs some room past the end.
        let mut end = out.len();
        out.resize(end + masks::MAX_LEN + cost + BLOCK, 0);
        let room = out.as_mut_slice();
        end += Form::Sparse.write(lanes, blocks, &mut room[end..]);
        for index in set_bits(blocks) {
            let start = page + index * BLOCK;
            let mask = form.cover(changes[index]);
            end += form.write(lanes, mask, &mut room[end..]);
            end += match chunk_at(new, start) {
                Some(block) => gather_block(lanes, block, mask, &mut room[end..]),
                None => gather_block(lanes, &padded(new, start), mask, &mut room[end..]),
            };
        }
        out.truncate(end);
    }
    if skip != 0 {
        put_varint(out, 2 * skip);
    }
}

/// The form for a page that starts `left` bytes before the snapshot's end, and its blocks' cost.
#[inline(always)]
fn cheaper_form(blocks: u64, changes: &[u64; PAGE / BLOCK], left: usize) -> (Form, usize) {
    let (mut sparse, mut widths) = (0, 0);
    for index in set_bits(blocks) {
        sparse += Form::Sparse.cost(changes[index]);
        widths += Form::Widths.cost(changes[index]);
    }
    let last = blocks.ilog2() as usize;
    let widths_fit = last * BLOCK + (Form::Widths.cover(changes[last]).ilog2() as usize) < left;
    if widths < sparse && widths_fit { (Form::Widths, widths) } else { (Form::Sparse, sparse) }
}

#[inline(always)]
pub(crate) fn decode_with(
    lanes: impl Lanes,
    baseline: &[u8],
    delta: &[u8],
    max_snapshot: usize,
    out: &mut Vec<u8>,
) -> Result<(), DecodeError> {
    let mut reader = Reader::new(delta);
    let start = out.len();
    // No `Vec` can be longer, whatever the caller allows.
    let limit = max_snapshot.min(isize::MAX as usize - start);
    let len = at_most(reader.varint()?, limit).ok_or(DecodeErrorKind::TooLarge { limit }.at(0))?;
    out.reserve(len);
    out.extend_from_slice(&baseline[..baseline.len().min(len)]);
    out.resize(start + len, 0);
    patch_pages(lanes, &mut reader, &mut out[start..]).inspect_err(|_| out.truncate(start))
}

#[inline(always)]
fn patch_pages(
    lanes: impl Lanes,
    reader: &mut Reader<'_>,
    snapshot: &mut [u8],
) -> Result<(), DecodeError> {
    let mut pages = snapshot.chunks_mut(PAGE);
    while pages.len() != 0 {
        let past_end = DecodeErrorKind::SkipPastEnd.at(reader.offset());
        let step = reader.varint()?;
        let form = if step % 2 == 0 { Form::Sparse } else { Form::Widths };
        let skip = at_most(step / 2, pages.len() - form as usize).ok_or(past_end)?;
        let Some(page) = pages.nth(skip) else { break };
        for index in set_bits(Form::Sparse.read(lanes, reader, page.len().div_ceil(BLOCK))?) {
            let rest = &mut page[index * BLOCK..];
            if let Some(block) = rest.first_chunk_mut() {
                let mask = form.read(lanes, reader, BLOCK)?;
                patch_block(lanes, reader, mask, block)?;
            } else {
                let mut block = padded(rest, 0);
                let mask = form.read(lanes, reader, rest.len())?;
                patch_block(lanes, reader, mask, &mut block)?;
                rest.copy_from_slice(&block[..rest.len()]);
            }
        }
    }
    reader.finish()
}

#[inline(always)]
fn patch_block(
    lanes: impl Lanes,
    reader: &mut Reader<'_>,
    changed: u64,
    block: &mut Block,
) -> Result<(), DecodeError> {
    let data = reader.rest();
    reader.take(changed.count_ones() as usize)?;
    let near_end;
    let packed: &Block = match data.first_chunk() {
        Some(packed) => packed,
        None => {
            near_end = padded(data, 0);
            &near_end
        }
    };
    lanes.scatter_block(packed, changed, block);
    Ok(())
}

/// Writes the changed bytes at the front of `room`, and gives their count.
#[inline(always)]
fn gather_block(lanes: impl Lanes, block: &Block, changed: u64, room: &mut [u8]) -> usize {
    lanes.gather_block(block, changed, room.first_chunk_mut().expect("there is a block to spare"));
    changed.count_ones() as usize
}

#[inline(always)]
fn put_varint(out: &mut Vec<u8>, mut value: usize) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline(always)]
fn at_most(value: u64, limit: usize) -> Option<usize> {
    usize::try_from(value).ok().filter(|&value| value <= limit)
}
