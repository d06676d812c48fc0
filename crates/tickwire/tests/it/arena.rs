//! Arena in `decode`, `encode` and `inspect`.

use std::fs::File;
use std::net::SocketAddr;
use std::time::Duration;

use arena_session::{ClientConfig, Features, ServerConfig};
use serde_json::{Value, json};
use tempfile::TempDir;
use tickwire_core::{Instant, Transport};
use tickwire_games::arena::{Bot, World};
use tickwire_games::{Player, Server};
use tickwire_net::Recorder;
use tickwire_sim::{Conditions, RecordKind, Sim};

use crate::run::{tickwire, tickwire_in};

/// Hex and JSON, both worked out from the protocol's table.
fn vectors() -> Vec<(String, Value)> {
    let clip = json!({"clip_id": 1, "time_ratio": 258, "weight": 3});
    let ada = json!({"client_id": 1, "flags": 3, "name": "Ada"});
    let (one, x) = ("0000803f0000000000000000", json!([1.0, 0.0, 0.0]));
    let part = |name| json!({"type": name, "packet_type": 2, "tick": 7, "from_tick": 6, "len": 9, "part_len": 5, "index": 1, "data": "aa"});
    [
        ("00 09000000 04000000 02 01aa 00", json!({"type": "INPUT", "tick": 9, "view_tick": 4, "count": 2, "inputs": ["aa", ""]})),
        ("01 0100 02000000", json!({"type": "ASSIGN_CLIENT_ID", "client_id": 1, "entity_id": 2})),
        (&format!("02 07000000 {}", "ab".repeat(20)), json!({"type": "UPDATE_REGISTRY", "tick": 7, "snapshot": "ab".repeat(20)})),
        (&format!("03 0500 {one} {one}"), json!({"type": "PARTICLE_SPAWN", "kind": 5, "position": x, "direction": x, "extra": ""})),
        ("04 0700000000000000", json!({"type": "PING", "timestamp": 7})),
        ("05 ffffffffffffffff", json!({"type": "PONG", "timestamp": u64::MAX})),
        ("06 09 e8030000", json!({"type": "MATCH_STATE", "phase": 9, "remaining_ms": 1000})),
        ("07 0100 0200 03", json!({"type": "KILL_EVENT", "killer": 1, "victim": 2, "cause": 3})),
        ("08 05000000 01000000 04000000 00", json!({"type": "UPDATE_REGISTRY_DELTA", "current_tick": 5, "from_tick": 1, "baseline_size": 4, "rle": "00"})),
        (&format!("09 0b000000 {one} {one} 01 {one} 01 0300 {one} {one} 0000003f"), json!({"type": "SHOT_DEBUG_REPORT", "shot_input_tick": 11, "origin": x, "direction": x, "hit": 1, "hit_point": x, "count": 1, "capsules": [{"target": 3, "a": x, "b": x, "radius": 0.5}]})),
        (&format!("0a 0b000000 0200 {}", "01020103".repeat(5)), json!({"type": "SHOT_INTENT", "shot_input_tick": 11, "target_client_id": 2, "clips": vec![clip; 5]})),
        ("0b 01 03 03416461", json!({"type": "JOIN_LOBBY", "version": 1, "features": 3, "name": "Ada"})),
        ("0c 01 026e6f", json!({"type": "JOIN_FAILED", "reason": 1, "message": "no"})),
        ("0d", json!({"type": "PLAYER_READY"})),
        ("0e", json!({"type": "PLAYER_UNREADY"})),
        ("0f ffffffff 01000000 0100 03 03416461", json!({"type": "LOBBY_UPDATE", "countdown_ms": u32::MAX, "count": 1, "players": [ada]})),
        ("10 00000000", json!({"type": "LOBBY_STATE", "count": 0, "players": []})),
        ("11", json!({"type": "HOST_READY"})),
        ("12", json!({"type": "START_MATCH"})),
        ("13 0200 c3a9", json!({"type": "TEXT_CHAT", "sender": 2, "text": "é"})),
        ("14 0200 0900 f8", json!({"type": "VOICE_FRAME", "speaker": 2, "sequence": 9, "opus": "f8"})),
        ("15 0200 01", json!({"type": "VOICE_STATE", "speaker": 2, "talking": 1})),
        ("16 01", json!({"type": "PHYSICS_DIAG_RECORDING", "recording": 1})),
        (&format!("17 05000000 {}", "00".repeat(72)), json!({"type": "LOCAL_SERVER_DISCOVERY_REQUEST", "nonce": 5})),
        (&format!("17 05000000 {}", "00".repeat(80)), json!({"type": "LOCAL_SERVER_DISCOVERY_REQUEST", "nonce": 5, "padding": 80})),
        (&format!("18 05000000 fc1c 0100 0200 00 {} 0178", "cd".repeat(32)), json!({"type": "LOCAL_SERVER_DISCOVERY_RESPONSE", "nonce": 5, "port": 7420, "players": 1, "capacity": 2, "phase": 0, "fingerprint": "cd".repeat(32), "name": "x"})),
        ("80 05000000 01000000 04000000 0402", json!({"type": "COMPACT_DELTA", "current_tick": 5, "from_tick": 1, "baseline_size": 4, "delta": "0402"})),
        ("81 02 07000000 06000000 09000000 0500 01000000 aa", part("SNAPSHOT_PART")),
        ("82 02 07000000 06000000 09000000 0500 01000000 aa", part("REPAIRED_PART")),
        ("83 07000000", json!({"type": "SNAPSHOT_ACK", "tick": 7})),
        (&format!("84 07000000 02000000 06{}", "00".repeat(15)), json!({"type": "PART_REPORT", "tick": 7, "first_missing": 2, "held": format!("06{}", "00".repeat(15))})),
        ("85 80 00", json!({"type": "GOODBYE", "reason": 128, "message": ""})),
        ("ff 01", json!({"type": "GAME", "packet_type": 255, "body": "01"})),
    ]
    .map(|(hex, json)| (hex.replace(' ', ""), json))
    .into()
}

