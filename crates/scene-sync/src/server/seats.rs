//! The clients, and the reliable messages that each is owed.
//!
//! A seat is *awake* when it may have something to send now, and *due* when the next tick must look
//! at it. Both are lists, so that a quiet client costs nothing.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::mem;
use core::net::SocketAddr;
use core::ops::{Index, IndexMut};

use bytes::BytesMut;
use tickwire_core::connections::{Connection, Key, Table};
use tickwire_core::{Delivery, Peer, RateLimiter};

use super::connections::Line;
use super::feed::Feed;
use super::interest::Sight;
use super::order::{Form, Staging, UnrelayedWrite};
use super::paced::PaceReport;
use super::past::OwnerClock;
use super::recent::Recent;
use super::transmit::Budget;
use super::views::Reveal;
use crate::flow::datagram_len;
use crate::id::Numbers;
use crate::outbox::Outbox;
use crate::packed::{Queued, SlotId, Unpacker};
use crate::stats::Traffic;
use crate::time::{Moment, Moments};
use crate::turns::Turns;
use crate::wire::{Packet, Record, Update, VERSION, put_prefix};
use crate::{ClientId, EntityId, SceneError, Stats};

/// The unreliable calls that may wait for one client, in bytes. More are dropped.
const MAX_UNRELIABLE_LEN: usize = 64 * 1024;
/// The same while it is blocked: about what its link takes next, so that few go stale.
const MAX_UNRELIABLE_LEN_WHILE_BLOCKED: usize = 1200;

/// A place in the list of seats. Unlike a [`ClientId`], it is reused at once and never leaves the server.
pub(super) type SeatId = u16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    AwaitingVerdict,
    Playing,
    /// It has no connection, and may [resume](super::resume).
    Suspended,
    /// The connection has ended. The id stays valid until the game has heard so.
    Gone,
}

/// What a client has been sent of an entity that it sees.
#[derive(Clone, Copy, Debug)]
pub(super) struct View {
    /// The count of `reliable.sent` at which the spawn or the last reset has left. A deferred update
    /// must not overtake those.
    pub(super) ready_at: u64,
    /// The entity's version up to which it has been sent every value reliably.
    pub(super) version: u64,
    /// In wire version 2, the first of its slots in the client's channel, and how many they are.
    pub(super) slots: Option<(SlotId, u16)>,
}

#[derive(Debug)]
pub(super) struct Seat {
    pub(super) client: ClientId,
    /// Its connection, which may be gone before the seat is.
    pub(super) key: Key,
    pub(super) peer: Peer,
    pub(super) address: SocketAddr,
    pub(super) stage: Stage,
    /// The wire version that its hello named.
    pub(super) version: u8,
    pub(super) was_kicked: bool,
    pub(super) datagram_len: usize,
    pub(super) newest_stamp: u64,
    pub(super) clock: OwnerClock,
    pub(super) pace: PaceReport,
    pub(super) recent: Recent,
    pub(super) stats: Stats,
    pub(super) call_limiter: RateLimiter,
    /// The weight of its items in the inbox.
    pub(super) unread: usize,
    pub(super) ping: Option<u8>,
    pub(super) reliable: Outbox,
    pub(super) unreliable_calls: Outbox,
    pub(super) has_overflowed: bool,
    pub(super) feed: Feed,
    /// For its own streamed values, from the first that comes packed.
    pub(super) unpacker: Option<Box<Unpacker>>,
    pub(super) sight: Sight,
    /// Whether it is owed more in this tick than it can be sent.
    pub(super) is_behind: bool,
    pub(super) budget: Budget,
    /// Between reliable messages and the rest.
    pub(super) turns: Turns,
    /// Between streamed values and unreliable calls.
    pub(super) unreliable_turns: Turns,
    pub(super) staging: Staging,
    /// Its own writes, for its viewers.
    pub(super) unrelayed: Vec<UnrelayedWrite>,
    pub(super) known: BTreeMap<EntityId, View>,
    pub(super) owned: BTreeSet<EntityId>,
    /// The entities that name this seat among their exceptions.
    pub(super) exceptions: BTreeSet<EntityId>,
    is_due: bool,
}

