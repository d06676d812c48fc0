//! The drivers, on real loopback sockets.

#[cfg(feature = "quic")]
mod background;
#[cfg(feature = "quic")]
mod every_transport;
#[cfg(feature = "quic")]
mod moved_types;
mod polled;
#[cfg(feature = "quic")]
mod quic;
mod recording;
#[cfg(feature = "quic")]
mod relay;
#[cfg(feature = "quic")]
mod shared_socket;
mod tcp;
#[expect(dead_code, reason = "shared with the simulator's tests")]
#[path = "../../../tickwire-sim/tests/it/toys.rs"]
mod toys;
mod udp;
#[cfg(feature = "web")]
mod web;

use std::time::Duration;

use tickwire_core::{Node, Solo, Transport};
use tickwire_net::Driver;

use crate::toys::Probe;

/// Long enough for a busy machine. It only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(60);

async fn next<N: Node>(driver: &mut Driver<N>) -> N::Event {
    tokio::time::timeout(PATIENCE, driver.next_event()).await.expect("no event").expect("no socket")
}

/// Starts an echo server that lives as long as the test, and gives its port.
async fn echo_server(transport: Transport, address: &str) -> std::io::Result<u16> {
    let mut server: Driver<Solo<Probe>> =
        Driver::listen(address, Probe::echoing(transport)).await?;
    let port = server.local_addr().unwrap().port();
    tokio::spawn(async move { while server.next_event().await.is_some() {} });
    Ok(port)
}

/// Each loopback address that this machine has, as a server binds it and a client names it.
fn loopbacks() -> Vec<(&'static str, &'static str)> {
    let all = [("127.0.0.1:0", "127.0.0.1"), ("127.0.0.1:0", "localhost"), ("[::1]:0", "::1")];
    all.into_iter().filter(|(address, _)| std::net::UdpSocket::bind(address).is_ok()).collect()
}
