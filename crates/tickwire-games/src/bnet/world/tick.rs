//! One tick: the busy avatars advance, and whoever saw a change gets a batch.
//!
//! A player sees an avatar only once it has been sent the chunk under that avatar. So a change adds
//! the holders of its chunk to the audience. For each of those, what is in sight now is compared
//! with what it saw last: a new avatar comes whole, a known one as its changes, and a missing one
//! as a vanish. The marks of change are cleared only after all the batches.

use std::mem;

use bnet_proto::v2::{EntityUpdate, Message, StateBatchSmsg, VanishEntitySmsg, VanishKind};
use rand::RngExt;

use super::avatar::{Changed, Seat, seat_of};
use super::{TICKS_PER_STEP, World};

const CHUNKS_PER_TICK: usize = 4;
/// Chunks wait while a client has this much unread, so that they alone never get it dropped.
const CHUNK_BACKLOG: usize = 32 * 1024;
const TICKS_PER_EDIT: u64 = 40;

impl World {
    pub(super) fn tick(&mut self) {
        if !self.is_frozen && self.counts.present > 0 {
            let counts = &mut self.counts;
            counts.played_ticks += 1;
            counts.player_ticks += counts.present;
            counts.company_ticks += if counts.present > 1 { counts.present } else { 0 };
            if counts.played_ticks.is_multiple_of(TICKS_PER_EDIT) {
                self.wear_ground();
            }
        }

        let mut busy = mem::take(&mut self.busy);
        busy.retain(|&seat| {
            self.step(seat);
            self.count_down(seat);
            self.send_chunks(seat);
            self.seats.avatar(seat).is_some_and(|avatar| avatar.is_busy())
        });
        self.busy = busy;

        let changed = mem::take(&mut self.changed);
        for avatar in changed.iter().filter_map(|&seat| self.seats.avatar(seat)) {
            self.audience.extend(self.seats.holders(avatar.square()));
        }
        self.audience.extend(&changed);
        for seat in mem::take(&mut self.audience) {
            self.send_batch(seat);
        }
        for seat in changed {
            if let Some(avatar) = self.seats.avatar_mut(seat) {
                avatar.changed = Changed::default();
            }
        }
    }

    pub(super) fn leave_world(&mut self, seat: Seat) {
        let Some(avatar) = self.seats[seat].avatar.take() else {
            return;
        };
        self.counts.present -= 1;
        self.seats.relocate(seat, Some(avatar.square()), None);
        self.audience.extend(self.seats.holders(avatar.square()));
    }

    fn step(&mut self, seat: Seat) {
        let Some(avatar) = self.seats.avatar_mut(seat) else {
            return;
        };
        let Some(&next) = avatar.path.front() else {
            return;
        };
        avatar.stride = (avatar.stride + 1) % TICKS_PER_STEP;
        if avatar.stride != 0 {
            return;
        }
        let from = avatar.square();
        avatar.path.pop_front();
        (avatar.tile, avatar.changed.position) = (next, true);
        if avatar.path.is_empty() {
            (avatar.path, avatar.changed.path) = (Default::default(), true);
        }
        self.changed.insert(seat);
        let to = avatar.square();
        if to != from {
            let manifest = avatar.view.move_to(to, &self.ground);
            self.seats.relocate(seat, Some(from), Some(to));
            self.audience.extend(self.seats.holders(from));
            self.send(seat, manifest);
        }
    }

    fn count_down(&mut self, seat: Seat) {
        let Some(avatar) = self.seats.avatar_mut(seat) else {
            return;
        };
        let left = avatar.logout_at.map(|at| (at - self.now).as_secs_f32().ceil() as u64);
        if left == Some(0) {
            let updates =
                avatar.seen.iter().map(|&entity_id| match entity_id == avatar.entity_id {
                    true => vanish(entity_id, VanishKind::Gone),
                    false => vanish(entity_id, VanishKind::OutOfSight),
                });
            let updates = updates.collect();
            self.leave_world(seat);
            self.send(seat, StateBatchSmsg { server_tick: self.ticks(), updates });
        } else if left != avatar.logout_shown {
            (avatar.logout_shown, avatar.changed.logout) = (left, true);
            self.changed.insert(seat);
        }
    }

    fn send_chunks(&mut self, seat: Seat) {
        for _ in 0..CHUNKS_PER_TICK {
            if self.seats.avatar(seat).is_none()
                || self.zone.backlog(self.seats[seat].peer) > CHUNK_BACKLOG
            {
                return;
            }
            let next = self.seats.avatar_mut(seat).and_then(|avatar| avatar.view.take_next());
            let Some(square) = next else { return };
            self.counts.chunks += 1;
            self.audience.insert(seat);
            self.send(seat, self.ground.data(square));
        }
    }

    /// Edits the chunk under some player. Its holders get the patch, or the chunk if that is no larger.
    fn wear_ground(&mut self) {
        let (start, end) =
            (self.rng.random_range(0..self.seats.end() as u64) as Seat, self.seats.end());
        let Some(avatar) = (start..end).chain(0..start).find_map(|seat| self.seats.avatar(seat))
        else {
            return;
        };
        let square = avatar.square();
        let Some(patch) = self.ground.wear(square, &mut self.rng) else {
            return;
        };
        self.counts.edits += 1;
        let holders: Vec<_> = self.seats.holders(square).collect();
        let patch = Message::from(patch);
        if patch.encoded_len() < Message::from(self.ground.data(square)).encoded_len() {
            return self.broadcast(holders, patch);
        }
        for seat in holders {
            if let Some(avatar) = self.seats.avatar_mut(seat) {
                avatar.view.request(square);
                self.busy.insert(seat);
            }
        }
    }

    /// Brings what a player sees up to date, with one batch if anything has changed.
    fn send_batch(&mut self, seat: Seat) {
        let Some(watcher) = self.seats.avatar(seat) else {
            return;
        };
        let (mut updates, mut seen) = (Vec::new(), Vec::with_capacity(watcher.seen.len()));
        for (other_seat, other) in self.seats.near(watcher.square()) {
            let is_own = other_seat == seat;
            if !is_own && !watcher.view.holds(other.square()) {
                continue;
            }
            seen.push(other.entity_id);
            let components = match watcher.seen.binary_search(&other.entity_id) {
                Ok(_) if other.changed == Changed::default() => continue,
                Ok(_) => other.news(is_own),
                Err(_) => other.appearance(&self.seats[other_seat].name, is_own),
            };
            updates.extend((!components.is_empty()).then(|| other.update(components)));
        }
        seen.sort_unstable();
        for &entity_id in watcher.seen.iter().filter(|id| seen.binary_search(id).is_err()) {
            updates.push(match self.seats.avatar(seat_of(entity_id)) {
                Some(other) if other.entity_id == entity_id => {
                    vanish(entity_id, VanishKind::OutOfSight)
                }
                _ => vanish(entity_id, VanishKind::Gone),
            });
        }
        if let Some(watcher) = self.seats.avatar_mut(seat) {
            watcher.seen = seen;
        }
        if !updates.is_empty() {
            self.send(seat, StateBatchSmsg { server_tick: self.ticks(), updates });
        }
    }
}

fn vanish(entity_id: u64, kind: VanishKind) -> EntityUpdate {
    let vanish = Some(VanishEntitySmsg { kind: kind.into() });
    EntityUpdate { entity_id, components: Vec::new(), vanish }
}
