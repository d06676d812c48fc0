//! A worse network than the real one, for seeing how a game feels on it.
//!
//! Messages wait in a line for each direction. One that travels in order is never dropped: when it
//! is lost it comes a round trip late, and holds up those behind it, as on a real stream.

use std::collections::VecDeque;
use std::time::Duration;

use tickwire_core::Instant;

/// How long a sender takes to notice a loss, beyond the round trip.
const LOSS_DETECTION: Duration = Duration::from_millis(40);
/// Longer delays count as this one.
const MAX_DELAY: Duration = Duration::from_secs(10);

/// What [`Polled::set_conditions`](crate::Polled::set_conditions) adds to the link, in each
/// direction. The default adds nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Conditions {
    latency: Duration,
    jitter: Duration,
    loss: f64,
}

impl Conditions {
    /// The delay each way, up to 10 s.
    #[must_use]
    pub fn latency(self, latency: Duration) -> Self {
        Self { latency: latency.min(MAX_DELAY), ..self }
    }

    /// How much sooner or later than that a message may come.
    #[must_use]
    pub fn jitter(self, jitter: Duration) -> Self {
        Self { jitter: jitter.min(MAX_DELAY), ..self }
    }

    /// The share of messages that are lost, from 0 to 1.
    #[must_use]
    pub fn loss(self, loss: f64) -> Self {
        Self { loss, ..self }
    }
}

/// The messages on their way in one direction, soonest first.
pub(crate) struct Line<T> {
    waiting: VecDeque<(Instant, T)>,
    /// When the latest message in order is due.
    ordered_until: Instant,
}

impl<T> Line<T> {
    pub(crate) fn new() -> Self {
        Self { waiting: VecDeque::new(), ordered_until: Instant::ZERO }
    }

    /// `random` gives numbers from 0 up to 1.
    pub(crate) fn push(
        &mut self,
        now: Instant,
        conditions: Conditions,
        mut random: impl FnMut() -> f64,
        is_ordered: bool,
        message: T,
    ) {
        let Conditions { latency, jitter, loss } = conditions;
        let spread = Duration::from_micros((2.0 * random() * jitter.as_micros() as f64) as u64);
        let mut due = now + (latency + spread).saturating_sub(jitter);
        if random() < loss {
            if !is_ordered {
                return;
            }
            due += 2 * latency + LOSS_DETECTION;
        }
        if is_ordered {
            due = due.max(self.ordered_until);
            self.ordered_until = due;
        }
        let place = self.waiting.partition_point(|&(other, _)| other <= due);
        self.waiting.insert(place, (due, message));
    }

    pub(crate) fn next_due(&self) -> Option<Instant> {
        self.waiting.front().map(|&(due, _)| due)
    }

    pub(crate) fn pop_due(&mut self, now: Instant) -> Option<T> {
        self.next_due().filter(|&due| due <= now).and_then(|_| self.pop())
    }

    pub(crate) fn pop(&mut self) -> Option<T> {
        self.waiting.pop_front().map(|(_, message)| message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The numbers 0 to 999, sent a millisecond apart, as they come out.
    fn carry(conditions: Conditions, is_ordered: bool) -> Vec<(Duration, u64)> {
        let (mut line, mut state) = (Line::new(), 0.5_f64);
        let mut random = || {
            state = (state * 997.0 + 0.123).fract();
            state
        };
        let sent_at = |number| Instant::ZERO + Duration::from_millis(number);
        for number in 0..1000 {
            line.push(sent_at(number), conditions, &mut random, is_ordered, number);
        }
        line.waiting.into_iter().map(|(due, number)| (due - sent_at(number), number)).collect()
    }

    #[test]
    fn only_datagrams_are_lost_or_overtaken() {
        let ms = Duration::from_millis;
        let bad = Conditions::default().latency(ms(50)).jitter(ms(20)).loss(0.2);

        let datagrams = carry(bad, false);
        assert!((750..850).contains(&datagrams.len()), "{}", datagrams.len());
        assert!(datagrams.iter().all(|(delay, _)| (ms(30)..=ms(70)).contains(delay)));
        assert!(!datagrams.is_sorted_by_key(|(_, number)| *number));

        let stream = carry(bad, true);
        assert!(stream.iter().map(|(_, number)| *number).eq(0..1000));
        assert!(stream.iter().any(|(delay, _)| *delay > ms(150)));
    }

    #[test]
    fn by_default_nothing_waits() {
        let unchanged = (0..1000).map(|number| (Duration::ZERO, number));
        assert!(carry(Conditions::default(), false).into_iter().eq(unchanged));
    }
}
