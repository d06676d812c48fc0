//! Who sees what.
//!
//! Hiding takes effect at once. Showing waits for `publish`, so that a game can spawn an entity or
//! accept a client, and then hide things, with nothing let slip in between.
//!
//! A client that sees an entity knows all its properties but the private ones. In place of those,
//! the spawn has their defaults unless it goes to the owner, and their updates go to nobody else.

use alloc::vec;
use alloc::vec::Vec;
use core::mem;

use super::Server;
use super::entity::{Cause, Entity};
use super::seats::{Reveal, SeatId, Seats, Stage, View};
use crate::flow::REST_AFTER;
use crate::value;
use crate::wire::{Packet, Record};
use crate::{ClientId, EntityId, RequestError, SceneError};

impl Server {
    /// Says whether one client may see an entity, whatever the default.
    ///
    /// Coming into view is a spawn with current state, and going out of view is a despawn.
    /// Children come and go with their parent.
    pub fn set_visible(
        &mut self,
        entity: EntityId,
        client: ClientId,
        is_visible: bool,
    ) -> Result<(), SceneError> {
        let seat = self.seats.find(client)?;
        let found = self.entities.get_mut(&entity).ok_or(SceneError::UnknownEntity)?;
        let was_visible = found.is_seen_by(seat)
            || (found.spot.is_none() && self.interest.may_see(found, seat, &self.seats));
        if found.exceptions.insert(seat, is_visible).is_none() {
            self.seats[seat].exceptions.insert(entity);
        }
        match (was_visible, is_visible) {
            (false, true) => self.seats.reveals.push(Reveal::Pair(entity, seat)),
            (true, false) => self.hide(entity, seat),
            _ => {}
        }
        Ok(())
    }

    /// Takes back a [`set_visible`](Self::set_visible), so that the entity's default and its
    /// [distance](Self::locate) decide again.
    pub fn reset_visible(&mut self, entity: EntityId, client: ClientId) -> Result<(), SceneError> {
        let seat = self.seats.find(client)?;
        let found = self.entities.get_mut(&entity).ok_or(SceneError::UnknownEntity)?;
        found.exceptions.remove(&seat);
        self.seats[seat].exceptions.remove(&entity);
        match (found.is_seen_by(seat), self.interest.may_see(found, seat, &self.seats)) {
            (false, true) => self.seats.reveals.push(Reveal::Pair(entity, seat)),
            (true, false) => self.hide(entity, seat),
            _ => {}
        }
        Ok(())
    }

