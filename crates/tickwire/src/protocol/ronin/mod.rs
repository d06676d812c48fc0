//! Ronin: one protobuf `Envelope` a message. QUIC hides it on the wire, so it is read from
//! recordings, as frames in a TCP stream.

mod replay;

use std::rc::Rc;

use anyhow::{Context, Result};
use prost_reflect::DescriptorPool;
use ronin_session::{FILE_DESCRIPTOR_SET, MAX_MESSAGE_LEN};

use super::protobuf::Envelope;
use super::{Codec, Message, Replay};
use crate::capture::Side;
use crate::json::Json;

struct Ronin {
    envelope: Envelope,
}

pub(super) fn codec() -> Result<Rc<dyn Codec>> {
    let pool = DescriptorPool::decode(FILE_DESCRIPTOR_SET)?;
    let envelope = pool.get_message_by_name("ronin.Envelope").context("the schema is damaged")?;
    Ok(Rc::new(Ronin { envelope: Envelope(envelope) }))
}

impl Codec for Ronin {
    fn decode(&self, bytes: &[u8]) -> Result<Message> {
        self.envelope.decode(bytes)
    }

    fn encode(&self, json: &Json<'_>) -> Result<Vec<u8>> {
        self.envelope.encode(json)
    }

    fn is_greeting(&self, bytes: &[u8]) -> bool {
        // A login's number is also that of a case of bnet, which has no such field.
        let greeting =
            self.envelope.recognize(bytes.len(), bytes).and_then(|_| self.decode(bytes).ok());
        greeting.is_some_and(|message| match &*message.kind {
            "login" => message.fields().iter().any(|(name, _)| name == "name"),
            kind => kind == "join_battle",
        })
    }

    fn replay(self: Rc<Self>) -> Box<dyn Replay> {
        Box::new(replay::Player::new(self))
    }

    /// With room to show a message that a peer was closed for.
    fn frame_limit(&self) -> usize {
        32 * MAX_MESSAGE_LEN
    }

    fn recognize(&self, length: usize, head: &[u8]) -> Option<Side> {
        let is_clients = matches!(self.envelope.recognize(length, head)?, ..20 | 40..50 | 60);
        Some(if is_clients { Side::Client } else { Side::Server })
    }
}
