//! The items inside a packet.

use bytes::BufMut;

use super::primitives::{Take, packed_bits, put_excess, put_varint};
use crate::{ClientId, DecodeError, EntityId};

const HAS_NOTE: u8 = 0x80;
const PROPERTY_SHIFT: u8 = 5;
const MAX_PROPERTY: u8 = 3;
const MAX_LEN: u8 = 31;

const UPDATE: u8 = 1;
const DESPAWN: u8 = 2;
const OWNER: u8 = 3;
const REVOKE: u8 = 4;
const GRANT: u8 = 5;
const CAUSE: u8 = 7;
const REST: u8 = 8;
const PATCH: u8 = 9;
const PARENT: u8 = 10;
const SPAWN: u8 = 0x80;
const HAS_OWNER: u8 = 0x40;
const HAS_PARENT: u8 = 0x20;
const MAX_KIND: u8 = 31;

/// The value of one property.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Update<'a> {
    /// The entity that has the property.
    pub entity: EntityId,
    /// Its place among the kind's fields.
    pub property: u8,
    /// From a client and in a [`Record::Reset`], the property's epoch. Otherwise the number of the
    /// last input applied, or zero.
    pub note: u64,
    /// The value. From a client, for a property with an input, the inputs.
    pub value: &'a [u8],
}

impl<'a> Update<'a> {
    /// Takes one from the front of `bytes`.
    #[inline]
    pub fn decode(bytes: &mut &'a [u8]) -> Result<Self, DecodeError> {
        let (entity, key) = (bytes.entity()?, bytes.byte()?);
        let property = bytes.packed(key >> PROPERTY_SHIFT & MAX_PROPERTY, MAX_PROPERTY)?;
        let len = bytes.packed(key & MAX_LEN, MAX_LEN)?;
        let note = if key & HAS_NOTE == 0 { 0 } else { bytes.varint()? };
        if key & HAS_NOTE != 0 && note == 0 {
            return Err(DecodeError::BadNumber);
        }
        Ok(Self { entity, property, note, value: bytes.bytes(len)? })
    }

    /// Appends it to `out`.
    #[inline]
    pub fn encode(&self, out: &mut impl BufMut) {
        let (property, len) = (usize::from(self.property), self.value.len());
        let key = packed_bits(property, MAX_PROPERTY) << PROPERTY_SHIFT | packed_bits(len, MAX_LEN);
        put_varint(out, self.entity.number());
        out.put_u8(if self.note == 0 { key } else { key | HAS_NOTE });
        put_excess(out, property, MAX_PROPERTY);
        put_excess(out, len, MAX_LEN);
        if self.note != 0 {
            put_varint(out, self.note);
        }
        out.put_slice(self.value);
    }
}

