//! The client's own writes and inputs, on their way out.
//!
//! A tick encodes each of its properties that is due. If the link has not taken them all by the next
//! tick, the rest are encoded afresh and go first, so that each gets its turn and none is stale.
//! Reliable messages go first, or take [turns](crate::turns) with the rest while the link is behind.

use core::mem;
use core::ops::{Range, RangeInclusive};

use bytes::BytesMut;
use tickwire_core::Delivery;

use super::Client;
use crate::EntityId;
use crate::flow::Flow;
use crate::info::Mode;
use crate::outbox::Outbox;
use crate::packed::{Queued, make_patch};
use crate::time::{Moment, TELEPORT_NOTICE};
use crate::turns::Lane;
use crate::wire::{Packet, Update, put_prefix};

/// More than a packet's header and an update's together.
const HEADERS_LEN: usize = 24;
/// So the server hears the client's figures once a second.
const PINGS_PER_REPORT: u8 = 4;

/// An update of the current tick that has not left.
#[derive(Debug)]
pub(super) struct Unsent {
    pub(super) property: (EntityId, u8),
    /// The server's number for the property.
    number: u8,
    content: Content,
}

#[derive(Debug)]
enum Content {
    /// Its place in `Client::updates`.
    Plain(Range<usize>),
    /// A value in wire version 2.
    Packed(Queued),
}

impl Unsent {
    /// Those that can share a datagram are neighbours, in the order that a packed one needs.
    fn order(&self) -> (bool, EntityId, u8) {
        (self.packed().is_some(), self.property.0, self.number)
    }

    fn packed(&self) -> Option<Queued> {
        if let Content::Packed(queued) = self.content { Some(queued) } else { None }
    }
}

impl Client {
    pub(super) fn next_message(&mut self, buf: &mut BytesMut) -> Option<Delivery> {
        if !self.moving.is_empty() && self.ticks.fire(self.now) {
            self.tick();
        }
        // On a link that is behind, these would never find the queues empty.
        if self.is_behind && (self.ping(buf) || self.acknowledge(buf)) {
            return Some(Delivery::Unreliable);
        }
        let start = buf.len();
        let order = if self.is_behind { self.turns.order() } else { [Lane::First, Lane::Second] };
        let lane = order.into_iter().find(|lane| match lane {
            Lane::First => self.pop_timed(buf, |client| &mut client.reliable),
            Lane::Second => self.next_update_or_call(buf),
        });
        let Some(lane) = lane else {
            self.is_behind = false;
            return (self.ping(buf) || self.acknowledge(buf)).then_some(Delivery::Unreliable);
        };
        self.turns.count(lane, buf.len() - start);
        Some(if lane == Lane::First { Delivery::Reliable } else { Delivery::Unreliable })
    }

    fn ping(&mut self, buf: &mut BytesMut) -> bool {
        let number = self.session.as_mut().and_then(|session| session.clock.ping(self.now));
        let Some(number) = number else { return false };
        Packet::Ping { number }.encode(buf);
        if self.is_timed() && number % PINGS_PER_REPORT == 0 {
            self.push_notice(&self.report());
        }
        true
    }

    fn push_notice(&mut self, packet: &Packet<'_>) {
        if self.unreliable_calls.len() < self.config.max_backlog / 2 {
            self.unreliable_calls.mark(None);
            self.unreliable_calls.push(packet);
        }
    }

    /// Moves an outbox's oldest message to `buf`, with its time, and says whether there was one.
    fn pop_timed(&mut self, buf: &mut BytesMut, outbox: fn(&mut Self) -> &mut Outbox) -> bool {
        if let Some((message, moment)) = outbox(self).next_marked() {
            let is_write = matches!(Packet::decode(message), Ok(Packet::OwnerChanges { .. }));
            let time = self.moments.time(moment);
            put_prefix(
                buf,
                if is_write { time } else { self.drawn_time(time).unwrap_or_default() },
            );
        }
        outbox(self).pop(buf)
    }

    fn announce_teleports(&mut self) {
        let mut teleports = mem::take(&mut self.teleports);
        teleports.retain(|_, moment| self.now - self.moments.time(*moment) < TELEPORT_NOTICE);
        for (&(entity, property), &moment) in &teleports {
            let time = self.moments.time(moment).as_micros();
            self.push_notice(&Packet::Teleported { entity, property, time });
        }
        self.teleports = teleports;
    }

    fn next_update_or_call(&mut self, buf: &mut BytesMut) -> bool {
        let start = buf.len();
        let lane = self.unreliable_turns.order().into_iter().find(|lane| match lane {
            Lane::First => self.pack_inputs(buf) || self.pack_updates(buf),
            Lane::Second => self.pop_timed(buf, |client| &mut client.unreliable_calls),
        });
        if lane == Some(Lane::First) {
            self.streams.sent_at = Some(self.now);
        }
        lane.inspect(|&lane| self.unreliable_turns.count(lane, buf.len() - start)).is_some()
    }

