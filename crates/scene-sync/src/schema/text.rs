//! A schema as one line of text.
//!
//! The short text is what wire version 1 hashes, so not one byte of it may change. The full text has
//! the same grammar, and adds the messages' names, the defaults and the exact bounds.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;

use super::{KindDef, PropertyDef, RpcDef, Schema};
use crate::Authority;
use crate::info::{Callers, Mode, Target};
use crate::value::Shape;

/// The word for each value of a choice.
pub(super) type Words<T> = &'static [(&'static str, T)];

/// What the full text has before the mode of a property for the owner alone.
pub(super) const PRIVATE: &str = "private-";

pub(super) const CLIENT_SPAWN: Words<bool> = &[("server", false), ("anyone", true)];
pub(super) const OUTLIVES_OWNER: Words<bool> = &[("goes", false), ("stays", true)];
pub(super) const IS_RELIABLE: Words<bool> = &[("reliable", true), ("unreliable", false)];
pub(super) const MODES: Words<Mode> =
    &[("spawn", Mode::Spawn), ("change", Mode::OnChange), ("stream", Mode::Stream)];
pub(super) const AUTHORITIES: Words<Authority> =
    &[("server", Authority::Server), ("owner", Authority::Owner)];
pub(super) const CALLERS: Words<Callers> =
    &[("server", Callers::Server), ("owner", Callers::Owner), ("anyone", Callers::Anyone)];
pub(super) const TARGETS: Words<Target> = &[
    ("server", Target::Server),
    ("owner", Target::Owner),
    ("everyone", Target::Everyone),
    ("others", Target::Others),
    ("one", Target::One),
];
pub(super) const SCALARS: Words<Shape> = &[
    ("bool", Shape::Bool),
    ("u8", Shape::U8),
    ("u16", Shape::U16),
    ("u32", Shape::U32),
    ("u64", Shape::U64),
    ("i8", Shape::I8),
    ("i16", Shape::I16),
    ("i32", Shape::I32),
    ("i64", Shape::I64),
    ("f32", Shape::F32),
    ("f64", Shape::F64),
    ("string", Shape::String),
    ("entity", Shape::Entity),
    ("client", Shape::Client),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Text {
    Short,
    Full,
}

impl Schema {
    /// All of it as one line with no spaces. Unlike the line that it displays as, this has the
    /// messages' names, the defaults and the exact bounds. Wire version 2 sends it.
    pub fn full_text(&self) -> String {
        Text::Full.schema(self)
    }
}

impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Text::Short.schema(self))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Text::Full.shape(self))
    }
}

impl Text {
    fn schema(self, schema: &Schema) -> String {
        let kinds = list(schema.kinds(), |kind| self.kind(kind));
        let messages = list(schema.messages(), |message| match self.shape(message.shape()) {
            shape if self == Self::Full && message.is_named => format!("{}:{shape}", message.name),
            shape => shape,
        });
        format!("scene(kinds({kinds}),messages({messages}))")
    }

    fn kind(self, kind: &KindDef) -> String {
        let name = self.name(&kind.name);
        let spawner = word(CLIENT_SPAWN, &kind.client_spawn);
        let fate = word(OUTLIVES_OWNER, &kind.outlives_owner);
        let properties = list(kind.properties(), |property| self.property(property));
        let rpcs = list(kind.rpcs(), |rpc| self.rpc(rpc));
        format!("{name}:kind({spawner},{fate},properties({properties}),rpcs({rpcs}))")
    }

    fn property(self, property: &PropertyDef) -> String {
        let mode = word(MODES, &property.mode);
        let authority = word(AUTHORITIES, &property.authority);
        let shapes = self.shapes(property.shape(), property.input());
        let private = if property.is_private && self == Self::Full { PRIVATE } else { "" };
        let mut text = format!("{}:{private}{mode}({authority},{shapes})", property.name);
        if let Some(default) = property.default.as_ref().filter(|_| self == Self::Full) {
            text.push_str("=0x");
            text.extend(default.iter().map(|byte| format!("{byte:02x}")));
        }
        text
    }

    fn rpc(self, rpc: &RpcDef) -> String {
        let delivery = word(IS_RELIABLE, &rpc.is_reliable);
        let (from, to) = (word(CALLERS, &rpc.from), word(TARGETS, &rpc.to));
        let shapes = self.shapes(rpc.arguments(), rpc.reply());
        format!("{}:{delivery}({from},{to},{shapes})", self.name(&rpc.name))
    }

    /// The short text does not tell two Rust types of one name apart.
    fn name(self, name: &str) -> &str {
        match name.rsplit_once('.') {
            Some((plain, count)) if self == Self::Short && count.parse::<u32>().is_ok() => plain,
            _ => name,
        }
    }

    fn shapes(self, first: &Shape, second: Option<&Shape>) -> String {
        list([Some(first), second].into_iter().flatten(), |shape| self.shape(shape))
    }

    pub(super) fn shape(self, shape: &Shape) -> String {
        let named = |(name, shape): &(Arc<str>, Shape)| format!("{name}:{}", self.shape(shape));
        match shape {
            Shape::Quantized(quantizer) => quantizer.text(self == Self::Full),
            Shape::Angle(bits) => format!("angle({bits})"),
            Shape::Quaternion(bits) => format!("quaternion({bits})"),
            Shape::Option(item) => format!("option({})", self.shape(item)),
            Shape::List(item) => format!("list({})", self.shape(item)),
            Shape::Array(len, item) => format!("array({len},{})", self.shape(item)),
            Shape::Tuple(parts) => format!("tuple({})", list(parts, |part| self.shape(part))),
            Shape::Struct(fields) => format!("struct({})", list(fields, named)),
            Shape::Enum(variants) => format!("enum({})", list(variants, named)),
            scalar => word(SCALARS, scalar).to_string(),
        }
    }
}

fn word<T: PartialEq>(words: Words<T>, value: &T) -> &'static str {
    words.iter().find(|word| word.1 == *value).expect("each value has a word").0
}

fn list<T>(items: impl IntoIterator<Item = T>, describe: impl Fn(T) -> String) -> String {
    items.into_iter().map(describe).collect::<Vec<_>>().join(",")
}
