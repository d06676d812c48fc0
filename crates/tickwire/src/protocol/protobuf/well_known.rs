//! Timestamps and the like, which a user's schema may import, have JSON forms of their own.

use anyhow::Result;
use prost_reflect::{DynamicMessage, MessageDescriptor};
use serde_json::Value as Json;

use super::secrets::named;
use crate::value::Value;

/// prost-reflect knows these forms, but builds a tree of up to 250 times a message's size.
const MAX_TREE_SOURCE: usize = 128 << 10;

/// `None` if the message is to be shown as any other.
pub(super) fn to_value(schema: &MessageDescriptor, bytes: &[u8]) -> Option<Result<Value>> {
    let is_small =
        || bytes.len() <= MAX_TREE_SOURCE || matches!(schema.name(), "StringValue" | "BytesValue");
    (schema.package_name() == "google.protobuf" && is_small()).then(|| {
        let message = DynamicMessage::decode(schema.clone(), bytes)?;
        Ok(from_json(serde_json::to_value(message)?))
    })
}

fn from_json(json: Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(value) => Value::Bool(value),
        Json::Number(number) => (number.as_i128().map(Value::Integer))
            .unwrap_or_else(|| number.as_f64().map(Value::F64).into()),
        Json::String(text) => Value::Text(text),
        Json::Array(items) => Value::List(items.into_iter().map(from_json).collect()),
        Json::Object(fields) => {
            Value::Object(fields.into_iter().map(|(name, it)| named(name, from_json(it))).collect())
        }
    }
}
