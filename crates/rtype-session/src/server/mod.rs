//! The R-Type server, with each job in a file of its own.
//!
//! The server holds one copy of the game, and tells every seat what changes in it. A `seat` is one
//! client's login and timeouts. Its `feed` notes what the client has yet to be told, its `outbox`
//! resends the reliable messages, and its `inbox` tells new inputs from repeats. The `roster` gives
//! the seats their turns to send, and `sessions` begins and ends them.

mod config;
mod event;
mod feed;
mod inbox;
mod outbox;
mod roster;
mod seat;
mod sessions;

use alloc::collections::{BTreeMap, VecDeque};

use bytes::BytesMut;
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::SeedableRng;
use rtype_packets::{Dialect, EntityType, Message, Op, Packet};
use tickwire_core::{BoundedQueue, Input, Instant, Machine, Peer, Transmit, Transport};

pub use self::config::ServerConfig;
pub use self::event::{ServerDisconnectReason, ServerError, ServerEvent};
use self::feed::{Change, Game};
use self::roster::Roster;
use crate::Entity;
use crate::entity::is_finite;
use crate::wire::{self, UNNUMBERED};

/// Players count from 1, and everything else from here, as on the original server.
const FIRST_ENTITY_ID: u32 = 10_000;
/// Besides three goodbyes for each seat. Beyond it, a rejection counts as lost.
const MAX_QUEUED_REJECTIONS: usize = 256;

/// The server's end of every session, with the entities and the score that they all see.
///
/// A game calls [`spawn`](Self::spawn), [`move_to`](Self::move_to), [`kill`](Self::kill) and
/// [`set_score`](Self::set_score). The server brings each client up to date, however late it joined
/// and whatever was lost. A client that is behind is told the present: it may never hear of a
/// position or score that was replaced, or an entity that has since died.
#[derive(Clone, Debug)]
pub struct Server {
    config: ServerConfig,
    now: Instant,
    rng: ChaCha20Rng,
    game: Game,
    roster: Roster,
    players: BTreeMap<u32, Peer>,
    live_ships: usize,
    next_player_id: u32,
    next_entity_id: u32,
    is_shut_down: bool,
    /// Unnumbered messages for addresses that have no seat.
    parting: BoundedQueue<(Peer, Message)>,
    events: VecDeque<ServerEvent>,
}

impl Server {
    /// A server with no players and no entities.
    pub fn new(config: ServerConfig) -> Self {
        let max_goodbyes = config.max_clients.saturating_mul(3);
        Self {
            now: Instant::ZERO,
            rng: ChaCha20Rng::from_seed(config.seed.0),
            game: Game::default(),
            roster: Roster::default(),
            players: BTreeMap::new(),
            live_ships: 0,
            next_player_id: 1,
            next_entity_id: FIRST_ENTITY_ID,
            is_shut_down: false,
            parting: BoundedQueue::new(max_goodbyes.saturating_add(MAX_QUEUED_REJECTIONS)),
            events: VecDeque::new(),
            config,
        }
    }

    /// Adds an entity, and gives its id. Ids are not reused until they wrap.
    pub fn spawn(&mut self, entity_type: EntityType, x: f32, y: f32) -> Result<u32, ServerError> {
        check_finite(x, y)?;
        if self.game.entities.len() - self.live_ships >= self.config.max_entities {
            return Err(ServerError::TooManyEntities);
        }
        let id = self.unused_id();
        self.add(Entity { id, entity_type, x, y });
        Ok(id)
    }

    /// Gives a player a ship, whose id is the player's. After [`kill`](Self::kill) it may have
    /// another.
    pub fn spawn_ship(&mut self, player_id: u32, x: f32, y: f32) -> Result<(), ServerError> {
        check_finite(x, y)?;
        if !self.players.contains_key(&player_id) {
            return Err(ServerError::UnknownPlayer(player_id));
        }
        if self.game.entities.contains_key(&player_id) {
            return Err(ServerError::HasShip(player_id));
        }
        self.live_ships += 1;
        self.add(Entity { id: player_id, entity_type: EntityType::PLAYER, x, y });
        Ok(())
    }

    /// Moves an entity. Several moves between two polls cost one datagram a client.
    pub fn move_to(&mut self, id: u32, x: f32, y: f32) -> Result<(), ServerError> {
        check_finite(x, y)?;
        let entity = self.game.entities.get_mut(&id).ok_or(ServerError::UnknownEntity(id))?;
        if (entity.x, entity.y) != (x, y) {
            (entity.x, entity.y) = (x, y);
            self.publish(Change::Moved(id));
        }
        Ok(())
    }

    /// Removes an entity. A player whose ship is killed keeps the seat.
    pub fn kill(&mut self, id: u32) -> Result<(), ServerError> {
        self.game.entities.remove(&id).ok_or(ServerError::UnknownEntity(id))?;
        self.live_ships -= usize::from(self.players.contains_key(&id));
        self.publish(Change::Killed(id));
        Ok(())
    }

