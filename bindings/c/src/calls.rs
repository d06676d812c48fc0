//! RPCs and messages.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use scene_sync::ClientId;
use scene_sync::dynamic::Data;

use crate::pointers::{id, put, required, text};
use crate::scene::{Scene, on};
use crate::status::Status;

/// Calls an RPC on an entity, for those that its declaration names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_call(
    scene: *mut Scene,
    entity: u32,
    rpc: *const c_char,
    arguments: Option<Box<Data>>,
) -> Status {
    unsafe { call(scene, entity, None, rpc, arguments) }
}

/// As `tw_call`, for one of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_call_to(
    scene: *mut Scene,
    entity: u32,
    client: u16,
    rpc: *const c_char,
    arguments: Option<Box<Data>>,
) -> Status {
    unsafe { call(scene, entity, Some(ClientId::new(client)), rpc, arguments) }
}

/// Calls an RPC that returns a value. One reply follows within the timeout, and names `request`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_request(
    scene: *mut Scene,
    entity: u32,
    rpc: *const c_char,
    arguments: Option<Box<Data>>,
    timeout_seconds: f64,
    request: Option<&mut MaybeUninit<u64>>,
) -> Status {
    unsafe {
        on(scene, |scene| {
            let (rpc, arguments) = (text(rpc, "rpc")?, *required(arguments, "arguments")?);
            put(request, "request", || {
                Ok(scene.request(id(entity)?, rpc, arguments, timeout_seconds)?)
            })
        })
    }
}

/// Answers a call's `request`, now or in a later frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_reply(
    scene: *mut Scene,
    request: u64,
    value: Option<Box<Data>>,
) -> Status {
    unsafe { on(scene, |scene| Ok(scene.reply(request, Ok(*required(value, "value")?))?)) }
}

/// Answers a call's `request` with an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_reply_error(
    scene: *mut Scene,
    request: u64,
    reason: *const c_char,
) -> Status {
    unsafe { on(scene, |scene| Ok(scene.reply(request, Err(text(reason, "reason")?))?)) }
}

/// Sends one of the game's own messages, reliably. A client sends only to TW_SERVER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_send(
    scene: *mut Scene,
    client: u16,
    message: *const c_char,
    value: Option<Box<Data>>,
) -> Status {
    unsafe { send(scene, Some(ClientId::new(client)), message, value) }
}

/// Server: as `tw_send`, to every client.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_broadcast(
    scene: *mut Scene,
    message: *const c_char,
    value: Option<Box<Data>>,
) -> Status {
    unsafe { send(scene, None, message, value) }
}

unsafe fn call(
    scene: *mut Scene,
    entity: u32,
    to: Option<ClientId>,
    rpc: *const c_char,
    arguments: Option<Box<Data>>,
) -> Status {
    unsafe {
        on(scene, |scene| {
            let (rpc, arguments) = (text(rpc, "rpc")?, *required(arguments, "arguments")?);
            Ok(scene.call(id(entity)?, to, rpc, arguments)?)
        })
    }
}

unsafe fn send(
    scene: *mut Scene,
    to: Option<ClientId>,
    message: *const c_char,
    value: Option<Box<Data>>,
) -> Status {
    unsafe {
        on(scene, |scene| {
            Ok(scene.send(to, text(message, "message")?, *required(value, "value")?)?)
        })
    }
}
