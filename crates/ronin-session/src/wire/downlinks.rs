//! What the lobby and the battle server both do with their connections.
//!
//! On top of core's table, this decodes envelopes, holds each peer to its rate, answers pings and
//! queues what is sent. The server sees only the messages that concern it, and later takes the
//! connections that have ended from a queue.

use alloc::collections::VecDeque;
use core::net::SocketAddr;
use core::time::Duration;

use bytes::Bytes;
use tickwire_core::connections::{Config, Key, Notice, Table};
use tickwire_core::{Delivery, Input, Instant, Link, Peer, Transmit};

use super::outbox::Unsent;
use super::{Body, decode, encode, goodbye, schema};
use crate::{DisconnectReason, Reason};

/// A server's connections, as envelopes in and out. It answers pings and takes goodbyes.
#[derive(Clone, Debug)]
pub(crate) struct Downlinks {
    pub(crate) now: Instant,
    table: Table<Downlink>,
    /// Connections that are over. The server takes them between its steps, so that a send which
    /// ends one never changes its tables under it.
    ended: VecDeque<(Peer, DisconnectReason)>,
}

#[derive(Clone, Debug, Default)]
struct Downlink {
    /// Until it has, the server sends it nothing.
    has_introduced_itself: bool,
    unsent: Unsent,
}

pub(crate) enum DownlinkEvent {
    Opened(Peer, Link),
    Message(Peer, Body),
    Timeout,
}

impl Downlinks {
    /// A closing peer that blocks before all is sent is aborted at once.
    pub(crate) fn new(limits: Config) -> Self {
        let table = Table::new(limits.linger(Duration::ZERO));
        Self { now: Instant::ZERO, table, ended: VecDeque::new() }
    }

    /// Answer `Opened` with `open`.
    pub(crate) fn handle(&mut self, now: Instant, input: Input<'_>) -> Option<DownlinkEvent> {
        self.now = self.now.max(now);
        match self.table.handle(self.now, input)? {
            Notice::Opened(peer, link) => Some(DownlinkEvent::Opened(peer, link)),
            Notice::Data(key, bytes) => {
                Some(DownlinkEvent::Message(self.table[key].peer(), self.receive(key, &bytes)?))
            }
            Notice::Closed(key, cause) => {
                self.end(self.table[key].peer(), DisconnectReason::Transport(cause));
                self.table.remove(key);
                None
            }
            Notice::Timeout => {
                while let Some((key, _)) = self.table.pop_expired(self.now) {
                    self.close(self.table[key].peer(), Reason::TimedOut);
                }
                Some(DownlinkEvent::Timeout)
            }
            _ => None,
        }
    }

    /// Takes a new connection if the server and the limits have room, and says whether it did. One
    /// that is turned away is closed, and never reported as ended.
    pub(crate) fn open(&mut self, peer: Peer, link: Link, has_room: bool) -> bool {
        let (key, refusal) = self.table.open(self.now, peer, link, Downlink::default());
        let is_taken = has_room && refusal.is_none();
        if !is_taken {
            self.table.close(self.now, key);
        }
        is_taken
    }

    /// It has sent its first message, and may now be told why it is closed.
    pub(crate) fn introduce(&mut self, peer: Peer) {
        if let Some(key) = self.live(peer) {
            self.table[key].state.has_introduced_itself = true;
        }
    }

    /// From now on only silence times it out.
    pub(crate) fn establish(&mut self, peer: Peer) {
        if let Some(key) = self.live(peer) {
            self.table.admit(self.now, key);
        }
    }

    pub(crate) fn address(&self, peer: Peer) -> Option<SocketAddr> {
        Some(self.table[self.table.key(peer)?].link().address())
    }

    /// A peer whose queue is full is closed.
    pub(crate) fn send(&mut self, peer: Peer, body: Body) {
        self.send_encoded(peer, encode(body));
    }

    pub(crate) fn send_encoded(&mut self, peer: Peer, message: Bytes) {
        let Some(key) = self.live(peer) else { return };
        let connection = &mut self.table[key];
        if connection.state.unsent.push(message).is_err() {
            self.end(peer, DisconnectReason::Local(Reason::TooSlow));
        } else if !connection.is_blocked() {
            self.table.wake(key);
        }
    }

    /// Says why, and closes.
    pub(crate) fn close(&mut self, peer: Peer, reason: Reason) {
        if self.live(peer).is_some_and(|key| self.table[key].state.has_introduced_itself) {
            self.send(peer, goodbye(reason));
        }
        self.end(peer, DisconnectReason::Local(reason));
    }

    /// As `close`, without a word.
    pub(crate) fn end(&mut self, peer: Peer, reason: DisconnectReason) {
        if self.table.key(peer).is_some_and(|key| self.table.close(self.now, key)) {
            self.ended.push_back((peer, reason));
        }
    }

    /// Closes every connection, and turns later ones away.
    pub(crate) fn shut_down(&mut self) {
        for key in self.table.shut_down() {
            self.close(self.table[key].peer(), Reason::ShuttingDown);
        }
    }

    pub(crate) fn is_shut_down(&self) -> bool {
        self.table.is_shut_down()
    }

    pub(crate) fn poll_ended(&mut self) -> Option<(Peer, DisconnectReason)> {
        self.ended.pop_front()
    }

    pub(crate) fn poll_transmit(&mut self) -> Option<Transmit> {
        loop {
            let key = self.table.first_awake()?;
            if let Some(transmit) = self.transmit_for(key) {
                return Some(transmit);
            }
            self.table.rest_first();
        }
    }

    pub(crate) fn poll_transmit_to(&mut self, peer: Peer) -> Option<Transmit> {
        self.transmit_for(self.table.key(peer)?)
    }

    pub(crate) fn poll_timeout(&self, has_events: bool) -> Option<Instant> {
        if has_events { Some(Instant::ZERO) } else { self.table.poll_timeout(Instant::ZERO) }
    }

    fn live(&self, peer: Peer) -> Option<Key> {
        self.table.key(peer).filter(|&key| !self.table[key].is_closing())
    }

    fn transmit_for(&mut self, key: Key) -> Option<Transmit> {
        let connection = &mut self.table[key];
        if !connection.is_blocked()
            && let Some(message) = connection.state.unsent.pop()
        {
            return Some(Transmit::send_shared(connection.peer(), Delivery::Reliable, message));
        }
        let is_flushed = connection.state.unsent.is_empty();
        self.table.poll_close(self.now, key, is_flushed)
    }

    fn receive(&mut self, key: Key, bytes: &[u8]) -> Option<Body> {
        let peer = self.table[key].peer();
        if !self.table.allow(self.now, key, 1) {
            self.close(peer, Reason::Flooding);
            return None;
        }
        match decode(bytes).transpose()? {
            Err(reason) => self.close(peer, reason),
            Ok(Body::Disconnect(it)) => {
                self.end(peer, DisconnectReason::Remote(Reason::from_number(it.reason)));
            }
            Ok(Body::Ping(schema::Ping { echo })) if self.table[key].is_admitted() => {
                self.send(peer, Body::Pong(schema::Pong { echo }));
            }
            Ok(body) => return Some(body),
        }
        None
    }
}
