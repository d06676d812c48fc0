//! Scene in `decode`, `encode` and `inspect`.

use std::fs::File;
use std::net::SocketAddr;
use std::time::Duration;

use bytes::BytesMut;
use scene_sync::wire::{Packet, Record};
use scene_sync::{Client, ClientConfig, ClientId, EntityId, Kind, Rpc, Schema};
use scene_sync::{Server, ServerConfig, ServerEvent, Spawn};
use serde_json::{Value, json};
use tempfile::TempDir;
use tickwire_core::{Input, Instant, Link, Machine, Peer, Transport};
use tickwire_net::Recorder;
use tickwire_sim::{Conditions, RecordKind, Sim};

use crate::run::{Run, tickwire, tickwire_in};

/// Hex and JSON, both worked out from the page on the wire format.
fn vectors() -> Vec<(String, Value)> {
    let long = "ab".repeat(33);
    let update = |name| json!({"type": name, "entity": 1, "property": 1, "note": 2, "value": "ff"});
    let records = json!([
        {"type": "SPAWN", "entity": 1, "kind": 2, "owner": 0, "values": "a40f"},
        {"type": "SPAWN", "entity": 2, "kind": 32, "owner": 5, "parent": 1, "values": ""},
        {"type": "DESPAWN", "entity": 2},
        {"type": "OWNER", "entity": 1, "owner": 7},
        update("UPDATE"), update("REVOKE"), update("GRANT"),
    ]);
    [
        ("01 01 298baddf80228bd3 416461", json!({"type": "HELLO", "version": 1, "schema": "d38b2280dfad8b29", "credentials": "416461"})),
        ("02 01 b58402 c0843d", json!({"type": "WELCOME", "client": 1, "tick_interval": 33_333, "time": 1_000_000})),
        ("03 01 627965", json!({"type": "GOODBYE", "code": 1, "text": "bye"})),
        ("04 09", json!({"type": "PING", "number": 9})),
        ("05 09 ffffffffffffffffff01", json!({"type": "PONG", "number": 9, "time": u64::MAX})),
        ("06 01 aa", json!({"type": "MESSAGE", "number": 1, "value": "aa"})),
        (&format!("07 1f 8001 ff 01 02 07 {long}"), json!({"type": "STREAM", "tick": 31, "updates": [{"entity": 128, "property": 4, "note": 7, "value": long}]})),
        ("08 1e 82 01 02 a40f  ff 01 02 05 01 00  02 02  03 01 07  01 01a102ff  04 01a102ff  05 01a102ff", json!({"type": "CHANGES", "tick": 30, "records": records})),
        ("09 0100 01 03 010105", json!({"type": "OWNER_STREAM", "stamp": 1, "updates": [{"entity": 1, "property": 0, "value": "010105"}]})),
        ("0a 808004", json!({"type": "OWNER_CHANGES", "stamp": 65_536, "updates": []})),
        ("0b 01 02 00 aa", json!({"type": "SPAWN", "request": 1, "kind": 2, "values": "aa"})),
        ("0b 01 02 03", json!({"type": "SPAWN", "request": 1, "kind": 2, "parent": 3, "values": ""})),
        ("0c 03", json!({"type": "DESPAWN", "entity": 3})),
        ("0d 01 03 3f aa", json!({"type": "REQUEST", "request": 1, "entity": 3, "rpc": 63, "arguments": "aa"})),
        ("0e 01 aa", json!({"type": "REPLY", "request": 1, "value": "aa"})),
        ("0f 01 00 6e6f", json!({"type": "FAILURE", "request": 1, "code": 0, "text": "no"})),
        ("42 030000 aa", json!({"type": "CALL", "entity": 3, "rpc": 2, "arguments": "aa"})),
        ("82 03 00 aa", json!({"type": "CALL", "entity": 3, "rpc": 2, "to": 0, "arguments": "aa"})),
        ("c2 ffff1f 0500", json!({"type": "CALLED", "entity": 2_097_151, "rpc": 2, "caller": 5, "arguments": ""})),
        ("11 7363656e65", json!({"type": "SCHEMA", "text": "scene"})),
        ("18 1f 0b", json!({"type": "PACKED", "tick": 31, "bits": "0b"})),
        ("19 01 04 0b", json!({"type": "OWNER_PACKED", "stamp": 1, "time": 1000, "bits": "0b"})),
        ("1a 1f00 02 02", json!({"type": "ACK", "tick": 31, "spawns": 2, "parts": "02"})),
        ("1b 01 01 01 aa", json!({"type": "OWNER_PATCHES", "stamp": 1, "updates": [{"entity": 1, "property": 0, "value": "aa"}]})),
        ("08 1e 08 01 02  09 01a102ff  0a 01 00  0a 01 02", json!({"type": "CHANGES", "tick": 30, "records": [
            {"type": "REST", "entity": 1, "property": 2}, update("PATCH"),
            {"type": "PARENT", "entity": 1}, {"type": "PARENT", "entity": 1, "parent": 2},
        ]})),
        ("12", json!({"type": "SCHEMA_WANTED"})),
    ]
    .map(|(hex, json)| (hex.replace(' ', ""), json))
    .into()
}

