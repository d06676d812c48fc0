//! Tracks what one client has been told about the game, and picks what to tell it next.
//!
//! It notes that something changed, not what to, and reads the game when the message is sent. So a
//! slow client skips stale positions and scores, and entities that came and went.

use alloc::collections::{BTreeMap, VecDeque};

use rtype_packets::{Message, Packet};
use tickwire_core::{BoundedQueue, Instant};

use super::outbox::{Outbox, Subject};
use crate::Entity;
use crate::wire::UNNUMBERED;

/// Beyond this, a health, shield or boss state counts as lost.
const MAX_QUEUED_STATUSES: usize = 1024;

/// What every client is to see.
#[derive(Clone, Debug, Default)]
pub(super) struct Game {
    pub(super) entities: BTreeMap<u32, Entity>,
    /// `None` until it first changes.
    pub(super) score: Option<u32>,
}

/// Something that happened in the game.
#[derive(Clone, Copy, Debug)]
pub(super) enum Change {
    Spawned(u32),
    Moved(u32),
    Killed(u32),
    Score,
    /// A message that must arrive.
    Notice(Message),
    /// A message that may be lost.
    Status(Message),
}

#[derive(Clone, Debug)]
pub(super) struct Feed {
    pub(super) outbox: Outbox,
    replicas: BTreeMap<u32, Replica>,
    moves: VecDeque<u32>,
    notices: VecDeque<Message>,
    statuses: BoundedQueue<Message>,
    sent_since_refresh: bool,
}

/// One entity, as the client may know it.
#[derive(Clone, Copy, Debug, Default)]
struct Replica {
    /// Its ENTITY_NEW has been sent, and it is alive.
    announced: bool,
    owes_spawn: bool,
    /// A ship that is back before its death was sent owes both, and the death goes first.
    owes_death: bool,
    in_moves: bool,
    moved_since_refresh: bool,
}

impl Feed {
    pub(super) fn new(outbox: Outbox) -> Self {
        Self {
            outbox,
            replicas: BTreeMap::new(),
            moves: VecDeque::new(),
            notices: VecDeque::new(),
            statuses: BoundedQueue::new(MAX_QUEUED_STATUSES),
            sent_since_refresh: false,
        }
    }

    pub(super) fn backlog(&self) -> usize {
        self.outbox.backlog() + self.notices.len()
    }

    pub(super) fn note(&mut self, now: Instant, change: Change) {
        match change {
            Change::Spawned(id) => {
                self.replicas.entry(id).or_default().owes_spawn = true;
                self.outbox.request(Subject::Entity(id));
            }
            Change::Moved(id) => {
                if let Some(replica) = self.replicas.get_mut(&id) {
                    replica.moved_since_refresh = true;
                    replica.queue_move(id, &mut self.moves);
                }
            }
            Change::Killed(id) => self.note_death(now, id),
            Change::Score => {
                self.outbox.withdraw(now, Subject::Score);
                self.outbox.request(Subject::Score);
            }
            Change::Notice(message) => {
                self.notices.push_back(message);
                self.outbox.request(Subject::Notice);
            }
            Change::Status(message) => _ = self.statuses.push(message, 1),
        }
    }

    /// Tells the client everything, starting with its own ship.
    pub(super) fn catch_up(&mut self, now: Instant, game: &Game, ship: u32) {
        for (&id, _) in game.entities.get_key_value(&ship).into_iter().chain(&game.entities) {
            self.note(now, Change::Spawned(id));
        }
        if game.score.is_some() {
            self.outbox.request(Subject::Score);
        }
    }

    /// Repeats what may have been lost, and sees that the client hears something.
    pub(super) fn refresh(&mut self, game: &Game) {
        for (&id, replica) in &mut self.replicas {
            if !core::mem::take(&mut replica.moved_since_refresh) {
                replica.queue_move(id, &mut self.moves);
            }
        }
        let is_quiet = !core::mem::take(&mut self.sent_since_refresh) && self.moves.is_empty();
        if is_quiet || (game.score.is_some() && !self.outbox.is_reliable()) {
            self.outbox.request(Subject::Score);
        }
    }

    pub(super) fn next_packet(&mut self, now: Instant, game: &Game) -> Option<Packet> {
        let packet = (self.outbox.next_resend(now))
            .or_else(|| self.next_reliable(now, game))
            .or_else(|| Some(Packet::new(UNNUMBERED, self.next_unreliable(game)?)))?;
        self.sent_since_refresh = true;
        Some(packet)
    }

    fn note_death(&mut self, now: Instant, id: u32) {
        let Some(replica) = self.replicas.get_mut(&id) else { return };
        let subject = Subject::Entity(id);
        if replica.in_moves {
            self.moves.retain(|&moved| moved != id);
        }
        if replica.announced {
            self.outbox.withdraw(now, subject);
        }
        if replica.announced || replica.owes_death {
            *replica = Replica { owes_death: true, ..Replica::default() };
            self.outbox.request(subject);
        } else {
            self.replicas.remove(&id);
            self.outbox.cancel(subject);
        }
    }

    fn next_reliable(&mut self, now: Instant, game: &Game) -> Option<Packet> {
        let subject = self.outbox.next_turn()?;
        let (message, has_more) = match subject {
            Subject::Score => (Message::ScoreUpdate { score: game.score.unwrap_or(0) }, false),
            Subject::Notice => (self.notices.pop_front()?, !self.notices.is_empty()),
            Subject::Entity(id) => self.next_about(id, game)?,
        };
        let packet = self.outbox.send(now, subject, message);
        if has_more {
            self.outbox.request(subject);
        }
        Some(packet)
    }

    /// The message that is owed about an entity, and whether another follows it.
    fn next_about(&mut self, entity_id: u32, game: &Game) -> Option<(Message, bool)> {
        let replica = self.replicas.get_mut(&entity_id)?;
        if core::mem::take(&mut replica.owes_death) {
            let is_back = replica.owes_spawn;
            if !is_back {
                self.replicas.remove(&entity_id);
            }
            return Some((Message::EntityDead { entity_id }, is_back));
        }
        let &Entity { entity_type, x, y, .. } = game.entities.get(&entity_id)?;
        replica.announced = true;
        replica.owes_spawn = false;
        Some((Message::EntityNew { entity_id, entity_type, x, y }, false))
    }

    fn next_unreliable(&mut self, game: &Game) -> Option<Message> {
        let Some(entity_id) = self.moves.pop_front() else { return self.statuses.pop() };
        self.replicas.get_mut(&entity_id)?.in_moves = false;
        let &Entity { x, y, .. } = game.entities.get(&entity_id)?;
        Some(Message::EntityPos { entity_id, x, y })
    }
}

impl Replica {
    fn queue_move(&mut self, id: u32, moves: &mut VecDeque<u32>) {
        if self.announced && !self.in_moves {
            self.in_moves = true;
            moves.push_back(id);
        }
    }
}
