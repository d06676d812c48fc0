//! Who is in the zone, where each starts, and who is near whom.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};

use tickwire_core::Peer;

use super::avatar::{Avatar, Seat};
use crate::bnet::ground::{CHUNK_SIZE, MAP_CHUNKS, Square, VIEW_RADIUS};

const TOWN_SEATS: usize = 48;
/// The side of a district, in chunks. A view touches at most four, and each holds one settlement.
const DISTRICT: i32 = 16;
const DISTRICTS: usize = (MAP_CHUNKS / DISTRICT) as usize;

/// An authenticated client.
pub(super) struct Guest {
    pub(super) peer: Peer,
    pub(super) account_id: u64,
    pub(super) name: String,
    /// Present while its character is in the world.
    pub(super) avatar: Option<Avatar>,
}

#[derive(Default)]
pub(super) struct Seats {
    guests: Vec<Option<Guest>>,
    free: BTreeSet<Seat>,
    by_peer: BTreeMap<Peer, Seat>,
    by_name: BTreeMap<String, Seat>,
    by_district: BTreeMap<(i32, i32), Vec<Seat>>,
}

impl Seats {
    pub(super) fn add(&mut self, guest: Guest) {
        let seat = self.free.pop_first().unwrap_or_else(|| {
            self.guests.push(None);
            self.guests.len() - 1
        });
        self.by_peer.insert(guest.peer, seat);
        self.by_name.insert(guest.name.clone(), seat);
        self.guests[seat] = Some(guest);
    }

    pub(super) fn remove(&mut self, seat: Seat) {
        let Some(guest) = self.guests[seat].take() else {
            return;
        };
        self.free.insert(seat);
        self.by_peer.remove(&guest.peer);
        if self.named(&guest.name) == Some(seat) {
            self.by_name.remove(&guest.name);
        }
    }

    /// One more than the highest seat ever taken.
    pub(super) fn end(&self) -> Seat {
        self.guests.len()
    }

    pub(super) fn of_peer(&self, peer: Peer) -> Option<Seat> {
        self.by_peer.get(&peer).copied()
    }

    pub(super) fn named(&self, name: &str) -> Option<Seat> {
        self.by_name.get(name).copied()
    }

    pub(super) fn avatar(&self, seat: Seat) -> Option<&Avatar> {
        self.guests.get(seat)?.as_ref()?.avatar.as_ref()
    }

    pub(super) fn avatar_mut(&mut self, seat: Seat) -> Option<&mut Avatar> {
        self.guests.get_mut(seat)?.as_mut()?.avatar.as_mut()
    }

    /// Notes that an avatar has entered, left or crossed the map.
    pub(super) fn relocate(&mut self, seat: Seat, from: Option<Square>, to: Option<Square>) {
        if let Some(district) = from.map(district_of)
            && let Some(seats) = self.by_district.get_mut(&district)
        {
            seats.retain(|&other| other != seat);
            if seats.is_empty() {
                self.by_district.remove(&district);
            }
        }
        if let Some(district) = to.map(district_of) {
            self.by_district.entry(district).or_default().push(seat);
        }
    }

    /// Every avatar within a view's reach of a chunk, and some beyond it.
    pub(super) fn near(&self, Square(x, y): Square) -> impl Iterator<Item = (Seat, &Avatar)> {
        let low = district_of(Square(x - VIEW_RADIUS, y - VIEW_RADIUS));
        let high = district_of(Square(x + VIEW_RADIUS, y + VIEW_RADIUS));
        (low.0..=high.0)
            .flat_map(move |x| self.by_district.range((x, low.1)..=(x, high.1)))
            .flat_map(|(_, seats)| seats)
            .filter_map(|&seat| Some((seat, self.avatar(seat)?)))
    }

    /// The seats of those who hold a chunk, and so see what happens in it.
    pub(super) fn holders(&self, square: Square) -> impl Iterator<Item = Seat> {
        self.near(square).filter(move |(_, other)| other.view.holds(square)).map(|(seat, _)| seat)
    }
}

impl Index<Seat> for Seats {
    type Output = Guest;

    fn index(&self, seat: Seat) -> &Guest {
        self.guests[seat].as_ref().expect("the seat is taken")
    }
}

impl IndexMut<Seat> for Seats {
    fn index_mut(&mut self, seat: Seat) -> &mut Guest {
        self.guests[seat].as_mut().expect("the seat is taken")
    }
}

/// The x and y where a seat's player starts: in the middle of a chunk, in the middle of a district.
pub(super) fn home(seat: Seat) -> (i64, i64) {
    let (settlement, place) = match seat.checked_sub(TOWN_SEATS) {
        None => (0, seat),
        Some(later) => (1 + later / 2, later % 2),
    };
    let along = |district: usize, offset: usize| {
        let district = (DISTRICTS / 2 + district) % DISTRICTS;
        (district as i64 * i64::from(DISTRICT) + i64::from(DISTRICT / 2)) * CHUNK_SIZE
            + 13
            + offset as i64
    };
    (along(settlement, place % 7), along(settlement / DISTRICTS, place / 7))
}

fn district_of(Square(x, y): Square) -> (i32, i32) {
    (x.div_euclid(DISTRICT), y.div_euclid(DISTRICT))
}
