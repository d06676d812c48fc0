//! What each client gets in a tick, and in which order it leaves.

use core::cmp::Reverse;
use core::mem;

use bytes::BytesMut;
use tickwire_core::{Delivery, Transmit};

use super::Server;
use super::seats::{SeatId, Stage};
use crate::flow::Flow;
use crate::info::Mode;
use crate::wire::Packet;
use crate::{DisconnectReason, EntityId};

/// With no budget, a client with this many reliable bytes waiting is behind: it is joining, say.
const LONG_BACKLOG: usize = 16 * 1024;
/// The streamed bytes that such a client then gets at a time.
const BYTES_WHILE_BEHIND: i64 = 4 * 1024;
/// Under a budget, streams get one part in this many while reliable messages wait.
const STREAM_SHARE: i64 = 4;

impl Server {
    pub(super) fn tick(&mut self) {
        self.seats.due_mut(|seat| seat.feed.defer(&self.frame));
        self.frame.restart(self.ticks.last);

        let mut moving = mem::take(&mut self.moving);
        moving.retain(|&(id, index)| self.share(id, index));
        self.moving = moving;

        let mut due = mem::take(&mut self.due);
        self.seats.take_due(&mut due);
        due.drain(..).for_each(|seat| self.plan(seat));
        self.due = due;
    }

    /// Encodes a property if it is to be sent, and adds it to its viewers' feeds. Says whether it
    /// needs another tick.
    fn share(&mut self, id: EntityId, index: u8) -> bool {
        let Some(entity) = self.entities.get_mut(&id) else { return false };
        let is_streamed = entity.info(index).mode == Mode::Stream;
        let cell = entity.cell_mut(index);
        let [to_others, to_owner] =
            [&mut cell.to_others, &mut cell.to_owner].map(|flow| match is_streamed {
                true => flow.tick(self.now),
                false => (mem::take(flow) == Flow::Changed).then_some(Delivery::Reliable),
            });
        let mut give = |delivery, is_for_owner, seats: &[SeatId], except: Option<SeatId>| {
            let update = entity.update(id, index, is_for_owner);
            let at = self.frame.add(update, delivery, self.frame.tick);
            for &seat in seats.iter().filter(|&&seat| Some(seat) != except) {
                let feed = &mut self.seats[seat].feed;
                if delivery != Delivery::Unreliable {
                    feed.resting.push(at);
                } else if !feed.add_moving(at) {
                    continue;
                }
                self.seats.make_due(seat);
            }
        };
        // The owner is an ordinary viewer of a property that it neither writes nor steers.
        let special = entity.owner_seat.filter(|_| entity.listens_to_owner(index));
        if let Some(delivery) = to_others {
            give(delivery, false, &entity.viewers, special);
        }
        if let (Some(delivery), Some(owner)) = (to_owner, special)
            && entity.is_seen_by(owner)
        {
            give(delivery, true, &[owner], None);
        }
        !entity.cell(index).is_at_rest()
    }

    /// Lets a client have its whole share of the frame, or else the most urgent of its debts.
    pub(super) fn plan(&mut self, id: SeatId) {
        let seat = &mut self.seats[id];
        if seat.stage != Stage::Playing {
            return;
        }
        let credit = seat.feed.credit(self.frame.tick, self.budget_per_tick);
        let backlog = seat.reliable.len();
        let (fits, allowance) = match self.budget_per_tick {
            None if backlog > LONG_BACKLOG => (false, BYTES_WHILE_BEHIND),
            None => (true, credit),
            Some(_) => (
                (seat.feed.cost(&self.frame) + backlog) as i64 <= credit,
                (credit - backlog as i64).max((credit + STREAM_SHARE - 1) / STREAM_SHARE),
            ),
        };
        seat.feed.is_behind = !fits || seat.is_blocked || !seat.feed.debts.is_empty();
        if seat.feed.is_behind {
            seat.feed.defer(&self.frame);
            self.pay_debts(id, allowance);
        }
        let mut resting = mem::take(&mut self.seats[id].feed.resting);
        for at in resting.drain(..) {
            self.seats.send_encoded_record(id, self.frame.tick, self.frame.bytes(at..at + 1));
        }
        self.seats[id].feed.resting = resting;
        // The next tick takes back whatever has not left by then.
        if !self.seats[id].feed.is_empty() {
            self.seats.make_due(id);
        }
        self.seats.wake(id);
    }

