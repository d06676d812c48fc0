use std::net::SocketAddr;
use std::time::{Duration, Instant};

use tickwire_core::Transport::Messages;
use tickwire_core::{Action, CloseCause, Delivery, Peer, Solo};
use tickwire_net::quic::{ClientConfig, Fingerprint, Identity, ServerConfig};
use tickwire_net::{Driver, Polled};

use crate::relay::relay;
use crate::toys::{Probe, Seen};
use crate::{PATIENCE, next};

const ALPN: &str = "toy/1";
const UNRELIABLE: Action = Action::Send(Delivery::Unreliable);

type End = Driver<Solo<Probe>>;
type PolledEnd = Polled<Solo<Probe>>;

async fn server(machine: Probe) -> (End, ClientConfig) {
    let identity = Identity::self_signed().unwrap();
    let config = ServerConfig::new(ALPN, &identity).unwrap().max_message_len(200_000);
    let server = Driver::listen_quic("127.0.0.1:0", config, machine).await.unwrap();
    (server, ClientConfig::pinned(ALPN, identity.fingerprint()).unwrap())
}

async fn client(address: SocketAddr, config: ClientConfig) -> End {
    Driver::connect_quic(address, config, Probe::new(Messages)).await.unwrap()
}

fn run_on(mut end: End) {
    tokio::spawn(async move { while end.next_event().await.is_some() {} });
}

/// Both ends, each with its name for the other, once the client has spoken.
async fn pair(loss_percent: u64, bytes_per_second: u32) -> [(End, Peer); 2] {
    let (mut server, config) = server(Probe::new(Messages)).await;
    let address = relay(server.local_addr().unwrap(), loss_percent, bytes_per_second).await;
    let mut client = client(address, config).await;
    let mut peer = None;
    loop {
        tokio::select! {
            seen = next(&mut client) => if let Seen::Opened(opened, _) = seen {
                client.node_mut().send(*peer.insert(opened), b"hello");
            },
            seen = next(&mut server) => if let Seen::Data(from, ..) = seen {
                return [(server, from), (client, peer.unwrap())];
            },
        }
    }
}

/// The sizes of the messages that arrive, and why the connection then ends.
async fn until_closed(end: &mut End) -> (Vec<usize>, CloseCause) {
    let mut sizes = Vec::new();
    loop {
        match next(end).await {
            Seen::Data(_, bytes, _) => sizes.push(bytes.len()),
            Seen::Closed(_, cause) => return (sizes, cause),
            _ => {}
        }
    }
}

#[tokio::test]
async fn reliable_messages_arrive_whole_and_in_order_before_the_close() {
    let [(mut server, peer), (mut client, _)] = pair(5, u32::MAX).await;
    let sizes = [0, 1, 1300, 0, 100_000, 7];
    sizes.iter().for_each(|&size| server.node_mut().send(peer, &vec![1; size]));
    server.node_mut().queue(peer, Action::Close, &[]);
    // The toy machine holds back the rest while it is blocked.
    run_on(server);
    assert_eq!(until_closed(&mut client).await, (sizes.to_vec(), CloseCause::Finished));
}

#[tokio::test]
async fn a_burst_of_datagrams_is_paced_and_not_dropped() {
    let [(mut server, peer), (mut client, _)] = pair(0, u32::MAX).await;
    (0..60).for_each(|number| server.node_mut().queue(peer, UNRELIABLE, &[number; 1000]));
    assert_eq!(next(&mut server).await, Seen::Blocked(peer));
    run_on(server);
    for _ in 0..60 {
        assert!(matches!(next(&mut client).await, Seen::Data(_, bytes, _) if bytes.len() == 1000));
    }
}

#[tokio::test]
async fn a_client_refuses_the_wrong_fingerprint_root_or_protocol() {
    let identity = Identity::self_signed().unwrap();
    let config = ServerConfig::new(ALPN, &identity).unwrap();
    let server = Driver::listen_quic("127.0.0.1:0", config, Probe::new(Messages)).await.unwrap();
    let address = server.local_addr().unwrap();
    run_on(server);
    let mut cases = vec![
        (ClientConfig::pinned(ALPN, Fingerprint([0; 32])).unwrap(), CloseCause::Untrusted),
        (
            ClientConfig::pinned("other/1", identity.fingerprint()).unwrap(),
            CloseCause::WrongProtocol,
        ),
    ];
    // A machine may have no roots at all.
    cases.extend(
        ClientConfig::system_roots(ALPN, "localhost").map(|config| (config, CloseCause::Untrusted)),
    );
    for (config, expected) in cases {
        assert_eq!(until_closed(&mut client(address, config).await).await, (vec![], expected));
    }
}

