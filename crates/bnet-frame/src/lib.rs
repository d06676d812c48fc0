//! Cuts a byte stream into frames: a big-endian `u32` length, not counting itself, then a payload.
//!
//! ```
//! use std::io::Read;
//! use bnet_frame::{FrameReader, FrameWriter};
//!
//! let mut stream = Vec::new();
//! FrameWriter::default().write(b"hello", &mut stream)?;
//! let mut socket = &stream[..];
//!
//! let mut reader = FrameReader::default();
//! loop {
//!     let count = socket.read(reader.space(16 * 1024))?;
//!     if count == 0 {
//!         break reader.finish()?;
//!     }
//!     reader.filled(count);
//!     while let Some(frame) = reader.next_frame()? {
//!         assert_eq!(frame, b"hello");
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | You have | Use |
//! | --- | --- |
//! | a socket to read from | [`FrameReader`], which lends its buffer to the read |
//! | bytes that someone else read | [`FrameSplitter`], which keeps only an unfinished frame |
//! | tokio-util's `Framed` | `FrameCodec`, with the feature `tokio-util-07` |
//!
//! A length above the limit means that the stream is out of step. All three fail as soon as its
//! prefix is whole, allocate nothing for it, and give the same error from then on.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

#[cfg(feature = "tokio-util-07")]
mod codec;
mod reader;
mod splitter;
mod writer;

#[cfg(feature = "tokio-util-07")]
pub use codec::FrameCodec;
pub use reader::FrameReader;
pub use splitter::FrameSplitter;
pub use writer::FrameWriter;

/// The bytes of length before each payload.
pub const PREFIX_LEN: usize = 4;

/// The longest payload that is accepted by default. No limit counts the prefix.
pub const DEFAULT_LIMIT: usize = 1 << 20;

/// Why bytes could not be read or written as a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FrameError {
    /// A payload is longer than the limit.
    #[error("a frame of {len} bytes is over the limit of {limit}")]
    TooLarge {
        /// The payload's length in bytes, without the prefix.
        len: usize,
        /// The longest payload that is accepted, in bytes.
        limit: usize,
    },
    /// The stream ended inside a frame.
    #[error("the stream ended {received} bytes into a frame")]
    Truncated {
        /// How much of the frame had come, with its prefix.
        received: usize,
    },
}

/// The longest payload, kept low enough that it fits a prefix and that adding one cannot overflow.
#[derive(Clone, Copy, Debug)]
struct Limit(usize);

impl Limit {
    const fn new(limit: usize) -> Self {
        const MOST: usize = u32::MAX as usize - PREFIX_LEN;
        Self(if limit < MOST { limit } else { MOST })
    }

    #[inline]
    fn check(self, len: usize) -> Result<usize, FrameError> {
        if len > self.0 { Err(FrameError::TooLarge { len, limit: self.0 }) } else { Ok(len) }
    }

    /// How long the frame at the start of `bytes` is with its prefix, once the prefix is whole.
    #[inline]
    fn frame_len(self, bytes: &[u8]) -> Result<Option<usize>, FrameError> {
        let Some(prefix) = bytes.first_chunk() else { return Ok(None) };
        Ok(Some(PREFIX_LEN + self.check(u32::from_be_bytes(*prefix) as usize)?))
    }
}

/// The verdict on a stream that ends with `received` bytes of a frame.
fn end_of_stream(received: usize) -> Result<(), FrameError> {
    if received == 0 { Ok(()) } else { Err(FrameError::Truncated { received }) }
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
