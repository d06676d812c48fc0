use core::time::Duration;

use rtype_packets::{Message, RejectReason};

use crate::{Entity, PeerError};

/// Where a [`Client`](crate::Client) is in its session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClientState {
    /// It has no session.
    Disconnected,
    /// It waits for LOGIN_OK.
    LoggingIn,
    /// It has a seat.
    Playing,
}

/// What a [`Client`](crate::Client) reports.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ClientEvent {
    /// It has a seat. Events about the game come only after this one.
    LoggedIn(Login),
    /// An entity appeared. Its id is not that of a live one.
    Spawned(Entity),
    /// A live entity is somewhere else.
    Moved(Entity),
    /// A live entity is gone, or an explosion has expired.
    Died(Entity),
    /// The team's score changed.
    Score(u32),
    /// Any other message: a game event, a boss, or the health or shield of a live entity.
    Message(Message),
    /// A datagram from the server was wrong. The session goes on.
    Error(PeerError),
    /// The session is over, or the login failed. It is the session's last event.
    Disconnected {
        /// What ended the session, or kept it from starting.
        reason: ClientDisconnectReason,
    },
}

/// The server's first answer to a login.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Login {
    /// Also the entity id of the player's ship.
    pub player_id: u32,
    /// The width of the playing field, in pixels.
    pub map_width: u16,
    /// The height of the playing field, in pixels.
    pub map_height: u16,
    /// How long the answer took, if exactly one LOGIN was sent.
    pub round_trip: Option<Duration>,
}

/// Why a client's session ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ClientDisconnectReason {
    /// The application called [`Client::disconnect`](crate::Client::disconnect).
    #[error("left the game")]
    Left,
    /// The server refused the login.
    #[error("login rejected: {0}")]
    Rejected(RejectReason),
    /// No answer came. A full server of the documented dialect looks the same.
    #[error("no answer to the login")]
    HandshakeTimeout,
    /// The server fell silent.
    #[error("the server fell silent")]
    IdleTimeout,
    /// The server kicked the player, or shut down. The original server never says so.
    #[error("the server ended the session")]
    ClosedByServer,
}

/// Why [`Client::connect`](crate::Client::connect) did nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// The client has a session.
    #[error("already connected: disconnect first")]
    AlreadyConnected,
    /// Too much from earlier sessions is waiting to be polled.
    #[error("the client's queues are full: poll it first")]
    QueueFull,
}

/// Why a client did not send a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// The client has no seat, or only observes.
    #[error("not logged in")]
    NotLoggedIn,
    /// 1,024 datagrams are waiting to be sent.
    #[error("the send queue is full")]
    QueueFull,
}
