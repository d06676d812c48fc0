//! Carries a node's messages over the QUIC that the drivers use, on simulated datagrams.
//!
//! Each host has a certificate that follows from the seed and its address. A dial trusts the
//! certificate of the host that it is meant for, unless the node pins another.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};

use bytes::Bytes;
use tickwire_core::{
    Action, Delivery, Endpoint, Input, Instant, NodeInput, Peer, Request, Transmit, Transport,
};
use tickwire_quic::{ClientConfig, Identity, Layer, Route, ServerConfig, SocketId, SocketRequest};

use crate::host::Carrier;
use crate::network::Network;
use crate::{Conditions, RecordKind, Sim};

const PROTOCOL: &str = "tickwire-sim";
/// QUIC's sockets take the endpoints from here up.
const FIRST_SOCKET: Endpoint = Endpoint(1 << 15);
/// Far above the numbers of the simulator's own connections.
const FIRST_PEER: u64 = 1 << 32;
/// No router queues less than two full packets, and a handshake sends three at once.
const LEAST_QUEUE_BYTES: u64 = 2 * 1200;
const VALID: &str = "an Ed25519 certificate from any seed is valid";

impl Sim {
    /// As [`new`](Self::new), but messages travel over real QUIC, with its handshake, headers,
    /// acknowledgements and congestion control. Nodes must leave the endpoints from 32,768 up free.
    ///
    /// Captures, [`traffic`](Self::traffic) and the digest are about messages, as on ideal links.
    ///
    /// # Panics
    ///
    /// If the MTU is under 1,200 bytes, the least that QUIC allows.
    pub fn over_quic(seed: u64, conditions: Conditions) -> Self {
        assert!(conditions.mtu >= 1200, "QUIC needs an MTU of at least 1,200 bytes");
        let mut sim = Self::new(seed, conditions);
        sim.network.first_carrier_endpoint = Some(FIRST_SOCKET);
        sim.network.links.least_queue_bytes = LEAST_QUEUE_BYTES;
        sim.make_carrier = Some(Box::new(move |host, ip| {
            let layer = Layer::new(FIRST_PEER).seeded(secret(seed, ip));
            Box::new(Quic { layer, seed, host, ip, connections: BTreeMap::new() })
        }));
        sim
    }

    /// The SHA-256 of the certificate that the host at `ip` has, in a simulator
    /// [over QUIC](Self::over_quic) with this seed.
    pub fn fingerprint(seed: u64, ip: IpAddr) -> [u8; 32] {
        identity(seed, ip).fingerprint().0
    }
}

struct Quic {
    layer: Layer,
    seed: u64,
    host: usize,
    ip: IpAddr,
    /// The connections that the node knows and has not closed.
    connections: BTreeMap<Peer, (Endpoint, Route)>,
}

