//! A game of skirmish between a real server and a real client, whose messages are lost, held and
//! forged, while time jumps and entities change hands.
//!
//! Nothing panics, no deadline is stale, and whatever the client claims, each step is played at most
//! once and never early.

#![no_main]

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use scene_sync::wire::{PacedInput, Packet, Record, put_prefix};
use scene_sync::{Client, ClientConfig, ClientId, EntityId, Server, ServerConfig, ServerEvent};
use scene_sync::{Spawn, Step};
use tickwire_core::bytes::BytesMut;
use tickwire_core::{Action, Delivery, Input, Instant, Link, Machine, Peer};
use tickwire_games::skirmish::{self, Controls, Crate, Player, STEP_INTERVAL, schema};

const PEER: Peer = Peer::connection(0);
const MAX_OPERATIONS: usize = 200;

#[derive(Arbitrary, Debug)]
enum Operation {
    /// Some frames, in each of which what is in flight arrives unless it is held.
    Play {
        frames: u8,
        heading: [i8; 2],
        rifle: bool,
        rocket: bool,
    },
    Hold {
        up: bool,
        down: bool,
    },
    LoseDatagrams,
    Wait {
        millis: u16,
    },
    Forge {
        is_for_server: bool,
        at: Option<Number>,
        packet: Forged,
    },
    Disturb(u8, Disturbance),
}

#[derive(Arbitrary, Debug)]
enum Forged {
    Pong(u8, Number),
    Steps([Number; 4]),
    Pace(Number, i64),
    Inputs { entity: u8, step: Number, view: Number, inputs: Vec<(u32, Option<[u8; 5]>)> },
    Teleported(u8, u8, Number),
    Cause([u8; 3], Number),
    Despawn(u8),
    Report([Number; 5], u8),
    Bytes(Vec<u8>),
}

#[derive(Arbitrary, Debug)]
enum Disturbance {
    Despawn,
    Show(bool),
    Give(bool),
    Teleport(i8),
}

/// Any number, or one near the honest one.
#[derive(Arbitrary, Clone, Copy, Debug)]
enum Number {
    Any(u64),
    Near(i16),
}

struct Table {
    now: Instant,
    server: Server,
    client: Client,
    /// Towards the server, and towards the client.
    flights: [VecDeque<(Delivery, BytesMut)>; 2],
    is_held: [bool; 2],
    last_steps: BTreeMap<EntityId, u64>,
}

fuzz_target!(|operations: Vec<Operation>| {
    let now = Instant::from_secs(1);
    let mut server = Server::new(schema(), ServerConfig::v2().step_interval(STEP_INTERVAL));
    server.keep_history(Player::POSITION).unwrap();
    server.keep_history(Player::HEALTH).unwrap();
    server.spawn(Crate { position: [2.0, 0.0] }).unwrap();
    let config = ClientConfig::v2().extrapolation(STEP_INTERVAL).delay_events(true);
    let mut client = Client::new(now, schema(), config, "").unwrap();
    let link = Link::new(([192, 0, 2, 1], 1).into()).with_max_unreliable(1200);
    server.handle(now, Input::Opened(PEER, link));
    client.handle(now, Input::Opened(PEER, link));

    let (flights, is_held, last_steps) = Default::default();
    let mut table = Table { now, server, client, flights, is_held, last_steps };
    (0..8).for_each(|_| table.frame(Controls::default()));
    operations.into_iter().take(MAX_OPERATIONS).for_each(|operation| table.carry_out(operation));
});

impl Table {
    fn carry_out(&mut self, operation: Operation) {
        match operation {
            Operation::Play { frames, heading, rifle, rocket } => {
                let heading = heading.map(f32::from);
                (0..frames % 48)
                    .for_each(|_| self.frame(Controls { heading, aim: heading, rifle, rocket }));
            }
            Operation::Hold { up, down } => self.is_held = [up, down],
            Operation::LoseDatagrams => {
                self.flights
                    .iter_mut()
                    .for_each(|it| it.retain(|(how, _)| *how == Delivery::Reliable));
            }
            Operation::Wait { millis } => self.now += Duration::from_millis(u64::from(millis) / 8),
            Operation::Forge { is_for_server, at, packet } => {
                let mut bytes = BytesMut::new();
                at.inspect(|at| put_prefix(&mut bytes, Instant::from_micros(self.time(*at))));
                self.forge(packet, &mut bytes);
                self.flights[usize::from(!is_for_server)].push_back((Delivery::Reliable, bytes));
            }
            Operation::Disturb(entity, disturbance) => {
                let (entity, client) = (id(entity), ClientId::new(1));
                _ = match disturbance {
                    Disturbance::Despawn => self.server.despawn(entity),
                    Disturbance::Show(shows) => self.server.set_visible(entity, client, shows),
                    Disturbance::Give(true) => self.server.set_owner(entity, client),
                    Disturbance::Give(false) => self.server.set_owner(entity, ClientId::SERVER),
                    Disturbance::Teleport(x) => {
                        self.server.teleport(entity, Player::POSITION, [x.into(), 0.0])
                    }
                };
            }
        }
    }

