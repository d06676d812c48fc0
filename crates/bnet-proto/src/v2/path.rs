use core::iter;

use super::batch::DeltaPathView;
use super::{DeltaPath, Vec3};

impl DeltaPath {
    /// The path through `tiles`, or `None` if two in a row are further apart than an `i32` holds.
    pub fn from_tiles(tiles: impl IntoIterator<Item = Vec3>) -> Option<Self> {
        let mut tiles = tiles.into_iter();
        let mut path = Self { first: tiles.next(), ..Self::default() };
        let mut last = path.first.unwrap_or_default();
        for tile in tiles {
            for (to, from) in [(tile.x, last.x), (tile.y, last.y), (tile.z, last.z)] {
                path.deltas.push(to.checked_sub(from)?.try_into().ok()?);
            }
            last = tile;
        }
        Some(path)
    }

    /// The tiles in order. There are none without `first`, and an incomplete last step is dropped.
    pub fn tiles(&self) -> impl Iterator<Item = Vec3> {
        tiles(self.first, self.deltas.iter().copied())
    }
}

impl DeltaPathView<'_> {
    /// As [`DeltaPath::tiles`].
    pub fn tiles(&self) -> impl Iterator<Item = Vec3> {
        tiles(self.first, self.deltas.into_iter())
    }
}

fn tiles(first: Option<Vec3>, mut deltas: impl Iterator<Item = i32>) -> impl Iterator<Item = Vec3> {
    iter::successors(first, move |tile| {
        let mut step = |from: i64| Some(from.wrapping_add(deltas.next()?.into()));
        Some(Vec3 { x: step(tile.x)?, y: step(tile.y)?, z: step(tile.z)? })
    })
}
