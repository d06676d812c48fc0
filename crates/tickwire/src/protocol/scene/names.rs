//! Names a connection's values. An update does not say its entity's kind, nor a reply its RPC, so
//! this follows the spawns and the requests.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use scene_sync::wire::{Packet, Record, Update};
use scene_sync::{EntityId, MAX_ENTITIES};

use super::schema::{Kind, Member, Schema};
use super::shape::{Allowance, Shape, masked, object};
use crate::capture::Side;
use crate::value::Value;

/// How many despawned entities are remembered, for the messages that cross their despawns.
const MAX_GONE: usize = 64;
/// Each side may have 256 requests open.
const MAX_REQUESTS: usize = 512;

/// A name, and the value that it names.
pub(super) type Named = Option<(String, Value)>;

#[derive(Default)]
pub(super) struct Names {
    schema: Option<Rc<Schema>>,
    /// The kind of each entity in view.
    pub(super) entities: BTreeMap<EntityId, u32>,
    gone: VecDeque<(EntityId, u32)>,
    /// Newest first: who asked, under which number, and what.
    requests: VecDeque<(Side, u64, Question)>,
}

enum Question {
    Spawn { kind: u32 },
    Rpc { kind: u32, rpc: u8 },
}

impl Names {
    pub(super) fn new(schema: Option<Rc<Schema>>) -> Self {
        Self { schema, ..Self::default() }
    }

    /// Roughly the bytes that it holds.
    pub(super) fn weight(&self) -> usize {
        16 * (self.entities.len() + self.gone.len()) + 24 * self.requests.len()
    }

    pub(super) fn follow_record(&mut self, record: &Record<'_>) {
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

    pub(super) fn kind(&self, number: u32) -> Option<&Kind> {
        self.schema.as_ref()?.kinds.get(number as usize)
    }

    pub(super) fn spawn(&self, kind: u32, mut values: &[u8], left: &mut Allowance) -> Named {
        let kind = self.kind(kind)?;
        let fields = (kind.properties.iter())
            .map(|property| Some((&property.name, property.shape.take(&mut values, left)?)));
        let fields = object(fields)?;
        values.is_empty().then(|| (kind.name.clone(), fields))
    }

    pub(super) fn update(&self, from: Side, update: &Update<'_>, left: &mut Allowance) -> Named {
        let kind = self.kind(self.kind_of(update.entity)?)?;
        let property = kind.properties.get(usize::from(update.property))?;
        let value = match &property.companion {
            Some(input) if from == Side::Client => inputs(input, update.value, left)?,
            _ => property.shape.whole(update.value, left)?,
        };
        Some((format!("{}.{}", kind.name, property.name), masked(&property.name, value)))
    }

    pub(super) fn call(
        &self,
        entity: EntityId,
        rpc: u8,
        arguments: &[u8],
        left: &mut Allowance,
    ) -> Named {
        let rpc = self.rpc(self.kind_of(entity)?, rpc)?;
        Some((rpc.name.clone(), masked(&rpc.name, rpc.shape.whole(arguments, left)?)))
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
            Question::Spawn { kind } => (&self.kind(kind)?.name, &Shape::ENTITY),
            Question::Rpc { kind, rpc } => {
                let rpc = self.rpc(kind, rpc)?;
                (&rpc.name, rpc.companion.as_ref()?)
            }
        };
        Some((name.clone(), masked(name, shape.whole(value, left)?)))
    }

    /// A schema gives messages no names but their numbers.
    pub(super) fn message(&self, number: u32, value: &[u8], left: &mut Allowance) -> Named {
        let shape = self.schema.as_ref()?.messages.get(number as usize)?;
        Some((format!("message_{number}"), shape.whole(value, left)?))
    }

    fn kind_of(&self, entity: EntityId) -> Option<u32> {
        let gone = || self.gone.iter().find(|it| it.0 == entity).map(|it| it.1);
        self.entities.get(&entity).copied().or_else(gone)
    }

    fn rpc(&self, kind: u32, number: u8) -> Option<&Member> {
        self.kind(kind)?.rpcs.get(usize::from(number))
    }
}

fn inputs(shape: &Shape, mut bytes: &[u8], left: &mut Allowance) -> Option<Value> {
    let first = prost::encoding::decode_varint(&mut bytes).ok()?;
    let mut inputs = Vec::new();
    while let Some(&len) = bytes.split_off_first() {
        inputs.push(shape.whole(bytes.split_off(..usize::from(len))?, left)?);
    }
    Some(Value::object([("first", first.into()), ("inputs", Value::List(inputs))]))
}