#[test]
fn every_type_converts_both_ways() {
    let (hex, json): (Vec<_>, Vec<_>) = vectors().into_iter().unzip();
    let decoded = tickwire("decode scene", hex.join("\n")).clean();
    assert_eq!(decoded.json(), json);
    assert!(tickwire("encode scene", decoded.stdout).clean().stdout.lines().eq(&hex));
}

#[test]
fn the_wire_pages_example_has_true_hashes_and_plays() {
    let page = include_str!("../../../../docs/scene-wire.md");
    let text =
        page.lines().find(|line| line.starts_with("scene(") && line.contains("Chat:")).unwrap();
    let schema: Schema = text.parse().unwrap();
    assert!(page.contains(&format!("\n{schema}\n")));
    assert!(page.contains(&format!("`{:016x}`", schema.fingerprint())));

    let (now, peer, mut sent) = (Instant::ZERO, Peer::connection(0), BytesMut::new());
    let mut client = Client::new(now, schema, ClientConfig::v2(), "Ada").unwrap();
    client.handle(now, Input::Opened(peer, Link::new(address())));
    client.poll_transmit(now, &mut sent).unwrap();
    let bytes = |line: &str| hex::decode(line[7..].split("  ").next().unwrap().replace(' ', ""));
    let hello = page.lines().find(|line| line.starts_with("C>S")).unwrap();
    assert_eq!(sent, bytes(hello).unwrap());
    for line in page.lines().filter(|line| line.starts_with("S>C")) {
        let message = bytes(line).unwrap_or_else(|_| [&[0x11], text.as_bytes()].concat());
        client.handle(now, Input::data(peer, &message));
    }
    assert_eq!(client.get_by_name(EntityId::new(1).unwrap(), "distance"), Some(2.5.into()));
}

#[test]
fn bad_lines_name_their_causes() {
    let long_text = json!({"type": "GOODBYE", "code": 1, "text": "x".repeat(1025)}).to_string();
    let json = [
        r#"{"type":"PINK"}"#,
        r#"{"type":"PING"}"#,
        r#"{"type":"PING","number":1,"numbre":1}"#,
        r#"{"type":"DESPAWN","entity":0}"#,
        r#"{"type":"CALL","entity":1,"rpc":64,"arguments":""}"#,
        r#"{"type":"HELLO","version":1,"schema":"00","credentials":""}"#,
        r#"{"type":"STREAM","tick":1,"updates":[{"entity":1,"property":0,"value":"abc"}]}"#,
        r#"{"type":"CHANGES","tick":1,"records":[{"type":"OWNER","entity":1}]}"#,
        &long_text,
    ];
    let encoded = tickwire("encode scene", json.join("\n"));
    let huge = format!("0701{}", "0100".repeat(70_000));
    let hex = ["0x", "10", "040100", "0c8000", "0701 0100 0105aa", "0801 06", &huge];
    let decoded = tickwire("decode scene", hex.join("\n"));
    assert_eq!((encoded.status, decoded.status), (1, 1));
    insta::assert_snapshot!(encoded.stdout + &decoded.stdout);
}

