//! `serve arena`, with `bot` and `discover`, on loopback.

use std::net::UdpSocket;
use std::time::Duration;

use arena_session::{Client, ClientConfig, ClientEvent};
use serde_json::json;
use tickwire_core::Instant;
use tickwire_net::{Driver, quic};

use crate::live::play;
use crate::run::tickwire;
use crate::server::{Server, total};

#[test]
fn bots_play_a_whole_match_and_are_recorded() {
    let stopped = play("arena --countdown 0 --match-length 1 --min-players 24", 24, |server| {
        format!("arena --seconds 6 {}", server.trust())
    });
    assert!(total(&stopped, "matches") >= 1, "{}", stopped.stdout);
}

#[test]
fn discover_finds_the_game_and_escapes_its_name() {
    let server = Server::start(".".as_ref(), "arena --max-clients 5 --name \u{1b}[2Jden");
    let discover = format!("discover --to {}", server.said("discovery"));
    let found = json!({
        "address": server.said("listening"),
        "name": "\u{1b}[2Jden",
        "players": 0,
        "capacity": 5,
        "phase": "lobby",
        "fingerprint": server.said("fingerprint"),
    });
    assert_eq!(tickwire(&format!("{discover} --json"), "").clean().json(), [found]);
    let text = tickwire(&discover, "").clean().stdout;
    assert!(text.contains("0/5") && text.contains("\\u{1b}[2Jden"), "{text}");
}

#[test]
fn discover_says_when_nobody_answers() {
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let to = silent.local_addr().unwrap();
    let run = tickwire(&format!("discover --to {to} --seconds 0.1 --json"), "");
    run.fails(0, "no server answered");
    assert_eq!(run.stdout, "");
}

#[cfg(target_os = "linux")]
#[test]
fn discover_fails_when_it_cannot_send() {
    tickwire("discover --to 127.0.0.1:0", "")
        .fails(1, "cannot ask at 127.0.0.1:0: Invalid argument");
}

#[test]
fn a_match_that_could_never_start_is_refused() {
    tickwire("serve arena --listen 127.0.0.1:0 --max-clients 2 --min-players 3", "")
        .fails(2, "above the 2 seats");
}

#[tokio::test]
async fn the_hosts_diagnostics_are_added_to_those_of_earlier_runs() {
    let folder = tempfile::tempdir().unwrap();
    let mut earlier = String::new();
    for _ in 0..2 {
        let server = Server::start(folder.path(), "arena --countdown 0 --diagnostics new/folder");
        tokio::time::timeout(Duration::from_secs(60), record_a_little(&server)).await.unwrap();
        server.stop("INT");
        let rows = std::fs::read_to_string(folder.path().join("new/folder/physics.csv")).unwrap();
        assert!(rows.starts_with(&earlier) && rows.lines().count() > earlier.lines().count() + 1);
        assert!(rows.starts_with("tick,client_id,") && rows.matches("tick").count() == 1);
        earlier = rows;
    }
}

pub(crate) async fn record_a_little(server: &Server) {
    let mut client = Client::new(ClientConfig::default());
    client.connect(Instant::ZERO, "host").unwrap();
    let fingerprint = server.said("fingerprint").parse().unwrap();
    let config = quic::ClientConfig::pinned(arena_packets::ALPN, fingerprint).unwrap();
    let mut driver = Driver::connect_quic(server.said("listening"), config, client).await.unwrap();
    let (mut has_started, mut snapshots) = (false, 0);
    while snapshots < 10 {
        let event = driver.next_event().await.unwrap();
        snapshots += u32::from(matches!(event, ClientEvent::Snapshot(_)));
        let client = driver.node_mut();
        if !has_started && client.room().host().is_some() {
            has_started = true;
            client.set_recording(true).unwrap();
            client.set_ready(true).unwrap();
            client.start_match().unwrap();
        }
    }
}
