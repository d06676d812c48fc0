use bnet_session::{DisconnectReason, Reason, SendError, UnknownPeer};
use tickwire_core::{Instant, Machine, Rate};

use crate::*;

/// The reason that `PEER` is given, which must be its last message and the zone's last event.
#[track_caller]
fn reason_given(drained: &Drained<ZoneEvent>) -> String {
    let [.., reason, close] = &sent_to(PEER, drained)[..] else { panic!("{drained:?}") };
    assert_eq!(close, "Close");
    let event = ZoneEvent::Disconnected {
        peer: PEER,
        reason: DisconnectReason::Zone(reason.as_str().into()),
    };
    assert!(drained.events.contains(&event), "{drained:?}");
    reason.clone()
}

#[track_caller]
fn reason_for(mut zone: Harness<Zone>, bytes: &[u8]) -> String {
    zone.handle(Input::data(PEER, bytes));
    let reason = reason_given(&zone.drain());
    assert_eq!(zone.finish(), []);
    reason
}

fn request() -> Vec<u8> {
    frame(v2::GetMasterCmsg {})
}

const UNKNOWN_CASE: &[u8] = b"\0\0\0\x04\xba\x3e\x01x";

#[test]
fn a_bad_first_frame_gets_its_reason() {
    let first = |bytes: &[u8]| reason_for(open_zone(ZoneConfig::default()), bytes);
    assert_eq!(first(&frame(v2::Authentication::default())), "PROTOCOL_MISMATCH");
    for bytes in [&request(), &frame(v2::Ping {}), &raw_frame(&[]), UNKNOWN_CASE] {
        assert_eq!(first(bytes), "AUTH_FAILED");
    }
    for bytes in [&8_193u32.to_be_bytes()[..], &raw_frame(&[0xff])] {
        let reason = first(bytes);
        let id = reason.strip_prefix("INTERNAL_SERVER_ERROR:").unwrap();
        assert_eq!(id.split('-').map(str::len).collect::<Vec<_>>(), [8, 4, 4, 4, 12]);
    }
}

#[test]
fn a_bad_later_frame_gets_its_reason() {
    let later = |bytes: &[u8]| reason_for(authenticated_zone(ZoneConfig::default()), bytes);
    for bytes in [&hello(), &frame(v2::Pong {}), &raw_frame(&[]), UNKNOWN_CASE] {
        assert_eq!(later(bytes), "UNKNOWN_MESSAGE");
    }
    assert!(later(&65_533u32.to_be_bytes()).starts_with("INTERNAL_SERVER_ERROR:"));
    assert!(later(&raw_frame(&[0xff])).starts_with("INTERNAL_SERVER_ERROR:"));
}

#[test]
fn an_unknown_case_can_be_accepted() {
    let mut zone = authenticated_zone(ZoneConfig::default().accept_unknown_cases(true));
    zone.handle(Input::data(PEER, UNKNOWN_CASE));
    let [ZoneEvent::Unknown { case, .. }] = &zone.drain().events[..] else { panic!() };
    assert_eq!((case.number, &case.bytes[..]), (999, &b"x"[..]));
}

#[test]
fn the_rate_allows_a_burst_of_200_and_then_50_a_second() {
    let mut zone = authenticated_zone(ZoneConfig::default());
    zone.handle(Input::data(PEER, &frame(v2::Ping {}).repeat(200)));
    assert_eq!(sent_to(PEER, &zone.drain()), ["pong"; 200]);
    zone.advance(secs(1));
    zone.handle(Input::data(PEER, &request().repeat(50)));
    assert_eq!(zone.drain().events.len(), 50);
    assert_eq!(reason_for(zone, &request()), "RATE_LIMITED");
}

#[test]
fn the_inbox_holds_256_messages() {
    let mut zone = authenticated_zone(ZoneConfig::default().message_rate(Rate::new(secs(0), 0)));
    for _ in 0..2 {
        zone.handle(Input::data(PEER, &request().repeat(256)));
        assert_eq!(zone.drain().transmits, []);
    }
    assert_eq!(reason_for(zone, &request().repeat(257)), "INBOX_OVERFLOW");
}

