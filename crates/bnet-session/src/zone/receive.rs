//! From a client's bytes to events, or to the reason for closing.

use alloc::string::ToString;
use alloc::vec::Vec;
use core::mem;

use bnet_frame::PREFIX_LEN;
use bnet_proto::Sender;
use bnet_proto::v2::{self, Case, Decoded, Message, Pong};
use rand::RngExt;
use tickwire_core::Peer;

use super::{Phase, Zone, ZoneEvent};
use crate::Reason;
use crate::outbox::Outgoing;

impl Zone {
    pub(super) fn on_data(&mut self, peer: Peer, bytes: &[u8]) {
        if let Some(connection) = self.connections.get_mut(&peer).filter(|_| !bytes.is_empty()) {
            connection.heard_at = self.now;
            self.read_frames(peer, bytes);
        }
    }

    pub(super) fn read_frames(&mut self, peer: Peer, mut bytes: &[u8]) {
        let Some(connection) = self.connections.get_mut(&peer) else { return };
        let mut splitter = mem::take(&mut connection.splitter);
        while let Some(connection) = self.connections.get_mut(&peer) {
            splitter.set_limit(match &mut connection.phase {
                Phase::AwaitingToken { .. } => self.config.max_handshake_frame_len,
                Phase::Authenticated { .. } => self.config.max_frame_len,
                Phase::AwaitingVerdict { early, .. } => {
                    if early.len() + bytes.len()
                        > self.config.max_frame_len.saturating_add(PREFIX_LEN)
                    {
                        return self.dismiss(peer, Reason::InboxOverflow);
                    }
                    return early.extend_from_slice(bytes);
                }
                Phase::Closing { .. } => return,
            });
            let outcome = match splitter.next_frame(&mut bytes) {
                Ok(Some(frame)) => self.on_frame(peer, frame),
                Ok(None) => return connection.splitter = splitter,
                Err(_) => Err(self.internal_error()),
            };
            if let Err(reason) = outcome {
                return self.dismiss(peer, reason);
            }
        }
    }

    fn on_frame(&mut self, peer: Peer, frame: &[u8]) -> Result<(), Reason> {
        let decoded = v2::decode(frame).map_err(|_| self.internal_error())?;
        let Some(connection) = self.connections.get_mut(&peer) else { return Ok(()) };
        if let Phase::AwaitingToken { deadline } = connection.phase {
            let Decoded::Known(Message::Authentication(hello)) = decoded else {
                return Err(Reason::AuthFailed);
            };
            if hello.protocol_version != self.config.protocol_version {
                return Err(Reason::ProtocolMismatch);
            }
            connection.phase = Phase::AwaitingVerdict { deadline, early: Vec::new() };
            let (token, client_version) = (hello.token.into(), hello.client_version);
            self.events.push_back(ZoneEvent::TokenPresented { peer, token, client_version });
            return Ok(());
        }
        if !connection.rate.allow(self.now, self.config.message_rate) {
            return Err(Reason::RateLimited);
        }
        let event = match decoded {
            Decoded::Known(Message::Ping(_)) => {
                // If the pong does not fit, the client has been dropped.
                _ = self.push(peer, Outgoing::Message(&Pong {}.into()));
                return Ok(());
            }
            Decoded::Known(message) if is_request(message.case()) => {
                ZoneEvent::Message { peer, message }
            }
            Decoded::Unknown(case) if self.config.accept_unknown_cases => {
                ZoneEvent::Unknown { peer, case }
            }
            _ => return Err(Reason::UnknownMessage),
        };
        if connection.inbox >= self.config.max_inbox {
            return Err(Reason::InboxOverflow);
        }
        connection.inbox += 1;
        self.events.push_back(event);
        Ok(())
    }

    fn internal_error(&mut self) -> Reason {
        let id = uuid::Builder::from_random_bytes(self.error_ids.random()).into_uuid();
        Reason::InternalServerError(id.to_string())
    }
}

fn is_request(case: Case) -> bool {
    case.sender() == Sender::Client && case != Case::Authentication
}
