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
        /// The new connection, which has yet to log in.
        peer: Peer,
    },
    /// Work for the store. [Answer](crate::Server::answer) each once, in any order, even if the
    /// connection has since ended.
    Ask {
        /// What the answer names.
        request: RequestId,
        /// What the store is to check, read or write.
        query: Query,
    },
    /// A player is in the lobby.
    LoggedIn {
        /// The connection that the player logged in on. Name it to kick the player.
        peer: Peer,
        /// The id that the store gave for the player's credentials.
        player: PlayerId,
        /// Text from the store: escape it before showing it.
        name: String,
    },
    /// Both players were sent a BeginBattle. It comes again if the roles are swapped.
    BattleBegan {
        /// The battle's id, which stays the same if the roles are swapped.
        battle: BattleId,
        /// The player who listens, and whose word decides the outcome.
        host: PlayerId,
        /// The player who dials the host.
        guest: PlayerId,
    },
    /// The battle's players are free again.
    BattleEnded {
        /// The id that `BattleBegan` gave.
        battle: BattleId,
        /// How it ended: `Finished`, `Abandoned`, `Unreachable` or `PlayerLeft`.
        reason: Reason,
    },
    /// A death is in the store.
    CharacterDied {
        /// The character's owner, who may have logged out since.
        player: PlayerId,
        /// The character that died. It takes part in no later battle.
        character: CharacterId,
    },
    /// The last event about a connection.
    Disconnected {
        /// The connection that has ended, as `Connected` named it.
        peer: Peer,
        /// Who, if it came to `LoggedIn`.
        player: Option<PlayerId>,
        /// What ended the connection, and which side ended it.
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
        /// The player's characters, up to [`MAX_CHARACTERS`](crate::MAX_CHARACTERS) of them.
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
