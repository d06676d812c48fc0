//! `inspect --summary`.

use serde_json::{Value, json};

use crate::packets::*;
use crate::run::{testdata, testdata_lines, tickwire};

#[track_caller]
fn assert_has(summary: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&summary[key], value, "{key} of {summary}");
    }
}

#[test]
fn the_raw_stream_matches_its_summary() {
    let summaries =
        tickwire("inspect bnet/zone-stream.bin --raw --summary --json", "").clean().json();
    assert_eq!(summaries.len(), 1);
    assert_has(
        &summaries[0],
        serde_json::from_slice(&testdata("bnet/zone-stream.summary.json")).unwrap(),
    );
    assert_has(&summaries[0], json!({"messages": 626, "errors": 0, "login": "accepted"}));
}

#[test]
fn bnet_summary() {
    insta::assert_snapshot!(tickwire("inspect bnet/session.pcap --summary", "").clean().stdout);
}

#[test]
fn rtype_summary() {
    insta::assert_snapshot!(
        tickwire("inspect rtype/boss-run.pcap --port 48103 --summary", "").clean().stdout
    );
}

#[test]
fn rtype_summaries_agree_with_the_expected_messages() {
    for (file, port) in
        [("five-clients.pcapng", 48102), ("edge-cases.pcap", 48104), ("boss-run.pcap", 48103)]
    {
        let lines =
            testdata_lines(&format!("rtype/{}.expected.jsonl.gz", file.split('.').next().unwrap()));
        let summaries =
            tickwire(&format!("inspect rtype/{file} --port {port} --summary --json"), "")
                .clean()
                .json();
        let mut seen = 0;
        for summary in summaries {
            let own = || {
                lines
                    .iter()
                    .filter(|line| [&line["src"], &line["dst"]].contains(&&summary["client"]))
            };
            let field = |op: &'static str, key: &'static str| {
                own()
                    .filter(move |line| line["message"]["op"] == op)
                    .map(move |line| &line["message"][key])
            };
            let errors = own().filter(|line| line["error"] == true).count();
            let expected = json!({
                "messages": own().count() - errors,
                "errors": errors,
                "player_id": field("LOGIN_OK", "player_id").next(),
                "score": field("SCORE_UPDATE", "score").next_back().unwrap_or(&json!(0)),
            });
            assert_has(&summary, expected);
            seen += own().count();
        }
        assert_eq!(seen, lines.len());
    }
}

#[test]
fn rtype_summaries_say_how_each_session_ended() {
    let five =
        tickwire("inspect rtype/five-clients.pcapng --port 48102 --summary --json", "").json();
    assert_has(&five[0], json!({"username": "Ada", "login": "accepted", "ended": "left the game"}));
    assert!(five[4]["login"].as_str().unwrap().starts_with("rejected"));
    let timeout = tickwire("inspect rtype/timeout.pcap --port 48105 --summary --json", "").json();
    assert!(timeout[0]["ended"].as_str().unwrap().contains("31.0 s of silence"));
}

#[test]
fn an_rtype_summary_names_the_dialect_that_explains_its_errors() {
    let summary = tickwire("inspect --summary --dialect documented", pcap(&[UP.udp(&input(1).0)]));
    assert!(summary.stdout.contains("valid with --dialect released"));
}

#[test]
fn a_bnet_summary_refuses_what_decode_refuses() {
    let odd = testdata_lines("bnet/odd-encodings.jsonl");
    let stream =
        odd.iter().flat_map(|it| frame(&hex::decode(it["hex"].as_str().unwrap()).unwrap()));
    let errors = odd.iter().filter(|it| it["invalid"] == true).count();
    let summary = &tickwire("inspect --raw --summary --json", stream.collect::<Vec<_>>()).json()[0];
    assert_has(
        summary,
        json!({"frames": odd.len(), "messages": odd.len() - errors, "errors": errors}),
    );
}

/// The summary of a connection on which each side sends these frames and flags, 1 ms apart.
fn bnet_summary_of(start: Vec<Vec<u8>>, steps: &[(Way, u8, Option<Vec<u8>>)]) -> Value {
    let (mut packets, mut next) = (start, [1, 1]);
    for (way, flags, envelope) in steps {
        let (side, bytes) = (
            usize::from(matches!(way, Way::Up(_))),
            envelope.as_deref().map(frame).unwrap_or_default(),
        );
        packets.push(way.tcp(*flags, next[side], next[1 - side], &bytes));
        next[side] += bytes.len() as u32;
    }
    tickwire("inspect --summary --json", pcap(&packets)).json().remove(0)
}

#[test]
fn bnet_summaries_say_how_the_login_went_and_how_it_ended() {
    let [token, success] =
        [(UP, 100), (DOWN, 102)].map(|(way, case)| (way, ACK, Some(field(case, &[]))));
    let goodbye = (DOWN, FIN | ACK, Some(field(101, &field(1, b"AUTH_FAILED"))));
    let [client_fin, zone_fin] = [UP, DOWN].map(|way| (way, FIN | ACK, None));
    // The player's entity, here number 0, vanishes after a request to log out.
    let logout = [
        (DOWN, field(405, &[])),
        (UP, field(124, &[])),
        (DOWN, field(3, &field(2, &field(3, &[])))),
    ];
    let logout = logout.map(|(way, envelope)| (way, ACK, Some(envelope))).to_vec();
    for (steps, login, ended) in [
        (vec![token.clone(), client_fin.clone(), goodbye], "rejected: AUTH_FAILED", "AUTH_FAILED"),
        (
            vec![token.clone(), success.clone(), client_fin, zone_fin],
            "accepted",
            "closed by the client",
        ),
        (vec![token.clone(), success, (DOWN, RST, None)], "accepted", "reset"),
        (
            [vec![token.clone(), (DOWN, ACK, Some(field(102, &[])))], logout].concat(),
            "accepted",
            "logged out",
        ),
        (vec![token], "not answered", "still open"),
    ] {
        let summary = bnet_summary_of(handshake(1), &steps);
        assert!(
            summary["login"] == login && summary["ended"].as_str().unwrap().contains(ended),
            "{summary}"
        );
    }
}

#[test]
fn a_bnet_summary_follows_a_session_that_it_joins_late() {
    let update =
        |id: u64, change: Vec<u8>| field(2, &[&[0x09][..], &id.to_le_bytes(), &change].concat());
    let (health, vanish) = (field(2, &field(3, &[])), field(3, &[]));
    let batch = [update(1, health.clone()), update(2, health), update(1, vanish)].concat();
    let steps = [(UP, field(120, &[])), (DOWN, field(3, &batch)), (DOWN, field(121, &[]))];
    let summary =
        bnet_summary_of(Vec::new(), &steps.map(|(way, envelope)| (way, ACK, Some(envelope))));
    let rtt = json!({"min": 2.0, "mean": 2.0, "max": 2.0});
    assert_has(
        &summary,
        json!({"login": "not in the capture", "entities": 1, "entity_updates": 3, "rtt_ms": rtt}),
    );
}