    /// Says whether an entity is visible to the clients, present and future, for which
    /// [`set_visible`](Self::set_visible) has not been called.
    pub fn set_visible_by_default(
        &mut self,
        entity: EntityId,
        is_visible: bool,
    ) -> Result<(), SceneError> {
        let found = self.entities.get_mut(&entity).ok_or(SceneError::UnknownEntity)?;
        if is_visible && found.parent.is_none() {
            self.public_roots.insert(entity);
        } else {
            self.public_roots.remove(&entity);
        }
        match (mem::replace(&mut found.is_public, is_visible), is_visible) {
            (false, true) => self.seats.reveals.push(Reveal::Entity(entity)),
            (true, false) => {
                let mut losers = found.viewers.to_vec();
                losers.retain(|seat| !found.exceptions.contains_key(seat));
                losers.into_iter().for_each(|seat| self.hide(entity, seat));
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether a client may see an entity and all its ancestors.
    pub fn is_visible(&self, entity: EntityId, client: ClientId) -> bool {
        let Ok(seat) = self.seats.find(client) else { return false };
        let mut next = Some(entity);
        while let Some(id) = next {
            match self.entities.get(&id) {
                Some(it) if self.interest.may_see(it, seat, &self.seats) => next = it.parent,
                _ => return false,
            }
        }
        true
    }

    /// Sends the spawns that are owed. Whatever may name an entity calls this first.
    #[inline]
    pub(super) fn publish(&mut self) {
        if !self.seats.reveals.is_empty() {
            self.publish_reveals();
        }
    }

    fn publish_reveals(&mut self) {
        let reveals = mem::take(&mut self.seats.reveals);
        for (place, &reveal) in reveals.iter().enumerate() {
            self.reveal(place, reveal);
        }
        self.seats.unstage_all();
        for reveal in reveals {
            match reveal {
                Reveal::Answer(client, request, entity) => {
                    self.answer_spawn(client, request, entity)
                }
                Reveal::CaughtUp(key) => self.say_caught_up(key),
                _ => {}
            }
        }
    }

    fn reveal(&mut self, place: usize, reveal: Reveal) {
        match reveal {
            Reveal::Pair(entity, seat) => self.show(place, entity, vec![seat]),
            Reveal::Entity(id) if self.entities.get(&id).is_some_and(|it| it.is_public) => {
                self.show(place, id, self.seats.playing().collect());
            }
            Reveal::Seat(seat) => {
                let candidates = self.public_roots.union(&self.seats[seat].exceptions);
                for id in candidates.copied().collect::<Vec<_>>() {
                    self.show(place, id, vec![seat]);
                }
            }
            Reveal::Entity(_) | Reveal::Answer(..) | Reveal::CaughtUp(_) => {}
        }
    }

    fn answer_spawn(&mut self, client: ClientId, request: u64, entity: EntityId) {
        let (Ok(seat), Ok(value)) = (self.seats.find(client), value::encode(&entity)) else {
            return;
        };
        let has_come = self.seats[seat].known.contains_key(&entity);
        let result = if has_come { Ok(&*value) } else { Err(&RequestError::UnknownEntity) };
        self.seats.send(seat, &Packet::answer(request, result));
    }

    /// Spawns an entity and its descendants for those of `seats` that may see them and do not.
    /// `place` counts the reveals before this one.
    fn show(&mut self, place: usize, root: EntityId, mut seats: Vec<SeatId>) {
        let Some(parent) = self.entities.get(&root).map(|entity| entity.parent) else { return };
        let parent = parent.map(|parent| &self.entities[&parent]);
        seats.retain(|&seat| {
            self.seats[seat].stage == Stage::Playing && parent.is_none_or(|it| it.is_seen_by(seat))
        });

        let (tick, mut stack) = (self.frame.tick, vec![(root, seats)]);
        while let Some((id, mut seats)) = stack.pop() {
            let entity = self.entities.get_mut(&id).expect("a parent lists only live children");
            seats.retain(|&seat| {
                self.interest.may_see(entity, seat, &self.seats)
                    && !entity.is_seen_by(seat)
                    // It was hidden since, so a later reveal will show it, behind that despawn.
                    && self.seats[seat].staging.hidden_after.get(&id).is_none_or(|&it| it <= place)
            });
            if seats.is_empty() {
                continue;
            }
            seats.iter().for_each(|&seat| self.seats.unstage(seat, place));
            // Values that are on the move have a time of their own, from which the next ones go on.
            let made_at = entity.cells.iter().map(|cell| self.seats.moments.time(cell.made)).max();
            let made_at = made_at.filter(|&time| self.now - time <= REST_AFTER);
            let outer = self.seats.moments.pin(made_at.or(Some(self.now)));
            if let Some(Cause { client, by, step, place }) = entity.cause.take()
                && let Ok(player) = self.seats.find(client)
                && seats.contains(&player)
                && self.seats[player].is_timed()
            {
                self.seats.send_record(
                    [player],
                    tick,
                    &Record::Cause { entity: id, by, step, place },
                );
            }
            self.seats.send_spawn(&seats, tick, id, entity);
            self.seats.moments.pin(outer);
            if let Some(owner) = entity.owner_seat.filter(|owner| seats.contains(owner)) {
                for index in entity.indexes().filter(|&index| entity.cell(index).epoch != 0) {
                    self.seats.send_record([owner], tick, &entity.reset(id, index, owner));
                }
            }
            seats.iter().for_each(|&viewer| self.seats.add_view(viewer, id, entity));
            stack.extend(entity.children.iter().rev().map(|&child| (child, seats.clone())));
        }
    }

    /// Unlike a despawn, this sends no last values: they may be what the game wants to hide.
    pub(super) fn hide(&mut self, root: EntityId, seat: SeatId) {
        for id in self.family(root, |id| self.seats[seat].known.contains_key(&id)) {
            let entity = self.entities.get_mut(&id).expect("the family is alive");
            entity.viewers.remove(seat);
            if let Some(spot) = entity.spot {
                self.seats[seat].sight.remove(spot);
            }
            if entity.owner_seat == Some(seat) {
                for index in entity.indexes() {
                    if entity.listens_to_owner(index) {
                        entity.cell_mut(index).start_epoch();
                    }
                }
            }
            self.withdraw(id, &[seat]);
            if let after @ 1.. = self.seats.reveals.len() {
                self.seats[seat].staging.hidden_after.insert(id, after);
            }
        }
    }

    /// Despawns one entity for some of its viewers.
    pub(super) fn withdraw(&mut self, id: EntityId, viewers: &[SeatId]) {
        self.seats.send_record(viewers.iter().copied(), self.frame.tick, &Record::Despawn(id));
        for &viewer in viewers {
            let seat = &mut self.seats[viewer];
            seat.feed.defer(&self.frame);
            if let Some((first, len)) = seat.known.remove(&id).and_then(|view| view.slots) {
                seat.feed.channel.despawn(first, len.into());
            }
            seat.feed.deferred.forget(id);
        }
    }

    /// An entity and its descendants, as far as they are `included`, children before parents.
    pub(super) fn family(
        &self,
        root: EntityId,
        included: impl Fn(EntityId) -> bool,
    ) -> Vec<EntityId> {
        let mut family = Vec::from_iter(Some(root).filter(|&root| included(root)));
        let mut visited = 0;
        while let Some(id) = family.get(visited) {
            family.extend(self.entities[id].children.iter().filter(|&&child| included(child)));
            visited += 1;
        }
        family.reverse();
        family
    }

    pub(super) fn forget_views(&mut self, seat: SeatId) {
        self.seats[seat].sight.clear();
        for id in mem::take(&mut self.seats[seat].known).into_keys() {
            if let Some(entity) = self.entities.get_mut(&id) {
                entity.viewers.remove(seat);
            }
        }
    }
}

impl Seats {
    /// Sends an entity's spawn, in which all but its owner get the defaults of its private properties.
    fn send_spawn(&mut self, to: &[SeatId], tick: u64, id: EntityId, entity: &Entity) {
        let has_secrets = entity.kind.properties().any(|property| property.is_private);
        let is_told_apart = |seat: SeatId| has_secrets && entity.owner_seat == Some(seat);
        for group in to.chunk_by(|&one, &next| !is_told_apart(one) && !is_told_apart(next)) {
            let values = &value::join(entity.indexes().map(|it| entity.value_for(it, group[0])));
            let (kind, owner, parent) = (entity.kind.number, entity.owner, entity.parent);
            let spawn = Record::Spawn { entity: id, kind, owner, parent, values };
            self.send_record(group.iter().copied(), tick, &spawn);
        }
    }

    /// Notes that a client has just been sent an entity's spawn.
    fn add_view(&mut self, viewer: SeatId, id: EntityId, entity: &mut Entity) {
        let seat = &mut self[viewer];
        let len = entity.kind.streamed.len();
        let first = seat.is_timed().then(|| {
            let values = (0..len).map(|rank| entity.in_spawn(entity.kind.streamed[rank], viewer));
            seat.feed.channel.spawn(values)
        });
        let slots = first.map(|first| (first, len as u16));
        let view = View { ready_at: seat.reliable.end(), version: entity.version, slots };
        seat.known.insert(id, view);
        if let Some(spot) = entity.spot {
            seat.sight.add(spot);
        }
        entity.viewers.add(viewer, first);
    }
}
