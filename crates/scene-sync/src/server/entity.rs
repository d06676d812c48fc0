//! The server's copy of an entity.
//!
//! Each property is a [`Cell`], which holds its value already encoded. Three counters keep writes
//! in order. The epoch rises with each correction or handover, and voids the writes that the owner
//! made before it heard. The stamp is the owner's count, and drops a write that was overtaken. The
//! version counts the entity's writes that viewers have not been sent at once, so that a later call
//! can be made to follow them.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::mem;

use tickwire_core::Instant;

use super::grid::SpotId;
use super::paced::Paced;
use super::seats::SeatId;
use super::viewers::Viewers;
use crate::flow::Flow;
use crate::inputs::Inputs;
use crate::packed::apply_patch;
use crate::schema::{KindEntry, PropertyDef};
use crate::time::{Moment, Track};
use crate::value::{self, Blob};
use crate::wire::{Record, Update};
use crate::{Authority, ClientId, DecodeError, EntityId, Snapshot};

#[derive(Debug)]
pub(super) struct Entity {
    pub(super) kind: KindEntry,
    pub(super) cells: Vec<Cell>,
    pub(super) owner: ClientId,
    /// `None` if the server owns it.
    pub(super) owner_seat: Option<SeatId>,
    pub(super) parent: Option<EntityId>,
    pub(super) children: BTreeSet<EntityId>,
    pub(super) priority: u16,
    /// Whether the seats that are not in `exceptions` may see it.
    pub(super) is_public: bool,
    pub(super) exceptions: BTreeMap<SeatId, bool>,
    /// Whether any client has had a priority of its own for it.
    pub(super) has_own_priorities: bool,
    /// Its place in the grid, if it is visible by distance.
    pub(super) spot: Option<SpotId>,
    /// The seats that have been sent its spawn.
    pub(super) viewers: Viewers,
    /// About the bytes of its spawn, when it was made.
    pub(super) size: usize,
    /// Counts the writes that viewers are not sent at once.
    pub(super) version: u64,
    /// Until its player has been sent it.
    pub(super) cause: Option<Cause>,
}

/// One property of one entity.
#[derive(Debug)]
pub(super) struct Cell {
    pub(super) value: Blob,
    /// When the value was written, or last left as it is by a step. Each tick resolves it to a time.
    pub(super) made: Moment,
    /// When it last changed, if a step has left it as it is since.
    pub(super) stopped_at: Option<Instant>,
    /// Its recent values, if the game keeps them.
    pub(super) track: Option<Box<Track>>,
    /// The entity's version when this was written.
    pub(super) version: u64,
    pub(super) authority: Authority,
    /// Rises with each correction and handover. A client's write counts only in its own epoch.
    pub(super) epoch: u64,
    /// The client's stamp on the newest write of this epoch.
    pub(super) stamp: u64,
    /// Towards the viewers that do not own the entity.
    pub(super) to_others: Flow,
    /// Towards the owner, which never gets its own writes but does get the last input applied.
    pub(super) to_owner: Flow,
    /// The last tick in which either of those sent it unreliably.
    pub(super) sent_in: u64,
    pub(super) inputs: Inputs,
    pub(super) paced: Option<Box<Paced>>,
    /// The value in its last spawn, which those who got the same one share.
    in_spawn: Option<Arc<[u8]>>,
}

/// The step that spawned an entity, so that its player can match the entity to its prediction.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cause {
    pub(super) client: ClientId,
    pub(super) by: EntityId,
    pub(super) step: u64,
    /// How many entities the step had spawned before.
    pub(super) place: u8,
}

impl Entity {
    /// A public entity of the server's, with these values.
    pub(super) fn new(kind: KindEntry, values: &[u8]) -> Result<Self, DecodeError> {
        Ok(Self {
            cells: kind.split(values, Cell::new)?,
            kind,
            owner: ClientId::SERVER,
            owner_seat: None,
            parent: None,
            children: BTreeSet::new(),
            priority: 1,
            is_public: true,
            exceptions: BTreeMap::new(),
            has_own_priorities: false,
            spot: None,
            viewers: Viewers::default(),
            size: values.len() + 16,
            version: 0,
            cause: None,
        })
    }

    pub(super) fn cell(&self, index: u8) -> &Cell {
        &self.cells[usize::from(index)]
    }

    pub(super) fn cell_mut(&mut self, index: u8) -> &mut Cell {
        &mut self.cells[usize::from(index)]
    }

    pub(super) fn info(&self, index: u8) -> &PropertyDef {
        self.kind.property(index)
    }

    pub(super) fn indexes(&self) -> impl Iterator<Item = u8> + use<> {
        (0..=u8::MAX).take(self.cells.len())
    }

    /// The client that has authority over a property.
    pub(super) fn holder(&self, index: u8) -> Option<SeatId> {
        self.owner_seat.filter(|_| self.cell(index).authority == Authority::Owner)
    }

