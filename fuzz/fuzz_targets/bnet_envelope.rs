//! The borrowed walk accepts what prost does, with the same values, and encoding is stable.

#![no_main]

use bnet_proto::DecodeError;
use bnet_proto::v2::batch::{Batch, Change};
use bnet_proto::v2::{self, Case, Decoded, Message, StateBatchSmsg};
use libfuzzer_sys::fuzz_target;

type Unpacked = (u64, Vec<(u64, Change)>);

fuzz_target!(|input: &[u8]| {
    check(input);
    // Also as the inside of a component, where mutation seldom keeps four lengths right.
    if let Some((&number, component)) = input.split_first() {
        let route = [u32::from(number % 32) + 1, 2, 2, 3];
        check(&route.into_iter().fold(component.to_vec(), wrapped));
        check(&route[1..].iter().copied().fold(input.to_vec(), wrapped));
    }
});

fn wrapped(inner: Vec<u8>, number: u32) -> Vec<u8> {
    let mut outer = Vec::new();
    v2::encode_raw(number, &inner, &mut outer);
    outer
}

fn check(bytes: &[u8]) {
    let walked = walk(bytes);
    let message = match v2::decode(bytes) {
        Ok(Decoded::Known(message)) => message,
        Ok(_) => return assert_eq!((walked, Case::of(bytes)), (Ok(None), None)),
        Err(_) => return assert!(!matches!(walked, Ok(Some(_)))),
    };
    assert_eq!(Case::of(bytes), Some(message.case()));
    let encoded = message.to_bytes();
    let Ok(Decoded::Known(again)) = v2::decode(&encoded) else { panic!("{message:?}") };
    assert_eq!(again.to_bytes(), encoded);

    let expected =
        if let Message::StateBatch(batch) = message { Some(unpack(batch)) } else { None };
    let walked = walked.unwrap();
    // As text if need be, so that NaN equals itself.
    if walked != expected {
        assert_eq!(format!("{walked:?}"), format!("{expected:?}"));
    }
}

fn walk(bytes: &[u8]) -> Result<Option<Unpacked>, DecodeError> {
    let Some(batch) = Batch::from_envelope(bytes)? else { return Ok(None) };
    let mut changes = Vec::new();
    let tick = batch.walk(|entity_id, change| {
        changes.push(match change.into() {
            // prost drops these.
            Change::Unknown(_) => (entity_id, Change::Empty),
            change => (entity_id, change),
        });
    })?;
    Ok(Some((tick, changes)))
}

fn unpack(batch: StateBatchSmsg) -> Unpacked {
    let mut changes = Vec::new();
    for update in batch.updates {
        for delta in update.components {
            changes
                .push((update.entity_id, delta.component.map_or(Change::Empty, Change::Component)));
        }
        changes.extend(update.vanish.map(|vanish| (update.entity_id, Change::Vanish(vanish))));
    }
    (batch.server_tick, changes)
}
