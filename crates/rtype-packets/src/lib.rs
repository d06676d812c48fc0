//! R-Type's UDP datagrams, in both dialects, with no allocation.
//!
//! ```
//! use rtype_packets::{Dialect, InputMask, Message, Packet};
//!
//! let input = Message::Input { input_mask: InputMask::RIGHT | InputMask::SHOOT };
//! let datagram = Packet::new(2, input).encode(Dialect::Released)?;
//! assert_eq!(*datagram, [5, 8, 0, 2, 0, 0, 0, 24]);
//!
//! assert_eq!(Packet::decode(Dialect::Released, &datagram)?.message, input);
//! assert!(Packet::decode(Dialect::Documented, &datagram).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A datagram does not say which [`Dialect`] it is in, so every call takes one. Numbers that this
//! crate has no name for, such as a new entity type, pass through unchanged. `rtype-session` has
//! the client and the server.

#![no_std]
#![forbid(unsafe_code)]

mod decode;
mod dialect;
mod encode;
mod message;
mod op;
mod username;
mod values;

pub use decode::{DecodeError, Header};
pub use dialect::{Dialect, UnknownDialect};
pub use encode::{Datagram, EncodeError};
pub use message::{Message, Packet};
pub use op::Op;
pub use username::{Username, UsernameError};
pub use values::{EntityType, InputMask, RejectReason};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
