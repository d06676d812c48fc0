//! Connections opening and ending.
//!
//! Core's table keeps the connections and their timeouts. A connection takes a [seat](super::seats)
//! only when its hello has passed, so silent ones keep no player out. When it ends, the connection
//! lasts until its goodbye has gone, and the seat until the game has heard.

use alloc::string::String;
use core::mem;

use tickwire_core::connections::{Config, Expiry, Key, Refusal, Table};
use tickwire_core::session::{Ending, SessionServer};
use tickwire_core::{Instant, Link, Peer};

use super::handshake::Greeting;
use super::seats::{SeatId, Stage};
use super::{Server, ServerConfig, ServerEvent};
use crate::flow::datagram_len;
use crate::outbox::{LINGER, Outbox};
use crate::wire::Packet;
use crate::{ClientId, DisconnectReason};

/// One address may be joining with a whole game's players, as bots do, and this many more.
const SPARE_HANDSHAKES: usize = 256;

/// What the table keeps for a connection.
#[derive(Debug, Default)]
pub(super) struct ConnectionState {
    /// From its hello until its session ends.
    pub(super) seat: Option<SeatId>,
    pub(super) greeting: Greeting,
    /// What it is sent while it has no seat: a request for its schema, or its last messages.
    pub(super) outbox: Outbox,
}

pub(super) fn table(config: &ServerConfig) -> Table<ConnectionState> {
    let per_address = config.max_clients + SPARE_HANDSHAKES;
    let limits = Config::new(config.handshake_timeout, config.idle_timeout)
        .linger(LINGER)
        .message_rate(config.message_rate)
        .max_handshakes_per_address(per_address)
        .max_handshakes(2 * per_address);
    Table::new(limits)
}

impl Server {
    pub(super) fn open(&mut self, peer: Peer, link: Link) {
        let (key, refusal) =
            self.seats.table.open(self.now, peer, link, ConnectionState::default());
        // Where clients resume, one that comes to a full server may have a seat in it.
        if refusal == Some(Refusal::ShutDown) {
            self.end(key, DisconnectReason::ShutDown, true);
        } else if refusal.is_some() || (self.is_full() && self.config.resume.is_none()) {
            self.end(key, DisconnectReason::ServerFull, true);
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.seats.len() >= self.config.max_clients
    }

    pub(super) fn on_link_changed(&mut self, key: Key) {
        let connection = &self.seats.table[key];
        let link = connection.link();
        if let Some(id) = connection.state.seat {
            self.seats[id].address = link.address();
            self.seats[id].datagram_len = datagram_len(link);
        }
    }

    pub(super) fn on_timeout(&mut self) {
        while let Some((key, expiry)) = self.seats.table.pop_expired(self.now) {
            let reason = match expiry {
                Expiry::Handshake => DisconnectReason::HandshakeTimeout,
                Expiry::Idle => DisconnectReason::IdleTimeout,
            };
            self.end(key, reason, true);
        }
        self.release_expired();
        while let Some(reply) = self.requests.pop_timed_out(self.now) {
            self.inbox.push_event(ServerEvent::Reply(reply));
        }
    }

    /// Ends a connection, unless it has ended. Its entities stay until the game hears of it.
    pub(super) fn end(&mut self, key: Key, reason: DisconnectReason, says_goodbye: bool) {
        if !self.seats.table.close(self.now, key) {
            return;
        }
        self.lingering.push_back((self.now + LINGER, key));
        let peer = self.seats.table[key].peer();
        let seat = mem::take(&mut self.seats.table[key].state).seat;
        let unsent = seat.and_then(|id| self.clear_seat(id));
        if let Some(goodbye) = Packet::goodbye(&reason).filter(|_| says_goodbye) {
            let outbox = &mut self.seats.table[key].state.outbox;
            *outbox = unsent.unwrap_or_default();
            outbox.push(&goodbye);
        }
        match seat {
            Some(id) => self.after_connection(id, reason),
            None if self.inbox.has_room().is_ok() => {
                self.inbox.push_event(ServerEvent::Rejected { peer, reason });
            }
            None => {}
        }
    }

    /// Wakes the connections whose time to take a goodbye is up, even if no timeout has come.
    pub(super) fn wake_lingering(&mut self) {
        while let Some(&(deadline, key)) = self.lingering.front()
            && deadline <= self.now
        {
            self.lingering.pop_front();
            self.seats.table.wake(key);
        }
    }

    /// Stops sending to a seat, and gives its unsent reliable messages if none was dropped.
    fn clear_seat(&mut self, id: SeatId) -> Option<Outbox> {
        self.seats.unstage(id, usize::MAX);
        self.seats.set_stage(id, Stage::Gone);
        self.forget_views(id);
        let seat = &mut self.seats[id];
        seat.feed.stop();
        seat.unpacker = None;
        seat.unreliable_calls = Outbox::default();
        Some(mem::take(&mut seat.reliable)).filter(|_| !seat.has_overflowed)
    }
}

impl SessionServer for Server {
    type Member = ClientId;

    fn members(&self) -> impl Iterator<Item = (ClientId, Peer)> {
        self.seats.playing().map(|id| (self.seats[id].client, self.seats[id].peer))
    }

    fn member_count(&self) -> usize {
        self.seats.playing_count()
    }

    fn kick_peer(&mut self, now: Instant, peer: Peer) -> bool {
        let table = &self.seats.table;
        let Some(key) = table.key(peer).filter(|&key| !table[key].is_closing()) else {
            return false;
        };
        if let Some(id) = table[key].state.seat {
            return self.kick(now, self.seats[id].client, "").is_ok();
        }
        self.now = self.now.max(now);
        self.end(key, DisconnectReason::Kicked(String::new()), true);
        true
    }

    fn shut_down(&mut self, now: Instant) {
        Server::shut_down(self, now);
    }

    fn ended(event: &ServerEvent) -> Option<(Peer, Ending)> {
        match event {
            ServerEvent::Disconnected { peer, reason, .. }
            | ServerEvent::Rejected { peer, reason } => Some((*peer, reason.ending())),
            _ => None,
        }
    }
}
