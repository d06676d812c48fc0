//! The client, with the server's part scripted.

use rtype_packets::Dialect::{Documented, Released};
use rtype_packets::{DecodeError, EntityType, InputMask, Message, Op, Packet, RejectReason};
use rtype_session::ClientDisconnectReason as Reason;
use rtype_session::ClientEvent::{self, *};
use rtype_session::{Client, ClientConfig, ClientState, ConnectError, PeerError, SendError};
use tickwire_core::{Input, Instant, Machine};

use crate::support::*;

fn released() -> ClientConfig {
    ClientConfig::new(Released)
}

fn ids(rig: &Rig<Client>) -> Vec<u32> {
    rig.machine().entities().map(|entity| entity.id).collect()
}

fn acked(rig: &mut Rig<Client>) -> Vec<u32> {
    rig.take_sent(server_peer()).iter().filter_map(Packet::acked).collect()
}

fn ended(reason: Reason) -> [ClientEvent; 1] {
    [Disconnected { reason }]
}

#[test]
fn an_unanswered_login_is_retried_slowly_and_then_ends() {
    let mut rig = Rig::logging_in(released());
    rig.wait(ms(60_000));
    let logins =
        (0..10).map(|n| (Instant::from_millis(n * 1500), Packet::new(n as u32 + 1, login())));
    let goodbye = (Instant::from_secs(15), Packet::new(11, Message::Disconnect));
    assert!(rig.sent.iter().map(|&(time, _, packet)| (time, packet)).eq(logins.chain([goodbye])));
    assert_eq!(rig.take_events(), ended(Reason::HandshakeTimeout));
    assert_eq!(rig.machine().poll_timeout(), None);
    rig.finish();
}

#[test]
fn it_keeps_alive_while_the_server_talks_and_notices_when_it_stops() {
    let mut rig = Rig::playing(released());
    for _ in 0..6 {
        rig.wait(ms(5000));
        rig.tell(0, dead(9));
    }
    assert_eq!(rig.take_messages(server_peer()), [input(InputMask::NONE); 30]);
    rig.wait(ms(9999));
    rig.hear_bytes(server_peer(), b"junk is no sign of life");
    rig.hear(peer(5), 0, dead(9));
    assert!(matches!(rig.take_events()[..], [Error(_)]));
    rig.wait(ms(1));
    assert_eq!(rig.take_events(), ended(Reason::IdleTimeout));
    assert_eq!(rig.machine().poll_timeout(), None);
    rig.finish();
}

#[test]
fn one_event_ends_the_session_whatever_the_order_of_causes() {
    type Cause = (Reason, fn(&mut Rig<Client>));
    let causes: [Cause; 3] = [
        (Reason::Left, |rig| rig.call(|client, now| client.disconnect(now))),
        (Reason::IdleTimeout, |rig| rig.wait(ms(10_000))),
        (Reason::ClosedByServer, |rig| {
            rig.tell(0, Message::LoginRejected { reason: RejectReason::UNKNOWN });
        }),
    ];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let mut rig = Rig::playing(released());
        order.iter().for_each(|&cause| causes[cause].1(&mut rig));
        rig.tell(0, login_ok(1));
        rig.tell(0, score(5));
        assert_eq!(rig.take_events(), ended(causes[order[0]].0));
        rig.finish();
    }
}

#[test]
fn a_rejection_ends_a_login_but_not_a_game() {
    let full = Message::LoginRejected { reason: RejectReason::SERVER_FULL };
    let mut rig = Rig::logging_in(released());
    rig.tell(0, full);
    assert_eq!(rig.take_events(), ended(Reason::Rejected(RejectReason::SERVER_FULL)));
    assert_eq!(rig.take_messages(server_peer()), [login(), Message::Disconnect]);

    rig.connect();
    rig.tell(0, login_ok(1));
    rig.tell(0, login_ok(2));
    rig.tell(0, full);
    assert!(matches!(rig.take_events()[..], [LoggedIn(login)] if login.player_id == 1));
    assert_eq!(rig.machine().state(), ClientState::Playing);
    rig.finish();
}

