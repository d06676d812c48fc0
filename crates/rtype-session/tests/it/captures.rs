//! The client, fed what the original server really sent.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::time::Duration;

use etherparse::{SlicedPacket, TransportSlice};
use pcap_file::pcap::PcapReader;
use pcap_file::pcapng::{Block, PcapNgReader};
use rtype_packets::{Dialect, RejectReason};
use rtype_session::{Client, ClientConfig, ClientDisconnectReason, ClientEvent};
use serde_json::Value;
use tickwire_core::{Input, Instant, Machine, Peer};

use crate::support::name;

#[test]
fn every_client_ends_with_the_right_entities_and_score() {
    let mut scores = Vec::new();
    for (file, server_port, clients) in [
        ("one-player.pcap", 8080, 1),
        ("five-clients.pcapng", 48102, 5),
        ("boss-run.pcap", 48103, 1),
        ("edge-cases.pcap", 48104, 5),
        ("timeout.pcap", 48105, 2),
    ] {
        let mut by_client = BTreeMap::<u16, Vec<Datagram>>::new();
        for datagram in read(file).into_iter().filter(|datagram| datagram.from == server_port) {
            by_client.entry(datagram.to).or_default().push(datagram);
        }
        assert_eq!(by_client.len(), clients, "{file}");

        for (port, datagrams) in by_client {
            let expected = model(&datagrams);
            let config = ClientConfig::new(Dialect::Released);
            let mut player = Client::new(config.clone());
            player.connect(datagrams[0].time, server(), name()).unwrap();
            assert_eq!(replay(player, &datagrams), expected, "{file} {port}");
            let observer = Client::observer(config, server());
            assert_eq!(replay(observer, &datagrams), expected, "{file} {port}");
            scores.push(expected.score);
        }
    }
    assert_eq!(scores.into_iter().max(), Some(675));
}

#[test]
fn an_observer_follows_a_capture_that_starts_after_the_login() {
    let mut datagrams = read("boss-run.pcap");
    datagrams.retain(|datagram| datagram.from == 48103);
    let observer = Client::observer(ClientConfig::new(Dialect::Released), server());
    let outcome = replay(observer, &datagrams[100..]);
    assert_eq!(outcome, model(&datagrams[100..]));
    assert_eq!((outcome.player_id, outcome.score), (None, 675));
}

#[test]
fn a_death_left_over_from_the_last_game_does_not_cost_the_new_ship() {
    let mut datagrams = read("rejoin-stale-death.pcap");
    datagrams.retain(|datagram| datagram.to == 56705);
    let config = ClientConfig::new(Dialect::Released);
    let mut player = Client::new(config.clone());
    player.connect(datagrams[0].time, server(), name()).unwrap();
    for client in [player, Client::observer(config, server())] {
        let entities = replay(client, &datagrams).entities;
        assert_eq!((entities.len(), entities.contains_key(&1)), (15, true));
    }
}

struct Datagram {
    time: Instant,
    from: u16,
    to: u16,
    bytes: Vec<u8>,
    /// As the original's own structs read it, if the capture comes with that.
    expected: Value,
}

#[derive(Debug, Default, PartialEq)]
struct Outcome {
    player_id: Option<u64>,
    was_rejected: bool,
    entities: BTreeMap<u64, (u64, f32, f32)>,
    score: u64,
}

fn server() -> Peer {
    SocketAddr::from(([127, 0, 0, 1], 1)).into()
}

