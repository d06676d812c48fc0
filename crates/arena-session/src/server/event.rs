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
        /// The connection that the player came on.
        peer: Peer,
        /// The number by which the server's methods and later events name this player.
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
        /// The player who sent it, known from the connection that it came on.
        client: ClientId,
        /// The client's own count.
        tick: u32,
        /// The snapshot that it says it was showing. See [`Server::rewind`](crate::Server::rewind).
        view_tick: u32,
        /// The input in the game's own format. The server has not checked it.
        input: InputBytes,
    },
    /// A shot's intent met its input, whose event came earlier.
    Shot(Shot),
    /// A player's chat message, which has gone to everyone.
    #[non_exhaustive]
    Chat {
        /// The player who sent it, known from the connection that it came on.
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
        /// The player who sent it, known from the connection that it came on.
        client: ClientId,
        /// Its first byte, from 192 to 255. The game gives these numbers their meanings.
        packet_type: PacketType,
        /// All that follows the first byte, in whatever format the game chooses.
        body: Bytes,
    },
    /// A packet was dropped.
    #[non_exhaustive]
    Error {
        /// The connection that the packet came on.
        peer: Peer,
        /// What was wrong with the packet.
        error: PeerError,
    },
    /// A connection is over. Each ends with exactly one of these, whether or not it joined.
    #[non_exhaustive]
    Disconnected {
        /// The connection that has ended. Nothing more is heard from it.
        peer: Peer,
        /// The player's number, if it had joined.
        client: Option<ClientId>,
        /// What ended the connection.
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
    /// The game called [`Server::kick`](crate::Server::kick).
    #[error("kicked")]
    Kicked,
    /// The game called [`Server::shut_down`](crate::Server::shut_down).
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
