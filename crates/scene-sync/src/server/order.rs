//! Keeps what one author does reliably in its order, for every viewer.
//!
//! All of it reaches a viewer through one reliable outbox. Three things would still let a later
//! action overtake an earlier one, and each has its remedy here:
//!
//! - An owner's write waits for the next tick, so that the game can correct it. Whatever must follow
//!   it relays it first.
//! - A streamed value may be lost, or not sent yet. A call or a despawn settles its entity first,
//!   by sending reliably each such value that the viewer may lack.
//! - A spawn waits for `publish`, so that the game can hide it. Later records are staged behind it.

use alloc::collections::{BTreeMap, VecDeque};
use core::mem;

use super::Server;
use super::entity::Entity;
use super::seats::{SeatId, Seats};
use crate::EntityId;
use crate::flow::Flow;
use crate::info::Mode;
use crate::time::Moment;
use crate::value::Blob;
use crate::wire::{Record, Update};

/// Staged records are joined up to this length: enough to keep a level's despawns small in memory,
/// and little enough to pack well into batches.
const MAX_JOINED_LEN: usize = 256;

/// An owner's write of an on-change property, which its viewers have yet to be sent.
#[derive(Debug)]
pub(super) struct UnrelayedWrite {
    pub(super) entity: EntityId,
    pub(super) property: u8,
    /// The entity's version with this write.
    pub(super) version: u64,
    pub(super) value: Blob,
    /// If the author sent the write as one.
    pub(super) patch: Option<Blob>,
}

/// What one client is to be sent once the reveals before it have been published.
#[derive(Debug, Default)]
pub(super) struct Staging {
    pub(super) items: VecDeque<Staged>,
    /// For each entity whose despawn is staged, how many reveals come before that.
    pub(super) hidden_after: BTreeMap<EntityId, usize>,
}

#[derive(Debug)]
pub(super) struct Staged {
    /// How many reveals come before it.
    pub(super) after: usize,
    pub(super) form: Form,
    pub(super) bytes: Blob,
}

/// What some bytes for the reliable outbox are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// A call has a moment.
    Packet(Option<Moment>),
    /// `resets` is the entity of a grant or a revocation.
    Record { tick: u64, moment: Moment, resets: Option<EntityId> },
}

impl Staging {
    pub(super) fn push(&mut self, after: usize, form: Form, bytes: &[u8]) {
        match self.items.back_mut() {
            Some(last)
                if (last.after, last.form) == (after, form)
                    && !matches!(form, Form::Packet(_))
                    && last.bytes.len() + bytes.len() <= MAX_JOINED_LEN =>
            {
                last.bytes.extend_from_slice(bytes);
            }
            _ => self.items.push_back(Staged { after, form, bytes: Blob::from_slice(bytes) }),
        }
    }
}

impl Server {
    /// Sends on a client's waiting writes, oldest first.
    #[inline]
    pub(super) fn relay_writes(&mut self, author: Option<SeatId>) {
        if let Some(author) = author.filter(|&author| !self.seats[author].unrelayed.is_empty()) {
            self.relay_waiting_writes(author);
        }
    }

    fn relay_waiting_writes(&mut self, author: SeatId) {
        let mut writes = mem::take(&mut self.seats[author].unrelayed);
        let mut viewers = mem::take(&mut self.relayed_to);
        for UnrelayedWrite { entity, property, version, value, patch } in writes.drain(..) {
            let found = &self.entities[&entity];
            viewers.extend(found.viewers.iter().filter(|&&viewer| {
                // One that has come since had the value in its spawn.
                viewer != author
                    && found.tells(property, viewer)
                    && self.seats[viewer].known[&entity].version < version
            }));
            let (tick, kind) = (self.frame.tick, found.kind.number);
            let update = Update { entity, property, note: 0, value: &value };
            self.seats.send_change(viewers.drain(..), tick, kind, update, patch.as_deref());
        }
        self.relayed_to = viewers;
        self.seats[author].unrelayed = writes;
    }

    /// Drops the waiting writes of one property, and says whether there were any.
    pub(super) fn void_writes(&mut self, author: SeatId, entity: EntityId, property: u8) -> bool {
        let writes = &mut self.seats[author].unrelayed;
        let before = writes.len();
        writes.retain(|write| (write.entity, write.property) != (entity, property));
        writes.len() < before
    }
}

impl Seats {
    /// Sends a viewer reliably those of an entity's streamed values that it may lack. Unless the
    /// viewer is the owner, the owner's writes must have been relayed.
    pub(super) fn settle(&mut self, viewer: SeatId, id: EntityId, entity: &Entity, tick: u64) {
        let seat = &mut self[viewer];
        let Some(view) = seat.known.get_mut(&id) else { return };
        let settled = mem::replace(&mut view.version, entity.version);
        let has_every_rest = seat.feed.is_empty();
        for index in entity.indexes().filter(|&index| entity.cell(index).version > settled) {
            let is_steering = entity.is_steered_by(index, viewer);
            let is_at_rest = entity.cell(index).flow(is_steering) == Flow::AtRest;
            if entity.info(index).mode == Mode::Stream
                && entity.updates(index, viewer)
                && !(is_at_rest && has_every_rest)
            {
                let update = entity.update(id, index, is_steering);
                let outer = self.moments.pin(self.moments.known_time(entity.cell(index).made));
                self.send_record([viewer], tick, &Record::Update(update));
                self.moments.pin(outer);
            }
        }
    }
}
