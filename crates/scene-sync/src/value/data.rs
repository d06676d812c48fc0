//! A value of any shape. It has the same bits as the Rust type of that shape, whose code it uses.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::{Angle, Quaternion, Reader, Shape, Value, Writer};
use crate::{ClientId, DecodeError, EntityId, SceneError};

/// One part for each bit of the largest value.
const MAX_PARTS: usize = 1 << 19;
/// As it is read, a value may have this many parts, and `PARTS_PER_BIT` more for each bit so far.
const FREE_PARTS: usize = 256;
const PARTS_PER_BIT: usize = 8;
/// A vector gets its room at once. A longer array may turn out to be cut short.
const MAX_RESERVED_ITEMS: usize = 4;

/// A value whose [`Shape`] is known only at run time. Plain Rust values convert into one.
///
/// ```
/// use scene_sync::dynamic::Data;
///
/// let pose = Data::fields([("position", [1.0, 0.0, 2.0].into()), ("is_crouching", true.into())]);
/// assert_eq!(pose.field("is_crouching"), Some(&Data::Bool(true)));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Data {
    /// A `bool`.
    Bool(bool),
    /// An integer of any width. It may also be written where a float belongs.
    Integer(i128),
    /// A float of either width, a quantized one or an angle.
    Float(f64),
    /// A string.
    String(String),
    /// An entity's id.
    Entity(EntityId),
    /// A client's id.
    Client(ClientId),
    /// An option.
    Option(Option<Box<Data>>),
    /// The items of a list, an array or a tuple, or the parts of a quaternion.
    List(Vec<Data>),
    /// A struct's fields, or an entity's properties. They may be written in any order.
    Struct(Vec<(Arc<str>, Data)>),
    /// An enum's variant, and what it holds.
    Variant(Arc<str>, Box<Data>),
}

