//! `Request::DialFrom` and `Request::Punch`.

use std::net::SocketAddr;

use tickwire_core::Transport::Messages;
use tickwire_core::{CloseCause, Request, Solo};
use tickwire_net::Driver;
use tickwire_net::quic::{ClientConfig, Identity, ServerConfig};
use tokio::net::UdpSocket;
use tokio::time::timeout;

use crate::toys::{Caller, Probe, Seen};
use crate::{PATIENCE, next};

const ALPN: &str = "toy/1";

/// One that listens, and where.
async fn caller() -> (Driver<Caller>, SocketAddr) {
    let mut driver = Driver::new(Caller::new(([127, 0, 0, 1], 0).into()));
    let config = ServerConfig::new(ALPN, &Identity::self_signed().unwrap()).unwrap();
    driver.set_quic_server(Caller::LISTENER, config);
    driver.set_quic_client(Caller::DIALLER, ClientConfig::pinned_by_dial(ALPN).unwrap());
    let address = next(&mut driver).await.unwrap();
    (driver, address)
}

async fn server() -> (Driver<Solo<Probe>>, [u8; 32]) {
    let identity = Identity::self_signed().unwrap();
    let config = ServerConfig::new(ALPN, &identity).unwrap();
    let driver = Driver::listen_quic("127.0.0.1:0", config, Probe::new(Messages)).await.unwrap();
    (driver, identity.fingerprint().0)
}

#[tokio::test]
async fn one_dial_after_another_comes_from_the_listeners_address() {
    let (mut caller, own) = caller().await;
    for _ in 0..2 {
        let (mut server, fingerprint) = server().await;
        caller.node_mut().dial(server.local_addr().unwrap(), Some(fingerprint));
        let seen = loop {
            tokio::select! {
                seen = next(&mut server) => break seen,
                opened = next(&mut caller) => assert!(opened.is_ok(), "{opened:?}"),
            }
        };
        assert!(matches!(seen, Seen::Opened(_, from) if from == own), "{seen:?}");
        caller.node_mut().requests.push_back(Request::Close(Caller::DIALLER));
    }
}

#[tokio::test]
async fn a_dial_needs_the_right_fingerprint_and_a_listener() {
    let ((mut caller, _), (mut server, right)) = (caller().await, server().await);
    let address = server.local_addr().unwrap();
    tokio::spawn(async move { while server.next_event().await.is_some() {} });
    for wrong in [None, Some([1; 32])] {
        caller.node_mut().dial(address, wrong);
        assert_eq!(next(&mut caller).await, Err(CloseCause::Untrusted));
    }
    caller.node_mut().dial(address, Some(right));
    assert_eq!(next(&mut caller).await, Ok(address));
    caller.node_mut().requests.push_back(Request::Close(Caller::LISTENER));
    caller.node_mut().dial(address, Some(right));
    assert_eq!(next(&mut caller).await, Err(CloseCause::AddressUnavailable));
}

#[tokio::test]
async fn a_punch_is_one_byte_from_the_listeners_address() {
    let (mut caller, own) = caller().await;
    let other = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let punch = Request::Punch(Caller::LISTENER, other.local_addr().unwrap());
    caller.node_mut().requests.push_back(punch);
    caller.flush();
    assert_eq!(timeout(PATIENCE, other.recv_from(&mut [0; 8])).await.unwrap().unwrap(), (1, own));
}
