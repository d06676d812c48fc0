//! Machines on the engine's own transport.
//!
//! Each `tw_handle_` function gives one input to the machine, and `tw_poll_transmit` gives its
//! transmits as plain structs. The bytes always end up in one buffer of the scene's, even those
//! that many peers share, so the caller frees nothing and has one rule for how long they last.

use std::collections::BTreeMap;
use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::net::{Ipv6Addr, SocketAddr};

use bytes::BytesMut;
use scene_sync::dynamic::Data;
use tickwire_bindings::Scene as Inner;
use tickwire_core::{CloseCause, Delivery, Input, Instant, Link, Peer};

use crate::pointers::{invalid, items, optional_text, put, text};
use crate::scene::{Scene, on, open};
use crate::status::{Outcome, Status};

/// What a bare machine asks of its host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Action {
    /// Nothing more for now.
    None = 0,
    /// Send the bytes as one message, which must arrive once and in order.
    SendReliably = 1,
    /// Send the bytes as one message, which may be lost, repeated or overtaken.
    SendUnreliably = 2,
    /// Deliver what was sent so far, and then close the connection.
    Close = 3,
    /// Close it now.
    Abort = 4,
}

/// One instruction. The bytes are the scene's, and last until the next `tw_poll_transmit`.
#[repr(C)]
pub struct Transmit {
    pub action: Action,
    pub peer: u64,
    pub bytes: *const u8,
    pub len: usize,
}

/// The host's numbers for its connections, and the bytes of the latest instruction.
#[derive(Default)]
pub(crate) struct Wires {
    numbers: BTreeMap<Peer, u64>,
    buf: BytesMut,
}

/// As `tw_server_listen`, for a bare server, which has no sockets and no clock.
///
/// Its host is any transport with connections and whole messages, both reliable and not, such as
/// ENet or Steam's. The host calls the `tw_handle_` functions, and obeys `tw_poll_transmit`. It must
/// also do any encrypting.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_server_new(
    schema: *const c_char,
    settings: Option<Box<Data>>,
    scene: Option<&mut MaybeUninit<*mut Scene>>,
) -> Status {
    open(scene, || {
        Ok(Inner::server(None, unsafe { text(schema, "schema") }?, settings.as_deref())?)
    })
}

/// As `tw_client_connect`, for a bare client. `now` starts its handshake's timeout.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_new(
    now: u64,
    schema: *const c_char,
    settings: Option<Box<Data>>,
    credentials: *const u8,
    credentials_len: usize,
    scene: Option<&mut MaybeUninit<*mut Scene>>,
) -> Status {
    open(scene, || unsafe {
        let schema = optional_text(schema, "schema")?;
        let credentials = items(credentials, credentials_len, "credentials")?;
        Ok(Inner::client(None, time(now)?, schema, settings.as_deref(), credentials)?)
    })
}

/// A connection has opened. `peer` is your number for it, which you never use for another.
///
/// `address`, such as "192.0.2.1:7440", is for the limit on connections from one address, and may
/// be NULL. `max_unreliable` is the longest unreliable message that fits in one packet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_handle_opened(
    scene: *mut Scene,
    now: u64,
    peer: u64,
    address: *const c_char,
    max_unreliable: usize,
) -> Status {
    let opened = |scene: &Scene| {
        let address = match unsafe { optional_text(address, "address") }? {
            Some(text) => text.parse().map_err(|error| invalid(format!("{text:?}: {error}")))?,
            // Each gets a network of its own, so that they do not count as one.
            None => SocketAddr::from((Ipv6Addr::from_bits(u128::from(peer) << 64 | 1), 0)),
        };
        let link = Link::new(address).with_max_unreliable(max_unreliable);
        scene.handle(time(now)?, Input::Opened(Peer::connection(peer), link))?;
        scene.wires.borrow_mut().numbers.insert(Peer::connection(peer), peer);
        Ok(())
    };
    unsafe { on(scene, opened) }
}

