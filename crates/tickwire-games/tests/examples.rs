//! The example hosts, on loopback.

#![expect(dead_code, reason = "the examples' `main`, and toys that other tests use")]

#[path = "../examples/blocking_client.rs"]
mod blocking_client;
#[path = "../examples/game_loop_client.rs"]
mod game_loop_client;
#[path = "../examples/mio_client.rs"]
mod mio_client;
#[path = "../examples/mio_server.rs"]
mod mio_server;
#[path = "../examples/tokio_client.rs"]
mod tokio_client;
#[path = "../../tickwire-sim/tests/it/toys.rs"]
mod toys;

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::mpsc;
use std::thread;

use tickwire_core::{Machine, Transport};

use crate::toys::{Probe, Seen};

fn start<M: Machine + Send + 'static>(
    machine: M,
    on_event: impl FnMut(M::Event) + Send + 'static,
) -> SocketAddr {
    let listener = mio::net::TcpListener::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || mio_server::serve(listener, machine, on_event));
    address
}

#[test]
fn the_same_client_logs_in_from_every_runtime() {
    let zone = start(mio_server::world(), drop);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let hosts: [&dyn Fn(&str) -> _; 4] = [
        &|token| blocking_client::characters(zone, token),
        &|token| mio_client::characters(zone, token),
        &|token| runtime.block_on(tokio_client::characters(zone, token)),
        &|token| game_loop_client::characters(zone, token),
    ];
    for (account, characters) in (7..).zip(hosts) {
        let found = characters(&format!("{account}")).unwrap();
        assert_eq!(found.master[0].name, format!("Player{account}"));
        let refusal = characters("no number").unwrap_err().to_string();
        assert!(refusal.contains("AUTH_FAILED"), "{refusal}");
    }
}

#[test]
fn partial_writes_to_many_peers_lose_nothing() {
    let (blocked, blockings) = mpsc::channel();
    let server = start(Probe::echoing(Transport::Stream), move |seen| {
        if let Seen::Blocked(peer) = seen {
            _ = blocked.send(peer);
        }
    });
    // More than the system's buffers hold, and nobody reads until all have written.
    let sent: Vec<u8> = (0..=250).collect::<Vec<u8>>().repeat(64_000);
    let mut clients = [(); 4].map(|()| TcpStream::connect(server).unwrap());
    clients.iter_mut().for_each(|client| client.write_all(&sent).unwrap());
    for client in &mut clients {
        let mut echoed = vec![0; sent.len()];
        client.read_exact(&mut echoed).unwrap();
        assert!(echoed == sent);
    }
    assert_eq!(blockings.try_iter().collect::<std::collections::BTreeSet<_>>().len(), 4);
}
