//! Entities and their properties.
//!
//! Most methods go to the server, the client or the running step, whichever the handle stands for
//! at the time, so a script's code is the same for all three. The library's errors name no
//! property, which leaves a script with little to go on. So after a failed write or spawn the
//! declaration is looked up, and the error says which name was meant, and its shape if that was
//! wrong.

use scene_sync::dynamic::{Data, KindDef, PropertyDef, Shape};
use scene_sync::{Authority, ClientId, EntityId, SceneError, Server, Snapshot, Spawn};

use crate::scene::{Access, is_predicting};
use crate::{Error, Result, Scene};

impl Access<'_, '_> {
    pub(crate) fn kind(&self, entity: EntityId) -> Result<&KindDef> {
        let kind = match self {
            Self::Server(server) => server.kind(entity),
            Self::Client(client) => client.kind(entity),
            Self::Step(step) => step.kind(entity),
        };
        kind.ok_or_else(|| is_gone(entity))
    }

    fn property(&self, entity: EntityId, name: &str) -> Result<&PropertyDef> {
        let kind = self.kind(entity)?;
        kind.properties().find(|it| it.name() == name).ok_or_else(|| lacks(kind, "property", name))
    }
}

impl Scene {
    /// The declaration of the kind of this name.
    pub fn kind_named(&self, name: &str) -> Result<KindDef> {
        let found = self.schema().kinds().find(|kind| kind.name() == name).cloned();
        let message = || format!("the schema has no kind {name:?}");
        found.ok_or_else(|| Error::explained(SceneError::NotInSchema, message()))
    }

    /// The declaration of an entity's kind.
    pub fn kind(&self, entity: EntityId) -> Result<KindDef> {
        self.with(|access| access.kind(entity).cloned())
    }

    /// The declaration of one of an entity's properties.
    pub fn property(&self, entity: EntityId, name: &str) -> Result<PropertyDef> {
        self.with(|access| access.property(entity, name).cloned())
    }

    /// A property's newest value.
    pub fn get(&self, entity: EntityId, property: &str) -> Result<Data> {
        self.with(|access| {
            let value = match &access {
                Access::Server(server) => server.get_by_name(entity, property),
                Access::Client(client) => client.get_by_name(entity, property),
                Access::Step(step) => step.get_by_name(entity, property).ok(),
            };
            value.ok_or_else(|| access.property(entity, property).err().unwrap_or(is_gone(entity)))
        })
    }

    /// A property as a client is to draw it. The server draws the newest value.
    pub fn draw(&self, entity: EntityId, property: &str) -> Result<Data> {
        let drawn = self.with(|access| match &access {
            Access::Client(client) => {
                let _ = access.property(entity, property)?;
                let value = client.draw_by_name(self.now(), entity, property);
                value.map(Some).ok_or_else(|| is_gone(entity))
            }
            _ => Ok(None),
        })?;
        drawn.map_or_else(|| self.get(entity, property), Ok)
    }

    /// Whether this side may [`set`](Self::set) a property.
    pub fn has_authority(&self, entity: EntityId, property: &str) -> Result<bool> {
        self.with_machine(|access| {
            let _ = access.property(entity, property)?;
            match access {
                Access::Server(server) => Ok(server.owner(entity) == Some(ClientId::SERVER)
                    || server.authority_by_name(entity, property) == Some(Authority::Server)),
                Access::Client(client) => Ok(client.has_authority_by_name(entity, property)),
                Access::Step(_) => Err(is_predicting()),
            }
        })
    }

    /// Writes a property.
    pub fn set(&self, entity: EntityId, property: &str, value: Data) -> Result {
        let outcome = self.with(|access| {
            Ok(match access {
                Access::Server(server) => server.set_by_name(entity, property, value),
                Access::Client(client) => client.set_by_name(entity, property, value),
                Access::Step(step) => step.set_by_name(entity, property, value),
            })
        })?;
        self.explain(entity, property, outcome)
    }

    /// Writes a value that nobody should draw on its way there.
    pub fn teleport(&self, entity: EntityId, property: &str, value: Data) -> Result {
        let outcome = self.with(|access| {
            Ok(match access {
                Access::Server(server) => server.teleport_by_name(entity, property, value),
                Access::Client(client) => client.teleport_by_name(entity, property, value),
                Access::Step(step) => step.teleport_by_name(entity, property, value),
            })
        })?;
        self.explain(entity, property, outcome)
    }

    /// On the server, writes a property even if a client has authority over it.
    pub fn correct(&self, entity: EntityId, property: &str, value: Data) -> Result {
        let correct = |server: &mut Server| server.correct_by_name(entity, property, value);
        let outcome = self.with_server(|server| Ok::<_, Error>(correct(server)))?;
        self.explain(entity, property, outcome)
    }

    /// On the server, hands one property to the server or to the entity's owner.
    pub fn set_authority(&self, entity: EntityId, property: &str, to: Authority) -> Result {
        let hand_over = |server: &mut Server| server.set_authority_by_name(entity, property, to);
        let outcome = self.with_server(|server| Ok::<_, Error>(hand_over(server)))?;
        self.explain(entity, property, outcome)
    }

    /// Adds an entity, on the server or in a step. `values` is a struct of its properties.
    pub fn spawn(
        &self,
        kind: &str,
        values: Data,
        options: impl FnOnce(Spawn) -> Spawn,
    ) -> Result<EntityId> {
        let spawn = options(named_spawn(kind, values)?);
        let outcome = self.with(|access| match access {
            Access::Server(server) => Ok(server.spawn(spawn)),
            Access::Step(step) => Ok(step.spawn(spawn)),
            Access::Client(_) => {
                Err(Error::unavailable("a client spawns in a step, or by request"))
            }
        })?;
        outcome.map_err(|error| self.explain_spawn(kind, error))
    }

