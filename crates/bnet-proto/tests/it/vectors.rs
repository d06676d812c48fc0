use std::collections::BTreeSet;

use bnet_proto::UnknownValue;
use bnet_proto::v2::{self, Case, Decoded, DeltaPath, Envelope, Message, OpError, Vec3};
use prost_reflect::DynamicMessage;

use crate::{Vector, odd, pool, vectors};

/// Compares as text, so that NaN equals itself.
fn assert_holds(vector: &Vector, decoded: &Envelope, root: &prost_reflect::MessageDescriptor) {
    let expected =
        DynamicMessage::deserialize(root.clone(), vector.json.as_ref().unwrap()).unwrap();
    let expected = expected.transcode_to::<Envelope>().unwrap();
    assert_eq!(format!("{decoded:?}"), format!("{expected:?}"), "{}", vector.name);
    assert_eq!(decoded.to_bytes(), expected.to_bytes(), "{}", vector.name);
}

#[test]
fn every_vector_decodes_and_encodes_as_given() {
    let root = pool().get_message_by_name("bnet.Envelope").unwrap();
    let mut cases = BTreeSet::new();
    for vector in vectors("vectors.jsonl") {
        assert_holds(&vector, &Envelope::from_bytes(&vector.bytes).unwrap(), &root);
        let Ok(Decoded::Known(message)) = v2::decode(&vector.bytes) else {
            panic!("{}", vector.name)
        };
        assert_eq!(message.to_bytes(), vector.bytes, "{}", vector.name);
        assert_eq!(Case::of(&vector.bytes), Some(message.case()));
        cases.insert(message.case());
    }
    let untested: Vec<_> = Case::ALL.iter().filter(|case| !cases.contains(case)).collect();
    assert!(untested.is_empty(), "vectors.jsonl has no line for {untested:?}");
}

#[test]
fn odd_encodings_decode_or_are_refused_with_their_cause() {
    let root = pool().get_message_by_name("bnet.Envelope").unwrap();
    for vector in vectors("odd-encodings.jsonl") {
        if vector.json.is_some() {
            let envelope = Envelope::from_bytes(&vector.bytes).unwrap();
            assert_holds(&vector, &envelope, &root);
            assert_eq!(Case::of(&vector.bytes), envelope.message.map(|message| message.case()));
            continue;
        }
        let error = v2::decode(&vector.bytes).expect_err(&vector.name).to_string();
        let causes: &[&str] = match vector.name.split('/').next().unwrap() {
            "truncated" | "length" => &["underflow", "varint", "length exceeded"],
            "utf8" => &["UTF-8"],
            "wire-type" => &["wire type"],
            "field-number-0" => &["tag value"],
            "varint" => &["varint"],
            _ => &["group", "recursion", "varint"],
        };
        assert!(causes.iter().any(|cause| error.contains(cause)), "{}: {error}", vector.name);
    }
}

#[test]
fn an_unknown_case_keeps_its_number_and_bytes() {
    let bytes = odd("unknown-case");
    let Ok(Decoded::Unknown(unknown)) = v2::decode(&bytes) else { panic!() };
    assert_eq!((unknown.number, &unknown.bytes[..]), (999, "🐉🔥".as_bytes()));
    let mut again = Vec::new();
    v2::encode_raw(unknown.number, &unknown.bytes, &mut again);
    assert_eq!(again, bytes);
    assert_eq!(v2::decode(&[]), Ok(Decoded::Empty));
}

#[test]
fn an_unknown_enum_number_is_never_the_zero_variant() {
    let decoded = v2::decode(&odd("unknown-enum/negative"));
    let Ok(Decoded::Known(Message::OperationError(mut error))) = decoded else { panic!() };
    assert_eq!(error.code(), Err(UnknownValue(-5278)));
    error.code = 0;
    assert_eq!(error.code(), Ok(OpError::MasterNameAlreadyTaken));
}

#[test]
fn debug_hides_tokens_and_tickets() {
    let hello = v2::Authentication { token: "hunter2".into(), ..Default::default() };
    let success = v2::AuthenticationSuccess { http_ticket: "hunter2".into(), ..Default::default() };
    assert!(!format!("{:?}", [Message::from(hello), success.into()]).contains("hunter2"));
}

#[test]
fn a_path_lists_its_tiles() {
    let tiles = [Vec3 { x: 5, y: -5, z: 1 }, Vec3 { x: 4, y: -4, z: 1 }];
    let mut path = DeltaPath::from_tiles(tiles).unwrap();
    assert_eq!(path.deltas, [-1, 1, 0]);
    path.deltas.extend([1, 1]);
    assert!(path.tiles().eq(tiles));
    path.first = None;
    assert_eq!(path.tiles().count(), 0);
    assert_eq!(DeltaPath::from_tiles([tiles[0], Vec3 { x: 1 << 40, y: 0, z: 0 }]), None);
}
