//! What events carry. Each holds its own bytes, and gives a typed value when asked for the right type.
//!
//! Each also gives its value as [`Data`]. That is `None` only for a value of a Rust type that has
//! more parts than [`Shape::decode`](crate::dynamic::Shape::decode) takes.

use alloc::string::String;
use alloc::sync::Arc;
use core::any::TypeId;
use core::fmt;

use tickwire_core::Instant;

use crate::access::PropertyKey;
use crate::info::Target;
use crate::schema::{Key, KindDef, KindEntry, MessageDef, PropertyDef, RpcDef, Schema};
use crate::value::{self, Blob, Data, Encoded, Format, Reader, Shape};
use crate::{
    ClientId, DecodeError, EntityId, Kind, Property, Request, RequestError, RequestId, Rpc,
    SceneError, Value,
};

/// An entity to add to the scene. A [`Kind`] converts into one with the defaults.
#[derive(Clone, Debug)]
#[must_use]
pub struct Spawn {
    pub(crate) values: SpawnValues,
    pub(crate) owner: Option<ClientId>,
    pub(crate) parent: Option<EntityId>,
    pub(crate) is_public: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum SpawnValues {
    Typed(TypeId, Result<Encoded, SceneError>),
    Named(String, Data),
}

impl SpawnValues {
    pub(crate) fn resolve(self, schema: &Schema) -> Result<(KindEntry, Blob), SceneError> {
        match self {
            Self::Typed(id, values) => {
                Ok((schema.find_kind(Key::Type(id))?.clone(), values?.bytes))
            }
            Self::Named(name, data) => {
                let kind = schema.find_kind(Key::Name(&name))?;
                Ok((kind.clone(), kind.encode(&data)?))
            }
        }
    }
}

impl Spawn {
    /// An entity with these values. Whoever spawns it owns it, and every client sees it.
    pub fn new<K: Kind>(entity: K) -> Self {
        let values = value::encode_with(|writer| entity.encode(writer));
        Self::of(SpawnValues::Typed(TypeId::of::<K>(), values))
    }

    /// As [`new`](Self::new), for a kind and its properties by name. A property that has a default
    /// may be left out.
    pub fn named<'a>(kind: &str, properties: impl IntoIterator<Item = (&'a str, Data)>) -> Self {
        Self::of(SpawnValues::Named(kind.into(), Data::fields(properties)))
    }

    /// Gives it to a client. Only the server may.
    pub fn owner(self, owner: ClientId) -> Self {
        Self { owner: Some(owner), ..self }
    }

    /// Makes it spawn after `parent`, be visible only with it, and despawn with it. A client must
    /// own the parent.
    pub fn parent(self, parent: EntityId) -> Self {
        Self { parent: Some(parent), ..self }
    }

    /// Hides it from each client, its owner too, until
    /// [`set_visible`](crate::Server::set_visible). Only the server may.
    pub fn hidden(self) -> Self {
        Self { is_public: false, ..self }
    }

    fn of(values: SpawnValues) -> Self {
        Self { values, owner: None, parent: None, is_public: true }
    }
}

impl<K: Kind> From<K> for Spawn {
    fn from(entity: K) -> Self {
        Self::new(entity)
    }
}

/// A whole entity, as it was when it spawned or despawned.
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) entity: EntityId,
    pub(crate) kind: KindEntry,
    pub(crate) owner: ClientId,
    pub(crate) parent: Option<EntityId>,
    pub(crate) values: Blob,
}

impl Snapshot {
    /// The id by which the server and every client name the entity.
    pub fn entity(&self) -> EntityId {
        self.entity
    }

    /// Who owned the entity when this copy was made.
    pub fn owner(&self) -> ClientId {
        self.owner
    }

    /// The entity that it was a child of when this copy was made.
    pub fn parent(&self) -> Option<EntityId> {
        self.parent
    }

    /// Its values, if it is a `K`.
    pub fn get<K: Kind>(&self) -> Option<K> {
        self.kind.is::<K>().then(|| K::decode(&mut Reader::new(&self.values)).ok())?
    }

    /// Its kind's definition, which has the name and lists the properties.
    pub fn kind(&self) -> &KindDef {
        &self.kind
    }

    /// Its values, as a struct with a field for each property.
    pub fn data(&self) -> Option<Data> {
        self.kind.decode(&self.values)
    }
}

/// A new value of one property.
#[derive(Clone)]
pub struct Change {
    pub(crate) entity: EntityId,
    pub(crate) kind: KindEntry,
    pub(crate) index: u8,
    pub(crate) value: Blob,
    pub(crate) previous: Blob,
}

