//! RPCs and the game's own messages.
//!
//! The server's own calls and those of clients both end in `relay`. Before a reliable call goes
//! into a viewer's outbox, all that it must follow goes in first: waiting spawns, the caller's
//! earlier writes, and the entity's streamed values. A call that is for the server's game goes
//! through the inbox, like any other event.

use alloc::vec::Vec;
use core::time::Duration;

use tickwire_core::Instant;

use super::entity::Entity;
use super::inbox::Item;
use super::seats::{SeatId, Stage};
use super::{Server, ServerEvent};
use crate::access::{Payload, Typed};
use crate::data::{Answer, RequestKind};
use crate::info::Target;
use crate::wire::Packet;
use crate::{Call, ClientId, EntityId, Request, RequestId, Rpc, SceneError, Value};

impl Server {
    /// Calls an RPC on an entity, for those that its declaration names and that see the entity.
    /// Where that includes the server, as a bot's owner, it gets a [`ServerEvent::Call`] too.
    pub fn call<R: Rpc>(&mut self, entity: EntityId, rpc: R) -> Result<(), SceneError> {
        self.make_call(entity, None, &Typed(&rpc))
    }

    /// As [`call`](Self::call), for one client only, which must see the entity.
    pub fn call_to<R: Rpc>(
        &mut self,
        entity: EntityId,
        client: ClientId,
        rpc: R,
    ) -> Result<(), SceneError> {
        self.make_call(entity, Some(client), &Typed(&rpc))
    }

    /// Calls an RPC that returns a value. One [`ServerEvent::Reply`] follows, within `timeout`.
    pub fn request<R: Request>(
        &mut self,
        now: Instant,
        entity: EntityId,
        rpc: R,
        timeout: Duration,
    ) -> Result<RequestId, SceneError> {
        self.make_request(now, entity, &Typed(&rpc), timeout)
    }

    /// Answers a call of the request `R`, now or later, with a value or with the text of an error.
    pub fn reply<R: Request>(
        &mut self,
        call: &Call,
        result: Result<R::Reply, &str>,
    ) -> Result<(), SceneError> {
        self.send_answer(call.caller, call.answer::<R>(result)?)
    }

    /// Sends one of the game's own messages to an accepted client, reliably.
    pub fn send<M: Value>(&mut self, client: ClientId, message: &M) -> Result<(), SceneError> {
        self.send_message(Some(client), &Typed(message))
    }

    /// Sends one of the game's own messages to every accepted client, reliably.
    pub fn broadcast<M: Value>(&mut self, message: &M) -> Result<(), SceneError> {
        self.send_message(None, &Typed(message))
    }

    /// Sends it to one client, or to all.
    pub(super) fn send_message(
        &mut self,
        to: Option<ClientId>,
        message: &impl Payload,
    ) -> Result<(), SceneError> {
        let one = to.map(|client| self.seats.find(client)).transpose()?;
        if one.is_some_and(|seat| self.seats[seat].stage == Stage::AwaitingVerdict) {
            return Err(SceneError::NotConnected);
        }
        let (number, def) = self.schema.find_message(message.key())?;
        let value = message.encode(&def.format)?;
        if value.names_entity {
            self.publish();
        }
        let all: Vec<_> = if one.is_none() { self.seats.playing().collect() } else { Vec::new() };
        let packet = Packet::Message { number, value: &value.bytes };
        one.into_iter().chain(all).for_each(|seat| self.seats.send(seat, &packet));
        Ok(())
    }

    pub(super) fn make_request(
        &mut self,
        now: Instant,
        entity: EntityId,
        rpc: &impl Payload,
        timeout: Duration,
    ) -> Result<RequestId, SceneError> {
        let (number, call) = self.prepare_call(entity, rpc)?;
        if !call.rpc.can_go_as(true, None) {
            return Err(SceneError::WrongMethod);
        }
        let owner = self.entities[&entity].owner;
        let to = if call.rpc.to == Target::Owner { owner } else { ClientId::SERVER };
        let seat = self.viewer(entity, to)?;
        self.now = self.now.max(now);
        let request_kind = RequestKind::Rpc(call.rpc.clone());
        let id = self.requests.open(request_kind, to, Some(self.now + timeout))?;
        self.publish();
        match seat {
            None => self.inbox.push_event(ServerEvent::Call(Call { request: Some(id), ..call })),
            Some(seat) => {
                self.seats.settle(seat, entity, &self.entities[&entity], self.frame.tick);
                let (request, arguments) = (id.0, &*call.arguments);
                self.seats.send(seat, &Packet::Request { request, entity, rpc: number, arguments });
            }
        }
        Ok(id)
    }

