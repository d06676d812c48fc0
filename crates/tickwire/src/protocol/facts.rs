//! Facts that the summary of every protocol has.

use std::cmp::Reverse;
use std::time::Duration;

use crate::value::{Name, Value};

#[derive(Default)]
pub(super) struct RoundTrips {
    count: u32,
    total: Duration,
    range: Option<(Duration, Duration)>,
}

impl RoundTrips {
    pub(super) fn add(&mut self, trip: Duration) {
        self.count = self.count.saturating_add(1);
        self.total = self.total.saturating_add(trip);
        self.range =
            Some(self.range.map_or((trip, trip), |(min, max)| (min.min(trip), max.max(trip))));
    }

    pub(super) fn facts(&self) -> [(Name, Value); 2] {
        let millis = |time: Duration| Value::F64(time.as_micros() as f64 / 1e3);
        let times = self.range.map(|(min, max)| {
            Value::object([
                ("min", millis(min)),
                ("mean", millis(self.total / self.count)),
                ("max", millis(max)),
            ])
        });
        [("round_trips".into(), self.count.into()), ("rtt_ms".into(), times.into())]
    }
}

/// A table of counts, the largest first.
pub(super) fn ranking<N: Into<Name>>(counts: impl IntoIterator<Item = (N, u64)>) -> Value {
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    Value::object(counts.into_iter().map(|(name, count)| (name, count.into())))
}
