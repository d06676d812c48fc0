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
        /// The client that wrote it, which owns the entity.
        client: ClientId,
        /// The entity and the property, with the new value and the one before.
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
        /// The client that sent it, known from the connection that it came on.
        client: ClientId,
        /// The message, whose type [`Message::get`] checks.
        message: Message,
    },
    /// A client did what it has no right to, and nothing changed. An honest client does so too,
    /// until it hears of a handover.
    Refused {
        /// The client that tried. It stays connected.
        client: ClientId,
        /// The entity, unless it was a spawn.
        entity: Option<EntityId>,
        /// The rule or limit that the attempt broke.
        error: SceneError,
    },
    /// A client is gone. Its entities have despawned or passed to the server.
    Disconnected {
        /// The id that `Hello` gave, which the server's methods now refuse.
        client: ClientId,
        /// The last connection that the client had.
        peer: Peer,
        /// What ended the session.
        reason: DisconnectReason,
    },
    /// A connection ended before it came to `Hello`.
    Rejected {
        /// The connection that has ended. It never had a client's id.
        peer: Peer,
        /// What ended it, such as a schema that does not fit or a full server.
        reason: DisconnectReason,
    },
    /// A client's connection has broken, and it may [resume](super::ServerConfig::resume). It keeps
    /// its id and its entities. `Resumed` or `Disconnected` follows.
    Suspended {
        /// The client, which is no longer among the [`clients`](super::Server::clients).
        client: ClientId,
        /// The connection that has ended.
        peer: Peer,
        /// What broke the connection.
        reason: DisconnectReason,
    },
    /// A suspended client is back, and is about to be sent what it may see. The calls and messages
    /// that it missed are not sent again.
    Resumed {
        /// The client, under the id that it had.
        client: ClientId,
        /// The connection that it came back on, perhaps from another address.
        peer: Peer,
    },
}
