use std::fmt::Debug;
use std::net::SocketAddr;
use std::time::Duration;

use rtype_packets::{Dialect, EntityType, InputMask, Message, Packet, Username};
use rtype_session::{Client, ClientConfig, ClientEvent, Server, ServerConfig, ServerEvent};
use tickwire_core::{Input, Instant, Machine, Peer};
use tickwire_sim::Conditions;
use tickwire_sim::contract::{Drained, Harness, Lifecycle};

pub(crate) const ENEMY: EntityType = EntityType(10);

pub(crate) const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) fn address(host: u8) -> SocketAddr {
    ([192, 0, 2, host], 8080).into()
}

pub(crate) fn peer(host: u8) -> Peer {
    address(host).into()
}

pub(crate) fn server_peer() -> Peer {
    peer(100)
}

pub(crate) fn name() -> Username {
    "Ada".parse().unwrap()
}

pub(crate) fn server_config(dialect: Dialect) -> ServerConfig {
    ServerConfig::new(dialect, [7; 32])
}

pub(crate) fn bad_link() -> Conditions {
    Conditions::default().loss(0.2).duplicate(0.05).latency(ms(100)).jitter(ms(50))
}

pub(crate) fn login() -> Message {
    Message::Login { username: name() }
}

pub(crate) fn login_ok(player_id: u32) -> Message {
    Message::LoginOk { player_id, map_width: 1920, map_height: 1080 }
}

pub(crate) fn input(input_mask: InputMask) -> Message {
    Message::Input { input_mask }
}

pub(crate) fn new(entity_id: u32, entity_type: EntityType) -> Message {
    Message::EntityNew { entity_id, entity_type, x: 1.0, y: 2.0 }
}

pub(crate) fn dead(entity_id: u32) -> Message {
    Message::EntityDead { entity_id }
}

pub(crate) fn score(score: u32) -> Message {
    Message::ScoreUpdate { score }
}

pub(crate) const SHORT_ACK: Message = Message::Ack { acked_sequence_id: None };

/// One machine under the contract's checks, spoken to in packets. It keeps all that comes out.
pub(crate) struct Rig<M: Machine> {
    pub(crate) harness: Harness<M>,
    pub(crate) sent: Vec<(Instant, Peer, Packet)>,
    pub(crate) events: Vec<M::Event>,
    dialect: Dialect,
}

impl<M: Machine<Event: Debug>> Rig<M> {
    pub(crate) fn machine(&self) -> &M {
        self.harness.machine()
    }

    pub(crate) fn hear(&mut self, from: Peer, seq: u32, message: Message) {
        self.hear_bytes(from, &Packet::new(seq, message).encode(self.dialect).unwrap());
    }

    pub(crate) fn hear_bytes(&mut self, from: Peer, bytes: &[u8]) {
        self.give(Input::data(from, bytes));
    }

    pub(crate) fn give(&mut self, input: Input<'_>) {
        self.harness.handle(input);
        self.drain();
    }

    pub(crate) fn call<R>(&mut self, call: impl FnMut(&mut M, Instant) -> R) -> R {
        let result = self.harness.call(call);
        self.drain();
        result
    }

    /// Lets time pass, waking the machine only at its deadlines.
    pub(crate) fn wait(&mut self, duration: Duration) {
        let end = self.harness.now() + duration;
        while self.machine().poll_timeout().is_some_and(|deadline| deadline <= end) {
            let drained = self.harness.wake().unwrap();
            self.keep(drained);
        }
        self.harness.set_now(end);
    }

    pub(crate) fn take_sent(&mut self, to: Peer) -> Vec<Packet> {
        let taken = self.sent.extract_if(.., |(_, peer, _)| *peer == to);
        taken.map(|(_, _, packet)| packet).collect()
    }

    pub(crate) fn take_messages(&mut self, to: Peer) -> Vec<Message> {
        self.take_sent(to).into_iter().map(|packet| packet.message).collect()
    }