impl Data {
    /// A struct with these fields.
    pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Struct(fields.into_iter().map(|(name, data)| (name.into(), data)).collect())
    }

    /// The variant of this name. One that holds nothing takes `()`.
    pub fn variant(name: &str, data: impl Into<Self>) -> Self {
        Self::Variant(name.into(), Box::new(data.into()))
    }

    /// The field of this name, if this is a struct that has one.
    pub fn field(&self, name: &str) -> Option<&Self> {
        let Self::Struct(fields) = self else { return None };
        fields.iter().find(|field| *field.0 == *name).map(|field| &field.1)
    }

    /// `parts` counts those of the whole value that have been read.
    pub(super) fn read(
        shape: &Shape,
        reader: &mut Reader<'_>,
        parts: &mut usize,
    ) -> Result<Self, DecodeError> {
        fn plain<T: Value + Into<Data>>(reader: &mut Reader<'_>) -> Result<Data, DecodeError> {
            T::decode(reader).map(T::into)
        }

        *parts += 1;
        if *parts > MAX_PARTS.min(FREE_PARTS + PARTS_PER_BIT * reader.position()) {
            return Err(DecodeError::TooLarge);
        }
        match shape {
            Shape::Bool => plain::<bool>(reader),
            Shape::U8 => plain::<u8>(reader),
            Shape::U16 => plain::<u16>(reader),
            Shape::U32 => plain::<u32>(reader),
            Shape::U64 => plain::<u64>(reader),
            Shape::I8 => plain::<i8>(reader),
            Shape::I16 => plain::<i16>(reader),
            Shape::I32 => plain::<i32>(reader),
            Shape::I64 => plain::<i64>(reader),
            Shape::F32 => plain::<f32>(reader),
            Shape::F64 => plain::<f64>(reader),
            Shape::String => plain::<String>(reader),
            Shape::Entity => plain::<EntityId>(reader),
            Shape::Client => plain::<ClientId>(reader),
            Shape::Quantized(quantizer) => quantizer.decode(reader).map(Self::Float),
            Shape::Angle(bits) => {
                Angle::of(*bits).ok_or(DecodeError::BadValue)?.decode(reader).map(Self::Float)
            }
            Shape::Quaternion(bits) => {
                let quaternion = Quaternion::of(*bits).ok_or(DecodeError::BadValue)?;
                quaternion.decode::<[f64; 4]>(reader).map(Self::from)
            }
            Shape::Option(item) => {
                let item = bool::decode(reader)?.then(|| Self::read(item, reader, parts));
                Ok(item.transpose()?.into())
            }
            Shape::List(item) => {
                reader.list(|reader| Self::read(item, reader, parts)).map(Self::List)
            }
            Shape::Array(len, item) => {
                let mut items = Vec::with_capacity((*len).min(MAX_RESERVED_ITEMS));
                for _ in 0..*len {
                    items.push(Self::read(item, reader, parts)?);
                }
                Ok(Self::List(items))
            }
            Shape::Tuple(shapes) => {
                let mut items = Vec::with_capacity(shapes.len());
                for shape in shapes {
                    items.push(Self::read(shape, reader, parts)?);
                }
                Ok(Self::List(items))
            }
            Shape::Struct(shapes) => {
                let mut fields = Vec::with_capacity(shapes.len());
                for (name, shape) in shapes {
                    fields.push((name.clone(), Self::read(shape, reader, parts)?));
                }
                Ok(Self::Struct(fields))
            }
            Shape::Enum(variants) => {
                let number = reader.bits(tag_width(variants.len()))?;
                let (name, shape) = variants.get(number as usize).ok_or(DecodeError::BadValue)?;
                Ok(Self::Variant(name.clone(), Box::new(Self::read(shape, reader, parts)?)))
            }
        }
    }

    pub(super) fn write(&self, shape: &Shape, writer: &mut Writer) {
        if self.try_write(shape, writer).is_none() {
            writer.refuse(SceneError::WrongShape);
        }
    }

    /// `None` if this, leaving its parts aside, does not have the shape.
    fn try_write(&self, shape: &Shape, writer: &mut Writer) -> Option<()> {
        match (shape, self) {
            (Shape::Bool, Self::Bool(value)) => value.encode(writer),
            (Shape::U8, _) => self.integer::<u8>()?.encode(writer),
            (Shape::U16, _) => self.integer::<u16>()?.encode(writer),
            (Shape::U32, _) => self.integer::<u32>()?.encode(writer),
            (Shape::U64, _) => self.integer::<u64>()?.encode(writer),
            (Shape::I8, _) => self.integer::<i8>()?.encode(writer),
            (Shape::I16, _) => self.integer::<i16>()?.encode(writer),
            (Shape::I32, _) => self.integer::<i32>()?.encode(writer),
            (Shape::I64, _) => self.integer::<i64>()?.encode(writer),
            (Shape::F32, _) => (self.float()? as f32).encode(writer),
            (Shape::F64, _) => self.float()?.encode(writer),
            (Shape::String, Self::String(value)) => value.encode(writer),
            (Shape::Entity, Self::Entity(value)) => value.encode(writer),
            (Shape::Client, Self::Client(value)) => value.encode(writer),
            (Shape::Quantized(quantizer), _) => quantizer.encode(&self.float()?, writer),
            (Shape::Angle(bits), _) => Angle::of(*bits)?.encode(&self.float()?, writer),
            (Shape::Quaternion(bits), _) => {
                Quaternion::of(*bits)?.encode(&self.four_floats()?, writer);
            }
            (Shape::Option(shape), Self::Option(item)) => {
                item.is_some().encode(writer);
                item.iter().for_each(|item| item.write(shape, writer));
            }
            (Shape::List(shape), Self::List(items)) => {
                writer.list(items, |item, writer| item.write(shape, writer));
            }
            (Shape::Array(len, shape), Self::List(items)) if items.len() == *len => {
                items.iter().for_each(|item| item.write(shape, writer));
            }
            (Shape::Tuple(shapes), Self::List(items)) if items.len() == shapes.len() => {
                items.iter().zip(shapes).for_each(|(item, shape)| item.write(shape, writer));
            }
            (Shape::Struct(shapes), Self::Struct(fields)) if fields.len() == shapes.len() => {
                for ((name, shape), in_place) in shapes.iter().zip(fields) {
                    let field = if in_place.0 == *name { &in_place.1 } else { self.field(name)? };
                    field.write(shape, writer);
                }
            }
            (Shape::Enum(variants), Self::Variant(name, data)) => {
                let number = variants.iter().position(|variant| variant.0 == *name)?;
                writer.bits(number as u32, tag_width(variants.len()));
                data.write(&variants[number].1, writer);
            }
            _ => return None,
        }
        Some(())
    }

    fn integer<T: TryFrom<i128>>(&self) -> Option<T> {
        if let Self::Integer(value) = *self { value.try_into().ok() } else { None }
    }

    pub(super) fn four_floats(&self) -> Option<[f64; 4]> {
        let Self::List(parts) = self else { return None };
        let [x, y, z, w] = &parts[..] else { return None };
        Some([x.float()?, y.float()?, z.float()?, w.float()?])
    }

    pub(super) fn float(&self) -> Option<f64> {
        match *self {
            Self::Float(value) => Some(value),
            Self::Integer(value) => Some(value as f64),
            _ => None,
        }
    }
}

/// The bits that number one of this many variants.
pub(crate) fn tag_width(variants: usize) -> u32 {
    usize::BITS - variants.saturating_sub(1).leading_zeros()
}

macro_rules! from {
    ($($variant:ident: $($ty:ty),*;)*) => {$($(
        impl From<$ty> for Data {
            fn from(value: $ty) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}

from! {
    Bool: bool;
    Integer: u8, u16, u32, u64, i8, i16, i32, i64;
    Float: f32, f64;
    String: String, &str;
    Entity: EntityId;
    Client: ClientId;
}

impl From<()> for Data {
    fn from((): ()) -> Self {
        Self::List(Vec::new())
    }
}

impl<T: Into<Self>> From<Option<T>> for Data {
    fn from(item: Option<T>) -> Self {
        Self::Option(item.map(|item| Box::new(item.into())))
    }
}

impl<T: Into<Self>> From<Vec<T>> for Data {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(T::into).collect())
    }
}

impl<T: Into<Self>, const N: usize> From<[T; N]> for Data {
    fn from(items: [T; N]) -> Self {
        Self::List(items.map(T::into).into())
    }
}
