//! Whatever decodes has one spelling, so it encodes back to the same bytes.

#![no_main]

use libfuzzer_sys::fuzz_target;
use scene_sync::wire::{Packet, Record, Update};

fuzz_target!(|bytes: &[u8]| {
    let Ok(packet) = Packet::decode(bytes) else { return };
    let mut again = Vec::new();
    packet.encode(&mut again);
    assert_eq!(again, bytes);

    again.clear();
    match packet {
        Packet::Stream { updates, .. }
        | Packet::OwnerStream { updates, .. }
        | Packet::OwnerPatches { updates, .. }
        | Packet::OwnerChanges { updates, .. } => {
            let mut rest = updates;
            while let Ok(update) = Update::decode(&mut rest) {
                update.encode(&mut again);
                assert_eq!(again, updates[..updates.len() - rest.len()]);
            }
        }
        Packet::Changes { records, .. } => {
            let mut rest = records;
            while let Ok(record) = Record::decode(&mut rest) {
                record.encode(&mut again);
                assert_eq!(again, records[..records.len() - rest.len()]);
            }
        }
        _ => {}
    }
});
