//! From the hello to the welcome. In wire version 2, the server's schema comes in between.

use core::time::Duration;

use tickwire_core::Instant;

use super::clock::Clock;
use super::packed::Streams;
use super::timeline::Timeline;
use super::translation::Translation;
use super::{Client, ClientEvent, ClientState, Session};
use crate::schema::{MAX_SCHEMA_LEN, check_compatible, fingerprint};
use crate::wire::{NO_SCHEMA, Packet, VERSION};
use crate::{ClientId, DecodeError, DisconnectReason, MAX_VALUE_LEN, SceneError, Schema};

/// How far the two sides are in settling their schemas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Agreement {
    /// It has no schema, and will take the server's.
    Learning,
    /// It has sent its schema's hash.
    Offered,
    /// It has sent the text too.
    Described,
    /// It knows the server's schema.
    Reached,
}

impl Client {
    /// Queues the hello. In version 1 the server's schema can only be our own.
    pub(super) fn say_hello(&mut self, credentials: &[u8]) -> Result<(), SceneError> {
        let version = self.config.version;
        let schema = if self.agreement == Agreement::Learning {
            NO_SCHEMA
        } else if version == VERSION {
            self.agree_with(None);
            self.schema.fingerprint()
        } else {
            let text = Some(self.schema.full_text()).filter(|text| text.len() <= MAX_SCHEMA_LEN);
            fingerprint(&text.ok_or(SceneError::TooLarge)?)
        };
        if credentials.len() > MAX_VALUE_LEN {
            return Err(SceneError::TooLarge);
        }
        self.reliable.push(&Packet::Hello { version, schema, credentials });
        Ok(())
    }

    pub(super) fn before_welcome(&mut self, packet: Packet<'_>) -> Result<(), DisconnectReason> {
        match (self.agreement, packet) {
            (Agreement::Offered, Packet::SchemaWanted) => {
                self.reliable.push(&Packet::Schema { text: &self.schema.full_text() });
                self.agreement = Agreement::Described;
            }
            (Agreement::Learning, Packet::Schema { text }) => {
                self.schema = text.parse().map_err(DisconnectReason::bad_schema)?;
                self.agree_with(None);
            }
            (Agreement::Offered | Agreement::Described, Packet::Schema { text }) => {
                self.on_schema(text)?;
            }
            (Agreement::Reached, Packet::Welcome { client, tick_interval, time }) => {
                self.on_welcome(client, tick_interval, time)?;
            }
            // These are unreliable, or can be, and so may overtake the welcome.
            (_, Packet::Stream { .. } | Packet::Called { .. } | Packet::Pong { .. }) => {}
            (_, Packet::Teleported { .. } | Packet::Recent { .. } | Packet::Packed { .. })
                if self.is_timed() => {}
            _ => return Err(DecodeError::Unexpected.into()),
        }
        Ok(())
    }

    fn on_schema(&mut self, text: &str) -> Result<(), DisconnectReason> {
        if text == self.schema.full_text() {
            self.agree_with(None);
        } else {
            let theirs = text.parse().map_err(DisconnectReason::bad_schema)?;
            // Whether they may differ was the server's choice. Whether they can is ours to check.
            check_compatible(&theirs, &self.schema, true)
                .map_err(DisconnectReason::incompatible)?;
            self.agree_with(Some(&theirs));
        }
        Ok(())
    }

    /// `None` stands for a schema like our own.
    fn agree_with(&mut self, theirs: Option<&Schema>) {
        let theirs = theirs.unwrap_or(&self.schema);
        self.translation = Translation::new(&self.schema, theirs);
        self.streams = Streams::new(theirs);
        self.agreement = Agreement::Reached;
    }

    fn on_welcome(&mut self, id: ClientId, tick_micros: u64, time: u64) -> Result<(), DecodeError> {
        if id == ClientId::SERVER || tick_micros == 0 {
            return Err(DecodeError::BadNumber);
        }
        let time = Instant::from_micros(time);
        let stride = Duration::from_micros(tick_micros);
        let clock = Clock::new(self.now, time);
        let timeline = Timeline::new(self.now, time, stride);
        self.session =
            Some(Session { id, clock, timeline, start: time, pacer: None, tick_micros, stride });
        self.state = ClientState::Connected;
        self.deadline = self.now + self.config.idle_timeout;
        self.emit(ClientEvent::Connected(id), 1);
        Ok(())
    }
}
