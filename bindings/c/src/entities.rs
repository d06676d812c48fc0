//! Entities and their properties.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use scene_sync::dynamic::Data;
use scene_sync::{Authority, ClientId, EntityId, Focus, SceneError, Server, Spawn};
use tickwire_bindings::Scene as Inner;

use crate::pointers::{id, put, required, text};
use crate::scene::{Scene, fetch, on};
use crate::status::Status;

/// Adds an entity, on the server or in a step. `values` is a struct of its properties, and `parent`
/// may be 0. It belongs to the server, or in a step to that step's player.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_spawn(
    scene: *mut Scene,
    kind: *const c_char,
    values: Option<Box<Data>>,
    parent: u32,
    entity: Option<&mut MaybeUninit<u32>>,
) -> Status {
    unsafe { spawn(scene, kind, values, None, parent, entity) }
}

/// As `tw_spawn`, for an entity that belongs to `owner`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_spawn_owned(
    scene: *mut Scene,
    kind: *const c_char,
    values: Option<Box<Data>>,
    owner: u16,
    parent: u32,
    entity: Option<&mut MaybeUninit<u32>>,
) -> Status {
    unsafe { spawn(scene, kind, values, Some(ClientId::new(owner)), parent, entity) }
}

/// Client: asks for an entity of a kind that anyone may spawn. The reply to `request` is its id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_request_spawn(
    scene: *mut Scene,
    kind: *const c_char,
    values: Option<Box<Data>>,
    parent: u32,
    request: Option<&mut MaybeUninit<u64>>,
) -> Status {
    unsafe {
        on(scene, |scene| {
            let (kind, values) = (text(kind, "kind")?, *required(values, "values")?);
            let parent = EntityId::from_number(parent);
            put(request, "request", || Ok(scene.request_spawn(kind, values, parent)?))
        })
    }
}

/// Removes an entity and its descendants. Outside a step, a client asks the server to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_despawn(scene: *mut Scene, entity: u32) -> Status {
    unsafe { on(scene, |scene| Ok(scene.despawn(id(entity)?)?)) }
}

/// The entities of a kind, as a list that is yours to free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_entities(
    scene: *mut Scene,
    kind: *const c_char,
    entities: Option<&mut MaybeUninit<*mut Data>>,
) -> Status {
    unsafe { fetch(scene, entities, "entities", |it| Ok(it.entities(text(kind, "kind")?)?.into())) }
}

/// Client: as `tw_entities`, for those that are to be drawn in this frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_drawn(
    scene: *mut Scene,
    kind: *const c_char,
    entities: Option<&mut MaybeUninit<*mut Data>>,
) -> Status {
    unsafe { fetch(scene, entities, "entities", |it| Ok(it.drawn(text(kind, "kind")?)?.into())) }
}

/// In a step: as `tw_entities`, for the children of the step's entity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_children(
    scene: *mut Scene,
    kind: *const c_char,
    entities: Option<&mut MaybeUninit<*mut Data>>,
) -> Status {
    unsafe { fetch(scene, entities, "entities", |it| Ok(it.children(text(kind, "kind")?)?.into())) }
}

/// An entity's owner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_owner(
    scene: *mut Scene,
    entity: u32,
    owner: Option<&mut MaybeUninit<u16>>,
) -> Status {
    unsafe {
        on(scene, |scene| put(owner, "owner", || Ok(scene.relations(id(entity)?)?.0.number())))
    }
}

/// An entity's parent, or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_parent(
    scene: *mut Scene,
    entity: u32,
    parent: Option<&mut MaybeUninit<u32>>,
) -> Status {
    let find = |scene: &Scene| Ok(scene.relations(id(entity)?)?.1.map_or(0, EntityId::number));
    unsafe { on(scene, |scene| put(parent, "parent", || find(scene))) }
}

/// A property's newest value, or in a step its value then. It is yours to free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_get(
    scene: *mut Scene,
    entity: u32,
    property: *const c_char,
    value: Option<&mut MaybeUninit<*mut Data>>,
) -> Status {
    unsafe {
        fetch(scene, value, "value", |scene| {
            Ok(scene.get(id(entity)?, text(property, "property")?)?)
        })
    }
}

/// As `tw_get`, for the value that is to be drawn in this frame: blended, or predicted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_draw(
    scene: *mut Scene,
    entity: u32,
    property: *const c_char,
    value: Option<&mut MaybeUninit<*mut Data>>,
) -> Status {
    unsafe {
        fetch(scene, value, "value", |scene| {
            Ok(scene.draw(id(entity)?, text(property, "property")?)?)
        })
    }
}

/// Writes a property over which this side has authority. The same value again costs nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_set(
    scene: *mut Scene,
    entity: u32,
    property: *const c_char,
    value: Option<Box<Data>>,
) -> Status {
    unsafe { write(scene, entity, property, value, Inner::set) }
}

/// As `tw_set`, for a value that nobody should draw on its way there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_teleport(
    scene: *mut Scene,
    entity: u32,
    property: *const c_char,
    value: Option<Box<Data>>,
) -> Status {
    unsafe { write(scene, entity, property, value, Inner::teleport) }
}

