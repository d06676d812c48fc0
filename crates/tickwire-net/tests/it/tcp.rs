use std::net::SocketAddr;
use std::time::Duration;

use tickwire_core::Transport::{Datagrams, Stream};
use tickwire_core::{Action, CloseCause, Peer, Solo};
use tickwire_net::Driver;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream, UdpSocket};

use crate::toys::{Funnel, Probe, Seen};
use crate::{echo_server, loopbacks, next};

type Server = Driver<Solo<Probe>>;

async fn server() -> Server {
    Driver::listen("127.0.0.1:0", Probe::new(Stream)).await.unwrap()
}

/// A plain client with a small receive buffer, and its name on the server.
async fn join(server: &mut Server) -> (TcpStream, Peer) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(65_536).unwrap();
    let stream = socket.connect(server.local_addr().unwrap()).await.unwrap();
    let Seen::Opened(peer, address) = next(server).await else { panic!("not opened") };
    assert_eq!(address, stream.local_addr().unwrap());
    (stream, peer)
}

fn pattern(size: usize) -> Vec<u8> {
    (0..size).map(|at| (at % 251) as u8).collect()
}

#[tokio::test]
async fn a_client_reaches_a_server_by_either_family_or_by_name() {
    for (address, host) in loopbacks() {
        let port = echo_server(Stream, address).await.unwrap();
        let mut client = Driver::connect((host, port), Probe::new(Stream)).await.unwrap();
        let Seen::Opened(peer, _) = next(&mut client).await else { panic!("not opened") };
        client.node_mut().send(peer, b"hello");
        assert!(matches!(next(&mut client).await, Seen::Data(_, bytes, _) if bytes == "hello"));
        client.node_mut().queue(peer, Action::Close, &[]);
        assert_eq!(client.next_event().await, None);
    }
}

#[tokio::test]
async fn a_refused_dial_is_an_input_and_a_taken_port_an_error() {
    let bound_but_deaf = TcpSocket::new_v4().unwrap();
    bound_but_deaf.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = bound_but_deaf.local_addr().unwrap();
    let mut client = Driver::connect(address, Probe::new(Stream)).await.unwrap();
    assert!(matches!(next(&mut client).await, Seen::Closed(_, CloseCause::Refused)));
    assert_eq!(client.next_event().await, None);

    let first = server().await;
    let second = Driver::listen(first.local_addr().unwrap(), Probe::new(Stream)).await;
    assert_eq!(second.unwrap_err().kind(), std::io::ErrorKind::AddrInUse);
}

#[tokio::test]
async fn a_timer_fires_no_earlier_than_its_deadline_each_time_it_is_set() {
    let mut server = server().await;
    for _ in 0..3 {
        let deadline = server.now() + Duration::from_millis(10);
        server.node_mut().alarm = Some(deadline);
        assert!(matches!(next(&mut server).await, Seen::Alarm(at) if at >= deadline));
    }
}

#[tokio::test]
async fn a_slow_reader_is_paced_and_gets_every_byte_before_the_close() {
    let mut server = server().await;
    let (mut client, peer) = join(&mut server).await;
    let sent = pattern(3_000_000);
    sent.chunks(9_999).for_each(|chunk| server.node_mut().send(peer, chunk));
    assert_eq!(next(&mut server).await, Seen::Blocked(peer));
    server.node_mut().queue(peer, Action::Close, &[]);
    tokio::spawn(async move { while server.next_event().await.is_some() {} });
    let mut received = Vec::new();
    client.read_to_end(&mut received).await.unwrap();
    assert!(received == sent);
}

#[tokio::test]
async fn a_reader_who_stops_is_dropped_while_another_is_served() {
    let mut server = server().await;
    server.set_stall_timeout(Duration::from_millis(500));
    let (_stopped, stopped_peer) = join(&mut server).await;
    let (mut good, good_peer) = join(&mut server).await;
    (0..400).for_each(|_| server.node_mut().send(stopped_peer, &[0; 50_000]));
    server.node_mut().send(good_peer, b"ping");
    tokio::spawn(async move {
        good.read_exact(&mut [0; 4]).await.unwrap();
        good.write_all(b"pong").await.unwrap();
        std::future::pending::<()>().await;
    });
    let mut outcomes = Vec::new();
    while outcomes.len() < 2 {
        match next(&mut server).await {
            Seen::Data(peer, ..) => outcomes.push((peer, None)),
            Seen::Closed(peer, cause) => outcomes.push((peer, Some(cause))),
            _ => {}
        }
    }
    assert_eq!(outcomes, [(good_peer, None), (stopped_peer, Some(CloseCause::TimedOut))]);
}

