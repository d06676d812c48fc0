use alloc::collections::BTreeMap;
use core::net::IpAddr;

/// Counts connections by IP address. With no limit it keeps nothing.
#[derive(Clone, Debug)]
pub(super) struct AddressCounts {
    limit: Option<usize>,
    counts: BTreeMap<IpAddr, usize>,
}

impl AddressCounts {
    pub(super) fn new(limit: Option<usize>) -> Self {
        Self { limit, counts: BTreeMap::new() }
    }

    /// Counts one more, and says whether the address is still within the limit.
    pub(super) fn add(&mut self, address: IpAddr) -> bool {
        let Some(limit) = self.limit else { return true };
        let count = self.counts.entry(address).or_default();
        *count += 1;
        *count <= limit
    }

    pub(super) fn remove(&mut self, address: IpAddr) {
        match self.counts.get_mut(&address) {
            Some(count @ 2..) => *count -= 1,
            _ => _ = self.counts.remove(&address),
        }
    }
}