#[tokio::test]
async fn a_message_over_the_limit_ends_the_connection() {
    for delivery in [Delivery::Reliable, Delivery::Unreliable] {
        let [(mut server, _), (mut client, peer)] = pair(0, u32::MAX).await;
        client.node_mut().queue(peer, Action::Send(delivery), &vec![0; 200_001]);
        run_on(client);
        assert_eq!(until_closed(&mut server).await, (vec![], CloseCause::TooLarge));
    }
}

#[tokio::test]
async fn an_abort_is_a_reset() {
    let [(mut server, peer), (mut client, _)] = pair(0, u32::MAX).await;
    server.node_mut().queue(peer, Action::Abort, &[]);
    server.flush();
    assert_eq!(until_closed(&mut client).await, (vec![], CloseCause::Reset));
}

/// Sends a numbered 64 KB snapshot every 20 ms, and gives the numbers of the first `count` to arrive.
async fn snapshots(loss_percent: u64, bytes_per_second: u32, count: usize) -> Vec<u32> {
    let [(mut server, peer), (mut client, _)] = pair(loss_percent, bytes_per_second).await;
    let (mut ticks, mut tick, mut arrived) =
        (tokio::time::interval(Duration::from_millis(20)), 0u32, Vec::new());
    let start = Instant::now();
    while arrived.len() < count {
        assert!(start.elapsed() < PATIENCE, "only {arrived:?} arrived");
        tokio::select! {
            _ = ticks.tick() => {
                tick += 1;
                server.node_mut().queue(peer, UNRELIABLE, &tick.to_be_bytes().repeat(16_000));
            }
            _ = next(&mut server) => {}
            Seen::Data(_, bytes, _) = next(&mut client) => {
                assert!(bytes == bytes[..4].repeat(16_000));
                arrived.push(u32::from_be_bytes(bytes[..4].try_into().unwrap()));
            }
        }
    }
    arrived
}

#[tokio::test]
async fn large_snapshots_keep_arriving_at_five_percent_loss() {
    assert_eq!(snapshots(5, u32::MAX, 30).await.len(), 30);
}

#[tokio::test]
async fn stale_snapshots_do_not_queue_behind_a_slow_link() {
    // One snapshot takes 16 ticks to cross, so a queue would deliver 1, 2, 3 and so on.
    let arrived = snapshots(0, 200_000, 6).await;
    // They can finish out of order.
    assert!(arrived.iter().any(|&tick| tick > 30), "{arrived:?}");
}

#[test]
fn a_game_loop_runs_both_ends_over_quic() {
    let mut reach = None;
    let mut server = Polled::new(async {
        let (driver, config) = server(Probe::echoing(Messages)).await;
        reach = driver.local_addr().map(|address| (address, config));
        Ok(driver)
    })
    .unwrap();
    let (address, config) = reach.unwrap();
    let mut client =
        Polled::new(Driver::connect_quic(address, config, Probe::new(Messages))).unwrap();
    let (mut echo, start) = (None, Instant::now());
    while echo.is_none() && start.elapsed() < PATIENCE {
        server.poll(|_, _| {});
        client.poll(|driver, seen| match seen {
            Seen::Opened(peer, _) => driver.node_mut().send(peer, b"hello"),
            Seen::Data(_, bytes, _) => echo = Some(bytes),
            _ => {}
        });
    }
    assert_eq!(echo.unwrap(), "hello");
}

#[tokio::test]
async fn mistakes_in_setting_up_are_named() {
    let error = Driver::listen("127.0.0.1:0", Probe::new(Messages)).await.unwrap_err();
    assert!(error.to_string().contains("listen_quic"));
    let error = Identity::from_pem(b"", b"").unwrap_err();
    assert_eq!(error.to_string(), "found no unencrypted PEM private key");
    assert_eq!(["AB"; 32].join(":").parse(), Ok(Fingerprint([0xab; 32])));
    assert!("ab".parse::<Fingerprint>().is_err());
}

