//! How the game feels, as figures: what its bots draw, held against what the server did.
//!
//! None comes from the library's own counters. `docs/scene-time.md` says what each means.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::time::Duration;

use scene_sync::{EntityId, Instant};
use tickwire_sim::MotionMeter;

use super::field::{CRATE_REACH, PLAYER_RADIUS, overlap};
use super::journal::{Frame, PredictedStep, TrueStep};
use super::schema::Point;
use super::{Bot, World};

/// A player cannot foresee a disturbance until the news has come, which with a resend takes this long.
const UNFORESEEABLE: Duration = Duration::from_millis(750);
/// A step is judged when it is this old, since the server may play it late.
const VERDICT_DELAY: Duration = Duration::from_millis(1500);
/// A player this near to the crate's middle may be about to touch it.
const NEAR_CRATE: Point = [CRATE_REACH + PLAYER_RADIUS + 1.5; 2];

/// The figures. Each is `None` if there was nothing to judge.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Feel {
    /// Of the frames in which another entity truly moves steadily, the share in which its drawn speed
    /// is over 20 % off. One that should be drawn and is not counts too.
    pub judder: Option<f64>,
    /// The share of a player's steps that came out otherwise on the server, although nothing there
    /// disturbed it.
    pub mispredictions: Option<f64>,
    /// The share of rifle shots on which the server's verdict is what the shooter's screen showed.
    pub hit_agreement: Option<f64>,
    /// The mean age of what is drawn.
    pub view_delay: Option<Duration>,
    /// The mean time from an input to the server's step that plays it.
    pub input_delay: Option<Duration>,
    /// How many frames of one entity were judged for judder.
    pub frames: u64,
    /// How many shots were judged.
    pub shots: u64,
}

/// Watches a [`World`] and its [`Bot`]s. Show it each of them at the start, and then at least once a
/// second, the world first.
#[derive(Debug)]
pub struct Judge {
    from: Instant,
    motion: MotionMeter<EntityId>,
    players: BTreeMap<EntityId, Record>,
    /// The crate's id, and the time of its last position.
    crate_id: Option<(EntityId, Instant)>,
    /// Who fired each rocket.
    rockets: BTreeMap<EntityId, EntityId>,
    /// The time of the server's latest step.
    now: Instant,
    mispredictions: Mean,
    agreements: Mean,
    input_delays: Mean,
}

/// What is known of one player.
#[derive(Debug, Default)]
struct Record {
    /// Its recent steps on the server, each with whether it had been disturbed.
    played: VecDeque<(TrueStep, bool)>,
    disturbed_at: Option<Instant>,
    /// When it last drew itself near the crate, which it then may be predicting.
    near_crate_at: Option<Instant>,
    unjudged: VecDeque<PredictedStep>,
    /// Unpaced inputs are paired by their order: when each was given, and when it was played.
    unpaced: [VecDeque<Instant>; 2],
}

#[derive(Clone, Copy, Debug, Default)]
struct Mean {
    sum: f64,
    count: u64,
}

impl Judge {
    /// One that counts what happens from this time on, by the server's clock.
    pub fn new(from: Instant) -> Self {
        Self {
            from,
            motion: MotionMeter::default(),
            players: BTreeMap::new(),
            crate_id: None,
            rockets: BTreeMap::new(),
            now: Instant::ZERO,
            mispredictions: Mean::default(),
            agreements: Mean::default(),
            input_delays: Mean::default(),
        }
    }

    /// Takes in what the server has done since the last call.
    pub fn watch_world(&mut self, world: &mut World) {
        for step in mem::take(&mut world.journal.get_or_insert_default().steps) {
            self.now = self.now.max(step.time);
            self.follow_motion(&step);
            self.follow_player(step);
        }
        let is_gone = |id: EntityId| world.scene.owner(id).is_none();
        self.players.retain(|&id, record| {
            let end = record.played.back().filter(|_| is_gone(id));
            end.inspect(|(step, _)| self.motion.gone(id, step.time)).is_none()
        });
        self.rockets.retain(|&id, owner| {
            let is_orphan = is_gone(*owner);
            if is_orphan {
                self.motion.gone(id, Instant::ZERO);
            }
            !is_orphan
        });
    }

    /// Takes in what a bot has drawn since the last call. `to_server` turns a time on its clock into
    /// the same moment on the server's. In the simulator they are the same.
    ///
    /// It gives where the bot drew each entity in each frame, for a plot.
    pub fn watch_bot(
        &mut self,
        bot: &mut Bot,
        to_server: impl Fn(Instant) -> Instant,
    ) -> Vec<(Instant, Vec<(EntityId, Point)>)> {
        let journal = mem::take(bot.journal.get_or_insert_default());
        let Some(me) = journal.frames.last().map(|frame| frame.me) else { return Vec::new() };
        let record = self.players.entry(me).or_default();
        let steps = journal.steps.into_iter();
        record
            .unjudged
            .extend(steps.map(|it| PredictedStep { taken_at: to_server(it.taken_at), ..it }));
        record.unpaced[0].extend(journal.unpaced_inputs.into_iter().map(&to_server));
        self.judge_steps(me);

        let frames = journal.frames.into_iter().map(|it| Frame { at: to_server(it.at), ..it });
        frames.inspect(|frame| self.judge_frame(frame)).map(|it| (it.at, it.drawn)).collect()
    }

