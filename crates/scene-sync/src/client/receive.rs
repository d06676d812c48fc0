//! What the server sends.
//!
//! Its numbers are [translated](super::translation) first, and what the client's schema lacks is
//! passed over. An entity of such a kind is still remembered, since records and children may name it.

use core::time::Duration;
use core::{iter, mem};

use tickwire_core::Instant;

use super::pacer::Pacer;
use super::replica::{Cell, Replica};
use super::updates::Origin;
use super::{Client, ClientEvent};
use crate::data::Answer;
use crate::flow::weight;
use crate::info::Mode;
use crate::value::Blob;
use crate::wire::{Packet, Record, Update, take_prefix};
use crate::{
    Authority, Call, ClientId, DecodeError, DisconnectReason, EntityId, MAX_ENTITIES,
    MAX_VALUE_LEN, Message, RequestError, RequestId,
};

/// The weight of the events that the game may leave unpolled: room for a join to the fullest scene.
const MAX_UNREAD: usize = 2 * MAX_ENTITIES;

type Outcome = Result<(), DecodeError>;

impl Client {
    pub(super) fn receive(&mut self, mut bytes: &[u8]) -> Result<(), DisconnectReason> {
        let at = if self.is_timed() { take_prefix(&mut bytes)? } else { None };
        match (Packet::decode(bytes)?, self.id()) {
            (Packet::Goodbye { code, text }, _) => {
                self.end(DisconnectReason::from_goodbye(code, text), false);
                return Ok(());
            }
            (packet, None) => return self.before_welcome(packet),
            (packet, Some(_)) => {
                self.reading_at = at;
                let outcome = self.on_packet(packet, at);
                self.reading_at = None;
                outcome?;
            }
        }
        if let Some(session) = &mut self.session {
            session.timeline.end_packet(self.now);
        }
        self.deadline = self.now + self.config.idle_timeout;
        if self.unread > MAX_UNREAD { Err(DisconnectReason::Backlog) } else { Ok(()) }
    }

