use alloc::collections::{BTreeMap, VecDeque};
use core::time::Duration;

use bytes::Bytes;
use tickwire_core::{Input, Instant, Peer, Rate, RateLimiter, Timers, Transmit};

use super::outbox::Outbox;
use super::{Body, decode, encode, goodbye, schema};
use crate::{DisconnectReason, Reason};

/// A server's connections: their deadlines, their rates, their pings and their ends.
#[derive(Clone, Debug)]
pub(crate) struct Downlinks {
    pub(crate) now: Instant,
    links: BTreeMap<Peer, Downlink>,
    outbox: Outbox,
    deadlines: Timers<Peer>,
    idle_timeout: Duration,
    message_rate: Rate,
    /// Connections that are over. The server takes them between its steps, so that a send which
    /// ends one never changes its tables under it.
    ended: VecDeque<(Peer, DisconnectReason)>,
}

#[derive(Clone, Debug, Default)]
struct Downlink {
    /// Until it has, the server sends it nothing.
    has_introduced_itself: bool,
    /// Absent during the handshake, whose deadline no message moves.
    last_heard: Option<Instant>,
    limiter: RateLimiter,
}

pub(crate) enum News {
    Opened(Peer, core::net::SocketAddr),
    Moved(Peer, core::net::SocketAddr),
    Message(Peer, Body),
    Timeout,
}

impl Downlinks {
    pub(crate) fn new(idle_timeout: Duration, message_rate: Rate) -> Self {
        Self {
            now: Instant::ZERO,
            links: BTreeMap::new(),
            outbox: Outbox::default(),
            deadlines: Timers::default(),
            idle_timeout,
            message_rate,
            ended: VecDeque::new(),
        }
    }

    /// Answer `Opened` with `admit` or `turn_away`.
    pub(crate) fn handle(&mut self, now: Instant, input: Input<'_>) -> Option<News> {
        self.now = self.now.max(now);
        self.outbox.observe(&input);
        match input {
            Input::Opened(peer, link) => return Some(News::Opened(peer, link.address())),
            Input::LinkChanged(peer, link) => return Some(News::Moved(peer, link.address())),
            Input::Data(peer, bytes) => {
                return Some(News::Message(peer, self.receive(peer, &bytes)?));
            }
            Input::Closed(peer, cause) => self.end(peer, DisconnectReason::Transport(cause)),
            Input::Timeout => {
                self.fire_timers();
                return Some(News::Timeout);
            }
            _ => {}
        }
        None
    }

    pub(crate) fn admit(&mut self, peer: Peer, handshake_timeout: Duration) {
        self.outbox.open(peer);
        self.links.insert(peer, Downlink::default());
        self.deadlines.set(peer, self.now + handshake_timeout);
    }

    /// Closes a new connection, which is never reported as ended.
    pub(crate) fn turn_away(&mut self, peer: Peer) {
        self.outbox.open(peer);
        self.outbox.close(peer);
    }

    /// It has sent its first message, and may now be told why it is closed.
    pub(crate) fn introduce(&mut self, peer: Peer) {
        self.links.entry(peer).and_modify(|link| link.has_introduced_itself = true);
    }

    /// From now on only silence times it out.
    pub(crate) fn establish(&mut self, peer: Peer) {
        if let Some(link) = self.links.get_mut(&peer) {
            link.last_heard = Some(self.now);
            self.deadlines.set(peer, self.now + self.idle_timeout);
        }
    }

    /// A peer whose queue is full is closed.
    pub(crate) fn send(&mut self, peer: Peer, body: Body) {
        self.send_encoded(peer, encode(body));
    }

    pub(crate) fn send_encoded(&mut self, peer: Peer, message: Bytes) {
        if self.links.contains_key(&peer) && self.outbox.send(peer, message).is_err() {
            self.end(peer, DisconnectReason::Local(Reason::TooSlow));
        }
    }

    /// Says why, and closes.
    pub(crate) fn close(&mut self, peer: Peer, reason: Reason) {
        if self.links.get(&peer).is_some_and(|link| link.has_introduced_itself) {
            self.send(peer, goodbye(reason));
        }
        self.end(peer, DisconnectReason::Local(reason));
    }

    /// As `close`, without a word.
    pub(crate) fn end(&mut self, peer: Peer, reason: DisconnectReason) {
        if self.links.remove(&peer).is_some() {
            self.deadlines.clear(peer);
            self.outbox.close(peer);
            self.ended.push_back((peer, reason));
        }
    }

    pub(crate) fn poll_ended(&mut self) -> Option<(Peer, DisconnectReason)> {
        self.ended.pop_front()
    }

    pub(crate) fn poll_transmit(&mut self) -> Option<Transmit> {
        self.outbox.poll()
    }

    pub(crate) fn poll_transmit_to(&mut self, peer: Peer) -> Option<Transmit> {
        self.outbox.poll_for(peer)
    }

    pub(crate) fn poll_timeout(&self, has_events: bool) -> Option<Instant> {
        (has_events || self.outbox.has_output())
            .then_some(Instant::ZERO)
            .or(self.deadlines.earliest())
    }

    fn receive(&mut self, peer: Peer, bytes: &[u8]) -> Option<Body> {
        let link = self.links.get_mut(&peer)?;
        link.last_heard = link.last_heard.map(|_| self.now);
        let is_established = link.last_heard.is_some();
        let is_allowed = link.limiter.allow(self.now, self.message_rate);
        match if is_allowed { decode(bytes).transpose()? } else { Err(Reason::Flooding) } {
            Err(reason) => self.close(peer, reason),
            Ok(Body::Disconnect(it)) => {
                self.end(peer, DisconnectReason::Remote(Reason::from_number(it.reason)));
            }
            Ok(Body::Ping(schema::Ping { echo })) if is_established => {
                self.send(peer, Body::Pong(schema::Pong { echo }));
            }
            Ok(body) => return Some(body),
        }
        None
    }

    fn fire_timers(&mut self) {
        while let Some(peer) = self.deadlines.pop_due(self.now) {
            let last_heard = self.links.get(&peer).and_then(|link| link.last_heard);
            match last_heard.map(|heard| heard + self.idle_timeout) {
                Some(deadline) if deadline > self.now => self.deadlines.set(peer, deadline),
                _ => self.close(peer, Reason::TimedOut),
            }
        }
    }
}
