//! Numbers, ids and runs of bytes.

use bytes::BufMut;

use crate::{ClientId, DecodeError, EntityId};

/// Reading from the front of a slice.
pub(crate) trait Take<'a> {
    fn bytes(&mut self, len: usize) -> Result<&'a [u8], DecodeError>;
    fn rest(&mut self) -> &'a [u8];

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N], DecodeError> {
        self.bytes(N)?.try_into().map_err(|_| DecodeError::Truncated)
    }

    #[inline]
    fn byte(&mut self) -> Result<u8, DecodeError> {
        Ok(self.array::<1>()?[0])
    }

    #[inline]
    fn varint<T: TryFrom<u64>>(&mut self) -> Result<T, DecodeError> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            if (shift > 0 && byte == 0) || (shift == 63 && byte > 1) {
                break;
            }
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return T::try_from(value).map_err(|_| DecodeError::BadNumber);
            }
        }
        Err(DecodeError::BadNumber)
    }

    #[inline]
    fn entity(&mut self) -> Result<EntityId, DecodeError> {
        EntityId::new(self.varint()?).ok_or(DecodeError::BadNumber)
    }

    /// An entity, or 0 for none.
    fn parent(&mut self) -> Result<Option<EntityId>, DecodeError> {
        match self.varint()? {
            0 => Ok(None),
            number => EntityId::new(number).map(Some).ok_or(DecodeError::BadNumber),
        }
    }

    /// An id in three bytes, so that a call costs the same whatever its entity.
    fn wide_entity(&mut self) -> Result<EntityId, DecodeError> {
        let [low, middle, high] = self.array()?;
        EntityId::new(u32::from_le_bytes([low, middle, high, 0])).ok_or(DecodeError::BadNumber)
    }

    fn client(&mut self) -> Result<ClientId, DecodeError> {
        self.varint().map(ClientId::new)
    }

    /// Completes a number that shares a byte with others: at `max`, the excess follows.
    #[inline]
    fn packed<T: TryFrom<u64>>(&mut self, bits: u8, max: u8) -> Result<T, DecodeError> {
        let excess: u32 = if bits == max { self.varint()? } else { 0 };
        T::try_from(u64::from(bits) + u64::from(excess)).map_err(|_| DecodeError::BadNumber)
    }
}

impl<'a> Take<'a> for &'a [u8] {
    #[inline]
    fn bytes(&mut self, len: usize) -> Result<&'a [u8], DecodeError> {
        self.split_off(..len).ok_or(DecodeError::Truncated)
    }

    fn rest(&mut self) -> &'a [u8] {
        core::mem::take(self)
    }
}

#[inline]
pub(crate) fn put_varint(out: &mut impl BufMut, value: impl Into<u64>) {
    let mut value = value.into();
    while value >= 0x80 {
        out.put_u8(value as u8 | 0x80);
        value >>= 7;
    }
    out.put_u8(value as u8);
}

/// The bits of a packed number that go in the shared byte.
pub(super) fn packed_bits(value: usize, max: u8) -> u8 {
    value.min(max.into()) as u8
}

#[inline]
pub(super) fn put_excess(out: &mut impl BufMut, value: usize, max: u8) {
    if let Some(excess) = value.checked_sub(max.into()) {
        put_varint(out, excess as u64);
    }
}
