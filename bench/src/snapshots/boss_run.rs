//! The entity table of the `boss-run` capture, tick by tick, in stable slots.

use std::collections::BTreeSet;

use flate2::read::GzDecoder;
use serde::Deserialize;

const MESSAGES: &[u8] = include_bytes!("../../../testdata/rtype/boss-run.expected.jsonl.gz");

/// `id:u32 type:u32 x:f32 y:f32 health:f32`, or zeros in a free slot.
type Record = [[u8; 4]; 5];

pub fn tables() -> Vec<Vec<u8>> {
    let (mut tables, mut slots, mut moved) = (Vec::new(), Vec::<Record>::new(), BTreeSet::new());
    for line in serde_json::Deserializer::from_reader(GzDecoder::new(MESSAGES)).into_iter() {
        let Line { message } = line.expect("the capture's messages are valid JSON");
        // The server moves an entity once a tick, so a second move opens the next tick.
        if message.op == "ENTITY_POS" && !moved.insert(message.entity_id) {
            tables.push(slots.as_flattened().as_flattened().to_vec());
            moved = BTreeSet::from([message.entity_id]);
        }
        update(&mut slots, &message);
    }
    for table in &mut tables {
        table.resize(size_of_val(slots.as_slice()), 0);
    }
    tables
}

#[derive(Deserialize)]
struct Line {
    message: Message,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    op: String,
    entity_id: u32,
    r#type: u32,
    x: f32,
    y: f32,
    current_health: f32,
}

fn update(slots: &mut Vec<Record>, message: &Message) {
    let (id, free) = (message.entity_id.to_le_bytes(), Record::default());
    let (x, y) = (message.x.to_le_bytes(), message.y.to_le_bytes());
    match (message.op.as_str(), slots.iter_mut().find(|record| record[0] == id)) {
        ("ENTITY_NEW", None) => {
            let record = [id, message.r#type.to_le_bytes(), x, y, [0; 4]];
            match slots.iter_mut().find(|slot| **slot == free) {
                Some(slot) => *slot = record,
                None => slots.push(record),
            }
        }
        ("ENTITY_POS", Some(record)) => (record[2], record[3]) = (x, y),
        ("HEALTH_UPDATE", Some(record)) => record[4] = message.current_health.to_le_bytes(),
        ("ENTITY_DEAD", Some(record)) => *record = free,
        _ => {}
    }
}