#[test]
fn each_dialect_gets_the_ack_that_its_server_reads() {
    let long = Message::Ack { acked_sequence_id: Some(77) };
    for (dialect, ack) in [(Released, long), (Documented, SHORT_ACK)] {
        let mut rig = Rig::logging_in(ClientConfig::new(dialect));
        rig.tell(77, login_ok(1));
        rig.tell(77, login_ok(1));
        rig.call(|client, _| client.send_ack(77)).unwrap();
        rig.call(|client, now| client.send_input(now, InputMask::UP)).unwrap();
        let (ack, step) = (Packet::new(77, ack), Packet::new(2, input(InputMask::UP)));
        assert_eq!(rig.take_sent(server_peer()), [Packet::new(1, login()), ack, ack, ack, step]);
        assert!(matches!(rig.take_events()[..], [LoggedIn(_)]));
    }
}

#[test]
fn messages_across_the_wrap_all_arrive_once() {
    let mut rig = Rig::playing(released());
    let order = [u32::MAX - 1, 0, u32::MAX, 1];
    for (id, seq) in (1..).zip(order).chain((1..).zip(order)) {
        rig.tell(seq, new(id, ENEMY));
    }
    assert_eq!((ids(&rig), rig.take_events().len()), (vec![1, 2, 3, 4], 4));
    assert_eq!(acked(&mut rig), [u32::MAX - 1, u32::MAX, 1].repeat(2));

    rig.tell(2, score(20));
    rig.tell(u32::MAX - 2, score(10));
    assert_eq!(rig.take_events(), [Score(20)]);
}

#[test]
fn a_number_half_the_circle_away_is_not_stale() {
    let mut rig = Rig::playing(released());
    let far = 5 + (1 << 31) + 1000;
    rig.tell(5, score(1));
    rig.tell(far, score(2));
    rig.tell(6, new(1, ENEMY));
    assert!(matches!(rig.take_events()[..], [Score(1), Score(2), Spawned(_)]));
    assert_eq!(acked(&mut rig), [5, far, 6]);
}

#[test]
fn a_repeated_game_event_is_reported_once_only_if_it_is_numbered() {
    let wave = Message::GameEvent { event_type: 1, wave_number: 1, total_waves: 2, level_id: 1 };
    let mut rig = Rig::playing(released());
    for seq in [9, 9, 0, 0, 9] {
        rig.tell(seq, wave);
    }
    assert_eq!(rig.take_events(), [ClientEvent::Message(wave); 3]);
}

#[test]
fn numbers_order_a_spawn_and_a_death_however_late_they_come() {
    let mut rig = Rig::playing(released());
    rig.tell(11, dead(1));
    rig.tell(22, new(2, ENEMY));
    rig.wait(ms(5000));
    rig.tell(10, new(1, ENEMY));
    rig.tell(21, dead(2));
    assert_eq!(ids(&rig), [2]);
    rig.tell(12, new(1, ENEMY));
    assert_eq!(ids(&rig), [1, 2]);
}

#[test]
fn with_no_numbers_a_late_copy_is_told_from_a_new_game_by_time() {
    let mut rig = Rig::playing(released());
    for message in [new(1, ENEMY), dead(1), new(1, ENEMY), score(200), score(100), new(2, ENEMY)] {
        rig.tell(0, message);
    }
    assert_eq!((ids(&rig), rig.machine().score()), (vec![2], 200));

    rig.wait(ms(1000));
    rig.events.clear();
    for message in [new(1, ENEMY), new(2, EntityType(2)), score(100)] {
        rig.tell(0, message);
    }
    assert!(matches!(rig.take_events()[..], [Spawned(_), Died(_), Spawned(_), Score(100)]));
}

#[test]
fn a_ship_outlives_a_death_from_the_last_game_but_not_one_from_this() {
    let ship = |id| new(id, EntityType::PLAYER);
    let first_wave =
        Message::GameEvent { event_type: 1, wave_number: 1, total_waves: 5, level_id: 1 };
    let mut rig = Rig::playing(released());
    for message in [ship(1), dead(1), ship(1), dead(2), ship(2)] {
        rig.tell(0, message);
    }
    assert_eq!(ids(&rig), [1, 2]);

    rig.wait(ms(5000));
    for message in [dead(1), dead(2), ship(2)] {
        rig.tell(0, message);
    }
    assert!(ids(&rig).is_empty());

    // A killed player is still sent the next game.
    rig.wait(ms(5000));
    for message in [ship(1), first_wave, dead(1), ship(1)] {
        rig.tell(0, message);
    }
    assert_eq!(ids(&rig), [1]);
}

