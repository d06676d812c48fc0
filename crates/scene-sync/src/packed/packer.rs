//! The sending end: a tick's values, each coded once for every basis that some receiver has.
//!
//! A tick's values are added as items, and then `pack` fills each receiver's datagrams. An item's
//! coding against a basis is made when first needed, and kept for the tick. An update in the usual
//! form has no flags, and any other, such as a patch or a whole value, starts with an escape. An
//! update that overruns the datagram is taken back, unless it is the first. After the first update
//! of a long run, the rest is copied from a lane where it can be.

use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::mem;
use core::ops::Range;

use bytes::BytesMut;
use tickwire_core::Instant;

use super::ages::Ages;
use super::bits::BitWriter;
use super::channel::{Basis, Channel};
use super::guess::{Guesser, is_alike};
use super::history::{History, Sample};
use super::lanes::{Lane, Lanes, Stop};
use super::layout::Field;
use super::patch::{Differ, MIN_PATCHED_LEN};
use super::queue::{Queue, Queued, Run};
use super::{ESCAPE, FLAGS_LEN, Form, HAS_DETAIL, HAS_NOTE, STARTS_TIMES, WINDOW};
use crate::EntityId;
use crate::schema::KindEntry;
use crate::stats::Traffic;
use crate::value::Blob;
use crate::wire::{TIME_UNIT_MICROS, Update};

/// The bits of an escape and its flags, and about those of an update's own ages.
const ESCAPE_LEN: usize = 5 + FLAGS_LEN as usize;
const AGES_LEN: usize = 8;
/// A run is worth a lane if it is this long, and at least this part of all the items.
const MIN_LANE_RUN: u32 = 8;
const MIN_LANE_SHARE: usize = 4;
const BUCKETS: usize = 8;
const NO_CODING: u32 = u32::MAX;

#[derive(Debug, Default)]
pub(crate) struct Packer {
    tick: u64,
    sources: Vec<Option<Source>>,
    source_ids: BTreeMap<(EntityId, u8), u32>,
    free_sources: Vec<u32>,
    items: Vec<Item>,
    codings: Vec<Coding>,
    /// The bits of all the codings.
    coded: BitWriter,
    lanes: Lanes,
    datagram: BitWriter,
    fields: Vec<Field>,
    differ: Differ,
}

/// One property of one entity.
#[derive(Debug)]
struct Source {
    kind: KindEntry,
    history: History,
    /// The one that goes with the newest sample.
    note: u64,
}

/// A value that is being sent in this tick.
#[derive(Debug)]
pub(crate) struct Item {
    entity: EntityId,
    kind: u32,
    property: u8,
    /// What it has taken so far over all receivers, other than in lanes.
    bits_sent: usize,
    /// It is the same in every tick, so a lone receiver can use it as the slot.
    pub(crate) source: u32,
    /// The property's place among its kind's streamed ones, and the last such place.
    rank: u8,
    last_rank: u8,
    note: u64,
    time: u64,
    whole_len: usize,
    /// The newest of its codings, by a hash of the basis.
    buckets: [u32; BUCKETS],
}

/// An item's bits against one basis.
#[derive(Clone, Copy, Debug)]
struct Coding {
    basis: u64,
    /// The one before it in its bucket.
    next: u32,
    len: u32,
    start: usize,
    /// If it is `Whole`, the basis is of no use and there are no bits.
    form: Form,
}

/// What the updates in a datagram so far have settled.
#[derive(Clone, Copy)]
struct Context {
    /// The least entity that the next update can be about.
    entity: u32,
    /// The least rank that it can have, if it is about that entity.
    rank: u8,
    time: u64,
    has_times: bool,
    ages: Ages,
    has_sent_ages: bool,
}

impl Packer {
    /// Starts a tick, and drops the items of the last.
    pub(crate) fn restart(&mut self, tick: u64) {
        self.tick = tick;
        self.items.clear();
        self.codings.clear();
        self.lanes.clear();
        self.coded.truncate(0);
    }

