//! Interest by distance.
//!
//! An entity with no parent, of a kind that the game has [located](Server::locate), has a spot in a
//! [grid](super::grid). [`Interest::may_see`] is the one rule for who sees it, and the usual ways of
//! showing an entity all ask that. Each tick moves the spots, and then looks for the pairs whose
//! answer has changed: among the spots that a client sees, and among those around its focus.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::any::TypeId;
use core::{fmt, mem};

use super::Server;
use super::entity::Entity;
use super::grid::{Grid, Point, SpotId, is_within};
use super::seats::{Reveal, SeatId, Seats};
use crate::access::PropertyKey;
use crate::schema::{Key, KindEntry};
use crate::value::Data;
use crate::{ClientId, EntityId, Kind, Property, SceneError};

/// Where a client looks from, and how far. See [`Server::set_focus`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Focus {
    pub(super) entity: Option<EntityId>,
    /// With an entity, where that last was.
    pub(super) center: Option<Point>,
    pub(super) radius: f32,
    pub(super) margin: f32,
}

impl Focus {
    /// Follows an entity, or its topmost ancestor, whose kind must be [located](Server::locate). If
    /// that despawns, the focus stays where it was.
    pub fn on(entity: EntityId, radius: f32) -> Self {
        Self { entity: Some(entity), center: None, radius, margin: radius / 10.0 }
    }

    /// Stays at one point, as a spectator's camera might.
    pub fn at(point: [f32; 3], radius: f32) -> Self {
        Self { entity: None, center: Some(point), radius, margin: radius / 10.0 }
    }

    /// How far beyond the radius an entity stays in view, so that one on the edge does not flicker.
    /// Default a tenth of the radius.
    pub fn margin(self, margin: f32) -> Self {
        Self { margin: margin.max(0.0), ..self }
    }

    fn covers(&self, point: Point, is_in_view: bool) -> bool {
        let reach = if is_in_view { self.radius + self.margin } else { self.radius };
        self.center.is_some_and(|center| is_within(center, point, reach))
    }
}

#[derive(Debug, Default)]
pub(super) struct Interest {
    /// By the number of the kind.
    locators: BTreeMap<u32, Locator>,
    grid: Grid,
    /// By spot, whether the client that is being looked at sees it. All false in between.
    is_in_view: Vec<bool>,
    /// Empty between ticks, and kept for its capacity.
    crossing: Vec<(EntityId, SeatId)>,
}

/// What one client sees by distance.
#[derive(Debug, Default)]
pub(super) struct Sight {
    pub(super) focus: Option<Focus>,
    /// Those of the entities that it has been sent, in order.
    spots: Vec<SpotId>,
}

impl Sight {
    pub(super) fn add(&mut self, spot: SpotId) {
        if let Err(place) = self.spots.binary_search(&spot) {
            self.spots.insert(place, spot);
        }
    }

    pub(super) fn remove(&mut self, spot: SpotId) {
        if let Ok(place) = self.spots.binary_search(&spot) {
            self.spots.remove(place);
        }
    }

    pub(super) fn clear(&mut self) {
        self.spots.clear();
    }
}

struct Locator {
    property: u8,
    read: Box<ReadPoint>,
}

type ReadPoint = dyn Fn(&KindEntry, &[u8]) -> Option<Point>
    + Send
    + Sync
    + core::panic::UnwindSafe
    + core::panic::RefUnwindSafe;

