//! The client's own writes and inputs, on their way out.

use core::mem;

use bytes::BytesMut;
use tickwire_core::Delivery;

use super::Client;
use crate::EntityId;
use crate::flow::Flow;
use crate::wire::{Packet, Update};

/// More than a packet's header and an update's together.
const HEADERS_LEN: usize = 24;

impl Client {
    pub(super) fn tick(&mut self) {
        self.stamp += 1;
        self.updates.clear();
        self.updates_sent = 0;
        let mut moving = mem::take(&mut self.moving);
        moving.retain(|&(entity, property)| self.send_property(entity, property));
        self.moving = moving;
    }

    /// Sends a property or its inputs if that is due, and says whether it needs another tick.
    fn send_property(&mut self, entity: EntityId, property: u8) -> bool {
        let Some(replica) = self.entities.get_mut(&entity) else { return false };
        let cell = &mut replica.cells[usize::from(property)];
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
        Update { entity, property, note: cell.epoch, value }.encode(&mut self.updates);
        self.update_ends.push_back(self.updates.len());
        true
    }

    pub(super) fn send_reliably(&mut self, entity: EntityId, property: u8) {
        let (cell, stamp) = (&self.entities[&entity].cells[usize::from(property)], self.stamp);
        self.scratch.clear();
        Update { entity, property, note: cell.epoch, value: &cell.value }.encode(&mut self.scratch);
        self.reliable.push_item(
            stamp,
            &Packet::OwnerChanges { stamp, updates: &[] },
            &self.scratch,
        );
    }

    pub(super) fn settle_all(&mut self) {
        self.stamp += 1;
        for (entity, property) in mem::take(&mut self.moving) {
            let cell = self.entities.get(&entity).map(|it| &it.cells[usize::from(property)]);
            if cell.is_some_and(|cell| cell.flow != Flow::AtRest) {
                self.send_reliably(entity, property);
            }
        }
    }

    /// Writes a datagram of as many updates as fit, or of one, and says whether it did.
    pub(super) fn pack_updates(&mut self, buf: &mut BytesMut) -> bool {
        let Some(mut end) = self.update_ends.pop_front() else { return false };
        let before = buf.len();
        Packet::OwnerStream { stamp: self.stamp as u16, updates: &[] }.encode(buf);
        let room = self.datagram_len.saturating_sub(buf.len() - before);
        while let Some(&next) = self.update_ends.front()
            && next - self.updates_sent <= room
        {
            end = next;
            self.update_ends.pop_front();
        }
        buf.extend_from_slice(&self.updates[mem::replace(&mut self.updates_sent, end)..end]);
        true
    }
}
