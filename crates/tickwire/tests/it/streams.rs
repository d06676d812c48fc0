//! TCP reassembly, and frames in a stream with pieces missing.

use proptest::prelude::*;
use serde_json::Value;

use crate::packets::*;
use crate::run::{Run, testdata, tickwire};

/// Chat frames of 20 bytes each, and their JSON.
fn chats(count: usize) -> (Vec<u8>, Vec<Value>) {
    let (frames, messages): (Vec<_>, _) =
        (0..count).map(|n| chat(&format!("number {n:04}"))).unzip();
    (frames.concat(), messages)
}

/// The client's bytes from `start` to `end`, on a connection whose first byte is number 1.
fn piece(stream: &[u8], start: usize, end: usize) -> Vec<u8> {
    UP.tcp(ACK, 1 + start as u32, 1, &stream[start..end])
}

fn connected(flags: &str, packets: &[Vec<u8>]) -> Run {
    tickwire(&format!("inspect {flags}"), pcap(&[&handshake(1), packets].concat()))
}

#[test]
fn a_fin_ahead_of_data_closes_after_it() {
    let (stream, messages) = chats(3);
    let packets = [
        piece(&stream, 0, 25),
        UP.tcp(FIN | ACK, 61, 1, &[]),
        piece(&stream, 45, 60),
        piece(&stream, 25, 45),
    ];
    assert_eq!(connected("--json", &packets).clean().messages(), messages);
    let text = connected("", &packets).clean().stdout;
    assert_eq!(text.lines().position(|line| line.ends_with("(closed)")), Some(3));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn any_order_overlap_and_wrap_give_the_same_messages(
        before_wrap in 0u32..220,
        starts in Just((0..200).step_by(8).chain([16, 19, 77]).collect::<Vec<usize>>()).prop_shuffle(),
        overlaps in prop::collection::vec(0usize..30, 28),
    ) {
        let ((stream, messages), first) = (chats(10), before_wrap.wrapping_neg());
        let mut packets = handshake(first);
        for (start, overlap) in starts.into_iter().zip(overlaps) {
            let end = (start + 8 + overlap).min(200);
            let flags = if end == 200 { FIN | ACK } else { ACK };
            packets.push(UP.tcp(flags, first.wrapping_add(start as u32), first, &stream[start..end]));
        }
        prop_assert_eq!(tickwire("inspect --json", pcap(&packets)).clean().messages(), messages);
    }
}

#[test]
fn padding_probes_and_late_repeats_add_nothing() {
    let (stream, messages) = chats(2);
    let rest = [
        UP.tcp(ACK, 1, 1, &[]),
        UP.tcp(ACK, 0, 1, &[0xee]),
        piece(&stream, 0, 2),
        UP.tcp(ACK, 2, 1, &[0xee]),
        UP.tcp(SYN, 0, 0, &[]),
        UP.tcp(FIN | ACK, 3, 1, &stream[2..]),
        DOWN.tcp(FIN | ACK, 1, 42, &[]),
        piece(&stream, 2, 40),
        UP.tcp(ACK, 42, 2, &[]),
    ];
    let frames: Vec<_> = handshake(1).iter().chain(&rest).map(|ip| ethernet(ip)).collect();
    let file = Pcap { link_type: ETHERNET, ..Pcap::default() }.file(&frames);
    assert_eq!(tickwire("inspect --json", file).clean().messages(), messages);
}

#[test]
fn an_offloaded_segment_has_no_ip_length() {
    let (frame, message) = chat(&"x".repeat(100_000));
    let segment = piece(&frame, 0, frame.len());
    assert_eq!(segment[2..4], [0, 0]);
    assert_eq!(connected("--json", &[segment]).clean().messages(), [message]);
}

#[test]
fn reused_ports_are_new_connections() {
    let (frame, _) = chat("hi");
    let end = 1 + frame.len() as u32;
    let closed = vec![UP.tcp(FIN | ACK, 1, 1, &frame), DOWN.tcp(FIN | ACK, 1, end + 1, &[])];
    let reset = vec![UP.tcp(ACK, 1, 1, &frame), DOWN.tcp(RST, 1, 0, b"why")];
    let abandoned = vec![UP.tcp(ACK, 1, 1, &frame)];
    let last = vec![UP.tcp(ACK, 500, 500, &frame)];
    let packets =
        [closed, handshake(1), reset, handshake(1), abandoned, handshake(500), last].concat();
    let summaries = connected("--summary --json", &packets).clean().json();
    assert_eq!(summaries.len(), 4);
    assert!(summaries.iter().all(|summary| summary["messages"] == 1 && summary["errors"] == 0));
}

#[test]
fn bytes_in_flight_at_a_reset_are_read() {
    let (stream, messages) = chats(2);
    let packets =
        [UP.tcp(RST, 21, 0, &[]), piece(&stream, 0, 20), DOWN.tcp(ACK, 1, 1, &stream[20..])];
    assert_eq!(connected("--json", &packets).clean().messages(), messages);
}

