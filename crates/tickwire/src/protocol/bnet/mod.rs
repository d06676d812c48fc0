//! bnet: one protobuf `Envelope` a frame, read through its descriptors so that a user's newer
//! schema can stand in for ours.

mod counts;
mod replay;
mod schema;

use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use bnet_proto::Sender;
use bnet_proto::v2::Case;

use super::protobuf::Envelope;
use super::{Codec, Message, Replay};
use crate::capture::Side;
use crate::json::Json;

pub(super) struct Bnet {
    envelope: Envelope,
    is_built_in: bool,
}

impl Bnet {
    pub(super) fn new(schema: Option<&Path>) -> Result<Self> {
        let envelope = Envelope(schema.map_or_else(schema::built_in, schema::load)?);
        Ok(Self { envelope, is_built_in: schema.is_none() })
    }
}

impl Codec for Bnet {
    fn decode(&self, bytes: &[u8]) -> Result<Message> {
        self.envelope.decode(bytes)
    }

    fn encode(&self, json: &Json<'_>) -> Result<Vec<u8>> {
        self.envelope.encode(json)
    }

    fn is_greeting(&self, bytes: &[u8]) -> bool {
        Case::of(bytes) == Some(Case::Authentication) && self.envelope.check(bytes).is_ok()
    }

    fn replay(self: Rc<Self>) -> Box<dyn Replay> {
        Box::new(replay::Player::new(self))
    }

    fn recognize(&self, length: usize, head: &[u8]) -> Option<Side> {
        let case = Case::from_number(self.envelope.recognize(length, head)?);
        let is_clients = case.is_some_and(|case| case.sender() == Sender::Client);
        Some(if is_clients { Side::Client } else { Side::Server })
    }
}