    fn forge(&self, forged: Forged, out: &mut BytesMut) {
        let step = |number: Number| number.near(self.now.as_micros() / 16_667, 1);
        match forged {
            Forged::Pong(number, time) => {
                Packet::Pong { number, time: self.time(time) }.encode(out)
            }
            Forged::Steps(numbers) => {
                let [interval, step, time, patience] = numbers.map(|it| it.near(20_000, 1));
                Packet::Steps { interval, step, time, patience }.encode(out);
            }
            Forged::Pace(number, early) => Packet::Pace { step: step(number), early }.encode(out),
            Forged::Inputs { entity, step: number, view, inputs } => {
                let (entity, step, view) = (id(entity), step(number), self.time(view));
                Packet::Inputs { entity, property: 1, epoch: 0, step, view, inputs: &[] }
                    .encode(out);
                for (earlier, value) in &inputs {
                    let value = value.as_ref().map(|it| &it[..]);
                    PacedInput { earlier: (*earlier).into(), value }.encode(out);
                }
            }
            Forged::Teleported(entity, property, time) => {
                Packet::Teleported { entity: id(entity), property, time: self.time(time) }
                    .encode(out);
            }
            Forged::Cause([entity, by, place], number) => {
                Packet::Changes { tick: 0, records: &[] }.encode(out);
                Record::Cause { entity: id(entity), by: id(by), step: step(number), place }
                    .encode(out);
            }
            Forged::Despawn(entity) => {
                Packet::Changes { tick: 0, records: &[] }.encode(out);
                Record::Despawn(id(entity)).encode(out);
            }
            Forged::Report(numbers, loss) => {
                let [round_trip, jitter, view_delay, input_delay, mispredictions] =
                    numbers.map(|it| it.near(0, 1));
                Packet::Report {
                    round_trip,
                    jitter,
                    view_delay,
                    input_delay,
                    mispredictions,
                    loss,
                }
                .encode(out);
            }
            Forged::Bytes(bytes) => out.extend_from_slice(&bytes),
        }
    }

    fn time(&self, number: Number) -> u64 {
        number.near(self.now.as_micros(), 250)
    }

    fn frame(&mut self, controls: Controls) {
        self.now += STEP_INTERVAL;
        let Self { now, server, client, flights: [up, down], is_held, last_steps } = self;
        let now = *now;

        receive(client, now, down, is_held[1]);
        while client.poll_event().is_some() {}
        while client.poll_step(now) {
            for me in client.owned::<Player>().collect::<Vec<_>>() {
                _ = client.play(me, Player::POSITION, controls, skirmish::step);
            }
        }
        for drawn in client.drawn_snapshots(now) {
            assert!(drawn.data().is_some(), "{drawn:?}");
            _ = client.draw_by_name(now, drawn.entity(), "position");
        }
        _ = client.stats();
        send(client, now, up);

        receive(server, now, up, is_held[0]);
        while let Some(event) = server.poll_event() {
            if let ServerEvent::Hello { client, .. } = event {
                server.accept(client).unwrap();
                (0..2).for_each(|_| _ = server.spawn(Spawn::new(player()).owner(client)).unwrap());
            }
        }
        while server.poll_step(now) {
            for (id, _) in server.entities::<Player>() {
                let step = |step: &mut Step<'_>, controls: Option<Controls>| {
                    let number = step.number();
                    assert!(number * 16_667 <= now.as_micros() && step.view() <= now);
                    assert!(last_steps.insert(id, number) < Some(number));
                    skirmish::step(step, controls)
                };
                server.play(id, Player::POSITION, step).unwrap();
            }
        }
        while server.poll_event().is_some() {}
        send(server, now, down);
    }
}

impl Number {
    fn near(self, honest: u64, unit: i64) -> u64 {
        match self {
            Self::Any(number) => number,
            Self::Near(off) => honest.saturating_add_signed(i64::from(off) * unit),
        }
    }
}

fn receive(
    machine: &mut impl Machine,
    now: Instant,
    flight: &mut VecDeque<(Delivery, BytesMut)>,
    is_held: bool,
) {
    if !is_held {
        flight.drain(..).for_each(|(_, bytes)| machine.handle(now, Input::data(PEER, &bytes)));
    }
    machine.handle(now, Input::Timeout);
}

fn send(machine: &mut impl Machine, now: Instant, flight: &mut VecDeque<(Delivery, BytesMut)>) {
    let mut buf = BytesMut::new();
    while let Some(transmit) = machine.poll_transmit(now, &mut buf) {
        if let Action::Send(delivery) = transmit.action() {
            flight.push_back((delivery, buf.split()));
        }
    }
    while machine.poll_event().is_some() {}
    assert!(machine.poll_timeout().is_none_or(|deadline| deadline > now));
}

fn id(number: u8) -> EntityId {
    EntityId::new(u32::from(number % 8) + 1).unwrap()
}

fn player() -> Player {
    Player {
        name: String::new(),
        position: [0.0; 2],
        aim: [0.0; 2],
        reload: 0,
        health: 100,
        respawn_in: 0,
        score: 0,
        is_ready: true,
        wants_rewind: true,
    }
}
