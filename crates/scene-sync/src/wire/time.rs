//! Times in wire version 2, and the prefix that gives a message one.

use bytes::BufMut;
use tickwire_core::Instant;

use super::primitives::{Take, put_varint};
use crate::DecodeError;

/// Version 2's own times are multiples of this many microseconds.
pub const TIME_UNIT_MICROS: u64 = 250;

const AT: u8 = 0x13;

/// Takes the `AT` prefix from the front of a message, if it has one, and gives its time.
#[inline]
pub fn take_prefix(bytes: &mut &[u8]) -> Result<Option<Instant>, DecodeError> {
    let Some(rest) = bytes.strip_prefix(&[AT]) else { return Ok(None) };
    *bytes = rest;
    take_time(bytes).map(|micros| Some(Instant::from_micros(micros)))
}

/// Appends an `AT` prefix, for the message that is appended next.
pub fn put_prefix(out: &mut impl BufMut, time: Instant) {
    out.put_u8(AT);
    put_varint(out, time.as_micros() / TIME_UNIT_MICROS);
}

/// A time or a duration, in microseconds.
pub(super) fn take_time(bytes: &mut &[u8]) -> Result<u64, DecodeError> {
    bytes.varint::<u64>()?.checked_mul(TIME_UNIT_MICROS).ok_or(DecodeError::BadNumber)
}
