//! A client's copy of the entities and the score, safe against late and repeated messages.
//!
//! Each spawn, death and score is kept with a [`Stamp`], and a death leaves a tombstone. A message
//! that was sent before the one that is held changes nothing, so a late spawn cannot bring an
//! entity back. Where messages have no numbers, as from the original server, one that would undo
//! another counts as late if it arrives soon after it.

use alloc::collections::{BTreeMap, VecDeque};
use core::time::Duration;

use rtype_packets::{EntityType, Message};
use tickwire_core::{Instant, Seq, Timers};

use super::{ClientConfig, ClientEvent};
use crate::entity::is_finite;
use crate::wire::{LATE_COPY_WINDOW, UNNUMBERED};
use crate::{Entity, PeerError};

/// How many of the latest deaths are remembered.
const MAX_TOMBSTONES: usize = 4096;
/// A number further behind than this is from another count, and not a late one.
const MAX_LATENESS: i32 = 1 << 20;
/// The original server delivers the last game's final death half a second into the next.
const LEFTOVER_WINDOW: Duration = Duration::from_secs(2);
/// The `event_type` with which a wave starts.
const WAVE_START: u8 = 1;

#[derive(Clone, Debug, Default)]
pub(super) struct View {
    live: BTreeMap<u32, (Entity, Stamp)>,
    tombstones: BTreeMap<u32, Stamp>,
    tombstones_by_age: VecDeque<u32>,
    explosions: Timers<u32>,
    score: Option<(u32, Stamp)>,
    /// The latest sign that a new game may have begun: the login, or a first wave.
    began_at: Option<Instant>,
}

/// A message's number, and when it arrived.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stamp {
    pub(super) seq: u32,
    pub(super) time: Instant,
}

impl Stamp {
    /// Whether it was sent before `other`, if their numbers tell.
    fn precedes(self, other: Self) -> Option<bool> {
        (self.seq != UNNUMBERED && other.seq != UNNUMBERED)
            .then(|| (1..=MAX_LATENESS).contains(&Seq(other.seq).since(Seq(self.seq))))
    }

    fn closely_follows(self, earlier: Self) -> bool {
        self.time - earlier.time < LATE_COPY_WINDOW
    }
}

impl View {
    pub(super) fn entities(&self) -> impl ExactSizeIterator<Item = &Entity> {
        self.live.values().map(|(entity, _)| entity)
    }

    pub(super) fn entity(&self, id: u32) -> Option<&Entity> {
        self.live.get(&id).map(|(entity, _)| entity)
    }

    pub(super) fn score(&self) -> u32 {
        self.score.map_or(0, |(score, _)| score)
    }

    pub(super) fn note_beginning(&mut self, now: Instant) {
        self.began_at = Some(now);
    }

    pub(super) fn next_expiry(&self) -> Option<Instant> {
        self.explosions.earliest()
    }

    pub(super) fn expire(&mut self, now: Instant, emit: &mut impl FnMut(ClientEvent)) {
        while let Some(id) = self.explosions.pop_due(now) {
            self.remove(id, emit);
        }
    }

    /// Takes in a message about the game. After an `Err` it has had no effect.
    pub(super) fn apply(
        &mut self,
        config: &ClientConfig,
        stamp: Stamp,
        message: Message,
        emit: &mut impl FnMut(ClientEvent),
    ) -> Result<(), PeerError> {
        if let Message::GameEvent { event_type: WAVE_START, wave_number: 1, .. } = message {
            self.note_beginning(stamp.time);
        }
        match message {
            Message::EntityNew { entity_id: id, entity_type, x, y } => {
                return self.spawn(config, stamp, Entity { id, entity_type, x, y }, emit);
            }
            Message::EntityPos { entity_id, x, y } => self.move_to(entity_id, x, y, emit),
            Message::EntityDead { entity_id } => self.kill(stamp, entity_id, emit),
            Message::ScoreUpdate { score } => self.set_score(stamp, score, emit),
            Message::HealthUpdate { entity_id: id, .. }
            | Message::ShieldStatus { player_id: id, .. }
                if !self.live.contains_key(&id) => {}
            other => emit(ClientEvent::Message(other)),
        }
        Ok(())
    }

