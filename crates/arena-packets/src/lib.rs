//! The arena shooter's packets, both ways. Decoding borrows from the input, and nothing allocates.
//!
//! ```
//! use arena_packets::{List, Packet};
//!
//! let inputs: [&[u8]; 2] = [b"up", b""];
//! let packet = Packet::Input { tick: 9, view_tick: 4, inputs: List::new(&inputs) };
//!
//! let mut bytes = Vec::new();
//! packet.encode(&mut bytes)?;
//! assert_eq!(bytes, b"\x00\x09\0\0\0\x04\0\0\0\x02\x02up\x00");
//! assert_eq!(Packet::decode(&bytes)?, packet);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A packet is a type byte and little-endian fields. Whatever decodes encodes to the same bytes:
//! numbers that this release has no name for are kept as they are.

#![no_std]
#![forbid(unsafe_code)]

mod error;
mod list;
mod packet;
mod packet_type;
mod values;
mod wire;

pub use error::{DecodeError, DecodeErrorKind, EncodeError};
pub use list::{Item, Iter, List};
pub use packet::Packet;
pub use packet_type::PacketType;
pub use values::{Capsule, Clip, Clips, Features, Part, Phase, Player, Reason, Vec3};

/// The `version` of `JOIN_LOBBY`.
pub const VERSION: u8 = 1;
/// The protocol's name in a QUIC handshake.
pub const ALPN: &str = "tickwire-arena/1";
/// The default port of the game.
pub const GAME_PORT: u16 = 7420;
/// The default port of discovery.
pub const DISCOVERY_PORT: u16 = 7421;
/// The longest name of a player or a server, in bytes.
pub const MAX_NAME_LEN: usize = 32;
/// The longest chat message, in bytes.
pub const MAX_CHAT_LEN: usize = 512;
/// The longest Opus frame, in bytes.
pub const MAX_VOICE_LEN: usize = 1_275;
/// The shortest discovery request, in bytes. No response is longer.
pub const DISCOVERY_REQUEST_LEN: usize = 77;
/// The `countdown_ms` of a lobby with no countdown.
pub const NO_COUNTDOWN: u32 = u32::MAX;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
