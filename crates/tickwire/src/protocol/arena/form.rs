//! The JSON form of an arena packet: `type`, then its fields in wire order, with bytes as hex.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use arena_packets::{
    Capsule, Clip, DISCOVERY_REQUEST_LEN, Features, Item, List, Packet, PacketType, Part, Phase,
    Player, Reason,
};
use bumpalo::Bump;

use crate::json::{self, Json};
use crate::value::{Fields, Lazy, Value};

/// The `type` of all the game's own packets, whose number is their `packet_type`.
const GAME: &str = "GAME";
/// What a discovery request has unless it says otherwise.
const LEAST_PADDING: u16 = DISCOVERY_REQUEST_LEN as u16 - 5;
/// Text gives only the length of longer bytes.
const MAX_BYTES_SHOWN: usize = 16;

pub(super) fn name(packet_type: PacketType) -> &'static str {
    packet_type.name().unwrap_or(GAME)
}

pub(super) fn write(packet: Packet<'_>) -> Value {
    let name = Value::Word(name(packet.packet_type()).into());
    let mut fields = vec![("type".into(), Value::JsonOnly(Box::new(name)))];
    write_fields(packet, &mut fields);
    if matches!(packet, Packet::DiscoveryRequest { padding: LEAST_PADDING, .. }) {
        fields.pop();
    }
    Value::Object(fields)
}

pub(super) fn read<'a>(json: &Json<'_>, store: &'a Bump) -> Result<Packet<'a>> {
    let mut object = Object::new(json, store)?;
    let given = object.take("type")?;
    let text = given.string()?;
    let types = (0..=192).map(PacketType).filter(|it| it.is_game() || it.name().is_some());
    let packet_type = (types.clone().find(|&it| name(it) == text)).ok_or_else(|| {
        given.error(format!("no such packet; {}", json::suggest(&text, types.map(name))))
    })?;
    if packet_type == PacketType::LOCAL_SERVER_DISCOVERY_REQUEST {
        object.left.entry("padding".into()).or_insert(json.with_text("72"));
    }
    let packet = read_fields(packet_type, &mut object)?;
    object.finish().map(|()| packet)
}

/// Lists each packet's fields once, for both directions.
macro_rules! forms {
    ($($packet_type:pat => $name:ident { $($field:ident),* })*) => {
        fn write_fields(packet: Packet<'_>, fields: &mut Fields) {
            match packet {
                $(Packet::$name { $($field),* } => { $($field.write(stringify!($field), fields);)* })*
                _ => {}
            }
        }

        fn read_fields<'a>(packet_type: PacketType, object: &mut Object<'_, 'a>) -> Result<Packet<'a>> {
            Ok(match packet_type {
                $($packet_type => Packet::$name { $($field: Field::take(object, stringify!($field))?),* },)*
                _ => bail!("{packet_type} has no JSON form"),
            })
        }
    };
}

forms! {
    PacketType::INPUT => Input { tick, view_tick, inputs }
    PacketType::ASSIGN_CLIENT_ID => AssignClientId { client_id, entity_id }
    PacketType::UPDATE_REGISTRY => UpdateRegistry { tick, snapshot }
    PacketType::PARTICLE_SPAWN => ParticleSpawn { kind, position, direction, extra }
    PacketType::PING => Ping { timestamp }
    PacketType::PONG => Pong { timestamp }
    PacketType::MATCH_STATE => MatchState { phase, remaining_ms }
    PacketType::KILL_EVENT => KillEvent { killer, victim, cause }
    PacketType::UPDATE_REGISTRY_DELTA => UpdateRegistryDelta { current_tick, from_tick, baseline_size, rle }
    PacketType::SHOT_DEBUG_REPORT => ShotDebugReport { shot_input_tick, origin, direction, hit, hit_point, capsules }
    PacketType::SHOT_INTENT => ShotIntent { shot_input_tick, target_client_id, clips }
    PacketType::JOIN_LOBBY => JoinLobby { version, features, name }
    PacketType::JOIN_FAILED => JoinFailed { reason, message }
    PacketType::PLAYER_READY => PlayerReady {}
    PacketType::PLAYER_UNREADY => PlayerUnready {}
    PacketType::LOBBY_UPDATE => LobbyUpdate { countdown_ms, players }
    PacketType::LOBBY_STATE => LobbyState { players }
    PacketType::HOST_READY => HostReady {}
    PacketType::START_MATCH => StartMatch {}
    PacketType::TEXT_CHAT => TextChat { sender, text }
    PacketType::VOICE_FRAME => VoiceFrame { speaker, sequence, opus }
    PacketType::VOICE_STATE => VoiceState { speaker, talking }
    PacketType::PHYSICS_DIAG_RECORDING => PhysicsDiagRecording { recording }
    PacketType::LOCAL_SERVER_DISCOVERY_REQUEST => DiscoveryRequest { nonce, padding }
    PacketType::LOCAL_SERVER_DISCOVERY_RESPONSE => DiscoveryResponse { nonce, port, players, capacity, phase, fingerprint, name }
    PacketType::COMPACT_DELTA => CompactDelta { current_tick, from_tick, baseline_size, delta }
    PacketType::SNAPSHOT_PART => SnapshotPart { part }
    PacketType::REPAIRED_PART => RepairedPart { part }
    PacketType::SNAPSHOT_ACK => SnapshotAck { tick }
    PacketType::PART_REPORT => PartReport { tick, first_missing, held }
    PacketType::GOODBYE => Goodbye { reason, message }
    PacketType(192..) => Game { packet_type, body }
}

