//! The schema and both decoders, against data made with Google's protobuf library.

mod schema;
mod vectors;
mod walk;

use bnet_proto::v2::FILE_DESCRIPTOR_SET;
use prost_reflect::DescriptorPool;
use serde_json::Value;

fn testdata(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../testdata/bnet/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn pool() -> DescriptorPool {
    DescriptorPool::decode(FILE_DESCRIPTOR_SET).unwrap()
}

struct Vector {
    name: String,
    bytes: Vec<u8>,
    /// `None` if the bytes are invalid.
    json: Option<Value>,
}

fn vectors(file: &str) -> Vec<Vector> {
    let parse = |line: Value| Vector {
        name: line["name"].as_str().unwrap().into(),
        bytes: hex::decode(line["hex"].as_str().unwrap()).unwrap(),
        json: line.get("json").cloned(),
    };
    let text = testdata(file);
    serde_json::Deserializer::from_slice(&text).into_iter().map(Result::unwrap).map(parse).collect()
}

fn odd(name: &str) -> Vec<u8> {
    vectors("odd-encodings.jsonl").into_iter().find(|vector| vector.name == name).unwrap().bytes
}
