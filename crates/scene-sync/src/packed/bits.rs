//! Numbers of any width and codes of any length, filled from the lowest bit of each byte.
//!
//! A write is one store of eight bytes and a read is one load, with no loop over bits. The writer
//! keeps spare bytes for that. A load past the end gives zeros, so only moving the reader's
//! position can fail. Numbers that are mostly small take an Exp-Golomb code, whose length grows
//! with their logarithm, and signed differences are first folded so that small ones of either sign
//! stay small.

use alloc::vec::Vec;

use crate::DecodeError;

/// The most bits that one load or store of eight bytes can move, wherever they start.
pub(super) const CHUNK: u32 = 56;

/// The order of the code for a time's distance from another, which is mostly within a few ticks.
const TIME_ORDER: u32 = 6;

#[derive(Debug, Default)]
pub(super) struct BitWriter {
    /// Always longer than what has been written, so that eight bytes can be stored at once.
    bytes: Vec<u8>,
    len: usize,
    /// The bits of the last byte, unless that is full.
    partial: u64,
}

impl BitWriter {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes[..self.len.div_ceil(8)]
    }

    /// What has been written, and whatever follows it.
    pub(super) fn padded(&self) -> &[u8] {
        &self.bytes
    }

    /// Takes back all after the first `len` bits.
    pub(super) fn truncate(&mut self, len: usize) {
        self.partial =
            self.bytes.get(len / 8).map_or(0, |&byte| byte.into()) & mask(len as u32 % 8);
        self.len = len;
        self.short(0, 0);
    }

    /// Appends `value`, which fits in `width` bits, at most [`CHUNK`].
    #[inline(always)]
    pub(super) fn short(&mut self, value: u64, width: u32) {
        let (at, used) = (self.len / 8, self.len as u32 % 8);
        let word = self.partial | value << used;
        match self.bytes.get_mut(at..at + 8) {
            Some(place) => place.copy_from_slice(&word.to_le_bytes()),
            None => self.grow(at, word),
        }
        self.partial = word >> ((used + width) & !7);
        self.len += width as usize;
    }

    #[cold]
    fn grow(&mut self, at: usize, word: u64) {
        self.bytes.resize(2 * at + 64, 0);
        self.bytes[at..at + 8].copy_from_slice(&word.to_le_bytes());
    }

    /// Appends the lowest `width` bits of `value`.
    #[inline]
    pub(super) fn number(&mut self, value: u64, width: u32) {
        if width <= CHUNK {
            self.short(value & mask(width), width);
        } else {
            self.short(value & mask(32), 32);
            self.short(value >> 32 & mask(width - 32), width - 32);
        }
    }

    /// As `copy`, and quicker for many bits.
    pub(super) fn copy_long(&mut self, bytes: &[u8], start: usize, len: usize) {
        let lead = len.min(self.len.wrapping_neg() % 8);
        self.copy(bytes, start, lead);
        let (start, len, at) = (start + lead, len - lead, self.len / 8);
        // Now that this side is at a whole byte, each word is made of two loads a byte apart. The
        // compiler does several at once.
        let words_from = |byte: usize| bytes.get(byte..).unwrap_or_default().as_chunks().0;
        let source = words_from(start / 8).iter().zip(words_from(start / 8 + 1));
        let (count, shift) = (source.len().min(len / 64), start % 8);
        self.bytes.resize(self.bytes.len().max(at + 8 * count + 16), 0);
        let places = self.bytes[at..][..8 * count].as_chunks_mut().0;
        for (place, (&low, &high)) in places.iter_mut().zip(source) {
            let word = u64::from_le_bytes(low) >> shift | u64::from_le_bytes(high) << (8 - shift);
            *place = word.to_le_bytes();
        }
        let copied = 64 * count;
        self.truncate(self.len + copied);
        self.copy(bytes, start + copied, len - copied);
    }

    #[inline(always)]
    pub(super) fn copy(&mut self, bytes: &[u8], mut start: usize, len: usize) {
        let end = start + len;
        while start < end {
            let width = (end - start).min(CHUNK as usize) as u32;
            self.short(chunk_at(bytes, start) & ((1 << width) - 1), width);
            start += CHUNK as usize;
        }
    }

    /// Appends the Exp-Golomb code of a number below 2⁶³.
    #[inline(always)]
    pub(super) fn golomb(&mut self, value: u64, order: u32) {
        let value = value + (1 << order);
        let width = value.ilog2();
        let zeros = width - order;
        if zeros + 1 + width <= CHUNK {
            self.short(((value ^ 1 << width) << 1 | 1) << zeros, zeros + 1 + width);
        } else {
            self.number(1 << zeros, zeros + 1);
            self.number(value, width);
        }
    }

    /// Appends a number that is not 0, and may well be large.
    pub(super) fn wide(&mut self, value: u64) {
        self.short(value.ilog2().into(), 6);
        self.number(value, value.ilog2());
    }

    /// Appends how far a time is from the one before.
    pub(super) fn time(&mut self, time: u64, previous: u64) {
        let distance = fold(time.wrapping_sub(previous), 64);
        self.short((distance != 0).into(), 1);
        if distance != 0 {
            self.golomb(distance - 1, TIME_ORDER);
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct BitReader<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) position: usize,
}

