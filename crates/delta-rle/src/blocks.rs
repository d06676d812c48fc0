//! The units in which snapshots are read: words of 8 bytes, blocks of 64, and pages of 64 blocks.

pub(crate) const BLOCK: usize = 64;
pub(crate) const PAGE: usize = 64 * BLOCK;

pub(crate) type Word = [u8; 8];
pub(crate) type Block = [u8; BLOCK];

/// The `N` bytes at `start`, if there are that many.
#[inline(always)]
pub(crate) fn chunk_at<const N: usize>(bytes: &[u8], start: usize) -> Option<&[u8; N]> {
    bytes.get(start..)?.first_chunk()
}

/// The `N` bytes at `start`, with zeros for those past the end.
#[inline]
pub(crate) fn padded<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
    let rest = bytes.get(start..).unwrap_or_default();
    let len = rest.len().min(N);
    let mut chunk = [0; N];
    chunk[..len].copy_from_slice(&rest[..len]);
    chunk
}

/// As [`padded`], and quick when nothing is past the end.
#[inline(always)]
pub(crate) fn word_at(bytes: &[u8], start: usize) -> Word {
    chunk_at(bytes, start).copied().unwrap_or_else(|| padded(bytes, start))
}

/// The positions of the ones in `mask`, lowest first.
#[inline(always)]
pub(crate) fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let position = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(position)
    })
}