    pub(crate) fn items(&self) -> &[Item] {
        &self.items
    }

    /// Adds up what this tick's items have taken.
    pub(crate) fn count(&self, traffic: &mut Traffic) {
        self.items.iter().for_each(|item| traffic.add(item.kind, item.property, item.bits_sent));
        for lane in self.lanes.iter() {
            for (item, bits) in self.items.iter().zip(lane.bits_sent()) {
                traffic.add(item.kind, item.property, bits);
            }
        }
    }

    /// Adds a streamed value, and gives its place among the items. A property has one value in each
    /// tick, so a second item repeats the first one's value and note. `has_note` is for its owner.
    pub(crate) fn add(
        &mut self,
        kind: &KindEntry,
        update: Update<'_>,
        has_note: bool,
        made_at: Instant,
    ) -> u32 {
        let Update { entity, property, note, value } = update;
        let id = *self.source_ids.entry((entity, property)).or_insert_with(|| {
            self.free_sources.pop().unwrap_or_else(|| {
                self.sources.push(None);
                self.sources.len() as u32 - 1
            })
        });
        let source = self.sources[id as usize].get_or_insert_with(|| Source {
            kind: kind.clone(),
            history: History::default(),
            note: 0,
        });
        if source.history.newest().is_none_or(|newest| newest.tick < self.tick) {
            let time = made_at.as_micros() / TIME_UNIT_MICROS;
            source.history.add(Sample { tick: self.tick, time, value: Blob::from_slice(value) });
            source.note = note;
        }
        let sample = source.history.newest().expect("it has this tick's");
        self.items.push(Item {
            entity,
            kind: kind.number,
            property,
            bits_sent: 0,
            source: id,
            rank: kind.rank_of(property) as u8,
            last_rank: (kind.streamed.len() - 1) as u8,
            note: if has_note { source.note } else { 0 },
            time: sample.time,
            whole_len: kind
                .property(property)
                .format
                .layout
                .fields(&sample.value, &mut self.fields)
                .1,
            buckets: [NO_CODING; BUCKETS],
        });
        self.items.len() as u32 - 1
    }

    /// Whether an item is the first of its property, since that was last forgotten.
    pub(crate) fn is_first(&self, item: u32) -> bool {
        let source = self.sources[self.items[item as usize].source as usize].as_ref();
        source.is_none_or(|source| source.history.as_of(self.tick.saturating_sub(1)).is_none())
    }

    /// Forgets the properties of an entity that is gone.
    pub(crate) fn forget(&mut self, entity: EntityId) {
        while let Some((&key, &id)) = self.source_ids.range((entity, 0)..=(entity, u8::MAX)).next()
        {
            self.source_ids.remove(&key);
            self.sources[id as usize] = None;
            self.free_sources.push(id);
        }
    }

    /// Forgets the properties that have not been sent in the window.
    pub(crate) fn forget_idle(&mut self) {
        self.source_ids.retain(|_, &mut id| {
            let is_idle = |source: &mut Source| {
                source.history.newest().is_none_or(|newest| newest.tick + WINDOW <= self.tick)
            };
            let was_idle = self.sources[id as usize].take_if(is_idle).is_some();
            if was_idle {
                self.free_sources.push(id);
            }
            !was_idle
        });
    }