impl Server {
    /// Makes the entities of a kind visible by distance: each only to its owner, and to the clients
    /// whose [focus](Self::set_focus) is near it. `position` reads a point from the property.
    ///
    /// [`set_visible`](Self::set_visible) overrides the distance, and an entity that is not visible
    /// by default stays hidden. One that has a parent goes with that, wherever it is itself.
    ///
    /// ```
    /// # use scene_sync::{ClientId, EntityId, Focus, Kind, SceneError, Server};
    /// # #[derive(Kind)]
    /// # struct Ship { #[scene(stream)] position: [f32; 2] }
    /// # fn game(server: &mut Server, client: ClientId, ship: EntityId) -> Result<(), SceneError> {
    /// server.locate(Ship::POSITION, |[x, y]| [x, y, 0.0])?;
    /// server.set_focus(client, Focus::on(ship, 80.0))?;
    /// # Ok(()) }
    /// ```
    pub fn locate<K: Kind, T: 'static, I: 'static>(
        &mut self,
        property: Property<K, T, I>,
        position: fn(T) -> [f32; 3],
    ) -> Result<(), SceneError> {
        let kind = self.schema.find_kind(Key::Type(TypeId::of::<K>()))?;
        let index = property.find(kind)?;
        let read = move |kind: &_, bytes: &_| property.decode(kind, index, bytes).map(position);
        self.add_locator(kind.number, Locator { property: index, read: Box::new(read) });
        Ok(())
    }

    /// As [`locate`](Self::locate).
    pub fn locate_by_name(
        &mut self,
        kind: &str,
        property: &str,
        position: fn(Data) -> [f32; 3],
    ) -> Result<(), SceneError> {
        let kind = self.schema.find_kind(Key::Name(kind))?;
        let index = kind.find_property(property)?;
        let read = move |kind: &KindEntry, bytes: &_| {
            kind.property(index).format.decode(bytes).map(position)
        };
        self.add_locator(kind.number, Locator { property: index, read: Box::new(read) });
        Ok(())
    }

    /// Says which of the [located](Self::locate) entities a client sees, from the next tick on. With
    /// no focus, as at first, it sees only those that it owns.
    pub fn set_focus(
        &mut self,
        client: ClientId,
        focus: impl Into<Option<Focus>>,
    ) -> Result<(), SceneError> {
        let (seat, focus) = (self.seats.find(client)?, focus.into());
        if let Some(entity) = focus.and_then(|focus| focus.entity) {
            self.entity_mut(entity)?;
            self.spot_of_root(entity).ok_or(SceneError::NotLocated)?;
        }
        self.seats[seat].sight.focus = focus;
        self.follow_focus(seat);
        Ok(())
    }

    /// Gives an entity a spot, moves that or takes it away, as its values and its parent now say.
    pub(super) fn relocate(&mut self, id: EntityId) {
        if !self.interest.locators.is_empty()
            && let Some(entity) = self.entities.get_mut(&id)
        {
            self.interest.place(id, entity, &mut self.seats);
        }
    }

    /// Shows and hides what has crossed the edge of a focus. Each tick does.
    pub(super) fn update_interest(&mut self) {
        if self.interest.locators.is_empty() {
            return;
        }
        for &(id, index) in &self.moving {
            if let Some(entity) = self.entities.get_mut(&id)
                && self
                    .interest
                    .locators
                    .get(&entity.kind.number)
                    .is_some_and(|it| it.property == index)
            {
                self.interest.place(id, entity, &mut self.seats);
            }
        }
        let focuses = self.seats.playing().filter_map(|seat| self.seats[seat].sight.focus);
        self.interest.grid.fit(focuses.map(|focus| focus.radius));

        let mut seats = mem::take(&mut self.due);
        seats.extend(self.seats.playing());
        for seat in seats.drain(..) {
            self.follow_focus(seat);
            self.interest.find_crossings(seat, &self.seats[seat].sight);
        }
        self.due = seats;

        // All hiding comes first, so that no despawn has to be staged behind a reveal.
        let mut crossing = mem::take(&mut self.interest.crossing);
        crossing.retain(|&(id, seat)| {
            let entity = &self.entities[&id];
            let may_see = self.interest.may_see(entity, seat, &self.seats);
            let is_seen = entity.is_seen_by(seat);
            if is_seen && !may_see {
                self.hide(id, seat);
            }
            may_see && !is_seen
        });
        self.seats.reveals.extend(crossing.drain(..).map(|(id, seat)| Reveal::Pair(id, seat)));
        self.interest.crossing = crossing;
        self.publish();
    }

