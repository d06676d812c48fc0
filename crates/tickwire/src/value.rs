//! A decoded message of any protocol, and its two forms: exact JSON, and text for people.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};

use base64::display::Base64Display;
use base64::prelude::BASE64_STANDARD;
use serde::{Serialize, Serializer};

use crate::escape;

/// Longer byte strings show as their length in text.
const MAX_BYTES_SHOWN: usize = 16;

pub(crate) type Name = Cow<'static, str>;
pub(crate) type Fields = Vec<(Name, Value)>;

#[derive(Debug)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    Integer(i128),
    F32(f32),
    F64(f64),
    Text(String),
    /// A string in JSON that needs no quotes in text: an enum's name, a 64-bit integer.
    Word(Name),
    /// Base64 in JSON.
    Bytes(bytes::Bytes),
    List(Vec<Value>),
    Object(Fields),
    /// A number, which text follows with what it means.
    Coded(u32, Name),
    /// Masked in text.
    Secret(Box<Value>),
    /// A field that JSON leaves out.
    TextOnly(Box<Value>),
    /// A field that text leaves out.
    JsonOnly(Box<Value>),
}

impl Value {
    pub(crate) fn word(word: impl Display) -> Self {
        Self::Word(word.to_string().into())
    }

    pub(crate) fn object<N: Into<Name>>(fields: impl IntoIterator<Item = (N, Value)>) -> Self {
        Self::Object(fields.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }

    pub(crate) fn text(&self, show_secrets: bool) -> impl Display {
        Text { value: self, show_secrets }
    }
}

macro_rules! from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Value {
            fn from(number: $integer) -> Self {
                Self::Integer(number as i128)
            }
        }
    )*};
}
from_integers!(u8, u16, u32, u64, usize, i32);

impl From<f32> for Value {
    fn from(number: f32) -> Self {
        Self::F32(number)
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => json.serialize_none(),
            Self::Bool(value) => json.serialize_bool(*value),
            Self::Integer(number) => json.serialize_i128(*number),
            Self::F32(number) if number.is_finite() => json.serialize_f32(*number),
            Self::F64(number) if number.is_finite() => json.serialize_f64(*number),
            Self::F32(number) => json.serialize_str(non_finite(f64::from(*number))),
            Self::F64(number) => json.serialize_str(non_finite(*number)),
            Self::Text(text) => json.serialize_str(text),
            Self::Word(word) => json.serialize_str(word),
            Self::Bytes(bytes) => json.collect_str(&Base64Display::new(bytes, &BASE64_STANDARD)),
            Self::List(items) => json.collect_seq(items),
            Self::Object(fields) => json.collect_map(
                (fields.iter().filter(|(_, value)| !matches!(value, Self::TextOnly(_))))
                    .map(|(name, value)| (name, value)),
            ),
            Self::Coded(number, _) => json.serialize_u32(*number),
            Self::Secret(value) | Self::TextOnly(value) | Self::JsonOnly(value) => {
                value.serialize(json)
            }
        }
    }
}

/// `name=value name=value`, escaped for a terminal.
pub(crate) fn fields_text<'a>(
    fields: impl IntoIterator<Item = &'a (Name, Value)>,
    show_secrets: bool,
) -> String {
    let shown = fields.into_iter().filter(|(_, value)| !matches!(value, Value::JsonOnly(_)));
    let pairs = shown.map(|(name, value)| {
        // A map's keys come from the wire.
        let plain = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let name = if plain { name.clone() } else { quoted(name).into() };
        format!("{name}={}", value.text(show_secrets))
    });
    pairs.collect::<Vec<_>>().join(" ")
}

struct Text<'a> {
    value: &'a Value,
    show_secrets: bool,
}

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.value {
            Value::Null => f.write_str("-"),
            Value::Bool(value) => write!(f, "{value}"),
            Value::Integer(number) => write!(f, "{number}"),
            // Unlike Display, Debug gives an exponent to the very large and the very small.
            Value::F32(number) => f.write_str(format!("{number:?}").trim_end_matches(".0")),
            Value::F64(number) => f.write_str(format!("{number:?}").trim_end_matches(".0")),
            Value::Text(text) => f.write_str(&quoted(text)),
            Value::Word(word) => f.write_str(&escape::terminal(word)),
            Value::Bytes(bytes) if bytes.len() > MAX_BYTES_SHOWN => {
                write!(f, "({} bytes)", bytes.len())
            }
            Value::Bytes(bytes) => write!(f, "0x{}", hex::encode(bytes)),
            Value::List(items) => {
                let items = items.iter().map(|item| item.text(self.show_secrets).to_string());
                write!(f, "[{}]", items.collect::<Vec<_>>().join(" "))
            }
            Value::Object(fields) => write!(f, "{{{}}}", fields_text(fields, self.show_secrets)),
            Value::Coded(number, meaning) => write!(f, "{number}({meaning})"),
            Value::Secret(_) if !self.show_secrets => f.write_str("***"),
            Value::Secret(value) | Value::TextOnly(value) | Value::JsonOnly(value) => {
                Text { value, ..*self }.fmt(f)
            }
        }
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", escape::terminal(&text.replace('\\', "\\\\").replace('"', "\\\"")))
}

fn non_finite(number: f64) -> &'static str {
    match number {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => "NaN",
    }
}