/// Has a property of each shape. The program knows it only from a recording.
#[derive(Kind)]
#[scene(rpcs(Buy, Wave))]
struct Ship {
    #[scene(spawn)]
    name: String,
    #[scene(stream, owner, range = -10.0..=10.0, precision = 0.01)]
    position: [f32; 2],
    #[scene(input = i8)]
    distance: i64,
    numbers: (bool, u64, f32, f64),
    orders: Vec<Option<Order>>,
    units: Vec<()>,
    door_token: u16,
}

#[derive(scene_sync::Value)]
enum Order {
    Wait,
    Follow(EntityId, ClientId),
    Carry { load: i16 },
}

#[derive(Kind)]
#[scene(client_spawn)]
struct Buoy;

#[derive(Rpc)]
#[scene(from = owner, to = server, reply = Result<u32, String>)]
struct Buy {
    item: u8,
}

#[derive(Rpc)]
#[scene(from = owner, to = everyone)]
struct Wave;

fn schema() -> Schema {
    Schema::default().kind::<Ship>().kind::<Buoy>().message::<String>()
}

fn ship() -> Ship {
    let follow = Order::Follow(EntityId::new(9).unwrap(), ClientId::new(8));
    Ship {
        name: "\x1b[2JAda".into(),
        position: [0.07, -9.99],
        distance: -5,
        numbers: (true, u64::MAX, 0.1, -1e300),
        orders: vec![Some(Order::Wait), None, Some(follow), Some(Order::Carry { load: -2 })],
        units: vec![(), ()],
        door_token: 4321,
    }
}

fn address() -> SocketAddr {
    "192.0.2.1:7500".parse().unwrap()
}

fn recorder(label: &str) -> (TempDir, Recorder) {
    let folder = tempfile::tempdir().unwrap();
    let file = File::create(folder.path().join("game.pcapng")).unwrap();
    (folder, Recorder::new(file, &format!("protocol=scene port=7500 {label}")).unwrap())
}

fn inspect(folder: &TempDir, flags: &str) -> Run {
    tickwire_in(folder.path(), &format!("inspect game.pcapng {flags}"), "")
}

/// One client does a little of everything, and another has the wrong schema.
fn record_a_game(label: &str) -> TempDir {
    record_with(label, ClientConfig::default())
}

