//! Coming back after the connection has broken.
//!
//! A client that has a ticket is *suspended* by a break. It keeps its copy of the scene as it was, for
//! the game to draw, and asks its host to dial. Each attempt is a whole new client, the *successor*,
//! which shows the ticket and is sent the scene as at a join. Once that has caught up it takes the old
//! one's place, and the [differences](super::differences) between their scenes become events. So no
//! clock, baseline or prediction is carried from one connection, or one server, to the next.

use alloc::boxed::Box;
use alloc::string::String;
use core::time::Duration;
use core::{fmt, mem};

use bytes::BytesMut;
use tickwire_core::{Input, Instant, Machine, Transmit};

use super::handshake::Agreement;
use super::{Client, ClientEvent, ClientState};
use crate::outbox::Outbox;
use crate::schema::fingerprint;
use crate::wire::{Packet, Token};
use crate::{DecodeError, DisconnectReason, Redials};

/// The pause before the first dial. It doubles with each that fails.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const MAX_PAUSE: Duration = Duration::from_secs(3);
/// How long the first dial may take. A transport's own retries thin out, so a new dial finds a network
/// that has come back sooner than an old one does. Each gets a second more, for a link that is slow.
const FIRST_DIAL_TIME: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(super) struct Ticket {
    token: Token,
    room: String,
    grace: Duration,
}

#[derive(Debug, Default)]
pub(super) enum Resumption {
    #[default]
    Steady,
    Suspended(Box<Outage>),
    /// It is a successor, and does not have the whole scene yet.
    CatchingUp,
    CaughtUp,
}

#[derive(Debug)]
pub(super) struct Outage {
    /// Why the connection broke.
    reason: DisconnectReason,
    gives_up_at: Instant,
    dials: u32,
    /// When to dial, while there is no successor.
    next_dial: Instant,
    /// Whether the host is yet to be asked for the successor's connection.
    wants_dial: bool,
    successor: Option<Client>,
}

impl Redials for Client {
    fn poll_dial(&mut self) -> bool {
        match &mut self.resumption {
            Resumption::Suspended(outage) => mem::take(&mut outage.wants_dial),
            _ => false,
        }
    }
}

impl Client {
    pub(super) fn on_ticket(&mut self, grace: u64, token: Token, room: &str) {
        if self.config.resumes {
            let grace = Duration::from_micros(grace);
            // A server offers one, and is owed no more answers than that.
            if self.ticket.replace(Ticket { token, room: room.into(), grace }).is_none() {
                self.reliable.push(&Packet::TicketTaken);
            }
        }
    }

    pub(super) fn on_caught_up(&mut self) -> Result<(), DecodeError> {
        let Resumption::CatchingUp = self.resumption else { return Err(DecodeError::Unexpected) };
        self.resumption = Resumption::CaughtUp;
        Ok(())
    }

    /// Suspends the session if it can outlast this end of its connection, and says whether it did.
    pub(super) fn suspend(&mut self, reason: &DisconnectReason) -> bool {
        let is_steady = matches!(self.resumption, Resumption::Steady);
        let can_resume = is_steady && self.state == ClientState::Connected;
        let Some(ticket) = self.ticket.as_ref().filter(|_| can_resume && reason.is_interruption())
        else {
            return false;
        };
        self.resumption = Resumption::Suspended(Box::new(Outage {
            reason: reason.clone(),
            gives_up_at: self.now + ticket.grace,
            dials: 0,
            next_dial: self.now + ticket.pause(0),
            wants_dial: false,
            successor: None,
        }));
        self.state = ClientState::Suspended;
        self.reliable = Outbox::default();
        // The time that they wait for may never be drawn.
        self.events.iter_mut().for_each(|(.., due)| *due = None);
        self.withdraw_predictions();
        self.abandon_requests();
        self.emit(ClientEvent::Suspended { reason: reason.clone() }, 1);
        true
    }

    pub(super) fn handle_suspended(&mut self, input: Input<'_>) {
        let Resumption::Suspended(outage) = &mut self.resumption else { return };
        let is_timeout = input == Input::Timeout;
        match (&mut outage.successor, input) {
            (Some(successor), input) => {
                let was_dialling = successor.peer.is_none();
                successor.handle(self.now, input);
                if was_dialling && successor.is_open && successor.state == ClientState::Connecting {
                    successor.deadline = self.now + self.config.handshake_timeout;
                }
                self.follow_successor();
            }
            // A dial that was given up has got through after all.
            (None, Input::Opened(peer, _)) if self.peer.is_none() => {
                self.peer = Some(peer);
                self.is_open = true;
            }
            (None, Input::Closed(peer, _)) if self.peer == Some(peer) => self.is_open = false,
            _ => {}
        }
        if is_timeout {
            self.on_outage_timeout();
        }
    }

