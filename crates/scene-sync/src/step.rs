//! What a game's step function works on: the real scene on the server, and a prediction on a client.

use alloc::vec::Vec;
use core::fmt;
use core::time::Duration;

use tickwire_core::Instant;

use crate::access::PropertyKey;
use crate::info::Mode;
use crate::schema::{KindDef, KindEntry};
use crate::value::{Data, Encoded};
use crate::{EntityId, Kind, Property, SceneError, Server, Spawn};

/// One step of one player, as [`Server::play`] and [`Client::play`](crate::Client::play) hand it
/// to the game's step function.
///
/// The same function runs on both sides. Whatever it sets, spawns or despawns on a client is a
/// prediction, which is replayed as the server's news comes. Each value is rounded as it is set,
/// so a prediction is exact as long as the function keeps no state of its own.
///
/// ```
/// use scene_sync::{Kind, SceneError, Step};
///
/// #[derive(Kind)]
/// struct Car {
///     #[scene(input = i8)]
///     distance: f32,
/// }
///
/// fn drive(step: &mut Step<'_>, speed: Option<i8>) -> Result<(), SceneError> {
///     let car = step.entity();
///     let distance = step.get(car, Car::DISTANCE)?;
///     let driven = f32::from(speed.unwrap_or(0)) * step.interval().as_secs_f32();
///     step.set(car, Car::DISTANCE, distance + driven)
/// }
/// ```
pub struct Step<'a> {
    pub(crate) stage: &'a mut dyn Stage,
    pub(crate) entity: EntityId,
    pub(crate) number: u64,
    pub(crate) interval: Duration,
    pub(crate) view: Instant,
    pub(crate) is_replay: bool,
}

/// The scene as a step sees it, with its values as bytes.
pub(crate) trait Stage {
    fn kind(&self, id: EntityId) -> Option<&KindEntry>;
    /// The entity is one for which `kind` gives something, here and in the next two.
    fn read(&self, id: EntityId, index: u8) -> &[u8];
    fn write(&mut self, id: EntityId, index: u8, write: Write) -> Result<(), SceneError>;
    fn despawn(&mut self, id: EntityId);
    fn spawn(&mut self, spawn: Spawn) -> Result<EntityId, SceneError>;
    /// The entities of the wanted kinds, oldest first: all, or one's children.
    fn find(
        &self,
        parent: Option<EntityId>,
        is_wanted: &dyn Fn(&KindEntry) -> bool,
    ) -> Vec<EntityId>;
    fn server(&mut self) -> Option<&mut Server>;
}

pub(crate) struct Write {
    pub(crate) value: Encoded,
    pub(crate) is_teleport: bool,
}

