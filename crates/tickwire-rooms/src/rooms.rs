//! Routes each connection to one room's server.
//!
//! A new connection waits at the [`Doorstep`], which keeps what it sends until the game names a
//! room. That room's server is then told that the connection has opened, and is given those
//! messages. Later inputs go straight to it.
//!
//! A room is polled only after something has touched it: an input, its deadline or the game. The
//! [`Schedule`] keeps such rooms in one queue for events and one for transmits, and a room goes to
//! the back after each.

use alloc::collections::{BTreeMap, BTreeSet, VecDeque};
use alloc::vec::Vec;
use core::borrow::Borrow;
use core::mem;

use slotmap::SlotMap;
use tickwire_core::bytes::{Bytes, BytesMut};
use tickwire_core::{Action, Input, Instant, Link, Machine, Peer, Transmit, Transport};

use crate::RoomsConfig;
use crate::doorstep::Doorstep;
use crate::schedule::{Line, RoomId, Schedule, Standing};

/// Many servers that share one listener. Each is a machine `M`, in a room named by a `K`.
///
/// A room's server sees only its own connections, and cannot tell that it is not alone. Rooms take
/// turns with their events and transmits, so a busy one does not hold up the rest. A room whose server
/// has no deadline costs no time.
#[derive(Debug)]
pub struct Rooms<K, M> {
    transport: Transport,
    now: Instant,
    doorstep: Doorstep,
    rooms: SlotMap<RoomId, Room<K, M>>,
    by_name: BTreeMap<K, RoomId>,
    by_peer: BTreeMap<Peer, RoomId>,
    schedule: Schedule,
    /// The connections of rooms that have been closed.
    orphans: VecDeque<Peer>,
}

#[derive(Debug)]
struct Room<K, M> {
    name: K,
    server: M,
    peers: BTreeSet<Peer>,
    /// Whether its last connection has gone, and the game is yet to hear so.
    has_emptied: bool,
    standing: Standing,
}

/// What [`Rooms`] tells its game.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RoomsEvent<K, E> {
    /// A connection has spoken, and has no room. Answer with [`Rooms::route`], [`Rooms::refuse`] or
    /// [`Rooms::wait_for_more`], now or later. If it ends first, no event says so.
    Newcomer {
        /// The connection that waits for a room. Name it in the answer.
        peer: Peer,
        /// Its first message. On a stream, all that it has sent so far.
        message: Bytes,
    },
    /// An event of the server in this room.
    Room(K, E),
    /// This room's last connection has gone, and its server's events have all been given.
    Emptied(K),
}

/// Why a method of [`Rooms`] changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RoomsError {
    /// No room of that name is open.
    #[error("there is no such room")]
    UnknownRoom,
    /// A room of that name is open.
    #[error("the room is already open")]
    AlreadyOpen,
    /// The server needs another transport than the rooms have, or plain datagrams.
    #[error("the server is not on the rooms' kind of connection")]
    WrongTransport,
    /// The connection has ended, or has a room.
    #[error("the connection is not waiting for a room")]
    NotWaiting,
}

impl<K: Ord + Clone, M: Machine> Rooms<K, M> {
    /// No rooms yet, for servers on this transport: a stream or messages.
    pub fn new(transport: Transport, config: RoomsConfig) -> Self {
        Self {
            transport,
            now: Instant::ZERO,
            doorstep: Doorstep::new(transport, config),
            rooms: SlotMap::new(),
            by_name: BTreeMap::new(),
            by_peer: BTreeMap::new(),
            schedule: Schedule::default(),
            orphans: VecDeque::new(),
        }
    }

    /// Opens a room with this server in it.
    pub fn open(&mut self, name: K, server: M) -> Result<(), RoomsError> {
        if server.transport() != self.transport || self.transport == Transport::Datagrams {
            return Err(RoomsError::WrongTransport);
        } else if self.by_name.contains_key(&name) {
            return Err(RoomsError::AlreadyOpen);
        }
        let id = self.rooms.insert_with_key(|id| Room {
            name: name.clone(),
            server,
            peers: BTreeSet::new(),
            has_emptied: false,
            standing: Standing::new(id),
        });
        self.by_name.insert(name, id);
        self.touch(id);
        Ok(())
    }

