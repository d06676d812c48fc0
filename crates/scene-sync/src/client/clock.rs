//! An estimate of the server's clock.

use core::time::Duration;

use tickwire_core::Instant;

const PING_INTERVAL: Duration = Duration::from_millis(250);
/// The estimate averages about this many pongs, and a pong may be this many pings late.
const WINDOW: usize = 16;
/// A correction changes the clock's speed by one part in this many.
const SLEW: i128 = 20;
/// An error of more microseconds than this is corrected in one jump.
const MAX_SLEWED: i128 = 250_000;

#[derive(Debug)]
pub(super) struct Clock {
    pub(super) next_ping: Instant,
    number: u8,
    /// The number and time of each ping that has had no answer.
    pings: [Option<(u8, Instant)>; WINDOW],
    samples: i128,
    /// The shortest recent round trip, in microseconds.
    best_trip: i128,
    /// The server's time less ours.
    offset: Offset,
    /// The same, less the time that an update takes to arrive.
    arrival: Offset,
}

/// A difference between clocks, in microseconds, which moves smoothly to its latest estimate.
#[derive(Clone, Copy, Debug)]
struct Offset {
    from: i128,
    since: Instant,
    target: i128,
}

impl Clock {
    /// A first estimate, from the server's welcome.
    pub(super) fn new(now: Instant, server_time: u64) -> Self {
        let target = i128::from(server_time) - micros(now);
        let offset = Offset { from: target, since: now, target };
        let pings = [None; WINDOW];
        Self { next_ping: now, number: 0, pings, samples: 0, best_trip: 0, offset, arrival: offset }
    }

    /// The number of the ping to send now, if one is due.
    pub(super) fn ping(&mut self, now: Instant) -> Option<u8> {
        (now >= self.next_ping).then(|| {
            (self.next_ping, self.number) = (now + PING_INTERVAL, self.number.wrapping_add(1));
            self.pings[usize::from(self.number) % WINDOW] = Some((self.number, now));
            self.number
        })
    }

    /// Takes in a pong, and gives its round trip.
    pub(super) fn pong(&mut self, now: Instant, number: u8, server_time: u64) -> Option<Duration> {
        let (_, sent) = self.pings[usize::from(number) % WINDOW].take_if(|it| it.0 == number)?;
        let trip = micros(now) - micros(sent);
        // The best creeps up, so that a route that has grown slower is believed in the end.
        let best = self.best_trip + self.best_trip / 16 + 100;
        self.best_trip = if self.samples == 0 { trip } else { best.min(trip) };
        // A pong that sat in a queue says little about the clock.
        if trip <= 2 * self.best_trip + 5_000 {
            self.samples = (self.samples + 1).min(WINDOW as i128);
            let arrival = i128::from(server_time) - micros(now);
            self.arrival.add_sample(now, arrival, self.samples);
            self.offset.add_sample(now, arrival + trip / 2, self.samples);
        }
        Some(now - sent)
    }

    pub(super) fn server_time(&self, now: Instant) -> Instant {
        self.offset.apply(now)
    }

    /// The server's time on the updates that arrive about now.
    pub(super) fn arrival_time(&self, now: Instant) -> Instant {
        self.arrival.apply(now)
    }
}

impl Offset {
    fn add_sample(&mut self, now: Instant, sample: i128, samples: i128) {
        let (current, target) = (self.at(now), self.target + (sample - self.target) / samples);
        let jumps = samples == 1 || (target - current).abs() > MAX_SLEWED;
        *self = Self { from: if jumps { target } else { current }, since: now, target };
    }

    fn at(&self, now: Instant) -> i128 {
        let reach = (now - self.since).as_micros() as i128 / SLEW;
        self.from + (self.target - self.from).clamp(-reach, reach)
    }

    fn apply(&self, now: Instant) -> Instant {
        Instant::from_micros((micros(now) + self.at(now)).clamp(0, u64::MAX.into()) as u64)
    }
}

fn micros(time: Instant) -> i128 {
    time.as_micros().into()
}
