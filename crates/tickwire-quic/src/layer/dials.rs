//! Dialling a host that may have several addresses.
//!
//! The addresses are raced as in RFC 8305. Each attempt starts 250 ms after the one before, or as
//! soon as that has failed. The first handshake to finish wins, and the other attempts are aborted.
//! The node hears of the winner alone, or of one failure once every attempt has failed.

use std::collections::VecDeque;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use quinn_proto::Side;
use tickwire_core::{CloseCause, Endpoint, Input, Instant, NodeInput, Peer};

use super::sockets::{Attempt, Socket};
use super::{Layer, Origin, Timer};
use crate::SocketId;
use crate::congestion::Gate;
use crate::connection::{Connection, transport_config};
use crate::{ClientConfig, Fingerprint};

const HEAD_START: Duration = Duration::from_millis(250);

pub(super) struct Dial {
    pub(super) endpoint: Endpoint,
    config: ClientConfig,
    /// The listener's socket, for a dial from it. Other attempts each get one of their own.
    shared_socket: Option<SocketId>,
    untried: VecDeque<SocketAddr>,
    running: usize,
    /// The most telling failure so far.
    cause: Option<CloseCause>,
}

impl Layer {
    /// As [`Request::Dial`](tickwire_core::Request::Dial), for a host with several addresses. They
    /// are tried in order, 250 ms apart, and the first to answer is kept.
    pub fn dial(&mut self, now: Instant, endpoint: Endpoint, addresses: &[SocketAddr]) {
        self.advance(now);
        if let Some(config) = self.client_config(endpoint) {
            self.start_dial(endpoint, config, None, addresses);
        }
    }

    pub(super) fn dial_from(
        &mut self,
        endpoint: Endpoint,
        listener: Endpoint,
        address: SocketAddr,
        fingerprint: Option<[u8; 32]>,
    ) {
        let Some(mut config) = self.client_config(endpoint) else { return };
        if let Some(fingerprint) = fingerprint {
            config = config.repinned(Fingerprint(fingerprint));
        }
        match self.listening(listener) {
            Some(socket) => self.start_dial(endpoint, config, Some(socket), &[address]),
            None => {
                self.cannot(endpoint, CloseCause::AddressUnavailable, "no listener to dial from")
            }
        }
    }

    pub(super) fn try_next_address(&mut self, number: u64) {
        let Some(dial) = self.dials.get_mut(&number) else { return };
        let Some(address) = dial.untried.pop_front() else {
            if dial.running == 0 {
                let cause = dial.cause.unwrap_or(CloseCause::Unreachable);
                let failure = Input::Closed(Peer::connection(number), cause);
                self.notices.push_back(NodeInput::Endpoint(dial.endpoint, failure));
                self.end_dial(number);
            }
            return;
        };
        dial.running += 1;
        if !dial.untried.is_empty() {
            self.timers.set(Timer::Dial(number), self.now + HEAD_START);
        }
        let attempt = Attempt { dial: number, address };
        let id = dial.shared_socket.or_else(|| self.open_socket(any_port(address), None));
        match id.and_then(|id| Some((id, self.sockets.get_mut(&id)?))) {
            Some((_, socket)) if socket.quinn.is_none() => socket.attempts.push(attempt),
            Some((id, _)) => self.connect(id, attempt),
            None => self.fail_attempt(number, CloseCause::AddressUnavailable),
        }
    }

    /// Starts an attempt's handshake, now that its socket is bound.
    pub(super) fn connect(&mut self, id: SocketId, attempt: Attempt) {
        let (Some(dial), Some(socket)) = (self.dials.get(&attempt.dial), self.sockets.get_mut(&id))
        else {
            return;
        };
        let gate = Gate::new(self.clock, self.now);
        let quinn_now = self.clock.for_quinn(self.now);
        let Some((handle, quic)) = socket.connect(quinn_now, &dial.config, &gate, attempt.address)
        else {
            return self.fail_attempt(attempt.dial, CloseCause::Unreachable);
        };
        socket.users += 1;
        let connection =
            Connection::new(self.clock, self.now, quic, gate, id, dial.config.max_message_len);
        self.add(connection, handle, dial.endpoint, Origin::Dialled(attempt.dial));
    }

    pub(super) fn end_attempt(&mut self, dial: u64, outcome: Result<(), CloseCause>) {
        match outcome {
            Ok(()) => {
                self.end_dial(dial);
                let is_rival = |origin| matches!(origin, Some(Origin::Dialled(it)) if it == dial);
                self.close_connections(|entry| is_rival(entry.origin), Connection::abort);
            }
            Err(cause) => self.fail_attempt(dial, cause),
        }
    }

    pub(super) fn fail_attempt(&mut self, number: u64, cause: CloseCause) {
        let Some(dial) = self.dials.get_mut(&number) else { return };
        dial.running -= 1;
        let is_answer = |cause| {
            matches!(cause, CloseCause::Untrusted | CloseCause::WrongProtocol | CloseCause::Refused)
        };
        if dial.cause.is_none_or(|old| is_answer(cause) && !is_answer(old)) {
            dial.cause = Some(cause);
        }
        self.try_next_address(number);
    }

    fn client_config(&mut self, endpoint: Endpoint) -> Option<ClientConfig> {
        let config = self.clients.get(&endpoint).cloned();
        if config.is_none() {
            self.cannot(endpoint, CloseCause::Other, "cannot dial with no QUIC client config");
        }
        config
    }

    fn start_dial(
        &mut self,
        endpoint: Endpoint,
        config: ClientConfig,
        shared_socket: Option<SocketId>,
        addresses: &[SocketAddr],
    ) {
        let number = self.take_number();
        let untried = addresses.iter().copied().collect();
        let dial = Dial { endpoint, config, shared_socket, untried, running: 0, cause: None };
        self.dials.insert(number, dial);
        self.try_next_address(number);
    }

    fn end_dial(&mut self, number: u64) {
        self.dials.remove(&number);
        self.timers.clear(Timer::Dial(number));
    }
}

impl Socket {
    fn connect(
        &mut self,
        now: std::time::Instant,
        config: &ClientConfig,
        gate: &Gate,
        address: SocketAddr,
    ) -> Option<(quinn_proto::ConnectionHandle, quinn_proto::Connection)> {
        let address = self.spelling_of(address);
        if address.is_ipv6() != self.local.is_ipv6() {
            return None;
        }
        let mut own_config = config.quinn().ok()?;
        own_config.transport_config(transport_config(Side::Client, gate).into());
        let connected = self.quinn.as_mut()?.connect(now, own_config, address, &config.server_name);
        connected.inspect_err(|error| tracing::debug!(%error, %address, "cannot dial")).ok()
    }
}

/// A free local port from which `remote` can be reached.
fn any_port(remote: SocketAddr) -> SocketAddr {
    match remote {
        SocketAddr::V4(_) => (Ipv4Addr::UNSPECIFIED, 0).into(),
        SocketAddr::V6(_) => (Ipv6Addr::UNSPECIFIED, 0).into(),
    }
}
