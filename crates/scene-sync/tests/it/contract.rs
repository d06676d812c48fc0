//! The promises of `Machine`, under inputs and calls in any order.

use std::time::Duration;

use proptest::prelude::*;
use scene_sync::{
    Client, ClientConfig, ClientEvent, ClientId, EntityId, Server, ServerConfig, ServerEvent, Spawn,
};
use tickwire_core::{CloseCause, Input, Instant, Machine, Peer};
use tickwire_sim::contract::{Harness, Lifecycle};

use crate::support::*;

type Step = (u8, u8, u8);

/// What each side of a short, busy session sent: the client's messages, then the server's.
fn recording() -> [Vec<Vec<u8>>; 2] {
    let mut table = Table::new(0);
    table.join();
    let owner = table.id(0);
    let ids = [Spawn::new(Player::default()), Car::default().into(), Prop::default().into()];
    let [player, car, prop] = ids.map(|spawn| table.server.spawn(spawn.owner(owner)).unwrap());
    table.flush();
    let (now, client) = (table.now, table.client(0));
    client.set(player, Player::POSE, pose(1.0)).unwrap();
    client.set(player, Player::WEAPON, 1).unwrap();
    client.send_input(car, Car::DISTANCE, 1).unwrap();
    client.call(player, Shout(None)).unwrap();
    client.request(now, player, Buy(1), SECOND).unwrap();
    client.spawn(Prop::default()).unwrap();
    client.despawn(prop).unwrap();
    client.send(&Chat("hi".into())).unwrap();
    table.run(STEP);
    table.server.reply::<Buy>(&table.server_calls()[1], Ok(1)).unwrap();
    table.server.apply_input(car, Car::DISTANCE, drive).unwrap();
    table.server.correct(player, Player::POSE, pose(2.0)).unwrap();
    table.server.request(now, player, Confirm, SECOND).unwrap();
    table.run(20 * STEP);
    [table.ends[0].up.take(), table.ends[0].down.take()]
}

/// Does what a host may do. Messages come mostly in order, and sometimes damaged.
fn host<M: Machine<Event: std::fmt::Debug>>(
    harness: &mut Harness<M>,
    (action, a, b): Step,
    peer: Peer,
    messages: &[Vec<u8>],
    next: &mut usize,
) {
    let input = match action {
        0..=9 => {
            let mut message = messages[*next % messages.len()].clone();
            *next += usize::from(action != 0);
            if action == 0 && a < 60 {
                let at = usize::from(a) % message.len();
                message[at] = b;
            }
            harness.handle(Input::data(peer, &message));
            return;
        }
        10 => Input::Blocked(peer),
        11 | 12 => Input::Writable(peer),
        13 if a < 30 => Input::Closed(peer, CloseCause::Reset),
        13 => return harness.set_now(Instant::from_millis(u64::from(b) * 10)),
        14 => {
            harness.advance(Duration::from_millis(u64::from(a) * u64::from(b) / 8));
            Input::Timeout
        }
        15 | 16 => return drop(harness.wake()),
        _ => return drop(harness.drain()),
    };
    harness.handle(input);
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    prop::collection::vec((0..26u8, any::<u8>(), any::<u8>()), 0..150)
}

fn entity(byte: u8) -> EntityId {
    EntityId::new(u32::from(byte % 5) + 1).unwrap()
}

proptest! {
    #[test]
    fn the_server_keeps_the_contract(steps in steps(), budget in prop::option::of(0..3_000u32)) {
        let [messages, _] = recording();
        let make = || Server::new(schema(), ServerConfig::default().budget(budget).max_clients(2));
        let mut harness = Harness::new(make).with_lifecycle(|event| {
            let of = |client: &ClientId| peer(client.number().into());
            match event {
                ServerEvent::Hello { client, .. } => Lifecycle::Began(of(client)),
                ServerEvent::Disconnected { client, .. } => Lifecycle::Ended(of(client)),
                ServerEvent::Changed { client, .. }
                | ServerEvent::Message { client, .. }
                | ServerEvent::Refused { client, .. } => Lifecycle::During(of(client)),
                _ => Lifecycle::Unrelated,
            }
        });
        let mut next = [1, 1, 1];
        for index in 0..3 {
            harness.handle(Input::Opened(peer(index), link()));
            harness.handle(Input::data(peer(index), &messages[0]));
        }
        harness.call(|server, _| {
            let owner = ClientId::new(1);
            server.accept(owner).unwrap();
            for spawn in [Spawn::new(Player::default()), Car::default().into(), Prop::default().into()] {
                server.spawn(spawn.owner(owner)).unwrap();
            }
        });
        harness.drain();
        for step @ (action, a, b) in steps {
            let (id, client, index) = (entity(a), ClientId::new((b % 3).into()), usize::from(b % 5 / 2));
            match action {
                19 => _ = harness.call(|server, _| server.accept(client)),
                20 => _ = harness.call(|server, _| server.set_visible(id, client, a > 99)),
                21 => _ = harness.call(|server, _| server.set_owner(id, client)),
                22 => _ = harness.call(|server, _| server.correct(id, Player::POSE, pose(b.into()))),
                23 => _ = harness.call(|server, now| server.request(now, id, Confirm, STEP * u32::from(b))),
                24 if b < 40 => _ = harness.call(|server, now| server.kick(now, client, "out")),
                24 if b < 80 => _ = harness.call(|server, _| server.despawn(id)),
                24 if b < 90 => harness.call(|server, now| server.shut_down(now)),
                24 | 25 => _ = harness.call(|server, _| server.call(id, Shout(None))),
                _ => host(&mut harness, step, peer(index), &messages, &mut next[index]),
            }
        }
        prop_assert_eq!(harness.finish(), []);
    }

    #[test]
    fn the_client_keeps_the_contract(steps in steps(), opens_at in 0..3usize) {
        let [_, messages] = recording();
        let make = || Client::new(Instant::ZERO, schema(), ClientConfig::default(), "").unwrap();
        let mut harness = Harness::new(make).with_lifecycle(|event| match event {
            ClientEvent::Disconnected { .. } => Lifecycle::Ended(peer(0)),
            _ => Lifecycle::During(peer(0)),
        });
        harness.began(peer(0));
        let mut next = 0;
        for (count, step @ (action, a, b)) in steps.into_iter().enumerate() {
            if count == opens_at {
                harness.handle(Input::Opened(peer(0), link()));
                next = 0;
            }
            let id = entity(a % 2);
            match action {
                19 | 20 => _ = harness.call(|client, _| client.set(id, Player::POSE, pose(b.into()))),
                21 => _ = harness.call(|client, _| client.send_input(id, Car::DISTANCE, 1)),
                22 => _ = harness.call(|client, now| client.request(now, id, Buy(b), STEP * u32::from(b))),
                23 => _ = harness.call(|client, _| client.spawn(Prop::default())),
                24 if b < 40 => harness.call(|client, now| client.disconnect(now)),
                24 | 25 => _ = harness.call(|client, _| client.call(id, Shout(None))),
                _ => host(&mut harness, step, peer(0), &messages, &mut next),
            }
        }
        prop_assert_eq!(harness.finish(), []);
    }
}
