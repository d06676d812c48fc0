//! Queues messages for clients.
//!
//! A message is encoded once, and copied to the outbox of each client that gets it. While entities
//! are coming into view, it is staged instead, so that it does not overtake their spawns.

use alloc::vec::Vec;
use core::mem;

use bytes::BytesMut;
use tickwire_core::Delivery;

use super::{Seat, SeatId, Seats, Stage};
use crate::outbox::Outbox;
use crate::server::order::{Form, Staging};
use crate::time::Moment;
use crate::wire::{Packet, Record, Update, put_prefix};

/// The unreliable calls that may wait for one client, in bytes. More are dropped.
const MAX_UNRELIABLE_LEN: usize = 64 * 1024;
/// The same while it is blocked: about what its link takes next, so that few go stale.
const MAX_UNRELIABLE_LEN_WHILE_BLOCKED: usize = 1200;

impl Seats {
    /// Queues one encoding of `record` for each of `to`.
    pub(in crate::server) fn send_record(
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

    pub(in crate::server) fn send(&mut self, to: SeatId, packet: &Packet<'_>) {
        self.send_with_next_tick(to, packet);
        self.wake(to);
    }

    pub(in crate::server) fn send_with_next_tick(&mut self, to: SeatId, packet: &Packet<'_>) {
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
    pub(in crate::server) fn unstage(&mut self, id: SeatId, reveals: usize) {
        while self[id].staging.items.front().is_some_and(|item| item.after <= reveals)
            && let Some(item) = self[id].staging.items.pop_front()
        {
            self.enqueue(id, item.form, &item.bytes);
        }
    }

    pub(in crate::server) fn unstage_all(&mut self) {
        while let Some(id) = self.staged.pop() {
            self.unstage(id, usize::MAX);
            self[id].staging = Staging::default();
        }
    }

    pub(in crate::server) fn send_unreliably(&mut self, to: SeatId, packet: &Packet<'_>) {
        if self.send_notice(to, packet) {
            self.wake_soon(to);
        } else {
            self[to].stats.dropped_calls += 1;
        }
    }

    /// Sends something unreliably with the next tick, and says whether there was room for it.
    pub(in crate::server) fn send_notice(&mut self, to: SeatId, packet: &Packet<'_>) -> bool {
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
    #[inline]
    pub(in crate::server) fn acknowledge(&mut self, id: SeatId) {
        if !self[id].unpacker.as_ref().is_some_and(|it| it.has_news()) || self.is_blocked(id) {
            return;
        }
        let Seat { unpacker, unreliable_calls, .. } = &mut self.seats[usize::from(id)];
        if let Some(unpacker) = unpacker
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
    pub(in crate::server) fn send_change(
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

    /// Of the packets, only a call is drawn at a time of its own.
    fn moment_of(&mut self, packet: &Packet<'_>) -> Option<Moment> {
        matches!(packet, Packet::Called { .. }).then(|| self.moments.current())
    }

    /// Moves the oldest message in one of a seat's outboxes to `buf`, with its time, and says whether
    /// there was one.
    #[inline]
    pub(in crate::server) fn pop(
        &mut self,
        id: SeatId,
        delivery: Delivery,
        buf: &mut BytesMut,
    ) -> bool {
        let Seat { reliable, unreliable_calls, .. } = &mut self.seats[usize::from(id)];
        let outbox = if delivery == Delivery::Reliable { reliable } else { unreliable_calls };
        if outbox.is_empty() {
            return false;
        }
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
