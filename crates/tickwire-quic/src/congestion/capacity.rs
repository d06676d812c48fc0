//! How many bytes a second a link carries.
//!
//! A full link shows as a standing queue, or as heavy loss where its buffer is small. But a longer
//! route looks like a queue, and a radio loses packets at any rate. So a symptom only starts a
//! trial, in which we send less than was getting through. If the symptom goes, it was ours, and the
//! rate stays near what got through. If it stays, it becomes the path's normal state, and the old
//! rate comes back.
//!
//! The rate is reviewed once a round: a round trip or more, with enough packets to judge by. In calm
//! rounds it grows, slowly near a limit that was found, and quickly elsewhere.

use std::mem;
use std::time::Duration;

use tickwire_core::Instant;

use super::sample::Sample;

/// 2 Mbit/s: more than most games send, so that they never wait for the rate to grow.
const INITIAL_RATE: f64 = 256_000.0;
const MIN_RATE: f64 = 1000.0;
const MAX_RATE: f64 = 1e9;

const MIN_ROUND: Duration = Duration::from_millis(100);
/// A round ends with fewer packets than `PACKETS_IN_A_ROUND` once it is this long.
const LONG_ROUND: Duration = Duration::from_secs(1);
const PACKETS_IN_A_ROUND: u32 = 4;
/// Fewer packets than this say little about the share that is lost.
const PACKETS_TO_JUDGE_LOSS: f64 = 48.0;

/// A longer queue, in two rounds in a row, starts a trial.
const TOLERATED_QUEUE: Duration = Duration::from_millis(40);
/// The same for a trickle of small packets.
const LONG_QUEUE: Duration = Duration::from_millis(300);
/// More loss, twice in a row, starts a trial. One outage is reported all at once, and starts none.
const TOLERATED_LOSS: f64 = 0.15;
/// Loss this heavy is never taken as normal.
const HEAVY_LOSS: f64 = 0.5;

/// The share of the delivery rate that is sent in order to drain a queue.
const DRAINING_SHARE: f64 = 0.75;
/// A queue of ours shrinks by a quarter of this time, which stands out from jitter.
const DRAINING_TIME: Duration = Duration::from_millis(400);
/// The share of a limit at which sending goes on after a trial.
const CRUISING_SHARE: f64 = 0.95;
/// The growth in a round near a limit, and up to what multiple of the limit it is that slow.
const SLOW_GROWTH: f64 = 1.04;
const NEAR_LIMIT: f64 = 1.4;

pub(super) struct Capacity {
    rate: f64,
    /// What got through when the link was last found full.
    limit: Option<f64>,
    /// The round trip with no queue of ours.
    base: Option<Duration>,
    tolerated_loss: f64,
    round: Round,
    /// The rounds since loss was last judged.
    loss_sample: Sample,
    /// The last round, if it had a queue.
    queued: Option<Sample>,
    /// The last sample for loss, if it had too much.
    lossy: Option<Sample>,
    trial: Option<Trial>,
    /// When the last trial began. Earlier packets say nothing about the new rate.
    slowed_at: Instant,
}

struct Round {
    start: Instant,
    sample: Sample,
    /// Whether a packet that was sent in it has been acknowledged.
    has_come_back: bool,
    was_held_back: bool,
}

#[derive(Clone, Copy)]
struct Trial {
    symptom: Symptom,
    rate_before: f64,
    /// What got through while the symptom showed.
    delivered: f64,
}

#[derive(Clone, Copy)]
enum Symptom {
    /// With a round of the trial to compare later ones to: when it ended, and its least round trip.
    Queue(Option<(Instant, Duration)>),
    /// With the share that was lost.
    Loss(f64),
}

impl Capacity {
    pub(super) fn new(now: Instant) -> Self {
        Self {
            rate: INITIAL_RATE,
            limit: None,
            base: None,
            tolerated_loss: TOLERATED_LOSS,
            round: Round::new(now),
            loss_sample: Sample::EMPTY,
            queued: None,
            lossy: None,
            trial: None,
            slowed_at: Instant::ZERO,
        }
    }