    /// Closes a room and any connections that it still has, and gives its server back.
    ///
    /// To say goodbye first, shut the server down and wait for [`RoomsEvent::Emptied`].
    pub fn close<Q: Ord + ?Sized>(&mut self, name: &Q) -> Option<M>
    where
        K: Borrow<Q>,
    {
        let id = self.by_name.remove(name)?;
        let mut room = self.rooms.remove(id)?;
        self.schedule.set_deadline(&mut room.standing, None);
        for peer in room.peers {
            self.by_peer.remove(&peer);
            self.orphans.push_back(peer);
        }
        Some(room.server)
    }

    /// A room's server.
    pub fn get<Q: Ord + ?Sized>(&self, name: &Q) -> Option<&M>
    where
        K: Borrow<Q>,
    {
        Some(&self.rooms[*self.by_name.get(name)?].server)
    }

    /// A room's server, for its own methods. It is polled afterwards.
    pub fn get_mut<Q: Ord + ?Sized>(&mut self, name: &Q) -> Option<&mut M>
    where
        K: Borrow<Q>,
    {
        let id = *self.by_name.get(name)?;
        Some(self.touch(id))
    }

    /// The open rooms, in order of name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&K, &M)> {
        self.by_name.iter().map(|(name, &id)| (name, &self.rooms[id].server))
    }

    /// Every room's server, for its own methods. All are polled afterwards.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&K, &mut M)> {
        self.rooms.values_mut().for_each(|room| self.schedule.touch(&mut room.standing));
        self.rooms.values_mut().map(|room| (&room.name, &mut room.server))
    }

    /// How many connections a room has, whether or not its server has let them in.
    pub fn connections<Q: Ord + ?Sized>(&self, name: &Q) -> usize
    where
        K: Borrow<Q>,
    {
        self.by_name.get(name).map_or(0, |&id| self.rooms[id].peers.len())
    }

    /// The link of a connection that is waiting for a room, which has its address.
    pub fn newcomer_link(&self, peer: Peer) -> Option<Link> {
        self.doorstep.link(peer)
    }

    /// Puts a connection in a room. The server there is told that it has opened, and is given all
    /// that it has sent. This need not wait for the connection to speak.
    pub fn route<Q: Ord + ?Sized>(&mut self, peer: Peer, name: &Q) -> Result<(), RoomsError>
    where
        K: Borrow<Q>,
    {
        let id = *self.by_name.get(name).ok_or(RoomsError::UnknownRoom)?;
        let newcomer = self.doorstep.take(peer)?;
        let room = &mut self.rooms[id];
        room.peers.insert(peer);
        room.has_emptied = false;
        self.by_peer.insert(peer, id);
        self.schedule.touch(&mut room.standing);

        room.server.handle(self.now, Input::Opened(peer, newcomer.link));
        if newcomer.is_blocked {
            room.server.handle(self.now, Input::Blocked(peer));
        }
        for message in newcomer.messages {
            room.server.handle(self.now, Input::data(peer, message));
        }
        Ok(())
    }

    /// As [`route`](Self::route), with `message` in place of the one in [`RoomsEvent::Newcomer`]. So a
    /// token that has been checked here can reach the room as the player's name.
    pub fn route_as<Q: Ord + ?Sized>(
        &mut self,
        peer: Peer,
        name: &Q,
        message: impl Into<Bytes>,
    ) -> Result<(), RoomsError>
    where
        K: Borrow<Q>,
    {
        self.get(name).ok_or(RoomsError::UnknownRoom)?;
        self.doorstep.replace_message(peer, message.into())?;
        self.route(peer, name)
    }

    /// Closes a connection that has no room. Unless `goodbye` is empty, it is sent reliably first.
    pub fn refuse(&mut self, peer: Peer, goodbye: impl AsRef<[u8]>) -> Result<(), RoomsError> {
        self.doorstep.refuse(self.now, peer, goodbye.as_ref())
    }

    /// Says that a newcomer's message does not name a room. The message is dropped, and the game is
    /// asked about the next. On a stream nothing is dropped, and the game is asked when more has come.
    pub fn wait_for_more(&mut self, peer: Peer) -> Result<(), RoomsError> {
        self.doorstep.wait_for_more(peer)
    }

    fn touch(&mut self, id: RoomId) -> &mut M {
        let room = &mut self.rooms[id];
        self.schedule.touch(&mut room.standing);
        &mut room.server
    }

    fn forget(&mut self, id: RoomId, peer: Peer) {
        let room = &mut self.rooms[id];
        if room.peers.remove(&peer) {
            self.by_peer.remove(&peer);
            room.has_emptied = room.peers.is_empty();
            self.schedule.push(&mut room.standing, Line::Events);
        }
    }

    fn on_timeout(&mut self) {
        self.doorstep.handle(self.now, Input::Timeout);
        for id in self.schedule.touched().collect::<Vec<_>>() {
            if let Some(room) = self.rooms.get_mut(id) {
                self.schedule.set_deadline(&mut room.standing, room.server.poll_timeout());
            }
        }
        while let Some(id) = self.schedule.pop_due(self.now) {
            let room = &mut self.rooms[id];
            self.schedule.set_deadline(&mut room.standing, None);
            self.schedule.touch(&mut room.standing);
            room.server.handle(self.now, Input::Timeout);
        }
    }
}

