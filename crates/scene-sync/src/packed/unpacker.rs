//! The receiving end: the samples that values are guessed from, and the reading of a datagram.
//!
//! Updates carry no length, so one whose basis is missing ends the reading of its datagram. A
//! datagram is acknowledged only if all of it was read and kept, since the sender will build on it.
//! Datagrams can overtake a spawn or trail a despawn. So the samples of an entity that is not in
//! view, a stray, are kept too, until two windows pass with no word of it.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;

use bytes::BufMut;
use tickwire_core::Instant;

use super::acks::Receipts;
use super::ages::Ages;
use super::bits::{BitReader, BitWriter};
use super::guess::Guesser;
use super::history::{History, Sample};
use super::layout::{Field, Layout};
use super::{ESCAPE, FLAGS_LEN, FORM, Form, HAS_DETAIL, HAS_NOTE, STARTS_TIMES, WINDOW, patch};
use crate::info::Mode;
use crate::schema::KindEntry;
use crate::value::Blob;
use crate::wire::{Record, TIME_UNIT_MICROS, Update};
use crate::{DecodeError, EntityId, MAX_VALUE_LEN, Schema};

/// For how many ticks an entity that is not in view is kept after the last word of it.
const KEPT_FOR: u64 = 2 * WINDOW;

/// Reads one direction of one connection's packed datagrams.
///
/// Each needs samples from earlier ones, so give it all that arrive. For the server's direction,
/// also let it [`follow`](Self::follow) every record.
#[derive(Debug, Default)]
pub struct Unpacker {
    kinds: Vec<KindEntry>,
    entities: BTreeMap<EntityId, Subject>,
    /// The entities that were out of view at some tick, oldest first, each at most once.
    strays: VecDeque<(u64, EntityId)>,
    /// The highest tick so far.
    clock: u64,
    size: usize,
    max_size: usize,
    receipts: Receipts,
    fields: Vec<Field>,
    value: BitWriter,
}

/// A value out of a packed datagram. It has not been checked against its shape.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Unpacked<'a> {
    /// The whole value, as wire version 1 would have sent it.
    pub update: Update<'a>,
    /// The place of its entity's kind in the server's schema.
    pub kind: u32,
    /// When it was made, on the sender's clock.
    pub made_at: Instant,
    /// What it took in the datagram.
    pub bits: usize,
}

/// An entity that is in view, or that a datagram ahead of its spawn or behind its despawn may name.
#[derive(Debug)]
struct Subject {
    kind: u32,
    /// The tick of its newest spawn.
    spawned_at: Option<u64>,
    /// Unless it is in view, the tick of the last word of it.
    strayed_at: Option<u64>,
    is_listed_as_stray: bool,
    /// One for each streamed property.
    streams: Vec<Stream>,
}

#[derive(Debug, Default)]
struct Stream {
    in_spawn: Blob,
    history: History,
    /// The one that came with the newest sample.
    note: u64,
}

/// What the updates in a datagram so far have settled.
struct Context {
    tick: u64,
    /// The least entity that the next update can be about.
    entity: u64,
    /// The least rank that it can have, if it is about that entity.
    rank: u64,
    time: u64,
    has_times: bool,
    ages: Option<Ages>,
    /// Whether every sample has been kept.
    is_kept: bool,
}

impl Unpacker {
    /// For a server with this schema. Once it holds about `max_size` bytes, it keeps no further
    /// samples and acknowledges none, so that values come whole.
    pub fn new(schema: &Schema, max_size: usize) -> Self {
        Self { kinds: schema.kind_entries().to_vec(), max_size, ..Self::default() }
    }

    /// About the bytes that it holds.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Takes note of a record in a [`Packet::Changes`](crate::wire::Packet::Changes) of this tick.
    pub fn follow(&mut self, tick: u64, record: &Record<'_>) -> Result<(), DecodeError> {
        match *record {
            Record::Spawn { entity, kind, values, .. } => {
                self.on_spawn(tick, entity, kind, values)?
            }
            Record::Despawn(entity) => self.stray(entity, tick),
            _ => {}
        }
        self.advance(tick);
        Ok(())
    }

