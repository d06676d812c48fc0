//! What the server sends.
//!
//! Its numbers are [translated](super::translation) first, and what the client's schema lacks is
//! passed over. An entity of such a kind is still remembered, since records and children may name it.

use core::mem;

use super::replica::{Cell, Replica};
use super::{Client, ClientEvent};
use crate::data::Answer;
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

type Outcome = Result<(), DecodeError>;

impl Client {
    pub(super) fn receive(&mut self, bytes: &[u8]) -> Result<(), DisconnectReason> {
        match (Packet::decode(bytes)?, self.id()) {
            (Packet::Goodbye { code, text }, _) => {
                self.end(DisconnectReason::from_goodbye(code, text), false);
                return Ok(());
            }
            (packet, None) => return self.before_welcome(packet),
            (packet, Some(_)) => self.on_packet(packet)?,
        }
        self.deadline = self.now + self.config.idle_timeout;
        if self.unread > MAX_UNREAD { Err(DisconnectReason::Backlog) } else { Ok(()) }
    }

    fn on_packet(&mut self, packet: Packet<'_>) -> Outcome {
        match packet {
            Packet::Stream { tick, mut updates } => {
                while !updates.is_empty() && self.unread <= MAX_UNREAD {
                    self.on_update(tick, Update::decode(&mut updates)?, false)?;
                }
            }
            Packet::Changes { tick, mut records } => {
                while !records.is_empty() && self.unread <= MAX_UNREAD {
                    self.on_record(tick, Record::decode(&mut records)?)?;
                }
            }
            Packet::Pong { number, time } => {
                let clock = self.session.as_mut().map(|session| &mut session.clock);
                if let Some(trip) = clock.and_then(|clock| clock.pong(self.now, number, time)) {
                    self.emit(ClientEvent::RoundTrip(trip), 1);
                }
            }
            Packet::Message { number, value } => {
                if let Some(number) = self.translation.messages.ours(number)? {
                    let message = self.schema.read_message(number, value)?;
                    self.emit(ClientEvent::Message(message), weight(value.len()));
                }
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

    fn on_record(&mut self, tick: u64, record: Record<'_>) -> Outcome {
        match record {
            Record::Spawn { entity, kind, owner, parent, values } => {
                self.on_spawn(tick, entity, kind, owner, parent, values)
            }
            Record::Despawn(entity) if self.foreign.remove(&entity).is_some() => Ok(()),
            Record::Owner(entity, _)
            | Record::Update(Update { entity, .. })
            | Record::Reset { update: Update { entity, .. }, .. }
                if self.foreign.contains_key(&entity) =>
            {
                Ok(())
            }
            Record::Despawn(entity) => self.on_despawn(entity),
            Record::Owner(entity, owner) => self.on_owner(entity, owner),
            Record::Update(update) => self.on_update(tick, update, true),
            Record::Reset { update, is_held } => self.on_reset(tick, update, is_held),
        }
    }

    fn on_spawn(
        &mut self,
        tick: u64,
        entity: EntityId,
        kind: u32,
        owner: ClientId,
        parent: Option<EntityId>,
        values: &[u8],
    ) -> Outcome {
        if self.entities.len() + self.foreign.len() >= MAX_ENTITIES || values.len() > MAX_VALUE_LEN
        {
            return Err(DecodeError::TooLarge);
        } else if self.entities.contains_key(&entity) || self.foreign.contains_key(&entity) {
            return Err(DecodeError::Unexpected);
        }
        let parent = parent.and_then(|id| self.foreign.get(&id).copied().unwrap_or(Some(id)));
        let Some(shared) = self.translation.their_kind(kind)?.cloned() else {
            self.foreign.insert(entity, parent);
            return Ok(());
        };
        let values = shared.values_for_us(values)?;
        let is_own = Some(owner) == self.id();
        let cells = shared.ours.split(&values, |property, value| {
            let is_held = is_own && property.authority == Authority::Owner;
            Cell { value: Blob::from_slice(value), tick, is_held, ..Cell::default() }
        })?;
        if let Some(parent) = parent {
            self.known(parent)?.children += 1;
        }
        let replica = Replica { shared, owner, parent, children: 0, cells };
        self.emit(ClientEvent::Spawned(replica.snapshot(entity)), weight(values.len()));
        self.entities.insert(entity, replica);
        Ok(())
    }

    fn on_despawn(&mut self, entity: EntityId) -> Outcome {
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
        // The id may come back as another kind, and these are numbered by this one.
        self.unsent.retain(|unsent| unsent.property.0 != entity);
        let weight = weight(snapshot.values.len());
        self.emit(ClientEvent::Despawned(snapshot), weight);
        Ok(())
    }

    fn on_owner(&mut self, entity: EntityId, owner: ClientId) -> Outcome {
        let is_own = Some(owner) == self.id();
        let replica = self.known(entity)?;
        replica.owner = owner;
        let shared = replica.shared.clone();
        self.emit(ClientEvent::OwnerChanged { entity, owner }, 1);

        // The server cannot grant or revoke a property that it lacks.
        for (property, index) in shared.ours.properties().zip(0..=u8::MAX) {
            if property.authority != Authority::Owner || shared.properties.theirs(index).is_some() {
                continue;
            }
            let replica = self.known(entity)?;
            let cell = &mut replica.cells[usize::from(index)];
            if mem::replace(&mut cell.is_held, is_own) != is_own {
                let value = cell.value.clone();
                let change = replica.replace(entity, index, &value);
                let event = if is_own { ClientEvent::Granted } else { ClientEvent::Revoked };
                self.emit(event(change), weight(value.len()));
            }
        }
        Ok(())
    }

    fn on_update(&mut self, tick: u64, update: Update<'_>, is_reliable: bool) -> Outcome {
        let Update { entity, property, note, value } = update;
        let Some(replica) = self.entities.get_mut(&entity) else {
            // A datagram may overtake its spawn or trail its despawn. The last value comes reliably.
            return if is_reliable { Err(DecodeError::Unexpected) } else { Ok(()) };
        };
        let Some(property) = replica.shared.properties.ours(property)? else { return Ok(()) };
        let info = replica.shared.ours.property(property);
        if info.mode == Mode::Spawn || (info.mode == Mode::OnChange && !is_reliable) {
            return Err(DecodeError::Unexpected);
        }
        info.format.check(value)?;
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
        let Some(property) = replica.shared.properties.ours(property)? else { return Ok(()) };
        let info = replica.kind().property(property);
        if info.mode == Mode::Spawn || (is_held && info.input.is_some()) {
            return Err(DecodeError::Unexpected);
        }
        info.format.check(value)?;
        let change = replica.replace(entity, property, value);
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
        let shared = self.entities.get(&entity).map(|replica| &replica.shared);
        let number = shared.map(|shared| shared.rpcs.ours(number)).transpose()?.flatten();
        let (Some(shared), Some(number)) = (shared, number) else {
            if let Some(RequestId(request)) = request {
                // With no room for the refusal, the request times out.
                _ = self.send_answer(Answer { request, result: Err(RequestError::Refused) });
            }
            return Ok(());
        };
        let rpc = shared.ours.rpcs[usize::from(number)].clone();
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
