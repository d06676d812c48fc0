//! Putting off the decoding changes nothing: a terrain ends with the chunks that decoding and
//! patching each message on arrival would give.

#![no_main]

#[path = "recorded/mod.rs"]
mod recorded;

use std::collections::BTreeMap;

use arbitrary::Arbitrary;
use bnet_session::ClientEvent;
use bnet_session::terrain::{Chunk, Terrain, TerrainConfig, Voxel};
use bnet_session::v2::{
    self, ChunkDataSmsg, ChunkManifestSmsg, ChunkPatchSmsg, ChunkPos, ChunkRef, Decoded, Message,
};
use libfuzzer_sys::fuzz_target;
use recorded::Recorded;

#[derive(Arbitrary, Debug)]
enum Op<'a> {
    Manifest { reset: bool, added: Vec<(u8, bool)>, removed: Vec<u8> },
    Data { at: u8, is_deflated: bool, payload: &'a [u8] },
    ValidData { at: u8, blocks: [u8; 32] },
    Patch { at: u8, from: u8, removals: &'a [u8] },
    Recorded { at: u8, chunk: Recorded },
    Props { at: u8, count: u8 },
    PropGone { at: u8 },
    Decode(u8),
    Request,
    WorldInfo,
}

fuzz_target!(|ops: Vec<Op<'_>>| {
    let (mut terrain, mut eager) = (Terrain::default(), BTreeMap::new());
    let mut cramped = Terrain::new(TerrainConfig::default().max_chunks(2).max_memory(300));
    for op in ops {
        let event = match op {
            Op::Manifest { reset, added, removed } => {
                let offer =
                    |(at, revision)| ChunkRef { pos: Some(pos(at)), revision: u32::from(revision) };
                let (added, removed) = (added.into_iter().map(offer), removed.into_iter().map(pos));
                ClientEvent::ChunkManifest(ChunkManifestSmsg {
                    reset,
                    added: added.collect(),
                    removed: removed.collect(),
                })
            }
            Op::Data { at, is_deflated, payload } => ClientEvent::ChunkData(ChunkDataSmsg {
                pos: Some(pos(at)),
                encoding: 1,
                compression: is_deflated.into(),
                payload: payload.to_vec().into(),
                ..Default::default()
            }),
            Op::ValidData { at, blocks } => {
                let runs = blocks.map(|block| (Voxel { block, occupancy: block }, 4));
                ClientEvent::ChunkData(Chunk::from_runs(4, 8, runs).unwrap().encode(pos(at)))
            }
            Op::Patch { at, from, removals } => ClientEvent::ChunkPatch(ChunkPatchSmsg {
                pos: Some(pos(at)),
                from_revision: u32::from(from % 3),
                to_revision: u32::from(from % 3) + 1,
                removals: removals.to_vec().into(),
                encoding: 1,
                removal_count: 0,
            }),
            Op::Recorded { at, chunk } => match v2::decode(&chunk.chunk_envelope()) {
                Ok(Decoded::Known(Message::ChunkData(data))) => {
                    ClientEvent::ChunkData(ChunkDataSmsg { pos: Some(pos(at)), ..data })
                }
                _ => continue,
            },
            Op::Props { at, count } => {
                ClientEvent::ChunkStaticEntities(v2::ChunkStaticEntitiesSmsg {
                    pos: Some(pos(at)),
                    entries: vec![Default::default(); (count % 8).into()],
                })
            }
            Op::PropGone { at } => ClientEvent::StaticEntityRemoved(v2::StaticEntityRemovedSmsg {
                pos: Some(pos(at)),
                entity_id: 0,
            }),
            Op::WorldInfo => ClientEvent::WorldInfo(Default::default()),
            Op::Decode(budget) => {
                assert!(terrain.decode(usize::from(budget % 4)).len() <= usize::from(budget % 4));
                cramped.decode(budget.into());
                continue;
            }
            Op::Request => {
                for asked in terrain.poll_request().unwrap_or_default().chunks {
                    assert!(
                        !eager.contains_key(&asked.x) && terrain.offered().any(|pos| pos == asked)
                    );
                }
                continue;
            }
        };
        terrain.apply(&event);
        cramped.apply(&event);
        assert!(cramped.offered().count() <= 2 && cramped.backlog() <= 2);
        apply_at_once(&mut eager, &event);
    }
    terrain.decode(usize::MAX);
    assert!(
        terrain
            .chunks()
            .map(|(pos, chunk)| (pos.x, chunk))
            .eq(eager.iter().map(|(&x, chunk)| (x, chunk)))
    );
    for chunk in eager.values() {
        assert_eq!(Chunk::decode(&chunk.encode(pos(0))).as_ref(), Ok(chunk));
    }
});

fn pos(at: u8) -> ChunkPos {
    ChunkPos { x: i32::from(at % 4) - 2, y: 0, z: 0 }
}

fn apply_at_once(held: &mut BTreeMap<i32, Chunk>, event: &ClientEvent) {
    match event {
        ClientEvent::ChunkManifest(manifest) => held.retain(|&x, chunk| {
            let mut offers =
                manifest.added.iter().filter(|offer| offer.pos.unwrap().x == x).peekable();
            (offers.peek().is_some() || !manifest.reset)
                && manifest.removed.iter().all(|pos| pos.x != x)
                && offers.all(|offer| offer.revision == chunk.revision())
        }),
        ClientEvent::ChunkData(data) => {
            held.remove(&data.pos.unwrap().x);
            held.extend(Chunk::decode(data).map(|chunk| (data.pos.unwrap().x, chunk)));
        }
        ClientEvent::ChunkPatch(patch) => {
            held.retain(|&x, chunk| x != patch.pos.unwrap().x || chunk.apply(patch).is_ok());
        }
        ClientEvent::WorldInfo(_) => held.clear(),
        _ => {}
    }
}
