//! A shape as the coder sees it: numbers, and the counts and tags that decide which numbers follow.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;

use super::bits::BitReader;
use crate::value::{Shape, tag_width};
use crate::{DecodeError, EntityId};

/// An array of more numbers is walked, so that a short schema cannot take much memory.
const MAX_UNROLLED: usize = 16;

/// Parts of no bits are left out, so that a walk takes time only for the bits that it reads.
#[derive(Clone, Debug)]
pub(crate) enum Layout {
    /// Numbers that follow one another, and their bits in all. Most values are nothing else.
    Numbers(Vec<Field>, u64),
    Parts(Vec<Layout>),
    Array(usize, Box<Layout>),
    List(Box<Layout>),
    Choice(Vec<Layout>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub(super) width: u32,
    pub(super) role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Integer,
    Float,
    /// A count or a tag.
    Structure,
}

impl Layout {
    pub(crate) fn of(shape: &Shape) -> Self {
        let number = |width, role| Self::Numbers(vec![Field { width, role }], width.into());
        let integer = |width| number(width, Role::Integer);
        match shape {
            Shape::Bool => integer(1),
            Shape::U8 | Shape::I8 => integer(8),
            Shape::U16 | Shape::I16 | Shape::Client => integer(16),
            Shape::U32 | Shape::I32 => integer(32),
            Shape::U64 | Shape::I64 => integer(64),
            Shape::F32 => number(32, Role::Float),
            Shape::F64 => number(64, Role::Float),
            Shape::Entity => integer(EntityId::BITS),
            Shape::Quantized(quantizer) => integer(quantizer.width()),
            Shape::Angle(bits) => integer((*bits).into()),
            Shape::Quaternion(bits) => {
                Self::parts([2, *bits, *bits, *bits].map(|width| integer(width.into())))
            }
            Shape::String => Self::List(integer(8).into()),
            Shape::List(item) => match Self::of(item) {
                item if item.is_empty() => Self::List(number(1, Role::Structure).into()),
                item => Self::List(item.into()),
            },
            Shape::Array(len, item) => match Self::of(item) {
                item if item.is_empty() || *len == 0 => Self::parts([]),
                Self::Numbers(fields, width)
                    if fields.len().saturating_mul(*len) <= MAX_UNROLLED =>
                {
                    Self::Numbers(fields.repeat(*len), width * *len as u64)
                }
                item => Self::Array(*len, item.into()),
            },
            Shape::Option(item) => Self::Choice(vec![Self::parts([]), Self::of(item)]),
            Shape::Tuple(parts) => Self::parts(parts.iter().map(Self::of)),
            Shape::Struct(fields) => Self::parts(fields.iter().map(|field| Self::of(&field.1))),
            Shape::Enum(variants) => match &variants[..] {
                [(_, only)] => Self::of(only),
                _ => Self::Choice(variants.iter().map(|variant| Self::of(&variant.1)).collect()),
            },
        }
    }

    /// The fields of a valid value, and its length in bits.
    #[inline]
    pub(super) fn fields<'a>(
        &'a self,
        value: &[u8],
        scratch: &'a mut Vec<Field>,
    ) -> (&'a [Field], usize) {
        if let Self::Numbers(fields, width) = self {
            return (fields, *width as usize);
        }
        let mut reader = BitReader::new(value);
        scratch.clear();
        self.walk(&mut reader, scratch).expect("a stored value has its shape");
        (scratch, reader.position)
    }

    /// Reads past one value, and adds its fields to `fields`.
    pub(super) fn walk(
        &self,
        reader: &mut BitReader<'_>,
        fields: &mut Vec<Field>,
    ) -> Result<(), DecodeError> {
        let mut structure = |width| {
            fields.push(Field { width, role: Role::Structure });
            reader.number(width).map(|number| number as usize)
        };
        let (count, item) = match self {
            Self::Numbers(numbers, width) => {
                return reader.skip(*width).map(|_| fields.extend_from_slice(numbers));
            }
            Self::Parts(parts) => {
                return parts.iter().try_for_each(|part| part.walk(reader, fields));
            }
            Self::Array(len, item) => (*len, &**item),
            Self::List(item) => {
                let width = if structure(1)? == 0 { 7 } else { 17 };
                (structure(width)?, &**item)
            }
            Self::Choice(variants) => {
                let tag = structure(tag_width(variants.len()))?;
                (1, variants.get(tag).ok_or(DecodeError::BadValue)?)
            }
        };
        (0..count).try_for_each(|_| item.walk(reader, fields))
    }

    fn parts(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut joined = Vec::new();
        for part in parts.into_iter().filter(|part| !part.is_empty()) {
            match (joined.last_mut(), part) {
                (Some(Self::Numbers(fields, width)), Self::Numbers(more, more_width)) => {
                    fields.extend(more);
                    *width += more_width;
                }
                (_, part) => joined.push(part),
            }
        }
        if joined.len() == 1 { joined.remove(0) } else { Self::Parts(joined) }
    }

    fn is_empty(&self) -> bool {
        matches!(self, Self::Parts(parts) if parts.is_empty())
    }
}
