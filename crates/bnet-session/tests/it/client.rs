use bnet_frame::FrameError;
use bnet_proto::Sender;
use bnet_session::v2::batch::Change;
use bnet_session::v2::{Case, Vec3};
use bnet_session::{
    ClientState, ConnectError, DisconnectReason, Entities, Reason, SendError, Skipped,
};
use tickwire_core::{CloseCause, Instant, Machine};

use crate::*;

fn ended(reason: DisconnectReason) -> ClientEvent {
    ClientEvent::Disconnected { reason }
}

fn feed(client: &mut Harness<Client>, bytes: &[u8]) -> Vec<ClientEvent> {
    client.handle(Input::data(PEER, bytes));
    client.drain().events
}

fn vectors(file: &str) -> Vec<(Value, Vec<u8>)> {
    json_lines(&testdata(file)).map(|line| (line.clone(), unhex(&line["hex"]))).collect()
}

#[test]
fn authentication_goes_first_and_alone() {
    let mut client =
        dialling_client(ClientConfig::default().client_version("9").protocol_version(3));
    assert_eq!(client.machine().state(), ClientState::Connecting);
    assert_eq!(client.call(|c, _| c.connect("again")), Err(ConnectError::AlreadyConnected));
    assert!(!format!("{:?}", client.machine()).contains(TOKEN));
    client.handle(opened(PEER));
    assert_eq!(client.machine().state(), ClientState::ConnectedNotAuthed);
    assert_eq!(client.call(|c, _| c.say("early")), Err(SendError::NotAuthenticated));
    assert_eq!(client.call(|c, _| c.send_raw(&[])), Err(SendError::NotAuthenticated));
    assert_eq!(client.call(|c, now| c.ping(now)), Err(SendError::NotAuthenticated));
    client.advance(secs(20));
    client.handle(Input::Timeout);
    let expected =
        v2::Authentication { token: TOKEN.into(), client_version: "9".into(), protocol_version: 3 };
    let [(_, _, bytes)] = &client.drain().transmits[..] else { panic!() };
    assert_eq!(bytes[..], frame(expected));

    let early = feed(&mut client, &frame(v2::StateBatchSmsg::default()));
    assert_eq!(early, [ClientEvent::Skipped(Skipped::Unexpected(Case::StateBatch))]);
    feed(&mut client, &frame(v2::AuthenticationSuccess::default()));
    assert_eq!(client.machine().state(), ClientState::ConnectedAuthed);
    assert_eq!(client.call(|c, _| c.send(v2::Pong {})), Err(SendError::WrongCase(Case::Pong)));
    assert_eq!(client.finish(), []);
}

#[test]
fn every_case_that_a_zone_sends_is_handled() {
    let vectors = vectors("vectors.jsonl");
    for &case in Case::ALL {
        let (_, bytes) = vectors.iter().find(|(_, bytes)| Case::of(bytes) == Some(case)).unwrap();
        let mut client = dialling_client(ClientConfig::default());
        client.handle(opened(PEER));
        if case != Case::AuthenticationSuccess {
            feed(&mut client, &frame(v2::AuthenticationSuccess::default()));
            client.call(|client, now| client.ping(now)).unwrap();
        }
        client.drain();
        let events = feed(&mut client, &raw_frame(bytes));
        let is_skipped = events == [ClientEvent::Skipped(Skipped::Unexpected(case))];
        assert!(!events.is_empty(), "`{case}` raises no event");
        assert_eq!(is_skipped, case.sender() == Sender::Client, "`{case}` needs a `ClientEvent`");
    }
}

#[test]
fn bad_frames_are_skipped_whole_and_unknown_ones_are_delivered() {
    for (line, bytes) in vectors("odd-encodings.jsonl") {
        let mut client = authenticated_client(ClientConfig::default());
        match (line["name"].as_str().unwrap(), &feed(&mut client, &raw_frame(&bytes))[..]) {
            (_, [ClientEvent::Skipped(Skipped::Invalid(_))]) if line["invalid"] == true => {}
            ("empty-envelope", [ClientEvent::Skipped(Skipped::Empty)]) => {}
            ("unknown-case", [ClientEvent::Unknown(case)]) => assert_eq!(case.number, 999),
            ("unknown-component", [ClientEvent::Entity { change: Change::Unknown(_), .. }, _]) => {}
            (name @ ("empty-envelope" | "unknown-case" | "unknown-component"), _) => {
                panic!("{name}")
            }
            (name, _) => {
                assert_ne!(line["invalid"], true, "{name}");
                continue;
            }
        }
        assert_eq!(client.machine().state(), ClientState::ConnectedAuthed);
    }
}

