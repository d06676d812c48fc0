//! The codec against the vectors, which come from the existing programs' own structs.

use std::collections::BTreeSet;
use std::hint::black_box;

use proptest::prelude::*;
use rtype_packets::Dialect::{Documented, Released};
use rtype_packets::*;
use serde_json::Value;

#[test]
fn valid_vectors_decode_and_encode_as_given() {
    let mut covered = BTreeSet::new();
    let mut count = 0;
    for Vector { name, dialect, bytes, json } in vectors() {
        let Some(json) = json else { continue };
        let packet = from_json(&json);
        assert_eq!(Packet::decode(dialect, &bytes), Ok(packet), "{name}");
        assert_eq!(*packet.encode(dialect).unwrap(), bytes, "{name}");
        assert_eq!(packet.message.op().name(), json["op"], "{name}");
        covered.insert((dialect.name(), packet.message.op()));
        count += 1;
    }
    assert_eq!((count, covered.len()), (52 + 32, 18 + 9));
}

#[test]
fn invalid_vectors_are_refused_with_their_cause() {
    let invalid: Vec<_> = vectors().into_iter().filter(|vector| vector.json.is_none()).collect();
    assert_eq!(invalid.len(), 34 + 30);
    for Vector { name, dialect, bytes, .. } in invalid {
        let len = bytes.len();
        let short = |op, expected| DecodeError::ShortBody { op, expected, len };
        let cause = match name.split_once('/').unwrap().1 {
            case if case == "empty" || case.starts_with("short-header") => {
                DecodeError::ShortHeader { len }
            }
            case if case.starts_with("unknown-opcode") => {
                DecodeError::UnknownOpcode { opcode: bytes[0], dialect }
            }
            "documented-input-read-as-ack" => short(Op::Ack, 11),
            "released-short-ack-read-as-input" => short(Op::Input, 8),
            "released-map-read-as-score" => short(Op::ScoreUpdate, 11),
            case => match case.strip_prefix("short-body-") {
                Some(op) => {
                    short(Op::from_name(&op.to_uppercase().replace('-', "_")).unwrap(), len + 1)
                }
                None => DecodeError::SizeMismatch {
                    stated: u16::from(bytes[1]) + 256 * u16::from(bytes[2]),
                    len,
                },
            },
        };
        assert_eq!(Packet::decode(dialect, &bytes), Err(cause), "{name}");
    }
}

#[test]
fn nothing_is_allocated() {
    let vectors = vectors();
    let counted = allocation_counter::measure(|| {
        for Vector { dialect, bytes, .. } in &vectors {
            let packet = black_box(Packet::decode(*dialect, black_box(bytes)));
            black_box((Header::peek(bytes).ok(), packet.map(|p| p.encode(*dialect)).ok()));
        }
    });
    assert_eq!(counted.count_total, 0);
}

#[test]
fn a_longer_message_of_the_other_dialect_is_not_misread() {
    let score = Packet::new(0, Message::ScoreUpdate { score: 9 }).encode(Documented).unwrap();
    let error = DecodeError::LongBody { op: Op::Map, expected: 7, len: 11 };
    assert_eq!(Packet::decode(Released, &score), Err(error));

    let ack = Packet::new(1, Message::Ack { acked_sequence_id: Some(8) });
    let error = DecodeError::LongBody { op: Op::Input, expected: 8, len: 11 };
    assert_eq!(Packet::decode(Documented, &ack.encode(Released).unwrap()), Err(error));
    assert_eq!(ack.encode(Documented), Err(EncodeError::LongAck));
}

#[test]
fn a_dialect_refuses_to_encode_what_it_lacks() {
    let error = Packet::new(0, Message::Map).encode(Documented).unwrap_err();
    assert_eq!(error.to_string(), "the documented dialect has no MAP");
}

#[test]
fn the_header_of_a_broken_datagram_can_be_read() {
    let header = Header::peek(&[99, 1, 2, 4, 3, 2, 1, 0xee]);
    assert_eq!(header, Ok(Header { opcode: 99, size: 0x0201, seq: 0x0102_0304 }));
}

#[test]
fn both_ack_forms_name_their_number() {
    let acked = |acked_sequence_id| Packet::new(3, Message::Ack { acked_sequence_id }).acked();
    assert_eq!((acked(None), acked(Some(9))), (Some(3), Some(9)));
    assert_eq!(Packet::new(3, Message::Disconnect).acked(), None);
}

#[test]
fn names_end_at_a_nul_and_need_not_be_utf8() {
    assert_eq!(Username::from_field(*b"Bo\0junk!"), Username::new("Bo").unwrap());
    assert_eq!(Username::from_field(*b"a\xffb\0\0\0\0\0").to_string(), "a\u{fffd}b");
    assert_eq!(Username::new("éééé!"), Err(UsernameError::TooLong { len: 9 }));
    assert_eq!(Username::new("a\0b"), Err(UsernameError::Nul));
}

#[test]
fn values_have_readable_names() {
    let masks = [0, 1 | 16, 2 | 4 | 8, 0xe8, 0x20].map(|bits| InputMask(bits).to_string());
    assert_eq!(masks, ["NONE", "UP|SHOOT", "DOWN|LEFT|RIGHT", "RIGHT|0xe0", "0x20"]);
    let names = |dialect| [2, 3, 35, 200].map(|number| EntityType(number).name(dialect));
    assert_eq!(names(Released), [Some("player_missile"), None, Some("classic_boss_turret"), None]);
    assert_eq!(names(Documented), [Some("bydos"), Some("missile"), None, None]);
    assert_eq!(RejectReason(7).to_string(), "reason 7");
}

