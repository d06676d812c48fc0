//! Limits failed logins and registrations. Keys include the address, so nobody can lock out a name from afar.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use tickwire_core::{Instant, Rate, RateLimiter};

use super::names::MAX_NAME_LEN;

const NAME_INTERVAL: Duration = Duration::from_secs(10);
const ADDRESS_INTERVAL: Duration = Duration::from_secs(1);
/// For one name from one address: room for a few typing mistakes.
const NAME_RATE: Rate = Rate::new(NAME_INTERVAL, 5);
/// For all names from one address, which a household or a school may share.
const ADDRESS_RATE: Rate = Rate::new(ADDRESS_INTERVAL, 30);
/// New accounts from one address: a whole school on its first day, but no filling of the disk.
const REGISTRATION_RATE: Rate = Rate::new(Duration::from_secs(10), 256);

/// Each ten seconds that an entry lasts costs its maker a password hash, which bounds the table.
#[derive(Default)]
pub(crate) struct Throttle(BTreeMap<Key, RateLimiter>);

type Key = (IpAddr, Counted);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Counted {
    FailuresFor(String),
    Failures,
    Registrations,
}

impl Throttle {
    /// If this login may not be tried now, a time after which it may.
    pub(crate) fn wait(&self, now: Instant, from: IpAddr, name: &str) -> Option<Duration> {
        let [for_name, for_address] = limits(from, name)
            .map(|(key, rate)| self.0.get(&key).copied().unwrap_or_default().allow(now, rate));
        match (for_name, for_address) {
            (false, _) => Some(NAME_INTERVAL),
            (true, false) => Some(ADDRESS_INTERVAL),
            (true, true) => None,
        }
    }

    pub(crate) fn count_failure(&mut self, now: Instant, from: IpAddr, name: &str) {
        self.0.retain(|_, limiter| !limiter.is_rested(now));
        for (key, rate) in limits(from, name) {
            _ = self.0.entry(key).or_default().allow(now, rate);
        }
    }

    /// Counts a new account, if one more is allowed. Loopback has no limit, for the sake of load tests.
    pub(crate) fn allow_registration(&mut self, now: Instant, from: IpAddr) -> bool {
        self.0.retain(|_, limiter| !limiter.is_rested(now));
        let key = (source(from), Counted::Registrations);
        from.to_canonical().is_loopback()
            || self.0.entry(key).or_default().allow(now, REGISTRATION_RATE)
    }
}

fn source(from: IpAddr) -> IpAddr {
    match from.to_canonical() {
        // One subscriber has a whole /64.
        IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
        ip => ip,
    }
}

fn limits(from: IpAddr, name: &str) -> [(Key, Rate); 2] {
    let source = source(from);
    // As the accounts file compares names.
    let name = name.chars().take(MAX_NAME_LEN).map(|c| c.to_ascii_lowercase()).collect();
    [((source, Counted::FailuresFor(name)), NAME_RATE), ((source, Counted::Failures), ADDRESS_RATE)]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failures_allowed(
        throttle: &mut Throttle,
        secs: u64,
        from: &str,
        name: impl Fn(u32) -> String,
    ) -> usize {
        let (now, from) = (Instant::from_secs(secs), from.parse().unwrap());
        let tries = (0..100).filter(|&index| {
            let may_try = throttle.wait(now, from, &name(index)).is_none();
            may_try.then(|| throttle.count_failure(now, from, &name(index))).is_some()
        });
        tries.count()
    }

    #[test]
    fn guessing_is_slowed_for_a_name_and_for_an_address_and_then_forgotten() {
        let throttle = &mut Throttle::default();
        assert_eq!(failures_allowed(throttle, 0, "2001:db8::1", |_| "mira".into()), 5);
        assert_eq!(failures_allowed(throttle, 0, "2001:db8::2", |_| "MIRA".into()), 0);
        assert_eq!(failures_allowed(throttle, 0, "2001:db8::1", |index| index.to_string()), 25);
        assert_eq!(failures_allowed(throttle, 0, "192.0.2.1", |_| "mira".into()), 5);
        assert_eq!(failures_allowed(throttle, 10, "2001:db8::1", |_| "mira".into()), 1);
        assert_eq!(failures_allowed(throttle, 100, "192.0.2.1", |_| "mira".into()), 5);
        assert_eq!(throttle.0.len(), 2);
    }

    #[test]
    fn registrations_are_limited_for_an_address_and_spare_its_logins() {
        let mut throttle = Throttle::default();
        let mut allowed = |secs, from: &str| {
            let (now, from) = (Instant::from_secs(secs), from.parse().unwrap());
            (0..300).filter(|_| throttle.allow_registration(now, from)).count()
        };
        assert_eq!([allowed(0, "192.0.2.1"), allowed(0, "192.0.2.2")], [256, 256]);
        assert_eq!([allowed(10, "::ffff:192.0.2.1"), allowed(10, "127.0.0.1")], [1, 300]);
        assert_eq!(failures_allowed(&mut throttle, 10, "192.0.2.1", |_| "mira".into()), 5);
    }
}
