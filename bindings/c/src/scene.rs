//! Making a scene, its sockets and its sessions.

use std::cell::RefCell;
use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ops::Deref;

use scene_sync::dynamic::Data;
use scene_sync::{ClientId, Instant};
use tickwire_bindings::Scene as Inner;

use crate::bare::Wires;
use crate::events::HeldEvent;
use crate::pointers::{fill, give, items, optional_text, put, required, text};
use crate::status::{Failure, Outcome, Status, c_string, guard};

/// A server or a client. A function that is for the other side fails as unavailable.
pub struct Scene {
    inner: Inner,
    pub(crate) event: RefCell<HeldEvent>,
    pub(crate) wires: RefCell<Wires>,
}

/// How a session is going, for a HUD. Times are in seconds, and counts run from its start.
#[repr(C)]
pub struct Stats {
    /// The smoothed time from a ping to its answer.
    pub round_trip: f64,
    /// By how much a round trip differs from that, on average.
    pub jitter: f64,
    /// The share of packets that are lost each way, from 0 to 1.
    pub loss: f64,
    /// The age of what is drawn.
    pub view_delay: f64,
    /// The time from an input to the server's step that plays it.
    pub input_delay: f64,
    /// How many steps began by correcting a prediction.
    pub mispredictions: u64,
    /// The bytes of this side's messages, without the transport's headers.
    pub bytes_sent: u64,
    /// The bytes of the other side's messages.
    pub bytes_received: u64,
}

/// Starts a server on QUIC, at an address such as "[::]:7440". Port 0 picks a free one.
///
/// `schema` is the schema's text, and `settings` is a struct or NULL. Free `scene` with
/// `tw_scene_free`. On failure it is NULL, here and in the other functions that make one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_server_listen(
    address: *const c_char,
    schema: *const c_char,
    settings: Option<Box<Data>>,
    scene: Option<&mut MaybeUninit<*mut Scene>>,
) -> Status {
    open(scene, || unsafe {
        let (address, schema) = (text(address, "address")?, text(schema, "schema")?);
        Ok(Inner::server(Some(address), schema, settings.as_deref())?)
    })
}

/// Starts to join a server on QUIC. It blocks only while a host name is looked up.
///
/// With a NULL `schema` it learns the server's. `settings` is a struct or NULL, and without a
/// "fingerprint" the system's roots must vouch for the server. The server's game judges the
/// `credentials`. Free `scene` with `tw_scene_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_client_connect(
    address: *const c_char,
    schema: *const c_char,
    settings: Option<Box<Data>>,
    credentials: *const u8,
    credentials_len: usize,
    scene: Option<&mut MaybeUninit<*mut Scene>>,
) -> Status {
    open(scene, || unsafe {
        let (address, schema) = (text(address, "address")?, optional_text(schema, "schema")?);
        let credentials = items(credentials, credentials_len, "credentials")?;
        Ok(Inner::client(Some(address), Instant::ZERO, schema, settings.as_deref(), credentials)?)
    })
}

/// Frees a scene. One on our sockets first says goodbye, which blocks for at most two seconds.
/// NULL is harmless. Inside a step function this fails, and frees nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_scene_free(scene: *mut Scene) -> Status {
    guard(|| match unsafe { scene.as_ref() } {
        Some(it) if it.is_in_step() => {
            Err(Failure(Status::Unavailable, "a scene cannot be freed inside its step".into()))
        }
        Some(_) => Ok(unsafe { Box::from_raw(scene) }.inner.close()?),
        None => Ok(()),
    })
}

/// The port on which a server listens.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_local_port(
    scene: *mut Scene,
    port: Option<&mut MaybeUninit<u16>>,
) -> Status {
    unsafe { on(scene, |scene| put(port, "port", || Ok(scene.listener()?.0.port()))) }
}

/// Copies the fingerprint of a listening server's certificate. With its 0 it takes 65 bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_fingerprint(
    scene: *mut Scene,
    fingerprint: *mut c_char,
    capacity: usize,
) -> Status {
    unsafe {
        on(scene, |scene| {
            let hex = c_string(&scene.listener()?.1.to_string());
            fill(fingerprint.cast(), capacity, hex.as_bytes_with_nul(), "fingerprint")
        })
    }
}

