//! Whole messages.

use alloc::format;
use alloc::string::{String, ToString};

use bytes::BufMut;

use super::primitives::{Take, put_varint};
use super::time::take_time;
use super::{MAX_ROOM_LEN, MAX_TEXT_LEN, TIME_UNIT_MICROS, Token, shorten};
use crate::schema::{MAX_SCHEMA_LEN, SchemaError};
use crate::{ClientId, DecodeError, DisconnectReason, EntityId, RequestError};

const HELLO: u8 = 0x01;
const WELCOME: u8 = 0x02;
const GOODBYE: u8 = 0x03;
const PING: u8 = 0x04;
const PONG: u8 = 0x05;
const MESSAGE: u8 = 0x06;
const STREAM: u8 = 0x07;
const CHANGES: u8 = 0x08;
const OWNER_STREAM: u8 = 0x09;
const OWNER_CHANGES: u8 = 0x0a;
const SPAWN: u8 = 0x0b;
const DESPAWN: u8 = 0x0c;
const REQUEST: u8 = 0x0d;
const REPLY: u8 = 0x0e;
const FAILURE: u8 = 0x0f;
const SCHEMA: u8 = 0x11;
const SCHEMA_WANTED: u8 = 0x12;
const STEPS: u8 = 0x14;
const INPUTS: u8 = 0x15;
const PACE: u8 = 0x16;
const TELEPORTED: u8 = 0x17;
const PACKED: u8 = 0x18;
const OWNER_PACKED: u8 = 0x19;
const ACK: u8 = 0x1a;
const OWNER_PATCHES: u8 = 0x1b;
const REPORT: u8 = 0x28;
const RECENT: u8 = 0x29;
const TICKET: u8 = 0x20;
const TICKET_TAKEN: u8 = 0x21;
const RESUME: u8 = 0x22;
const CAUGHT_UP: u8 = 0x23;
const CALL: u8 = 0x40;
const CALL_TO: u8 = 0x80;
const CALLED: u8 = 0xc0;
/// The bits of a call's first byte that number its RPC.
const RPC: u8 = 0x3f;

