use alloc::string::String;

use arena_packets::{PacketType, Reason};
use bytes::Bytes;
use lobby_flow::room;
use tickwire_core::{CloseCause, Peer};

use super::Shot;
use crate::{ClientId, InputBytes, PeerError, VoiceFrame};

/// What a [`Server`](crate::Server) tells its game.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ServerEvent {
    /// A player got in.
    #[non_exhaustive]
    Joined {
        /// The connection.
        peer: Peer,
        /// The player's number.
        client: ClientId,
        /// The lowest number from 1 that no other player has: use it as a slot in the snapshot.
        entity_id: u32,
        /// The player's own text: escape it before showing it.
        name: String,
    },
    /// The room changed. Every player is told.
    Room(room::Event<ClientId>),
    /// A player's input. Within a match each tick comes at most once, and in order.
    #[non_exhaustive]
    Input {
        /// Whose.
        client: ClientId,
        /// The client's own count.
        tick: u32,
        /// The snapshot that it says it was showing. See [`Server::rewind`](crate::Server::rewind).
        view_tick: u32,
        /// The game's bytes.
        input: InputBytes,
    },
    /// A shot's intent met its input, whose event came earlier.
    Shot(Shot),
    /// A player's chat message, which has gone to everyone.
    #[non_exhaustive]
    Chat {
        /// Whose.
        client: ClientId,
        /// The player's own text: escape it before showing it.
        text: String,
    },
    /// A player spoke. Name the listeners with [`relay_voice`](crate::Server::relay_voice).
    Voice(VoiceFrame),
    /// The host player started or stopped diagnostics. They also stop when the room empties.
    Recording(bool),
    /// One of the game's own packets.
    #[non_exhaustive]
    Game {
        /// Whose.
        client: ClientId,
        /// 192 to 255.
        packet_type: PacketType,
        /// The game's bytes.
        body: Bytes,
    },
    /// A packet was dropped.
    #[non_exhaustive]
    Error {
        /// Whose.
        peer: Peer,
        /// Why.
        error: PeerError,
    },
    /// A connection is over. Each ends with exactly one of these, whether or not it joined.
    #[non_exhaustive]
    Disconnected {
        /// The connection.
        peer: Peer,
        /// The player's number, if it had joined.
        client: Option<ClientId>,
        /// Why.
        reason: ServerDisconnectReason,
    },
}

/// Why a connection to a [`Server`](crate::Server) ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ServerDisconnectReason {
    /// The client left, or the transport failed.
    #[error(transparent)]
    Transport(CloseCause),
    /// The room refused the player.
    #[error("refused: {0}")]
    Refused(room::JoinError),
    /// The client speaks another version.
    #[error("version {0} is not supported")]
    WrongVersion(u8),
    /// It did not join in time.
    #[error("did not join in time")]
    HandshakeTimeout,
    /// Too many other connections had not joined.
    #[error("too many connections are waiting to join")]
    Busy,
    /// It was silent for too long.
    #[error("silent for too long")]
    IdleTimeout,
    /// It did not take its reliable messages, and their queue filled.
    #[error("too slow to take its messages")]
    Backlog,
    /// It passed [`message_rate`](crate::ServerConfig::message_rate), or sent a reliable message
    /// while too many of its events were waiting to be polled.
    #[error("sent too much at once")]
    Flooding,
    /// See [`Server::kick`](crate::Server::kick).
    #[error("kicked")]
    Kicked,
    /// See [`Server::shut_down`](crate::Server::shut_down).
    #[error("the server is shutting down")]
    ShutDown,
}

impl ServerDisconnectReason {
    /// Its number in JOIN_FAILED or GOODBYE, if the client is told.
    pub(super) fn on_the_wire(self) -> Option<Reason> {
        Some(match self {
            Self::Refused(room::JoinError::NameTaken) => Reason::NAME_TAKEN,
            Self::Refused(room::JoinError::NameInvalid { .. }) => Reason::NAME_INVALID,
            Self::Refused(room::JoinError::MatchRunning) => Reason::MATCH_RUNNING,
            Self::Refused(_) | Self::Busy => Reason::FULL,
            Self::WrongVersion(_) => Reason::WRONG_VERSION,
            Self::IdleTimeout => Reason::IDLE,
            Self::Flooding => Reason::FLOODING,
            Self::Kicked => Reason::KICKED,
            Self::ShutDown => Reason::SHUT_DOWN,
            Self::Transport(_) | Self::HandshakeTimeout | Self::Backlog => return None,
        })
    }
}
