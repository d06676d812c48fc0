//! The tables that the derive macros fill in, and the rules that follow from them.

#![allow(missing_docs, reason = "public only for the macros, whose options these mirror")]

use alloc::vec::Vec;
use core::any::TypeId;

use crate::value::{Blob, Shape};
use crate::{Authority, ClientId, DecodeError, Rpc, SceneError};

#[derive(Clone, Copy, Debug)]
pub struct KindInfo {
    pub name: &'static str,
    pub client_spawn: bool,
    pub outlives_owner: bool,
    pub properties: &'static [PropertyInfo],
    pub rpcs: &'static [RpcInfo],
}

#[derive(Clone, Copy, Debug)]
pub struct PropertyInfo {
    pub name: &'static str,
    pub mode: Mode,
    pub authority: Authority,
    pub shape: Shape,
    pub input: Option<Shape>,
}

#[derive(Clone, Copy, Debug)]
pub struct RpcInfo {
    pub name: &'static str,
    pub type_id: fn() -> TypeId,
    pub from: Callers,
    pub to: Target,
    pub is_reliable: bool,
    pub arguments: Shape,
    pub reply: Option<Shape>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Spawn,
    OnChange,
    Stream,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callers {
    Server,
    Owner,
    Anyone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Server,
    Owner,
    Everyone,
    Others,
    One,
}

impl KindInfo {
    /// Checks the values of a spawn, and makes something of each.
    pub(crate) fn split<T>(
        &self,
        mut values: &[u8],
        mut make: impl FnMut(&PropertyInfo, Blob) -> T,
    ) -> Result<Vec<T>, DecodeError> {
        let mut cells = Vec::with_capacity(self.properties.len());
        for info in self.properties {
            cells.push(make(info, Blob::from_slice(info.shape.split(&mut values)?)));
        }
        if values.is_empty() { Ok(cells) } else { Err(DecodeError::TrailingBytes) }
    }

    pub(crate) fn property(&self, index: u8) -> Result<&'static PropertyInfo, DecodeError> {
        self.properties.get(usize::from(index)).ok_or(DecodeError::NotInSchema)
    }

    pub(crate) fn rpc(&self, number: u8) -> Result<&'static RpcInfo, DecodeError> {
        self.rpcs.get(usize::from(number)).ok_or(DecodeError::NotInSchema)
    }

    pub(crate) fn number_of<R: Rpc>(&self) -> Result<u8, SceneError> {
        let found = self.rpcs.iter().position(|rpc| (rpc.type_id)() == TypeId::of::<R>());
        found.map(|number| number as u8).ok_or(SceneError::NotInSchema)
    }
}

impl RpcInfo {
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

    /// Whether this can be a plain call, with or without a named recipient.
    pub(crate) fn is_call(&self, to: Option<ClientId>) -> bool {
        self.reply.is_none() && (to.is_some() || self.to != Target::One)
    }
}
