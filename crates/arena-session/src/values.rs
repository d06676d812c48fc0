//! What both ends speak of.

use alloc::vec::Vec;
use core::fmt;
use core::ops::Deref;

use arena_packets::{Capsule, PacketType, Vec3};
use bytes::Bytes;
use lobby_flow::room::Phase;
use smallvec::SmallVec;

/// The server's number for a player. Numbers are reused only after 65,534 joins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientId(pub u16);

impl ClientId {
    /// No player: the sender of the server's own chat, or the target of a shot at nobody.
    pub const NOBODY: Self = Self(0);
}

impl fmt::Display for ClientId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The game's input for one tick. Up to 32 bytes need no allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputBytes(SmallVec<[u8; 32]>);

impl InputBytes {
    pub(crate) fn new(bytes: &[u8]) -> Self {
        Self(SmallVec::from_slice(bytes))
    }
}

impl Deref for InputBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// A player's death.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kill {
    /// The player who is credited with the kill.
    pub killer: ClientId,
    /// The player who was killed.
    pub victim: ClientId,
    /// The game's number for how.
    pub cause: u8,
}

/// An effect to show.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Particle {
    /// The game's number for it.
    pub kind: u16,
    /// The point in the world at which the effect appears.
    pub position: Vec3,
    /// The way that the effect faces. It need not have a length of one.
    pub direction: Vec3,
    /// Anything more that the game needs to draw the effect.
    pub extra: Bytes,
}

/// What the server saw when it judged a shot, for the shooter to draw.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ShotReport {
    /// The input that fired.
    pub input_tick: u32,
    /// Where the shot began.
    pub origin: Vec3,
    /// Which way it went.
    pub direction: Vec3,
    /// Where it hit, if it did.
    pub hit: Option<Vec3>,
    /// The targets, rewound. At most 255.
    pub capsules: Vec<Capsule>,
}

/// A moment of speech.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VoiceFrame {
    /// The player who spoke. The server fills this in, so it cannot be forged.
    pub speaker: ClientId,
    /// The speaker's count of frames. They may be lost, repeated or swapped.
    pub sequence: u16,
    /// The frame, which nothing here decodes.
    pub opus: Bytes,
}

/// The longest body of a game's own packet, and the longest `extra` of a particle.
pub(crate) const MAX_GAME_BYTES: usize = 60_000;

const PHASES: [Phase; 4] = [Phase::Lobby, Phase::Countdown, Phase::Playing, Phase::Ended];

pub(crate) fn phase_to_wire(phase: Phase) -> arena_packets::Phase {
    arena_packets::Phase(phase as u8)
}

pub(crate) fn phase_from_wire(phase: arena_packets::Phase) -> Option<Phase> {
    PHASES.get(usize::from(phase.0)).copied()
}

/// Whether dropping this message could break the promise of reliable delivery.
pub(crate) fn may_be_reliable(message: &[u8]) -> bool {
    let packet_type = message.first().map(|&first| PacketType(first));
    packet_type.is_some_and(|it| it.is_reliable().unwrap_or(it.is_game()))
}
