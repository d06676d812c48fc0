//! R-Type: one message a datagram, in one of two dialects.

mod form;
mod replay;

use std::rc::Rc;

use anyhow::{Error, Result, anyhow};
use rtype_packets::{Dialect, Op, Packet};

use super::{Codec, Message, Replay};
use crate::json::Json;

pub(super) struct Rtype(pub(super) Dialect);

impl Codec for Rtype {
    fn decode(&self, bytes: &[u8]) -> Result<Message> {
        let packet = self.attempt(|dialect| Packet::decode(dialect, bytes))?;
        Ok(Message::new(packet.message.op().name().into(), form::write(packet, self.0)))
    }

    fn encode(&self, json: &Json<'_>) -> Result<Vec<u8>> {
        let packet = form::read(json)?;
        Ok(self.attempt(|dialect| packet.encode(dialect))?.to_vec())
    }

    fn is_greeting(&self, bytes: &[u8]) -> bool {
        Packet::decode(self.0, bytes).is_ok_and(|packet| packet.message.op() == Op::Login)
    }

    fn replay(self: Rc<Self>) -> Box<dyn Replay> {
        Box::new(replay::Player::new(self.0))
    }

    fn has_secrets(&self) -> bool {
        false
    }
}

impl Rtype {
    /// Runs `step` in this dialect. If it fails, says whether the other would do.
    fn attempt<T, E: Into<Error>>(&self, step: impl Fn(Dialect) -> Result<T, E>) -> Result<T> {
        let other = self.0.other();
        step(self.0).map_err(|error| match step(other) {
            Ok(_) => anyhow!("{}; it is valid with --dialect {other}", error.into()),
            Err(_) => error.into(),
        })
    }
}