    /// Gives `each` the values in a datagram's `bits`, and says whether those were all. They are not
    /// if it needs a sample that is gone or never came, and the rest then counts as lost.
    ///
    /// `time` is that of the server's tick, or the one that a client's datagram names.
    pub fn unpack<E: From<DecodeError>>(
        &mut self,
        tick: u64,
        time: Instant,
        bits: &[u8],
        mut each: impl FnMut(Unpacked<'_>) -> Result<(), E>,
    ) -> Result<bool, E> {
        self.advance(tick);
        let reader = &mut BitReader::new(bits);
        let part = reader.golomb(0)?;
        let time = reader.time(time.as_micros() / TIME_UNIT_MICROS)?;
        let mut context =
            Context { tick, entity: 1, rank: 0, time, has_times: false, ages: None, is_kept: true };
        while !reader.is_done() {
            match self.read_update(reader, &mut context)? {
                Some(unpacked) => each(unpacked)?,
                None => return Ok(false),
            }
        }
        if context.is_kept {
            self.receipts.add(tick, part);
        }
        Ok(true)
    }

    /// The newest sample of one of the server's properties, with its tick.
    pub(crate) fn newest(&self, entity: EntityId, property: u8) -> Option<(u64, Unpacked<'_>)> {
        let Subject { kind, streams, .. } = self.entities.get(&entity)?;
        let rank = self.kinds[*kind as usize].streamed.binary_search(&property).ok()?;
        let Stream { history, note, .. } = &streams[rank];
        let Sample { tick, time, value } = history.newest()?;
        let update = Update { entity, property, note: *note, value };
        let made_at = Instant::from_micros(time * TIME_UNIT_MICROS);
        Some((*tick, Unpacked { update, kind: *kind, made_at, bits: 0 }))
    }

    /// Whether anything has come since the last acknowledgement.
    pub(crate) fn has_news(&self) -> bool {
        self.receipts.has_news
    }

    pub(crate) fn acknowledge(&mut self, out: &mut impl BufMut) {
        self.receipts.write(&mut self.value, out);
    }

    fn read_update(
        &mut self,
        reader: &mut BitReader<'_>,
        context: &mut Context,
    ) -> Result<Option<Unpacked<'_>>, DecodeError> {
        let start = reader.position;
        let (flags, entity) = context.read_entity(reader)?;
        let (form, has_detail) = (form_of(flags)?, flags & HAS_DETAIL != 0);
        let named_kind =
            (form == Form::Whole && has_detail).then(|| reader.golomb(0)).transpose()?;
        let known_kind = self.entities.get(&entity).map(|subject| subject.kind.into());
        let Some(number) = named_kind.or(known_kind) else { return Ok(None) };
        let kind = usize::try_from(number).ok().and_then(|number| self.kinds.get(number));
        let kind = kind.ok_or(DecodeError::NotInSchema)?;

        let rank = context.read_rank(reader, kind.streamed.len() as u64)?;
        let note = if flags & HAS_NOTE == 0 { 0 } else { reader.wide()? };
        context.has_times |= flags & STARTS_TIMES != 0;
        if context.has_times {
            context.time = reader.time(context.time)?;
        }
        let micros = context.time.checked_mul(TIME_UNIT_MICROS).ok_or(DecodeError::BadNumber)?;

        let (property, kind_number) = (kind.streamed[rank], kind.number);
        let layout = &kind.property(property).format.layout;
        self.fields.clear();
        self.value.truncate(0);
        if form == Form::Whole {
            let from = reader.position;
            layout.walk(reader, &mut self.fields)?;
            self.value.copy(reader.bytes, from, reader.position - from);
        } else {
            let ages = match context.ages {
                _ if has_detail => Ages::read(reader)?,
                Some(ages) => ages,
                None => *context.ages.insert(Ages::read(reader)?),
            };
            let Some(basis) = self.entities[&entity].basis(rank, context.tick, ages) else {
                return Ok(None);
            };
            if form == Form::Patch {
                patch::read(basis.value, reader, &mut self.value)?;
            } else {
                basis
                    .guesser(layout, context.time, &mut self.fields)?
                    .read(reader, &mut self.value)?;
            }
        }
        if self.value.bytes().len() > MAX_VALUE_LEN {
            return Err(DecodeError::TooLarge);
        }

        context.is_kept &= self.keep(entity, kind_number, rank, note, context);
        Ok(Some(Unpacked {
            update: Update { entity, property, note, value: self.value.bytes() },
            kind: kind_number,
            made_at: Instant::from_micros(micros),
            bits: reader.position - start,
        }))
    }

