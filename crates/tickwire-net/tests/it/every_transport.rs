//! What must hold on TCP, UDP and QUIC alike.

use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use tickwire_core::Transport::{Datagrams, Messages, Stream};
use tickwire_core::{Action, CloseCause, Peer, Solo, Transport};
use tickwire_net::{Driver, quic};
use tokio::time::timeout;

use crate::next;
use crate::toys::{Probe, Seen};

const ALPN: &str = "toy/1";

type End = Driver<Solo<Probe>>;

fn identity() -> quic::Identity {
    quic::Identity::from_seed([1; 32]).unwrap()
}

fn trust() -> quic::ClientConfig {
    quic::ClientConfig::pinned(ALPN, identity().fingerprint()).unwrap()
}

async fn listen(transport: Transport, address: &str) -> End {
    let config = quic::ServerConfig::new(ALPN, &identity()).unwrap();
    Driver::listen_quic(address, config, Probe::new(transport)).await.unwrap()
}

/// A client that `server` has heard from, its name for the server, and the server's for it.
async fn join(
    server: &mut End,
    transport: Transport,
    addresses: &[SocketAddr],
) -> (End, Peer, Peer) {
    let mut client = Driver::connect_quic(addresses, trust(), Probe::new(transport)).await.unwrap();
    let mut peer = Peer::from(addresses[0]);
    if transport == Datagrams {
        client.node_mut().send(peer, b"hello");
    }
    loop {
        tokio::select! {
            seen = next(&mut client) => {
                let Seen::Opened(opened, _) = seen else { panic!("{transport:?}: {seen:?}") };
                peer = opened;
                client.node_mut().send(peer, b"hello");
            }
            seen = next(server) => if let Seen::Data(from, ..) = seen {
                return (client, peer, from);
            },
        }
    }
}

fn has_ipv6() -> bool {
    UdpSocket::bind("[::1]:0").is_ok()
}

#[tokio::test]
async fn what_arrived_during_a_stall_is_read_before_the_timer_fires() {
    for transport in [Stream, Datagrams, Messages] {
        let mut server = listen(transport, "127.0.0.1:0").await;
        let (address, mut clients) = (server.local_addr().unwrap(), Vec::new());
        for _ in 0..20 {
            clients.push(join(&mut server, transport, &[address]).await);
        }
        server.node_mut().alarm = Some(server.now() + Duration::from_millis(300));
        assert!(timeout(Duration::ZERO, server.next_event()).await.is_err());
        // The runtime has noticed the deadline, and not the packets, as after a SIGSTOP.
        tokio::time::sleep(Duration::from_millis(450)).await;
        for (client, peer, _) in &mut clients {
            client.node_mut().send(*peer, b"still here");
            client.flush();
        }
        std::thread::sleep(Duration::from_millis(50));
        for _ in &clients {
            assert!(matches!(next(&mut server).await, Seen::Data(..)), "{transport:?}");
        }
        assert!(matches!(next(&mut server).await, Seen::Alarm(_)));
    }
}

#[tokio::test]
async fn an_address_that_is_silent_does_not_hold_up_the_next() {
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    for transport in [Stream, Messages] {
        let mut server =
            listen(transport, if has_ipv6() { "[::1]:0" } else { "127.0.0.1:0" }).await;
        let addresses = [silent.local_addr().unwrap(), server.local_addr().unwrap()];
        // One after the other, the silent one would take ten seconds.
        timeout(Duration::from_secs(8), join(&mut server, transport, &addresses)).await.unwrap();
        if transport == Messages {
            tokio::spawn(async move { while server.next_event().await.is_some() {} });
            assert_eq!(quic::first_to_answer(&addresses[..], trust()).await.unwrap(), addresses[1]);
        }
    }
}

#[tokio::test]
async fn a_server_on_the_ipv6_wildcard_serves_both_families() {
    for transport in [Stream, Datagrams, Messages].into_iter().filter(|_| has_ipv6()) {
        let mut server = listen(transport, "[::]:0").await;
        let port = server.local_addr().unwrap().port();
        for ip in ["127.0.0.1", "::1"] {
            let address = SocketAddr::new(ip.parse().unwrap(), port);
            let (mut client, _, peer) = join(&mut server, transport, &[address]).await;
            server.node_mut().send(peer, b"welcome");
            server.flush();
            assert!(matches!(next(&mut client).await, Seen::Data(..)), "{transport:?} from {ip}");
        }
    }
}

#[tokio::test]
async fn one_call_stops_a_server_after_its_goodbye_and_loses_no_event() {
    for transport in [Stream, Messages] {
        let mut server = listen(transport, "127.0.0.1:0").await;
        let address = server.local_addr().unwrap();
        let (mut client, _, peer) = join(&mut server, transport, &[address]).await;
        // The goodbye is long enough to block, so the close behind it waits in the machine.
        let stop = |machine: &mut Probe, _| {
            (0..4).for_each(|_| machine.send(peer, &[1; 100_000]));
            machine.queue(peer, Action::Close, &[]);
        };
        let (mut events, mut received) = (Vec::new(), 0);
        let hear = async {
            loop {
                match next(&mut client).await {
                    Seen::Data(_, bytes, _) => received += bytes.len(),
                    Seen::Closed(_, cause) => return (cause, client.close().await),
                    _ => {}
                }
            }
        };
        let (stopped, (cause, _)) =
            tokio::join!(server.shut_down(stop, |_, seen| events.push(seen)), hear);
        stopped.unwrap();
        assert_eq!((received, cause), (400_000, CloseCause::Finished));
        assert_eq!(events[..2], [Seen::Blocked(peer), Seen::Writable(peer)]);
    }
}