#[test]
fn frames_behind_the_token_wait_for_the_verdict() {
    let long = frame(v2::ChatCmsg { text: "x".repeat(20_000), ..Default::default() });
    let mut zone = open_zone(ZoneConfig::default());
    zone.handle(Input::data(PEER, &[&hello()[..], &frame(v2::Ping {}), &long[..9]].concat()));
    let asked = zone.drain();
    let [ZoneEvent::TokenPresented { token, .. }] = &asked.events[..] else { panic!() };
    assert_eq!((token.expose(), asked.transmits.len()), (TOKEN, 0));
    assert!(!format!("{asked:?} {:?}", zone.machine()).contains(TOKEN));
    let early = zone.call(|zone, _| zone.send(PEER, v2::WeatherSmsg::default()));
    assert_eq!(early, Err(SendError::NotAuthenticated));

    zone.call(|zone, now| zone.accept(now, PEER, 7)).unwrap();
    zone.handle(Input::data(PEER, &long[9..]));
    let drained = zone.drain();
    assert_eq!(sent_to(PEER, &drained), ["authentication_success", "pong"]);
    assert!(matches!(
        drained.events[..],
        [ZoneEvent::Authenticated { account_id: 7, .. }, ZoneEvent::Message { .. }]
    ));
    assert_eq!(zone.call(|zone, now| zone.accept(now, PEER, 8)), Err(UnknownPeer(PEER)));

    let flood = [hello(), long.repeat(4)].concat();
    assert_eq!(reason_for(open_zone(ZoneConfig::default()), &flood), "INBOX_OVERFLOW");
}

#[test]
fn the_handshake_has_five_seconds_however_bytes_trickle() {
    for sent in [0, 5, hello().len()] {
        let mut zone = open_zone(ZoneConfig::default());
        zone.advance(secs(4));
        zone.handle(Input::data(PEER, &hello()[..sent]));
        zone.drain();
        assert_eq!(reason_given(&zone.wake().unwrap()), "AUTH_FAILED");
        assert_eq!(zone.now(), Instant::from_secs(5));
        assert_eq!(zone.call(|zone, now| zone.accept(now, PEER, 7)), Err(UnknownPeer(PEER)));
    }
}

#[test]
fn a_good_token_can_still_be_turned_away() {
    let mut zone = open_zone(ZoneConfig::default());
    zone.call(|zone, _| zone.set_ready(false));
    assert_eq!(reason_given(&authenticate(&mut zone, PEER, 7)), "SERVER_NOT_READY");

    let mut zone = open_zone(ZoneConfig::default().max_clients(1));
    open(&mut zone, OTHER);
    authenticate(&mut zone, OTHER, 8);
    assert_eq!(reason_given(&authenticate(&mut zone, PEER, 7)), "SERVER_FULL");
}

#[test]
fn an_account_that_returns_replaces_itself_even_in_a_full_zone() {
    let mut zone = authenticated_zone(ZoneConfig::default().max_clients(1));
    open(&mut zone, OTHER);
    let drained = authenticate(&mut zone, OTHER, 7);
    assert_eq!(reason_given(&drained), "OTHER_CONNECTION");
    assert_eq!(
        drained.events.last(),
        Some(&ZoneEvent::Authenticated { peer: OTHER, account_id: 7 })
    );
    assert_eq!((zone.machine().client_count(), zone.machine().account_id(OTHER)), (1, Some(7)));
    assert_eq!(zone.machine().address(OTHER), "192.0.2.7:5000".parse().ok());
    assert_eq!(zone.finish(), []);
}

#[test]
fn connections_are_limited_and_a_leaver_frees_its_place() {
    for (config, reason) in [
        (ZoneConfig::default().max_handshakes(1), "SERVER_FULL"),
        (ZoneConfig::default().max_connections_per_address(1), "TOO_MANY_CONNECTIONS"),
    ] {
        let mut zone = open_zone(config);
        open(&mut zone, OTHER);
        assert_eq!(sent_to(OTHER, &zone.drain()), [reason, "Close"]);
        zone.wake();
        open(&mut zone, Peer::connection(3));
        assert_eq!(zone.drain().transmits, []);
        assert_eq!(zone.finish(), []);
    }
}

