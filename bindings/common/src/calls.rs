//! RPCs and messages.

use std::collections::BTreeMap;
use std::time::Duration;

use scene_sync::dynamic::{Data, RpcDef, Shape};
use scene_sync::{Call, ClientId, EntityId, RequestId, SceneError};

use crate::entities::lacks;
use crate::scene::{Access, is_predicting};
use crate::{Error, Result, Scene};

/// With more requests than this unanswered, the oldest is forgotten, and times out for its caller.
const MAX_UNANSWERED: usize = 65_536;

/// Numbers for the requests that are open, in both directions.
#[derive(Default)]
pub(crate) struct Tickets {
    last: u64,
    /// Ours, each with the shape of its reply.
    asked: BTreeMap<RequestId, (u64, Shape)>,
    unanswered: BTreeMap<u64, Call>,
}

impl Tickets {
    pub(crate) fn on_request(&mut self, request: RequestId, reply: Shape) -> u64 {
        self.last += 1;
        self.asked.insert(request, (self.last, reply));
        self.last
    }

    pub(crate) fn on_reply(&mut self, request: RequestId) -> Option<(u64, Shape)> {
        self.asked.remove(&request)
    }

    pub(crate) fn on_call(&mut self, call: Call) -> u64 {
        if self.unanswered.len() == MAX_UNANSWERED {
            self.unanswered.pop_first();
        }
        self.last += 1;
        self.unanswered.insert(self.last, call);
        self.last
    }
}

impl Scene {
    /// The declaration of one of an entity's RPCs.
    pub fn rpc(&self, entity: EntityId, name: &str) -> Result<RpcDef> {
        self.with(|access| {
            let kind = access.kind(entity)?;
            let found = kind.rpcs().find(|rpc| rpc.name() == name);
            found.cloned().ok_or_else(|| lacks(kind, "RPC", name))
        })
    }

    /// Calls an RPC, for all whom it is declared for or for one of them.
    pub fn call(&self, entity: EntityId, to: Option<ClientId>, rpc: &str, data: Data) -> Result {
        let def = self.rpc(entity, rpc)?;
        self.with_machine(|access| {
            let outcome = match (access, to) {
                (Access::Server(server), None) => server.call_by_name(entity, rpc, data),
                (Access::Server(server), Some(to)) => server.call_to_by_name(entity, to, rpc, data),
                (Access::Client(client), None) => client.call_by_name(entity, rpc, data),
                (Access::Client(client), Some(to)) => client.call_to_by_name(entity, to, rpc, data),
                (Access::Step(_), _) => return Err(is_predicting()),
            };
            outcome.map_err(|error| Error::about(rpc, def.arguments(), error))
        })
    }

    /// Calls an RPC that returns a value. One reply follows, with the number that this returns.
    pub fn request(&self, entity: EntityId, rpc: &str, data: Data, seconds: f64) -> Result<u64> {
        let def = self.rpc(entity, rpc)?;
        let timeout = Duration::try_from_secs_f64(seconds);
        let timeout = timeout.map_err(|_| Error::invalid("a timeout is seconds, from 0 up"))?;
        let request = self.with_machine(|access| {
            let now = self.now();
            let outcome = match access {
                Access::Server(server) => server.request_by_name(now, entity, rpc, data, timeout),
                Access::Client(client) => client.request_by_name(now, entity, rpc, data, timeout),
                Access::Step(_) => return Err(is_predicting()),
            };
            outcome.map_err(|error| Error::about(rpc, def.arguments(), error))
        })?;
        let reply = def.reply().ok_or(SceneError::WrongMethod)?.clone();
        Ok(self.tickets.borrow_mut().on_request(request, reply))
    }

    /// The shape of the reply that a call's `request` waits for.
    pub fn reply_shape(&self, request: u64) -> Result<Shape> {
        Ok(self.unanswered(request)?.rpc().reply().ok_or(SceneError::WrongMethod)?.clone())
    }

    /// Answers a call's `request`, with a value or with the text of an error.
    pub fn reply(&self, request: u64, result: std::result::Result<Data, &str>) -> Result {
        let (call, shape) = (self.unanswered(request)?, self.reply_shape(request)?);
        self.with_machine(|access| {
            let outcome = match access {
                Access::Server(server) => server.reply_data(&call, result),
                Access::Client(client) => client.reply_data(&call, result),
                Access::Step(_) => return Err(is_predicting()),
            };
            outcome.map_err(|error| Error::about(call.rpc().name(), &shape, error))
        })?;
        self.tickets.borrow_mut().unanswered.remove(&request);
        Ok(())
    }

    /// Sends one of the game's own messages. With no `to`, the server sends it to every client.
    pub fn send(&self, to: Option<ClientId>, message: &str, data: Data) -> Result {
        let schema = self.schema();
        let Some(def) = schema.messages().find(|it| it.name() == message) else {
            let text = format!("the schema has no message {message:?}");
            return Err(Error::explained(SceneError::NotInSchema, text));
        };
        self.with_machine(|access| {
            let outcome = match (access, to) {
                (Access::Server(server), Some(to)) => server.send_by_name(to, message, data),
                (Access::Server(server), None) => server.broadcast_by_name(message, data),
                (Access::Client(client), Some(ClientId::SERVER)) => {
                    client.send_by_name(message, data)
                }
                (Access::Client(_), _) => Err(SceneError::Forbidden),
                (Access::Step(_), _) => return Err(is_predicting()),
            };
            outcome.map_err(|error| Error::about(message, def.shape(), error))
        })
    }

    fn unanswered(&self, request: u64) -> Result<Call> {
        let call = self.tickets.borrow().unanswered.get(&request).cloned();
        call.ok_or_else(|| Error::invalid(format!("no request {request} waits for a reply")))
    }
}
