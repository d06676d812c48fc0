use std::time::Duration;

use delta_rle::{
    Config, DecodeErrorKind, Feed, FeedConfig, Format, Instant, Packet, SendError, Sender,
};

use crate::support::*;

#[test]
fn the_default_feed_speaks_the_documented_packets() {
    let mut pair = Pair::new(FeedConfig::default());
    let mut snapshot = [0; 32];
    assert_eq!(pair.push(0x0102, &snapshot), [[&unhex("02 02010000"), &snapshot[..]].concat()]);
    snapshot[1..4].copy_from_slice(&unhex("aa00bb"));
    let delta = "08 03010000 02010000 20000000  01000000 03000000 aa00bb";
    assert_eq!(pair.push(0x0103, &snapshot), [unhex(delta)]);
    assert_eq!(pair.feed.poll_timeout(), None);
}

#[test]
fn the_extension_packets_are_pinned() {
    let mut pair = Pair::new(acknowledged().format(Format::Compact).max_payload(32));
    let mut snapshot = [0xaa; 30];
    let parts = pair.push(7, &snapshot);
    assert_eq!(
        parts[2],
        unhex("82 02 07000000 07000000 23000000 0c00 02000000 aaaaaaaaaaaaaaaaaaaaaa")
    );
    pair.receiver.handle(&parts[0]).unwrap();
    pair.receiver.handle(&parts[2]).unwrap();
    let report = unhex("84 07000000 01000000 02000000000000000000000000000000");
    assert_eq!(pair.receiver.poll_packet(), Some(&report[..]));
    pair.deliver(&parts);
    snapshot[0] = 0xbb;
    let delta = pair.push(8, &snapshot);
    assert_eq!(delta, [unhex("80 08000000 07000000 1e000000  1e 00 0101 0101 bb")]);
    pair.receiver.handle(&delta[0]).unwrap();
    assert_eq!(pair.receiver.poll_packet(), Some(&unhex("83 08000000")[..]));
    for first_byte in 0..=u8::MAX {
        let is_unknown =
            Packet::decode(&[first_byte]).unwrap_err().kind() != DecodeErrorKind::Truncated;
        assert_eq!(Packet::has_type(first_byte), !is_unknown);
    }
}

#[test]
fn keyframes_are_periodic_and_their_baseline_outlasts_a_short_history() {
    let config = Config::default().keyframe_interval(5).history_len(2);
    let mut pair = Pair::with_config(config, FeedConfig::default());
    for tick in 0..17 {
        assert_eq!(pair.play(tick), (tick % 5 != 0).then_some(tick - tick % 5));
    }
}

#[test]
fn acknowledged_mode_uses_the_newest_confirmed_snapshot_across_the_wrap() {
    let mut pair = Pair::new(acknowledged());
    let mut confirmed = None;
    for tick in (0..100).map(|step| (u32::MAX - 50).wrapping_add(step)) {
        if tick % 3 == 0 {
            assert_eq!(pair.play(tick), confirmed.replace(tick));
        } else {
            assert_eq!(baseline_of(&pair.tick(tick)), confirmed);
        }
    }
}

#[test]
fn a_keyframe_goes_out_whenever_a_delta_would_not_be_smaller() {
    for (changed, is_delta) in [(83, true), (84, false)] {
        let mut pair = Pair::new(FeedConfig::default());
        pair.push(1, &[0; 100]);
        let new = [vec![1; changed], vec![0; 100 - changed]].concat();
        assert_eq!(baseline_of(&pair.push(2, &new)[0]).is_some(), is_delta);
        let latest_keyframe = if is_delta { 1 } else { 2 };
        assert_eq!(baseline_of(&pair.push(3, &new)[0]), Some(latest_keyframe));
    }
}

#[test]
fn only_the_compact_format_changes_length_without_a_keyframe() {
    for (format, baseline) in [(Format::Rle, None), (Format::Compact, Some(1))] {
        let mut pair = Pair::new(FeedConfig::default().format(format));
        pair.play(1);
        let packets = pair.push(2, &world(2, 210));
        assert_eq!(baseline_of(&packets[0]), baseline);
        pair.deliver(&packets);
        pair.assert_holds(2, &world(2, 210));
    }
}

#[test]
fn a_receiver_that_falls_out_of_the_history_gets_a_keyframe() {
    for config in [Config::default().history_len(4), Config::default().history_bytes(800)] {
        let mut pair = Pair::with_config(config.keyframe_interval(1), acknowledged());
        pair.play(0);
        let baselines = [1, 2, 3, 4].map(|tick| baseline_of(&pair.tick(tick)));
        assert_eq!(baselines, [Some(0), Some(0), Some(0), None]);
    }
}

