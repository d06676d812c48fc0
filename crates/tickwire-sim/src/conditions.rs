use std::time::Duration;

/// What a link does to packets, in each direction. The default is a perfect link.
///
/// Loss strikes packets, not messages: on a reliable channel it shows as delay.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Conditions {
    pub(crate) loss: f64,
    pub(crate) burst: f64,
    pub(crate) duplicate: f64,
    pub(crate) latency: Duration,
    pub(crate) jitter: Duration,
    pub(crate) bandwidth: Option<u64>,
    pub(crate) mtu: usize,
}

impl Conditions {
    /// The share of packets lost, held to 0 to 1.
    #[must_use]
    pub fn loss(self, share: f64) -> Self {
        Self { loss: fraction(share), ..self }
    }

    /// The mean number of packets lost in a row, with the share lost unchanged. At 1, the default,
    /// each packet is lost on its own.
    #[must_use]
    pub fn burst(self, packets: f64) -> Self {
        Self { burst: packets.max(1.0), ..self }
    }

    /// The share of unreliable packets that arrive twice, held to 0 to 1.
    #[must_use]
    pub fn duplicate(self, share: f64) -> Self {
        Self { duplicate: fraction(share), ..self }
    }

    /// The one-way delay.
    #[must_use]
    pub fn latency(self, latency: Duration) -> Self {
        Self { latency, ..self }
    }

    /// How far each packet's delay strays from the latency, either way. This reorders packets.
    #[must_use]
    pub fn jitter(self, jitter: Duration) -> Self {
        Self { jitter, ..self }
    }

    /// Payload bytes a second, at least 1. An unreliable packet that would queue for over 250 ms
    /// is dropped.
    #[must_use]
    pub fn bandwidth(self, bytes_per_second: u64) -> Self {
        Self { bandwidth: Some(bytes_per_second.max(1)), ..self }
    }

    /// The largest payload of one packet: at least 1, and by default 1,200. A larger datagram is
    /// dropped; streams and messages are cut to fit.
    #[must_use]
    pub fn mtu(self, bytes: usize) -> Self {
        Self { mtu: bytes.max(1), ..self }
    }
}

impl Default for Conditions {
    fn default() -> Self {
        Self {
            loss: 0.0,
            burst: 1.0,
            duplicate: 0.0,
            latency: Duration::ZERO,
            jitter: Duration::ZERO,
            bandwidth: None,
            mtu: 1200,
        }
    }
}

fn fraction(share: f64) -> f64 {
    if share > 0.0 { share.min(1.0) } else { 0.0 }
}
