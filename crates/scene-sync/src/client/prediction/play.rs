//! Taking a step, and sending its input.

use alloc::vec::Vec;
use core::mem;
use core::time::Duration;

use bytes::BytesMut;
use tickwire_core::Instant;

use super::group::Predictions;
use super::overlay::Touch;
use super::replay::{Runner, StepFn};
use super::{Key, Logged, MAX_LOG_LEN, MEMBERSHIP, Member, Prediction};
use crate::access::InputKey;
use crate::client::{Client, ClientEvent};
use crate::inputs::MAX_INPUT_LEN;
use crate::time::rounded;
use crate::value::{Blob, Data};
use crate::wire::{PacedInput, Packet};
use crate::{Change, EntityId, Kind, Property, SceneError, Step, Value};

/// A reliable message that is lost comes within about two more round trips, and this.
const GRACE_MARGIN: Duration = Duration::from_millis(100);
/// A game that skips more steps than this starts its prediction afresh.
const MAX_SKIPPED: u64 = 64;
/// An input is sent at least this often, however slowly the game steps.
const MIN_COPIES: usize = 4;
const MAX_COPIES: usize = 256;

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
        let is_connected = self.state == crate::ClientState::Connected;
        let due = pacer.filter(|_| is_connected).and_then(|pacer| pacer.poll(self.now));
        self.moments.pin(due);
        due.is_some()
    }

    /// About when [`poll_step`](Self::poll_step) will next start a step, for a bot that has no frames.
    pub fn next_step_at(&self) -> Option<Instant> {
        let session = self.session.as_ref().filter(|_| self.state == crate::ClientState::Connected);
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

    fn predicted_property<P: crate::access::PropertyKey>(
        &self,
        id: EntityId,
        key: P,
    ) -> Option<P::Value> {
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
        prediction.has_unsent_input = true;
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

    /// Replays a prediction on the server's news, and notes where it had been wrong.
    fn reconcile(
        &mut self,
        all: &mut Predictions,
        place: usize,
        at: Instant,
        step: &mut StepFn<'_>,
        events: &mut Vec<ClientEvent>,
    ) {
        let Predictions { list, errors, ghost_count, touches, .. } = all;
        let prediction = &mut list[place];
        let steered = &self.entities[&prediction.key.0].cells[usize::from(prediction.key.1)];
        let (last_played, before) = (steered.played, prediction.as_of);
        let interval = self.step_interval().unwrap_or_default();
        if let Some(played_at) = prediction.confirm(self.now, last_played, interval) {
            self.stats.input_delay =
                last_played.1 - self.server_time(played_at).unwrap_or_default();
        }
        let round_trip = self.session.as_ref().map_or(Duration::ZERO, |it| it.clock.round_trip);
        prediction.expire(self, round_trip.saturating_mul(2) + GRACE_MARGIN);
        let old = prediction.replay(&mut Runner { client: self, step, ghost_count, touches });

        let mut members = mem::take(&mut prediction.members);
        let scene = prediction.scene(self);
        members.retain(|&key, member| {
            let (Some(replica), Some(value)) = (scene.replica(key.0), scene.value(key)) else {
                return false;
            };
            if *value == member.current {
                return true;
            }
            let track = &replica.cells[usize::from(key.1)].track;
            if before
                .zip(scene.as_of)
                .is_some_and(|(from, to)| track.jump_between(from, to).is_some())
            {
                errors.forget(key);
            } else {
                errors.add(key, at, &member.current, value);
            }
            let previous = mem::replace(&mut member.current, value.clone());
            // A member that no step is changing only follows the server.
            if key == prediction.key || old.values.contains_key(&key) {
                let (kind, value) = (replica.kind().clone(), value.clone());
                let change = Change { entity: key.0, kind, index: key.1, value, previous };
                events.push(ClientEvent::Mispredicted(change));
            }
            true
        });
        prediction.members = members;
        self.stats.mispredictions += u64::from(!events.is_empty());
        events.extend(prediction.drop_ghosts().into_iter().map(ClientEvent::Withdrawn));
    }

    /// Runs a step for the first time, and moves the group on by it.
    fn run_new_step(
        &self,
        all: &mut Predictions,
        place: usize,
        logged: Logged,
        step: &mut StepFn<'_>,
    ) -> Result<(), SceneError> {
        let Predictions { list, errors, ghost_count, touches, .. } = all;
        let (prediction, at, view) = (&mut list[place], logged.played_at, logged.view);
        if prediction.log.len() == MAX_LOG_LEN {
            prediction.log.pop_front();
        }
        prediction.log.push_back(logged);
        let steered = prediction.scene(self).value(prediction.key).cloned();
        let runner = &mut Runner { client: self, step, ghost_count, touches };
        let outcome = prediction.run(runner, prediction.log.len() - 1, false);
        // The steered property stays in the group, even while its player stands still.
        touches.extend(steered.map(|before| Touch {
            key: prediction.key,
            before,
            is_teleport: false,
        }));

        // What the timeline shows of a property, as it joins the group or leaves it.
        let on_timeline = |(id, index): Key| {
            let replica = self.entities.get(&id).filter(|it| it.born <= view)?;
            let (from, to, part) = self.segment(replica, index, view);
            let cell = &replica.cells[usize::from(index)];
            if cell.track.jump_between(view, cell.made_at).is_some() {
                return None;
            }
            Some(if part < 0.5 { from } else { to })
        };
        let mut members = mem::take(&mut prediction.members);
        for Touch { key, before, .. } in touches.iter() {
            let join = || {
                on_timeline(*key).inspect(|drawn| errors.add(*key, at, drawn, before));
                Member { previous: Blob::new(), current: before.clone(), set_at: at }
            };
            members.entry(*key).or_insert_with(join).set_at = at;
        }
        let scene = prediction.scene(self);
        members.retain(|&key, member| {
            let Some(value) = scene.value(key) else { return false };
            if at - member.set_at > MEMBERSHIP {
                on_timeline(key).inspect(|drawn| errors.add(key, at, &member.current, drawn));
                return false;
            }
            member.previous = mem::replace(&mut member.current, value.clone());
            if touches.iter().any(|touch| touch.is_teleport && touch.key == key) {
                member.previous = value.clone();
                errors.forget(key);
            }
            true
        });
        prediction.members = members;
        outcome
    }

    /// When inputs are next to be sent, if there are any.
    pub(in crate::client) fn inputs_due(&self) -> Option<Instant> {
        let (all, pause) = (&self.predictions, Duration::from_micros(self.ticks.interval_micros));
        // Steps run fast at times, and must not then wait for a whole send.
        let due = if all.sent_at == self.now { self.now } else { all.sent_at + pause * 3 / 4 };
        all.list.iter().any(|prediction| prediction.has_unsent_input).then_some(due)
    }

    /// Writes a message of one prediction's inputs if that is due, and says whether it did.
    ///
    /// It has all that the server may still be waiting for, newest first, as far as they fit.
    pub(in crate::client) fn pack_inputs(&mut self, buf: &mut BytesMut) -> bool {
        if self.inputs_due().is_none_or(|due| due > self.now) {
            return false;
        }
        let pacer = self.session.as_ref().and_then(|session| session.pacer.as_ref());
        let copies = pacer.map_or(0, |it| it.patience.div_duration_f32(it.interval) as usize);
        let Some(prediction) = self.predictions.list.iter_mut().find(|it| it.has_unsent_input)
        else {
            return false;
        };
        prediction.has_unsent_input = false;
        let (entity, index) = prediction.key;
        let property = self.entities.get(&entity).and_then(|it| it.shared.properties.theirs(index));
        let (Some(property), Some(newest)) = (property, prediction.log.back()) else {
            return false;
        };
        self.predictions.sent_at = self.now;

        let end = buf.len().saturating_add(self.datagram_len);
        let (epoch, step, view) = (prediction.epoch, newest.number, newest.view.as_micros());
        Packet::Inputs { entity, property, epoch, step, view, inputs: &[] }.encode(buf);
        let (mut later_view, mut later_input) = (newest.view, None);
        for logged in prediction.log.iter().rev().take(copies.clamp(MIN_COPIES, MAX_COPIES)) {
            let Some(input) = logged.input.as_deref() else { break };
            let earlier = (later_view - logged.view).as_micros() as u64;
            let start = buf.len();
            PacedInput { earlier, value: Some(input).filter(|_| later_input != Some(input)) }
                .encode(buf);
            if later_input.is_some() && (buf.len() > end || logged.confirmed.is_some()) {
                buf.truncate(start);
                break;
            }
            later_view = later_view.min(logged.view);
            later_input = Some(input);
        }
        true
    }
}