impl<'a> BitReader<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// Whether all that is left are the zeros that fill the last byte.
    pub(super) fn is_done(&self) -> bool {
        self.position + 8 > self.bytes.len() * 8 && chunk_at(self.bytes, self.position) == 0
    }

    /// Passes over some bits, and says where they start.
    #[inline]
    pub(super) fn skip(&mut self, len: u64) -> Result<usize, DecodeError> {
        let start = self.position;
        if len > (self.bytes.len() * 8 - start) as u64 {
            return Err(DecodeError::Truncated);
        }
        self.position += len as usize;
        Ok(start)
    }

    #[inline]
    pub(super) fn number(&mut self, width: u32) -> Result<u64, DecodeError> {
        Ok(number_at(self.bytes, self.skip(width.into())?, width))
    }

    /// Counts zeros up to a one, which it takes too, or until there have been `most`.
    #[inline]
    pub(super) fn zeros(&mut self, most: u32) -> Result<u32, DecodeError> {
        let count = number_at(self.bytes, self.position, most).trailing_zeros().min(most);
        self.skip(u64::from(count) + u64::from(count < most)).map(|_| count)
    }

    pub(super) fn golomb(&mut self, order: u32) -> Result<u64, DecodeError> {
        match self.zeros(64 - order)? + order {
            64 => Err(DecodeError::BadNumber),
            width => Ok((1 << width | self.number(width)?) - (1 << order)),
        }
    }

    pub(super) fn wide(&mut self) -> Result<u64, DecodeError> {
        let width = self.number(6)? as u32;
        Ok(1 << width | self.number(width)?)
    }

    pub(super) fn time(&mut self, previous: u64) -> Result<u64, DecodeError> {
        let distance = if self.number(1)? == 0 { 0 } else { self.golomb(TIME_ORDER)? + 1 };
        Ok(previous.wrapping_add(unfold(distance)))
    }
}

/// The `width` bits from `start` on. Past the end there are zeros.
#[cfg_attr(not(target_family = "wasm"), inline(always))]
pub(super) fn number_at(bytes: &[u8], start: usize, width: u32) -> u64 {
    let low = chunk_at(bytes, start);
    if width <= CHUNK {
        low & ((1 << width) - 1)
    } else {
        (low & mask(32) | chunk_at(bytes, start + 32) << 32) & mask(width)
    }
}

/// At least [`CHUNK`] bits from `start` on.
#[inline(always)]
fn chunk_at(bytes: &[u8], start: usize) -> u64 {
    let rest = bytes.get(start / 8..).unwrap_or_default();
    let word = match (rest.first_chunk(), bytes.last_chunk()) {
        (Some(word), _) => u64::from_le_bytes(*word),
        (None, Some(last)) => u64::from_le_bytes(*last).unbounded_shr(64 - 8 * rest.len() as u32),
        (None, None) => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    word >> (start % 8)
}

#[inline]
pub(super) fn mask(width: u32) -> u64 {
    1_u64.unbounded_shl(width).wrapping_sub(1)
}

/// The lowest `width` bits of `value`, as a signed number.
#[inline]
pub(super) fn signed(value: u64, width: u32) -> i64 {
    (value << (64 - width)).cast_signed() >> (64 - width)
}

/// Numbers the differences of `width` bits by their size: 0, −1, 1, −2 and so on.
#[inline]
pub(super) fn fold(difference: u64, width: u32) -> u64 {
    let difference = signed(difference, width);
    (difference << 1 ^ difference >> 63).cast_unsigned()
}

#[inline]
pub(super) fn unfold(folded: u64) -> u64 {
    folded >> 1 ^ (folded & 1).wrapping_neg()
}
