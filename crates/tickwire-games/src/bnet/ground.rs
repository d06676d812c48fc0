//! The map: a few chunks repeated everywhere, and the edits made to them.
//!
//! The map has 16 million chunks, so it is not stored. A chunk's position picks one of eight
//! patterns, each of which is encoded once. The first edit gives a chunk a copy of its own, which
//! is encoded again at each edit. So serving a chunk never encodes one.

use std::collections::BTreeMap;

use bnet_proto::v2::{ChunkDataSmsg, ChunkPatchSmsg, ChunkPos, Vec3, WorldInfoSmsg};
use bnet_session::terrain::{Chunk, Voxel};
use rand::RngExt;
use rand_xoshiro::Xoshiro256PlusPlus;

pub(super) const CHUNK_SIZE: i64 = 32;
const CHUNK_HEIGHT: u32 = 256;
/// How many chunks a player's view reaches each way.
pub(super) const VIEW_RADIUS: i32 = 5;
/// The map's side is 128 cells of 1,000 tiles.
const CELLS: i32 = 128;
const CELL_SIZE: i32 = 1_000;
pub(super) const MAP_CHUNKS: i32 = CELLS * CELL_SIZE / CHUNK_SIZE as i32;

const PATTERNS: usize = 8;
/// The ground is level in squares of this many tiles.
const TERRACE: usize = 8;
const TERRACES: usize = CHUNK_SIZE as usize / TERRACE;
/// Each edited chunk takes about 30 KiB, so once there are this many only they are edited.
const MAX_EDITED: usize = 256;

/// A chunk's x and y. The map is one chunk high.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Square(pub(super) i32, pub(super) i32);

impl Square {
    pub(super) fn of(tile: Vec3) -> Self {
        Self(tile.x.div_euclid(CHUNK_SIZE) as i32, tile.y.div_euclid(CHUNK_SIZE) as i32)
    }

    pub(super) fn pos(self) -> ChunkPos {
        ChunkPos { x: self.0, y: self.1, z: 0 }
    }

    /// In king's moves.
    pub(super) fn distance(self, other: Self) -> u32 {
        self.0.abs_diff(other.0).max(self.1.abs_diff(other.1))
    }

    pub(super) fn is_on_map(self) -> bool {
        (0..MAP_CHUNKS).contains(&self.0) && (0..MAP_CHUNKS).contains(&self.1)
    }
}

pub(super) struct Ground {
    patterns: Vec<Pattern>,
    edited: BTreeMap<Square, Encoded>,
}

struct Pattern {
    /// The z of the first air above each terrace.
    levels: [[u32; TERRACES]; TERRACES],
    encoded: Encoded,
}

/// A chunk, and the message that every player gets for it.
#[derive(Clone)]
struct Encoded {
    chunk: Chunk,
    data: ChunkDataSmsg,
}

impl Ground {
    pub(super) fn new(rng: &mut Xoshiro256PlusPlus) -> Self {
        Self {
            patterns: (0..PATTERNS).map(|_| Pattern::new(rng)).collect(),
            edited: BTreeMap::new(),
        }
    }

    pub(super) fn world_info(age_seconds: f64) -> WorldInfoSmsg {
        let time_speed_factor = 3.0;
        WorldInfoSmsg {
            name: "Tickwire".into(),
            width_cells: CELLS,
            height_cells: CELLS,
            cell_size_metres: CELL_SIZE.into(),
            chunk_size: CHUNK_SIZE as i32,
            chunk_height: CHUNK_HEIGHT as i32,
            voxel_size_metres: 1.0,
            chunk_engine_version: 2,
            view_radius_chunks: VIEW_RADIUS,
            world_age_bestia_seconds: age_seconds * time_speed_factor,
            time_speed_factor,
            hours_per_day: 24,
            days_per_month: 30,
            months_per_year: 4,
            night_end_hour: 4,
            dawn_end_hour: 6,
            dusk_start_hour: 20,
            night_start_hour: 22,
            ..Default::default()
        }
    }