    /// Where an entity truly was at a recent time.
    pub fn true_position(&self, entity: EntityId, time: Instant) -> Option<Point> {
        self.motion.true_position(entity, time).map(|[x, y, _]| [x, y])
    }

    /// The figures so far. The last second or two are not yet in them.
    pub fn feel(&self) -> Feel {
        Feel {
            judder: self.motion.judder(),
            mispredictions: self.mispredictions.get(),
            hit_agreement: self.agreements.get(),
            view_delay: self.motion.view_delay(),
            input_delay: self.input_delays.get().map(Duration::from_secs_f64),
            frames: self.motion.frames(),
            shots: self.agreements.count,
        }
    }

    fn follow_motion(&mut self, step: &TrueStep) {
        self.motion.moved(step.player, step.time, in_space(step.positions[1]));
        for &(rocket, position) in &step.rockets {
            self.rockets.insert(rocket, step.player);
            self.motion.moved(rocket, step.time, in_space(position));
        }
        step.exploded.iter().for_each(|&rocket| self.motion.gone(rocket, step.time));
        // A late step finds the crate where the steps after it have left it.
        if let Some((id, [_, position])) = step.crate_positions {
            let time = self.crate_id.map_or(step.time, |(_, last)| last.max(step.time));
            self.crate_id = Some((id, time));
            self.motion.moved(id, time, in_space(position));
        }
    }

    /// A player is disturbed while it is dead, by a respawn, and by another who moves the crate near it.
    fn follow_player(&mut self, step: TrueStep) {
        if let Some((_, [before, after])) = step.crate_positions.filter(|(_, it)| it[0] != it[1]) {
            for (_, other) in self.players.iter_mut().filter(|(id, _)| **id != step.player) {
                let position = other.played.back().map(|(last, _)| last.positions[1]);
                if position
                    .is_some_and(|it| [before, after].iter().any(|&at| overlap(it, at, NEAR_CRATE)))
                {
                    other.disturbed_at = Some(step.time);
                }
            }
        }
        let record = self.players.entry(step.player).or_default();
        if record
            .played
            .back()
            .is_some_and(|(last, _)| !step.is_alive || last.positions[1] != step.positions[0])
        {
            record.disturbed_at = Some(step.time);
        }
        if step.has_input {
            record.unpaced[1].push_back(step.played_at);
        }
        while record.played.front().is_some_and(|(old, _)| step.time - old.time > 3 * VERDICT_DELAY)
        {
            record.played.pop_front();
        }
        let is_disturbed = record.disturbed_at.is_some_and(|at| step.time - at <= UNFORESEEABLE);
        record.played.push_back((step, is_disturbed));
    }

    fn judge_steps(&mut self, me: EntityId) {
        let record = self.players.entry(me).or_default();
        let [given, played] = &mut record.unpaced;
        if !record.unjudged.is_empty() {
            played.clear();
        }
        let count = given.len().min(played.len());
        for (given, played) in given.drain(..count).zip(played.drain(..count)) {
            if given >= self.from {
                self.input_delays.add((played - given).as_secs_f64());
            }
        }

        while record.unjudged.front().is_some_and(|it| self.now - it.taken_at >= VERDICT_DELAY)
            && let Some(predicted) = record.unjudged.pop_front()
        {
            if predicted.taken_at < self.from {
                continue;
            }
            let place = record.played.binary_search_by_key(&predicted.number, |it| it.0.number);
            let truth = place.ok().map(|place| &record.played[place]);
            if !truth.is_some_and(|(_, is_disturbed)| *is_disturbed) {
                let is_right = truth.is_some_and(|(it, _)| it.positions[1] == predicted.position);
                self.mispredictions.add(!is_right);
            }
            if let Some(shown) = predicted.shot {
                self.agreements.add(truth.is_some_and(|(it, _)| it.shot == Some(shown)));
            }
            if let Some((truth, _)) = truth.filter(|(it, _)| it.has_input) {
                self.input_delays.add((truth.played_at - predicted.taken_at).as_secs_f64());
            }
        }
    }

    /// A player's own entities are drawn ahead of the timeline, and are not judged.
    fn judge_frame(&mut self, frame: &Frame) {
        let find = |id| frame.drawn.iter().find(|it| it.0 == id).map(|it| it.1);
        let (Some(own), Some((crate_id, _))) = (find(frame.me), self.crate_id) else { return };
        let record = self.players.entry(frame.me).or_default();
        if find(crate_id).is_some_and(|at| overlap(own, at, [CRATE_REACH + PLAYER_RADIUS + 0.5; 2]))
        {
            record.near_crate_at = Some(frame.at);
        }
        let has_crate = record.near_crate_at.is_some_and(|at| frame.at - at <= UNFORESEEABLE);
        if frame.at >= self.from {
            let is_own = |id: EntityId| {
                id == frame.me
                    || self.rockets.get(&id) == Some(&frame.me)
                    || (id == crate_id && has_crate)
            };
            let viewer = frame.me.number().into();
            let drawn = frame.drawn.iter().map(|&(id, position)| (id, in_space(position)));
            self.motion.drew(viewer, frame.at, frame.drawn_time, drawn, |id| !is_own(id));
        }
    }
}

impl Mean {
    fn add(&mut self, sample: impl Into<f64>) {
        self.sum += sample.into();
        self.count += 1;
    }

    fn get(self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }
}

fn in_space([x, y]: Point) -> [f32; 3] {
    [x, y, 0.0]
}
