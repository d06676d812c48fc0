//! Joining, the lobby, and how connections end.

use arena_packets::{Features, Packet, PacketType};
use arena_session::room::Error;
use arena_session::{
    ClientId, PeerError, Phase, SendError, ServerConfig, ServerDisconnectReason as Why, ServerEvent,
};
use tickwire_core::{CloseCause, Delivery, Input, Machine};

use crate::support::*;

fn endings(table: &mut Table) -> Vec<Why> {
    let reason =
        |it| if let ServerEvent::Disconnected { reason, .. } = it { Some(reason) } else { None };
    table.events().into_iter().filter_map(reason).collect()
}

#[test]
fn a_join_is_answered_in_order_and_everyone_is_updated() {
    let mut table = Table::new(ServerConfig::default(), 1);
    table.join(2, Features(0xf8));
    let heard = table.heard(2);
    assert_eq!(heard[0], "AssignClientId { client_id: 2, entity_id: 2 }");
    assert!(heard[1].starts_with("LobbyState") && heard[1].contains("\"p2\""));
    assert_eq!(heard[2..], ["phase 0 0", "update -1 [(1, 2), (2, 0)]"]);
    assert_eq!(table.heard(1), heard[3..]);

    table.server.handle(Input::Closed(peer(1), CloseCause::Finished));
    table.join(3, Features::NONE);
    assert_eq!(table.heard(3)[0], "AssignClientId { client_id: 3, entity_id: 1 }");
    table.finish();
}

#[test]
fn each_refusal_is_sent_before_the_close() {
    let long = [&b"\x0b\x01\x00\x21"[..], &[b'x'; 33]].concat();
    let lobby = |seats| Table::new(ServerConfig::default().max_clients(seats), 1);
    for (mut table, join, reason) in [
        (lobby(1), &b"\x0b\x01\x00\x01x"[..], 1),
        (lobby(2), b"\x0b\x01\x00\x02p1", 2),
        (lobby(2), b"\x0b\x01\x00\x00", 3),
        (lobby(2), b"\x0b\x01\x00\x01\xff", 3),
        (lobby(2), &long, 3),
        (lobby(2), b"\x0b\x02 another layout", 4),
        (Table::playing(ServerConfig::default(), 1), b"\x0b\x01\x00\x01x", 5),
    ] {
        table.open(2);
        table.send_bytes(2, join);
        let heard = table.heard(2);
        assert!(
            heard[0].starts_with(&format!("JoinFailed {{ reason: Reason({reason})")),
            "{heard:?}"
        );
        assert_eq!((&heard[1..], table.heard(1)), (&["Close".to_owned()][..], vec![]));
        table.finish();
    }
}

#[test]
fn a_kick_gives_its_reason_to_a_client_that_asked_even_when_blocked() {
    let mut table = Table::new(ServerConfig::default(), 1);
    table.join(2, Features::GOODBYE);
    table.forget();
    table.server.handle(Input::Blocked(peer(2)));
    for id in [2, 1] {
        table.server.call(|server, now| server.kick(now, ClientId(id), "bye")).unwrap();
    }
    assert_eq!(table.heard(1), ["update -1 [(1, 2)]", "Close"]);
    table.server.handle(Input::Writable(peer(2)));
    assert_eq!(table.heard(2), ["Goodbye { reason: Reason(128), message: \"bye\" }", "Close"]);
    table.finish();
}

#[test]
fn a_connection_ends_once_in_any_order() {
    for order in orders() {
        let mut table = Table::new(ServerConfig::default(), 1);
        for step in order {
            match step {
                0 => _ = table.server.call(|server, now| server.kick(now, ClientId(1), "")),
                1 => table.server.call(|server, now| server.shut_down(now)),
                2 => _ = table.server.handle(Input::Closed(peer(1), CloseCause::Finished)),
                _ => {
                    table.server.advance(ms(120_000));
                    table.server.handle(Input::Timeout);
                }
            }
            table.send(1, Packet::TextChat { sender: 0, text: "too late" });
        }
        assert!(matches!(
            table.events()[..],
            [ServerEvent::Room(_), ServerEvent::Disconnected { .. }]
        ));
        table.finish();
    }
}

