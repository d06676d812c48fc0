//! The list of all that may travel.
//!
//! A schema owns a [definition](defs) of each kind and message, whether that came from a derive, a
//! builder or a [text]. The machines work from those alone, on values kept as bytes. A
//! definition that came from a Rust type also has its `TypeId`, by which the typed methods find it.

mod compare;
#[cfg(any(test, target_family = "wasm"))]
mod decimal;
mod defs;
mod parse;
mod text;

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::any::TypeId;
use core::hash::Hasher;
use core::ops::Deref;

pub(crate) use self::compare::{bits as shape_bits, check_compatible};
pub use self::defs::{KindDef, MessageDef, PropertyDef, RpcDef};
pub(crate) use self::parse::parse_own_shape;
use crate::value::{MAX_DEPTH, Shape, TypeInfo};
use crate::{DecodeError, Kind, SceneError, Value};

/// The most bytes in a schema's text, as it is parsed or as wire version 2 sends it.
pub const MAX_SCHEMA_LEN: usize = 120 * 1024;
const MAX_NAME_LEN: usize = 128;

/// What finds a kind, an RPC or a message.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Key<'a> {
    Type(TypeId),
    Name(&'a str),
}

/// The kinds and messages of a game. Nothing else can be spawned or sent.
///
/// In wire version 1, client and server must list the same ones in the same order. Version 2
/// matches them by name, and a server may [let them differ](crate::ServerConfig::allow_evolution).
///
/// It displays as one line with no spaces, and parses from that line or from its
/// [full text](Self::full_text). See [`dynamic`](crate::dynamic) for schemas with no Rust types.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    kinds: Vec<KindEntry>,
    messages: Vec<Arc<MessageDef>>,
    kind_numbers: BTreeMap<Arc<str>, u32>,
    message_numbers: BTreeMap<Arc<str>, u32>,
    /// A short text gives messages no names, so they can be matched only by their places.
    has_unnamed_messages: bool,
}

/// A kind, and its place in a schema.
#[derive(Clone, Debug)]
pub(crate) struct KindEntry {
    pub(crate) number: u32,
    type_id: Option<TypeId>,
    def: Arc<KindDef>,
}

/// Why a text or a definition does not make a schema.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SchemaError(String);

impl Schema {
    /// Allows entities of the kind `K`, with its RPCs.
    #[must_use]
    pub fn kind<K: Kind>(mut self) -> Self {
        let type_id = TypeId::of::<K>();
        if self.find_kind(Key::Type(type_id)).is_err() {
            let name = unique_name(K::INFO.name, |name| self.kind_numbers.contains_key(name));
            self.push_kind(KindDef::of(name, &K::INFO), Some(type_id));
        }
        self
    }

    /// Allows `M` as a message between a client and the server, about no entity: a lobby's or a
    /// chat's, say. List `Vec<u8>` to carry bytes in a format of your own.
    #[must_use]
    pub fn message<M: Value>(mut self) -> Self {
        let type_id = TypeId::of::<M>();
        if self.find_message(Key::Type(type_id)).is_err() {
            let name = unique_name(&type_name::<M>(), |it| self.message_numbers.contains_key(it));
            let format = TypeInfo::of::<M>().into();
            self.push_message(MessageDef { name, is_named: true, type_id: Some(type_id), format });
        }
        self
    }

    /// Allows entities of a kind that is defined at run time.
    pub fn with_kind(mut self, kind: KindDef) -> Result<Self, SchemaError> {
        check_name(&kind.name, self.kind_numbers.contains_key(&kind.name))?;
        kind.check().map_err(|error| error.within(&kind.name))?;
        self.push_kind(kind, None);
        Ok(self)
    }

    /// Allows a message that is defined at run time.
    pub fn with_message(self, name: &str, shape: Shape) -> Result<Self, SchemaError> {
        self.with_message_named(Some(name), shape)
    }

    /// Its kinds, in the order that numbers them on the wire.
    pub fn kinds(&self) -> impl ExactSizeIterator<Item = &KindDef> {
        self.kinds.iter().map(|kind| &*kind.def)
    }

    /// Its messages, in the order that numbers them on the wire.
    pub fn messages(&self) -> impl ExactSizeIterator<Item = &MessageDef> {
        self.messages.iter().map(|message| &**message)
    }

    /// The hash of the line that it displays as, which the handshake of wire version 1 compares.
    pub fn fingerprint(&self) -> u64 {
        fingerprint(&self.to_string())
    }

    pub(crate) fn find_kind(&self, key: Key<'_>) -> Result<&KindEntry, SceneError> {
        let found = match key {
            Key::Type(id) => self.kinds.iter().find(|kind| kind.type_id == Some(id)),
            Key::Name(name) => self.kind_numbers.get(name).map(|&it| &self.kinds[it as usize]),
        };
        found.ok_or(SceneError::NotInSchema)
    }