impl Change {
    /// Whose property it is.
    pub fn entity(&self) -> EntityId {
        self.entity
    }

    /// The new value, if the change is to `property`.
    pub fn get<K: Kind, T, I>(&self, property: Property<K, T, I>) -> Option<T> {
        self.read(property, &self.value)
    }

    /// The value that it replaced, if the change is to `property`.
    pub fn previous<K: Kind, T, I>(&self, property: Property<K, T, I>) -> Option<T> {
        self.read(property, &self.previous)
    }

    /// Writes the new value into the game's own copy of the entity, and says whether it is a `K`.
    pub fn apply<K: Kind>(&self, copy: &mut K) -> bool {
        self.kind.is::<K>()
            && copy.decode_property(self.index, &mut Reader::new(&self.value)).is_ok()
    }

    /// The entity's kind.
    pub fn kind(&self) -> &KindDef {
        &self.kind
    }

    /// The property that changed.
    pub fn property(&self) -> &PropertyDef {
        self.kind.property(self.index)
    }

    /// The new value, whatever the property.
    pub fn data(&self) -> Option<Data> {
        self.property().format.decode(&self.value)
    }

    /// The value that it replaced, whatever the property.
    pub fn previous_data(&self) -> Option<Data> {
        self.property().format.decode(&self.previous)
    }

    fn read<K: Kind, T, I>(&self, property: Property<K, T, I>, bytes: &[u8]) -> Option<T> {
        let index = property.find(&self.kind).ok().filter(|&index| index == self.index)?;
        property.decode(&self.kind, index, bytes)
    }
}

/// An RPC that has arrived. It is the same on a client and on the server.
#[derive(Clone)]
pub struct Call {
    pub(crate) entity: EntityId,
    pub(crate) caller: ClientId,
    pub(crate) rpc: Arc<RpcDef>,
    pub(crate) arguments: Blob,
    pub(crate) request: Option<RequestId>,
    pub(crate) view: Option<Instant>,
}

impl Call {
    /// Whether the server's game gets it. `to` is the client that it names, and `owner` its entity's.
    pub(crate) fn is_for_server(&self, to: Option<ClientId>, owner: ClientId) -> bool {
        self.sole_recipient(to, owner).is_none_or(|only| only == ClientId::SERVER)
            && self.rpc.reaches(ClientId::SERVER, self.caller, owner)
    }

    /// The only peer that it goes to, unless it goes to all who see its entity.
    pub(crate) fn sole_recipient(&self, to: Option<ClientId>, owner: ClientId) -> Option<ClientId> {
        to.or(match self.rpc.to {
            Target::Server => Some(ClientId::SERVER),
            Target::Owner => Some(owner),
            Target::Everyone | Target::Others | Target::One => None,
        })
    }

    /// The entity that it was called on.
    pub fn entity(&self) -> EntityId {
        self.entity
    }

    /// Who called it, as the server saw: a client cannot forge this.
    pub fn caller(&self) -> ClientId {
        self.caller
    }

    /// On the server, the time that the caller was drawing, for [`rewind`](crate::Server::rewind).
    /// Only clients of wire version 2 tell it.
    pub fn view(&self) -> Option<Instant> {
        self.view
    }

    /// Its arguments, if it is an `R`.
    pub fn get<R: Rpc>(&self) -> Option<R> {
        typed(self.rpc.type_id, &self.arguments)
    }

    /// Which RPC it is.
    pub fn rpc(&self) -> &RpcDef {
        &self.rpc
    }

    /// Its arguments, whatever the RPC.
    pub fn data(&self) -> Option<Data> {
        self.rpc.arguments.decode(&self.arguments)
    }

    /// Encodes an answer, if this is an `R`.
    pub(crate) fn answer<R: Request>(
        &self,
        result: Result<R::Reply, &str>,
    ) -> Result<Answer, SceneError> {
        if self.rpc.type_id != Some(TypeId::of::<R>()) {
            return Err(SceneError::WrongMethod);
        }
        self.answer_with(result, |_, value| value::encode(&value))
    }

    /// Encodes an answer, if this is a request.
    pub(crate) fn answer_data(&self, result: Result<Data, &str>) -> Result<Answer, SceneError> {
        self.answer_with(result, |format, data| Ok(format.encode(&data)?.bytes))
    }

