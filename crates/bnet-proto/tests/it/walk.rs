//! The borrowed walk against prost's owned decode.

use bnet_frame::FrameSplitter;
use bnet_proto::DecodeError;
use bnet_proto::v2::batch::{Batch, Change, ChangeView, ComponentView};
use bnet_proto::v2::{self, Envelope, Message};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::{odd, testdata, vectors};

type Unpacked = Option<(u64, Vec<(u64, Change)>)>;

fn walked(bytes: &[u8]) -> Result<Unpacked, DecodeError> {
    let Some(batch) = Batch::from_envelope(bytes)? else {
        return Envelope::from_bytes(bytes).map(|_| None);
    };
    let mut changes = Vec::new();
    let tick = batch.walk(|entity_id, change| changes.push((entity_id, change.into())))?;
    Ok(Some((tick, changes)))
}

fn decoded(bytes: &[u8]) -> Result<Unpacked, DecodeError> {
    let Some(Message::StateBatch(batch)) = Envelope::from_bytes(bytes)?.message else {
        return Ok(None);
    };
    let mut changes = Vec::new();
    for update in batch.updates {
        let components = update.components.into_iter();
        let components = components.map(|d| d.component.map_or(Change::Empty, Change::Component));
        let all = components.chain(update.vanish.map(Change::Vanish));
        changes.extend(all.map(|change| (update.entity_id, change)));
    }
    Ok(Some((batch.server_tick, changes)))
}

/// Returns how many changes both found.
fn assert_agree(bytes: &[u8]) -> usize {
    let mut ours = walked(bytes).ok();
    let mut count = 0;
    for (_, change) in ours.iter_mut().flatten().flat_map(|(_, changes)| changes) {
        count += 1;
        if let Change::Unknown(_) = change {
            *change = Change::Empty;
        }
    }
    // As text, so that NaN equals itself.
    assert_eq!(format!("{ours:?}"), format!("{:?}", decoded(bytes).ok()), "{}", hex::encode(bytes));
    count
}

fn zone_stream() -> Vec<Vec<u8>> {
    let (stream, mut splitter) = (testdata("zone-stream.bin"), FrameSplitter::default());
    let mut rest = &stream[..];
    std::iter::from_fn(|| splitter.next_frame(&mut rest).unwrap().map(<[u8]>::to_vec)).collect()
}

fn field(number: u32, bytes: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    v2::encode_raw(number, bytes, &mut out);
    out
}

#[test]
fn it_agrees_on_every_vector_and_odd_encoding() {
    let all = vectors("vectors.jsonl").into_iter().chain(vectors("odd-encodings.jsonl"));
    assert!(all.map(|vector| assert_agree(&vector.bytes)).sum::<usize>() > 150);
}

#[test]
fn it_agrees_on_the_zone_stream_and_allocates_nothing() {
    let frames = zone_stream();
    frames.iter().for_each(|frame| _ = assert_agree(frame));
    let (mut components, mut tiles) = (0, 0);
    let allocations = allocation_counter::measure(|| {
        for batch in frames.iter().filter_map(|frame| Batch::from_envelope(frame).unwrap()) {
            let visit = |_, change: &ChangeView<'_>| {
                components += usize::from(matches!(change, ChangeView::Component(_)));
                if let ChangeView::Component(ComponentView::Path(walk)) = change {
                    tiles += walk.path.map_or(0, |path| path.tiles().count());
                }
            };
            batch.walk(visit).unwrap();
        }
    });
    assert_eq!((components, allocations.count_total), (12_179, 0));
    assert!(tiles > 1_000);
}

#[test]
fn an_unknown_component_keeps_its_number_and_bytes() {
    let (_, changes) = walked(&odd("unknown-component")).unwrap().unwrap();
    let [(_, Change::Unknown(unknown)), (_, Change::Component(_))] = &changes[..] else { panic!() };
    assert_eq!((unknown.number, &unknown.bytes[..]), (99, &[0x10, 0x82, 0x12][..]));
}

#[test]
fn an_unknown_component_is_its_last_message_rather_than_a_stray_number() {
    let component = [field(99, b"x"), vec![0xe0, 0x03, 1]].concat();
    let (_, changes) = walked(&field(3, &field(2, &field(2, &component)))).unwrap().unwrap();
    assert!(matches!(&changes[..], [(_, Change::Unknown(unknown))] if unknown.number == 99));
}

#[test]
fn a_list_knows_its_length() {
    for count in 0..3 {
        let bytes = field(3, &field(2, &field(2, &field(19, &field(2, &[]).repeat(count)))));
        let mut lengths = None;
        let visit = |_, change: &ChangeView<'_>| {
            let ChangeView::Component(ComponentView::SkillList(it)) = change else { panic!() };
            lengths =
                Some((it.skills.len(), it.skills.is_empty(), it.skills.into_iter().size_hint()));
        };
        Batch::from_envelope(&bytes).unwrap().unwrap().walk(visit).unwrap();
        assert_eq!(lengths, Some((count, count == 0, (count, Some(count)))));
    }
}

#[test]
fn it_agrees_on_how_deep_groups_may_nest() {
    let routes: [&[u32]; 7] =
        [&[], &[3], &[3, 2], &[3, 2, 3], &[3, 2, 2], &[3, 2, 2, 10, 2], &[3, 2, 2, 2, 5, 1]];
    for (route, depth) in routes.iter().flat_map(|route| (92..103).map(move |d| (route, d))) {
        let groups = [[0xe3, 0x03].repeat(depth), [0xe4, 0x03].repeat(depth)].concat();
        let nested = route.iter().rev().fold(groups, |inner, &number| field(number, &inner));
        assert_agree(&[nested, field(3, &[])].concat());
    }
}

/// Up to three of the given fields, in any order and with repeats.
fn message(field: impl Strategy<Value = Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let stray =
        select(vec![vec![0xe0, 0x03, 1], vec![0xe3, 0x03, 0xe4, 0x03], vec![0xe2, 0x03, 0]]);
    vec(prop_oneof![6 => field, 1 => stray], 0..4).prop_map(|fields| fields.concat())
}

fn nested(number: u32, inner: impl Strategy<Value = Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    message(inner).prop_map(move |bytes| field(number, &bytes))
}

fn varint(numbers: std::ops::Range<u8>) -> impl Strategy<Value = Vec<u8>> {
    (numbers, any::<u8>()).prop_map(|(number, value)| vec![number << 3, value | 0x80, value >> 7])
}

fn scattered_batch() -> impl Strategy<Value = Vec<u8>> {
    let packed = vec(0..4u8, 0..5).prop_map(|deltas| field(2, &deltas));
    let path = nested(5, prop_oneof![nested(1, varint(1..4)), packed, varint(2..3)]);
    let component = prop_oneof![
        4 => nested(2, path),
        2 => nested(19, nested(2, varint(1..3))),
        1 => nested(3, varint(2..4)),
    ];
    let id = any::<u8>().prop_map(|id| vec![0x09, id, 0, 0, 0, 0, 0, 0, 0]);
    let update = prop_oneof![3 => nested(2, component), 1 => id, 1 => nested(3, varint(2..3))];
    let batch = nested(3, prop_oneof![3 => nested(2, update), 1 => varint(1..2)]);
    message(prop_oneof![8 => batch, 1 => Just(field(120, &[]))])
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1000))]

    #[test]
    fn it_agrees_on_scattered_and_damaged_fields(mut bytes in scattered_batch(), at: usize, value: u8) {
        assert_agree(&bytes);
        if let Some(at) = at.checked_rem(bytes.len()) {
            bytes[at] = value;
            assert_agree(&bytes);
        }
    }
}