    /// Asks the server for an entity. The reply to the returned request names it.
    pub fn request_spawn(&self, kind: &str, values: Data, parent: Option<EntityId>) -> Result<u64> {
        let spawn = parent.into_iter().fold(named_spawn(kind, values)?, Spawn::parent);
        let outcome = self.with_client(|client| Ok(client.spawn(spawn)))?;
        let request = outcome.map_err(|error| self.explain_spawn(kind, error))?;
        Ok(self.tickets.borrow_mut().on_request(request, Shape::Entity))
    }

    /// Removes an entity and its descendants. A client asks the server to.
    pub fn despawn(&self, entity: EntityId) -> Result {
        self.with(|access| {
            Ok(match access {
                Access::Server(server) => server.despawn(entity),
                Access::Client(client) => client.despawn(entity),
                Access::Step(step) => step.despawn(entity),
            }?)
        })
    }

    /// An entity's owner and its parent.
    pub fn relations(&self, entity: EntityId) -> Result<(ClientId, Option<EntityId>)> {
        self.with_machine(|access| {
            let (owner, parent) = match access {
                Access::Server(server) => (server.owner(entity), server.parent(entity)),
                Access::Client(client) => (client.owner(entity), client.parent(entity)),
                Access::Step(_) => return Err(is_predicting()),
            };
            Ok((owner.ok_or_else(|| is_gone(entity))?, parent))
        })
    }

    /// The entities of a kind.
    pub fn entities(&self, kind: &str) -> Result<Vec<EntityId>> {
        let _ = self.kind_named(kind)?;
        let wanted = |it: Snapshot| (it.kind().name() == kind).then(|| it.entity());
        self.with(|access| {
            Ok(match access {
                Access::Server(server) => server.snapshots().filter_map(wanted).collect(),
                Access::Client(client) => client.snapshots().filter_map(wanted).collect(),
                Access::Step(step) => step.entities_by_name(kind),
            })
        })
    }

    /// The entities of a kind that a client is to draw.
    pub fn drawn(&self, kind: &str) -> Result<Vec<EntityId>> {
        let _ = self.kind_named(kind)?;
        self.with_client(|client| Ok(client.drawn_by_name(self.now(), kind)))
    }

    /// The children of a step's entity that are of this kind.
    pub fn children(&self, kind: &str) -> Result<Vec<EntityId>> {
        let _ = self.kind_named(kind)?;
        self.with(|access| match access {
            Access::Step(step) => Ok(step.children_by_name(kind)),
            _ => Err(Error::unavailable("only a step function can do that")),
        })
    }

    /// On the server, makes a kind visible by distance. Its `property` is a list of floats.
    pub fn locate(&self, kind: &str, property: &str) -> Result {
        fn point(data: Data) -> [f32; 3] {
            let parts = if let Data::List(parts) = data { parts } else { Vec::new() };
            [0, 1, 2].map(|axis| {
                if let Some(&Data::Float(it)) = parts.get(axis) { it as f32 } else { 0.0 }
            })
        }

        let def = self.kind_named(kind)?;
        let found = def.properties().find(|it| it.name() == property);
        let shape = found.ok_or_else(|| lacks(&def, "property", property))?.shape();
        let is_float = |it: &Shape| matches!(it, Shape::F32 | Shape::F64 | Shape::Quantized(_));
        if !matches!(shape, Shape::Array(2 | 3, part) if is_float(part)) {
            let message = format!("{property:?} is {shape}, and not two or three floats");
            return Err(Error::explained(SceneError::WrongShape, message));
        }
        self.with_server(|server| server.locate_by_name(kind, property, point))
    }

    fn explain(
        &self,
        entity: EntityId,
        property: &str,
        outcome: std::result::Result<(), SceneError>,
    ) -> Result {
        let Err(error) = outcome else { return Ok(()) };
        Err(Error::about(property, self.property(entity, property)?.shape(), error))
    }

    fn explain_spawn(&self, kind: &str, error: SceneError) -> Error {
        match self.kind_named(kind) {
            // A spawn says so of a property that its kind lacks.
            Ok(def) if error == SceneError::NotInSchema => {
                let shape = shape_of(&def);
                Error::explained(error, format!("{kind:?} has only the properties {shape}"))
            }
            Ok(def) => Error::about(kind, &shape_of(&def), error),
            Err(unknown) => unknown,
        }
    }
}

/// The shape of all of a kind's properties together.
pub fn shape_of(kind: &KindDef) -> Shape {
    Shape::Struct(kind.properties().map(|it| (it.name().into(), it.shape().clone())).collect())
}

pub(crate) fn lacks(kind: &KindDef, what: &str, name: &str) -> Error {
    let message = format!("the kind {} has no {what} {name:?}", kind.name());
    Error::explained(SceneError::NotInSchema, message)
}

fn is_gone(entity: EntityId) -> Error {
    Error::explained(SceneError::UnknownEntity, format!("{entity:?} is gone or out of view"))
}

fn named_spawn(kind: &str, values: Data) -> Result<Spawn> {
    let Data::Struct(fields) = values else {
        let message = format!("{kind:?}: a spawn's values must be a struct");
        return Err(Error::explained(SceneError::WrongShape, message));
    };
    Ok(Spawn::named(kind, fields.iter().map(|(name, value)| (&**name, value.clone()))))
}
