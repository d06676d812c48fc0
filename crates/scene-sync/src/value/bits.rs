//! Bit strings, filled from the lowest bit of each byte.

use alloc::vec::Vec;

use super::{Blob, Encoded, MAX_VALUE_LEN};
use crate::{DecodeError, SceneError};

/// Collects the bits of a value.
#[derive(Debug, Default)]
pub struct Writer {
    bytes: Blob,
    /// Fewer than 32 bits that are not yet in `bytes`.
    pending: u64,
    pending_len: u32,
    error: Option<SceneError>,
    pub(crate) names_entity: bool,
}

impl Writer {
    /// Appends `value`, which fits in `width` bits, at most 32.
    #[inline]
    pub fn bits(&mut self, value: u32, width: u32) {
        self.pending |= u64::from(value) << self.pending_len;
        self.pending_len += width;
        if self.pending_len >= 32 {
            self.bytes.extend_from_slice(&(self.pending as u32).to_le_bytes());
            self.pending >>= 32;
            self.pending_len -= 32;
        }
    }

    /// Fills the last byte with zeros.
    pub(crate) fn align(&mut self) {
        let len = self.pending_len.div_ceil(8) as usize;
        self.bytes.extend_from_slice(&self.pending.to_le_bytes()[..len]);
        self.pending = 0;
        self.pending_len = 0;
    }

    pub(crate) fn count(&mut self, count: usize) {
        if count > MAX_VALUE_LEN {
            self.refuse(SceneError::TooLarge);
        } else if count < 0x80 {
            self.bits((count as u32) << 1, 8);
        } else {
            self.bits((count as u32) << 1 | 1, 18);
        }
    }

    /// An item of no bits is followed by a zero bit, so that a count alone cannot cause work.
    pub(crate) fn list<T>(&mut self, items: &[T], mut write: impl FnMut(&T, &mut Self)) {
        self.count(items.len());
        for item in items {
            let start = self.position();
            write(item, self);
            self.bits(0, u32::from(self.position() == start));
        }
    }

    fn position(&self) -> usize {
        self.bytes.len() * 8 + self.pending_len as usize
    }

    pub(crate) fn refuse(&mut self, error: SceneError) {
        self.error = Some(error);
    }

    pub(super) fn finish(mut self) -> Result<Encoded, SceneError> {
        self.align();
        match self.error {
            Some(error) => Err(error),
            None if self.bytes.len() > MAX_VALUE_LEN => Err(SceneError::TooLarge),
            None => Ok(Encoded { bytes: self.bytes, names_entity: self.names_entity }),
        }
    }
}

/// Takes a value's bits from the front of some bytes.
#[derive(Clone, Debug)]
pub struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Reader<'a> {
    /// A reader at the first bit.
    pub const fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// Takes a number of `width` bits. More than 32 is an error.
    #[inline]
    pub fn bits(&mut self, width: u32) -> Result<u32, DecodeError> {
        if width > 32 {
            return Err(DecodeError::BadValue);
        }
        let end = self.position + width as usize;
        let bytes = self.bytes.get(self.position / 8..end.div_ceil(8));
        let bytes = bytes.ok_or(DecodeError::Truncated)?;
        let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let value = word >> (self.position % 8) & ((1 << width) - 1);
        self.position = end;
        Ok(value as u32)
    }

    /// Takes the count that starts a string or a list.
    pub fn count(&mut self) -> Result<usize, DecodeError> {
        let width = if self.bits(1)? == 0 { 7 } else { 17 };
        match self.bits(width)? as usize {
            count if count > MAX_VALUE_LEN => Err(DecodeError::TooLarge),
            count => Ok(count),
        }
    }

    pub(crate) fn list<T>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<T, DecodeError>,
    ) -> Result<Vec<T>, DecodeError> {
        let items = (0..self.count()?).map(|_| {
            let start = self.position;
            let item = read(self)?;
            self.bits(u32::from(self.position == start)).map(|_| item)
        });
        items.collect()
    }

    /// Takes the zeros that fill the current byte, and says how many bytes have been read.
    pub fn align(&mut self) -> Result<usize, DecodeError> {
        match self.bits((self.position.wrapping_neg() % 8) as u32)? {
            0 => Ok(self.position / 8),
            _ => Err(DecodeError::BadValue),
        }
    }

    /// How many bits have been read.
    pub const fn position(&self) -> usize {
        self.position
    }
}
