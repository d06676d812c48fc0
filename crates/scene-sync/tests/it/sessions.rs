//! The handshake, the ends of a session, and the limits.

use scene_sync::wire::Packet;
use scene_sync::{
    ClientEvent, ClientId, ClientState, DisconnectReason as Reason, EntityId, Kind, Rpc,
    SceneError, Schema, ServerConfig, ServerEvent,
};
use tickwire_core::{Action, CloseCause, Delivery, Input, Instant, Machine, Rate, Transmit};

use crate::support::*;

fn both(reason: Reason) -> [Option<Reason>; 2] {
    [Some(reason.clone()), Some(reason)]
}

#[test]
fn the_reason_precedes_the_close() {
    let mut table = Table::new(1);
    table.game = |server, event| {
        if let ServerEvent::Hello { client, credentials } = event {
            server
                .kick(
                    Instant::ZERO,
                    *client,
                    &format!("no {}", str::from_utf8(credentials).unwrap()),
                )
                .unwrap();
        }
    };
    table.dial(schema(), "Eve");
    table.flush();
    assert_eq!(table.reasons(1), both(Reason::Kicked("no Eve".into())));

    table.server.send(table.id(0), &Chat("last words".into())).unwrap();
    table.server.kick(table.now, table.id(0), &"é".repeat(600)).unwrap();
    table.flush();
    assert_eq!(table.reasons(0), both(Reason::Kicked("é".repeat(512))));
    assert!(matches!(table.ends[0].events[0], ClientEvent::Message(_)));
    let actions: Vec<_> = table.ends[0].down.log.iter().map(|(action, _)| *action).collect();
    let send = Action::Send(Delivery::Reliable);
    assert_eq!(actions, [send, send, Action::Close]);
}

#[test]
fn every_order_of_endings_gives_one_event() {
    let orders = (0..256).map(|n| [n & 3, n >> 2 & 3, n >> 4 & 3, n >> 6]);
    for order in orders.filter(|order| (0..4).all(|ending| order.contains(&ending))) {
        let mut table = Table::new(1);
        let id = table.id(0);
        for ending in order {
            let now = table.now;
            match ending {
                0 => _ = table.server.kick(table.now, id, "out"),
                1 => table.disconnect(0),
                2 => {
                    table.server.handle(now, Input::Closed(peer(0), CloseCause::Finished));
                    table.client(0).handle(now, Input::Closed(peer(0), CloseCause::Finished));
                }
                _ => {
                    table.now += 11 * SECOND;
                    table.run(STEP);
                }
            }
            table.flush();
        }
        assert!(matches!(table.events[..], [ServerEvent::Disconnected { .. }]), "{order:?}");
        assert!(
            matches!(table.ends[0].events[..], [ClientEvent::Disconnected { .. }]),
            "{order:?}"
        );
    }
}

/// Wakes a machine at its deadlines until it has none, and gives its last action.
fn wait_out(machine: &mut impl Machine, mut now: Instant) -> Option<Action> {
    let (end, mut last) = (now + 13 * SECOND, None);
    while let Some(deadline) = machine.poll_timeout() {
        now = now.max(deadline);
        machine.handle(now, Input::Timeout);
        while let Some(transmit) = machine.poll_transmit(now, &mut Default::default()) {
            last = Some(transmit.action());
        }
        while machine.poll_event().is_some() {}
        assert!(now < end && machine.poll_timeout().is_none_or(|next| next > now));
    }
    last
}

#[test]
fn a_blocked_peer_has_two_seconds_from_the_call_to_take_its_goodbye() {
    let mut table = Table::new(2);
    let (first, later) = (table.id(0), table.now + 3 * SECOND);
    for index in 0..2 {
        table.server.handle(table.now, Input::Blocked(peer(index)));
    }
    table.ends[0].client.handle(table.now, Input::Blocked(peer(0)));
    let buf = &mut Default::default();

    table.server.kick(later, first, "out").unwrap();
    table.server.shut_down(later + SECOND);
    table.client(0).disconnect(later);
    assert_eq!(table.server.poll_transmit(later + SECOND, buf), None);
    assert_eq!(table.client(0).poll_transmit(later + SECOND, buf), None);
    let abort = Some(Transmit::abort(peer(0)));
    assert_eq!(table.server.poll_transmit(later + 2 * SECOND, buf), abort);
    assert_eq!(table.server.poll_transmit(later + 2 * SECOND, buf), None);
    assert_eq!(table.client(0).poll_transmit(later + 2 * SECOND, buf), abort);
}

