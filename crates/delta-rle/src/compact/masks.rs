//! The two ways to write which bytes of a block follow.

use crate::blocks::word_at;
use crate::lanes::{Lanes, nonzero_bytes};
use crate::reader::Reader;
use crate::{DecodeError, DecodeErrorKind};

/// The longest that a mask is in either form.
pub(super) const MAX_LEN: usize = 9;

const WIDTHS_LEN: usize = 4;
const NIBBLE_ONES: u64 = 0x1111_1111_1111_1111;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// Any 64 bits, with the zero bytes left out.
    Sparse = 0,
    /// Two bits for each aligned word, which select its low 0, 2, 3 or 4 bytes.
    Widths = 1,
}

impl Form {
    /// The least mask of this form that has every bit of `mask`.
    #[inline(always)]
    pub(super) fn cover(self, mask: u64) -> u64 {
        match self {
            Self::Sparse => mask,
            Self::Widths => {
                let down_one = mask | ((mask >> 1) & (NIBBLE_ONES * 0b0111));
                let down_all = down_one | ((down_one >> 2) & (NIBBLE_ONES * 0b0011));
                down_all | ((down_all & NIBBLE_ONES) << 1)
            }
        }
    }

    /// The bytes that a block with these changes takes, its mask included.
    #[inline(always)]
    pub(super) fn cost(self, changed: u64) -> usize {
        self.mask_len(changed) + self.cover(changed).count_ones() as usize
    }

    /// Writes a mask from [`cover`](Self::cover) at the front of `room`, and gives its length.
    #[inline(always)]
    pub(super) fn write(self, lanes: impl Lanes, mask: u64, room: &mut [u8]) -> usize {
        match self {
            Self::Sparse => {
                let present = nonzero_bytes(mask);
                room[1..MAX_LEN].copy_from_slice(&lanes.gather(mask.to_le_bytes(), present));
                room[0] = present;
            }
            Self::Widths => {
                let bit = |position: u32| (mask >> position) & NIBBLE_ONES;
                let widths = bit(1) + bit(2) + bit(3);
                let folded = (widths | widths >> 30) as u32;
                room[..WIDTHS_LEN].copy_from_slice(&folded.to_le_bytes());
            }
        }
        self.mask_len(mask)
    }

    /// Reads a mask that may use only its lowest `bits` bits, from 1 to 64.
    #[inline(always)]
    pub(super) fn read(
        self,
        lanes: impl Lanes,
        reader: &mut Reader<'_>,
        bits: usize,
    ) -> Result<u64, DecodeError> {
        let start = reader.offset();
        let mask = match self {
            Self::Sparse => {
                let present = reader.u8()?;
                let packed = word_at(reader.rest(), 0);
                reader.take(present.count_ones() as usize).map_err(|e| e.kind().at(start))?;
                u64::from_le_bytes(lanes.scatter(packed, present, [0; 8]))
            }
            Self::Widths => {
                let folded = u64::from(reader.u32()?);
                let widths = folded | folded << 30;
                let low = widths & NIBBLE_ONES;
                let high = (widths >> 1) & NIBBLE_ONES;
                ((low | high) * 0b0011) | (high << 2) | ((low & high) << 3)
            }
        };
        match mask >> (bits - 1) {
            0 | 1 => Ok(mask),
            _ => Err(DecodeErrorKind::CopyPastEnd.at(start)),
        }
    }

    #[inline(always)]
    fn mask_len(self, mask: u64) -> usize {
        match self {
            Self::Sparse => 1 + nonzero_bytes(mask).count_ones() as usize,
            Self::Widths => WIDTHS_LEN,
        }
    }
}
