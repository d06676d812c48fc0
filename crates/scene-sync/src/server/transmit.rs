//! In which order a client's messages leave.
//!
//! A pong goes first, since any wait spoils its time. While the client keeps up, its reliable
//! messages go next, so that a spawn is ahead of the updates that need it. Once it is behind, they
//! take [turns](crate::turns) with the rest, in which streamed values and unreliable calls take
//! turns again.

use core::mem;

use bytes::BytesMut;
use tickwire_core::connections::Key;
use tickwire_core::{Delivery, Transmit};

use super::Server;
use super::seats::SeatId;
use crate::DisconnectReason;
use crate::turns::Lane;
use crate::wire::Packet;

/// Under a budget, reliable messages get this many bytes for each byte of the rest. A budget is
/// mostly reached by a join, which should be short.
const RELIABLE_WEIGHT_UNDER_BUDGET: usize = 3;

/// What one client may still be sent under [`ServerConfig::budget`](super::ServerConfig::budget).
#[derive(Debug, Default)]
pub(super) struct Budget {
    /// In bytes. The last message may take it below zero.
    credit: i64,
    credited_tick: u64,
}

impl Budget {
    /// Tops up the credit, to at most two ticks' worth, and gives it.
    pub(super) fn credit(&mut self, tick: u64, per_tick: i64) -> i64 {
        let ticks = tick - mem::replace(&mut self.credited_tick, tick);
        let earned = per_tick.saturating_mul(ticks.try_into().unwrap_or(i64::MAX));
        self.credit = self.credit.saturating_add(earned).min(2 * per_tick);
        self.credit
    }
}

impl Server {
    pub(super) fn transmit(&mut self, buf: &mut BytesMut) -> Option<Transmit> {
        self.wake_lingering();
        loop {
            let key = self.seats.table.first_awake()?;
            let transmit = match self.seats.table[key].state.seat {
                Some(id) if self.seats[id].has_overflowed => {
                    self.end(key, DisconnectReason::Backlog, true);
                    continue;
                }
                Some(_) if self.seats.table[key].is_blocked() => None,
                Some(id) => self.transmit_to_seat(id, buf),
                None => self.transmit_unseated(key, buf),
            };
            if transmit.is_some() {
                return transmit;
            }
            self.seats.table.rest_first();
        }
    }

    fn transmit_unseated(&mut self, key: Key, buf: &mut BytesMut) -> Option<Transmit> {
        let connection = &mut self.seats.table[key];
        if !connection.is_blocked() && connection.state.outbox.pop(buf) {
            return Some(Transmit::send(connection.peer(), Delivery::Reliable));
        }
        let is_flushed = connection.state.outbox.is_empty();
        self.seats.table.poll_close(self.now, key, is_flushed)
    }

    fn transmit_to_seat(&mut self, id: SeatId, buf: &mut BytesMut) -> Option<Transmit> {
        let start = buf.len();
        let delivery = self.next_message(id, buf)?;
        let seat = &mut self.seats[id];
        seat.budget.credit -= (buf.len() - start) as i64;
        seat.stats.bytes_sent += (buf.len() - start) as u64;
        let peer = seat.peer;
        let is_copyable = delivery == Delivery::Reliable && seat.is_timed();
        if is_copyable && seat.recent.add(self.now, self.frame.tick, &buf[start..]) {
            self.seats.make_due(id);
        }
        Some(Transmit::send(peer, delivery))
    }

    fn next_message(&mut self, id: SeatId, buf: &mut BytesMut) -> Option<Delivery> {
        let seat = &mut self.seats[id];
        if let Some(number) = seat.ping.take() {
            Packet::Pong { number, time: self.now.as_micros() }.encode(buf);
            return Some(Delivery::Unreliable);
        }
        if seat.reliable.is_empty() && seat.feed.is_empty() && seat.unreliable_calls.is_empty() {
            return None;
        }
        let (credit, weight) = match self.budget_per_tick {
            Some(per_tick) => {
                (seat.budget.credit(self.frame.tick, per_tick), RELIABLE_WEIGHT_UNDER_BUDGET)
            }
            None => (i64::MAX, 1),
        };
        if credit <= 0 {
            self.seats.make_due(id);
            return None;
        }

        let start = buf.len();
        let order = if seat.is_behind { seat.turns.order() } else { [Lane::First, Lane::Second] };
        order.into_iter().find_map(|lane| {
            let (delivery, weight) = match lane {
                Lane::First => (
                    self.seats.pop(id, Delivery::Reliable, buf).then_some(Delivery::Reliable)?,
                    1,
                ),
                Lane::Second => (self.next_update_or_call(id, credit, buf)?, weight),
            };
            self.seats[id].turns.count(lane, (buf.len() - start) * weight);
            Some(delivery)
        })
    }

    fn next_update_or_call(
        &mut self,
        id: SeatId,
        credit: i64,
        buf: &mut BytesMut,
    ) -> Option<Delivery> {
        let start = buf.len();
        self.seats[id].unreliable_turns.order().into_iter().find_map(|lane| {
            let delivery = match lane {
                Lane::First => self.next_updates(id, credit, buf)?,
                Lane::Second => {
                    self.seats.pop(id, Delivery::Unreliable, buf).then_some(Delivery::Unreliable)?
                }
            };
            self.seats[id].unreliable_turns.count(lane, buf.len() - start);
            Some(delivery)
        })
    }

    fn next_updates(&mut self, id: SeatId, credit: i64, buf: &mut BytesMut) -> Option<Delivery> {
        let datagram_len = self.seats[id].datagram_len;
        if !self.seats[id].feed.deferred.is_empty() {
            self.refill(id, datagram_len.clamp(1, credit.try_into().unwrap_or(usize::MAX)));
        }
        self.seats[id].feed.pack(&mut self.frame, datagram_len, buf)
    }
}
