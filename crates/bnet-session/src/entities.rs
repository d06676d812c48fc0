use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use bnet_proto::v2::batch::{Change, ComponentType};
use bnet_proto::v2::{Component, Vec3};

use crate::ClientEvent;

/// The entities that a client sees, kept from its events.
///
/// ```
/// use bnet_session::{ClientEvent, Entities, v2};
///
/// let mut entities = Entities::default();
/// let health = v2::HealthComponentSmsg { current: 7, max: 10 };
/// let change = v2::batch::Change::Component(health.into());
/// entities.apply(&ClientEvent::Entity { server_tick: 1, entity_id: 42, change })?;
///
/// assert_eq!(entities.get(42).and_then(|entity| entity.get()), Some(&health));
/// # Ok::<(), bnet_session::TooManyEntities>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Entities {
    entities: BTreeMap<u64, Entity>,
    limit: usize,
}

/// The latest of each kind of component that an entity has. Unknown kinds are not kept.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entity {
    /// In order of their numbers.
    components: Vec<Component>,
    position: Option<Vec3>,
}

/// The table is full, so a new entity was left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the zone shows more than {0} entities")]
pub struct TooManyEntities(pub usize);

impl Entities {
    /// An empty table for at most `limit` entities. The default is 65,536.
    pub const fn new(limit: usize) -> Self {
        Self { entities: BTreeMap::new(), limit }
    }

    /// Takes in any event of a client. A new connection empties the table.
    pub fn apply(&mut self, event: &ClientEvent) -> Result<(), TooManyEntities> {
        match event {
            ClientEvent::Connected => self.entities.clear(),
            ClientEvent::Entity { entity_id, change: Change::Vanish(_), .. } => {
                self.entities.remove(entity_id);
            }
            ClientEvent::Entity { entity_id, change: Change::Component(component), .. } => {
                if let Some(entity) = self.entities.get_mut(entity_id) {
                    entity.apply(component);
                } else if !is_removal(component) {
                    if self.entities.len() >= self.limit {
                        return Err(TooManyEntities(self.limit));
                    }
                    self.entities.entry(*entity_id).or_default().apply(component);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The entity with this id.
    pub fn get(&self, entity_id: u64) -> Option<&Entity> {
        self.entities.get(&entity_id)
    }

    /// Each id and entity, in order of id.
    pub fn iter(&self) -> impl Iterator<Item = (u64, &Entity)> {
        self.entities.iter().map(|(&entity_id, entity)| (entity_id, entity))
    }

    /// How many entities are seen.
    pub fn len(&self) -> usize {
        self.entities.len()
    }

    /// Whether none is.
    pub fn is_empty(&self) -> bool {
        self.entities.is_empty()
    }
}

impl Default for Entities {
    fn default() -> Self {
        Self::new(65_536)
    }
}

impl Entity {
    /// Its component of one kind, such as `entity.get::<HealthComponentSmsg>()`.
    pub fn get<T: ComponentType>(&self) -> Option<&T> {
        self.components.iter().find_map(T::of)
    }

    /// All its components, in order of their numbers.
    pub fn components(&self) -> &[Component] {
        &self.components
    }

    /// Where the zone last placed it, by a position or by the end of a walk. It predicts nothing.
    pub fn position(&self) -> Option<Vec3> {
        self.position
    }

    fn apply(&mut self, component: &Component) {
        let position = match component {
            Component::Position(placed) => placed.position,
            Component::Path(walk) => walk.stop_position,
            _ => None,
        };
        self.position = position.or(self.position);
        let found = self.components.binary_search_by_key(&component.number(), Component::number);
        match (found, is_removal(component)) {
            (Ok(index), false) => self.components[index] = component.clone(),
            (Err(index), false) => self.components.insert(index, component.clone()),
            (Ok(index), true) => _ = self.components.remove(index),
            (Err(_), true) => {}
        }
    }
}

fn is_removal(component: &Component) -> bool {
    match component {
        Component::Casting(casting) => casting.removed,
        Component::Construction(construction) => construction.removed,
        Component::Dead(dead) => dead.removed,
        Component::LogoutIntent(intent) => intent.removed,
        _ => false,
    }
}