    fn pay_debts(&mut self, id: SeatId, mut allowance: i64) {
        let (seat, tick) = (&mut self.seats[id], self.frame.tick);
        let feed = &mut seat.feed;
        if seat.is_blocked && feed.debts.len() <= 2 * feed.tidy_len {
            return;
        }
        feed.debts.sort_unstable();
        feed.debts.dedup_by_key(|debt| (debt.entity, debt.property));
        feed.debts.retain_mut(|debt| {
            let Some(&spawned_at) = seat.known.get(&debt.entity) else { return false };
            let entity = &self.entities[&debt.entity];
            // Waiting raises the urgency without end, so nothing starves.
            let urgency = (tick - debt.since + 1).saturating_mul(entity.priority.into());
            debt.urgency = if spawned_at <= seat.reliable.sent { urgency } else { 0 };
            entity.holder(debt.property) != Some(id)
        });
        feed.tidy_len = feed.debts.len();
        if seat.is_blocked {
            return;
        }

        feed.debts.sort_unstable_by_key(|debt| (debt.urgency, Reverse(*debt)));
        while allowance > 0
            && let Some(debt) = feed.debts.pop_if(|debt| debt.urgency > 0)
        {
            let (entity, index) = (&self.entities[&debt.entity], debt.property);
            let (info, cell) = (entity.info(index), entity.cell(index));
            let is_steering = entity.owner_seat == Some(id) && info.input.is_some();
            let flow = if is_steering { cell.to_owner } else { cell.to_others };
            let is_moving = info.mode == Mode::Stream && flow != Flow::AtRest;
            let delivery = if is_moving { Delivery::Unreliable } else { Delivery::Reliable };
            let update = entity.update(debt.entity, index, is_steering);
            let at = self.frame.add(update, delivery, debt.since);
            allowance -= self.frame.bytes(at..at + 1).len() as i64;
            if is_moving {
                feed.add_moving(at);
            } else {
                feed.resting.push(at);
            }
        }
    }

    pub(super) fn transmit(&mut self, buf: &mut BytesMut) -> Option<Transmit> {
        loop {
            if let Some(transmit) = self.farewells.poll_transmit(self.now, buf) {
                return Some(transmit);
            }
            let id = self.seats.first_awake()?;
            let start = buf.len();
            if self.seats[id].has_overflowed {
                self.end(id, DisconnectReason::Backlog, true);
            } else if let Some(delivery) = self.next_message(id, buf) {
                let seat = &mut self.seats[id];
                seat.feed.credit -= (buf.len() - start) as i64;
                return Some(Transmit::send(seat.peer, delivery));
            }
            self.seats.rest_first();
        }
    }

    fn next_message(&mut self, id: SeatId, buf: &mut BytesMut) -> Option<Delivery> {
        let seat = &mut self.seats[id];
        if seat.stage != Stage::Playing || seat.is_blocked {
            return None;
        }
        if let Some(number) = seat.ping.take() {
            Packet::Pong { number, time: self.now.as_micros() }.encode(buf);
            return Some(Delivery::Unreliable);
        }
        let has_credit = seat.feed.credit(self.frame.tick, self.budget_per_tick) > 0;
        // Spawns go ahead of the updates that need them, unless a backlog would starve those.
        if !seat.feed.is_behind && has_credit && seat.reliable.pop(buf) {
            return Some(Delivery::Reliable);
        }
        if seat.feed.pack(&self.frame, seat.datagram_len, buf) {
            return Some(Delivery::Unreliable);
        }
        if has_credit && seat.reliable.pop(buf) {
            return Some(Delivery::Reliable);
        }
        if has_credit && seat.loose.pop(buf) {
            return Some(Delivery::Unreliable);
        }
        if !seat.reliable.is_empty() || !seat.loose.is_empty() {
            self.seats.make_due(id);
        }
        None
    }
}