impl Step<'_> {
    /// The entity whose input this is.
    pub fn entity(&self) -> EntityId {
        self.entity
    }

    /// The step's number, which is the same on both sides.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// How long a step is: the server's [`step_interval`](crate::ServerConfig::step_interval).
    pub fn interval(&self) -> Duration {
        self.interval
    }

    /// The time that the player was drawing when it gave the input. Pass it to
    /// [`Server::rewind`] to judge a shot by what the player saw.
    pub fn view(&self) -> Instant {
        self.view
    }

    /// Whether a client has run this step before. Play a sound only if it has not.
    pub fn is_replay(&self) -> bool {
        self.is_replay
    }

    /// The server, if this is the real step. What is done through it, such as damage, is not predicted.
    pub fn server(&mut self) -> Option<&mut Server> {
        self.stage.server()
    }

    /// A property's value.
    pub fn get<K: Kind, T, I>(
        &self,
        entity: EntityId,
        property: Property<K, T, I>,
    ) -> Result<T, SceneError> {
        self.read(entity, property)
    }

    /// Writes a property over which the server has authority. A client predicts it from then on,
    /// until no step has set it for half a second.
    pub fn set<K: Kind, T, I>(
        &mut self,
        entity: EntityId,
        property: Property<K, T, I>,
        value: T,
    ) -> Result<(), SceneError> {
        self.write(entity, property, &value, false)
    }

    /// As [`set`](Self::set), for a value that nobody should draw on its way there.
    pub fn teleport<K: Kind, T, I>(
        &mut self,
        entity: EntityId,
        property: Property<K, T, I>,
        value: T,
    ) -> Result<(), SceneError> {
        self.write(entity, property, &value, true)
    }

    /// Adds an entity, which the player owns unless the [`Spawn`] names another owner.
    ///
    /// On a client it has a [predicted](EntityId::is_predicted) id, until a
    /// [`Matched`](crate::ClientEvent::Matched) or a [`Withdrawn`](crate::ClientEvent::Withdrawn).
    pub fn spawn(&mut self, spawn: impl Into<Spawn>) -> Result<EntityId, SceneError> {
        self.stage.spawn(spawn.into())
    }

    /// Removes an entity and its descendants.
    pub fn despawn(&mut self, entity: EntityId) -> Result<(), SceneError> {
        self.stage.kind(entity).ok_or(SceneError::UnknownEntity)?;
        self.stage.despawn(entity);
        Ok(())
    }

    /// Each entity of the kind `K`. This looks through the whole scene.
    pub fn entities<K: Kind>(&self) -> Vec<EntityId> {
        self.stage.find(None, &KindEntry::is::<K>)
    }

    /// The children of this step's entity that are of the kind `K`, such as its rockets.
    pub fn children<K: Kind>(&self) -> Vec<EntityId> {
        self.stage.find(Some(self.entity), &KindEntry::is::<K>)
    }

    /// An entity's kind.
    pub fn kind(&self, entity: EntityId) -> Option<&KindDef> {
        self.stage.kind(entity).map(|kind| &**kind)
    }

    /// As [`get`](Self::get), with the property given by name.
    pub fn get_by_name(&self, entity: EntityId, property: &str) -> Result<Data, SceneError> {
        self.read(entity, property)
    }

    /// As [`set`](Self::set), with the property given by name.
    pub fn set_by_name(
        &mut self,
        entity: EntityId,
        property: &str,
        value: impl Into<Data>,
    ) -> Result<(), SceneError> {
        self.write(entity, property, &value.into(), false)
    }

    /// As [`teleport`](Self::teleport), with the property given by name.
    pub fn teleport_by_name(
        &mut self,
        entity: EntityId,
        property: &str,
        value: impl Into<Data>,
    ) -> Result<(), SceneError> {
        self.write(entity, property, &value.into(), true)
    }

    /// As [`entities`](Self::entities), with the kind given by name.
    pub fn entities_by_name(&self, kind: &str) -> Vec<EntityId> {
        self.stage.find(None, &|it| it.name() == kind)
    }

    /// As [`children`](Self::children), with the kind given by name.
    pub fn children_by_name(&self, kind: &str) -> Vec<EntityId> {
        self.stage.find(Some(self.entity), &|it| it.name() == kind)
    }

    fn read<P: PropertyKey>(&self, id: EntityId, key: P) -> Result<P::Value, SceneError> {
        let kind = self.stage.kind(id).ok_or(SceneError::UnknownEntity)?;
        let index = key.find(kind)?;
        key.decode(kind, index, self.stage.read(id, index)).ok_or(SceneError::TooLarge)
    }

    fn write<P: PropertyKey>(
        &mut self,
        id: EntityId,
        key: P,
        value: &P::Value,
        is_teleport: bool,
    ) -> Result<(), SceneError> {
        let kind = self.stage.kind(id).ok_or(SceneError::UnknownEntity)?;
        let index = key.find(kind)?;
        if kind.property(index).mode == Mode::Spawn {
            return Err(SceneError::Forbidden);
        }
        let value = key.encode(kind, index, value)?;
        self.stage.write(id, index, Write { value, is_teleport })
    }
}

impl fmt::Debug for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "step {} of {:?}", self.number, self.entity)
    }
}
