//! What the server sends a seated client, and when.

use bytes::BytesMut;
use rtype_packets::Dialect::Released;
use rtype_packets::{EntityType, InputMask, Message, Op, Packet};
use rtype_session::ServerDisconnectReason as Reason;
use rtype_session::{Client, ClientConfig, Server, ServerEvent};
use tickwire_core::{Input, Instant, Machine, Peer};
use tickwire_sim::{Conditions, RecordKind, Sim};

use crate::support::*;

/// When each numbered message was sent to `peer(1)`, in milliseconds.
fn timeline(rig: &Rig<Server>) -> Vec<(u64, Message)> {
    let numbered = rig.sent.iter().filter(|(_, to, packet)| *to == peer(1) && packet.seq != 0);
    numbered.map(|(time, _, packet)| (time.as_micros() / 1000, packet.message)).collect()
}

fn wave(wave_number: u8) -> Message {
    Message::GameEvent { event_type: 1, wave_number, total_waves: 9, level_id: 1 }
}

#[test]
fn a_death_stops_the_resends_of_its_spawn_and_lets_the_last_copy_land() {
    let mut rig = Rig::with_player(|config| config);
    let id = rig.spawn();
    rig.wait(ms(600));
    rig.kill(id);
    rig.wait(ms(1000));
    let spawn = new(id, ENEMY);
    assert_eq!(timeline(&rig), [(0, spawn), (500, spawn), (750, dead(id)), (1250, dead(id))]);
}

#[test]
fn a_new_score_replaces_an_unacknowledged_one() {
    let mut rig = Rig::with_player(|config| config);
    for total in 1..=3 {
        rig.call(|server, _| server.set_score(total));
        rig.wait(ms(100));
    }
    rig.wait(ms(500));
    assert_eq!(timeline(&rig), [(0, score(1)), (250, score(3)), (750, score(3))]);
}

#[test]
fn a_ship_comes_back_only_after_its_death_is_acknowledged() {
    let mut rig = Rig::with_player(|config| config);
    rig.spawn_ship(1);
    rig.ack_all(peer(1));
    rig.kill(1);
    rig.spawn_ship(1);
    rig.wait(ms(400));
    assert_eq!(rig.ack_all(peer(1)), [dead(1); 2]);
    rig.wait(ms(200));
    assert_eq!(timeline(&rig), [(600, new(1, EntityType::PLAYER))]);
}

#[test]
fn one_lost_message_holds_up_only_its_own_subject() {
    let mut rig = Rig::with_player(|config| config);
    rig.spawn();
    rig.call(|server, _| server.broadcast(wave(1)).and(server.broadcast(wave(2)))).unwrap();
    assert_eq!(rig.take_sent(peer(1)).len(), 2);

    let other = rig.spawn();
    rig.call(|server, _| server.set_score(1));
    assert_eq!(rig.ack_all(peer(1)), [new(other, ENEMY), score(1)]);
    rig.wait(ms(500));
    assert!(!rig.ack_all(peer(1)).contains(&wave(2)));
    rig.wait(ms(250));
    assert_eq!(timeline(&rig), [(750, wave(2))]);
}

#[test]
fn resting_positions_are_repeated_and_an_empty_game_is_not_silent() {
    let mut rig = Rig::with_player(|config| config);
    for _ in 0..5 {
        rig.wait(ms(500));
        assert_eq!(rig.ack_all(peer(1)), [score(0)]);
        rig.wait(ms(500));
    }
    let entity_id = rig.spawn();
    rig.ack_all(peer(1));
    rig.call(|server, _| [3.0, 4.0].map(|x| server.move_to(entity_id, x, 0.0).unwrap()));
    rig.wait(ms(2000));
    let position = Packet::new(0, Message::EntityPos { entity_id, x: 4.0, y: 0.0 });
    assert_eq!(rig.take_sent(peer(1)), [position; 4]);
}

#[test]
fn a_slow_round_trip_does_not_make_the_server_fall_silent() {
    let mut rig = Rig::with_player(|config| config);
    rig.call(|server, _| server.set_score(1));
    rig.wait(ms(499));
    rig.ack_all(peer(1));
    rig.wait(ms(10_000));
    let times: Vec<u64> = timeline(&rig).into_iter().map(|(time, _)| time).collect();
    assert!(times.len() >= 9 && times.is_sorted_by(|a, b| b - a <= 1000), "{times:?}");
}

#[test]
fn a_blocked_client_is_told_the_present_when_it_can_listen_again() {
    let mut rig = Rig::with_player(|config| config);
    rig.join(peer(2));
    rig.give(Input::Blocked(peer(1)));
    let (gone, entity_id) = (rig.spawn(), rig.spawn());
    rig.kill(gone);
    rig.call(|server, _| server.move_to(entity_id, 8.0, 9.0)).unwrap();
    rig.wait(ms(400));
    assert_eq!((rig.take_sent(peer(1)).len(), rig.take_sent(peer(2)).len()), (0, 4));

    rig.give(Input::Writable(peer(1)));
    let spawn = Message::EntityNew { entity_id, entity_type: ENEMY, x: 8.0, y: 9.0 };
    assert_eq!(rig.ack_all(peer(1)), [spawn]);
    rig.finish();
}

