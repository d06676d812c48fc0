//! The scene as it is to be drawn.
//!
//! Each property comes from one of three places. One that this client writes is its newest value.
//! One that its steps set is [predicted](super::prediction). All the rest are read from their
//! tracks at the [drawn time](super::timeline), so an entity that has despawned is kept until that
//! time has reached its end.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;
use core::time::Duration;

use tickwire_core::Instant;

use super::Client;
use super::replica::Replica;
use crate::access::PropertyKey;
use crate::info::Mode;
use crate::schema::{KindDef, KindEntry};
use crate::time::Segment;
use crate::value::{self, Data};
use crate::{EntityId, Kind, Property, Snapshot};

/// Whatever time the server names, nothing is held back for longer than this beyond the set delay.
const MAX_HOLD: Duration = Duration::from_secs(1);

/// The entities that have despawned, and are still being drawn.
#[derive(Debug, Default)]
pub(super) struct Departed {
    /// Each with the time of its despawn.
    replicas: BTreeMap<EntityId, (Instant, Replica)>,
    /// In order of arrival.
    queue: VecDeque<(Due, EntityId)>,
}

/// When something from the server is to be drawn.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Due {
    /// On the timeline.
    time: Instant,
    /// On our own clock.
    at_latest: Instant,
}

impl Due {
    /// How long it has still to wait.
    pub(super) fn wait(self, now: Instant, drawn_time: Instant) -> Duration {
        (self.time - drawn_time).min(self.at_latest - now)
    }
}

impl Departed {
    pub(super) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub(super) fn add(&mut self, id: EntityId, mut replica: Replica, due: Due) {
        if self.queue.len() < crate::MAX_ENTITIES {
            replica.cells.iter_mut().for_each(|cell| cell.track.rest());
            self.replicas.insert(id, (due.time, replica));
            self.queue.push_back((due, id));
        }
    }

    pub(super) fn forget_drawn(&mut self, now: Instant, drawn_time: Instant) {
        while let Some(&(due, id)) = self.queue.front()
            && due.wait(now, drawn_time).is_zero()
        {
            self.queue.pop_front();
            // It may have come into view again, and gone again.
            if self.replicas.get(&id).is_some_and(|(end, _)| *end == due.time) {
                self.replicas.remove(&id);
            }
        }
    }
}

impl Client {
    /// The time on the server's clock that is being drawn at `now`.
    ///
    /// In wire version 2 it is as recent as the link allows: its delay adapts to the latency, the
    /// jitter, the loss and the send rate, unless the game has
    /// [set one](super::ClientConfig::interpolation_delay).
    pub fn drawn_time(&self, now: Instant) -> Option<Instant> {
        let session = self.session.as_ref()?;
        Some(match self.config.interpolation_delay {
            Some(delay) => session.clock.arrival_time(now).saturating_sub(delay),
            None => session.timeline.drawn_time(now),
        })
    }

    /// Each entity of the kind `K` that is to be drawn at `now`, in order of id, with the values
    /// that it has then. Those that move are blended by [`draw`](Self::draw).
    ///
    /// An entity is listed from when the drawn time reaches its spawn until that reaches its despawn.
    /// Those that this client writes or predicts are listed as they are now.
    pub fn drawn<K: Kind>(&self, now: Instant) -> Vec<(EntityId, K)> {
        let found = self.drawn_where(now, KindEntry::is::<K>).into_iter();
        found.filter_map(|snapshot| Some((snapshot.entity, snapshot.get()?))).collect()
    }

    /// As [`drawn`](Self::drawn), for every kind.
    pub fn drawn_snapshots(&self, now: Instant) -> Vec<Snapshot> {
        self.drawn_where(now, |_| true)
    }

    /// As [`drawn`](Self::drawn), for a kind by name, and with no copy of the values.
    pub fn drawn_by_name(&self, now: Instant, kind: &str) -> Vec<EntityId> {
        let Some(time) = self.drawn_time(now) else { return Vec::new() };
        let is_wanted = |it: &KindEntry| it.name() == kind;
        let mut ids = self.candidates(is_wanted);
        ids.retain(|&id| self.drawn_replica(id, time).is_some_and(|it| is_wanted(it.kind())));
        ids
    }

    /// A property as it is to be drawn at `now`, or `None` if its entity is not [`drawn`](Self::drawn).
    ///
    /// A predicted property is blended between its last two steps, with recent corrections smoothed
    /// away. Any other is blended between the updates around the [drawn time](Self::drawn_time).
    ///
    /// `blend` gets two values and how far to go from the first to the second, as `Vec3::lerp`
    /// does. That can be below 0 or above 1, so do not clamp it. Take whatever cannot be blended from
    /// the first value.
    pub fn draw<K: Kind, T, I>(
        &self,
        now: Instant,
        entity: EntityId,
        property: Property<K, T, I>,
        blend: impl Fn(T, T, f32) -> T,
    ) -> Option<T> {
        self.draw_property(now, entity, property, |_, _, from, to, part| blend(from, to, part))
    }

    /// As [`draw`](Self::draw), blended by the property's shape.
    pub fn draw_by_name(&self, now: Instant, entity: EntityId, property: &str) -> Option<Data> {
        self.draw_property(now, entity, property, |kind, index, from, to, part| {
            kind.property(index).shape().blend(&from, &to, part)
        })
    }

