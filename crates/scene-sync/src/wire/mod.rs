//! The messages themselves, for tools that read or write them. A game needs nothing from here.
//!
//! `docs/scene-wire.md` describes the format. Values are left as bytes, so only the
//! [`Unpacker`] needs a schema.

mod paced;
mod packet;
mod primitives;
mod record;
mod time;

pub use self::paced::PacedInput;
pub use self::packet::Packet;
pub(crate) use self::primitives::{Take, put_varint};
pub use self::record::{Record, Update};
pub use self::time::{TIME_UNIT_MICROS, put_prefix, take_prefix};
pub use crate::packed::{Unpacked, Unpacker, apply_patch};
pub use crate::value::Reader;

/// The version that a client's hello names, unless it has [`v2`](crate::ClientConfig::v2) settings.
pub const VERSION: u8 = 1;
pub(crate) const VERSION_2: u8 = 2;
/// In version 2, the `schema` in the hello of a client that has none.
pub(crate) const NO_SCHEMA: u64 = 0;

/// The secret with which a client resumes its session.
pub type Token = [u8; 16];
/// The most bytes in the name of a [room](crate::ServerConfig::room).
pub(crate) const MAX_ROOM_LEN: usize = 255;

/// The most bytes of text in a goodbye or a failed reply.
const MAX_TEXT_LEN: usize = 1024;

/// Cuts a reason to the length that the wire allows.
pub(crate) fn shorten(text: &str) -> &str {
    let end = (0..=MAX_TEXT_LEN.min(text.len())).rfind(|&end| text.is_char_boundary(end));
    &text[..end.unwrap_or(0)]
}
