//! The JSON form of an R-Type message: `op`, `seq`, then its fields in wire order.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use rtype_packets::{Dialect, EntityType, InputMask, Message, Op, Packet, RejectReason, Username};

use crate::json::{self, Json};
use crate::value::{Fields, Value};

/// Lists each message's fields once, for both directions.
macro_rules! forms {
    ($($op:ident { $($field:ident),* })*) => {
        fn write_fields(message: Message, dialect: Dialect, fields: &mut Fields) {
            match message {
                $(Message::$op { $($field),* } => {
                    $(fields.extend($field.write(dialect).map(|it| (key(stringify!($field)).into(), it)));)*
                })*
                _ => {}
            }
        }

        fn keys(op: Op) -> Vec<&'static str> {
            match op {
                $(Op::$op => vec!["op", "seq", $(key(stringify!($field))),*],)*
                _ => Vec::new(),
            }
        }

        fn read_fields(op: Op, object: &Object<'_>) -> Result<Message> {
            Ok(match op {
                $(Op::$op => Message::$op { $($field: field(object, key(stringify!($field)))?),* },)*
                _ => bail!("{op} has no JSON form"),
            })
        }
    };
}

forms! {
    Login { username }
    StartGame {}
    Disconnect {}
    Ack { acked_sequence_id }
    Input { input_mask }
    LoginOk { player_id, map_width, map_height }
    EntityNew { entity_id, entity_type, x, y }
    EntityPos { entity_id, x, y }
    EntityDead { entity_id }
    Map {}
    ScoreUpdate { score }
    BossSpawn { boss_entity_id, x, y, boss_type }
    BossState { boss_entity_id, current_hp, max_hp, phase, is_flashing }
    BossDeath { boss_entity_id, score }
    HealthUpdate { entity_id, current_health, max_health }
    ShieldStatus { player_id, has_shield }
    GameEvent { event_type, wave_number, total_waves, level_id }
    LoginRejected { reason }
}

pub(super) fn write(Packet { seq, message }: Packet, dialect: Dialect) -> Value {
    let op = message.op().write(dialect).into();
    // 0 means that the message has no number, which is true of nearly all that a server sends.
    let seq = if seq == 0 { Value::JsonOnly(Box::new(seq.into())) } else { seq.into() };
    let mut fields = vec![("op".into(), op), ("seq".into(), seq)];
    write_fields(message, dialect, &mut fields);
    if let Message::GameEvent { event_type, total_waves, .. } = message
        && let Some(meaning) = match (event_type, total_waves) {
            (1, 0) => Some("boss"),
            (1, _) => Some("wave_start"),
            (2, _) => Some("level_complete"),
            _ => None,
        }
    {
        fields[2].1 = Value::Coded(event_type.into(), meaning.into());
    }
    Value::Object(fields)
}

pub(super) fn read(json: &Json<'_>) -> Result<Packet> {
    let object = json.object()?;
    let op = field(&object, "op")?;
    let keys = keys(op);
    if let Some((key, value)) = object.iter().find(|(key, _)| !keys.contains(&key.as_str())) {
        return Err(value.unknown_key(key, keys));
    }
    Ok(Packet::new(field(&object, "seq")?, read_fields(op, &object)?))
}

type Object<'a> = BTreeMap<String, Json<'a>>;

/// `type` is a keyword, so Rust has another name for it.
fn key(field: &'static str) -> &'static str {
    if field == "entity_type" { "type" } else { field }
}

fn field<T: Field>(object: &Object<'_>, key: &str) -> Result<T> {
    match (object.get(key), T::ABSENT) {
        (Some(json), _) => T::read(json),
        (None, Some(absent)) => Ok(absent),
        (None, None) => bail!("the key {key} is missing"),
    }
}

trait Field: Sized {
    /// What a missing key stands for, if it may be missing.
    const ABSENT: Option<Self> = None;

    fn read(json: &Json<'_>) -> Result<Self>;

    /// `None` leaves the key out.
    fn write(self, dialect: Dialect) -> Option<Value>;
}

macro_rules! numbers {
    ($($number:ty: $read:ident),*) => {$(
        impl Field for $number {
            fn read(json: &Json<'_>) -> Result<Self> {
                json.$read()
            }

            fn write(self, _: Dialect) -> Option<Value> {
                Some(self.into())
            }
        }
    )*};
}
numbers!(u8: integer, u16: integer, u32: integer, f32: float);

impl Field for Option<u32> {
    const ABSENT: Option<Self> = Some(None);

    fn read(json: &Json<'_>) -> Result<Self> {
        json.integer().map(Some)
    }

    fn write(self, _: Dialect) -> Option<Value> {
        self.map(Value::from)
    }
}

impl Field for Op {
    fn read(json: &Json<'_>) -> Result<Self> {
        let name = json.string()?;
        let known = Self::ALL.iter().map(|op| op.name());
        Self::from_name(&name)
            .ok_or_else(|| json.error(format!("no such message; {}", json::suggest(&name, known))))
    }

    fn write(self, _: Dialect) -> Option<Value> {
        Some(Value::JsonOnly(Box::new(Value::Word(self.name().into()))))
    }
}

impl Field for Username {
    fn read(json: &Json<'_>) -> Result<Self> {
        Self::new(&json.string()?).map_err(|error| json.error(error))
    }

    fn write(self, _: Dialect) -> Option<Value> {
        Some(Value::Text(self.to_string()))
    }
}

impl Field for InputMask {
    fn read(json: &Json<'_>) -> Result<Self> {
        json.integer().map(Self)
    }

    fn write(self, _: Dialect) -> Option<Value> {
        Some(Value::Coded(self.0.into(), self.to_string().into()))
    }
}

impl Field for EntityType {
    fn read(json: &Json<'_>) -> Result<Self> {
        json.integer().map(Self)
    }

    fn write(self, dialect: Dialect) -> Option<Value> {
        Some(Value::Coded(self.0.into(), self.name(dialect).unwrap_or("unknown").into()))
    }
}

impl Field for RejectReason {
    fn read(json: &Json<'_>) -> Result<Self> {
        json.integer().map(Self)
    }

    fn write(self, _: Dialect) -> Option<Value> {
        let name = if self == Self::SERVER_FULL { "server_full" } else { "unknown" };
        Some(Value::Coded(self.0.into(), name.into()))
    }
}