    fn tick(&mut self) {
        let next_in_line = self.unsent.front().map(Unsent::order);
        for Unsent { property: (entity, index), .. } in self.unsent.drain(..) {
            let cell = self.entities.get_mut(&entity).map(|it| &mut it.cells[usize::from(index)]);
            if let Some(cell) = cell.filter(|cell| cell.flow != Flow::AtRest) {
                cell.flow = Flow::Changed;
            }
        }
        self.stamp += 1;
        self.updates.clear();
        self.streams.start_tick(self.stamp);
        let mut moving = mem::take(&mut self.moving);
        moving.retain(|&(entity, property)| self.send_property(entity, property));
        self.moving = moving;
        self.unsent.make_contiguous().sort_unstable_by_key(Unsent::order);
        let served = self.unsent.partition_point(|unsent| Some(unsent.order()) < next_in_line);
        self.unsent.rotate_left(served);
        if !self.teleports.is_empty() {
            self.announce_teleports();
        }
    }

    /// Sends a property or its inputs if that is due, and says whether it needs another tick.
    fn send_property(&mut self, entity: EntityId, property: u8) -> bool {
        let is_timed = self.is_timed();
        let Some(replica) = self.entities.get_mut(&entity) else { return false };
        let Some(number) = replica.shared.properties.theirs(property) else { return false };
        let cell = &mut replica.cells[usize::from(property)];
        let made_at = self.moments.time(cell.written);
        cell.written = Moment::At(made_at);
        let has_inputs = !cell.inputs.waiting.is_empty();
        let value = match cell.flow.tick(self.now) {
            Some(Delivery::Unreliable) => &*cell.value,
            Some(_) => {
                self.send_reliably(entity, property);
                return false;
            }
            None if has_inputs => {
                self.scratch.clear();
                cell.inputs
                    .encode(&mut self.scratch, self.datagram_len.saturating_sub(HEADERS_LEN));
                &self.scratch
            }
            None => return cell.flow != Flow::AtRest,
        };
        let update = Update { entity, property: number, note: cell.epoch, value };
        let content = if is_timed && !has_inputs {
            Content::Packed(self.streams.add(&replica.shared.theirs, update, made_at))
        } else {
            let start = self.updates.len();
            update.encode(&mut self.updates);
            Content::Plain(start..self.updates.len())
        };
        self.unsent.push_back(Unsent { property: (entity, property), number, content });
        true
    }

    pub(super) fn send_reliably(&mut self, entity: EntityId, property: u8) {
        let is_timed = self.is_timed();
        let Some(replica) = self.entities.get_mut(&entity) else { return };
        let Some(number) = replica.shared.properties.theirs(property) else { return };
        let cell = &mut replica.cells[usize::from(property)];
        let stamp = self.stamp;
        let is_streamed = replica.shared.ours.property(property).mode == Mode::Stream;
        self.reliable.mark(Some(cell.written).filter(|_| is_timed && is_streamed));
        cell.is_unsettled = false;
        self.scratch.clear();
        Update { entity, property: number, note: cell.epoch, value: &cell.value }
            .encode(&mut self.scratch);
        self.reliable.push_item(
            stamp,
            &Packet::OwnerChanges { stamp, updates: &[] },
            &self.scratch,
        );
    }

    /// Sends an on-change property that had the value `previous`, which the server has too.
    pub(super) fn send_change(&mut self, entity: EntityId, index: u8, previous: &[u8]) {
        let replica = &self.entities[&entity];
        let cell = &replica.cells[usize::from(index)];
        let number = replica.shared.properties.theirs(index).filter(|_| self.is_timed());
        let patch = number.and_then(|number| Some((number, make_patch(previous, &cell.value)?)));
        let Some((property, patch)) = patch else { return self.send_reliably(entity, index) };
        self.scratch.clear();
        Update { entity, property, note: cell.epoch, value: &patch }.encode(&mut self.scratch);
        self.reliable.mark(None);
        self.reliable.push(&Packet::OwnerPatches { stamp: self.stamp, updates: &self.scratch });
    }

    /// Sends reliably the streamed values of these entities that the server may lack, so that what
    /// is sent next does not overtake them.
    pub(super) fn settle(&mut self, entities: RangeInclusive<EntityId>) {
        let moving = mem::take(&mut self.moving);
        let properties = (*entities.start(), 0)..=(*entities.end(), u8::MAX);
        for &(entity, property) in moving.range(properties) {
            let cell = self.entities.get(&entity).map(|it| &it.cells[usize::from(property)]);
            if cell.is_some_and(|cell| cell.is_unsettled) {
                self.send_reliably(entity, property);
            }
        }
        self.moving = moving;
    }

    /// Writes a datagram of as many updates as fit, or of one, and says whether it did.
    fn pack_updates(&mut self, buf: &mut BytesMut) -> bool {
        let Some(first) = self.unsent.front() else { return false };
        if first.packed().is_some() {
            // Past the point at which the line was rotated, the order starts again.
            let in_order = self.unsent.iter().take_while(|next| next.order() >= first.order());
            let values = in_order.map_while(Unsent::packed);
            let count = self.streams.pack(self.stamp, values, self.datagram_len, buf);
            self.unsent.drain(..count);
            return true;
        }
        let end = buf.len().saturating_add(self.datagram_len);
        Packet::OwnerStream { stamp: self.stamp as u16, updates: &[] }.encode(buf);
        let mut is_first = true;
        while let Some(Unsent { content: Content::Plain(bytes), .. }) = self.unsent.front()
            && (mem::take(&mut is_first) || buf.len() + bytes.len() <= end)
        {
            buf.extend_from_slice(&self.updates[bytes.clone()]);
            self.unsent.pop_front();
        }
        true
    }
}
