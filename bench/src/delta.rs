//! The `delta/` and `compact/` cases: each format against XOR with a general compressor, and
//! against the speed of memory.

use std::hint::black_box;

use delta_rle::{DEFAULT_MAX_SNAPSHOT, compact};
use lz4_flex::block::CompressTable;

use crate::harness::{Case, Outcome, compare};
use crate::snapshots::Workload;

pub fn cases() -> Vec<Case> {
    [format_cases::<Rle>(), format_cases::<Compact>()].into_iter().flatten().collect()
}

fn format_cases<Ours: Codec>() -> Vec<Case> {
    let mut cases = Vec::new();
    for (operation, run) in [("encode", encode::<Ours> as fn(_) -> _), ("apply", apply::<Ours>)] {
        for workload in Workload::all() {
            let name = format!("{}/{operation}/{}", Ours::NAME, workload.name());
            cases.push(Case::new(name, move || run(workload)));
        }
    }
    cases
}

fn encode<Ours: Codec>(workload: Workload) -> Vec<Outcome> {
    let snapshots = workload.snapshots();
    let mut ours = Contender::<Ours>::checked(&snapshots);
    let mut outcomes = vec![ours.race_encoding::<XorLz4>(), ours.race_encoding::<XorZstd>()];
    if has_memory_limit(workload) {
        // As many buffers as ours, read in the same order, so that the caches help both alike.
        let equal = vec![snapshots[0].clone(); snapshots.len()];
        let memcmp = || assert!(black_box(&equal).windows(2).all(|pair| pair[0] == pair[1]));
        outcomes.push(compare("memcmp", ours.deltas.len(), || ours.encode_all(), memcmp));
    }
    outcomes
}

fn apply<Ours: Codec>(workload: Workload) -> Vec<Outcome> {
    let snapshots = workload.snapshots();
    let mut ours = Contender::<Ours>::checked(&snapshots);
    let mut outcomes = vec![ours.race_applying::<XorLz4>(), ours.race_applying::<XorZstd>()];
    if has_memory_limit(workload) {
        let (count, mut copy) = (ours.deltas.len(), snapshots[0].clone());
        let memcpy = || {
            for baseline in &snapshots[..count] {
                black_box(&mut copy).copy_from_slice(baseline);
            }
        };
        outcomes.push(compare("memcpy", count, || ours.apply_all(), memcpy));
    }
    outcomes
}

fn has_memory_limit(workload: Workload) -> bool {
    matches!(workload, Workload::Standard { entities: 1_000.., .. })
}

/// A codec with its own deltas of a workload.
struct Contender<'a, C> {
    codec: C,
    snapshots: &'a [Vec<u8>],
    deltas: Vec<Vec<u8>>,
}

impl<'a, C: Codec> Contender<'a, C> {
    fn checked(snapshots: &'a [Vec<u8>]) -> Self {
        let mut codec = C::new(snapshots[0].len());
        let round_trip = |pair: &[Vec<u8>]| {
            let delta = codec.encode(&pair[0], &pair[1]).to_vec();
            assert!(codec.apply(&pair[0], &delta) == pair[1], "{} lost a change", C::NAME);
            delta
        };
        let deltas = snapshots.windows(2).map(round_trip).collect();
        Self { codec, snapshots, deltas }
    }

    fn race_encoding<Peer: Codec>(&mut self) -> Outcome {
        let mut peer = Contender::<Peer>::checked(self.snapshots);
        compare(Peer::NAME, self.deltas.len(), || self.encode_all(), || peer.encode_all())
            .with_bytes(self.mean_bytes(), peer.mean_bytes())
    }

    fn race_applying<Peer: Codec>(&mut self) -> Outcome {
        let mut peer = Contender::<Peer>::checked(self.snapshots);
        compare(Peer::NAME, self.deltas.len(), || self.apply_all(), || peer.apply_all())
    }

    fn encode_all(&mut self) {
        for pair in self.snapshots.windows(2) {
            black_box(self.codec.encode(&pair[0], &pair[1]));
        }
    }

    fn apply_all(&mut self) {
        for (baseline, delta) in self.snapshots.iter().zip(&self.deltas) {
            black_box(self.codec.apply(baseline, delta));
        }
    }