#[test]
fn the_ways_to_end_are_told_apart() {
    use DisconnectReason::*;
    let closed = |cause| Input::Closed(PEER, cause);
    let mut client = dialling_client(ClientConfig::default());
    client.handle(closed(CloseCause::Refused));
    assert_eq!(client.drain().events, [ended(ConnectFailed(CloseCause::Refused))]);

    for (bytes, reason) in [
        (vec![], Transport(CloseCause::Finished)),
        (vec![0, 0], Framing(FrameError::Truncated { received: 2 })),
        (vec![0, 0x10, 0, 1], Framing(FrameError::TooLarge { len: 1_048_577, limit: 1_048_576 })),
        (goodbye("PROTOCOL_MISMATCH"), Zone(Reason::ProtocolMismatch)),
        (goodbye("NEW_REASON"), Zone(Reason::Other("NEW_REASON".into()))),
    ] {
        let mut client = authenticated_client(ClientConfig::default());
        client.handle(Input::data(PEER, &bytes));
        client.handle(closed(CloseCause::Finished));
        assert_eq!(client.drain().events, [ended(reason)]);
        assert_eq!(client.machine().poll_timeout(), None, "it does not reconnect");
        assert_eq!(client.finish(), []);
    }
}

#[test]
fn every_recorded_reason_is_known_and_keeps_its_text() {
    for (line, _) in vectors("vectors.jsonl") {
        let name = line["name"].as_str().unwrap().strip_prefix("disconnected/");
        if name.is_some_and(|name| name == name.to_uppercase()) {
            let text = line["json"]["disconnected"]["reason"].as_str().unwrap();
            assert!(!matches!(Reason::from(text), Reason::Other(_)), "{text}");
            assert_eq!(Reason::from(text).to_string(), text);
        }
    }
}

#[test]
fn it_pings_every_ten_seconds_and_matches_pongs_in_order() {
    let mut client = authenticated_client(ClientConfig::default());
    client.call(|client, _| client.send(v2::Ping {})).unwrap();
    client.drain();
    for due in [10, 20] {
        assert_eq!(sent_to(PEER, &client.wake().unwrap()), ["ping"]);
        assert_eq!(client.now(), Instant::from_secs(due));
    }
    client.advance(secs(1));
    let pong = frame(v2::Pong {});
    assert_eq!(feed(&mut client, &pong), []);
    assert_eq!(feed(&mut client, &pong.repeat(3)), [ClientEvent::RoundTrip(secs(11))]);
    assert_eq!(client.machine().round_trip(), Some(secs(11)));
}

#[test]
fn messages_keep_a_client_alive_while_the_pong_waits() {
    let mut client = authenticated_client(ClientConfig::default());
    for _ in 0..90 {
        client.advance(secs(1));
        client.handle(Input::Timeout);
        assert!(matches!(
            feed(&mut client, &frame(v2::WeatherSmsg::default()))[..],
            [ClientEvent::Weather(_)]
        ));
    }
    while client.wake().unwrap().events != [ended(DisconnectReason::IdleTimeout)] {}
    assert_eq!(client.now(), Instant::from_secs(120));
}

#[test]
fn leaving_flushes_first_and_a_late_dial_is_closed() {
    let mut client = authenticated_client(ClientConfig::default());
    client.handle(Input::Blocked(PEER));
    client.call(|client, _| client.say("bye")).unwrap();
    client.call(|client, now| client.disconnect(now));
    assert_eq!(client.drain().events, [ended(DisconnectReason::Logout)]);
    client.handle(Input::Writable(PEER));
    assert_eq!(sent_to(PEER, &client.drain()), ["chat_cmsg", "Close"]);

    client.call(|client, _| client.connect(TOKEN)).unwrap();
    client.handle(Input::Closed(PEER, CloseCause::Finished));
    assert_eq!(client.machine().state(), ClientState::Connecting, "that was the old connection");
    client.call(|client, now| client.disconnect(now));
    client.handle(opened(OTHER));
    assert_eq!(sent_to(OTHER, &client.drain()), ["Close"]);
    assert_eq!(client.finish(), []);
}