#[test]
fn every_type_converts_both_ways() {
    let (hex, json): (Vec<_>, Vec<_>) = vectors().into_iter().unzip();
    let decoded = tickwire("decode arena", hex.join("\n")).clean();
    assert_eq!(decoded.json(), json);
    assert!(decoded.stdout.contains("{\"type\":\"PING\",\"timestamp\":7}\n"));
    assert!(tickwire("encode arena", decoded.stdout).clean().stdout.lines().eq(&hex));
}

#[test]
fn bad_lines_name_their_causes() {
    let long_chat = json!({"type": "TEXT_CHAT", "sender": 0, "text": "x".repeat(513)}).to_string();
    let json = [
        r#"{"type":"LOBBY_STATE","players":[]}"#,
        r#"{"type":"PINK"}"#,
        r#"{"type":"PING"}"#,
        r#"{"type":"PING","timestamp":1,"timestmap":1}"#,
        r#"{"type":"KILL_EVENT","killer":65536,"victim":0,"cause":0}"#,
        r#"{"type":"UPDATE_REGISTRY","tick":0,"snapshot":"abc"}"#,
        r#"{"type":"INPUT","tick":0,"view_tick":0,"count":2,"inputs":[""]}"#,
        r#"{"type":"LOBBY_STATE","players":[{"client_id":1,"flags":0}]}"#,
        r#"{"type":"SHOT_INTENT","shot_input_tick":0,"target_client_id":0,"clips":[]}"#,
        r#"{"type":"GAME","packet_type":4,"body":""}"#,
        &long_chat,
    ];
    let encoded = tickwire("encode arena", json.join("\n"));
    let decoded = tickwire("decode arena", "0x\n19\n0407\n0d00\n130000ff\n000000010d");
    assert_eq!((encoded.status, decoded.status), (1, 1));
    insta::assert_snapshot!(encoded.stdout + &decoded.stdout);
}

