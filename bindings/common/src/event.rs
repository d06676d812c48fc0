//! The events of both sides, as one flat struct.

use bytes::Bytes;
use scene_sync::dynamic::{Data, Mode, Shape};
use scene_sync::{Call, Change, ClientEvent, ClientId, EntityId, Instant, Message, Reply};
use scene_sync::{ServerEvent, Snapshot};
use tickwire_core::Machine;

use crate::entities::shape_of;
use crate::scene::Side;
use crate::{Result, Scene};

/// What has happened. Each lists the fields of its event that mean something. Later releases may
/// add more, so pass over those that you do not know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub enum EventType {
    /// Nothing is left to tell.
    #[default]
    None = 0,
    /// Server: `client` asks to join, with these `credentials`. Accept it or kick it.
    Hello = 1,
    /// Client: it has been accepted, under the id `client`.
    Connected = 2,
    /// The session is over, for `reason`. On the server, `client` says whose.
    Disconnected = 3,
    /// Server: a connection ended before its hello, for `reason`.
    Rejected = 4,
    /// `entity` has appeared. It has `kind`, `parent`, the owner `client`, and a struct as `data`.
    Spawned = 5,
    /// `entity` is gone. The fields are those of a spawn.
    Despawned = 6,
    /// The property `name` of `entity`, which is a `kind`, is now `data`. On the server, `client`
    /// wrote it, and can still be corrected.
    Changed = 7,
    /// Client: as a change, where the server overruled this client.
    Corrected = 8,
    /// Client: as a change, where this client has gained authority.
    Granted = 9,
    /// Client: as a change, where this client has lost authority.
    Revoked = 10,
    /// Client: as a change, where a prediction was wrong.
    Mispredicted = 11,
    /// Client: `entity` now belongs to `client`.
    OwnerChanged = 12,
    /// `client` called the RPC `name` on `entity` with `data`, while it drew the time `view`. If
    /// `request` is not 0, it waits for a reply.
    Call = 13,
    /// The outcome of `request`: either `data`, or the `reason` why there is none.
    Reply = 14,
    /// `client` sent the message `name`, which is `data`.
    Message = 15,
    /// Server: `client` did something to `entity` that it has no right to, as `reason` says.
    Refused = 16,
    /// Client: the entity that a step spawned as `predicted` is `entity` from now on.
    Matched = 17,
    /// Client: the server did not spawn the predicted `entity`.
    Withdrawn = 18,
    /// Client: `entity` is now under `parent`, or under none.
    ParentChanged = 19,
    /// The connection has broken, for `reason`. The client keeps its id and its entities, and can
    /// send nothing until it has resumed. On the server, `client` says which, as it does for a resume.
    Suspended = 20,
    /// A suspended client is back. On that client, the events since have brought it up to date.
    Resumed = 21,
}

/// Something that has happened. Its [`EventType`] says what each field means.
#[derive(Debug, Default)]
#[allow(missing_docs, reason = "see above")]
pub struct Event {
    pub event_type: EventType,
    pub client: Option<ClientId>,
    pub entity: Option<EntityId>,
    pub parent: Option<EntityId>,
    pub predicted: Option<EntityId>,
    /// Whether the property of a change is streamed.
    pub is_streamed: bool,
    pub request: u64,
    pub view: Option<Instant>,
    pub kind: String,
    pub name: String,
    pub reason: Option<String>,
    pub credentials: Bytes,
    pub data: Option<(Data, Shape)>,
}

impl Scene {
    /// The next event. Handle it before asking for another.
    pub fn poll_event(&self) -> Result<Option<Event>> {
        let mut side = self.side()?;
        loop {
            let polled = match &mut *side {
                Side::Server(host) => host.machine().poll_event().map(|it| self.of_server(it)),
                Side::Client(host) => {
                    let client = host.machine();
                    client.poll_event().map(|event| {
                        if let ClientEvent::Connected(_) = event {
                            self.learn(client.schema());
                        }
                        self.of_client(event)
                    })
                }
            };
            if polled.as_ref().is_none_or(|event| event.event_type != EventType::None) {
                return Ok(polled);
            }
        }
    }

    fn of_server(&self, event: ServerEvent) -> Event {
        match event {
            ServerEvent::Hello { client, credentials } => {
                Event { credentials, ..Event::new(EventType::Hello).by(client) }
            }
            ServerEvent::Changed { client, change } => {
                Event::of_change(EventType::Changed, &change).by(client)
            }
            ServerEvent::Spawned(it) => Event::of_snapshot(EventType::Spawned, &it),
            ServerEvent::Despawned(it) => Event::of_snapshot(EventType::Despawned, &it),
            ServerEvent::Call(call) => self.of_call(call),
            ServerEvent::Reply(reply) => self.of_reply(&reply),
            ServerEvent::Message { client, message } => Event::of_message(&message).by(client),
            ServerEvent::Refused { client, entity, error } => {
                Event { entity, ..Event::new(EventType::Refused).by(client).because(error) }
            }
            ServerEvent::Disconnected { client, reason, .. } => {
                Event::new(EventType::Disconnected).by(client).because(reason)
            }
            ServerEvent::Suspended { client, reason, .. } => {
                Event::new(EventType::Suspended).by(client).because(reason)
            }
            ServerEvent::Resumed { client, .. } => Event::new(EventType::Resumed).by(client),
            ServerEvent::Rejected { reason, .. } => Event::new(EventType::Rejected).because(reason),
            _ => Event::default(),
        }
    }

