//! What events carry. Each holds its own bytes, and gives a typed value when asked for the right type.

use core::any::TypeId;
use core::fmt;

use crate::info::RpcInfo;
use crate::schema::KindEntry;
use crate::value::{self, Blob, Encoded, Reader};
use crate::{
    ClientId, EntityId, Kind, Property, Request, RequestError, RequestId, Rpc, SceneError, Value,
};

/// An entity to add to the scene. A [`Kind`] converts into one with the defaults.
#[derive(Clone, Debug)]
#[must_use]
pub struct Spawn {
    pub(crate) type_id: TypeId,
    pub(crate) values: Result<Encoded, SceneError>,
    pub(crate) owner: Option<ClientId>,
    pub(crate) parent: Option<EntityId>,
    pub(crate) is_public: bool,
}

impl Spawn {
    /// An entity with these values. Whoever spawns it owns it, and every client sees it.
    pub fn new<K: Kind>(entity: K) -> Self {
        let values = value::encode_with(|writer| entity.encode(writer));
        Self { type_id: TypeId::of::<K>(), values, owner: None, parent: None, is_public: true }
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
    /// Its id.
    pub fn entity(&self) -> EntityId {
        self.entity
    }

    /// Its owner.
    pub fn owner(&self) -> ClientId {
        self.owner
    }

    /// Its parent.
    pub fn parent(&self) -> Option<EntityId> {
        self.parent
    }

    /// Its values, if it is a `K`.
    pub fn get<K: Kind>(&self) -> Option<K> {
        self.kind.is::<K>().then(|| K::decode(&mut Reader::new(&self.values)).ok())?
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

    fn read<K: Kind, T, I>(&self, property: Property<K, T, I>, bytes: &[u8]) -> Option<T> {
        (self.kind.is::<K>() && self.index == property.index).then(|| property.decode(bytes))?
    }
}

/// An RPC that has arrived. It is the same on a client and on the server.
#[derive(Clone)]
pub struct Call {
    pub(crate) entity: EntityId,
    pub(crate) caller: ClientId,
    pub(crate) rpc: &'static RpcInfo,
    pub(crate) arguments: Blob,
    pub(crate) request: Option<RequestId>,
}

impl Call {
    /// The entity that it was called on.
    pub fn entity(&self) -> EntityId {
        self.entity
    }

    /// Who called it, as the server saw: a client cannot forge this.
    pub fn caller(&self) -> ClientId {
        self.caller
    }

    /// Its arguments, if it is an `R`.
    pub fn get<R: Rpc>(&self) -> Option<R> {
        typed((self.rpc.type_id)(), &self.arguments)
    }

    /// The id to answer and the answer's bytes, if it is an `R`.
    pub(crate) fn answer<R: Request>(
        &self,
        result: Result<R::Reply, &str>,
    ) -> Result<(RequestId, Result<Blob, RequestError>), SceneError> {
        let request = self.request.filter(|_| (self.rpc.type_id)() == TypeId::of::<R>());
        let result = match result {
            Ok(value) => Ok(value::encode(&value)?),
            Err(text) => Err(RequestError::Failed(crate::wire::shorten(text).into())),
        };
        Ok((request.ok_or(SceneError::WrongMethod)?, result))
    }
}

/// The outcome of a request. Each request gets exactly one.
#[derive(Clone, Debug)]
pub struct Reply {
    pub(crate) request: RequestId,
    pub(crate) type_id: TypeId,
    pub(crate) result: Result<Blob, RequestError>,
}

impl Reply {
    /// Which request it answers.
    pub fn request(&self) -> RequestId {
        self.request
    }

    /// The outcome, if the request was an `R`.
    pub fn get<R: Request>(&self) -> Option<Result<R::Reply, RequestError>> {
        self.read::<R, _>()
    }

    /// The new entity, if the request was a [`Client::spawn`](crate::Client::spawn).
    pub fn spawned(&self) -> Option<Result<EntityId, RequestError>> {
        self.read::<Spawn, _>()
    }

    fn read<R: 'static, T: Value>(&self) -> Option<Result<T, RequestError>> {
        match &self.result {
            _ if self.type_id != TypeId::of::<R>() => None,
            Ok(bytes) => value::decode(bytes).map(Ok),
            Err(error) => Some(Err(error.clone())),
        }
    }
}

/// One of the game's own messages. See [`Schema::message`](crate::Schema::message).
#[derive(Clone, Debug)]
pub struct Message {
    pub(crate) type_id: TypeId,
    pub(crate) value: Blob,
}

impl Message {
    /// The message, if it is an `M`.
    pub fn get<M: Value>(&self) -> Option<M> {
        typed(self.type_id, &self.value)
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { entity, kind, owner, parent, values } = self;
        write!(f, "{} {entity:?} of {owner:?} under {parent:?} = {values:02x?}", kind.info.name)
    }
}

impl fmt::Debug for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, property) = (self.kind.info, usize::from(self.index));
        let name = kind.properties[property].name;
        write!(f, "{}.{name} of {:?} = {:02x?}", kind.name, self.entity, self.value)
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { entity, caller, rpc, arguments, .. } = self;
        write!(f, "{} {arguments:02x?} on {entity:?} from {caller:?}", rpc.name)
    }
}

fn typed<T: Value>(type_id: TypeId, bytes: &[u8]) -> Option<T> {
    (type_id == TypeId::of::<T>()).then(|| value::decode(bytes))?
}