    /// Appends a datagram's bits, with as much of `queue` as fits in `room` bytes, but at least one
    /// item. Says how many it took. The queue is in order of entity and property, and a receiver gets
    /// each property once in a tick. The values' times are measured from `start_time`.
    pub(crate) fn pack(
        &mut self,
        channel: &mut Channel,
        queue: &mut Queue,
        start_time: Instant,
        room: usize,
        buf: &mut BytesMut,
    ) -> usize {
        let Some(first) = queue.front() else { return 0 };
        let (log, part) = channel.start_datagram(self.tick);
        let ages = channel.usual_ages();
        let time = self.items[first.first().item as usize].time;
        self.datagram.truncate(0);
        self.datagram.golomb(part.into(), 0);
        self.datagram.time(time, start_time.as_micros() / TIME_UNIT_MICROS);

        let mut context =
            Context { entity: 1, rank: 0, time, has_times: false, ages, has_sent_ages: false };
        let (limit, mut count) = (room.saturating_mul(8), 0);
        while let Some(run) = queue.front() {
            let (first, start) = (run.first(), self.datagram.len());
            self.write_update(channel, first, &mut context);
            if self.datagram.len() > limit && count > 0 {
                self.datagram.truncate(start);
                break;
            }
            channel.slots[first.slot as usize].sent |= 1;
            self.items[first.item as usize].bits_sent += self.datagram.len() - start;

            let is_long =
                run.len >= MIN_LANE_RUN && run.len as usize * MIN_LANE_SHARE >= self.items.len();
            let has_lane = is_long || (run.len > 1 && !self.lanes.is_empty());
            let more =
                has_lane.then(|| self.follow_lane(channel, run, is_long, limit, &mut context));
            let taken = 1 + more.flatten().unwrap_or(0);
            channel.log[log].runs.push((part, first.slot..first.slot + taken));
            queue.advance(taken);
            count += taken as usize;
        }

        buf.extend_from_slice(self.datagram.bytes());
        count
    }

    #[inline(always)]
    fn write_update(&mut self, channel: &mut Channel, queued: Queued, context: &mut Context) {
        channel.slots[queued.slot as usize].advance(self.tick);
        let basis = channel.basis(queued.slot, context.ages);
        let coding = basis.map(|basis| self.coding(queued.item, basis));
        let item = &self.items[queued.item as usize];
        match coding.filter(|coding| context.suits(item, coding)) {
            Some(coding) => context.write(item, &coding, &self.coded, &mut self.datagram),
            None => self.write_with_flags(channel, queued, coding, context),
        }
    }

    /// Copies from a lane as many as it can of the items after a run's first, which has just been
    /// written, and says how many. `may_build` allows a new lane.
    fn follow_lane(
        &mut self,
        channel: &mut Channel,
        run: Run,
        may_build: bool,
        limit: usize,
        context: &mut Context,
    ) -> Option<u32> {
        let ages = context.ages.bits().filter(|_| context.has_sent_ages)?;
        let key = (context.ages, context.has_times);
        if !self.lanes.has(key) {
            let mut lanes = mem::take(&mut self.lanes);
            if may_build && let Some(lane) = lanes.add(key) {
                self.build_lane(lane, *context);
            }
            self.lanes = lanes;
        }
        let Lane { bits, stops, .. } = self.lanes.get(key)?;
        let (item, slot) = (run.first().item as usize, run.first().slot as usize);
        let end = (stops.get(item + 1)?.clear_until as usize).min(item + run.len as usize);
        let (start, room) = (stops[item].end, limit.saturating_sub(self.datagram.len()));
        let fitting = stops[item + 1..end].partition_point(|stop| stop.end - start <= room);
        let mut slots = channel.slots[slot + 1..][..fitting].iter_mut();
        let count = slots.position(|slot| !slot.send_steadily(self.tick, ages)).unwrap_or(fitting);

        self.datagram.copy_long(bits.padded(), start, stops[item + count].end - start);
        stops[item].boardings += 1;
        stops[item + count].boardings -= 1;
        context.pass(&self.items[item + count]);
        context.time = self.items[item + count].time;
        Some(count as u32)
    }

