//! `types`. That TypeScript takes its output is tested in `web/tests`.

use crate::run::tickwire;

const SCHEMA: &str = "scene(kinds(Ship.2:kind(server, goes,
    properties(
        at:stream(server, array(2, range(-10, 10, 0.5)), struct(turn:i8, fire:bool)),
        3d:change(owner, option(enum(Idle:tuple(), Chasing:tuple(entity), At:struct(x:f32)))),
        cargo:spawn(server, list(tuple(string, u64))),
        map:change(server, array(100, array(100, u8)))),
    rpcs(Honk:unreliable(owner, others, tuple()), Ask:reliable(anyone, server, u8, struct())))),
  messages(Chat:tuple(string)))";

#[test]
fn each_shape_has_its_type() {
    let typescript = tickwire("types", SCHEMA).clean().stdout;
    insta::assert_snapshot!(typescript);
    let as_notepad_saves_it = format!("\u{feff}{}\r\n", SCHEMA.replace('\n', "\r\n"));
    let utf16: Vec<u8> = as_notepad_saves_it.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [as_notepad_saves_it.into_bytes(), utf16] {
        assert_eq!(tickwire("types -", bytes).clean().stdout, typescript);
    }
}

#[test]
fn what_is_no_schema_is_refused() {
    tickwire("types", "").fails(1, "standard input is not a schema");
    tickwire("types", "scene(kinds(").fails(1, "is not a schema");
    tickwire("types", vec![b' '; 1 << 20]).fails(1, "too large");
    tickwire("types missing.txt", "").fails(1, "cannot open missing.txt");
}
