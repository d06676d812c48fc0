//! Runs a step function that is written in JavaScript.
//!
//! A `Step` is only lent to us, so JavaScript cannot hold it. It gets a function that lasts for the
//! one call, and asks for each operation through that.

use scene_sync::dynamic::Data;
use scene_sync::{SceneError, Spawn, Step};
use wasm_bindgen::prelude::*;

use crate::ids::entity;
use crate::{millis, tape};

#[wasm_bindgen]
#[derive(Clone, Copy)]
pub enum Operation {
    Get,
    Set,
    Teleport,
    Spawn,
    Despawn,
    Entities,
    Children,
}

#[wasm_bindgen]
extern "C" {
    /// See `src/step.ts`.
    pub type Stepper;

    /// `input` is a place on the tape. It says whether the step ran without an exception.
    #[wasm_bindgen(method)]
    fn run(
        this: &Stepper,
        number: f64,
        interval: f64,
        is_replay: bool,
        input: usize,
        operate: &mut dyn FnMut(
            Operation,
            u32,
            String,
            Vec<f64>,
            Vec<String>,
        ) -> Result<usize, JsError>,
    ) -> bool;
}

pub(crate) fn run(
    stepper: &Stepper,
    step: &mut Step<'_>,
    input: Option<Data>,
) -> Result<(), SceneError> {
    let (number, is_replay) = (step.number() as f64, step.is_replay());
    let interval = millis(step.interval());
    let mut operate = |operation, id, name: String, cells, texts| {
        Ok(operate(step, operation, id, &name, tape::read(cells, texts))?)
    };
    let has_run =
        stepper.run(number, interval, is_replay, tape::record_option(input), &mut operate);
    // JavaScript throws the step's own exception in place of this.
    if has_run { Ok(()) } else { Err(SceneError::Forbidden) }
}

/// Gives the place of its result on the tape, if it has one.
fn operate(
    step: &mut Step<'_>,
    operation: Operation,
    id: u32,
    name: &str,
    value: Result<Data, SceneError>,
) -> Result<usize, SceneError> {
    Ok(match operation {
        Operation::Get => tape::record_option(Some(step.get_by_name(entity(id)?, name)?)),
        Operation::Entities => tape::record_entities(step.entities_by_name(name)),
        Operation::Children => tape::record_entities(step.children_by_name(name)),
        Operation::Spawn => tape::record_entities(vec![step.spawn(spawn(name, value?, id))?]),
        Operation::Set => step.set_by_name(entity(id)?, name, value?).map(|()| 0)?,
        Operation::Teleport => step.teleport_by_name(entity(id)?, name, value?).map(|()| 0)?,
        Operation::Despawn => step.despawn(entity(id)?).map(|()| 0)?,
    })
}

/// A `parent` of 0 is none.
pub(crate) fn spawn(kind: &str, values: Data, parent: u32) -> Spawn {
    let fields = if let Data::Struct(fields) = &values { &fields[..] } else { &[] };
    let spawn = Spawn::named(kind, fields.iter().map(|(name, value)| (&**name, value.clone())));
    match entity(parent) {
        Ok(parent) => spawn.parent(parent),
        Err(_) => spawn,
    }
}
