use bnet_session::terrain::{Chunk, ChunkError, Terrain, TerrainConfig, TerrainEvent, Voxel};
use bnet_session::v2::{ChunkDataSmsg, ChunkManifestSmsg, ChunkPatchSmsg, ChunkPos, ChunkRef};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use sha2::{Digest, Sha256};

use crate::*;

fn cause_of(name: &str) -> ChunkError {
    use ChunkError::*;
    match name.split_once('/').unwrap().1 {
        "empty" | "truncated" | "no-occupancy" | "cut-in-gap" => Truncated,
        "version-1" => Encoding(1),
        "encoding-unspecified" => Encoding(0),
        "size-0" | "volume-too-large" | "volume-overflows-32-bits" => Volume,
        "trailing-byte" => TrailingBytes,
        "run-of-0" | "run-too-long" | "value-256" => Run,
        "six-byte-varint" => Varint,
        "air-with-occupancy" | "block-without-occupancy" => Occupancy,
        "deflate-without-zlib-header" => Zlib,
        "inflates-to-32-MiB" => TooLarge,
        "wrong-revision" => Revision(1),
        "index-outside" => Index,
        "adds-material" => AddsMaterial,
        other => panic!("no cause for {other}"),
    }
}

fn plain(data: ChunkDataSmsg) -> Vec<u8> {
    if data.compression() == Ok(v2::ChunkCompression::None) {
        return data.payload.to_vec();
    }
    let mut inflated = Vec::new();
    std::io::copy(&mut flate2::read::ZlibDecoder::new(&data.payload[..]), &mut inflated).unwrap();
    inflated
}

/// Streams a case's data and then its patches.
fn stream(data: &ChunkDataSmsg, patches: &Value) -> (Terrain, Vec<TerrainEvent>) {
    let mut terrain = Terrain::default();
    let mut changes = terrain.apply(&ClientEvent::ChunkData(data.clone()));
    for patch in patches.as_array().unwrap() {
        let Message::ChunkPatch(patch) = known(&unhex(patch)) else { panic!() };
        changes.extend(terrain.apply(&ClientEvent::ChunkPatch(patch)));
    }
    changes.extend(terrain.decode(usize::MAX));
    (terrain, changes)
}

/// The small invalid cases write an occupancy of 255 as one byte, which as a varint is a fault of
/// its own and hides the one that they are named for.
fn with_only_its_named_fault(data: &ChunkDataSmsg) -> ChunkDataSmsg {
    let mut payload = data.payload.to_vec();
    let fault = payload.windows(2).position(|pair| pair == [0xff, 0x08]);
    if let Some(at) = fault.filter(|_| data.compression == 0) {
        payload.insert(at + 1, 0x01);
    }
    ChunkDataSmsg { payload: payload.into(), ..data.clone() }
}

#[test]
fn every_recorded_chunk_and_patch_holds() {
    for case in json_lines(&testdata("chunks.jsonl")) {
        let name = case["name"].as_str().unwrap();
        let Message::ChunkData(data) = known(&unhex(&case["data"])) else { panic!() };
        let pos = data.pos.unwrap();
        let (terrain, changes) = stream(&data, &case["patches"]);
        if case["invalid"] == true {
            assert!(matches!(changes[..], [TerrainEvent::Invalid(..)]), "{name}");
            let (terrain, changes) = stream(&with_only_its_named_fault(&data), &case["patches"]);
            assert_eq!(changes, [TerrainEvent::Invalid(pos, cause_of(name))], "{name}");
            assert_eq!(terrain.chunk(pos), None);
            continue;
        }

        let (chunk, result) = (terrain.chunk(pos).expect(name), &case["result"]);
        assert_eq!(
            [&result["revision"], &result["size"], &result["height"]],
            [chunk.revision(), chunk.size(), chunk.height()].map(Value::from).each_ref(),
            "{name}"
        );
        let (blocks, occupancy): (Vec<_>, Vec<_>) =
            chunk.voxels().map(|v| (v.block, v.occupancy)).unzip();
        assert_eq!(result["blocks_sha256"], hex::encode(Sha256::digest(blocks)), "{name}");
        assert_eq!(result["occupancy_sha256"], hex::encode(Sha256::digest(occupancy)), "{name}");
        let samples: Vec<(u32, u32, u32, u8, u8)> =
            serde_json::from_value(result["samples"].clone()).unwrap();
        for (x, y, z, block, occupancy) in samples {
            assert_eq!(chunk.voxel(x, y, z), Some(Voxel { block, occupancy }), "{name}");
        }

        assert_eq!(plain(Chunk::decode(&data).unwrap().encode(pos)), plain(data), "{name}");
    }
}