#[test]
fn its_queues_are_bounded() {
    let mut client =
        authenticated_client(ClientConfig::default().max_backlog(20).max_unread(4_096));
    client.handle(Input::Blocked(PEER));
    assert_eq!(client.call(|client, _| client.send_raw(&[0; 16])), Ok(()));
    assert_eq!(client.call(|client, _| client.stop()), Err(SendError::QueueFull));
    let too_long = client.call(|client, _| client.send_raw(&vec![0; 1_048_573]));
    assert!(matches!(too_long, Err(SendError::Frame(_))));
    let events = feed(&mut client, &[0; 4_000]);
    assert!(events.len() < 100 && events.last() == Some(&ended(DisconnectReason::Backlog)));
    assert_eq!(client.finish(), []);
}

#[test]
fn typed_senders_fill_the_right_fields() {
    let tile = |x| Vec3 { x, y: 2, z: 3 };
    let mut client = authenticated_client(ClientConfig::default());
    let sent = client.call(|client, _| {
        client.walk([tile(1), tile(2)])?;
        client.extend_walk([tile(3)])?;
        client.stop()?;
        client.attack(1, 2, 3)?;
        client.use_skill_on(1, 2, 3)?;
        client.use_skill_at(tile(1), 2, 3)?;
        client.use_item(1)?;
        client.equip(1, 2, 3)?;
        client.unequip(1)?;
        client.say("all")?;
        client.whisper("Mira", "one")?;
        client.request_logout()?;
        client.walk([tile(i64::MIN), tile(i64::MAX)])
    });
    assert_eq!(sent, Err(SendError::InvalidPath));
    let (drained, mut splitter) = (client.drain(), FrameSplitter::default());
    let mut rest = &drained.transmits[0].2[..];
    let lines = std::iter::from_fn(|| {
        Some(format!("{:?}\n", known(splitter.next_frame(&mut rest).unwrap()?)))
    });
    insta::assert_snapshot!(lines.collect::<String>());
}

#[test]
fn the_entity_table_replaces_removes_and_is_bounded() {
    let event = |entity_id, change| ClientEvent::Entity { server_tick: 1, entity_id, change };
    let health = |current| Change::Component(v2::HealthComponentSmsg { current, max: 0 }.into());
    let dead = |removed| Change::Component(v2::DeadComponentSmsg { removed }.into());
    let mut entities = Entities::new(1);
    for change in [health(1), dead(false), health(2), dead(true)] {
        entities.apply(&event(1, change)).unwrap();
    }
    assert_eq!(
        entities.get(1).unwrap().components(),
        [v2::HealthComponentSmsg { current: 2, max: 0 }.into()]
    );
    assert!(entities.apply(&event(2, health(1))).is_err());
    entities.apply(&event(1, Change::Vanish(Default::default()))).unwrap();
    entities.apply(&event(1, dead(true))).unwrap();
    assert!(entities.is_empty());
}

#[test]
fn an_entity_is_where_it_was_last_placed_and_is_forgotten_on_a_new_connection() {
    let tile = |x| Some(Vec3 { x, y: 2, z: 3 });
    let walk = |stop_position| v2::PathComponentSmsg { stop_position, ..Default::default() };
    let steps: [(v2::Component, _); 8] = [
        (v2::CastingComponentSmsg::default().into(), (None, 1)),
        (v2::CastingComponentSmsg { removed: true, ..Default::default() }.into(), (None, 0)),
        (v2::ConstructionComponentSmsg { removed: true, ..Default::default() }.into(), (None, 0)),
        (v2::LogoutIntentSmsg { removed: true, ..Default::default() }.into(), (None, 0)),
        (v2::PositionComponent { position: tile(1) }.into(), (tile(1), 1)),
        (walk(None).into(), (tile(1), 2)),
        (walk(tile(5)).into(), (tile(5), 2)),
        (v2::PositionComponent { position: tile(6) }.into(), (tile(6), 2)),
    ];
    let mut entities = Entities::default();
    for (component, expected) in steps {
        let change = Change::Component(component);
        entities.apply(&ClientEvent::Entity { server_tick: 1, entity_id: 9, change }).unwrap();
        let entity = entities.get(9).unwrap();
        assert_eq!((entity.position(), entity.components().len()), expected);
    }
    assert_eq!((entities.len(), entities.is_empty()), (1, false));
    entities.apply(&ClientEvent::Connected).unwrap();
    assert_eq!(entities.len(), 0);
}

