//! Protobuf's wire format, read in place. It accepts exactly what prost does.

pub(crate) const VARINT: u32 = 0;
pub(crate) const FIXED64: u32 = 1;
pub(crate) const LEN: u32 = 2;
const START_GROUP: u32 = 3;
const END_GROUP: u32 = 4;
pub(crate) const FIXED32: u32 = 5;

/// How deep messages and groups may nest.
const MAX_DEPTH: u32 = 100;

pub(crate) type Result<T> = core::result::Result<T, Malformed>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Malformed {
    #[error("a field is cut short")]
    Truncated,
    #[error("invalid varint")]
    Varint,
    #[error("invalid field number")]
    Number,
    #[error("wrong wire type")]
    WireType,
    #[error("a group ends that did not start")]
    Group,
    #[error("nested too deep")]
    Depth,
    #[error("a string is not UTF-8")]
    Utf8,
}

/// A field's number and wire type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Key(u32);

impl Key {
    #[inline(always)]
    pub(crate) fn number(self) -> u32 {
        self.0 >> 3
    }

    #[inline(always)]
    pub(crate) fn wire_type(self) -> u32 {
        self.0 & 7
    }

    #[inline(always)]
    pub(crate) fn expect(self, wire_type: u32) -> Result<()> {
        if self.wire_type() == wire_type { Ok(()) } else { Err(Malformed::WireType) }
    }
}

/// What is left of one message's fields.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reader<'a>(pub(crate) &'a [u8]);

impl<'a> Reader<'a> {
    /// The next field's key. Number 0 passes here, as no caller knows it and `skip` refuses it.
    #[inline(always)]
    pub(crate) fn key(&mut self) -> Result<Option<Key>> {
        if self.0.is_empty() {
            return Ok(None);
        }
        u32::try_from(self.varint()?).map(|key| Some(Key(key))).map_err(|_| Malformed::Number)
    }

    #[inline(always)]
    pub(crate) fn varint(&mut self) -> Result<u64> {
        let low = |byte: u8| u64::from(byte & 0x7f);
        let (value, rest) = match *self.0 {
            [a @ ..0x80, ref rest @ ..] => (u64::from(a), rest),
            [a, b @ ..0x80, ref rest @ ..] => (low(a) | u64::from(b) << 7, rest),
            [a, b, c @ ..0x80, ref rest @ ..] => (low(a) | low(b) << 7 | u64::from(c) << 14, rest),
            _ => long_varint(self.0)?,
        };
        self.0 = rest;
        Ok(value)
    }

    #[inline(always)]
    pub(crate) fn fixed<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (value, rest) = self.0.split_first_chunk().ok_or(Malformed::Truncated)?;
        self.0 = rest;
        Ok(*value)
    }

    /// The value of a field that must be length-delimited.
    #[inline(always)]
    pub(crate) fn delimited(&mut self, key: Key) -> Result<&'a [u8]> {
        key.expect(LEN)?;
        let len = usize::try_from(self.varint()?).map_err(|_| Malformed::Truncated)?;
        let (value, rest) = self.0.split_at_checked(len).ok_or(Malformed::Truncated)?;
        self.0 = rest;
        Ok(value)
    }

    /// Passes over any field of a message that lies `depth` below the envelope, and gives its value.
    #[inline(always)]
    pub(crate) fn skip(&mut self, key: Key, depth: u32) -> Result<&'a [u8]> {
        // By value, so that the callers' readers can stay in registers.
        let (value, rest) = split_field(*self, key, depth)?;
        *self = rest;
        Ok(value)
    }
}

#[inline(never)]
fn long_varint(bytes: &[u8]) -> Result<(u64, &[u8])> {
    let mut value = 0;
    for (index, &byte) in bytes.iter().enumerate().take(10) {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < if index == 9 { 2 } else { 0x80 } {
            return Ok((value, &bytes[index + 1..]));
        }
    }
    Err(Malformed::Varint)
}

#[cold]
fn split_field(mut reader: Reader<'_>, key: Key, depth: u32) -> Result<(&[u8], Reader<'_>)> {
    if key.number() == 0 {
        return Err(Malformed::Number);
    }
    if depth >= MAX_DEPTH {
        return Err(Malformed::Depth);
    }
    let start = reader.0;
    match key.wire_type() {
        LEN => return Ok((reader.delimited(key)?, reader)),
        VARINT => drop(reader.varint()?),
        FIXED32 => drop(reader.fixed::<4>()?),
        FIXED64 => drop(reader.fixed::<8>()?),
        START_GROUP => loop {
            let inner = reader.key()?.ok_or(Malformed::Truncated)?;
            if inner.wire_type() == END_GROUP && inner.number() == key.number() {
                break;
            }
            reader.skip(inner, depth + 1)?;
        },
        END_GROUP => return Err(Malformed::Group),
        _ => return Err(Malformed::WireType),
    }
    Ok((&start[..start.len() - reader.0.len()], reader))
}
