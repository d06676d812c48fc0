//! What one receiver has been sent, and what it has acknowledged.
//!
//! Each property that the receiver may be sent has a [`Slot`], with a bit for each recent tick.
//! Each recent datagram has the list of the slots that it carried, so that an acknowledgement can
//! find them. No value is kept here, other than a reference to the one in the spawn.

use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ops::Range;

use super::WINDOW;
use super::acks::{MAX_PARTS, read_parts};
use super::ages::{Ages, OLDEST};
use super::bits::mask;
use crate::DecodeError;

pub(crate) type SlotId = u32;

#[derive(Debug, Default)]
pub(crate) struct Channel {
    pub(super) slots: Vec<Slot>,
    /// For each slot, its entity's spawn. A client sends none.
    spawns: Vec<Option<Spawned>>,
    /// The first slots of the free runs, by the runs' length.
    free: BTreeMap<usize, Vec<SlotId>>,
    /// By tick, round a ring of the window's length.
    pub(super) log: Vec<Logged>,
    /// That of the last datagram.
    newest_tick: u64,
    /// From that tick back, a bit for each of which most datagrams have been acknowledged.
    mostly_acked: u32,
    spawns_sent: u64,
    spawns_acked: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Slot {
    /// The low bits of the tick that bit 0 stands for. Each higher bit is a tick earlier.
    tick: u32,
    pub(super) sent: u32,
    pub(super) acked: u32,
    /// The age of the newest sample that was sent before the window, or one of the two below.
    earlier: u32,
}

const NONE_EARLIER: u32 = 0;
const UNSURE: u32 = u32::MAX;

#[derive(Clone, Debug)]
struct Spawned {
    /// How many spawns had been sent with this one.
    count: u64,
    value: Arc<[u8]>,
}

/// The datagrams of one tick.
#[derive(Debug, Default)]
pub(super) struct Logged {
    tick: u64,
    /// The slots that they carried, each run with the number of its datagram.
    pub(super) runs: Vec<(u32, Range<SlotId>)>,
    /// How many they are.
    parts: u32,
    /// A bit for each.
    acked: u64,
}

/// What a receiver will guess from.
#[derive(Clone, Copy, Debug)]
pub(super) enum Basis<'a> {
    /// The ages of the samples. A 0 stands for none.
    Samples(u32, [u8; 2]),
    Spawn(&'a Arc<[u8]>),
}

impl Channel {
    /// Notes that a spawn is being sent with these streamed values, and gives the first of their slots.
    pub(crate) fn spawn(&mut self, values: impl ExactSizeIterator<Item = Arc<[u8]>>) -> SlotId {
        self.spawns_sent += 1;
        let first = self.free.get_mut(&values.len()).and_then(Vec::pop);
        let first = first.map_or(self.slots.len(), |first| first as usize);
        for (id, value) in (first..).zip(values) {
            self.open(id as SlotId);
            self.spawns[id] = Some(Spawned { count: self.spawns_sent, value });
        }
        first as SlotId
    }

    pub(crate) fn despawn(&mut self, first: SlotId, len: usize) {
        if len > 0 {
            self.spawns[first as usize..][..len].fill(None);
            self.free.entry(len).or_default().push(first);
        }
    }

    /// Starts a slot afresh, with no spawn.
    pub(crate) fn open(&mut self, id: SlotId) {
        let len = self.slots.len().max(id as usize + 1);
        self.slots.resize(len, Slot::default());
        self.spawns.resize(len, None);
        self.slots[id as usize] = Slot::default();
    }

    /// Whether the receiver has acknowledged the last that it was sent, in `since` or later.
    pub(crate) fn has_acked(&self, id: SlotId, since: u64) -> bool {
        let slot = &self.slots[id as usize];
        slot.acked & 1 == 1 && slot.tick.wrapping_sub(since as u32).cast_signed() >= 0
    }

    /// Takes an acknowledgement in the tick `now`. What was not sent in the window is passed over.
    pub(crate) fn on_ack(
        &mut self,
        now: u64,
        tick: u16,
        spawns: u64,
        parts: &[u8],
    ) -> Result<(), DecodeError> {
        self.spawns_acked = spawns.clamp(self.spawns_acked, self.spawns_sent);
        let newest_age = u64::from((now as u16).wrapping_sub(tick));
        read_parts(parts, |age, parts| {
            if let Some(tick) = now.checked_sub(newest_age + age).filter(|it| now - it < WINDOW) {
                self.mark_acked(tick, parts);
            }
        })
    }

