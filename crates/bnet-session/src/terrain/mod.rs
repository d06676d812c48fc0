//! Chunk streaming: a client's [`Terrain`], and the [`Chunk`] that either end encodes and patches.
//!
//! ```
//! use bnet_session::terrain::{Terrain, TerrainEvent};
//! use bnet_session::{Client, SendError};
//! use tickwire_core::Machine;
//!
//! fn frame(client: &mut Client, terrain: &mut Terrain) -> Result<(), SendError> {
//!     let mut changes = Vec::new();
//!     while let Some(event) = client.poll_event() {
//!         changes.extend(terrain.apply(&event));
//!     }
//!     changes.extend(terrain.decode(4));
//!     for change in changes {
//!         if let TerrainEvent::Ready(pos) = change {
//!             let _to_mesh = terrain.chunk(pos);
//!         }
//!     }
//!     terrain.poll_request().map_or(Ok(()), |request| client.send(request))
//! }
//! ```

mod chunk;
mod codec;
mod column;
mod content;
mod store;

use bnet_proto::v2::ChunkPos;

pub use self::chunk::{Chunk, ChunkError, Voxel};
pub use self::column::Column;
pub use self::store::Terrain;

/// A change in what a [`Terrain`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TerrainEvent {
    /// A chunk is new or changed, with all that has arrived for it applied.
    Ready(ChunkPos),
    /// A decoded chunk was withdrawn, voided, or offered at another revision.
    Forgotten(ChunkPos),
    /// Data or a patch was invalid, and the chunk is dropped. After a patch it is requested again.
    /// After data it is not, since the same would come.
    Invalid(ChunkPos, ChunkError),
    /// A limit of [`TerrainConfig`] was reached, and this chunk is dropped or was never kept.
    OverLimit(ChunkPos),
}

/// The limits of a [`Terrain`].
#[derive(Clone, Debug)]
#[must_use]
pub struct TerrainConfig {
    max_chunks: usize,
    max_memory: usize,
}

impl TerrainConfig {
    /// The most positions on offer or held. The default of 4,096 is three times a view that
    /// reaches 5 chunks along all three axes.
    pub fn max_chunks(self, max_chunks: usize) -> Self {
        Self { max_chunks, ..self }
    }

    /// The most bytes of chunks, columns and waiting work. The default is 256 MiB.
    pub fn max_memory(self, max_memory: usize) -> Self {
        Self { max_memory, ..self }
    }
}

impl Default for TerrainConfig {
    fn default() -> Self {
        Self { max_chunks: 4_096, max_memory: 256 << 20 }
    }
}
