//! Connections that break, and clients that come back.

use std::time::Duration;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use scene_sync::wire::{Packet, Token, take_prefix};
use scene_sync::{
    Authority, Client, ClientConfig, ClientEvent, ClientId, ClientState, EntityId, Redials,
    RequestError, SceneError, Server, ServerConfig, ServerEvent, Spawn,
};
use tickwire_core::{CloseCause, Input, Machine};
use tickwire_sim::{Conditions, Nat, Sim};

use crate::roaming::*;
use crate::support::*;

fn game(players: usize) -> Game {
    Game::new(Sim::new(1, Conditions::default().latency(2 * STEP)), resuming(), players)
}

fn spawn_for(game: &mut Game, index: usize) -> EntityId {
    let owner = game.id(index);
    game.server().spawn(Spawn::new(Player::default()).owner(owner)).unwrap()
}

#[test]
fn a_client_that_is_cut_off_comes_back_from_another_address_to_its_own_entities() {
    let conditions = Conditions::default().latency(2 * STEP);
    let mut game = Game::new(Sim::over_quic(1, conditions), resuming(), 2);
    let (id, me, other) = (game.id(0), spawn_for(&mut game, 0), spawn_for(&mut game, 1));
    let doomed = game.server().spawn(Prop::default()).unwrap();
    game.server().spawn(Spawn::new(Prop::default()).parent(doomed)).unwrap();
    game.server().spawn(Car::default()).unwrap();
    game.run(SECOND);
    game.forget();

    game.cut_off(0);
    game.client(0).set(me, Player::WEAPON, 3).unwrap();
    game.client(1).set(other, Player::POSE, pose(5.0)).unwrap();
    game.server().set(me, Player::HEALTH, 9).unwrap();
    game.server().despawn(doomed).unwrap();
    game.server().spawn(Spawn::new(Prop::default()).parent(me)).unwrap();
    game.run(10 * SECOND + 10 * STEP);
    assert_eq!(game.client(0).state(), ClientState::Suspended);
    assert_eq!(game.client(0).get(me, Player::WEAPON), Some(3));
    assert_eq!(game.client(0).call(me, Shoot(1)), Err(SceneError::NotConnected));
    assert_eq!(Vec::from_iter(game.server().suspended()), [id]);

    let elsewhere = "203.0.113.9".parse().unwrap();
    game.sim.put_behind_nat(game.players[0].host.ip(), elsewhere, Nat::Home);
    game.let_through(0);
    game.run(4 * SECOND);
    assert_eq!((game.id(0), game.server().address(id).unwrap().ip()), (id, elsewhere));
    let differences =
        ["despawned 4", "despawned 3", "spawned 6", "corrected 1", "changed 1", "changed 2"];
    let story = game.story(0);
    assert!(story[0].starts_with("Suspended"), "{story:?}");
    assert_eq!(story[1..], [&differences[..], &["Resumed"]].concat());
    assert_eq!(game.players[0].copy, game.expected(0));
    assert!(!game.story(1).contains(&"despawned 1".into()));

    game.client(0).set(me, Player::POSE, pose(1.0)).unwrap();
    game.run(SECOND);
    assert_eq!(game.client(1).get(me, Player::POSE), Some(pose(1.0)));
}

#[test]
fn an_entity_that_has_changed_its_parent_does_not_spawn_again() {
    let mut game = game(1);
    let cart = game.server().spawn(Prop::default()).unwrap();
    let rider = game.server().spawn(Spawn::new(Player::default()).parent(cart)).unwrap();
    game.run(SECOND);
    game.cut_off(0);
    game.run(11 * SECOND);
    game.forget();
    let car = game.server().spawn(Car::default()).unwrap();
    game.server().set_parent(rider, car).unwrap();
    game.server().despawn(cart).unwrap();
    game.let_through(0);
    game.run(5 * SECOND);
    let moved = |parent| tell(ClientEvent::ParentChanged { entity: rider, parent });
    let story = [&moved(None), "despawned 1", "spawned 3", &moved(Some(car)), "Resumed"];
    assert_eq!(game.story(0), story);
}

