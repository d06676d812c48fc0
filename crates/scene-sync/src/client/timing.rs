//! The passing of time, the server's messages about it, and the events that wait for it.

use core::time::Duration;

use tickwire_core::Instant;

use super::pacer::Pacer;
use super::{Client, ClientEvent, ClientState, Session};
use crate::{DecodeError, EntityId};

impl Client {
    /// Takes in the time that a call has given.
    #[inline]
    pub(super) fn advance(&mut self, now: Instant) {
        self.now = self.now.max(now);
        self.moments.on_poll(self.now);
        if !self.departed.is_empty() {
            self.departed.forget_drawn(self.now, self.drawn_time(self.now).unwrap_or_default());
        }
        if !self.predictions.is_empty() && self.state == ClientState::Connected {
            self.end_predictions();
        }
    }

    #[inline]
    pub(super) fn emit(&mut self, event: ClientEvent, weight: usize) {
        let due = self.reading_at.filter(|_| self.config.delays_events).map(|time| self.due(time));
        self.unread += weight;
        self.events.push_back((event, weight, due));
    }

    /// Queues an event ahead of those that wait for the drawn time.
    pub(super) fn emit_now(&mut self, event: ClientEvent) {
        let mut delayed = self.events.iter().take_while(|_| self.config.delays_events);
        let place = delayed.position(|(.., due)| due.is_some()).unwrap_or(self.events.len());
        self.unread += 1;
        self.events.insert(place, (event, 1, None));
    }

    /// About when the next event may be polled.
    #[inline]
    pub(super) fn next_event_at(&self) -> Option<Instant> {
        let (.., due) = self.events.front()?;
        Some(match due.filter(|_| self.state != ClientState::Disconnected) {
            Some(due) => {
                self.now + due.wait(self.now, self.drawn_time(self.now).unwrap_or_default())
            }
            None => self.now,
        })
    }

    pub(super) fn on_pong(&mut self, number: u8, time: Instant) {
        let Some(session) = &mut self.session else { return };
        let Some(sent) = session.clock.pong(self.now, number, time) else { return };
        session.timeline.note(time, None);
        if let Some(pacer) = &mut session.pacer {
            pacer.on_pong(sent, time, self.config.send_interval);
        }
        self.emit(ClientEvent::RoundTrip(self.now - sent), 1);
    }

    pub(super) fn on_pace(&mut self, step: u64, early: i64) {
        let Some(Session { pacer: Some(pacer), clock, .. }) = &mut self.session else { return };
        let resend = self.config.send_interval.min(pacer.interval);
        // Where two steps share a send, a step to spare would add delay and still not cover a loss.
        let is_batched = self.config.send_interval >= pacer.interval * 3 / 2;
        let spare = if clock.loss() > 0.0 && !is_batched { resend } else { Duration::ZERO };
        pacer.on_report(self.now, step, early, spare);
    }

    pub(super) fn on_steps(&mut self, pacer: Pacer) -> Result<(), DecodeError> {
        let session = self.session.as_mut().filter(|session| session.pacer.is_none());
        let session = session.ok_or(DecodeError::Unexpected)?;
        if !(Duration::from_millis(1)..=Duration::from_secs(1)).contains(&pacer.interval) {
            return Err(DecodeError::BadNumber);
        }
        session.stride = session.stride.max(pacer.interval);
        session.timeline.set_stride(session.stride);
        session.pacer = Some(pacer);
        Ok(())
    }

    pub(super) fn on_teleported(
        &mut self,
        entity: EntityId,
        property: u8,
        time: Instant,
    ) -> Result<(), DecodeError> {
        let Some(replica) = self.entities.get_mut(&entity) else { return Ok(()) };
        if let Some(index) = replica.shared.properties.ours(property)?
            && replica.cells[usize::from(index)].track.jump(time)
        {
            self.predictions.on_teleported((entity, index));
        }
        Ok(())
    }
}
