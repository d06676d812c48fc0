//! proto3's JSON form as protobuf bytes, with fields and map keys in ascending order.
//!
//! prost-reflect can do this too, but it writes maps in hash order, takes a repeated key or a
//! number just out of range in silence, and quotes the offending value in its errors.

use std::collections::BTreeMap;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use bnet_frame::DEFAULT_LIMIT;
use prost::Message;
use prost::encoding::{WireType, encode_key, encode_varint};
use prost_reflect::{DynamicMessage, EnumDescriptor, FieldDescriptor, Kind, MessageDescriptor};

use crate::json::{self, Json};

pub(super) fn message(schema: &MessageDescriptor, json: &Json<'_>) -> Result<Vec<u8>> {
    if schema.package_name() == "google.protobuf" {
        let mut reader = serde_json::Deserializer::from_str(json.text());
        let message = DynamicMessage::deserialize(schema.clone(), &mut reader)
            .map_err(|_| json.expected(format_args!("the JSON form of {}", schema.full_name())))?;
        return Ok(message.encode_to_vec());
    }
    let mut fields = BTreeMap::<u32, (FieldDescriptor, Json<'_>)>::new();
    for (key, value) in json.object()? {
        let Some(field) =
            schema.get_field_by_name(&key).or_else(|| schema.get_field_by_json_name(&key))
        else {
            return Err(
                value.unknown_key(&key, schema.fields().map(|field| field.name().to_owned()))
            );
        };
        // null stands for an absent field, except in the one type that can hold it.
        let holds_null =
            field.kind().as_message().is_some_and(|it| it.full_name() == "google.protobuf.Value");
        if value.is_null() && !holds_null {
            continue;
        }
        let oneof = field.containing_oneof();
        let clashes = |other: &&FieldDescriptor| {
            **other == field || (oneof.is_some() && other.containing_oneof() == oneof)
        };
        if let Some(rival) = fields.values().map(|(other, _)| other).find(clashes) {
            return Err(value.error(format_args!("cannot be given as well as {}", rival.name())));
        }
        fields.insert(field.number(), (field, value));
    }
    let mut out = Vec::new();
    fields.values().try_for_each(|(field, json)| write_field(field, json, &mut out))?;
    Ok(out)
}

fn write_field(field: &FieldDescriptor, json: &Json<'_>, out: &mut Vec<u8>) -> Result<()> {
    let kind = field.kind();
    if let Some(entry) = kind.as_message().filter(|_| field.is_map()) {
        for bytes in map_entries(entry, json)? {
            Wire::Delimited(bytes).write(field, out);
        }
    } else if field.is_packed() {
        let mut packed = Vec::new();
        for item in json.list()? {
            Wire::read(&kind, &item)?.write_bare(&mut packed);
            check_length(json, &packed)?;
        }
        if !packed.is_empty() {
            Wire::Delimited(packed).write(field, out);
        }
    } else if field.is_list() {
        for item in json.list()? {
            Wire::read(&kind, &item)?.write(field, out);
            check_length(json, out)?;
        }
    } else {
        let value = Wire::read(&kind, json)?;
        if field.supports_presence() || !value.is_default() {
            value.write(field, out);
        }
    }
    Ok(())
}

/// Stops at a list that is too long already, however many items are still to come.
fn check_length(list: &Json<'_>, bytes: &[u8]) -> Result<()> {
    if bytes.len() > DEFAULT_LIMIT {
        return Err(list.error(format_args!("a message is at most {DEFAULT_LIMIT} bytes")));
    }
    Ok(())
}

/// Each entry has both its key and its value, default or not, as Google's encoders write it.
fn map_entries(entry: &MessageDescriptor, json: &Json<'_>) -> Result<Vec<Vec<u8>>> {
    let (key_field, value_field) = (entry.map_entry_key_field(), entry.map_entry_value_field());
    let mut entries = BTreeMap::new();
    for (key, value) in json.object()? {
        let (order, key) = match key_field.kind() {
            Kind::String => ((0, key.clone()), Wire::Delimited(key.into_bytes())),
            kind => {
                let key = value.with_text(&key);
                let wire = Wire::read(&kind, &key)?;
                let order: i128 =
                    if kind == Kind::Bool { key.boolean()?.into() } else { key.integer()? };
                ((order, String::new()), wire)
            }
        };
        let mut bytes = Vec::new();
        key.write(&key_field, &mut bytes);
        Wire::read(&value_field.kind(), &value)?.write(&value_field, &mut bytes);
        if entries.insert(order, bytes).is_some() {
            return Err(value.error("this key is given twice"));
        }
    }
    Ok(entries.into_values().collect())
}

/// One value as the wire has it.
enum Wire {
    Varint(u64),
    Fixed32(u32),
    Fixed64(u64),
    Delimited(Vec<u8>),
}

impl Wire {
    fn read(kind: &Kind, json: &Json<'_>) -> Result<Self> {
        let zigzag = |number: i64| Self::Varint(((number << 1) ^ (number >> 63)) as u64);
        Ok(match kind {
            Kind::Bool => Self::Varint(json.boolean()?.into()),
            Kind::Int32 => Self::Varint(json.integer::<i32>()? as u64),
            Kind::Int64 => Self::Varint(json.integer::<i64>()? as u64),
            Kind::Uint32 => Self::Varint(json.integer::<u32>()?.into()),
            Kind::Uint64 => Self::Varint(json.integer()?),
            Kind::Sint32 => zigzag(json.integer::<i32>()?.into()),
            Kind::Sint64 => zigzag(json.integer()?),
            Kind::Enum(names) => Self::Varint(enum_number(names, json)? as u64),
            Kind::Fixed32 => Self::Fixed32(json.integer()?),
            Kind::Sfixed32 => Self::Fixed32(json.integer::<i32>()? as u32),
            Kind::Float => Self::Fixed32(json.float::<f32>()?.to_bits()),
            Kind::Fixed64 => Self::Fixed64(json.integer()?),
            Kind::Sfixed64 => Self::Fixed64(json.integer::<i64>()? as u64),
            Kind::Double => Self::Fixed64(json.float::<f64>()?.to_bits()),
            Kind::String => Self::Delimited(json.string()?.into_bytes()),
            Kind::Bytes => {
                // The JSON form allows the URL alphabet, and leaving out the padding.
                let text = json.string()?.trim_end_matches('=').replace('-', "+").replace('_', "/");
                Self::Delimited(
                    BASE64_STANDARD_NO_PAD.decode(text).map_err(|_| json.expected("base64"))?,
                )
            }
            Kind::Message(schema) => Self::Delimited(message(schema, json)?),
        })
    }

    fn is_default(&self) -> bool {
        match self {
            Self::Delimited(bytes) => bytes.is_empty(),
            _ => matches!(self, Self::Varint(0) | Self::Fixed32(0) | Self::Fixed64(0)),
        }
    }

    fn write(&self, field: &FieldDescriptor, out: &mut Vec<u8>) {
        let wire_type = match self {
            Self::Varint(_) => WireType::Varint,
            Self::Fixed32(_) => WireType::ThirtyTwoBit,
            Self::Fixed64(_) => WireType::SixtyFourBit,
            Self::Delimited(bytes) if field.is_group() => {
                encode_key(field.number(), WireType::StartGroup, out);
                out.extend(bytes);
                return encode_key(field.number(), WireType::EndGroup, out);
            }
            Self::Delimited(_) => WireType::LengthDelimited,
        };
        encode_key(field.number(), wire_type, out);
        self.write_bare(out);
    }

    fn write_bare(&self, out: &mut Vec<u8>) {
        match self {
            Self::Varint(number) => encode_varint(*number, out),
            Self::Fixed32(number) => out.extend(number.to_le_bytes()),
            Self::Fixed64(number) => out.extend(number.to_le_bytes()),
            Self::Delimited(bytes) => {
                encode_varint(bytes.len() as u64, out);
                out.extend(bytes);
            }
        }
    }
}

fn enum_number(names: &EnumDescriptor, json: &Json<'_>) -> Result<i32> {
    let Ok(name) = json.string() else { return json.integer() };
    names.get_value_by_name(&name).map(|value| value.number()).ok_or_else(|| {
        let advice = json::suggest(&name, names.values().map(|value| value.name().to_owned()));
        json.error(format_args!("not a value of {}; {advice}", names.name()))
    })
}
