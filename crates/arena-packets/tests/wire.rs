//! Bytes worked out from the protocol's table, and what holds for any bytes.

use std::collections::BTreeSet;

use arena_packets::*;
use proptest::prelude::*;

const ADA: Player = Player { client_id: 1, flags: 3, name: "Ada" };
const ZOE: Player = Player { client_id: 0x0102, flags: 0, name: "Zoë" };
const PART: Part = Part {
    packet_type: 2,
    tick: 7,
    from_tick: 6,
    len: 5_000,
    part_len: 1_180,
    index: 4,
    data: &[0xaa],
};
const CAPSULE: Capsule = Capsule { target: 3, a: [1.0, 0.0, 0.0], b: [0.0, 2.0, 0.0], radius: 0.5 };

#[rustfmt::skip]
fn vectors() -> Vec<(Vec<u8>, Packet<'static>)> {
    let clip = |n: u8| Clip { clip_id: n, time_ratio: 0x1000 + u16::from(n), weight: 0xf0 + n };
    let request = format!("17 78563412 {}", "00".repeat(72));
    let response = format!("18 78563412 fc1c 0300 2000 02 {} 03 4c414e", "ab".repeat(32));
    [
        ("00 04030201 09000000 03 02aabb 00 01cc", Packet::Input { tick: 0x0102_0304, view_tick: 9, inputs: List::new(&[&[0xaa, 0xbb], &[], &[0xcc]]) }),
        ("01 0201 06050403", Packet::AssignClientId { client_id: 0x0102, entity_id: 0x0304_0506 }),
        ("02 07000000 aabb", Packet::UpdateRegistry { tick: 7, snapshot: &[0xaa, 0xbb] }),
        ("03 0500 0000803f 00000040 000040c0 00000000 0000003f 000080bf ee", Packet::ParticleSpawn { kind: 5, position: [1.0, 2.0, -3.0], direction: [0.0, 0.5, -1.0], extra: &[0xee] }),
        ("04 0807060504030201", Packet::Ping { timestamp: 0x0102_0304_0506_0708 }),
        ("05 0700000000000000", Packet::Pong { timestamp: 7 }),
        ("06 01 b80b0000", Packet::MatchState { phase: Phase::COUNTDOWN, remaining_ms: 3_000 }),
        ("07 0100 0200 09", Packet::KillEvent { killer: 1, victim: 2, cause: 9 }),
        ("08 05000000 01000000 04000000 01000000 03000000 aa00bb", Packet::UpdateRegistryDelta { current_tick: 5, from_tick: 1, baseline_size: 4, rle: &[1, 0, 0, 0, 3, 0, 0, 0, 0xaa, 0, 0xbb] }),
        ("09 0b000000 0000803f0000000000000000 000000000000803f00000000 01 00000000000000000000803f 01 0300 0000803f0000000000000000 000000000000004000000000 0000003f", Packet::ShotDebugReport { shot_input_tick: 11, origin: [1.0, 0.0, 0.0], direction: [0.0, 1.0, 0.0], hit: 1, hit_point: [0.0, 0.0, 1.0], capsules: List::new(&[CAPSULE]) }),
        ("0a 0b000000 0200 010110f1 020210f2 030310f3 040410f4 050510f5", Packet::ShotIntent { shot_input_tick: 11, target_client_id: 2, clips: [1, 2, 3, 4, 5].map(clip) }),
        ("0b 01 03 03 416461", Packet::JoinLobby { version: 1, features: Features::ACKNOWLEDGEMENTS | Features::COMPACT_DELTAS, name: "Ada" }),
        ("0c 05 02 6e6f", Packet::JoinFailed { reason: Reason::MATCH_RUNNING, message: "no" }),
        ("0d", Packet::PlayerReady),
        ("0e", Packet::PlayerUnready),
        ("0f ffffffff 02000000 0100 03 03416461 0201 00 045a6fc3ab", Packet::LobbyUpdate { countdown_ms: NO_COUNTDOWN, players: List::new(&[ADA, ZOE]) }),
        ("10 01000000 0100 03 03416461", Packet::LobbyState { players: List::new(&[ADA]) }),
        ("11", Packet::HostReady),
        ("12", Packet::StartMatch),
        ("13 0200 6869", Packet::TextChat { sender: 2, text: "hi" }),
        ("14 0200 feff f8ff", Packet::VoiceFrame { speaker: 2, sequence: 0xfffe, opus: &[0xf8, 0xff] }),
        ("15 0200 01", Packet::VoiceState { speaker: 2, talking: 1 }),
        ("16 01", Packet::PhysicsDiagRecording { recording: 1 }),
        (&request, Packet::DiscoveryRequest { nonce: 0x1234_5678, padding: 72 }),
        (&response, Packet::DiscoveryResponse { nonce: 0x1234_5678, port: GAME_PORT, players: 3, capacity: 32, phase: Phase::PLAYING, fingerprint: [0xab; 32], name: "LAN" }),
        ("80 05000000 01000000 04000000 0402", Packet::CompactDelta { current_tick: 5, from_tick: 1, baseline_size: 4, delta: &[4, 2] }),
        ("81 02 07000000 06000000 88130000 9c04 04000000 aa", Packet::SnapshotPart { part: PART }),
        ("82 02 07000000 06000000 88130000 9c04 04000000 aa", Packet::RepairedPart { part: PART }),
        ("83 07000000", Packet::SnapshotAck { tick: 7 }),
        ("84 07000000 02000000 06000000000000000000000000000080", Packet::PartReport { tick: 7, first_missing: 2, held: 1 << 127 | 6 }),
        ("85 80 02 676f", Packet::Goodbye { reason: Reason::KICKED, message: "go" }),
        ("c0 0102", Packet::Game { packet_type: PacketType(192), body: &[1, 2] }),
    ]
    .map(|(text, packet)| (hex::decode(text.replace(' ', "")).unwrap(), packet))
    .into()
}

