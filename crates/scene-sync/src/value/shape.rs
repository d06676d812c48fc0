//! The type of a value, known at run time.

use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::rotation::{BAD_BITS, BITS};
use super::{Data, MAX_VALUE_LEN, Quantizer, Reader};
use crate::DecodeError;
use crate::schema::{SchemaError, check_name};

/// How many levels a shape from a builder or a text may have.
pub(crate) const MAX_DEPTH: usize = 64;

/// The type of a value. It displays as, and parses from, its part of a schema's text.
///
/// ```
/// use scene_sync::dynamic::Shape;
///
/// let shape: Shape = "array(3, f32)".parse()?;
/// assert_eq!(shape, Shape::Array(3, Box::new(Shape::F32)));
/// # Ok::<(), scene_sync::dynamic::SchemaError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the plain variants are the Rust types of those names")]
pub enum Shape {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    String,
    /// An [`EntityId`](crate::EntityId).
    Entity,
    /// A [`ClientId`](crate::ClientId).
    Client,
    /// A float that travels as a whole number of steps. [`Shape::quantized`] makes one.
    Quantized(Quantizer),
    /// A value that may be absent.
    Option(Box<Shape>),
    /// Up to 65,536 items.
    List(Box<Shape>),
    /// A fixed number of items.
    Array(usize, Box<Shape>),
    /// Parts with no names. With none, it is Rust's `()` or a unit struct.
    Tuple(Vec<Shape>),
    /// Named fields.
    Struct(Vec<(Arc<str>, Shape)>),
    /// One of some named variants. In a Rust enum each is a tuple or a struct.
    Enum(Vec<(Arc<str>, Shape)>),
    /// A float of radians that wraps, in this many bits, from 2 to 24.
    Angle(u8),
    /// A rotation, as a list of x, y, z and w. Three of them travel, each in this many bits.
    Quaternion(u8),
}

impl Shape {
    /// What `#[scene(range = min..=max, precision = precision)]` declares.
    pub fn quantized(min: f64, max: f64, precision: f64) -> Result<Self, SchemaError> {
        Quantizer::with_bounds(min, max, precision).map(Self::Quantized).map_err(SchemaError::new)
    }

    /// Takes one value, and the zeros that fill its last byte, from the front of `bytes`.
    ///
    /// A shape can have countless parts of no bits. So a value is too large if it has over 524,288
    /// parts, or at any point over 256 and eight for each bit read.
    pub fn decode(&self, bytes: &mut &[u8]) -> Result<Data, DecodeError> {
        let mut reader = Reader::new(bytes);
        let data = Data::read(self, &mut reader, &mut 0)?;
        take_value(bytes, reader)?;
        Ok(data)
    }

    /// Checks a shape that did not come from a Rust type. `depth` counts the levels around it.
    pub(crate) fn check(&self, depth: usize) -> Result<(), SchemaError> {
        if depth >= MAX_DEPTH {
            return Err(SchemaError::too_deep());
        }
        match self {
            Self::Option(item) | Self::List(item) | Self::Array(_, item) => item.check(depth + 1),
            Self::Tuple(parts) => parts.iter().try_for_each(|part| part.check(depth + 1)),
            Self::Angle(bits) | Self::Quaternion(bits) if !BITS.contains(bits) => {
                Err(SchemaError::new(BAD_BITS))
            }
            Self::Enum(variants) if variants.is_empty() => {
                Err(SchemaError::new("an enum needs a variant"))
            }
            Self::Struct(parts) | Self::Enum(parts) => {
                let mut names = BTreeSet::new();
                parts.iter().try_for_each(|(name, part)| {
                    check_name(name, !names.insert(name))?;
                    part.check(depth + 1)
                })
            }
            _ => Ok(()),
        }
    }

    /// Whether its values take no bits.
    pub(crate) fn is_empty(&self) -> bool {
        match self {
            Self::Array(len, item) => *len == 0 || item.is_empty(),
            Self::Tuple(parts) => parts.iter().all(Self::is_empty),
            Self::Struct(fields) => fields.iter().all(|(_, field)| field.is_empty()),
            Self::Enum(variants) => matches!(&variants[..], [(_, only)] if only.is_empty()),
            _ => false,
        }
    }
}

/// Cuts from `bytes` what `reader` has read of them, up to a whole byte.
pub(super) fn take_value<'a>(
    bytes: &mut &'a [u8],
    mut reader: Reader<'_>,
) -> Result<&'a [u8], DecodeError> {
    let (value, rest) = bytes.split_at(reader.align()?);
    *bytes = rest;
    if value.len() > MAX_VALUE_LEN { Err(DecodeError::TooLarge) } else { Ok(value) }
}