/// A JSON object whose keys are taken one by one. What they lend a packet lives in `store`.
struct Object<'j, 'a> {
    json: &'j Json<'j>,
    left: BTreeMap<String, Json<'j>>,
    known: Vec<&'static str>,
    store: &'a Bump,
}

impl<'j, 'a> Object<'j, 'a> {
    fn new(json: &'j Json<'j>, store: &'a Bump) -> Result<Self> {
        Ok(Self { json, left: json.object()?, known: Vec::new(), store })
    }

    fn take(&mut self, key: &'static str) -> Result<Json<'j>> {
        self.known.push(key);
        self.left.remove(key).ok_or_else(|| self.json.error(format!("the key {key} is missing")))
    }

    fn finish(self) -> Result<()> {
        let unknown = self.left.first_key_value();
        unknown.map_or(Ok(()), |(key, value)| Err(value.unknown_key(key, &self.known)))
    }
}

/// What a packet's field is in JSON: usually one key, but see the overrides.
trait Field<'a>: Sized {
    fn read(json: &Json<'_>, store: &'a Bump) -> Result<Self>;

    fn value(self) -> Value;

    fn take(object: &mut Object<'_, 'a>, key: &'static str) -> Result<Self> {
        Self::read(&object.take(key)?, object.store)
    }

    fn write(self, key: &'static str, fields: &mut Fields) {
        fields.push((key.into(), self.value()));
    }
}

macro_rules! numbers {
    ($($number:ty: $read:ident $(in $wrapper:ident)? => $value:expr;)*) => {$(
        impl Field<'_> for $number {
            fn read(json: &Json<'_>, _: &Bump) -> Result<Self> {
                json.$read()$(.map($wrapper))?
            }

            fn value(self) -> Value {
                $value(self)
            }
        }
    )*};
}

numbers! {
    u8: integer => Value::from;
    u16: integer => Value::from;
    u32: integer => Value::from;
    u64: integer => Value::from;
    f32: float => Value::from;
    Features: integer in Features => |Features(bits)| Value::from(bits);
    PacketType: integer in PacketType => |PacketType(number)| Value::from(number);
    Phase: integer in Phase => |Phase(number)| coded(number, &["lobby", "countdown", "playing", "ended"], 0);
    Reason: integer in Reason => |Reason(number)| match number {
        ..128 => coded(number, &["full", "name_taken", "name_invalid", "wrong_version", "match_running"], 1),
        _ => coded(number, &["kicked", "shut_down", "idle", "flooding"], 128),
    };
}

fn coded(number: u8, names: &[&'static str], first: u8) -> Value {
    let name = names.get(usize::from(number.wrapping_sub(first))).unwrap_or(&"unknown");
    Value::Coded(number.into(), (*name).into())
}

impl<'a> Field<'a> for &'a str {
    fn read(json: &Json<'_>, store: &'a Bump) -> Result<Self> {
        Ok(store.alloc_str(&json.string()?))
    }

    fn value(self) -> Value {
        Value::Text(self.into())
    }
}

impl<'a> Field<'a> for &'a [u8] {
    fn read(json: &Json<'_>, store: &'a Bump) -> Result<Self> {
        let bytes =
            hex::decode(json.string()?).map_err(|_| json.expected("pairs of hex digits"))?;
        Ok(store.alloc_slice_copy(&bytes))
    }

    fn value(self) -> Value {
        Value::Hex(self.into())
    }

    fn write(self, key: &'static str, fields: &mut Fields) {
        if self.len() <= MAX_BYTES_SHOWN {
            return fields.push((key.into(), self.value()));
        }
        let length = Value::word(format_args!("({} bytes)", self.len()));
        let forms = [Value::JsonOnly(self.value().into()), Value::TextOnly(length.into())];
        fields.extend(forms.map(|form| (key.into(), form)));
    }
}