    pub(super) fn send_answer(&mut self, to: ClientId, answer: Answer) -> Result<(), SceneError> {
        let Answer { request, result } = answer;
        if let Some(seat) = self.seats.find_owner(to)? {
            self.publish();
            self.seats.send(seat, &Packet::answer(request, result.as_deref()));
        } else if let Ok(Some(reply)) =
            self.requests.answer(to, request, result.as_deref().map_err(Clone::clone))
        {
            self.inbox.push_event(ServerEvent::Reply(reply));
        }
        Ok(())
    }

    pub(super) fn make_call(
        &mut self,
        entity: EntityId,
        to: Option<ClientId>,
        rpc: &impl Payload,
    ) -> Result<(), SceneError> {
        let (number, call) = self.prepare_call(entity, rpc)?;
        if !call.rpc.can_go_as(false, to) {
            return Err(SceneError::WrongMethod);
        }
        if let Some(to) = to {
            self.viewer(entity, to)?;
            if !call.rpc.reaches(to, call.caller, self.entities[&entity].owner) {
                return Err(SceneError::Forbidden);
            }
        }
        self.relay(number, &call, to);
        if call.is_for_server(to, self.entities[&entity].owner) {
            self.inbox.push_local(Item::OwnCall(call));
        }
        Ok(())
    }

    fn prepare_call(
        &mut self,
        entity: EntityId,
        call: &impl Payload,
    ) -> Result<(u8, Call), SceneError> {
        self.inbox.has_room()?;
        let kind = &self.entity_mut(entity)?.kind;
        let number = kind.find_rpc(call.key())?;
        let rpc = kind.rpcs[usize::from(number)].clone();
        let arguments = call.encode(&rpc.arguments)?.bytes;
        let caller = ClientId::SERVER;
        Ok((number, Call { entity, caller, rpc, arguments, request: None, view: None }))
    }

    /// The seat of a client that may see an entity, or `None` for the server.
    fn viewer(&self, entity: EntityId, client: ClientId) -> Result<Option<SeatId>, SceneError> {
        match self.seats.find_owner(client)? {
            Some(seat) if self.seats[seat].stage == Stage::AwaitingVerdict => {
                Err(SceneError::NotConnected)
            }
            Some(_) if !self.is_visible(entity, client) => Err(SceneError::UnknownEntity),
            seat => Ok(seat),
        }
    }

    /// Sends a call on a live entity to the clients that it is for.
    pub(super) fn relay(&mut self, number: u8, call: &Call, to: Option<ClientId>) {
        self.publish();
        let Call { entity: id, caller, ref rpc, .. } = *call;
        let Entity { owner, owner_seat, .. } = self.entities[&id];
        let only = call.sole_recipient(to, owner);
        if only == Some(ClientId::SERVER) {
            return;
        }
        if rpc.is_reliable {
            self.relay_writes(self.seats.find(caller).ok());
            // A warning to the owner must not let out the write that the game is about to correct.
            self.relay_writes(owner_seat.filter(|_| only != Some(owner)));
        }

        let entity = &self.entities[&id];
        let one = only.and_then(|client| self.seats.find(client).ok());
        let one = one.filter(|&seat| entity.is_seen_by(seat));
        let packet = Packet::Called { entity: id, rpc: number, caller, arguments: &call.arguments };
        for &seat in if only.is_some() { one.as_slice() } else { &*entity.viewers } {
            if !rpc.reaches(self.seats[seat].client, caller, owner) {
                continue;
            }
            if rpc.is_reliable {
                self.seats.settle(seat, id, entity, self.frame.tick);
                self.seats.send_with_next_tick(seat, &packet);
                self.seats.wake_soon(seat);
            } else {
                self.seats.send_unreliably(seat, &packet);
            }
        }
    }
}