    pub(super) fn rate(&self) -> f64 {
        self.rate
    }

    pub(super) fn base_round_trip(&self) -> Duration {
        self.base.unwrap_or_default()
    }

    pub(super) fn on_held_back(&mut self) {
        self.round.was_held_back = true;
    }

    pub(super) fn on_acknowledged(&mut self, now: Instant, sent: Instant, bytes: u64) {
        let round_trip = now - sent;
        self.base = Some(self.base.map_or(round_trip, |base| base.min(round_trip)));
        if sent < self.slowed_at {
            self.round = Round::new(now);
            return;
        }
        let sample = &mut self.round.sample;
        sample.packets_acknowledged += 1;
        sample.bytes_acknowledged += bytes;
        sample.least_round_trip = sample.least_round_trip.min(round_trip);
        self.round.has_come_back |= sent >= self.round.start;
    }

    pub(super) fn on_lost(&mut self, sent: Instant, bytes: u64) {
        if sent >= self.slowed_at {
            self.round.sample.bytes_lost += bytes;
        }
    }

    /// Ends the round if it is complete, and sets the rate by it.
    pub(super) fn end_round_if_complete(&mut self, now: Instant) {
        let time = now - self.round.start;
        let has_enough =
            self.round.sample.packets_acknowledged >= PACKETS_IN_A_ROUND || time >= LONG_ROUND;
        if !self.round.has_come_back || time < MIN_ROUND || !has_enough {
            return;
        }
        let round = mem::replace(&mut self.round, Round::new(now));
        let sample = Sample { time, ..round.sample };
        self.loss_sample = self.loss_sample.joined(sample);
        let loss_sample = (self.loss_sample.packets() >= PACKETS_TO_JUDGE_LOSS)
            .then(|| mem::replace(&mut self.loss_sample, Sample::EMPTY));

        let Some(trial) = self.trial else {
            self.watch_queue(now, sample);
            if let (Some(loss_sample), None) = (loss_sample, self.trial) {
                self.watch_loss(now, loss_sample);
            }
            let has_symptom = self.queued.is_some()
                || self.lossy.is_some()
                || self.loss_sample.loss() > self.tolerated_loss;
            if self.trial.is_none() && !has_symptom {
                self.grow(round.was_held_back);
            }
            return;
        };
        match (trial.symptom, loss_sample) {
            (Symptom::Queue(earlier), _) => self.judge_queue(now, trial, earlier, sample),
            (Symptom::Loss(before), Some(sample)) => self.judge_loss(now, trial, before, sample),
            // Waiting for more packets must not keep us deaf to a queue.
            (Symptom::Loss(_), None) => self.watch_queue(now, sample),
        }
    }

    fn watch_queue(&mut self, now: Instant, sample: Sample) {
        let earlier = self.queued.take();
        let tolerated = if self.is_above_suspicion(sample) { LONG_QUEUE } else { TOLERATED_QUEUE };
        if sample.queue(self.base_round_trip()) <= tolerated {
            return;
        }
        match earlier {
            Some(earlier) => self.drain(now, earlier.joined(sample)),
            None if sample.loss() > HEAVY_LOSS => self.drain(now, sample),
            None => self.queued = Some(sample),
        }
    }

    fn watch_loss(&mut self, now: Instant, sample: Sample) {
        let earlier = self.lossy.take();
        if sample.loss() < self.tolerated_loss / 3.0 {
            self.tolerated_loss = (self.tolerated_loss * 0.9).max(TOLERATED_LOSS);
        }
        let is_harmless = self.is_above_suspicion(sample) && sample.loss() <= HEAVY_LOSS;
        if sample.loss() <= self.tolerated_loss || is_harmless {
            return;
        }
        match earlier {
            Some(earlier) => {
                let delivered = earlier.delivery_rate().max(sample.delivery_rate());
                let symptom = Symptom::Loss(earlier.loss().min(sample.loss()));
                self.start_trial(now, symptom, delivered, CRUISING_SHARE);
            }
            None => self.lossy = Some(sample),
        }
    }

