//! Runs of snapshots, one a tick, for the delta cases.

mod boss_run;
mod world;

use self::world::{Churn, Layout, World};

/// Enough that the branch predictor cannot learn the changes.
const BYTES_ROTATED: usize = 8 << 20;
const MIN_TICKS: usize = 16;

#[derive(Clone, Copy)]
pub enum Workload {
    /// Records of 64 bytes.
    Standard { entities: usize, percent: u32 },
    /// Records without their 12 bytes of padding, which straddle every block.
    Unpadded { percent: u32 },
    /// An array for each field.
    Columns { percent: u32 },
    /// A despawn closes the gap, and a spawn goes at the end.
    SpawnPacked,
    /// A despawn clears its slot, and a spawn takes a free one.
    SpawnSlots,
    /// The entity tables of a real R-Type game.
    BossRun,
}

impl Workload {
    pub fn all() -> Vec<Self> {
        let shares = [1, 10, 50];
        let mut all = Vec::new();
        for entities in [24, 1_000, 16_000] {
            all.extend(shares.map(|percent| Self::Standard { entities, percent }));
        }
        all.extend(shares.map(|percent| Self::Unpadded { percent }));
        all.extend(shares.map(|percent| Self::Columns { percent }));
        all.extend([Self::SpawnPacked, Self::SpawnSlots, Self::BossRun]);
        all
    }

    pub fn name(self) -> String {
        match self {
            Self::Standard { entities, percent } => format!("{entities}/{percent}"),
            Self::Unpadded { percent } => format!("52-byte/{percent}"),
            Self::Columns { percent } => format!("columns/{percent}"),
            Self::SpawnPacked => "spawn-packed".into(),
            Self::SpawnSlots => "spawn-slots".into(),
            Self::BossRun => "boss-run".into(),
        }
    }

    /// Snapshots of one length. Each is the baseline of the next.
    pub fn snapshots(self) -> Vec<Vec<u8>> {
        match self {
            Self::Standard { entities, percent } => play(entities, percent, Layout::Padded, None),
            Self::Unpadded { percent } => play(1_000, percent, Layout::Unpadded, None),
            Self::Columns { percent } => play(1_000, percent, Layout::Columns, None),
            Self::SpawnPacked => play(1_000, 10, Layout::Padded, Some(Churn::Packed)),
            Self::SpawnSlots => play(1_000, 10, Layout::Padded, Some(Churn::Slots)),
            Self::BossRun => boss_run::tables(),
        }
    }
}

fn play(entities: usize, percent: u32, layout: Layout, churn: Option<Churn>) -> Vec<Vec<u8>> {
    let mut world = World::new(entities, churn);
    let ticks = (BYTES_ROTATED / world.snapshot(layout).len()).max(MIN_TICKS);
    let step = |_| {
        world.step(percent);
        world.snapshot(layout)
    };
    (0..=ticks).map(step).collect()
}
