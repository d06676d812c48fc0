//! From a hello to the game's verdict.
//!
//! A hello names a version and a hash of the client's schema. In version 1 the hash must be the
//! server's. In version 2 another hash is answered with a request for the text, which is compared
//! by name. An accepted client is then sent the server's own text, and adapts to that, so the
//! server encodes everything once and by its own numbers.

use alloc::format;
use alloc::string::String;
use core::mem;

use bytes::Bytes;
use tickwire_core::connections::Key;

use super::inbox::Item;
use super::seats::{Reveal, Seat, SeatId, Stage};
use super::tickets::{self, TokenHash};
use super::{Outcome, Server, ServerEvent};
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

/// How far a connection that has no seat has come.
#[derive(Debug, Default)]
pub(super) enum Greeting {
    #[default]
    Awaited,
    SchemaAwaited(Claim),
    Done,
}

/// On what grounds a connection asks for a seat.
#[derive(Debug)]
pub(super) enum Claim {
    Credentials(Bytes),
    Ticket(TokenHash),
}

impl Server {
    /// Lets a client in. It is sent every entity that it may see.
    pub fn accept(&mut self, client: ClientId) -> Result<(), SceneError> {
        let id = self.seats.find(client)?;
        match self.seats[id].stage {
            Stage::Playing | Stage::Suspended => return Err(SceneError::AlreadyAccepted),
            Stage::Gone => {}
            Stage::AwaitingVerdict => self.welcome(id),
        }
        Ok(())
    }

    pub(super) fn welcome(&mut self, id: SeatId) {
        let Seat { client, key, version, .. } = self.seats[id];
        self.seats.set_stage(id, Stage::Playing);
        self.seats.table.admit(self.now, key);
        if version == VERSION_2 {
            self.seats.send(id, &Packet::Schema { text: &self.offer.full_text });
        }
        let tick_interval = self.ticks.interval_micros;
        let time = self.now.as_micros();
        self.seats.send(id, &Packet::Welcome { client, tick_interval, time });
        self.announce_steps(id);
        if version == VERSION_2 {
            self.offer_ticket(id);
        }
        self.seats.reveals.push(Reveal::Seat(id));
    }

    /// Takes a packet from a connection that has no seat yet.
    pub(super) fn before_seat(&mut self, key: Key, packet: Packet<'_>) -> Outcome {
        match (mem::replace(&mut self.seats.table[key].state.greeting, Greeting::Done), packet) {
            (Greeting::Awaited, Packet::Hello { version, schema, credentials }) => {
                self.check_hello(version, schema)?;
                if credentials.len() > MAX_VALUE_LEN {
                    return Err(DecodeError::TooLarge.into());
                }
                let claim = Claim::Credentials(Bytes::copy_from_slice(credentials));
                self.on_hello(key, version, schema, claim)
            }
            (Greeting::Awaited, Packet::Resume { version, schema, token, .. }) => {
                if version != VERSION_2 {
                    return Err(DisconnectReason::WrongVersion);
                }
                self.check_hello(version, schema)?;
                // Before the schemas are compared, so that a bad ticket learns nothing of ours.
                let ticket = tickets::hash(&token);
                self.check_ticket(&ticket)?;
                self.on_hello(key, version, schema, Claim::Ticket(ticket))
            }
            (Greeting::SchemaAwaited(claim), Packet::Schema { text }) => {
                self.on_schema(key, text, claim)
            }
            _ => Err(DecodeError::Unexpected.into()),
        }
    }

    fn check_hello(&self, version: u8, schema: u64) -> Outcome {
        if !(VERSION..=self.config.newest_version).contains(&version) {
            return Err(DisconnectReason::WrongVersion);
        } else if version == VERSION && schema != self.offer.short_hash {
            return Err(DisconnectReason::WrongSchema);
        } else if version == VERSION_2 && self.offer.full_text.len() > MAX_SCHEMA_LEN {
            let text = format!("the server's is over {MAX_SCHEMA_LEN} bytes as text");
            return Err(DisconnectReason::IncompatibleSchema(text));
        }
        Ok(())
    }

    fn on_hello(&mut self, key: Key, version: u8, schema: u64, claim: Claim) -> Outcome {
        if version == VERSION || schema == NO_SCHEMA || schema == self.offer.full_hash {
            return self.ask_game(key, version, claim);
        }
        let line = &mut self.seats.table[key].state;
        line.greeting = Greeting::SchemaAwaited(claim);
        line.outbox.push(&Packet::SchemaWanted);
        self.seats.table.wake(key);
        Ok(())
    }

    fn on_schema(&mut self, key: Key, text: &str, claim: Claim) -> Outcome {
        let theirs = text.parse().map_err(DisconnectReason::bad_schema)?;
        check_compatible(&self.schema, &theirs, self.config.allows_evolution)
            .map_err(DisconnectReason::incompatible)?;
        self.ask_game(key, VERSION_2, claim)
    }

    fn ask_game(&mut self, key: Key, version: u8, claim: Claim) -> Outcome {
        match claim {
            Claim::Ticket(ticket) => self.inbox.push_local(Item::Resume(key, ticket)),
            Claim::Credentials(_) if self.is_full() => return Err(DisconnectReason::ServerFull),
            Claim::Credentials(credentials) => {
                let id = self.seats.add(key, version);
                let client = self.seats[id].client;
                self.inbox.push_event(ServerEvent::Hello { client, credentials });
            }
        }
        Ok(())
    }
}
