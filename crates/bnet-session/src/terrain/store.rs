//! Which chunks a client holds, lacks and has yet to decode.
//!
//! Each position has a [`Slot`]. Its [`Offer`] follows the zone's manifest from wanted, through
//! requested, to answered. Its [`Content`] holds the decoded chunk, and the data and patches that
//! wait to be applied. Positions with such work stand in a queue, which the game works off under a
//! budget, so that a burst of chunks does not cost it a frame.
//!
//! Every change to a slot's content or to a column goes through one function, which keeps the count
//! of memory true.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::mem;

use bnet_proto::v2::{
    ChunkDataSmsg, ChunkManifestSmsg, ChunkPatchSmsg, ChunkPos, ChunkRequestCmsg,
};

use super::content::Content;
use super::{Chunk, ChunkError, Column, TerrainConfig, TerrainEvent};
use crate::ClientEvent;

/// Keeps a request under the smallest frame limit of any zone, whatever its coordinates.
const MAX_REQUESTED: usize = 2_048;

/// The chunks that a client holds, kept from its events.
///
/// Data and patches are only queued as they arrive. [`decode`](Self::decode) works through them
/// under a budget, in arrival order for each position, so nothing overtakes its chunk.
#[derive(Clone, Debug, Default)]
pub struct Terrain {
    config: TerrainConfig,
    slots: BTreeMap<Key, Slot>,
    columns: BTreeMap<[i32; 2], Column>,
    /// The positions with work to do, by turn.
    decode_queue: BTreeMap<u64, Key>,
    turns: u64,
    /// False only if no slot is wanted.
    may_want: bool,
    memory: usize,
    /// What the current call will return.
    changes: Vec<TerrainEvent>,
}

/// x, y and z, so that a column's chunks sort together.
type Key = [i32; 3];

/// A position that is on offer, or whose chunk came unasked.
#[derive(Clone, Debug, Default)]
struct Slot {
    content: Option<Box<Content>>,
    offer: Offer,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Offer {
    #[default]
    None,
    /// To be requested, in this turn.
    Wanted(u64),
    Requested,
    Answered,
}

impl Terrain {
    /// A terrain that holds nothing.
    pub fn new(config: TerrainConfig) -> Self {
        Self { config, ..Self::default() }
    }

    /// Takes in any event of a client, and says which chunks that dropped. It decodes nothing.
    pub fn apply(&mut self, event: &ClientEvent) -> Vec<TerrainEvent> {
        match event {
            ClientEvent::Connected | ClientEvent::WorldInfo(_) => self.withdraw_all_but(&[].into()),
            ClientEvent::ChunkManifest(manifest) => self.on_manifest(manifest),
            ClientEvent::ChunkData(data) => self.on_data(data),
            ClientEvent::ChunkPatch(patch) => self.on_patch(patch),
            ClientEvent::ChunkStaticEntities(props) => {
                self.edit_column(props.pos, |column| {
                    column.static_entities = props.entries.clone()
                });
            }
            ClientEvent::StaticEntityRemoved(gone) => self.edit_column(gone.pos, |column| {
                column.static_entities.retain(|prop| prop.entity_id != gone.entity_id);
            }),
            ClientEvent::ChunkGroundOverlay(overlay) => {
                self.edit_column(overlay.pos, |column| column.overlay = Some(overlay.clone()));
            }
            ClientEvent::ChunkGroundLayers(layers) => {
                self.edit_column(layers.pos, |column| column.layers = Some(layers.clone()));
            }
            ClientEvent::ChunkGroundStamps(stamps) => {
                self.edit_column(stamps.pos, |column| column.stamps = Some(stamps.clone()));
            }
            _ => {}
        }
        mem::take(&mut self.changes)
    }

    /// Does at most `budget` steps of the waiting work, and says what came of them. A step decodes
    /// one chunk or applies one patch. To budget time instead, call it with 1 until that is up.
    pub fn decode(&mut self, budget: usize) -> Vec<TerrainEvent> {
        for _ in 0..budget {
            let Some((&turn, &key)) = self.decode_queue.first_key_value() else { break };
            let (was_data, outcome, is_done) = self.edit_content(key, |content| {
                (content.has_data(), content.step(), !content.has_work())
            });
            if let Err(error) = outcome {
                self.reject(key, error, !was_data);
            } else if self.is_within_memory(key) && is_done {
                self.edit_content(key, |content| content.turn = None);
                self.decode_queue.remove(&turn);
                self.changes.push(TerrainEvent::Ready(pos_of(key)));
            }
        }
        mem::take(&mut self.changes)
    }

