//! From a hello to the game's verdict.
//!
//! A hello names a version and a hash of the client's schema. In version 1 the hash must be the
//! server's. In version 2 another hash is answered with a request for the text, which is compared
//! by name. An accepted client is then sent the server's own text, and adapts to that, so the
//! server encodes everything once and by its own numbers.

use alloc::format;
use alloc::string::String;

use bytes::Bytes;

use super::receive::Outcome;
use super::seats::{SeatId, Stage};
use super::views::Reveal;
use super::{Server, ServerEvent};
use crate::schema::{MAX_SCHEMA_LEN, check_compatible, fingerprint};
use crate::wire::{NO_SCHEMA, Packet, VERSION, VERSION_2};
use crate::{ClientId, DecodeError, DisconnectReason, MAX_VALUE_LEN, SceneError, Schema};

/// The server's schema, as each version's handshake knows it.
#[derive(Debug)]
pub(super) struct Offer {
    short_hash: u64,
    full_hash: u64,
    pub(super) full_text: String,
}

impl Offer {
    pub(super) fn new(schema: &Schema) -> Self {
        let full_text = schema.full_text();
        Self { short_hash: schema.fingerprint(), full_hash: fingerprint(&full_text), full_text }
    }
}

impl Server {
    /// Lets a client in. It is sent every entity that it may see.
    pub fn accept(&mut self, client: ClientId) -> Result<(), SceneError> {
        let id = self.seats.find(client)?;
        let seat = &mut self.seats[id];
        match seat.stage {
            Stage::Playing => return Err(SceneError::AlreadyAccepted),
            Stage::Gone => return Ok(()),
            _ => seat.stage = Stage::Playing,
        }
        seat.heard_at = self.now;
        self.deadlines.set(id, self.now + self.config.idle_timeout);
        if seat.version == VERSION_2 {
            self.seats.send(id, &Packet::Schema { text: &self.offer.full_text });
        }
        let (tick_interval, time) = (self.ticks.interval_micros, self.now.as_micros());
        self.seats.send(id, &Packet::Welcome { client, tick_interval, time });
        self.seats.reveals.push(Reveal::Seat(id));
        Ok(())
    }

    pub(super) fn on_hello(
        &mut self,
        id: SeatId,
        version: u8,
        schema: u64,
        credentials: &[u8],
    ) -> Outcome {
        if !(VERSION..=self.config.newest_version).contains(&version) {
            return Err(DisconnectReason::WrongVersion);
        } else if version == VERSION && schema != self.offer.short_hash {
            return Err(DisconnectReason::WrongSchema);
        } else if version == VERSION_2 && self.offer.full_text.len() > MAX_SCHEMA_LEN {
            let text = format!("the server's is over {MAX_SCHEMA_LEN} bytes as text");
            return Err(DisconnectReason::IncompatibleSchema(text));
        } else if credentials.len() > MAX_VALUE_LEN {
            return Err(DecodeError::TooLarge.into());
        }
        let seat = &mut self.seats[id];
        seat.version = version;
        let credentials = Bytes::copy_from_slice(credentials);
        if version == VERSION || schema == NO_SCHEMA || schema == self.offer.full_hash {
            self.ask_game(id, credentials);
        } else {
            seat.credentials = Some(credentials);
            seat.reliable.push(&Packet::SchemaWanted);
            self.seats.wake(id);
        }
        Ok(())
    }

    pub(super) fn on_schema(&mut self, id: SeatId, text: &str) -> Outcome {
        let credentials = self.seats[id].credentials.take().ok_or(DecodeError::Unexpected)?;
        let theirs = text.parse().map_err(DisconnectReason::bad_schema)?;
        check_compatible(&self.schema, &theirs, self.config.allows_evolution)
            .map_err(DisconnectReason::incompatible)?;
        self.ask_game(id, credentials);
        Ok(())
    }

    fn ask_game(&mut self, id: SeatId, credentials: Bytes) {
        let seat = &mut self.seats[id];
        seat.stage = Stage::AwaitingVerdict;
        self.inbox.push_event(ServerEvent::Hello { client: seat.client, credentials });
    }
}
