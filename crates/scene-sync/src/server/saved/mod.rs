//! A scene as bytes that another server can go on from.
//!
//! This is a stored format, which `docs/saved-scenes.md` describes. It holds what the game has made
//! and set, and nothing of how that was being sent. Kinds and properties go by name, and times are
//! durations, so the reader may have another schema and another clock. A change to it takes a new
//! version, and the old ones must still be read.

mod read;
mod write;

use alloc::string::String;

const MAGIC: &[u8; 8] = b"TWSCENE\0";
const VERSION: u16 = 1;
/// The magic, the version and the body's length.
const HEADER_LEN: usize = MAGIC.len() + 2 + 8;
const CHECKSUM_LEN: usize = 32;

/// Who has authority over a saved property.
const AS_DECLARED: u8 = 0;
const SERVER: u8 = 1;
const OWNER: u8 = 2;

/// Why [`Server::restore`](crate::Server::restore) gave no server.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RestoreError {
    /// The bytes do not start as a saved scene does.
    #[error("it is not a saved scene")]
    NotAScene,
    /// A later release wrote it, in this version of the format.
    #[error("it was saved in format {0}, and this release reads up to {VERSION}")]
    Newer(u16),
    /// The bytes end too soon.
    #[error("it is cut short")]
    CutShort,
    /// The bytes have changed since they were saved.
    #[error("it is damaged")]
    Damaged,
    /// The schema cannot hold the saved entities, for the reason that the text gives.
    #[error("it does not fit the schema: {0}")]
    Incompatible(String),
}

impl From<crate::DecodeError> for RestoreError {
    fn from(_: crate::DecodeError) -> Self {
        Self::Damaged
    }
}