#[test]
fn shutting_down_says_goodbye_to_all() {
    let mut zone = authenticated_zone(ZoneConfig::default());
    zone.call(|zone, now| zone.shut_down(now));
    open(&mut zone, OTHER);
    let drained = zone.drain();
    assert_eq!(reason_given(&drained), "SERVER_SHUTDOWN");
    assert_eq!(sent_to(OTHER, &drained), ["SERVER_SHUTDOWN", "Close"]);
    assert_eq!(zone.machine().poll_timeout(), None);
}

#[test]
fn bytes_keep_a_session_alive_without_a_ping() {
    let mut zone = authenticated_zone(ZoneConfig::default());
    for byte in request().iter().cycle().take(90) {
        zone.advance(secs(1));
        zone.handle(Input::Timeout);
        zone.handle(Input::data(PEER, &[*byte]));
        assert_eq!(zone.drain().transmits, []);
    }
    let last = std::iter::from_fn(|| zone.wake()).last().unwrap();
    assert_eq!(reason_given(&last), "IDLE_TIMEOUT");
    assert_eq!(zone.now(), Instant::from_secs(120));
}

fn blocked_with(kibibytes: usize) -> Harness<Zone> {
    let mut zone = authenticated_zone(ZoneConfig::default());
    zone.handle(Input::Blocked(PEER));
    for _ in 0..kibibytes {
        zone.call(|zone, _| zone.send_raw(PEER, &[0; 1_020])).unwrap();
    }
    assert_eq!(zone.drain().transmits, []);
    zone
}

#[track_caller]
fn assert_dropped_without_a_reason(drained: &Drained<ZoneEvent>) {
    assert_eq!(sent_to(PEER, drained), ["Abort"]);
    assert_eq!(
        drained.events,
        [ZoneEvent::Disconnected { peer: PEER, reason: DisconnectReason::Backlog }]
    );
}

#[test]
fn a_client_is_dropped_with_over_256_kib_unsent_for_ten_seconds() {
    let run = |zone: &mut Harness<Zone>, time| {
        zone.advance(time);
        zone.handle(Input::Timeout);
        zone.drain()
    };
    assert_eq!(run(&mut blocked_with(256), secs(20)).events, []);

    let mut zone = blocked_with(257);
    assert_eq!(run(&mut zone, secs(9)).events, []);
    assert_dropped_without_a_reason(&run(&mut zone, secs(1)));

    let mut zone = blocked_with(257);
    zone.handle(Input::Writable(PEER));
    let sizes: Vec<_> =
        run(&mut zone, secs(9)).transmits.iter().map(|(.., bytes)| bytes.len()).collect();
    assert_eq!(sizes, [65_536, 65_536, 65_536, 65_536, 1_024]);
    assert_eq!(run(&mut zone, secs(9)).events, []);
}

#[test]
fn a_client_is_dropped_at_once_with_over_4_mib_unsent() {
    let mut zone = blocked_with(4_096);
    assert_eq!(zone.call(|zone, _| zone.send_raw(PEER, &[])), Err(SendError::QueueFull));
    assert_dropped_without_a_reason(&zone.drain());
}

#[test]
fn a_goodbye_waits_two_seconds_for_a_blocked_client() {
    let kicked = || {
        let mut zone = blocked_with(0);
        zone.call(|zone, now| zone.kick(now, PEER, Reason::Banned)).unwrap();
        assert_eq!(zone.drain().transmits, []);
        zone
    };
    let mut zone = kicked();
    zone.handle(Input::Writable(PEER));
    assert_eq!(sent_to(PEER, &zone.drain()), ["BANNED", "Close"]);

    let mut zone = kicked();
    assert_eq!(sent_to(PEER, &zone.wake().unwrap()), ["Abort"]);
    assert_eq!(zone.now(), Instant::from_secs(2));
}

#[test]
fn a_zone_sends_only_what_is_the_applications_to_send() {
    let mut zone = blocked_with(3);
    for message in [Message::from(v2::Pong {}), v2::GetMasterCmsg {}.into()] {
        let sent = zone.call(|zone, _| zone.send(PEER, message.clone()));
        assert_eq!(sent, Err(SendError::WrongCase(message.case())));
    }
    assert_eq!([PEER, OTHER].map(|peer| zone.machine().backlog(peer)), [3_072, 0]);
}

