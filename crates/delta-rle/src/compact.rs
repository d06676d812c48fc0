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
//! delta = new_length:varint (skip:varint page?)*
//! page  = mask block*      one block for each bit of the mask
//! block = mask byte*       one byte for each bit of the mask
//! mask  = present:u8 byte* a little-endian u64, less the zero bytes; bit i says byte i is there
//! ```
//!
//! Start from the baseline, cut or padded with zeros to `new_length`. A page is 64 blocks of 64
//! bytes. Each `skip` passes that many unchanged pages, and a changed one follows unless none is
//! left. The delta ends exactly when no page is left. A varint is unsigned LEB128.

use alloc::vec::Vec;

use crate::blocks::{BLOCK, Block, Comparison, PAGE, chunk_at, padded, set_bits};
use crate::lanes::{Lanes, Word, nonzero_bytes, with_best_lanes};
use crate::reader::Reader;
use crate::{DecodeError, DecodeErrorKind};

const MAX_MASK: usize = 9;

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
    let mut skip = 0;
    for page in (0..new.len()).step_by(PAGE) {
        let blocks = comparison.changed_blocks(page);
        if blocks == 0 {
            skip += 1;
            continue;
        }
        put_varint(out, core::mem::take(&mut skip));
        // Words are written whole and then overlapped, so make room for the worst case.
        let mut end = out.len();
        out.resize(end + MAX_MASK + blocks.count_ones() as usize * (MAX_MASK + BLOCK), 0);
        let room = out.as_mut_slice();
        end += put_mask(lanes, blocks, &mut room[end..]);
        for index in set_bits(blocks) {
            let start = page + index * BLOCK;
            let changed = comparison.changed_bytes(start);
            end += put_mask(lanes, changed, &mut room[end..]);
            end += match chunk_at(new, start) {
                Some(block) => gather_block(lanes, block, changed, &mut room[end..]),
                None => gather_block(lanes, &padded(new, start), changed, &mut room[end..]),
            };
        }
        out.truncate(end);
    }
    if skip != 0 {
        put_varint(out, skip);
    }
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
        let skip = at_most(reader.varint()?, pages.len()).ok_or(past_end)?;
        let Some(page) = pages.nth(skip) else { break };
        for index in set_bits(read_mask(lanes, reader, page.len().div_ceil(BLOCK))?) {
            let rest = &mut page[index * BLOCK..];
            if let Some(block) = rest.first_chunk_mut() {
                patch_block(lanes, reader, block, BLOCK)?;
            } else {
                let mut block = padded(rest, 0);
                patch_block(lanes, reader, &mut block, rest.len())?;
                rest.copy_from_slice(&block[..rest.len()]);
            }
        }
    }
    reader.finish()
}

/// Reads one block's changes, which must lie in its first `len` bytes.
#[inline(always)]
fn patch_block(
    lanes: impl Lanes,
    reader: &mut Reader<'_>,
    block: &mut Block,
    len: usize,
) -> Result<(), DecodeError> {
    let changed = read_mask(lanes, reader, len)?;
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
    let mut used = 0;
    for (word, mask) in block.as_chunks_mut().0.iter_mut().zip(changed.to_le_bytes()) {
        *word = lanes.scatter(word_at(packed, used), mask, *word);
        used += mask.count_ones() as usize;
    }
    Ok(())
}

/// Reads a mask that may use only its lowest `bits` bits, from 1 to 64.
#[inline(always)]
fn read_mask(lanes: impl Lanes, reader: &mut Reader<'_>, bits: usize) -> Result<u64, DecodeError> {
    let start = reader.offset();
    let present = reader.u8()?;
    let packed = word_at(reader.rest(), 0);
    reader.take(present.count_ones() as usize).map_err(|error| error.kind().at(start))?;
    let mask = u64::from_le_bytes(lanes.scatter(packed, present, [0; 8]));
    match mask >> (bits - 1) {
        0 | 1 => Ok(mask),
        _ => Err(DecodeErrorKind::CopyPastEnd.at(start)),
    }
}

/// Writes the changed bytes at the front of `room`, and gives their count.
#[inline(always)]
fn gather_block(lanes: impl Lanes, block: &Block, changed: u64, room: &mut [u8]) -> usize {
    let room = &mut room[..BLOCK];
    let mut used = 0;
    for (&word, mask) in block.as_chunks().0.iter().zip(changed.to_le_bytes()) {
        room[used..used + 8].copy_from_slice(&lanes.gather(word, mask));
        used += mask.count_ones() as usize;
    }
    used
}

/// Writes a mask at the front of `room`, and gives its length.
#[inline(always)]
fn put_mask(lanes: impl Lanes, mask: u64, room: &mut [u8]) -> usize {
    let present = nonzero_bytes(mask);
    room[1..MAX_MASK].copy_from_slice(&lanes.gather(mask.to_le_bytes(), present));
    room[0] = present;
    1 + present.count_ones() as usize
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
fn word_at(bytes: &[u8], start: usize) -> Word {
    chunk_at(bytes, start).copied().unwrap_or_else(|| padded(bytes, start))
}

#[inline(always)]
fn at_most(value: u64, limit: usize) -> Option<usize> {
    usize::try_from(value).ok().filter(|&value| value <= limit)
}
