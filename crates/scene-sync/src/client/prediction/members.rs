//! Moving the predicted group on, by the server's news and by each new step.

use alloc::vec::Vec;
use core::mem;
use core::time::Duration;

use tickwire_core::Instant;

use super::group::Predictions;
use super::overlay::Touch;
use super::replay::{Runner, StepFn};
use super::{Key, Logged, MAX_LOG_LEN, MEMBERSHIP, Member};
use crate::client::{Client, ClientEvent};
use crate::value::Blob;
use crate::{Change, SceneError};

/// A reliable message that is lost comes within about two more round trips, and this.
const GRACE_MARGIN: Duration = Duration::from_millis(100);

impl Client {
    /// Replays a prediction on the server's news, and notes where it had been wrong.
    pub(super) fn reconcile(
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
    pub(super) fn run_new_step(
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
}
