use core::time::Duration;

/// A smoothed round-trip time, with the weights that TCP uses (1/8, and 1/4 for the deviation).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RttEstimator(Option<Estimate>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Estimate {
    latest: Duration,
    smoothed: Duration,
    deviation: Duration,
}

impl RttEstimator {
    /// Takes in one measured round trip.
    pub fn update(&mut self, sample: Duration) {
        self.0 = Some(match self.0 {
            None => Estimate { latest: sample, smoothed: sample, deviation: sample / 2 },
            Some(Estimate { smoothed, deviation, .. }) => Estimate {
                latest: sample,
                smoothed: (smoothed / 8 * 7).saturating_add(sample / 8),
                deviation: (deviation / 4 * 3).saturating_add(smoothed.abs_diff(sample) / 4),
            },
        });
    }

    /// The last sample.
    pub fn latest(&self) -> Option<Duration> {
        Some(self.0?.latest)
    }

    /// The weighted mean of the samples.
    pub fn smoothed(&self) -> Option<Duration> {
        Some(self.0?.smoothed)
    }

    /// How long to wait for an answer before resending: the mean plus four deviations.
    pub fn resend_after(&self) -> Option<Duration> {
        let Estimate { smoothed, deviation, .. } = self.0?;
        Some(smoothed.saturating_add(deviation.saturating_mul(4)))
    }
}
