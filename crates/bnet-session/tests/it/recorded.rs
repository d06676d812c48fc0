//! Each machine, fed the other end's half of the recorded traffic.

use std::collections::BTreeMap;
use std::io::Read;

use bnet_session::terrain::{Terrain, TerrainEvent};
use bnet_session::v2::batch::Change;
use bnet_session::{DisconnectReason, Entities, Reason};
use prost_reflect::{DescriptorPool, DynamicMessage};

use crate::*;

/// The messages of `session.pcap` that one end sent.
fn session(from_zone: bool) -> Vec<Message> {
    let mut text = Vec::new();
    flate2::read::GzDecoder::new(&testdata("session.expected.jsonl.gz")[..])
        .read_to_end(&mut text)
        .unwrap();
    let pool = DescriptorPool::decode(v2::FILE_DESCRIPTOR_SET).unwrap();
    let root = pool.get_message_by_name("bnet.Envelope").unwrap();
    json_lines(&text)
        .filter(|line| line["src"].as_str().unwrap().ends_with(":8090") == from_zone)
        .map(|line| DynamicMessage::deserialize(root.clone(), &line["message"]).unwrap())
        .map(|message| message.transcode_to::<v2::Envelope>().unwrap().message.unwrap())
        .collect()
}

struct Replay {
    client: Harness<Client>,
    events: Vec<ClientEvent>,
    entities: Entities,
    terrain: Terrain,
}

fn replay(stream: &[u8], read_len: usize) -> Replay {
    let mut client = dialling_client(ClientConfig::default());
    client.handle(opened(PEER));
    for read in stream.chunks(read_len) {
        client.handle(Input::data(PEER, read));
    }
    let (events, mut entities, mut terrain) =
        (client.drain().events, Entities::default(), Terrain::default());
    for event in &events {
        assert!(!matches!(event, ClientEvent::Skipped(_) | ClientEvent::Unknown(_)), "{event:?}");
        entities.apply(event).unwrap();
        assert_eq!(terrain.apply(event), []);
    }
    assert!(
        terrain.decode(usize::MAX).iter().all(|change| matches!(change, TerrainEvent::Ready(_)))
    );
    assert_eq!(terrain.poll_request(), None);
    Replay { client, events, entities, terrain }
}

#[test]
fn the_client_follows_the_recorded_session() {
    let messages = session(true);
    let stream: Vec<_> = messages.iter().cloned().flat_map(frame).collect();
    let Replay { events, entities, terrain, .. } = replay(&stream, 1);
    assert_eq!(events, replay(&stream, stream.len()).events);
    let reason = DisconnectReason::Zone(Reason::GmKick);
    assert_eq!(events.last(), Some(&ClientEvent::Disconnected { reason }));

    // The same table, built from the owned messages.
    let mut health = BTreeMap::new();
    for message in messages {
        let Message::StateBatch(batch) = message else { continue };
        for update in batch.updates {
            let latest = health.entry(update.entity_id).or_insert(None);
            for delta in update.components {
                if let Some(v2::Component::Health(value)) = delta.component {
                    *latest = Some(value);
                }
            }
            health.retain(|&id, _| id != update.entity_id || update.vanish.is_none());
        }
    }
    assert!(health.len() > 5);
    assert!(entities.iter().map(|(id, entity)| (id, entity.get().copied())).eq(health));
    let revisions: Vec<_> = terrain.chunks().map(|(_, chunk)| chunk.revision()).collect();
    assert_eq!((revisions.len(), revisions.iter().sum::<u32>()), (9, 5));
    assert!(!terrain.column(781, 2611).unwrap().static_entities.is_empty());
}

#[test]
fn the_client_follows_the_zone_stream() {
    let summary: Value = serde_json::from_slice(&testdata("zone-stream.summary.json")).unwrap();
    let Replay { client, events, terrain, .. } = replay(&testdata("zone-stream.bin"), 1_460);
    let is_component =
        |event: &&_| matches!(event, ClientEvent::Entity { change: Change::Component(_), .. });
    assert_eq!(summary["components"], events.iter().filter(is_component).count());
    assert_eq!(summary["frames"], client.machine().messages_received());
    assert_eq!(summary["last_server_tick"], client.machine().server_tick().unwrap());
    assert_eq!(summary["cases"]["chunk_data"], terrain.chunks().count());
    assert_eq!(client.finish(), []);
}

#[test]
fn the_zone_follows_the_recorded_session() {
    let messages = session(false);
    let mut zone = open_zone(ZoneConfig::default());
    zone.handle(Input::data(PEER, &messages.iter().cloned().flat_map(frame).collect::<Vec<_>>()));
    zone.call(|zone, now| zone.accept(now, PEER, 8437)).unwrap();
    let drained = zone.drain();
    assert_eq!(sent_to(PEER, &drained), ["authentication_success", "pong", "pong"]);
    let requests = messages.into_iter().skip(1).filter(|message| message.case() != v2::Case::Ping);
    let expected: Vec<_> =
        requests.map(|message| ZoneEvent::Message { peer: PEER, message }).collect();
    assert_eq!(drained.events[2..], expected);
}
