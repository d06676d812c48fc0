//! The envelopes of bnet and Ronin, read through their descriptors.
//!
//! A message is never built as a tree, which for a frame of half a million empty submessages would
//! take hundreds of megabytes. One pass checks the bytes, and `to_value` then reads each part of
//! them as it is shown.

mod from_json;
mod secrets;
mod to_value;
mod well_known;
mod wire;

use anyhow::{Result, anyhow, ensure};
use bytes::Bytes;
use prost::encoding::{WireType, check_wire_type, decode_key, decode_varint};
use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};

pub(super) use self::wire::fields;
use super::Message;
use crate::json::Json;

/// As in Google's libraries.
const MAX_DEPTH: usize = 100;

/// A message in which one field, its case, holds all the rest.
pub(super) struct Envelope(pub(super) MessageDescriptor);

impl Envelope {
    /// Checks all of an envelope, and gives the number of its case, known or not.
    pub(super) fn check(&self, bytes: &[u8]) -> Result<Option<u32>> {
        check(&self.0, bytes, 0).map_err(|error| {
            let cause = error.to_string().replace("failed to decode Protobuf message: ", "");
            let cause =
                cause.replace("buffer underflow", "a field runs past the end of its message");
            let is_prefixed = (bytes.split_first_chunk())
                .is_some_and(|(prefix, rest)| u32::from_be_bytes(*prefix) as usize == rest.len());
            let advice =
                if is_prefixed { "; it starts with a length prefix, so drop 4 bytes" } else { "" };
            anyhow!("not a valid envelope: {cause}{advice}")
        })?;
        // Of equally likely fields the last one counts, as in a oneof.
        let case = fields(bytes).max_by_key(|field| {
            let known = self.0.get_field(field.number);
            (known.map(|it| it.containing_oneof().is_some()), self.is_unknown_message(field))
        });
        Ok(case.map(|field| field.number))
    }

    pub(super) fn decode(&self, bytes: &[u8]) -> Result<Message> {
        let kind = self.kind(self.check(bytes)?).into();
        Ok(Message::new(kind, to_value::envelope(&self.0, &Bytes::copy_from_slice(bytes))))
    }

    pub(super) fn encode(&self, json: &Json<'_>) -> Result<Vec<u8>> {
        from_json::message(&self.0, json)
    }

    /// What views call the envelope whose case has this number.
    pub(super) fn kind(&self, case: Option<u32>) -> String {
        let Some(number) = case else { return "empty".into() };
        (self.0.get_field(number))
            .map_or_else(|| format!("unknown_{number}"), |field| field.name().into())
    }

    /// The case of an envelope of `length` bytes that starts with `head`. It must be one known
    /// field, whose own length agrees with the envelope's.
    pub(super) fn recognize(&self, length: usize, head: &[u8]) -> Option<u32> {
        let mut rest = head;
        let (number, WireType::LengthDelimited) = decode_key(&mut rest).ok()? else { return None };
        let body = usize::try_from(decode_varint(&mut rest).ok()?).ok()?;
        let fits = length.checked_sub(head.len() - rest.len()) == Some(body);
        (fits && self.0.get_field(number).is_some()).then_some(number)
    }

    fn is_unknown_message(&self, field: &wire::Field<'_>) -> bool {
        field.is_delimited() && self.0.get_field(field.number).is_none()
    }
}

/// A varint field of the case of a valid envelope, or its default.
pub(super) fn varint_in(envelope: &[u8], case: u32, number: u32) -> u64 {
    let bodies = fields(envelope).filter(|field| field.number == case);
    let found = bodies.flat_map(|body| fields(body.value)).filter(|field| field.number == number);
    found.last().map_or(0, |field| field.varint())
}

fn check(schema: &MessageDescriptor, message: &[u8], depth: usize) -> Result<()> {
    ensure!(depth <= MAX_DEPTH, "it is nested more than {MAX_DEPTH} deep");
    if let Some(converted) = well_known::to_value(schema, message) {
        return converted.map(drop);
    }
    let mut rest = message;
    while !rest.is_empty() {
        let field = wire::take_field(message, &mut rest)?;
        let Some(known) = schema.get_field(field.number) else { continue };
        let kind = known.kind();
        if is_packed(&known, &field) {
            let mut items = field.value;
            while !items.is_empty() {
                wire::take_value(field.number, kind.wire_type(), &mut items)?;
            }
            continue;
        }
        let expected = if known.is_group() { WireType::StartGroup } else { kind.wire_type() };
        check_wire_type(expected, field.wire_type)?;
        match kind {
            Kind::Message(inner) => check(&inner, field.value, depth + 1)?,
            Kind::String => ensure!(
                str::from_utf8(field.value).is_ok(),
                "invalid string value: data is not UTF-8 encoded"
            ),
            _ => {}
        }
    }
    Ok(())
}

/// A list of numbers may come packed or not, whatever the schema prefers.
fn is_packed(known: &FieldDescriptor, field: &wire::Field<'_>) -> bool {
    field.is_delimited() && known.is_list() && known.kind().wire_type() != WireType::LengthDelimited
}
