//! Follows a connection's values. In wire version 2 they are coded against earlier ones, and in
//! both versions this notes which kind and property the bytes of a message go to.

use std::collections::BTreeMap;
use std::mem;
use std::rc::Rc;

use scene_sync::dynamic::KindDef;
use scene_sync::wire::{Packet, Record, Unpacker, Update, apply_patch};
use scene_sync::{DecodeError, EntityId, Instant, Schema};

use crate::capture::Side;
use crate::value::Name;

/// The most that is kept for each direction's stream, and for the values that may be patched.
const MAX_KEPT_SIZE: usize = 32 << 20;
/// A few bytes can stand for a long value. Past this much from one message, the rest stays hex.
const MAX_EXPANDED_LEN: usize = 1 << 20;
/// No patch takes anything from a shorter value.
const MIN_PATCHED_LEN: usize = 4;
/// About what an entry of `patchable` takes beside its value.
const ENTRY_SIZE: usize = 64;

#[derive(Default)]
pub(super) struct Values {
    schema: Option<Rc<Schema>>,
    /// By the side that sends.
    unpackers: [Unpacker; 2],
    tick_micros: u64,
    /// The last reliable value of each property, which a patch goes on from.
    patchable: BTreeMap<(EntityId, u8), Vec<u8>>,
    patchable_size: usize,
    /// The epochs that are not 0.
    epochs: BTreeMap<(EntityId, u8), u64>,
    /// Of the present message: the bytes that it has been expanded to,
    expanded_len: usize,
    /// and its bits by kind and property. Spawns have no property.
    shares: BTreeMap<(u32, Option<u8>), usize>,
}

/// A value out of a packed datagram.
pub(super) struct Streamed {
    pub(super) kind: u32,
    pub(super) entity: EntityId,
    pub(super) property: u8,
    pub(super) note: u64,
    pub(super) made_at: Instant,
    pub(super) value: Vec<u8>,
}

impl Values {
    pub(super) fn new(schema: Option<Rc<Schema>>) -> Self {
        let unpacker = || schema.as_ref().map(|it| Unpacker::new(it, MAX_KEPT_SIZE));
        Self {
            unpackers: [(); 2].map(|()| unpacker().unwrap_or_default()),
            schema,
            ..Self::default()
        }
    }

    /// Roughly the bytes that it holds.
    pub(super) fn weight(&self) -> usize {
        let streams: usize = self.unpackers.iter().map(Unpacker::size).sum();
        streams + self.patchable_size + ENTRY_SIZE * self.epochs.len()
    }

    pub(super) fn start_message(&mut self, packet: &Packet<'_>) {
        self.expanded_len = 0;
        self.shares.clear();
        if let Packet::Welcome { tick_interval, .. } = *packet {
            self.tick_micros = tick_interval;
        }
    }

    /// The whole bytes of the present message that went to each kind's spawns and to each property.
    pub(super) fn take_shares(&mut self) -> Vec<(Name, usize)> {
        let shares = mem::take(&mut self.shares).into_iter();
        let mut spare_bits = 0;
        let named = shares.filter_map(|((kind, property), bits)| {
            let kind = self.kind(kind)?;
            let name = match property {
                Some(at) => format!("{}.{}", kind.name(), kind.properties().nth(at.into())?.name()),
                None => format!("{} (spawn)", kind.name()),
            };
            let bits = bits + spare_bits;
            spare_bits = bits % 8;
            Some((name.into(), bits / 8))
        });
        named.collect()
    }

    /// The values in a packed datagram, and whether those are all.
    pub(super) fn unpack(&mut self, packet: &Packet<'_>) -> (Vec<Streamed>, bool) {
        let (from, tick, micros, bits) = match *packet {
            Packet::Packed { tick, bits } => {
                (Side::Server, tick, tick.saturating_mul(self.tick_micros), bits)
            }
            Packet::OwnerPacked { stamp, time, bits } => (Side::Client, stamp, time, bits),
            _ => return (Vec::new(), false),
        };
        let (mut values, time) = (Vec::new(), Instant::from_micros(micros));
        let outcome = self.unpackers[from as usize].unpack(tick, time, bits, |unpacked| {
            let (Update { entity, property, note, value }, kind) = (unpacked.update, unpacked.kind);
            *self.shares.entry((kind, Some(property))).or_default() += unpacked.bits;
            self.expanded_len += ENTRY_SIZE + value.len();
            let (made_at, value) = (unpacked.made_at, value.to_vec());
            values.push(Streamed { kind, entity, property, note, made_at, value });
            if self.expanded_len > MAX_EXPANDED_LEN { Err(DecodeError::TooLarge) } else { Ok(()) }
        });
        (values, outcome == Ok(true))
    }

