//! Wire version 2's stream: what it costs, and that it is exact whatever the link does.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::BytesMut;
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use scene_sync::wire::{Packet, Record, Unpacker, take_prefix};
use scene_sync::{
    Authority, Client, ClientConfig, ClientEvent, EntityId, Kind, Schema, Server, ServerConfig,
    ServerEvent, Spawn, Value,
};
use tickwire_core::{Delivery, Input, Instant, Machine};

use crate::support::*;

#[derive(Kind, Clone, Debug, Default, PartialEq)]
#[scene(outlives_owner)]
pub(crate) struct Body {
    #[scene(stream)]
    pub(crate) place: [i16; 3],
    #[scene(owner)]
    pub(crate) bag: Vec<u32>,
    #[scene(stream, owner)]
    pub(crate) gait: Gait,
    #[scene(stream)]
    pub(crate) trail: Vec<u32>,
    #[scene(stream, private)]
    pub(crate) fuel: u64,
}

#[derive(Value, Clone, Debug, Default, PartialEq)]
pub(crate) enum Gait {
    #[default]
    Idle,
    Walk(f32, bool),
    Fly(Option<f64>),
}

pub(crate) fn bodies() -> Schema {
    schema().kind::<Body>()
}

/// A server that ticks in each step, and clients of these wire versions.
pub(crate) fn table(config: ServerConfig, versions: &[u8]) -> Table {
    let mut table = Table::serving(Server::new(bodies(), config.send_interval(STEP)));
    for &version in versions {
        let config = if version == 2 { ClientConfig::v2() } else { ClientConfig::default() };
        table.connect(Client::new(table.now, bodies(), config.send_interval(STEP), "").unwrap());
    }
    table.run(STEP);
    // A budget holds back the schema.
    while table.ends.iter().any(|end| end.client.id().is_none()) {
        table.run(STEP);
    }
    table.forget();
    table
}

/// Takes a log, and gives the bytes that were not about the clock.
pub(crate) fn cost(wire: &mut Wire) -> usize {
    let is_counted = |message: &Vec<u8>| {
        let clock =
            |it| matches!(it, Packet::Ping { .. } | Packet::Pong { .. } | Packet::Report { .. });
        !Packet::decode(message).is_ok_and(clock)
    };
    wire.take().into_iter().filter(is_counted).map(|message| message.len()).sum()
}

fn rng(seed: u64) -> TestRng {
    TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4))
}

/// The bytes that a client of each version gets while `place` moves 50 bodies for 200 ticks.
fn costs(mut place: impl FnMut(i16, i16) -> [i16; 3]) -> [usize; 2] {
    let mut table = table(ServerConfig::v2(), &[1, 2]);
    let ids: Vec<_> = (0..50).map(|_| table.server.spawn(Body::default()).unwrap()).collect();
    table.run(STEP);
    table.forget();
    for tick in 1..=200 {
        for (&id, body) in ids.iter().zip(0..) {
            table.server.set(id, Body::PLACE, place(body, tick)).unwrap();
        }
        table.run(STEP);
        assert_eq!(table.client(1).entities::<Body>(), table.server.entities::<Body>());
    }
    [0, 1].map(|index| cost(&mut table.ends[index].down))
}

#[test]
fn steady_motion_takes_a_quarter_of_the_bytes_even_where_it_wraps() {
    let [old, new] = costs(|body, tick| [tick.wrapping_mul(1000), body * tick, body]);
    assert!(4 * new < old, "{new} {old}");
}

#[test]
fn noise_costs_no_more_than_in_version_1() {
    let mut rng = rng(1);
    let [old, new] = costs(|_, _| [(); 3].map(|()| rng.next_u32() as i16));
    assert!(new <= old, "{new} {old}");
}

#[test]
fn a_lone_long_value_of_noise_costs_no_more_either() {
    let (mut table, mut rng) = (table(ServerConfig::v2(), &[1, 2]), rng(4));
    let id = table.give(0, Body::default());
    for _ in 0..100 {
        table.server.set(id, Body::TRAIL, (0..60).map(|_| rng.next_u32()).collect()).unwrap();
        table.run(STEP);
    }
    let [old, new] = [0, 1].map(|index| cost(&mut table.ends[index].down));
    assert!(24_000 < new && new <= old, "{new} {old}");
}

