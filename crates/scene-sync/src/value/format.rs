//! What the machines keep of a value's type: its shape, its layout for packing, and a check of it.

use super::shape::take_value;
use super::{Data, Encoded, Reader, Shape, TypeInfo};
use crate::packed::Layout;
use crate::schema::parse_own_shape;
use crate::{DecodeError, SceneError};

/// A shape, and the quickest way to check a value against it.
#[derive(Clone, Debug)]
pub(crate) struct Format {
    pub(crate) shape: Shape,
    pub(crate) layout: Layout,
    /// The Rust type that it came from, whose own reader mostly allocates nothing.
    typed: Option<TypeInfo>,
}

impl Format {
    /// Cuts one valid value from the front of `bytes`.
    pub(crate) fn split<'a>(&self, bytes: &mut &'a [u8]) -> Result<&'a [u8], DecodeError> {
        let mut reader = Reader::new(bytes);
        match self.typed {
            Some(typed) => (typed.skip)(&mut reader)?,
            None => drop(Data::read(&self.shape, &mut reader, &mut 0)?),
        }
        take_value(bytes, reader)
    }

    /// Gives `bytes` back if they are exactly one valid value.
    pub(crate) fn check<'a>(&self, mut bytes: &'a [u8]) -> Result<&'a [u8], DecodeError> {
        let value = self.split(&mut bytes)?;
        if bytes.is_empty() { Ok(value) } else { Err(DecodeError::TrailingBytes) }
    }

    pub(crate) fn decode(&self, mut bytes: &[u8]) -> Option<Data> {
        self.shape.decode(&mut bytes).ok()
    }

    pub(crate) fn encode(&self, data: &Data) -> Result<Encoded, SceneError> {
        let encoded = super::encode_with(|writer| data.write(&self.shape, writer))?;
        // It may have more parts than a reader takes.
        self.check(&encoded.bytes).map_err(|_| SceneError::TooLarge)?;
        Ok(encoded)
    }
}

impl From<Shape> for Format {
    fn from(shape: Shape) -> Self {
        Self { layout: Layout::of(&shape), shape, typed: None }
    }
}

impl From<TypeInfo> for Format {
    fn from(typed: TypeInfo) -> Self {
        Self { typed: Some(typed), ..parse_own_shape(typed.describe).into() }
    }
}