#[test]
fn requests_in_flight_fail_on_both_sides_and_calls_are_not_sent_again() {
    let mut game = game(1);
    let (id, me) = (game.id(0), spawn_for(&mut game, 0));
    game.run(SECOND);
    game.forget();
    game.cut_off(0);
    let now = game.sim.now();
    let first = game.client(0).request(now, me, Buy(1), GRACE).unwrap();
    game.client(0).call(me, Shoot(1)).unwrap();
    game.server().request(now, me, Confirm, GRACE).unwrap();
    game.run(12 * SECOND);
    game.server().call(me, Hit(1)).unwrap();
    game.server().send(id, &Chat("lost".into())).unwrap();
    game.let_through(0);
    game.run(5 * SECOND);

    // A dial that the client has given up may still get through.
    game.events.retain(|event| !matches!(event, ServerEvent::Rejected { .. }));
    let [
        ServerEvent::Reply(reply),
        ServerEvent::Suspended { .. },
        ServerEvent::Resumed { client, .. },
    ] = &game.events[..]
    else {
        panic!("{:?}", game.events)
    };
    assert_eq!((reply.get::<Confirm>(), *client), (Some(Err(RequestError::Disconnected)), id));
    let [ClientEvent::Reply(reply), ClientEvent::Suspended { .. }, ClientEvent::Resumed] =
        &game.players[0].events[..]
    else {
        panic!("{:?}", game.players[0].events)
    };
    assert_eq!(reply.get::<Buy>(), Some(Err(RequestError::Disconnected)));
    assert!(game.client(0).request(now, me, Buy(2), GRACE).unwrap() > first);
}

#[test]
fn both_sides_give_up_when_the_grace_is_over() {
    let mut game = game(1);
    let me = spawn_for(&mut game, 0);
    game.cut_off(0);
    game.run(GRACE + 9 * SECOND);
    assert_eq!(game.client(0).state(), ClientState::Suspended);
    assert!(game.server().owner(me).is_some());
    game.run(2 * SECOND);
    assert_eq!(game.story(0).last().unwrap(), "Disconnected { reason: IdleTimeout }");
    assert!(matches!(game.events.last(), Some(ServerEvent::Disconnected { .. })));
    assert_eq!((game.server().owner(me), game.server().suspended().len()), (None, 0));
    assert_eq!(game.client(0).poll_timeout(), None);
}

#[test]
fn nobody_is_suspended_unless_both_sides_have_asked() {
    let asking = ClientConfig::v2().resume(true);
    for (server, client) in [
        (ServerConfig::v2(), asking),
        (resuming(), ClientConfig::v2()),
        (resuming(), ClientConfig::default().resume(true)),
    ] {
        let mut game = Game::new(Sim::new(1, Conditions::default()), server, 0);
        game.join(client);
        game.run(SECOND);
        game.cut_off(0);
        game.run(11 * SECOND);
        assert_eq!(game.client(0).state(), ClientState::Disconnected);
        assert!(matches!(game.events[1..], [ServerEvent::Disconnected { .. }]));
    }
}

#[test]
fn a_suspended_client_can_be_kicked_and_keeps_its_seat_in_a_full_server() {
    let mut game = Game::new(Sim::new(1, Conditions::default()), resuming().max_clients(2), 2);
    game.cut_off(0);
    game.cut_off(1);
    game.run(11 * SECOND);
    game.join(ClientConfig::v2());
    game.let_through(0);
    game.run(5 * SECOND);
    assert_eq!(game.story(2), ["Disconnected { reason: ServerFull }"]);
    assert_eq!(game.client(0).state(), ClientState::Connected);

    let (now, id) = (game.sim.now(), game.id(1));
    game.server().kick(now, id, "gone too long").unwrap();
    game.let_through(1);
    game.run(10 * SECOND);
    assert_eq!(game.story(1).last().unwrap(), "Disconnected { reason: NotResumable }");
    assert_eq!(game.server().peer(id), None);
}

