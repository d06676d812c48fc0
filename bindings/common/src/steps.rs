//! Steps, and lending each to the game's step function.

use std::cell::Cell;
use std::ptr::NonNull;
use std::time::Duration;

use scene_sync::dynamic::Data;
use scene_sync::{EntityId, Instant, SceneError, Step};

use crate::entities::lacks;
use crate::scene::Side;
use crate::{Error, Result, Scene};

/// What a step function is told about its step. Each field is the method of `Step` of that name.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "`Step` has them")]
pub struct StepInfo {
    pub entity: EntityId,
    pub number: u64,
    pub interval: Duration,
    pub view: Instant,
    pub is_replay: bool,
    /// Whether this is the real step, and no prediction.
    pub is_server: bool,
}

impl Scene {
    /// Starts the game's next step if it is due, and says whether it did.
    pub fn poll_step(&self) -> Result<bool> {
        Ok(match &mut *self.side()? {
            Side::Server(host) => host.machine().poll_step(self.now()),
            Side::Client(host) => host.machine().poll_step(self.now()),
        })
    }

    /// Starts a step of an engine that has a fixed step of its own.
    pub fn step(&self, at: Instant) -> Result {
        match &mut *self.side()? {
            Side::Server(host) => host.machine().step(at),
            Side::Client(host) => host.machine().step(at),
        }
        Ok(())
    }

    /// Plays an entity's step. A client must give an input, and the server gives one to its bots.
    pub fn play(
        &self,
        entity: EntityId,
        property: &str,
        input: Option<Data>,
        mut run: impl FnMut(StepInfo, Option<Data>),
    ) -> Result {
        let Some(shape) = self.property(entity, property)?.input().cloned() else {
            let message = format!("{property:?} has no input");
            return Err(Error::explained(SceneError::Forbidden, message));
        };
        let step = |step: &mut Step<'_>, input| {
            let info = StepInfo {
                entity: step.entity(),
                number: step.number(),
                interval: step.interval(),
                view: step.view(),
                is_replay: step.is_replay(),
                is_server: step.server().is_some(),
            };
            self.step.lend(step, || run(info, input));
            Ok(())
        };
        let outcome = match &mut *self.side()? {
            Side::Server(host) => {
                let server = host.machine();
                let sent =
                    input.map_or(Ok(()), |it| server.send_input_by_name(entity, property, it));
                sent.and_then(|()| server.play_by_name(entity, property, step))
            }
            Side::Client(host) => {
                let input = input.ok_or_else(|| Error::invalid("a client must give an input"))?;
                host.machine().play_by_name(entity, property, input, step)
            }
        };
        outcome.map_err(|error| Error::about(property, &shape, error))
    }

    /// On the server, keeps a property's recent values, in every entity of its kind.
    pub fn keep_history(&self, kind: &str, property: &str) -> Result {
        let def = self.kind_named(kind)?;
        self.with_server(|server| {
            server
                .keep_history_by_name(kind, property)
                .map_err(|_| lacks(&def, "property", property))
        })
    }

    /// A property as a client drew it at `view`.
    pub fn rewind(&self, view: Instant, entity: EntityId, property: &str) -> Result<Data> {
        let _ = self.property(entity, property)?;
        self.with_server(|server| {
            server.rewind_by_name(view, entity, property).ok_or_else(|| {
                let message = format!("{property:?} has no history at that time");
                Error::explained(SceneError::UnknownEntity, message)
            })
        })
    }
}

/// A place for a step, so that code which has only the scene can reach it.
#[derive(Default)]
pub(crate) struct LentStep(Cell<Option<NonNull<Step<'static>>>>);

impl LentStep {
    fn lend(&self, step: &mut Step<'_>, run: impl FnOnce()) {
        struct Loan<'a>(&'a LentStep);

        impl Drop for Loan<'_> {
            fn drop(&mut self) {
                self.0.0.set(None);
            }
        }

        let _loan = Loan(self);
        self.0.set(Some(NonNull::from(step).cast()));
        run();
    }

    pub(crate) fn with<T>(&self, call: impl FnOnce(&mut Step<'_>) -> T) -> Option<T> {
        let mut step = self.0.take()?;
        // SAFETY: The pointer is here only while `lend` holds the step's one borrow and does not use
        // it. It has been taken out, so nothing else can follow it until `call` returns, and `call`
        // must accept any lifetime, so it cannot keep the step.
        let outcome = call(unsafe { step.as_mut() });
        self.0.set(Some(step));
        Some(outcome)
    }
}