impl<K: Ord + Clone, M: Machine> Machine for Rooms<K, M> {
    type Event = RoomsEvent<K, M::Event>;

    fn transport(&self) -> Transport {
        self.transport
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.now = self.now.max(now);
        let peer = match input {
            Input::Timeout => return self.on_timeout(),
            Input::Opened(peer, _)
            | Input::LinkChanged(peer, _)
            | Input::Data(peer, _)
            | Input::Blocked(peer)
            | Input::Writable(peer)
            | Input::Closed(peer, _)
            | Input::LinkStats(peer, _) => peer,
            _ => return,
        };
        let is_closed = matches!(input, Input::Closed(..));
        let Some(&id) = self.by_peer.get(&peer) else {
            if is_closed {
                self.orphans.retain(|&orphan| orphan != peer);
            }
            return self.doorstep.handle(self.now, input);
        };
        let now = self.now;
        self.touch(id).handle(now, input);
        if is_closed {
            self.forget(id, peer);
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.now = self.now.max(now);
        if let Some(peer) = self.orphans.pop_front() {
            return Some(Transmit::close(peer));
        }
        while let Some(id) = self.schedule.pop(Line::Transmits) {
            let Some(Room { server, standing, .. }) = self.rooms.get_mut(id) else { continue };
            standing.leave(Line::Transmits);
            if let Some(transmit) = server.poll_transmit(self.now, buf) {
                self.schedule.push(standing, Line::Transmits);
                if !matches!(transmit.action(), Action::Send(_)) {
                    self.forget(id, transmit.peer());
                }
                return Some(transmit);
            }
            self.schedule.rest(standing, Line::Events, self.now, || server.poll_timeout());
        }
        self.doorstep.poll_transmit(self.now, buf)
    }

    fn poll_event(&mut self) -> Option<Self::Event> {
        while let Some(id) = self.schedule.pop(Line::Events) {
            let Some(room) = self.rooms.get_mut(id) else { continue };
            let Room { name, server, has_emptied, standing, .. } = room;
            standing.leave(Line::Events);
            let event = match server.poll_event() {
                Some(event) => Some(RoomsEvent::Room(name.clone(), event)),
                None => mem::take(has_emptied).then(|| RoomsEvent::Emptied(name.clone())),
            };
            if event.is_some() {
                self.schedule.touch(standing);
                return event;
            }
            self.schedule.rest(standing, Line::Transmits, self.now, || server.poll_timeout());
        }
        let (peer, message) = self.doorstep.poll_question()?;
        Some(RoomsEvent::Newcomer { peer, message })
    }

    fn poll_timeout(&self) -> Option<Instant> {
        Instant::earliest([
            self.orphans.front().map(|_| self.now),
            self.schedule.poll_timeout(self.now),
            self.doorstep.poll_timeout(self.now),
        ])
    }
}
