//! The seats, with whose timer is next and whose turn it is to send.
//!
//! Every change to a seat goes through the roster, which then puts the seat in the queue of turns
//! and brings its timer forward if need be. So polling the server never has to ask every seat.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;

use rtype_packets::Packet;
use tickwire_core::{Instant, Peer, Timers};

use super::ServerConfig;
use super::feed::{Change, Game};
use super::seat::Seat;

#[derive(Clone, Debug, Default)]
pub(super) struct Roster {
    seats: BTreeMap<Peer, Slot>,
    agenda: Agenda,
}

#[derive(Clone, Debug)]
struct Slot {
    seat: Seat,
    /// Its deadline in the agenda. One that has moved later is left to fire, and then set again.
    wakes_at: Option<Instant>,
    has_turn: bool,
}

#[derive(Clone, Debug, Default)]
struct Agenda {
    timers: Timers<Peer>,
    /// The seats that may have something to send. Each sends one datagram a turn.
    turns: VecDeque<Peer>,
}

impl Roster {
    pub(super) fn insert(&mut self, config: &ServerConfig, peer: Peer, seat: Seat) {
        let mut slot = Slot { seat, wakes_at: None, has_turn: false };
        self.agenda.schedule(config, peer, &mut slot);
        self.seats.insert(peer, slot);
    }

    /// Its turn, if it has one, stays until [`Self::drop_stale_turns`].
    pub(super) fn remove(&mut self, peer: Peer) -> Option<Seat> {
        self.agenda.timers.clear(peer);
        self.seats.remove(&peer).map(|slot| slot.seat)
    }

    pub(super) fn player_id(&self, peer: Peer) -> Option<u32> {
        Some(self.seats.get(&peer)?.seat.player_id)
    }

    pub(super) fn drop_stale_turns(&mut self) {
        self.agenda.turns.retain(|peer| self.seats.contains_key(peer));
    }

    /// Changes a seat, and sees that whatever the change gave it to do gets done.
    pub(super) fn with<R>(
        &mut self,
        config: &ServerConfig,
        peer: Peer,
        change: impl FnOnce(&mut Seat) -> R,
    ) -> Option<R> {
        let slot = self.seats.get_mut(&peer)?;
        let result = change(&mut slot.seat);
        self.agenda.schedule(config, peer, slot);
        Some(result)
    }

    /// Tells every seat, and gives those that are now owed too much.
    pub(super) fn publish(
        &mut self,
        config: &ServerConfig,
        now: Instant,
        game: &Game,
        change: Change,
    ) -> Vec<Peer> {
        let limit = config.max_backlog.saturating_add(game.entities.len());
        let mut overrun = Vec::new();
        for (&peer, slot) in &mut self.seats {
            slot.seat.note(now, change);
            self.agenda.schedule(config, peer, slot);
            if slot.seat.backlog() > limit {
                overrun.push(peer);
            }
        }
        overrun
    }

    pub(super) fn pop_due(&mut self, now: Instant) -> Option<Peer> {
        let peer = self.agenda.timers.pop_due(now)?;
        self.seats.get_mut(&peer)?.wakes_at = None;
        Some(peer)
    }

    pub(super) fn next_packet(
        &mut self,
        config: &ServerConfig,
        now: Instant,
        game: &Game,
    ) -> Option<(Peer, Packet)> {
        loop {
            let peer = self.agenda.turns.pop_front()?;
            let slot = self.seats.get_mut(&peer)?;
            slot.has_turn = false;
            if let Some(packet) = slot.seat.next_packet(now, game) {
                self.agenda.schedule(config, peer, slot);
                return Some((peer, packet));
            }
        }
    }

    pub(super) fn may_have_output(&self) -> bool {
        !self.agenda.turns.is_empty()
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.agenda.timers.earliest()
    }
}

impl Agenda {
    fn schedule(&mut self, config: &ServerConfig, peer: Peer, slot: &mut Slot) {
        if !slot.has_turn && !slot.seat.blocked {
            slot.has_turn = true;
            self.turns.push_back(peer);
        }
        let deadline = slot.seat.deadline(config);
        if slot.wakes_at.is_none_or(|wakes_at| deadline < wakes_at) {
            slot.wakes_at = Some(deadline);
            self.timers.set(peer, deadline);
        }
    }
}
