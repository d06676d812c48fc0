//! The two ways to name a part of the schema: by its Rust type, and by its name.
//!
//! Each method of the machines is written once, over these traits. Its typed form passes a
//! [`Property`] or a [`Typed`], and compiles to the type's own code. Its form by name passes a `&str`
//! or a [`Named`], and goes through [`Data`].

use core::any::TypeId;

use crate::schema::{Key, KindEntry};
use crate::value::{self, Blob, Data, Encoded, Format};
use crate::{Kind, Property, SceneError, Value};

/// Finds a property, and converts its values. `index` is what `find` gave.
pub(crate) trait PropertyKey: Copy {
    type Value;

    fn find(self, kind: &KindEntry) -> Result<u8, SceneError>;
    fn encode(
        self,
        kind: &KindEntry,
        index: u8,
        value: &Self::Value,
    ) -> Result<Encoded, SceneError>;
    fn decode(self, kind: &KindEntry, index: u8, bytes: &[u8]) -> Option<Self::Value>;
}

/// Converts a property's inputs too.
pub(crate) trait InputKey: PropertyKey {
    type Input;

    fn encode_input(format: &Format, input: &Self::Input) -> Result<Blob, SceneError>;
    fn decode_input(format: &Format, bytes: &[u8]) -> Option<Self::Input>;
}

/// An RPC with its arguments, or a message.
pub(crate) trait Payload {
    fn key(&self) -> Key<'_>;
    fn encode(&self, format: &Format) -> Result<Encoded, SceneError>;
}

pub(crate) struct Typed<'a, T>(pub(crate) &'a T);

pub(crate) struct Named<'a>(pub(crate) &'a str, pub(crate) Data);

impl<K: Kind, T, I> PropertyKey for Property<K, T, I> {
    type Value = T;

    #[inline]
    fn find(self, kind: &KindEntry) -> Result<u8, SceneError> {
        if kind.is::<K>() { Ok(self.index) } else { Err(SceneError::WrongKind) }
    }

    #[inline]
    fn encode(self, _: &KindEntry, _: u8, value: &T) -> Result<Encoded, SceneError> {
        value::encode_with(|writer| (self.encode)(value, writer))
    }

    #[inline]
    fn decode(self, _: &KindEntry, _: u8, bytes: &[u8]) -> Option<T> {
        (self.decode)(&mut value::Reader::new(bytes)).ok()
    }
}

impl<K: Kind, T, I: Value> InputKey for Property<K, T, I> {
    type Input = I;

    fn encode_input(_: &Format, input: &I) -> Result<Blob, SceneError> {
        value::encode(input)
    }

    fn decode_input(_: &Format, bytes: &[u8]) -> Option<I> {
        value::decode(bytes)
    }
}

impl PropertyKey for &str {
    type Value = Data;

    fn find(self, kind: &KindEntry) -> Result<u8, SceneError> {
        kind.find_property(self)
    }

    fn encode(self, kind: &KindEntry, index: u8, value: &Data) -> Result<Encoded, SceneError> {
        kind.property(index).format.encode(value)
    }

    fn decode(self, kind: &KindEntry, index: u8, bytes: &[u8]) -> Option<Data> {
        kind.property(index).format.decode(bytes)
    }
}

impl InputKey for &str {
    type Input = Data;

    fn encode_input(format: &Format, input: &Data) -> Result<Blob, SceneError> {
        Ok(format.encode(input)?.bytes)
    }

    fn decode_input(format: &Format, bytes: &[u8]) -> Option<Data> {
        format.decode(bytes)
    }
}

impl<T: Value> Payload for Typed<'_, T> {
    fn key(&self) -> Key<'_> {
        Key::Type(TypeId::of::<T>())
    }

    fn encode(&self, _: &Format) -> Result<Encoded, SceneError> {
        value::encode_with(|writer| self.0.encode(writer))
    }
}

impl Payload for Named<'_> {
    fn key(&self) -> Key<'_> {
        Key::Name(self.0)
    }

    fn encode(&self, format: &Format) -> Result<Encoded, SceneError> {
        format.encode(&self.1)
    }
}
