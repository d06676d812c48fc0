//! What the server sends.

use super::clock::Clock;
use super::replica::{Cell, Replica};
use super::{Client, ClientEvent, ClientState, Session};
use crate::flow::weight;
use crate::info::Mode;
use crate::value::Blob;
use crate::wire::{Packet, Record, Update};
use crate::{
    Authority, Call, ClientId, DecodeError, DisconnectReason, EntityId, MAX_ENTITIES,
    MAX_VALUE_LEN, RequestError, RequestId,
};

/// The weight of the events that the game may leave unpolled: room for a join to the fullest scene.
const MAX_UNREAD: usize = 2 * MAX_ENTITIES;
const MAX_HISTORY_LEN: u128 = 256;

type Outcome = Result<(), DecodeError>;

impl Client {
    pub(super) fn receive(&mut self, bytes: &[u8]) -> Result<(), DisconnectReason> {
        match (Packet::decode(bytes)?, self.id()) {
            (Packet::Goodbye { code, text }, _) => {
                self.end(DisconnectReason::from_goodbye(code, text), false);
            }
            (Packet::Welcome { client, tick_interval, time }, None) => {
                self.on_welcome(client, tick_interval, time)?;
            }
            // These are unreliable, or can be, and so may overtake the welcome.
            (Packet::Stream { .. } | Packet::Called { .. } | Packet::Pong { .. }, None) => {
                return Ok(());
            }
            (_, None) => return Err(DecodeError::Unexpected.into()),
            (packet, Some(own)) => self.on_packet(own, packet)?,
        }
        self.deadline = self.now + self.config.idle_timeout;
        if self.unread > MAX_UNREAD { Err(DisconnectReason::Backlog) } else { Ok(()) }
    }

    fn on_welcome(&mut self, id: ClientId, tick_micros: u64, time: u64) -> Outcome {
        if id == ClientId::SERVER || tick_micros == 0 {
            return Err(DecodeError::BadNumber);
        }
        // Twice the delay, since an update may be as early as it may be late.
        let ticks = 2 * self.config.interpolation_delay.as_micros() / u128::from(tick_micros);
        let history_len = (ticks + 4).min(MAX_HISTORY_LEN) as usize;
        let clock = Clock::new(self.now, time);
        self.session = Some(Session { id, clock, tick_micros, history_len });
        self.state = ClientState::Connected;
        self.emit(ClientEvent::Connected(id), 1);
        Ok(())
    }

    fn on_packet(&mut self, own: ClientId, packet: Packet<'_>) -> Outcome {
        match packet {
            Packet::Stream { tick, mut updates } => {
                while !updates.is_empty() && self.unread <= MAX_UNREAD {
                    self.on_update(tick, Update::decode(&mut updates)?, false)?;
                }
            }
            Packet::Changes { tick, mut records } => {
                while !records.is_empty() && self.unread <= MAX_UNREAD {
                    self.on_record(own, tick, Record::decode(&mut records)?)?;
                }
            }
            Packet::Pong { number, time } => {
                let clock = self.session.as_mut().map(|session| &mut session.clock);
                if let Some(trip) = clock.and_then(|clock| clock.pong(self.now, number, time)) {
                    self.emit(ClientEvent::RoundTrip(trip), 1);
                }
            }
            Packet::Message { number, value } => {
                let message = self.schema.read_message(number, value)?;
                self.emit(ClientEvent::Message(message), weight(value.len()));
            }
            Packet::Called { entity, rpc, caller, arguments } => {
                self.on_call(entity, rpc, caller, None, arguments)?;
            }
            Packet::Request { request, entity, rpc, arguments } => {
                self.on_call(entity, rpc, ClientId::SERVER, Some(RequestId(request)), arguments)?;
            }
            Packet::Reply { request, value } => self.on_answer(request, Ok(value))?,
            Packet::Failure { request, code, text } => {
                self.on_answer(request, Err(RequestError::from_failure(code, text)))?;
            }
            _ => return Err(DecodeError::Unexpected),
        }
        Ok(())
    }