/// One message, in either direction. Its fields are named as in `docs/scene-wire.md`.
///
/// `updates` are [`Update`](super::Update)s and `records` are [`Record`](super::Record)s, back to
/// back and not yet checked. Times are in microseconds. An `rpc` is below 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the page on the format describes the fields")]
pub enum Packet<'a> {
    /// A client's first message.
    Hello { version: u8, schema: u64, credentials: &'a [u8] },
    /// The server accepts the client.
    Welcome { client: ClientId, tick_interval: u64, time: u64 },
    /// Either side's last message.
    Goodbye { code: u8, text: &'a str },
    /// A client asks for the time.
    Ping { number: u8 },
    /// The server tells the time.
    Pong { number: u8, time: u64 },
    /// One of the game's own messages.
    Message { number: u32, value: &'a [u8] },
    /// The server's streamed properties.
    Stream { tick: u64, updates: &'a [u8] },
    /// The server's reliable changes to the scene.
    Changes { tick: u64, records: &'a [u8] },
    /// A client's streamed properties and inputs.
    OwnerStream { stamp: u16, updates: &'a [u8] },
    /// A client's reliable writes.
    OwnerChanges { stamp: u64, updates: &'a [u8] },
    /// A client asks for an entity.
    Spawn { request: u64, kind: u32, parent: Option<EntityId>, values: &'a [u8] },
    /// A client removes an entity.
    Despawn { entity: EntityId },
    /// An RPC that wants a reply.
    Request { request: u64, entity: EntityId, rpc: u8, arguments: &'a [u8] },
    /// A request's value.
    Reply { request: u64, value: &'a [u8] },
    /// A request has no value.
    Failure { request: u64, code: u8, text: &'a str },
    /// A client's RPC, for all that its declaration names or for one of them.
    Call { entity: EntityId, rpc: u8, to: Option<ClientId>, arguments: &'a [u8] },
    /// An RPC that the server makes or relays.
    Called { entity: EntityId, rpc: u8, caller: ClientId, arguments: &'a [u8] },
    /// In version 2, the full text of its sender's schema.
    Schema { text: &'a str },
    /// In version 2, the server does not know the hash in a hello, and asks for the text.
    SchemaWanted,
    /// In version 2, how the server's game steps.
    Steps { interval: u64, step: u64, time: u64, patience: u64 },
    /// In version 2, a client's latest [`PacedInput`](super::PacedInput)s.
    Inputs { entity: EntityId, property: u8, epoch: u64, step: u64, view: u64, inputs: &'a [u8] },
    /// In version 2, how long before its step an input came.
    Pace { step: u64, early: i64 },
    /// In version 2, a streamed property went to a new value at once.
    Teleported { entity: EntityId, property: u8, time: u64 },
    /// In version 2, the server's streamed properties, for an [`Unpacker`](super::Unpacker).
    Packed { tick: u64, bits: &'a [u8] },
    /// In version 2, a client's streamed properties, for an [`Unpacker`](super::Unpacker).
    OwnerPacked { stamp: u64, time: u64, bits: &'a [u8] },
    /// In version 2, the packed datagrams and the spawns that either side has read.
    Ack { tick: u16, spawns: u64, parts: &'a [u8] },
    /// In version 2, a client's reliable writes, each as a [patch](super::apply_patch).
    OwnerPatches { stamp: u64, updates: &'a [u8] },
    /// In version 2, copies of the server's latest `Changes`, each behind its length.
    Recent { first: u64, messages: &'a [u8] },
    /// In version 2, a client's own [`Stats`](crate::Stats). `loss` is in percent.
    Report {
        round_trip: u64,
        jitter: u64,
        view_delay: u64,
        input_delay: u64,
        mispredictions: u64,
        loss: u8,
    },
    /// In version 2, the server offers the means to resume the session.
    Ticket { grace: u64, token: Token, room: &'a str },
    /// In version 2, the client has that ticket, and will come back if the connection breaks.
    TicketTaken,
    /// In version 2, the first message of a client that comes back.
    Resume { version: u8, schema: u64, token: Token, room: &'a str },
    /// In version 2, a client that came back has been sent every entity that it sees.
    CaughtUp,
}

impl<'a> Packet<'a> {
    /// Reads one whole message.
    #[inline]
    pub fn decode(mut bytes: &'a [u8]) -> Result<Self, DecodeError> {
        let b = &mut bytes;
        let tag = b.byte()?;
        let packet = match tag {
            HELLO => {
                let (version, schema) = (b.byte()?, u64::from_le_bytes(b.array()?));
                Self::Hello { version, schema, credentials: b.rest() }
            }
            WELCOME => {
                Self::Welcome { client: b.client()?, tick_interval: b.varint()?, time: b.varint()? }
            }
            GOODBYE => Self::Goodbye { code: b.byte()?, text: text(b.rest(), MAX_TEXT_LEN)? },
            PING => Self::Ping { number: b.byte()? },
            PONG => Self::Pong { number: b.byte()?, time: b.varint()? },
            MESSAGE => Self::Message { number: b.varint()?, value: b.rest() },
            STREAM => Self::Stream { tick: b.varint()?, updates: b.rest() },
            CHANGES => Self::Changes { tick: b.varint()?, records: b.rest() },
            OWNER_STREAM => {
                Self::OwnerStream { stamp: u16::from_le_bytes(b.array()?), updates: b.rest() }
            }
            OWNER_CHANGES => Self::OwnerChanges { stamp: b.varint()?, updates: b.rest() },
            SPAWN => {
                let request = b.varint()?;
                let kind = b.varint()?;
                let parent = b.parent()?;
                Self::Spawn { request, kind, parent, values: b.rest() }
            }
            DESPAWN => Self::Despawn { entity: b.entity()? },
            REQUEST => {
                let request = b.varint()?;
                let entity = b.entity()?;
                let rpc = b.byte()?;
                if rpc > RPC {
                    return Err(DecodeError::BadNumber);
                }
                Self::Request { request, entity, rpc, arguments: b.rest() }
            }
            REPLY => Self::Reply { request: b.varint()?, value: b.rest() },
            FAILURE => Self::Failure {
                request: b.varint()?,
                code: b.byte()?,
                text: text(b.rest(), MAX_TEXT_LEN)?,
            },
            SCHEMA => Self::Schema { text: text(b.rest(), MAX_SCHEMA_LEN)? },
            SCHEMA_WANTED => Self::SchemaWanted,
            STEPS => Self::Steps {
                interval: b.varint()?,
                step: b.varint()?,
                time: b.varint()?,
                patience: b.varint()?,
            },
            INPUTS => Self::Inputs {
                entity: b.entity()?,
                property: b.varint()?,
                epoch: b.varint()?,
                step: b.varint()?,
                view: take_time(b)?,
                inputs: b.rest(),
            },
            PACE => {
                let (step, zigzag) = (b.varint()?, b.varint::<u64>()?);
                Self::Pace {
                    step,
                    early: (zigzag >> 1).cast_signed() ^ -(zigzag.cast_signed() & 1),
                }
            }
            TELEPORTED => {
                Self::Teleported { entity: b.entity()?, property: b.varint()?, time: take_time(b)? }
            }
            PACKED => Self::Packed { tick: b.varint()?, bits: b.rest() },
            OWNER_PACKED => {
                Self::OwnerPacked { stamp: b.varint()?, time: take_time(b)?, bits: b.rest() }
            }
            ACK => {
                let tick = u16::from_le_bytes(b.array()?);
                Self::Ack { tick, spawns: b.varint()?, parts: b.rest() }
            }
            OWNER_PATCHES => Self::OwnerPatches { stamp: b.varint()?, updates: b.rest() },
            RECENT => Self::Recent { first: b.varint()?, messages: b.rest() },
            REPORT => Self::Report {
                round_trip: take_time(b)?,
                jitter: take_time(b)?,
                view_delay: take_time(b)?,
                input_delay: take_time(b)?,
                mispredictions: b.varint()?,
                loss: b.byte()?,
            },
            TICKET => Self::Ticket {
                grace: b.varint()?,
                token: b.array()?,
                room: text(b.rest(), MAX_ROOM_LEN)?,
            },
            TICKET_TAKEN => Self::TicketTaken,
            RESUME => Self::Resume {
                version: b.byte()?,
                schema: u64::from_le_bytes(b.array()?),
                token: b.array()?,
                room: text(b.rest(), MAX_ROOM_LEN)?,
            },
            CAUGHT_UP => Self::CaughtUp,
            CALL..CALL_TO => {
                let entity = b.wide_entity()?;
                Self::Call { entity, rpc: tag & RPC, to: None, arguments: b.rest() }
            }
            CALL_TO..CALLED => {
                let (entity, to) = (b.entity()?, Some(b.client()?));
                Self::Call { entity, rpc: tag & RPC, to, arguments: b.rest() }
            }
            CALLED.. => {
                let entity = b.wide_entity()?;
                let caller = ClientId::new(u16::from_le_bytes(b.array()?));
                Self::Called { entity, rpc: tag & RPC, caller, arguments: b.rest() }
            }
            _ => return Err(DecodeError::UnknownType(tag)),
        };
        if bytes.is_empty() { Ok(packet) } else { Err(DecodeError::TrailingBytes) }
    }

    /// Appends it to `out`.
    pub fn encode(&self, out: &mut impl BufMut) {
        let mut start = |tag: u8, varints: &[u64]| {
            out.put_u8(tag);
            varints.iter().for_each(|&number| put_varint(out, number));
        };
        let id = |entity: EntityId| u64::from(entity.number());
        let units = |micros: u64| micros / TIME_UNIT_MICROS;
        let rest: &[u8] = match *self {
            Self::Hello { version, schema, credentials } => {
                out.put_slice(&[HELLO, version]);
                out.put_u64_le(schema);
                credentials
            }
            Self::Welcome { client, tick_interval, time } => {
                return start(WELCOME, &[client.number().into(), tick_interval, time]);
            }
            Self::Goodbye { code, text } => {
                out.put_slice(&[GOODBYE, code]);
                text.as_bytes()
            }
            Self::Ping { number } => return out.put_slice(&[PING, number]),
            Self::Pong { number, time } => {
                out.put_slice(&[PONG, number]);
                return put_varint(out, time);
            }
            Self::Message { number, value } => {
                start(MESSAGE, &[number.into()]);
                value
            }
            Self::Stream { tick, updates } => {
                start(STREAM, &[tick]);
                updates
            }
            Self::Changes { tick, records } => {
                start(CHANGES, &[tick]);
                records
            }
            Self::OwnerStream { stamp, updates } => {
                out.put_u8(OWNER_STREAM);
                out.put_u16_le(stamp);
                updates
            }
            Self::OwnerChanges { stamp, updates } => {
                start(OWNER_CHANGES, &[stamp]);
                updates
            }
            Self::Spawn { request, kind, parent, values } => {
                start(SPAWN, &[request, kind.into(), parent.map_or(0, id)]);
                values
            }
            Self::Despawn { entity } => return start(DESPAWN, &[id(entity)]),
            Self::Request { request, entity, rpc, arguments } => {
                start(REQUEST, &[request, id(entity)]);
                out.put_u8(rpc & RPC);
                arguments
            }
            Self::Reply { request, value } => {
                start(REPLY, &[request]);
                value
            }
            Self::Failure { request, code, text } => {
                start(FAILURE, &[request]);
                out.put_u8(code);
                text.as_bytes()
            }
            Self::Call { entity, rpc, to: None, arguments } => {
                out.put_u8(CALL | rpc & RPC);
                out.put_uint_le(id(entity), 3);
                arguments
            }
            Self::Call { entity, rpc, to: Some(to), arguments } => {
                start(CALL_TO | rpc & RPC, &[id(entity), to.number().into()]);
                arguments
            }
            Self::Called { entity, rpc, caller, arguments } => {
                out.put_u8(CALLED | rpc & RPC);
                out.put_uint_le(id(entity), 3);
                out.put_u16_le(caller.number());
                arguments
            }
            Self::Schema { text } => {
                out.put_u8(SCHEMA);
                text.as_bytes()
            }
            Self::SchemaWanted => return out.put_u8(SCHEMA_WANTED),
            Self::Ticket { grace, token, room } => {
                start(TICKET, &[grace]);
                out.put_slice(&token);
                room.as_bytes()
            }
            Self::TicketTaken => return out.put_u8(TICKET_TAKEN),
            Self::Resume { version, schema, token, room } => {
                out.put_slice(&[RESUME, version]);
                out.put_u64_le(schema);
                out.put_slice(&token);
                room.as_bytes()
            }
            Self::CaughtUp => return out.put_u8(CAUGHT_UP),
            Self::Steps { interval, step, time, patience } => {
                return start(STEPS, &[interval, step, time, patience]);
            }
            Self::Inputs { entity, property, epoch, step, view, inputs } => {
                start(INPUTS, &[id(entity), property.into(), epoch, step, units(view)]);
                inputs
            }
            Self::Recent { first, messages } => {
                start(RECENT, &[first]);
                messages
            }
            Self::Pace { step, early } => {
                return start(PACE, &[step, (early << 1 ^ early >> 63).cast_unsigned()]);
            }
            Self::Teleported { entity, property, time } => {
                return start(TELEPORTED, &[id(entity), property.into(), units(time)]);
            }
            Self::Packed { tick, bits } => {
                start(PACKED, &[tick]);
                bits
            }
            Self::OwnerPacked { stamp, time, bits } => {
                start(OWNER_PACKED, &[stamp, units(time)]);
                bits
            }
            Self::Ack { tick, spawns, parts } => {
                out.put_u8(ACK);
                out.put_u16_le(tick);
                put_varint(out, spawns);
                parts
            }
            Self::OwnerPatches { stamp, updates } => {
                start(OWNER_PATCHES, &[stamp]);
                updates
            }
            Self::Report { round_trip, jitter, view_delay, input_delay, mispredictions, loss } => {
                let [a, b, c, d] = [round_trip, jitter, view_delay, input_delay].map(units);
                start(REPORT, &[a, b, c, d, mispredictions]);
                return out.put_u8(loss);
            }
        };
        out.put_slice(rest);
    }

    /// The goodbye that tells the other side of `reason`. A dead transport needs none.
    pub fn goodbye(reason: &'a DisconnectReason) -> Option<Self> {
        let (code, text) = match reason {
            DisconnectReason::Left => (0, ""),
            DisconnectReason::Kicked(text) => (1, text.as_str()),
            DisconnectReason::ShutDown => (2, ""),
            DisconnectReason::ServerFull => (3, ""),
            DisconnectReason::WrongVersion => (4, ""),
            DisconnectReason::WrongSchema => (5, ""),
            DisconnectReason::IncompatibleSchema(text) => (5, text.as_str()),
            DisconnectReason::HandshakeTimeout => (6, ""),
            DisconnectReason::IdleTimeout => (7, ""),
            DisconnectReason::Backlog => (8, ""),
            DisconnectReason::Flooding => (9, ""),
            DisconnectReason::Protocol(text) => (10, text.as_str()),
            DisconnectReason::Restarting => (11, ""),
            DisconnectReason::NotResumable => (12, ""),
            DisconnectReason::Transport(_) => return None,
        };
        Some(Self::Goodbye { code, text })
    }

    pub(crate) fn answer(request: u64, result: Result<&'a [u8], &'a RequestError>) -> Self {
        let (code, text) = match result {
            Ok(value) => return Self::Reply { request, value },
            Err(RequestError::Failed(text)) => (0, text.as_str()),
            Err(RequestError::UnknownEntity) => (1, ""),
            Err(_) => (2, ""),
        };
        Self::Failure { request, code, text }
    }
}

impl DisconnectReason {
    /// What a [`Packet::Goodbye`] says.
    pub fn from_goodbye(code: u8, text: &str) -> Self {
        match code {
            0 => Self::Left,
            1 => Self::Kicked(text.into()),
            2 => Self::ShutDown,
            3 => Self::ServerFull,
            4 => Self::WrongVersion,
            5 if text.is_empty() => Self::WrongSchema,
            5 => Self::IncompatibleSchema(text.into()),
            6 => Self::HandshakeTimeout,
            7 => Self::IdleTimeout,
            8 => Self::Backlog,
            9 => Self::Flooding,
            10 => Self::Protocol(text.into()),
            11 => Self::Restarting,
            12 => Self::NotResumable,
            _ => Self::Protocol(format!("goodbye with the unknown code {code}")),
        }
    }

    pub(crate) fn bad_schema(error: SchemaError) -> Self {
        Self::Protocol(shorten(&format!("bad schema: {error}")).into())
    }

    pub(crate) fn incompatible(difference: String) -> Self {
        Self::IncompatibleSchema(shorten(&difference).into())
    }
}

impl From<DecodeError> for DisconnectReason {
    fn from(error: DecodeError) -> Self {
        Self::Protocol(error.to_string())
    }
}

impl RequestError {
    pub(crate) fn from_failure(code: u8, text: &str) -> Self {
        match code {
            0 => Self::Failed(text.into()),
            1 => Self::UnknownEntity,
            _ => Self::Refused,
        }
    }
}

fn text(bytes: &[u8], max_len: usize) -> Result<&str, DecodeError> {
    if bytes.len() > max_len {
        return Err(DecodeError::TooLarge);
    }
    str::from_utf8(bytes).map_err(|_| DecodeError::BadValue)
}
