use rtype_packets::{DecodeError, Op};

/// Something wrong with a datagram from the other end. It never ends a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PeerError {
    /// It is not a message of the dialect, and was dropped.
    #[error(transparent)]
    Malformed(#[from] DecodeError),
    /// Only this end sends that message. It was dropped.
    #[error("{0} came from the wrong side")]
    WrongDirection(Op),
    /// A coordinate is NaN or infinite. A move was dropped; a new entity is at (0, 0).
    #[error("the position of entity {entity_id} is not finite")]
    NotFinite {
        /// The entity for which the server gave that position.
        entity_id: u32,
    },
    /// The client's table is full. The new entity was dropped, and not acknowledged.
    #[error("no room for entity {entity_id}")]
    TooManyEntities {
        /// The entity that was left out.
        entity_id: u32,
    },
}