#[test]
fn late_joiners_come_to_share_one_encoding() {
    let mut sender = Sender::new(Config::default().keyframe_interval(4));
    let mut feeds = Vec::new();
    for tick in 0..6 {
        sender.push(tick, &world(tick, 200)).unwrap();
        feeds.resize_with(3.min(tick as usize + 1), || Feed::new(FeedConfig::default()));
        let poll = |feed| sender.poll_packet(Instant::ZERO, feed).unwrap().as_ptr();
        let buffers: Vec<_> = feeds.iter_mut().map(poll).collect();
        if tick >= 3 {
            assert_eq!(buffers == [buffers[0]; 3], tick >= 4);
        }
    }
}

#[test]
fn a_feed_that_was_blocked_gets_only_the_newest_snapshot() {
    for config in every_mode_and_format() {
        let mut pair = Pair::new(config);
        pair.play(0);
        (1..9).for_each(|tick| pair.sender.push(tick, &world(tick, 200)).unwrap());
        assert_eq!(pair.play(9), Some(0));
        assert!(pair.drain().is_empty());
    }
}

#[test]
fn the_last_snapshot_is_resent_until_it_is_confirmed() {
    let mut pair = Pair::new(acknowledged());
    let lost = pair.tick(1);
    let mut waits = Vec::new();
    for _ in 0..3 {
        let deadline = pair.feed.poll_timeout().unwrap();
        waits.push((deadline - pair.now).as_millis());
        pair.now = Instant::from_micros(deadline.as_micros() - 1);
        assert!(pair.drain().is_empty());
        pair.now = deadline;
        assert_eq!(pair.drain(), [&lost[..]]);
    }
    assert_eq!(waits, [500, 1_000, 1_000]);
    pair.deliver([&lost]);
    assert_eq!(pair.feed.poll_timeout(), None);
}

#[test]
fn only_the_missing_parts_of_a_keyframe_are_resent() {
    for config in every_mode_and_format() {
        let mut pair = Pair::new(config.max_payload(1_200));
        let mut parts = pair.push(1, &world(1, 64_000));
        assert_eq!(parts.iter().map(Vec::len).max(), Some(1_200));
        let lost = [parts.remove(3), parts.pop().unwrap()];
        pair.deliver(parts.iter().rev());
        assert_eq!(pair.receiver.latest(), None);
        pair.now = pair.feed.poll_timeout().unwrap();
        assert_eq!(pair.drain(), lost);
        pair.deliver(&lost);
        pair.assert_holds(1, &world(1, 64_000));
        assert_eq!(baseline_of(&pair.push(2, &world(2, 64_000))[0]), Some(1));
    }
}

#[test]
fn a_huge_keyframe_goes_a_window_at_a_time_and_outlives_the_history() {
    let config = Config::default().history_len(1).keyframe_interval(1);
    let mut pair = Pair::with_config(config, acknowledged().max_payload(100));
    for tick in 0..4 {
        let parts = pair.push(tick, &world(tick, 40_000));
        assert!(parts.len() <= 128);
        pair.deliver(&parts);
    }
    pair.assert_holds(0, &world(0, 40_000));
}

#[test]
fn a_stalled_transfer_gives_way_to_the_newest_snapshot() {
    for config in every_mode_and_format() {
        let mut pair = Pair::new(config.max_payload(100));
        pair.push(1, &world(1, 500));
        pair.now += Duration::from_secs(3);
        let parts = pair.push(2, &world(2, 500));
        pair.deliver(&parts);
        pair.assert_holds(2, &world(2, 500));
        assert_eq!(parts.len(), 7);
    }
}

#[test]
fn a_smaller_payload_applies_at_once_and_old_parts_do_not_mix_in() {
    let mut pair = Pair::new(acknowledged().max_payload(200));
    let old = pair.push(1, &world(1, 500));
    pair.deliver(&old[1..]);
    pair.feed.set_max_payload(100);
    let new = pair.drain();
    assert!(new.iter().all(|part| part.len() <= 100));
    pair.deliver(&new);
    pair.assert_holds(1, &world(1, 500));
}

#[test]
fn a_refused_snapshot_or_a_false_answer_changes_nothing() {
    let mut pair = Pair::with_config(Config::default().max_snapshot(200), acknowledged());
    pair.play(5);
    assert_eq!(pair.sender.push(6, &[0; 201]), Err(SendError::TooLarge { len: 201, limit: 200 }));
    for tick in [4, 5] {
        assert_eq!(pair.sender.push(tick, &[]), Err(SendError::OutOfOrder { tick }));
    }
    for (answer, is_ok) in [("83 06000000", true), ("83 0500", false), ("02 06000000", false)] {
        assert_eq!(pair.sender.handle(pair.now, &mut pair.feed, &unhex(answer)).is_ok(), is_ok);
    }
    assert!(pair.drain().is_empty());
    assert_eq!(pair.play(6), Some(5));
}

