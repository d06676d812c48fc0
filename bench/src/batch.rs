//! The `batch/` case: every component of a zone's stream. An operation is a component.

use std::hint::black_box;

use bnet_frame::FrameSplitter;
use bnet_proto::v2::batch::{Batch, Change, ChangeView, ComponentView};
use bnet_proto::v2::{Case as EnvelopeCase, Component, Envelope, Message};

use crate::harness::{Case, Outcome, compare};

const ZONE_STREAM: &[u8] = include_bytes!("../../testdata/bnet/zone-stream.bin");

pub fn cases() -> Vec<Case> {
    vec![Case::new("batch/walk", || vec![run()])]
}

fn run() -> Outcome {
    let (mut splitter, mut rest, mut batches) = (FrameSplitter::default(), ZONE_STREAM, Vec::new());
    while let Some(frame) = splitter.next_frame(&mut rest).unwrap() {
        if EnvelopeCase::of(frame) == Some(EnvelopeCase::StateBatch) {
            batches.push(frame.to_vec());
        }
    }

    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    walk(&batches, |entity_id, change| {
        if let Change::Component(component) = change.into() {
            ours.push((entity_id, component));
        }
    });
    decode(&batches, |entity_id, component| theirs.push((entity_id, component.clone())));
    assert_eq!(ours, theirs);

    let read_view = |entity_id, change: &ChangeView<'_>| {
        black_box((entity_id, change));
        decode_lists(change);
    };
    let read = |entity_id, component: &Component| _ = black_box((entity_id, component));
    compare("prost", ours.len(), || walk(&batches, read_view), || decode(&batches, read))
}

fn walk(batches: &[Vec<u8>], mut take: impl FnMut(u64, &ChangeView<'_>)) {
    for frame in batches {
        black_box(Batch::from_envelope(frame).unwrap().unwrap().walk(&mut take).unwrap());
    }
}

fn decode(batches: &[Vec<u8>], mut take: impl FnMut(u64, &Component)) {
    for frame in batches {
        let envelope: Envelope = prost::Message::decode(&frame[..]).unwrap();
        let Some(Message::StateBatch(batch)) = &envelope.message else { unreachable!() };
        for update in &batch.updates {
            for component in update.components.iter().filter_map(|delta| delta.component.as_ref()) {
                take(update.entity_id, component);
            }
        }
    }
}

/// A view leaves its lists encoded. prost has decoded them, so we must too.
#[inline(always)]
fn decode_lists(change: &ChangeView<'_>) {
    fn each<T>(items: impl IntoIterator<Item = T>) {
        items.into_iter().for_each(|item| _ = black_box(item));
    }
    match change {
        ChangeView::Component(ComponentView::Path(walk)) => {
            walk.path.iter().for_each(|path| each(path.deltas));
        }
        ChangeView::Component(ComponentView::Effects(view)) => each(view.effects),
        ChangeView::Component(ComponentView::Inventory(view)) => each(view.items),
        ChangeView::Component(ComponentView::Equipment(view)) => each(view.items),
        ChangeView::Component(ComponentView::SkillList(view)) => each(view.skills),
        _ => {}
    }
}
