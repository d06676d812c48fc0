//! Limits failed logins. Keys include the address, so nobody can lock out a name from afar.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use tickwire_core::{Instant, Rate, RateLimiter};

use super::accounts::MAX_NAME_LEN;

/// For one name from one address: room for a few typing mistakes.
const NAME_RATE: Rate = Rate::new(Duration::from_secs(10), 5);
/// For all names from one address, which a household or a school may share.
const ADDRESS_RATE: Rate = Rate::new(Duration::from_secs(1), 30);

/// An entry costs its maker a password hash and lasts under a minute, which bounds the table.
#[derive(Default)]
pub(super) struct Throttle(BTreeMap<Key, RateLimiter>);

type Key = (IpAddr, Option<String>);

impl Throttle {
    pub(super) fn may_try(&self, now: Instant, from: IpAddr, name: &str) -> bool {
        limits(from, name)
            .iter()
            .all(|(key, rate)| self.0.get(key).copied().unwrap_or_default().allow(now, *rate))
    }

    pub(super) fn count_failure(&mut self, now: Instant, from: IpAddr, name: &str) {
        self.0.retain(|_, limiter| !limiter.is_rested(now));
        for (key, rate) in limits(from, name) {
            _ = self.0.entry(key).or_default().allow(now, rate);
        }
    }
}

fn limits(from: IpAddr, name: &str) -> [(Key, Rate); 2] {
    let source = match from.to_canonical() {
        // One subscriber has a whole /64.
        IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
        ip => ip,
    };
    // As the accounts file compares names.
    let name = name.chars().take(MAX_NAME_LEN).map(|c| c.to_ascii_lowercase()).collect();
    [((source, Some(name)), NAME_RATE), ((source, None), ADDRESS_RATE)]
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
            let may_try = throttle.may_try(now, from, &name(index));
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
}
