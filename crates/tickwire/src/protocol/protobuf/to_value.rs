//! A valid protobuf message as a [`Value`], whose JSON is proto3's canonical form.
//!
//! Lists, maps and inner messages keep their bytes, and are read when they are shown.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use bytes::Bytes;
use prost::encoding::WireType;
use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};

use super::secrets::named;
use super::wire::{self, Field, fields};
use super::{is_packed, well_known};
use crate::value::{Fields, Lazy, Name, Value};

/// Further unknown fields of one message are only counted.
const MAX_UNKNOWN: usize = 256;

/// Views look into an envelope and its case, so those two levels are read at once.
pub(super) fn envelope(schema: &MessageDescriptor, bytes: &Bytes) -> Value {
    let case =
        |schema: &MessageDescriptor, bytes: Bytes| Value::Object(read(schema, &bytes, later));
    Value::Object(read(schema, bytes, case))
}

/// Makes the value of an inner message.
type Inner = fn(&MessageDescriptor, Bytes) -> Value;

fn later(schema: &MessageDescriptor, bytes: Bytes) -> Value {
    let schema = schema.clone();
    Value::LazyObject(Lazy::new(move |emit| {
        read(&schema, &bytes, later).into_iter().try_for_each(emit)
    }))
}

fn read(schema: &MessageDescriptor, message: &Bytes, inner: Inner) -> Fields {
    // Each field that is set, and the span from its first occurrence to its last.
    let mut present = Vec::<(FieldDescriptor, Range<usize>)>::new();
    let (mut unknown, mut left_out) = (Vec::new(), 0usize);
    for field in fields(message) {
        let earlier = present.iter_mut().find(|(known, _)| known.number() == field.number);
        match (earlier, schema.get_field(field.number)) {
            (Some((_, span)), _) => span.end = field.span.end,
            (_, Some(known)) if is_packed(&known, &field) && field.value.is_empty() => {}
            (_, Some(known)) => {
                if let oneof @ Some(_) = known.containing_oneof() {
                    present.retain(|(rival, _)| rival.containing_oneof() != oneof);
                }
                present.push((known, field.span));
            }
            (_, None) if unknown.len() < MAX_UNKNOWN => unknown.push(field),
            (_, None) => left_out += 1,
        }
    }
    present.sort_by_key(|(known, _)| known.number());
    unknown.sort_by_key(|field| field.number);

    let mut shown = Fields::with_capacity(present.len());
    for (known, span) in present {
        let name = known.name().to_owned();
        shown.extend(field_value(known, message.slice(span), inner).map(|it| named(name, it)));
    }
    for Field { number, span, .. } in unknown {
        // Nothing says what an unknown field holds, so it may be a secret.
        let bytes =
            Value::Secret(Value::word(format_args!("0x{}", hex::encode(&message[span]))).into());
        shown.push((format!("unknown_{number}").into(), Value::TextOnly(bytes.into())));
    }
    if left_out > 0 {
        shown.push(("more_unknown".into(), Value::TextOnly(Box::new(left_out.into()))));
    }
    shown
}

/// The value of a field whose occurrences lie in `span`, unless it is a default to leave out.
fn field_value(known: FieldDescriptor, span: Bytes, inner: Inner) -> Option<Value> {
    if known.is_map() {
        return Some(Value::LazyObject(Lazy::new(move |emit| map(&known, &span, emit))));
    }
    if known.is_list() {
        return Some(Value::LazyList(Lazy::new(move |emit| list(&known, &span, emit))));
    }
    let (kind, bytes) = (known.kind(), merged(&known, &span));
    (known.supports_presence() || !is_default(&kind, &bytes)).then(|| value(&kind, bytes, inner))
}

fn occurrences<'a>(known: &FieldDescriptor, bytes: &'a [u8]) -> impl Iterator<Item = Field<'a>> {
    let number = known.number();
    fields(bytes).filter(move |field| field.number == number)
}

/// The last occurrence of a field counts, but those of a message add up.
fn merged(known: &FieldDescriptor, message: &Bytes) -> Bytes {
    let mut parts = occurrences(known, message).map(|field| field.value);
    let first = parts.next().unwrap_or_default();
    match (parts.next(), known.kind()) {
        (None, _) => message.slice_ref(first),
        (Some(second), Kind::Message(_)) => {
            [first, second].into_iter().chain(parts).flatten().copied().collect()
        }
        (Some(second), _) => message.slice_ref(parts.last().unwrap_or(second)),
    }
}

