//! Whole sessions, as the server sees them on the wire.

use std::fmt::Write;

use arena_packets::{Packet, PacketType};
use arena_session::{Client, ClientConfig, ClientId, Features, Kill, Server, ServerConfig};
use tickwire_core::{Delivery, Instant};
use tickwire_sim::{Conditions, RecordKind, Sim};

use crate::support::*;

#[test]
fn plain_session() {
    insta::assert_snapshot!(trace(ClientConfig::default().features(Features::NONE)));
}

#[test]
fn extended_session() {
    insta::assert_snapshot!(trace(ClientConfig::default()));
}

/// A join, a match of three snapshots with a kill, the lobby again, and a kick.
fn trace(config: ClientConfig) -> String {
    let mut sim = Sim::new(1, Conditions::default().latency(ms(10)));
    let rules =
        ServerConfig::default().countdown(ms(100)).match_length(ms(200)).results_time(ms(100));
    let server = sim.listen(address(), Server::new(rules));
    let client = sim.dial(address(), Client::new(config));
    sim.capture(server);
    sim[client].connect(Instant::ZERO, "Ada").unwrap();
    sim.run_for(ms(100));
    sim[client].set_ready(true).unwrap();
    sim[client].start_match().unwrap();
    sim[client].send_game(Delivery::Reliable, PacketType(192), b"!").unwrap();
    sim.run_for(ms(150));

    let mut world = [0; 24];
    for tick in 1..=3 {
        world[tick as usize] = 9;
        sim[server].send_snapshot(tick, &world).unwrap();
        sim[client].send_input(tick, tick - 1, &[tick as u8]).unwrap();
        sim.run_for(ms(30));
    }
    sim[server]
        .send_kill(Kill { killer: ClientId::NOBODY, victim: ClientId(1), cause: 4 })
        .unwrap();
    sim.run_for(ms(260));
    let now = sim.now();
    sim[server].kick(now, ClientId(1), "closing time").unwrap();
    sim.run_for(ms(100));

    let mut text = String::new();
    for record in sim.take_records(server) {
        let RecordKind::Data(bytes) = &record.kind else { continue };
        let side = if record.source == address() { "S>C" } else { "C>S" };
        writeln!(text, "{:?} {side} {:?}", record.time, Packet::decode(bytes).unwrap()).unwrap();
    }
    sim.take_events(server).iter().for_each(|event| writeln!(text, "server: {event:?}").unwrap());
    sim.take_events(client).iter().for_each(|event| writeln!(text, "client: {event:?}").unwrap());
    text
}
