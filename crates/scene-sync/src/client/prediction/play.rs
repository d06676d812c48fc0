//! Taking a step.
//!
//! `poll_step` asks the pacer whether a step is due, and pins the time of that step. `play` works
//! only while a time is pinned, and once in a step for each property. If news has come, it replays
//! the log first. Any steps that the game has skipped are then run with no input, so the log has no
//! gaps, and the new step comes last.

use alloc::vec::Vec;
use core::mem;
use core::time::Duration;

use tickwire_core::Instant;

use super::replay::StepFn;
use super::{Key, Logged, Prediction};
use crate::access::{InputKey, PropertyKey};
use crate::client::{Client, ClientState};
use crate::inputs::MAX_INPUT_LEN;
use crate::time::rounded;
use crate::value::{Blob, Data};
use crate::{EntityId, Kind, Property, SceneError, Step, Value};

/// A game that skips more steps than this starts its prediction afresh.
const MAX_SKIPPED: u64 = 64;

impl Client {
    /// How long the game's step is, once the server has said so. It does just after its welcome, if
    /// it has a [`step_interval`](crate::ServerConfig::step_interval) and both speak wire version 2.
    pub fn step_interval(&self) -> Option<Duration> {
        Some(self.session.as_ref()?.pacer.as_ref()?.interval)
    }

    /// Starts the game's next step if it is due, and says whether it did. Call it in a loop in each
    /// frame before drawing, and [`play`](Self::play) once each time.
    ///
    /// Steps come a little faster or slower than the server's, so that each input gets there just in
    /// time. None comes before the first round trip, or without a [`step_interval`](Self::step_interval).
    pub fn poll_step(&mut self, now: Instant) -> bool {
        self.advance(now);
        let pacer = self.session.as_mut().and_then(|session| session.pacer.as_mut());
        let is_connected = self.state == ClientState::Connected;
        let due = pacer.filter(|_| is_connected).and_then(|pacer| pacer.poll(self.now));
        self.moments.pin(due);
        due.is_some()
    }

    /// About when [`poll_step`](Self::poll_step) will next start a step, for a bot that has no frames.
    pub fn next_step_at(&self) -> Option<Instant> {
        let session = self.session.as_ref().filter(|_| self.state == ClientState::Connected);
        session?.pacer.as_ref()?.next_step_at(self.now)
    }

    /// Says that what the game writes until the next poll was made at this time. A game that moves
    /// its own entities in fixed steps, between frames, is then drawn at an even speed.
    pub fn step(&mut self, at: Instant) {
        self.advance(at);
        self.moments.pin(Some(at));
    }