    fn add_locator(&mut self, kind: u32, locator: Locator) {
        self.interest.locators.insert(kind, locator);
        for (&id, entity) in self.entities.iter_mut().filter(|(_, it)| it.kind.number == kind) {
            self.interest.place(id, entity, &mut self.seats);
        }
    }

    fn follow_focus(&mut self, seat: SeatId) {
        if let Some(focus) = &mut self.seats[seat].sight.focus {
            // The id of one that is gone will in time be another's.
            focus.entity.take_if(|id| !self.entities.contains_key(id));
        }
        let spot = self.seats[seat].sight.focus.and_then(|focus| self.spot_of_root(focus.entity?));
        if let (Some(spot), Some(focus)) = (spot, &mut self.seats[seat].sight.focus) {
            focus.center = Some(self.interest.grid.point(spot));
        }
    }

    /// The spot of an entity's topmost ancestor, which may be itself.
    fn spot_of_root(&self, id: EntityId) -> Option<SpotId> {
        let parent = |it: &&Entity| self.entities.get(&it.parent?);
        core::iter::successors(self.entities.get(&id), parent).last()?.spot
    }
}

impl Interest {
    /// Whether a client may see an entity, leaving its ancestors aside.
    pub(super) fn may_see(&self, entity: &Entity, seat: SeatId, seats: &Seats) -> bool {
        let is_near = |spot| {
            let (point, focus) = (self.grid.point(spot), seats[seat].sight.focus);
            entity.owner_seat == Some(seat)
                || focus.is_some_and(|focus| focus.covers(point, entity.is_seen_by(seat)))
        };
        let by_default = || entity.is_public && entity.spot.is_none_or(is_near);
        entity.exceptions.get(&seat).copied().unwrap_or_else(by_default)
    }

    pub(super) fn remove_spot(&mut self, entity: &mut Entity, seats: &mut Seats) {
        let Some(spot) = entity.spot.take() else { return };
        self.grid.remove(spot);
        entity.viewers.iter().for_each(|&seat| seats[seat].sight.remove(spot));
    }

    fn place(&mut self, id: EntityId, entity: &mut Entity, seats: &mut Seats) {
        let locator = self.locators.get(&entity.kind.number).filter(|_| entity.parent.is_none());
        let point = locator.and_then(|it| (it.read)(&entity.kind, &entity.cell(it.property).value));
        match (point, entity.spot) {
            (None, _) => self.remove_spot(entity, seats),
            (Some(point), Some(spot)) => self.grid.move_to(spot, point),
            (Some(point), None) => {
                let spot = self.grid.add(id, point);
                entity.spot = Some(spot);
                entity.viewers.iter().for_each(|&seat| seats[seat].sight.add(spot));
            }
        }
    }

    /// Lists the entities that a client sees although they are far, or not although they are near.
    fn find_crossings(&mut self, seat: SeatId, sight: &Sight) {
        let Self { grid, is_in_view, crossing, .. } = self;
        is_in_view.resize(grid.capacity(), false);
        for &spot in &sight.spots {
            is_in_view[spot as usize] = true;
            if !sight.focus.is_some_and(|focus| focus.covers(grid.point(spot), true)) {
                crossing.push((grid.entity(spot), seat));
            }
        }
        if let Some(Focus { center: Some(center), radius, .. }) = sight.focus {
            grid.each_within(center, radius, is_in_view, |spot| {
                crossing.push((grid.entity(spot), seat))
            });
        }
        sight.spots.iter().for_each(|&spot| is_in_view[spot as usize] = false);
    }
}

impl fmt::Debug for Locator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Locator").field("property", &self.property).finish_non_exhaustive()
    }
}
