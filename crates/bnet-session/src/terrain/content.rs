use alloc::collections::VecDeque;

use bnet_proto::v2::{ChunkDataSmsg, ChunkPatchSmsg};

use super::{Chunk, ChunkError};

/// What has arrived for one position: a decoded chunk, and the work still to do on it, in order.
#[derive(Clone, Debug, Default)]
pub(super) struct Content {
    pub(super) chunk: Option<Chunk>,
    /// Replaces `chunk`, before any patch.
    data: Option<ChunkDataSmsg>,
    patches: VecDeque<ChunkPatchSmsg>,
    /// The revision that the chunk will have when the work is done.
    pub(super) revision: u32,
    /// Its place in the queue for decoding.
    pub(super) turn: Option<u64>,
    patch_memory: usize,
}

impl Content {
    pub(super) fn replace(&mut self, data: &ChunkDataSmsg) {
        self.data = Some(data.clone());
        self.revision = data.revision;
        self.patches = VecDeque::new();
        self.patch_memory = 0;
    }

    pub(super) fn add_patch(&mut self, patch: &ChunkPatchSmsg) {
        self.patch_memory += memory_of(patch);
        self.revision = patch.to_revision;
        self.patches.push_back(patch.clone());
    }

    /// Whether the next step decodes a whole chunk.
    pub(super) fn has_data(&self) -> bool {
        self.data.is_some()
    }

    pub(super) fn has_work(&self) -> bool {
        self.has_data() || !self.patches.is_empty()
    }

    /// Decodes the chunk, or applies one patch.
    pub(super) fn step(&mut self) -> Result<(), ChunkError> {
        if let Some(data) = self.data.take() {
            self.chunk = Some(Chunk::decode(&data)?);
        } else if let (Some(patch), Some(chunk)) = (self.patches.pop_front(), &mut self.chunk) {
            self.patch_memory -= memory_of(&patch);
            chunk.apply(&patch)?;
        }
        Ok(())
    }

    pub(super) fn memory(&self) -> usize {
        self.chunk.as_ref().map_or(0, Chunk::memory)
            + self.data.as_ref().map_or(0, |data| data.payload.len())
            + self.patch_memory
    }
}

fn memory_of(patch: &ChunkPatchSmsg) -> usize {
    size_of::<ChunkPatchSmsg>() + patch.removals.len()
}