const ROCK: Voxel = Voxel { block: 10, occupancy: 255 };

fn at(x: i32) -> ChunkPos {
    ChunkPos { x, y: -1, z: 0 }
}

fn rock() -> Chunk {
    Chunk::from_runs(2, 4, [(ROCK, 16)]).unwrap()
}

fn data(x: i32) -> ClientEvent {
    ClientEvent::ChunkData(rock().encode(at(x)))
}

fn patch(x: i32) -> ChunkPatchSmsg {
    rock().remove(at(x), [(0, 0)]).unwrap()
}

fn manifest(reset: bool, added: &[(i32, u32)], removed: &[i32]) -> ClientEvent {
    let added =
        added.iter().map(|&(x, revision)| ChunkRef { pos: Some(at(x)), revision }).collect();
    ClientEvent::ChunkManifest(ChunkManifestSmsg {
        reset,
        added,
        removed: removed.iter().copied().map(at).collect(),
    })
}

fn requested(terrain: &mut Terrain) -> Vec<i32> {
    terrain.poll_request().into_iter().flat_map(|request| request.chunks).map(|pos| pos.x).collect()
}

/// A terrain that has asked for chunks 3, 1 and 2, and has them waiting to be decoded.
fn arrived() -> Terrain {
    let mut terrain = Terrain::default();
    terrain.apply(&manifest(true, &[(3, 0), (1, 0), (2, 0)], &[]));
    assert_eq!(requested(&mut terrain), [3, 1, 2]);
    for x in [3, 1, 2] {
        assert_eq!(terrain.apply(&data(x)), []);
    }
    terrain
}

#[test]
fn decoding_keeps_to_its_budget_and_a_patch_waits_for_its_chunk() {
    let mut terrain = arrived();
    assert_eq!(terrain.apply(&ClientEvent::ChunkPatch(patch(1))), []);
    assert_eq!((terrain.decode(0), terrain.chunks().count()), (vec![], 0));
    assert_eq!(terrain.decode(2), [TerrainEvent::Ready(at(3))]);
    assert_eq!(terrain.decode(1), [TerrainEvent::Ready(at(1))]);
    assert_eq!(terrain.chunk(at(1)).unwrap().voxel(0, 0, 0), Some(Voxel::AIR));
    assert_eq!((terrain.backlog(), requested(&mut terrain)), (1, vec![]));
}

#[test]
fn a_withdrawal_is_not_undone_by_waiting_data() {
    let mut terrain = arrived();
    terrain.apply(&manifest(false, &[], &[3]));
    assert_eq!(terrain.decode(9), [1, 2].map(|x| TerrainEvent::Ready(at(x))));
}

#[test]
fn a_manifest_keeps_only_what_is_held_at_its_revision() {
    let mut terrain = arrived();
    terrain.decode(3);
    let forgotten = terrain.apply(&manifest(true, &[(1, 0), (2, 5), (4, 0)], &[]));
    assert_eq!(forgotten, [3, 2].map(|x| TerrainEvent::Forgotten(at(x))));
    assert_eq!(terrain.poll_request_where(|pos| pos.x == 4).unwrap().chunks, [at(4)]);
    assert_eq!(requested(&mut terrain), [2]);
    assert_eq!(
        terrain.apply(&ClientEvent::WorldInfo(Default::default())),
        [TerrainEvent::Forgotten(at(1))]
    );
    assert_eq!(terrain.offered().count(), 0);
}

