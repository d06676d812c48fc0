//! The asking side of discovery.
//!
//! A request or its answer may be lost, so the seeker repeats one request until its deadline.
//! Servers then answer several times. Each is reported once, and its latest answer is kept.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::string::String;
use core::net::SocketAddr;
use core::time::Duration;

use arena_packets::{DISCOVERY_REQUEST_LEN, Packet};
use bytes::BytesMut;
use tickwire_core::{Delivery, Input, Instant, Machine, Peer, Transmit, Transport};

use super::{MAX_QUEUED, Status};
use crate::PeerError;
use crate::values::phase_from_wire;

/// Further servers are left out.
const MAX_SERVERS: usize = 1_024;

/// One search for servers: it asks a few times, and collects the answers until a deadline.
#[derive(Clone, Debug)]
pub struct Seeker {
    to: Peer,
    nonce: u32,
    retry: Duration,
    now: Instant,
    /// `None` once the search is over.
    deadline: Option<Instant>,
    ask_at: Instant,
    is_blocked: bool,
    servers: BTreeMap<SocketAddr, FoundServer>,
    events: VecDeque<SeekerEvent>,
}

/// The settings of a [`Seeker`].
#[derive(Clone, Debug)]
#[must_use]
pub struct SeekerConfig {
    timeout: Duration,
    retry: Duration,
}

/// A server that answered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FoundServer {
    /// Where its game is: the address that answered, with the port that it gave.
    pub address: SocketAddr,
    /// The server's own text: escape it before showing it.
    pub name: String,
    /// The SHA-256 of its certificate.
    pub fingerprint: [u8; 32],
    /// Its players and phase.
    pub status: Status,
}

/// What a [`Seeker`] reports.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SeekerEvent {
    /// A server answered for the first time.
    Found(FoundServer),
    /// A datagram from this peer was no answer.
    Error(Peer, PeerError),
    /// The deadline has come. This is the last event.
    Finished,
}

impl Default for SeekerConfig {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(1), retry: Duration::from_millis(250) }
    }
}

impl SeekerConfig {
    /// How long to collect answers. Default 1 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// How often to ask. Default 250 ms, and at least 1 ms.
    pub fn retry(self, interval: Duration) -> Self {
        Self { retry: interval.max(Duration::from_millis(1)), ..self }
    }
}

impl Seeker {
    /// Starts to ask at `to`. Answers that do not echo `nonce` are ignored, so draw it at random.
    pub fn new(now: Instant, config: SeekerConfig, to: SocketAddr, nonce: u32) -> Self {
        Self {
            to: to.into(),
            nonce,
            retry: config.retry,
            now,
            deadline: Some(now + config.timeout),
            ask_at: now,
            is_blocked: false,
            servers: BTreeMap::new(),
            events: VecDeque::new(),
        }
    }

    /// The latest answer of each server, in order of address.
    pub fn servers(&self) -> impl ExactSizeIterator<Item = &FoundServer> {
        self.servers.values()
    }

    fn receive(&mut self, mut address: SocketAddr, bytes: &[u8]) -> Result<(), PeerError> {
        let packet = Packet::decode(bytes)?;
        let Packet::DiscoveryResponse { nonce, port, players, capacity, phase, fingerprint, name } =
            packet
        else {
            return Err(PeerError::Unexpected(packet.packet_type()));
        };
        let phase = phase_from_wire(phase).ok_or(PeerError::UnknownPhase(phase.0))?;
        address.set_port(port);
        let is_new = !self.servers.contains_key(&address);
        if nonce == self.nonce && (!is_new || self.servers.len() < MAX_SERVERS) {
            let status = Status { players, capacity, phase };
            let server = FoundServer { address, name: name.into(), fingerprint, status };
            self.events.extend(is_new.then(|| SeekerEvent::Found(server.clone())));
            self.servers.insert(address, server);
        }
        Ok(())
    }
}

impl Machine for Seeker {
    type Event = SeekerEvent;

    fn transport(&self) -> Transport {
        Transport::Datagrams
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.now = self.now.max(now);
        let Some(deadline) = self.deadline else { return };
        match input {
            Input::Data(peer, bytes) => {
                if let Some(Err(error)) = peer.address().map(|from| self.receive(from, &bytes))
                    && self.events.len() < MAX_QUEUED
                {
                    self.events.push_back(SeekerEvent::Error(peer, error));
                }
            }
            Input::Blocked(peer) if peer == self.to => self.is_blocked = true,
            Input::Writable(peer) if peer == self.to => self.is_blocked = false,
            Input::Timeout if deadline <= self.now => {
                self.deadline = None;
                self.events.push_back(SeekerEvent::Finished);
            }
            _ => {}
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.now = self.now.max(now);
        self.deadline.filter(|_| !self.is_blocked && self.ask_at <= self.now)?;
        self.ask_at = self.now + self.retry;
        let padding = DISCOVERY_REQUEST_LEN as u16 - 5;
        let request = Packet::DiscoveryRequest { nonce: self.nonce, padding };
        request.encode(buf).expect("the padding is the least allowed");
        Some(Transmit::send(self.to, Delivery::Unreliable))
    }

    fn poll_event(&mut self) -> Option<SeekerEvent> {
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        if !self.events.is_empty() {
            return Some(self.now);
        }
        Instant::earliest([Some(self.deadline?), (!self.is_blocked).then_some(self.ask_at)])
    }
}
