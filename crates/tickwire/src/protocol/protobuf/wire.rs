//! Protobuf's fields as they lie in the bytes.

use std::ops::Range;

use prost::DecodeError;
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};

/// One occurrence of a field.
pub(in crate::protocol) struct Field<'a> {
    pub(in crate::protocol) number: u32,
    pub(super) wire_type: WireType,
    /// Without its key, and without its length or the end of its group.
    pub(in crate::protocol) value: &'a [u8],
    /// Where all of it lies in the message.
    pub(super) span: Range<usize>,
}

impl Field<'_> {
    pub(in crate::protocol) fn is_delimited(&self) -> bool {
        self.wire_type == WireType::LengthDelimited
    }

    /// Its value, if that is a varint.
    pub(in crate::protocol) fn varint(&self) -> u64 {
        bits(WireType::Varint, self.value)
    }
}

/// The fields of a message that is known to be valid.
pub(in crate::protocol) fn fields(message: &[u8]) -> impl Iterator<Item = Field<'_>> {
    let mut rest = message;
    std::iter::from_fn(move || (!rest.is_empty()).then(|| take_field(message, &mut rest).ok())?)
}

/// Takes a field from `rest`, which is the end of `message`.
pub(super) fn take_field<'a>(
    message: &[u8],
    rest: &mut &'a [u8],
) -> Result<Field<'a>, DecodeError> {
    let start = message.len() - rest.len();
    let (number, wire_type) = decode_key(rest)?;
    let mut value = take_value(number, wire_type, rest)?;
    match wire_type {
        WireType::LengthDelimited => _ = decode_varint(&mut value)?,
        // The key that ends a group is not a field, so the fields stop before it.
        WireType::StartGroup => {
            let mut inner = value;
            let mut length = 0;
            while let (number, wire_type) = decode_key(&mut inner)?
                && wire_type != WireType::EndGroup
            {
                take_value(number, wire_type, &mut inner)?;
                length = value.len() - inner.len();
            }
            value = &value[..length];
        }
        _ => {}
    }
    Ok(Field { number, wire_type, value, span: start..message.len() - rest.len() })
}

/// Takes what follows a key, or one item of a packed list.
pub(super) fn take_value<'a>(
    number: u32,
    wire_type: WireType,
    rest: &mut &'a [u8],
) -> Result<&'a [u8], DecodeError> {
    let before = *rest;
    skip_field(wire_type, number, rest, DecodeContext::default())?;
    Ok(&before[..before.len() - rest.len()])
}

/// The bits of a number. No bytes at all are the default, 0.
pub(super) fn bits(wire_type: WireType, mut value: &[u8]) -> u64 {
    match wire_type {
        WireType::Varint => decode_varint(&mut value).unwrap_or(0),
        _ => value.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
    }
}
