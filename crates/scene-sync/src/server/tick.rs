//! What each client is owed in a tick.
//!
//! A tick encodes each property that is due into the frame, and adds it to its viewers' feeds. A
//! client that keeps up is sent its feed as it is. One that is blocked, over its budget or still owed
//! older updates is *behind*: its feed is deferred, and refilled by urgency as its link takes more.

use core::mem;

use tickwire_core::{Delivery, Instant};

use super::Server;
use super::batch::{Batch, MIN_VIEWERS};
use super::deferred::Stale;
use super::entity::Entity;
use super::feed::Frame;
use super::seats::{SeatId, Seats, Stage};
use crate::EntityId;
use crate::flow::Flow;
use crate::packed::{Queued, SlotId};
use crate::time::Moment;
use crate::wire::VERSION;

impl Server {
    pub(super) fn tick(&mut self) {
        self.seats.is_ticking = true;
        self.seats.due_mut(|seat| seat.feed.defer(&self.frame));
        self.update_interest();
        self.frame.packer.count(&mut self.seats.traffic);
        let time = Instant::from_micros(self.ticks.last.saturating_mul(self.ticks.interval_micros));
        self.frame.restart(self.ticks.last, time);

        let mut moving = mem::take(&mut self.moving);
        if self.config.newest_version > VERSION {
            // A packed datagram names each entity by the step from the one before.
            moving.sort_unstable();
        }
        moving.retain(|&(id, index)| self.share(id, index));
        self.moving = moving;
        self.batch.flush(&mut self.seats);
        self.announce_teleports();

        let mut due = mem::take(&mut self.due);
        self.seats.take_due(&mut due);
        due.drain(..).for_each(|seat| self.plan(seat));
        self.due = due;
        self.seats.is_ticking = false;
    }

    /// Encodes a property if it is to be sent, and adds it to its viewers' feeds. Says whether it
    /// needs another tick.
    fn share(&mut self, id: EntityId, index: u8) -> bool {
        let Some(entity) = self.entities.get_mut(&id) else { return false };
        let cell = entity.cell_mut(index);
        let made_at = self.seats.moments.time(cell.made);
        cell.made = Moment::At(made_at);
        let to_others = cell.to_others.tick(self.now);
        let to_owner = cell.to_owner.tick(self.now);
        if [to_others, to_owner].contains(&Some(Delivery::Unreliable)) {
            cell.sent_in = self.frame.tick;
        }
        let since = self.frame.tick;
        let subject = Stale { entity: id, property: index, since, priority: entity.priority };
        let mut share = Share {
            frame: &mut self.frame,
            batch: &mut self.batch,
            seats: &mut self.seats,
            entity,
            subject,
            made_at,
        };

        // The owner is an ordinary viewer of a property that it neither writes nor steers.
        let special = entity.owner_seat.filter(|_| entity.listens_to_owner(index));
        match to_others {
            Some(delivery) if !entity.info(index).is_private => {
                share.give(delivery, false, &entity.viewers, entity.viewers.slots(), special);
            }
            Some(delivery) if special.is_none() => share.give_to_owner(delivery, false),
            _ => {}
        }
        if let (Some(delivery), Some(_)) = (to_owner, special) {
            share.give_to_owner(delivery, true);
        }
        !entity.cell(index).is_at_rest()
    }

    /// Relays a client's writes, and decides whether it is behind in this tick.
    fn plan(&mut self, id: SeatId) {
        self.relay_writes(Some(id));
        self.seats.acknowledge(id);
        let is_blocked = self.seats.is_blocked(id);
        let seat = &mut self.seats[id];
        if seat.stage != Stage::Playing {
            return;
        }
        let fits = self.budget_per_tick.is_none_or(|per_tick| {
            let owed = seat.feed.len(&self.frame) + seat.reliable.len();
            owed as i64 <= seat.budget.credit(self.frame.tick, per_tick)
        });
        seat.is_behind = !fits || is_blocked || !seat.feed.deferred.is_empty();
        if seat.is_behind {
            seat.feed.defer(&self.frame);
        }
        // The next tick takes back whatever has not left by then.
        if !seat.feed.is_empty() {
            self.seats.make_due(id);
        }
        self.seats.send_copies(id, self.frame.tick);
        self.seats.wake(id);
    }

