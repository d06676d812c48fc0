//! The list of clients. Each has a `seat`, in which `send` queues what it is owed.
//!
//! A seat is *awake* when it may have something to send now, and *due* when the next tick must look
//! at it. Both are lists, so that a quiet client costs nothing.

mod seat;
mod send;

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::mem;
use core::ops::{Index, IndexMut, Range};

use tickwire_core::Delivery;
use tickwire_core::connections::{Key, Table};

pub(super) use self::seat::{Seat, Stage, View};
use super::connections::ConnectionState;
use crate::id::Numbers;
use crate::packed::Queued;
use crate::stats::Traffic;
use crate::time::Moments;
use crate::{ClientId, EntityId, SceneError};

/// A place in the list of seats. Unlike a [`ClientId`], it is reused at once and never leaves the server.
pub(super) type SeatId = u16;

#[derive(Debug)]
pub(super) struct Seats {
    pub(super) table: Table<ConnectionState>,
    seats: Vec<Seat>,
    vacant: Vec<SeatId>,
    pub(super) numbers: Numbers,
    by_client: BTreeMap<ClientId, SeatId>,
    playing_count: usize,
    /// Those that the next tick must look at.
    due: Vec<SeatId>,
    /// How many playing clients make a crowd.
    batch_from: usize,
    pub(super) is_ticking: bool,
    pub(super) backlog_limit: usize,
    /// What may have come into view since the last `publish`, oldest first.
    pub(super) reveals: Vec<Reveal>,
    /// Those for which something is staged behind the reveals.
    staged: Vec<SeatId>,
    pub(super) moments: Moments,
    pub(super) traffic: Traffic,
    scratch: Vec<u8>,
}

/// Something that may have come into view.
#[derive(Clone, Copy, Debug)]
pub(super) enum Reveal {
    Entity(EntityId),
    Seat(SeatId),
    Pair(EntityId, SeatId),
    /// The answer to a client's spawn, which follows the spawn itself or says that none will come.
    Answer(ClientId, u64, EntityId),
    /// The end of the spawns for a connection that has resumed.
    CaughtUp(Key),
}

