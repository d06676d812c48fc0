//! `decode` and `encode` on lines as people write them, and with a user's schema.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use crate::packets::{chat, field, frame, input};
use crate::run::{tickwire, tickwire_in};

#[test]
fn hex_reads_the_same_however_it_is_spelled() {
    let text = "\u{feff}050800AB00000008\r\n\r\n  05 08 00 ab 00 00 00 08 \n05:08:00:Ab:00:00:00:08\n\t\n\
                0X050800ab00000008\n0x05, 0x08, 0x00, 0xab, 0x00, 0x00, 0x00, 0x08,\n05-08-00-AB-00-00-00-08";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        assert_eq!(tickwire("decode rtype", bytes).clean().json(), vec![input(0xab).1; 6]);
    }
}

#[test]
fn a_bad_line_gives_an_error_in_its_place() {
    let lines =
        b"c20700\nc2 07 0g\n\nc2 7 00\n::\n\xff\n{}\n00000003c20700\nc20700\rc20700\nc207\n0x\n";
    let run = tickwire("decode bnet", lines);
    run.fails(1, "standard input has 8 bad lines; the first is line 2");
    insta::assert_snapshot!(run.stdout);
}

#[test]
fn the_empty_message_survives_a_round_trip() {
    assert_eq!(tickwire("encode bnet", "{}").clean().stdout, "0x\n");
}