#[test]
fn a_client_that_notices_the_break_first_takes_over_its_own_seat() {
    let mut game = Game::new(Sim::new(1, Conditions::default()), resuming(), 0);
    game.join(ClientConfig::v2().resume(true).idle_timeout(SECOND));
    game.run(SECOND);
    game.forget();
    game.cut_off(0);
    game.run(2 * SECOND);
    game.let_through(0);
    game.run(4 * SECOND);
    assert!(matches!(
        game.events[..],
        [ServerEvent::Suspended { .. }, ServerEvent::Resumed { .. }]
    ));
    assert_eq!(game.client(0).state(), ClientState::Connected);
}

/// A table with one client that has a ticket, and that ticket.
fn ticketed() -> (Table, Token) {
    let mut table = Table::serving(Server::new(schema(), resuming()));
    table.server.spawn(Prop::default()).unwrap();
    table.connect(Client::new(table.now, schema(), ClientConfig::v2().resume(true), "").unwrap());
    table.flush();
    let token = ticket_in(&table.ends[0].down.take()).unwrap();
    (table, token)
}

fn ticket_in(messages: &[Vec<u8>]) -> Option<Token> {
    messages.iter().find_map(|message| {
        let mut message = &message[..];
        take_prefix(&mut message).unwrap();
        match Packet::decode(message) {
            Ok(Packet::Ticket { token, .. }) => Some(token),
            _ => None,
        }
    })
}

/// Shows a token on a new connection, and gives all that the server sends back.
fn show(table: &mut Table, token: Token, schema_hash: u64) -> Vec<Vec<u8>> {
    let index = table.dial(schema(), "");
    table.ends[index].up.hold(true);
    table.ends[index].down.hold(true);
    table.forge(index, Packet::Resume { version: 2, schema: schema_hash, token, room: "" });
    table.ends[index].down.take()
}

#[test]
fn a_forged_spent_or_expired_ticket_is_refused_and_shown_nothing() {
    let refusal = [vec![0x03, 12], vec![]];
    let (mut table, first) = ticketed();
    let mut forged = first;
    forged[15] ^= 1;
    assert_eq!(show(&mut table, forged, 0), refusal);
    assert_eq!(show(&mut table, forged, 123), refusal);
    assert_eq!(table.server.clients().count(), 1);

    // The answer to the first try is lost, so the ticket must be good for another.
    let lost = ticket_in(&show(&mut table, first, 0)).unwrap();
    let second = ticket_in(&show(&mut table, first, 0)).unwrap();
    let connection = table.ends.len() - 1;
    table.forge(connection, Packet::TicketTaken);
    assert_eq!(show(&mut table, first, 0), refusal);
    assert_eq!(show(&mut table, lost, 0), refusal);

    table.server.handle(table.now, Input::Closed(peer(connection), CloseCause::Reset));
    table.flush();
    assert_eq!(table.server.suspended().len(), 1);
    // No timeout has told the server so.
    table.now += GRACE;
    assert_eq!(show(&mut table, second, 0), refusal);
}

#[test]
fn the_pauses_between_dials_grow_to_three_seconds() {
    let (mut table, _) = ticketed();
    let (mut now, client) = (table.now, table.client(0));
    client.handle(now, Input::Closed(peer(0), CloseCause::Reset));
    let mut pauses = Vec::new();
    while client.state() == ClientState::Suspended {
        while client.poll_event().is_some() {}
        let failed_at = std::mem::replace(&mut now, client.poll_timeout().unwrap());
        client.handle(now, Input::Timeout);
        if client.poll_dial() {
            pauses.push(now - failed_at);
            client.handle(now, Input::Closed(peer(pauses.len()), CloseCause::Refused));
        }
    }
    assert!(pauses[0] <= 10 * STEP && pauses.is_sorted(), "{pauses:?}");
    assert!((SECOND * 3 / 2..=3 * SECOND).contains(pauses.last().unwrap()), "{pauses:?}");
    assert_eq!(now - table.now, GRACE);
}