fn record_with(label: &str, config: ClientConfig) -> TempDir {
    let step = Duration::from_millis(40);
    let mut sim = Sim::new(1, Conditions::default().latency(Duration::from_millis(5)));
    let server = sim.listen(address(), Server::new(schema(), ServerConfig::v2()));
    sim.capture(server);
    let [client, _] = [schema(), Schema::default()].map(|schema| {
        let client = Client::new(Instant::ZERO, schema, config.clone(), "hunter2");
        sim.dial(address(), client.unwrap())
    });
    sim.run_for(step);
    let (owner, now) = (ClientId::new(1), sim.now());
    sim[server].accept(owner).unwrap();
    let id = sim[server].spawn(Spawn::new(ship()).owner(owner)).unwrap();
    sim.run_for(step);

    sim[client].set(id, Ship::POSITION, [1.23, 0.0]).unwrap();
    sim[client].send_input(id, Ship::DISTANCE, -3).unwrap();
    sim[client].request(now, id, Buy { item: 7 }, 100 * step).unwrap();
    sim[client].call(id, Wave).unwrap();
    sim[client].spawn(Spawn::new(Buoy).parent(id)).unwrap();
    sim[client].send(&String::from("ahoy")).unwrap();
    sim.run_for(step / 4);
    for event in sim.take_events(server) {
        if let ServerEvent::Call(call) = event
            && call.get::<Buy>().is_some()
        {
            sim[server].reply::<Buy>(&call, Ok(Ok(12))).unwrap();
        }
    }
    sim[server].apply_input(id, Ship::DISTANCE, |it, by| *it += i64::from(by)).unwrap();
    sim[server].correct(id, Ship::POSITION, [0.0; 2]).unwrap();
    sim[server].set(id, Ship::DOOR_TOKEN, 4322).unwrap();
    sim.run_for(step);
    sim[client].despawn(EntityId::new(2).unwrap()).unwrap();
    sim.run_for(step);
    let now = sim.now();
    sim[client].disconnect(now);
    sim.run_for(step);

    let (folder, mut recorder) = recorder(label);
    for record in sim.take_records(server) {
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
fn a_recordings_schema_names_its_values() {
    let folder = record_a_game(&format!("schema={}", schema()));
    let text = inspect(&folder, "").clean().stdout;
    insta::assert_snapshot!("scene_text", text);
    insta::assert_snapshot!("scene_summary", inspect(&folder, "--summary").clean().stdout);

    let shown = inspect(&folder, "--show-secrets").clean().stdout;
    for secret in [&hex::encode("hunter2"), "=4321", "=4322"] {
        assert!(!text.contains(secret) && shown.contains(secret), "{secret}");
    }
    let messages = inspect(&folder, "--json").clean().messages();
    let spawn = &messages.iter().find(|it| it["type"] == "CHANGES").unwrap()["records"][0];
    let ship = json!({
        "name": "\x1b[2JAda",
        "position": [0.07, -9.99],
        "distance": -5,
        "numbers": [true, u64::MAX, 0.1, -1e300],
        "orders": ["Wait", null, {"Follow": [9, 8]}, {"Carry": {"load": -2}}],
        "units": [[], []],
        "door_token": 4321,
    });
    assert_eq!((&spawn["name"], &spawn["data"]), (&json!("Ship"), &ship));
}

#[test]
fn a_version_2_recording_needs_no_label() {
    let folder = record_with("", ClientConfig::v2());
    let text = inspect(&folder, "").clean().stdout;
    for part in
        ["SCHEMA_WANTED", "the kind Ship is only on the server", r#"name=string data="ahoy""#]
    {
        assert!(text.contains(part) && !text.contains("=0x"), "{part}: {text}");
    }
    assert!(inspect(&folder, "--summary").clean().stdout.contains("Ship"));
}

#[test]
fn the_small_game_converges_in_version_2() {
    let folder = tempfile::tempdir().unwrap();
    let args = "sim scene --wire 2 --seconds 6 --loss 0.1 --jitter 15 --pcap game.pcapng";
    assert_eq!(tickwire_in(folder.path(), args, "").status, 0);
    assert_eq!(inspect(&folder, "--json").messages()[0]["version"], 2);

    let text = inspect(&folder, "--plot bytes.svg");
    let plot = std::fs::read_to_string(folder.path().join("bytes.svg")).unwrap();
    assert!(plot.contains("Avatar.pose") && plot.contains("Drone.position"), "{text:?}");
    let summary = &inspect(&folder, "--summary --json").clean().json()[0];
    let bytes = |side: &str, name: &str| summary[side][name].as_u64().unwrap();
    assert!(bytes("server_bytes_by_use", "Avatar.pose") > bytes("server_bytes_by_use", "PACKED"));
    assert!(bytes("client_bytes_by_use", "Avatar.pose") > 0);
}

#[test]
fn what_a_version_2_server_sent_is_read_without_what_came_back() {
    #[derive(Kind)]
    struct Cart {
        #[scene(stream)]
        distance: i32,
        load: Vec<u32>,
    }
    let schema = Schema::default().kind::<Cart>();
    let mut sim = Sim::new(1, Conditions::default().latency(Duration::from_millis(40)).loss(0.2));
    let server = sim.listen(address(), Server::new(schema.clone(), ServerConfig::v2()));
    sim.capture(server);
    sim.dial(address(), Client::new(sim.now(), schema, ClientConfig::v2(), "").unwrap());
    let hello = sim.next_event(server, Instant::from_secs(5));
    let Some(ServerEvent::Hello { client, .. }) = hello else { panic!("{hello:?}") };
    sim[server].accept(client).unwrap();
    let id = sim[server].spawn(Cart { distance: 0, load: (0..50).collect() }).unwrap();
    for step in 1..=60 {
        sim.run_for(Duration::from_millis(40));
        sim[server].set(id, Cart::DISTANCE, step * step).unwrap();
    }
    sim[server].set(id, Cart::LOAD, (1..50).collect()).unwrap();
    sim.run_for(Duration::from_millis(40));

    let ((folder, mut recorder), to) = (recorder(""), "192.0.2.2:1".parse().unwrap());
    recorder.opened(Duration::ZERO, to, address()).unwrap();
    for record in sim.take_records(server).into_iter().filter(|it| it.source == address()) {
        if let RecordKind::Data(bytes) = record.kind {
            recorder.data(Duration::ZERO, Transport::Messages, address(), to, &bytes).unwrap();
        }
    }
    recorder.flush().unwrap();
    let messages = inspect(&folder, "--json").clean().messages();
    let distances = messages.iter().filter_map(|it| it["updates"][0]["data"].as_i64());
    assert!(distances.eq((1..=60).map(|step| step * step)));
    let patch = messages.iter().map(|it| &it["records"][0]).find(|it| it["type"] == "PATCH");
    assert_eq!(patch.unwrap()["data"], json!(Vec::from_iter(1..50)));
}

#[test]
fn with_no_schema_values_are_hex_and_names_add_nothing_to_the_bytes() {
    let bare = record_a_game("");
    let text = inspect(&bare, "").clean().stdout;
    assert!(text.contains("entity=1 rpc=0 arguments=0x07\n") && !text.contains("name="), "{text}");

    let named = inspect(&record_a_game(&format!("schema={}", schema())), "--json").messages();
    let lines: Vec<_> = named.iter().map(Value::to_string).collect();
    let hex = tickwire("encode scene", lines.join("\n")).clean().stdout;
    assert_eq!(tickwire("decode scene", hex).clean().json(), inspect(&bare, "--json").messages());
}

/// A recording of one spawn, under a schema whose one property has this shape.
fn record_a_spawn(shape: &str, values: &[u8]) -> TempDir {
    let kind = format!("A:kind(server,goes,properties(a:change(server,{shape})),rpcs())");
    let (folder, mut recorder) = recorder(&format!("schema=scene(kinds({kind}),messages())"));
    let (entity, mut bytes) = (EntityId::new(1).unwrap(), Vec::new());
    Packet::Changes { tick: 0, records: &[] }.encode(&mut bytes);
    Record::Spawn { entity, kind: 0, owner: ClientId::SERVER, parent: None, values }
        .encode(&mut bytes);
    let (time, client) = (Duration::ZERO, "192.0.2.2:1".parse().unwrap());
    recorder.opened(time, client, address()).unwrap();
    recorder.data(time, Transport::Messages, address(), client, &bytes).unwrap();
    recorder.flush().unwrap();
    folder
}

#[test]
fn a_bad_schema_is_a_warning_and_a_value_that_it_does_not_explain_is_hex() {
    assert!(inspect(&record_a_spawn("u8", &[7]), "").clean().stdout.contains("data={a=7}"));

    let deep = format!("{}u8{}", "option(".repeat(5_000), ")".repeat(5_000));
    let widest = format!("fixed({},{},1)", i64::MIN, i64::MAX);
    for shape in
        ["u128", "enum()", "array(-1,u8)", "fixed(1,0,1)", "list(u8", "\x1b", &deep, &widest]
    {
        let run = inspect(&record_a_spawn(shape, &[7]), "");
        run.fails(0, "warning: values are shown as hex, since the recording's schema is bad");
        assert!(run.stdout.contains("values=0x07") && !run.stderr.contains('\x1b'), "{run:?}");
    }
    let endless = "tuple(u8,array(4000000000,array(4000000000,tuple())))";
    for shape in ["u16", "bool", "tuple()", "fixed(0,6,1)", "string", endless] {
        let text = inspect(&record_a_spawn(shape, &[7]), "").clean().stdout;
        assert!(text.contains("values=0x07"), "{shape}: {text}");
    }
}

#[test]
fn the_small_games_own_recording_names_every_value() {
    let folder = tempfile::tempdir().unwrap();
    let args = "sim scene --players 3 --seconds 8 --loss 0.1 --jitter 15 --pcap game.pcapng";
    assert_eq!(tickwire_in(folder.path(), args, "").status, 0);
    let text = inspect(&folder, "").clean().stdout;
    assert_eq!(text.lines().find(|line| line.contains("=0x") || line.contains(" error ")), None);
    for name in ["Avatar", "Avatar.pose", "Drone.position", "Shoot", "Fired"] {
        assert!(text.contains(&format!("name={name} data=")), "{name}");
    }
}
