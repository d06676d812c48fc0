use std::time::Duration;

use tickwire_core::{Instant, LinkStats};

use crate::congestion::Gate;

const PERIOD: Duration = Duration::from_secs(1);

/// Turns a connection's running totals into a report for each period.
pub(super) struct Meter {
    start: Instant,
    at_start: Totals,
    blocked: Duration,
    blocked_since: Option<Instant>,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    packets_sent: u64,
    packets_lost: u64,
    bytes_sent: u64,
    bytes_received: u64,
}

impl Meter {
    pub(super) fn new(start: Instant) -> Self {
        Self { start, at_start: Totals::default(), blocked: Duration::ZERO, blocked_since: None }
    }

    pub(super) fn is_blocked(&self) -> bool {
        self.blocked_since.is_some()
    }

    pub(super) fn set_blocked(&mut self, now: Instant, is_blocked: bool) {
        self.blocked += self.blocked_since.map_or(Duration::ZERO, |since| now - since);
        self.blocked_since = is_blocked.then_some(now);
    }

    pub(super) fn is_due(&self, now: Instant) -> bool {
        now - self.start >= PERIOD
    }

    pub(super) fn report(
        &mut self,
        now: Instant,
        quic: &quinn_proto::Connection,
        gate: &Gate,
    ) -> LinkStats {
        let quinn = quic.stats();
        let totals = Totals {
            packets_sent: quinn.path.sent_packets,
            packets_lost: quinn.path.lost_packets,
            bytes_sent: quinn.udp_tx.bytes,
            bytes_received: quinn.udp_rx.bytes,
        };
        let (period, before) = (now - self.start, self.at_start);
        let rate = |bytes: u64| (bytes as f64 / period.as_secs_f64()) as u32;
        self.set_blocked(now, self.is_blocked());

        let mut gate = gate.lock();
        let mut stats = LinkStats::default();
        stats.period = period;
        stats.round_trip = quinn.path.rtt;
        // quinn's figure leaves out the peer's delay in acknowledging, so it can be the lower one.
        let least = gate.least_round_trip.take().unwrap_or(Duration::MAX);
        stats.least_round_trip = least.min(quinn.path.rtt);
        stats.blocked = std::mem::take(&mut self.blocked);
        stats.packets_sent = (totals.packets_sent - before.packets_sent) as u32;
        stats.packets_lost = (totals.packets_lost - before.packets_lost) as u32;
        stats.send_rate = rate(totals.bytes_sent - before.bytes_sent);
        stats.receive_rate = rate(totals.bytes_received - before.bytes_received);
        stats.allowed_rate = gate.pacer.rate() as u32;
        self.start = now;
        self.at_start = totals;
        stats
    }
}
