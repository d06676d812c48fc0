//! Counts a connection's frames, cases and state changes.

use std::collections::BTreeMap;

use bnet_proto::v2::Case;
use bnet_proto::v2::batch::Batch;

use super::Bnet;
use crate::protocol::facts::ranking;
use crate::protocol::protobuf;
use crate::value::Fields;

/// Further unknown cases are counted as frames, but not listed.
const MAX_CASES: usize = 512;
/// The field number of a batch's `updates`, and of an update's `components`.
const ITEMS: u32 = 2;

#[derive(Default)]
pub(super) struct Counts {
    frames: u64,
    /// By case number; `None` is the empty envelope.
    cases: BTreeMap<Option<u32>, u64>,
    entity_updates: u64,
    components: u64,
    last_server_tick: u64,
}

impl Counts {
    /// Counts an envelope, and says whether it is valid.
    pub(super) fn add(&mut self, codec: &Bnet, envelope: &[u8]) -> bool {
        self.frames += 1;
        let batch = Batch::from_envelope(envelope).ok().flatten();
        let tick = batch.and_then(|batch| batch.walk(|_, _| {}).ok());
        let case = match tick {
            Some(_) if codec.is_built_in => Some(Some(Case::StateBatch.number())),
            _ => codec.envelope.check(envelope).ok(),
        };
        let Some(case) = case else { return false };
        if self.cases.len() < MAX_CASES || self.cases.contains_key(&case) {
            *self.cases.entry(case).or_default() += 1;
        }
        if let Some(tick @ 1..) = tick {
            self.last_server_tick = tick;
        }
        // The walk gives changes, and does not show where one update ends and the next begins.
        let batches = submessages(envelope, Case::StateBatch.number()).filter(|_| tick.is_some());
        for update in batches.flat_map(|batch| submessages(batch, ITEMS)) {
            self.entity_updates += 1;
            self.components += submessages(update, ITEMS).count() as u64;
        }
        true
    }

    pub(super) fn weight(&self) -> usize {
        32 * self.cases.len()
    }

    pub(super) fn facts(&self, codec: &Bnet) -> Fields {
        let cases = self.cases.iter().map(|(&case, &count)| (codec.envelope.kind(case), count));
        vec![
            ("frames".into(), self.frames.into()),
            ("entity_updates".into(), self.entity_updates.into()),
            ("components".into(), self.components.into()),
            ("last_server_tick".into(), self.last_server_tick.into()),
            ("cases".into(), ranking(cases)),
        ]
    }
}

/// The values of a valid message's length-delimited field `number`.
fn submessages(message: &[u8], number: u32) -> impl Iterator<Item = &[u8]> {
    let found =
        protobuf::fields(message).filter(move |it| it.number == number && it.is_delimited());
    found.map(|field| field.value)
}