#[test]
fn a_tick_that_comes_round_again_is_not_taken_for_its_namesake() {
    let mut pair = Pair::new(acknowledged());
    pair.play(0);
    for tick in [1 << 30, 2 << 30, 3 << 30, 0] {
        pair.sender.push(tick, &noise(1, 200)).unwrap();
    }
    assert_eq!(pair.play(1), None);
}

#[test]
fn the_same_payload_again_does_not_restart_a_transfer() {
    let mut pair = Pair::new(acknowledged().max_payload(200));
    pair.push(1, &world(1, 500));
    pair.feed.set_max_payload(200);
    assert!(pair.drain().is_empty());
}

#[test]
fn the_wait_before_a_resend_follows_a_round_trip_that_spans_many_ticks() {
    let mut pair = Pair::new(acknowledged());
    let first = pair.tick(0);
    for tick in 1..=10 {
        pair.now += Duration::from_millis(20);
        pair.tick(tick);
    }
    pair.deliver([&first]);
    // One sample of 200 ms, and four deviations of half that.
    assert_eq!(pair.feed.poll_timeout(), Some(pair.now + Duration::from_millis(600)));
}

#[test]
fn no_second_keyframe_crowds_out_one_under_repair() {
    let mut pair = Pair::new(acknowledged().max_payload(100));
    assert_eq!(pair.push(1, &world(1, 40_000)).len(), 128);
    assert!(pair.push(2, &noise(2, 40_000)).is_empty());
}

#[test]
fn the_history_stays_as_deep_however_many_bytes_have_passed_through() {
    let mut pair = Pair::with_config(
        Config::default().history_bytes(30_000).keyframe_interval(1),
        acknowledged(),
    );
    pair.push(0, &world(0, 29_000));
    pair.play(1);
    for tick in (2..1_000).step_by(9) {
        let confirmed = pair.receiver.latest().unwrap().0;
        (tick..tick + 8).for_each(|lost| _ = pair.tick(lost));
        assert_eq!(pair.play(tick + 8), Some(confirmed));
    }
}

/// A keyframe-mode pair whose baseline is `len` zeros, about to send a delta of `changed` bytes.
fn before_a_delta(max_payload: usize, len: usize, changed: usize) -> (Pair, Vec<u8>) {
    let mut pair = Pair::new(FeedConfig::default().max_payload(max_payload));
    let mut snapshot = vec![0; len];
    pair.sender.push(1, &snapshot).unwrap();
    while pair.receiver.latest().is_none() {
        let parts = pair.drain();
        assert!(!parts.is_empty());
        pair.deliver(&parts);
    }
    snapshot[..changed].fill(1);
    pair.sender.push(2, &snapshot).unwrap();
    (pair, snapshot)
}

#[test]
fn a_split_delta_starts_over_only_if_its_parts_no_longer_fit() {
    for (max_payload, rest) in [(100, 8), (200, 3), (300, 3)] {
        let (mut pair, snapshot) = before_a_delta(200, 2_000, 600);
        let first = pair.sender.poll_packet(pair.now, &mut pair.feed).unwrap().to_vec();
        pair.feed.set_max_payload(max_payload);
        let parts = pair.drain();
        assert_eq!(parts.len(), rest);
        assert!(parts.iter().all(|part| part.len() <= max_payload));
        pair.deliver([&first].into_iter().chain(&parts));
        pair.assert_holds(2, &snapshot);
    }
}

#[test]
fn a_delta_is_repaired_from_129_parts_or_past_256_kib() {
    // The packet's header, and that of its one run.
    const HEADERS: usize = 13 + 8;
    for (max_payload, largest) in [(100, 128 * 80), (60_000, 256 << 10)] {
        for len in [largest, largest + 1, 2 * largest] {
            let (mut pair, _) = before_a_delta(max_payload, 3 * largest, len - HEADERS);
            let parts = pair.drain();
            let Ok(Packet::Part { repaired, whole, .. }) = Packet::decode(&parts[0]) else {
                panic!("it was not split")
            };
            assert_eq!((whole.len as usize, repaired), (len, len > largest));
        }
    }
}

#[test]
fn an_acknowledgement_from_the_future_does_not_end_a_transfer() {
    let mut pair = Pair::new(acknowledged().max_payload(200));
    let parts = pair.push(1, &world(1, 500));
    pair.deliver(&parts[1..]);
    pair.sender.handle(pair.now, &mut pair.feed, &unhex("83 02000000")).unwrap();
    pair.now = pair.feed.poll_timeout().unwrap();
    assert_eq!(pair.drain(), parts[..1]);
}
