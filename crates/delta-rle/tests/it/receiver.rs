use delta_rle::DecodeErrorKind::*;
use delta_rle::{Config, FeedConfig, Format, Packet, Received, Receiver, SplitPacket};

use crate::support::*;

#[test]
fn deltas_on_one_baseline_end_the_same_in_either_order() {
    for (order, second) in [([0, 1], Received::Snapshot(5)), ([1, 0], Received::Stale)] {
        let mut pair = Pair::new(acknowledged());
        pair.play(1);
        let deltas = [pair.tick(3), pair.tick(5)];
        assert!(deltas.iter().all(|delta| baseline_of(delta) == Some(1)));
        let outcomes = order.map(|index| pair.receiver.handle(&deltas[index]).unwrap());
        assert_eq!(outcomes[1], second);
        pair.assert_holds(5, &world(5, 200));
    }
}

#[test]
fn a_stale_snapshot_is_no_baseline_and_a_keyframe_recovers() {
    let mut pair = Pair::new(acknowledged());
    let (seven, ten) = (pair.tick(7), pair.tick(10));
    for (packet, outcome) in [(ten, Received::Snapshot(10)), (seven, Received::Stale)] {
        assert_eq!(pair.receiver.handle(&packet), Ok(outcome));
        assert_eq!(
            Packet::decode(pair.receiver.poll_packet().unwrap()),
            Ok(Packet::Ack { tick: 10 })
        );
    }
    let from_seven = unhex("08 0b000000 07000000 c8000000");
    let wrong_size = unhex("08 0b000000 0a000000 c9000000");
    for delta in [from_seven, wrong_size] {
        assert_eq!(pair.receiver.handle(&delta), Ok(Received::NoBaseline));
        pair.assert_holds(10, &world(10, 200));
    }
    assert_eq!(pair.play(12), None);
    let stats = pair.receiver.stats();
    assert_eq!((stats.snapshots, stats.stale, stats.no_baseline), (2, 1, 2));
}

#[test]
fn a_bad_delta_changes_nothing_and_is_not_acknowledged() {
    let mut pair = Pair::new(acknowledged());
    pair.play(1);
    for (packet, kind, offset) in [
        (
            "08 02000000 01000000 c8000000  00000000 01000000 ee  c6000000 02000000 aabb",
            CopyPastEnd,
            26,
        ),
        ("08 02000000 01000000 c8000000  00000000 02000000 aa", Truncated, 21),
        ("80 02000000 01000000 c8000000  c801 00 0101 0103 aa", Truncated, 20),
        ("80 02000000 01000000 c8000000  ffffffff0f", TooLarge { limit: 16 << 20 }, 13),
        ("08 02000000 0100", Truncated, 5),
        ("83 01000000", UnexpectedType(0x83), 0),
        ("", Truncated, 0),
    ] {
        let error = pair.receiver.handle(&unhex(packet)).unwrap_err();
        assert_eq!((error.kind(), error.offset()), (kind, offset), "{packet}");
        pair.assert_holds(1, &world(1, 200));
        assert_eq!(pair.receiver.poll_packet(), None);
    }
    assert_eq!(pair.receiver.stats().malformed, 7);
    assert_eq!(pair.play(2), Some(1));
}

#[test]
fn a_delta_may_come_before_its_keyframe_and_twice() {
    let mut pair = Pair::new(FeedConfig::default().format(Format::Compact));
    let (keyframe, delta) = (pair.tick(u32::MAX), pair.tick(0));
    let outcomes = [&delta, &keyframe, &delta, &delta].map(|p| pair.receiver.handle(p).unwrap());
    use Received::*;
    assert_eq!(outcomes, [NoBaseline, Snapshot(u32::MAX), Snapshot(0), Stale]);
    pair.assert_holds(0, &world(0, 200));
}

#[test]
fn parts_of_several_ticks_may_interleave() {
    let mut pair = Pair::new(acknowledged().max_payload(100));
    let first = pair.push(0, &noise(0, 300));
    pair.deliver(&first);
    let ticks = [1, 2, 3, 4].map(|tick| pair.push(tick, &noise(tick.into(), 300)));
    pair.deliver(ticks.iter().flat_map(|parts| &parts[1..]));
    for (tick, parts) in (1..).zip(&ticks) {
        pair.deliver(&parts[..1]);
        pair.assert_holds(tick, &noise(tick.into(), 300));
    }
}

#[test]
fn a_snapshot_at_the_limit_arrives_and_one_byte_more_does_not() {
    for config in [acknowledged(), acknowledged().max_payload(100)] {
        for (len, refusal) in [(500, None), (501, Some(TooLarge { limit: 500 }))] {
            let mut receiver = Receiver::new(Config::default().max_snapshot(500));
            for packet in Pair::new(config).push(1, &noise(0, len)) {
                assert_eq!(receiver.handle(&packet).err().map(|error| error.kind()), refusal);
            }
            assert_eq!(receiver.latest().is_some(), refusal.is_none());
        }
    }
}

#[test]
fn inconsistent_parts_are_refused() {
    let whole = SplitPacket { packet_type: 2, tick: 1, from_tick: 1, len: 10, part_len: 4 };
    let another_tick = unhex("02 09000000 aaaaaaaaaa");
    for (whole, index, data) in [
        (whole, 3, &[][..]),
        (whole, u32::MAX, &[0; 4]),
        (whole, 0, &[0; 3]),
        (whole, 2, &[0; 4]),
        (SplitPacket { part_len: 0, ..whole }, 0, &[]),
        (SplitPacket { len: 4 * 129, ..whole }, 0, &[0; 4]),
        (SplitPacket { part_len: 10, ..whole }, 0, &another_tick),
    ] {
        let mut packet = Vec::new();
        Packet::Part { repaired: false, whole, index, data }.encode(&mut packet);
        assert_eq!(Receiver::default().handle(&packet).unwrap_err().kind(), InconsistentPart);
    }
}