/// Unnumbered messages use up no numbers, so there is no half of the space for them to cross.
#[test]
fn unreliable_traffic_does_not_age_the_reliable_numbers() {
    let mut rig = Rig::with_player(|config| config);
    let id = rig.spawn();
    let first = rig.sent[0].2.seq;
    for x in 0..2000 {
        rig.call(|server, _| server.move_to(id, x as f32, 0.0)).unwrap();
    }
    assert_eq!(rig.ack_all(peer(1)).len(), 2001);
    let next = rig.spawn();
    assert_eq!(rig.take_sent(peer(1)), [Packet::new(first + 1, new(next, ENEMY))]);
}

#[test]
fn a_client_with_nothing_to_say_still_acks_and_the_resends_stop() {
    let mut sim = Sim::new(1, bad_link());
    let server = sim.listen(address(100), Server::new(server_config(Released)));
    let client = sim.dial(address(100), Client::new(ClientConfig::new(Released)));
    sim[client].connect(Instant::ZERO, server_peer(), name()).unwrap();
    for _ in 0..200 {
        sim[server].spawn(ENEMY, 0.0, 0.0).unwrap();
        sim.run_for(ms(16));
    }
    sim.run_for(ms(12_000));
    assert_eq!(sim[client].entities().len(), 200);

    sim.set_conditions(Conditions::default());
    sim.capture(server);
    sim.run_for(ms(3000));
    let ops = sim.take_records(server).into_iter().map(|record| match record.kind {
        RecordKind::Data(bytes) => Packet::decode(Released, &bytes).unwrap().message.op(),
        kind => panic!("{kind:?}"),
    });
    assert_eq!(ops.collect::<std::collections::BTreeSet<_>>(), [Op::Input, Op::EntityPos].into());
}

#[test]
fn a_client_that_stops_acking_is_dropped_and_costs_the_others_nothing() {
    for (max_backlog, reason) in [(8192, Reason::Unacknowledged), (200, Reason::Backlog)] {
        let mut rig = Rig::with_player(|config| config.max_backlog(max_backlog));
        rig.join(peer(2));
        rig.events.clear();
        let (mut id, mut seq) = (rig.spawn(), 1);
        while rig.events.is_empty() {
            seq += 1;
            assert!(seq < 320, "still seated");
            rig.hear(peer(1), seq, input(InputMask::NONE));
            rig.kill(id);
            id = rig.spawn();
            if seq % 3 == 0 {
                rig.call(|server, _| server.broadcast(wave(1))).unwrap();
            }
            rig.wait(ms(100));
            assert!(timeline(&rig).len() <= 128);
            rig.take_sent(peer(1));
            assert!(rig.ack_all(peer(2)).contains(&new(id, ENEMY)));
        }
        assert_eq!(rig.events, [ServerEvent::Disconnected { peer: peer(1), player_id: 1, reason }]);
        rig.finish();
    }
}

#[test]
fn no_more_than_a_window_is_ever_unacknowledged() {
    let mut rig = Rig::with_player(|config| config);
    (0..300).for_each(|_| _ = rig.spawn());
    rig.wait(ms(500));
    assert_eq!(timeline(&rig).len(), 128 * 2);
    let spawns = rig.ack_all(peer(1)).into_iter().filter(|m| m.op() == Op::EntityNew);
    assert_eq!(spawns.count(), 128 + 300);
}

#[test]
fn steady_play_allocates_nothing() {
    fn carry(
        now: Instant,
        from: &mut impl Machine,
        source: Peer,
        to: &mut impl Machine,
        buf: &mut BytesMut,
    ) {
        from.handle(now, Input::Timeout);
        while from.poll_transmit(now, buf).is_some() {
            to.handle(now, Input::data(source, &*buf));
            buf.clear();
        }
        while to.poll_event().is_some() {}
    }

    let mut server = Server::new(server_config(Released));
    let mut client = Client::new(ClientConfig::new(Released));
    let ids = [0; 30].map(|_| server.spawn(ENEMY, 0.0, 0.0).unwrap());
    client.connect(Instant::ZERO, server_peer(), name()).unwrap();
    let mut buf = BytesMut::new();
    let mut tick = |tick: u64| {
        let now = Instant::from_millis(tick * 16);
        ids[..20].iter().for_each(|&id| server.move_to(id, tick as f32, 0.0).unwrap());
        _ = client.send_input(now, InputMask::UP);
        carry(now, &mut client, peer(1), &mut server, &mut buf);
        carry(now, &mut server, server_peer(), &mut client, &mut buf);
    };
    (0..200).for_each(&mut tick);
    assert_eq!(allocation_counter::measure(|| (200..1000).for_each(tick)).count_total, 0);
    assert_eq!(client.entity(ids[0]).unwrap().x, 999.0);
}