fn read_bytes<const N: usize>(json: &Json<'_>, store: &Bump) -> Result<[u8; N]> {
    <&[u8]>::read(json, store)?.try_into().map_err(|_| json.expected(format!("{N} bytes")))
}

impl Field<'_> for [u8; 32] {
    fn read(json: &Json<'_>, store: &Bump) -> Result<Self> {
        read_bytes(json, store)
    }

    fn value(self) -> Value {
        self.as_slice().value()
    }
}

/// Few JSON readers keep 128 bits of a number, so it is shown as its bytes on the wire.
impl Field<'_> for u128 {
    fn read(json: &Json<'_>, store: &Bump) -> Result<Self> {
        read_bytes(json, store).map(Self::from_le_bytes)
    }

    fn value(self) -> Value {
        self.to_le_bytes().as_slice().value()
    }
}

fn read_list<'a, T: Field<'a>>(json: &Json<'_>, store: &'a Bump) -> Result<Vec<T>> {
    json.list()?.map(|item| T::read(&item, store)).collect()
}

macro_rules! arrays {
    ($([$item:ty; $len:literal]),*) => {$(
        impl Field<'_> for [$item; $len] {
            fn read(json: &Json<'_>, store: &Bump) -> Result<Self> {
                let items: Vec<$item> = read_list(json, store)?;
                items.try_into().map_err(|_| json.expected(concat!("a list of ", $len)))
            }

            fn value(self) -> Value {
                Value::List(self.map(Field::value).into())
            }
        }
    )*};
}

arrays!([f32; 3], [Clip; 5]);

trait Listed<'a>: Field<'a> + Item<'a> {
    fn list(items: List<'a, Self>) -> Value {
        Value::List(items.iter().map(Self::value).collect())
    }
}

impl<'a> Listed<'a> for &'a [u8] {}

impl Listed<'_> for Capsule {}

/// The other lists hold at most 255 items. This one can hold millions, so it stays encoded.
impl<'a> Listed<'a> for Player<'a> {
    fn list(players: List<'a, Self>) -> Value {
        let packet = Packet::LobbyState { players };
        let mut bytes = Vec::with_capacity(packet.encoded_len().unwrap_or(0));
        packet.encode(&mut bytes).expect("what was decoded can be encoded");
        Value::LazyList(Lazy::new(move |emit| match Packet::decode(&bytes) {
            Ok(Packet::LobbyState { players }) => {
                players.iter().map(Field::value).try_for_each(emit)
            }
            _ => unreachable!("it was encoded as one"),
        }))
    }
}

/// A list comes with its `count`, which may be left out when writing JSON.
impl<'a, T: Listed<'a>> Field<'a> for List<'a, T> {
    fn read(json: &Json<'_>, store: &'a Bump) -> Result<Self> {
        Ok(Self::new(store.alloc_slice_copy(&read_list(json, store)?)))
    }

    fn value(self) -> Value {
        T::list(self)
    }

    fn take(object: &mut Object<'_, 'a>, key: &'static str) -> Result<Self> {
        let list = Self::read(&object.take(key)?, object.store)?;
        match object.take("count") {
            Ok(count) if count.integer::<u32>()? as usize != list.len() => {
                Err(anyhow!("count: {key} has {} items", list.len()))
            }
            _ => Ok(list),
        }
    }

    fn write(self, key: &'static str, fields: &mut Fields) {
        fields.push(("count".into(), Value::JsonOnly(Box::new(self.len().into()))));
        fields.push((key.into(), self.value()));
    }
}

/// In a list each is an object. As a packet's own field, its keys are the packet's.
macro_rules! records {
    ($($record:ty { $($field:ident),* })*) => {$(
        impl<'a> Field<'a> for $record {
            fn read(json: &Json<'_>, store: &'a Bump) -> Result<Self> {
                let mut object = Object::new(json, store)?;
                let record = Self::take(&mut object, "")?;
                object.finish().map(|()| record)
            }

            fn value(self) -> Value {
                let mut fields = Vec::new();
                self.write("", &mut fields);
                Value::Object(fields)
            }

            fn take(object: &mut Object<'_, 'a>, _: &'static str) -> Result<Self> {
                Ok(Self { $($field: Field::take(object, stringify!($field))?),* })
            }

            fn write(self, _: &'static str, fields: &mut Fields) {
                $(self.$field.write(stringify!($field), fields);)*
            }
        }
    )*};
}

records! {
    Clip { clip_id, time_ratio, weight }
    Capsule { target, a, b, radius }
    Player<'a> { client_id, flags, name }
    Part<'a> { packet_type, tick, from_tick, len, part_len, index, data }
}
