//! The server's methods for a game that has no Rust types. See [`dynamic`](crate::dynamic).

use core::time::Duration;

use tickwire_core::Instant;

use super::Server;
use crate::access::Named;
use crate::schema::KindDef;
use crate::value::Data;
use crate::{Authority, Call, ClientId, EntityId, RequestId, SceneError, Schema, Snapshot};

impl Server {
    /// The schema that it was made with, by which the wire is numbered.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// An entity's kind.
    pub fn kind(&self, entity: EntityId) -> Option<&KindDef> {
        Some(&self.entities.get(&entity)?.kind)
    }

    /// A copy of an entity, whatever its kind.
    pub fn snapshot(&self, entity: EntityId) -> Option<Snapshot> {
        Some(self.entities.get(&entity)?.snapshot(entity))
    }

    /// A copy of each entity, in order of id.
    pub fn snapshots(&self) -> impl Iterator<Item = Snapshot> {
        self.entities.iter().map(|(&id, entity)| entity.snapshot(id))
    }

    /// As [`get`](Self::get), with the property given by name.
    pub fn get_by_name(&self, entity: EntityId, property: &str) -> Option<Data> {
        self.get_property(entity, property)
    }

    /// As [`set`](Self::set), with the property given by name.
    pub fn set_by_name(
        &mut self,
        entity: EntityId,
        property: &str,
        value: impl Into<Data>,
    ) -> Result<(), SceneError> {
        self.set_property(entity, property, &value.into())
    }

    /// As [`correct`](Self::correct), with the property given by name.
    pub fn correct_by_name(
        &mut self,
        entity: EntityId,
        property: &str,
        value: impl Into<Data>,
    ) -> Result<(), SceneError> {
        self.correct_property(entity, property, &value.into())
    }

    /// As [`set_authority`](Self::set_authority). A property that has an input stays the server's.
    pub fn set_authority_by_name(
        &mut self,
        entity: EntityId,
        property: &str,
        authority: Authority,
    ) -> Result<(), SceneError> {
        self.hand_over_property(entity, property, authority)
    }

    /// As [`authority`](Self::authority), with the property given by name.
    pub fn authority_by_name(&self, entity: EntityId, property: &str) -> Option<Authority> {
        self.authority_over(entity, property)
    }

    /// As [`apply_input`](Self::apply_input), with the property given by name.
    pub fn apply_input_by_name(
        &mut self,
        entity: EntityId,
        property: &str,
        step: impl FnOnce(&mut Data, Data),
    ) -> Result<bool, SceneError> {
        self.step_property(entity, property, step)
    }

    /// As [`call`](Self::call), with the RPC given by name.
    pub fn call_by_name(
        &mut self,
        entity: EntityId,
        rpc: &str,
        arguments: impl Into<Data>,
    ) -> Result<(), SceneError> {
        self.make_call(entity, None, &Named(rpc, arguments.into()))
    }

    /// As [`call_to`](Self::call_to), with the RPC given by name.
    pub fn call_to_by_name(
        &mut self,
        entity: EntityId,
        client: ClientId,
        rpc: &str,
        arguments: impl Into<Data>,
    ) -> Result<(), SceneError> {
        self.make_call(entity, Some(client), &Named(rpc, arguments.into()))
    }

    /// As [`request`](Self::request), with the RPC given by name.
    pub fn request_by_name(
        &mut self,
        now: Instant,
        entity: EntityId,
        rpc: &str,
        arguments: impl Into<Data>,
        timeout: Duration,
    ) -> Result<RequestId, SceneError> {
        self.make_request(now, entity, &Named(rpc, arguments.into()), timeout)
    }

    /// As [`reply`](Self::reply), whatever the request.
    pub fn reply_data(
        &mut self,
        call: &Call,
        result: Result<Data, &str>,
    ) -> Result<(), SceneError> {
        self.send_answer(call.caller, call.answer_data(result)?)
    }

    /// As [`send`](Self::send), with the message given by name.
    pub fn send_by_name(
        &mut self,
        client: ClientId,
        message: &str,
        value: impl Into<Data>,
    ) -> Result<(), SceneError> {
        self.send_message(Some(client), &Named(message, value.into()))
    }

    /// As [`broadcast`](Self::broadcast), with the message given by name.
    pub fn broadcast_by_name(
        &mut self,
        message: &str,
        value: impl Into<Data>,
    ) -> Result<(), SceneError> {
        self.send_message(None, &Named(message, value.into()))
    }
}