#[test]
fn silent_peers_in_every_state_are_gone_in_a_few_deadlines() {
    let mut table = Table::playing(ServerConfig::default().late_join(true), 2);
    table.join(3, Features::ACKNOWLEDGEMENTS | Features::GOODBYE);
    table.open(4);
    table.server.handle(Input::Blocked(peer(3)));
    table.server.call(|server, _| server.send_snapshot(1, &[1; 5_000])).unwrap();
    let (mut wakes, mut reasons) = (0, Vec::new());
    while let Some(deadline) = table.server.machine().poll_timeout() {
        table.server.set_now(deadline);
        table.wait(0);
        reasons.extend(endings(&mut table));
        wakes += 1;
        assert!(wakes < 10);
    }
    assert_eq!(
        reasons,
        [Why::HandshakeTimeout, Why::IdleTimeout, Why::IdleTimeout, Why::IdleTimeout]
    );
    assert_eq!(table.heard(3), ["Abort"]);
    table.finish();
}

#[test]
fn a_host_that_times_out_is_succeeded_by_one_who_can_start() {
    let mut table = Table::new(ServerConfig::default().idle_timeout(ms(1_000)), 3);
    table.wait(500);
    [2, 3].into_iter().for_each(|n| table.send(n, Packet::PlayerReady));
    table.forget();
    table.wait(500);
    table.send(2, Packet::StartMatch);
    for n in [2, 3] {
        let told = ["update -1 [(2, 3), (3, 1)]", "update 3000 [(2, 3), (3, 1)]", "phase 1 3000"];
        assert_eq!(table.heard(n), told);
    }
    table.finish();
}

#[test]
fn an_unready_or_a_join_cancels_the_countdown_for_all() {
    let mut table = Table::new(ServerConfig::default(), 2);
    table.start(2);
    table.wait(2_999);
    table.forget();
    table.send(2, Packet::PlayerUnready);
    table.wait(1);
    assert_eq!(table.heard(1), ["update -1 [(1, 3), (2, 0)]", "phase 0 0"]);

    table.start(2);
    table.wait(2_999);
    table.forget();
    table.join(3, Features::NONE);
    table.wait(1);
    assert_eq!(table.heard(2), ["update -1 [(1, 3), (2, 1), (3, 0)]", "phase 0 0"]);
    assert_eq!(table.heard(3)[2..], ["phase 0 0", "update -1 [(1, 3), (2, 1), (3, 0)]"]);
    table.finish();
}

#[test]
fn after_a_match_comes_the_lobby_with_nobody_ready() {
    let mut table = Table::playing(ServerConfig::default().match_length(ms(100)), 1);
    table.wait(100);
    table.wait(3_000);
    assert_eq!(
        table.heard(1),
        ["update -1 [(1, 3)]", "phase 3 3000", "update -1 [(1, 2)]", "phase 0 0"]
    );
    table.finish();
}

#[test]
fn a_packet_wrong_for_its_direction_phase_or_sender_is_only_reported() {
    use PacketType as T;
    let mut table = Table::new(ServerConfig::default(), 2);
    table.open(3);
    let in_lobby = Error::WrongPhase(Phase::Lobby);
    for (n, bytes, error) in [
        (3, &b"\x0d"[..], PeerError::NotJoined(T::PLAYER_READY)),
        (2, b"\x11", PeerError::Refused(T::HOST_READY, Error::NotHost)),
        (2, b"\x12", PeerError::Refused(T::START_MATCH, Error::NotHost)),
        (1, b"\x12", PeerError::Refused(T::START_MATCH, Error::NotAllReady)),
        (2, b"\x16\x01", PeerError::Refused(T::PHYSICS_DIAG_RECORDING, Error::NotHost)),
        (1, b"\x16\x01", PeerError::DiagnosticsOff),
        (1, &input(1, 0, &[b""]), PeerError::Refused(T::INPUT, in_lobby)),
        (1, b"\x07\x01\0\x02\0\0", PeerError::Unexpected(T::KILL_EVENT)),
        (1, b"\x83\0\0\0\0", PeerError::Unexpected(T::SNAPSHOT_ACK)),
        (1, b"\x0b\x01\x00\x01x", PeerError::AlreadyJoined(T::JOIN_LOBBY)),
        (1, b"\x63", Packet::decode(b"\x63").unwrap_err().into()),
        (1, b"", Packet::decode(b"").unwrap_err().into()),
    ] {
        table.send_bytes(n, bytes);
        assert_eq!(table.errors(), [error]);
    }
    assert!((1..=3).all(|n| table.heard(n).is_empty()));
    table.finish();
}

