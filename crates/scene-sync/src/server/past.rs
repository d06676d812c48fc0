//! Lag compensation: what properties were, as viewers drew them.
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
use crate::access::PropertyKey;
use crate::flow::REST_AFTER;
use crate::info::Mode;
use crate::schema::{Key, KindEntry};
use crate::time::{Moment, Track};
use crate::value::{Blob, Data};
use crate::{EntityId, Kind, Property, SceneError};

#[derive(Debug, Default)]
pub(super) struct Past {
    /// The kinds and properties that keep a history, by number.
    kept: BTreeSet<(u32, u8)>,
    pub(super) unrecorded: Vec<(EntityId, u8, Moment, Blob)>,
    /// The teleports that viewers are still being told of.
    pub(super) teleports: BTreeMap<(EntityId, u8), Moment>,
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

    /// The nearest time to a claimed one that the server will rewind to.
    pub(super) fn within_reach(&self, time: Instant) -> Instant {
        time.clamp(self.now.saturating_sub(self.config.max_rewind), self.now)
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
}