#[test]
fn a_gap_is_reported_and_decoding_resumes() {
    let (stream, mut messages) = chats(4);
    let run = connected(
        "--json",
        &[piece(&stream, 0, 25), piece(&stream, 32, 43), piece(&stream, 43, 80)],
    );
    run.fails(0, "a gap in the TCP stream, bytes missing: 7");
    messages[1] = Value::Null;
    assert_eq!(run.messages(), messages);
}

#[test]
fn an_acknowledged_gap_is_soon_given_up_and_later_messages_keep_their_times() {
    let (stream, _) = chats(2);
    let mut packets = [handshake(1), vec![piece(&stream, 20, 40)]].concat();
    packets.extend(vec![DOWN.tcp(ACK, 1, 41, &[]); 10]);
    packets.push(DOWN.tcp(ACK, 1, 41, &stream[..20]));
    let file = Pcap { millis_apart: 1000, ..Pcap::default() }.file(&packets);
    let times: Vec<_> =
        tickwire("inspect --json", file).json().iter().map(|it| it["time"].clone()).collect();
    assert_eq!(times, [2.0, 2.0, 13.0]);
}

#[test]
fn what_waits_behind_a_gap_is_bounded() {
    let (frame, _) = chat(&"x".repeat(60_000));
    // One connection passes its own limit. Many pass the limit for all, each below its own.
    for (clients, frames) in [(1, 150), (6, 100)] {
        let mut packets = Vec::new();
        for way in (1..=clients).map(Way::Up) {
            packets.push(way.tcp(SYN, 0, 0, &[]));
            packets
                .extend((1..=frames).map(|n| way.tcp(ACK, 1 + n * frame.len() as u32, 1, &frame)));
        }
        // A gap must come out ahead of this message, not at the end of the capture.
        packets.extend([handshake(1), vec![UP.tcp(FIN | ACK, 1, 1, &chat("last").0)]].concat());
        let lines = tickwire("inspect --json", pcap(&packets)).json();
        assert!(lines[0]["error"].as_str().is_some_and(|error| error.contains("gap")));
        assert_eq!(lines.len(), usize::from(clients) * (1 + frames as usize) + 1);
    }
}

#[test]
fn the_number_of_open_connections_is_bounded() {
    let packets: Vec<_> = (10_000..27_000).map(|port| Way::Up(port).udp(&input(1).0)).collect();
    let summaries = tickwire("inspect --summary --json", pcap(&packets)).clean().json();
    assert_eq!(summaries.len(), packets.len());
    assert_eq!(summaries[0]["ended"], "not followed to its end: too many connections");
}

#[test]
fn a_snap_length_makes_gaps() {
    let (stream, messages) = chats(4);
    let packets = [handshake(1), vec![piece(&stream, 0, 60), piece(&stream, 60, 80)]].concat();
    let run =
        tickwire("inspect --json", Pcap { snap_length: 65, ..Pcap::default() }.file(&packets));
    run.fails(0, "snap length");
    assert_eq!(run.messages(), [messages[0].clone(), Value::Null, messages[3].clone()]);
}

#[test]
fn a_capture_that_starts_midway_finds_the_next_frame() {
    let stream = &testdata("bnet/zone-stream.bin")[..30_000];
    let all = tickwire("inspect --raw --json", stream).messages();
    let next_frame =
        |&at: &usize| Some(at + 4 + u32::from_be_bytes(*stream.get(at..)?.first_chunk()?) as usize);
    let starts: Vec<_> = std::iter::successors(Some(0), next_frame).collect();
    for cut in (0..25_000).step_by(1_777) {
        let segments = stream[cut..].chunks(7).zip((0..).step_by(7));
        let packets: Vec<_> = segments.map(|(bytes, seq)| DOWN.tcp(ACK, seq, 1, bytes)).collect();
        let run = tickwire("inspect --json", pcap(&packets));
        run.fails(0, "the capture starts inside this TCP stream");
        let mut expected = vec![Value::Null; usize::from(!starts.contains(&cut))];
        expected.extend_from_slice(&all[starts.partition_point(|&start| start < cut)..]);
        assert!(run.messages() == expected, "cut at {cut}");
    }
}

#[test]
fn a_bad_frame_is_one_error_and_a_bad_prefix_ends_its_stream() {
    let (good, message) = chat("hi");
    let stream = [&frame(&[0xff]), &good, &[0xff; 4][..], &good].concat();
    let run = connected("--json", &[piece(&stream, 0, stream.len())]);
    run.fails(0, "over the limit");
    assert_eq!(run.messages(), [Value::Null, message, Value::Null]);
}

#[test]
fn a_stream_that_stops_inside_a_frame_says_so() {
    let (stream, messages) = chats(2);
    let closed = connected("--json", &[UP.tcp(FIN | ACK, 1, 1, &stream[..30])]).clean();
    assert_eq!(closed.json()[1]["error"], "the stream ended 10 bytes into a frame");
    let raw = tickwire("inspect --raw --json", &stream[..30]);
    raw.fails(0, "cut short");
    assert_eq!(raw.messages(), messages[..1]);
}
