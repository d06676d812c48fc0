//! How the server admits, limits and drops clients.

use std::collections::BTreeSet;

use rtype_packets::Dialect::{Documented, Released};
use rtype_packets::{EntityType, InputMask, Message, Op, Packet, RejectReason};
use rtype_session::ServerDisconnectReason as Reason;
use rtype_session::ServerEvent::{self, *};
use rtype_session::{Server, ServerConfig, ServerError};
use tickwire_core::{Instant, Machine};

use crate::support::*;

const STEP: Message = Message::Input { input_mask: InputMask::RIGHT };

fn ended(reason: Reason) -> [ServerEvent; 1] {
    [Disconnected { peer: peer(1), player_id: 1, reason }]
}

fn steps(rig: &mut Rig<Server>, numbers: impl IntoIterator<Item = u32>) -> usize {
    numbers.into_iter().for_each(|seq| rig.hear(peer(1), seq, STEP));
    rig.take_events().iter().filter(|event| matches!(event, Input { .. })).count()
}

#[test]
fn a_full_server_rejects_if_the_dialect_can() {
    let reason = RejectReason::SERVER_FULL;
    for (dialect, answer) in [(Released, Some(reason)), (Documented, None)] {
        let mut rig = Rig::server(server_config(dialect));
        for host in 1..=4 {
            assert_eq!(rig.join(peer(host)), [login_ok(host.into())]);
        }
        let answer = answer.map(|reason| Message::LoginRejected { reason });
        assert_eq!(rig.join(peer(5)), answer.as_slice());
        assert_eq!(rig.take_events()[4], Rejected { peer: peer(5), reason });

        rig.hear(peer(2), 2, Message::Disconnect);
        assert_eq!(rig.join(peer(5)), [login_ok(5)]);
        rig.finish();
    }
}

#[test]
fn a_repeated_login_gets_the_first_answer_and_burns_no_seat() {
    let mut rig = Rig::server(server_config(Released).max_clients(1));
    rig.hear(peer(1), 1, login());
    let answer = rig.take_sent(peer(1));
    rig.hear(peer(1), 1, login());
    rig.hear(peer(1), answer[0].seq, SHORT_ACK);
    rig.hear(peer(1), 2, login());
    assert_eq!(rig.take_sent(peer(1)), answer.repeat(2));
    assert_eq!(rig.take_events(), [Joined { peer: peer(1), player_id: 1, username: name() }]);
}

#[test]
fn an_address_that_never_acks_gets_few_bytes_and_loses_the_seat() {
    let mut rig = Rig::server(server_config(Released));
    (0..50).for_each(|_| _ = rig.spawn());
    rig.hear(peer(1), 1, login());
    rig.spawn_ship(1);
    rig.wait(ms(9000));
    let sent = rig.take_sent(peer(1));
    assert_eq!(sent, [Packet::new(sent[0].seq, login_ok(1)); 3]);

    // Neither playing nor guessing lifts the cap.
    rig.hear(peer(1), 2, STEP);
    for guess in [0, 1, sent[0].seq - 1, sent[0].seq + 1] {
        rig.hear(peer(1), guess, SHORT_ACK);
    }
    rig.events.clear();
    rig.wait(ms(1000));
    assert_eq!(rig.take_messages(peer(1)), [login_ok(1); 2]);
    assert_eq!(rig.take_events(), ended(Reason::HandshakeTimeout));
    assert_eq!((rig.machine().entity(1), rig.machine().poll_timeout()), (None, None));
    rig.finish();
}

#[test]
fn either_ack_form_opens_the_game_to_a_late_joiner() {
    for is_long in [false, true] {
        let mut rig = Rig::with_player(|config| config);
        rig.spawn_ship(1);
        let (gone, alive) = (rig.spawn(), rig.spawn());
        rig.kill(gone);
        rig.call(|server, _| server.set_score(300));

        rig.hear(peer(2), 1, login());
        rig.spawn_ship(2);
        let seq = rig.take_sent(peer(2))[0].seq;
        match is_long {
            true => rig.hear(peer(2), 2, Message::Ack { acked_sequence_id: Some(seq) }),
            false => rig.hear(peer(2), seq, SHORT_ACK),
        }
        let ship = |id| new(id, EntityType::PLAYER);
        assert_eq!(rig.ack_all(peer(2)), [ship(2), ship(1), new(alive, ENEMY), score(300)]);
    }
}

#[test]
fn first_numbers_differ_by_client_and_by_seed() {
    let mut firsts = BTreeSet::new();
    for seed in 0..4 {
        let mut rig = Rig::server(ServerConfig::new(Released, [seed; 32]));
        (1..=4).for_each(|host| rig.hear(peer(host), 1, login()));
        firsts.extend(rig.sent.iter().map(|(_, _, packet)| packet.seq >> 16));
    }
    assert_eq!(firsts.len(), 16);
    assert!(!format!("{:?}", ServerConfig::new(Released, [201; 32])).contains("201"));
}

