use core::time::Duration;

use crate::{Call, Change, ClientId, DisconnectReason, EntityId, Message, Reply, Snapshot};

/// What a [`Client`](super::Client) tells its game.
///
/// Each event carries its values, so a game can keep a copy of the scene from events alone. The
/// client's getters show the newest state, which may be ahead of the events polled so far.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ClientEvent {
    /// The server accepted this client, under this id.
    Connected(ClientId),
    /// An entity was spawned or came into view. Its parent came first.
    Spawned(Snapshot),
    /// An entity was despawned or went out of view. Its children went first.
    Despawned(Snapshot),
    /// Someone else changed a property.
    Changed(Change),
    /// The server overruled a property over which this client has authority.
    Corrected(Change),
    /// This client now has authority over a property, starting from this value.
    Granted(Change),
    /// This client has lost authority over a property, which has this value.
    Revoked(Change),
    /// An entity has a new owner.
    OwnerChanged {
        /// The entity that was handed over.
        entity: EntityId,
        /// Its owner from now on, which may be [`ClientId::SERVER`].
        owner: ClientId,
    },
    /// Someone called an RPC that is for this client, on an entity in its view.
    Call(Call),
    /// The outcome of a [`request`](super::Client::request) or a [`spawn`](super::Client::spawn).
    Reply(Reply),
    /// One of the game's own messages.
    Message(Message),
    /// A round trip was measured.
    RoundTrip(Duration),
    /// The session is over. This is the last event, and the scene stays as it was.
    Disconnected {
        /// What ended the session, or kept it from starting.
        reason: DisconnectReason,
    },
    /// A predicted property has been corrected. Both values are as of the latest step.
    Mispredicted(Change),
    /// The server has spawned an entity that a step predicted. Its `Spawned` follows.
    Matched {
        /// The id that it had, which is now void.
        predicted: EntityId,
        /// The id that it has from now on.
        entity: EntityId,
    },
    /// The server did not spawn an entity that a step predicted.
    Withdrawn(EntityId),
    /// The connection has broken, and the client is trying to [resume](super::ClientConfig::resume).
    /// The scene stays as it was, and nothing can be sent. `Resumed` or `Disconnected` follows.
    Suspended {
        /// Why the connection ended.
        reason: DisconnectReason,
    },
    /// The client is back, under the id that it had. The events since `Suspended` have brought the
    /// scene up to date. The server's clock may have jumped either way.
    Resumed,
    /// The server has moved an entity under another, or under none.
    ParentChanged {
        /// The entity that moved, with its descendants.
        entity: EntityId,
        /// Its parent from now on.
        parent: Option<EntityId>,
    },
}

/// Where a [`Client`](super::Client) is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ClientState {
    /// It waits for the transport, or for the server's verdict.
    Connecting,
    /// It is in the game.
    Connected,
    /// The session is over.
    Disconnected,
    /// Its connection has broken, and it is trying to resume.
    Suspended,
}