#[test]
fn a_player_frees_its_handshake_and_a_leaver_only_its_own_share_of_an_address() {
    let config = ZoneConfig::default().max_handshakes(1).max_connections_per_address(2);
    let mut zone = authenticated_zone(config);
    open(&mut zone, OTHER);
    authenticate(&mut zone, OTHER, 8);
    assert_eq!(zone.machine().client_count(), 2);
    for peer in [3, 4].map(Peer::connection) {
        open(&mut zone, peer);
        assert_eq!(sent_to(peer, &zone.drain()), ["TOO_MANY_CONNECTIONS", "Close"]);
    }
}

#[test]
fn its_timeouts_and_sizes_are_settings() {
    let config = ZoneConfig::default;
    for (config, reason, seconds) in [
        (config().handshake_timeout(secs(2)), "AUTH_FAILED", 2),
        (config().idle_timeout(secs(3)), "IDLE_TIMEOUT", 3),
    ] {
        let mut zone = open_zone(config);
        assert_eq!(reason_given(&zone.wake().unwrap()), reason);
        assert_eq!(zone.now(), Instant::from_secs(seconds));
    }
    let twice = request().repeat(2);
    assert_eq!(reason_for(authenticated_zone(config().max_inbox(1)), &twice), "INBOX_OVERFLOW");
    assert_eq!(reason_for(open_zone(config().protocol_version(3)), &hello()), "PROTOCOL_MISMATCH");
    let errors = [
        open_zone(config().max_handshake_frame_len(9)),
        authenticated_zone(config().max_frame_len(9).seed(1)),
    ];
    let [first, later] = errors.map(|zone| reason_for(zone, &[0, 0, 0, 10]));
    assert!(first.starts_with("INTERNAL") && later.starts_with("INTERNAL") && first != later);

    let mut zone = open_zone(config().server_version("9"));
    let success = v2::AuthenticationSuccess { server_version: "9".into(), ..Default::default() };
    assert_eq!(authenticate(&mut zone, PEER, 7).transmits[0].2, frame(success));
}

#[test]
fn what_may_wait_for_a_client_and_from_it_is_a_setting() {
    let mut zone =
        authenticated_zone(ZoneConfig::default().max_backlog(100).slow_reader(50, secs(3)));
    zone.handle(Input::Blocked(PEER));
    zone.call(|zone, _| zone.send_raw(PEER, &[0; 96])).unwrap();
    zone.drain();
    assert_dropped_without_a_reason(&zone.wake().unwrap());
    assert_eq!(zone.now(), Instant::from_secs(3));

    let mut zone = authenticated_zone(ZoneConfig::default().max_backlog(100));
    assert_eq!(zone.call(|zone, _| zone.send_raw(PEER, &[0; 97])), Err(SendError::QueueFull));

    let mut zone = open_zone(ZoneConfig::default().max_frame_len(96));
    zone.handle(Input::data(PEER, &[hello(), vec![0; 100]].concat()));
    assert_eq!(zone.drain().transmits, []);
    assert_eq!(reason_for(zone, &[0]), "INBOX_OVERFLOW");
}

#[test]
fn a_connection_keeps_a_small_buffer_and_frees_a_large_one() {
    let (mut zone, now) = (Zone::default(), tickwire_core::Instant::ZERO);
    zone.handle(now, opened(PEER));
    zone.handle(now, Input::data(PEER, &hello()));
    zone.accept(now, PEER, 7).unwrap();
    let (mut buf, envelope) = (bytes::BytesMut::with_capacity(1 << 17), vec![0; 100_000]);
    let mut send = |len| {
        allocation_counter::measure(|| {
            zone.send_raw(PEER, &envelope[..len]).unwrap();
            while zone.poll_transmit(now, &mut buf).is_some() {
                buf.clear();
            }
        })
    };
    send(1_000);
    assert_eq!(send(1_000).count_total, 0);
    assert!(send(100_000).bytes_current <= 0);
}