    /// Takes in a record of `len` bytes about an entity of `kind`. For a patch, gives the new value.
    pub(super) fn follow_record(
        &mut self,
        tick: u64,
        kind: Option<u32>,
        record: &Record<'_>,
        len: usize,
    ) -> Option<Vec<u8>> {
        // What does not fit the schema is shown as hex.
        _ = self.unpackers[Side::Server as usize].follow(tick, record);
        match *record {
            Record::Spawn { entity, kind, values, .. } => {
                *self.shares.entry((kind, None)).or_default() += 8 * len;
                self.keep_spawn(entity, kind, values);
            }
            Record::Despawn(entity) => self.forget(entity),
            Record::Rest(_, property) => self.count(kind, property, len),
            Record::Update(update) | Record::Reset { update, .. } => {
                self.count(kind, update.property, len);
                self.keep((update.entity, update.property), Some(update.value));
                if matches!(record, Record::Reset { .. }) && self.weight() < 3 * MAX_KEPT_SIZE {
                    self.epochs.insert((update.entity, update.property), update.note);
                }
            }
            Record::Patch(patch) => {
                self.count(kind, patch.property, len);
                return self.patch(&patch);
            }
            _ => {}
        }
        None
    }

    /// As `follow_record`, for one of the updates in `packet`.
    pub(super) fn follow_update(
        &mut self,
        packet: &Packet<'_>,
        kind: Option<u32>,
        update: &Update<'_>,
        len: usize,
    ) -> Option<Vec<u8>> {
        self.count(kind, update.property, len);
        let key = (update.entity, update.property);
        // The server drops a write from any other epoch.
        if self.epochs.get(&key).copied().unwrap_or(0) == update.note {
            match packet {
                Packet::OwnerChanges { .. } => self.keep(key, Some(update.value)),
                Packet::OwnerPatches { .. } => return self.patch(update),
                _ => {}
            }
        }
        None
    }

    fn kind(&self, number: u32) -> Option<&KindDef> {
        self.schema.as_ref()?.kinds().nth(number as usize)
    }

    fn count(&mut self, kind: Option<u32>, property: u8, len: usize) {
        if let Some(kind) = kind {
            *self.shares.entry((kind, Some(property))).or_default() += 8 * len;
        }
    }

    fn patch(&mut self, patch: &Update<'_>) -> Option<Vec<u8>> {
        let key = (patch.entity, patch.property);
        let old = self.patchable.get(&key).filter(|_| self.expanded_len <= MAX_EXPANDED_LEN);
        let new = old.and_then(|old| apply_patch(old, patch.value).ok());
        self.expanded_len += old.map_or(0, Vec::len);
        self.keep(key, new.as_deref());
        new
    }

    fn keep_spawn(&mut self, entity: EntityId, kind: u32, mut values: &[u8]) -> Option<()> {
        let schema = self.schema.clone()?;
        for (property, index) in schema.kinds().nth(kind as usize)?.properties().zip(0..=u8::MAX) {
            let before = values;
            property.shape().decode(&mut values).ok()?;
            self.keep((entity, index), Some(&before[..before.len() - values.len()]));
        }
        Some(())
    }

    fn keep(&mut self, key: (EntityId, u8), value: Option<&[u8]>) {
        self.patchable_size -= self.patchable.remove(&key).map_or(0, |old| ENTRY_SIZE + old.len());
        let value = value.filter(|value| value.len() >= MIN_PATCHED_LEN);
        if let Some(value) = value.filter(|_| self.patchable_size < MAX_KEPT_SIZE) {
            self.patchable_size += ENTRY_SIZE + value.len();
            self.patchable.insert(key, value.to_vec());
        }
    }

    fn forget(&mut self, entity: EntityId) {
        let keys = (entity, 0)..=(entity, u8::MAX);
        while let Some((&key, _)) = self.patchable.range(keys.clone()).next() {
            self.keep(key, None);
        }
        while let Some((&key, _)) = self.epochs.range(keys.clone()).next() {
            self.epochs.remove(&key);
        }
    }
}