    pub(crate) fn kind_at(&self, number: u32) -> Result<&KindEntry, DecodeError> {
        self.kinds.get(number as usize).ok_or(DecodeError::NotInSchema)
    }

    pub(crate) fn kind_entries(&self) -> &[KindEntry] {
        &self.kinds
    }

    pub(crate) fn find_message(&self, key: Key<'_>) -> Result<(u32, &MessageDef), SceneError> {
        let number = match key {
            Key::Type(id) => self.messages.iter().position(|message| message.type_id == Some(id)),
            Key::Name(name) => self.message_numbers.get(name).map(|&number| number as usize),
        };
        number.map(|it| (it as u32, &*self.messages[it])).ok_or(SceneError::NotInSchema)
    }

    /// The number that one of this schema's messages has in `other`.
    pub(crate) fn message_in(&self, other: &Self, number: usize) -> Option<u32> {
        if self.has_unnamed_messages || other.has_unnamed_messages {
            return (number < other.messages.len()).then_some(number as u32);
        }
        other.message_numbers.get(&self.messages[number].name).copied()
    }

    pub(crate) fn message_at(&self, number: u32) -> Result<&Arc<MessageDef>, DecodeError> {
        self.messages.get(number as usize).ok_or(DecodeError::NotInSchema)
    }

    fn with_message_named(mut self, name: Option<&str>, shape: Shape) -> Result<Self, SchemaError> {
        let is_named = name.is_some();
        let name: Arc<str> =
            name.map_or_else(|| format!("message_{}", self.messages.len()).into(), Arc::from);
        check_name(&name, self.message_numbers.contains_key(&name))?;
        shape.check(0).map_err(|error| error.within(&name))?;
        self.push_message(MessageDef { name, is_named, type_id: None, format: shape.into() });
        Ok(self)
    }

    fn push_kind(&mut self, kind: KindDef, type_id: Option<TypeId>) {
        let number = self.kinds.len() as u32;
        self.kind_numbers.insert(kind.name.clone(), number);
        self.kinds.push(KindEntry { number, type_id, def: Arc::new(kind) });
    }

    fn push_message(&mut self, message: MessageDef) {
        self.has_unnamed_messages |= !message.is_named;
        self.message_numbers.insert(message.name.clone(), self.messages.len() as u32);
        self.messages.push(Arc::new(message));
    }
}

impl KindEntry {
    #[inline]
    pub(crate) fn is<K: Kind>(&self) -> bool {
        self.type_id == Some(TypeId::of::<K>())
    }
}

impl Deref for KindEntry {
    type Target = KindDef;

    #[inline]
    fn deref(&self) -> &KindDef {
        &self.def
    }
}

impl SchemaError {
    pub(crate) fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub(crate) fn too_deep() -> Self {
        Self(format!("a shape is nested more than {MAX_DEPTH} deep"))
    }

    /// Says in which kind or member the mistake is.
    fn within(self, name: &str) -> Self {
        Self(format!("in {}: {}", quoted(name), self.0))
    }
}

/// The 64-bit FNV-1a hash of a schema's text.
pub(crate) fn fingerprint(text: &str) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish()
}

/// Checks a name that did not come from a Rust type.
pub(crate) fn check_name(name: &str, is_taken: bool) -> Result<(), SchemaError> {
    let is_allowed = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
    let mistake = if name.is_empty() {
        return Err(SchemaError::new("a name is missing"));
    } else if name.len() > MAX_NAME_LEN {
        &format!("is over {MAX_NAME_LEN} bytes")
    } else if !name.chars().all(is_allowed) {
        "is not made of letters, digits, `_`, `-` and `.`"
    } else if is_taken {
        "is given twice"
    } else {
        return Ok(());
    };
    Err(SchemaError(format!("the name {} {mistake}", quoted(name))))
}

/// The start of a word that may be a peer's, escaped for an error's text.
pub(crate) fn quoted(word: &str) -> String {
    let start: String = word.chars().take(40).collect();
    format!("{start:?}{}", if start.len() < word.len() { "…" } else { "" })
}

/// Rust types from different modules can share a name. The second is `Name.2`, and so on.
fn unique_name(name: &str, is_taken: impl Fn(&str) -> bool) -> Arc<str> {
    let mut unique = String::from(name);
    let mut count = 1;
    while is_taken(&unique) {
        count += 1;
        unique = format!("{name}.{count}");
    }
    unique.into()
}

/// A type's name as one word, such as `Chat` or `list_u8`.
fn type_name<M: Value>() -> String {
    let mut text = String::new();
    M::name(&mut text);
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}
