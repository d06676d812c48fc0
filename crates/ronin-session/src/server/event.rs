use alloc::string::String;
use alloc::vec::Vec;
use core::net::SocketAddr;

use tickwire_core::Peer;

use crate::{BattleId, Character, CharacterId, Credentials, DisconnectReason, PlayerId, Reason};

/// What a lobby [`Server`](crate::Server) tells its host.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ServerEvent {
    /// A connection was taken. One that is turned away at a limit has no events.
    Connected {
        /// Which.
        peer: Peer,
    },
    /// Work for the store. [Answer](crate::Server::answer) each once, in any order, even if the
    /// connection has since ended.
    Ask {
        /// What the answer names.
        request: RequestId,
        /// What to do.
        query: Query,
    },
    /// A player is in the lobby.
    LoggedIn {
        /// On which connection.
        peer: Peer,
        /// Who.
        player: PlayerId,
        /// Text from the store: escape it before showing it.
        name: String,
    },
    /// Both players were sent a BeginBattle. It comes again if the roles are swapped.
    BattleBegan {
        /// Which.
        battle: BattleId,
        /// Who hosts.
        host: PlayerId,
        /// Who dials.
        guest: PlayerId,
    },
    /// The battle's players are free again.
    BattleEnded {
        /// Which.
        battle: BattleId,
        /// How.
        reason: Reason,
    },
    /// A death is in the store.
    CharacterDied {
        /// Whose.
        player: PlayerId,
        /// Which.
        character: CharacterId,
    },
    /// The last event about a connection.
    Disconnected {
        /// Which.
        peer: Peer,
        /// Who, if it came to `LoggedIn`.
        player: Option<PlayerId>,
        /// Why.
        reason: DisconnectReason,
    },
}

/// Joins an [`Answer`] to its [`Query`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub(super) u64);

/// What the lobby asks of its store. Closed, since every store must answer every query.
///
/// A player has at most one checkout or write unanswered, so they need no ordering or locking.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Query {
    /// Who is this? Answer [`Answer::Identified`].
    CheckCredentials {
        /// Within the limits on names and passwords.
        credentials: Credentials,
        /// For limiting failed attempts.
        from: SocketAddr,
    },
    /// Read this player's record. Answer [`Answer::CheckedOut`]. Mark nothing in the database: the
    /// hold on a player lives in the lobby's memory, so a crash locks nobody out.
    CheckOut(PlayerId),
    /// Store these characters, all or none. They are only those that changed, so leave the player's
    /// others alone. Answer [`Answer::Written`] once they would survive a crash.
    Write(PlayerId, Vec<Character>),
}

/// What the store made of a [`Query`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// The credentials are this player's.
    Identified(PlayerId),
    /// The player's record.
    CheckedOut {
        /// Up to [`MAX_NAME_LEN`](crate::MAX_NAME_LEN) bytes, as are the characters' names.
        name: String,
        /// Up to [`MAX_CHARACTERS`](crate::MAX_CHARACTERS).
        characters: Vec<Character>,
    },
    /// The write is durable.
    Written,
    /// Answers any query. Whoever waits is told the reason.
    Refused(Reason),
}

/// Why an [`Answer`] was not taken. The request, if there is one, is still open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AnswerError {
    /// It was answered already.
    #[error("no such request is open")]
    UnknownRequest,
    /// The answer is for another kind of query.
    #[error("the answer does not fit the query")]
    WrongKind,
    /// A player's id or a refusal's number is 0, a name is too long, or there are too many characters.
    #[error("the answer is outside the protocol's limits")]
    OutOfRange,
}
