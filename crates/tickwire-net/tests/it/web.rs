//! The TCP port for browsers, against WebSocket frames that are written by hand.

use std::net::SocketAddr;
use std::time::Duration;

use tickwire_core::Transport::Messages;
use tickwire_core::{Action, CloseCause, Delivery, Peer, Solo};
use tickwire_net::Driver;
use tickwire_net::quic::{Identity, ServerConfig};
use tickwire_net::web::WebConfig;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::next;
use crate::toys::{Probe, Seen};

const BINARY: u8 = 0x82;
const UPGRADE: &str = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
                       Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";

type Server = Driver<Solo<Probe>>;

async fn server(config: WebConfig) -> (Server, SocketAddr) {
    let quic = ServerConfig::new("toy/1", &Identity::self_signed().unwrap()).unwrap();
    let quic = quic.max_message_len(100);
    let mut server =
        Driver::listen_quic("127.0.0.1:0", quic, Probe::echoing(Messages)).await.unwrap();
    let address = server.listen_web("127.0.0.1:0".parse().unwrap(), config).unwrap();
    (server, address)
}

/// Runs the server, whose events are dropped, until `task` is done.
async fn beside<T>(server: &mut Server, task: impl Future<Output = T>) -> T {
    tokio::select! {
        outcome = task => outcome,
        () = async { loop { next(server).await; } } => unreachable!(),
    }
}

/// The head of the response, and the connection.
async fn request(address: SocketAddr, path: &str, headers: &str) -> (String, TcpStream) {
    let mut stream = TcpStream::connect(address).await.unwrap();
    let request = format!("GET {path} HTTP/1.1\r\nHost: {address}\r\n{headers}\r\n");
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(stream.read_u8().await.unwrap().into());
    }
    (head, stream)
}

async fn get(address: SocketAddr, path: &str, headers: &str) -> (u16, String) {
    let ((head, mut stream), mut body) = (request(address, path, headers).await, String::new());
    stream.read_to_string(&mut body).await.unwrap();
    (head[9..12].parse().unwrap(), body)
}

async fn join(server: &mut Server, address: SocketAddr) -> (Peer, TcpStream) {
    let ((head, stream), seen) = tokio::join!(request(address, "/toy/1", UPGRADE), next(server));
    assert!(head.starts_with("HTTP/1.1 101"), "{head}");
    let Seen::Opened(peer, _) = seen else { panic!("{seen:?}") };
    (peer, stream)
}

/// A short frame, whose mask is zeros.
fn frame(first: u8, payload: &[u8]) -> Vec<u8> {
    [&[first, 0x80 | payload.len() as u8, 0, 0, 0, 0], payload].concat()
}

async fn read_frame(stream: &mut TcpStream) -> (u8, Vec<u8>) {
    let first = stream.read_u8().await.unwrap();
    let len = match stream.read_u8().await.unwrap() {
        126 => stream.read_u16().await.unwrap(),
        len => len.into(),
    };
    let mut payload = vec![0; len.into()];
    stream.read_exact(&mut payload).await.unwrap();
    (first, payload)
}

async fn assert_echoes(server: &mut Server, stream: &mut TcpStream) {
    stream.write_all(&frame(BINARY, b"hello")).await.unwrap();
    assert_eq!(beside(server, read_frame(stream)).await, (BINARY, b"hello".into()));
}

async fn next_close(server: &mut Server) -> (Peer, CloseCause) {
    loop {
        if let Seen::Closed(peer, cause) = next(server).await {
            return (peer, cause);
        }
    }
}

#[tokio::test]
async fn the_port_serves_its_files_and_says_where_the_game_is() {
    let (mut server, address) = server(WebConfig::default().file("/", "text/html", "<p>")).await;
    let port = server.local_addr().unwrap().port();
    beside(&mut server, async {
        assert_eq!(get(address, "/?name=Ada", "").await, (200, "<p>".into()));
        assert_eq!(get(address, "/../Cargo.toml", "").await.0, 404);
        assert_eq!(get(address, "/other/1", UPGRADE).await.0, 404);
        assert_eq!(get(address, "/toy/1", "").await.0, 400);
        let directions = get(address, "/tickwire.json", "").await.1;
        let directions: serde_json::Value = serde_json::from_str(&directions).unwrap();
        assert!(directions["protocol"] == "toy/1" && directions["port"] == port);
        assert_eq!(directions["fingerprints"].as_array().unwrap().len(), 2);
    })
    .await;
}

