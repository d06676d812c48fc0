//! The client as a machine: what its host hands it, its deadlines, and how its connection ends.
//!
//! The client takes the first connection that opens, and ignores other peers. One deadline serves
//! in turn for the handshake, for silence and for the goodbye. Each ending goes through `end`,
//! which first tries to suspend the session for a resume. Failing that, the last event is raised,
//! and a goodbye, if one is owed, goes out before the close. A connection that stays blocked until
//! the deadline is aborted.

use core::mem;

use bytes::BytesMut;
use tickwire_core::session::{Ending, SessionClient};
use tickwire_core::{Delivery, Input, Instant, Machine, Peer, Transmit, Transport};

use super::{Client, ClientEvent, ClientState};
use crate::flow::datagram_len;
use crate::outbox::{LINGER, Outbox};
use crate::wire::Packet;
use crate::{ClientId, DisconnectReason};

impl SessionClient for Client {
    fn is_member(&self) -> bool {
        matches!(self.state, ClientState::Connected | ClientState::Suspended)
    }

    fn disconnect(&mut self, now: Instant) {
        Client::disconnect(self, now);
    }

    fn ended(event: &ClientEvent) -> Option<Ending> {
        if let ClientEvent::Disconnected { reason } = event { Some(reason.ending()) } else { None }
    }
}

impl Machine for Client {
    type Event = ClientEvent;

    fn transport(&self) -> Transport {
        Transport::Messages
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.advance(now);
        if self.state == ClientState::Suspended {
            return self.handle_suspended(input);
        }
        let (own, is_over) = (self.peer, self.state == ClientState::Disconnected);
        match input {
            Input::Opened(peer, link) if own.is_none() => {
                self.peer = Some(peer);
                self.is_open = true;
                self.datagram_len = datagram_len(link);
            }
            Input::Timeout if !is_over => self.on_timeout(),
            Input::Data(peer, bytes) if own == Some(peer) && !is_over => {
                self.stats.bytes_received += bytes.len() as u64;
                if let Err(reason) = self.receive(&bytes) {
                    self.end(reason, true);
                }
            }
            Input::LinkChanged(peer, link) if own == Some(peer) => {
                self.datagram_len = datagram_len(link);
            }
            Input::LinkStats(peer, link) if own == Some(peer) => self.stats.link = Some(link),
            Input::Blocked(peer) if own == Some(peer) => {
                self.is_blocked = true;
                self.is_behind = true;
            }
            Input::Writable(peer) if own == Some(peer) => self.is_blocked = false,
            Input::Closed(peer, cause) if own.is_none_or(|own| own == peer) => {
                self.is_open = false;
                self.end(DisconnectReason::Transport(cause), false);
            }
            _ => {}
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.advance(now);
        if self.state == ClientState::Suspended {
            return self.transmit_suspended(buf);
        }
        let peer = self.peer.filter(|_| self.is_open)?;
        if self.state == ClientState::Disconnected {
            return self.finish(peer, buf);
        } else if self.is_blocked {
            return None;
        }
        let start = buf.len();
        let delivery = self.next_message(buf)?;
        self.stats.bytes_sent += (buf.len() - start) as u64;
        Some(Transmit::send(peer, delivery))
    }

    fn poll_event(&mut self) -> Option<ClientEvent> {
        self.next_event_at().filter(|&at| at <= self.now)?;
        let (event, weight, _) = self.events.pop_front()?;
        self.unread -= weight;
        Some(event)
    }

    fn poll_timeout(&self) -> Option<Instant> {
        let deadline = match self.state {
            ClientState::Suspended => self.suspended_deadline(),
            _ => self.deadline_besides_events(),
        };
        Instant::earliest([self.next_event_at(), deadline])
    }
}

impl Client {
    pub(super) fn end(&mut self, reason: DisconnectReason, says_goodbye: bool) {
        if self.suspend(&reason) {
            return;
        }
        self.stop_resuming();
        if mem::replace(&mut self.state, ClientState::Disconnected) == ClientState::Disconnected {
            return;
        }
        match Packet::goodbye(&reason).filter(|_| says_goodbye && self.is_open) {
            Some(goodbye) => self.reliable.push(&goodbye),
            None => self.reliable = Outbox::default(),
        }
        self.deadline = self.now + LINGER;
        self.abandon_requests();
        self.emit(ClientEvent::Disconnected { reason }, 1);
    }

    pub(super) fn abandon_requests(&mut self) {
        while let Some(reply) = self.requests.pop_abandoned(ClientId::SERVER) {
            self.emit(ClientEvent::Reply(reply), 1);
        }
    }

    fn on_timeout(&mut self) {
        while let Some(reply) = self.requests.pop_timed_out(self.now) {
            self.emit(ClientEvent::Reply(reply), 1);
        }
        match self.state {
            _ if self.now < self.deadline => {}
            ClientState::Connecting => self.end(DisconnectReason::HandshakeTimeout, true),
            _ => self.end(DisconnectReason::IdleTimeout, true),
        }
    }

    pub(super) fn deadline_besides_events(&self) -> Option<Instant> {
        let is_idle =
            self.reliable.is_empty() && self.unreliable_calls.is_empty() && self.unsent.is_empty();
        if self.can_transmit() && !is_idle {
            return Some(self.now);
        } else if self.state == ClientState::Disconnected {
            let must_wait = self.is_blocked && !self.reliable.is_empty();
            return self.is_open.then_some(if must_wait { self.deadline } else { self.now });
        }
        let sending = self.session.as_ref().filter(|_| self.can_transmit());
        Instant::earliest([
            Some(self.deadline),
            self.requests.poll_timeout(),
            sending.and_then(|_| self.inputs_due()),
            sending.and_then(|_| self.ack_due()),
            sending.map(|session| session.clock.next_ping),
            sending.filter(|_| !self.moving.is_empty()).map(|_| self.ticks.deadline()),
        ])
    }

    pub(super) fn can_transmit(&self) -> bool {
        self.is_open && !self.is_blocked
    }

    /// Once the session is over: its last reliable messages, and then the close.
    fn finish(&mut self, peer: Peer, buf: &mut BytesMut) -> Option<Transmit> {
        if !self.is_blocked && self.reliable.pop(buf) {
            return Some(Transmit::send(peer, Delivery::Reliable));
        }
        let last = if self.reliable.is_empty() {
            Transmit::close(peer)
        } else if self.deadline <= self.now {
            Transmit::abort(peer)
        } else {
            return None;
        };
        self.is_open = false;
        Some(last)
    }
}