    fn on_record(&mut self, own: ClientId, tick: u64, record: Record<'_>) -> Outcome {
        match record {
            Record::Spawn { entity, kind, owner, parent, values } => {
                if self.entities.len() >= MAX_ENTITIES || values.len() > MAX_VALUE_LEN {
                    return Err(DecodeError::TooLarge);
                } else if self.entities.contains_key(&entity) {
                    return Err(DecodeError::Unexpected);
                }
                let kind = self.schema.kind_at(kind)?;
                let cells = kind.info.split(values, |info, value| {
                    let is_held = owner == own && info.authority == Authority::Owner;
                    Cell { value, tick, is_held, ..Cell::default() }
                })?;
                if let Some(parent) = parent {
                    self.known(parent)?.children += 1;
                }
                let replica = Replica { kind, owner, parent, children: 0, cells };
                self.emit(ClientEvent::Spawned(replica.snapshot(entity)), weight(values.len()));
                self.entities.insert(entity, replica);
            }
            Record::Despawn(entity) => {
                let replica = self.known(entity)?;
                if replica.children > 0 {
                    return Err(DecodeError::Unexpected);
                }
                let snapshot = replica.snapshot(entity);
                if let Some(parent) = snapshot.parent {
                    self.known(parent)?.children -= 1;
                }
                self.entities.remove(&entity);
                while let Some(&key) = self.moving.range((entity, 0)..=(entity, u8::MAX)).next() {
                    self.moving.remove(&key);
                }
                let weight = weight(snapshot.values.len());
                self.emit(ClientEvent::Despawned(snapshot), weight);
            }
            Record::Owner(entity, owner) => {
                self.known(entity)?.owner = owner;
                self.emit(ClientEvent::OwnerChanged { entity, owner }, 1);
            }
            Record::Update(update) => self.on_update(tick, update, true)?,
            Record::Reset { update, is_held } => self.on_reset(tick, update, is_held)?,
        }
        Ok(())
    }

    fn on_update(&mut self, tick: u64, update: Update<'_>, is_reliable: bool) -> Outcome {
        let Update { entity, property, note, value } = update;
        let Some(replica) = self.entities.get_mut(&entity) else {
            // A datagram may overtake its spawn or trail its despawn. The last value comes reliably.
            return if is_reliable { Err(DecodeError::Unexpected) } else { Ok(()) };
        };
        let info = replica.kind.info.property(property)?;
        if info.mode == Mode::Spawn || (info.mode == Mode::OnChange && !is_reliable) {
            return Err(DecodeError::Unexpected);
        }
        info.shape.check(value)?;
        let cell = &mut replica.cells[usize::from(property)];
        if cell.is_held {
            return Ok(());
        }
        let is_newest = tick > cell.tick || (tick == cell.tick && is_reliable);
        if let Some(session) = self.session.as_ref().filter(|_| info.mode == Mode::Stream)
            && (is_newest || tick < cell.tick)
        {
            let current = (cell.tick, &cell.value);
            cell.history.add(current, (tick, value), !is_reliable, session.history_len);
        }
        if is_newest {
            cell.tick = tick;
            cell.inputs.confirm(note);
            if *cell.value != *value {
                let change = replica.replace(entity, property, value);
                self.emit(ClientEvent::Changed(change), weight(value.len()));
            }
        }
        Ok(())
    }

    fn on_reset(&mut self, tick: u64, update: Update<'_>, is_held: bool) -> Outcome {
        let Update { entity, property, note: epoch, value } = update;
        let replica = self.known(entity)?;
        let info = replica.kind.info.property(property)?;
        if info.mode == Mode::Spawn || (is_held && info.input.is_some()) {
            return Err(DecodeError::Unexpected);
        }
        let change = replica.replace(entity, property, info.shape.check(value)?);
        let cell = &mut replica.cells[usize::from(property)];
        let was_held = cell.is_held;
        *cell = Cell { value: change.value.clone(), tick, is_held, epoch, ..Cell::default() };
        let event = match (was_held, is_held) {
            (false, true) => ClientEvent::Granted(change),
            (true, false) => ClientEvent::Revoked(change),
            _ if change.value == change.previous => return Ok(()),
            (true, true) => ClientEvent::Corrected(change),
            (false, false) => ClientEvent::Changed(change),
        };
        self.emit(event, weight(value.len()));
        Ok(())
    }

    fn on_call(
        &mut self,
        entity: EntityId,
        number: u8,
        caller: ClientId,
        request: Option<RequestId>,
        arguments: &[u8],
    ) -> Outcome {
        // An unreliable call may overtake its spawn or trail its despawn.
        let Some(replica) = self.entities.get(&entity) else { return Ok(()) };
        let rpc = replica.kind.info.rpc(number)?;
        if rpc.reply.is_some() != request.is_some() {
            return Err(DecodeError::Unexpected);
        }
        let weight = weight(arguments.len());
        let arguments = Blob::from_slice(rpc.arguments.check(arguments)?);
        self.emit(ClientEvent::Call(Call { entity, caller, rpc, arguments, request }), weight);
        Ok(())
    }

    fn on_answer(&mut self, request: u64, result: Result<&[u8], RequestError>) -> Outcome {
        let weight = weight(result.as_ref().map_or(0, |value| value.len()));
        if let Some(reply) = self.requests.answer(ClientId::SERVER, request, result)? {
            self.emit(ClientEvent::Reply(reply), weight);
        }
        Ok(())
    }

    fn known(&mut self, entity: EntityId) -> Result<&mut Replica, DecodeError> {
        self.entities.get_mut(&entity).ok_or(DecodeError::Unexpected)
    }
}
