use alloc::string::String;
use core::time::Duration;

use arena_packets::{PacketType, Reason};
use bytes::Bytes;
use lobby_flow::room;
use tickwire_core::CloseCause;

use crate::{ClientId, Kill, Particle, PeerError, ShotReport, VoiceFrame};

/// Where a [`Client`](crate::Client) is in its session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClientState {
    /// Before `connect`, and after the end.
    Disconnected,
    /// Waiting for the connection, or for the answer to its join.
    Joining,
    /// In the room.
    Joined,
}

/// What a [`Client`](crate::Client) tells its game.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ClientEvent {
    /// The server let it in. The room's events follow.
    #[non_exhaustive]
    Joined {
        /// The number by which the room and later events name this player.
        client: ClientId,
        /// The player's entity in the snapshots.
        entity_id: u32,
    },
    /// The room changed.
    Room(room::Event<ClientId>),
    /// [`Client::snapshot`](crate::Client::snapshot) has a new one, of this tick. If several came
    /// between polls, there is one event, for the newest. It may overtake the start of its match.
    Snapshot(u32),
    /// A player died.
    Kill(Kill),
    /// An effect to show.
    Particle(Particle),
    /// How the server judged one of this player's shots.
    ShotReport(ShotReport),
    /// A chat message, this player's own included.
    #[non_exhaustive]
    Chat {
        /// The player who wrote it. The server fills this in, so it cannot be forged.
        sender: ClientId,
        /// Another's text: escape it before showing it.
        text: String,
    },
    /// Another player spoke.
    Voice(VoiceFrame),
    /// Another player started or stopped talking.
    #[non_exhaustive]
    Talking {
        /// The player who started or stopped talking.
        speaker: ClientId,
        /// True when the player starts, and false when the player stops.
        is_talking: bool,
    },
    /// One of the game's own packets.
    #[non_exhaustive]
    Game {
        /// Its first byte, from 192 to 255. The game gives these numbers their meanings.
        packet_type: PacketType,
        /// All that follows the first byte, in whatever format the game chooses.
        body: Bytes,
    },
    /// A ping came back after this long.
    RoundTrip(Duration),
    /// A packet was dropped.
    Error(PeerError),
    /// The session is over. This is the last event.
    Disconnected {
        /// What ended the session, or kept it from starting.
        reason: ClientDisconnectReason,
    },
}

/// Why a [`Client`](crate::Client)'s session ended. Escape a server's message before showing it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ClientDisconnectReason {
    /// The game called [`Client::disconnect`](crate::Client::disconnect).
    #[error("left the game")]
    Left,
    /// The server refused the join.
    #[error("refused: {message}")]
    Refused {
        /// The cause as a number, for the game's code to act on.
        reason: Reason,
        /// The cause in the server's own words: escape it before showing it.
        message: String,
    },
    /// The server ended the session, and said why.
    #[error("ended by the server: {message}")]
    Dismissed {
        /// The cause as a number, for the game's code to act on.
        reason: Reason,
        /// The cause in the server's own words: escape it before showing it.
        message: String,
    },
    /// The dial failed, or the connection ended with no reason given.
    #[error(transparent)]
    Transport(CloseCause),
    /// The join was not answered in time.
    #[error("no answer to the join")]
    HandshakeTimeout,
    /// The server was silent for too long.
    #[error("the server went silent")]
    IdleTimeout,
    /// A reliable message came while too many events were waiting to be polled.
    #[error("too many events were waiting")]
    Backlog,
}
