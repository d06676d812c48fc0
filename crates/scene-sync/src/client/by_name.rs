//! The client's methods for a game that has no Rust types. See [`dynamic`](crate::dynamic).

use core::time::Duration;

use tickwire_core::Instant;

use super::Client;
use crate::access::Named;
use crate::value::Data;
use crate::{Call, ClientId, EntityId, RequestId, SceneError, Schema, Snapshot};

impl Client {
    /// Its schema. That of a client [made without one](Self::without_schema) is empty until it is
    /// connected.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// A copy of an entity that is in view, whatever its kind.
    pub fn snapshot(&self, entity: EntityId) -> Option<Snapshot> {
        Some(self.entities.get(&entity)?.snapshot(entity))
    }

    /// A copy of each entity that is in view, in order of id.
    pub fn snapshots(&self) -> impl Iterator<Item = Snapshot> {
        self.entities.iter().map(|(&id, replica)| replica.snapshot(id))
    }

    /// As [`get`](Self::get), with the property given by name.
    pub fn get_by_name(&self, entity: EntityId, property: &str) -> Option<Data> {
        self.get_property(entity, property)
    }

    /// As [`has_authority`](Self::has_authority), with the property given by name.
    pub fn has_authority_by_name(&self, entity: EntityId, property: &str) -> bool {
        self.holds(entity, property)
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

    /// As [`teleport`](Self::teleport), with the property given by name.
    pub fn teleport_by_name(
        &mut self,
        entity: EntityId,
        property: &str,
        value: impl Into<Data>,
    ) -> Result<(), SceneError> {
        self.teleport_property(entity, property, &value.into())
    }

    /// As [`send_input`](Self::send_input), with the property given by name.
    pub fn send_input_by_name(
        &mut self,
        entity: EntityId,
        property: &str,
        input: impl Into<Data>,
    ) -> Result<(), SceneError> {
        self.push_input(entity, property, &input.into())
    }

    /// As [`unconfirmed_inputs`](Self::unconfirmed_inputs), with the property given by name.
    pub fn unconfirmed_inputs_by_name(
        &self,
        entity: EntityId,
        property: &str,
    ) -> impl Iterator<Item = Data> {
        self.waiting_inputs(entity, property)
    }

    /// As [`predict`](Self::predict), with the property given by name.
    pub fn predict_by_name(
        &self,
        entity: EntityId,
        property: &str,
        step: impl FnMut(&mut Data, Data),
    ) -> Option<Data> {
        self.replay_inputs(entity, property, step)
    }

    /// As [`interpolate`](Self::interpolate), with the property given by name.
    pub fn interpolate_by_name(
        &self,
        now: Instant,
        entity: EntityId,
        property: &str,
        blend: impl FnOnce(Data, Data, f32) -> Data,
    ) -> Option<Data> {
        self.blend_history(now, entity, property, blend)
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
        self.send_answer(call.answer_data(result)?)
    }

    /// As [`send`](Self::send), with the message given by name.
    pub fn send_by_name(
        &mut self,
        message: &str,
        value: impl Into<Data>,
    ) -> Result<(), SceneError> {
        self.send_message(&Named(message, value.into()))
    }
}