/// The schema's full text, as a string that is yours to free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_schema(
    scene: *mut Scene,
    schema: Option<&mut MaybeUninit<*mut Data>>,
) -> Status {
    unsafe { fetch(scene, schema, "schema", |scene| Ok(scene.schema().full_text().into())) }
}

/// Reads our sockets and runs the timers. It never waits. Call it at the start of each frame, and
/// then take the events. All that the frame does happens at the time of this call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_poll(scene: *mut Scene) -> Status {
    unsafe { on(scene, |scene| Ok(scene.poll()?)) }
}

/// Sends what is due on our sockets. Call it at the end of each frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_flush(scene: *mut Scene) -> Status {
    unsafe { on(scene, |scene| Ok(scene.flush()?)) }
}

/// The time of the latest `tw_poll`, or the latest that a bare machine was given.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_now(scene: *mut Scene, now: Option<&mut MaybeUninit<u64>>) -> Status {
    unsafe { on(scene, |scene| put(now, "now", || Ok(scene.now().as_micros()))) }
}

/// The server's clock at that time: on a client, an estimate. It can jump at a resume.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_server_time(
    scene: *mut Scene,
    time: Option<&mut MaybeUninit<u64>>,
) -> Status {
    unsafe { on(scene, |scene| put(time, "time", || Ok(scene.server_time()?.as_micros()))) }
}

/// Server: lets in a client that has said hello.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_accept(scene: *mut Scene, client: u16) -> Status {
    unsafe { on(scene, |scene| Ok(scene.with_server(|it| it.accept(ClientId::new(client)))?)) }
}

/// Server: refuses or removes a client, and tells it why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_kick(scene: *mut Scene, client: u16, reason: *const c_char) -> Status {
    unsafe {
        on(scene, |scene| {
            let reason = text(reason, "reason")?;
            Ok(scene.with_server(|it| it.kick(scene.now(), ClientId::new(client), reason))?)
        })
    }
}

/// Says goodbye: a client to its server, and a server to every client. The last events follow.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_disconnect(scene: *mut Scene) -> Status {
    unsafe { on(scene, |scene| Ok(scene.disconnect()?)) }
}

/// How the session of `client` is going. A client gives its own, whatever `client` is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_stats(
    scene: *mut Scene,
    client: u16,
    stats: Option<&mut MaybeUninit<Stats>>,
) -> Status {
    let read = |scene: &Scene| {
        let stats = scene.stats(ClientId::new(client))?;
        Ok(Stats {
            round_trip: stats.round_trip.as_secs_f64(),
            jitter: stats.jitter.as_secs_f64(),
            loss: stats.loss.into(),
            view_delay: stats.view_delay.as_secs_f64(),
            input_delay: stats.input_delay.as_secs_f64(),
            mispredictions: stats.mispredictions,
            bytes_sent: stats.bytes_sent,
            bytes_received: stats.bytes_received,
        })
    };
    unsafe { on(scene, |scene| put(stats, "stats", || read(scene))) }
}

/// The pointer is null, or a scene that has not been freed.
pub(crate) unsafe fn on(scene: *mut Scene, call: impl FnOnce(&Scene) -> Outcome) -> Status {
    guard(|| call(required(unsafe { scene.as_ref() }, "scene")?))
}

/// As [`on`], for a function that gives the caller a value to free.
pub(crate) unsafe fn fetch(
    scene: *mut Scene,
    out: Option<&mut MaybeUninit<*mut Data>>,
    name: &str,
    call: impl FnOnce(&Scene) -> Outcome<Data>,
) -> Status {
    guard(|| give(out, name, || call(required(unsafe { scene.as_ref() }, "scene")?)))
}

pub(crate) fn open(
    out: Option<&mut MaybeUninit<*mut Scene>>,
    make: impl FnOnce() -> Outcome<Inner>,
) -> Status {
    let wrap = |inner| Scene { inner, event: RefCell::default(), wires: RefCell::default() };
    guard(|| give(out, "scene", || make().map(wrap)))
}

impl Deref for Scene {
    type Target = Inner;

    fn deref(&self) -> &Inner {
        &self.inner
    }
}
