//! From the zone's bytes to events.

use core::mem;

use bnet_proto::DecodeError;
use bnet_proto::v2::batch::{Batch, ChangeView, ComponentView};
use bnet_proto::v2::{self, Decoded, Message, VanishKind};
use tickwire_core::Peer;

use super::{Client, ClientEvent, ClientState, Phase, Skipped};
use crate::DisconnectReason;

impl Client {
    pub(super) fn on_data(&mut self, peer: Peer, mut bytes: &[u8]) {
        let now = self.now;
        let Some(connection) = self.connection().filter(|live| live.outbox.peer() == peer) else {
            return;
        };
        if !bytes.is_empty() {
            connection.heard_at = now;
        }
        let mut splitter = mem::take(&mut connection.splitter);
        while let Some(connection) = self.connection() {
            match splitter.next_frame(&mut bytes) {
                Ok(Some(frame)) => {
                    self.messages_received += 1;
                    if let Err(error) = self.on_frame(frame) {
                        self.deliver(ClientEvent::Skipped(Skipped::Invalid(error)), 0);
                    }
                }
                Ok(None) => return connection.splitter = splitter,
                Err(error) => self.end(DisconnectReason::Framing(error)),
            }
        }
    }

    fn on_frame(&mut self, frame: &[u8]) -> Result<(), DecodeError> {
        if self.state() == ClientState::ConnectedAuthed
            && let Some(batch) = Batch::from_envelope(frame)?
        {
            return self.on_batch(batch, frame.len());
        }
        let event = match v2::decode(frame)? {
            Decoded::Known(message) => self.on_message(message),
            Decoded::Unknown(unknown) => Some(ClientEvent::Unknown(unknown)),
            Decoded::Empty => Some(ClientEvent::Skipped(Skipped::Empty)),
        };
        if let Some(event) = event {
            self.deliver(event, frame.len());
        }
        Ok(())
    }

    fn on_message(&mut self, message: Message) -> Option<ClientEvent> {
        let Phase::Connected(connection) = &mut self.phase else { return None };
        match (message, connection.next_ping.is_some()) {
            // Acted on as it is read, so that the close which follows cannot overtake it.
            (Message::Disconnected(goodbye), _) => {
                self.end(DisconnectReason::Zone(goodbye.reason.as_str().into()));
                None
            }
            (Message::AuthenticationSuccess(success), false) => {
                connection.next_ping = Some(self.now + self.config.ping_interval);
                Some(ClientEvent::Authenticated(success))
            }
            (early, false) => Some(ClientEvent::Skipped(Skipped::Unexpected(early.case()))),
            (Message::Pong(_), true) => {
                let round_trip = connection.pings.answered(self.now)?;
                self.rtt.update(round_trip);
                Some(ClientEvent::RoundTrip(round_trip))
            }
            (message, true) => {
                if let Message::Self_(own) = &message {
                    connection.own_entity = Some(own.master_entity_id);
                }
                Some(ClientEvent::carrying(message))
            }
        }
    }

    fn on_batch(&mut self, batch: Batch<'_>, mut frame_len: usize) -> Result<(), DecodeError> {
        // An invalid frame is skipped whole, so all of it is checked before any is delivered.
        let server_tick = batch.walk(|_, _| {})?;
        if server_tick != 0 {
            self.server_tick = Some(server_tick);
        }
        let mut has_logged_out = false;
        batch.walk(|entity_id, change| {
            let Some(connection) = self.connection() else { return };
            if connection.own_entity == Some(entity_id) {
                match change {
                    ChangeView::Component(ComponentView::LogoutIntent(intent)) => {
                        connection.is_logging_out = !intent.removed;
                    }
                    ChangeView::Vanish(vanish) if vanish.kind() == Ok(VanishKind::Gone) => {
                        has_logged_out |= connection.is_logging_out;
                    }
                    _ => {}
                }
            }
            let event = ClientEvent::Entity { server_tick, entity_id, change: change.into() };
            self.deliver(event, mem::take(&mut frame_len));
        })?;
        if has_logged_out {
            self.end(DisconnectReason::Logout);
        }
        Ok(())
    }

    fn deliver(&mut self, event: ClientEvent, frame_len: usize) {
        if self.events.push(event, size_of::<ClientEvent>() + frame_len).is_err() {
            self.end(DisconnectReason::Backlog);
        }
    }
}
