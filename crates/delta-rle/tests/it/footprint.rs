//! Allocations and memory.

use allocation_counter::measure;
use delta_rle::{
    Config, Feed, Format, Instant, Packet, Received, Receiver, Sender, SplitPacket, compact,
};

use crate::support::{every_mode_and_format, noise, unhex};

#[test]
fn the_steady_state_allocates_nothing_even_with_loss_and_splitting() {
    let mut sender = Sender::default();
    let configs = every_mode_and_format().flat_map(|config| [config, config.max_payload(200)]);
    let mut players: Vec<_> = configs.map(|feed| (Feed::new(feed), Receiver::default())).collect();
    let (mut world, mut packets) = (noise(0, 2_000), 0);
    let mut play = |ticks: std::ops::Range<u32>| {
        for tick in ticks {
            let now = Instant::from_millis(u64::from(tick) * 33);
            world
                .iter_mut()
                .skip(tick as usize % 4 * 400)
                .take(300)
                .for_each(|byte| *byte = byte.wrapping_add(1));
            sender.push(tick, &world).unwrap();
            for (feed, receiver) in &mut players {
                while let Some(packet) = sender.poll_packet(now, feed) {
                    packets += 1;
                    if packets % 23 != 0 {
                        receiver.handle(packet).unwrap();
                    }
                }
                while let Some(answer) = receiver.poll_packet() {
                    sender.handle(now, feed, answer).unwrap();
                }
            }
        }
    };
    play(0..1_000);
    assert_eq!(measure(|| play(1_000..1_500)).count_total, 0);
    assert!(players.iter().all(|(_, receiver)| receiver.stats().snapshots > 750));
}

#[test]
fn a_claimed_length_reserves_nothing() {
    let whole = SplitPacket { packet_type: 2, tick: 1, from_tick: 1, len: 16 << 20, part_len: 100 };
    let (mut receiver, mut packet) = (Receiver::default(), Vec::new());
    let over_limit = unhex("ffffffff0f");
    let used = measure(|| {
        for index in [0, 100_000] {
            packet.clear();
            Packet::Part { repaired: true, whole, index, data: &[0; 100] }.encode(&mut packet);
            assert_eq!(receiver.handle(&packet), Ok(Received::Part));
        }
        assert!(compact::decode(&[], &over_limit, 1 << 20, &mut Vec::new()).is_err());
    });
    assert!(used.bytes_max < 1_000, "{used:?}");
}

#[test]
fn a_flood_of_parts_and_swollen_deltas_stays_within_the_limits() {
    const SNAPSHOT: usize = 64 << 10;
    const HISTORY: usize = 4 * SNAPSHOT;
    let mut receiver =
        Receiver::new(Config::default().max_snapshot(SNAPSHOT).history_bytes(HISTORY));
    let mut give = |packet: Packet<'_>| {
        let mut bytes = Vec::new();
        packet.encode(&mut bytes);
        receiver.handle(&bytes).unwrap()
    };
    let all_zeros = unhex("808004 20");
    let used = measure(|| {
        give(Packet::Keyframe { tick: 0, snapshot: &[] });
        for tick in 1..300 {
            let (format, delta) = (Format::Compact, &all_zeros[..]);
            let swollen = Packet::Delta { format, tick, from_tick: 0, baseline_size: 0, delta };
            assert_eq!(give(swollen), Received::Snapshot(tick));
            let (tick, len) = (tick + 1_000, SNAPSHOT as u32);
            let whole = SplitPacket { packet_type: 2, tick, from_tick: tick, len, part_len: 512 };
            let part = Packet::Part { repaired: tick % 2 == 0, whole, index: 127, data: &[0; 512] };
            assert_eq!(give(part), Received::Part);
        }
    });
    // 17 packets being assembled, the buffer for the next snapshot, and bookkeeping.
    assert!(used.bytes_max < (HISTORY + 19 * SNAPSHOT) as u64, "{used:?}");
}