#[test]
fn its_timers_and_frame_limit_are_settings() {
    let config = ClientConfig::default().ping_interval(secs(100)).idle_timeout(None);
    let mut client = authenticated_client(config.max_frame_len(50));
    assert_eq!(sent_to(PEER, &client.wake().unwrap()), ["ping"]);
    assert_eq!(client.now(), Instant::from_secs(100));
    let too_large = DisconnectReason::Framing(FrameError::TooLarge { len: 51, limit: 50 });
    assert_eq!(feed(&mut client, &[0, 0, 0, 51]), [ended(too_large)]);
}

#[test]
fn news_of_another_connection_changes_nothing() {
    let mut client = authenticated_client(ClientConfig::default());
    let tell = |client: &mut Harness<Client>, input: Input<'static>| {
        client.call(|client, now| client.handle(now, input.clone()));
    };
    tell(&mut client, Input::Blocked(OTHER));
    tell(&mut client, Input::Closed(OTHER, CloseCause::Reset));
    client.call(|client, _| client.say("still here")).unwrap();
    assert_eq!(sent_to(PEER, &client.drain()), ["chat_cmsg"]);

    client.call(|client, _| client.say("bye")).unwrap();
    client.call(|client, now| client.disconnect(now));
    tell(&mut client, Input::Blocked(OTHER));
    assert_eq!(sent_to(PEER, &client.drain()), ["chat_cmsg", "Close"]);
}

#[test]
fn the_end_of_a_dial_that_came_late_is_not_taken_for_the_next_one() {
    let (mut client, now) = (Client::default(), Instant::ZERO);
    client.connect(TOKEN).unwrap();
    client.disconnect(now);
    client.handle(now, opened(OTHER));
    client.connect(TOKEN).unwrap();
    client.handle(now, Input::Closed(OTHER, CloseCause::Reset));
    assert_eq!(client.state(), ClientState::Connecting);
    client.handle(now, Input::Closed(PEER, CloseCause::Refused));
    assert_eq!(client.state(), ClientState::Disconnected);
}

#[test]
fn a_reset_inside_a_frame_is_a_lost_connection() {
    let mut client = authenticated_client(ClientConfig::default());
    feed(&mut client, &[0, 0]);
    client.handle(Input::Closed(PEER, CloseCause::Reset));
    assert_eq!(client.drain().events, [ended(DisconnectReason::Transport(CloseCause::Reset))]);
}

#[test]
fn only_a_vanish_as_gone_during_the_countdown_is_a_logout() {
    let gone = v2::VanishKind::Gone as i32;
    for (removed, kind, is_logout) in
        [(false, gone, true), (true, gone, false), (false, gone + 1, false)]
    {
        let mut client = authenticated_client(ClientConfig::default());
        feed(&mut client, &frame(v2::SelfSmsg { master_entity_id: 42, ..Default::default() }));
        let intent = v2::LogoutIntentSmsg { removed, ..Default::default() };
        let update = v2::EntityUpdate {
            entity_id: 42,
            components: vec![v2::ComponentDelta { component: Some(intent.into()) }],
            vanish: Some(v2::VanishEntitySmsg { kind }),
        };
        let events =
            feed(&mut client, &frame(v2::StateBatchSmsg { server_tick: 1, updates: vec![update] }));
        assert_eq!(events.contains(&ended(DisconnectReason::Logout)), is_logout);
    }
}