#[test]
fn a_crowd_with_different_links_gets_each_value_exactly_and_the_bytes_are_counted() {
    let (mut table, mut rng) = (table(ServerConfig::v2(), &[2; 9]), rng(2));
    let narrow = link().with_max_unreliable(50);
    table.server.handle(table.now, Input::LinkChanged(peer(1), narrow));
    let ids: Vec<_> = (0..30).map(|_| table.server.spawn(Body::default()).unwrap()).collect();
    table.server.set_visible(ids[20], table.id(0), false).unwrap();
    table.run(STEP);
    table.forget();
    for tick in 1..=100_i16 {
        for (&id, body) in ids.iter().zip(0..) {
            // Some pause, some jump, and in the second half each is made at a time of its own.
            let jump = if rng.next_u32().is_multiple_of(40) { rng.next_u32() as i16 } else { 0 };
            if tick > 50 {
                table.server.step(table.now + Duration::from_micros(250 * body as u64));
            }
            if !rng.next_u32().is_multiple_of(50) {
                table.server.set(id, Body::PLACE, [tick * body, jump, tick * tick]).unwrap();
            }
            if tick > 25 {
                table.server.set(id, Body::GAIT, Gait::Walk(tick.into(), true)).unwrap();
            }
        }
        table.ends[2].up.hold(tick % 4 != 0);
        table.run(STEP);
        for index in 0..3 {
            let mut bodies = table.server.entities::<Body>();
            bodies.retain(|(id, _)| table.server.is_visible(*id, table.id(index)));
            assert_eq!(table.client(index).entities::<Body>(), bodies);
        }
    }
    table.run(STEP);
    let counted: u64 = table.server.traffic().map(|it| it.bytes).sum();
    let received: u64 =
        table.ends.iter().flat_map(|end| end.client.traffic()).map(|it| it.bytes).sum();
    assert!(counted > 10_000 && counted.abs_diff(received) < 8, "{counted} {received}");
}

#[test]
fn in_either_version_a_datagram_brings_its_values_up_to_date_whatever_was_lost_before() {
    [1, 2].into_iter().for_each(check_a_crowd_on_lossy_links);
}

fn check_a_crowd_on_lossy_links(version: u8) {
    const CROWD: usize = 10;
    let (mut table, mut rng) = (table(ServerConfig::v2(), &[version; CROWD]), rng(3));
    let ids: Vec<_> = (0..24).map(|_| table.server.spawn(Prop::default()).unwrap()).collect();
    // Every second client gets a tick in several datagrams, and loses only the last of those.
    for index in (1..CROWD).step_by(2) {
        let narrow = link().with_max_unreliable(64);
        table.server.handle(table.now, Input::LinkChanged(peer(index), narrow));
    }
    let mut below = |limit: usize| rng.next_u32() as usize % limit;
    for tick in 1..=250 {
        for (place, &id) in ids.iter().enumerate() {
            let position = [(tick * place) as f32, tick as f32, below(3) as f32];
            table.server.set(id, Prop::POSITION, position).unwrap();
        }
        // Entities come and go, so that the clients' slots end up in different orders.
        let (id, client) = (ids[below(4) * 7], table.id(below(CROWD)));
        table.server.set_visible(id, client, below(4) != 0).unwrap();
        // The first client also has an outage that is longer than the window.
        let is_lost: [bool; CROWD] =
            std::array::from_fn(|end| below(20) < end || (end == 0 && (100..140).contains(&tick)));
        for (index, end) in table.ends.iter_mut().enumerate() {
            end.down.holds_unreliable = is_lost[index];
            end.up.holds_unreliable = tick % (1 + index % 4) != 0;
        }
        table.run(STEP);

        for (index, is_lost) in is_lost.into_iter().enumerate() {
            match index % 2 {
                0 => table.ends[index].down.lose_unreliable(),
                _ => _ = table.ends[index].down.flight.pop_back(),
            }
            if below(20) < index {
                table.ends[index].up.lose_unreliable();
            }
            if !is_lost {
                let mut props = table.server.entities::<Prop>();
                props.retain(|(id, _)| table.server.is_visible(*id, table.id(index)));
                assert_eq!(table.client(index).entities::<Prop>(), props, "{index} in {tick}");
            }
        }
    }
}

