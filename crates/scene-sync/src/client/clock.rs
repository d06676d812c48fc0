//! An estimate of the server's clock, and of the link, from pings.
//!
//! Pongs are averaged, and the estimate slews to the average. That is too slow when the route or the
//! device's clock changes, so a run of pongs that all disagree with the estimate restarts it.

use core::time::Duration;

use tickwire_core::Instant;

use crate::time::{Offset, micros, span_micros};

const PING_INTERVAL: Duration = Duration::from_millis(250);
/// The estimate averages about this many pongs, and a pong may be this many pings late.
const WINDOW: usize = 16;
const SLEW_PERCENT: i64 = 5;
/// An error of more microseconds than this is corrected in one jump.
const MAX_SLEWED: i64 = 250_000;
/// A pong whose way here took this many microseconds more or less than usual is a surprise.
const MAX_JITTER: i64 = 40_000;
/// This many surprises in a row, all to one side, are a change and not bad luck.
const RUN: i8 = 3;

#[derive(Debug)]
pub(super) struct Clock {
    pub(super) next_ping: Instant,
    number: u8,
    /// The number and time of each ping that has had no answer.
    pings: [Option<(u8, Instant)>; WINDOW],
    /// A bit for each recent ping, newest lowest, which is set until it is answered.
    unanswered: u128,
    ping_count: u32,
    /// The shortest recent round trip, in microseconds.
    best_trip: i64,
    pub(super) round_trip: Duration,
    pub(super) jitter: Duration,
    /// The server's time less ours.
    offset: Estimate,
    /// The same, less the time that an update takes to arrive.
    arrival: Estimate,
}

#[derive(Clone, Copy, Debug)]
struct Estimate {
    offset: Offset,
    samples: i64,
    /// How many samples in a row were far above the estimate, or, if negative, below.
    surprises: i8,
}

impl Clock {
    /// A first estimate, from the server's welcome.
    pub(super) fn new(now: Instant, server_time: Instant) -> Self {
        let offset = Offset::fixed(micros(server_time) - micros(now));
        let estimate = Estimate { offset, samples: 0, surprises: 0 };
        Self {
            next_ping: now,
            number: 0,
            pings: [None; WINDOW],
            unanswered: 0,
            ping_count: 0,
            best_trip: 0,
            round_trip: Duration::ZERO,
            jitter: Duration::ZERO,
            offset: estimate,
            arrival: estimate,
        }
    }

    /// The number of the ping to send now, if one is due.
    pub(super) fn ping(&mut self, now: Instant) -> Option<u8> {
        (now >= self.next_ping).then(|| {
            self.next_ping = now + PING_INTERVAL;
            self.number = self.number.wrapping_add(1);
            self.pings[usize::from(self.number) % WINDOW] = Some((self.number, now));
            self.unanswered = self.unanswered << 1 | 1;
            self.ping_count = self.ping_count.saturating_add(1);
            self.number
        })
    }

    /// Takes in a pong, and gives the time at which its ping left.
    pub(super) fn pong(&mut self, now: Instant, number: u8, time: Instant) -> Option<Instant> {
        let (_, sent) = self.pings[usize::from(number) % WINDOW].take_if(|it| it.0 == number)?;
        self.unanswered &= !(1 << self.number.wrapping_sub(number));
        let trip = span_micros(now - sent);
        let arrival = micros(time) - micros(now);
        let offset = arrival + trip / 2;

        // However a round trip is split, the server answered within it.
        self.offset.watch_for_change(offset, trip / 2 + MAX_JITTER);
        let has_changed = self.arrival.watch_for_change(arrival, MAX_JITTER);
        // The best creeps up, so that a route that has grown a little slower is believed in the end.
        let best = self.best_trip + self.best_trip / 16 + 100;
        self.best_trip = if self.offset.samples == 0 { trip } else { best.min(trip) };
        // A pong that sat in a queue says little about the clock.
        if trip <= 2 * self.best_trip + 5_000 {
            self.offset.add_sample(now, offset);
        }
        if self.arrival.surprises == 0 {
            self.arrival.add_sample(now, arrival);
        }
        self.smooth_round_trip(now - sent, has_changed);
        Some(sent)
    }

    pub(super) fn server_time(&self, now: Instant) -> Instant {
        self.offset.offset.apply(now)
    }

    /// The server's time on the updates that arrive about now.
    pub(super) fn arrival_time(&self, now: Instant) -> Instant {
        self.arrival.offset.apply(now)
    }

    /// The share of packets that are lost each way.
    pub(super) fn loss(&self) -> f32 {
        // The newest pings may yet be answered.
        let in_flight =
            2 + self.round_trip.div_duration_f32(PING_INTERVAL).min(WINDOW as f32) as u32;
        let lost = ((self.unanswered >> in_flight) as u64).count_ones();
        lost as f32 / self.ping_count.saturating_sub(in_flight).clamp(1, u64::BITS) as f32 / 2.0
    }

    fn smooth_round_trip(&mut self, trip: Duration, has_changed: bool) {
        if has_changed || self.round_trip.is_zero() {
            self.round_trip = trip;
        }
        self.jitter = self.jitter / 8 * 7 + self.round_trip.abs_diff(trip) / 8;
        self.round_trip = self.round_trip / 4 * 3 + trip / 4;
    }
}

impl Estimate {
    /// Counts a sample that is off by more than `tolerance`, and says whether that ends a run. The
    /// next sample that is added then replaces the estimate.
    fn watch_for_change(&mut self, sample: i64, tolerance: i64) -> bool {
        let error = sample - self.offset.target();
        self.surprises = match error {
            _ if self.samples == 0 || error.abs() <= tolerance => 0,
            ..0 => self.surprises.min(0) - 1,
            _ => self.surprises.max(0) + 1,
        };
        let has_changed = self.surprises.abs() == RUN;
        if has_changed {
            self.samples = 0;
            self.surprises = 0;
        }
        has_changed
    }

    fn add_sample(&mut self, now: Instant, sample: i64) {
        self.samples = (self.samples + 1).min(WINDOW as i64);
        let target = self.offset.target() + (sample - self.offset.target()) / self.samples;
        if self.samples == 1 || (target - self.offset.at(now)).abs() > MAX_SLEWED {
            self.offset = Offset::fixed(target);
        } else {
            self.offset.slew_to(now, target, SLEW_PERCENT);
        }
    }
}