    /// Keeps the value that was just read, and says whether it could.
    fn keep(&mut self, id: EntityId, kind: u32, rank: usize, note: u64, context: &Context) -> bool {
        if self.size >= self.max_size {
            return false;
        }
        let Context { tick, time, .. } = *context;
        let subject = self.entities.entry(id).or_insert_with(|| {
            let subject = Subject::new(&self.kinds[kind as usize]);
            self.size += subject.size();
            subject
        });
        if subject.kind != kind {
            return false;
        }
        // One from before the spawn belongs to an earlier time in view, which the sender has forgotten.
        if Some(tick) > subject.spawned_at {
            let stream = &mut subject.streams[rank];
            if stream.history.newest().is_none_or(|newest| newest.tick < tick) {
                stream.note = note;
            }
            self.size -= stream.history.size;
            stream.history.add(Sample { tick, time, value: Blob::from_slice(self.value.bytes()) });
            self.size += stream.history.size;
        }
        if subject.strayed_at.is_some() {
            self.stray(id, tick);
        }
        true
    }

    fn on_spawn(
        &mut self,
        tick: u64,
        entity: EntityId,
        kind: u32,
        values: &[u8],
    ) -> Result<(), DecodeError> {
        let kind = self.kinds.get(kind as usize).ok_or(DecodeError::NotInSchema)?;
        self.receipts.add_spawn();
        if kind.streamed.is_empty() {
            return Ok(());
        }
        let old = self.entities.remove(&entity).inspect(|old| self.size -= old.size());
        let mut subject = old.filter(|it| it.kind == kind.number).unwrap_or(Subject::new(kind));
        (subject.spawned_at, subject.strayed_at) = (Some(tick), None);

        let (mut reader, mut streams) = (BitReader::new(values), subject.streams.iter_mut());
        for property in kind.properties() {
            let start = reader.position / 8;
            self.fields.clear();
            property.format.layout.walk(&mut reader, &mut self.fields)?;
            reader.position = reader.position.next_multiple_of(8);
            if property.mode == Mode::Stream
                && let Some(stream) = streams.next()
            {
                stream.in_spawn = Blob::from_slice(&values[start..reader.position / 8]);
                stream.history.restart_after(tick);
            }
        }
        self.size += subject.size();
        self.entities.insert(entity, subject);
        Ok(())
    }

    /// Notes a word of an entity that is not in view.
    fn stray(&mut self, entity: EntityId, tick: u64) {
        let Some(subject) = self.entities.get_mut(&entity) else { return };
        subject.strayed_at = subject.strayed_at.max(Some(tick));
        if !subject.is_listed_as_stray {
            subject.is_listed_as_stray = true;
            self.strays.push_back((self.clock, entity));
        }
    }

    /// Forgets the strays whose time is up.
    fn advance(&mut self, tick: u64) {
        self.clock = self.clock.max(tick);
        while let Some(&(listed_at, entity)) = self.strays.front()
            && self.clock - listed_at >= KEPT_FOR
        {
            self.strays.pop_front();
            let Some(subject) = self.entities.get_mut(&entity) else { continue };
            match subject.strayed_at {
                None => subject.is_listed_as_stray = false,
                Some(tick) if self.clock.saturating_sub(tick) < KEPT_FOR => {
                    self.strays.push_back((self.clock, entity));
                }
                Some(_) => {
                    self.size -= subject.size();
                    self.entities.remove(&entity);
                }
            }
        }
    }
}

