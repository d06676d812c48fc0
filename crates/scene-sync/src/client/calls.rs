//! RPCs, spawns and the game's own messages.
//!
//! What the server's schema lacks is passed over here, as the server would have to. A call or a message
//! is dropped, and a request or a spawn is refused at once.

use alloc::sync::Arc;
use core::time::Duration;

use tickwire_core::Instant;

use super::replica::Replica;
use super::{Client, ClientEvent};
use crate::access::{Payload, Typed};
use crate::data::{Answer, RequestKind};
use crate::schema::RpcDef;
use crate::time::Moment;
use crate::value::Blob;
use crate::wire::Packet;
use crate::{
    Call, ClientId, EntityId, MAX_VALUE_LEN, Request, RequestError, RequestId, Rpc, SceneError,
    Spawn, Value,
};

/// An RPC that this client may make.
struct Prepared {
    rpc: Arc<RpcDef>,
    /// The server's number for it, if the server has it.
    number: Option<u8>,
    arguments: Blob,
}

impl Client {
    /// Calls an RPC on an entity. It goes through the server, even where it is for this client too.
    pub fn call<R: Rpc>(&mut self, entity: EntityId, rpc: R) -> Result<(), SceneError> {
        self.make_call(entity, None, &Typed(&rpc))
    }

    /// As [`call`](Self::call), for only one of those that the RPC's declaration names. If that
    /// one does not see the entity, nobody gets it.
    pub fn call_to<R: Rpc>(
        &mut self,
        entity: EntityId,
        client: ClientId,
        rpc: R,
    ) -> Result<(), SceneError> {
        self.make_call(entity, Some(client), &Typed(&rpc))
    }

