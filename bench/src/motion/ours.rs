use std::time::Duration;

use bytes::{Bytes, BytesMut};
use scene_sync::{
    Client, ClientConfig, EntityId, Kind, Schema, Server, ServerConfig, ServerEvent, Spawn, Value,
};
use tickwire_core::{Action, Delivery, Input, Instant, Link, Machine, Peer};

use super::Contender;
use super::link::Lane;
use super::trace::{State, Subject, Trace};
use crate::scene::MAX_DATAGRAM;

const PEER: Peer = Peer::connection(0);

#[derive(Kind)]
struct Player {
    #[scene(stream)]
    position: [i16; 3],
    #[scene(stream)]
    angles: [i16; 2],
}

#[derive(Kind)]
struct Cube {
    #[scene(stream)]
    body: Body,
}

#[derive(Value)]
struct Body {
    #[scene(range = -131_072..=131_071, precision = 1)]
    ground: [f32; 2],
    #[scene(range = 0..=16_383, precision = 1)]
    height: f32,
    #[scene(range = 0..=3, precision = 1)]
    largest: f32,
    #[scene(range = 0..=511, precision = 1)]
    others: [f32; 3],
}

pub struct Ours {
    subject: Subject,
    server: Server,
    client: Client,
    ids: Vec<EntityId>,
    now: Duration,
    down: Lane<Bytes>,
    up: Lane<Bytes>,
    buf: BytesMut,
}

impl Ours {
    pub fn new(trace: &Trace, config: ClientConfig, loss: f64) -> Self {
        let (subject, schema) = (trace.subject, Schema::default().kind::<Player>().kind::<Cube>());
        let mut server =
            Server::new(schema.clone(), ServerConfig::v2().send_interval(subject.interval()));
        let mut client = Client::new(Instant::ZERO, schema, config, "").unwrap();
        let link = Link::new(([192, 0, 2, 1], 7440).into()).with_max_unreliable(MAX_DATAGRAM);
        server.handle(Instant::ZERO, Input::Opened(PEER, link));
        client.handle(Instant::ZERO, Input::Opened(PEER, link));
        let spawns = trace.start.iter().map(|&state| match subject {
            Subject::Cubes => Spawn::new(Cube { body: body(state) }),
            Subject::Players => Spawn::new(player(state)),
        });
        let ids = spawns.map(|spawn| server.spawn(spawn).unwrap()).collect();
        let (down, up) = (Lane::new(loss, 1), Lane::new(loss, 2));
        Self { subject, server, client, ids, now: Duration::ZERO, down, up, buf: BytesMut::new() }
    }

    fn set(&mut self, id: EntityId, state: State) {
        match self.subject {
            Subject::Cubes => self.server.set(id, Cube::BODY, body(state)).unwrap(),
            Subject::Players => {
                let Player { position, angles } = player(state);
                self.server.set(id, Player::POSITION, position).unwrap();
                self.server.set(id, Player::ANGLES, angles).unwrap();
            }
        }
    }
}

impl Contender for Ours {
    fn tick(&mut self, changes: &[(usize, State)]) -> usize {
        self.now += self.subject.interval();
        while let Some((arrival, message)) = self.down.receive(self.now) {
            self.client.handle(Instant::ZERO + arrival, Input::data(PEER, &message));
            while self.client.poll_event().is_some() {}
            flush(&mut self.client, arrival, &mut self.buf, &mut self.up);
        }
        flush(&mut self.client, self.now, &mut self.buf, &mut self.up);

        while let Some((_, message)) = self.up.receive(self.now) {
            self.server.handle(Instant::ZERO + self.now, Input::data(PEER, &message));
        }
        if let Some(event) = self.server.poll_event() {
            let ServerEvent::Hello { client, .. } = event else { panic!("{event:?}") };
            self.server.accept(client).unwrap();
        }
        changes.iter().for_each(|&(entity, state)| self.set(self.ids[entity], state));
        flush(&mut self.server, self.now, &mut self.buf, &mut self.down)
    }

    fn seen(&mut self) -> Vec<State> {
        let cubes = self.client.entities().into_iter().map(|(_, Cube { body })| {
            let Body { ground: [x, y], height, largest, others: [a, b, c] } = body;
            [x, y, height, largest, a, b, c].map(|field| field as i32)
        });
        let players = self.client.entities().into_iter().map(|(_, player)| {
            let Player { position: [x, y, z], angles: [pitch, yaw] } = player;
            [x, y, z, pitch, yaw, 0, 0].map(i32::from)
        });
        cubes.chain(players).collect()
    }
}

/// Sends all that a machine has, and gives its bytes.
fn flush(
    machine: &mut impl Machine,
    now: Duration,
    buf: &mut BytesMut,
    lane: &mut Lane<Bytes>,
) -> usize {
    let mut sent = 0;
    while let Some(transmit) = machine.poll_transmit(Instant::ZERO + now, buf) {
        sent += buf.len();
        lane.send(now, transmit.action() == Action::Send(Delivery::Reliable), buf.split().freeze());
    }
    sent
}

fn body(state: State) -> Body {
    let [x, y, height, largest, others @ ..] = state.map(|field| field as f32);
    Body { ground: [x, y], height, largest, others }
}

fn player(state: State) -> Player {
    let [x, y, z, pitch, yaw, ..] = state.map(|field| field as i16);
    Player { position: [x, y, z], angles: [pitch, yaw] }
}
