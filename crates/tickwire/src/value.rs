//! A decoded message of any protocol, and its two forms: exact JSON, and text for people.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter, Write};
use std::ops::ControlFlow;

use base64::display::Base64Display;
use base64::prelude::BASE64_STANDARD;
use serde::ser::{SerializeMap, SerializeSeq};
use serde::{Serialize, Serializer};

use crate::escape;

/// Longer byte strings show as their length in text.
const MAX_BYTES_SHOWN: usize = 16;

pub(crate) type Name = Cow<'static, str>;
pub(crate) type Fields = Vec<(Name, Value)>;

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
    /// A string of hex digits.
    Hex(Box<[u8]>),
    List(Vec<Value>),
    Object(Fields),
    LazyList(Lazy<Value>),
    LazyObject(Lazy<(Name, Value)>),
    /// A number, which text follows with what it means.
    Coded(u32, Name),
    /// Masked in text.
    Secret(Box<Value>),
    /// A field that JSON leaves out.
    TextOnly(Box<Value>),
    /// A field that text leaves out.
    JsonOnly(Box<Value>),
}

/// Items that are made one at a time, whenever they are shown. A value takes up to a hundred times
/// the bytes that it is read from, so the lists of a large message must not be held whole.
pub(crate) struct Lazy<T>(Box<Producer<T>>);

type Producer<T> = dyn Fn(&mut dyn FnMut(T) -> ControlFlow<()>) -> ControlFlow<()>;

impl<T> Lazy<T> {
    /// `produce` gives each item to its argument, until that says to stop.
    pub(crate) fn new(
        produce: impl Fn(&mut dyn FnMut(T) -> ControlFlow<()>) -> ControlFlow<()> + 'static,
    ) -> Self {
        Self(Box::new(produce))
    }

    fn try_for_each<E>(&self, mut visit: impl FnMut(&T) -> Result<(), E>) -> Result<(), E> {
        let mut result = Ok(());
        _ = (self.0)(&mut |item| {
            result = visit(&item);
            if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        result
    }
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

    /// Visits the items of a list. Any other value has none.
    pub(crate) fn try_for_each_item<E>(
        &self,
        visit: impl FnMut(&Self) -> Result<(), E>,
    ) -> Result<(), E> {
        match self {
            Self::List(items) => items.iter().try_for_each(visit),
            Self::LazyList(items) => items.try_for_each(visit),
            _ => Ok(()),
        }
    }

    /// Whether it is a list that starts with an object.
    pub(crate) fn is_table(&self) -> bool {
        let first = self
            .try_for_each_item(|item| Err(matches!(item, Self::Object(_) | Self::LazyObject(_))));
        first == Err(true)
    }

    /// Visits the fields of an object. Any other value has none.
    fn try_for_each_field<E>(
        &self,
        visit: impl FnMut(&(Name, Self)) -> Result<(), E>,
    ) -> Result<(), E> {
        match self {
            Self::Object(fields) => fields.iter().try_for_each(visit),
            Self::LazyObject(fields) => fields.try_for_each(visit),
            _ => Ok(()),
        }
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
from_integers!(u8, u16, u32, u64, usize, i32, i64);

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
            Self::Hex(bytes) => json.collect_str(&HexDigits(bytes)),
            Self::List(_) | Self::LazyList(_) => {
                let mut list = json.serialize_seq(None)?;
                self.try_for_each_item(|item| list.serialize_element(item))?;
                list.end()
            }
            Self::Object(_) | Self::LazyObject(_) => {
                let mut object = json.serialize_map(None)?;
                self.try_for_each_field(|(name, value)| match value {
                    Self::TextOnly(_) => Ok(()),
                    _ => object.serialize_entry(name, value),
                })?;
                object.end()
            }
            Self::Coded(number, _) => json.serialize_u32(*number),
            Self::Secret(value) | Self::TextOnly(value) | Self::JsonOnly(value) => {
                value.serialize(json)
            }
        }
    }
}

/// `name=value name=value`, escaped for a terminal.
pub(crate) struct FieldsText<'a> {
    pub(crate) fields: &'a [(Name, Value)],
    /// Whether to leave out the lists of objects.
    pub(crate) without_tables: bool,
    pub(crate) show_secrets: bool,
}

impl Display for FieldsText<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut shown =
            self.fields.iter().filter(|(_, it)| !(self.without_tables && it.is_table()));
        let mut words = Words::new(f, self.show_secrets);
        shown.try_for_each(|field| words.field(field))
    }
}

/// The start of some text, to at most `limit` bytes, and whether that is all of it. No more of it
/// is made.
pub(crate) fn start_of(text: impl Display, limit: usize) -> (String, bool) {
    struct Bounded(String, usize);
    impl Write for Bounded {
        fn write_str(&mut self, more: &str) -> fmt::Result {
            let room = self.1 - self.0.len();
            let fitting = (0..=room.min(more.len())).rev().find_map(|end| more.get(..end));
            self.0 += fitting.unwrap_or_default();
            if more.len() <= room { Ok(()) } else { Err(fmt::Error) }
        }
    }
    let mut start = Bounded(String::new(), limit);
    let is_whole = write!(start, "{text}").is_ok();
    (start.0, is_whole)
}

/// Writes items or fields with a space between them.
struct Words<'f, 'a> {
    f: &'f mut Formatter<'a>,
    show_secrets: bool,
    gap: &'static str,
}

impl<'f, 'a> Words<'f, 'a> {
    fn new(f: &'f mut Formatter<'a>, show_secrets: bool) -> Self {
        Self { f, show_secrets, gap: "" }
    }

    fn item(&mut self, value: &Value) -> fmt::Result {
        self.f.write_str(std::mem::replace(&mut self.gap, " "))?;
        value.text(self.show_secrets).fmt(self.f)
    }

    fn field(&mut self, (name, value): &(Name, Value)) -> fmt::Result {
        if matches!(value, Value::JsonOnly(_)) {
            return Ok(());
        }
        self.f.write_str(std::mem::replace(&mut self.gap, " "))?;
        // A map's keys come from the wire.
        let is_plain = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let name = if is_plain { escape::terminal(name) } else { quoted(name).into() };
        write!(self.f, "{name}={}", value.text(self.show_secrets))
    }
}

struct HexDigits<'a>(&'a [u8]);

impl Display for HexDigits<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.chunks(4_096).try_for_each(|chunk| f.write_str(&hex::encode(chunk)))
    }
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
            Value::Hex(bytes) => write!(f, "\"{}\"", HexDigits(bytes)),
            Value::List(_) | Value::LazyList(_) => {
                f.write_str("[")?;
                let mut words = Words::new(f, self.show_secrets);
                self.value.try_for_each_item(|item| words.item(item))?;
                f.write_str("]")
            }
            Value::Object(_) | Value::LazyObject(_) => {
                f.write_str("{")?;
                let mut words = Words::new(f, self.show_secrets);
                self.value.try_for_each_field(|field| words.field(field))?;
                f.write_str("}")
            }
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
