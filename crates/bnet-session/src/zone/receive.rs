//! From a client's bytes to events, or to the reason for closing.

use alloc::string::ToString;
use alloc::vec::Vec;
use core::mem;

use bnet_frame::PREFIX_LEN;
use bnet_proto::Sender;
use bnet_proto::v2::{self, Case, Decoded, Message, Pong};
use rand::RngExt;
use tickwire_core::connections::Key;

use super::{Phase, Zone, ZoneEvent};
use crate::Reason;
use crate::outbox::Outgoing;

impl Zone {
    pub(super) fn read_frames(&mut self, key: Key, mut bytes: &[u8]) {
        let mut splitter = mem::take(&mut self.connections[key].state.splitter);
        loop {
            let session = &mut self.connections[key].state;
            splitter.set_limit(match &mut session.phase {
                Phase::AwaitingToken => self.config.max_handshake_frame_len,
                Phase::Authenticated { .. } => self.config.max_frame_len,
                Phase::AwaitingVerdict { early } => {
                    if early.len() + bytes.len()
                        > self.config.max_frame_len.saturating_add(PREFIX_LEN)
                    {
                        return self.dismiss(key, Reason::InboxOverflow);
                    }
                    return early.extend_from_slice(bytes);
                }
                Phase::Over => return,
            });
            let outcome = match splitter.next_frame(&mut bytes) {
                Ok(Some(frame)) => self.on_frame(key, frame),
                Ok(None) => return session.splitter = splitter,
                Err(_) => Err(self.internal_error()),
            };
            if let Err(reason) = outcome {
                return self.dismiss(key, reason);
            }
        }
    }

    fn on_frame(&mut self, key: Key, frame: &[u8]) -> Result<(), Reason> {
        let decoded = v2::decode(frame).map_err(|_| self.internal_error())?;
        let peer = self.connections[key].peer();
        let session = &mut self.connections[key].state;
        if let Phase::AwaitingToken = session.phase {
            let Decoded::Known(Message::Authentication(hello)) = decoded else {
                return Err(Reason::AuthFailed);
            };
            if hello.protocol_version != self.config.protocol_version {
                return Err(Reason::ProtocolMismatch);
            }
            session.phase = Phase::AwaitingVerdict { early: Vec::new() };
            let token = hello.token.into();
            let client_version = hello.client_version;
            self.events.push_back(ZoneEvent::TokenPresented { peer, token, client_version });
            return Ok(());
        }
        if !self.connections.allow(self.now, key, 1) {
            return Err(Reason::RateLimited);
        }
        let event = match decoded {
            Decoded::Known(Message::Ping(_)) => {
                // If the pong does not fit, the client has been dropped.
                _ = self.push(key, Outgoing::Message(&Pong {}.into()));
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
        let session = &mut self.connections[key].state;
        if session.inbox >= self.config.max_inbox {
            return Err(Reason::InboxOverflow);
        }
        session.inbox += 1;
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
