use bytes::Bytes;
use tickwire_core::Peer;

use crate::{
    Call, Change, ClientId, DisconnectReason, EntityId, Message, Reply, SceneError, Snapshot,
};

/// What a [`Server`](super::Server) tells its game.
///
/// A client's writes, spawns and departure take effect as their events are polled, so the scene is
/// never ahead of what the game has seen.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ServerEvent {
    /// A client whose schema fits, or that will learn it, asks to join. Answer with [`accept`](super::Server::accept)
    /// or [`kick`](super::Server::kick). One `Disconnected` follows, sooner or later.
    Hello {
        /// Its id from now on.
        client: ClientId,
        /// The game's own bytes, such as a name or a token.
        credentials: Bytes,
    },
    /// A client wrote a property over which it has authority. Nobody else hears of it before the
    /// next tick, or a call that must follow it, so there is time to
    /// [`correct`](super::Server::correct) it.
    Changed {
        /// Who.
        client: ClientId,
        /// What.
        change: Change,
    },
    /// A client spawned an entity, and chose all its values.
    Spawned(Snapshot),
    /// An entity is gone because a client despawned it or left. Children come before their parent.
    Despawned(Snapshot),
    /// An RPC for the server, or for an entity that the server owns.
    Call(Call),
    /// The outcome of a [`request`](super::Server::request).
    Reply(Reply),
    /// One of the game's own messages.
    Message {
        /// From whom.
        client: ClientId,
        /// What.
        message: Message,
    },
    /// A client did what it has no right to, and nothing changed. An honest client does so too,
    /// until it hears of a handover.
    Refused {
        /// Who.
        client: ClientId,
        /// The entity, unless it was a spawn.
        entity: Option<EntityId>,
        /// Why.
        error: SceneError,
    },
    /// A client is gone. Its entities have despawned or passed to the server.
    Disconnected {
        /// Who.
        client: ClientId,
        /// Its connection.
        peer: Peer,
        /// Why.
        reason: DisconnectReason,
    },
    /// A connection ended before it came to `Hello`.
    Rejected {
        /// Which.
        peer: Peer,
        /// Why.
        reason: DisconnectReason,
    },
    /// A client's connection has broken, and it may [resume](super::ServerConfig::resume). It keeps
    /// its id and its entities. `Resumed` or `Disconnected` follows.
    Suspended {
        /// The client, which is no longer among the [`clients`](super::Server::clients).
        client: ClientId,
        /// The connection that has ended.
        peer: Peer,
        /// Why that ended.
        reason: DisconnectReason,
    },
    /// A suspended client is back, and is about to be sent what it may see. The calls and messages
    /// that it missed are not sent again.
    Resumed {
        /// The client, under the id that it had.
        client: ClientId,
        /// Its new connection.
        peer: Peer,
    },
}
