//! What a bot sees: the scene as it would draw it.

use scene_sync::{Client, EntityId, Instant, Kind, Property};

use super::field::blend;
use super::schema::{Crate, Player, Point};
use super::script::Screen;

/// How one player draws one frame.
#[derive(Clone, Copy, Debug)]
pub(super) struct View {
    pub(super) now: Instant,
    pub(super) me: EntityId,
    /// If not, others are drawn where the newest update has them.
    pub(super) interpolates: bool,
}

impl View {
    pub(super) fn draw<K: Kind, I>(
        self,
        client: &Client,
        entity: EntityId,
        position: Property<K, Point, I>,
    ) -> Option<Point> {
        if self.interpolates || entity == self.me {
            client.draw(self.now, entity, position, blend)
        } else {
            client.get(entity, position)
        }
    }

    pub(super) fn screen(self, client: &Client) -> Option<Screen> {
        let players = client.drawn::<Player>(self.now).into_iter();
        let living = players.filter(|(id, player)| *id != self.me && player.health > 0);
        let crates = client.drawn::<Crate>(self.now);
        Some(Screen {
            own: self.draw(client, self.me, Player::POSITION)?,
            enemies: living
                .filter_map(|(id, _)| Some((id, self.draw(client, id, Player::POSITION)?)))
                .collect(),
            crate_at: crates.first().and_then(|(id, _)| self.draw(client, *id, Crate::POSITION)),
        })
    }
}