/// One step in [`Packet::Changes`](super::Packet::Changes).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Record<'a> {
    /// An entity came into view.
    Spawn {
        /// The id by which later records name it.
        entity: EntityId,
        /// Its kind's place in the schema.
        kind: u32,
        /// The client that owns it, or [`ClientId::SERVER`].
        owner: ClientId,
        /// The entity that it is a child of, which came into view first.
        parent: Option<EntityId>,
        /// The value of each property, one after another.
        values: &'a [u8],
    },
    /// An entity went out of view.
    Despawn(EntityId),
    /// An entity has a new owner.
    Owner(EntityId, ClientId),
    /// An on-change property changed, or a streamed one came to rest.
    Update(Update<'a>),
    /// A property starts a new epoch from this value: a correction or a handover.
    Reset {
        /// The value and the epoch.
        update: Update<'a>,
        /// Whether the receiver now has authority.
        is_held: bool,
    },
    /// In version 2, the spawn that follows was made by one of the receiver's own steps.
    Cause {
        /// The entity that is about to spawn.
        entity: EntityId,
        /// The entity whose step it was.
        by: EntityId,
        /// The number of the step that spawned it.
        step: u64,
        /// How many entities the step had spawned before.
        place: u8,
    },
    /// In version 2, this streamed property came to rest at a value that has been acknowledged.
    Rest(EntityId, u8),
    /// In version 2, an on-change property changed. The value is a [patch](super::apply_patch).
    Patch(Update<'a>),
    /// In version 2, an entity has a new parent, or none.
    Parent(EntityId, Option<EntityId>),
}

impl<'a> Record<'a> {
    /// Takes one from the front of `bytes`.
    pub fn decode(bytes: &mut &'a [u8]) -> Result<Self, DecodeError> {
        Ok(match bytes.byte()? {
            UPDATE => Self::Update(Update::decode(bytes)?),
            DESPAWN => Self::Despawn(bytes.entity()?),
            OWNER => Self::Owner(bytes.entity()?, bytes.client()?),
            op @ (REVOKE | GRANT) => {
                Self::Reset { update: Update::decode(bytes)?, is_held: op == GRANT }
            }
            REST => Self::Rest(bytes.entity()?, bytes.byte()?),
            PATCH => Self::Patch(Update::decode(bytes)?),
            PARENT => Self::Parent(bytes.entity()?, bytes.parent()?),
            CAUSE => Self::Cause {
                entity: bytes.entity()?,
                by: bytes.entity()?,
                step: bytes.varint()?,
                place: bytes.byte()?,
            },
            op @ SPAWN.. => {
                let kind = bytes.packed(op & MAX_KIND, MAX_KIND)?;
                let entity = bytes.entity()?;
                let owner = match (op & HAS_OWNER != 0).then(|| bytes.client()).transpose()? {
                    Some(ClientId::SERVER) => return Err(DecodeError::BadNumber),
                    owner => owner.unwrap_or(ClientId::SERVER),
                };
                let parent = (op & HAS_PARENT != 0).then(|| bytes.entity()).transpose()?;
                let len = bytes.varint()?;
                Self::Spawn { entity, kind, owner, parent, values: bytes.bytes(len)? }
            }
            op => return Err(DecodeError::UnknownType(op)),
        })
    }

    /// Appends it to `out`.
    pub fn encode(&self, out: &mut impl BufMut) {
        match *self {
            Self::Spawn { entity, kind, owner, parent, values } => {
                let has_owner = owner != ClientId::SERVER;
                let flags =
                    u8::from(has_owner) * HAS_OWNER + u8::from(parent.is_some()) * HAS_PARENT;
                out.put_u8(SPAWN | flags | packed_bits(kind as usize, MAX_KIND));
                put_excess(out, kind as usize, MAX_KIND);
                put_varint(out, entity.number());
                if has_owner {
                    put_varint(out, owner.number());
                }
                if let Some(parent) = parent {
                    put_varint(out, parent.number());
                }
                put_varint(out, values.len() as u64);
                out.put_slice(values);
            }
            Self::Despawn(entity) => {
                out.put_u8(DESPAWN);
                put_varint(out, entity.number());
            }
            Self::Owner(entity, owner) => {
                out.put_u8(OWNER);
                put_varint(out, entity.number());
                put_varint(out, owner.number());
            }
            Self::Cause { entity, by, step, place } => {
                out.put_u8(CAUSE);
                put_varint(out, entity.number());
                put_varint(out, by.number());
                put_varint(out, step);
                out.put_u8(place);
            }
            Self::Rest(entity, property) => {
                out.put_u8(REST);
                put_varint(out, entity.number());
                out.put_u8(property);
            }
            Self::Patch(update) => {
                out.put_u8(PATCH);
                update.encode(out);
            }
            Self::Parent(entity, parent) => {
                out.put_u8(PARENT);
                put_varint(out, entity.number());
                put_varint(out, parent.map_or(0, EntityId::number));
            }
            Self::Update(update) => {
                out.put_u8(UPDATE);
                update.encode(out);
            }
            Self::Reset { update, is_held } => {
                out.put_u8(if is_held { GRANT } else { REVOKE });
                update.encode(out);
            }
        }
    }
}