#[test]
fn a_patch_that_fails_asks_again_once_and_only_for_what_is_on_offer() {
    let mut terrain = arrived();
    terrain.apply(&data(9));
    for x in [1, 9] {
        terrain.apply(&ClientEvent::ChunkPatch(ChunkPatchSmsg { from_revision: 4, ..patch(x) }));
    }
    terrain.apply(&ClientEvent::ChunkPatch(ChunkPatchSmsg {
        removals: vec![99, 0].into(),
        ..patch(2)
    }));
    terrain.decode(9);
    assert_eq!((requested(&mut terrain), terrain.chunks().count()), (vec![1, 2], 1));
    terrain.apply(&ClientEvent::ChunkPatch(patch(1)));
    assert_eq!(terrain.poll_request(), None);
}

#[test]
fn a_patch_for_another_revision_asks_again_before_anything_is_decoded() {
    let mut terrain = arrived();
    terrain.apply(&ClientEvent::ChunkPatch(ChunkPatchSmsg { from_revision: 4, ..patch(1) }));
    assert_eq!((requested(&mut terrain), terrain.backlog()), (vec![1], 2));
}

#[test]
fn a_column_lapses_with_its_chunk() {
    let prop =
        |entity_id| v2::chunk_static_entities_smsg::Entry { entity_id, ..Default::default() };
    let pos = Some(ChunkPos { z: 77, ..at(1) });
    let props = ClientEvent::ChunkStaticEntities(v2::ChunkStaticEntitiesSmsg {
        pos,
        entries: vec![prop(5), prop(6)],
    });
    let mut terrain = arrived();
    terrain.apply(&props);
    terrain.apply(&ClientEvent::StaticEntityRemoved(v2::StaticEntityRemovedSmsg {
        pos,
        entity_id: 5,
    }));
    assert_eq!(terrain.column(1, -1).unwrap().static_entities, [prop(6)]);
    terrain.apply(&manifest(false, &[], &[1]));
    terrain.apply(&props);
    assert_eq!(terrain.column(1, -1), None);
}

#[test]
fn positions_and_memory_are_limited() {
    let mut terrain = Terrain::new(TerrainConfig::default().max_chunks(2));
    assert_eq!(
        terrain.apply(&manifest(true, &[(1, 0), (2, 0), (3, 0)], &[])),
        [TerrainEvent::OverLimit(at(3))]
    );

    let mut terrain = Terrain::new(TerrainConfig::default().max_memory(12));
    assert_eq!(terrain.apply(&data(1)), []);
    assert_eq!(terrain.apply(&data(2)), [TerrainEvent::OverLimit(at(2))]);
    terrain.apply(&manifest(false, &[], &[1]));
    assert_eq!(terrain.apply(&data(2)), []);
}

/// A terrain with chunk 1 decoded, and about 10,000 bytes to spare.
fn with_little_memory() -> Terrain {
    let mut terrain = Terrain::new(TerrainConfig::default().max_memory(10_100));
    terrain.apply(&data(1));
    assert_eq!(terrain.decode(1), [TerrainEvent::Ready(at(1))]);
    terrain
}

#[test]
fn each_kind_of_ground_is_kept_and_counts_towards_the_memory() {
    let (pos, bytes) = (Some(at(1)), |len| bytes::Bytes::from(vec![1; len]));
    let ground = |len| {
        let layers = vec![v2::GroundLayerCells { cells: bytes(len), ..Default::default() }];
        [
            ClientEvent::ChunkGroundOverlay(v2::ChunkGroundOverlaySmsg {
                pos,
                encoding: 1,
                burning: bytes(len),
            }),
            ClientEvent::ChunkGroundLayers(v2::ChunkGroundLayersSmsg { pos, layers }),
            ClientEvent::ChunkGroundStamps(v2::ChunkGroundStampsSmsg {
                pos,
                encoding: 1,
                stamps: bytes(len),
            }),
        ]
    };
    let mut terrain = with_little_memory();
    for larger in ground(5_000) {
        for event in ground(3_000).iter().cycle().take(9) {
            assert_eq!(terrain.apply(event), []);
        }
        let column = terrain.column(1, -1).unwrap();
        assert!(column.overlay.is_some() && column.layers.is_some() && column.stamps.is_some());
        assert_eq!(terrain.apply(&larger), [TerrainEvent::OverLimit(at(1))]);
        assert_eq!(terrain.column(1, -1), None);
    }
}

