use core::time::Duration;

/// What a host has measured on the link to one peer, since its last report.
///
/// QUIC reports about once a second while packets flow. Other hosts may never report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkStats {
    /// How long a time this report covers.
    pub period: Duration,
    /// The smoothed round trip. It includes the time that packets wait for a frame at either end.
    pub round_trip: Duration,
    /// The shortest round trip in the period, or `round_trip` if that is less. It is the nearest to
    /// the network's own.
    pub least_round_trip: Duration,
    /// How long the machine was blocked, because the link was full.
    pub blocked: Duration,
    /// The packets sent, with the transport's own.
    pub packets_sent: u32,
    /// The packets that were sent and then found to be lost.
    pub packets_lost: u32,
    /// The bytes a second that were sent, with the transport's headers but not UDP's.
    pub send_rate: u32,
    /// The bytes a second that were received, counted in the same way.
    pub receive_rate: u32,
    /// The bytes a second that the host now lets through to this peer.
    pub allowed_rate: u32,
}

impl LinkStats {
    /// The share of sent packets that were lost, from 0 to 1.
    pub fn loss(&self) -> f32 {
        (self.packets_lost as f32 / self.packets_sent.max(1) as f32).min(1.0)
    }
}
