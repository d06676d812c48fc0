use core::time::Duration;

use tickwire_core::{Instant, RttEstimator, Seq};

const INITIAL: Duration = Duration::from_millis(500);
/// A receiver may answer only once a frame, however short the path.
const SHORTEST: Duration = Duration::from_millis(50);
const LONGEST: Duration = Duration::from_secs(1);
/// On a short path, timing every tick would be much of a feed's cost.
const PROBE_INTERVAL: Duration = Duration::from_millis(150);

/// How long to wait for an answer before sending again.
#[derive(Debug)]
pub(super) struct ResendTimeout {
    rtt: RttEstimator,
    /// The one tick being timed, and when it first went out.
    probe: Option<(u32, Instant)>,
    next_probe: Instant,
    measured: Duration,
    /// Doubles with each wait that ends unanswered.
    current: Duration,
}

impl ResendTimeout {
    pub(super) fn new() -> Self {
        Self {
            rtt: RttEstimator::default(),
            probe: None,
            next_probe: Instant::ZERO,
            measured: INITIAL,
            current: INITIAL,
        }
    }

    pub(super) fn get(&self) -> Duration {
        self.current
    }

    pub(super) fn sent(&mut self, now: Instant, tick: u32) {
        if self.probe.is_none() && now >= self.next_probe {
            self.probe = Some((tick, now));
            self.next_probe = now + PROBE_INTERVAL;
        }
    }

    pub(super) fn answered(&mut self, now: Instant, tick: u32) {
        let passed = self.probe.take_if(|(probe, _)| !Seq(*probe).is_after(Seq(tick)));
        if let Some((_, sent_at)) = passed.filter(|&(probe, _)| probe == tick) {
            self.rtt.update(now - sent_at);
            self.measured = self.rtt.resend_after().unwrap_or(INITIAL).clamp(SHORTEST, LONGEST);
        }
        self.current = self.measured;
    }

    pub(super) fn ran_out(&mut self) {
        // An answer could now be to either sending.
        self.probe = None;
        self.current = (self.current * 2).min(LONGEST);
    }
}
