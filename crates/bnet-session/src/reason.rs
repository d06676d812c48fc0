use alloc::string::String;
use core::fmt;

use bnet_frame::{FrameError, FrameSplitter};
use tickwire_core::CloseCause;
use tickwire_core::session::Ending;

/// Why a connection ended, at either end.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DisconnectReason {
    /// The client's own application left, at once or by the logout countdown.
    #[error("logged out")]
    Logout,
    /// The client's dial failed.
    #[error("could not connect: {0}")]
    ConnectFailed(CloseCause),
    /// The transport closed with no reason given. At the zone, this is also how a client leaves.
    #[error("{0}")]
    Transport(CloseCause),
    /// The zone ended it, and gave this reason. It may hold the zone's own text.
    #[error("disconnected by the zone: {0}")]
    Zone(Reason),
    /// The stream ended inside a frame, or the zone sent a frame that is too large.
    #[error("{0}")]
    Framing(FrameError),
    /// The client heard nothing from the zone for its idle timeout.
    #[error("the zone fell silent")]
    IdleTimeout,
    /// Too much waited to be read: by the client (at the zone), or by the application (at the client).
    #[error("too much was left unread")]
    Backlog,
}

impl DisconnectReason {
    /// What it means that the transport closed, given what had been received.
    pub(crate) fn of_close(cause: CloseCause, received: &FrameSplitter) -> Self {
        match received.finish() {
            Err(error) if cause == CloseCause::Finished => Self::Framing(error),
            _ => Self::Transport(cause),
        }
    }

    pub(crate) fn ending(&self) -> Ending {
        match self {
            Self::Logout => Ending::Left,
            Self::ConnectFailed(cause) | Self::Transport(cause) => Ending::Transport(*cause),
            Self::Framing(_) => Ending::Protocol,
            Self::IdleTimeout => Ending::TimedOut,
            Self::Backlog => Ending::Backlog,
            Self::Zone(reason) => match reason {
                Reason::ProtocolMismatch | Reason::AuthFailed | Reason::ServerNotReady => {
                    Ending::Refused
                }
                Reason::OtherConnection => Ending::Replaced,
                Reason::IdleTimeout => Ending::TimedOut,
                Reason::UnknownMessage => Ending::Protocol,
                Reason::RateLimited | Reason::InboxOverflow => Ending::Flooding,
                Reason::GmKick | Reason::Banned | Reason::Recovered => Ending::Kicked,
                Reason::ServerFull | Reason::TooManyConnections => Ending::Full,
                Reason::ServerShutdown => Ending::ShutDown,
                Reason::InternalServerError(_) | Reason::Other(_) => Ending::Other,
            },
        }
    }
}

const INTERNAL_SERVER_ERROR: &str = "INTERNAL_SERVER_ERROR:";

macro_rules! reasons {
    ($($(#[$doc:meta])* $variant:ident = $text:literal,)*) => {
        /// The reason in a zone's `disconnected` message. It displays as its text on the wire, and
        /// is made from that with `From`.
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Reason {
            $($(#[$doc])* $variant,)*
            /// A frame was too long or not valid protobuf, or the zone failed. It holds an id to
            /// look for in the zone's log.
            InternalServerError(String),
            /// Any other text, as the zone sent it.
            Other(String),
        }

        impl From<&str> for Reason {
            fn from(text: &str) -> Self {
                match text {
                    $($text => Self::$variant,)*
                    _ => match text.strip_prefix(INTERNAL_SERVER_ERROR) {
                        Some(id) => Self::InternalServerError(id.into()),
                        None => Self::Other(text.into()),
                    },
                }
            }
        }

        impl fmt::Display for Reason {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$variant => f.write_str($text),)*
                    Self::InternalServerError(id) => write!(f, "{INTERNAL_SERVER_ERROR}{id}"),
                    Self::Other(text) => f.write_str(text),
                }
            }
        }
    };
}

reasons! {
    /// The client announced another protocol version. Trying again will not help.
    ProtocolMismatch = "PROTOCOL_MISMATCH",
    /// A bad token, another first message, or no authentication in time.
    AuthFailed = "AUTH_FAILED",
    /// The token was good, and is spent, but the zone is still loading.
    ServerNotReady = "SERVER_NOT_READY",
    /// The account authenticated again, on another connection.
    OtherConnection = "OTHER_CONNECTION",
    /// The client sent nothing for too long.
    IdleTimeout = "IDLE_TIMEOUT",
    /// An empty envelope, an unknown or zone-only case, or a second authentication.
    UnknownMessage = "UNKNOWN_MESSAGE",
    /// The client sent messages too fast.
    RateLimited = "RATE_LIMITED",
    /// Too many of the client's messages awaited handling.
    InboxOverflow = "INBOX_OVERFLOW",
    /// A game master removed the player.
    GmKick = "GM_KICK",
    /// The account is banned.
    Banned = "BANNED",
    /// The account was recovered by its owner.
    Recovered = "RECOVERED",
    /// The zone has all the clients that it takes. Only tickwire's zone says this.
    ServerFull = "SERVER_FULL",
    /// The address has all the connections that it may. Only tickwire's zone says this.
    TooManyConnections = "TOO_MANY_CONNECTIONS",
    /// The zone is stopping. Only tickwire's zone says this.
    ServerShutdown = "SERVER_SHUTDOWN",
}
