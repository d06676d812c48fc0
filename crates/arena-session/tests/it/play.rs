//! Inputs, shots, chat, voice and diagnostics.

use arena_packets::{Features, Packet, PacketType};
use arena_session::{
    ClientId, Clip, Clips, PeerError, Pose, ServerConfig, ServerEvent, Shot, ShotReport,
};
use tickwire_core::{CloseCause, Input, Rate};

use crate::support::*;

fn inputs(table: &mut Table) -> Vec<(u32, Vec<u8>)> {
    let input = |event| match event {
        ServerEvent::Input { tick, input, .. } => Some((tick, input.to_vec())),
        _ => None,
    };
    table.events().into_iter().filter_map(input).collect()
}

fn shots(table: &mut Table) -> Vec<Shot> {
    let shot = |event| if let ServerEvent::Shot(shot) = event { Some(shot) } else { None };
    table.events().into_iter().filter_map(shot).collect()
}

fn clips(time_ratio: u16) -> Clips {
    let mut clips = Clips::default();
    clips[0] = Clip { clip_id: 1, time_ratio, weight: 255 };
    clips
}

fn intent(tick: u32, time_ratio: u16) -> Vec<u8> {
    encode(Packet::ShotIntent {
        shot_input_tick: tick,
        target_client_id: 2,
        clips: clips(time_ratio),
    })
}

/// Player 2 is at `x = tick`, for ticks 1 to 40.
fn range() -> Table {
    let mut table = Table::playing(ServerConfig::default(), 2);
    for tick in 1..=40 {
        let pose = Pose::new([tick as f32, 0.0, 0.0], clips(0));
        table.server.call(|server, _| server.record_pose(ClientId(2), tick, pose)).unwrap();
        table.server.call(|server, _| server.send_snapshot(tick, b"")).unwrap();
    }
    table.forget();
    table
}

#[test]
fn inputs_come_once_and_in_order_across_the_wrap_and_start_afresh_each_match() {
    let mut table = Table::playing(ServerConfig::default(), 1);
    let max = u32::MAX;
    let packets = [
        input(max - 1, 0, &[b"a"]),
        input(1, 0, &[b"d", b"c", b"b", b"a"]),
        input(0, 0, &[b"c", b"b"]),
        input(1, 0, &[b"d", b"c"]),
        input(9, 0, &[]),
        input(4, 0, &[b""]),
    ];
    packets.iter().for_each(|packet| table.send_bytes(1, packet));
    let expected = [(max - 1, "a"), (max, "b"), (0, "c"), (1, "d"), (4, "")];
    assert_eq!(inputs(&mut table), expected.map(|(tick, text)| (tick, text.into())));

    table.server.call(|server, now| server.end_match(now)).unwrap();
    table.wait(3_000);
    table.start(1);
    table.wait(3_000);
    table.send_bytes(1, &input(0, 0, &[b"e"]));
    assert_eq!(inputs(&mut table), [(0, b"e".into())]);
    table.finish();
}

#[test]
fn a_shot_pairs_once_whichever_half_comes_first() {
    let (intent, input) = (intent(7, 0), input(7, 33, &[b""]));
    for order in [
        [&intent, &input, &intent, &input],
        [&input, &intent, &input, &intent],
        [&intent, &intent, &input, &input],
    ] {
        let mut table = range();
        order.iter().for_each(|packet| table.send_bytes(1, packet));
        let [ServerEvent::Input { .. }, ServerEvent::Shot(shot)] = table.events()[..] else {
            panic!()
        };
        assert_eq!((shot.rewound_tick, shot.pose.unwrap().position[0]), (33, 33.0));
        assert_eq!((shot.distance, shot.is_within_epsilon), (Some(0.0), true));
        table.finish();
    }
}

#[test]
fn an_unpaired_half_expires() {
    let (intent, input) = (intent(7, 0), input(7, 33, &[b""]));
    for (halves, gap, count) in
        [([&intent, &input], 500, 1), ([&intent, &input], 501, 0), ([&input, &intent], 501, 0)]
    {
        let mut table = range();
        table.send_bytes(1, halves[0]);
        table.wait(gap);
        table.send_bytes(1, halves[1]);
        assert_eq!(shots(&mut table).len(), count);
    }
}

#[test]
fn the_rewind_is_clamped_and_the_distance_goes_round_the_loop() {
    let mut table = range();
    for (tick, view_tick, time_ratio) in [(1, 2, 0xf000), (2, 9_999, 0x4000)] {
        table.send_bytes(1, &input(tick, view_tick, &[b""]));
        table.send_bytes(1, &intent(tick, time_ratio));
    }
    let seen = shots(&mut table).into_iter();
    let seen =
        seen.map(|it| (it.pose.unwrap().position[0], it.distance.unwrap(), it.is_within_epsilon));
    assert_eq!(seen.collect::<Vec<_>>(), [(25.0, 0.0625, true), (40.0, 0.25, false)]);
    assert_eq!(table.server.machine().pose_at(ClientId(2), 20), None);

    table.server.call(|it, _| it.send_shot_report(ClientId(1), &ShotReport::default())).unwrap();
    assert_eq!((table.heard(1).len(), table.heard(2).len()), (1, 0));
}

#[test]
fn a_game_may_take_the_shooters_animation_if_it_is_within_epsilon() {
    let mut table = range();
    for (tick, time_ratio) in [(1, 0x1000), (2, 0x4000)] {
        table.send_bytes(1, &input(tick, 33, &[b""]));
        table.send_bytes(1, &intent(tick, time_ratio));
    }
    let at_33 = |time_ratio| Pose::new([33.0, 0.0, 0.0], clips(time_ratio));
    let accepted: Vec<_> = shots(&mut table).iter().map(Shot::accepted_pose).collect();
    assert_eq!(accepted, [Some(at_33(0x1000)), Some(at_33(0))]);
    assert!(table.server.machine().poses_at(33).eq([(ClientId(2), at_33(0))]));
}

