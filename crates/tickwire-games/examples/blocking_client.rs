//! One bnet client on one blocking socket: it logs in, and prints the account's characters.
//!
//! Start the `mio_server` example first, which takes any number as a token.

use std::error::Error;
use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use bnet_session::{Client, ClientEvent, v2};
use bytes::BytesMut;
use tickwire_core::{CloseCause, Input, Instant, Link, Machine, Peer};

pub(crate) fn characters(zone: SocketAddr, token: &str) -> Result<v2::Master, Box<dyn Error>> {
    let start = std::time::Instant::now();
    let now = || Instant::ZERO + start.elapsed();
    let (peer, mut socket) = (Peer::connection(0), TcpStream::connect(zone)?);
    let (mut client, mut out, mut buf) = (Client::default(), BytesMut::new(), [0; 16 * 1024]);
    client.connect(token)?;
    client.handle(now(), Input::Opened(peer, Link::new(zone)));
    loop {
        while let Some(event) = client.poll_event() {
            match event {
                ClientEvent::Authenticated(_) => client.send(v2::GetMasterCmsg {})?,
                ClientEvent::Masters(master) => return Ok(master),
                ClientEvent::Disconnected { reason } => return Err(reason.into()),
                _ => {}
            }
        }
        while let Some(transmit) = client.poll_transmit(now(), &mut out) {
            socket.write_all(transmit.payload(&out.split()))?;
        }
        let wait = client.poll_timeout().map(|at| (at - now()).max(Duration::from_millis(1)));
        socket.set_read_timeout(wait)?;
        match socket.read(&mut buf).map_err(|error| error.kind()) {
            Ok(0) => client.handle(now(), Input::Closed(peer, CloseCause::Finished)),
            Ok(size) => client.handle(now(), Input::data(peer, &buf[..size])),
            Err(ErrorKind::WouldBlock | ErrorKind::TimedOut) => {}
            Err(kind) => client.handle(now(), Input::Closed(peer, kind.into())),
        }
        client.handle(now(), Input::Timeout);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("{:#?}", characters(([127, 0, 0, 1], 8090).into(), "1")?);
    Ok(())
}
