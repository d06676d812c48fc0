//! The parts of a schema, and the rules that follow from them.

use alloc::format;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::any::TypeId;

use super::{Key, SchemaError, check_name, unique_name};
use crate::info::{Callers, KindInfo, Mode, PropertyInfo, RpcInfo, Target};
use crate::value::{self, Blob, Data, Format, MAX_VALUE_LEN, Shape};
use crate::{Authority, ClientId, DecodeError, SceneError};

/// What the wire has room for.
const MAX_PROPERTIES: usize = 256;
const MAX_RPCS: usize = 64;
/// A property of no bits takes memory in each entity, for no bytes on the wire.
const MAX_EMPTY_PROPERTIES: usize = 16;

/// A kind of entity: what [`derive(Kind)`](trait@crate::Kind) declares.
#[derive(Clone, Debug)]
#[must_use]
pub struct KindDef {
    pub(crate) name: Arc<str>,
    pub(crate) client_spawn: bool,
    pub(crate) outlives_owner: bool,
    pub(crate) properties: Vec<PropertyDef>,
    /// The places of the properties that are streamed. A place in this list is a *rank*.
    pub(crate) streamed: Vec<u8>,
    pub(crate) rpcs: Vec<Arc<RpcDef>>,
}

/// One property of a [`KindDef`].
#[derive(Clone, Debug)]
#[must_use]
pub struct PropertyDef {
    pub(crate) name: Arc<str>,
    pub(crate) mode: Mode,
    pub(crate) authority: Authority,
    pub(crate) format: Format,
    pub(crate) input: Option<Format>,
    pub(crate) default: Option<Blob>,
    pub(crate) is_private: bool,
}

/// A remote call on an entity: what [`derive(Rpc)`](trait@crate::Rpc) declares.
#[derive(Clone, Debug)]
#[must_use]
pub struct RpcDef {
    pub(crate) name: Arc<str>,
    pub(crate) type_id: Option<TypeId>,
    pub(crate) from: Callers,
    pub(crate) to: Target,
    pub(crate) is_reliable: bool,
    pub(crate) arguments: Format,
    pub(crate) reply: Option<Format>,
}

/// One of the game's own messages.
#[derive(Clone, Debug)]
pub struct MessageDef {
    pub(crate) name: Arc<str>,
    /// Whether the name was declared, and not made from its place.
    pub(crate) is_named: bool,
    pub(crate) type_id: Option<TypeId>,
    pub(crate) format: Format,
}