/// What a value is guessed from.
struct Basis<'a> {
    /// That of the newest sample, or else the one in the spawn.
    value: &'a [u8],
    samples: [Option<&'a Sample>; 3],
}

impl<'a> Basis<'a> {
    fn guesser(
        &self,
        layout: &Layout,
        time: u64,
        fields: &'a mut Vec<Field>,
    ) -> Result<Guesser<'a>, DecodeError> {
        layout.walk(&mut BitReader::new(self.value), fields)?;
        Ok(match self.samples {
            [Some(newest), older @ ..] => Guesser::new(fields, time, newest, older),
            [None, ..] => Guesser::lone(fields, self.value),
        })
    }
}

impl Subject {
    fn new(kind: &KindEntry) -> Self {
        Self {
            kind: kind.number,
            spawned_at: None,
            strayed_at: Some(0),
            is_listed_as_stray: false,
            streams: kind.streamed.iter().map(|_| Stream::default()).collect(),
        }
    }

    fn size(&self) -> usize {
        let size = |it: &Stream| size_of::<Stream>() + it.in_spawn.len() + it.history.size;
        size_of::<Self>() + self.streams.iter().map(size).sum::<usize>()
    }

    /// `None` if a datagram is so late that some of what the sender counted on may be gone.
    fn basis(&self, rank: usize, tick: u64, ages: Ages) -> Option<Basis<'_>> {
        if Some(tick) <= self.spawned_at {
            return None;
        }
        let Stream { in_spawn, history, .. } = &self.streams[rank];
        let is_in_window = |earlier: u64| tick.saturating_sub(earlier) < WINDOW;
        let (mut samples, mut least) = ([None; 3], 0);
        for (place, age) in ages.0.into_iter().enumerate() {
            let as_of = tick.checked_sub(u64::from(age).max(least));
            match as_of.and_then(|as_of| history.as_of(as_of)) {
                Some(sample) if place == 0 || is_in_window(sample.tick) => {
                    samples[place] = Some(sample);
                    least = (tick - sample.tick).saturating_add(1);
                }
                None if history.dropped.is_some_and(|it| place == 0 || is_in_window(it)) => {
                    return None;
                }
                _ => break,
            }
        }
        let value = match samples[0] {
            Some(newest) => &newest.value,
            None => self.spawned_at.map(|_| in_spawn)?,
        };
        Some(Basis { value, samples })
    }
}

impl Context {
    /// Reads an update's flags, if it has any, and its entity.
    fn read_entity(&mut self, reader: &mut BitReader<'_>) -> Result<(u64, EntityId), DecodeError> {
        let (mut flags, mut code) = (0, reader.golomb(0)?);
        if code == ESCAPE {
            (flags, code) = (reader.number(FLAGS_LEN)?, reader.golomb(0)?);
        }
        if code != 0 {
            self.entity = self.entity.saturating_add(code - u64::from(code > ESCAPE));
            self.rank = 0;
        }
        let entity = self.entity.try_into().ok().and_then(EntityId::new).filter(|_| code != ESCAPE);
        Ok((flags, entity.ok_or(DecodeError::BadNumber)?))
    }

    /// Reads a property's place among the `count` that its kind streams.
    fn read_rank(&mut self, reader: &mut BitReader<'_>, count: u64) -> Result<usize, DecodeError> {
        let skipped = if self.rank + 1 < count { reader.golomb(0)? } else { 0 };
        let rank = self.rank.saturating_add(skipped);
        if rank >= count {
            return Err(DecodeError::NotInSchema);
        }
        self.rank = (rank + 1) % count;
        self.entity += u64::from(self.rank == 0);
        Ok(rank as usize)
    }
}

fn form_of(flags: u64) -> Result<Form, DecodeError> {
    let forms = [Form::Guessed, Form::Patch, Form::Whole];
    forms.get((flags & FORM) as usize).copied().ok_or(DecodeError::BadValue)
}
