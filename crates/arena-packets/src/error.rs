use crate::PacketType;

/// Why some bytes are not a packet, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind} at offset {offset}")]
pub struct DecodeError {
    kind: DecodeErrorKind,
    offset: usize,
}

impl DecodeError {
    /// What is wrong.
    pub const fn kind(&self) -> DecodeErrorKind {
        self.kind
    }

    /// Where the faulty field starts in the packet.
    pub const fn offset(&self) -> usize {
        self.offset
    }
}

/// The cause of a [`DecodeError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeErrorKind {
    /// The packet ends inside a field.
    #[error("packet cut short")]
    Truncated,
    /// Bytes follow the last field.
    #[error("unexpected bytes after the end")]
    TrailingBytes,
    /// No packet has this type. Skip it: a later release may know it.
    #[error("unknown packet type {0}")]
    UnknownType(u8),
    /// Text is not UTF-8.
    #[error("text that is not UTF-8")]
    NotUtf8,
    /// A chat message or a voice frame is over its limit.
    #[error("field over its limit of {limit} bytes")]
    TooLong {
        /// The most that the format has room for in this field.
        limit: usize,
    },
    /// A discovery request's padding is not all zeros.
    #[error("padding that is not zero")]
    BadPadding,
}

impl DecodeErrorKind {
    pub(crate) const fn at(self, offset: usize) -> DecodeError {
        DecodeError { kind: self, offset }
    }
}

/// Why a packet cannot be written. Nothing was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EncodeError {
    /// Text, bytes or a list are longer than the format allows.
    #[error("a length of {len} is over the limit of {limit}")]
    TooLong {
        /// The bytes or items given.
        len: usize,
        /// The most that the format has room for in this field.
        limit: usize,
    },
    /// A discovery request would be shorter than the protocol allows.
    #[error("a discovery request needs at least 72 bytes of padding")]
    TooLittlePadding,
    /// A game's packet has a type below 192.
    #[error("type {} is not one of the game's own, which are 192 to 255", .0.0)]
    NotAGameType(PacketType),
}