#[tokio::test]
async fn a_goodbye_reaches_a_peer_whose_bytes_were_never_read() {
    let mut server = server().await;
    let (mut client, peer) = join(&mut server).await;
    client.write_all(&[0; 10_000]).await.unwrap();
    server.node_mut().send(peer, b"goodbye");
    let closing = tokio::spawn(server.close());
    let mut received = Vec::new();
    client.read_to_end(&mut received).await.unwrap();
    assert_eq!(received, b"goodbye");
    // The server only half-closed: a reset would fail this.
    client.write_all(b"more").await.unwrap();
    assert!(client.take_error().unwrap().is_none());
    closing.await.unwrap().unwrap();
}

#[tokio::test]
async fn a_peer_who_half_closes_still_gets_its_answer() {
    let port = echo_server(Stream, "127.0.0.1:0").await.unwrap();
    let mut client = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
    client.write_all(b"last words").await.unwrap();
    client.shutdown().await.unwrap();
    let mut received = String::new();
    client.read_to_string(&mut received).await.unwrap();
    assert_eq!(received, "last words");
}

#[tokio::test]
async fn an_abort_resets_the_connection() {
    let mut server = server().await;
    let (mut client, peer) = join(&mut server).await;
    server.node_mut().queue(peer, Action::Abort, &[]);
    server.flush();
    assert_eq!(
        client.read(&mut [0]).await.unwrap_err().kind(),
        std::io::ErrorKind::ConnectionReset
    );
}

#[tokio::test]
async fn a_node_listens_on_two_endpoints_and_dials_a_third() {
    let mut upstream = server().await;
    let local = SocketAddr::from(([127, 0, 0, 1], 0));
    let mut funnel = Driver::new(Funnel::new(local, upstream.local_addr().unwrap()));
    let (Funnel::STREAM, Ok(stream)) = next(&mut funnel).await else { panic!("not bound") };
    let (Funnel::DATAGRAMS, Ok(datagrams)) = next(&mut funnel).await else { panic!("not bound") };
    TcpStream::connect(stream).await.unwrap().write_all(b"s").await.unwrap();
    UdpSocket::bind(local).await.unwrap().send_to(b"d", datagrams).await.unwrap();

    let mut heard = Vec::new();
    loop {
        tokio::select! {
            _ = funnel.next_event() => {}
            seen = next(&mut upstream) => match seen {
                Seen::Data(_, bytes, _) => heard.extend(bytes),
                Seen::Closed(_, cause) => break assert_eq!(cause, CloseCause::Finished),
                _ => {}
            },
        }
        if heard.len() == 2 {
            funnel.node_mut().close(Funnel::DATAGRAMS);
            funnel.node_mut().close(Funnel::UPSTREAM);
        }
    }
    heard.sort_unstable();
    assert_eq!(heard, b"ds");
    Driver::listen(datagrams, Probe::new(Datagrams)).await.expect("the port is free again");
}

/// Lowers the process's limit, so it runs in a process of its own.
#[cfg(unix)]
#[tokio::test]
#[ignore = "the fresh process of the test below"]
async fn accept_with_a_full_file_table() {
    let mut server = server().await;
    let _waiting = std::net::TcpStream::connect(server.local_addr().unwrap()).unwrap();
    rlimit::Resource::NOFILE.set(64, 64).unwrap();
    let files: Vec<_> = std::iter::from_fn(|| std::fs::File::open("/dev/null").ok()).collect();
    server.node_mut().alarm = Some(server.now() + Duration::from_millis(200));
    assert!(matches!(next(&mut server).await, Seen::Alarm(_)));
    drop(files);
    assert!(matches!(next(&mut server).await, Seen::Opened(..)));
}

#[cfg(unix)]
#[test]
fn a_full_file_table_only_delays_a_connection() {
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["tcp::accept_with_a_full_file_table", "--ignored"])
        .output()
        .unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(report.contains("ok. 1 passed"), "{report}");
}
