//! All of a client's predictions, and what drawing needs from them.
//!
//! A predicted property is drawn between its last two steps. Each correction is kept as a wrong and
//! a right value, whose difference fades over the smoothing time, so several can overlap. A
//! predicted spawn is paired with the server's by its cause: the entity, the step, and its place
//! among that step's spawns. A prediction that ends withdraws the spawns that were never paired.

use alloc::vec::Vec;
use core::time::Duration;

use tickwire_core::Instant;

use super::overlay::Touch;
use super::{Key, MEMBERSHIP, Prediction};
use crate::EntityId;
use crate::client::replica::Replica;
use crate::client::{Client, ClientEvent};
use crate::time::Segment;
use crate::value::Blob;

/// The most errors that fade at once. A further one is drawn as a jump.
const MAX_ERRORS: usize = 256;

#[derive(Debug, Default)]
pub(in crate::client) struct Predictions {
    /// One for each property that the game plays, which is usually one.
    pub(super) list: Vec<Prediction>,
    pub(super) errors: Errors,
    /// How many predicted ids have been given out.
    pub(super) ghost_count: u32,
    /// What the server has said of the spawn that it sends next: the entity, and the entity, step
    /// and place that spawned it.
    pub(in crate::client) next_cause: Option<(EntityId, (EntityId, u64, u8))>,
    /// Kept for its capacity.
    pub(super) touches: Vec<Touch>,
}

/// The recent corrections, which drawing hides.
#[derive(Debug, Default)]
pub(super) struct Errors(Vec<Error>);

#[derive(Debug)]
struct Error {
    key: Key,
    at: Instant,
    wrong: Blob,
    right: Blob,
}

impl Errors {
    pub(super) fn add(&mut self, key: Key, at: Instant, wrong: &Blob, right: &Blob) {
        if wrong != right && self.0.len() < MAX_ERRORS {
            self.0.push(Error { key, at, wrong: wrong.clone(), right: right.clone() });
        }
    }

    pub(super) fn forget(&mut self, key: Key) {
        self.0.retain(|error| error.key != key);
    }

    pub(super) fn forget_before(&mut self, time: Instant) {
        self.0.retain(|error| error.at > time);
    }
}

impl Predictions {
    pub(in crate::client) fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub(in crate::client) fn note_news(&mut self) {
        self.list.iter_mut().for_each(|prediction| prediction.has_news = true);
    }

    /// A teleport is not smoothed, even if its notice comes after its value.
    pub(in crate::client) fn on_teleported(&mut self, key: Key) {
        self.errors.forget(key);
    }

    /// Whether some property of an entity is predicted.
    pub(in crate::client) fn includes(&self, id: EntityId) -> bool {
        self.list.iter().any(|it| {
            it.members.range((id, 0)..=(id, u8::MAX)).next().is_some()
                || it.overlay.spawned.contains(&id)
        })
    }

    pub(in crate::client) fn has_despawned(&self, id: EntityId) -> bool {
        self.list.iter().any(|prediction| prediction.overlay.despawned.contains(&id))
    }

    /// The predicted entities that the server has yet to spawn.
    pub(in crate::client) fn ghosts(&self) -> impl Iterator<Item = (&EntityId, &Replica)> {
        let all = self.list.iter().flat_map(|prediction| &prediction.ghosts);
        all.filter(|ghost| ghost.id.is_predicted()).map(|ghost| (&ghost.id, &ghost.replica))
    }

    /// A property's fading errors: the wrong value, the right one, and how much of the difference is left.
    pub(in crate::client) fn errors(
        &self,
        now: Instant,
        key: Key,
        smoothing: Duration,
    ) -> impl Iterator<Item = (&Blob, &Blob, f32)> {
        let fading =
            self.errors.0.iter().filter(move |it| it.key == key && now - it.at < smoothing);
        fading
            .map(move |it| (&it.wrong, &it.right, 1.0 - (now - it.at).div_duration_f32(smoothing)))
    }
}

impl Client {
    /// A property between its last two steps, if it is predicted.
    pub(in crate::client) fn predicted_segment(
        &self,
        now: Instant,
        key: Key,
    ) -> Option<Segment<'_>> {
        self.predictions.list.iter().find_map(|prediction| {
            let member = prediction.members.get(&key)?;
            let pacer = self.session.as_ref()?.pacer.as_ref()?;
            let part = pacer.progress(now, prediction.last_step()?).clamp(0.0, 1.0);
            Some((&member.previous, &member.current, part))
        })
    }

    /// Pairs an entity that has just come with the prediction of it, if there is one.
    pub(in crate::client) fn match_spawn(&mut self, entity: EntityId, kind: u32) {
        let Some((_, cause)) = self.predictions.next_cause.take().filter(|it| it.0 == entity)
        else {
            return;
        };
        let matched = self.predictions.list.iter_mut().find_map(|prediction| {
            let ghost = prediction.ghosts.iter().find(|ghost| {
                (prediction.key.0, ghost.step, ghost.place) == cause
                    && ghost.replica.kind().number == kind
                    && ghost.id.is_predicted()
            })?;
            let predicted = ghost.id;
            prediction.rename(predicted, entity);
            Some(predicted)
        });
        if let Some(predicted) = matched {
            let errors = self.predictions.errors.0.iter_mut().filter(|it| it.key.0 == predicted);
            errors.for_each(|error| error.key.0 = entity);
            self.emit_now(ClientEvent::Matched { predicted, entity });
        }
    }

    /// Ends the predictions that the game has stopped playing, or whose inputs have become void.
    pub(in crate::client) fn end_predictions(&mut self) {
        while let Some(place) = self.predictions.list.iter().position(|prediction| {
            let (id, index) = prediction.key;
            let cell = self.entities.get(&id).and_then(|it| it.cells.get(usize::from(index)));
            let interval = self.step_interval().unwrap_or_default();
            cell.is_none_or(|cell| cell.epoch != prediction.epoch)
                || self.now - prediction.played_at > MEMBERSHIP + interval
        }) {
            self.end_prediction(place);
        }
    }

    pub(in crate::client) fn withdraw_predictions(&mut self) {
        while !self.predictions.list.is_empty() {
            self.end_prediction(0);
        }
    }

    pub(super) fn end_prediction(&mut self, place: usize) {
        for ghost in self.predictions.list.remove(place).ghosts {
            if ghost.id.is_predicted() {
                self.emit_now(ClientEvent::Withdrawn(ghost.id));
            }
        }
    }
}