    pub(super) fn chunk(&self, square: Square) -> &Chunk {
        &self.encoded(square).chunk
    }

    pub(super) fn data(&self, square: Square) -> ChunkDataSmsg {
        ChunkDataSmsg { pos: Some(square.pos()), ..self.encoded(square).data.clone() }
    }

    /// Where one stands at this x and y, unless that is off the map.
    pub(super) fn tile(&self, x: i64, y: i64) -> Option<Vec3> {
        let side = 0..i64::from(MAP_CHUNKS) * CHUNK_SIZE;
        if !side.contains(&x) || !side.contains(&y) {
            return None;
        }
        let square = Square::of(Vec3 { x, y, z: 0 });
        let (local_x, local_y) = ((x % CHUNK_SIZE) as u32, (y % CHUNK_SIZE) as u32);
        let level = self.pattern(square).level(local_x, local_y);
        let is_dug = self.chunk(square).voxel(local_x, local_y, level - 1) == Some(Voxel::AIR);
        Some(Vec3 { x, y, z: i64::from(level) - i64::from(is_dug) })
    }

    /// Wears down the turf of three by three tiles somewhere in a chunk, if they have any left.
    pub(super) fn wear(
        &mut self,
        square: Square,
        rng: &mut Xoshiro256PlusPlus,
    ) -> Option<ChunkPatchSmsg> {
        if self.edited.len() >= MAX_EDITED && !self.edited.contains_key(&square) {
            return None;
        }
        let mut corner = || rng.random_range(0..CHUNK_SIZE as u32 - 2);
        let (left, top) = (corner(), corner());
        let mut chunk = self.chunk(square).clone();
        let removals: Vec<_> = (top..top + 3)
            .flat_map(|y| (left..left + 3).map(move |x| (x, y)))
            .filter_map(|(x, y)| {
                let z = self.pattern(square).level(x, y) - 1;
                let turf = chunk.voxel(x, y, z).filter(|&voxel| voxel != Voxel::AIR)?;
                Some((chunk.index(x, y, z)?, turf.occupancy.saturating_sub(128)))
            })
            .collect();
        if removals.is_empty() {
            return None;
        }
        let patch = chunk.remove(square.pos(), removals).expect("removals are in order, and lower");
        self.edited.insert(square, Encoded::new(chunk));
        Some(patch)
    }

    fn encoded(&self, square: Square) -> &Encoded {
        self.edited.get(&square).unwrap_or(&self.pattern(square).encoded)
    }

    fn pattern(&self, Square(x, y): Square) -> &Pattern {
        &self.patterns[(x + 3 * y) as usize % PATTERNS]
    }
}

impl Pattern {
    fn new(rng: &mut Xoshiro256PlusPlus) -> Self {
        // Levels differ by one at most, so every step on the map can be walked.
        let levels = [[(); TERRACES]; TERRACES].map(|row| row.map(|()| rng.random_range(32..34)));
        let full = |block| Voxel { block, occupancy: 255 };
        let (rock, turf) = (full(10), full(40));
        let runs = levels
            .iter()
            .flat_map(|row| [row; TERRACE])
            .flat_map(|row| row.iter().flat_map(|&level| [level; TERRACE]))
            .flat_map(|level| [(rock, level - 1), (turf, 1), (Voxel::AIR, CHUNK_HEIGHT - level)]);
        let chunk = Chunk::from_runs(CHUNK_SIZE as u32, CHUNK_HEIGHT, runs);
        Self { levels, encoded: Encoded::new(chunk.expect("every column is filled")) }
    }

    fn level(&self, x: u32, y: u32) -> u32 {
        self.levels[y as usize / TERRACE][x as usize / TERRACE]
    }
}

impl Encoded {
    fn new(chunk: Chunk) -> Self {
        Self { data: chunk.encode(ChunkPos::default()), chunk }
    }
}
