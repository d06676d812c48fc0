//! Generates the code and descriptors in `src/wire/` from `proto/`, and fails if they are stale.

use std::path::Path;
use std::{env, fs};

use prost::Message;

const UPDATE: &str = "UPDATE_GENERATED=1 cargo test -p ronin-session --test generated";

#[test]
fn generated_code_is_fresh() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut schema = protox::compile(["ronin.proto"], [root.join("proto")]).unwrap();
    schema.file[0].source_code_info = None;
    let module = prost_build::Module::from_protobuf_package_name("ronin");
    let code = prost_build::Config::new()
        .bytes(["."])
        .generate(vec![(module.clone(), schema.file[0].clone())])
        .unwrap();

    for (name, fresh) in
        [("generated.rs", code[&module].as_bytes()), ("descriptors.binpb", &schema.encode_to_vec())]
    {
        let path = root.join("src/wire").join(name);
        if fs::read(&path).unwrap() != fresh {
            assert!(env::var_os("UPDATE_GENERATED").is_some(), "{name} is stale: run `{UPDATE}`");
            fs::write(path, fresh).unwrap();
        }
    }
}
