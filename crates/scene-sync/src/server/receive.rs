//! What a client sends: checked here, and carried out in the inbox.
//!
//! Each packet is decoded, counted against one of the client's two rates, and checked against the
//! schema. A failure ends the connection. Pings, acknowledgements and inputs take effect at once.
//! Whatever changes the scene is queued, and the client's right to do it is judged only when its
//! turn comes, since the game may hand the entity over in between.

use alloc::boxed::Box;

use tickwire_core::Instant;
use tickwire_core::connections::Key;

use super::entity::Entity;
use super::inbox::{Item, MAX_UNREAD};
use super::inputs::Batch;
use super::seats::{SeatId, Stage};
use super::writes::Carrier;
use super::{Outcome, Server, ServerEvent};
use crate::flow::weight;
use crate::value::Blob;
use crate::wire::{Packet, take_prefix};
use crate::{
    Call, ClientId, DecodeError, DisconnectReason, EntityId, MAX_VALUE_LEN, Message, RequestError,
    RequestId,
};

impl Server {
    pub(super) fn receive(&mut self, key: Key, mut bytes: &[u8]) -> Outcome {
        let seat = self.seats.table[key].state.seat;
        let mut at = None;
        if let Some(id) = seat {
            self.seats[id].stats.bytes_received += bytes.len() as u64;
            if self.seats[id].is_timed() {
                at = take_prefix(&mut bytes)?;
            }
        }
        match (seat, Packet::decode(bytes)?) {
            (_, Packet::Goodbye { code, text }) => {
                // A client must not pass off its leaving as something that the server did.
                let reason = match DisconnectReason::from_goodbye(code, text) {
                    DisconnectReason::Kicked(_)
                    | DisconnectReason::ShutDown
                    | DisconnectReason::Restarting
                    | DisconnectReason::NotResumable
                    | DisconnectReason::ServerFull => DisconnectReason::Left,
                    reason => reason,
                };
                self.end(key, reason, false);
                Ok(())
            }
            (None, packet) => self.before_seat(key, packet),
            (Some(id), packet) if self.seats[id].stage == Stage::Playing => {
                self.on_packet(id, packet, at, bytes.len())
            }
            _ => Err(DecodeError::Unexpected.into()),
        }
    }

    /// Each packet counts against one of the two rates: the game's own actions against `call_rate`,
    /// and the rest against `message_rate`.
    fn on_packet(
        &mut self,
        id: SeatId,
        packet: Packet<'_>,
        at: Option<Instant>,
        len: usize,
    ) -> Outcome {
        let is_timed = self.seats[id].is_timed();
        match packet {
            Packet::OwnerStream { stamp, updates } => {
                let newest = self.seats[id].newest_stamp;
                let ahead = stamp.wrapping_sub(newest as u16).cast_signed();
                let stamp = newest.saturating_add_signed(ahead.into());
                self.on_writes(id, stamp, Carrier::Stream, None, updates)
            }
            Packet::OwnerChanges { stamp, updates } => {
                self.on_writes(id, stamp, Carrier::Changes, at, updates)
            }
            Packet::OwnerPatches { stamp, updates } if is_timed => {
                self.on_writes(id, stamp, Carrier::Patches, at, updates)
            }
            Packet::OwnerPacked { stamp, time, bits } if is_timed => {
                self.on_packed(id, stamp, Instant::from_micros(time), bits)
            }
            Packet::Ack { tick, spawns, parts } if is_timed => {
                self.count_messages(id, 1)?;
                Ok(self.seats[id].feed.channel.on_ack(self.frame.tick, tick, spawns, parts)?)
            }
            Packet::Inputs { entity, property, epoch, step, view, inputs } if is_timed => {
                self.count_messages(id, weight(len))?;
                let view = Instant::from_micros(view);
                Ok(self.on_inputs(id, Batch { entity, property, epoch, step, view, inputs })?)
            }
            Packet::Teleported { entity, property, time } if is_timed => {
                self.on_teleported(id, entity, property, Instant::from_micros(time));
                self.count_messages(id, 1)
            }
            Packet::Report { .. } if is_timed => {
                self.seats[id].stats.add_report(packet);
                if self.seats[id].stats.loss > 0.0 {
                    self.seats[id].recent.note_loss(self.now);
                }
                self.count_messages(id, 1)
            }
            Packet::Ping { number } => {
                self.count_messages(id, 1)?;
                self.seats[id].ping = Some(number);
                self.seats.wake(id);
                Ok(())
            }
            Packet::TicketTaken if self.tickets.confirm(id) => Ok(()),
            Packet::Reply { request, value } => self.on_answer(id, request, Ok(value)),
            Packet::Failure { request, code, text } => {
                self.on_answer(id, request, Err(RequestError::from_failure(code, text)))
            }
            _ => {
                let limiter = &mut self.seats[id].call_limiter;
                let rate = self.config.call_rate;
                if !(0..weight(len)).all(|_| limiter.allow(self.now, rate)) {
                    return Err(DisconnectReason::Flooding);
                }
                let mut item = self.on_command(id, packet)?;
                if let Some(Item::Call { call, .. }) = &mut item {
                    call.view = at.map(|view| self.within_reach(view));
                }
                item.map_or(Ok(()), |item| self.queue(id, len, item))
            }
        }
    }