#[test]
fn a_held_match_outlasts_its_time_and_everyone_is_told_once() {
    let mut table = Table::playing(ServerConfig::default().match_length(ms(5_000)), 1);
    (0..2).for_each(|_| table.server.call(|server, _| server.hold_match()).unwrap());
    table.wait(60_000);
    assert_eq!(table.heard(1), ["phase 2 0"]);
    table.server.call(|server, now| server.end_match(now)).unwrap();
    assert!(table.server.call(|server, _| server.hold_match()).is_err());
}

#[test]
fn chat_carries_the_true_sender_and_is_limited_for_each_player() {
    let mut table = Table::new(ServerConfig::default(), 2);
    (0..9).for_each(|_| table.send(2, Packet::TextChat { sender: 1, text: "hi" }));
    assert_eq!(table.errors(), [PeerError::RateLimited(PacketType::TEXT_CHAT)]);
    for n in [1, 2] {
        assert_eq!(table.heard(n), ["TextChat { sender: 2, text: \"hi\" }"; 8]);
    }
    table.send(1, Packet::TextChat { sender: 0, text: "" });
    table.wait(500);
    table.send(2, Packet::TextChat { sender: 0, text: "" });
    assert_eq!(table.heard(1).len(), 2);
}

#[test]
fn voice_goes_to_the_named_listeners_and_a_speaker_who_leaves_stops_talking() {
    let mut table = Table::new(ServerConfig::default(), 3);
    table.send(1, Packet::VoiceState { speaker: 3, talking: 1 });
    table.send(1, Packet::VoiceFrame { speaker: 3, sequence: 9, opus: &[7] });
    let [ServerEvent::Voice(frame)] = &table.events()[..] else { panic!() };
    table.server.call(|server, _| server.relay_voice(frame, [1, 2, 99].map(ClientId))).unwrap();
    let talking = "VoiceState { speaker: 1, talking: 1 }";
    assert_eq!(table.heard(2), [talking, "VoiceFrame { speaker: 1, sequence: 9, opus: [7] }"]);
    assert_eq!((table.heard(1), table.heard(3)), (vec![], vec![talking.to_owned()]));

    table.join(4, Features::NONE);
    assert_eq!(table.heard(4).last().unwrap(), talking);
    table.server.handle(Input::Closed(peer(1), CloseCause::Reset));
    assert_eq!(table.heard(4)[0], "VoiceState { speaker: 1, talking: 0 }");
    table.finish();
}

#[test]
fn diagnostics_run_until_stopped_or_the_room_empties() {
    let mut table = Table::new(ServerConfig::default().diagnostics(true), 1);
    [1, 1, 0, 1]
        .into_iter()
        .for_each(|recording| table.send(1, Packet::PhysicsDiagRecording { recording }));
    assert_eq!(table.events(), [true, false, true].map(ServerEvent::Recording));
    table.server.handle(Input::Closed(peer(1), CloseCause::Finished));
    assert!(table.events().contains(&ServerEvent::Recording(false)));
}

#[test]
fn only_a_little_that_is_unreliable_waits_for_a_blocked_player() {
    let mut table = Table::new(ServerConfig::default(), 1);
    table.server.handle(Input::Blocked(peer(1)));
    (0..1_000).for_each(|timestamp| table.send(1, Packet::Ping { timestamp }));
    table.server.handle(Input::Writable(peer(1)));
    assert_eq!(table.heard(1).len(), 157);
    table.finish();
}

#[test]
fn a_flood_of_any_packet_ends_the_session_but_answers_that_are_due_are_free() {
    let config = ServerConfig::default().late_join(true).message_rate(Rate::new(ms(1_000), 10));
    let ack = encode(Packet::SnapshotAck { tick: 1 });
    for packet in [ack.clone(), input(1, 0, &[b""]), intent(1, 0), vec![200], vec![99], vec![]] {
        let mut table = Table::playing(config.clone(), 1);
        table.join(2, Features::ACKNOWLEDGEMENTS);
        for tick in 1..=100 {
            table.server.call(|server, _| server.send_snapshot(tick, b"")).unwrap();
            table.forget();
            table.send_bytes(2, &ack);
        }
        let has_ended = |table: &mut Table| table.heard(2).contains(&"Close".to_owned());
        (0..9).for_each(|_| table.send_bytes(2, &packet));
        assert!(!has_ended(&mut table));
        table.send_bytes(2, &packet);
        assert!(has_ended(&mut table), "{packet:?}");
    }
}

#[test]
fn what_a_player_sent_before_hearing_that_the_match_ended_is_no_error() {
    let mut table = Table::playing(ServerConfig::default(), 2);
    table.server.call(|server, now| server.end_match(now)).unwrap();
    for wait in [0, 3_000] {
        table.wait(wait);
        table.forget();
        table.send_bytes(1, &input(7, 0, &[b""]));
        table.send_bytes(1, &intent(7, 0));
        assert_eq!(table.events(), []);
    }

    table.join(3, Features::NONE);
    table.send_bytes(3, &input(7, 0, &[b""]));
    assert_eq!(table.errors().len(), 1, "it was not in the match");
    table.wait(7_001);
    table.send_bytes(1, &input(7, 0, &[b""]));
    assert_eq!(table.errors().len(), 1, "it has had time to hear");
}
