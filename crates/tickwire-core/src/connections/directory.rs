use alloc::collections::BTreeMap;

use super::Key;
use crate::Peer;

/// Finds a peer's key, which every message needs. A search among bare numbers takes half the time
/// of one among [`Peer`]s.
#[derive(Clone, Debug, Default)]
pub(super) struct Directory {
    by_number: BTreeMap<u64, Key>,
    /// For a host that names its connections by address.
    others: BTreeMap<Peer, Key>,
}

impl Directory {
    #[inline]
    pub(super) fn get(&self, peer: Peer) -> Option<Key> {
        match peer.number() {
            Some(number) => self.by_number.get(&number).copied(),
            None => self.others.get(&peer).copied(),
        }
    }

    pub(super) fn insert(&mut self, peer: Peer, key: Key) {
        match peer.number() {
            Some(number) => self.by_number.insert(number, key),
            None => self.others.insert(peer, key),
        };
    }

    pub(super) fn remove(&mut self, peer: Peer) {
        match peer.number() {
            Some(number) => self.by_number.remove(&number),
            None => self.others.remove(&peer),
        };
    }

    /// In order of peer.
    pub(super) fn keys(&self) -> impl Iterator<Item = Key> {
        self.by_number.values().chain(self.others.values()).copied()
    }
}
