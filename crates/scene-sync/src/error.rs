//! What can go wrong.

use alloc::string::String;

use tickwire_core::CloseCause;
use tickwire_core::session::Ending;

use crate::MAX_VALUE_LEN;
use crate::schema::MAX_SCHEMA_LEN;

/// Why a method changed nothing, or why the server refused what a client sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SceneError {
    /// The client is not, or is no longer, in the game.
    #[error("the client is not connected")]
    NotConnected,
    /// The client was already accepted.
    #[error("the client was already accepted")]
    AlreadyAccepted,
    /// The entity is gone, or the client in question does not see it.
    #[error("the entity is gone or out of view")]
    UnknownEntity,
    /// The property belongs to another kind than the entity's.
    #[error("the entity is of another kind")]
    WrongKind,
    /// The kind or message is not in the [`Schema`](crate::Schema), or the entity's kind does not
    /// have the property or list the RPC.
    #[error("it is not in the schema, or the entity's kind does not list it in `rpcs(..)`")]
    NotInSchema,
    /// Someone else has authority over the property.
    #[error("someone else has authority over the property")]
    NotAuthority,
    /// The declaration does not let this peer do this.
    #[error("the schema does not let this peer do that")]
    Forbidden,
    /// The RPC needs another method: `request` if it has a reply, `call_to` if it goes to one
    /// client, and `call` otherwise.
    #[error("use `request` for an RPC with a reply, `call_to` for `to = one`, and else `call`")]
    WrongMethod,
    /// A float was infinite or not a number.
    #[error("a float is infinite or not a number")]
    NotFinite,
    /// The value is over [`MAX_VALUE_LEN`], an input is over 255 bytes, or a version 2 client's
    /// schema is over [`MAX_SCHEMA_LEN`].
    #[error(
        "a value is over {MAX_VALUE_LEN} bytes, an input over 255 or a schema over {MAX_SCHEMA_LEN}"
    )]
    TooLarge,
    /// A queue or table is at its limit.
    #[error("a queue or table is at its limit")]
    Full,
    /// Some [`Data`](crate::dynamic::Data) does not have the declared shape: it is of another type,
    /// an integer is out of range, or a field is missing or unknown.
    #[error("the value does not have the declared shape")]
    WrongShape,
    /// `play` was called outside a step that `poll_step` or `step` began, or twice in one on a
    /// client, or the server has no [`step_interval`](crate::ServerConfig::step_interval).
    #[error("call `play` once in each step, on a server with a `step_interval` or its client")]
    NotInStep,
    /// A focus was to follow an entity whose kind is not [located](crate::Server::locate).
    #[error("call `locate` for the kind of the entity that a focus follows")]
    NotLocated,
}

/// Why a request has no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// The other side's game answered with this text.
    #[error("{0}")]
    Failed(String),
    /// No answer came in time. The request may still have been carried out.
    #[error("no reply in time")]
    TimedOut,
    /// The entity was gone, or out of the caller's view, when the request arrived. For a spawn, the
    /// server's game removed or hid it at once.
    #[error("the entity is gone")]
    UnknownEntity,
    /// The caller had no right to ask or was at its limit of entities, or the other side's schema
    /// lacks the RPC or the kind.
    #[error("the server refused")]
    Refused,
    /// The connection ended first.
    #[error("the connection ended")]
    Disconnected,
}

/// Why a connection ended. Both sides report the same reason, if the goodbye gets through.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DisconnectReason {
    /// The client called [`disconnect`](crate::Client::disconnect).
    #[error("the client left")]
    Left,
    /// The server's game refused or removed the client, with this text.
    #[error("refused by the server: {0}")]
    Kicked(String),
    /// The server shut down.
    #[error("the server shut down")]
    ShutDown,
    /// The server is at its limit of clients.
    #[error("the server is full")]
    ServerFull,
    /// The two sides speak different versions of the wire format.
    #[error("client and server speak different versions of the protocol")]
    WrongVersion,
    /// In wire version 1, the two sides declare different kinds, properties, RPCs or messages.
    #[error("client and server have different schemas")]
    WrongSchema,
    /// The client was not accepted in time.
    #[error("the handshake timed out")]
    HandshakeTimeout,
    /// One side heard nothing for too long.
    #[error("nothing was heard for too long")]
    IdleTimeout,
    /// The client fell too far behind with reliable messages, or with its events.
    #[error("the client fell too far behind")]
    Backlog,
    /// The client sent more than the server allows.
    #[error("the client sent too much")]
    Flooding,
    /// A message broke the protocol, in the way that the text says.
    #[error("protocol error: {0}")]
    Protocol(String),
    /// The transport ended the connection, or could not make it.
    #[error(transparent)]
    Transport(CloseCause),
    /// In wire version 2, the two sides' schemas differ in the way that the text says.
    #[error("client and server have different schemas: {0}")]
    IncompatibleSchema(String),
    /// The server [stopped](crate::Server::suspend_all) so that another can take its place.
    #[error("the server stopped for a restart")]
    Restarting,
    /// The server has no seat for a client that came back. Its time is up, it was kicked, or its
    /// ticket is spent or forged. The server does not say which.
    #[error("the session cannot be resumed")]
    NotResumable,
}

impl DisconnectReason {
    /// Whether neither side meant the session to end, so that it may be resumed.
    pub(crate) fn is_interruption(&self) -> bool {
        use CloseCause::{TooLarge, Untrusted, WrongProtocol};
        match self {
            Self::Transport(cause) => !matches!(cause, TooLarge | Untrusted | WrongProtocol),
            Self::HandshakeTimeout | Self::IdleTimeout | Self::Restarting => true,
            _ => false,
        }
    }

    pub(crate) fn ending(&self) -> Ending {
        match *self {
            Self::Left => Ending::Left,
            Self::Kicked(_) => Ending::Kicked,
            Self::ShutDown | Self::Restarting => Ending::ShutDown,
            Self::NotResumable => Ending::Refused,
            Self::ServerFull => Ending::Full,
            Self::WrongVersion | Self::WrongSchema | Self::IncompatibleSchema(_) => Ending::Refused,
            Self::HandshakeTimeout | Self::IdleTimeout => Ending::TimedOut,
            Self::Backlog => Ending::Backlog,
            Self::Flooding => Ending::Flooding,
            Self::Protocol(_) => Ending::Protocol,
            Self::Transport(cause) => Ending::Transport(cause),
        }
    }
}

/// What is wrong with some bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// They end too soon.
    #[error("the message is cut short")]
    Truncated,
    /// They go on after the end.
    #[error("bytes follow the end of the message")]
    TrailingBytes,
    /// A message or a record starts with this byte, which means nothing.
    #[error("unknown type {0:#04x}")]
    UnknownType(u8),
    /// A number is out of range, or is written in more bytes than it needs.
    #[error("a number is out of range or padded")]
    BadNumber,
    /// A value is not one that its type can have.
    #[error("a value does not fit its type")]
    BadValue,
    /// A value or a table is over its limit.
    #[error("a value or table is too large")]
    TooLarge,
    /// They name a kind, property, RPC or message that the schema lacks.
    #[error("the schema has no such kind, property, RPC or message")]
    NotInSchema,
    /// They are well formed, but this side may not send them now.
    #[error("the message is out of place")]
    Unexpected,
}