impl KindDef {
    /// A kind with no properties or RPCs. Only the server spawns it, and it leaves with its owner.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            client_spawn: false,
            outlives_owner: false,
            properties: Vec::new(),
            streamed: Vec::new(),
            rpcs: Vec::new(),
        }
    }

    /// Lets clients spawn it, and despawn those that they own.
    pub fn with_client_spawn(self) -> Self {
        Self { client_spawn: true, ..self }
    }

    /// Passes it to the server when its owner leaves.
    pub fn outliving_owner(self) -> Self {
        Self { outlives_owner: true, ..self }
    }

    /// Adds a property.
    pub fn with_property(mut self, property: PropertyDef) -> Self {
        if property.mode == Mode::Stream {
            self.streamed.push(self.properties.len() as u8);
        }
        self.properties.push(property);
        self
    }

    /// Adds an RPC.
    pub fn with_rpc(mut self, rpc: RpcDef) -> Self {
        self.rpcs.push(Arc::new(rpc));
        self
    }

    /// Its name, which no other kind of its schema has.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its properties, in the order that numbers them on the wire.
    pub fn properties(&self) -> impl ExactSizeIterator<Item = &PropertyDef> {
        self.properties.iter()
    }

    /// Its RPCs, in the order that numbers them on the wire.
    pub fn rpcs(&self) -> impl ExactSizeIterator<Item = &RpcDef> {
        self.rpcs.iter().map(|rpc| &**rpc)
    }

    pub(super) fn of(name: Arc<str>, info: &KindInfo) -> Self {
        let kind = Self {
            client_spawn: info.client_spawn,
            outlives_owner: info.outlives_owner,
            ..Self::new(&name)
        };
        let mut kind = info.properties.iter().map(PropertyDef::of).fold(kind, Self::with_property);
        for rpc in info.rpcs {
            let name = unique_name(rpc.name, |name| kind.find_rpc(Key::Name(name)).is_ok());
            kind.rpcs.push(Arc::new(RpcDef::of(name, rpc)));
        }
        kind
    }

    /// Checks what the derives would refuse to compile.
    pub(super) fn check(&self) -> Result<(), SchemaError> {
        if self.properties.len() > MAX_PROPERTIES || self.rpcs.len() > MAX_RPCS {
            let text =
                format!("a kind has at most {MAX_PROPERTIES} properties and {MAX_RPCS} RPCs");
            return Err(SchemaError::new(text));
        }
        for (property, index) in self.properties.iter().zip(0..=u8::MAX) {
            check_name(&property.name, self.find_property(&property.name) != Ok(index))?;
            property.check().map_err(|error| error.within(&property.name))?;
        }
        for (rpc, number) in self.rpcs.iter().zip(0..) {
            check_name(&rpc.name, self.find_rpc(Key::Name(&rpc.name)) != Ok(number))?;
            rpc.check().map_err(|error| error.within(&rpc.name))?;
        }
        if self.properties().filter(|it| it.shape().is_empty()).count() > MAX_EMPTY_PROPERTIES {
            let text = format!("a kind has at most {MAX_EMPTY_PROPERTIES} properties of no bits");
            return Err(SchemaError::new(text));
        }
        Ok(())
    }

    pub(crate) fn find_property(&self, name: &str) -> Result<u8, SceneError> {
        let found = self.properties.iter().position(|property| *property.name == *name);
        found.map(|index| index as u8).ok_or(SceneError::NotInSchema)
    }

    pub(crate) fn find_rpc(&self, key: Key<'_>) -> Result<u8, SceneError> {
        let found = self.rpcs.iter().position(|rpc| match key {
            Key::Type(id) => rpc.type_id == Some(id),
            Key::Name(name) => *rpc.name == *name,
        });
        found.map(|number| number as u8).ok_or(SceneError::NotInSchema)
    }

    /// The property at an index that is known to be good.
    #[inline]
    pub(crate) fn property(&self, index: u8) -> &PropertyDef {
        &self.properties[usize::from(index)]
    }

    /// A streamed property's place among those that are.
    pub(crate) fn rank_of(&self, index: u8) -> usize {
        self.streamed.partition_point(|&streamed| streamed < index)
    }

    /// The property that a peer names.
    pub(crate) fn property_at(&self, index: u8) -> Result<&PropertyDef, DecodeError> {
        self.properties.get(usize::from(index)).ok_or(DecodeError::NotInSchema)
    }

    pub(crate) fn rpc_at(&self, number: u8) -> Result<&Arc<RpcDef>, DecodeError> {
        self.rpcs.get(usize::from(number)).ok_or(DecodeError::NotInSchema)
    }

    /// Checks the values of a spawn, and makes something of each.
    pub(crate) fn split<'a, T>(
        &self,
        mut values: &'a [u8],
        mut make: impl FnMut(&PropertyDef, &'a [u8]) -> T,
    ) -> Result<Vec<T>, DecodeError> {
        let mut cells = Vec::with_capacity(self.properties.len());
        for property in &self.properties {
            cells.push(make(property, property.format.split(&mut values)?));
        }
        if values.is_empty() { Ok(cells) } else { Err(DecodeError::TrailingBytes) }
    }

    /// The values of a spawn, from a struct of properties. One that is left out takes its default.
    pub(crate) fn encode(&self, data: &Data) -> Result<Blob, SceneError> {
        let Data::Struct(fields) = data else { return Err(SceneError::WrongShape) };
        fields.iter().try_for_each(|(name, _)| self.find_property(name).map(drop))?;
        let mut values = Blob::new();
        for property in &self.properties {
            match (data.field(&property.name), &property.default) {
                (Some(field), _) => values.extend(property.format.encode(field)?.bytes),
                (None, Some(default)) => values.extend_from_slice(default),
                (None, None) => return Err(SceneError::WrongShape),
            }
        }
        if values.len() > MAX_VALUE_LEN { Err(SceneError::TooLarge) } else { Ok(values) }
    }

    pub(crate) fn decode(&self, mut values: &[u8]) -> Option<Data> {
        let field =
            |it: &PropertyDef| Some((it.name.clone(), it.shape().decode(&mut values).ok()?));
        self.properties.iter().map(field).collect::<Option<_>>().map(Data::Struct)
    }
}

impl PropertyDef {
    /// A property that the server writes, and of which each change goes reliably.
    pub fn new(name: &str, shape: Shape) -> Self {
        Self {
            name: name.into(),
            mode: Mode::OnChange,
            authority: Authority::Server,
            format: shape.into(),
            input: None,
            default: None,
            is_private: false,
        }
    }

    /// Sets how it travels.
    pub fn with_mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// Sets who writes it at first.
    pub fn with_authority(self, authority: Authority) -> Self {
        Self { authority, ..self }
    }

    /// Makes the server stream it, and move it by the owner's inputs of this shape.
    pub fn with_input(self, input: Shape) -> Self {
        Self { mode: Mode::Stream, input: Some(input.into()), ..self }
    }

    /// Sets the value that it takes when the other side's schema, or a named spawn, lacks it.
    pub fn with_default(self, default: impl Into<Data>) -> Result<Self, SchemaError> {
        match self.format.encode(&default.into()) {
            Ok(default) => Ok(Self { default: Some(default.bytes), ..self }),
            Err(error) => Err(SchemaError::new(format!("bad default: {error}")).within(&self.name)),
        }
    }

