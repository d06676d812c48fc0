//! Sockets and the packets between them. It knows nothing of the nodes that own the sockets.
//!
//! When a packet is sent, `links` decides its fate, and its arrival goes on an agenda in order of
//! time. The simulator moves the clock and takes one arrival at a time. The network never calls a
//! node: it leaves inputs in an inbox, for the simulator to hand over. Ties keep the order in which
//! they were added, so a seed always plays the same way.

mod agenda;
mod connection;
mod datagrams;
mod links;
mod nat;
mod pipe;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::net::{IpAddr, SocketAddr};

use bytes::Bytes;
use tickwire_core::{
    Action, CloseCause, Endpoint, Input, Instant, NodeInput, Peer, Request, Transport,
};

use self::agenda::Agenda;
use self::connection::{Connection, ConnectionEvent, Side};
use self::links::Links;
pub use self::nat::Nat;
pub(crate) use self::nat::Router;
use crate::{Conditions, Record, RecordKind};

const FIRST_FREE_PORT: u16 = 49152;

/// An endpoint of the host with this index.
pub(crate) type Owner = (usize, Endpoint);

pub(crate) struct Network {
    pub(crate) now: Instant,
    pub(crate) links: Links,
    /// Inputs that are due to hosts.
    pub(crate) inbox: VecDeque<(usize, NodeInput<'static>)>,
    /// What hosts have seen since this was last drained.
    pub(crate) seen: Vec<(usize, Record)>,
    pub(crate) live: BTreeMap<IpAddr, usize>,
    /// The endpoints from this one up are the sockets of hosts' carriers.
    pub(crate) first_carrier_endpoint: Option<Endpoint>,
    /// By their public addresses.
    routers: BTreeMap<IpAddr, Router>,
    /// Of the hosts that are behind a router.
    public_addresses: BTreeMap<IpAddr, IpAddr>,
    agenda: Agenda<Event>,
    owners: BTreeMap<(Transport, SocketAddr), Owner>,
    sockets: BTreeMap<Owner, (Transport, SocketAddr)>,
    connections: BTreeMap<u64, Connection>,
    /// The open connections, as their owners know them.
    sides: BTreeMap<(Owner, Peer), Side>,
    dialled: u64,
    crashed: BTreeSet<usize>,
}

enum Event {
    Datagram { source: SocketAddr, destination: SocketAddr, bytes: Bytes },
    Connection(Side, ConnectionEvent),
}

impl Network {
    pub(crate) fn new(seed: u64, conditions: Conditions) -> Self {
        Self {
            now: Instant::ZERO,
            links: Links::new(seed, conditions),
            inbox: VecDeque::new(),
            seen: Vec::new(),
            live: BTreeMap::new(),
            first_carrier_endpoint: None,
            routers: BTreeMap::new(),
            public_addresses: BTreeMap::new(),
            agenda: Agenda::new(),
            owners: BTreeMap::new(),
            sockets: BTreeMap::new(),
            connections: BTreeMap::new(),
            sides: BTreeMap::new(),
            dialled: 0,
            crashed: BTreeSet::new(),
        }
    }

    pub(crate) fn next_time(&self) -> Option<Instant> {
        self.agenda.earliest()
    }

    /// Lets the next packet arrive. The caller has moved the clock.
    pub(crate) fn step(&mut self) {
        match self.agenda.pop() {
            Some(Event::Datagram { source, destination, bytes }) => {
                self.deliver_datagram(source, destination, bytes);
            }
            Some(Event::Connection(side, event)) => self.on_connection_event(side, event),
            None => {}
        }
    }

    pub(crate) fn request(&mut self, host: usize, ip: IpAddr, request: Request) {
        match request {
            Request::Listen(endpoint, transport, address) => {
                self.bind((host, endpoint), ip, transport, address);
            }
            Request::Dial(endpoint, Transport::Datagrams, _) => {
                if !self.sockets.contains_key(&(host, endpoint)) {
                    self.bind((host, endpoint), ip, Transport::Datagrams, (ip, 0).into());
                }
            }
            Request::Dial(endpoint, transport, address) => {
                self.dial((host, endpoint), (host, endpoint), ip, transport, address);
            }
            Request::DialFrom { endpoint, listener, address, .. } => {
                if let Some((Transport::Messages, _)) = self.sockets.get(&(host, listener)) {
                    self.dial((host, endpoint), (host, listener), ip, Transport::Messages, address);
                } else {
                    let failure = NodeInput::Bound(endpoint, Err(CloseCause::AddressUnavailable));
                    self.inbox.push_back((host, failure));
                }
            }
            // An ideal connection passes through no NAT, and has no certificate.
            Request::Punch(..) => {}
            Request::Close(endpoint) => {
                self.unbind((host, endpoint));
                self.close_all((host, endpoint));
            }
        }
    }

    /// Carries out a transmit, and says whether it has left the peer blocked.
    pub(crate) fn transmit(
        &mut self,
        owner: Owner,
        peer: Peer,
        action: Action,
        bytes: Bytes,
    ) -> bool {
        if let Some(&side) = self.sides.get(&(owner, peer)) {
            return self.transmit_on(side, action, bytes);
        }
        if let (Some(destination), Some(&(Transport::Datagrams, source)), Action::Send(_)) =
            (peer.address(), self.sockets.get(&owner), action)
        {
            self.send_datagram(owner, source, destination, bytes);
        }
        false
    }

    /// Takes a host off the network without a word to its peers.
    pub(crate) fn crash(&mut self, host: usize, ip: IpAddr) {
        self.live.remove(&ip);
        self.crashed.insert(host);
        self.sockets.retain(|owner, _| owner.0 != host);
        self.owners.retain(|_, owner| owner.0 != host);
    }

    fn bind(&mut self, owner: Owner, ip: IpAddr, transport: Transport, wanted: SocketAddr) {
        let ports = match wanted.port() {
            0 => FIRST_FREE_PORT..=u16::MAX,
            port => port..=port,
        };
        let bound = ports
            .map(|port| SocketAddr::new(ip, port))
            .find(|&address| !self.owners.contains_key(&(transport, address)))
            .filter(|_| wanted.ip() == ip || wanted.ip().is_unspecified())
            .filter(|_| !self.sockets.contains_key(&owner))
            .ok_or(CloseCause::AddressUnavailable);
        if let Ok(address) = bound {
            self.owners.insert((transport, address), owner);
            self.sockets.insert(owner, (transport, address));
        }
        self.inbox.push_back((owner.0, NodeInput::Bound(owner.1, bound)));
    }

    fn unbind(&mut self, owner: Owner) {
        if let Some(socket) = self.sockets.remove(&owner) {
            self.owners.remove(&socket);
        }
    }

    fn tell(&mut self, (host, endpoint): Owner, input: Input<'static>) {
        self.inbox.push_back((host, NodeInput::Endpoint(endpoint, input)));
    }

    pub(crate) fn see(
        &mut self,
        owner: Owner,
        transport: Transport,
        (source, destination): (SocketAddr, SocketAddr),
        kind: RecordKind,
    ) {
        self.seen.push((owner.0, Record { time: self.now, transport, source, destination, kind }));
    }
}