    /// The request for all that is on offer and lacking, in the zone's order. Send it.
    pub fn poll_request(&mut self) -> Option<ChunkRequestCmsg> {
        self.poll_request_where(|_| true)
    }

    /// As [`poll_request`](Self::poll_request), for a client that wants only some of its view. The
    /// rest can be requested later.
    pub fn poll_request_where(
        &mut self,
        mut is_needed: impl FnMut(ChunkPos) -> bool,
    ) -> Option<ChunkRequestCmsg> {
        if !mem::take(&mut self.may_want) {
            return None;
        }
        let mut wanted = Vec::new();
        for (&key, slot) in &mut self.slots {
            let Offer::Wanted(turn) = slot.offer else { continue };
            if wanted.len() < MAX_REQUESTED && is_needed(pos_of(key)) {
                slot.offer = Offer::Requested;
                wanted.push((turn, key));
            } else {
                self.may_want = true;
            }
        }
        wanted.sort_unstable();
        let chunks: Vec<_> = wanted.into_iter().map(|(_, key)| pos_of(key)).collect();
        (!chunks.is_empty()).then_some(ChunkRequestCmsg { chunks })
    }

    /// The chunk at a position, as far as it is decoded.
    pub fn chunk(&self, pos: ChunkPos) -> Option<&Chunk> {
        self.slots.get(&key_of(Some(pos)))?.content.as_ref()?.chunk.as_ref()
    }

    /// Every decoded chunk.
    pub fn chunks(&self) -> impl Iterator<Item = (ChunkPos, &Chunk)> {
        let slots = self.slots.iter();
        slots.filter_map(|(&key, slot)| Some((pos_of(key), slot.content.as_ref()?.chunk.as_ref()?)))
    }

    /// Every position on offer.
    pub fn offered(&self) -> impl Iterator<Item = ChunkPos> {
        self.slots.iter().filter(|(_, slot)| slot.offer != Offer::None).map(|(&key, _)| pos_of(key))
    }

    /// The props and ground marks of the chunks at this x and y.
    pub fn column(&self, x: i32, y: i32) -> Option<&Column> {
        self.columns.get(&[x, y])
    }

    /// How many positions have work waiting for [`decode`](Self::decode).
    pub fn backlog(&self) -> usize {
        self.decode_queue.len()
    }

    fn on_manifest(&mut self, manifest: &ChunkManifestSmsg) {
        if manifest.reset {
            self.withdraw_all_but(&manifest.added.iter().map(|offer| key_of(offer.pos)).collect());
        }
        for &pos in &manifest.removed {
            self.withdraw(key_of(Some(pos)));
        }
        for offer in &manifest.added {
            let key = key_of(offer.pos);
            let Some(slot) = self.make_slot(key) else { continue };
            if slot.content.as_ref().is_some_and(|content| content.revision == offer.revision) {
                slot.offer = Offer::Answered;
            } else {
                self.forget(key);
                self.want(key);
            }
        }
    }

    fn on_data(&mut self, data: &ChunkDataSmsg) {
        let key = key_of(data.pos);
        let Some(slot) = self.make_slot(key) else { return };
        if slot.offer != Offer::None {
            slot.offer = Offer::Answered;
        }
        self.queue(key, |content| content.replace(data));
    }

    fn on_patch(&mut self, patch: &ChunkPatchSmsg) {
        let key = key_of(patch.pos);
        match self.slots.get(&key).and_then(|slot| slot.content.as_ref()) {
            Some(content) if content.revision == patch.from_revision => {
                self.queue(key, |content| content.add_patch(patch));
            }
            _ => self.reject(key, ChunkError::Revision(patch.from_revision), true),
        }
    }