#[test]
fn patches_count_towards_the_memory_only_while_they_wait() {
    let (mut terrain, mut zone) = (with_little_memory(), rock());
    let mut next_patch = || ClientEvent::ChunkPatch(zone.remove(at(1), [(0, 0)]).unwrap());
    for _ in 0..1_000 {
        assert_eq!((terrain.apply(&next_patch()), terrain.backlog()), (vec![], 1));
        assert_eq!((terrain.decode(1), terrain.backlog()), (vec![TerrainEvent::Ready(at(1))], 0));
    }
    let over =
        (0..1_000).position(|_| terrain.apply(&next_patch()) == [TerrainEvent::OverLimit(at(1))]);
    assert!(over.is_some_and(|count| (100..200).contains(&count)), "{over:?}");
}

#[test]
fn a_chunk_that_is_small_only_while_compressed_is_over_the_limit() {
    let stripes = (0..4_096).map(|index| (if index % 2 == 0 { ROCK } else { Voxel::AIR }, 1));
    let data = Chunk::from_runs(16, 16, stripes).unwrap().encode(at(2));
    let mut terrain = with_little_memory();
    assert_eq!(terrain.apply(&ClientEvent::ChunkData(data)), []);
    assert_eq!(terrain.decode(1), [TerrainEvent::OverLimit(at(2))]);
}

#[test]
fn a_bad_chunk_is_not_asked_for_again() {
    let mut terrain = arrived();
    terrain.apply(&ClientEvent::ChunkData(ChunkDataSmsg { encoding: 99, ..rock().encode(at(3)) }));
    terrain.apply(&data(9));
    assert_eq!(terrain.decode(1), [TerrainEvent::Invalid(at(3), ChunkError::Encoding(99))]);
    assert_eq!((terrain.poll_request(), terrain.offered().count()), (None, 3));
}

#[test]
fn a_voxel_outside_the_chunk_is_none() {
    let voxels =
        [(1, 1, 3), (2, 0, 0), (0, 2, 0), (0, 0, 4)].map(|(x, y, z)| rock().voxel(x, y, z));
    assert_eq!(voxels, [Some(ROCK), None, None, None]);
    assert_eq!(rock().remove(at(1), [(0, 0), (3, 0)]).unwrap().removal_count, 2);
}

proptest! {
    #[test]
    fn an_edit_is_the_same_at_both_ends_and_in_a_plain_array(
        blocks in vec(0..3u8, 72),
        removals in btree_map(0..72u32, 0..3u8, 0..20),
    ) {
        let voxel = |block| Voxel { block, occupancy: block * 100 };
        let mut plain: Vec<_> = blocks.into_iter().map(voxel).collect();
        let mut zone = Chunk::from_runs(3, 8, plain.iter().map(|&voxel| (voxel, 1))).unwrap();
        let mut client = Chunk::decode(&zone.encode(at(0))).unwrap();
        let removals: Vec<_> = removals.into_iter().map(|(index, part)| (index, plain[index as usize].occupancy / 2 * part)).collect();
        for &(index, occupancy) in &removals {
            let voxel = &mut plain[index as usize];
            *voxel = if occupancy == 0 { Voxel::AIR } else { Voxel { occupancy, ..*voxel } };
        }
        client.apply(&zone.remove(at(0), removals).unwrap()).unwrap();
        prop_assert!(client.voxels().eq(plain));
        prop_assert_eq!(client, Chunk::decode(&zone.encode(at(0))).unwrap());
    }
}
