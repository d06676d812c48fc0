//! A scene server on one blocking UDP socket, with no runtime and no driver.
//!
//! Each player who joins gets an entity, moves it, and sees the others'.
//! Run it as `cargo run -p tickwire-quic --example blocking_server [ADDR]`.

use std::error::Error;
use std::io;
use std::net::UdpSocket;

use scene_sync::{ALPN, Kind, Schema, Server, ServerEvent, Spawn};
use tickwire_core::bytes::BytesMut;
use tickwire_core::{Input, Instant, Machine};
use tickwire_quic::{Identity, Quic, ServerConfig};

#[derive(Kind)]
struct Player {
    #[scene(stream, owner)]
    position: [f32; 2],
}

fn main() -> Result<(), Box<dyn Error>> {
    let socket = UdpSocket::bind(std::env::args().nth(1).as_deref().unwrap_or("127.0.0.1:7440"))?;
    let identity = Identity::self_signed()?;
    println!("fingerprint {}\nlistening on {}", identity.fingerprint(), socket.local_addr()?);
    serve(&socket, &identity)
}

fn serve(socket: &UdpSocket, identity: &Identity) -> Result<(), Box<dyn Error>> {
    let scene = Server::new(Schema::default().kind::<Player>(), scene_sync::ServerConfig::v2());
    let mut server = Quic::server(ServerConfig::new(ALPN, identity)?, scene);
    let start = std::time::Instant::now();
    loop {
        while let Some(event) = server.poll_event() {
            if let ServerEvent::Hello { client, .. } = event {
                // A client that has left again is no reason to stop.
                if server.accept(client).is_ok() {
                    server.spawn(Spawn::new(Player { position: [0.0; 2] }).owner(client))?;
                }
            }
        }
        exchange(socket, &mut server, start)?;
    }
}

/// Sends what the machine has, and gives it the next datagram or its timeout, whichever is first.
fn exchange(
    socket: &UdpSocket,
    machine: &mut impl Machine,
    start: std::time::Instant,
) -> io::Result<()> {
    let now = || Instant::ZERO + start.elapsed();
    let mut buf = BytesMut::new();
    while let Some(transmit) = machine.poll_transmit(now(), &mut buf) {
        if let Some(address) = transmit.peer().address() {
            // A datagram that cannot be sent is lost, like any other.
            _ = socket.send_to(transmit.payload(&buf), address);
        }
        buf.clear();
    }
    let wait = machine.poll_timeout().map(|deadline| deadline - now());
    if wait.is_some_and(|wait| wait.is_zero()) {
        machine.handle(now(), Input::Timeout);
        return Ok(());
    }
    socket.set_read_timeout(wait)?;
    let mut received = [0; 2048];
    // An error is the timeout, or on Windows a report about one peer.
    if let Ok((size, from)) = socket.recv_from(&mut received) {
        machine.handle(now(), Input::data(from.into(), &received[..size]));
    }
    Ok(())
}

#[test]
fn a_client_on_another_blocking_socket_gets_its_player() {
    use scene_sync::{Client, ClientEvent};

    let [listening, socket] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
    let (address, identity) = (listening.local_addr().unwrap(), Identity::self_signed().unwrap());
    let config = tickwire_quic::ClientConfig::pinned(ALPN, identity.fingerprint()).unwrap();
    std::thread::spawn(move || serve(&listening, &identity).unwrap());

    let schema = Schema::default().kind::<Player>();
    let client = Client::new(Instant::ZERO, schema, scene_sync::ClientConfig::v2(), "Ada").unwrap();
    let mut client = Quic::client(Instant::ZERO, address, config, client);
    let start = std::time::Instant::now();
    while client.owned::<Player>().next().is_none() {
        exchange(&socket, &mut client, start).unwrap();
        while let Some(event) = client.poll_event() {
            assert!(!matches!(event, ClientEvent::Disconnected { .. }), "{event:?}");
        }
    }
}
