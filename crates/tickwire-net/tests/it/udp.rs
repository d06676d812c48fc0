use tickwire_core::Peer;
use tickwire_core::Transport::Datagrams;
use tickwire_net::Driver;
use tokio::net::UdpSocket;

use crate::toys::{Probe, Seen};
use crate::{echo_server, loopbacks, next};

#[tokio::test]
async fn datagrams_of_every_size_come_back_by_either_family_or_by_name() {
    for (address, host) in loopbacks() {
        let port = echo_server(Datagrams, address).await.unwrap();
        let mut client = Driver::connect((host, port), Probe::new(Datagrams)).await.unwrap();
        let server = Peer::from(client.remote_addr().unwrap());
        for size in [0, 1, 1200, 8001] {
            client.node_mut().send(server, &vec![7; size]);
            let Seen::Data(from, bytes, _) = next(&mut client).await else { panic!("no data") };
            assert_eq!((from, bytes.len()), (server, size));
        }
    }
}

#[tokio::test]
async fn a_vanished_peer_and_an_impossible_send_do_not_end_the_server() {
    let mut server = Driver::listen("127.0.0.1:0", Probe::new(Datagrams)).await.unwrap();
    let vanished = UdpSocket::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap();
    let client = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    server.node_mut().send(vanished.into(), b"draws an ICMP error");
    server.node_mut().send(client.local_addr().unwrap().into(), &vec![0; 70_000]);
    server.flush();

    client.send_to(b"hello", server.local_addr().unwrap()).await.unwrap();
    let Seen::Data(peer, ..) = next(&mut server).await else { panic!("no data") };
    server.node_mut().send(peer, b"goodbye");
    server.close().await.unwrap();
    assert_eq!(client.recv(&mut [0; 16]).await.unwrap(), 7);
}

/// Only Linux gives loopback a broadcast address.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_client_can_broadcast() {
    let listener = UdpSocket::bind("127.255.255.255:0").await.unwrap();
    let everyone = listener.local_addr().unwrap();
    let mut client = Driver::connect(everyone, Probe::new(Datagrams)).await.unwrap();
    client.node_mut().send(everyone.into(), b"anyone?");
    client.flush();
    assert_eq!(
        tokio::time::timeout(crate::PATIENCE, listener.recv(&mut [0; 16])).await.unwrap().unwrap(),
        7
    );
}