    fn make_slot(&mut self, key: Key) -> Option<&mut Slot> {
        if self.slots.len() >= self.config.max_chunks && !self.slots.contains_key(&key) {
            self.changes.push(TerrainEvent::OverLimit(pos_of(key)));
            return None;
        }
        Some(self.slots.entry(key).or_default())
    }

    fn queue(&mut self, key: Key, add_work: impl FnOnce(&mut Content)) {
        self.turns += 1;
        let next_turn = self.turns;
        let turn = self.edit_content(key, |content| {
            add_work(content);
            *content.turn.get_or_insert(next_turn)
        });
        self.decode_queue.insert(turn, key);
        self.is_within_memory(key);
    }

    fn edit_content<T>(&mut self, key: Key, edit: impl FnOnce(&mut Content) -> T) -> T {
        let content = self.slots.entry(key).or_default().content.get_or_insert_default();
        self.memory -= content.memory();
        let result = edit(content);
        self.memory += content.memory();
        result
    }

    fn edit_column(&mut self, pos: Option<ChunkPos>, edit: impl FnOnce(&mut Column)) {
        let [x, y, _] = key_of(pos);
        if self.holds_column(x, y) {
            let column = self.columns.entry([x, y]).or_default();
            self.memory -= column.memory();
            edit(column);
            self.memory += column.memory();
            if self.memory > self.config.max_memory {
                self.drop_column(x, y);
                self.changes.push(TerrainEvent::OverLimit(pos.unwrap_or_default()));
            }
        }
    }

    fn holds_column(&self, x: i32, y: i32) -> bool {
        self.slots
            .range([x, y, i32::MIN]..=[x, y, i32::MAX])
            .any(|(_, slot)| slot.content.is_some())
    }

    fn drop_column(&mut self, x: i32, y: i32) {
        self.memory -= self.columns.remove(&[x, y]).map_or(0, |column| column.memory());
    }

    /// Drops the chunk that has just grown, if that took the terrain over its limit.
    fn is_within_memory(&mut self, key: Key) -> bool {
        let is_within = self.memory <= self.config.max_memory;
        if !is_within {
            self.drop_content(key);
            self.changes.push(TerrainEvent::OverLimit(pos_of(key)));
        }
        is_within
    }

    fn reject(&mut self, key: Key, error: ChunkError, ask_again: bool) {
        self.drop_content(key);
        self.changes.push(TerrainEvent::Invalid(pos_of(key), error));
        if ask_again && self.slots.get(&key).is_some_and(|slot| slot.offer == Offer::Answered) {
            self.want(key);
        }
    }

    fn want(&mut self, key: Key) {
        self.turns += 1;
        self.slots.entry(key).or_default().offer = Offer::Wanted(self.turns);
        self.may_want = true;
    }

    fn withdraw_all_but(&mut self, kept: &BTreeSet<Key>) {
        let keys: Vec<_> = self.slots.keys().filter(|key| !kept.contains(*key)).copied().collect();
        keys.into_iter().for_each(|key| self.withdraw(key));
    }

    fn withdraw(&mut self, key: Key) {
        self.forget(key);
        self.slots.remove(&key);
    }

    fn forget(&mut self, key: Key) {
        if self.drop_content(key).is_some() {
            self.changes.push(TerrainEvent::Forgotten(pos_of(key)));
        }
    }

    /// Drops a position's chunk with its waiting work, and gives the chunk if it was decoded.
    fn drop_content(&mut self, key @ [x, y, _]: Key) -> Option<Chunk> {
        let slot = self.slots.get_mut(&key)?;
        let content = slot.content.take()?;
        if slot.offer == Offer::None {
            self.slots.remove(&key);
        }
        self.memory -= content.memory();
        if let Some(turn) = content.turn {
            self.decode_queue.remove(&turn);
        }
        if !self.holds_column(x, y) {
            self.drop_column(x, y);
        }
        content.chunk
    }
}

/// An absent position is the origin, as protobuf has it.
fn key_of(pos: Option<ChunkPos>) -> Key {
    let ChunkPos { x, y, z } = pos.unwrap_or_default();
    [x, y, z]
}

fn pos_of([x, y, z]: Key) -> ChunkPos {
    ChunkPos { x, y, z }
}