fn replay(mut client: Client, datagrams: &[Datagram]) -> Outcome {
    let mut outcome = Outcome::default();
    let row = |e: &rtype_session::Entity| (e.id.into(), (e.entity_type.0.into(), e.x, e.y));
    for datagram in datagrams {
        client.handle(datagram.time, Input::data(server(), &datagram.bytes));
        client.handle(datagram.time, Input::Timeout);
        while let Some(event) = client.poll_event() {
            match event {
                ClientEvent::LoggedIn(login) => outcome.player_id = Some(login.player_id.into()),
                ClientEvent::Spawned(e) | ClientEvent::Moved(e) => {
                    outcome.entities.extend([row(&e)])
                }
                ClientEvent::Died(entity) => _ = outcome.entities.remove(&entity.id.into()),
                ClientEvent::Score(score) => outcome.score = score.into(),
                ClientEvent::Message(_) => {}
                ClientEvent::Disconnected {
                    reason: ClientDisconnectReason::Rejected(RejectReason::SERVER_FULL),
                } => outcome.was_rejected = true,
                event => panic!("{event:?}"),
            }
        }
    }
    assert_eq!(outcome.entities, client.entities().map(row).collect());
    assert_eq!(outcome.score, u64::from(client.score()));
    outcome
}

/// Reads only the expected JSON and the times.
fn model(datagrams: &[Datagram]) -> Outcome {
    let end = datagrams.last().unwrap().time;
    let mut outcome = Outcome::default();
    for Datagram { time, expected: message, .. } in datagrams {
        let int = |key: &str| message[key].as_u64().unwrap();
        let float = |key: &str| message[key].as_f64().unwrap() as f32;
        match message["op"].as_str().unwrap() {
            "LOGIN_OK" => _ = outcome.player_id.get_or_insert(int("player_id")),
            "LOGIN_REJECTED" => outcome.was_rejected = true,
            "ENTITY_NEW" if int("type") == 7 && end - *time >= Duration::from_secs(1) => {}
            "ENTITY_NEW" => {
                outcome.entities.insert(int("entity_id"), (int("type"), float("x"), float("y")));
            }
            "ENTITY_POS" => {
                if let Some((_, x, y)) = outcome.entities.get_mut(&int("entity_id")) {
                    (*x, *y) = (float("x"), float("y"));
                }
            }
            "ENTITY_DEAD" => _ = outcome.entities.remove(&int("entity_id")),
            "SCORE_UPDATE" => outcome.score = int("score"),
            _ => {}
        }
    }
    outcome
}

fn read(file: &str) -> Vec<Datagram> {
    let try_open = |file: &str| {
        File::open(format!("{}/../../testdata/rtype/{file}", env!("CARGO_MANIFEST_DIR")))
    };
    let open = |file| try_open(file).unwrap();
    let (stem, format) = file.split_once('.').unwrap();
    let mut frames = Vec::new();
    if format == "pcapng" {
        let mut reader = PcapNgReader::new(open(file)).unwrap();
        while let Some(block) = reader.next_block() {
            if let (Block::EnhancedPacket(packet), _) = block.unwrap() {
                frames.push((packet.timestamp, packet.data.to_vec()));
            }
        }
    } else {
        let mut reader = PcapReader::new(open(file)).unwrap();
        while let Some(packet) = reader.next_packet().transpose().unwrap() {
            frames.push((packet.timestamp(), packet.data().to_vec()));
        }
    }

    let lines =
        match try_open(&format!("{stem}.expected.jsonl.gz")).map(flate2::read::GzDecoder::new) {
            Ok(expected) => BufReader::new(expected).lines().map(Result::unwrap).collect(),
            Err(_) => vec!["{}".to_owned(); frames.len()],
        };
    assert_eq!(lines.len(), frames.len());
    let datagrams = frames.iter().zip(lines).map(|((time, frame), line)| {
        let Some(TransportSlice::Udp(udp)) = SlicedPacket::from_ethernet(frame).unwrap().transport
        else {
            panic!("not UDP");
        };
        Datagram {
            time: Instant::ZERO + *time,
            from: udp.source_port(),
            to: udp.destination_port(),
            bytes: udp.payload().into(),
            expected: serde_json::from_str::<Value>(&line).unwrap()["message"].take(),
        }
    });
    datagrams.collect()
}