impl Seat {
    fn new(client: ClientId, key: Key, connection: &Connection<Line>, version: u8) -> Self {
        let (peer, link) = (connection.peer(), connection.link());
        Self {
            client,
            key,
            peer,
            address: link.address(),
            stage: Stage::AwaitingVerdict,
            version,
            was_kicked: false,
            datagram_len: datagram_len(link),
            newest_stamp: 0,
            clock: OwnerClock::default(),
            pace: PaceReport::default(),
            recent: Recent::default(),
            stats: Stats::default(),
            call_limiter: RateLimiter::default(),
            unread: 0,
            ping: None,
            reliable: Outbox::default(),
            unreliable_calls: Outbox::default(),
            has_overflowed: false,
            feed: Feed::default(),
            unpacker: None,
            sight: Sight::default(),
            is_behind: false,
            budget: Budget::default(),
            turns: Turns::default(),
            unreliable_turns: Turns::default(),
            staging: Staging::default(),
            unrelayed: Vec::new(),
            known: BTreeMap::new(),
            owned: BTreeSet::new(),
            exceptions: BTreeSet::new(),
            is_due: false,
        }
    }

    /// Whether its wire version has times.
    pub(super) fn is_timed(&self) -> bool {
        self.version > VERSION
    }
}

#[derive(Debug)]
pub(super) struct Seats {
    pub(super) table: Table<Line>,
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

impl Seats {
    pub(super) fn new(table: Table<Line>, backlog_limit: usize, batch_from: usize) -> Self {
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

    /// Queues one encoding of `record` for each of `to`.
    pub(super) fn send_record(
        &mut self,
        to: impl IntoIterator<Item = SeatId>,
        tick: u64,
        record: &Record<'_>,
    ) {
        let resets =
            if let Record::Reset { update, .. } = record { Some(update.entity) } else { None };
        let form = Form::Record { tick, moment: self.moments.current(), resets };
        let mut bytes = mem::take(&mut self.scratch);
        bytes.clear();
        record.encode(&mut bytes);
        for id in to {
            if self.reveals.is_empty() {
                self.enqueue(id, form, &bytes);
            } else {
                self.stage(id, form, &bytes);
            }
            self.wake_soon(id);
        }
        self.scratch = bytes;
    }

    pub(super) fn send(&mut self, to: SeatId, packet: &Packet<'_>) {
        self.send_with_next_tick(to, packet);
        self.wake(to);
    }

    pub(super) fn send_with_next_tick(&mut self, to: SeatId, packet: &Packet<'_>) {
        let moment = self.moment_of(packet);
        // A packet may overtake a reveal, as a greeting does a join, but not a record.
        if !self[to].staging.items.is_empty() {
            let mut bytes = Vec::new();
            packet.encode(&mut bytes);
            self.stage(to, Form::Packet(moment), &bytes);
        } else if let Some(outbox) = self.reliable(to, moment) {
            outbox.push(packet);
        }
        self.make_due(to);
    }

    /// Queues what is staged for a client behind at most this many reveals.
    pub(super) fn unstage(&mut self, id: SeatId, reveals: usize) {
        while self[id].staging.items.front().is_some_and(|item| item.after <= reveals)
            && let Some(item) = self[id].staging.items.pop_front()
        {
            self.enqueue(id, item.form, &item.bytes);
        }
    }

    pub(super) fn unstage_all(&mut self) {
        while let Some(id) = self.staged.pop() {
            self.unstage(id, usize::MAX);
            self[id].staging = Staging::default();
        }
    }

    pub(super) fn send_unreliably(&mut self, to: SeatId, packet: &Packet<'_>) {
        if self.send_notice(to, packet) {
            self.wake_soon(to);
        } else {
            self[to].stats.dropped_calls += 1;
        }
    }

    /// Sends something unreliably with the next tick, and says whether there was room for it.
    pub(super) fn send_notice(&mut self, to: SeatId, packet: &Packet<'_>) -> bool {
        let limit =
            if self.is_blocked(to) { MAX_UNRELIABLE_LEN_WHILE_BLOCKED } else { MAX_UNRELIABLE_LEN };
        let has_room = self[to].unreliable_calls.len() < limit;
        if has_room {
            let moment = self.moment_of(packet).filter(|_| self[to].is_timed());
            self[to].unreliable_calls.mark(moment);
            self[to].unreliable_calls.push(packet);
            // If it is behind, the tick must find that out, or this would get no turn.
            self.make_due(to);
        }
        has_room
    }

    /// Tells a client, with this tick, which of its packed datagrams have come since the last.
    pub(super) fn acknowledge(&mut self, id: SeatId) {
        let is_blocked = self.is_blocked(id);
        let Seat { unpacker, unreliable_calls, .. } = &mut self.seats[usize::from(id)];
        if let Some(unpacker) = unpacker.as_mut().filter(|it| it.has_news())
            && !is_blocked
            && unreliable_calls.len() < MAX_UNRELIABLE_LEN_WHILE_BLOCKED
        {
            self.scratch.clear();
            unpacker.acknowledge(&mut self.scratch);
            unreliable_calls.mark(None);
            unreliable_calls.push_encoded(&self.scratch);
        }
    }

    /// Sends an on-change value to some viewers. Those that can take it get `patch` instead, which
    /// makes it of the value that they have.
    pub(super) fn send_change(
        &mut self,
        to: impl Iterator<Item = SeatId>,
        tick: u64,
        kind: u32,
        update: Update<'_>,
        patch: Option<&[u8]>,
    ) {
        const HEADER_LEN: usize = 3;
        let (mut patched, mut whole_count) = (Vec::new(), 0);
        match patch {
            Some(_) => {
                let whole: Vec<_>;
                (patched, whole) = to.partition(|&id| self[id].is_timed());
                whole_count = whole.len();
                self.send_record(whole, tick, &Record::Update(update));
            }
            None => {
                self.send_record(to.inspect(|_| whole_count += 1), tick, &Record::Update(update))
            }
        }
        let mut len = (HEADER_LEN + update.value.len()) * whole_count;
        if let Some(value) = patch {
            len += (HEADER_LEN + value.len()) * patched.len();
            self.send_record(patched, tick, &Record::Patch(Update { value, ..update }));
        }
        self.traffic.add(kind, update.property, 8 * len);
    }

    /// Adds one of the frame's updates to the feed of each of `to`.
    #[inline(always)]
    pub(super) fn feed(&mut self, to: impl Iterator<Item = SeatId>, at: usize, delivery: Delivery) {
        let seats = self.seats.as_mut_slice();
        for id in to {
            let seat = &mut seats[usize::from(id)];
            if seat.feed.add(at, delivery) && !mem::replace(&mut seat.is_due, true) {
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

    /// Of the packets, only a call is drawn at a time of its own.
    fn moment_of(&mut self, packet: &Packet<'_>) -> Option<Moment> {
        matches!(packet, Packet::Called { .. }).then(|| self.moments.current())
    }

    /// Moves the oldest message in one of a seat's outboxes to `buf`, with its time, and says whether
    /// there was one.
    pub(super) fn pop(&mut self, id: SeatId, delivery: Delivery, buf: &mut BytesMut) -> bool {
        let Seat { reliable, unreliable_calls, .. } = &mut self.seats[usize::from(id)];
        let outbox = if delivery == Delivery::Reliable { reliable } else { unreliable_calls };
        if let Some((_, moment)) = outbox.next_marked() {
            put_prefix(buf, self.moments.time(moment));
        }
        outbox.pop(buf)
    }

    fn stage(&mut self, id: SeatId, form: Form, bytes: &[u8]) {
        if self[id].staging.items.is_empty() {
            self.staged.push(id);
        }
        let after = self.reveals.len();
        self[id].staging.push(after, form, bytes);
    }

    fn enqueue(&mut self, id: SeatId, form: Form, bytes: &[u8]) {
        let moment = match form {
            Form::Packet(moment) => moment,
            Form::Record { moment, .. } => Some(moment),
        };
        let Some(outbox) = self.reliable(id, moment) else { return };
        let Form::Record { tick, resets, .. } = form else { return outbox.push_encoded(bytes) };
        outbox.push_item(tick, &Packet::Changes { tick, records: &[] }, bytes);
        let end = outbox.end();
        if let Some(view) = resets.and_then(|entity| self[id].known.get_mut(&entity)) {
            view.ready_at = end;
        }
    }

    /// The outbox, unless the client is gone or so far behind that it is about to be dropped.
    fn reliable(&mut self, id: SeatId, moment: Option<Moment>) -> Option<&mut Outbox> {
        let seat = &mut self.seats[usize::from(id)];
        seat.has_overflowed |= seat.reliable.len() > self.backlog_limit;
        if seat.stage != Stage::Playing || seat.has_overflowed {
            return None;
        }
        seat.reliable.mark(moment.filter(|_| seat.is_timed()));
        Some(&mut seat.reliable)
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
