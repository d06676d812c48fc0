//! Ronin: one protobuf `Envelope` a message. QUIC hides it on the wire, so it is read from
//! recordings, as frames in a TCP stream.

#[allow(clippy::duplicate_mod, reason = "the JSON form is protobuf's, as for bnet")]
#[path = "../bnet/from_json.rs"]
mod from_json;
mod replay;
#[allow(clippy::duplicate_mod, reason = "the JSON form is protobuf's, as for bnet")]
#[path = "../bnet/to_value.rs"]
mod to_value;

use std::rc::Rc;

use anyhow::{Context, Result, anyhow};
use prost::encoding::{WireType, decode_key, decode_varint};
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor};
use ronin_session::{FILE_DESCRIPTOR_SET, MAX_MESSAGE_LEN};

use super::{Codec, Message, Replay};
use crate::capture::Side;
use crate::json::Json;

struct Ronin {
    envelope: MessageDescriptor,
}

pub(super) fn codec() -> Result<Rc<dyn Codec>> {
    let pool = DescriptorPool::decode(FILE_DESCRIPTOR_SET)?;
    let envelope = pool.get_message_by_name("ronin.Envelope").context("the schema is damaged")?;
    Ok(Rc::new(Ronin { envelope }))
}

impl Ronin {
    fn parse(&self, bytes: &[u8]) -> Result<DynamicMessage> {
        DynamicMessage::decode(self.envelope.clone(), bytes).map_err(|error| {
            let cause = error.to_string().replace("failed to decode Protobuf message: ", "");
            let cause =
                cause.replace("buffer underflow", "a field runs past the end of its message");
            let is_prefixed = (bytes.split_first_chunk())
                .is_some_and(|(prefix, rest)| u32::from_be_bytes(*prefix) as usize == rest.len());
            let advice =
                if is_prefixed { "; it starts with a length prefix, so drop 4 bytes" } else { "" };
            anyhow!("not a valid envelope: {cause}{advice}")
        })
    }
}

impl Codec for Ronin {
    fn decode(&self, bytes: &[u8]) -> Result<Message> {
        let envelope = self.parse(bytes)?;
        let known = envelope.fields().next().map(|(case, _)| case.name().to_owned());
        let unknown = envelope.unknown_fields().next().map(|it| format!("unknown_{}", it.number()));
        let kind = known.or(unknown).map_or("empty".into(), Into::into);
        Ok(Message { kind, value: to_value::message(&envelope)? })
    }

    fn encode(&self, json: &Json<'_>) -> Result<Vec<u8>> {
        from_json::message(&self.envelope, json)
    }

    fn is_greeting(&self, bytes: &[u8]) -> bool {
        self.recognize(bytes.len(), bytes) == Some(Side::Client)
            && self.decode(bytes).is_ok_and(|it| matches!(&*it.kind, "login" | "join_battle"))
    }

    fn replay(self: Rc<Self>) -> Box<dyn Replay> {
        Box::new(replay::Player::new(self))
    }

    /// With room to show a message that a peer was closed for.
    fn frame_limit(&self) -> usize {
        32 * MAX_MESSAGE_LEN
    }

    /// An envelope is one known field, whose own length must agree with the frame's.
    fn recognize(&self, length: usize, head: &[u8]) -> Option<Side> {
        let mut rest = head;
        let (number, WireType::LengthDelimited) = decode_key(&mut rest).ok()? else { return None };
        let body = usize::try_from(decode_varint(&mut rest).ok()?).ok()?;
        let fits = length.checked_sub(head.len() - rest.len()) == Some(body);
        let is_clients = matches!(number, ..20 | 40..50 | 60);
        let sender = if is_clients { Side::Client } else { Side::Server };
        (fits && self.envelope.get_field(number).is_some()).then_some(sender)
    }
}
