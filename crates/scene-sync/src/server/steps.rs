//! The game's steps: their numbers and their times.
//!
//! A game that steps has its ticks moved to the end of a step, so that values leave as soon as they
//! are made, and never half way through being made.

use core::time::Duration;

use tickwire_core::Instant;

use super::Server;
use super::seats::SeatId;
use crate::time::{MAX_CATCH_UP, capped, micros, span_micros};
use crate::wire::Packet;

#[derive(Clone, Copy, Debug)]
pub(super) struct Steps {
    pub(super) interval: Duration,
    /// The number of the latest step, and its time.
    pub(super) last: u64,
    pub(super) last_at: Instant,
}

impl Steps {
    pub(super) fn new(interval: Duration) -> Self {
        Self { interval, last: 0, last_at: Instant::ZERO }
    }

    /// When a step was or will be, in microseconds.
    pub(super) fn time_of(&self, number: u64) -> i64 {
        let ahead = number.wrapping_sub(self.last).cast_signed();
        micros(self.last_at) + capped(ahead.saturating_mul(span_micros(self.interval)))
    }

    /// How many steps fit in `span`.
    pub(super) fn count(&self, span: Duration) -> u64 {
        (span.as_micros() / self.interval.as_micros()) as u64
    }
}

impl Server {
    /// Starts the game's next step if it is due, and says whether it did. Call it in a loop, and
    /// run the game once each time. It needs a [`step_interval`](super::ServerConfig::step_interval).
    ///
    /// What the game writes, spawns and calls in a step carries the step's own time, so a loop
    /// that wakes late draws no less smoothly. One that is over 250 ms late skips steps.
    pub fn poll_step(&mut self, now: Instant) -> bool {
        self.advance(now);
        let Some(steps) = self.steps.filter(|it| it.last_at + it.interval <= self.now) else {
            return false;
        };
        let behind = self.now - steps.last_at;
        let count = if behind > MAX_CATCH_UP + steps.interval { steps.count(behind) } else { 1 };
        self.step(crate::time::instant(steps.time_of(steps.last + count)));
        true
    }

    /// When [`poll_step`](Self::poll_step) will next start a step. The machine's own deadline does
    /// not cover that.
    pub fn next_step_at(&self) -> Option<Instant> {
        self.steps.map(|steps| steps.last_at + steps.interval)
    }

    /// Starts the game's next step, for an engine that has a fixed step of its own. What the game
    /// does until the next poll carries this time.
    ///
    /// Outside a step, it carries the time of the first poll that follows.
    pub fn step(&mut self, at: Instant) {
        self.advance(at);
        self.seats.moments.pin(Some(at));
        let Some(steps) = &mut self.steps else { return };
        let since = at - steps.last_at;
        steps.last += if since > MAX_CATCH_UP { steps.count(since).max(1) } else { 1 };
        steps.last_at = steps.last_at.max(at);
        self.is_tick_called_for |= at + steps.interval / 2 >= self.ticks.deadline();
    }

    /// Takes in the time that a call has given.
    #[inline]
    pub(super) fn advance(&mut self, now: Instant) {
        self.now = self.now.max(now);
        self.seats.moments.on_poll(self.now);
        if !self.past.unrecorded.is_empty() {
            self.record_writes();
        }
    }

    /// When the next tick is due. If the game steps, that is only in case it stops doing so.
    pub(super) fn tick_deadline(&self) -> Instant {
        match self.steps {
            Some(_) if self.is_tick_called_for => self.now,
            Some(steps) => self.ticks.deadline() + steps.interval * 2,
            None => self.ticks.deadline(),
        }
    }

    pub(super) fn fire_tick(&mut self) -> bool {
        let is_due = self.tick_deadline() <= self.now;
        if is_due {
            self.is_tick_called_for = false;
            self.ticks.fire(self.now.max(self.ticks.deadline()));
        }
        is_due
    }

    /// How long a moving value usually takes from one send to the next.
    pub(super) fn stride(&self) -> Duration {
        let tick = Duration::from_micros(self.ticks.interval_micros);
        self.steps.map_or(tick, |steps| steps.interval.max(tick))
    }

    /// Tells a client that has just been welcomed how the game steps.
    pub(super) fn announce_steps(&mut self, seat: SeatId) {
        let Some(steps) = self.steps.filter(|_| self.seats[seat].is_timed()) else { return };
        let packet = Packet::Steps {
            interval: steps.interval.as_micros() as u64,
            step: steps.last,
            time: steps.last_at.as_micros(),
            patience: self.config.input_patience.as_micros() as u64,
        };
        self.seats.send(seat, &packet);
    }
}