#[test]
fn a_clients_own_motion_is_packed_too() {
    let [old, new] = [1, 2].map(|version| {
        let mut table = table(ServerConfig::v2(), &[version]);
        let ids: Vec<_> = (0..4).map(|_| table.give(0, Player::default())).collect();
        for tick in 1..=200 {
            let pose = pose(100.0 + tick as f32 / 4.0);
            ids.iter().for_each(|&id| table.client(0).set(id, Player::POSE, pose).unwrap());
            table.run(STEP);
            assert_eq!(table.server.get(ids[3], Player::POSE), Some(pose));
        }
        cost(&mut table.ends[0].up)
    });
    assert!(5 * new < old, "{new} {old}");
}

#[test]
fn an_acknowledgement_leaves_with_the_clients_own_values() {
    let mut table = table(ServerConfig::v2(), &[2]);
    let (mine, other) = (table.give(0, Player::default()), table.server.spawn(Body::default()));
    let (mut acks, mut buf) = (0, BytesMut::new());
    for tick in 1..=50 {
        table.server.set(other.unwrap(), Body::PLACE, [tick; 3]).unwrap();
        table.client(0).set(mine, Player::POSE, pose(tick.into())).unwrap();
        // The server's datagram comes 4 ms after the client's tick.
        table.ends[0].down.hold(true);
        table.run(STEP);
        acks += table.ends[0].up.take().iter().filter(|message| message[0] == 0x1a).count();
        let (now, end) = (table.now + Duration::from_millis(4), &mut table.ends[0]);
        for (_, bytes) in end.down.flight.drain(..) {
            end.client.handle(now, Input::data(peer(0), &bytes));
        }
        while end.client.poll_transmit(now, &mut buf).is_some() {
            assert_ne!(buf.split()[0], 0x1a, "it went alone in tick {tick}");
        }
    }
    assert_eq!(acks, 49);
}

#[test]
fn a_value_that_was_acknowledged_ahead_of_its_spawn_is_not_lost() {
    let mut table = table(ServerConfig::v2(), &[2]);
    table.ends[0].down.holds_reliable = true;
    table.ends[0].up.hold(true);
    let id = table.server.spawn(Body::default()).unwrap();
    table.run(STEP);
    table.server.set(id, Body::PLACE, [7; 3]).unwrap();
    table.run(STEP);
    // The first acknowledgement is lost, and the next tells of the datagram and of the spawn.
    table.ends[0].up.lose_unreliable();
    table.ends[0].up.hold(false);
    table.ends[0].down.hold(false);
    table.run(STEP);
    assert_eq!(table.client(0).get(id, Body::PLACE), Some([0; 3]));

    table.forget();
    table.run(SECOND / 4);
    assert_eq!(table.client(0).get(id, Body::PLACE), Some([7; 3]));
    assert_eq!(cost(&mut table.ends[0].down), 5, "the word that it rests, with no value");
}

#[test]
fn a_client_that_acknowledges_nothing_or_too_much_harms_only_itself() {
    let play = |has_bad_company: bool| {
        let mut table = table(ServerConfig::v2(), &[2, 2, 2]);
        let id = table.server.spawn(Body::default()).unwrap();
        table.run(STEP);
        table.ends[1].up.holds_unreliable = has_bad_company;
        table.ends[2].down.hold(has_bad_company);
        for tick in 1..=300 {
            table.server.set(id, Body::PLACE, [tick; 3]).unwrap();
            table.run(STEP);
            for ahead in [0, 1, 40].into_iter().filter(|_| has_bad_company) {
                let tick = (table.now.as_micros() / 10_000 + ahead) as u16;
                table.forge(2, Packet::Ack { tick, spawns: u64::MAX, parts: &[0x08, 0x04] });
            }
            assert_eq!(table.client(1).get(id, Body::PLACE), Some([tick; 3]));
        }
        assert_eq!(table.server.clients().count(), 3);
        table.ends[0].down.take()
    };
    assert_eq!(play(true), play(false));
}