#[tokio::test]
async fn a_foreign_origin_is_refused() {
    let config = WebConfig::default().allow_origin("https://friend.example").unwrap();
    let (mut server, address) = server(config).await;
    let own = format!("http://{address}");
    for (origin, status) in
        [("https://evil.example", "403"), ("https://friend.example", "101"), (&own, "101")]
    {
        let headers = format!("{UPGRADE}Origin: {origin}\r\n");
        let (head, _) = beside(&mut server, request(address, "/toy/1", &headers)).await;
        assert_eq!(&head[9..12], status, "{origin}");
    }
}

#[tokio::test]
async fn plain_http_to_a_port_with_tls_is_told_so() {
    let (mut server, address) = server(WebConfig::default().https(true)).await;
    let (status, body) = beside(&mut server, get(address, "/toy/1", UPGRADE)).await;
    assert!(status == 400 && body.contains("https://"), "{status} {body}");
}

#[tokio::test]
async fn a_bad_frame_ends_its_sender_alone() {
    let (mut server, address) = server(WebConfig::default()).await;
    let (_, mut bystander) = join(&mut server, address).await;
    let endless = [&[BINARY, 0xff, 0x7f][..], &[0xff; 7], &[0; 4]].concat();
    let in_pieces = [frame(0x02, &[0; 60]), frame(0x80, &[0; 60])].concat();
    for (bytes, cause, code) in [
        (frame(BINARY, &[0; 101]), CloseCause::TooLarge, 1009_u16),
        (endless, CloseCause::TooLarge, 1009),
        (in_pieces, CloseCause::TooLarge, 1009),
        (frame(0x81, b"text"), CloseCause::WrongProtocol, 1003),
        (vec![BINARY, 1, 0], CloseCause::Other, 1002),
        (frame(0x88, &1000_u16.to_be_bytes()), CloseCause::Finished, 1000),
    ] {
        let (peer, mut stream) = join(&mut server, address).await;
        stream.write_all(&bytes).await.unwrap();
        assert_eq!(next_close(&mut server).await, (peer, cause));
        let close = beside(&mut server, read_frame(&mut stream)).await;
        assert_eq!(close, (0x88, code.to_be_bytes().into()));
        assert_echoes(&mut server, &mut bystander).await;
    }
}

#[tokio::test]
async fn a_slow_reader_blocks_its_machine_and_is_dropped_in_the_end() {
    let (mut server, address) = server(WebConfig::default()).await;
    server.set_stall_timeout(Duration::from_millis(300));
    let (_, mut bystander) = join(&mut server, address).await;
    let (peer, _never_read) = join(&mut server, address).await;
    for _ in 0..1000 {
        server.node_mut().send(peer, &[0; 20_000]);
    }
    assert_eq!(next(&mut server).await, Seen::Blocked(peer));
    assert_eq!(next_close(&mut server).await, (peer, CloseCause::TimedOut));
    assert_echoes(&mut server, &mut bystander).await;
}

#[tokio::test]
async fn all_that_was_sent_arrives_in_order_before_the_close() {
    let (mut server, address) = server(WebConfig::default()).await;
    let (peer, mut stream) = join(&mut server, address).await;
    server.node_mut().queue(peer, Action::Send(Delivery::Unreliable), b"");
    for number in 0..100 {
        server.node_mut().send(peer, &[number; 20_000]);
    }
    server.node_mut().queue(peer, Action::Close, &[]);
    beside(&mut server, async {
        assert_eq!(read_frame(&mut stream).await, (BINARY, vec![]));
        for number in 0..100 {
            assert!(read_frame(&mut stream).await == (BINARY, vec![number; 20_000]));
        }
        assert_eq!(read_frame(&mut stream).await, (0x88, 1000_u16.to_be_bytes().into()));
    })
    .await;
}
