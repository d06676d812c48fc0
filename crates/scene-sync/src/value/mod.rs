//! Values, typed or dynamic, and the bits that carry them.

mod bits;
mod blend;
mod data;
mod engines;
mod format;
mod maps;
mod plain;
mod quantize;
mod rotation;
mod shape;

use alloc::string::String;

pub use self::bits::{Reader, Writer};
pub use self::data::Data;
pub(crate) use self::data::tag_width;
pub(crate) use self::format::Format;
pub use self::quantize::{Floats, Quantizer};
pub use self::rotation::{Angle, FourFloats, Quaternion};
pub(crate) use self::shape::MAX_DEPTH;
pub use self::shape::Shape;
use crate::{DecodeError, SceneError};

/// The most bytes in one property, one entity's spawn, one call's arguments, one message or a hello.
pub const MAX_VALUE_LEN: usize = 64 * 1024;

/// An encoded value. Two vectors fit with no allocation.
pub(crate) type Blob = smallvec::SmallVec<[u8; 32]>;

/// A type that can be a property, an argument, an input or a message.
///
/// These are values: `bool`, the integers up to 64 bits, `f32`, `f64`, `String`, [`EntityId`],
/// [`ClientId`], and arrays, tuples, `Option`s, `Result`s, `Vec`s, `BTreeMap`s and `HashMap`s of
/// values. So are the vectors and quaternions of `glam` and `mint`, behind features. Derive it for
/// your own structs and enums, which must not contain themselves. A field takes these options:
///
/// | `#[scene(..)]` | meaning |
/// | --- | --- |
/// | `range = A..=B, precision = P` | a float or a vector of floats is clamped to the range, rounded to a multiple of `P`, and sent in as few bits as that needs |
/// | `angle`, or `angle, bits = N` | a float or a vector of floats holds radians, and wraps to between −π and π. Each takes `N` bits, by default 16 |
/// | `quaternion`, or `quaternion, bits = N` | x, y, z and w are a rotation, which is normalized and sent in 2 + 3 × `N` bits. `N` is 12 by default, which is exact to about 0.1° |
/// | `codec = C` | the field travels as [`Codec`] `C` converts it |
///
/// ```
/// #[derive(scene_sync::Value)]
/// struct Pose {
///     #[scene(range = -500.0..=500.0, precision = 0.01)]
///     position: [f32; 3],
///     is_crouching: bool,
/// }
/// ```
///
/// A float that is infinite or not a number is refused by sender and receiver, so that a peer
/// cannot slip one past the game's comparisons.
///
/// [`EntityId`]: crate::EntityId
/// [`ClientId`]: crate::ClientId
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent in a scene",
    note = "add `#[derive(Value)]` to it, or name a codec on the field: `#[scene(codec = MyCodec)]`"
)]
pub trait Value: Sized + 'static {
    #[doc(hidden)]
    fn encode(&self, writer: &mut Writer);
    #[doc(hidden)]
    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError>;
    #[doc(hidden)]
    fn describe(text: &mut String);
    /// Appends the words of its name as a message.
    #[doc(hidden)]
    fn name(text: &mut String) {
        Self::describe(text);
    }
}

/// Lets a field have a type from another crate, by converting it to a [`Value`] and back.
///
/// ```
/// use std::time::Duration;
/// use scene_sync::{Codec, Kind};
///
/// struct Seconds;
///
/// impl Codec<Duration> for Seconds {
///     type Wire = u64;
///
///     fn to_wire(value: &Duration) -> u64 {
///         value.as_secs()
///     }
///     fn from_wire(wire: u64) -> Duration {
///         Duration::from_secs(wire)
///     }
/// }
///
/// #[derive(Kind)]
/// struct Bomb {
///     #[scene(codec = Seconds)]
///     fuse: Duration,
/// }
/// ```
pub trait Codec<T> {
    /// What travels. With `range` and `precision` on the field, it is quantized.
    type Wire: Value;

    /// Converts a value to send.
    fn to_wire(value: &T) -> Self::Wire;

    /// Converts what arrived. A peer can send any `Wire`, so this must not panic.
    fn from_wire(wire: Self::Wire) -> T;
}

/// What the schema takes from a Rust type.
#[derive(Clone, Copy, Debug)]
pub struct TypeInfo {
    /// Appends the type's part of the schema's text.
    pub describe: fn(&mut String),
    /// Reads past one value, and fails if it is not valid.
    pub skip: fn(&mut Reader<'_>) -> Result<(), DecodeError>,
}

impl TypeInfo {
    /// That of `T`.
    pub const fn of<T: Value>() -> Self {
        Self { describe: T::describe, skip: |reader| T::decode(reader).map(drop) }
    }
}

/// A value on its way out.
#[derive(Clone, Debug)]
pub(crate) struct Encoded {
    pub(crate) bytes: Blob,
    /// Whether it holds an entity's id, whose spawn must then go first.
    pub(crate) names_entity: bool,
}

pub(crate) fn encode_with(write: impl FnOnce(&mut Writer)) -> Result<Encoded, SceneError> {
    let mut writer = Writer::default();
    write(&mut writer);
    writer.finish()
}

pub(crate) fn encode(value: &impl Value) -> Result<Blob, SceneError> {
    Ok(encode_with(|writer| value.encode(writer))?.bytes)
}

pub(crate) fn decode<T: Value>(bytes: &[u8]) -> Option<T> {
    T::decode(&mut Reader::new(bytes)).ok()
}

/// The values of a spawn, from those of its properties.
pub(crate) fn join<'a>(values: impl Iterator<Item = &'a Blob>) -> Blob {
    let mut joined = Blob::new();
    values.for_each(|value| joined.extend_from_slice(value));
    joined
}
