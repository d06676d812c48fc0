//! The schema of the scene targets, and packets that come close enough to it to be believed.

use arbitrary::Arbitrary;
use scene_sync::wire::{Packet, Update};
use scene_sync::{ClientId, EntityId, Kind, Rpc, Schema, Value};

/// Each of its properties takes one byte, as do most arguments, so that a random byte is valid.
#[derive(Kind, Debug, Default, PartialEq)]
#[scene(client_spawn, rpcs(Hit, Wave, Whisper, Buy, Confirm))]
pub struct Thing {
    #[scene(stream, owner)]
    pub pose: u8,
    #[scene(owner)]
    pub weapon: u8,
    #[scene(input = u8)]
    pub distance: u8,
    pub health: u8,
    #[scene(spawn)]
    pub team: u8,
}

#[derive(Kind, Debug, Default, PartialEq)]
#[scene(outlives_owner)]
pub struct Prop {
    #[scene(stream, owner, range = -1.0..=1.0, precision = 0.01)]
    pub angle: f32,
}

#[derive(Rpc)]
#[scene(from = anyone, to = owner)]
pub struct Hit(pub u8);

#[derive(Rpc)]
#[scene(from = owner, to = others, unreliable)]
pub struct Wave(pub u8);

#[derive(Rpc)]
#[scene(from = anyone, to = one)]
pub struct Whisper(pub u8);

#[derive(Rpc)]
#[scene(from = owner, to = server, reply = u8)]
pub struct Buy(pub u8);

#[derive(Rpc)]
#[scene(from = server, to = owner, reply = u8)]
pub struct Confirm(pub u8);

#[derive(Value)]
pub enum Note {
    Text(String),
    Marks(Vec<Option<(EntityId, f32)>>),
    Units(Vec<()>),
}

pub fn schema() -> Schema {
    Schema::default().kind::<Thing>().kind::<Prop>().message::<Note>()
}

pub fn entity(byte: u8) -> EntityId {
    EntityId::new(u32::from(byte % 8) + 1).unwrap()
}

pub fn client(byte: u8) -> ClientId {
    ClientId::new((byte % 4).into())
}

/// A tick, a stamp or a note: mostly small, and sometimes at the very top.
pub fn number(byte: u8) -> u64 {
    if byte < 240 { u64::from(byte % 16) } else { u64::MAX - u64::from(255 - byte) }
}

pub fn step(distance: &mut u8, input: u8) {
    *distance = distance.wrapping_add(input);
}

pub fn encode(packet: Packet<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    packet.encode(&mut bytes);
    bytes
}

#[derive(Arbitrary, Debug)]
pub struct Write {
    entity: u8,
    property: u8,
    note: u8,
    value: [u8; 2],
}

impl Write {
    /// Gives it to `then`. From an owner, `Thing::distance` carries a numbered input.
    pub fn with(&self, is_owners: bool, then: impl FnOnce(Update<'_>)) {
        let (property, [value, first]) = (self.property % 6, self.value);
        let value: &[u8] =
            if is_owners && property == 2 { &[first % 8, 1, value] } else { &[value] };
        then(Update { entity: entity(self.entity), property, note: number(self.note), value });
    }
}
