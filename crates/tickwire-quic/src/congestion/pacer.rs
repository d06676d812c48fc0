//! Holds a connection to the rate that its link is thought to carry.
//!
//! Credit builds up at that rate, so a tick's state can leave at once after a quiet spell. A packet
//! may overdraw the credit, and the next then waits. The bytes in flight are limited too, so that a
//! link that has gone silent is not flooded.

use std::time::Duration;

use tickwire_core::Instant;

use super::capacity::Capacity;

/// Credit is saved up for this long: one tick of the slowest games.
const SAVING_TIME: f64 = 0.1;
/// More at once would overflow the receive buffer that most systems give a socket.
const MAX_BURST: f64 = 256.0 * 1024.0;
/// Loss probes leave whatever the credit. They must not run up a debt that takes seconds to pay.
const MAX_DEBT: f64 = 3000.0;
/// What may be in flight beyond one round trip, since acknowledgements wait for the peer's tick.
const ACKNOWLEDGEMENT_SLACK: Duration = Duration::from_millis(250);
/// Enough that one lost packet is revealed by those after it.
const MIN_WINDOW: f64 = 4.0 * 1200.0;
/// With the window full, a packet still leaves this often. quinn's probes back off without end, and
/// would find the end of an outage seconds late.
const PROBE_INTERVAL: Duration = Duration::from_millis(250);

pub(crate) struct Pacer {
    capacity: Capacity,
    /// In bytes, as of `last_sent`.
    credit: f64,
    last_sent: Instant,
    in_flight: u64,
    /// When the first packet left since the last acknowledgement.
    unacknowledged_since: Option<Instant>,
}

impl Pacer {
    pub(crate) fn new(now: Instant) -> Self {
        Self {
            capacity: Capacity::new(now),
            credit: MAX_BURST,
            last_sent: now,
            in_flight: 0,
            unacknowledged_since: None,
        }
    }

    /// In bytes a second.
    pub(crate) fn rate(&self) -> f64 {
        self.capacity.rate()
    }

    pub(crate) fn unacknowledged_since(&self) -> Option<Instant> {
        self.unacknowledged_since
    }

    /// When the next packet may leave.
    pub(crate) fn ready_at(&self) -> Instant {
        let window = || {
            let time = self.capacity.base_round_trip() + ACKNOWLEDGEMENT_SLACK;
            self.rate() * time.as_secs_f64() + MIN_WINDOW
        };
        let mut wait = Duration::ZERO;
        if self.credit < 0.0 {
            wait = Duration::from_secs_f64(-self.credit / self.rate());
        }
        if self.in_flight as f64 >= MIN_WINDOW && self.in_flight as f64 >= window() {
            wait = wait.max(PROBE_INTERVAL);
        }
        self.last_sent + wait
    }

    pub(crate) fn on_sent(&mut self, now: Instant, bytes: usize) {
        let earned = self.rate() * (now - self.last_sent).as_secs_f64();
        let most = (self.rate() * SAVING_TIME).min(MAX_BURST);
        self.credit = ((self.credit + earned).min(most) - bytes as f64).max(-MAX_DEBT);
        self.last_sent = now;
        self.in_flight += bytes as u64;
        self.unacknowledged_since.get_or_insert(now);
    }

    /// Notes that something had to wait for this pacer.
    pub(crate) fn on_held_back(&mut self) {
        self.capacity.on_held_back();
    }

    /// What was sent to the peer's other address will not be acknowledged.
    pub(crate) fn on_path_changed(&mut self) {
        self.in_flight = 0;
    }

    pub(super) fn on_acknowledged(&mut self, now: Instant, sent: Instant, bytes: u64) {
        self.capacity.on_acknowledged(now, sent, bytes);
    }

    pub(super) fn on_end_of_acknowledgements(&mut self, now: Instant, in_flight: u64) {
        self.in_flight = in_flight;
        self.unacknowledged_since = None;
        self.capacity.end_round_if_complete(now);
    }

    pub(super) fn on_lost(&mut self, sent: Instant, bytes: u64) {
        self.in_flight = self.in_flight.saturating_sub(bytes);
        self.capacity.on_lost(sent, bytes);
    }
}