    /// Sends it only to the entity's owner. Other clients hold its default, which it must have.
    pub fn private(self) -> Self {
        Self { is_private: true, ..self }
    }

    /// Its name, which no other property of its kind has.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The shape of its values.
    pub fn shape(&self) -> &Shape {
        &self.format.shape
    }

    /// How it travels.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// The shape of its inputs, if it has any.
    pub fn input(&self) -> Option<&Shape> {
        self.input.as_ref().map(|input| &input.shape)
    }

    fn of(info: &PropertyInfo) -> Self {
        Self {
            name: info.name.into(),
            mode: info.mode,
            authority: info.authority,
            format: info.value.into(),
            input: info.input.map(Format::from),
            is_private: info.is_private,
            default: info.default.and_then(|write| Some(value::encode_with(write).ok()?.bytes)),
        }
    }

    fn check(&self) -> Result<(), SchemaError> {
        [Some(self.shape()), self.input()].into_iter().flatten().try_for_each(|it| it.check(0))?;
        let is_owners = self.authority == Authority::Owner;
        let mistake = if self.mode == Mode::Spawn && is_owners {
            "a `spawn` property never changes, so its owner cannot have authority"
        } else if self.input.is_some() && (is_owners || self.mode != Mode::Stream) {
            "a property with an input is streamed by the server"
        } else if self.is_private && (self.mode == Mode::Spawn || self.default.is_none()) {
            "a private property needs a default, and changes with the owner, so it is not `spawn`"
        } else if self.default.as_ref().is_some_and(|it| self.format.check(it).is_err()) {
            "the default does not fit the shape"
        } else {
            return Ok(());
        };
        Err(SchemaError::new(mistake))
    }
}

impl RpcDef {
    /// A reliable call with no reply.
    pub fn new(name: &str, from: Callers, to: Target, arguments: Shape) -> Self {
        Self {
            name: name.into(),
            type_id: None,
            from,
            to,
            is_reliable: true,
            arguments: arguments.into(),
            reply: None,
        }
    }

    /// Lets it be lost, repeated or overtaken.
    pub fn unreliable(self) -> Self {
        Self { is_reliable: false, ..self }
    }

    /// Makes it a request, which is answered with a value of this shape.
    pub fn with_reply(self, reply: Shape) -> Self {
        Self { reply: Some(reply.into()), ..self }
    }

    /// Its name, which no other RPC of its kind has.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The shape of its arguments.
    pub fn arguments(&self) -> &Shape {
        &self.arguments.shape
    }

    /// The shape of its reply, if it is a request.
    pub fn reply(&self) -> Option<&Shape> {
        self.reply.as_ref().map(|reply| &reply.shape)
    }

    fn of(name: Arc<str>, info: &RpcInfo) -> Self {
        Self {
            name,
            type_id: Some((info.type_id)()),
            from: info.from,
            to: info.to,
            is_reliable: info.is_reliable,
            arguments: info.arguments.into(),
            reply: info.reply.map(Format::from),
        }
    }

    fn check(&self) -> Result<(), SchemaError> {
        self.arguments().check(0)?;
        let Some(reply) = self.reply() else { return Ok(()) };
        let has_one_answerer =
            self.to == Target::Server || (self.from, self.to) == (Callers::Server, Target::Owner);
        if !self.is_reliable || !has_one_answerer {
            let text =
                "an RPC with a reply is reliable, and goes to the server or from it to an owner";
            return Err(SchemaError::new(text));
        }
        reply.check(0)
    }

    /// Whether a client may call this on an entity of `owner`, perhaps for one recipient only.
    pub(crate) fn allows(&self, caller: ClientId, owner: ClientId, to: Option<ClientId>) -> bool {
        let may_call = match self.from {
            Callers::Server => false,
            Callers::Owner => caller == owner,
            Callers::Anyone => true,
        };
        may_call && to.is_none_or(|to| self.reaches(to, caller, owner))
    }

    pub(crate) fn reaches(&self, to: ClientId, caller: ClientId, owner: ClientId) -> bool {
        match self.to {
            Target::Server => to == ClientId::SERVER,
            Target::Owner => to == owner,
            Target::Others => to != caller,
            Target::Everyone | Target::One => true,
        }
    }

    /// Whether this can be made as a request, or else as a call with or without a named recipient.
    pub(crate) fn can_go_as(&self, is_request: bool, to: Option<ClientId>) -> bool {
        self.reply.is_some() == is_request && (to.is_some() || self.to != Target::One)
    }
}

impl MessageDef {
    /// Its name. That of a Rust type is the type's, such as `Chat` or `list_u8`. A schema's short
    /// text has none, so its messages are `message_0`, `message_1` and so on.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The shape of its values.
    pub fn shape(&self) -> &Shape {
        &self.format.shape
    }
}