fn encode(packet: Packet<'_>) -> Result<Vec<u8>, EncodeError> {
    let mut bytes = Vec::new();
    let outcome = packet.encode(&mut bytes);
    assert_eq!(bytes.len(), packet.encoded_len().unwrap_or(0));
    outcome.map(|()| bytes)
}

fn fault(bytes: &[u8]) -> (DecodeErrorKind, usize) {
    let error = Packet::decode(bytes).unwrap_err();
    (error.kind(), error.offset())
}

#[test]
fn every_type_matches_its_vector_both_ways() {
    let mut types = BTreeSet::new();
    for (bytes, packet) in vectors() {
        assert_eq!(Packet::decode(&bytes), Ok(packet));
        assert_eq!(encode(packet), Ok(bytes));
        types.insert(packet.packet_type().0);
    }
    assert!(types.into_iter().eq((0..25).chain(128..134).chain([192])));
}

#[test]
fn snapshot_packets_are_those_of_delta_rle() {
    let shared = vectors().into_iter().filter(|(bytes, _)| delta_rle::Packet::has_type(bytes[0]));
    let checked = shared.inspect(|(bytes, _)| _ = delta_rle::Packet::decode(bytes).unwrap());
    assert_eq!(checked.count(), 7);
}

#[test]
fn a_packet_of_fixed_fields_is_refused_when_cut_or_extended() {
    let open_ended = [2, 3, 8, 19, 20, 23, 128, 129, 130, 192];
    for (mut bytes, _) in vectors().into_iter().filter(|(b, _)| !open_ended.contains(&b[0])) {
        for len in 0..bytes.len() {
            assert_eq!(fault(&bytes[..len]).0, DecodeErrorKind::Truncated);
        }
        bytes.push(0);
        assert_eq!(fault(&bytes), (DecodeErrorKind::TrailingBytes, bytes.len() - 1));
    }
}

#[test]
fn faults_are_named_with_their_offsets() {
    assert_eq!(fault(&[25]), (DecodeErrorKind::UnknownType(25), 0));
    assert_eq!(fault(&[191]), (DecodeErrorKind::UnknownType(191), 0));
    assert_eq!(fault(b"\x0b\x01\x00\x01\xff"), (DecodeErrorKind::NotUtf8, 4));
    assert_eq!(fault(b"\x10\xff\xff\xff\xff"), (DecodeErrorKind::Truncated, 5));
    let mut request = [0; 77];
    request[0] = 23;
    assert_eq!(fault(&request[..76]), (DecodeErrorKind::Truncated, 5));
    request[76] = 1;
    assert_eq!(fault(&request), (DecodeErrorKind::BadPadding, 76));
}

#[test]
fn reader_and_writer_agree_on_the_limits() {
    let text = "x".repeat(2_000);
    let chat = |len| Packet::TextChat { sender: 0, text: &text[..len] };
    let voice = |len| Packet::VoiceFrame { speaker: 0, sequence: 0, opus: &text.as_bytes()[..len] };
    for (full, over, limit) in [(chat(512), chat(513), 512), (voice(1_275), voice(1_276), 1_275)] {
        let mut bytes = encode(full).unwrap();
        assert_eq!(Packet::decode(&bytes), Ok(full));
        assert_eq!(encode(over), Err(EncodeError::TooLong { len: limit + 1, limit }));
        bytes.push(b'x');
        assert_eq!(fault(&bytes).0, DecodeErrorKind::TooLong { limit });
    }

    let too_long = Err(EncodeError::TooLong { len: 256, limit: 255 });
    let input = |inputs| Packet::Input { tick: 0, view_tick: 0, inputs: List::new(inputs) };
    assert_eq!(encode(input(&[&[] as &[u8]; 256])), too_long);
    assert_eq!(encode(input(&[&[0; 256]])), too_long);
    let short = Packet::DiscoveryRequest { nonce: 0, padding: 71 };
    assert_eq!(encode(short), Err(EncodeError::TooLittlePadding));
    let forged = Packet::Game { packet_type: PacketType::PING, body: &[] };
    assert_eq!(encode(forged), Err(EncodeError::NotAGameType(PacketType::PING)));
}

#[test]
fn nothing_allocates() {
    let (vectors, mut out) = (vectors(), Vec::with_capacity(4_096));
    let allocations = allocation_counter::measure(|| {
        for (bytes, _) in &vectors {
            Packet::decode(bytes).unwrap().encode(&mut out).unwrap();
        }
    });
    assert_eq!(allocations.count_total, 0);
}

proptest! {
    #[test]
    fn whatever_decodes_encodes_to_the_same_bytes(
        edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4),
    ) {
        for (mut bytes, _) in vectors() {
            for (place, byte) in &edits {
                *place.get_mut(&mut bytes) = *byte;
            }
            if let Ok(packet) = Packet::decode(&bytes) {
                prop_assert_eq!(&encode(packet)?, &bytes);
            }
        }
    }
}
