//! The fate of one packet between two addresses.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::ops::Range;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use tickwire_core::{Delivery, Instant};

use crate::Conditions;

/// How long an unreliable packet may wait for a slow link: a home router's buffer.
const MAX_QUEUE_DELAY: Duration = Duration::from_millis(250);
/// Linux's least retransmission timeout.
const MIN_RESEND_DELAY: Duration = Duration::from_millis(200);
/// Enough that only a dead link loses a large message.
const MAX_RESENDS: u32 = 32;

/// From one address to another.
pub(crate) type Route = (IpAddr, IpAddr);

pub(crate) struct Links {
    pub(crate) rng: Xoshiro256PlusPlus,
    pub(crate) usual: Conditions,
    pub(crate) special: BTreeMap<Route, Conditions>,
    pub(crate) partitioned: BTreeSet<Route>,
    /// The times in which every link loses everything.
    pub(crate) outages: Vec<Range<Instant>>,
    /// What a slow link queues even if that takes longer than `MAX_QUEUE_DELAY`.
    pub(crate) least_queue_bytes: u64,
    states: BTreeMap<Route, State>,
}

#[derive(Default)]
struct State {
    last_was_lost: bool,
    busy_until: Instant,
}

impl Links {
    pub(crate) fn new(seed: u64, usual: Conditions) -> Self {
        Self {
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            usual,
            special: BTreeMap::new(),
            partitioned: BTreeSet::new(),
            outages: Vec::new(),
            least_queue_bytes: 0,
            states: BTreeMap::new(),
        }
    }

    pub(crate) fn conditions(&self, route: Route) -> Conditions {
        *self.special.get(&route).unwrap_or(&self.usual)
    }

    /// When a packet of `size` bytes that is sent at `now` arrives, if it does.
    pub(crate) fn arrival(
        &mut self,
        now: Instant,
        route: Route,
        size: usize,
        delivery: Delivery,
    ) -> Option<Instant> {
        let link = self.conditions(route);
        if self.partitioned.contains(&route) || self.outages.iter().any(|it| it.contains(&now)) {
            return None;
        }
        let state = self.states.entry(route).or_default();
        let mut sent = now;
        if let Some(bandwidth) = link.bandwidth {
            let least = Duration::from_micros(self.least_queue_bytes * 1_000_000 / bandwidth);
            let longest = MAX_QUEUE_DELAY.max(least);
            if delivery != Delivery::Reliable && state.busy_until - now > longest {
                return None;
            }
            let on_wire = Duration::from_micros((size as u64 * 1_000_000).div_ceil(bandwidth));
            sent = state.busy_until.max(now) + on_wire;
            state.busy_until = sent;
        }
        state.last_was_lost = self.rng.random_bool(loss_chance(&link, state.last_was_lost));
        if state.last_was_lost {
            return None;
        }
        Some(self.after_flight(sent, &link))
    }

    /// When each copy of an unreliable packet arrives.
    pub(crate) fn unreliable_arrivals(
        &mut self,
        now: Instant,
        route: Route,
        size: usize,
    ) -> [Option<Instant>; 2] {
        let link = self.conditions(route);
        if size > link.mtu {
            return [None; 2];
        }
        let first = self.arrival(now, route, size, Delivery::Unreliable);
        let second = first
            .filter(|_| self.rng.random_bool(link.duplicate))
            .map(|first| self.after_flight(now, &link).max(first));
        [first, second]
    }

    /// When the last packet of a large message arrives, if lost ones are resent a few times.
    pub(crate) fn arrival_with_resends(
        &mut self,
        now: Instant,
        route: Route,
        size: usize,
    ) -> Option<Instant> {
        let (mtu, delay) = (self.conditions(route).mtu, self.resend_delay(route));
        (0..size).step_by(mtu).try_fold(now, |last, offset| {
            let arrival = (0..MAX_RESENDS).find_map(|resends| {
                let at = self.arrival(now, route, mtu.min(size - offset), Delivery::Reliable)?;
                Some(at + delay.saturating_mul(resends))
            })?;
            Some(last.max(arrival))
        })
    }

    /// How long a reliable transport takes to notice a loss. It does not back off.
    pub(crate) fn resend_delay(&self, route: Route) -> Duration {
        let link = self.conditions(route);
        link.latency.saturating_add(link.jitter).saturating_mul(2).max(MIN_RESEND_DELAY)
    }

    fn after_flight(&mut self, sent: Instant, link: &Conditions) -> Instant {
        let earliest = sent + link.latency.saturating_sub(link.jitter);
        let latest = sent + link.latency + link.jitter;
        Instant::from_micros(self.rng.random_range(earliest.as_micros()..=latest.as_micros()))
    }
}

/// A two-state (Gilbert) chain whose long-run share of losses is `link.loss`.
fn loss_chance(link: &Conditions, last_was_lost: bool) -> f64 {
    let stay_lost = link.loss.max(1.0 - 1.0 / link.burst);
    if link.loss == 0.0 || link.loss == 1.0 {
        link.loss
    } else if last_was_lost {
        stay_lost
    } else {
        (link.loss * (1.0 - stay_lost) / (1.0 - link.loss)).min(1.0)
    }
}