/// Server: writes a property even if a client has authority over it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_correct(
    scene: *mut Scene,
    entity: u32,
    property: *const c_char,
    value: Option<Box<Data>>,
) -> Status {
    unsafe { write(scene, entity, property, value, Inner::correct) }
}

/// Whether this side may `tw_set` a property.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_has_authority(
    scene: *mut Scene,
    entity: u32,
    property: *const c_char,
    has_authority: Option<&mut MaybeUninit<bool>>,
) -> Status {
    unsafe {
        on(scene, |scene| {
            let (entity, property) = (id(entity)?, text(property, "property")?);
            put(has_authority, "has_authority", || Ok(scene.has_authority(entity, property)?))
        })
    }
}

/// Server: hands one property to the entity's owner, or takes it back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_set_authority(
    scene: *mut Scene,
    entity: u32,
    property: *const c_char,
    is_owners: bool,
) -> Status {
    let to = if is_owners { Authority::Owner } else { Authority::Server };
    unsafe {
        on(scene, |scene| Ok(scene.set_authority(id(entity)?, text(property, "property")?, to)?))
    }
}

/// Server: hands an entity to a client or to the server.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_set_owner(scene: *mut Scene, entity: u32, owner: u16) -> Status {
    unsafe { on_server(scene, entity, |server, id| server.set_owner(id, ClientId::new(owner))) }
}

/// Server: says whether one client sees an entity. To that client, this is a spawn or a despawn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_set_visible(
    scene: *mut Scene,
    entity: u32,
    client: u16,
    is_visible: bool,
) -> Status {
    unsafe {
        on_server(scene, entity, |server, id| {
            server.set_visible(id, ClientId::new(client), is_visible)
        })
    }
}

/// Server: takes back a `tw_set_visible`, so that the default and the distance decide again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_reset_visible(scene: *mut Scene, entity: u32, client: u16) -> Status {
    unsafe {
        on_server(scene, entity, |server, id| server.reset_visible(id, ClientId::new(client)))
    }
}

/// Server: says whether the other clients see it. Right after its spawn, nobody has seen an entity yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_set_visible_by_default(
    scene: *mut Scene,
    entity: u32,
    is_visible: bool,
) -> Status {
    unsafe { on_server(scene, entity, |server, id| server.set_visible_by_default(id, is_visible)) }
}

/// Server: sets how soon an entity's streamed properties go when a budget is short. The default is 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_set_priority(scene: *mut Scene, entity: u32, priority: u16) -> Status {
    unsafe { on_server(scene, entity, |server, id| server.set_priority(id, priority)) }
}

/// Server: moves an entity, with its descendants, under another, or under none if `parent` is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_set_parent(scene: *mut Scene, entity: u32, parent: u32) -> Status {
    let parent = EntityId::from_number(parent);
    unsafe { on_server(scene, entity, |server, id| server.set_parent(id, parent)) }
}

/// Server: makes each entity of a kind visible only to its owner, and to the clients whose focus is
/// near its `property`, which is two or three floats.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_locate(
    scene: *mut Scene,
    kind: *const c_char,
    property: *const c_char,
) -> Status {
    unsafe {
        on(scene, |scene| Ok(scene.locate(text(kind, "kind")?, text(property, "property")?)?))
    }
}

/// Server: lets a client see the located entities that are within `radius` of this one, which
/// must be located too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_set_focus(
    scene: *mut Scene,
    client: u16,
    entity: u32,
    radius: f32,
) -> Status {
    let client = ClientId::new(client);
    unsafe {
        on_server(scene, entity, |server, id| server.set_focus(client, Focus::on(id, radius)))
    }
}

unsafe fn spawn(
    scene: *mut Scene,
    kind: *const c_char,
    values: Option<Box<Data>>,
    owner: Option<ClientId>,
    parent: u32,
    entity: Option<&mut MaybeUninit<u32>>,
) -> Status {
    let options = |spawn| {
        let spawn = owner.into_iter().fold(spawn, Spawn::owner);
        EntityId::from_number(parent).into_iter().fold(spawn, Spawn::parent)
    };
    unsafe {
        on(scene, |scene| {
            let (kind, values) = (text(kind, "kind")?, *required(values, "values")?);
            put(entity, "entity", || Ok(scene.spawn(kind, values, options)?.number()))
        })
    }
}

unsafe fn write(
    scene: *mut Scene,
    entity: u32,
    property: *const c_char,
    value: Option<Box<Data>>,
    method: fn(&Inner, EntityId, &str, Data) -> tickwire_bindings::Result,
) -> Status {
    unsafe {
        on(scene, |scene| {
            let (property, value) = (text(property, "property")?, *required(value, "value")?);
            Ok(method(scene, id(entity)?, property, value)?)
        })
    }
}

unsafe fn on_server(
    scene: *mut Scene,
    entity: u32,
    call: impl FnOnce(&mut Server, EntityId) -> Result<(), SceneError>,
) -> Status {
    unsafe {
        on(scene, |scene| {
            let entity = id(entity)?;
            Ok(scene.with_server(|server| call(server, entity))?)
        })
    }
}
