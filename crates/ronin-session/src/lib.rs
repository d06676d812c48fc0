//! Ronin: a lobby where players invite each other to battles, which one of the two then hosts.
//!
//! The lobby is a [`Server`], which holds no database: it asks its host, and is answered later.
//!
//! ```
//! use ronin_session::{Answer, Character, CharacterId, PlayerId, Query, Reason, Server, ServerEvent};
//! use tickwire_core::{Instant, Machine};
//!
//! fn answer_the_lobby(lobby: &mut Server, now: Instant) {
//!     while let Some(event) = lobby.poll_event() {
//!         let ServerEvent::Ask { request, query } = event else { continue };
//!         let answer = match query {
//!             Query::CheckCredentials { credentials, .. } if credentials.name() == "mira" => {
//!                 Answer::Identified(PlayerId(1))
//!             }
//!             Query::CheckCredentials { .. } => Answer::Refused(Reason::WrongCredentials),
//!             Query::CheckOut(_) => Answer::CheckedOut {
//!                 name: "mira".into(),
//!                 characters: vec![Character::new(CharacterId(1), "Sen", 100)],
//!             },
//!             // The reporter of a death is told, and nothing is confirmed.
//!             Query::Write(..) => Answer::Refused(Reason::StoreFailed),
//!         };
//!         lobby.answer(now, request, answer).unwrap();
//!     }
//! }
//! ```
//!
//! A player is a [`Participant`]: a node that joins a lobby [`Client`], a [`BattleServer`] and a
//! [`BattleClient`] on one socket. Each of the three can also be driven alone.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod battle;
mod client;
mod participant;
mod reason;
mod server;
mod values;
mod wire;

pub use lobby_flow::invitations::{self, InvitationId};
pub use tickwire_core::{Instant, Peer};

pub use self::battle::{BattleClient, BattleClientEvent, BattleServer, BattleServerEvent};
pub use self::client::{Client, ClientConfig, ClientEvent, ClientState, Invitation};
pub use self::participant::{Participant, ParticipantEvent};
pub use self::reason::{DisconnectReason, Reason, SendError};
pub use self::server::{Answer, AnswerError, Query, RequestId, Server, ServerConfig, ServerEvent};
pub use self::values::{
    Battle, BattleId, Character, CharacterId, Credentials, PlayerId, Role, Ticket,
};

/// The ALPN name of a connection to the lobby.
pub const LOBBY_ALPN: &str = "tickwire-ronin/1";
/// The ALPN name of a connection to a battle's host.
pub const BATTLE_ALPN: &str = "tickwire-battle/1";
/// The longest message that any of these machines sends or takes.
pub const MAX_MESSAGE_LEN: usize = 32 * 1024;
/// The longest command or event of a battle.
pub const MAX_PAYLOAD_LEN: usize = 16 * 1024;
/// The longest name of a player or a character, in bytes.
pub const MAX_NAME_LEN: usize = 32;
/// The longest password, in bytes.
pub const MAX_PASSWORD_LEN: usize = 1024;
/// The most characters in a player's record.
pub const MAX_CHARACTERS: usize = 64;
/// The schema, as an encoded `google.protobuf.FileDescriptorSet`. A message is a `ronin.Envelope`.
pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!("wire/descriptors.binpb");

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
