//! Chunks and patches on the wire.
//!
//! A payload has two lists of runs, one of blocks and one of occupancies. They are merged into one
//! list of runs of voxels, and a patch is applied by copying that list with the named voxels cut
//! out. So a chunk is never expanded to its voxels, and a few bytes cannot claim much memory.

use alloc::vec;
use alloc::vec::Vec;

use bnet_proto::v2::{
    ChunkCompression, ChunkDataSmsg, ChunkEncoding, ChunkPatchEncoding, ChunkPatchSmsg, ChunkPos,
};
use bytes::Buf;
use miniz_oxide::deflate::compress_to_vec_zlib;
use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_zlib_with_limit};

use super::chunk::{Runs, checked, volume};
use super::{Chunk, ChunkError, Voxel};

const RLE_VERSION: u8 = 2;
/// A chunk of the usual size takes at most 1.5 MiB, with every voxel unlike the next.
const MAX_INFLATED: usize = 4 << 20;
/// Shorter payloads are sent plain.
const MIN_DEFLATED: usize = 64;
const DEFLATE_LEVEL: u8 = 6;

impl Chunk {
    /// Decodes a chunk. It inflates at most 4 MiB.
    pub fn decode(data: &ChunkDataSmsg) -> Result<Self, ChunkError> {
        if data.encoding() != Ok(ChunkEncoding::RleV2) {
            return Err(ChunkError::Encoding(data.encoding));
        }
        match data.compression() {
            Ok(ChunkCompression::None) => parse(&data.payload, data.revision),
            Ok(ChunkCompression::Deflate) => parse(&inflate(&data.payload)?, data.revision),
            _ => Err(ChunkError::Compression(data.compression)),
        }
    }

    /// The message that sends this chunk as the one at `pos`, with a `base_hash` of 0. Clones of
    /// it share the payload.
    pub fn encode(&self, pos: ChunkPos) -> ChunkDataSmsg {
        let mut payload = vec![RLE_VERSION];
        put_uvar(self.size, &mut payload);
        put_uvar(self.height, &mut payload);
        self.put_runs(|voxel| voxel.block, &mut payload);
        self.put_runs(|voxel| voxel.occupancy, &mut payload);
        let mut compression = ChunkCompression::None;
        if payload.len() >= MIN_DEFLATED {
            payload = compress_to_vec_zlib(&payload, DEFLATE_LEVEL);
            compression = ChunkCompression::Deflate;
        }
        ChunkDataSmsg {
            pos: Some(pos),
            revision: self.revision,
            encoding: ChunkEncoding::RleV2.into(),
            compression: compression.into(),
            payload: payload.into(),
            base_hash: 0,
        }
    }

    /// Applies a patch. On an error the chunk is unchanged.
    pub fn apply(&mut self, patch: &ChunkPatchSmsg) -> Result<(), ChunkError> {
        if patch.encoding() != Ok(ChunkPatchEncoding::RemovalV1) {
            return Err(ChunkError::Encoding(patch.encoding));
        }
        if patch.from_revision != self.revision {
            return Err(ChunkError::Revision(patch.from_revision));
        }
        let mut removals = Removals { bytes: &patch.removals, index: 0 };
        let mut next = removals.next()?;
        let mut runs = Runs(Vec::with_capacity(self.runs.0.len()));
        for run in &self.runs.0 {
            while let Some((index, _)) = next.filter(|&(index, _)| index < run.end) {
                let mut voxel = run.voxel;
                // A gap of 0 names the same voxel again.
                while let Some((_, occupancy)) = next.filter(|&(same, _)| same == index) {
                    voxel = lowered(voxel, occupancy)?;
                    next = removals.next()?;
                }
                runs.fill_to(index, run.voxel);
                runs.fill_to(index + 1, voxel);
            }
            runs.fill_to(run.end, run.voxel);
        }
        if next.is_some() {
            return Err(ChunkError::Index);
        }
        runs.0.shrink_to_fit();
        self.runs = runs;
        self.revision = patch.to_revision;
        Ok(())
    }

