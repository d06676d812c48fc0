use rtype_packets::EntityType;

/// A ship, enemy, shot or item.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entity {
    /// A ship has its player's id.
    pub id: u32,
    /// Whether it is a ship, an enemy, a missile and so on. The numbers depend on the dialect.
    pub entity_type: EntityType,
    /// Pixels from the left. Always finite, but may be outside the map.
    pub x: f32,
    /// Pixels from the top. Always finite, but may be outside the map.
    pub y: f32,
}

pub(crate) fn is_finite(x: f32, y: f32) -> bool {
    x.is_finite() && y.is_finite()
}