    pub(super) fn transmit_suspended(&mut self, buf: &mut BytesMut) -> Option<Transmit> {
        if let Resumption::Suspended(outage) = &mut self.resumption
            && let Some(successor) = &mut outage.successor
        {
            return successor.poll_transmit(self.now, buf);
        }
        self.peer.filter(|_| mem::take(&mut self.is_open)).map(Transmit::abort)
    }

    pub(super) fn suspended_deadline(&self) -> Option<Instant> {
        let Resumption::Suspended(outage) = &self.resumption else { return None };
        match &outage.successor {
            _ if self.is_open => Some(self.now),
            Some(successor) => successor.deadline_besides_events(),
            None => Some(outage.next_dial.min(outage.gives_up_at)),
        }
    }

    /// Ends a suspension for good. What is left of an attempt's connection is this client's to close.
    pub(super) fn stop_resuming(&mut self) {
        if let Resumption::Suspended(outage) = mem::take(&mut self.resumption) {
            match outage.successor {
                Some(successor) => self.adopt_connection(successor),
                None => self.reliable = Outbox::default(),
            }
        }
    }

    fn on_outage_timeout(&mut self) {
        let (Resumption::Suspended(outage), Some(ticket)) = (&mut self.resumption, &self.ticket)
        else {
            return;
        };
        if outage.successor.is_some() {
            return;
        } else if outage.gives_up_at <= self.now {
            let reason = outage.reason.clone();
            return self.end(reason, false);
        } else if self.now < outage.next_dial {
            return;
        }
        let (schema, config) = (self.schema.clone(), self.config.clone());
        let mut successor = Self::blank(self.now, schema, Agreement::Offered, config);
        successor.resumption = Resumption::CatchingUp;
        let dial_time = FIRST_DIAL_TIME + Duration::from_secs(outage.dials.into());
        successor.deadline = successor.deadline.min(self.now + dial_time).min(outage.gives_up_at);
        successor.reliable.push(&Packet::Resume {
            version: self.config.version,
            schema: fingerprint(&self.schema.full_text()),
            token: ticket.token,
            room: &ticket.room,
        });
        outage.successor = Some(successor);
        outage.dials += 1;
        outage.wants_dial = true;
        self.is_open = false;
    }

    /// Acts if the successor has caught up or failed.
    fn follow_successor(&mut self) {
        let Resumption::Suspended(outage) = &mut self.resumption else { return };
        let is_over = |it: &mut Self| {
            it.state == ClientState::Disconnected || matches!(it.resumption, Resumption::CaughtUp)
        };
        let Some(mut successor) = outage.successor.take_if(is_over) else { return };
        outage.wants_dial = false;
        if let Some(ticket) = &successor.ticket {
            // The old one is spent, and the server's grace has begun again.
            outage.gives_up_at = self.now + ticket.grace;
            self.ticket = Some(ticket.clone());
        }
        let reason = match successor.events.pop_back() {
            Some((ClientEvent::Disconnected { reason }, ..)) => reason,
            last if successor.id() == self.session.as_ref().map(|session| session.id) => {
                successor.events.extend(last);
                return self.hand_over_to(successor);
            }
            _ => DecodeError::Unexpected.into(),
        };
        let pause = self.ticket.as_ref().map(|ticket| ticket.pause(outage.dials));
        outage.next_dial = self.now + pause.unwrap_or_default();
        self.adopt_connection(successor);
        if !is_worth_another_try(&reason) {
            self.end(reason, false);
        }
    }

    fn adopt_connection(&mut self, successor: Self) {
        self.peer = successor.peer;
        self.is_open = successor.is_open;
        self.is_blocked = successor.is_blocked;
        self.reliable = successor.reliable;
    }

    fn hand_over_to(&mut self, successor: Self) {
        let old = mem::replace(self, successor);
        let arrived = mem::replace(&mut self.events, old.events);
        self.unread = old.unread;
        // So that no request's number is used twice.
        self.requests = old.requests;
        self.resumption = Resumption::Steady;
        self.report_differences(&old.entities);
        self.emit(ClientEvent::Resumed, 1);
        for (event, weight, _) in arrived {
            match &event {
                ClientEvent::Call(call) if !self.entities.contains_key(&call.entity) => {}
                ClientEvent::Call(_) | ClientEvent::Message(_) => self.emit(event, weight),
                _ => {}
            }
        }
    }
}

impl Ticket {
    /// The pause after this many dials: from half of its full length to all of it, so that the
    /// players of a server that has stopped do not all come back at once.
    fn pause(&self, dials: u32) -> Duration {
        let full = FIRST_PAUSE.saturating_mul(1 << dials.min(16)).min(MAX_PAUSE);
        // The client has no randomness of its own. Its timing gives away no more than this byte.
        full * (256 + u32::from(self.token[0])) / 512
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ticket").field("room", &self.room).finish_non_exhaustive()
    }
}

/// A server that is shutting down may be making way for the one that will take the ticket.
fn is_worth_another_try(reason: &DisconnectReason) -> bool {
    reason.is_interruption()
        || matches!(reason, DisconnectReason::ServerFull | DisconnectReason::ShutDown)
}
