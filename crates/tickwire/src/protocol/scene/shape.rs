//! Reads a value's bits by the type that a schema's text gives it.

use scene_sync::wire::Reader;

use crate::value::Value;

/// A field whose name contains one of these is masked in text.
const SECRET_WORDS: [&str; 5] = ["token", "ticket", "secret", "password", "passwd"];

pub(super) enum Shape {
    Bool,
    /// With its width in bits.
    Unsigned(u32),
    Signed(u32),
    F32,
    F64,
    Fixed {
        low: i64,
        span: u32,
        step: f64,
    },
    String,
    Option(Box<Shape>),
    List(Box<Shape>),
    Array(usize, Box<Shape>),
    Tuple(Vec<Shape>),
    Struct(Vec<(String, Shape)>),
    Enum(Vec<(String, Shape)>),
}

/// How many more values one message may give. A type can have countless parts of no bits.
pub(super) struct Allowance(usize);

impl Allowance {
    pub(super) fn for_message(len: usize) -> Self {
        Self((256 + 32 * len).min(1 << 16))
    }
}

impl Shape {
    pub(super) const ENTITY: Self = Self::Unsigned(21);

    /// `None` unless `bytes` are exactly one such value.
    pub(super) fn whole(&self, mut bytes: &[u8], allowance: &mut Allowance) -> Option<Value> {
        self.take(&mut bytes, allowance).filter(|_| bytes.is_empty())
    }

    /// Takes one value, and the zeros that fill its last byte, from the front of `bytes`.
    pub(super) fn take(&self, bytes: &mut &[u8], allowance: &mut Allowance) -> Option<Value> {
        let mut reader = Reader::new(bytes);
        let value = self.read(&mut reader, allowance)?;
        *bytes = &bytes[reader.align().ok()?..];
        Some(value)
    }

    fn read(&self, reader: &mut Reader<'_>, left: &mut Allowance) -> Option<Value> {
        left.0 = left.0.checked_sub(1)?;
        Some(match self {
            Self::Bool => Value::Bool(bits(reader, 1)? == 1),
            Self::Unsigned(width) => bits(reader, *width)?.into(),
            Self::Signed(width) => {
                let high = (bits(reader, *width)? << (64 - width)).cast_signed();
                Value::Integer((high >> (64 - width)).into())
            }
            Self::F32 => Value::F32(f32::from_bits(reader.bits(32).ok()?)),
            Self::F64 => Value::F64(f64::from_bits(bits(reader, 64)?)),
            Self::Fixed { low, span, step } => {
                let steps = reader.bits(width_of(*span)).ok().filter(|steps| steps <= span)?;
                let number = (low + i64::from(steps)) as f64 * step;
                // Twelve digits hold any 32-bit count, and drop the error of the product.
                Value::F64(format!("{number:.11e}").parse().ok()?)
            }
            Self::String => {
                let bytes = (0..reader.count().ok()?).map(|_| Some(bits(reader, 8)? as u8));
                Value::Text(String::from_utf8(bytes.collect::<Option<_>>()?).ok()?)
            }
            Self::Option(_) if bits(reader, 1)? == 0 => Value::Null,
            Self::Option(item) => item.read(reader, left)?,
            Self::List(item) => list((0..reader.count().ok()?).map(|_| {
                let start = reader.position();
                let value = item.read(reader, left)?;
                bits(reader, u32::from(reader.position() == start)).map(|_| value)
            }))?,
            Self::Array(len, item) => list((0..*len).map(|_| item.read(reader, left)))?,
            Self::Tuple(items) => match &items[..] {
                [only] => only.read(reader, left)?,
                _ => list(items.iter().map(|item| item.read(reader, left)))?,
            },
            Self::Struct(fields) => {
                object(fields.iter().map(|(name, shape)| Some((name, shape.read(reader, left)?))))?
            }
            Self::Enum(variants) => {
                let index = bits(reader, width_of(variants.len() as u32 - 1))?;
                match variants.get(index as usize)? {
                    (name, Self::Tuple(items)) if items.is_empty() => Value::word(name),
                    (name, shape) => object([shape.read(reader, left).map(|it| (name, it))])?,
                }
            }
        })
    }
}

/// `None` if any field is.
pub(super) fn object<'a>(
    fields: impl IntoIterator<Item = Option<(&'a String, Value)>>,
) -> Option<Value> {
    let field = |(name, value): (&String, _)| (name.clone().into(), masked(name, value));
    fields.into_iter().map(|it| it.map(field)).collect::<Option<_>>().map(Value::Object)
}

pub(super) fn masked(name: &str, value: Value) -> Value {
    let name = name.to_ascii_lowercase();
    let is_secret = SECRET_WORDS.iter().any(|word| name.contains(word));
    if is_secret { Value::Secret(value.into()) } else { value }
}

fn list(items: impl Iterator<Item = Option<Value>>) -> Option<Value> {
    items.collect::<Option<_>>().map(Value::List)
}

fn bits(reader: &mut Reader<'_>, width: u32) -> Option<u64> {
    let low = reader.bits(width.min(32)).ok()?;
    Some(u64::from(low) | u64::from(reader.bits(width.saturating_sub(32)).ok()?) << 32)
}

fn width_of(largest: u32) -> u32 {
    u32::BITS - largest.leading_zeros()
}