    /// Sets the team's score.
    pub fn set_score(&mut self, score: u32) {
        if score != self.score() {
            self.game.score = Some(score);
            self.publish(Change::Score);
        }
    }

    /// Sends any other message to the clients that have proven their address.
    ///
    /// HEALTH_UPDATE, SHIELD_STATUS and BOSS_STATE may be lost, so repeat them. GAME_EVENT, MAP,
    /// BOSS_SPAWN and BOSS_DEATH are reliable, and arrive in order among themselves, at most one
    /// each [`reorder_window`](ServerConfig::reorder_window).
    pub fn broadcast(&mut self, message: Message) -> Result<(), ServerError> {
        let change = match message.op() {
            Op::HealthUpdate | Op::ShieldStatus | Op::BossState => Change::Status(message),
            Op::GameEvent | Op::Map | Op::BossSpawn | Op::BossDeath => Change::Notice(message),
            op => return Err(ServerError::NotBroadcast(op)),
        };
        Packet::new(UNNUMBERED, message).encode(self.config.dialect)?;
        self.publish(change);
        Ok(())
    }

    /// Ends a player's session. It may log in again.
    ///
    /// The protocol has no goodbye. The client is sent, once, the death of its ship. In the released
    /// dialect a health of 0 goes before it, on which the original client shows GAME OVER, and
    /// LOGIN_REJECTED with reason 255 follows, which [`Client`](crate::Client) takes as a goodbye.
    pub fn kick(&mut self, now: Instant, player_id: u32) -> Result<(), ServerError> {
        self.now = self.now.max(now);
        let &peer = self.players.get(&player_id).ok_or(ServerError::UnknownPlayer(player_id))?;
        self.end_sessions([peer], ServerDisconnectReason::Kicked);
        Ok(())
    }

    /// Ends every session as [`kick`](Self::kick) does, and refuses all logins from now on.
    pub fn shut_down(&mut self, now: Instant) {
        self.now = self.now.max(now);
        self.is_shut_down = true;
        let peers: alloc::vec::Vec<Peer> = self.players.values().copied().collect();
        self.end_sessions(peers, ServerDisconnectReason::ShutDown);
    }

    /// The dialect that it speaks.
    pub fn dialect(&self) -> Dialect {
        self.config.dialect
    }

    /// Each player's id and address, in order of id.
    pub fn players(&self) -> impl ExactSizeIterator<Item = (u32, Peer)> {
        self.players.iter().map(|(&player_id, &peer)| (player_id, peer))
    }

    /// The live entities, in order of id.
    pub fn entities(&self) -> impl ExactSizeIterator<Item = &Entity> {
        self.game.entities.values()
    }

    /// The live entity with this id.
    pub fn entity(&self, id: u32) -> Option<&Entity> {
        self.game.entities.get(&id)
    }

    /// The team's score.
    pub fn score(&self) -> u32 {
        self.game.score.unwrap_or(0)
    }
}

impl Machine for Server {
    type Event = ServerEvent;

    fn transport(&self) -> Transport {
        Transport::Datagrams
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.now = self.now.max(now);
        match input {
            Input::Data(peer, datagram) => self.receive(peer, &datagram),
            Input::Blocked(peer) => _ = self.roster.with(&self.config, peer, |s| s.blocked = true),
            Input::Writable(peer) => {
                _ = self.roster.with(&self.config, peer, |s| s.blocked = false)
            }
            Input::Timeout => self.on_timeout(),
            _ => {}
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.now = self.now.max(now);
        let (peer, packet) = match self.parting.pop() {
            Some((peer, message)) => (peer, Packet::new(UNNUMBERED, message)),
            None => self.roster.next_packet(&self.config, self.now, &self.game)?,
        };
        Some(wire::send(self.config.dialect, peer, packet, buf))
    }

    fn poll_event(&mut self) -> Option<ServerEvent> {
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        if !self.events.is_empty() || !self.parting.is_empty() || self.roster.may_have_output() {
            return Some(self.now);
        }
        self.roster.deadline()
    }
}

impl Server {
    fn add(&mut self, entity: Entity) {
        self.game.entities.insert(entity.id, entity);
        self.publish(Change::Spawned(entity.id));
    }

    fn publish(&mut self, change: Change) {
        let overrun = self.roster.publish(&self.config, self.now, &self.game, change);
        self.end_sessions(overrun, ServerDisconnectReason::Backlog);
    }

    fn unused_id(&mut self) -> u32 {
        loop {
            let id = self.next_entity_id;
            self.next_entity_id = id.checked_add(1).unwrap_or(FIRST_ENTITY_ID);
            if !self.game.entities.contains_key(&id) && !self.players.contains_key(&id) {
                return id;
            }
        }
    }

    fn unused_player_id(&mut self) -> u32 {
        if self.next_player_id == FIRST_ENTITY_ID {
            return self.unused_id();
        }
        self.next_player_id += 1;
        self.next_player_id - 1
    }
}

fn check_finite(x: f32, y: f32) -> Result<(), ServerError> {
    is_finite(x, y).then_some(()).ok_or(ServerError::NotFinite)
}
