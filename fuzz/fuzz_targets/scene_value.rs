//! A line with a shape, and then any bytes. What decodes can be written, and reads back the same.

#![no_main]

use libfuzzer_sys::fuzz_target;
use scene_sync::dynamic::{KindDef, PropertyDef, Shape};
use scene_sync::{SceneError, Schema, Server, ServerConfig, Spawn};

fuzz_target!(|input: &[u8]| {
    let Some(end) = input.iter().position(|&byte| byte == b'\n') else { return };
    let Ok(Ok(shape)) = str::from_utf8(&input[..end]).map(str::parse::<Shape>) else { return };
    let Ok(data) = shape.decode(&mut &input[end + 1..]) else { return };

    let is_exact = !["fixed(", "range("].iter().any(|word| shape.to_string().contains(word));
    let kind = KindDef::new("A").with_property(PropertyDef::new("a", shape));
    let mut server = Server::new(Schema::default().with_kind(kind).unwrap(), ServerConfig::v2());
    let id = match server.spawn(Spawn::named("A", [("a", data.clone())])) {
        // A count may come padded, and the shorter value may then have too many parts for its bits.
        Err(SceneError::TooLarge) => return,
        spawned => spawned.unwrap(),
    };
    let again = server.get_by_name(id, "a").unwrap();
    // Far from zero, two steps can be one float.
    assert!(again == data || !is_exact);
});
