//! The list of all that may travel.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::TypeId;
use core::fmt;
use core::hash::Hasher;

use crate::info::{KindInfo, Mode};
use crate::value::{Blob, Shape};
use crate::{DecodeError, Kind, Message, SceneError, Value};

/// The kinds and messages of a game. Nothing else can be spawned or sent.
///
/// Client and server must list the same ones in the same order, or the handshake fails. It
/// displays as one line with no spaces; compare two such lines to see where they differ.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    kinds: Vec<KindEntry>,
    messages: Vec<(TypeId, Shape)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct KindEntry {
    pub(crate) number: u32,
    pub(crate) type_id: TypeId,
    pub(crate) info: &'static KindInfo,
}

impl Schema {
    /// Allows entities of the kind `K`, with its RPCs.
    #[must_use]
    pub fn kind<K: Kind>(mut self) -> Self {
        let (number, type_id) = (self.kinds.len() as u32, TypeId::of::<K>());
        if self.kind_of(type_id).is_err() {
            self.kinds.push(KindEntry { number, type_id, info: const { &K::INFO } });
        }
        self
    }

    /// Allows `M` as a message between a client and the server, about no entity: a lobby's or a
    /// chat's, say. List `Vec<u8>` to carry bytes in a format of your own.
    #[must_use]
    pub fn message<M: Value>(mut self) -> Self {
        if self.number_of::<M>().is_err() {
            self.messages.push((TypeId::of::<M>(), Shape::of::<M>()));
        }
        self
    }

    /// The hash of its text, which the handshake compares.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = fnv::FnvHasher::default();
        hasher.write(format!("{self}").as_bytes());
        hasher.finish()
    }

    pub(crate) fn kind_of(&self, type_id: TypeId) -> Result<KindEntry, SceneError> {
        let found = self.kinds.iter().find(|kind| kind.type_id == type_id);
        found.copied().ok_or(SceneError::NotInSchema)
    }

    pub(crate) fn kind_at(&self, number: u32) -> Result<KindEntry, DecodeError> {
        self.kinds.get(number as usize).copied().ok_or(DecodeError::NotInSchema)
    }

    pub(crate) fn number_of<M: Value>(&self) -> Result<u32, SceneError> {
        let found = self.messages.iter().position(|message| message.0 == TypeId::of::<M>());
        found.map(|number| number as u32).ok_or(SceneError::NotInSchema)
    }

    pub(crate) fn read_message(&self, number: u32, value: &[u8]) -> Result<Message, DecodeError> {
        let (type_id, shape) =
            self.messages.get(number as usize).ok_or(DecodeError::NotInSchema)?;
        Ok(Message { type_id: *type_id, value: Blob::from_slice(shape.check(value)?) })
    }
}

impl KindEntry {
    pub(crate) fn is<K: Kind>(&self) -> bool {
        self.type_id == TypeId::of::<K>()
    }

    pub(crate) fn expect<K: Kind>(&self) -> Result<(), SceneError> {
        if self.is::<K>() { Ok(()) } else { Err(SceneError::WrongKind) }
    }
}

impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kinds = list(&self.kinds, |kind| describe_kind(kind.info));
        let messages = list(&self.messages, |message| describe(message.1));
        write!(f, "scene(kinds({kinds}),messages({messages}))")
    }
}

fn describe_kind(kind: &KindInfo) -> String {
    let properties = list(kind.properties, |property| {
        let mode = match property.mode {
            Mode::Spawn => "spawn",
            Mode::OnChange => "change",
            Mode::Stream => "stream",
        };
        let (name, authority) = (property.name, word(property.authority));
        let shapes = list([Some(property.shape), property.input].into_iter().flatten(), describe);
        format!("{name}:{mode}({authority},{shapes})")
    });
    let rpcs = list(kind.rpcs, |rpc| {
        let delivery = if rpc.is_reliable { "reliable" } else { "unreliable" };
        let shapes = list([Some(rpc.arguments), rpc.reply].into_iter().flatten(), describe);
        format!("{}:{delivery}({},{},{shapes})", rpc.name, word(rpc.from), word(rpc.to))
    });
    let spawner = if kind.client_spawn { "anyone" } else { "server" };
    let fate = if kind.outlives_owner { "stays" } else { "goes" };
    format!("{}:kind({spawner},{fate},properties({properties}),rpcs({rpcs}))", kind.name)
}

fn describe(shape: Shape) -> String {
    let mut text = String::new();
    (shape.describe)(&mut text);
    text
}

fn word(variant: impl fmt::Debug) -> String {
    format!("{variant:?}").to_ascii_lowercase()
}

fn list<T>(items: impl IntoIterator<Item = T>, describe: impl Fn(T) -> String) -> String {
    items.into_iter().map(describe).collect::<Vec<_>>().join(",")
}