#[test]
fn memory_stays_level_and_a_tick_allocates_nothing_even_with_no_acknowledgements() {
    let mut table = table(ServerConfig::v2(), &[2; 8]);
    let ids: Vec<_> = (0..8).map(|index| table.give(index, Player::default())).collect();
    let (mut allocations, mut sent, mut buf) = (0, Vec::new(), BytesMut::with_capacity(2048));
    for step in 0..300 {
        table.now += STEP;
        let (now, mut uploads) = (table.now, Vec::new());
        for (index, end) in table.ends.iter_mut().enumerate() {
            end.client.set(ids[index], Player::POSE, pose(1000.0 + step as f32)).unwrap();
            while end.client.poll_transmit(now, &mut buf).is_some() {
                uploads.push((peer(index), buf.to_vec()));
                buf.clear();
            }
        }
        let (server, mut bytes) = (&mut table.server, Vec::with_capacity(1 << 16));
        sent.reserve(100);
        let counted = allocation_counter::measure(|| {
            uploads.iter().for_each(|(peer, bytes)| server.handle(now, Input::data(*peer, bytes)));
            while server.poll_event().is_some() {}
            while let Some(transmit) = server.poll_transmit(now, &mut buf) {
                sent.push((transmit.peer(), bytes.len()..bytes.len() + buf.len()));
                bytes.extend_from_slice(&buf);
                buf.clear();
            }
        });
        allocations += if step < 100 { 0 } else { counted.count_total };
        // The first client hears nothing, and so acknowledges nothing.
        for (to, range) in sent.drain(..).filter(|(to, _)| *to != peer(0)) {
            let index = (0..).find(|&index| peer(index) == to).unwrap();
            table.client(index).handle(now, Input::data(to, &bytes[range]));
        }
    }
    assert_eq!(allocations, 0);
    assert_eq!(table.client(7).get(ids[0], Player::POSE), Some(pose(1299.0)));
}

/// One direction of a link. A reliable message is delayed too, and holds up those behind it.
#[derive(Default)]
struct BadLink {
    flight: BTreeMap<(u64, usize), Vec<u8>>,
    count: usize,
    reliable_at: u64,
}

impl BadLink {
    fn carry(&mut self, wire: &mut Wire, step: u64, loss: u32, rng: &mut TestRng) -> Vec<Vec<u8>> {
        for (delivery, bytes) in wire.flight.drain(..) {
            let copies = match delivery {
                Delivery::Reliable => 1,
                _ if rng.next_u32() % 100 < loss => 0,
                _ => 1 + u32::from(rng.next_u32().is_multiple_of(20)),
            };
            for _ in 0..copies {
                // Now and then one is later than any window.
                let most = if loss > 0 && rng.next_u32().is_multiple_of(60) { 90 } else { 4 };
                let mut at = step + rng.next_u64() % most;
                if delivery == Delivery::Reliable {
                    self.reliable_at = self.reliable_at.max(at);
                    at = self.reliable_at;
                }
                self.count += 1;
                self.flight.insert((at, self.count), bytes.clone());
            }
        }
        let later = self.flight.split_off(&(step + 1, 0));
        std::mem::replace(&mut self.flight, later).into_values().collect()
    }
}

/// A game of random actions on bad links, with every value that each side has held.
struct Storm {
    table: Table,
    links: Vec<[BadLink; 2]>,
    rng: TestRng,
    ids: Vec<EntityId>,
    is_moving: [bool; 4],
    on_server: BTreeSet<String>,
    on_clients: BTreeSet<String>,
}

fn facts(id: EntityId, body: &Body) -> [String; 5] {
    let Body { place, bag, gait, trail, fuel } = body;
    let values: [&dyn std::fmt::Debug; 5] = [place, &("bag", bag), gait, trail, fuel];
    values.map(|value| format!("{id:?} {value:?}"))
}

