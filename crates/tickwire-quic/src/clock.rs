use tickwire_core::Instant;

/// Converts between our time and quinn's, which is the standard library's.
///
/// That type can only be made by reading the clock. It is read once, for an origin, and only
/// differences from the origin have any effect.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock(std::time::Instant);

impl Clock {
    pub(crate) fn new() -> Self {
        Self(std::time::Instant::now())
    }

    pub(crate) fn for_quinn(self, time: Instant) -> std::time::Instant {
        self.0 + (time - Instant::ZERO)
    }

    pub(crate) fn read(self, time: std::time::Instant) -> Instant {
        Instant::ZERO + time.saturating_duration_since(self.0)
    }
}
