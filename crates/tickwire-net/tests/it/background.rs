//! A scene client on a thread of its own.

use std::thread;
use std::time::Duration;

use scene_sync::{ALPN, Client, ClientEvent, Schema, Server, ServerConfig, ServerEvent};
use tickwire_core::Solo;
use tickwire_net::{Background, Driver, Instant, quic};

use crate::PATIENCE;

fn wait_for<N: tickwire_core::Node, T>(
    end: &Background<N>,
    mut find: impl FnMut(N::Event) -> Option<T>,
) -> T {
    let start = std::time::Instant::now();
    loop {
        if let Some(found) = end.take_events().into_iter().find_map(&mut find) {
            return found;
        }
        assert!(start.elapsed() < PATIENCE);
        thread::sleep(Duration::from_millis(5));
    }
}

fn outlives(stall: Duration, config: ServerConfig) {
    let (schema, identity) =
        (Schema::default().message::<u8>(), quic::Identity::self_signed().unwrap());
    let server = Server::new(schema.clone(), config);
    let config = quic::ServerConfig::new(ALPN, &identity).unwrap();
    let server = Background::new(Driver::listen_quic("127.0.0.1:0", config, server)).unwrap();
    let address = server.with(|driver| driver.local_addr()).unwrap();
    let client = Client::new(Instant::ZERO, schema, Default::default(), "Ada").unwrap();
    let config = quic::ClientConfig::pinned(ALPN, identity.fingerprint()).unwrap();
    let client = Background::new(Driver::connect_quic(address, config, client)).unwrap();
    let id = wait_for(&server, |event| match event {
        ServerEvent::Hello { client, .. } => Some(client),
        _ => None,
    });
    server.with(|driver| driver.node_mut().accept(id)).unwrap();
    server.with(|driver| driver.node_mut().send(id, &7u8)).unwrap();

    thread::sleep(stall);

    let events = client.take_events();
    assert!(
        events
            .iter()
            .any(|event| matches!(event, ClientEvent::Message(it) if it.get() == Some(7u8)))
    );
    assert_eq!(server.with(|driver| driver.node().clients().count()), 1);
    // Any thread may use the handle.
    thread::scope(|scope| {
        _ = scope.spawn(|| client.with(|driver| driver.node_mut().send(&8u8)).unwrap())
    });
    client.close().unwrap();
    wait_for(&server, |event| matches!(event, ServerEvent::Message { .. }).then_some(()));
}

#[test]
fn a_client_outlives_a_stall_that_is_longer_than_the_idle_timeout() {
    outlives(Duration::from_secs(4), ServerConfig::default().idle_timeout(Duration::from_secs(3)));
}

#[test]
#[ignore = "takes a minute"]
fn a_client_outlives_a_stall_of_a_minute() {
    outlives(Duration::from_secs(60), ServerConfig::default());
}

#[test]
fn a_failure_to_start_is_an_error() {
    let server = Server::new(Schema::default(), Default::default());
    let error = Background::<Solo<Server>>::new(Driver::listen("127.0.0.1:0", server)).unwrap_err();
    assert!(error.to_string().contains("listen_quic"));
}