    /// Moves a client's most urgent deferred updates into its feed, until that holds `len` bytes.
    pub(super) fn refill(&mut self, id: SeatId, len: usize) {
        let mut filled = self.seats[id].feed.len(&self.frame);
        while filled < len
            && let Some(stale) = self.seats[id].feed.deferred.pop(self.frame.tick)
        {
            let (entity, index) = (&self.entities[&stale.entity], stale.property);
            let made_at = self.seats.moments.time(entity.cell(index).made);
            let seat = &mut self.seats[id];
            let view = seat.known[&stale.entity];
            if !entity.updates(index, id) {
                continue;
            }
            if view.ready_at > seat.reliable.sent {
                seat.feed.deferred.postpone(stale);
                continue;
            }
            let is_steering = entity.is_steered_by(index, id);
            let is_moving = entity.cell(index).flow(is_steering) != Flow::AtRest;
            if let Some((first, _)) = view.slots.filter(|_| is_moving) {
                let item = self.frame.add_packed(entity, is_steering, made_at, stale);
                let slot = first + entity.kind.rank_of(index) as SlotId;
                filled += seat.feed.insert_packed(Queued { item, slot });
                continue;
            }
            let delivery = if is_moving { Delivery::Unreliable } else { Delivery::Reliable };
            let update = entity.update(stale.entity, index, is_steering);
            let at = self.frame.add(update, delivery, stale);
            filled += self.frame.bytes(at..at + 1).len();
            seat.feed.add(at..at + 1, delivery);
        }
    }
}

/// One property on its way into the feeds.
struct Share<'a> {
    frame: &'a mut Frame,
    batch: &'a mut Batch,
    seats: &'a mut Seats,
    entity: &'a Entity,
    subject: Stale,
    made_at: Instant,
}

impl Share<'_> {
    fn give_to_owner(&mut self, delivery: Delivery, has_note: bool) {
        if let Some(owner) = self.entity.owner_seat.filter(|&it| self.entity.is_seen_by(it)) {
            self.give(delivery, has_note, &[owner], &[self.entity.viewers.slot(owner)], None);
        }
    }

    /// `slots` has the entity's first slot for each of `to` that speaks wire version 2.
    fn give(
        &mut self,
        delivery: Delivery,
        has_note: bool,
        to: &[SeatId],
        slots: &[Option<SlotId>],
        except: Option<SeatId>,
    ) {
        let (entity, index) = (self.entity, self.subject.property);
        let is_included = |seat: &SeatId| Some(*seat) != except;
        let may_batch =
            delivery == Delivery::Unreliable && except.is_none() && to.len() >= MIN_VIEWERS;
        if entity.viewers.packed_len() == 0 {
            if may_batch {
                let at = self.add_whole(delivery, has_note);
                self.batch.add_whole(self.seats, at, to);
                return self.count(at, to.len());
            }
            return self.give_whole(delivery, has_note, to.iter().copied().filter(is_included));
        }
        let rank = entity.kind.rank_of(index) as SlotId;
        let viewers = to.iter().copied().zip(slots).filter(|(seat, _)| is_included(seat));
        let packed = viewers.clone().filter_map(|(seat, &first)| Some((seat, first? + rank)));
        if delivery == Delivery::Unreliable {
            let item = self.frame.add_packed(entity, has_note, self.made_at, self.subject);
            if may_batch && entity.viewers.packed_len() == entity.viewers.len() {
                return self.batch.add_packed(self.seats, item, to, slots, rank);
            }
            self.batch.flush(self.seats);
            self.seats.feed_packed(packed.map(|(seat, slot)| (seat, Queued { item, slot })), 1);
        } else {
            let whole = self.add_whole(delivery, has_note);
            let rest = self.frame.add_rest(self.subject);
            for (seat, slot) in packed {
                let channel = &self.seats[seat].feed.channel;
                let at =
                    if channel.has_acked(slot, entity.cell(index).sent_in) { rest } else { whole };
                self.seats.feed([seat].into_iter(), at..at + 1, delivery);
                self.count(at, 1);
            }
        }
        if entity.viewers.packed_len() < entity.viewers.len() {
            let plain = viewers.filter(|(_, first)| first.is_none());
            self.give_whole(delivery, has_note, plain.map(|(seat, _)| seat));
        }
    }

    #[inline(always)]
    fn give_whole(&mut self, delivery: Delivery, has_note: bool, to: impl Iterator<Item = SeatId>) {
        self.batch.flush(self.seats);
        let (at, mut count) = (self.add_whole(delivery, has_note), 0);
        let to = to.inspect(|_| count += 1);
        // The server's hottest loop, compiled once for each delivery.
        match delivery {
            Delivery::Unreliable => self.seats.feed(to, at..at + 1, Delivery::Unreliable),
            _ => self.seats.feed(to, at..at + 1, Delivery::Reliable),
        }
        self.count(at, count);
    }

    fn add_whole(&mut self, delivery: Delivery, has_note: bool) -> usize {
        let update = self.entity.update(self.subject.entity, self.subject.property, has_note);
        self.frame.add(update, delivery, self.subject)
    }

    fn count(&mut self, at: usize, viewers: usize) {
        let bits = 8 * self.frame.bytes(at..at + 1).len() * viewers;
        self.seats.traffic.add(self.entity.kind.number, self.subject.property, bits);
    }
}
