//! bnet: one protobuf `Envelope` a frame, read through its descriptors so that a user's newer
//! schema can stand in for ours.

mod counts;
mod from_json;
mod replay;
mod schema;
mod to_value;

use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, anyhow};
use bnet_proto::Sender;
use bnet_proto::v2::Case;
use prost::encoding::{WireType, decode_key, decode_varint};
use prost_reflect::{DynamicMessage, MessageDescriptor};

use super::{Codec, Message, Replay};
use crate::capture::Side;
use crate::json::Json;

pub(super) struct Bnet {
    envelope: MessageDescriptor,
    is_built_in: bool,
}

impl Bnet {
    pub(super) fn new(schema: Option<&Path>) -> Result<Self> {
        let envelope = schema.map_or_else(schema::built_in, schema::load)?;
        Ok(Self { envelope, is_built_in: schema.is_none() })
    }

    fn parse(&self, bytes: &[u8]) -> Result<DynamicMessage> {
        DynamicMessage::decode(self.envelope.clone(), bytes).map_err(|error| {
            let cause = error.to_string().replace("failed to decode Protobuf message: ", "");
            let cause =
                cause.replace("buffer underflow", "a field runs past the end of its message");
            let prefixed = (bytes.split_first_chunk())
                .is_some_and(|(prefix, rest)| u32::from_be_bytes(*prefix) as usize == rest.len());
            let advice =
                if prefixed { "; it starts with a length prefix, so drop 4 bytes" } else { "" };
            anyhow!("not a valid envelope: {cause}{advice}")
        })
    }

    /// What views call the envelope whose case has this number.
    fn kind(&self, case: Option<u32>) -> String {
        let Some(number) = case else { return "empty".into() };
        (self.envelope.get_field(number))
            .map_or_else(|| format!("unknown_{number}"), |field| field.name().into())
    }
}

/// The number of an envelope's case, known or not.
fn case(envelope: &DynamicMessage) -> Option<u32> {
    let known = envelope.fields().max_by_key(|(field, _)| field.containing_oneof().is_some());
    let unknown = envelope
        .unknown_fields()
        .max_by_key(|field| field.wire_type() == WireType::LengthDelimited);
    (known.map(|(field, _)| field.number())).or_else(|| unknown.map(|field| field.number()))
}

impl Codec for Bnet {
    fn decode(&self, bytes: &[u8]) -> Result<Message> {
        let envelope = self.parse(bytes)?;
        Ok(Message {
            kind: self.kind(case(&envelope)).into(),
            value: to_value::message(&envelope)?,
        })
    }

    fn encode(&self, json: &Json<'_>) -> Result<Vec<u8>> {
        from_json::message(&self.envelope, json)
    }

    fn is_greeting(&self, bytes: &[u8]) -> bool {
        Case::of(bytes) == Some(Case::Authentication) && self.parse(bytes).is_ok()
    }

    fn replay(self: Rc<Self>) -> Box<dyn Replay> {
        Box::new(replay::Player::new(self))
    }

    /// An envelope is one known field, whose own length must agree with the frame's.
    fn recognize(&self, length: usize, head: &[u8]) -> Option<Side> {
        let mut rest = head;
        let (number, WireType::LengthDelimited) = decode_key(&mut rest).ok()? else { return None };
        let body = usize::try_from(decode_varint(&mut rest).ok()?).ok()?;
        let fits = length.checked_sub(head.len() - rest.len()) == Some(body);
        let is_clients =
            Case::from_number(number).is_some_and(|case| case.sender() == Sender::Client);
        let sender = if is_clients { Side::Client } else { Side::Server };
        (fits && self.envelope.get_field(number).is_some()).then_some(sender)
    }
}
