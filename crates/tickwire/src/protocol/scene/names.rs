//! Names a connection's values. An update does not say its entity's kind, nor a reply its RPC, so
//! this follows the spawns and the requests. The schema is the recording's, until the server sends one.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use scene_sync::dynamic::{KindDef, RpcDef, Shape};
use scene_sync::wire::{Packet, Record, Update};
use scene_sync::{DecodeError, EntityId, MAX_ENTITIES, Schema};

use super::data::{Allowance, masked};
use super::values::Values;
use crate::capture::Side;
use crate::value::Value;

/// How many despawned entities are remembered, for the messages that cross their despawns.
const MAX_GONE: usize = 64;
/// Each side may have 256 requests open.
const MAX_REQUESTS: usize = 512;
/// The most memory that a schema takes for each byte of its text, roughly.
const SCHEMA_WEIGHT: usize = 32;

/// A name, and the value that it names.
pub(super) type Named = Option<(String, Value)>;

#[derive(Default)]
pub(super) struct Names {
    schema: Option<Rc<Schema>>,
    /// The length of the schema's text, if this connection has a copy of its own.
    schema_len: usize,
    /// The kind of each entity in view.
    pub(super) entities: BTreeMap<EntityId, u32>,
    pub(super) values: Values,
    gone: VecDeque<(EntityId, u32)>,
    /// Newest first: who asked, under which number, and what.
    requests: VecDeque<(Side, u64, Question)>,
}

/// What earlier messages say of one item in a message.
pub(super) struct Context {
    /// The kind that its entity had at the time.
    pub(super) kind: Option<u32>,
    /// If it is a patch, the value that it makes.
    pub(super) patched: Option<Vec<u8>>,
}

enum Question {
    Spawn { kind: u32 },
    Rpc { kind: u32, rpc: u8 },
}

impl Names {
    pub(super) fn new(schema: Option<Rc<Schema>>) -> Self {
        Self { values: Values::new(schema.clone()), schema, ..Self::default() }
    }

    /// The same schema, with no entities or requests.
    pub(super) fn without_history(&self) -> Self {
        Self { schema: self.schema.clone(), ..Self::default() }
    }

    /// Roughly the bytes that it holds.
    pub(super) fn weight(&self) -> usize {
        let tables = 16 * (self.entities.len() + self.gone.len()) + 24 * self.requests.len();
        tables + self.values.weight() + SCHEMA_WEIGHT * self.schema_len
    }

    /// Starts on a message. The wire is numbered by the server's schema, whatever the client's is.
    pub(super) fn follow_packet(&mut self, from: Side, packet: &Packet<'_>) {
        if let (Side::Server, Packet::Schema { text }) = (from, packet) {
            self.schema = text.parse().ok().map(Rc::new);
            self.schema_len = text.len();
            self.values = Values::new(self.schema.clone());
        }
        self.values.start_message(packet);
    }