    pub(crate) fn take_events(&mut self) -> Vec<M::Event> {
        std::mem::take(&mut self.events)
    }

    pub(crate) fn finish(self) {
        assert_eq!(self.harness.finish(), []);
    }

    fn drain(&mut self) {
        let drained = self.harness.drain();
        self.keep(drained);
    }

    fn keep(&mut self, drained: Drained<M::Event>) {
        for (peer, _, bytes) in drained.transmits {
            let packet = Packet::decode(self.dialect, &bytes).unwrap();
            self.sent.push((self.harness.now(), peer, packet));
        }
        self.events.extend(drained.events);
    }
}

impl Rig<Client> {
    /// A client that has sent its first LOGIN.
    pub(crate) fn logging_in(config: ClientConfig) -> Self {
        let harness = Harness::new(|| Client::new(config.clone()));
        let harness = harness.with_lifecycle(|event| match event {
            ClientEvent::Disconnected { .. } => Lifecycle::Ended(server_peer()),
            _ => Lifecycle::During(server_peer()),
        });
        let dialect = harness.machine().dialect();
        let mut rig = Self { harness, sent: Vec::new(), events: Vec::new(), dialect };
        rig.connect();
        rig
    }

    pub(crate) fn playing(config: ClientConfig) -> Self {
        let mut rig = Self::logging_in(config);
        rig.tell(0, login_ok(1));
        (rig.sent, rig.events) = Default::default();
        rig
    }

    pub(crate) fn connect(&mut self) {
        self.harness.began(server_peer());
        self.call(|client, now| client.connect(now, server_peer(), name())).unwrap();
    }

    pub(crate) fn tell(&mut self, seq: u32, message: Message) {
        self.hear(server_peer(), seq, message);
    }
}

impl Rig<Server> {
    pub(crate) fn server(config: ServerConfig) -> Self {
        let harness = Harness::new(|| Server::new(config.clone()));
        let harness = harness.with_lifecycle(|event| match *event {
            ServerEvent::Joined { peer, .. } => Lifecycle::Began(peer),
            ServerEvent::Disconnected { peer, .. } => Lifecycle::Ended(peer),
            ServerEvent::Input { peer, .. } | ServerEvent::Error { peer, .. } => {
                Lifecycle::During(peer)
            }
            _ => Lifecycle::Unrelated,
        });
        let dialect = harness.machine().dialect();
        Self { harness, sent: Vec::new(), events: Vec::new(), dialect }
    }

    /// A released server on which `peer(1)` is player 1, with a proven address and no ship.
    pub(crate) fn with_player(config: impl FnOnce(ServerConfig) -> ServerConfig) -> Self {
        let mut rig = Self::server(config(server_config(Dialect::Released)));
        rig.join(peer(1));
        rig.events.clear();
        rig
    }

    /// Logs in, and gives all that arrives at once.
    pub(crate) fn join(&mut self, from: Peer) -> Vec<Message> {
        self.hear(from, 1, login());
        self.ack_all(from)
    }

    /// Takes and acknowledges what was sent to a peer, and what that brings on.
    pub(crate) fn ack_all(&mut self, from: Peer) -> Vec<Message> {
        let mut messages = Vec::new();
        while let packets @ [_, ..] = &self.take_sent(from)[..] {
            for packet in packets {
                messages.push(packet.message);
                if packet.seq != 0 {
                    self.hear(from, packet.seq, SHORT_ACK);
                }
            }
        }
        messages
    }

    pub(crate) fn spawn(&mut self) -> u32 {
        self.call(|server, _| server.spawn(ENEMY, 1.0, 2.0)).unwrap()
    }

    pub(crate) fn spawn_ship(&mut self, player_id: u32) {
        self.call(|server, _| server.spawn_ship(player_id, 1.0, 2.0)).unwrap();
    }

    pub(crate) fn kill(&mut self, id: u32) {
        self.call(|server, _| server.kill(id)).unwrap();
    }
}