    /// The kind of an entity that is in view, predicted or still drawn.
    pub fn kind(&self, entity: EntityId) -> Option<&KindDef> {
        let departed = || self.departed.replicas.get(&entity).map(|it| &it.1);
        let ghost = || self.predictions.ghosts().find(|it| *it.0 == entity).map(|it| it.1);
        Some(self.entities.get(&entity).or_else(departed).or_else(ghost)?.kind())
    }

    pub(super) fn blend_history<P: PropertyKey>(
        &self,
        now: Instant,
        id: EntityId,
        key: P,
        blend: impl FnOnce(P::Value, P::Value, f32) -> P::Value,
    ) -> Option<P::Value> {
        let time = self.drawn_time(now)?;
        let replica = self.replica_at(id, time)?;
        let (kind, index) = (replica.kind(), key.find(replica.kind()).ok()?);
        let decode = |bytes: &[u8]| key.decode(kind, index, bytes);
        let cell = &replica.cells[usize::from(index)];
        let is_blended = kind.property(index).mode == Mode::Stream
            && cell
                .track
                .newest()
                .is_some_and(|(newest, _)| time < newest || !self.config.extrapolation.is_zero());
        if !is_blended {
            return decode(&cell.value);
        }
        let (from, to, part) = self.segment(replica, index, time);
        Some(blend(decode(from)?, decode(to)?, part))
    }

    /// When something that the server did at `time` is to be drawn.
    pub(super) fn due(&self, time: Instant) -> Due {
        let delay = self.config.interpolation_delay.unwrap_or_default();
        Due { time, at_latest: self.now + delay + MAX_HOLD }
    }

    /// A property on the timeline.
    pub(super) fn segment<'a>(
        &self,
        replica: &'a Replica,
        index: u8,
        time: Instant,
    ) -> Segment<'a> {
        let cell = &replica.cells[usize::from(index)];
        let found = match replica.kind().property(index).mode {
            Mode::Stream => cell.track.at(time, self.config.extrapolation),
            _ => None,
        };
        found.unwrap_or_else(|| {
            let value = cell.value_at(time);
            (value, value, 0.0)
        })
    }

    fn draw_property<P: PropertyKey>(
        &self,
        now: Instant,
        id: EntityId,
        key: P,
        blend: impl Fn(&KindEntry, u8, P::Value, P::Value, f32) -> P::Value,
    ) -> Option<P::Value> {
        let time = self.drawn_time(now)?;
        let replica = self.drawn_replica(id, time)?;
        let (kind, index) = (replica.kind(), key.find(replica.kind()).ok()?);
        let decode = |bytes: &[u8]| key.decode(kind, index, bytes);
        let blend = |from, to, part| blend(kind, index, from, to, part);

        let predicted = self.predicted_segment(now, (id, index));
        let (from, to, part) = predicted.unwrap_or_else(|| self.segment(replica, index, time));
        if kind.property(index).mode != Mode::Stream {
            return decode(to);
        }
        let mut value = blend(decode(from)?, decode(to)?, part);
        for (wrong, right, weight) in
            self.predictions.errors(now, (id, index), self.config.smoothing)
        {
            // These two blends add `weight` times the difference from `right` to `wrong`.
            value = blend(value, decode(wrong)?, weight / (1.0 + weight));
            value = blend(value, decode(right)?, -weight);
        }
        Some(value)
    }

    /// The ids that may be drawn as one of the wanted kinds, in order.
    fn candidates(&self, is_wanted: impl Fn(&KindEntry) -> bool) -> Vec<EntityId> {
        let departed = self.departed.replicas.iter().map(|(id, (_, replica))| (id, replica));
        let all = self.entities.iter().chain(departed).chain(self.predictions.ghosts());
        let mut ids: Vec<_> =
            all.filter(|(_, it)| is_wanted(it.kind())).map(|(&id, _)| id).collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    fn drawn_where(&self, now: Instant, is_wanted: impl Fn(&KindEntry) -> bool) -> Vec<Snapshot> {
        let Some(time) = self.drawn_time(now) else { return Vec::new() };
        let ids = self.candidates(&is_wanted);
        let snapshot = |id| {
            let replica = self.drawn_replica(id, time).filter(|it| is_wanted(it.kind()))?;
            let value = |index: u8| match self.predicted_segment(now, (id, index)) {
                Some((_, current, _)) => current,
                None => replica.cells[usize::from(index)].value_at(time),
            };
            let values = value::join((0..=u8::MAX).take(replica.cells.len()).map(value));
            let (kind, owner, parent) = (replica.kind().clone(), replica.owner, replica.parent);
            Some(Snapshot { entity: id, kind, owner, parent, values })
        };
        ids.into_iter().filter_map(snapshot).collect()
    }

    /// The entity with this id at `time`, or else the one that will have it.
    fn replica_at(&self, id: EntityId, time: Instant) -> Option<&Replica> {
        match self.departed.replicas.get(&id) {
            Some((end, replica)) if time < *end => Some(replica),
            _ => self.entities.get(&id),
        }
    }

    fn drawn_replica(&self, id: EntityId, time: Instant) -> Option<&Replica> {
        if self.predictions.has_despawned(id) {
            return None;
        } else if id.is_predicted() {
            return self.predictions.ghosts().find(|(ghost, _)| **ghost == id).map(|it| it.1);
        }
        self.replica_at(id, time).filter(|replica| {
            replica.born <= time
                || replica.cells.iter().any(|cell| cell.is_held)
                || self.predictions.includes(id)
        })
    }
}