    fn answer_with<T>(
        &self,
        result: Result<T, &str>,
        encode: impl FnOnce(&Format, T) -> Result<Blob, SceneError>,
    ) -> Result<Answer, SceneError> {
        let (Some(RequestId(request)), Some(format)) = (self.request, &self.rpc.reply) else {
            return Err(SceneError::WrongMethod);
        };
        let result = match result {
            Ok(value) => Ok(encode(format, value)?),
            Err(text) => Err(RequestError::Failed(crate::wire::shorten(text).into())),
        };
        Ok(Answer { request, result })
    }
}

/// The answer to a request, on its way out.
pub(crate) struct Answer {
    pub(crate) request: u64,
    pub(crate) result: Result<Blob, RequestError>,
}

/// The outcome of a request. Each request gets exactly one.
#[derive(Clone)]
pub struct Reply {
    pub(crate) request: RequestId,
    pub(crate) kind: RequestKind,
    pub(crate) result: Result<Blob, RequestError>,
}

/// What a request asks for.
#[derive(Clone, Debug)]
pub(crate) enum RequestKind {
    Spawn,
    Rpc(Arc<RpcDef>),
}

impl RequestKind {
    /// Gives `then` the format of the answer.
    pub(crate) fn with_format<T>(&self, then: impl FnOnce(&Format) -> T) -> T {
        match self {
            Self::Spawn => then(&Shape::Entity.into()),
            Self::Rpc(rpc) => then(rpc.reply.as_ref().expect("only an RPC with a reply is asked")),
        }
    }
}

impl Reply {
    /// Which request it answers.
    pub fn request(&self) -> RequestId {
        self.request
    }

    /// The outcome, if the request was an `R`.
    pub fn get<R: Request>(&self) -> Option<Result<R::Reply, RequestError>> {
        let RequestKind::Rpc(rpc) = &self.kind else { return None };
        (rpc.type_id == Some(TypeId::of::<R>())).then(|| self.read(value::decode))?
    }

    /// The new entity, if the request was a [`Client::spawn`](crate::Client::spawn).
    pub fn spawned(&self) -> Option<Result<EntityId, RequestError>> {
        matches!(self.kind, RequestKind::Spawn).then(|| self.read(value::decode))?
    }

    /// The outcome, whatever the request.
    pub fn data(&self) -> Option<Result<Data, RequestError>> {
        self.read(|bytes| self.kind.with_format(|format| format.decode(bytes)))
    }

    fn read<T>(&self, decode: impl FnOnce(&[u8]) -> Option<T>) -> Option<Result<T, RequestError>> {
        match &self.result {
            Ok(bytes) => decode(bytes).map(Ok),
            Err(error) => Some(Err(error.clone())),
        }
    }
}

/// One of the game's own messages. See [`Schema::message`](crate::Schema::message).
#[derive(Clone)]
pub struct Message {
    pub(crate) def: Arc<MessageDef>,
    pub(crate) value: Blob,
}

impl Message {
    /// Checks what a peer sent as the message with this number.
    pub(crate) fn read(schema: &Schema, number: u32, value: &[u8]) -> Result<Self, DecodeError> {
        let def = schema.message_at(number)?;
        Ok(Self { def: def.clone(), value: Blob::from_slice(def.format.check(value)?) })
    }

    /// The message, if it is an `M`.
    pub fn get<M: Value>(&self) -> Option<M> {
        typed(self.def.type_id, &self.value)
    }

    /// Which message it is.
    pub fn definition(&self) -> &MessageDef {
        &self.def
    }

    /// The message, whichever it is.
    pub fn data(&self) -> Option<Data> {
        self.def.format.decode(&self.value)
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { entity, kind, owner, parent, values } = self;
        write!(f, "{} {entity:?} of {owner:?} under {parent:?} = {values:02x?}", kind.name)
    }
}

impl fmt::Debug for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, property) = (&self.kind.name, &self.property().name);
        write!(f, "{kind}.{property} of {:?} = {:02x?}", self.entity, self.value)
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { entity, caller, rpc, arguments, .. } = self;
        write!(f, "{} {arguments:02x?} on {entity:?} from {caller:?}", rpc.name)
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if let RequestKind::Rpc(rpc) = &self.kind { &rpc.name } else { "spawn" };
        write!(f, "{:02x?} to {name} {:?}", self.result, self.request)
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:02x?}", self.def.name, self.value)
    }
}

fn typed<T: Value>(type_id: Option<TypeId>, bytes: &[u8]) -> Option<T> {
    (type_id == Some(TypeId::of::<T>())).then(|| value::decode(bytes))?
}