#[test]
fn what_overtakes_the_login_is_reported_after_it() {
    let mut rig = Rig::logging_in(released());
    rig.tell(0, new(1, EntityType::PLAYER));
    rig.tell(0, score(5));
    rig.tell(40, new(2, ENEMY));
    assert_eq!((rig.take_events(), acked(&mut rig)), (vec![], vec![]));
    rig.tell(0, login_ok(1));
    assert!(
        matches!(rig.take_events()[..], [LoggedIn(_), Spawned(ship), Score(5)] if ship.id == 1)
    );
}

#[test]
fn updates_create_nothing_and_wild_floats_harm_nothing() {
    let mut rig = Rig::playing(released());
    rig.tell(0, Message::EntityPos { entity_id: 494_461_355, x: 0.0, y: -2.26e28 });
    rig.tell(0, Message::HealthUpdate { entity_id: 3, current_health: 1.0, max_health: 2.0 });
    rig.tell(0, Message::ShieldStatus { player_id: 3, has_shield: 1 });
    rig.tell(0, dead(4));
    assert_eq!((ids(&rig), rig.take_events()), (vec![], vec![]));

    rig.tell(0, Message::EntityNew { entity_id: 3, entity_type: ENEMY, x: f32::NAN, y: 5.0 });
    rig.tell(0, Message::EntityPos { entity_id: 3, x: 1.0, y: f32::INFINITY });
    let entity = *rig.machine().entity(3).unwrap();
    let error = Error(PeerError::NotFinite { entity_id: 3 });
    assert_eq!((entity.x, entity.y), (0.0, 0.0));
    assert_eq!(rig.take_events(), [error, Spawned(entity), error]);
}

#[test]
fn only_the_released_dialect_has_explosions_to_expire() {
    for (dialect, left) in [(Released, 0), (Documented, 1)] {
        let mut rig = Rig::playing(ClientConfig::new(dialect));
        rig.tell(0, new(10_000, EntityType(7)));
        rig.wait(ms(1000));
        assert_eq!((ids(&rig).len(), rig.take_events().len()), (left, 2 - left));
    }
}

#[test]
fn stray_datagrams_are_reported_and_the_session_goes_on() {
    let mut rig = Rig::playing(released());
    rig.hear(peer(5), 3, new(1, ENEMY));
    rig.hear_bytes(server_peer(), &[]);
    rig.hear_bytes(server_peer(), &[99, 7, 0, 8, 0, 0, 0]);
    rig.tell(9, Message::Disconnect);
    rig.tell(0, score(1));
    let expected = [
        Error(DecodeError::ShortHeader { len: 0 }.into()),
        Error(DecodeError::UnknownOpcode { opcode: 99, dialect: Released }.into()),
        Error(PeerError::WrongDirection(Op::Disconnect)),
        Score(1),
    ];
    assert_eq!((rig.take_events(), acked(&mut rig)), (expected.into(), vec![8]));
}

#[test]
fn an_entity_with_no_room_is_not_acknowledged() {
    let mut rig = Rig::playing(released().max_entities(1));
    rig.tell(1, new(1, ENEMY));
    rig.tell(2, new(2, ENEMY));
    assert_eq!(rig.take_events()[1], Error(PeerError::TooManyEntities { entity_id: 2 }));
    rig.tell(3, dead(1));
    rig.tell(2, new(2, ENEMY));
    assert_eq!((ids(&rig), acked(&mut rig)), (vec![2], vec![1, 3, 2]));
}

#[test]
fn calls_at_the_wrong_time_are_refused() {
    let mut rig = Rig::logging_in(released());
    let step = |client: &mut Client, now| client.send_input(now, InputMask::UP);
    assert_eq!(rig.call(step), Err(SendError::NotLoggedIn));
    let again = rig.call(|client, now| client.connect(now, peer(9), name()));
    assert_eq!(again, Err(ConnectError::AlreadyConnected));

    rig.tell(5, login_ok(1));
    rig.sent.clear();
    rig.give(Input::Blocked(server_peer()));
    (0..1024).for_each(|_| rig.call(step).unwrap());
    assert_eq!((rig.call(step), rig.sent.len()), (Err(SendError::QueueFull), 0));
    rig.give(Input::Writable(server_peer()));
    assert_eq!(rig.sent.len(), 1024);
    rig.finish();
}