    /// Whether the owner sends anything for this property: writes or inputs.
    pub(super) fn listens_to_owner(&self, index: u8) -> bool {
        self.cell(index).authority == Authority::Owner || self.info(index).input.is_some()
    }

    /// Whether a client moves this property by its inputs.
    pub(super) fn is_steered_by(&self, index: u8, seat: SeatId) -> bool {
        self.owner_seat == Some(seat) && self.info(index).input.is_some()
    }

    /// Whether a client that sees the entity may know this property's value.
    pub(super) fn tells(&self, index: u8, seat: SeatId) -> bool {
        !self.info(index).is_private || self.owner_seat == Some(seat)
    }

    /// Whether a client that sees the entity is sent the changes of this property.
    pub(super) fn updates(&self, index: u8, seat: SeatId) -> bool {
        self.tells(index, seat) && self.holder(index) != Some(seat)
    }

    /// The value that a client is to hold.
    pub(super) fn value_for(&self, index: u8, seat: SeatId) -> &Blob {
        match &self.info(index).default {
            Some(default) if !self.tells(index, seat) => default,
            _ => &self.cell(index).value,
        }
    }

    /// A streamed property's value in the spawn that a client is about to get.
    pub(super) fn in_spawn(&mut self, index: u8, seat: SeatId) -> Arc<[u8]> {
        let value = self.value_for(index, seat);
        let shared = self.cell(index).in_spawn.clone().filter(|shared| **shared == **value);
        let shared = shared.unwrap_or_else(|| Arc::from(&**value));
        self.cell_mut(index).in_spawn.insert(shared).clone()
    }

    pub(super) fn is_seen_by(&self, seat: SeatId) -> bool {
        self.viewers.has(seat)
    }

    /// Stores a streamed value that the next tick will send, and gives the old one.
    pub(super) fn store(
        &mut self,
        id: EntityId,
        index: u8,
        value: Blob,
        made: Moment,
        moving: &mut Vec<(EntityId, u8)>,
    ) -> Blob {
        let has_input = self.info(index).input.is_some();
        self.version += 1;
        let cell = &mut self.cells[usize::from(index)];
        cell.version = self.version;
        cell.set_made(made);
        if cell.is_at_rest() {
            moving.push((id, index));
        }
        cell.to_others = Flow::Changed;
        if has_input {
            cell.to_owner = Flow::Changed;
        }
        mem::replace(&mut cell.value, value)
    }

    /// The value that a client's patch makes of the present one.
    pub(super) fn patched(&self, index: u8, patch: &[u8]) -> Result<Blob, DecodeError> {
        let value = apply_patch(&self.cell(index).value, patch)?;
        self.info(index).format.check(&value).map(Blob::from_slice)
    }

    pub(super) fn update(&self, id: EntityId, index: u8, is_for_owner: bool) -> Update<'_> {
        let cell = self.cell(index);
        let note = if is_for_owner { cell.inputs.applied } else { 0 };
        Update { entity: id, property: index, note, value: &cell.value }
    }

    pub(super) fn reset(&self, id: EntityId, index: u8, to: SeatId) -> Record<'_> {
        let note = self.cell(index).epoch;
        let value = self.value_for(index, to);
        let update = Update { entity: id, property: index, note, value };
        Record::Reset { update, is_held: self.holder(index) == Some(to) }
    }

    pub(super) fn snapshot(&self, id: EntityId) -> Snapshot {
        let values = value::join(self.cells.iter().map(|cell| &cell.value));
        Snapshot {
            entity: id,
            kind: self.kind.clone(),
            owner: self.owner,
            parent: self.parent,
            values,
        }
    }
}

impl Cell {
    fn new(info: &PropertyDef, value: &[u8]) -> Self {
        Self {
            value: Blob::from_slice(value),
            made: Moment::default(),
            stopped_at: None,
            track: None,
            version: 0,
            authority: info.authority,
            epoch: 0,
            stamp: 0,
            to_others: Flow::AtRest,
            to_owner: Flow::AtRest,
            sent_in: 0,
            inputs: Inputs::default(),
            paced: None,
            in_spawn: None,
        }
    }

    /// Notes when it is written. A step that is played late does not take it back in time.
    #[inline]
    pub(super) fn set_made(&mut self, made: Moment) {
        self.stopped_at = None;
        self.made = match (self.made, made) {
            (Moment::At(before), Moment::At(time)) => Moment::At(before.max(time)),
            _ => made,
        };
    }

    pub(super) fn flow(&self, is_for_owner: bool) -> Flow {
        if is_for_owner { self.to_owner } else { self.to_others }
    }

    pub(super) fn is_at_rest(&self) -> bool {
        self.to_others == Flow::AtRest && self.to_owner == Flow::AtRest
    }

    /// Voids all that the owner has in flight.
    pub(super) fn start_epoch(&mut self) {
        self.epoch += 1;
        self.stamp = 0;
        self.inputs = Inputs::default();
        self.paced = None;
    }
}