impl Storm {
    fn new(seed: u64, budget: Option<u32>) -> Self {
        let mut table = table(ServerConfig::v2().budget(budget), &[2, 2, 1]);
        let body = Body { bag: (0..12).collect(), trail: (0..40).collect(), ..Body::default() };
        let owned = [0, 1, 2, 0].map(|index| Spawn::new(body.clone()).owner(table.id(index)));
        let ids = owned.map(|spawn| table.server.spawn(spawn).unwrap()).to_vec();
        table.run(SECOND);
        // A short datagram splits a tick.
        let narrow = link().with_max_unreliable(40);
        table.server.handle(table.now, Input::LinkChanged(peer(1), narrow));
        for end in &mut table.ends {
            end.up.hold(true);
            end.down.hold(true);
        }
        let links = (0..3).map(|_| Default::default()).collect();
        let (on_server, on_clients) = Default::default();
        let mut storm =
            Self { table, links, rng: rng(seed), ids, is_moving: [true; 4], on_server, on_clients };
        storm.note_server();
        storm
    }

    fn below(&mut self, limit: usize) -> usize {
        self.rng.next_u32() as usize % limit
    }

    fn note_server(&mut self) {
        let bodies = self.table.server.entities::<Body>();
        self.on_server.extend(bodies.iter().flat_map(|(id, body)| facts(*id, body)));
    }

    fn edit(&mut self, list: &mut Vec<u32>) {
        let place = self.below(list.len());
        match self.below(4) {
            0 => list.insert(place, self.rng.next_u32()),
            1 if list.len() > 8 => _ = list.remove(place),
            _ => list[place] += 1,
        }
    }

    fn act(&mut self, step: u64) {
        for (index, id) in self.ids.clone().into_iter().enumerate() {
            self.is_moving[index] ^= self.below(30) == 0;
            if !self.is_moving[index] {
                continue;
            }
            let mut body: Body = self.table.server.entity(id).unwrap();
            body.place = [body.place[0].wrapping_add(900), self.below(9) as i16, step as i16];
            self.edit(&mut body.trail);
            self.table.server.set(id, Body::PLACE, body.place).unwrap();
            self.table.server.set(id, Body::TRAIL, body.trail).unwrap();
            self.table.server.set(id, Body::FUEL, step << 40 | step).unwrap();
            let gait = match step / 20 % 3 {
                0 => Gait::Walk(step as f32 * 0.37 - 30.0, step.is_multiple_of(7)),
                1 => Gait::Fly(Some((step as f64).sin())),
                _ => Gait::Fly(None),
            };
            _ = self.table.server.set(id, Body::GAIT, gait.clone());
            for end in 0..3 {
                let Some(mut bag) = self.table.client(end).get(id, Body::BAG) else { continue };
                self.edit(&mut bag);
                let client = self.table.client(end);
                _ = client.set(id, Body::GAIT, gait.clone());
                if step.is_multiple_of(5) {
                    _ = client.set(id, Body::BAG, bag);
                }
                self.on_clients.extend(facts(id, &client.entity(id).unwrap()));
            }
        }
        self.note_server();

        let (index, other, end) = (self.below(4), self.below(4), self.below(3));
        let (id, client) = (self.ids[index], self.table.id(end));
        let mut bag = self.table.server.get(id, Body::BAG).unwrap();
        self.edit(&mut bag);
        let (action, server) = (self.below(60), &mut self.table.server);
        match action {
            0 | 1 => server.set_visible(id, client, false).unwrap(),
            2..=7 => server.set_visible(id, client, true).unwrap(),
            8 => server.set_owner(id, client).unwrap(),
            9 => server.set_authority(id, Body::GAIT, Authority::Server).unwrap(),
            10 | 11 => server.set_authority(id, Body::GAIT, Authority::Owner).unwrap(),
            12 => server.correct(id, Body::GAIT, Gait::Walk(step as f32, true)).unwrap(),
            13 => server.correct(id, Body::BAG, bag).unwrap(),
            14 => _ = server.set_parent(id, self.ids[other]),
            15 | 16 => server.set_parent(id, None).unwrap(),
            _ => {}
        }
        self.note_server();
    }