    fn of_client(&self, event: ClientEvent) -> Event {
        match event {
            ClientEvent::Connected(id) => Event::new(EventType::Connected).by(id),
            ClientEvent::Spawned(it) => Event::of_snapshot(EventType::Spawned, &it),
            ClientEvent::Despawned(it) => Event::of_snapshot(EventType::Despawned, &it),
            ClientEvent::Changed(it) => Event::of_change(EventType::Changed, &it),
            ClientEvent::Corrected(it) => Event::of_change(EventType::Corrected, &it),
            ClientEvent::Granted(it) => Event::of_change(EventType::Granted, &it),
            ClientEvent::Revoked(it) => Event::of_change(EventType::Revoked, &it),
            ClientEvent::Mispredicted(it) => Event::of_change(EventType::Mispredicted, &it),
            ClientEvent::OwnerChanged { entity, owner } => {
                Event::new(EventType::OwnerChanged).on(entity).by(owner)
            }
            ClientEvent::Call(call) => self.of_call(call),
            ClientEvent::Reply(reply) => self.of_reply(&reply),
            ClientEvent::Message(message) => Event::of_message(&message),
            ClientEvent::Disconnected { reason } => {
                Event::new(EventType::Disconnected).because(reason)
            }
            ClientEvent::Suspended { reason } => Event::new(EventType::Suspended).because(reason),
            ClientEvent::Resumed => Event::new(EventType::Resumed),
            ClientEvent::Matched { predicted, entity } => {
                Event { predicted: Some(predicted), ..Event::new(EventType::Matched).on(entity) }
            }
            ClientEvent::ParentChanged { entity, parent } => {
                Event { parent, ..Event::new(EventType::ParentChanged).on(entity) }
            }
            ClientEvent::Withdrawn(entity) => Event::new(EventType::Withdrawn).on(entity),
            _ => Event::default(),
        }
    }

    fn of_call(&self, call: Call) -> Event {
        let mut event = Event {
            view: call.view(),
            name: call.rpc().name().into(),
            data: call.data().map(|data| (data, call.rpc().arguments().clone())),
            ..Event::new(EventType::Call).on(call.entity()).by(call.caller())
        };
        if call.rpc().reply().is_some() {
            event.request = self.tickets.borrow_mut().on_call(call);
        }
        event
    }

    fn of_reply(&self, reply: &Reply) -> Event {
        let ticket = self.tickets.borrow_mut().on_reply(reply.request());
        let outcome = reply.spawned().map(|it| it.map(Data::Entity)).or_else(|| reply.data());
        let Some(((request, shape), outcome)) = ticket.zip(outcome) else {
            return Event::default();
        };
        let event = Event { request, ..Event::new(EventType::Reply) };
        match outcome {
            Ok(data) => Event { data: Some((data, shape)), ..event },
            Err(error) => event.because(error),
        }
    }
}

impl Event {
    /// An entity's spawn or despawn.
    pub fn of_snapshot(event_type: EventType, snapshot: &Snapshot) -> Self {
        Self {
            parent: snapshot.parent(),
            kind: snapshot.kind().name().into(),
            data: snapshot.data().map(|data| (data, shape_of(snapshot.kind()))),
            ..Self::new(event_type).on(snapshot.entity()).by(snapshot.owner())
        }
    }

    fn of_change(event_type: EventType, change: &Change) -> Self {
        Self {
            kind: change.kind().name().into(),
            is_streamed: change.property().mode() == Mode::Stream,
            name: change.property().name().into(),
            data: change.data().map(|data| (data, change.property().shape().clone())),
            ..Self::new(event_type).on(change.entity())
        }
    }

    fn of_message(message: &Message) -> Self {
        Self {
            name: message.definition().name().into(),
            data: message.data().map(|data| (data, message.definition().shape().clone())),
            ..Self::new(EventType::Message)
        }
    }

    fn new(event_type: EventType) -> Self {
        Self { event_type, ..Self::default() }
    }

    fn on(self, entity: EntityId) -> Self {
        Self { entity: Some(entity), ..self }
    }

    fn by(self, client: ClientId) -> Self {
        Self { client: Some(client), ..self }
    }

    fn because(self, reason: impl ToString) -> Self {
        Self { reason: Some(reason.to_string()), ..self }
    }
}
