//! What a sender and a receiver say to each other.

use alloc::vec::Vec;

use crate::reader::Reader;
use crate::{DecodeError, DecodeErrorKind, Format};

pub(crate) const KEYFRAME: u8 = 2;
const RLE_DELTA: u8 = 8;
const COMPACT_DELTA: u8 = 128;
const PART: u8 = 129;
const REPAIRED_PART: u8 = 130;
const ACK: u8 = 131;
const REPORT: u8 = 132;

pub(crate) const KEYFRAME_HEADER: usize = 5;
pub(crate) const PART_HEADER: usize = 20;
/// Where [`SplitPacket::len`] lies in a part.
pub(crate) const WHOLE_LEN_OFFSET: usize = 10;

/// A packet of a [`Sender`](crate::Sender) or a [`Receiver`](crate::Receiver), for tools that look
/// inside. A game only passes the bytes along.
///
/// A packet is a type byte and little-endian fields. Types 2 and 8 are the arena protocol's
/// `UPDATE_REGISTRY` and `UPDATE_REGISTRY_DELTA`. The others, 128 to 132, are sent only on a feed
/// whose [`FeedConfig`](crate::FeedConfig) is not the default, or by a receiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Packet<'a> {
    /// Type 2: a whole snapshot.
    Keyframe {
        /// The tick that the game gave this snapshot when it pushed it.
        tick: u32,
        /// The bytes that the game pushed, unchanged.
        snapshot: &'a [u8],
    },
    /// Type 8, or 128 in the compact format: the changes since an earlier snapshot.
    Delta {
        /// The format of `delta`.
        format: Format,
        /// The new snapshot's tick.
        tick: u32,
        /// The tick of the baseline, which is the earlier snapshot that the delta applies to.
        from_tick: u32,
        /// The baseline's length in bytes. A receiver whose copy has another length drops the
        /// delta.
        baseline_size: u32,
        /// The changes to the baseline. They are checked only when they are applied.
        delta: &'a [u8],
    },
    /// Type 129, or 130 if repaired: a piece of a keyframe or delta packet.
    Part {
        /// Whether the sender wants reports, and resends what they show to be missing.
        repaired: bool,
        /// The packet that was split.
        whole: SplitPacket,
        /// Which piece this is, from 0.
        index: u32,
        /// The whole packet's bytes from `index × part_len` on.
        data: &'a [u8],
    },
    /// Type 131, from the receiver: it holds this snapshot.
    Ack {
        /// The tick of the newest snapshot that the receiver holds.
        tick: u32,
    },
    /// Type 132, from the receiver: which parts of a repaired packet it holds.
    Report {
        /// The tick of the packet that was split.
        tick: u32,
        /// It holds every part before this one.
        first_missing: u32,
        /// Bit `i` is set if it holds part `first_missing + i`.
        held: u128,
    },
}

/// Names a packet that was split.
///
/// One tick may be sent again from another baseline or in smaller parts. These fields together fix
/// the bytes of every part, so parts of the two can never be mixed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SplitPacket {
    /// The whole packet's first byte: 2, 8 or 128.
    pub packet_type: u8,
    /// The tick of the snapshot that the whole packet carries.
    pub tick: u32,
    /// A delta's baseline. For a keyframe, its own tick.
    pub from_tick: u32,
    /// The whole packet's length in bytes, with its type byte.
    pub len: u32,
    /// The length of every part's data but the last.
    pub part_len: u16,
}

impl<'a> Packet<'a> {
    /// Whether a packet that starts with this byte is one of these. A protocol that shares the
    /// type byte with its own packets routes by it.
    pub const fn has_type(first_byte: u8) -> bool {
        matches!(first_byte, KEYFRAME | RLE_DELTA | COMPACT_DELTA..=REPORT)
    }

    /// Reads a packet's fields. A delta's changes are checked only when they are applied.
    ///
    /// # Errors
    ///
    /// The type is unknown, or the packet is too short or too long for it.
    pub fn decode(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        let mut reader = Reader::new(bytes);
        let packet = match reader.u8()? {
            KEYFRAME => Self::Keyframe { tick: reader.u32()?, snapshot: reader.take_rest() },
            packet_type @ (RLE_DELTA | COMPACT_DELTA) => Self::Delta {
                format: if packet_type == RLE_DELTA { Format::Rle } else { Format::Compact },
                tick: reader.u32()?,
                from_tick: reader.u32()?,
                baseline_size: reader.u32()?,
                delta: reader.take_rest(),
            },
            packet_type @ (PART | REPAIRED_PART) => Self::Part {
                repaired: packet_type == REPAIRED_PART,
                whole: SplitPacket {
                    packet_type: reader.u8()?,
                    tick: reader.u32()?,
                    from_tick: reader.u32()?,
                    len: reader.u32()?,
                    part_len: u16::from_le_bytes(reader.array()?),
                },
                index: reader.u32()?,
                data: reader.take_rest(),
            },
            ACK => Self::Ack { tick: reader.u32()? },
            REPORT => Self::Report {
                tick: reader.u32()?,
                first_missing: reader.u32()?,
                held: u128::from_le_bytes(reader.array()?),
            },
            unknown => return Err(DecodeErrorKind::UnexpectedType(unknown).at(0)),
        };
        reader.finish()?;
        Ok(packet)
    }

    /// Appends the packet to `out`.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let mut put = |fields: &[&[u8]]| fields.iter().for_each(|field| out.extend(*field));
        let le = u32::to_le_bytes;
        match *self {
            Self::Keyframe { tick, snapshot } => put(&[&[KEYFRAME], &le(tick), snapshot]),
            Self::Delta { format, tick, from_tick, baseline_size, delta } => {
                let packet_type = if format == Format::Rle { RLE_DELTA } else { COMPACT_DELTA };
                put(&[&[packet_type], &le(tick), &le(from_tick), &le(baseline_size), delta]);
            }
            Self::Part { repaired, whole, index, data } => {
                put(&[&[if repaired { REPAIRED_PART } else { PART }, whole.packet_type]]);
                put(&[&le(whole.tick), &le(whole.from_tick), &le(whole.len)]);
                put(&[&whole.part_len.to_le_bytes(), &le(index), data]);
            }
            Self::Ack { tick } => put(&[&[ACK], &le(tick)]),
            Self::Report { tick, first_missing, held } => {
                put(&[&[REPORT], &le(tick), &le(first_missing), &held.to_le_bytes()]);
            }
        }
    }
}

impl SplitPacket {
    /// Describes a keyframe or delta packet; `None` for anything else.
    pub(crate) fn of(bytes: &[u8], part_len: u16) -> Option<Self> {
        let (tick, from_tick) = match Packet::decode(bytes).ok()? {
            Packet::Keyframe { tick, .. } => (tick, tick),
            Packet::Delta { tick, from_tick, .. } => (tick, from_tick),
            _ => return None,
        };
        let len = bytes.len().try_into().ok()?;
        Some(Self { packet_type: bytes[0], tick, from_tick, len, part_len })
    }
}
