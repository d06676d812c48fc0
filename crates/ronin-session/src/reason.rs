use core::fmt;

use tickwire_core::CloseCause;
use tickwire_core::session::Ending;

use crate::wire::schema;

macro_rules! reasons {
    ($($name:ident $text:literal,)*) => {
        /// Why something was refused, or ended.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Reason {
            $(#[doc = concat!("\"", $text, "\"")] $name,)*
            /// A number that this version does not define.
            Unknown(i32),
        }

        impl Reason {
            pub(crate) fn number(self) -> i32 {
                match self {
                    $(Self::$name => schema::Reason::$name as i32,)*
                    Self::Unknown(number) => number,
                }
            }

            pub(crate) fn from_number(number: i32) -> Self {
                match schema::Reason::try_from(number) {
                    $(Ok(schema::Reason::$name) => Self::$name,)*
                    Ok(schema::Reason::None) | Err(_) => Self::Unknown(number),
                }
            }
        }

        impl fmt::Display for Reason {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$name => f.write_str($text),)*
                    Self::Unknown(number) => write!(f, "unknown reason {number}"),
                }
            }
        }
    };
}

reasons! {
    Left "left",
    ShuttingDown "the server is shutting down",
    TimedOut "timed out",
    Malformed "a malformed or misplaced message",
    Flooding "too many messages",
    TooSlow "too slow to take its messages",
    LoggedInElsewhere "logged in elsewhere",
    BadTicket "the ticket is used, or is not for this battle",
    WrongVersion "another version of the protocol",
    BadName "a name is 1 to 32 bytes, with no colon, control character or space at either end",
    BadPassword "a password is 1 to 1024 bytes",
    WrongCredentials "wrong name or password",
    NameTaken "the name is taken",
    TooManyAttempts "too many failed logins",
    Full "the server is full",
    StoreFailed "the database failed or did not answer",
    UnknownPlayer "no such other player",
    PlayerBusy "a player is in a battle",
    AlreadyInvited "already invited",
    TooManyInvitations "too many open invitations",
    InvitationNotOpen "the invitation is no longer valid",
    Accepted "accepted",
    Declined "declined",
    Cancelled "cancelled",
    Expired "expired",
    PlayerLeft "a player logged out",
    Finished "fought to its end",
    Unreachable "the players cannot reach each other",
    Abandoned "a player left the battle",
    NotHost "not the host of a running battle",
    NotInBattle "the character is not in this battle",
    CharacterDead "the character is dead",
    Kicked "kicked",
}

impl Reason {
    /// A field in which zero means that nothing was refused.
    pub(crate) fn refusal(number: i32) -> Option<Self> {
        (number != 0).then(|| Self::from_number(number))
    }
}

/// Why a connection ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DisconnectReason {
    /// This end closed it.
    #[error("{0}")]
    Local(Reason),
    /// The other end closed it, and said why.
    #[error("the other end said: {0}")]
    Remote(Reason),
    /// The transport ended it, or could not make it.
    #[error("{0}")]
    Transport(CloseCause),
}

impl DisconnectReason {
    pub(crate) fn ending(self) -> Ending {
        let reason = match self {
            Self::Local(reason) | Self::Remote(reason) => reason,
            Self::Transport(cause) => return Ending::Transport(cause),
        };
        match reason {
            Reason::Left => Ending::Left,
            Reason::Kicked => Ending::Kicked,
            Reason::ShuttingDown => Ending::ShutDown,
            Reason::Full => Ending::Full,
            Reason::WrongVersion
            | Reason::BadName
            | Reason::BadPassword
            | Reason::WrongCredentials
            | Reason::NameTaken
            | Reason::TooManyAttempts => Ending::Refused,
            Reason::LoggedInElsewhere => Ending::Replaced,
            Reason::TimedOut => Ending::TimedOut,
            Reason::Flooding => Ending::Flooding,
            Reason::TooSlow => Ending::Backlog,
            Reason::Malformed => Ending::Protocol,
            _ => Ending::Other,
        }
    }
}

/// Why a call sent nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// The login is not complete, or the session is over.
    #[error("not logged in")]
    NotLoggedIn,
    /// No such invitation is open, or it is not this player's to answer in this way.
    #[error("no such invitation")]
    NoInvitation,
    /// No battle is at a stage that allows it.
    #[error("not in a running battle")]
    NoBattle,
    /// Only a battle's host may do this.
    #[error("not the battle's host")]
    NotHost,
    /// The bytes are over [`MAX_PAYLOAD_LEN`](crate::MAX_PAYLOAD_LEN).
    #[error("the payload is too long")]
    TooLarge,
    /// Too much is waiting to be sent.
    #[error("the send queue is full")]
    QueueFull,
}
