//! Events.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::ptr;

use scene_sync::dynamic::Data;
use scene_sync::{ClientId, EntityId, Instant};
use tickwire_bindings::EventType;

use crate::pointers::put;
use crate::scene::{Scene, on};
use crate::status::{Status, c_string};

/// Something that has happened. Its type says which fields mean something, and the others are 0,
/// "" or NULL. What it points to is the scene's, and lasts until the next `tw_poll_event`.
#[repr(C)]
pub struct Event {
    pub event_type: EventType,
    pub client: u16,
    pub entity: u32,
    pub parent: u32,
    pub predicted: u32,
    pub request: u64,
    pub view: u64,
    pub kind: *const c_char,
    pub name: *const c_char,
    /// It may be another peer's own text: escape it before showing it.
    pub reason: *const c_char,
    pub credentials: *const u8,
    pub credentials_len: usize,
    pub data: *const Data,
}

/// What the latest event points to.
#[derive(Default)]
pub(crate) struct HeldEvent {
    event: tickwire_bindings::Event,
    texts: [CString; 3],
}

/// Gives the next event, or one of the type NONE. Handle each before asking for another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_poll_event(
    scene: *mut Scene,
    event: Option<&mut MaybeUninit<Event>>,
) -> Status {
    let next = |scene: &Scene| {
        let event = scene.poll_event()?.unwrap_or_default();
        let reason = event.reason.as_deref().unwrap_or_default();
        let texts = [event.kind.as_str(), &event.name, reason].map(c_string);
        scene.event.replace(HeldEvent { event, texts });
        Ok(scene.event.borrow().lend())
    };
    unsafe { on(scene, |scene| put(event, "event", || next(scene))) }
}

impl HeldEvent {
    fn lend(&self) -> Event {
        let Self { event, texts: [kind, name, reason] } = self;
        let number = |entity: Option<EntityId>| entity.map_or(0, EntityId::number);
        Event {
            event_type: event.event_type,
            client: event.client.map_or(0, ClientId::number),
            entity: number(event.entity),
            parent: number(event.parent),
            predicted: number(event.predicted),
            request: event.request,
            view: event.view.map_or(0, Instant::as_micros),
            kind: kind.as_ptr(),
            name: name.as_ptr(),
            reason: reason.as_ptr(),
            credentials: event
                .credentials
                .first()
                .map_or(ptr::null(), |_| event.credentials.as_ptr()),
            credentials_len: event.credentials.len(),
            data: event.data.as_ref().map_or(ptr::null(), |(data, _)| data),
        }
    }
}