impl Seats {
    pub(super) fn new(
        table: Table<ConnectionState>,
        backlog_limit: usize,
        batch_from: usize,
    ) -> Self {
        Self {
            table,
            seats: Vec::new(),
            vacant: Vec::new(),
            numbers: Numbers::new(u16::BITS),
            by_client: BTreeMap::new(),
            playing_count: 0,
            due: Vec::new(),
            batch_from,
            is_ticking: false,
            backlog_limit,
            reveals: Vec::new(),
            staged: Vec::new(),
            moments: Moments::default(),
            traffic: Traffic::default(),
            scratch: Vec::new(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.by_client.len()
    }

    pub(super) fn add(&mut self, key: Key, version: u8) -> SeatId {
        let is_used = |number| self.by_client.contains_key(&ClientId::new(number as u16));
        let client = ClientId::new(self.numbers.take(is_used) as u16);
        let seat = Seat::new(client, key, &self.table[key], version);
        let id = self.vacant.pop().unwrap_or(self.seats.len() as SeatId);
        match self.seats.get_mut(usize::from(id)) {
            // The last occupant may still be in the list.
            Some(old) => *old = Seat { is_due: old.is_due, ..seat },
            None => self.seats.push(seat),
        }
        self.by_client.insert(client, id);
        self.table[key].state.seat = Some(id);
        id
    }

    /// Gives a suspended seat a new connection. It keeps only what the game has set.
    pub(super) fn reconnect(&mut self, id: SeatId, key: Key) {
        let fresh = Seat::new(self[id].client, key, &self.table[key], self[id].version);
        let Seat { owned, exceptions, sight, feed, call_limiter, is_due, .. } =
            mem::replace(&mut self[id], fresh);
        let seat = &mut self[id];
        seat.owned = owned;
        seat.exceptions = exceptions;
        seat.sight.focus = sight.focus;
        seat.feed.deferred.priorities = feed.deferred.priorities;
        // Or a client could renew its allowance by coming back.
        seat.call_limiter = call_limiter;
        seat.is_due = is_due;
        self.table[key].state.seat = Some(id);
    }

    pub(super) fn vacate(&mut self, id: SeatId) {
        let client = self[id].client;
        self.by_client.remove(&client);
        self.numbers.free(client.number().into());
        self.vacant.push(id);
    }

    pub(super) fn set_stage(&mut self, id: SeatId, stage: Stage) {
        let before = mem::replace(&mut self[id].stage, stage);
        self.playing_count += usize::from(stage == Stage::Playing);
        self.playing_count -= usize::from(before == Stage::Playing);
    }

    pub(super) fn playing_count(&self) -> usize {
        self.playing_count
    }

    pub(super) fn is_blocked(&self, id: SeatId) -> bool {
        self.table.get(self[id].key).is_some_and(|connection| connection.is_blocked())
    }

    pub(super) fn find(&self, client: ClientId) -> Result<SeatId, SceneError> {
        self.by_client.get(&client).copied().ok_or(SceneError::NotConnected)
    }

    /// As `find`, with `None` for the server.
    pub(super) fn find_owner(&self, owner: ClientId) -> Result<Option<SeatId>, SceneError> {
        (owner != ClientId::SERVER).then(|| self.find(owner)).transpose()
    }

    pub(super) fn all(&self) -> impl ExactSizeIterator<Item = SeatId> {
        self.by_client.values().copied()
    }

    pub(super) fn playing(&self) -> impl Iterator<Item = SeatId> {
        self.by_client.values().copied().filter(|&id| self[id].stage == Stage::Playing)
    }

    /// Adds some of the frame's updates to the feed of each of `to`.
    #[inline(always)]
    pub(super) fn feed(
        &mut self,
        to: impl Iterator<Item = SeatId>,
        updates: Range<usize>,
        delivery: Delivery,
    ) {
        let seats = self.seats.as_mut_slice();
        for id in to {
            let seat = &mut seats[usize::from(id)];
            if seat.feed.add(updates.clone(), delivery) && !mem::replace(&mut seat.is_due, true) {
                self.due.push(id);
            }
        }
    }

    /// Adds `len` of the frame's packed items to the feed of each of `to`, from the one beside it on.
    #[inline(always)]
    pub(super) fn feed_packed(&mut self, to: impl Iterator<Item = (SeatId, Queued)>, len: u32) {
        let seats = self.seats.as_mut_slice();
        for (id, queued) in to {
            let seat = &mut seats[usize::from(id)];
            if seat.feed.add_packed(queued, len) && !mem::replace(&mut seat.is_due, true) {
                self.due.push(id);
            }
        }
    }

    pub(super) fn wake(&mut self, id: SeatId) {
        self.table.wake(self[id].key);
    }

    /// For what many clients are sent. In a crowd it waits for the tick, and shares that packet.
    pub(super) fn wake_soon(&mut self, id: SeatId) {
        if self.playing_count >= self.batch_from && !self.is_ticking {
            self.make_due(id);
        } else {
            self.wake(id);
        }
    }

    pub(super) fn make_due(&mut self, id: SeatId) {
        if !mem::replace(&mut self[id].is_due, true) {
            self.due.push(id);
        }
    }

    /// Adds the seats that are due to `due`, which is then their only list.
    pub(super) fn take_due(&mut self, due: &mut Vec<SeatId>) {
        for id in self.due.drain(..) {
            self.seats[usize::from(id)].is_due = false;
            due.push(id);
        }
    }

    pub(super) fn forget_priorities(&mut self, entity: EntityId) {
        self.seats.iter_mut().for_each(|seat| _ = seat.feed.deferred.priorities.remove(&entity));
    }

    pub(super) fn due_mut(&mut self, mut visit: impl FnMut(&mut Seat)) {
        self.due.iter().for_each(|&id| visit(&mut self.seats[usize::from(id)]));
    }
}

impl Index<SeatId> for Seats {
    type Output = Seat;

    fn index(&self, id: SeatId) -> &Seat {
        &self.seats[usize::from(id)]
    }
}

impl IndexMut<SeatId> for Seats {
    fn index_mut(&mut self, id: SeatId) -> &mut Seat {
        &mut self.seats[usize::from(id)]
    }
}
