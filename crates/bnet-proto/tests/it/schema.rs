//! Our `.proto` files say what the tables of the schema say, and no more.

use std::collections::BTreeSet;

use bnet_proto::Sender;
use bnet_proto::v2::Case;
use prost_reflect::{FieldDescriptor, Kind};

use crate::{pool, testdata};

fn assert_table(file: &str, ours: impl Iterator<Item = String>) {
    let text = String::from_utf8(testdata(file)).unwrap();
    let theirs: BTreeSet<_> = text.lines().skip(1).map(|row| row.replace('\t', " ")).collect();
    let ours = ours.collect();
    let (missing, extra): (Vec<_>, Vec<_>) =
        (theirs.difference(&ours).collect(), ours.difference(&theirs).collect());
    assert!(missing.is_empty() && extra.is_empty(), "{file}: we lack {missing:?}, add {extra:?}");
}

fn short(full_name: &str) -> &str {
    full_name.strip_prefix("bnet.").unwrap()
}

fn type_name(field: &FieldDescriptor) -> String {
    match field.kind() {
        Kind::Message(entry) if field.is_map() => {
            entry.fields().map(|field| type_name(&field)).collect::<Vec<_>>().join(",")
        }
        Kind::Message(message) => short(message.full_name()).into(),
        Kind::Enum(values) => short(values.full_name()).into(),
        scalar => format!("{scalar:?}"),
    }
}

#[test]
fn cases_match_the_table() {
    let envelope = pool().get_message_by_name("bnet.Envelope").unwrap();
    assert_eq!(envelope.oneofs().next().unwrap().fields().len(), Case::ALL.len());
    let row = |case: &Case| {
        assert_eq!(Case::from_number(case.number()), Some(*case));
        let message = type_name(&envelope.get_field(case.number()).unwrap());
        let sender = if case.sender() == Sender::Zone { "server" } else { "client" };
        format!("{case} {} {message} {sender}", case.number())
    };
    assert_table("envelope.tsv", Case::ALL.iter().map(row));
}

#[test]
fn messages_match_the_table() {
    let mut rows = Vec::new();
    for message in pool().all_messages().filter(|m| !m.is_map_entry() && m.name() != "Envelope") {
        let owner = short(message.full_name());
        if message.fields().len() == 0 {
            rows.push(format!("{owner} - - - - -"));
        }
        for field in message.fields() {
            let oneof = field.containing_oneof();
            let (label, oneof) = match &oneof {
                _ if field.is_map() => ("map", "-"),
                _ if field.is_list() => ("repeated", "-"),
                Some(_) if field.field_descriptor_proto().proto3_optional() => ("optional", "-"),
                Some(oneof) => ("single", oneof.name()),
                None => ("single", "-"),
            };
            let (name, number, kind) = (field.name(), field.number(), type_name(&field));
            rows.push(format!("{owner} {name} {number} {label} {kind} {oneof}"));
        }
    }
    assert_table("schema.tsv", rows.into_iter());
}

#[test]
fn enums_match_the_table() {
    let mut rows = Vec::new();
    for values in pool().all_enums() {
        let owner = short(values.full_name());
        rows.extend(values.values().map(|v| format!("{owner} {} {}", v.name(), v.number())));
    }
    assert_table("enums.tsv", rows.into_iter());
}
