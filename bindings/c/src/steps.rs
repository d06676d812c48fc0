//! Steps, prediction and lag compensation.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use scene_sync::Instant;
use scene_sync::dynamic::Data;
use tickwire_bindings::StepInfo;

use crate::bare::time;
use crate::pointers::{id, put, required, text};
use crate::scene::{Scene, fetch, on};
use crate::status::Status;

/// One step of one player.
#[repr(C)]
pub struct Step {
    /// The entity whose input this is.
    pub entity: u32,
    /// The step's number, which is the same on both sides.
    pub number: u64,
    /// How long a step is, in seconds.
    pub interval: f64,
    /// The time that the player was drawing, for `tw_rewind`.
    pub view: u64,
    /// Whether a client has run this step before. Play a sound only if it has not.
    pub is_replay: bool,
    /// Whether this is the real step, and no prediction.
    pub is_server: bool,
}

/// The game's step function, which the server runs for real and each client runs ahead.
///
/// Inside it, the functions that get, set, spawn, despawn and list work on the step, and a client
/// predicts what they do. It must keep no other state. `input` is NULL if the input never came, and
/// like `step` it is borrowed for the call. The function must return, and not throw or jump out.
pub type StepFunction = Option<
    unsafe extern "C" fn(
        scene: *mut Scene,
        step: *const Step,
        input: *const Data,
        user: *mut c_void,
    ),
>;

/// Starts the game's next step if it is due, and says whether it did. Call it in a loop in each frame,
/// and `tw_play` each time. It needs the server's setting "step_interval".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_poll_step(
    scene: *mut Scene,
    is_due: Option<&mut MaybeUninit<bool>>,
) -> Status {
    unsafe { on(scene, |scene| put(is_due, "is_due", || Ok(scene.poll_step()?))) }
}

/// For an engine with a fixed step of its own: dates what the game writes until the next poll, and on
/// the server starts the next step.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_step(scene: *mut Scene, at: u64) -> Status {
    unsafe { on(scene, |scene| Ok(scene.step(time(at)?)?)) }
}

/// Plays this step for an entity whose `property` has an input, by calling `function` with `user`.
///
/// A client gives its `input`. The server gives NULL, except to a bot of its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_play(
    scene: *mut Scene,
    entity: u32,
    property: *const c_char,
    input: Option<Box<Data>>,
    function: StepFunction,
    user: *mut c_void,
) -> Status {
    let play = |it: &Scene| {
        let (property, function) =
            (unsafe { text(property, "property") }?, required(function, "function")?);
        let run = |info: StepInfo, input: Option<Data>| {
            let step = Step {
                entity: info.entity.number(),
                number: info.number,
                interval: info.interval.as_secs_f64(),
                view: info.view.as_micros(),
                is_replay: info.is_replay,
                is_server: info.is_server,
            };
            let input = input.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
            unsafe { function(scene, &step, input, user) };
        };
        Ok(it.play(id(entity)?, property, input.map(|input| *input), run)?)
    };
    unsafe { on(scene, play) }
}

/// Server: keeps a property's recent values, in every entity of its kind, for `tw_rewind`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_keep_history(
    scene: *mut Scene,
    kind: *const c_char,
    property: *const c_char,
) -> Status {
    unsafe {
        on(scene, |scene| Ok(scene.keep_history(text(kind, "kind")?, text(property, "property")?)?))
    }
}

/// Server: a property as a client drew it at the `view` of a step or a call. It is yours to free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_rewind(
    scene: *mut Scene,
    view: u64,
    entity: u32,
    property: *const c_char,
    value: Option<&mut MaybeUninit<*mut Data>>,
) -> Status {
    unsafe {
        fetch(scene, value, "value", |scene| {
            let view = Instant::from_micros(view);
            Ok(scene.rewind(view, id(entity)?, text(property, "property")?)?)
        })
    }
}
