//! Which newcomers get a handshake, and when.
//!
//! A handshake costs a signature, which is as much work as some dozens of packets. So newcomers
//! wait in a queue, and are let in at a steady rate that leaves the game its time. Sources take
//! turns, so one that floods delays only itself. Once many are waiting, a newcomer must first prove
//! its address, which costs us no state and a forger everything.

use std::collections::{BTreeMap, VecDeque};
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use quinn_proto::Incoming;
use tickwire_core::{Instant, Rate, RateLimiter};

/// With more handshakes waiting or under way, a client must first prove its address.
const CALM_HANDSHAKES: usize = 64;
/// With more from one source, its newcomers are ignored. They try again by themselves.
const MAX_FROM_ONE_SOURCE: usize = 512;
/// With more in all, newcomers are refused.
const MAX_HANDSHAKES: usize = 1024;
pub(super) const INTERVAL: Duration = Duration::from_millis(2);
const RATE: Rate = Rate::new(INTERVAL, 32);

#[derive(Default)]
pub(super) struct Admission {
    waiting: BTreeMap<Source, VecDeque<Incoming>>,
    /// The sources in `waiting`, with the next to be served first.
    turns: VecDeque<Source>,
    /// The handshakes that wait or are under way.
    counts: BTreeMap<Source, usize>,
    total: usize,
    limiter: RateLimiter,
}

/// An IPv4 address, or the /64 that one IPv6 subscriber gets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Source(IpAddr);

pub(super) enum Verdict {
    Queue,
    ProveAddress,
    Ignore,
    Refuse,
}

impl Source {
    pub(super) fn of(address: SocketAddr) -> Self {
        Self(match address.ip().to_canonical() {
            IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
            ip => ip,
        })
    }
}

impl Admission {
    pub(super) fn judge(&self, incoming: &Incoming) -> Verdict {
        let from_source = self.counts.get(&Source::of(incoming.remote_address()));
        if self.total >= MAX_HANDSHAKES {
            Verdict::Refuse
        } else if from_source.is_some_and(|&count| count >= MAX_FROM_ONE_SOURCE) {
            Verdict::Ignore
        } else if self.total >= CALM_HANDSHAKES && !incoming.remote_address_validated() {
            Verdict::ProveAddress
        } else {
            Verdict::Queue
        }
    }

    pub(super) fn push(&mut self, incoming: Incoming) {
        let source = Source::of(incoming.remote_address());
        self.total += 1;
        *self.counts.entry(source).or_default() += 1;
        let queue = self.waiting.entry(source).or_default();
        if queue.is_empty() {
            self.turns.push_back(source);
        }
        queue.push_back(incoming);
    }

    pub(super) fn has_waiting(&self) -> bool {
        !self.turns.is_empty()
    }

    /// The next newcomer, if the rate allows one. It is counted until [`release`](Self::release).
    pub(super) fn admit(&mut self, now: Instant) -> Option<Incoming> {
        (self.has_waiting() && self.limiter.allow(now, RATE)).then(|| self.pop())?
    }

    /// As [`admit`](Self::admit), whatever the rate.
    pub(super) fn pop(&mut self) -> Option<Incoming> {
        let source = self.turns.pop_front()?;
        let queue = self.waiting.get_mut(&source)?;
        let incoming = queue.pop_front();
        if queue.is_empty() {
            self.waiting.remove(&source);
        } else {
            self.turns.push_back(source);
        }
        incoming
    }

    /// A handshake has ended, in any way.
    pub(super) fn release(&mut self, source: Source) {
        self.total -= 1;
        match self.counts.get_mut(&source) {
            Some(count @ 2..) => *count -= 1,
            _ => _ = self.counts.remove(&source),
        }
    }
}
