use super::Phase;

/// Why [`Room::join`](super::Room::join) refused a player.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum JoinError {
    /// A player with this id is in the room.
    #[error("already in the room")]
    AlreadyJoined,
    /// The name is empty or too long.
    #[error("a name must have 1 to {max} bytes")]
    NameInvalid {
        /// The longest name allowed.
        max: usize,
    },
    /// A match is running, and late joins are off.
    #[error("a match is running")]
    MatchRunning,
    /// Every seat is taken.
    #[error("the room is full")]
    Full,
    /// Another player has exactly this name.
    #[error("the name is taken")]
    NameTaken,
    /// Too many events are waiting to be polled.
    #[error("the room's events are not being polled")]
    Backlog,
}

/// Why a [`Room`](super::Room) refused a command. Nothing changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No player has this id.
    #[error("no such player")]
    UnknownPlayer,
    /// Only the host may do this.
    #[error("only the host may do that")]
    NotHost,
    /// It cannot be done in the phase that the room is in.
    #[error("not possible in the {0} phase")]
    WrongPhase(Phase),
    /// The room has too few players to start.
    #[error("a match needs {needed} players")]
    TooFewPlayers {
        /// The fewest that a match starts with.
        needed: usize,
    },
    /// Somebody is not ready.
    #[error("not everyone is ready")]
    NotAllReady,
    /// Too many events are waiting to be polled.
    #[error("the room's events are not being polled")]
    Backlog,
}
