//! Snapshot deltas.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

mod blocks;
pub mod compact;
mod error;
mod lanes;
mod reader;
mod rle;

pub use error::{DecodeError, DecodeErrorKind, EncodeError};
pub use rle::{apply, decode, encode};

/// The default limit on a snapshot's length: 16 MiB.
pub const DEFAULT_MAX_SNAPSHOT: usize = 16 << 20;