    /// Calls an RPC that returns a value. One [`Reply`](super::ClientEvent::Reply) follows, within
    /// `timeout`.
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
        self.send_answer(call.answer::<R>(result)?)
    }

    /// Asks for an entity of a kind that is declared `client_spawn`.
    ///
    /// It arrives like any other, and then [`Reply::spawned`](crate::Reply::spawned) names it. If
    /// the server's game removes or hides it at once, the reply is an error.
    pub fn spawn(&mut self, spawn: impl Into<Spawn>) -> Result<RequestId, SceneError> {
        let own = self.sender()?;
        let Spawn { values, owner, parent, is_public } = spawn.into();
        let (kind, values) = values.resolve(&self.schema)?;
        if !kind.client_spawn || !is_public || owner.is_some_and(|owner| owner != own) {
            return Err(SceneError::Forbidden);
        }
        if let Some(parent) = parent
            && self.replica(parent)?.owner != own
        {
            return Err(SceneError::NotAuthority);
        }
        let Some(shared) = self.translation.our_kind(kind.number) else {
            return self.refuse_at_once(RequestKind::Spawn);
        };
        // Only a quantized value that overflows its float can fail to read back.
        let values = shared.values_for_them(&values).map_err(|_| SceneError::NotFinite)?;
        if values.len() > MAX_VALUE_LEN {
            return Err(SceneError::TooLarge);
        }
        let id = self.requests.open(RequestKind::Spawn, ClientId::SERVER, None)?;
        let (request, kind) = (id.0, shared.theirs.number);
        self.push_reliable(&Packet::Spawn { request, kind, parent, values: &values });
        Ok(id)
    }

    /// Asks the server to remove an entity that this client owns, of a `client_spawn` kind.
    pub fn despawn(&mut self, entity: EntityId) -> Result<(), SceneError> {
        let (own, replica) = (self.sender()?, self.replica(entity)?);
        if !replica.kind().client_spawn || replica.owner != own {
            return Err(SceneError::Forbidden);
        }
        // Its descendants go with it.
        self.settle(if replica.children == 0 { entity..=entity } else { EntityId::ALL });
        self.push_reliable(&Packet::Despawn { entity });
        Ok(())
    }

    /// Sends one of the game's own messages to the server, reliably.
    pub fn send<M: Value>(&mut self, message: &M) -> Result<(), SceneError> {
        self.send_message(&Typed(message))
    }

    pub(super) fn send_message(&mut self, message: &impl Payload) -> Result<(), SceneError> {
        self.sender()?;
        let (number, def) = self.schema.find_message(message.key())?;
        let value = message.encode(&def.format)?.bytes;
        if let Some(number) = self.translation.messages.theirs(number) {
            self.push_reliable(&Packet::Message { number, value: &value });
        }
        Ok(())
    }

    pub(super) fn make_call(
        &mut self,
        entity: EntityId,
        to: Option<ClientId>,
        call: &impl Payload,
    ) -> Result<(), SceneError> {
        let Prepared { rpc, number, arguments } = self.prepare(entity, to, false, call)?;
        let Some(number) = number else { return Ok(()) };
        let packet = Packet::Call { entity, rpc: number, to, arguments: &arguments };
        if rpc.is_reliable {
            self.settle(entity..=entity);
            self.push_reliable(&packet);
        } else {
            let moment = self.moment_of(&packet);
            self.unreliable_calls.mark(moment);
            self.unreliable_calls.push(&packet);
        }
        Ok(())
    }

    pub(super) fn make_request(
        &mut self,
        now: Instant,
        entity: EntityId,
        call: &impl Payload,
        timeout: Duration,
    ) -> Result<RequestId, SceneError> {
        let Prepared { rpc, number, arguments } = self.prepare(entity, None, true, call)?;
        let request_kind = RequestKind::Rpc(rpc);
        let Some(rpc) = number else { return self.refuse_at_once(request_kind) };
        self.now = self.now.max(now);
        let id = self.requests.open(request_kind, ClientId::SERVER, Some(self.now + timeout))?;
        self.settle(entity..=entity);
        self.push_reliable(&Packet::Request { request: id.0, entity, rpc, arguments: &arguments });
        Ok(id)
    }

    pub(super) fn send_answer(&mut self, answer: Answer) -> Result<(), SceneError> {
        self.sender()?;
        self.push_reliable(&Packet::answer(answer.request, answer.result.as_deref()));
        Ok(())
    }

    fn push_reliable(&mut self, packet: &Packet<'_>) {
        let moment = self.moment_of(packet);
        self.reliable.mark(moment);
        self.reliable.push(packet);
    }

    /// A call tells what was being drawn. In a step, that is of the frame and not of the step.
    fn moment_of(&mut self, packet: &Packet<'_>) -> Option<Moment> {
        let is_call = matches!(packet, Packet::Call { .. } | Packet::Request { .. });
        (is_call && self.is_timed()).then(|| match self.moments.current() {
            Moment::At(_) => Moment::At(self.now),
            poll => poll,
        })
    }

    fn prepare(
        &self,
        entity: EntityId,
        to: Option<ClientId>,
        is_request: bool,
        call: &impl Payload,
    ) -> Result<Prepared, SceneError> {
        let (own, replica) = (self.sender()?, self.replica(entity)?);
        let number = replica.kind().find_rpc(call.key())?;
        let rpc = replica.kind().rpcs[usize::from(number)].clone();
        if !rpc.can_go_as(is_request, to) {
            return Err(SceneError::WrongMethod);
        } else if !rpc.allows(own, replica.owner, to) {
            return Err(SceneError::Forbidden);
        }
        let arguments = call.encode(&rpc.arguments)?.bytes;
        Ok(Prepared { rpc, number: replica.shared.rpcs.theirs(number), arguments })
    }

    fn refuse_at_once(&mut self, request_kind: RequestKind) -> Result<RequestId, SceneError> {
        let id = self.requests.open(request_kind, ClientId::SERVER, None)?;
        let refusal = Err(RequestError::Refused);
        if let Ok(Some(reply)) = self.requests.answer(ClientId::SERVER, id.0, refusal) {
            self.emit(ClientEvent::Reply(reply), 1);
        }
        Ok(id)
    }

    fn replica(&self, entity: EntityId) -> Result<&Replica, SceneError> {
        self.entities.get(&entity).ok_or(SceneError::UnknownEntity)
    }
}