/// One whole message has arrived, reliably or not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_handle_data(
    scene: *mut Scene,
    now: u64,
    peer: u64,
    bytes: *const u8,
    len: usize,
) -> Status {
    unsafe {
        on(scene, |scene| {
            let input = Input::data(Peer::connection(peer), items(bytes, len, "bytes")?);
            Ok(scene.handle(time(now)?, input)?)
        })
    }
}

/// The connection can take no more bytes, or can again. A host that always can need not say so.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_handle_blocked(
    scene: *mut Scene,
    now: u64,
    peer: u64,
    is_blocked: bool,
) -> Status {
    let input = if is_blocked { Input::Blocked } else { Input::Writable };
    unsafe { on(scene, |scene| Ok(scene.handle(time(now)?, input(Peer::connection(peer)))?)) }
}

/// The connection is gone, or the dial has failed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_handle_closed(scene: *mut Scene, now: u64, peer: u64) -> Status {
    let closed = |scene: &Scene| {
        scene.handle(time(now)?, Input::Closed(Peer::connection(peer), CloseCause::Finished))?;
        scene.wires.borrow_mut().numbers.remove(&Peer::connection(peer));
        Ok(())
    };
    unsafe { on(scene, closed) }
}

/// Time has passed. Call it in each frame, after the frame's messages and before its events.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_handle_timeout(scene: *mut Scene, now: u64) -> Status {
    unsafe { on(scene, |scene| Ok(scene.handle(time(now)?, Input::Timeout)?)) }
}

/// When a bare machine next wants `tw_handle_timeout`, or UINT64_MAX, for a host that sleeps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_poll_timeout(
    scene: *mut Scene,
    deadline: Option<&mut MaybeUninit<u64>>,
) -> Status {
    let next = |scene: &Scene| Ok(scene.poll_timeout()?.map_or(u64::MAX, Instant::as_micros));
    unsafe { on(scene, |scene| put(deadline, "deadline", || next(scene))) }
}

/// Whether a bare client with the setting "resume" wants a new connection. Ask after each
/// `tw_handle_timeout`. If it does, drop any that it has, tell it no more of that one, and dial.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_poll_dial(
    scene: *mut Scene,
    must_dial: Option<&mut MaybeUninit<bool>>,
) -> Status {
    unsafe { on(scene, |scene| put(must_dial, "must_dial", || Ok(scene.poll_dial()?))) }
}

/// Gives the next instruction. Call it at the end of each frame, until the action is NONE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_poll_transmit(
    scene: *mut Scene,
    transmit: Option<&mut MaybeUninit<Transmit>>,
) -> Status {
    unsafe { on(scene, |scene| put(transmit, "transmit", || next_transmit(scene))) }
}

fn next_transmit(scene: &Scene) -> Outcome<Transmit> {
    let Wires { numbers, buf } = &mut *scene.wires.borrow_mut();
    buf.clear();
    let Some(transmit) = scene.poll_transmit(buf)? else {
        return Ok(Transmit { action: Action::None, peer: 0, bytes: std::ptr::null(), len: 0 });
    };
    if let Some(shared) = transmit.shared() {
        buf.extend_from_slice(shared);
    }
    let action = match transmit.action() {
        tickwire_core::Action::Send(Delivery::Unreliable) => Action::SendUnreliably,
        tickwire_core::Action::Send(_) => Action::SendReliably,
        tickwire_core::Action::Close => Action::Close,
        tickwire_core::Action::Abort => Action::Abort,
    };
    let peer = numbers[&transmit.peer()];
    if matches!(action, Action::Close | Action::Abort) {
        numbers.remove(&transmit.peer());
    }
    Ok(Transmit { action, peer, bytes: buf.as_ptr(), len: buf.len() })
}

/// A negative time arrives as a huge one, after which the machine's clock would stand still.
pub(crate) fn time(micros: u64) -> Outcome<Instant> {
    let is_sane = micros < 1 << 62;
    is_sane.then(|| Instant::from_micros(micros)).ok_or_else(|| invalid("a time is out of range"))
}
