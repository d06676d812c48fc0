//! Which room a newcomer's first message asks for, and how it is told that it may not come in.
//!
//! The room, or a token that names it, travels in the credentials of the protocol's ordinary join,
//! so the wire needs nothing new. The door takes it out and encodes the join again with only the
//! player's name. A room's server thus knows nothing of rooms or tokens. A resume names its room
//! itself, and is passed on unchanged.

use std::time::SystemTime;

use arena_packets::Reason;
use scene_sync::DisconnectReason;
use tickwire_tokens::{TokenError, Verifier};

use crate::rooms::{DEFAULT_ROOM, SEPARATOR};

pub(super) const MAX_ROOM_NAME_LEN: usize = 64;

pub(super) struct Door {
    pub(super) wire: Wire,
    pub(super) policy: Policy,
}

/// The protocols that can have rooms.
#[derive(Clone, Copy)]
pub(super) enum Wire {
    Arena,
    Scene,
}

/// How a player's credentials are read.
pub(super) enum Policy {
    /// As a name, for the only room.
    Names,
    /// As `NAME@ROOM`, or a name alone.
    NamesAndRooms,
    /// As a signed join token.
    Tokens(Box<Verifier>),
}

pub(super) enum Request {
    /// `hello` is the first message again, with only the player's name for its credentials.
    Join { room: String, hello: Vec<u8> },
    /// A player comes back to this room, which is to judge its ticket.
    Resume { room: String },
    /// The message is no join, but may come ahead of one.
    NotYet,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("the server is shutting down")]
    ShutDown,
    #[error("the server has no more rooms")]
    NoMoreRooms,
    #[error("a room's name is 1 to {MAX_ROOM_NAME_LEN} bytes of UTF-8")]
    BadRoomName,
    #[error("the player's name is too long")]
    LongName,
    #[error("the join token is refused: {0}")]
    Token(#[from] TokenError),
    #[error("the first message is not a request to join")]
    NoJoin,
    #[error("{}", DisconnectReason::NotResumable)]
    NotResumable,
}

impl Door {
    /// A door that is not open lets in only those who come back, and spends nobody's token.
    pub(super) fn read(&mut self, message: &[u8], is_open: bool) -> Result<Request, Refusal> {
        if let (Wire::Scene, Ok(scene_sync::wire::Packet::Resume { room, .. })) =
            (self.wire, scene_sync::wire::Packet::decode(message))
        {
            return Ok(Request::Resume { room: room.into() });
        } else if !is_open {
            return Err(Refusal::ShutDown);
        }
        let mut hello = Vec::new();
        let room = match self.wire {
            Wire::Arena => {
                use arena_packets::Packet::{self, JoinLobby, Ping};
                let (version, features, name) = match Packet::decode(message) {
                    Ok(JoinLobby { version, features, name }) => (version, features, name),
                    Ok(Ping { .. }) => return Ok(Request::NotYet),
                    _ => return self.policy.on_other(message),
                };
                let (name, room) = self.policy.read(name.as_bytes())?;
                let name = &String::from_utf8_lossy(&name);
                let join = JoinLobby { version, features, name };
                join.encode(&mut hello).map_err(|_| Refusal::LongName)?;
                room
            }
            Wire::Scene => {
                use scene_sync::wire::Packet::{self, Hello};
                let (version, schema, credentials) = match Packet::decode(message) {
                    Ok(Hello { version, schema, credentials }) => (version, schema, credentials),
                    _ => return self.policy.on_other(message),
                };
                let (name, room) = self.policy.read(credentials)?;
                Hello { version, schema, credentials: &name }.encode(&mut hello);
                room
            }
        };
        Ok(Request::Join { room, hello })
    }

    /// The protocol's own words for a refusal.
    pub(super) fn goodbye(&self, refusal: &Refusal) -> Vec<u8> {
        let (text, mut goodbye) = (refusal.to_string(), Vec::new());
        match self.wire {
            Wire::Arena => {
                let reason = match refusal {
                    Refusal::ShutDown => Reason::SHUT_DOWN,
                    Refusal::NoMoreRooms => Reason::FULL,
                    _ => Reason::NAME_INVALID,
                };
                let packet = arena_packets::Packet::JoinFailed { reason, message: &text };
                packet.encode(&mut goodbye).expect("a refusal's text is short");
            }
            Wire::Scene => {
                let reason = match refusal {
                    Refusal::ShutDown => DisconnectReason::ShutDown,
                    Refusal::NoMoreRooms => DisconnectReason::ServerFull,
                    Refusal::NotResumable => DisconnectReason::NotResumable,
                    _ => DisconnectReason::Kicked(text),
                };
                let packet = scene_sync::wire::Packet::goodbye(&reason);
                packet.inspect(|packet| packet.encode(&mut goodbye));
            }
        }
        goodbye
    }
}

impl Policy {
    /// The player's name, which is the room's to judge, and the room.
    fn read(&mut self, credentials: &[u8]) -> Result<(Vec<u8>, String), Refusal> {
        let text = str::from_utf8(credentials).unwrap_or_default();
        let (name, room) = match (self, text.rsplit_once(SEPARATOR)) {
            (Self::Tokens(verifier), _) => {
                let pass = verifier.admit(SystemTime::now(), text.trim())?;
                (pass.player.into(), pass.room)
            }
            (Self::NamesAndRooms, Some((name, room))) => (name.into(), Some(room.into())),
            _ => (credentials.into(), None),
        };
        let room = room.unwrap_or_else(|| DEFAULT_ROOM.into());
        let is_fit = (1..=MAX_ROOM_NAME_LEN).contains(&room.len());
        if is_fit { Ok((name, room)) } else { Err(Refusal::BadRoomName) }
    }

    /// A room can say best what is wrong with such a message. But it checks no token, so where those
    /// are needed it must not see the connection at all.
    fn on_other(&self, message: &[u8]) -> Result<Request, Refusal> {
        match self {
            Self::Tokens(_) => Err(Refusal::NoJoin),
            _ => Ok(Request::Join { room: DEFAULT_ROOM.into(), hello: message.into() }),
        }
    }
}