    fn build_lane(&mut self, lane: &mut Lane, mut context: Context) {
        let [first, second, third] = context.ages.0;
        let basis = Basis::Samples(first, [second as u8, third as u8]);
        for place in 0..self.items.len() {
            let coding = self.coding(place as u32, basis);
            let item = &self.items[place];
            let follows =
                place > 0 && (context.entity, context.rank) <= (item.entity.number(), item.rank);
            let is_clear = follows && context.suits(item, &coding);
            if is_clear {
                context.write(item, &coding, &self.coded, &mut lane.bits);
            }
            context.pass(item);
            context.time = item.time;
            let clear_until = if is_clear { u32::MAX } else { place as u32 };
            lane.stops.push(Stop { end: lane.bits.len(), clear_until, boardings: 0 });
        }
        let mut clear_until = self.items.len() as u32;
        for stop in lane.stops.iter_mut().rev() {
            clear_until = clear_until.min(stop.clear_until);
            stop.clear_until = clear_until;
        }
    }

    /// `usual` is the coding by the datagram's ages, if the receiver is sure to have that basis.
    #[inline(never)]
    fn write_with_flags(
        &mut self,
        channel: &Channel,
        queued: Queued,
        usual: Option<Coding>,
        context: &mut Context,
    ) {
        let own_ages = Ages::newest_in(channel.slots[queued.slot as usize].acked);
        let whole_len = self.items[queued.item as usize].whole_len;
        let coding = match usual {
            Some(coding) => Some(coding).filter(|it| (it.len as usize) < whole_len),
            None => (channel.basis(queued.slot, own_ages))
                .map(|basis| self.coding(queued.item, basis))
                .filter(|it| it.len as usize + AGES_LEN < whole_len),
        };
        let coding = coding.filter(|coding| coding.form != Form::Whole);
        let has_detail =
            if coding.is_some() { usual.is_none() } else { !channel.knows_kind(queued.slot) };

        let (item, out) = (&self.items[queued.item as usize], &mut self.datagram);
        let starts_times = !context.has_times && item.time != context.time;
        context.has_times |= starts_times;
        let flags = coding.map_or(Form::Whole, |coding| coding.form) as u64
            | (u64::from(has_detail) * HAS_DETAIL)
            | (u64::from(item.note != 0) * HAS_NOTE)
            | (u64::from(starts_times) * STARTS_TIMES);
        out.golomb(ESCAPE, 0);
        out.short(flags, FLAGS_LEN);
        context.write_subject(
            item,
            Some(item.kind).filter(|_| has_detail && coding.is_none()),
            out,
        );
        if item.note != 0 {
            out.wide(item.note);
        }
        context.write_time(item, out);

        let Some(coding) = coding else {
            let source = self.sources[item.source as usize].as_ref();
            let sample = source.and_then(|source| source.history.newest());
            return out.copy(&sample.expect("an item has a sample").value, 0, whole_len);
        };
        if has_detail {
            own_ages.write(out);
        } else {
            context.write_ages(out);
        }
        out.copy(self.coded.padded(), coding.start, coding.len as usize);
    }

    #[inline(always)]
    fn coding(&mut self, item: u32, basis: Basis<'_>) -> Coding {
        let (key, bucket) = match basis {
            Basis::Samples(age, [second, third]) => {
                let key = u64::from(age) << 16 | u64::from(second) << 8 | u64::from(third);
                (key, age as usize % BUCKETS)
            }
            // Those who were sent one spawn share its values.
            Basis::Spawn(value) => (Arc::as_ptr(value).addr() as u64 | 1 << 63, 0),
        };
        let mut next = self.items[item as usize].buckets[bucket];
        while let Some(coding) = self.codings.get(next as usize) {
            if coding.basis == key {
                return *coding;
            }
            next = coding.next;
        }
        self.add_coding(item, basis, key, bucket)
    }

    #[inline(never)]
    fn add_coding(&mut self, item: u32, basis: Basis<'_>, key: u64, bucket: usize) -> Coding {
        let (form, bits) = self.code(item, basis).unwrap_or((Form::Whole, 0..0));
        let newest = &mut self.items[item as usize].buckets[bucket];
        let coding =
            Coding { basis: key, next: *newest, len: bits.len() as u32, start: bits.start, form };
        *newest = self.codings.len() as u32;
        self.codings.push(coding);
        coding
    }