#[test]
fn a_player_who_flips_readiness_cannot_flood_the_others_and_the_last_word_counts() {
    let mut table = Table::new(ServerConfig::default(), 2);
    for _ in 0..500 {
        table.send(1, Packet::PlayerUnready);
        table.send(1, Packet::PlayerReady);
        table.events();
    }
    table.wait(250);
    let heard = table.heard(2);
    assert!(heard.len() < 40 && heard.last().unwrap() == "update -1 [(1, 3), (2, 0)]");
    table.finish();
}

#[test]
fn a_crowds_changes_are_announced_together_and_a_new_phase_at_once() {
    let mut table = Table::new(ServerConfig::default().batch_from(2), 2);
    table.join(3, Features::NONE);
    table.send(2, Packet::PlayerReady);
    assert!(table.heard(1).is_empty());
    assert!(table.heard(3)[1].starts_with("LobbyState"));
    table.wait(250);
    assert_eq!(table.heard(1), ["update -1 [(1, 2), (2, 1), (3, 0)]"]);

    table.start(3);
    assert_eq!(table.heard(1).len(), 2, "the list and the countdown");
    table.finish();
}

#[test]
fn a_blocked_player_gets_one_lobby_update_for_many() {
    let mut table = Table::new(ServerConfig::default(), 3);
    table.server.handle(Input::Blocked(peer(1)));
    [2, 3].into_iter().for_each(|n| table.send(n, Packet::PlayerReady));
    table.server.handle(Input::Writable(peer(1)));
    assert_eq!(table.heard(1), ["update -1 [(1, 2), (2, 1), (3, 1)]"]);
    table.finish();
}

#[test]
fn a_full_queue_refuses_a_direct_send_and_a_broadcast_ends_only_that_player() {
    let mut table = Table::new(ServerConfig::default(), 2);
    table.server.handle(Input::Blocked(peer(2)));
    let (kind, body) = (PacketType(200), [0; 60_000]);
    let mut send =
        || table.server.call(|it, _| it.send_game(ClientId(2), Delivery::Reliable, kind, &body));
    assert_eq!((0..20).find_map(|_| send().err()), Some(SendError::QueueFull));
    table.server.call(|it, _| it.broadcast_game(Delivery::Reliable, kind, &body)).unwrap();
    assert_eq!((endings(&mut table), table.heard(1).len()), (vec![Why::Backlog], 2));
    table.finish();
}

#[test]
fn a_peer_whose_events_pile_up_is_ended_alone() {
    let mut table = Table::new(ServerConfig::default(), 2);
    (0..10_000).for_each(|_| table.send_bytes(2, b"\xc0"));
    table.send(1, Packet::PlayerReady);
    let events = table.events();
    assert!(matches!(events[4_097], ServerEvent::Disconnected { reason: Why::Flooding, .. }));
    assert_eq!(
        (events.len(), table.heard(1).last().unwrap().as_str()),
        (4_099, "update -1 [(1, 3)]")
    );
    table.finish();
}

#[test]
fn connections_that_wait_to_join_are_limited() {
    let mut table = Table::new(ServerConfig::default(), 0);
    (1..=1_025).for_each(|n| table.open(n));
    assert_eq!((endings(&mut table), table.heard(1_025).len()), (vec![Why::Busy], 2));
    table.finish();
}

#[test]
fn a_ping_is_echoed_even_before_the_join() {
    let mut table = Table::new(ServerConfig::default(), 0);
    table.open(1);
    table.send(1, Packet::Ping { timestamp: u64::MAX });
    assert_eq!(table.heard(1), [format!("Pong {{ timestamp: {} }}", u64::MAX)]);
}