    /// A trickle of small packets, such as a player's inputs, hardly ever fills a link. A queue that
    /// it sees is most likely on the way back, and should not cost the player its controls.
    fn is_above_suspicion(&self, sample: Sample) -> bool {
        sample.is_thin() && self.limit.is_none()
    }

    fn judge_queue(
        &mut self,
        now: Instant,
        trial: Trial,
        earlier: Option<(Instant, Duration)>,
        sample: Sample,
    ) {
        let round_trip = sample.least_round_trip;
        if sample.loss() > HEAVY_LOSS {
            return self.drain(now, sample);
        }
        if sample.queue(self.base_round_trip()) <= TOLERATED_QUEUE / 4 {
            return self.accept_limit(trial);
        }
        let watch_on = Trial { symptom: Symptom::Queue(Some((now, round_trip))), ..trial };
        let Some((then, round_trip_then)) = earlier else {
            self.trial = Some(watch_on);
            return;
        };
        if now - then < DRAINING_TIME {
            return;
        }
        let noise = (now - then) / 10;
        if round_trip + noise < round_trip_then {
            self.trial = Some(watch_on);
        } else if round_trip > round_trip_then + noise {
            self.drain(now, sample);
        } else {
            self.base = Some(round_trip);
            self.acquit(trial);
        }
    }

    fn judge_loss(&mut self, now: Instant, trial: Trial, before: f64, sample: Sample) {
        if sample.loss() > HEAVY_LOSS {
            let symptom = Symptom::Loss(sample.loss());
            self.start_trial(now, symptom, sample.delivery_rate(), CRUISING_SHARE);
        } else if sample.loss() < before / 2.0 {
            self.accept_limit(trial);
        } else {
            self.tolerated_loss = (1.5 * sample.loss()).clamp(self.tolerated_loss, HEAVY_LOSS);
            self.acquit(trial);
        }
    }

    fn drain(&mut self, now: Instant, sample: Sample) {
        self.start_trial(now, Symptom::Queue(None), sample.delivery_rate(), DRAINING_SHARE);
    }

    fn start_trial(&mut self, now: Instant, symptom: Symptom, delivered: f64, share: f64) {
        // Acknowledgements that come in a bunch overstate the rate.
        let delivered = delivered.min(self.rate);
        let rate_before = self.trial.map_or(self.rate, |trial| trial.rate_before);
        self.trial = Some(Trial { symptom, rate_before, delivered });
        self.rate = (delivered * share).max(MIN_RATE);
        self.slowed_at = now;
        self.loss_sample = Sample::EMPTY;
        self.queued = None;
        self.lossy = None;
    }

    /// The symptom went when we slowed down, so the link was full.
    fn accept_limit(&mut self, trial: Trial) {
        self.trial = None;
        self.limit = Some(trial.delivered);
        self.rate = (trial.delivered * CRUISING_SHARE).max(MIN_RATE);
    }

    /// Slowing down changed nothing, so the symptom was not ours.
    fn acquit(&mut self, trial: Trial) {
        self.trial = None;
        self.rate = trial.rate_before;
    }

    /// Beyond its first value, the rate grows only while it is what holds the game back.
    fn grow(&mut self, was_held_back: bool) {
        let most = if was_held_back { MAX_RATE } else { INITIAL_RATE.max(self.rate) };
        let growth = match self.limit {
            Some(limit) if self.rate < limit * NEAR_LIMIT => SLOW_GROWTH,
            _ => 2.0,
        };
        self.rate = (self.rate * growth).min(most);
    }
}

impl Round {
    fn new(start: Instant) -> Self {
        Self { start, sample: Sample::EMPTY, has_come_back: false, was_held_back: false }
    }
}