fn list(
    known: &FieldDescriptor,
    span: &Bytes,
    emit: &mut dyn FnMut(Value) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let kind = known.kind();
    for field in occurrences(known, span) {
        if !is_packed(known, &field) {
            emit(value(&kind, span.slice_ref(field.value), later))?;
            continue;
        }
        let mut items = field.value;
        while !items.is_empty()
            && let Ok(item) = wire::take_value(field.number, kind.wire_type(), &mut items)
        {
            emit(number(&kind, item))?;
        }
    }
    ControlFlow::Continue(())
}

/// In the order of the keys. Of entries with one key, the last counts.
fn map(
    known: &FieldDescriptor,
    span: &Bytes,
    emit: &mut dyn FnMut((Name, Value)) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let Kind::Message(schema) = known.kind() else { return ControlFlow::Continue(()) };
    let (key_field, value_field) = (schema.map_entry_key_field(), schema.map_entry_value_field());
    let key_kind = key_field.kind();
    let mut entries = BTreeMap::new();
    for entry in occurrences(known, span) {
        let key = occurrences(&key_field, entry.value).last().map_or(&[][..], |key| key.value);
        let key =
            if key_kind == Kind::String { (0, key) } else { (integer(&key_kind, key), &[][..]) };
        entries.insert(key, entry.value);
    }
    entries.into_iter().try_for_each(|((number, text), entry)| {
        let key = match key_kind {
            Kind::String => String::from_utf8_lossy(text).into_owned(),
            Kind::Bool => (number != 0).to_string(),
            _ => number.to_string(),
        };
        let bytes = merged(&value_field, &span.slice_ref(entry));
        emit(named(key, value(&value_field.kind(), bytes, later)))
    })
}

fn value(kind: &Kind, bytes: Bytes, inner: Inner) -> Value {
    match kind {
        Kind::String => Value::Text(String::from_utf8_lossy(&bytes).into_owned()),
        Kind::Bytes => Value::Bytes(bytes),
        Kind::Message(schema) => match well_known::to_value(schema, &bytes) {
            Some(Ok(value)) => value,
            _ => inner(schema, bytes),
        },
        _ => number(kind, &bytes),
    }
}

fn number(kind: &Kind, bytes: &[u8]) -> Value {
    let integer = integer(kind, bytes);
    match kind {
        Kind::Bool => Value::Bool(integer != 0),
        Kind::Float => Value::F32(f32::from_bits(integer as u32)),
        Kind::Double => Value::F64(f64::from_bits(integer as u64)),
        Kind::Int64 | Kind::Uint64 | Kind::Sint64 | Kind::Fixed64 | Kind::Sfixed64 => {
            Value::word(integer)
        }
        Kind::Enum(names) => (names.get_value(integer as i32))
            .map_or(Value::Integer(integer), |known| Value::word(known.name())),
        _ => Value::Integer(integer),
    }
}

/// A number's value, or a float's bits. A varint that is too wide loses its upper bits.
fn integer(kind: &Kind, bytes: &[u8]) -> i128 {
    let bits = wire::bits(kind.wire_type(), bytes);
    let zigzag = |bits: u64| i128::from(bits >> 1) ^ -i128::from(bits & 1);
    match kind {
        Kind::Bool => (bits != 0).into(),
        Kind::Int32 | Kind::Sfixed32 | Kind::Enum(_) => (bits as i32).into(),
        Kind::Int64 | Kind::Sfixed64 => (bits as i64).into(),
        Kind::Uint32 => (bits as u32).into(),
        Kind::Sint32 => zigzag((bits as u32).into()),
        Kind::Sint64 => zigzag(bits),
        _ => bits.into(),
    }
}

/// Floats are judged by their bits, so that −0.0 is not taken for the default.
fn is_default(kind: &Kind, bytes: &[u8]) -> bool {
    match kind.wire_type() {
        WireType::LengthDelimited => bytes.is_empty(),
        _ => integer(kind, bytes) == 0,
    }
}
