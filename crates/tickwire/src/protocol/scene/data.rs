//! A scene's values as the command line shows them. The shape says what the data alone does not: how
//! many digits a float has, and that a tuple of one is no list.

use scene_sync::dynamic::{Data, KindDef, Shape};

use crate::value::Value;

/// A field whose name contains one of these is masked in text.
const SECRET_WORDS: [&str; 5] = ["token", "ticket", "secret", "password", "passwd"];

/// To pass this many variants in a search costs as much as one part.
const VARIANTS_PER_PART: usize = 64;

/// How many more parts of values may be shown. Each takes far more memory than its bits.
pub(crate) struct Allowance(usize);

impl Allowance {
    /// For a value that scene's own client has taken, within its own limit.
    pub(crate) const UNLIMITED: Self = Self(usize::MAX);

    pub(super) fn for_message(len: usize) -> Self {
        Self((256 + 32 * len).min(1 << 16))
    }

    /// Allows for a value of `len` bytes that the message has only as a patch.
    pub(super) fn extend(&mut self, len: usize) {
        self.0 = self.0.max(Self::for_message(len).0);
    }

    /// `None` unless `bytes` are exactly one such value.
    pub(super) fn whole(&mut self, shape: &Shape, mut bytes: &[u8]) -> Option<Value> {
        self.take(shape, &mut bytes).filter(|_| bytes.is_empty())
    }

    /// `None` unless `bytes` are exactly the values of a spawn.
    pub(super) fn spawn(&mut self, kind: &KindDef, mut bytes: &[u8]) -> Option<Value> {
        let fields =
            kind.properties().map(|it| Some((it.name(), self.take(it.shape(), &mut bytes)?)));
        object(fields).filter(|_| bytes.is_empty())
    }

    /// An entity's properties.
    pub(crate) fn entity(&mut self, kind: &KindDef, data: Data) -> Option<Value> {
        self.fields(kind.properties().map(|it| (it.name(), it.shape())), data)
    }

    /// The value of a property, an RPC or a message that has this name.
    pub(crate) fn named(&mut self, name: &str, shape: &Shape, data: Data) -> Option<Value> {
        self.show(shape, data).map(|value| masked(name, value))
    }

    fn take(&mut self, shape: &Shape, bytes: &mut &[u8]) -> Option<Value> {
        let data = (self.0 > 0).then(|| shape.decode(bytes).ok())??;
        self.show(shape, data)
    }

    fn show(&mut self, shape: &Shape, data: Data) -> Option<Value> {
        self.0 = self.0.checked_sub(1)?;
        Some(match (shape, data) {
            (_, Data::Bool(value)) => Value::Bool(value),
            (_, Data::Integer(number)) => Value::Integer(number),
            (Shape::F32, Data::Float(number)) => Value::F32(number as f32),
            (Shape::F64, Data::Float(number)) => Value::F64(number),
            // Twelve digits hold any 32-bit count of steps, and drop the error of the product.
            (_, Data::Float(number)) => Value::F64(format!("{number:.11e}").parse().ok()?),
            (_, Data::String(text)) => Value::Text(text),
            (_, Data::Entity(id)) => id.into(),
            (_, Data::Client(id)) => id.into(),
            (_, Data::Option(None)) => Value::Null,
            (Shape::Option(shape), Data::Option(Some(item))) => self.show(shape, *item)?,
            (Shape::List(shape) | Shape::Array(_, shape), Data::List(items)) => {
                list(items.into_iter().map(|item| self.show(shape, item)))?
            }
            (Shape::Quaternion(_), Data::List(parts)) => {
                list(parts.into_iter().map(|part| self.show(&Shape::F32, part)))?
            }
            (Shape::Tuple(shapes), Data::List(mut items)) => match &shapes[..] {
                [only] => self.show(only, items.pop()?)?,
                _ => list(shapes.iter().zip(items).map(|(shape, item)| self.show(shape, item)))?,
            },
            (Shape::Struct(fields), data) => {
                self.fields(fields.iter().map(|(name, shape)| (&**name, shape)), data)?
            }
            (Shape::Enum(variants), Data::Variant(name, data)) => {
                let place = variants.iter().position(|variant| variant.0 == name)?;
                self.0 = self.0.saturating_sub(place / VARIANTS_PER_PART);
                match &variants[place].1 {
                    Shape::Tuple(items) if items.is_empty() => Value::word(name),
                    shape => object([self.show(shape, *data).map(|value| (&*name, value))])?,
                }
            }
            _ => return None,
        })
    }

    fn fields<'a>(
        &mut self,
        shapes: impl Iterator<Item = (&'a str, &'a Shape)>,
        data: Data,
    ) -> Option<Value> {
        let Data::Struct(fields) = data else { return None };
        let fields = shapes.zip(fields);
        object(fields.map(|((name, shape), (_, data))| Some((name, self.show(shape, data)?))))
    }
}

pub(super) fn masked(name: &str, value: Value) -> Value {
    let name = name.to_ascii_lowercase();
    let is_secret = SECRET_WORDS.iter().any(|word| name.contains(word));
    if is_secret { Value::Secret(value.into()) } else { value }
}

/// `None` if any field is.
fn object<'a>(fields: impl IntoIterator<Item = Option<(&'a str, Value)>>) -> Option<Value> {
    let field = |(name, value): (&str, _)| (name.to_owned().into(), masked(name, value));
    fields.into_iter().map(|it| it.map(field)).collect::<Option<_>>().map(Value::Object)
}

fn list(items: impl Iterator<Item = Option<Value>>) -> Option<Value> {
    items.collect::<Option<_>>().map(Value::List)
}
