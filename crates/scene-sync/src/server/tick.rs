//! What each client is owed in a tick.
//!
//! A tick encodes each property that is due into the frame, and adds it to its viewers' feeds. A
//! client that keeps up is sent its feed as it is. One that is blocked, over its budget or still owed
//! older updates is *behind*: its feed is deferred, and refilled by urgency as its link takes more.

use core::mem;

use tickwire_core::Delivery;

use super::Server;
use super::deferred::Stale;
use super::seats::{SeatId, Stage};
use crate::EntityId;
use crate::flow::Flow;
use crate::time::Moment;

impl Server {
    pub(super) fn tick(&mut self) {
        self.seats.is_ticking = true;
        self.seats.due_mut(|seat| seat.feed.defer(&self.frame));
        self.frame.restart(self.ticks.last);

        let mut moving = mem::take(&mut self.moving);
        moving.retain(|&(id, index)| self.share(id, index));
        self.moving = moving;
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
        let subject = Stale {
            entity: id,
            property: index,
            since: self.frame.tick,
            priority: entity.priority,
        };
        let mut give = |delivery, is_for_owner, seats: &[SeatId], except: Option<SeatId>| {
            let at = self.frame.add(entity.update(id, index, is_for_owner), delivery, subject);
            self.frame.made_at = self.frame.made_at.max(made_at);
            let count = seats.len() - usize::from(except.is_some_and(|it| entity.is_seen_by(it)));
            let bits = 8 * self.frame.bytes(at..at + 1).len();
            self.seats.traffic.add(entity.kind.number, index, bits * count);
            let seats = seats.iter().copied().filter(|&seat| Some(seat) != except);
            // The server's hottest loop, compiled once for each delivery.
            match delivery {
                Delivery::Unreliable => self.seats.feed(seats, at, Delivery::Unreliable),
                _ => self.seats.feed(seats, at, Delivery::Reliable),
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

    /// Relays a client's writes, and decides whether it is behind in this tick.
    fn plan(&mut self, id: SeatId) {
        self.relay_writes(Some(id));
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
        self.seats.wake(id);
    }

    /// Moves a client's most urgent deferred updates into its feed, until that holds `len` bytes.
    pub(super) fn refill(&mut self, id: SeatId, len: usize) {
        let seat = &mut self.seats[id];
        let mut filled = seat.feed.len(&self.frame);
        while filled < len
            && let Some(stale) = seat.feed.deferred.pop(self.frame.tick)
        {
            let (entity, index) = (&self.entities[&stale.entity], stale.property);
            if entity.holder(index) == Some(id) {
                continue;
            }
            if seat.known[&stale.entity].ready_at > seat.reliable.sent {
                seat.feed.deferred.postpone(stale);
                continue;
            }
            let is_steering = entity.is_steered_by(index, id);
            let is_moving = entity.cell(index).flow(is_steering) != Flow::AtRest;
            let delivery = if is_moving { Delivery::Unreliable } else { Delivery::Reliable };
            let update = entity.update(stale.entity, index, is_steering);
            let at = self.frame.add(update, delivery, stale);
            filled += self.frame.bytes(at..at + 1).len();
            seat.feed.add(at, delivery);
        }
    }
}
