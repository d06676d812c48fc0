//! A character in the world, and the components that show it.

use std::collections::VecDeque;
use std::time::Duration;

use bnet_proto::v2::*;
use tickwire_core::Instant;

use super::view::View;
use super::{TICK, TICKS_PER_STEP};
use crate::bnet::ground::Square;

pub(super) const MAX_HEALTH: u32 = 200;
/// An entity id holds its seat in these low bits, and above them a number that is never reused.
const SEAT_BITS: u32 = 24;

/// A player's place in the zone. The lowest free one goes to the next arrival.
pub(super) type Seat = usize;

pub(super) struct Avatar {
    pub(super) entity_id: u64,
    pub(super) tile: Vec3,
    pub(super) health: u32,
    /// The tiles still to walk.
    pub(super) path: VecDeque<Vec3>,
    /// How many ticks of the next step are done.
    pub(super) stride: u32,
    pub(super) logout_at: Option<Instant>,
    /// The whole seconds of the countdown that its player was last told.
    pub(super) logout_shown: Option<u64>,
    pub(super) view: View,
    /// The entities that its player has been shown, in order.
    pub(super) seen: Vec<u64>,
    pub(super) changed: Changed,
}

/// What has changed since the last tick.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Changed {
    pub(super) position: bool,
    pub(super) path: bool,
    pub(super) health: bool,
    pub(super) logout: bool,
}

pub(super) fn seat_of(entity_id: u64) -> Seat {
    (entity_id % (1 << SEAT_BITS)) as Seat
}

impl Avatar {
    pub(super) fn new(serial: u64, seat: Seat, tile: Vec3, view: View) -> Self {
        Self {
            entity_id: serial << SEAT_BITS | seat as u64,
            tile,
            health: MAX_HEALTH,
            path: VecDeque::new(),
            stride: 0,
            logout_at: None,
            logout_shown: None,
            view,
            seen: Vec::new(),
            changed: Changed::default(),
        }
    }

    pub(super) fn square(&self) -> Square {
        Square::of(self.tile)
    }

    /// Whether a tick has anything to do for it.
    pub(super) fn is_busy(&self) -> bool {
        !self.path.is_empty() || self.logout_at.is_some() || self.view.is_owed()
    }

    /// All that an entity coming into view brings, its look first.
    pub(super) fn appearance(&self, name: &str, is_own: bool) -> Vec<Component> {
        let speed = Duration::from_secs(1).div_duration_f32(TICK * TICKS_PER_STEP);
        let mut components = vec![
            MasterVisualComponentSmsg { name: name.into(), ..Default::default() }.into(),
            self.position(),
            SpeedComponentSmsg { speed }.into(),
            self.health(),
            LevelComponentSmsg { level: 1 }.into(),
        ];
        components.extend((!self.path.is_empty()).then(|| self.walk()));
        components.extend(is_own.then(|| self.private_components()).into_iter().flatten());
        components
    }

    /// What only its own player is told.
    pub(super) fn private_components(&self) -> Vec<Component> {
        let mut components = vec![
            ExpComponentSmsg { exp: 0, required_exp_next_level: 100 }.into(),
            InventoryComponentSmsg::default().into(),
            SkillListSmsg::default().into(),
        ];
        components.extend(self.logout_shown.map(|_| self.logout_intent()));
        components
    }

    /// What has changed since the last tick.
    pub(super) fn news(&self, is_own: bool) -> Vec<Component> {
        let Changed { position, path, health, logout } = self.changed;
        let news = [
            position.then(|| self.position()),
            path.then(|| self.walk()),
            health.then(|| self.health()),
            (logout && is_own).then(|| self.logout_intent()),
        ];
        news.into_iter().flatten().collect()
    }

    pub(super) fn update(&self, components: Vec<Component>) -> EntityUpdate {
        let delta = |component| ComponentDelta { component: Some(component) };
        let components = components.into_iter().map(delta).collect();
        EntityUpdate { entity_id: self.entity_id, components, vanish: None }
    }

    fn position(&self) -> Component {
        PositionComponent { position: Some(self.tile) }.into()
    }

    fn health(&self) -> Component {
        HealthComponentSmsg { current: self.health, max: MAX_HEALTH }.into()
    }

    fn walk(&self) -> Component {
        if self.path.is_empty() {
            return PathComponentSmsg { stop_position: Some(self.tile), ..Default::default() }
                .into();
        }
        let start_offset = self.stride as f32 / TICKS_PER_STEP as f32;
        let path = DeltaPath::from_tiles(self.path.iter().copied());
        PathComponentSmsg { stop_position: None, start_offset, path }.into()
    }

    fn logout_intent(&self) -> Component {
        let remaining_seconds = self.logout_shown.unwrap_or(0) as f32;
        LogoutIntentSmsg { remaining_seconds, removed: self.logout_shown.is_none() }.into()
    }
}
