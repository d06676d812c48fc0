//! The constant tables that the derive macros fill in. A [`Schema`](crate::Schema) copies them.

use core::any::TypeId;

use crate::value::{TypeInfo, Writer};

/// Who writes a property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Authority {
    /// Only the server writes it. A client that tries is refused.
    Server,
    /// The entity's owner, which may be the server.
    Owner,
}

/// How a property travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// It arrives with the spawn, and never changes.
    Spawn,
    /// Each change goes reliably.
    OnChange,
    /// It goes unreliably at the send rate, and the newest wins.
    Stream,
}

/// Who may call an RPC. The server always may.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Callers {
    /// Only the server, and no client.
    Server,
    /// The entity's owner.
    Owner,
    /// Any client that sees the entity.
    Anyone,
}

/// Who gets an RPC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// The server alone.
    Server,
    /// The entity's owner, which may be the server.
    Owner,
    /// The server, and each client that sees the entity.
    Everyone,
    /// The same, but for the caller.
    Others,
    /// The one that the caller names.
    One,
}

#[allow(missing_docs, reason = "public only for the macros, whose options it mirrors")]
#[derive(Clone, Copy, Debug)]
pub struct KindInfo {
    pub name: &'static str,
    pub client_spawn: bool,
    pub outlives_owner: bool,
    pub properties: &'static [PropertyInfo],
    pub rpcs: &'static [RpcInfo],
}

#[allow(missing_docs, reason = "public only for the macros, whose options it mirrors")]
#[derive(Clone, Copy, Debug)]
pub struct PropertyInfo {
    pub name: &'static str,
    pub mode: Mode,
    pub authority: Authority,
    pub value: TypeInfo,
    pub input: Option<TypeInfo>,
    pub is_private: bool,
    pub default: Option<fn(&mut Writer)>,
}

#[allow(missing_docs, reason = "public only for the macros, whose options it mirrors")]
#[derive(Clone, Copy, Debug)]
pub struct RpcInfo {
    pub name: &'static str,
    pub type_id: fn() -> TypeId,
    pub from: Callers,
    pub to: Target,
    pub is_reliable: bool,
    pub arguments: TypeInfo,
    pub reply: Option<TypeInfo>,
}
