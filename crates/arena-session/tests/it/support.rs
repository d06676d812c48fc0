use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use arena_packets::{Features, List, Packet};
use arena_session::{
    Client, ClientConfig, ClientEvent, PeerError, Server, ServerConfig, ServerEvent,
};
use tickwire_core::{Action, Delivery, Input, Link, Peer};
use tickwire_sim::contract::{Harness, Lifecycle};

pub(crate) fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) fn address() -> SocketAddr {
    "192.0.2.1:7420".parse().unwrap()
}

pub(crate) fn link() -> Link {
    Link::new(address()).with_max_unreliable(1_200)
}

pub(crate) fn peer(number: u16) -> Peer {
    Peer::connection(number.into())
}

pub(crate) fn encode(packet: Packet<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    packet.encode(&mut bytes).unwrap();
    bytes
}

pub(crate) fn input(tick: u32, view_tick: u32, inputs: &[&[u8]]) -> Vec<u8> {
    encode(Packet::Input { tick, view_tick, inputs: List::new(inputs) })
}

/// One transmit in a line. It also checks that each type travels as the protocol says.
pub(crate) fn describe(action: Action, bytes: &[u8]) -> String {
    let Action::Send(delivery) = action else { return format!("{action:?}") };
    let packet = Packet::decode(bytes).unwrap();
    let is_reliable = delivery == Delivery::Reliable;
    assert_eq!(packet.packet_type().is_reliable().unwrap_or(is_reliable), is_reliable);
    match packet {
        Packet::LobbyUpdate { countdown_ms, players } => {
            let players: Vec<_> = players.iter().map(|it| (it.client_id, it.flags)).collect();
            format!("update {} {players:?}", countdown_ms as i32)
        }
        Packet::MatchState { phase, remaining_ms } => format!("phase {} {remaining_ms}", phase.0),
        packet => format!("{packet:?}"),
    }
}

pub(crate) fn server_harness(config: ServerConfig) -> Harness<Server> {
    Harness::new(|| Server::new(config.clone())).with_lifecycle(|event| match *event {
        ServerEvent::Joined { peer, .. } | ServerEvent::Error { peer, .. } => {
            Lifecycle::During(peer)
        }
        ServerEvent::Disconnected { peer, .. } => Lifecycle::Ended(peer),
        _ => Lifecycle::Unrelated,
    })
}

/// A client whose connection to `peer(0)` is open, and whose join is queued.
pub(crate) fn client_harness(config: ClientConfig) -> Harness<Client> {
    let mut harness =
        Harness::new(|| Client::new(config.clone())).with_lifecycle(|event| match event {
            ClientEvent::Disconnected { .. } => Lifecycle::Ended(peer(0)),
            _ => Lifecycle::During(peer(0)),
        });
    harness.call(|client, now| client.connect(now, "Ada")).unwrap();
    harness.began(peer(0));
    harness.handle(Input::Opened(peer(0), link()));
    harness
}

/// A server, with clients that speak in packets. Peer `n` is the `n`th to join, so has id `n`.
pub(crate) struct Table {
    pub(crate) server: Harness<Server>,
    heard: BTreeMap<Peer, Vec<String>>,
    events: Vec<ServerEvent>,
}

impl Table {
    pub(crate) fn new(config: ServerConfig, players: u16) -> Self {
        let mut table =
            Self { server: server_harness(config), heard: BTreeMap::new(), events: vec![] };
        (1..=players).for_each(|n| table.join(n, Features::NONE));
        table.forget();
        table
    }

    pub(crate) fn playing(config: ServerConfig, players: u16) -> Self {
        let mut table = Self::new(config, players);
        table.start(players);
        table.wait(3_000);
        table.forget();
        table
    }

    pub(crate) fn open(&mut self, n: u16) {
        self.server.handle(Input::Opened(peer(n), link()));
        self.server.began(peer(n));
    }

    pub(crate) fn join(&mut self, n: u16, features: Features) {
        self.open(n);
        self.send(n, Packet::JoinLobby { version: 1, features, name: &format!("p{n}") });
    }

    pub(crate) fn start(&mut self, players: u16) {
        (1..=players).for_each(|n| self.send(n, Packet::PlayerReady));
        self.send(1, Packet::StartMatch);
    }

    pub(crate) fn send(&mut self, n: u16, packet: Packet<'_>) {
        self.send_bytes(n, &encode(packet));
    }

    pub(crate) fn send_bytes(&mut self, n: u16, bytes: &[u8]) {
        self.server.handle(Input::data(peer(n), bytes));
    }

    pub(crate) fn wait(&mut self, millis: u64) {
        self.server.advance(ms(millis));
        self.server.handle(Input::Timeout);
        self.drain();
    }

    /// What this client has been sent since it was last asked.
    pub(crate) fn heard(&mut self, n: u16) -> Vec<String> {
        self.drain();
        self.heard.remove(&peer(n)).unwrap_or_default()
    }

    pub(crate) fn events(&mut self) -> Vec<ServerEvent> {
        self.drain();
        std::mem::take(&mut self.events)
    }

    pub(crate) fn errors(&mut self) -> Vec<PeerError> {
        let error =
            |event| if let ServerEvent::Error { error, .. } = event { Some(error) } else { None };
        self.events().into_iter().filter_map(error).collect()
    }

    pub(crate) fn forget(&mut self) {
        self.events();
        self.heard.clear();
    }

    pub(crate) fn finish(self) {
        assert_eq!(self.server.finish(), []);
    }

    fn drain(&mut self) {
        let drained = self.server.drain();
        self.events.extend(drained.events);
        for (peer, action, bytes) in drained.transmits {
            self.heard.entry(peer).or_default().push(describe(action, &bytes));
        }
    }
}

/// The twenty-four orders of four things.
pub(crate) fn orders() -> impl Iterator<Item = [usize; 4]> {
    let all = (0..256).map(|n: usize| [n & 3, n >> 2 & 3, n >> 4 & 3, n >> 6]);
    all.filter(|order| (0..4).all(|step| order.contains(&step)))
}