#[test]
fn rtype_json_is_read_strictly() {
    let lines = r#"{"op":"INPUT","seq":1,"input_msk":1}
        {"op":"INPUT","seq":1}
        {"op":"INPUT","seq":1,"input_mask":256}
        {"op":"INPUT","seq":-1,"input_mask":1}
        {"op":"INPUT","seq":1.5,"input_mask":1}
        {"op":"INPUT","seq":1,"seq":2,"input_mask":1}
        {"op":"input","seq":1,"input_mask":1}
        {"op":"LOGIN","seq":1,"username":"ninebytes"}
        {"op":"ENTITY_POS","seq":0,"entity_id":1,"x":1e39,"y":0}
        {"op":"ACK","seq":1,"acked_sequence_id":null}
        {"op":"MAP","seq":0}
        [1]
        {"op":"#;
    let run = tickwire("encode rtype --dialect documented", lines);
    run.fails(1, "13 bad lines");
    insta::assert_snapshot!(run.stdout);
}

#[test]
fn bnet_json_is_read_strictly_and_errors_quote_no_value() {
    let lines = r#"{"authentication":{"tokn":"hunter2"}}
        {"authentication":"hunter2"}
        {"authentication":{"token":["hunter2"]}}
        {"authentication":{"protocol_version":4294967296}}
        {"authentication":{"protocol_version":1,"protocolVersion":2}}
        {"ping":{},"pong":{}}
        {"chat_cmsg":{"mode":"PUBLC"}}
        {"state_batch":{"updates":[{},{"entity_id":18446744073709551616}]}}
        {"state_batch":{"updates":[null]}}
        {"weather":{"intensity":"1e99"}}
        {"chunk_data":{"payload":"!"}}"#;
    let run = tickwire("encode bnet", lines);
    run.fails(1, "11 bad lines");
    assert!(!format!("{run:?}").contains("hunter2"));
    insta::assert_snapshot!(run.stdout);
}

#[test]
fn bnet_encodes_canonically() {
    let line =
        r#"{"dialog":{"args":{"b":{},"":{"number":1e1}},"dialogId":0,"source_entity_id":null}}"#;
    let entries = [[field(1, b""), field(2, &[0x10, 10])], [field(1, b"b"), field(2, b"")]];
    let expected = field(125, &entries.map(|entry| field(3, &entry.concat())).concat());
    assert_eq!(tickwire("encode bnet", line).clean().stdout.trim(), hex::encode(expected));
}

#[test]
fn rtype_floats_and_names_that_json_cannot_hold() {
    let lines = "0c130000000000010000000000c07f000080ff\n0c13000000000001000000cdcccc3d00000080\n";
    let json = tickwire("decode rtype", lines).clean().stdout;
    assert!(json.contains(r#""x":"NaN","y":"-Infinity""#) && json.contains(r#""x":0.1,"y":-0.0"#));
    assert_eq!(tickwire("encode rtype", json).clean().stdout, lines);
    let login = tickwire("decode rtype", "010f000100000041ff420043000000").clean().json();
    assert_eq!(login[0]["username"], "A\u{fffd}B");
}

#[test]
fn a_negative_zero_is_not_taken_for_the_default() {
    let json = r#"{"state_batch":{"updates":[{"components":[{"speed":{"speed":-0.0}}]}]}}"#;
    let hex = tickwire("encode bnet", json).clean().stdout;
    assert!(hex.ends_with("00000080\n"), "{hex}");
    assert_eq!(tickwire("decode bnet", hex).clean().stdout.trim(), json);
}

#[test]
fn a_whole_number_may_have_an_exponent_and_is_never_rounded() {
    let encode = |number| {
        tickwire("encode bnet", format!(r#"{{"state_batch":{{"server_tick":{number}}}}}"#))
    };
    for (short, long) in [
        ("1e18", "1000000000000000000"),
        (r#""1.5E+19""#, "15000000000000000000"),
        ("1.8446744073709551615e19", "18446744073709551615"),
        ("9007199254740993.0", "9007199254740993"),
        ("2500e-2", "25"),
        ("-0.0e999", "0"),
    ] {
        assert_eq!(encode(short).clean().stdout, encode(long).clean().stdout);
    }
    for bad in ["1e20", "1e999999999999", "15e-1", "-1e0", r#""e5""#, r#""NaN""#] {
        encode(bad).fails(1, "expected a whole number");
    }
    let ping = tickwire("encode arena", r#"{"type":"PING","timestamp":1e18}"#).clean().stdout;
    assert!(ping.trim().ends_with(&hex::encode(10u64.pow(18).to_le_bytes())));
}

#[test]
fn json_escapes_what_a_terminal_would_obey_or_hide() {
    let text = "\u{7f}\u{9b}2J \u{202e}é\u{e0041}";
    let escaped = r"\u007f\u009b2J \u202eé\udb40\udc41";
    let (stream, message) = chat(text);
    let decoded = tickwire("decode bnet", hex::encode(&stream[4..])).clean();
    assert_eq!(decoded.json(), [message]);
    let bad_key = tickwire("encode bnet", json!({ text: 1 }).to_string());
    for run in [decoded, tickwire("inspect --raw --json", &stream), bad_key] {
        assert!(run.stdout.contains(escaped), "{run:?}");
    }
}

fn schema(envelope: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("more")).unwrap();
    let door = r#"syntax = "proto3"; package game; import "google/protobuf/timestamp.proto";
        message Door {
          string doorPassword = 1; map<sint32, bool> locks = 2; google.protobuf.Timestamp at = 3; Door next = 4;
        }"#;
    fs::write(folder.path().join("more/door.proto"), door).unwrap();
    let head = "\u{feff}syntax = \"proto3\";\r\npackage game;\r\nimport \"more/door.proto\";\r\n";
    fs::write(folder.path().join("envelope.proto"), format!("{head}{envelope}")).unwrap();
    folder
}

#[test]
fn a_users_schema_replaces_ours() {
    let folder = schema("message Envelope { oneof message { Door door = 900; } }");
    let run =
        |args: &str, input: &[u8]| tickwire_in(folder.path(), &format!("{args} --schema ."), input);
    let door = json!({"door": {
        "doorPassword": "hunter2", "locks": {"10": true, "-1": false, "9": true}, "at": "1970-01-01T00:00:05Z"
    }});
    let hex = run("encode bnet", door.to_string().as_bytes()).clean().stdout;
    assert_eq!(hex, "a2381f0a0768756e746572321204080110001204081210011204081410011a020805\n");
    assert_eq!(run("decode bnet", hex.as_bytes()).clean().json(), [door]);

    let stream = frame(&hex::decode(hex.trim()).unwrap());
    assert!(run("inspect --raw", &stream).clean().stdout.contains("doorPassword=*** locks="));
    assert_eq!(
        run("inspect --raw --summary --json", &stream).json()[0]["cases"],
        json!({"door": 1})
    );

    let deep = format!(r#"{{"door":{}{{}}{}}}"#, r#"{"next":"#.repeat(5000), "}".repeat(5000));
    run("encode bnet", deep.as_bytes()).fails(1, "nested more than 100 deep");
}

#[test]
fn a_schema_reads_the_same_in_any_encoding() {
    let text = "\u{feff}// Für Türen\nsyntax = 'proto3'; message Envelope { string door = 1; }";
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1: Vec<u8> = text.chars().skip(1).map(|c| c as u8).collect();
    for bytes in [utf16, latin1] {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("envelope.proto"), bytes).unwrap();
        let run = tickwire_in(folder.path(), "decode bnet --schema .", "0a0161");
        assert_eq!(run.clean().json(), [json!({"door": "a"})]);
    }
}

#[test]
fn what_is_nearly_json_is_told_how_to_become_it() {
    for (text, advice) in [
        ("{}\r{}", "carriage return"),
        ("```json", "fences"),
        ("[\n{}\n]", "jq -c '.[]'"),
        ("{\n\"ping\": {}\n}", "`jq -c`"),
        (r#"{"ping": {}, }"#, "remove the comma"),
        (r#"{"weather": {"intensity": NaN}}"#, "in quotes"),
        (r#"{"weather": {"intensity": -Infinity}}"#, "in quotes"),
    ] {
        tickwire("encode bnet", text).fails(1, advice);
    }
}

#[test]
fn a_bad_schema_is_refused_with_its_place() {
    for (envelope, cause) in [
        ("message Envelope { Dor door = 1; }", "envelope.proto:4:"),
        ("", "no message named Envelope"),
    ] {
        tickwire_in(schema(envelope).path(), "decode bnet --schema .", "").fails(1, cause);
    }
    tickwire("decode bnet --schema bnet", "").fails(1, "no .proto file");
}
