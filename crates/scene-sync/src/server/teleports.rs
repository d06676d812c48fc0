//! Teleports: values that nobody should draw on their way there.
//!
//! The value travels as any other. A notice of its time goes beside it, unreliably and in every tick
//! for a while, so that it comes no later than the value even on a link that loses packets.

use core::time::Duration;

use tickwire_core::Instant;

use super::Server;
use super::entity::Entity;
use super::seats::{SeatId, Seats};
use crate::access::PropertyKey;
use crate::info::Mode;
use crate::time::{Moment, TELEPORT_NOTICE};
use crate::value::Data;
use crate::wire::Packet;
use crate::{EntityId, Kind, Property, SceneError};

/// An owner's teleport is mapped to the server's clock apart from its value, so it is set this much
/// earlier, to be sure of coming first. Notices that are this near are of the same teleport.
const OWNER_TELEPORT_SLACK: Duration = Duration::from_millis(4);

impl Server {
    /// As [`correct`](Self::correct), for a value that nobody should draw on its way there, such as
    /// the place of a respawn. Clients of wire version 1 blend it all the same.
    pub fn teleport<K: Kind, T, I>(
        &mut self,
        entity: EntityId,
        property: Property<K, T, I>,
        value: T,
    ) -> Result<(), SceneError> {
        self.teleport_property(entity, property, &value)
    }

    /// As [`teleport`](Self::teleport).
    pub fn teleport_by_name(
        &mut self,
        entity: EntityId,
        property: &str,
        value: impl Into<Data>,
    ) -> Result<(), SceneError> {
        self.teleport_property(entity, property, &value.into())
    }

    /// Marks the value that a property has now as a teleport.
    pub(super) fn note_teleport(&mut self, id: EntityId, index: u8) {
        let entity = &self.entities[&id];
        if entity.info(index).mode == Mode::Stream {
            self.past.teleports.insert((id, index), entity.cell(index).made);
            self.past.note_write(id, index, entity.cell(index));
        }
    }

    pub(super) fn on_teleported(&mut self, seat: SeatId, id: EntityId, index: u8, time: Instant) {
        let is_its_own = |it: &Entity| {
            usize::from(index) < it.cells.len()
                && it.holder(index) == Some(seat)
                && it.info(index).mode == Mode::Stream
        };
        let stride = self.stride();
        let clock = &mut self.seats[seat].clock;
        // Each notice is repeated, and must come out at the same time on the server's clock.
        if !self.entities.get(&id).is_some_and(is_its_own) || time < clock.last_teleport.0 {
            return;
        } else if time > clock.last_teleport.0 {
            let converted = clock.convert(self.now, time, stride);
            clock.last_teleport = (time, converted.saturating_sub(OWNER_TELEPORT_SLACK));
        }
        let time = clock.last_teleport.1;
        // Its value may have left already, so the first notice does not wait for a tick.
        if self.past.teleports.insert((id, index), Moment::At(time)) != Some(Moment::At(time)) {
            self.seats.announce_teleport(id, &self.entities[&id], index, time);
        }
    }

    /// Tells viewers of the recent teleports. Each tick does.
    pub(super) fn announce_teleports(&mut self) {
        self.past.teleports.retain(|&(id, property), &mut moment| {
            let Some(entity) = self.entities.get_mut(&id) else { return false };
            let time = self.seats.moments.time(moment);
            if let Some(track) = &mut entity.cell_mut(property).track {
                track.jump(time);
            }
            self.seats.announce_teleport(id, entity, property, time);
            self.now - time < TELEPORT_NOTICE
        });
    }

    fn teleport_property<P: PropertyKey>(
        &mut self,
        id: EntityId,
        key: P,
        value: &P::Value,
    ) -> Result<(), SceneError> {
        self.correct_property(id, key, value)?;
        self.note_teleport(id, key.find(&self.entities[&id].kind)?);
        Ok(())
    }
}

impl Seats {
    fn announce_teleport(&mut self, id: EntityId, entity: &Entity, property: u8, time: Instant) {
        let notice = Packet::Teleported { entity: id, property, time: time.as_micros() };
        for &seat in entity.viewers.iter() {
            if self[seat].is_timed() && entity.holder(property) != Some(seat) {
                self.send_notice(seat, &notice);
                self.wake_soon(seat);
            }
        }
    }
}
