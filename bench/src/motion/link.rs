//! One direction of a link with a fixed delay.

use std::collections::VecDeque;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// Half of the round trip.
const DELAY: Duration = Duration::from_millis(45);

pub struct Lane<T> {
    /// Each with the time at which it arrives.
    flight: VecDeque<(Duration, T)>,
    loss: f64,
    rng: Xoshiro256PlusPlus,
}

impl<T> Lane<T> {
    pub fn new(loss: f64, seed: u64) -> Self {
        Self { flight: VecDeque::new(), loss, rng: Xoshiro256PlusPlus::seed_from_u64(seed) }
    }

    /// A reliable message is never lost, since sending it again is the transport's business.
    pub fn send(&mut self, now: Duration, is_reliable: bool, message: T) {
        if is_reliable || !self.rng.random_bool(self.loss) {
            self.flight.push_back((now + DELAY, message));
        }
    }

    /// The next message that has arrived by `now`, and when it did.
    pub fn receive(&mut self, now: Duration) -> Option<(Duration, T)> {
        self.flight.pop_front_if(|(arrival, _)| *arrival <= now)
    }
}