fn server() -> SocketAddr {
    "192.0.2.1:7500".parse().unwrap()
}

fn recorder() -> (TempDir, Recorder) {
    let folder = tempfile::tempdir().unwrap();
    let file = File::create(folder.path().join("game.pcapng")).unwrap();
    (folder, Recorder::new(file, "protocol=arena port=7500").unwrap())
}

/// A match of five seconds. One bot asks for no extension, and one finds the room full.
fn record_a_match() -> TempDir {
    let mut sim = Sim::new(1, Conditions::default().latency(Duration::from_millis(20)));
    let config = ServerConfig::default().max_clients(2).countdown(Duration::from_secs(1));
    let world = sim.listen(server(), World::new(Instant::ZERO, 1, config, Duration::from_secs(5)));
    sim.capture(world);
    let bots =
        [(1, Features(7), "Ada"), (2, Features::NONE, "\x1b[2JBrin"), (3, Features(7), "Cy")];
    let bots = bots.map(|(seed, features, name)| {
        let config = ClientConfig::default().features(features);
        sim.dial(server(), Bot::new(Instant::ZERO, seed, config, name).unwrap())
    });
    sim.run_for(Duration::from_secs(9));
    sim[bots[1]].leave(Instant::ZERO);
    sim.run_for(Duration::from_millis(100));
    sim[world].shut_down(Instant::ZERO);
    sim.run_for(Duration::from_millis(100));

    let (folder, mut recorder) = recorder();
    for record in sim.take_records(world) {
        let (time, from, to) = (record.time - Instant::ZERO, record.source, record.destination);
        match record.kind {
            RecordKind::Opened => recorder.opened(time, from, to),
            RecordKind::Data(bytes) => recorder.data(time, record.transport, from, to, &bytes),
            RecordKind::Closed => recorder.closed(time, from, to),
            other => panic!("{other:?}"),
        }
        .unwrap();
    }
    recorder.flush().unwrap();
    folder
}

#[test]
fn a_recording_is_read_with_no_flag() {
    let folder = record_a_match();
    let inspect =
        |flags| tickwire_in(folder.path(), &format!("inspect game.pcapng {flags}"), "").clean();
    insta::assert_snapshot!("arena_summary", inspect("--summary").stdout);
    let text = inspect("").stdout;
    let first = |name| text.lines().find(|line| line.contains(name)).unwrap();
    let lines =
        ["Brin", "JOIN_FAILED", "MATCH_STATE", "INPUT", "UPDATE_REGISTRY", "GOODBYE"].map(first);
    insta::assert_snapshot!("arena_text", lines.join("\n"));
    assert!(!text.contains('\x1b'));

    let messages = inspect("--json").messages();
    let count = |name: &str| messages.iter().filter(|message| message["type"] == name).count();
    let sent = ["UPDATE_REGISTRY", "UPDATE_REGISTRY_DELTA", "COMPACT_DELTA"].map(count);
    let summaries = inspect("--summary --json").json();
    let rebuilt: u64 = summaries.iter().map(|line| line["snapshots"].as_u64().unwrap()).sum();
    assert_eq!((sent.iter().sum::<usize>(), rebuilt), (300, 300));
}

#[test]
fn a_keyframe_of_two_megabytes_is_one_message() {
    let (folder, mut recorder) = recorder();
    let (time, client) = (Duration::ZERO, "192.0.2.2:1".parse().unwrap());
    recorder.opened(time, client, server()).unwrap();
    recorder.data(time, Transport::Messages, server(), client, &vec![2; 2_000_005]).unwrap();
    recorder.flush().unwrap();
    let text = tickwire_in(folder.path(), "inspect game.pcapng", "").clean().stdout;
    assert!(text.ends_with("snapshot=(2000000 bytes)\n"), "{text}");
}
