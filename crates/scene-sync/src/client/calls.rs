//! RPCs, spawns and the game's own messages.

use core::time::Duration;

use tickwire_core::Instant;

use super::Client;
use super::replica::Replica;
use crate::value::{self, Blob};
use crate::wire::Packet;
use crate::{Call, ClientId, EntityId, Request, RequestId, Rpc, SceneError, Spawn, Value};

impl Client {
    /// Calls an RPC on an entity. It goes through the server, even where it is for this client too.
    pub fn call<R: Rpc>(&mut self, entity: EntityId, rpc: R) -> Result<(), SceneError> {
        self.make_call(entity, None, &rpc)
    }

    /// As [`call`](Self::call), for only one of those that the RPC's declaration names. If that
    /// one does not see the entity, nobody gets it.
    pub fn call_to<R: Rpc>(
        &mut self,
        entity: EntityId,
        client: ClientId,
        rpc: R,
    ) -> Result<(), SceneError> {
        self.make_call(entity, Some(client), &rpc)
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
        let (rpc, arguments) = self.prepare_call(entity, None, &rpc)?;
        self.now = self.now.max(now);
        let id = self.requests.open::<R, R::Reply>(ClientId::SERVER, Some(self.now + timeout))?;
        self.settle(entity..=entity);
        self.reliable.push(&Packet::Request { request: id.0, entity, rpc, arguments: &arguments });
        Ok(id)
    }

    /// Answers a call of the request `R`, now or later, with a value or with the text of an error.
    pub fn reply<R: Request>(
        &mut self,
        call: &Call,
        result: Result<R::Reply, &str>,
    ) -> Result<(), SceneError> {
        self.sender()?;
        let (RequestId(request), result) = call.answer::<R>(result)?;
        self.reliable.push(&Packet::answer(request, result.as_deref()));
        Ok(())
    }

    /// Asks for an entity of a kind that is declared `client_spawn`.
    ///
    /// It arrives like any other, and then [`Reply::spawned`](crate::Reply::spawned) names it. If
    /// the server's game removes or hides it at once, the reply is an error.
    pub fn spawn(&mut self, spawn: impl Into<Spawn>) -> Result<RequestId, SceneError> {
        let (own, Spawn { type_id, values, owner, parent, is_public }) =
            (self.sender()?, spawn.into());
        let (kind, values) = (self.schema.kind_of(type_id)?, values?.bytes);
        if !kind.info.client_spawn || !is_public || owner.is_some_and(|owner| owner != own) {
            return Err(SceneError::Forbidden);
        }
        if let Some(parent) = parent
            && self.replica(parent)?.owner != own
        {
            return Err(SceneError::NotAuthority);
        }
        let id = self.requests.open::<Spawn, EntityId>(ClientId::SERVER, None)?;
        let (request, kind) = (id.0, kind.number);
        self.reliable.push(&Packet::Spawn { request, kind, parent, values: &values });
        Ok(id)
    }

    /// Asks the server to remove an entity that this client owns, of a `client_spawn` kind.
    pub fn despawn(&mut self, entity: EntityId) -> Result<(), SceneError> {
        let (own, replica) = (self.sender()?, self.replica(entity)?);
        if !replica.kind.info.client_spawn || replica.owner != own {
            return Err(SceneError::Forbidden);
        }
        // Its descendants go with it.
        self.settle(if replica.children == 0 { entity..=entity } else { EntityId::ALL });
        self.reliable.push(&Packet::Despawn { entity });
        Ok(())
    }

    /// Sends one of the game's own messages to the server, reliably.
    pub fn send<M: Value>(&mut self, message: &M) -> Result<(), SceneError> {
        self.sender()?;
        let (number, value) = (self.schema.number_of::<M>()?, value::encode(message)?);
        self.reliable.push(&Packet::Message { number, value: &value });
        Ok(())
    }

    fn make_call<R: Rpc>(
        &mut self,
        entity: EntityId,
        to: Option<ClientId>,
        rpc: &R,
    ) -> Result<(), SceneError> {
        if !R::INFO.is_call(to) {
            return Err(SceneError::WrongMethod);
        }
        let (rpc, arguments) = self.prepare_call(entity, to, rpc)?;
        let packet = Packet::Call { entity, rpc, to, arguments: &arguments };
        if R::INFO.is_reliable {
            self.settle(entity..=entity);
            self.reliable.push(&packet);
        } else {
            self.unreliable_calls.push(&packet);
        }
        Ok(())
    }

    fn prepare_call<R: Rpc>(
        &self,
        entity: EntityId,
        to: Option<ClientId>,
        rpc: &R,
    ) -> Result<(u8, Blob), SceneError> {
        let (own, replica) = (self.sender()?, self.replica(entity)?);
        let number = replica.kind.info.number_of::<R>()?;
        if !R::INFO.allows(own, replica.owner, to) {
            return Err(SceneError::Forbidden);
        }
        Ok((number, value::encode(rpc)?))
    }

    fn replica(&self, entity: EntityId) -> Result<&Replica, SceneError> {
        self.entities.get(&entity).ok_or(SceneError::UnknownEntity)
    }
}