#[test]
fn without_acks_a_player_sees_its_ship_and_an_input_lifts_the_cap() {
    let mut rig = Rig::server(server_config(Documented));
    let enemy = rig.spawn();
    rig.hear(peer(1), 1, login());
    rig.spawn_ship(1);
    rig.hear(peer(1), 0, SHORT_ACK);
    rig.wait(ms(20_000));
    let ship = Packet::new(0, new(1, EntityType::PLAYER));
    assert_eq!(rig.take_sent(peer(1)), [Packet::new(0, login_ok(1)), ship]);

    rig.hear(peer(1), 2, input(InputMask::NONE));
    assert_eq!(rig.take_sent(peer(1)), [ship, Packet::new(0, new(enemy, ENEMY))]);
    rig.finish();
}

#[test]
fn a_restarted_client_gets_the_whole_game_and_outlives_its_old_session() {
    let mut rig = Rig::with_player(|config| config);
    rig.spawn_ship(1);
    rig.ack_all(peer(1));
    assert_eq!(steps(&mut rig, 2..100), 98);

    // The old client never acknowledges this, and is all but timed out.
    let enemy = rig.spawn();
    rig.wait(ms(29_900));
    rig.sent.clear();
    rig.hear(peer(1), 1, login());
    rig.wait(ms(1100));
    let heard = rig.ack_all(peer(1));
    for message in [login_ok(1), new(1, EntityType::PLAYER), new(enemy, ENEMY)] {
        assert!(heard.contains(&message), "{message:?}");
    }
    for seq in 2..40 {
        assert_eq!(steps(&mut rig, [seq, seq]), 1);
        rig.wait(ms(1000));
        rig.ack_all(peer(1));
    }
    assert_eq!(rig.machine().players().collect::<Vec<_>>(), [(1, peer(1))]);
    rig.finish();
}

#[test]
fn a_client_that_restarts_during_its_handshake_gets_the_full_time() {
    let mut rig = Rig::server(server_config(Released));
    rig.hear(peer(1), 1, login());
    rig.wait(ms(9900));
    rig.hear(peer(1), 1, login());
    rig.wait(ms(9900));
    rig.ack_all(peer(1));
    rig.wait(ms(1000));
    assert!(matches!(rig.take_events()[..], [Joined { .. }]));
}

#[test]
fn an_input_counts_once_whatever_is_repeated_or_reordered() {
    let mut rig = Rig::with_player(|config| config);
    assert_eq!(steps(&mut rig, [2, 2, 5, 3, 5, 4, 3, 2]), 4);
    assert_eq!(steps(&mut rig, [0, 0]), 2);
    assert_eq!(steps(&mut rig, [1 << 31].into_iter().chain(6..50)), 45);

    // A late copy of the LOGIN does not make the latest inputs new again.
    rig.hear(peer(1), 1, login());
    assert_eq!(steps(&mut rig, [48, 49, 50]), 1);
}

#[test]
fn a_goodbye_from_the_previous_session_does_not_end_this_one() {
    let mut rig = Rig::with_player(|config| config);
    rig.hear(peer(1), 8, Message::Disconnect);
    rig.hear(peer(1), 9, login());
    rig.hear(peer(1), 8, Message::Disconnect);
    assert_eq!(rig.machine().players().collect::<Vec<_>>(), [(2, peer(1))]);
}

#[test]
fn floods_are_cut_short_and_strangers_are_ignored() {
    let mut rig = Rig::with_player(|config| config);
    assert_eq!(steps(&mut rig, 2..1000), 512);
    for from in [peer(1), peer(2)] {
        (0..100).for_each(|_| rig.hear_bytes(from, &[]));
        rig.hear(from, 1, dead(1));
    }
    for message in [STEP, SHORT_ACK, Message::StartGame, Message::Disconnect] {
        rig.hear(peer(2), 1, message);
    }
    assert_eq!((rig.take_events().len(), rig.sent.len()), (16, 0));
    (0..100).for_each(|_| rig.hear(peer(1), 1, login()));
    assert_eq!(rig.sent.len(), 16);
    rig.finish();
}

#[test]
fn any_sound_datagram_holds_the_seat_and_silence_frees_it() {
    let mut rig = Rig::with_player(|config| config);
    rig.spawn_ship(1);
    rig.ack_all(peer(1));
    for _ in 0..5 {
        rig.wait(ms(20_000));
        rig.hear(peer(1), 2, Message::StartGame);
    }
    rig.wait(ms(29_999));
    assert_eq!(rig.take_events(), []);
    rig.wait(ms(1));
    assert_eq!(rig.take_events(), ended(Reason::IdleTimeout));
    assert_eq!(rig.machine().poll_timeout(), None);
    rig.finish();
}

