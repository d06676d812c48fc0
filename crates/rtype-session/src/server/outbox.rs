//! Delivers one client's reliable messages, in order within each subject.
//!
//! The original client applies whatever arrives, repeats included. So a subject has one message on
//! its way at a time, and the next waits until the last copy of that one has had time to land.
//! Subjects do not wait for each other.

use alloc::collections::{BTreeMap, BTreeSet};
use core::time::Duration;

use rtype_packets::{Message, Packet};
use tickwire_core::{Instant, RttEstimator, Timers};

use super::{ServerConfig, ServerDisconnectReason};
use crate::wire::{LATE_COPY_WINDOW, SeqCounter, UNNUMBERED};

/// The most unacknowledged messages, and so the largest burst of resends. It fits in a socket's
/// default receive buffer.
const WINDOW: usize = 128;
/// Until a round trip has been measured.
pub(super) const FIRST_RESEND: Duration = Duration::from_millis(500);
/// A client may acknowledge only once a frame.
const FASTEST_RESEND: Duration = Duration::from_millis(100);
/// However slow the link, so that the idle timeout allows some thirty tries, and a client whose
/// only traffic is a resend does not take the server for silent.
const SLOWEST_RESEND: Duration = Duration::from_secs(1);

/// What a message is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    Score,
    Notice,
    Entity(u32),
}

#[derive(Clone, Debug)]
pub(super) struct Outbox {
    /// `None` if nothing is numbered, and each message is sent once.
    numbers: Option<SeqCounter>,
    reorder_window: Duration,
    rtt: RttEstimator,
    /// The subjects that are queued, in flight or settling.
    lanes: BTreeMap<Subject, Lane>,
    /// The subjects that may send now, by ticket: first come, first served.
    queue: BTreeMap<u64, Subject>,
    next_ticket: u64,
    flights: BTreeMap<u32, Flight>,
    resends: BTreeSet<u32>,
    /// When a lane in flight resends, or a settling one is free.
    timers: Timers<Subject>,
}

#[derive(Clone, Copy, Debug)]
enum Lane {
    Queued { ticket: u64 },
    InFlight { seq: u32, has_more: bool },
    Settling { has_more: bool },
}

#[derive(Clone, Debug)]
struct Flight {
    subject: Subject,
    message: Message,
    owed_since: Instant,
    last_sent: Instant,
    resends: u32,
}

impl Outbox {
    pub(super) fn new(config: &ServerConfig, numbers: SeqCounter) -> Self {
        Self {
            numbers: config.reliable.then_some(numbers),
            reorder_window: config.reorder_window,
            rtt: RttEstimator::default(),
            lanes: BTreeMap::new(),
            queue: BTreeMap::new(),
            next_ticket: 0,
            flights: BTreeMap::new(),
            resends: BTreeSet::new(),
            timers: Timers::default(),
        }
    }

    pub(super) fn is_reliable(&self) -> bool {
        self.numbers.is_some()
    }

    pub(super) fn backlog(&self) -> usize {
        self.lanes.len()
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.timers.earliest()
    }

    /// Asks for a turn: [`Self::next_turn`] will give `subject` when it is safe to send.
    pub(super) fn request(&mut self, subject: Subject) {
        match self.lanes.get_mut(&subject) {
            None => self.enqueue(subject),
            Some(Lane::Queued { .. }) => {}
            Some(Lane::InFlight { has_more, .. } | Lane::Settling { has_more }) => *has_more = true,
        }
    }

    /// Takes back a request.
    pub(super) fn cancel(&mut self, subject: Subject) {
        match self.lanes.get_mut(&subject) {
            None => {}
            Some(Lane::Queued { ticket }) => {
                self.queue.remove(ticket);
                self.lanes.remove(&subject);
            }
            Some(Lane::InFlight { has_more, .. } | Lane::Settling { has_more }) => {
                *has_more = false;
            }
        }
    }

    /// Stops resending what is in flight about `subject`, since it is no longer true.
    pub(super) fn withdraw(&mut self, now: Instant, subject: Subject) {
        if let Some(&Lane::InFlight { seq, .. }) = self.lanes.get(&subject) {
            self.land(now, seq);
        }
    }

    pub(super) fn next_turn(&mut self) -> Option<Subject> {
        if self.flights.len() >= WINDOW {
            return None;
        }
        let (_, subject) = self.queue.pop_first()?;
        self.lanes.remove(&subject);
        Some(subject)
    }

