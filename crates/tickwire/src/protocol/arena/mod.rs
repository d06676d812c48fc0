//! Arena: QUIC hides it on the wire, so it is read from recordings, as frames in a TCP stream.

mod form;
mod replay;

use std::rc::Rc;

use anyhow::{Result, anyhow};
use arena_packets::{DecodeErrorKind, Packet, PacketType};

use super::{Codec, Message, Replay};
use crate::capture::Side;
use crate::json::Json;

pub(super) struct Arena;

impl Codec for Arena {
    fn decode(&self, bytes: &[u8]) -> Result<Message> {
        let packet = Packet::decode(bytes).map_err(|error| match bytes {
            [_, _, _, _, rest @ ..] if bytes.starts_with(&(rest.len() as u32).to_be_bytes()) => {
                anyhow!("{error}; it starts with a length prefix, so drop 4 bytes")
            }
            &[first, ..] if error.offset() > 0 => anyhow!("{}: {error}", PacketType(first)),
            _ => error.into(),
        })?;
        Ok(Message::new(form::name(packet.packet_type()).into(), form::write(packet)))
    }

    fn encode(&self, json: &Json<'_>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        form::read(json, &bumpalo::Bump::new())?.encode(&mut bytes)?;
        Ok(bytes)
    }

    fn is_greeting(&self, bytes: &[u8]) -> bool {
        matches!(Packet::decode(bytes), Ok(Packet::JoinLobby { .. }))
    }

    fn replay(self: Rc<Self>) -> Box<dyn Replay> {
        Box::new(replay::Player::new())
    }

    fn has_secrets(&self) -> bool {
        false
    }

    /// The largest snapshot, with room for its header.
    fn frame_limit(&self) -> usize {
        17 << 20
    }

    fn recognize(&self, length: usize, head: &[u8]) -> Option<Side> {
        let is_cut = |kind| kind == DecodeErrorKind::Truncated && head.len() < length;
        let is_packet = Packet::decode(head).map_or_else(|error| is_cut(error.kind()), |_| true);
        let is_clients =
            matches!(head.first()?, 0 | 4 | 10 | 11 | 13 | 14 | 17 | 18 | 22 | 131 | 132);
        is_packet.then_some(if is_clients { Side::Client } else { Side::Server })
    }
}
