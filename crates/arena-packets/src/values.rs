//! The values inside packets. Their fields are the wire's, so they cannot grow.

use core::ops::BitOr;

use crate::wire::{Field, Layout, Reader, Rest, Sink, layout};
use crate::{DecodeError, EncodeError};

/// `x`, `y` and `z`. A peer may send any floats, NaN included.
pub type Vec3 = [f32; 3];

/// An animation's state: the five clips that are blended.
pub type Clips = [Clip; 5];

/// One of the clips in an animation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Clip {
    /// The game's number for the clip.
    pub clip_id: u8,
    /// How far it has played, in 65,536ths.
    pub time_ratio: u16,
    /// Its share of the blend, in 255ths.
    pub weight: u8,
}

/// A target's shape, as the server saw it for a shot.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Capsule {
    /// The client id of the player whose shape this is.
    pub target: u16,
    /// One end of its axis.
    pub a: Vec3,
    /// The other end of its axis.
    pub b: Vec3,
    /// How far the shape reaches from its axis, in the same units as `a` and `b`.
    pub radius: f32,
}

/// A player in the lobby.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Player<'a> {
    /// The server's number for the player.
    pub client_id: u16,
    /// A set of the bits [`READY`](Self::READY) and [`HOST`](Self::HOST).
    pub flags: u8,
    /// The player's own text.
    pub name: &'a str,
}

impl Player<'_> {
    /// The flag of a player who is ready.
    pub const READY: u8 = 1;
    /// The flag of the host.
    pub const HOST: u8 = 2;
}

/// A piece of a keyframe or delta packet that was too large for a datagram.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Part<'a> {
    /// The whole packet's type.
    pub packet_type: u8,
    /// The tick of the snapshot that the whole packet carries.
    pub tick: u32,
    /// Its baseline; for a keyframe, its own tick.
    pub from_tick: u32,
    /// The whole packet's length in bytes, with its type byte.
    pub len: u32,
    /// The length of every piece but the last.
    pub part_len: u16,
    /// Which piece this is, from 0.
    pub index: u32,
    /// The whole packet's bytes from `index × part_len` on.
    pub data: &'a [u8],
}

/// The extensions that a client asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features(pub u8);

impl Features {
    /// Only the 25 documented packets.
    pub const NONE: Self = Self(0);
    /// The client acknowledges snapshots. Deltas are made against those, and split to fit the link.
    pub const ACKNOWLEDGEMENTS: Self = Self(1);
    /// Deltas are in the compact format.
    pub const COMPACT_DELTAS: Self = Self(2);
    /// The server says why it ends a session.
    pub const GOODBYE: Self = Self(4);

    /// Whether it has all of `other`.
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for Features {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The number of a match's phase.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Phase(pub u8);

impl Phase {
    /// Players gather.
    pub const LOBBY: Self = Self(0);
    /// A match is about to start.
    pub const COUNTDOWN: Self = Self(1);
    /// A match is running.
    pub const PLAYING: Self = Self(2);
    /// The match is over.
    pub const ENDED: Self = Self(3);
}

/// Why a join failed, or the server ended a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reason(pub u8);

impl Reason {
    /// Every seat is taken.
    pub const FULL: Self = Self(1);
    /// Another player has the name.
    pub const NAME_TAKEN: Self = Self(2);
    /// The name is not 1 to 32 bytes of UTF-8.
    pub const NAME_INVALID: Self = Self(3);
    /// The server speaks another version.
    pub const WRONG_VERSION: Self = Self(4);
    /// A match is running.
    pub const MATCH_RUNNING: Self = Self(5);
    /// In `GOODBYE`: the game removed the player.
    pub const KICKED: Self = Self(128);
    /// In `GOODBYE`: the server is stopping.
    pub const SHUT_DOWN: Self = Self(129);
    /// In `GOODBYE`: the client was silent for too long.
    pub const IDLE: Self = Self(130);
    /// In `GOODBYE`: the client sent more than the server could take.
    pub const FLOODING: Self = Self(131);
}

macro_rules! fields {
    ($($name:ty { $($field:tt $(as $layout:ty)?),* })*) => {$(
        impl<'a> Field<'a> for $name {
            fn read(reader: &mut Reader<'a>) -> Result<Self, DecodeError> {
                Ok(Self { $($field: <layout!($($layout)?) as Layout<_>>::read(reader)?),* })
            }

            fn write(&self, out: &mut impl Sink) -> Result<(), EncodeError> {
                $(<layout!($($layout)?) as Layout<_>>::write(&self.$field, out)?;)*
                Ok(())
            }
        }
    )*};
}

fields! {
    Clip { clip_id, time_ratio, weight }
    Capsule { target, a, b, radius }
    Player<'a> { client_id, flags, name }
    Part<'a> { packet_type, tick, from_tick, len, part_len, index, data as Rest }
    Features { 0 }
    Phase { 0 }
    Reason { 0 }
}
