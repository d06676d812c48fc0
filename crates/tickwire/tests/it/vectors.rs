//! The vectors and captures that other programs made.

use serde_json::Value;

use crate::run::{same, testdata_lines, tickwire};

#[test]
fn bnet_vectors_decode_and_encode() {
    let vectors = testdata_lines("bnet/vectors.jsonl");
    check_decoding("bnet", &vectors);
    check_encoding("bnet", &vectors);
}

#[test]
fn bnet_odd_encodings_decode_or_are_refused() {
    check_decoding("bnet", &testdata_lines("bnet/odd-encodings.jsonl"));
}

#[test]
fn rtype_vectors_decode_and_encode() {
    for dialect in ["released", "documented"] {
        let mut vectors = testdata_lines("rtype/vectors.jsonl");
        vectors.retain(|vector| vector["dialect"] == dialect);
        check_decoding(&format!("rtype --dialect {dialect}"), &vectors);
        vectors.retain(|vector| vector["invalid"].is_null());
        check_encoding(&format!("rtype --dialect {dialect}"), &vectors);
    }
}

#[test]
fn rtype_captures_give_the_expected_messages() {
    for (file, flags) in [
        ("one-player.pcap", ""),
        ("five-clients.pcapng", "--port 48102"),
        ("boss-run.pcap", "--port 48103 --protocol rtype"),
        ("edge-cases.pcap", "--port 48104"),
        ("timeout.pcap", "--port 48105 --dialect released"),
    ] {
        let lines = tickwire(&format!("inspect rtype/{file} --json {flags}"), "").clean().json();
        let name = file.split('.').next().unwrap();
        check_lines(&lines, &testdata_lines(&format!("rtype/{name}.expected.jsonl.gz")));
        assert!(lines[0]["time"] == 0.0 && lines[0]["protocol"] == "rtype");
    }
}

#[test]
fn bnet_captures_give_the_expected_messages() {
    let by_direction = |mut lines: Vec<Value>| {
        lines.sort_by_key(|line| line["src"].to_string());
        lines
    };
    let expected = by_direction(testdata_lines("bnet/session.expected.jsonl.gz"));
    for file in ["session.pcap", "session-reordered.pcap"] {
        let lines = tickwire(&format!("inspect bnet/{file} --json"), "").clean().json();
        check_lines(&by_direction(lines), &expected);
    }
}

fn check_lines(lines: &[Value], expected: &[Value]) {
    assert_eq!(lines.len(), expected.len());
    for (ours, theirs) in lines.iter().zip(expected) {
        let agree = ["src", "dst", "message"].iter().all(|key| same(&ours[key], &theirs[key]));
        assert!(agree && ours["error"].is_string() == (theirs["error"] == true), "{ours} {theirs}");
    }
}

fn check_decoding(protocol: &str, vectors: &[Value]) {
    let lines = vectors.iter().map(|vector| format!("0x{}\n", vector["hex"].as_str().unwrap()));
    let run = tickwire(&format!("decode {protocol}"), lines.collect::<String>());
    assert_eq!(run.json().len(), vectors.len());
    for (ours, vector) in run.json().iter().zip(vectors) {
        let is_refused = vector["invalid"] == true && ours["error"].is_string();
        assert!(is_refused || same(ours, &vector["json"]), "{ours} for {vector}");
    }
    assert_eq!(run.status, i32::from(vectors.iter().any(|vector| vector["invalid"] == true)));
}

/// Both from the vectors' JSON and from our own, which pins every float to the bit.
fn check_encoding(protocol: &str, vectors: &[Value]) {
    let hex: String =
        vectors.iter().map(|it| format!("{}\n", it["hex"].as_str().unwrap())).collect();
    let theirs = vectors.iter().map(|vector| format!("{}\n", vector["json"])).collect();
    for json in [theirs, tickwire(&format!("decode {protocol}"), &hex).stdout] {
        let encoded = tickwire(&format!("encode {protocol}"), json).clean().stdout;
        assert_eq!(encoded.lines().count(), vectors.len());
        for (ours, vector) in encoded.lines().zip(vectors) {
            assert_eq!(vector["hex"], ours, "{}", vector["name"]);
        }
    }
}
