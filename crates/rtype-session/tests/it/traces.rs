//! Whole sessions, as the server sees them on the wire.

use std::fmt::Write;

use rtype_packets::{Dialect, InputMask, Packet};
use rtype_session::{Client, ClientConfig, Server};
use tickwire_core::Instant;
use tickwire_sim::{Conditions, RecordKind, Sim};

use crate::support::*;

#[test]
fn released_session() {
    insta::assert_snapshot!(trace(Dialect::Released));
}

#[test]
fn documented_session() {
    insta::assert_snapshot!(trace(Dialect::Documented));
}

/// A login, a step, a spawn that is lost, a kill with its score, and a shutdown.
fn trace(dialect: Dialect) -> String {
    let link = Conditions::default().latency(ms(20));
    let mut sim = Sim::new(1, link);
    let server = sim.listen(address(100), Server::new(server_config(dialect)));
    let client = sim.dial(address(100), Client::new(ClientConfig::new(dialect)));
    sim.capture(server);
    sim[client].connect(Instant::ZERO, server_peer(), name()).unwrap();
    sim.run_for(ms(20));
    sim[server].spawn_ship(1, 100.0, 200.0).unwrap();
    sim.run_for(ms(100));

    let now = sim.now();
    sim[client].send_input(now, InputMask::RIGHT).unwrap();
    sim.run_for(ms(20));
    sim[server].move_to(1, 104.8, 200.0).unwrap();
    sim.run_for(ms(60));

    sim.set_conditions(link.loss(1.0));
    let enemy = sim[server].spawn(rtype_packets::EntityType::enemy(dialect), 900.0, 200.0).unwrap();
    sim.run_for(ms(10));
    sim.set_conditions(link);
    sim.run_for(ms(190));
    sim[server].kill(enemy).unwrap();
    sim[server].set_score(100);
    sim.run_for(ms(800));
    let now = sim.now();
    sim[server].shut_down(now);
    sim.run_for(ms(100));

    let mut text = String::new();
    for record in sim.take_records(server) {
        let RecordKind::Data(bytes) = &record.kind else { continue };
        let Packet { seq, message } = Packet::decode(dialect, bytes).unwrap();
        let side = if record.source == address(100) { "S>C" } else { "C>S" };
        writeln!(text, "{:?} {side} {seq:>10} {message:?}", record.time).unwrap();
    }
    sim.take_events(server).iter().for_each(|event| writeln!(text, "server: {event:?}").unwrap());
    sim.take_events(client).iter().for_each(|event| writeln!(text, "client: {event:?}").unwrap());
    text
}