    fn spawn(
        &mut self,
        config: &ClientConfig,
        stamp: Stamp,
        mut entity: Entity,
        emit: &mut impl FnMut(ClientEvent),
    ) -> Result<(), PeerError> {
        let id = entity.id;
        if let Some(&death) = self.tombstones.get(&id) {
            // Where the numbers do not tell which came first, the times of arrival must.
            let looks_late = stamp.closely_follows(death) && !self.may_be_left_over(death, entity);
            if stamp.precedes(death).unwrap_or(looks_late) {
                return Ok(());
            }
        }
        let is_full = self.live.len() >= config.max_entities;
        match self.live.get_mut(&id) {
            Some((_, born)) if stamp.precedes(*born) == Some(true) => return Ok(()),
            Some((known, born)) if known.entity_type == entity.entity_type => {
                *born = stamp;
                return Ok(());
            }
            // The original server starts a new game, and its ids, without a word.
            Some(_) => self.remove(id, emit),
            None if is_full => return Err(PeerError::TooManyEntities { entity_id: id }),
            None => {}
        }
        if !is_finite(entity.x, entity.y) {
            (entity.x, entity.y) = (0.0, 0.0);
            emit(ClientEvent::Error(PeerError::NotFinite { entity_id: id }));
        }
        if entity.entity_type.is_explosion(config.dialect) {
            self.explosions.set(id, stamp.time + config.explosion_lifetime);
        }
        self.live.insert(id, (entity, stamp));
        emit(ClientEvent::Spawned(entity));
        Ok(())
    }

    /// Whether this death may be that of the last game's ship with the same id.
    fn may_be_left_over(&self, death: Stamp, entity: Entity) -> bool {
        entity.entity_type == EntityType::PLAYER
            && self.began_at.is_some_and(|began_at| death.time - began_at < LEFTOVER_WINDOW)
    }

    fn move_to(&mut self, entity_id: u32, x: f32, y: f32, emit: &mut impl FnMut(ClientEvent)) {
        let Some((entity, _)) = self.live.get_mut(&entity_id) else { return };
        if !is_finite(x, y) {
            emit(ClientEvent::Error(PeerError::NotFinite { entity_id }));
        } else if (entity.x, entity.y) != (x, y) {
            (entity.x, entity.y) = (x, y);
            emit(ClientEvent::Moved(*entity));
        }
    }

    fn kill(&mut self, stamp: Stamp, id: u32, emit: &mut impl FnMut(ClientEvent)) {
        let born = self.live.get(&id).map(|(_, born)| born);
        if born
            .into_iter()
            .chain(self.tombstones.get(&id))
            .any(|&s| stamp.precedes(s) == Some(true))
        {
            return;
        }
        self.remove(id, emit);
        // An unknown id gets a tombstone too: its ENTITY_NEW may be on the way.
        if self.tombstones.insert(id, stamp).is_none() {
            if self.tombstones_by_age.len() == MAX_TOMBSTONES
                && let Some(oldest) = self.tombstones_by_age.pop_front()
            {
                self.tombstones.remove(&oldest);
            }
            self.tombstones_by_age.push_back(id);
        }
    }

    fn remove(&mut self, id: u32, emit: &mut impl FnMut(ClientEvent)) {
        if let Some((entity, _)) = self.live.remove(&id) {
            self.explosions.clear(id);
            emit(ClientEvent::Died(entity));
        }
    }

    fn set_score(&mut self, stamp: Stamp, score: u32, emit: &mut impl FnMut(ClientEvent)) {
        if let Some((held, since)) = self.score
            && stamp.precedes(since).unwrap_or(score <= held && stamp.closely_follows(since))
        {
            return;
        }
        if score != self.score() {
            emit(ClientEvent::Score(score));
        }
        self.score = Some((score, stamp));
    }
}
