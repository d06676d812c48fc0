//! The documented format: `(skip:u32 copy:u32 data[copy])*`.

mod decoder;
mod encoder;

use alloc::vec::Vec;

pub(crate) use self::decoder::decode_with;
pub(crate) use self::encoder::encode_with;
use crate::lanes::with_best_lanes;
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
    with_best_lanes!(lanes => decode_with(lanes, baseline, delta, out))
}

/// Turns a baseline into the new snapshot in place, touching only the bytes that `delta` names.
///
/// # Errors
///
/// As [`decode`]. `snapshot` is then unchanged.
pub fn apply(snapshot: &mut [u8], delta: &[u8]) -> Result<(), DecodeError> {
    let mut runs = Runs::new(delta, snapshot.len());
    while runs.next()?.is_some() {}
    runs = Runs::new(delta, snapshot.len());
    while let Some((start, data)) = runs.next()? {
        snapshot[start..][..data.len()].copy_from_slice(data);
    }
    Ok(())
}

/// The triples of a delta.
struct Runs<'a> {
    rest: &'a [u8],
    delta_len: usize,
    /// Where the last run ended.
    cursor: usize,
    snapshot_len: usize,
}

impl<'a> Runs<'a> {
    #[inline(always)]
    fn new(delta: &'a [u8], snapshot_len: usize) -> Self {
        Self { rest: delta, delta_len: delta.len(), cursor: 0, snapshot_len }
    }

    /// Checks a triple, and gives its place in the snapshot and its data.
    #[inline(always)]
    fn next(&mut self) -> Result<Option<(usize, &'a [u8])>, DecodeError> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        let mut reader = Reader::resume(self.rest, self.delta_len);
        let triple = reader.offset();
        let (skip, copy) = (reader.u32()? as usize, reader.u32()? as usize);
        let left = self.snapshot_len - self.cursor;
        let left = left.checked_sub(skip).ok_or(DecodeErrorKind::SkipPastEnd.at(triple))?;
        if copy > left {
            return Err(DecodeErrorKind::CopyPastEnd.at(triple + 4));
        }
        let (start, data) = (self.cursor + skip, reader.take(copy)?);
        (self.cursor, self.rest) = (start + copy, reader.rest());
        Ok(Some((start, data)))
    }
}