    pub(super) fn count_messages(&mut self, id: SeatId, count: usize) -> Outcome {
        let key = self.seats[id].key;
        let count = count.try_into().unwrap_or(u32::MAX);
        let is_allowed = self.seats.table.allow(self.now, key, count);
        if is_allowed { Ok(()) } else { Err(DisconnectReason::Flooding) }
    }

    fn on_answer(
        &mut self,
        id: SeatId,
        request: u64,
        result: Result<&[u8], RequestError>,
    ) -> Outcome {
        self.count_messages(id, 1)?;
        if let Some(reply) = self.requests.answer(self.seats[id].client, request, result)? {
            self.inbox.push_event(ServerEvent::Reply(reply));
        }
        Ok(())
    }

    fn on_command(&mut self, id: SeatId, packet: Packet<'_>) -> Result<Option<Item>, DecodeError> {
        let client = self.seats[id].client;
        Ok(Some(match packet {
            Packet::Message { number, value } => {
                let message = Message::read(&self.schema, number, value)?;
                Item::Event(ServerEvent::Message { client, message })
            }
            Packet::Spawn { request, kind, parent, values } => {
                if values.len() > MAX_VALUE_LEN {
                    return Err(DecodeError::TooLarge);
                }
                let entity = Entity::new(self.schema.kind_at(kind)?.clone(), values)?;
                Item::Spawn(request, Box::new(Entity { parent, ..entity }))
            }
            Packet::Despawn { entity } => Item::Despawn(entity),
            Packet::Call { entity, rpc, to, arguments } => {
                return self.read_call(id, entity, rpc, to, None, arguments);
            }
            Packet::Request { request, entity, rpc, arguments } => {
                return self.read_call(id, entity, rpc, None, Some(RequestId(request)), arguments);
            }
            _ => return Err(DecodeError::Unexpected),
        }))
    }

    fn read_call(
        &mut self,
        id: SeatId,
        entity: EntityId,
        number: u8,
        to: Option<ClientId>,
        request: Option<RequestId>,
        arguments: &[u8],
    ) -> Result<Option<Item>, DecodeError> {
        let caller = self.seats[id].client;
        let Some(found) = self.entities.get(&entity).filter(|it| it.is_seen_by(id)) else {
            self.fail_request(id, request, RequestError::UnknownEntity);
            return Ok(None);
        };
        let rpc = found.kind.rpc_at(number)?;
        if !rpc.can_go_as(request.is_some(), to) {
            return Err(DecodeError::Unexpected);
        }
        let arguments = Blob::from_slice(rpc.arguments.check(arguments)?);
        let call = Call { entity, caller, rpc: rpc.clone(), arguments, request, view: None };
        Ok(Some(Item::Call { call, number, to }))
    }

    pub(super) fn fail_request(
        &mut self,
        id: SeatId,
        request: Option<RequestId>,
        error: RequestError,
    ) {
        if let Some(RequestId(request)) = request {
            self.seats.send_with_next_tick(id, &Packet::answer(request, Err(&error)));
        }
    }

    #[inline]
    pub(super) fn queue(&mut self, id: SeatId, len: usize, item: Item) -> Outcome {
        if self.seats[id].unread >= MAX_UNREAD {
            return Err(DisconnectReason::Flooding);
        }
        self.inbox.push(&mut self.seats, id, weight(len), item);
        Ok(())
    }
}
