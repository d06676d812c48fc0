use arena_packets::{DecodeError, EncodeError, PacketType};
use lobby_flow::room::{self, Phase};

use crate::ClientId;

/// Something wrong with a packet from the other end. It changed nothing, and the session goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PeerError {
    /// It does not decode, or its type is unknown.
    #[error(transparent)]
    Malformed(#[from] DecodeError),
    /// It is a delta or a part that cannot be applied.
    #[error("bad snapshot: {0}")]
    BadSnapshot(#[from] delta_rle::DecodeError),
    /// This end never takes that type, or the client did not ask for that extension.
    #[error("{0} is not expected from this peer")]
    Unexpected(PacketType),
    /// It came before the join. An unreliable packet can, through nobody's fault.
    #[error("{0} before joining")]
    NotJoined(PacketType),
    /// It belongs to a join, and came after it.
    #[error("{0} after joining")]
    AlreadyJoined(PacketType),
    /// The room's phase or rules, or who sent it, do not allow it. It may have crossed a change.
    #[error("{0} refused: {1}")]
    Refused(PacketType, room::Error),
    /// The peer sends this type too fast.
    #[error("too many of {0}")]
    RateLimited(PacketType),
    /// It is one of the game's own, or a particle, with over 60,000 of the game's bytes.
    #[error("{0} is too long")]
    TooLong(PacketType),
    /// The host asked for diagnostics, which this server does not allow.
    #[error("diagnostics are not allowed")]
    DiagnosticsOff,
    /// It names a phase that this release does not know.
    #[error("unknown phase {0}")]
    UnknownPhase(u8),
}

/// Why [`Client::connect`](crate::Client::connect) did nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// The name is empty or too long.
    #[error("a name must have 1 to 32 bytes")]
    NameInvalid,
    /// A client serves one connection. Make a new one to join again.
    #[error("this client has already been used")]
    AlreadyUsed,
}

/// Why a call to a client or a server did nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// The client has not joined, or its session is over.
    #[error("not in a session")]
    NotJoined,
    /// No player has this id.
    #[error("no client {0}")]
    UnknownClient(ClientId),
    /// It cannot be done in the phase that the room is in.
    #[error("not possible in the {0} phase")]
    WrongPhase(Phase),
    /// Only the host may do this.
    #[error("only the host may do that")]
    NotHost,
    /// The tick is not after the last one.
    #[error("tick {0} is not after the last one")]
    OutOfOrder(u32),
    /// The packet cannot be written.
    #[error(transparent)]
    Encode(#[from] EncodeError),
    /// The server would drop this message for coming too soon.
    #[error("too many messages; wait a moment")]
    RateLimited,
    /// Too many reliable bytes are waiting for the link.
    #[error("the send queue is full")]
    QueueFull,
}

impl SendError {
    pub(crate) fn check_len(len: usize, limit: usize) -> Result<(), Self> {
        if len > limit { Err(EncodeError::TooLong { len, limit }.into()) } else { Ok(()) }
    }
}