#[test]
fn one_event_ends_the_session_whatever_the_order_of_causes() {
    type Cause = (Reason, fn(&mut Rig<Server>));
    let causes: [Cause; 4] = [
        (Reason::Kicked, |rig| _ = rig.call(|server, now| server.kick(now, 1))),
        (Reason::ShutDown, |rig| rig.call(|server, now| server.shut_down(now))),
        (Reason::Left, |rig| rig.hear(peer(1), 2, Message::Disconnect)),
        (Reason::IdleTimeout, |rig| rig.wait(ms(30_000))),
    ];
    let orders = (0..256).map(|n| [n & 3, n >> 2 & 3, n >> 4 & 3, n >> 6]);
    for order in orders.filter(|order| BTreeSet::from(*order).len() == 4) {
        let mut rig = Rig::with_player(|config| config);
        order.iter().for_each(|&cause| causes[cause].1(&mut rig));
        rig.hear(peer(1), 3, STEP);
        assert_eq!(rig.take_events(), ended(causes[order[0]].0));
        rig.finish();
    }
}

#[test]
fn a_kick_kills_the_ship_for_everyone_and_a_shutdown_admits_no_more() {
    let goodbye = Message::LoginRejected { reason: RejectReason::UNKNOWN };
    let mut rig = Rig::with_player(|config| config);
    rig.spawn_ship(1);
    rig.ack_all(peer(1));
    rig.join(peer(2));
    rig.wait(ms(300));
    rig.call(|server, now| server.kick(now, 1)).unwrap();
    assert_eq!(rig.ack_all(peer(1)), [game_over(1), dead(1), goodbye]);
    assert_eq!(rig.ack_all(peer(2)), [dead(1)]);

    rig.call(|server, now| server.shut_down(now));
    assert_eq!((rig.ack_all(peer(2)), rig.join(peer(3))), (vec![goodbye], vec![goodbye]));
    assert_eq!(rig.machine().poll_timeout(), None);
    rig.finish();
}

fn game_over(entity_id: u32) -> Message {
    Message::HealthUpdate { entity_id, current_health: 0.0, max_health: 100.0 }
}

#[test]
fn however_the_server_ends_a_player_its_ship_gets_a_health_of_zero_first() {
    let endings: [fn(&mut Rig<Server>); 4] = [
        |rig| rig.call(|server, now| server.kick(now, 1)).unwrap(),
        |rig| rig.call(|server, now| server.shut_down(now)),
        |rig| rig.wait(ms(31_000)),
        |rig| {
            rig.spawn();
            for seq in 10..45 {
                rig.wait(ms(1000));
                rig.hear(peer(1), seq, STEP);
            }
        },
    ];
    for (number, end) in endings.into_iter().enumerate() {
        let mut rig = Rig::with_player(|config| config);
        rig.spawn_ship(1);
        rig.ack_all(peer(1));
        end(&mut rig);
        let mut heard = rig.take_messages(peer(1));
        heard.retain(|message| [game_over(1), dead(1)].contains(message));
        assert_eq!(heard.first(), Some(&game_over(1)), "ending {number}");
    }
}

#[test]
fn a_client_that_sends_one_login_gets_three_answers_and_no_more() {
    let mut rig = Rig::server(server_config(rtype_packets::Dialect::Released));
    rig.hear(peer(1), 1, login());
    rig.wait(ms(20_000));
    assert_eq!(rig.take_messages(peer(1)), [login_ok(1); 3]);
}

#[test]
fn wrong_calls_are_refused_and_change_nothing() {
    let mut server = Server::new(server_config(Documented).max_entities(1));
    let id = server.spawn(ENEMY, 1.0, 2.0).unwrap();
    assert_eq!(server.spawn(ENEMY, 1.0, 2.0), Err(ServerError::TooManyEntities));
    assert_eq!(server.move_to(id, 5.0, f32::NAN), Err(ServerError::NotFinite));
    assert_eq!(server.move_to(7, 0.0, 0.0), Err(ServerError::UnknownEntity(7)));
    assert_eq!(server.kill(7), Err(ServerError::UnknownEntity(7)));
    assert_eq!(server.spawn_ship(7, 0.0, 0.0), Err(ServerError::UnknownPlayer(7)));
    assert_eq!(server.kick(Instant::ZERO, 7), Err(ServerError::UnknownPlayer(7)));
    assert_eq!(server.broadcast(dead(id)), Err(ServerError::NotBroadcast(Op::EntityDead)));
    assert!(matches!(server.broadcast(Message::Map), Err(ServerError::Encode(_))));
    assert!(server.entities().map(|entity| (entity.id, entity.x)).eq([(id, 1.0)]));
}