#[test]
fn every_state_ends_by_itself_with_a_silent_peer() {
    for (state, is_blocked) in (0..4).flat_map(|state| [(state, false), (state, true)]) {
        let mut table = Table::new(0);
        table.dial(schema(), "");
        match state {
            0 => {}
            1 => (table.game = |_, _| {}, table.flush()).1,
            _ => {
                table.flush();
                let id = table.give(0, Car::default());
                table.client(0).send_input(id, Car::DISTANCE, 1).unwrap();
            }
        }
        let now = table.now;
        if is_blocked {
            table.server.handle(now, Input::Blocked(peer(0)));
            table.client(0).handle(now, Input::Blocked(peer(0)));
        }
        if state == 3 {
            table.server.shut_down(table.now);
            table.disconnect(0);
        }
        let last = Some(if is_blocked { Action::Abort } else { Action::Close });
        assert_eq!([wait_out(&mut table.server, now), wait_out(table.client(0), now)], [last; 2]);
        assert_eq!(table.client(0).state(), ClientState::Disconnected);
    }
}

#[test]
fn a_peer_with_an_extra_rpc_is_refused_at_the_handshake() {
    #[derive(Rpc)]
    #[scene(from = owner, to = server)]
    struct Aim(u8);

    #[derive(Kind)]
    #[scene(rpcs(Aim, Shoot, Hit, Wave, Shout, Whisper, Spark, Buy, Confirm))]
    struct Player {
        #[scene(spawn)]
        is_bot: bool,
        #[scene(stream, owner)]
        pose: [[f32; 3]; 2],
        #[scene(owner)]
        weapon: u8,
        health: u8,
    }

    let other = Schema::default().kind::<Player>().kind::<Prop>().kind::<Car>().message::<Chat>();
    let extra = "Aim:reliable(owner,server,tuple(u8)),";
    assert_eq!(other.to_string().replace(extra, ""), schema().to_string());
    let mut table = Table::new(0);
    table.dial(other, "");
    table.flush();
    assert_eq!(table.reasons(0), both(Reason::WrongSchema));
    assert_eq!((table.events.len(), table.ends[0].events.len()), (1, 1));
}

#[test]
fn a_full_server_and_another_version_say_so() {
    let mut table = Table::with(ServerConfig::default().max_clients(1), 1);
    table.join();
    assert_eq!(table.reasons(1), both(Reason::ServerFull));
    table.disconnect(0);
    table.flush();
    table.dial(schema(), "");
    table.ends[2].up.hold(true);
    table.forge(2, Packet::Hello { version: 2, schema: 0, credentials: &[] });
    assert_eq!(table.reasons(2), both(Reason::WrongVersion));
}

#[test]
fn an_idle_session_stays_up() {
    let mut table = Table::new(1);
    table.run(35 * SECOND);
    assert_eq!(table.reasons(0), [None, None]);
    table.ends[0].up.hold(true);
    table.run(10 * SECOND);
    assert_eq!(table.reasons(0), both(Reason::IdleTimeout));
}

#[test]
fn a_client_that_falls_behind_is_dropped_and_the_others_lose_nothing() {
    let mut table = Table::with(ServerConfig::default().max_backlog(10_000), 2);
    table.server.handle(table.now, Input::Blocked(peer(0)));
    for _ in 0..200 {
        table.server.broadcast(&Chat("x".repeat(100))).unwrap();
        table.flush();
    }
    table.server.handle(table.now, Input::Writable(peer(0)));
    table.flush();
    assert_eq!(table.reasons(0), both(Reason::Backlog));
    assert_eq!(table.ends[1].events.len(), 200);
}

