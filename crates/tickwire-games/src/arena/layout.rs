//! The game's own bytes: its input and its snapshot. Lengths are in centimetres.

use std::time::Duration;

use arena_session::{ClientId, Clip, Clips, Vec3};
use bytes::{Buf, BufMut};

pub(super) const TICK: Duration = Duration::from_micros(33_333);

/// The tick and the medkit.
const HEADER_LEN: usize = 8;
const SLOT_LEN: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Point {
    pub(super) x: i16,
    pub(super) y: i16,
}

impl Point {
    pub(super) fn in_metres(self) -> Vec3 {
        [f32::from(self.x) / 100.0, f32::from(self.y) / 100.0, 0.0]
    }

    pub(super) fn distance_squared(self, other: Self) -> i64 {
        i64::from(self.x.abs_diff(other.x)).pow(2) + i64::from(self.y.abs_diff(other.y)).pow(2)
    }

    fn write(self, out: &mut impl BufMut) {
        out.put_i16_le(self.x);
        out.put_i16_le(self.y);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some(Self { x: bytes.try_get_i16_le().ok()?, y: bytes.try_get_i16_le().ok()? })
    }
}

/// One tick's input. What is missing counts as no key and no aim, so any bytes are an input.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Controls {
    /// 1 east, 2 west, 4 north, 8 south.
    pub(super) keys: u8,
    pub(super) aim: Option<Point>,
}

impl Controls {
    pub(super) fn read(mut bytes: &[u8]) -> Self {
        Self { keys: bytes.try_get_u8().unwrap_or(0), aim: Point::read(&mut bytes) }
    }

    pub(super) fn write(self, out: &mut Vec<u8>) {
        out.push(self.keys);
        self.aim.inspect(|aim| aim.write(out));
    }

    /// -1, 0 or 1 along each axis.
    pub(super) fn heading(self) -> (i16, i16) {
        let key = |bit: u8| i16::from(self.keys & bit != 0);
        (key(1) - key(2), key(4) - key(8))
    }
}

/// What a snapshot says of one player.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Slot {
    pub(super) client: ClientId,
    pub(super) health: u8,
    pub(super) is_running: bool,
    pub(super) at: Point,
    pub(super) aim: Point,
    pub(super) kills: u16,
    pub(super) deaths: u16,
}

impl Slot {
    /// Its animation: idling or running, in a loop of 32 ticks.
    pub(super) fn clips(&self, tick: u32) -> Clips {
        let mut clips = Clips::default();
        let time_ratio = (tick << 11) as u16;
        clips[0] = Clip { clip_id: 1 + u8::from(self.is_running), time_ratio, weight: u8::MAX };
        clips
    }

    fn read(mut bytes: &[u8]) -> Option<Self> {
        Some(Self {
            client: Some(ClientId(bytes.get_u16_le())).filter(|&id| id != ClientId::NOBODY)?,
            health: bytes.get_u8(),
            is_running: bytes.get_u8() != 0,
            at: Point::read(&mut bytes)?,
            aim: Point::read(&mut bytes)?,
            kills: bytes.get_u16_le(),
            deaths: bytes.get_u16_le(),
        })
    }
}

pub(super) fn write_snapshot(
    tick: u32,
    medkit: Point,
    slots: impl Iterator<Item = Option<Slot>>,
    out: &mut Vec<u8>,
) {
    out.put_u32_le(tick);
    medkit.write(out);
    for slot in slots {
        let Some(slot) = slot else {
            out.put_bytes(0, SLOT_LEN);
            continue;
        };
        out.put_u16_le(slot.client.0);
        out.put_slice(&[slot.health, slot.is_running.into()]);
        slot.at.write(out);
        slot.aim.write(out);
        out.put_u16_le(slot.kills);
        out.put_u16_le(slot.deaths);
    }
}

/// The players in a snapshot. Another game's bytes give nonsense, and no panic.
pub(super) fn read_slots(snapshot: &[u8]) -> impl Iterator<Item = Slot> + Clone {
    snapshot.get(HEADER_LEN..).unwrap_or_default().chunks_exact(SLOT_LEN).filter_map(Slot::read)
}
