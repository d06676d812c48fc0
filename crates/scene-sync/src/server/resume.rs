//! Seats that outlast their connections.
//!
//! A client that has taken a [ticket](super::tickets) is *suspended* when its connection breaks. Its
//! seat keeps the id, the entities and what the game has set for it, and forgets all that was sent or
//! owed. When it comes back it is welcomed as at a join, sent every entity afresh, and told that this
//! was all. The client works out what has changed, so the server keeps no past for it.
//!
//! Both steps go through the inbox. So the game has had all that the old connection brought before it
//! hears of the break, and hears of that before the return.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use tickwire_core::connections::Key;
use tickwire_core::{CloseCause, Instant, Timers};

use super::inbox::Item;
use super::seats::{Reveal, SeatId, Stage};
use super::tickets::TokenHash;
use super::{Server, ServerEvent};
use crate::wire::Packet;
use crate::{ClientId, DisconnectReason};

#[derive(Debug, Default)]
pub(super) struct Suspensions {
    by_seat: BTreeMap<SeatId, Suspension>,
    pub(super) deadlines: Timers<SeatId>,
}

#[derive(Debug)]
pub(super) struct Suspension {
    pub(super) reason: DisconnectReason,
    pub(super) until: Instant,
    /// Whether the game has heard of it.
    pub(super) is_reported: bool,
}

impl Suspensions {
    pub(super) fn add(&mut self, seat: SeatId, suspension: Suspension) {
        self.deadlines.set(seat, suspension.until);
        self.by_seat.insert(seat, suspension);
    }

    pub(super) fn get(&self, seat: SeatId) -> Option<&Suspension> {
        self.by_seat.get(&seat)
    }

    fn remove(&mut self, seat: SeatId) -> Option<Suspension> {
        self.deadlines.clear(seat);
        self.by_seat.remove(&seat)
    }
}

impl Server {
    /// The clients whose connections have broken, and who may [resume](super::ServerConfig::resume).
    pub fn suspended(&self) -> impl ExactSizeIterator<Item = ClientId> {
        self.suspensions.by_seat.keys().map(|&id| self.seats[id].client)
    }

    /// Stops the server so that another can take its place, and admits no more.
    ///
    /// Clients that can resume are suspended, and start to dial again. The rest are told that the
    /// server has shut down. Poll for the events and the goodbyes, and then [`save`](Self::save).
    pub fn suspend_all(&mut self, now: Instant) {
        self.now = self.now.max(now);
        for key in self.seats.table.shut_down() {
            let seat = self.seats.table[key].state.seat;
            let reason = if seat.is_some_and(|id| self.can_resume(id)) {
                DisconnectReason::Restarting
            } else {
                DisconnectReason::ShutDown
            };
            self.end(key, reason, true);
        }
    }

    pub(super) fn offer_ticket(&mut self, id: SeatId) {
        let Some(resume) = &self.config.resume else { return };
        let room = &*self.config.room;
        let token = self.tickets.offer(id, resume, room, self.now);
        let grace = resume.grace.as_micros().try_into().unwrap_or(u64::MAX);
        self.seats.send(id, &Packet::Ticket { grace, token, room });
    }

    /// Suspends the client of a connection that has just ended, or else lets it go.
    pub(super) fn after_connection(&mut self, id: SeatId, reason: DisconnectReason) {
        let item = match &self.config.resume {
            Some(resume) if reason.is_interruption() && self.can_resume(id) => {
                let until = self.now + resume.grace;
                self.seats.set_stage(id, Stage::Suspended);
                self.suspensions
                    .add(id, Suspension { reason: reason.clone(), until, is_reported: false });
                Item::Suspended(reason)
            }
            _ => {
                self.tickets.forget(id);
                Item::Gone(reason)
            }
        };
        self.inbox.push(&mut self.seats, id, 0, item);
    }

    /// Gives up a seat if it is suspended. By default the reason is that of the break.
    pub(super) fn release(&mut self, id: SeatId, reason: Option<DisconnectReason>) {
        let Some(suspension) = self.suspensions.remove(id) else { return };
        self.tickets.forget(id);
        self.seats.set_stage(id, Stage::Gone);
        self.inbox.push(&mut self.seats, id, 0, Item::Gone(reason.unwrap_or(suspension.reason)));
    }

    pub(super) fn release_all(&mut self) {
        for id in self.suspensions.by_seat.keys().copied().collect::<Vec<_>>() {
            self.release(id, Some(DisconnectReason::ShutDown));
        }
    }

    pub(super) fn release_expired(&mut self) {
        while let Some(id) = self.suspensions.deadlines.pop_due(self.now) {
            self.release(id, None);
        }
    }

    /// The seat that a ticket is good for.
    pub(super) fn check_ticket(&mut self, ticket: &TokenHash) -> Result<SeatId, DisconnectReason> {
        self.release_expired();
        self.tickets.find(ticket).ok_or(DisconnectReason::NotResumable)
    }

    pub(super) fn on_suspended(&mut self, id: SeatId, reason: DisconnectReason) {
        self.relay_writes(Some(id));
        for entity in &self.seats[id].owned {
            let entity = self.entities.get_mut(entity).expect("a seat owns only live entities");
            // The next connection counts its writes and its inputs from the start.
            for index in entity.indexes() {
                if entity.listens_to_owner(index) {
                    entity.cell_mut(index).start_epoch();
                }
            }
        }
        if let Some(suspension) = self.suspensions.by_seat.get_mut(&id) {
            suspension.is_reported = true;
        }
        let (client, peer) = (self.seats[id].client, self.seats[id].peer);
        self.abandon_requests(client);
        self.inbox.follow_ups.push_back(ServerEvent::Suspended { client, peer, reason });
    }

    pub(super) fn on_resume(&mut self, key: Key, ticket: TokenHash) {
        if self.seats.table.get(key).is_none_or(|connection| connection.is_closing()) {
            return;
        }
        let id = match self.check_ticket(&ticket) {
            Ok(id) => id,
            Err(reason) => return self.end(key, reason, true),
        };
        self.tickets.keep_only(id, ticket);
        if self.seats[id].stage == Stage::Playing {
            // The client has noticed the break before we have.
            self.end(self.seats[id].key, DisconnectReason::Transport(CloseCause::Reset), false);
        }
        if self.suspensions.get(id).is_none_or(|suspension| !suspension.is_reported) {
            return self.inbox.push_local(Item::Resume(key, ticket));
        }
        self.suspensions.remove(id);
        let (client, peer) = (self.seats[id].client, self.seats.table[key].peer());
        self.abandon_requests(client);
        self.seats.reconnect(id, key);
        self.welcome(id);
        self.seats.reveals.push(Reveal::CaughtUp(key));
        self.inbox.follow_ups.push_back(ServerEvent::Resumed { client, peer });
    }

    /// Follows the spawns that a resumed connection is sent.
    pub(super) fn say_caught_up(&mut self, key: Key) {
        if let Some(id) = self.seats.table.get(key).and_then(|connection| connection.state.seat) {
            self.seats.send(id, &Packet::CaughtUp);
        }
    }

    fn can_resume(&self, id: SeatId) -> bool {
        self.tickets.of(id).next().is_some()
    }
}
