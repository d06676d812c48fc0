//! Lag compensation and teleports: what properties were, as viewers drew them.
//!
//! A property for which the game keeps a history has a [`Track`], as it has on each client. A write
//! is recorded once its time is known, which outside a step is at the next poll.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::mem;
use core::time::Duration;

use tickwire_core::Instant;

use super::Server;
use super::entity::{Cell, Entity};
use super::seats::{SeatId, Seats};
use crate::access::{Key, PropertyKey};
use crate::flow::REST_AFTER;
use crate::info::Mode;
use crate::schema::KindEntry;
use crate::time::{Moment, Offset, Peaks, TELEPORT_NOTICE, Track, instant, micros, rounded};
use crate::value::{Blob, Data};
use crate::wire::Packet;
use crate::{EntityId, Kind, Property, SceneError};

/// An owner's clock is followed at up to this many percent, unless it is off by more than `MAX_EASED`.
const OWNER_SLEW: i64 = 6;
const MAX_EASED: i64 = 60_000;
/// An owner's teleport is mapped to the server's clock apart from its value, so it is set this much
/// earlier, to be sure of coming first. Notices that are this near are of the same teleport.
const OWNER_TELEPORT_SLACK: Duration = Duration::from_millis(4);

#[derive(Debug, Default)]
pub(super) struct Past {
    /// The kinds and properties that keep a history, by number.
    kept: BTreeSet<(u32, u8)>,
    pub(super) unrecorded: Vec<(EntityId, u8, Moment, Blob)>,
    /// The teleports that viewers are still being told of.
    teleports: BTreeMap<(EntityId, u8), Moment>,
}

/// Puts the times of one client's writes on the server's clock.
///
/// They keep their spacing, and are shifted to about when the latest of them arrive. So the server
/// absorbs an owner's latency and jitter, and other players need not wait longer on its account.
#[derive(Debug, Default)]
pub(super) struct OwnerClock {
    transits: Peaks,
    offset: Offset,
    /// The time of its latest teleport, on its own clock, and that time on the server's.
    last_teleport: (Instant, Instant),
}

impl Past {
    #[inline]
    pub(super) fn note_write(&mut self, id: EntityId, index: u8, cell: &Cell) {
        if cell.track.is_some() {
            self.unrecorded.push((id, index, cell.made, cell.value.clone()));
        }
    }

    /// Gives an entity the tracks that its kind keeps.
    pub(super) fn start_tracks(&mut self, id: EntityId, entity: &mut Entity) {
        let kind = entity.kind.number;
        for &(_, index) in self.kept.range((kind, 0)..=(kind, u8::MAX)) {
            let cell = entity.cell_mut(index);
            if cell.track.is_none() {
                cell.track = Some(Box::<Track>::default());
                self.unrecorded.push((id, index, cell.made, cell.value.clone()));
            }
        }
    }
}

impl OwnerClock {
    /// Learns from a streamed value that has just come.
    #[inline]
    pub(super) fn observe(&mut self, now: Instant, made_at: Instant) {
        let is_first = self.transits.is_empty();
        let Some(target) = self.transits.add(now, micros(now) - micros(made_at)) else { return };
        if is_first || (target - self.offset.at(now)).abs() > MAX_EASED {
            self.offset = Offset::fixed(target);
        } else {
            self.offset.ease_to(now, target, OWNER_SLEW);
        }
    }

    /// Whatever the client claims, the time is between `stride` ago and a little ahead.
    #[inline]
    pub(super) fn convert(&self, now: Instant, made_at: Instant, stride: Duration) -> Instant {
        let time = instant(micros(made_at) + self.offset.at(now));
        let time = if self.transits.is_empty() { now } else { time };
        rounded(time.clamp(now.saturating_sub(stride), now + REST_AFTER))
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

impl Server {
    /// Keeps the recent values of this property, in every entity of its kind, for
    /// [`rewind`](Self::rewind).
    pub fn keep_history<K: Kind, T, I>(
        &mut self,
        property: Property<K, T, I>,
    ) -> Result<(), SceneError> {
        self.keep(Key::Type(core::any::TypeId::of::<K>()), property)
    }

    /// As [`keep_history`](Self::keep_history).
    pub fn keep_history_by_name(&mut self, kind: &str, property: &str) -> Result<(), SceneError> {
        self.keep(Key::Name(kind), property)
    }

    /// A property as a client drew it at `time`, which is a [`Step::view`](crate::Step::view) or a
    /// [`Call::view`](crate::Call::view). Give it the `blend` that clients draw with.
    ///
    /// It goes back no further than [`max_rewind`](super::ServerConfig::max_rewind). It is `None` if
    /// the entity did not exist then or does not now, or if the property
    /// [keeps no history](Self::keep_history).
    pub fn rewind<K: Kind, T, I>(
        &self,
        time: Instant,
        entity: EntityId,
        property: Property<K, T, I>,
        blend: impl FnOnce(T, T, f32) -> T,
    ) -> Option<T> {
        self.rewind_property(time, entity, property, |_, _, from, to, part| blend(from, to, part))
    }

    /// As [`rewind`](Self::rewind), blended by the property's shape.
    pub fn rewind_by_name(&self, time: Instant, entity: EntityId, property: &str) -> Option<Data> {
        self.rewind_property(time, entity, property, |kind, index, from, to, part| {
            kind.property(index).shape().blend(&from, &to, part)
        })
    }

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

    /// The nearest time to a claimed one that the server will rewind to.
    pub(super) fn within_reach(&self, time: Instant) -> Instant {
        time.clamp(self.now.saturating_sub(self.config.max_rewind), self.now)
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

    pub(super) fn record_writes(&mut self) {
        let stride = self.steps.map_or(self.stride(), |steps| steps.interval);
        let horizon = self.within_reach(Instant::ZERO);
        let mut writes = mem::take(&mut self.past.unrecorded);
        for (id, index, moment, value) in writes.drain(..) {
            let Some(entity) = self.entities.get_mut(&id) else { continue };
            let Some(track) = &mut entity.cell_mut(index).track else { continue };
            let time = self.seats.moments.time(moment);
            if track.newest().is_some_and(|(newest, _)| time - newest > REST_AFTER) {
                track.rest();
            }
            track.add(time, &value, stride);
            if self.past.teleports.get(&(id, index)) == Some(&moment) {
                track.jump(time);
            }
            track.forget_before(horizon);
        }
        self.past.unrecorded = writes;
    }

    fn keep(&mut self, kind: Key<'_>, key: impl PropertyKey) -> Result<(), SceneError> {
        let kind = self.schema.find_kind(kind)?;
        self.past.kept.insert((kind.number, key.find(kind)?));
        self.entities.iter_mut().for_each(|(&id, entity)| self.past.start_tracks(id, entity));
        Ok(())
    }

    fn rewind_property<P: PropertyKey>(
        &self,
        time: Instant,
        id: EntityId,
        key: P,
        blend: impl FnOnce(&KindEntry, u8, P::Value, P::Value, f32) -> P::Value,
    ) -> Option<P::Value> {
        let (time, entity) = (self.within_reach(time), self.entities.get(&id)?);
        let (kind, index) = (&entity.kind, key.find(&entity.kind).ok()?);
        let track = entity.cell(index).track.as_ref()?;
        let decode = |bytes: &Blob| key.decode(kind, index, bytes);
        if entity.info(index).mode != Mode::Stream {
            return decode(track.samples.at(time)?);
        }
        let (from, to, part) = track.at(time, Duration::ZERO)?;
        Some(blend(kind, index, decode(from)?, decode(to)?, part))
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