impl Carrier for Quic {
    fn intercept<'a>(&mut self, now: Instant, input: NodeInput<'a>) -> Option<NodeInput<'a>> {
        match input {
            NodeInput::Bound(endpoint, result) if endpoint >= FIRST_SOCKET => {
                self.layer.bound(socket_at(endpoint), result, true);
            }
            NodeInput::Endpoint(endpoint, Input::Data(peer, bytes)) if endpoint >= FIRST_SOCKET => {
                self.layer.receive(now, socket_at(endpoint), peer.address()?, None, &bytes);
            }
            NodeInput::Timeout => {
                self.layer.handle_timeout(now);
                return Some(input);
            }
            input => return Some(input),
        }
        None
    }

    fn request(&mut self, network: &mut Network, request: Request) -> Option<Request> {
        match request {
            Request::Listen(endpoint, Transport::Messages, _) => {
                let config = ServerConfig::new(PROTOCOL, &identity(self.seed, self.ip));
                self.layer.set_server(endpoint, config.expect(VALID));
            }
            Request::Dial(endpoint, Transport::Messages, address)
            | Request::DialFrom { endpoint, address, .. } => {
                let fingerprint = identity(self.seed, network.host_at(address.ip())).fingerprint();
                self.layer.set_client(
                    endpoint,
                    ClientConfig::pinned(PROTOCOL, fingerprint).expect(VALID),
                );
            }
            Request::Close(closed) => {
                let of_endpoint =
                    self.connections.iter().filter(|(_, (endpoint, _))| *endpoint == closed);
                for peer in of_endpoint.map(|(&peer, _)| peer).collect::<Vec<_>>() {
                    self.see(network, peer, true, RecordKind::Closed);
                }
            }
            _ => {}
        }
        self.layer.request(network.now, request)
    }

    fn transmit(
        &mut self,
        network: &mut Network,
        transmit: &Transmit,
        appended: &[u8],
    ) -> Option<bool> {
        let is_blocked = self.layer.transmit(network.now, transmit, appended)?;
        let kind = match transmit.action() {
            Action::Send(_) => RecordKind::Data(Bytes::copy_from_slice(transmit.payload(appended))),
            Action::Close | Action::Abort => RecordKind::Closed,
        };
        self.see(network, transmit.peer(), true, kind);
        Some(is_blocked)
    }

    fn next_input(&mut self, network: &mut Network) -> Option<NodeInput<'static>> {
        let input = self.layer.poll_input().or_else(|| {
            self.flush(network);
            self.layer.poll_input()
        })?;
        match input {
            NodeInput::Endpoint(endpoint, Input::Opened(peer, _)) => {
                let route = self.layer.route(peer).expect("an open connection has a route");
                self.connections.insert(peer, (endpoint, route));
                self.see(network, peer, route.was_dialled, RecordKind::Opened);
            }
            NodeInput::Endpoint(_, Input::Data(peer, ref message)) => {
                self.see(network, peer, false, RecordKind::Data(message.clone().into_bytes()));
            }
            NodeInput::Endpoint(_, Input::Closed(peer, _)) => {
                self.see(network, peer, false, RecordKind::Closed);
            }
            _ => {}
        }
        Some(input)
    }

    fn deadline(&self) -> Option<Instant> {
        self.layer.poll_timeout()
    }
}

impl Quic {
    fn flush(&mut self, network: &mut Network) {
        self.layer.flush(network.now);
        for packet in self.layer.packets() {
            let (owner, bytes) =
                ((self.host, endpoint_of(packet.socket)), Bytes::copy_from_slice(packet.bytes));
            network.transmit(
                owner,
                packet.destination.into(),
                Action::Send(Delivery::Unreliable),
                bytes,
            );
        }
        self.layer.sent(usize::MAX);
        while let Some(request) = self.layer.poll_socket_request() {
            let request = match request {
                SocketRequest::Bind(socket, address) => {
                    Request::Listen(endpoint_of(socket), Transport::Datagrams, address)
                }
                SocketRequest::Close(socket) => Request::Close(endpoint_of(socket)),
            };
            network.request(self.host, self.ip, request);
        }
    }

    /// Notes what passed on a connection, and forgets one that has closed.
    fn see(&mut self, network: &mut Network, peer: Peer, is_ours: bool, kind: RecordKind) {
        let Some(&(endpoint, Route { local, remote, .. })) = self.connections.get(&peer) else {
            return;
        };
        if kind == RecordKind::Closed {
            self.connections.remove(&peer);
        }
        let addresses: (SocketAddr, SocketAddr) =
            if is_ours { (local, remote) } else { (remote, local) };
        network.see((self.host, endpoint), Transport::Messages, addresses, kind);
    }
}

fn identity(seed: u64, ip: IpAddr) -> Identity {
    Identity::from_seed(secret(seed, ip)).expect(VALID)
}

fn secret(seed: u64, ip: IpAddr) -> [u8; 32] {
    let ip = match ip {
        IpAddr::V4(ip) => ip.to_ipv6_mapped(),
        IpAddr::V6(ip) => ip,
    };
    let mut secret = [0; 32];
    secret[8..16].copy_from_slice(&seed.to_le_bytes());
    secret[16..].copy_from_slice(&ip.octets());
    secret
}

fn endpoint_of(socket: SocketId) -> Endpoint {
    Endpoint(FIRST_SOCKET.0 + socket.0)
}

fn socket_at(endpoint: Endpoint) -> SocketId {
    SocketId(endpoint.0 - FIRST_SOCKET.0)
}
