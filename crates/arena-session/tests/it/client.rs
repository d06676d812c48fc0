//! The client, against a server that speaks in packets.

use arena_packets::{Features, Packet, PacketType, Phase, Reason};
use arena_session::{
    Client, ClientConfig, ClientDisconnectReason as Why, ClientEvent, ConnectError, PeerError,
    SendError,
};
use tickwire_core::{Action, CloseCause, Input, Instant, Machine};
use tickwire_sim::contract::Harness;

use crate::support::*;

fn tell(client: &mut Harness<Client>, packet: Packet<'_>) {
    client.handle(Input::data(peer(0), &encode(packet)));
}

fn playing(config: ClientConfig) -> Harness<Client> {
    let mut client = client_harness(config);
    tell(&mut client, Packet::AssignClientId { client_id: 1, entity_id: 1 });
    tell(&mut client, Packet::MatchState { phase: Phase::PLAYING, remaining_ms: 0 });
    client.drain();
    client
}

fn sent(client: &mut Harness<Client>) -> Vec<Vec<u8>> {
    client.drain().transmits.into_iter().map(|(.., bytes)| bytes.into()).collect()
}

fn keyframe(tick: u32, snapshot: &[u8]) -> Packet<'_> {
    Packet::UpdateRegistry { tick, snapshot }
}

/// Sets one byte of a baseline of two.
fn delta(client: &mut Harness<Client>, current_tick: u32, from_tick: u32, place: u8, byte: u8) {
    let rle = &[place, 0, 0, 0, 1, 0, 0, 0, byte];
    tell(client, Packet::UpdateRegistryDelta { current_tick, from_tick, baseline_size: 2, rle });
}

#[test]
fn two_deltas_against_one_baseline_end_at_the_newer_in_either_order() {
    for order in [[(3, 0), (5, 1)], [(5, 1), (3, 0)]] {
        let mut client = playing(ClientConfig::default());
        tell(&mut client, keyframe(1, &[1, 1]));
        assert_eq!(sent(&mut client), [b"\x83\x01\0\0\0"]);
        order.into_iter().for_each(|(tick, place)| delta(&mut client, tick, 1, place, tick as u8));
        assert_eq!(client.drain().events, [ClientEvent::Snapshot(5)]);
        assert_eq!(client.machine().snapshot(), Some((5, &[1, 5][..])));
    }
}

#[test]
fn a_stale_snapshot_is_never_a_baseline_and_a_keyframe_restores() {
    let mut client = playing(ClientConfig::default());
    tell(&mut client, keyframe(10, &[10, 10]));
    client.drain();
    tell(&mut client, keyframe(7, &[7, 7]));
    assert_eq!(sent(&mut client), [b"\x83\x0a\0\0\0"]);
    delta(&mut client, 11, 7, 0, 11);
    assert_eq!((client.drain().events, client.machine().snapshot_stats().no_baseline), (vec![], 1));
    assert_eq!(client.machine().snapshot(), Some((10, &[10, 10][..])));
    tell(&mut client, keyframe(12, &[12, 12]));
    assert_eq!(client.machine().snapshot(), Some((12, &[12, 12][..])));
}

#[test]
fn with_no_extension_it_sends_none_and_takes_none() {
    let mut client = playing(ClientConfig::default().features(Features::NONE));
    tell(&mut client, keyframe(1, &[1, 1]));
    tell(&mut client, Packet::Goodbye { reason: Reason::KICKED, message: "" });
    let drained = client.drain();
    let unexpected = ClientEvent::Error(PeerError::Unexpected(PacketType::GOODBYE));
    assert_eq!(
        (drained.transmits, drained.events),
        (vec![], vec![ClientEvent::Snapshot(1), unexpected])
    );
}

#[test]
fn it_reports_the_reason_and_not_the_close_that_follows() {
    let (reason, message) = (Reason::FULL, "no room");
    let mut refused = client_harness(ClientConfig::default());
    tell(&mut refused, Packet::JoinFailed { reason, message });
    let mut kicked = playing(ClientConfig::default());
    tell(&mut kicked, Packet::Goodbye { reason, message });
    for (mut client, reason) in [
        (refused, Why::Refused { reason, message: message.into() }),
        (kicked, Why::Dismissed { reason, message: message.into() }),
    ] {
        client.handle(Input::Closed(peer(0), CloseCause::Finished));
        assert_eq!(client.drain().events, [ClientEvent::Disconnected { reason }]);
    }
}

