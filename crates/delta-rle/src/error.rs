/// Why [`encode`](crate::encode) made no delta.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EncodeError {
    /// The format cannot change a snapshot's length. The [compact](crate::compact) one can.
    #[error("the baseline has {baseline} bytes and the new snapshot {new}; they must be as long")]
    LengthMismatch {
        /// How many bytes the older snapshot has.
        baseline: usize,
        /// The new snapshot's length.
        new: usize,
    },
    /// The snapshot is longer than the format's 32-bit counts can reach.
    #[error("a snapshot of {len} bytes is too long for 32-bit counts")]
    TooLarge {
        /// How many bytes the refused snapshot has.
        len: usize,
    },
}

/// What is wrong with a delta or a packet, and where.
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

    /// Where the faulty field starts in the delta or packet.
    pub const fn offset(&self) -> usize {
        self.offset
    }
}

/// The cause of a [`DecodeError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeErrorKind {
    /// The input ends inside a field.
    #[error("input cut short")]
    Truncated,
    /// A skip moves past the end of the snapshot.
    #[error("skip past the end of the snapshot")]
    SkipPastEnd,
    /// Bytes would be written past the end of the snapshot.
    #[error("copy past the end of the snapshot")]
    CopyPastEnd,
    /// The snapshot would be longer than the limit.
    #[error("snapshot over the limit of {limit} bytes")]
    TooLarge {
        /// The limit, in bytes.
        limit: usize,
    },
    /// A variable-length number does not fit in 64 bits.
    #[error("number too long")]
    Overflow,
    /// Bytes follow the last field.
    #[error("unexpected bytes after the end")]
    TrailingBytes,
    /// The packet's type is unknown, or is not one that this end takes.
    #[error("unexpected packet type {0}")]
    UnexpectedType(u8),
    /// A part's header contradicts itself, its data or the packet that it helps to make.
    #[error("inconsistent part")]
    InconsistentPart,
}

impl DecodeErrorKind {
    pub(crate) const fn at(self, offset: usize) -> DecodeError {
        DecodeError { kind: self, offset }
    }
}