    /// Sends this step's input for an entity that this client owns, and predicts what it does.
    ///
    /// Give it the `step` that the server gives to [`Server::play`](crate::Server::play), and see the
    /// result with [`draw`](Self::draw). If the server has sent news, `step` first runs again for
    /// each step that is not yet confirmed. A `step` that does nothing turns prediction off.
    pub fn play<K: Kind, T, I: Value>(
        &mut self,
        entity: EntityId,
        property: Property<K, T, I>,
        input: I,
        step: impl FnMut(&mut Step<'_>, Option<I>) -> Result<(), SceneError>,
    ) -> Result<(), SceneError> {
        self.play_property(entity, property, &input, step)
    }

    /// As [`play`](Self::play).
    pub fn play_by_name(
        &mut self,
        entity: EntityId,
        property: &str,
        input: impl Into<Data>,
        step: impl FnMut(&mut Step<'_>, Option<Data>) -> Result<(), SceneError>,
    ) -> Result<(), SceneError> {
        self.play_property(entity, property, &input.into(), step)
    }

    /// A property after the latest step, if it is predicted, and otherwise as [`get`](Self::get) gives it.
    pub fn predicted<K: Kind, T, I>(
        &self,
        entity: EntityId,
        property: Property<K, T, I>,
    ) -> Option<T> {
        self.predicted_property(entity, property)
    }

    /// As [`predicted`](Self::predicted).
    pub fn predicted_by_name(&self, entity: EntityId, property: &str) -> Option<Data> {
        self.predicted_property(entity, property)
    }

    fn predicted_property<P: PropertyKey>(&self, id: EntityId, key: P) -> Option<P::Value> {
        let ghost = || self.predictions.ghosts().find(|ghost| *ghost.0 == id).map(|ghost| ghost.1);
        let replica = self.entities.get(&id).or_else(ghost)?;
        let index = key.find(replica.kind()).ok()?;
        let predicted =
            self.predicted_segment(self.now, (id, index)).map(|(_, current, _)| current);
        key.decode(
            replica.kind(),
            index,
            predicted.unwrap_or(&replica.cells[usize::from(index)].value),
        )
    }

    fn play_property<P: InputKey>(
        &mut self,
        id: EntityId,
        key: P,
        input: &P::Input,
        mut step: impl FnMut(&mut Step<'_>, Option<P::Input>) -> Result<(), SceneError>,
    ) -> Result<(), SceneError> {
        let own = self.id();
        let replica = self.replica_mut(id)?;
        let kind = replica.kind().clone();
        let index = key.find(&kind)?;
        let format = kind.property(index).input.as_ref().ok_or(SceneError::Forbidden)?;
        if Some(replica.owner) != own {
            return Err(SceneError::NotAuthority);
        } else if replica.shared.properties.theirs(index).is_none() {
            return Err(SceneError::NotInSchema);
        }
        let input = P::encode_input(format, input)?;
        if input.len() > MAX_INPUT_LEN {
            return Err(SceneError::TooLarge);
        }
        self.play_input((id, index), input, &mut |context, input| {
            step(context, input.and_then(|input| P::decode_input(format, input)))
        })
    }

    fn play_input(
        &mut self,
        key: Key,
        input: Blob,
        step: &mut StepFn<'_>,
    ) -> Result<(), SceneError> {
        let pacer = self.session.as_ref().and_then(|session| session.pacer.as_ref());
        let (Some(pacer), Some(played_at)) = (pacer, self.moments.pinned()) else {
            return Err(SceneError::NotInStep);
        };
        let (number, view) = (pacer.step, rounded(self.drawn_time(self.now).unwrap_or_default()));
        let place = self.prediction_for(key, number)?;

        // The steps read the client while they change the prediction.
        let mut all = mem::take(&mut self.predictions);
        let mut events = Vec::new();
        if mem::take(&mut all.list[place].has_news) {
            self.reconcile(&mut all, place, played_at, step, &mut events);
        }
        let prediction = &mut all.list[place];
        prediction.played_at = played_at;
        self.schedule_sends(prediction);
        let first = prediction.last_step().map_or(number, |last| last + 1);
        let (mut input, mut outcome) = (Some(input), Ok(()));
        for skipped in first..=number {
            let input = input.take_if(|_| skipped == number);
            let logged = Logged {
                number: skipped,
                input,
                view,
                played_at,
                effects: Vec::new(),
                confirmed: None,
            };
            outcome = self.run_new_step(&mut all, place, logged, step);
        }
        all.errors.forget_before(played_at.saturating_sub(self.config.smoothing));
        self.predictions = all;
        events.into_iter().for_each(|event| self.emit_now(event));
        outcome
    }

    /// The place of the prediction that the step `number` continues, or of a new one.
    fn prediction_for(&mut self, key: Key, number: u64) -> Result<usize, SceneError> {
        if let Some(place) = self.predictions.list.iter().position(|it| it.key == key) {
            match self.predictions.list[place].last_step().map(|last| number.checked_sub(last)) {
                Some(Some(0)) => return Err(SceneError::NotInStep),
                Some(Some(1..=MAX_SKIPPED)) => return Ok(place),
                _ => self.end_prediction(place),
            }
        }
        let epoch = self.entities[&key.0].cells[usize::from(key.1)].epoch;
        self.predictions.list.push(Prediction::new(key, epoch));
        Ok(self.predictions.list.len() - 1)
    }
}
