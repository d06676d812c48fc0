//! Runs each fuzz target on its committed inputs, with a stand-in for libFuzzer's macro.

// Each target is written as a crate of its own, so some include the same module.
#![allow(unused_attributes, unreachable_pub, clippy::duplicate_mod, clippy::module_inception)]

extern crate self as libfuzzer_sys;

use std::fs;
use std::path::{Path, PathBuf};

#[path = "../../../fuzz/fuzz_targets"]
mod targets {
    mod arena_client;
    mod arena_discovery;
    mod arena_packet;
    mod arena_server;
    mod bnet_client;
    mod bnet_envelope;
    mod bnet_frame;
    mod bnet_login;
    mod bnet_terrain;
    mod bnet_zone;
    mod capture;
    mod delta;
    mod delta_compact;
    mod delta_stream;
    mod lobby_room;
    mod quic_pair;
    mod quic_peer;
    mod ronin_battle;
    mod ronin_client;
    mod ronin_envelope;
    mod ronin_lobby;
    mod rtype_client;
    mod rtype_packet;
    mod rtype_server;
    mod scene_client;
    mod scene_packed;
    mod scene_resume;
    mod scene_schema;
    mod scene_server;
    mod scene_state;
    mod scene_time;
    mod scene_value;
    mod scene_versions;
    mod scene_wire;
}

/// Reads its input as `libfuzzer_sys::fuzz_target` does.
#[macro_export]
macro_rules! fuzz_target {
    (|$input:ident: $type:ty| $body:block) => {
        #[test]
        fn passes_its_seeds() {
            fn target($input: $type) $body
            $crate::replay(module_path!(), |bytes| {
                let input = arbitrary::Unstructured::new(bytes);
                target(arbitrary::Arbitrary::arbitrary_take_rest(input).unwrap());
            });
        }
    };
}

#[test]
fn every_target_is_listed() {
    for target in files_in("fuzz_targets").iter().filter(|path| path.is_file()) {
        let item = format!("mod {};", target.file_stem().unwrap().display());
        assert!(include_str!("fuzz_seeds.rs").contains(&item), "add `{item}`");
    }
}

fn replay(module: &str, check: impl Fn(&[u8])) {
    let seeds = files_in(&format!("seeds/{}", module.rsplit("::").next().unwrap()));
    assert!(!seeds.is_empty());
    for seed in seeds {
        println!("{}", seed.display());
        check(&fs::read(seed).unwrap());
    }
}

fn files_in(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fuzz").join(folder);
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}
