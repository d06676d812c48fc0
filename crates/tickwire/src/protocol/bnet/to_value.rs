//! A protobuf message as a [`Value`], whose JSON is proto3's canonical form.

use anyhow::Result;
use prost_reflect::{DynamicMessage, Kind, MapKey, ReflectMessage, Value as Proto};

use crate::value::{Name, Value};

/// A field is masked in text if its name contains one of these.
const SECRET_WORDS: [&str; 5] = ["token", "password", "passwd", "secret", "ticket"];

pub(super) fn message(message: &DynamicMessage) -> Result<Value> {
    if message.descriptor().package_name() == "google.protobuf" {
        return Ok(well_known(serde_json::to_value(message)?));
    }
    let mut fields = Vec::new();
    for (field, proto) in message.fields() {
        fields.push(named(field.name(), value(proto, &field.kind())?));
    }
    for field in message.unknown_fields() {
        let mut bytes = Vec::new();
        field.encode(&mut bytes);
        // Nothing says what an unknown field holds, so it may be a secret.
        let bytes = Value::Secret(Box::new(Value::word(format_args!("0x{}", hex::encode(bytes)))));
        fields
            .push((format!("unknown_{}", field.number()).into(), Value::TextOnly(Box::new(bytes))));
    }
    Ok(Value::Object(fields))
}

fn named(name: &str, value: Value) -> (Name, Value) {
    let lower = name.to_ascii_lowercase();
    let is_secret = SECRET_WORDS.iter().any(|word| lower.contains(word));
    (name.to_owned().into(), if is_secret { Value::Secret(Box::new(value)) } else { value })
}

fn value(proto: &Proto, kind: &Kind) -> Result<Value> {
    Ok(match proto {
        Proto::Bool(value) => Value::Bool(*value),
        Proto::I32(number) => (*number).into(),
        Proto::U32(number) => (*number).into(),
        Proto::I64(number) => Value::word(number),
        Proto::U64(number) => Value::word(number),
        Proto::F32(number) => Value::F32(*number),
        Proto::F64(number) => Value::F64(*number),
        Proto::String(text) => Value::Text(text.clone()),
        Proto::Bytes(bytes) => Value::Bytes(bytes.clone()),
        Proto::EnumNumber(number) => (kind.as_enum().and_then(|names| names.get_value(*number)))
            .map_or((*number).into(), |known| Value::word(known.name())),
        Proto::Message(inner) => message(inner)?,
        Proto::List(items) => {
            Value::List(items.iter().map(|item| value(item, kind)).collect::<Result<_>>()?)
        }
        Proto::Map(map) => {
            let kind = kind
                .as_message()
                .map_or(kind.clone(), |entry| entry.map_entry_value_field().kind());
            let mut entries: Vec<_> = map.iter().collect();
            entries.sort_by_key(|&(key, _)| key);
            let entry = |(key, item)| Ok(named(&key_text(key), value(item, &kind)?));
            Value::Object(entries.into_iter().map(entry).collect::<Result<_>>()?)
        }
    })
}

fn key_text(key: &MapKey) -> String {
    match key {
        MapKey::Bool(key) => key.to_string(),
        MapKey::I32(key) => key.to_string(),
        MapKey::I64(key) => key.to_string(),
        MapKey::U32(key) => key.to_string(),
        MapKey::U64(key) => key.to_string(),
        MapKey::String(key) => key.clone(),
    }
}

/// Timestamps and the like, which a user's schema may import, have JSON forms of their own.
fn well_known(json: serde_json::Value) -> Value {
    use serde_json::Value as Json;
    match json {
        Json::Null => Value::Null,
        Json::Bool(value) => Value::Bool(value),
        Json::Number(number) => (number.as_i128().map(Value::Integer))
            .unwrap_or_else(|| number.as_f64().map(Value::F64).into()),
        Json::String(text) => Value::Text(text),
        Json::Array(items) => Value::List(items.into_iter().map(well_known).collect()),
        Json::Object(fields) => Value::Object(
            fields.into_iter().map(|(name, it)| named(&name, well_known(it))).collect(),
        ),
    }
}