    fn mean_bytes(&self) -> f64 {
        self.deltas.iter().map(Vec::len).sum::<usize>() as f64 / self.deltas.len() as f64
    }
}

/// Makes and applies deltas, reusing its buffers and contexts.
trait Codec: 'static {
    const NAME: &str;

    fn new(snapshot_len: usize) -> Self;
    fn encode(&mut self, baseline: &[u8], new: &[u8]) -> &[u8];
    fn apply(&mut self, baseline: &[u8], delta: &[u8]) -> &[u8];
}

struct Rle(Vec<u8>);

impl Codec for Rle {
    const NAME: &str = "delta";

    fn new(_: usize) -> Self {
        Self(Vec::new())
    }

    fn encode(&mut self, baseline: &[u8], new: &[u8]) -> &[u8] {
        self.0.clear();
        delta_rle::encode(baseline, new, &mut self.0).unwrap();
        &self.0
    }

    fn apply(&mut self, baseline: &[u8], delta: &[u8]) -> &[u8] {
        self.0.clear();
        delta_rle::decode(baseline, delta, &mut self.0).unwrap();
        &self.0
    }
}

struct Compact(Vec<u8>);

impl Codec for Compact {
    const NAME: &str = "compact";

    fn new(_: usize) -> Self {
        Self(Vec::new())
    }

    fn encode(&mut self, baseline: &[u8], new: &[u8]) -> &[u8] {
        self.0.clear();
        compact::encode(baseline, new, &mut self.0);
        &self.0
    }

    fn apply(&mut self, baseline: &[u8], delta: &[u8]) -> &[u8] {
        self.0.clear();
        compact::decode(baseline, delta, DEFAULT_MAX_SNAPSHOT, &mut self.0).unwrap();
        &self.0
    }
}

struct XorLz4 {
    table: CompressTable,
    plain: Vec<u8>,
    packed: Vec<u8>,
}

impl Codec for XorLz4 {
    const NAME: &str = "xor-lz4";

    fn new(len: usize) -> Self {
        let packed = vec![0; lz4_flex::block::get_maximum_output_size(len)];
        Self { table: CompressTable::default(), plain: vec![0; len], packed }
    }

    fn encode(&mut self, baseline: &[u8], new: &[u8]) -> &[u8] {
        let Self { table, plain, packed } = self;
        xor(baseline, new, plain);
        let len = lz4_flex::block::compress_into_with_table(plain, packed, table).unwrap();
        &packed[..len]
    }

    fn apply(&mut self, baseline: &[u8], delta: &[u8]) -> &[u8] {
        lz4_flex::block::decompress_into(delta, &mut self.plain).unwrap();
        xor_in_place(baseline, &mut self.plain)
    }
}

struct XorZstd {
    compressor: zstd::bulk::Compressor<'static>,
    decompressor: zstd::bulk::Decompressor<'static>,
    plain: Vec<u8>,
    packed: Vec<u8>,
}

impl Codec for XorZstd {
    const NAME: &str = "xor-zstd";

    fn new(len: usize) -> Self {
        Self {
            compressor: zstd::bulk::Compressor::new(1).unwrap(),
            decompressor: zstd::bulk::Decompressor::new().unwrap(),
            plain: vec![0; len],
            packed: Vec::with_capacity(zstd::zstd_safe::compress_bound(len)),
        }
    }

    fn encode(&mut self, baseline: &[u8], new: &[u8]) -> &[u8] {
        xor(baseline, new, &mut self.plain);
        self.compressor.compress_to_buffer(&self.plain, &mut self.packed).unwrap();
        &self.packed
    }

    fn apply(&mut self, baseline: &[u8], delta: &[u8]) -> &[u8] {
        self.decompressor.decompress_to_buffer(delta, self.plain.as_mut_slice()).unwrap();
        xor_in_place(baseline, &mut self.plain)
    }
}

fn xor(baseline: &[u8], new: &[u8], out: &mut [u8]) {
    for ((out, old), new) in out.iter_mut().zip(baseline).zip(new) {
        *out = old ^ new;
    }
}

fn xor_in_place<'a>(baseline: &[u8], difference: &'a mut [u8]) -> &'a [u8] {
    for (byte, old) in difference.iter_mut().zip(baseline) {
        *byte ^= old;
    }
    difference
}
