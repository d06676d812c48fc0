use std::time::Duration;

const THIN_PACKET: u64 = 128;

/// What became of the packets whose fate was learnt in some stretch of time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    pub(super) time: Duration,
    pub(super) packets_acknowledged: u32,
    pub(super) bytes_acknowledged: u64,
    pub(super) bytes_lost: u64,
    pub(super) least_round_trip: Duration,
}

impl Sample {
    pub(super) const EMPTY: Self = Self {
        time: Duration::ZERO,
        packets_acknowledged: 0,
        bytes_acknowledged: 0,
        bytes_lost: 0,
        least_round_trip: Duration::MAX,
    };

    pub(super) fn joined(self, other: Self) -> Self {
        Self {
            time: self.time + other.time,
            packets_acknowledged: self.packets_acknowledged + other.packets_acknowledged,
            bytes_acknowledged: self.bytes_acknowledged + other.bytes_acknowledged,
            bytes_lost: self.bytes_lost + other.bytes_lost,
            least_round_trip: self.least_round_trip.min(other.least_round_trip),
        }
    }

    /// The bytes a second that got through.
    pub(super) fn delivery_rate(&self) -> f64 {
        self.bytes_acknowledged as f64 / self.time.as_secs_f64()
    }

    pub(super) fn loss(&self) -> f64 {
        self.bytes_lost as f64 / (self.bytes_acknowledged + self.bytes_lost).max(1) as f64
    }

    /// About how many packets it covers. quinn reports losses only in bytes.
    pub(super) fn packets(&self) -> f64 {
        f64::from(self.packets_acknowledged) / (1.0 - self.loss())
    }

    /// Whether its packets are mostly header.
    pub(super) fn is_thin(&self) -> bool {
        self.bytes_acknowledged <= THIN_PACKET * u64::from(self.packets_acknowledged)
    }

    /// How long even the quickest packet stood in a queue, on a path whose round trip is `base`.
    ///
    /// The time from one packet to the next is left out. On a narrow link that is how long a packet
    /// takes to cross, and on a wide one it is how long an acknowledgement may wait for a tick.
    pub(super) fn queue(&self, base: Duration) -> Duration {
        let spacing = self.time / self.packets_acknowledged.max(1);
        self.least_round_trip.saturating_sub(base + spacing)
    }
}
