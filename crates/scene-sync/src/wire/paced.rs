//! The items of [`Packet::Inputs`](super::Packet::Inputs).

use bytes::BufMut;

use super::TIME_UNIT_MICROS;
use super::primitives::{Take, put_varint};
use crate::DecodeError;

/// One step's input. A message lists them newest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PacedInput<'a> {
    /// By how many microseconds its view is older than the one before it in the message.
    pub earlier: u64,
    /// The input, or `None` if it is the same as the one before it in the message.
    pub value: Option<&'a [u8]>,
}

impl<'a> PacedInput<'a> {
    /// Takes one from the front of `bytes`.
    pub fn decode(bytes: &mut &'a [u8]) -> Result<Self, DecodeError> {
        let head: u32 = bytes.varint()?;
        let len = (head & 1 == 1).then(|| bytes.byte()).transpose()?;
        let value = len.map(|len| bytes.bytes(len.into())).transpose()?;
        Ok(Self { earlier: u64::from(head >> 1) * TIME_UNIT_MICROS, value })
    }

    /// Appends it to `out`. Its value is at most 255 bytes.
    pub fn encode(&self, out: &mut impl BufMut) {
        let units = (self.earlier / TIME_UNIT_MICROS).min(i32::MAX as u64);
        put_varint(out, units << 1 | u64::from(self.value.is_some()));
        if let Some(value) = self.value {
            out.put_u8(value.len() as u8);
            out.put_slice(value);
        }
    }
}
