//! One QUIC connection, as a carrier of messages.
//!
//! quinn does the protocol. This file follows the connection from its handshake to its end, and
//! turns what happens into the machine's inputs. `send.rs` decides when packets leave, `outgoing.rs`
//! what is in them, and `incoming.rs` puts the peer's messages together. `streams.rs` says which
//! stream is which, with the help of `webtransport.rs` if the peer is a browser.

mod incoming;
mod large;
mod meter;
mod outgoing;
mod read;
mod send;
mod settings;
mod streams;
mod webtransport;

use std::mem;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use quinn_proto::{ConnectionEvent, Event, VarInt};
use tickwire_core::{CloseCause, Input, Instant, Link, Peer};

use self::incoming::Incoming;
use self::meter::Meter;
use self::outgoing::Outgoing;
use self::send::Schedule;
pub(crate) use self::settings::transport_config;
use self::settings::{ABORTED, FINISHED, cause_of};
#[cfg(feature = "webtransport")]
pub(crate) use self::webtransport::H3;
use self::webtransport::{H3_NO_ERROR, H3_REQUEST_CANCELLED, Session};
use crate::SocketId;
use crate::browsers::Door;
use crate::clock::Clock;
use crate::congestion::Gate;
use crate::packets::Packets;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// A peer that keeps talking is never idle. If it acknowledges nothing, quinn's record of our
/// packets would grow without end.
const ACKNOWLEDGEMENT_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a close waits for the peer to take the last bytes.
const LINGER: Duration = Duration::from_secs(2);

pub(crate) struct Connection {
    pub(crate) quic: quinn_proto::Connection,
    pub(crate) socket: SocketId,
    clock: Clock,
    phase: Phase,
    has_opened: bool,
    /// Whether the peer has stopped reading the reliable stream.
    is_unheard: bool,
    /// How a browser would be met, until the handshake tells whether the peer is one.
    door: Option<Arc<Door>>,
    session: Option<Box<Session>>,
    gate: Gate,
    incoming: Incoming,
    outgoing: Outgoing,
    schedule: Schedule,
    meter: Meter,
    /// Where the peer has shown that it receives. One forged packet can change quinn's own idea.
    proven_address: SocketAddr,
    /// Where quinn sends.
    current_address: SocketAddr,
    /// As the machine was last told.
    link: Option<Link>,
    /// Why it ended, until the machine is told. That comes after the last message.
    cause: Option<CloseCause>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Handshake {
        deadline: Instant,
    },
    Open,
    /// The machine has let go. What it sent is delivered, and then the connection is closed.
    Closing {
        deadline: Instant,
        is_delivered: bool,
    },
    /// Kept for a moment, to repeat the close to a peer that missed it.
    Closed {
        deadline: Instant,
    },
    Gone,
}

impl Connection {
    /// `gate` is the one that `quic` was set up with.
    pub(crate) fn new(
        clock: Clock,
        now: Instant,
        quic: quinn_proto::Connection,
        gate: Gate,
        socket: SocketId,
        max_message_len: usize,
    ) -> Self {
        Self {
            proven_address: quic.remote_address(),
            current_address: quic.remote_address(),
            quic,
            socket,
            clock,
            phase: Phase::Handshake { deadline: now + HANDSHAKE_TIMEOUT },
            has_opened: false,
            is_unheard: false,
            door: None,
            session: None,
            gate,
            incoming: Incoming::new(max_message_len),
            outgoing: Outgoing::default(),
            schedule: Schedule::default(),
            meter: Meter::new(now),
            link: None,
            cause: None,
        }
    }

    pub(crate) fn with_door(self, door: Option<Arc<Door>>) -> Self {
        Self { door, ..self }
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.proven_address
    }

    /// How the handshake ended, if it has. Ask until it answers, and before the first input.
    pub(crate) fn handshake(&mut self) -> Option<Result<(), CloseCause>> {
        match self.phase {
            Phase::Handshake { .. } => None,
            _ if self.has_opened => Some(Ok(())),
            _ => Some(Err(self.cause.take().unwrap_or(CloseCause::Other))),
        }
    }

    /// Whether it can be dropped.
    pub(crate) fn is_over(&self) -> bool {
        self.phase == Phase::Gone && self.cause.is_none()
    }

    pub(crate) fn receive(&mut self, now: Instant, packet: ConnectionEvent) {
        self.quic.handle_event(packet);
        self.schedule.on_received(now);
        self.take_events(now);
    }

    pub(crate) fn handle_timeout(
        &mut self,
        now: Instant,
        stall_timeout: Duration,
        packets: &mut Packets,
    ) {
        // quinn keeps its loss timer across a change of path, and asserts when that fires with
        // nothing in flight.
        if self.schedule.is_path_new() {
            self.flush(now, packets);
        }
        self.quic.handle_timeout(self.clock.for_quinn(now));
        // If the peer went away and came back, quinn may fall back on an older path to the same address.
        if self.gate.lock().is_path_unproven {
            self.ping_new_path();
        }
        self.take_events(now);
        let has_stalled = self.stall_deadline(stall_timeout).is_some_and(|at| at <= now);
        match self.phase {
            Phase::Handshake { deadline } if deadline <= now => {
                self.fail(now, CloseCause::TimedOut);
                // Nobody has answered, so nobody needs to hear the close again.
                self.phase = Phase::Closed { deadline: now };
            }
            Phase::Open if has_stalled => self.fail(now, CloseCause::TimedOut),
            Phase::Closing { deadline, .. } if deadline <= now => self.end(now, FINISHED),
            _ => {}
        }
    }