    fn run(&mut self, step: u64, loss: u32) {
        self.table.run(STEP);
        let Table { now, server, ends, .. } = &mut self.table;
        for (index, (end, [up, down])) in ends.iter_mut().zip(&mut self.links).enumerate() {
            for bytes in up.carry(&mut end.up, step, loss, &mut self.rng) {
                server.handle(*now, Input::data(peer(index), &bytes));
            }
            for bytes in down.carry(&mut end.down, step, loss, &mut self.rng) {
                end.client.handle(*now, Input::data(peer(index), &bytes));
            }
        }
        self.table.flush();
        for event in self.table.events.drain(..) {
            assert!(!matches!(event, ServerEvent::Disconnected { .. }), "{event:?}");
            let ServerEvent::Changed { change, .. } = event else { continue };
            let mut body = Body::default();
            change.apply(&mut body);
            let fact =
                &facts(change.entity(), &body)[if change.get(Body::BAG).is_some() { 1 } else { 2 }];
            assert!(self.on_clients.contains(fact), "no client wrote {fact}");
            self.on_server.insert(fact.clone());
        }
        for event in self.table.ends.iter_mut().flat_map(|end| end.events.drain(..)) {
            assert!(!matches!(event, ClientEvent::Disconnected { .. }), "{event:?}");
            let ClientEvent::Changed(change) = event else { continue };
            let mut body =
                Body { bag: (0..12).collect(), trail: (0..40).collect(), ..Body::default() };
            change.apply(&mut body);
            for fact in facts(change.entity(), &body) {
                assert!(self.on_server.contains(&fact), "the server never had {fact}");
            }
        }
    }

    /// Reads all that a client was sent, lost or not, as a recording at the server has it.
    fn replay(&mut self, index: usize, log: &[Vec<u8>]) {
        let (mut unpacker, mut values) = (Unpacker::new(&bodies(), usize::MAX), 0);
        for mut bytes in log.iter().map(|bytes| &bytes[..]) {
            take_prefix(&mut bytes).unwrap();
            match Packet::decode(bytes).unwrap() {
                Packet::Changes { tick, mut records } => {
                    while !records.is_empty() {
                        unpacker.follow(tick, &Record::decode(&mut records).unwrap()).unwrap();
                    }
                }
                Packet::Packed { tick, bits } => {
                    let time = Instant::from_micros(tick * STEP.as_micros() as u64);
                    let is_whole = unpacker.unpack(tick, time, bits, |value| {
                        if let (0, [a, b, c, d, e, f]) = (value.update.property, value.update.value)
                        {
                            let place = [[*a, *b], [*c, *d], [*e, *f]].map(i16::from_le_bytes);
                            let fact = format!("{:?} {place:?}", value.update.entity);
                            assert!(self.on_server.contains(&fact), "client {index}: {fact}");
                            values += 1;
                        }
                        Ok::<_, scene_sync::DecodeError>(())
                    });
                    assert_eq!(is_whole, Ok(true));
                }
                _ => {}
            }
        }
        assert!(values > 0);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(8))]

    #[test]
    fn on_a_bad_link_no_client_ever_holds_a_value_that_the_server_did_not_have(
        seed: u64,
        loss in 1..40_u32,
        budget in prop::option::weighted(0.3, 3_000..9_000_u32),
    ) {
        let mut storm = Storm::new(seed, budget);
        for step in 0..400 {
            storm.act(step);
            storm.run(step, loss);
        }
        (400..800).for_each(|step| storm.run(step, 0));

        for index in 0..3 {
            let (server, me) = (&storm.table.server, storm.table.id(index));
            let mut expected = server.entities::<Body>();
            expected.retain(|(id, _)| server.is_visible(*id, me));
            for (id, body) in &mut expected {
                body.fuel *= u64::from(server.owner(*id) == Some(me));
                prop_assert_eq!(storm.table.ends[index].client.parent(*id), server.parent(*id));
            }
            prop_assert_eq!(storm.table.client(index).entities::<Body>(), expected);
        }
        for index in 0..2 {
            let log = storm.table.ends[index].down.take();
            storm.replay(index, &log);
        }
    }
}
