use rtype_packets::{EncodeError, InputMask, Op, RejectReason, Username};
use tickwire_core::Peer;

use crate::PeerError;

/// What a [`Server`](crate::Server) reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ServerEvent {
    /// A client took a seat. Give it a ship with [`Server::spawn_ship`](crate::Server::spawn_ship).
    Joined {
        /// Its address, which it has yet to prove.
        peer: Peer,
        /// Its id, counted from 1.
        player_id: u32,
        /// The client's own text: escape it before showing it.
        username: Username,
    },
    /// A player took one step. Keep-alives and repeated datagrams are not reported.
    Input {
        /// The address that the datagram came from.
        peer: Peer,
        /// The player who stepped, which is also the entity id of its ship.
        player_id: u32,
        /// At least one key, and no unknown bits.
        input_mask: InputMask,
    },
    /// A datagram from a player was wrong. Its session goes on.
    Error {
        /// The address that the datagram came from.
        peer: Peer,
        /// The player whose seat has that address.
        player_id: u32,
        /// What was wrong with the datagram.
        error: PeerError,
    },
    /// A seat is free again, and its ship has been killed. It is the session's last event.
    Disconnected {
        /// The address that had the seat. It may log in again, as a new player.
        peer: Peer,
        /// The id that `Joined` gave, which the server's methods now refuse.
        player_id: u32,
        /// What ended the session.
        reason: ServerDisconnectReason,
    },
    /// A login was refused, and no session began.
    Rejected {
        /// The address that the LOGIN came from, which is not proven.
        peer: Peer,
        /// `SERVER_FULL`, or `UNKNOWN` once the server has shut down.
        reason: RejectReason,
    },
}

/// Why a server ended a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ServerDisconnectReason {
    /// The client sent DISCONNECT.
    #[error("left the game")]
    Left,
    /// The client never acknowledged LOGIN_OK.
    #[error("did not acknowledge the login")]
    HandshakeTimeout,
    /// The client fell silent.
    #[error("fell silent")]
    IdleTimeout,
    /// The client kept talking, but left a message unacknowledged for the idle timeout.
    #[error("stopped acknowledging")]
    Unacknowledged,
    /// The client was owed too many messages.
    #[error("fell too far behind")]
    Backlog,
    /// The application called [`Server::kick`](crate::Server::kick).
    #[error("kicked")]
    Kicked,
    /// The application called [`Server::shut_down`](crate::Server::shut_down).
    #[error("the server shut down")]
    ShutDown,
}

/// Why a call to a server did nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ServerError {
    /// No seat has this player id. The player may have just left.
    #[error("no player has id {0}")]
    UnknownPlayer(u32),
    /// No live entity has this id.
    #[error("no entity has id {0}")]
    UnknownEntity(u32),
    /// The player's ship is alive.
    #[error("player {0} already has a ship")]
    HasShip(u32),
    /// The table holds [`max_entities`](crate::ServerConfig::max_entities).
    #[error("too many entities")]
    TooManyEntities,
    /// A coordinate is NaN or infinite.
    #[error("the position is not finite")]
    NotFinite,
    /// The message is a client's, or one that the server sends by itself.
    #[error("{0} cannot be broadcast")]
    NotBroadcast(Op),
    /// The dialect has no such message.
    #[error(transparent)]
    Encode(#[from] EncodeError),
}