    /// Uses the turn that `subject` was just given.
    pub(super) fn send(&mut self, now: Instant, subject: Subject, message: Message) -> Packet {
        let Some(seq) = self.numbers.as_mut().map(SeqCounter::take) else {
            // With no numbers, a client takes a quick respawn for a late copy of the old spawn.
            let is_death = matches!(message, Message::EntityDead { .. });
            let wait = if is_death { 2 * LATE_COPY_WINDOW } else { self.reorder_window };
            self.settle(now, subject, now + wait, false);
            return Packet::new(UNNUMBERED, message);
        };
        let flight = Flight { subject, message, owed_since: now, last_sent: now, resends: 0 };
        self.flights.insert(seq, flight);
        self.lanes.insert(subject, Lane::InFlight { seq, has_more: false });
        self.timers.set(subject, now + self.resend_after());
        Packet::new(seq, message)
    }

    pub(super) fn next_resend(&mut self, now: Instant) -> Option<Packet> {
        let (seq, wait) = (self.resends.pop_first()?, self.resend_after());
        let flight = self.flights.get_mut(&seq)?;
        flight.last_sent = now;
        flight.resends = flight.resends.saturating_add(1);
        let backed_off = wait.saturating_mul(1 << flight.resends.min(4));
        self.timers.set(flight.subject, now + backed_off.min(SLOWEST_RESEND));
        Some(Packet::new(seq, flight.message))
    }

    pub(super) fn on_ack(&mut self, now: Instant, seq: u32) {
        // The ack of a resent message may be for any of its copies.
        if let Some(flight) = self.flights.get(&seq).filter(|flight| flight.resends == 0) {
            self.rtt.update(now - flight.last_sent);
        }
        self.land(now, seq);
    }

    /// Starts the wait for every ack afresh, for a client that may have restarted.
    pub(super) fn forgive(&mut self, now: Instant) {
        self.flights.values_mut().for_each(|flight| flight.owed_since = now);
    }

    pub(super) fn on_timeout(
        &mut self,
        now: Instant,
        patience: Duration,
    ) -> Result<(), ServerDisconnectReason> {
        while let Some(subject) = self.timers.pop_due(now) {
            match self.lanes[&subject] {
                Lane::InFlight { seq, .. } if now >= self.flights[&seq].owed_since + patience => {
                    return Err(ServerDisconnectReason::Unacknowledged);
                }
                Lane::InFlight { seq, .. } => _ = self.resends.insert(seq),
                Lane::Settling { has_more } => self.settle(now, subject, now, has_more),
                Lane::Queued { .. } => {}
            }
        }
        Ok(())
    }

    fn resend_after(&self) -> Duration {
        self.rtt
            .resend_after()
            .map_or(FIRST_RESEND, |wait| wait.clamp(FASTEST_RESEND, SLOWEST_RESEND))
    }

    fn land(&mut self, now: Instant, seq: u32) {
        let Some(Flight { subject, last_sent, .. }) = self.flights.remove(&seq) else { return };
        self.resends.remove(&seq);
        let has_more = matches!(self.lanes[&subject], Lane::InFlight { has_more: true, .. });
        // No copy is expected to take longer one way than a slow round trip does.
        let slow_trip = self.rtt.resend_after().unwrap_or_default().min(SLOWEST_RESEND);
        self.settle(now, subject, last_sent + self.reorder_window.max(slow_trip), has_more);
    }

    fn settle(&mut self, now: Instant, subject: Subject, until: Instant, has_more: bool) {
        if now < until {
            self.lanes.insert(subject, Lane::Settling { has_more });
            self.timers.set(subject, until);
            return;
        }
        self.timers.clear(subject);
        self.lanes.remove(&subject);
        if has_more {
            self.enqueue(subject);
        }
    }

    fn enqueue(&mut self, subject: Subject) {
        let ticket = self.next_ticket;
        self.next_ticket += 1;
        self.queue.insert(ticket, subject);
        self.lanes.insert(subject, Lane::Queued { ticket });
    }
}

#[cfg(test)]
mod tests {
    use rtype_packets::Dialect;

    use super::*;

    #[test]
    fn numbers_wrap_past_zero_and_are_acked_in_any_order() {
        let config = ServerConfig::new(Dialect::Released, [0; 32]);
        let mut outbox = Outbox::new(&config, SeqCounter::starting_at(u32::MAX - 1));
        let now = Instant::ZERO;
        let sent = [1, 2, 3, 4].map(|entity_id| {
            outbox.send(now, Subject::Entity(entity_id), Message::EntityDead { entity_id }).seq
        });
        assert_eq!(sent, [u32::MAX - 1, u32::MAX, 1, 2]);

        for seq in [u32::MAX - 1, 1, 0, 2] {
            outbox.on_ack(now, seq);
        }
        let later = now + FIRST_RESEND;
        assert_eq!(outbox.on_timeout(later, Duration::MAX), Ok(()));
        assert_eq!(outbox.next_resend(later).map(|packet| packet.seq), Some(u32::MAX));
        assert_eq!(outbox.next_resend(later), None);
    }
}
