//! The messages of bnet, the Bestia protocol: one protobuf `Envelope` in each frame.
//!
//! ```
//! use bnet_proto::v2::{self, ChatCmsg, Decoded, Message, Mode};
//!
//! let chat = ChatCmsg { text: "hello".into(), mode: Mode::Public.into(), ..Default::default() };
//! let bytes = Message::from(chat).to_bytes();
//!
//! match v2::decode(&bytes)? {
//!     Decoded::Known(Message::ChatCmsg(chat)) => assert_eq!(chat.mode(), Ok(Mode::Public)),
//!     other => panic!("not a chat: {other:?}"),
//! }
//! # Ok::<(), bnet_proto::DecodeError>(())
//! ```
//!
//! The schema is in [`v2`], named for its protocol version. [`v2::batch`] walks the state batches,
//! which are most of the traffic, without allocating. You need neither `protoc` nor prost.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod v2;
mod wire;

use alloc::boxed::Box;
use core::fmt;

use bytes::Bytes;

/// Which end sends a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sender {
    /// The player's end.
    Client,
    /// The server.
    Zone,
}

/// An envelope case or a component that this schema does not have.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unknown {
    /// The protobuf field number that it came under, which tells what it is.
    pub number: u32,
    /// Its value as it was encoded, without the key or length: a whole message, in any bnet schema.
    pub bytes: Bytes,
}

/// Leaves out the bytes, which may be a secret.
impl fmt::Debug for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Unknown {{ number: {}, bytes: <{}> }}", self.number, self.bytes.len())
    }
}

/// A number that an enum of this schema does not have, as a newer peer may send.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("unknown enum number {0}")]
pub struct UnknownValue(pub i32);

/// Bytes that are not a valid envelope. Its text says why, and quotes none of them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct DecodeError(Cause);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
enum Cause {
    #[error("{0}")]
    Owned(Box<prost::DecodeError>),
    #[error("failed to decode Protobuf message: {0}")]
    Borrowed(wire::Malformed),
}

impl DecodeError {
    fn owned(error: prost::DecodeError) -> Self {
        Self(Cause::Owned(Box::new(error)))
    }

    fn borrowed(error: wire::Malformed) -> Self {
        Self(Cause::Borrowed(error))
    }
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
