//! What the sessions of every protocol share, for code that is to work with any of them.
//!
//! ```
//! use tickwire_core::Instant;
//! use tickwire_core::session::SessionServer;
//!
//! /// Empties a server of any protocol, and says why each session ended.
//! fn clear<S: SessionServer>(server: &mut S, now: Instant) {
//!     for (_player, peer) in server.members().collect::<Vec<_>>() {
//!         server.kick_peer(now, peer);
//!     }
//!     while let Some(event) = server.poll_event() {
//!         if let Some((peer, ending)) = S::ended(&event) {
//!             println!("{peer}: {ending}");
//!         }
//!     }
//! }
//! ```
//!
//! A program for one protocol needs none of this. Its machine's own methods and events say more.

use core::fmt::Debug;

use crate::{CloseCause, Instant, Machine, Peer};

/// A machine that keeps a session with each of many players.
pub trait SessionServer: Machine {
    /// The protocol's name for a player who is in.
    type Member: Copy + Ord + Debug;

    /// The players who are in, each with its peer, in order. This runs ahead of unpolled events.
    fn members(&self) -> impl Iterator<Item = (Self::Member, Peer)>;

    /// How many [`members`](Self::members) there are, with no need to look at each.
    fn member_count(&self) -> usize;

    /// Ends a peer's session as [`Ending::Kicked`], whether or not it has got in. It says whether
    /// there was one. Keep polling, for the event and the goodbye.
    fn kick_peer(&mut self, now: Instant, peer: Peer) -> bool;

    /// Ends every session as [`Ending::ShutDown`], and admits no more. Keep polling.
    fn shut_down(&mut self, now: Instant);

    /// Whose session this event ends, and why, if it is the last about a peer.
    fn ended(event: &Self::Event) -> Option<(Peer, Ending)>;
}

/// A machine that keeps one player's session with a server.
pub trait SessionClient: Machine {
    /// Whether the server has let it in, and the session has not ended.
    fn is_member(&self) -> bool;

    /// Ends the session as [`Ending::Left`], if there is one. Keep polling, for the goodbye.
    fn disconnect(&mut self, now: Instant);

    /// Why the session ended, if this event is its last.
    fn ended(event: &Self::Event) -> Option<Ending>;
}

/// Why a session ended, in terms that fit every protocol. The event itself has the details.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Ending {
    /// The client chose to go.
    #[error("left")]
    Left,
    /// The server's game removed the player.
    #[error("kicked")]
    Kicked,
    /// The server shut down.
    #[error("the server shut down")]
    ShutDown,
    /// The server had no room, for another player or another connection.
    #[error("the server is full")]
    Full,
    /// The server would not let the player in, for its credentials, name or version, or not now.
    #[error("refused")]
    Refused,
    /// The same player came in on another connection.
    #[error("replaced by another connection")]
    Replaced,
    /// The handshake took too long, or one end fell silent.
    #[error("timed out")]
    TimedOut,
    /// The client sent more than the server allows.
    #[error("sent too much")]
    Flooding,
    /// One end fell too far behind with what it was sent.
    #[error("fell too far behind")]
    Backlog,
    /// One end sent something malformed or out of place.
    #[error("broke the protocol")]
    Protocol,
    /// The transport failed, or closed with no reason given.
    #[error(transparent)]
    Transport(CloseCause),
    /// The reason is none of these, or the protocol does not tell which.
    #[error("ended for another reason")]
    Other,
}