    /// Edits the chunk at `pos`, and gives the patch that tells clients. `removals` are pairs of
    /// an [`index`](Self::index) and its new occupancy, in index order. On an error the chunk is
    /// unchanged.
    pub fn remove(
        &mut self,
        pos: ChunkPos,
        removals: impl IntoIterator<Item = (u32, u8)>,
    ) -> Result<ChunkPatchSmsg, ChunkError> {
        let mut bytes = Vec::new();
        let mut last = 0;
        let mut removal_count = 0;
        for (index, occupancy) in removals {
            put_uvar(index.checked_sub(last).ok_or(ChunkError::Index)?, &mut bytes);
            bytes.push(occupancy);
            last = index;
            removal_count += 1;
        }
        let patch = ChunkPatchSmsg {
            pos: Some(pos),
            from_revision: self.revision,
            to_revision: self.revision.wrapping_add(1),
            removals: bytes.into(),
            encoding: ChunkPatchEncoding::RemovalV1.into(),
            removal_count,
        };
        self.apply(&patch).map(|()| patch)
    }

    fn put_runs(&self, value_of: impl Fn(Voxel) -> u8, out: &mut Vec<u8>) {
        let mut start = 0;
        for alike in self.runs.0.chunk_by(|a, b| value_of(a.voxel) == value_of(b.voxel)) {
            let last = alike[alike.len() - 1];
            put_uvar(value_of(last.voxel).into(), out);
            put_uvar(last.end - start, out);
            start = last.end;
        }
    }
}

fn inflate(payload: &[u8]) -> Result<Vec<u8>, ChunkError> {
    decompress_to_vec_zlib_with_limit(payload, MAX_INFLATED).map_err(|error| match error.status {
        TINFLStatus::HasMoreOutput => ChunkError::TooLarge,
        _ => ChunkError::Zlib,
    })
}

fn parse(mut bytes: &[u8], revision: u32) -> Result<Chunk, ChunkError> {
    let version = byte(&mut bytes)?;
    if version != RLE_VERSION {
        return Err(ChunkError::Encoding(version.into()));
    }
    let (size, height) = (uvar(&mut bytes)?, uvar(&mut bytes)?);
    let volume = volume(size, height)?;

    // The two lists are read side by side, once the start of the second is known.
    let mut blocks = RunList { bytes, volume, value: 0, end: 0 };
    let mut occupancies = blocks;
    while occupancies.end < volume {
        occupancies.advance()?;
    }
    occupancies.end = 0;

    let mut runs = Runs::default();
    while runs.end() < volume {
        for list in [&mut blocks, &mut occupancies] {
            if list.end == runs.end() {
                list.advance()?;
            }
        }
        let voxel = checked(Voxel { block: blocks.value, occupancy: occupancies.value })?;
        runs.fill_to(blocks.end.min(occupancies.end), voxel);
    }
    if !occupancies.bytes.is_empty() {
        return Err(ChunkError::TrailingBytes);
    }
    runs.0.shrink_to_fit();
    Ok(Chunk { revision, size: size as u32, height: height as u32, runs })
}

/// One of a payload's lists of runs, and the run last read from it.
#[derive(Clone, Copy)]
struct RunList<'a> {
    bytes: &'a [u8],
    volume: u32,
    value: u8,
    end: u32,
}

impl RunList<'_> {
    fn advance(&mut self) -> Result<(), ChunkError> {
        let (value, len) = (uvar(&mut self.bytes)?, uvar(&mut self.bytes)?);
        if value > 255 || len == 0 || len > u64::from(self.volume - self.end) {
            return Err(ChunkError::Run);
        }
        self.value = value as u8;
        self.end += len as u32;
        Ok(())
    }
}

struct Removals<'a> {
    bytes: &'a [u8],
    index: u32,
}

impl Removals<'_> {
    /// The next index, and its new occupancy.
    fn next(&mut self) -> Result<Option<(u32, u8)>, ChunkError> {
        if self.bytes.is_empty() {
            return Ok(None);
        }
        let index = u64::from(self.index) + uvar(&mut self.bytes)?;
        self.index = index.try_into().map_err(|_| ChunkError::Index)?;
        Ok(Some((self.index, byte(&mut self.bytes)?)))
    }
}

fn lowered(voxel: Voxel, occupancy: u8) -> Result<Voxel, ChunkError> {
    match occupancy {
        0 => Ok(Voxel::AIR),
        _ if occupancy <= voxel.occupancy => Ok(Voxel { occupancy, ..voxel }),
        _ => Err(ChunkError::AddsMaterial),
    }
}

fn byte(bytes: &mut &[u8]) -> Result<u8, ChunkError> {
    bytes.try_get_u8().map_err(|_| ChunkError::Truncated)
}

fn uvar(bytes: &mut &[u8]) -> Result<u64, ChunkError> {
    let mut value = 0;
    for shift in [0, 7, 14, 21, 28] {
        let byte = byte(bytes)?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(ChunkError::Varint)
}

fn put_uvar(mut value: u32, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}