    /// The next thing to tell the machine, which knows this connection as `peer`.
    pub(crate) fn poll_input(&mut self, now: Instant, peer: Peer) -> Option<Input<'static>> {
        // A browser may send before its request is granted. That waits.
        if matches!(self.phase, Phase::Handshake { .. }) {
            return None;
        }
        if self.phase != Phase::Open && self.cause.is_none() {
            // Reading on keeps a peer that is still sending from being held up.
            while let Ok(Some(_)) = self.incoming.next(&mut self.quic) {}
            return None;
        }
        let link = self.current_link();
        match self.link.replace(link) {
            None => return Some(Input::Opened(peer, link)),
            Some(old) if old != link => return Some(Input::LinkChanged(peer, link)),
            Some(_) => {}
        }
        match self.incoming.next(&mut self.quic) {
            Ok(Some(message)) => return Some(Input::data(peer, message)),
            // A peer may stop reading just before it closes, so that alone is no failure.
            Ok(None) if self.is_unheard && self.outgoing.has_reliable() => {
                self.fail(now, CloseCause::Reset);
            }
            Ok(None) => {}
            // A browser resets its streams as it closes.
            Err(CloseCause::Reset) if self.cause.is_some() => {}
            Err(cause) => self.cause = Some(cause),
        }
        if let Some(cause) = self.cause {
            self.close(now);
            return Some(Input::Closed(peer, cause));
        }
        if self.meter.is_blocked() && self.has_room(now) {
            self.meter.set_blocked(now, false);
            return Some(Input::Writable(peer));
        }
        let is_due = self.meter.is_due(now);
        is_due.then(|| Input::LinkStats(peer, self.meter.report(now, &self.quic, &self.gate)))
    }

    /// Delivers what was sent, and then closes. The machine hears no more.
    pub(crate) fn close(&mut self, now: Instant) {
        self.cause = None;
        match self.phase {
            Phase::Handshake { .. } => self.abort(now),
            Phase::Open => {
                self.phase = Phase::Closing { deadline: now + LINGER, is_delivered: false };
            }
            Phase::Closing { .. } | Phase::Closed { .. } | Phase::Gone => {}
        }
    }

    /// Closes at once. The machine hears no more.
    pub(crate) fn abort(&mut self, now: Instant) {
        self.cause = None;
        self.end(now, ABORTED);
    }

    /// Closes at once, as the program ends. The peer takes it for an ordinary close.
    pub(crate) fn abandon(&mut self, now: Instant) {
        self.cause = None;
        self.end(now, FINISHED);
    }

    fn fail(&mut self, now: Instant, cause: CloseCause) {
        self.end(now, ABORTED);
        self.cause = Some(cause);
    }

    fn end(&mut self, now: Instant, code: VarInt) {
        let deadline = match self.phase {
            Phase::Closed { .. } | Phase::Gone => return,
            Phase::Closing { deadline, .. } => deadline,
            Phase::Handshake { .. } | Phase::Open => now + LINGER,
        };
        let code = match self.session {
            Some(_) if code == ABORTED => H3_REQUEST_CANCELLED,
            Some(_) => H3_NO_ERROR,
            None => code,
        };
        self.quic.close(self.clock.for_quinn(now), code, Bytes::new());
        self.outgoing = Outgoing::default();
        self.phase = Phase::Closed { deadline };
    }

    fn take_events(&mut self, now: Instant) {
        while let Some(event) = self.quic.poll() {
            match event {
                Event::Connected => self.on_connected(),
                Event::Stream(event) => self.on_stream_event(now, event),
                Event::ConnectionLost { reason } => {
                    if matches!(self.phase, Phase::Handshake { .. } | Phase::Open) {
                        self.cause = Some(cause_of(&reason));
                    }
                    self.end(now, FINISHED);
                }
                Event::HandshakeDataReady | Event::DatagramReceived | Event::DatagramsUnblocked => {
                }
            }
        }
        self.follow_address();
    }

    fn on_connected(&mut self) {
        self.session = self.door.take().and_then(|door| Session::start(&mut self.quic, door));
        if self.session.is_none() {
            return self.open();
        }
        self.incoming.is_webtransport = true;
        self.outgoing.is_webtransport = true;
    }

    fn open(&mut self) {
        if !matches!(self.phase, Phase::Handshake { .. }) {
            return;
        }
        self.phase = Phase::Open;
        self.has_opened = true;
        self.schedule.hurry();
        self.open_reliable_stream();
    }

    /// quinn moves to a new address on one packet, and moves back if its challenge gets no answer.
    /// No event tells which. But it reports acknowledgements only on a path that it has validated.
    fn follow_address(&mut self) {
        let address = self.quic.remote_address();
        if mem::replace(&mut self.current_address, address) != address {
            self.ping_new_path();
            let mut gate = self.gate.lock();
            gate.is_path_unproven = true;
            gate.pacer.on_path_changed();
        }
        if address == self.proven_address {
            return;
        }
        if self.gate.lock().is_path_unproven {
            self.quic.ping();
            self.schedule.hurry();
        } else {
            self.proven_address = address;
        }
    }

    fn current_link(&mut self) -> Link {
        let link = Link::new(self.proven_address);
        let most = self.outgoing.max_unreliable(&mut self.quic);
        most.map_or(link, |size| link.with_max_unreliable(size))
    }

    fn stall_deadline(&self, stall_timeout: Duration) -> Option<Instant> {
        let unread = self.outgoing.stalled_since.map(|since| since + stall_timeout);
        let unacknowledged = self.gate.lock().pacer.unacknowledged_since();
        Instant::earliest([unread, unacknowledged.map(|since| since + ACKNOWLEDGEMENT_TIMEOUT)])
    }
}