    /// Appends the shortest form of an item to `coded`, unless the whole value is that.
    fn code(&mut self, item: u32, basis: Basis<'_>) -> Option<(Form, Range<usize>)> {
        let item = &self.items[item as usize];
        let Source { kind, history, .. } = self.sources[item.source as usize].as_ref()?;
        let value = &history.newest()?.value;
        let (fields, _) =
            kind.property(item.property).format.layout.fields(value, &mut self.fields);
        let (old, guesser) = match basis {
            Basis::Spawn(old) => (&**old, Guesser::lone(fields, old)),
            Basis::Samples(age, [second, third]) => {
                let newest = history.of_age(age)?;
                // The history has every sample in the window.
                let sample = |age: u8| if age == 0 { None } else { history.of_age(age.into()) };
                let older = [sample(second), sample(third)];
                (&*newest.value, Guesser::new(fields, item.time, newest, older))
            }
        };

        let (start, out) = (self.coded.len(), &mut self.coded);
        let (mut best, mut best_len) = (None, item.whole_len + ESCAPE_LEN);
        if is_alike(fields, value, old) {
            guesser.write(value, out);
            if out.len() - start < best_len {
                best = Some((Form::Guessed, start..out.len()));
                best_len = out.len() - start;
            }
        }
        // A guess takes a bit for each number, so a patch can win only if there are many.
        if value.len() >= MIN_PATCHED_LEN && (best.is_none() || fields.len() > 32) {
            let start = out.len();
            self.differ.write(old, value, out);
            if out.len() - start + ESCAPE_LEN < best_len {
                best = Some((Form::Patch, start..out.len()));
            }
        }
        out.truncate(best.as_ref().map_or(start, |(_, bits)| bits.end));
        best
    }
}

impl Item {
    pub(crate) fn made_at(&self) -> Instant {
        Instant::from_micros(self.time * TIME_UNIT_MICROS)
    }
}

impl Context {
    /// Whether an update with this coding needs no flags.
    #[inline(always)]
    fn suits(&self, item: &Item, coding: &Coding) -> bool {
        coding.form == Form::Guessed && item.note == 0 && (self.has_times || item.time == self.time)
    }

    /// Writes an update that it [suits](Self::suits).
    #[inline(always)]
    fn write(&mut self, item: &Item, coding: &Coding, coded: &BitWriter, out: &mut BitWriter) {
        self.write_subject(item, None, out);
        self.write_time(item, out);
        self.write_ages(out);
        out.copy(coded.padded(), coding.start, coding.len as usize);
    }

    /// Moves on to just after an item.
    #[inline(always)]
    fn pass(&mut self, item: &Item) {
        let is_last = item.rank == item.last_rank;
        self.entity = item.entity.number() + u32::from(is_last);
        self.rank = if is_last { 0 } else { item.rank + 1 };
    }

    /// Writes which entity and property an update is about.
    #[inline(always)]
    fn write_subject(&mut self, item: &Item, kind: Option<u32>, out: &mut BitWriter) {
        let step = u64::from(item.entity.number() - self.entity);
        out.golomb(step + u64::from(step >= ESCAPE), 0);
        if let Some(kind) = kind {
            out.golomb(kind.into(), 0);
        }
        let least_rank = if step == 0 { self.rank } else { 0 };
        if least_rank < item.last_rank {
            out.golomb((item.rank - least_rank).into(), 0);
        }
        self.pass(item);
    }

    #[inline(always)]
    fn write_time(&mut self, item: &Item, out: &mut BitWriter) {
        if self.has_times {
            out.time(item.time, self.time);
            self.time = item.time;
        }
    }

    /// The datagram's ages go with the first update that uses them.
    #[inline(always)]
    fn write_ages(&mut self, out: &mut BitWriter) {
        if !self.has_sent_ages {
            self.ages.write(out);
            self.has_sent_ages = true;
        }
    }
}
