//! What the server really did and what a bot really drew, kept only while a [`Judge`](super::feel::Judge) watches.

use std::collections::BTreeSet;

use scene_sync::{Call, Client, EntityId, Instant, SceneError, Step};

use super::field::trace;
use super::rules;
use super::schema::{Controls, Crate, Player, Point, Rocket, Shot};
use super::script::Screen;
use super::view::View;

#[derive(Debug, Default)]
pub(super) struct ServerJournal {
    pub(super) steps: Vec<TrueStep>,
}

/// One player's step on the server.
#[derive(Debug)]
pub(super) struct TrueStep {
    pub(super) player: EntityId,
    pub(super) number: u64,
    /// When it was due, and when it ran.
    pub(super) time: Instant,
    pub(super) played_at: Instant,
    pub(super) has_input: bool,
    pub(super) is_alive: bool,
    /// Before the step, and after it.
    pub(super) positions: [Point; 2],
    pub(super) crate_positions: Option<(EntityId, [Point; 2])>,
    pub(super) rockets: Vec<(EntityId, Point)>,
    pub(super) exploded: Vec<EntityId>,
    has_fired: bool,
    /// Whom its rifle hit, if that fired.
    pub(super) shot: Option<Option<EntityId>>,
}

#[derive(Debug, Default)]
pub(super) struct BotJournal {
    pub(super) steps: Vec<PredictedStep>,
    pub(super) unpaced_inputs: Vec<Instant>,
    pub(super) frames: Vec<Frame>,
}

/// A step as its player first took it.
#[derive(Debug)]
pub(super) struct PredictedStep {
    pub(super) number: u64,
    pub(super) taken_at: Instant,
    pub(super) position: Point,
    /// Whom the screen showed its rifle hitting, if that fired.
    pub(super) shot: Option<Option<EntityId>>,
}

#[derive(Debug)]
pub(super) struct Frame {
    pub(super) at: Instant,
    pub(super) me: EntityId,
    pub(super) drawn_time: Instant,
    pub(super) drawn: Vec<(EntityId, Point)>,
}

impl ServerJournal {
    pub(super) fn watch_step(
        &mut self,
        now: Instant,
        step: &mut Step<'_>,
        controls: Option<Controls>,
    ) -> Result<(), SceneError> {
        let player = step.entity();
        let (position, reload) =
            (step.get(player, Player::POSITION)?, step.get(player, Player::RELOAD)?);
        let crate_id = step.entities::<Crate>().pop();
        let crate_at = |step: &Step<'_>| step.get(crate_id?, Crate::POSITION).ok();
        let (crate_before, mut rockets_before) =
            (crate_at(step), BTreeSet::from_iter(step.children::<Rocket>()));

        rules::step(step, controls)?;

        let rockets =
            step.children::<Rocket>().into_iter().inspect(|it| _ = rockets_before.remove(it));
        let rockets =
            rockets.filter_map(|id| Some((id, step.get(id, Rocket::POSITION).ok()?))).collect();
        self.steps.push(TrueStep {
            player,
            number: step.number(),
            time: Instant::from_micros(step.number() * step.interval().as_micros() as u64),
            played_at: now,
            has_input: controls.is_some(),
            is_alive: step.get(player, Player::HEALTH)? > 0,
            positions: [position, step.get(player, Player::POSITION)?],
            crate_positions: crate_id.zip(crate_before.zip(crate_at(step)).map(Into::into)),
            rockets,
            exploded: rockets_before.into_iter().collect(),
            has_fired: rifle_fired(step, reload, controls)?.is_some(),
            shot: None,
        });
        Ok(())
    }

    /// The verdict on a shot is taken from the server's own announcement of it.
    pub(super) fn watch_call(&mut self, call: &Call) {
        let is_waiting =
            |it: &&mut TrueStep| it.player == call.entity() && it.has_fired && it.shot.is_none();
        if let Some((shot, step)) = call.get::<Shot>().zip(self.steps.iter_mut().find(is_waiting)) {
            step.shot = Some(shot.victim);
        }
    }
}

impl BotJournal {
    pub(super) fn note_unpaced_input(&mut self, now: Instant) {
        self.unpaced_inputs.push(now);
    }

    pub(super) fn watch_step(
        &mut self,
        now: Instant,
        step: &mut Step<'_>,
        controls: Option<Controls>,
        screen: Option<&Screen>,
        rules: impl FnOnce(&mut Step<'_>) -> Result<(), SceneError>,
    ) -> Result<(), SceneError> {
        let reload = step.get(step.entity(), Player::RELOAD)?;
        rules(step)?;
        if !step.is_replay() && controls.is_some() {
            let fired = rifle_fired(step, reload, controls)?.zip(screen);
            self.steps.push(PredictedStep {
                number: step.number(),
                taken_at: now,
                position: step.get(step.entity(), Player::POSITION)?,
                shot: fired.map(|(aim, screen)| trace(screen.own, aim, screen.enemies.clone()).1),
            });
        }
        Ok(())
    }

    pub(super) fn watch_frame(&mut self, client: &Client, view: View) {
        let mut drawn = Vec::new();
        for id in client.drawn_snapshots(view.now).iter().map(|it| it.entity()) {
            let position = (view.draw(client, id, Player::POSITION))
                .or_else(|| view.draw(client, id, Rocket::POSITION))
                .or_else(|| view.draw(client, id, Crate::POSITION));
            drawn.extend(position.map(|position| (id, position)));
        }
        let drawn_time = client.drawn_time(view.now).unwrap_or_default();
        self.frames.push(Frame { at: view.now, me: view.me, drawn_time, drawn });
    }
}

/// The point aimed at, if the step that has just run fired the rifle. `reload` is from before it.
fn rifle_fired(
    step: &Step<'_>,
    reload: u16,
    controls: Option<Controls>,
) -> Result<Option<Point>, SceneError> {
    let has_reloaded = step.get(step.entity(), Player::RELOAD)? > reload;
    Ok(controls.filter(|it| has_reloaded && !it.rocket).map(|it| it.aim))
}
