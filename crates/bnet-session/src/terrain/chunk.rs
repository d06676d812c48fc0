use alloc::vec::Vec;
use core::{fmt, iter};

/// The most voxels in a chunk. The usual one, 32 × 32 × 256, has a sixteenth of this.
const MAX_VOLUME: u64 = 1 << 22;

/// One cell of terrain. It is air exactly when its occupancy is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Voxel {
    /// The material; 0 is air.
    pub block: u8,
    /// How full the cell is, out of 255.
    pub occupancy: u8,
}

impl Voxel {
    /// An empty cell.
    pub const AIR: Self = Self { block: 0, occupancy: 0 };
}

/// A box of voxels at one revision.
///
/// It is kept as runs of equal voxels, so its memory and the time to decode or patch it follow its
/// detail, not its volume. Voxel (x, y, z) has the index `(y * size + x) * height + z`.
#[derive(Clone, PartialEq, Eq)]
pub struct Chunk {
    pub(super) revision: u32,
    pub(super) size: u32,
    pub(super) height: u32,
    pub(super) runs: Runs,
}

/// Why a chunk or a patch is invalid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ChunkError {
    /// The message's `encoding`, or the payload's first byte, is not the one that we read.
    #[error("unsupported encoding {0}")]
    Encoding(i32),
    /// The message's `compression` is unknown.
    #[error("unsupported compression {0}")]
    Compression(i32),
    /// The payload is not a zlib stream.
    #[error("the payload is not a valid zlib stream")]
    Zlib,
    /// The payload inflates to more than 4 MiB.
    #[error("the payload inflates to more than 4 MiB")]
    TooLarge,
    /// The bytes end too soon.
    #[error("the payload is cut short")]
    Truncated,
    /// Bytes follow the last run.
    #[error("bytes follow the last run")]
    TrailingBytes,
    /// A varint is longer than 5 bytes.
    #[error("a varint is longer than 5 bytes")]
    Varint,
    /// The size and height give no voxel, or more than 4,194,304.
    #[error("a chunk has 1 to {MAX_VOLUME} voxels")]
    Volume,
    /// A run is empty or has a value over 255, or the runs do not fill the chunk exactly.
    #[error("the runs do not fill the chunk with values of 0 to 255")]
    Run,
    /// A voxel is air with some occupancy, or a block with none.
    #[error("a voxel must be air exactly when its occupancy is 0")]
    Occupancy,
    /// The patch is for another revision, or for a chunk that is not held.
    #[error("the patch is for revision {0}, which is not held")]
    Revision(u32),
    /// A removal is outside the chunk, or before the one ahead of it.
    #[error("a removal is outside the chunk or out of order")]
    Index,
    /// A removal would raise an occupancy.
    #[error("a removal would add material")]
    AddsMaterial,
}

impl Chunk {
    /// A chunk at revision 0, from runs of (voxel, length) in index order that fill it exactly.
    pub fn from_runs(
        size: u32,
        height: u32,
        runs: impl IntoIterator<Item = (Voxel, u32)>,
    ) -> Result<Self, ChunkError> {
        let volume = volume(size.into(), height.into())?;
        let mut filled = Runs::default();
        for (voxel, len) in runs {
            let end = filled.end().checked_add(len).filter(|&end| end <= volume);
            filled.fill_to(end.ok_or(ChunkError::Run)?, checked(voxel)?);
        }
        if filled.end() != volume {
            return Err(ChunkError::Run);
        }
        Ok(Self { revision: 0, size, height, runs: filled })
    }

    /// How many times it has been edited.
    pub fn revision(&self) -> u32 {
        self.revision
    }

    /// Its extent in x, and in y.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// Its extent in z.
    pub fn height(&self) -> u32 {
        self.height
    }

    /// The index of a voxel, if it is inside the chunk.
    pub fn index(&self, x: u32, y: u32, z: u32) -> Option<u32> {
        (x < self.size && y < self.size && z < self.height)
            .then(|| (y * self.size + x) * self.height + z)
    }

    /// A voxel, if it is inside the chunk.
    pub fn voxel(&self, x: u32, y: u32, z: u32) -> Option<Voxel> {
        let index = self.index(x, y, z)?;
        Some(self.runs.0[self.runs.0.partition_point(|run| run.end <= index)].voxel)
    }

    /// Its longest runs of (voxel, length), in index order. They cross columns.
    pub fn runs(&self) -> impl Iterator<Item = (Voxel, u32)> {
        let starts = iter::once(0).chain(self.runs.0.iter().map(|run| run.end));
        self.runs.0.iter().zip(starts).map(|(run, start)| (run.voxel, run.end - start))
    }

    /// Every voxel, in index order.
    pub fn voxels(&self) -> impl Iterator<Item = Voxel> {
        self.runs().flat_map(|(voxel, len)| iter::repeat_n(voxel, len as usize))
    }

    pub(super) fn memory(&self) -> usize {
        self.runs.0.capacity() * size_of::<Run>()
    }
}

impl fmt::Debug for Chunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chunk")
            .field("revision", &self.revision)
            .field("size", &self.size)
            .field("height", &self.height)
            .finish_non_exhaustive()
    }
}

/// No run is empty or equal to the next, so equal voxels give equal runs.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Runs(pub(super) Vec<Run>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Run {
    /// The index after its last voxel.
    pub(super) end: u32,
    pub(super) voxel: Voxel,
}

impl Runs {
    pub(super) fn end(&self) -> u32 {
        self.0.last().map_or(0, |run| run.end)
    }

    /// Extends the runs with `voxel`, if they stop short of `end`.
    pub(super) fn fill_to(&mut self, end: u32, voxel: Voxel) {
        if end > self.end() {
            match self.0.last_mut() {
                Some(last) if last.voxel == voxel => last.end = end,
                _ => self.0.push(Run { end, voxel }),
            }
        }
    }
}

pub(super) fn volume(size: u64, height: u64) -> Result<u32, ChunkError> {
    match size.saturating_mul(size).saturating_mul(height) {
        volume @ 1..=MAX_VOLUME => Ok(volume as u32),
        _ => Err(ChunkError::Volume),
    }
}

pub(super) fn checked(voxel: Voxel) -> Result<Voxel, ChunkError> {
    if (voxel.block == 0) == (voxel.occupancy == 0) {
        Ok(voxel)
    } else {
        Err(ChunkError::Occupancy)
    }
}