proptest! {
    /// Covers unknown enum numbers and every NaN. LOGIN is left out: it drops junk after a NUL.
    #[test]
    fn any_field_values_survive(
        op in prop::sample::select(&Op::ALL[1..]),
        dialect in prop::sample::select(&[Released, Documented][..]),
        filler: [u8; 18],
    ) {
        let Some(opcode) = op.code(dialect) else { return Ok(()) };
        let bytes = [&[opcode, op.size() as u8, 0], &filler[..op.size() - 3]].concat();
        let packet = Packet::decode(dialect, &bytes).unwrap();
        prop_assert_eq!(&*packet.encode(dialect).unwrap(), bytes);
    }
}

struct Vector {
    name: String,
    dialect: Dialect,
    bytes: Vec<u8>,
    json: Option<Value>,
}

fn vectors() -> Vec<Vector> {
    let lines = include_str!("../../../testdata/rtype/vectors.jsonl").lines();
    lines
        .map(|line| {
            let line: Value = serde_json::from_str(line).unwrap();
            let text = |key: &str| line[key].as_str().unwrap();
            Vector {
                name: text("name").into(),
                dialect: text("dialect").parse().unwrap(),
                bytes: hex::decode(text("hex")).unwrap(),
                json: line.get("json").cloned(),
            }
        })
        .collect()
}

fn from_json(json: &Value) -> Packet {
    let int = |key: &str| u32::try_from(json[key].as_u64().unwrap()).unwrap();
    let byte = |key: &str| u8::try_from(int(key)).unwrap();
    let float = |key: &str| json[key].as_f64().unwrap() as f32;
    let message = match json["op"].as_str().unwrap() {
        "LOGIN" => Message::Login { username: json["username"].as_str().unwrap().parse().unwrap() },
        "START_GAME" => Message::StartGame,
        "DISCONNECT" => Message::Disconnect,
        "ACK" => Message::Ack {
            acked_sequence_id: json.get("acked_sequence_id").map(|_| int("acked_sequence_id")),
        },
        "INPUT" => Message::Input { input_mask: InputMask(byte("input_mask")) },
        "LOGIN_OK" => Message::LoginOk {
            player_id: int("player_id"),
            map_width: int("map_width").try_into().unwrap(),
            map_height: int("map_height").try_into().unwrap(),
        },
        "ENTITY_NEW" => Message::EntityNew {
            entity_id: int("entity_id"),
            entity_type: EntityType(byte("type")),
            x: float("x"),
            y: float("y"),
        },
        "ENTITY_POS" => {
            Message::EntityPos { entity_id: int("entity_id"), x: float("x"), y: float("y") }
        }
        "ENTITY_DEAD" => Message::EntityDead { entity_id: int("entity_id") },
        "MAP" => Message::Map,
        "SCORE_UPDATE" => Message::ScoreUpdate { score: int("score") },
        "BOSS_SPAWN" => Message::BossSpawn {
            boss_entity_id: int("boss_entity_id"),
            x: float("x"),
            y: float("y"),
            boss_type: byte("boss_type"),
        },
        "BOSS_STATE" => Message::BossState {
            boss_entity_id: int("boss_entity_id"),
            current_hp: float("current_hp"),
            max_hp: float("max_hp"),
            phase: byte("phase"),
            is_flashing: byte("is_flashing"),
        },
        "BOSS_DEATH" => {
            Message::BossDeath { boss_entity_id: int("boss_entity_id"), score: int("score") }
        }
        "HEALTH_UPDATE" => Message::HealthUpdate {
            entity_id: int("entity_id"),
            current_health: float("current_health"),
            max_health: float("max_health"),
        },
        "SHIELD_STATUS" => {
            Message::ShieldStatus { player_id: int("player_id"), has_shield: byte("has_shield") }
        }
        "GAME_EVENT" => Message::GameEvent {
            event_type: byte("event_type"),
            wave_number: byte("wave_number"),
            total_waves: byte("total_waves"),
            level_id: byte("level_id"),
        },
        "LOGIN_REJECTED" => Message::LoginRejected { reason: RejectReason(byte("reason")) },
        other => panic!("no such op: {other}"),
    };
    Packet::new(int("seq"), message)
}

#[test]
fn clients_send_five_kinds() {
    let sent = Op::ALL.iter().filter(|op| op.is_from_client()).map(|op| op.name());
    assert_eq!(Vec::from_iter(sent), ["LOGIN", "START_GAME", "DISCONNECT", "ACK", "INPUT"]);
}

#[test]
fn keys_combine_as_sets() {
    let (left, right) = (InputMask(0b0011), InputMask(0b0110));
    assert_eq!((left | right, left & right), (InputMask(0b0111), InputMask(0b0010)));
}

#[test]
fn each_dialect_names_its_own_entity_types() {
    let released = Vec::from_iter([1..=2, 4..=25, 30..=32, 34..=35].into_iter().flatten());
    for (dialect, named, explosions) in
        [(Released, released, vec![7]), (Documented, vec![1, 2, 3], vec![])]
    {
        let those = |has: &dyn Fn(EntityType) -> bool| {
            Vec::from_iter((0..=255).filter(|&number| has(EntityType(number))))
        };
        assert_eq!(those(&|it| it.name(dialect).is_some()), named);
        assert_eq!(those(&|it| it.is_explosion(dialect)), explosions);
    }
    assert_eq!(EntityType::missile(Documented).name(Documented), Some("missile"));
    assert_eq!(EntityType::missile(Released).name(Released), Some("player_missile"));
}
