//! A long value as the pieces that it shares with an earlier one, and the bits in between.
//!
//! A list's items need not be whole bytes, and an item that comes or goes shifts all the rest. So
//! this works on bits, and needs no shape. It first tries to go on at the shift of the last piece,
//! which finds all but the changed items of a list. Failing that, it looks the next bits up in an
//! index of the earlier value.

use alloc::vec::Vec;

use super::bits::{BitReader, BitWriter, CHUNK, fold, number_at, unfold};
use crate::{DecodeError, MAX_VALUE_LEN};

/// A shorter value is always sent as it is.
pub(super) const MIN_PATCHED_LEN: usize = 16;
/// A shorter piece would cost more to name than to send.
const MIN_PIECE: usize = 32;
/// The index has the bits at each multiple of this.
const STRIDE: usize = 16;
const NEW_ORDER: u32 = 3;
const PIECE_ORDER: u32 = 5;

/// The patch that turns `old` into `new`, if that is clearly shorter than `new`.
pub(crate) fn make_patch(old: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    if new.len() < MIN_PATCHED_LEN {
        return None;
    }
    let mut out = BitWriter::default();
    Differ::default().write(old, new, &mut out);
    (out.bytes().len() < new.len() - new.len() / 8).then(|| out.bytes().to_vec())
}

/// The value that a [`Record::Patch`](crate::wire::Record::Patch) makes of the one before it.
pub fn apply_patch(old: &[u8], patch: &[u8]) -> Result<Vec<u8>, DecodeError> {
    let (mut reader, mut out) = (BitReader::new(patch), BitWriter::default());
    read(old, &mut reader, &mut out)?;
    if reader.is_done() { Ok(out.bytes().to_vec()) } else { Err(DecodeError::TrailingBytes) }
}

/// Takes a patch, and writes the new value to `out`, which is empty.
pub(super) fn read(
    old: &[u8],
    reader: &mut BitReader<'_>,
    out: &mut BitWriter,
) -> Result<(), DecodeError> {
    // The pieces add up to no more than the old value, so a short patch cannot make a huge one.
    let (mut shift, mut spare) = (0_u64, old.len() as u64 * 8);
    loop {
        let len = reader.golomb(NEW_ORDER)?;
        out.copy(reader.bytes, reader.skip(len)?, len as usize);
        let len = reader.golomb(PIECE_ORDER)?;
        if len == 0 {
            break;
        }
        spare = spare.checked_sub(len).ok_or(DecodeError::BadValue)?;
        shift = shift.wrapping_add(unfold(reader.golomb(0)?));
        let mut source = BitReader::new(old);
        source.skip(shift.wrapping_add(out.len() as u64))?;
        out.copy(old, source.skip(len)?, len as usize);
    }
    match out.len() {
        len if len > MAX_VALUE_LEN * 8 => Err(DecodeError::TooLarge),
        len if len % 8 != 0 => Err(DecodeError::BadValue),
        _ => Ok(()),
    }
}

#[derive(Debug, Default)]
pub(super) struct Differ {
    /// By the hash of some bits, a place in the old value that may have them.
    index: Vec<u32>,
}

impl Differ {
    pub(super) fn write(&mut self, old: &[u8], new: &[u8], out: &mut BitWriter) {
        self.index_bits(old);
        let (end, mut spare) = (new.len() * 8, old.len() * 8);
        let (mut written, mut at, mut shift) = (0, 0, 0_isize);
        while at + MIN_PIECE <= end && spare >= MIN_PIECE {
            let indexed = self.index[self.bucket(new, at)] as usize;
            let mut pieces = [at.wrapping_add_signed(shift), indexed]
                .into_iter()
                .map(|from| (from, common_len(old, from, new, at)));
            let Some((from, len)) = pieces.find(|&(_, len)| len >= MIN_PIECE) else {
                // Ever longer steps through what is all new. They are odd, to meet every alignment.
                at += (at - written) / 512 * 2 + 1;
                continue;
            };
            let is_shared =
                |back: &usize| number_at(old, from - back, 1) == number_at(new, at - back, 1);
            let back = (1..=from.min(at - written)).take_while(is_shared).count();
            let (from, start, len) = (from - back, at - back, (len + back).min(spare));

            write_new(new, written, start, out);
            let next_shift = from as isize - start as isize;
            out.golomb(len as u64, PIECE_ORDER);
            out.golomb(fold((next_shift - shift) as u64, 64), 0);
            (shift, spare) = (next_shift, spare - len);
            written = start + len;
            at = written;
        }
        write_new(new, written, end, out);
        out.golomb(0, PIECE_ORDER);
    }

    fn index_bits(&mut self, old: &[u8]) {
        let count = old.len() * 8 / STRIDE;
        self.index.clear();
        self.index.resize((2 * count).next_power_of_two(), 0);
        // Backwards, so that the first of equal places stays, which has the most after it.
        for at in (0..count).rev().map(|place| place * STRIDE) {
            let bucket = self.bucket(old, at);
            self.index[bucket] = at as u32;
        }
    }

    fn bucket(&self, bytes: &[u8], at: usize) -> usize {
        let hash = number_at(bytes, at, MIN_PIECE as u32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (hash >> 40) as usize & (self.index.len() - 1)
    }
}

fn write_new(new: &[u8], start: usize, end: usize, out: &mut BitWriter) {
    out.golomb((end - start) as u64, NEW_ORDER);
    out.copy(new, start, end - start);
}

/// How many bits are the same from a place in each on.
fn common_len(old: &[u8], from: usize, new: &[u8], at: usize) -> usize {
    let most = (old.len() * 8).saturating_sub(from).min(new.len() * 8 - at);
    for len in (0..most).step_by(CHUNK as usize) {
        let difference = number_at(old, from + len, CHUNK) ^ number_at(new, at + len, CHUNK);
        if difference != 0 {
            return most.min(len + difference.trailing_zeros() as usize);
        }
    }
    most
}
