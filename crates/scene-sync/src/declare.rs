//! What a game declares: kinds, their properties and their RPCs.

use core::fmt;
use core::marker::PhantomData;

use crate::DecodeError;
use crate::info::{KindInfo, RpcInfo};
use crate::value::{Reader, Value, Writer};

/// A kind of entity: a struct in which each field is a property.
///
/// A property has one authority and changes as a whole, so values that belong together go in one field,
/// as a struct. The derive gives the type a [`Property`] constant for each field.
///
/// ```
/// use scene_sync::{Kind, Rpc};
///
/// #[derive(Kind)]
/// #[scene(rpcs(Jump))]
/// struct Player {
///     #[scene(spawn)]
///     is_bot: bool,
///     #[scene(stream, owner)]
///     position: [f32; 3],
///     health: u8,
/// }
/// # #[derive(Rpc)]
/// # #[scene(from = owner, to = others)]
/// # struct Jump;
///
/// let _ = (Player::IS_BOT, Player::POSITION, Player::HEALTH);
/// ```
///
/// | on a field | meaning |
/// | --- | --- |
/// | nothing | the server writes it, and each change goes reliably |
/// | `stream` | it goes unreliably at the send rate, and the newest wins |
/// | `owner` | the entity's owner has authority at first |
/// | `input = T` | the server streams it, and moves it by the owner's inputs of type `T` |
/// | `private` | only the entity's owner is sent it. Other clients hold its `default`, or the type's own |
/// | `spawn` | it arrives with the spawn and never changes |
/// | `default = V`, or `default` for the type's own | its value when a peer's [older or newer schema](crate::ServerConfig::allow_evolution) lacks it |
/// | `range`, `precision`, `angle`, `quaternion`, `bits`, `codec` | as for [`Value`] |
///
/// | on the struct | meaning |
/// | --- | --- |
/// | `rpcs(A, B)` | the [`Rpc`]s that can be called on it |
/// | `client_spawn` | clients may spawn it, and despawn those that they own |
/// | `outlives_owner` | it passes to the server when its owner leaves, and is not despawned |
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kind of entity",
    note = "add `#[derive(Kind)]` to it"
)]
pub trait Kind: Sized + 'static {
    #[doc(hidden)]
    const INFO: KindInfo;
    #[doc(hidden)]
    fn encode(&self, writer: &mut Writer);
    #[doc(hidden)]
    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError>;
    #[doc(hidden)]
    fn decode_property(&mut self, index: u8, reader: &mut Reader<'_>) -> Result<(), DecodeError>;
}

/// A remote call on an entity. The type's fields are its arguments.
///
/// ```
/// #[derive(scene_sync::Rpc)]
/// #[scene(from = owner, to = server)]
/// struct Shoot {
///     target: scene_sync::EntityId,
/// }
/// ```
///
/// | option | meaning |
/// | --- | --- |
/// | `from = server`, `owner` or `anyone` | who may call it. The server always may, so that it can act for its bots |
/// | `to = server`, `owner`, `everyone`, `others` or `one` | who gets it. `everyone` is the server and each client that sees the entity; `others` leaves out the caller; `one` is named in `call_to` |
/// | `unreliable` | it may be lost, repeated or overtaken |
/// | `reply = T` | it is a [`Request`], answered with a `T` |
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an RPC",
    note = "add `#[derive(Rpc)]` and `#[scene(from = .., to = ..)]` to it"
)]
pub trait Rpc: Value {
    #[doc(hidden)]
    const INFO: RpcInfo;
}

/// An [`Rpc`] that returns a value. It goes to the server, or from the server to an owner.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no reply",
    note = "declare one with `#[scene(reply = T)]`, or use `call`"
)]
pub trait Request: Rpc {
    /// What it returns.
    type Reply: Value;
}

/// Names one field of type `T` in the kind `K`, such as `Player::HEALTH`. `I` is its input.
pub struct Property<K, T, I = NoInput> {
    pub(crate) index: u8,
    pub(crate) encode: fn(&T, &mut Writer),
    pub(crate) decode: fn(&mut Reader<'_>) -> Result<T, DecodeError>,
    types: PhantomData<fn(K, I)>,
}

/// The input of a [`Property`] that is declared without `input = ..`.
#[derive(Clone, Copy, Debug)]
pub enum NoInput {}

impl<K, T, I> Property<K, T, I> {
    #[doc(hidden)]
    pub const fn new(
        index: u8,
        encode: fn(&T, &mut Writer),
        decode: fn(&mut Reader<'_>) -> Result<T, DecodeError>,
    ) -> Self {
        Self { index, encode, decode, types: PhantomData }
    }

    #[doc(hidden)]
    #[inline]
    pub fn write(self, value: &T, writer: &mut Writer) {
        (self.encode)(value, writer);
        writer.align();
    }

    #[doc(hidden)]
    #[inline]
    pub fn read(self, reader: &mut Reader<'_>) -> Result<T, DecodeError> {
        let value = (self.decode)(reader)?;
        reader.align().map(|_| value)
    }
}

impl<K, T, I> Clone for Property<K, T, I> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, T, I> Copy for Property<K, T, I> {}

impl<K: Kind, T, I> fmt::Debug for Property<K, T, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", K::INFO.name, K::INFO.properties[usize::from(self.index)].name)
    }
}