    fn on_packet(&mut self, packet: Packet<'_>, at: Option<Instant>) -> Outcome {
        match packet {
            Packet::Stream { tick, mut updates } => {
                self.start_reading_values();
                while !updates.is_empty() && self.unread <= MAX_UNREAD {
                    let len = updates.len();
                    let update = Update::decode(&mut updates)?;
                    let bits = 8 * (len - updates.len());
                    self.on_update(update, Origin { tick, made_at: at, is_reliable: false, bits })?;
                }
            }
            Packet::Packed { tick, bits } if self.is_timed() => self.on_packed(tick, bits)?,
            Packet::Ack { tick, spawns, parts } if self.is_timed() => {
                self.streams.channel.on_ack(self.stamp, tick, spawns, parts)?;
            }
            Packet::Changes { tick, records } => {
                if self.batches.arrive() {
                    self.on_changes(tick, at, records)?;
                }
            }
            Packet::Recent { first, messages } if self.is_timed() => {
                self.on_recent(first, messages)?
            }
            Packet::Pong { number, time } => self.on_pong(number, Instant::from_micros(time)),
            Packet::Steps { interval, step, time, patience } if self.is_timed() => {
                let [interval, patience] = [interval, patience].map(Duration::from_micros);
                self.on_steps(Pacer::new(interval, step, Instant::from_micros(time), patience))?;
            }
            Packet::Pace { step, early } if self.is_timed() => self.on_pace(step, early),
            Packet::Teleported { entity, property, time } if self.is_timed() => {
                self.on_teleported(entity, property, Instant::from_micros(time))?;
            }
            Packet::Ticket { grace, token, room } if self.is_timed() => {
                self.on_ticket(grace, token, room);
            }
            Packet::CaughtUp => self.on_caught_up()?,
            Packet::Message { number, value } => {
                if let Some(number) = self.translation.messages.ours(number)? {
                    let message = Message::read(&self.schema, number, value)?;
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

    pub(super) fn on_changes(
        &mut self,
        tick: u64,
        at: Option<Instant>,
        mut records: &[u8],
    ) -> Outcome {
        self.start_reading_values();
        while !records.is_empty() && self.unread <= MAX_UNREAD {
            let len = records.len();
            let record = Record::decode(&mut records)?;
            let bits = 8 * (len - records.len());
            self.on_record(record, Origin { tick, made_at: at, is_reliable: true, bits })?;
            if self.is_timed() {
                self.streams.unpacker.follow(tick, &record)?;
            }
        }
        Ok(())
    }

    fn on_record(&mut self, record: Record<'_>, origin: Origin) -> Outcome {
        let made_at = self.time_of(origin);
        self.reading_at = Some(made_at);
        match record {
            Record::Cause { entity, by, step, place } if self.is_timed() => {
                self.predictions.next_cause = Some((entity, (by, step, place)));
                Ok(())
            }
            Record::Rest(..) | Record::Patch(_) | Record::Parent(..) if !self.is_timed() => {
                Err(DecodeError::Unexpected)
            }
            Record::Cause { .. } => Err(DecodeError::Unexpected),
            Record::Parent(entity, parent) => self.on_parent(entity, parent),
            Record::Spawn { entity, kind, owner, parent, values } => {
                self.on_spawn(origin, entity, kind, owner, parent, values)
            }
            Record::Despawn(entity) if self.foreign.remove(&entity).is_some() => Ok(()),
            Record::Owner(entity, _)
            | Record::Rest(entity, _)
            | Record::Update(Update { entity, .. })
            | Record::Patch(Update { entity, .. })
            | Record::Reset { update: Update { entity, .. }, .. }
                if self.foreign.contains_key(&entity) =>
            {
                Ok(())
            }
            Record::Despawn(entity) => self.on_despawn(entity, made_at),
            Record::Owner(entity, owner) => self.on_owner(entity, owner),
            Record::Update(update) => self.on_update(update, origin),
            Record::Rest(entity, property) => self.on_rest(entity, property, origin),
            Record::Patch(patch) => self.on_patch(patch, origin),
            Record::Reset { update, is_held } => self.on_reset(origin, update, is_held),
        }
    }

    fn on_spawn(
        &mut self,
        origin: Origin,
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
        let parent = self.nearest_known(parent);
        let Some(shared) = self.translation.their_kind(kind)?.cloned() else {
            self.foreign.insert(entity, parent);
            return Ok(());
        };
        let values = shared.values_for_us(values)?;
        let is_own = Some(owner) == self.id();
        let cells = shared.ours.split(&values, |property, value| {
            let is_held = is_own && property.authority == Authority::Owner;
            Cell { is_held, ..self.new_cell(Blob::from_slice(value), origin) }
        })?;
        if let Some(parent) = parent {
            self.known(parent)?.children += 1;
        }
        self.match_spawn(entity, shared.ours.number);
        // What was there before the client came is drawn from its first frame.
        let start = self.session.as_ref().map(|session| session.start);
        let born =
            Some(self.time_of(origin)).filter(|&time| Some(time) > start).unwrap_or_default();
        let replica = Replica { shared, owner, parent, children: 0, cells, born };
        self.emit(ClientEvent::Spawned(replica.snapshot(entity)), weight(values.len()));
        self.entities.insert(entity, replica);
        Ok(())
    }

    fn on_despawn(&mut self, entity: EntityId, at: Instant) -> Outcome {
        let replica = self.known(entity)?;
        if replica.children > 0 {
            return Err(DecodeError::Unexpected);
        }
        let snapshot = replica.snapshot(entity);
        if let Some(parent) = snapshot.parent {
            self.known(parent)?.children -= 1;
        }
        // One that was drawn ahead of the timeline must not go back to it.
        let is_ahead = self.predictions.includes(entity) || self.predictions.has_despawned(entity);
        if let Some(replica) =
            self.entities.remove(&entity).filter(|_| self.is_timed() && !is_ahead)
        {
            self.departed.add(entity, replica, self.due(at));
        }
        while let Some(&key) = self.moving.range((entity, 0)..=(entity, u8::MAX)).next() {
            self.moving.remove(&key);
        }
        // The id may come back as another kind, and these are numbered by this one.
        self.unsent.retain(|unsent| unsent.property.0 != entity);
        let weight = weight(snapshot.values.len());
        self.emit(ClientEvent::Despawned(snapshot), weight);
        Ok(())
    }

    fn on_parent(&mut self, entity: EntityId, parent: Option<EntityId>) -> Outcome {
        let parent = self.nearest_known(parent);
        if let Some(nearest) = self.foreign.get_mut(&entity) {
            *nearest = parent;
            return Ok(());
        }
        let old_parent = self.known(entity)?.parent;
        if old_parent == parent {
            return Ok(());
        } else if iter::successors(parent, |&above| self.parent(above)).any(|it| it == entity) {
            return Err(DecodeError::Unexpected);
        }
        if let Some(parent) = parent {
            self.known(parent)?.children += 1;
        }
        if let Some(old_parent) = old_parent {
            self.known(old_parent)?.children -= 1;
        }
        self.known(entity)?.parent = parent;
        self.emit(ClientEvent::ParentChanged { entity, parent }, 1);
        Ok(())
    }

    /// An entity, or if its kind is foreign, its nearest ancestor whose kind is not.
    fn nearest_known(&self, entity: Option<EntityId>) -> Option<EntityId> {
        entity.and_then(|id| self.foreign.get(&id).copied().unwrap_or(Some(id)))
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

    fn on_reset(&mut self, origin: Origin, update: Update<'_>, is_held: bool) -> Outcome {
        let Update { entity, property, note: epoch, value } = update;
        let fresh = Cell { is_held, epoch, ..self.new_cell(Blob::from_slice(value), origin) };
        let replica = self.known(entity)?;
        let Some(property) = replica.shared.properties.ours(property)? else { return Ok(()) };
        let info = replica.kind().property(property);
        if info.mode == Mode::Spawn || (is_held && info.input.is_some()) {
            return Err(DecodeError::Unexpected);
        }
        info.format.check(value)?;
        let change = replica.replace(entity, property, value);
        let was_held = mem::replace(&mut replica.cells[usize::from(property)], fresh).is_held;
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
            self.stats.dropped_calls += u64::from(shared.is_none());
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
        let call = Call { entity, caller, rpc, arguments, request, view: None };
        self.emit(ClientEvent::Call(call), weight);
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