    /// Takes a record from the front of `bytes`.
    pub(super) fn take_record<'a>(
        &mut self,
        tick: u64,
        bytes: &mut &'a [u8],
    ) -> Result<(Record<'a>, Context), DecodeError> {
        let (len, record) = (bytes.len(), Record::decode(bytes)?);
        self.follow_entities(&record);
        let kind = match record {
            Record::Update(update) | Record::Patch(update) | Record::Reset { update, .. } => {
                self.kind_of(update.entity)
            }
            Record::Rest(entity, _) => self.kind_of(entity),
            _ => None,
        };
        let patched = self.values.follow_record(tick, kind, &record, len - bytes.len());
        Ok((record, Context { kind, patched }))
    }

    /// Takes one of `packet`'s updates from the front of `bytes`.
    pub(super) fn take_update(
        &mut self,
        packet: &Packet<'_>,
        bytes: &mut &[u8],
    ) -> Result<Context, DecodeError> {
        let (len, update) = (bytes.len(), Update::decode(bytes)?);
        let kind = self.kind_of(update.entity);
        let patched = self.values.follow_update(packet, kind, &update, len - bytes.len());
        Ok(Context { kind, patched })
    }

    fn follow_entities(&mut self, record: &Record<'_>) {
        match *record {
            Record::Spawn { entity, kind, .. } if self.entities.len() < MAX_ENTITIES => {
                self.entities.insert(entity, kind);
            }
            Record::Despawn(entity) => {
                if let Some(kind) = self.entities.remove(&entity) {
                    self.gone.truncate(MAX_GONE - 1);
                    self.gone.push_front((entity, kind));
                }
            }
            _ => {}
        }
    }

    pub(super) fn follow_request(&mut self, from: Side, packet: &Packet<'_>) {
        let (request, question) = match *packet {
            Packet::Spawn { request, kind, .. } => (request, Some(Question::Spawn { kind })),
            Packet::Request { request, entity, rpc, .. } => {
                (request, self.kind_of(entity).map(|kind| Question::Rpc { kind, rpc }))
            }
            _ => return,
        };
        self.requests.truncate(MAX_REQUESTS - 1);
        if let Some(question) = question {
            self.requests.push_front((from, request, question));
        }
    }

    pub(super) fn kind(&self, number: u32) -> Option<&KindDef> {
        self.schema.as_ref()?.kinds().nth(number as usize)
    }

    pub(super) fn spawn(&self, kind: u32, values: &[u8], left: &mut Allowance) -> Named {
        let kind = self.kind(kind)?;
        Some((kind.name().into(), left.spawn(kind, values)?))
    }

    pub(super) fn update(
        &self,
        from: Side,
        kind: u32,
        update: &Update<'_>,
        left: &mut Allowance,
    ) -> Named {
        let kind = self.kind(kind)?;
        let property = kind.properties().nth(update.property.into())?;
        let value = match property.input() {
            Some(input) if from == Side::Client => inputs(input, update.value, left)?,
            _ => left.whole(property.shape(), update.value)?,
        };
        Some((format!("{}.{}", kind.name(), property.name()), masked(property.name(), value)))
    }

    pub(super) fn input(
        &self,
        kind: u32,
        property: u8,
        value: &[u8],
        left: &mut Allowance,
    ) -> Named {
        let kind = self.kind(kind)?;
        let property = kind.properties().nth(property.into())?;
        let value = left.whole(property.input()?, value)?;
        Some((format!("{}.{}", kind.name(), property.name()), masked(property.name(), value)))
    }

    pub(super) fn call(
        &self,
        entity: EntityId,
        rpc: u8,
        arguments: &[u8],
        left: &mut Allowance,
    ) -> Named {
        let rpc = self.rpc(self.kind_of(entity)?, rpc)?;
        Some((rpc.name().into(), masked(rpc.name(), left.whole(rpc.arguments(), arguments)?)))
    }

    pub(super) fn reply(
        &self,
        from: Side,
        request: u64,
        value: &[u8],
        left: &mut Allowance,
    ) -> Named {
        let (.., question) = self.requests.iter().find(|it| it.0 != from && it.1 == request)?;
        let (name, shape) = match *question {
            Question::Spawn { kind } => (self.kind(kind)?.name(), &Shape::Entity),
            Question::Rpc { kind, rpc } => {
                let rpc = self.rpc(kind, rpc)?;
                (rpc.name(), rpc.reply()?)
            }
        };
        Some((name.into(), masked(name, left.whole(shape, value)?)))
    }

    pub(super) fn message(&self, number: u32, value: &[u8], left: &mut Allowance) -> Named {
        let message = self.schema.as_ref()?.messages().nth(number as usize)?;
        Some((message.name().into(), masked(message.name(), left.whole(message.shape(), value)?)))
    }

    pub(super) fn kind_of(&self, entity: EntityId) -> Option<u32> {
        let gone = || self.gone.iter().find(|it| it.0 == entity).map(|it| it.1);
        self.entities.get(&entity).copied().or_else(gone)
    }

    fn rpc(&self, kind: u32, number: u8) -> Option<&RpcDef> {
        self.kind(kind)?.rpcs().nth(number.into())
    }
}

fn inputs(shape: &Shape, mut bytes: &[u8], left: &mut Allowance) -> Option<Value> {
    let first = prost::encoding::decode_varint(&mut bytes).ok()?;
    let mut inputs = Vec::new();
    while let Some(&len) = bytes.split_off_first() {
        inputs.push(left.whole(shape, bytes.split_off(..usize::from(len))?)?);
    }
    Some(Value::object([("first", first.into()), ("inputs", Value::List(inputs))]))
}