    fn mark_acked(&mut self, tick: u64, parts: u64) {
        let logged = self.log.get_mut((tick % WINDOW) as usize);
        let Some(logged) = logged.filter(|logged| logged.tick == tick) else { return };
        let count = logged.parts.min(MAX_PARTS as u32);
        let news = parts & !logged.acked & mask(count);
        if news == 0 {
            return;
        }
        logged.acked |= news;
        if 2 * logged.acked.count_ones() > count {
            self.mostly_acked |= 1_u32.unbounded_shl(age(self.newest_tick, tick));
        }

        for (_, run) in logged.runs.iter().filter(|(part, _)| news.unbounded_shr(*part) & 1 == 1) {
            let run = run.start as usize..run.end as usize;
            let slots = &mut self.slots[run.clone()];
            if self.spawns_acked == self.spawns_sent {
                slots.iter_mut().for_each(|slot| slot.mark_acked(tick));
                continue;
            }
            // Before the spawn has come, the receiver keeps a sample only for a while.
            for (slot, spawn) in slots.iter_mut().zip(&self.spawns[run]) {
                let has_spawn = || spawn.as_ref().is_none_or(|it| it.count <= self.spawns_acked);
                if slot.acked != 0 || has_spawn() {
                    slot.mark_acked(tick);
                }
            }
        }
    }

    /// Gives the place in `log` for this tick, and how many datagrams the tick has had before.
    pub(super) fn start_datagram(&mut self, tick: u64) -> (usize, u32) {
        self.mostly_acked = self.mostly_acked.unbounded_shl(age(tick, self.newest_tick));
        self.newest_tick = tick;
        self.log.resize_with(WINDOW as usize, Logged::default);
        let place = (tick % WINDOW) as usize;
        let logged = &mut self.log[place];
        if logged.tick != tick {
            logged.runs.clear();
            (logged.tick, logged.parts, logged.acked) = (tick, 0, 0);
        }
        logged.parts += 1;
        (place, logged.parts - 1)
    }

    /// For the datagram that has been started, the ages of the newest earlier ticks of which most
    /// datagrams have been acknowledged.
    pub(super) fn usual_ages(&self) -> Ages {
        Ages::newest_in(self.mostly_acked & !1)
    }

    /// Whether the receiver is sure to know the kind of a slot's entity.
    pub(super) fn knows_kind(&self, id: SlotId) -> bool {
        self.slots[id as usize].acked != 0 || self.acked_spawn(id).is_some()
    }

    /// What the receiver would pick by these ages, if it is sure to have all of it. The slot has
    /// been [brought up to](Slot::advance) the present tick.
    pub(super) fn basis(&self, id: SlotId, ages: Ages) -> Option<Basis<'_>> {
        let slot = &self.slots[id as usize];
        let (mut picked, mut count, mut least) = ([0; 3], 0, 0);
        for age in ages.0 {
            let from = age.max(least);
            let age = from + slot.sent.unbounded_shr(from).trailing_zeros();
            if age >= OLDEST {
                break;
            } else if slot.acked >> age & 1 == 0 {
                return None;
            }
            picked[count] = age as u8;
            (count, least) = (count + 1, age + 1);
        }
        if count > 0 {
            return Some(Basis::Samples(picked[0].into(), [picked[1], picked[2]]));
        }
        // Only a spawn makes the receiver keep a sample for longer than the window.
        let spawn = self.acked_spawn(id)?;
        match slot.earlier {
            NONE_EARLIER => Some(Basis::Spawn(&spawn.value)),
            UNSURE => None,
            age => Some(Basis::Samples(age, [0; 2])),
        }
    }

    fn acked_spawn(&self, id: SlotId) -> Option<&Spawned> {
        self.spawns[id as usize].as_ref().filter(|spawn| spawn.count <= self.spawns_acked)
    }
}

impl Slot {
    #[inline(always)]
    fn mark_acked(&mut self, tick: u64) {
        self.acked |= self.sent & 1_u32.unbounded_shl(self.tick.wrapping_sub(tick as u32));
    }

    /// Makes bit 0 stand for `now`.
    #[inline(always)]
    pub(super) fn advance(&mut self, now: u64) {
        let passed = (now as u32).wrapping_sub(self.tick);
        let kept = OLDEST.saturating_sub(passed);
        let leaving = self.sent.unbounded_shr(kept);
        if leaving != 0 {
            let age = kept + leaving.trailing_zeros();
            let is_acked = self.acked >> age & 1 == 1;
            self.earlier = if is_acked { age.saturating_add(passed) } else { UNSURE };
        } else if self.earlier != NONE_EARLIER {
            self.earlier = self.earlier.saturating_add(passed);
        }
        self.tick = now as u32;
        self.sent = self.sent.unbounded_shl(passed);
        self.acked = self.acked.unbounded_shl(passed);
    }

    /// Sends it in `now` if it was sent in the tick before, and has these ages acknowledged. Says
    /// whether it did. Most slots take this short way through [`advance`](Self::advance).
    #[inline(always)]
    pub(super) fn send_steadily(&mut self, now: u64, ages: u32) -> bool {
        let is_steady = self.tick == (now as u32).wrapping_sub(1) && self.acked << 1 & ages == ages;
        if !is_steady {
            return false;
        } else if self.acked >> (OLDEST - 1) == 1 {
            (self.tick, self.earlier) = (now as u32, OLDEST);
            (self.sent, self.acked) = (self.sent << 1, self.acked << 1);
        } else {
            self.advance(now);
        }
        self.sent |= 1;
        true
    }
}

/// The ticks from one to a later one, or the window's length if that is less.
fn age(now: u64, tick: u64) -> u32 {
    now.wrapping_sub(tick).min(WINDOW) as u32
}
