//! Tells a datagram that was captured twice from one that was sent twice.
//!
//! A capture on several interfaces sees a packet at each one that it passes, such as a container's
//! veth and then its bridge. So equal datagrams are counted for each place, and one is new only
//! when its place has now seen more of them than have been shown. TCP needs none of this, since its
//! sequence numbers show every repeat.
//!
//! Linux's first cooked header gives the direction but not the interface, so two places can look
//! like one. There, a datagram that comes again at once is a copy if it has the same IPv4 id, or
//! the very same time, since Linux stamps a packet once as it arrives. A packet that leaves is
//! stamped at each interface, so the datagrams that came the other way must show how many those are.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::net::SocketAddr;

use super::Time;
use super::packet::Packet;
use super::sighting::Place;

/// How long a datagram may queue between two places.
const LIFETIME_SECONDS: i64 = 1;
/// How many datagrams are remembered, and how many paths.
const MAX_REMEMBERED: usize = 8_192;
const MAX_PLACES: usize = 8;
/// Passing from one interface of a host to the next takes microseconds.
const AT_ONCE_NANOS: u64 = 1_000_000;

#[derive(Default)]
pub(super) struct Copies {
    /// By a hash of the addresses, the id and the payload.
    recent: HashMap<u64, Datagram>,
    /// The same hashes, oldest first.
    order: VecDeque<(Time, u64)>,
    /// How many vague places a datagram passes, from one address to another.
    path_lengths: HashMap<(SocketAddr, SocketAddr), usize>,
}

#[derive(Default)]
struct Datagram {
    /// How often each place has seen it.
    counts: Vec<(Place, u32)>,
    shown: u32,
    shown_at: Time,
    /// The copies that have been passed over since it was last shown.
    copies: usize,
}

impl Copies {
    pub(super) fn is_copy(&mut self, now: Time, packet: &Packet<'_>) -> bool {
        let (None, Some(sighting)) = (packet.tcp, packet.sighting) else { return false };
        self.forget(now);
        let (source, destination) = (packet.source, packet.destination);
        let identity = (source, destination, sighting.ip_id, packet.length(), packet.payload);
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(identity);
        let datagram = self.recent.entry(hash).or_insert_with(|| {
            self.order.push_back((now, hash));
            Datagram::default()
        });
        let way_back = || self.path_lengths.get(&(destination, source)).copied().unwrap_or(1);
        let delay = now.0.abs_diff(datagram.shown_at.0);
        let is_next_interface = sighting.is_vague
            && datagram.shown > 0
            && delay < AT_ONCE_NANOS
            && (sighting.ip_id != 0 || delay == 0 || datagram.copies + 1 < way_back());
        let is_copy = datagram.add(now, sighting.place, is_next_interface);
        // Once it has been repeated, the copies of several sendings may be mixed.
        if sighting.is_vague && is_copy && datagram.shown == 1 {
            self.path_lengths.insert((source, destination), datagram.copies + 1);
        }
        is_copy
    }

    fn forget(&mut self, now: Time) {
        while let Some(&(since, hash)) = self.order.front()
            && (self.order.len() > MAX_REMEMBERED || now.is_past(since, LIFETIME_SECONDS))
        {
            self.order.pop_front();
            self.recent.remove(&hash);
        }
        if self.path_lengths.len() > MAX_REMEMBERED {
            self.path_lengths.clear();
        }
    }
}

impl Datagram {
    /// Counts a sighting, and says whether it is a copy.
    fn add(&mut self, now: Time, place: Place, is_next_interface: bool) -> bool {
        let has_room = self.counts.len() < MAX_PLACES;
        let count = match self.counts.iter_mut().find(|(known, _)| *known == place) {
            Some((_, count)) if is_next_interface && *count == self.shown => *count,
            Some((_, count)) => {
                *count += 1;
                *count
            }
            None => {
                self.counts.extend(has_room.then_some((place, 1)));
                1
            }
        };
        if count <= self.shown {
            self.copies += 1;
            return true;
        }
        (self.shown, self.shown_at, self.copies) = (count, now, 0);
        false
    }
}
