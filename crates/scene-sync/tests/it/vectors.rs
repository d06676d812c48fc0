//! The test vectors in the page on the wire format are what a server sends.

use std::fmt::Write;

use scene_sync::dynamic::Data;
use scene_sync::{Client, ClientConfig, Server, ServerConfig, Spawn};

use crate::support::*;

const SCHEMA: &str = "scene(kinds(Kite:kind(server,goes,properties(at:stream(server,array(2,i16)),\
                      wind:stream(server,f32),tail:change(server,list(u8))),rpcs())),messages())";

#[test]
fn a_server_sends_the_wire_pages_vectors() {
    let config = ServerConfig::v2().send_interval(STEP);
    let mut table = Table::serving(Server::new(SCHEMA.parse().unwrap(), config));
    table.connect(Client::without_schema(table.now, ClientConfig::v2(), "").unwrap());
    table.flush();
    table.forget();
    let tail = Vec::from_iter(1..=20_u8);
    let kite = [("at", [100, 0].into()), ("wind", 1.into()), ("tail", tail.clone().into())];
    let id = table.server.spawn(Spawn::named("Kite", kite)).unwrap();
    table.ends[0].up.hold(true);
    table.flush();

    let steps = [
        (110, 1.0),
        (120, 1.5),
        (131, -0.25),
        (143, -2.0),
        (156, -2.0),
        (170, -3.5),
        (-32_000, -3.5),
    ];
    for (step, (x, wind)) in steps.into_iter().enumerate() {
        table.server.set_by_name(id, "at", [x, 0]).unwrap();
        table.server.set_by_name(id, "wind", wind).unwrap();
        // The fifth datagram is lost.
        table.ends[0].down.holds_unreliable = step == 4;
        table.run(STEP);
        table.ends[0].down.lose_unreliable();
        table.ends[0].up.hold(false);
        table.flush();
    }
    table
        .server
        .set_by_name(id, "tail", Data::from([&tail[..9], &[99], &tail[9..]].concat()))
        .unwrap();
    table.run(STEP * 16);

    let mut lines = String::new();
    for message in table.ends[0].down.take().iter().filter(|message| message[0] != 0x05) {
        message.iter().for_each(|byte| write!(lines, "{byte:02x}").unwrap());
        lines.push('\n');
    }
    let page = include_str!("../../../../docs/scene-wire.md");
    let vectors = page.split(SCHEMA).nth(1).unwrap_or_else(|| panic!("{lines}"));
    let rows = vectors.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    let rows = rows.take(lines.lines().count()).map(|hex| hex.replace(' ', "") + "\n");
    assert_eq!(rows.collect::<String>(), lines);
}