#[test]
fn a_client_that_floods_is_dropped() {
    let mut table = Table::new(2);
    let id = table.give(0, Player::default());
    (0..3_000).for_each(|_| table.client(0).call(id, Wave(1)).unwrap());
    table.flush();
    assert_eq!(table.reasons(0), both(Reason::Flooding));
    assert_eq!(table.client_calls(1).len(), 2_000);
}

#[test]
fn a_flood_of_any_message_gets_a_goodbye() {
    let floods = [
        Packet::Ping { number: 1 },
        Packet::Reply { request: 1, value: &[] },
        Packet::Failure { request: 1, code: 2, text: "" },
        Packet::OwnerChanges { stamp: 1, updates: &[] },
        Packet::OwnerStream { stamp: 1, updates: &[] },
    ];
    for flood in floods {
        let (mut table, mut bytes) = (Table::new(2), Vec::new());
        flood.encode(&mut bytes);
        for _ in 0..20 {
            (0..1_000).for_each(|_| table.server.handle(table.now, Input::data(peer(0), &bytes)));
            table.run(STEP);
        }
        assert_eq!(table.reasons(0), both(Reason::Flooding), "{flood:?}");
        assert_eq!(table.client(1).state(), ClientState::Connected);
    }
}

#[test]
fn writes_that_every_viewer_must_be_sent_count_by_their_bytes() {
    let rate = Rate::new(SECOND, 20);
    for (writes, state) in [(100, ClientState::Connected), (250, ClientState::Disconnected)] {
        let mut table = Table::with(ServerConfig::default().message_rate(rate), 1);
        let id = table.give(0, Player::default());
        (1..=writes).for_each(|weapon| table.client(0).set(id, Player::WEAPON, weapon).unwrap());
        table.flush();
        assert_eq!(table.client(0).state(), state);
    }
}

#[test]
fn connections_that_never_say_hello_take_no_seat_and_have_a_limit_of_their_own() {
    let mut table = Table::with(ServerConfig::default().max_clients(2), 0);
    let open_silently = |table: &mut Table| {
        let index = table.dial(schema(), "");
        table.ends[index].up.hold(true);
        index
    };
    (0..256).for_each(|_| _ = open_silently(&mut table));
    let first = table.join();
    assert_eq!(table.client(first).state(), ClientState::Connected);

    let [second, third, excess] = [(); 3].map(|()| open_silently(&mut table));
    table.flush();
    assert_eq!(table.reasons(excess), both(Reason::ServerFull));
    [second, third].into_iter().for_each(|index| table.ends[index].up.hold(false));
    table.flush();
    assert_eq!(table.client(second).state(), ClientState::Connected);
    assert_eq!(table.reasons(third), both(Reason::ServerFull));
}

#[test]
fn a_blocked_client_refuses_to_queue_without_end() {
    let mut table = Table::new(1);
    let (now, chat) = (table.now, Chat("x".repeat(60_000)));
    table.client(0).handle(now, Input::Blocked(peer(0)));
    let outcomes: Vec<_> = (0..19).map(|_| table.client(0).send(&chat)).collect();
    assert_eq!(outcomes[17..], [Ok(()), Err(SceneError::Full)]);
}

#[test]
fn any_unreliable_message_may_overtake_the_welcome() {
    let mut table = Table::new(0);
    let (index, now, entity) = (table.dial(schema(), ""), table.now, EntityId::new(1).unwrap());
    for early in [
        Packet::Pong { number: 1, time: 0 },
        Packet::Stream { tick: 1, updates: &[] },
        Packet::Called { entity, rpc: 5, caller: ClientId::SERVER, arguments: &[] },
    ] {
        let mut bytes = Vec::new();
        early.encode(&mut bytes);
        table.client(index).handle(now, Input::data(peer(index), &bytes));
    }
    table.flush();
    assert_eq!(table.story(index), ["Connected(client 1)"]);
}