/// One random change by the server's game. Many fail, as when the entity is gone.
fn meddle(game: &mut Game, ids: &mut Vec<EntityId>, random: &mut impl FnMut(usize) -> usize) {
    let (entity, client) = (ids[ids.len() - 1 - random(ids.len().min(12))], game.id(random(3)));
    let other = ids[ids.len() - 1 - random(ids.len().min(12))];
    let owner = [client, ClientId::SERVER][random(4) / 3];
    let authority = [Authority::Server, Authority::Owner][random(2)];
    let (server, number) = (game.server(), random(100) as u8);
    _ = match random(14) {
        0 => server.spawn(Spawn::new(Player::default()).owner(owner)).map(|id| ids.push(id)),
        1 => server.spawn(Spawn::new(Prop::default()).parent(entity)).map(|id| ids.push(id)),
        2 => server.spawn(Spawn::new(Car::default()).owner(owner)).map(|id| ids.push(id)),
        3 => server.despawn(entity),
        4 => server.set_owner(entity, owner),
        5 => server.set_visible(entity, client, random(3) > 0),
        6 => server.set_authority(entity, Player::POSE, authority),
        7 => server.correct(entity, Player::POSE, pose(number.into())),
        8 => server.set(entity, Player::HEALTH, number),
        9 => server.set(entity, Prop::POSITION, [number.into(); 3]),
        10 => server.call(entity, Hit(number)),
        11 | 12 => server.set_parent(entity, Some(other).filter(|_| number > 20)),
        _ => server.apply_input(entity, Car::DISTANCE, drive).map(drop),
    };
}

/// A player writes all that it may. Its own writes raise no event, so they go into its copy here.
fn play(game: &mut Game, index: usize, number: u8) {
    let player = &mut game.players[index];
    for (&id, thing) in &mut player.copy {
        let client = &mut game.sim[player.host];
        _ = client.send_input(id, Car::DISTANCE, 1);
        let Some(copy) = &mut thing.player else { continue };
        if client.set(id, Player::POSE, pose(number.into())).is_ok() {
            copy.pose = pose(number.into());
        }
        if number < 20 && client.set(id, Player::WEAPON, number).is_ok() {
            copy.weapon = number;
        }
    }
}

#[test]
fn games_converge_after_random_outages_and_restarts() {
    converge(8);
}

#[test]
#[ignore = "it takes a minute"]
fn two_hundred_games_converge_after_random_outages_and_restarts() {
    converge(200);
}

fn converge(seeds: u8) {
    let mut resumes = 0;
    for seed in 0..seeds {
        let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
        let mut random = |below: usize| rng.next_u32() as usize % below;
        let conditions = Conditions::default().latency(4 * STEP).jitter(2 * STEP).loss(0.05);
        let new = if seed % 20 == 0 { Sim::over_quic } else { Sim::new };
        let mut game =
            Game::new(new(seed.into(), conditions), resuming().idle_timeout(3 * SECOND), 0);
        for patience in [2, 3, 10] {
            game.join(ClientConfig::v2().resume(true).idle_timeout(patience * SECOND));
        }
        game.run(8 * SECOND);
        let clients = [0, 1, 2].map(|index| game.id(index));
        let mut ids = Vec::from_iter((0..3).map(|index| spawn_for(&mut game, index)));

        for _ in 0..150 {
            match random(60) {
                0..4 => game.cut_off(random(3)),
                4..10 => game.let_through(random(3)),
                10 if seed % 2 == 0 => game.restart(schema(), 3 * SECOND),
                _ => {}
            }
            meddle(&mut game, &mut ids, &mut random);
            play(&mut game, random(3), random(100) as u8);
            game.run(Duration::from_millis(random(300) as u64));
        }
        (0..3).for_each(|index| game.let_through(index));
        game.run(20 * SECOND);

        for (index, client) in clients.into_iter().enumerate() {
            assert_eq!(game.client(index).state(), ClientState::Connected, "seed {seed}");
            assert_eq!(game.id(index), client, "seed {seed}");
            assert_eq!(game.players[index].copy, game.expected(index), "seed {seed}");
        }
        resumes +=
            game.events.iter().filter(|it| matches!(it, ServerEvent::Resumed { .. })).count();
    }
    println!("{resumes} resumes");
    assert!(resumes > 2 * usize::from(seeds), "{resumes}");
}
