use alloc::collections::{BTreeSet, VecDeque};
use alloc::string::String;

use arena_packets::{MAX_NAME_LEN, Packet};
use bytes::BytesMut;
use tickwire_core::{Delivery, Input, Instant, Machine, Peer, Transmit, Transport};

use super::{MAX_QUEUED, Status};
use crate::values::phase_to_wire;
use crate::{PeerError, SendError};

/// Answers discovery requests for one server. No answer is larger than its request.
#[derive(Clone, Debug)]
pub struct Responder {
    name: String,
    port: u16,
    fingerprint: [u8; 32],
    status: Status,
    now: Instant,
    requests: VecDeque<(Peer, u32)>,
    blocked: BTreeSet<Peer>,
    events: VecDeque<ResponderEvent>,
}

/// What a [`Responder`] reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ResponderEvent {
    /// A datagram from this peer was no request, and got no answer.
    Error(Peer, PeerError),
}

impl Responder {
    /// Describes the server whose game is on `port`, with the SHA-256 of its certificate.
    ///
    /// A name of over 32 bytes is refused.
    pub fn new(name: &str, port: u16, fingerprint: [u8; 32]) -> Result<Self, SendError> {
        SendError::check_len(name.len(), MAX_NAME_LEN)?;
        Ok(Self {
            name: name.into(),
            port,
            fingerprint,
            status: Status::default(),
            now: Instant::ZERO,
            requests: VecDeque::new(),
            blocked: BTreeSet::new(),
            events: VecDeque::new(),
        })
    }

    /// Changes the game's port, for a server that learns it only once it is bound.
    pub fn set_port(&mut self, port: u16) {
        self.port = port;
    }

    /// Sets what the next answers say. See [`Server::status`](crate::Server::status).
    pub fn set_status(&mut self, status: Status) {
        self.status = status;
    }

    fn receive(&mut self, peer: Peer, bytes: &[u8]) -> Result<(), PeerError> {
        let packet = Packet::decode(bytes)?;
        let Packet::DiscoveryRequest { nonce, .. } = packet else {
            return Err(PeerError::Unexpected(packet.packet_type()));
        };
        if self.requests.len() < MAX_QUEUED && !self.blocked.contains(&peer) {
            self.requests.push_back((peer, nonce));
        }
        Ok(())
    }
}

impl Machine for Responder {
    type Event = ResponderEvent;

    fn transport(&self) -> Transport {
        Transport::Datagrams
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.now = self.now.max(now);
        match input {
            Input::Data(peer, bytes) => {
                if let Err(error) = self.receive(peer, &bytes)
                    && self.events.len() < MAX_QUEUED
                {
                    self.events.push_back(ResponderEvent::Error(peer, error));
                }
            }
            // The seeker asks again, so nothing waits for a blocked one.
            Input::Blocked(peer) => {
                self.blocked.insert(peer);
                self.requests.retain(|&(asker, _)| asker != peer);
            }
            Input::Writable(peer) => _ = self.blocked.remove(&peer),
            _ => {}
        }
    }

    fn poll_transmit(&mut self, _: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        let (peer, nonce) = self.requests.pop_front()?;
        let response = Packet::DiscoveryResponse {
            nonce,
            port: self.port,
            players: self.status.players,
            capacity: self.status.capacity,
            phase: phase_to_wire(self.status.phase),
            fingerprint: self.fingerprint,
            name: &self.name,
        };
        response.encode(buf).expect("the name's length was checked");
        Some(Transmit::send(peer, Delivery::Unreliable))
    }

    fn poll_event(&mut self) -> Option<ResponderEvent> {
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        (!self.requests.is_empty() || !self.events.is_empty()).then_some(self.now)
    }
}
