//! Bringing a prediction into line with the server's news.

use alloc::vec::Vec;
use core::mem;
use core::time::Duration;

use tickwire_core::Instant;

use super::overlay::{Overlay, Predicted, PredictedStage, Touch};
use super::{Confirmed, Effect, Key, Prediction};
use crate::client::Client;
use crate::{EntityId, SceneError, Step};

/// The game's step function, on an encoded input.
pub(super) type StepFn<'a> = dyn FnMut(&mut Step<'_>, Option<&[u8]>) -> Result<(), SceneError> + 'a;

/// What running a step needs besides its prediction.
pub(super) struct Runner<'a> {
    pub(super) client: &'a Client,
    pub(super) step: &'a mut StepFn<'a>,
    pub(super) ghost_count: &'a mut u32,
    /// The writes of the step that ran last.
    pub(super) touches: &'a mut Vec<Touch>,
}

impl Prediction {
    pub(super) fn scene<'a>(&'a self, client: &'a Client) -> Predicted<'a> {
        Predicted { client, as_of: self.as_of, overlay: &self.overlay, ghosts: &self.ghosts }
    }

    /// Runs the step at this place in the log.
    pub(super) fn run(
        &mut self,
        runner: &mut Runner<'_>,
        place: usize,
        is_replay: bool,
    ) -> Result<(), SceneError> {
        let logged = &mut self.log[place];
        logged.effects.clear();
        runner.touches.clear();
        let stage = &mut PredictedStage {
            client: runner.client,
            as_of: self.as_of,
            overlay: &mut self.overlay,
            ghosts: &mut self.ghosts,
            ghost_count: runner.ghost_count,
            step: logged.number,
            effects: &mut logged.effects,
            touches: runner.touches,
        };
        let (entity, number, view) = (self.key.0, logged.number, logged.view);
        let interval = runner.client.step_interval().unwrap_or_default();
        let step = &mut Step { stage, entity, number, interval, view, is_replay };
        (runner.step)(step, logged.input.as_deref())
    }

    /// Marks the steps up to `played`, which the server made at `time`. If that confirms a step
    /// anew, gives when the client took it.
    pub(super) fn confirm(
        &mut self,
        now: Instant,
        (played, time): (u64, Instant),
        interval: Duration,
    ) -> Option<Instant> {
        let is_ours = self.log.front().is_some_and(|oldest| oldest.number <= played);
        self.as_of = (is_ours || (self.as_of.is_some() && played > 0)).then_some(time);
        let mut played_at = None;
        for step in self.log.iter_mut().filter(|it| it.confirmed.is_none() && it.number <= played) {
            let steps_before = (played - step.number).try_into().unwrap_or(u32::MAX);
            let made_after = time.saturating_sub(interval * steps_before + interval / 2);
            step.confirmed = Some(Confirmed { heard_at: now, made_after });
            played_at = (step.number == played).then_some(step.played_at);
        }
        played_at
    }

    /// Drops the confirmed steps whose grace is over, and stops assuming what they did.
    pub(super) fn expire(&mut self, client: &Client, grace: Duration) {
        while let Some(confirmed) = self.log.front().and_then(|step| step.confirmed)
            && client.now - confirmed.heard_at > grace
            && self.log.len() > 1
            && let Some(step) = self.log.pop_front()
        {
            for effect in step.effects {
                if let Effect::Spawned(id) = effect {
                    self.ghosts.retain(|ghost| ghost.id != id || id.is_predicted());
                } else if let Effect::Changed(key, _) = effect
                    && !self.is_superseded(client, key, confirmed)
                {
                    // The later steps built on it.
                    for later in self.log.iter_mut().filter(|it| it.confirmed.is_some()) {
                        later
                            .effects
                            .retain(|it| !matches!(it, Effect::Changed(it, _) if *it == key));
                    }
                }
            }
        }
    }

    /// Builds the overlay afresh, and gives the old one.
    pub(super) fn replay(&mut self, runner: &mut Runner<'_>) -> Overlay {
        let mut overlay = Overlay::default();
        let confirmed = self.log.iter().map_while(|step| Some((step.confirmed?, &step.effects)));
        let mut first_unconfirmed = 0;
        for (confirmed, effects) in confirmed {
            first_unconfirmed += 1;
            for effect in effects {
                match effect {
                    Effect::Changed(key, _)
                        if self.is_superseded(runner.client, *key, confirmed) => {}
                    _ => overlay.apply(effect),
                }
            }
        }
        let old = mem::replace(&mut self.overlay, overlay);
        for place in first_unconfirmed..self.log.len() {
            // The game was told of an error when the step first ran.
            _ = self.run(runner, place, true);
        }
        old
    }

    /// Drops the entities that no step in the log spawns any more, and gives the predicted ids
    /// among them.
    pub(super) fn drop_ghosts(&mut self) -> Vec<EntityId> {
        let is_gone = |ghost: &mut super::Ghost| !self.overlay.spawned.contains(&ghost.id);
        let ids = self.ghosts.extract_if(.., is_gone).map(|ghost| ghost.id);
        ids.filter(|id| id.is_predicted()).collect()
    }

    /// Whether the server has given a value that includes what a confirmed step wrote.
    fn is_superseded(&self, client: &Client, (id, index): Key, step: Confirmed) -> bool {
        let cell = client.entities.get(&id).and_then(|it| it.cells.get(usize::from(index)));
        let made_at = cell.and_then(|cell| cell.made_by(self.as_of?));
        (id, index) == self.key || made_at.is_some_and(|made_at| made_at >= step.made_after)
    }
}
