use std::hint::black_box;
use std::marker::PhantomData;
use std::time::Duration;

use bytes::BytesMut;
use scene_sync::wire::{Packet, VERSION};
use scene_sync::{
    Client, ClientConfig, EntityId, Kind, Property, Schema, Server, ServerConfig, ServerEvent,
    Spawn,
};
use tickwire_core::{Input, Instant, Link, Machine, Peer};

use super::{MAX_DATAGRAM, Position};

const TICK: Duration = Duration::from_millis(33);
/// A client pings four times a second.
const TICKS_PER_PING: usize = 7;
/// The client that is real.
const FIRST: Peer = Peer::connection(0);

pub trait Player: Kind + Default {
    const PLACE: Property<Self, Position>;
    const TOLERANCE: f32;
}

#[derive(Kind, Default)]
pub struct Exact {
    #[scene(stream)]
    position: [f32; 3],
}

#[derive(Kind, Default)]
pub struct Quantized {
    #[scene(stream, range = -500.0..=500.0, precision = 0.01)]
    position: [f32; 3],
}

impl Player for Exact {
    const PLACE: Property<Self, Position> = Self::POSITION;
    const TOLERANCE: f32 = 0.0;
}

impl Player for Quantized {
    const PLACE: Property<Self, Position> = Self::POSITION;
    const TOLERANCE: f32 = 0.0051;
}

pub struct Ours<P> {
    server: Server,
    client: Client,
    players: Vec<EntityId>,
    now: Instant,
    ticks: usize,
    ping: Vec<u8>,
    buf: BytesMut,
    kind: PhantomData<P>,
}

impl<P: Player> Ours<P> {
    pub fn new(players: usize) -> Self {
        let (schema, now) = (Schema::default().kind::<P>(), Instant::ZERO);
        let link = Link::new(([192, 0, 2, 1], 7440).into()).with_max_unreliable(MAX_DATAGRAM);
        let [mut hello, mut ping] = [Vec::new(), Vec::new()];
        Packet::Hello { version: VERSION, schema: schema.fingerprint(), credentials: &[] }
            .encode(&mut hello);
        Packet::Ping { number: 0 }.encode(&mut ping);
        let mut server = Server::new(schema.clone(), ServerConfig::default().send_interval(TICK));
        let join = |peer| {
            server.handle(now, Input::Opened(peer, link));
            server.handle(now, Input::data(peer, &hello));
            let Some(ServerEvent::Hello { client, .. }) = server.poll_event() else { panic!() };
            server.accept(client).unwrap();
            server.spawn(Spawn::new(P::default()).owner(client)).unwrap()
        };
        let players = (0..players as u64).map(Peer::connection).map(join).collect();
        let mut client = Client::new(now, schema, ClientConfig::default(), "").unwrap();
        client.handle(now, Input::Opened(FIRST, link));
        let _hello = client.poll_transmit(now, &mut BytesMut::new());
        let buf = BytesMut::new();
        let mut ours =
            Self { server, client, players, now, ticks: 0, ping, buf, kind: PhantomData };
        ours.send::<true>();
        ours
    }

    /// Gives the bytes sent.
    pub fn tick(&mut self, positions: &[Position]) -> usize {
        self.play(positions);
        self.send::<false>()
    }

    pub fn checked_tick(&mut self, positions: &[Position]) -> usize {
        self.play(positions);
        let bytes_sent = self.send::<true>();
        for (&player, position) in self.players.iter().zip(positions) {
            let seen = self.client.get(player, P::PLACE).unwrap();
            assert!(seen.iter().zip(position).all(|(a, b)| (a - b).abs() <= P::TOLERANCE));
        }
        bytes_sent
    }

    fn play(&mut self, positions: &[Position]) {
        self.now += TICK;
        self.ticks += 1;
        for number in (self.ticks % TICKS_PER_PING..self.players.len()).step_by(TICKS_PER_PING) {
            self.server.handle(self.now, Input::data(Peer::connection(number as u64), &self.ping));
        }
        self.server.handle(self.now, Input::Timeout);
        assert!(self.server.poll_event().is_none());
        for (&player, &position) in self.players.iter().zip(positions) {
            self.server.set(player, P::PLACE, position).unwrap();
        }
    }

    fn send<const TO_CLIENT: bool>(&mut self) -> usize {
        let mut bytes_sent = 0;
        while let Some(transmit) = self.server.poll_transmit(self.now, &mut self.buf) {
            let payload = black_box(transmit.payload(&self.buf));
            bytes_sent += payload.len();
            if TO_CLIENT && transmit.peer() == FIRST {
                self.client.handle(self.now, Input::data(FIRST, payload));
                while self.client.poll_event().is_some() {}
            }
            self.buf.clear();
        }
        black_box(self.server.poll_timeout());
        bytes_sent
    }
}