/// A polled server, and this many polled clients with the server's name for each.
fn polled_game(count: usize) -> (PolledEnd, Vec<PolledEnd>, Vec<Peer>) {
    let identity = Identity::self_signed().unwrap();
    let config = ServerConfig::new(ALPN, &identity).unwrap();
    let mut server =
        Polled::new(Driver::listen_quic("127.0.0.1:0", config, Probe::new(Messages))).unwrap();
    let address = server.driver().local_addr().unwrap();
    let config = ClientConfig::pinned(ALPN, identity.fingerprint()).unwrap();
    let (mut clients, mut peers, start) = (Vec::new(), Vec::new(), Instant::now());
    for _ in 0..count {
        let mut client =
            Polled::new(Driver::connect_quic(address, config.clone(), Probe::new(Messages)))
                .unwrap();
        while peers.len() == clients.len() {
            assert!(start.elapsed() < PATIENCE);
            client.poll(|_, _| {});
            server.poll(|_, seen| {
                if let Seen::Opened(peer, _) = seen {
                    peers.push(peer);
                }
            });
        }
        clients.push(client);
    }
    (server, clients, peers)
}

/// Polls only the client, so all that it gets has left the server already.
fn expect_messages(client: &mut PolledEnd, mut count: usize) {
    let start = Instant::now();
    while count > 0 {
        assert!(start.elapsed() < PATIENCE / 4, "{count} did not come");
        client.poll(|_, seen| count -= usize::from(matches!(seen, Seen::Data(..))));
    }
}

#[test]
fn one_flush_sends_a_whole_tick_of_state() {
    let (mut server, mut clients, peers) = polled_game(1);
    // Credit for a burst builds up in a tenth of a second.
    std::thread::sleep(Duration::from_millis(100));
    (0..20).for_each(|_| server.node_mut().queue(peers[0], UNRELIABLE, &[1; 1100]));
    server.flush();
    expect_messages(&mut clients[0], 20);
}

#[test]
fn one_flush_serves_every_connection() {
    let (mut server, mut clients, peers) = polled_game(100);
    peers.iter().for_each(|&peer| server.node_mut().queue(peer, UNRELIABLE, b"tick"));
    server.flush();
    clients.iter_mut().for_each(|client| expect_messages(client, 1));
}

#[tokio::test]
async fn dropping_a_driver_tells_its_peer() {
    let [(server, _), (mut client, _)] = pair(0, u32::MAX).await;
    drop(server);
    assert_eq!(until_closed(&mut client).await, (vec![], CloseCause::Finished));
}

/// Only Linux answers on all of 127.0.0.0/8.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_server_on_every_address_answers_from_the_one_that_was_dialled() {
    for any in
        ["0.0.0.0:0", "[::]:0"].into_iter().filter(|any| std::net::UdpSocket::bind(any).is_ok())
    {
        let identity = Identity::self_signed().unwrap();
        let config = ServerConfig::new(ALPN, &identity).unwrap();
        let mut server = Driver::listen_quic(any, config, Probe::new(Messages)).await.unwrap();
        let address = ([127, 0, 0, 2], server.local_addr().unwrap().port()).into();
        let mut client =
            client(address, ClientConfig::pinned(ALPN, identity.fingerprint()).unwrap()).await;
        let peer = loop {
            tokio::select! {
                _ = next(&mut client) => {}
                Seen::Opened(peer, _) = next(&mut server) => break peer,
            }
        };
        // They leave in one batch, and nothing sends them again.
        (0..8).for_each(|_| server.node_mut().queue(peer, UNRELIABLE, &[1; 1000]));
        server.flush();
        for _ in 0..8 {
            assert!(matches!(next(&mut client).await, Seen::Data(..)));
        }
    }
}

#[tokio::test]
async fn a_peer_whose_port_has_closed_does_not_end_the_server() {
    let (mut server, config) = server(Probe::new(Messages)).await;
    let address = server.local_addr().unwrap();
    // A socket that sends a client's first packet and vanishes, so the answers draw ICMP errors.
    let vanishing = tokio::net::UdpSocket::bind("127.0.0.1:0").await.unwrap();
    run_on(client(vanishing.local_addr().unwrap(), config.clone()).await);
    let mut packet = [0; 2048];
    let size = vanishing.recv(&mut packet).await.unwrap();
    vanishing.send_to(&packet[..size], address).await.unwrap();
    drop(vanishing);
    assert!(tokio::time::timeout(Duration::from_millis(400), server.next_event()).await.is_err());

    run_on(client(address, config).await);
    assert!(matches!(next(&mut server).await, Seen::Opened(..)));
}
