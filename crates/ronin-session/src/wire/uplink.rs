use core::time::Duration;

use tickwire_core::{Input, Instant, Peer, Transmit};

use super::outbox::Outbox;
use super::{Body, PINGS_PER_IDLE_TIMEOUT, decode, encode, goodbye, schema};
use crate::{DisconnectReason, Reason, SendError};

/// A server cannot ask for pings faster than this.
const MIN_PING_INTERVAL: Duration = Duration::from_millis(50);

/// A client's one connection: its deadlines, its pings and its end.
#[derive(Clone, Debug)]
pub(crate) struct Uplink {
    pub(crate) now: Instant,
    peer: Option<Peer>,
    outbox: Outbox,
    idle_timeout: Duration,
    /// That of the handshake, then of silence. Absent once the connection is over.
    deadline: Option<Instant>,
    /// The next ping and the time between them, once the handshake is done.
    pings: Option<(Instant, Duration)>,
}

pub(crate) enum UplinkEvent {
    Opened,
    Message(Body),
    RoundTrip(Duration),
    /// Given once, unless `close` ended the connection.
    Ended(DisconnectReason),
}

impl Uplink {
    pub(crate) fn new(now: Instant, handshake_timeout: Duration, idle_timeout: Duration) -> Self {
        let deadline = Some(now + handshake_timeout);
        Self { now, peer: None, outbox: Outbox::default(), idle_timeout, deadline, pings: None }
    }

    pub(crate) fn is_over(&self) -> bool {
        self.deadline.is_none()
    }

    pub(crate) fn is_established(&self) -> bool {
        self.pings.is_some()
    }

    pub(crate) fn handle(&mut self, now: Instant, input: Input<'_>) -> Option<UplinkEvent> {
        self.now = self.now.max(now);
        self.outbox.observe(&input);
        match input {
            Input::Opened(peer, _) => {
                self.outbox.open(peer);
                if self.peer.is_none() && !self.is_over() {
                    self.peer = Some(peer);
                    return Some(UplinkEvent::Opened);
                }
                self.outbox.close(peer);
                None
            }
            _ if self.is_over() => None,
            Input::Data(peer, bytes) if self.peer == Some(peer) => self.receive(&bytes),
            Input::Closed(peer, cause) if self.peer.is_none_or(|ours| ours == peer) => {
                self.end(DisconnectReason::Transport(cause)).map(UplinkEvent::Ended)
            }
            Input::Timeout => self.fire_timers(),
            _ => None,
        }
    }

    /// Ends the handshake. Pings start at once, and come at least this often.
    pub(crate) fn establish(&mut self, interval: Duration) {
        let interval = interval.min(self.idle_timeout / PINGS_PER_IDLE_TIMEOUT);
        self.pings = Some((self.now, interval.max(MIN_PING_INTERVAL)));
        self.deadline = Some(self.now + self.idle_timeout);
    }

    pub(crate) fn send(&mut self, body: Body) -> Result<(), SendError> {
        let peer = self.peer.filter(|_| !self.is_over()).ok_or(SendError::NotLoggedIn)?;
        self.outbox.send(peer, encode(body))
    }

    /// Says why, and closes. `None` if the connection was already over.
    pub(crate) fn close(&mut self, reason: Reason) -> Option<DisconnectReason> {
        // With a full queue the close alone must tell.
        _ = self.send(goodbye(reason));
        self.end(DisconnectReason::Local(reason))
    }

    /// As `close`, without a word.
    pub(crate) fn end(&mut self, reason: DisconnectReason) -> Option<DisconnectReason> {
        self.deadline.take()?;
        self.pings = None;
        if let Some(peer) = self.peer {
            self.outbox.close(peer);
        }
        Some(reason)
    }

    pub(crate) fn poll_transmit(&mut self) -> Option<Transmit> {
        self.outbox.poll()
    }

    pub(crate) fn poll_timeout(&self, has_events: bool) -> Option<Instant> {
        let output = (has_events || self.outbox.has_output()).then_some(Instant::ZERO);
        Instant::earliest([output, self.deadline, self.pings.map(|(next, _)| next)])
    }

    fn receive(&mut self, bytes: &[u8]) -> Option<UplinkEvent> {
        if self.is_established() {
            self.deadline = Some(self.now + self.idle_timeout);
        }
        match decode(bytes).transpose()? {
            Err(reason) => self.close(reason).map(UplinkEvent::Ended),
            Ok(Body::Disconnect(it)) => self
                .end(DisconnectReason::Remote(Reason::from_number(it.reason)))
                .map(UplinkEvent::Ended),
            Ok(Body::Pong(pong)) => {
                let sent = Instant::from_micros(pong.echo);
                (sent <= self.now).then(|| UplinkEvent::RoundTrip(self.now - sent))
            }
            Ok(body) => Some(UplinkEvent::Message(body)),
        }
    }

    fn fire_timers(&mut self) -> Option<UplinkEvent> {
        if self.deadline? <= self.now {
            return self.close(Reason::TimedOut).map(UplinkEvent::Ended);
        }
        let (_, interval) = self.pings.filter(|&(next, _)| next <= self.now)?;
        self.pings = Some((self.now + interval, interval));
        // A full queue keeps the connection alive by itself.
        _ = self.send(Body::Ping(schema::Ping { echo: self.now.as_micros() }));
        None
    }
}
