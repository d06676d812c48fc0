//! Counts the visits to the TCP port, in all and from each source.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Connections that are not yet WebSockets. More are closed at once, so that they cannot use up the
/// game's file table, nor one source everyone's places.
const MAX_VISITS: usize = 1024;
const MAX_VISITS_FROM_ONE_SOURCE: usize = 256;

#[derive(Default)]
pub(super) struct Visits {
    total: usize,
    by_source: BTreeMap<IpAddr, usize>,
}

/// A visit is counted until this is dropped.
pub(super) struct Place {
    visits: Arc<Mutex<Visits>>,
    source: IpAddr,
}

impl Place {
    pub(super) fn take(shared: &Arc<Mutex<Visits>>, from: IpAddr) -> Option<Self> {
        // One IPv6 subscriber has a whole /64.
        let source = match from.to_canonical() {
            IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() & !u128::from(u64::MAX)).into(),
            ip => ip,
        };
        let mut visits = lock(shared);
        let from_source = visits.by_source.get(&source).copied().unwrap_or(0);
        if visits.total >= MAX_VISITS || from_source >= MAX_VISITS_FROM_ONE_SOURCE {
            return None;
        }
        visits.total += 1;
        visits.by_source.insert(source, from_source + 1);
        Some(Self { visits: shared.clone(), source })
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut visits = lock(&self.visits);
        visits.total -= 1;
        match visits.by_source.get_mut(&self.source) {
            Some(count @ 2..) => *count -= 1,
            _ => _ = visits.by_source.remove(&self.source),
        }
    }
}

fn lock(visits: &Mutex<Visits>) -> MutexGuard<'_, Visits> {
    visits.lock().unwrap_or_else(PoisonError::into_inner)
}