#[test]
fn a_session_ends_once_in_any_order() {
    for order in orders() {
        let mut client = playing(ClientConfig::default());
        for step in order {
            match step {
                0 => client.call(|client, now| client.disconnect(now)),
                1 => tell(&mut client, Packet::Goodbye { reason: Reason::IDLE, message: "" }),
                2 => _ = client.handle(Input::Closed(peer(0), CloseCause::Finished)),
                _ => {
                    client.advance(ms(20_000));
                    client.handle(Input::Timeout);
                }
            }
            tell(&mut client, keyframe(1, b"too late"));
        }
        assert!(matches!(client.drain().events[..], [ClientEvent::Disconnected { .. }]));
        assert_eq!(client.finish(), []);
    }
}

#[test]
fn a_silent_server_is_given_up_in_every_state() {
    for (is_joined, is_blocked, reason, last) in [
        (false, false, Why::HandshakeTimeout, Action::Close),
        (false, true, Why::HandshakeTimeout, Action::Abort),
        (true, false, Why::IdleTimeout, Action::Close),
        (true, true, Why::IdleTimeout, Action::Close),
    ] {
        let mut client = if is_joined { playing } else { client_harness }(ClientConfig::default());
        if is_blocked {
            client.handle(Input::Blocked(peer(0)));
        }
        let wakes: Vec<_> = std::iter::from_fn(|| client.wake()).take(100).collect();
        assert!(wakes.len() < 25);
        assert!(wakes.iter().flat_map(|it| &it.events).eq([&ClientEvent::Disconnected { reason }]));
        assert_eq!(wakes.last().unwrap().transmits.last().unwrap().1, last);
        assert_eq!(client.finish(), []);
    }
}

#[test]
fn a_failed_dial_gives_its_cause_and_a_bad_name_changes_nothing() {
    let mut client = Client::new(ClientConfig::default());
    assert_eq!(client.connect(Instant::ZERO, ""), Err(ConnectError::NameInvalid));
    client.connect(Instant::ZERO, "Ada").unwrap();
    client.handle(Instant::ZERO, Input::Closed(peer(7), CloseCause::Untrusted));
    let Some(ClientEvent::Disconnected { reason }) = client.poll_event() else { panic!() };
    assert!(reason.to_string().contains("fingerprint"));
    assert_eq!(client.connect(Instant::ZERO, "Ada"), Err(ConnectError::AlreadyUsed));
}

#[test]
fn inputs_are_repeated_while_their_ticks_run_on_and_they_fit() {
    let mut client = playing(ClientConfig::default().input_redundancy(3));
    let mut send = |tick, bytes: &[u8]| {
        client
            .call(|client, _| client.send_input(tick, 9, bytes))
            .map(|()| sent(&mut client).remove(0))
    };
    for (tick, bytes) in [(1, b"a"), (2, b"b"), (3, b"c")] {
        send(tick, bytes).unwrap();
    }
    assert_eq!(send(4, b"d"), Ok(input(4, 9, &[b"d", b"c", b"b"])));
    assert_eq!(send(4, b"x"), Err(SendError::OutOfOrder(4)));
    assert_eq!(send(6, b"f"), Ok(input(6, 9, &[b"f"])));

    client.handle(Input::LinkChanged(peer(0), link().with_max_unreliable(13)));
    client.call(|client, _| client.send_input(7, 9, b"g")).unwrap();
    assert_eq!(sent(&mut client), [input(7, 9, &[b"g"])]);
}

#[test]
fn a_pong_before_the_join_is_no_error() {
    let mut client = client_harness(ClientConfig::default());
    tell(&mut client, Packet::Pong { timestamp: 7 });
    assert_eq!(client.drain().events, []);
}

#[test]
fn only_the_first_answer_to_a_real_ping_is_a_round_trip() {
    let mut client = playing(ClientConfig::default());
    client.advance(ms(80));
    [5, 0, 0].into_iter().for_each(|timestamp| tell(&mut client, Packet::Pong { timestamp }));
    assert_eq!(client.drain().events, [ClientEvent::RoundTrip(ms(80))]);
}

#[test]
fn chat_that_the_server_would_drop_is_refused() {
    let mut client = playing(ClientConfig::default());
    let outcomes = [(); 5].map(|()| client.call(|client, now| client.send_chat(now, "hi")));
    assert_eq!(outcomes[3..], [Ok(()), Err(SendError::RateLimited)]);
}
