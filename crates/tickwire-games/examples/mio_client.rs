//! One bnet client driven from mio: it logs in, and prints the account's characters.
//!
//! Start the `mio_server` example first, which takes any number as a token.

use std::error::Error;
use std::io::{ErrorKind, Read, Write};
use std::net::SocketAddr;

use bnet_session::{Client, ClientEvent, v2};
use bytes::{Buf, BytesMut};
use mio::{Events, Interest, Poll, Token};
use tickwire_core::{CloseCause, Input, Instant, Link, Machine, Peer};

pub(crate) fn characters(zone: SocketAddr, token: &str) -> Result<v2::Master, Box<dyn Error>> {
    let start = std::time::Instant::now();
    let now = || Instant::ZERO + start.elapsed();
    let socket = std::net::TcpStream::connect(zone)?;
    socket.set_nonblocking(true)?;
    let (peer, mut socket) = (Peer::connection(0), mio::net::TcpStream::from_std(socket));
    let (mut poll, mut ready) = (Poll::new()?, Events::with_capacity(1));
    poll.registry().register(&mut socket, Token(0), Interest::READABLE | Interest::WRITABLE)?;

    let (mut client, mut buf) = (Client::default(), [0; 16 * 1024]);
    let (mut out, mut unsent) = (BytesMut::new(), BytesMut::new());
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
        // It sends little. `mio_server` shows how to hold a machine back with `Input::Blocked`.
        while let Some(transmit) = client.poll_transmit(now(), &mut out) {
            unsent.extend_from_slice(transmit.payload(&out.split()));
        }
        while let Ok(size @ 1..) = socket.write(&unsent) {
            unsent.advance(size);
        }
        // mio reports a socket once, so it sleeps only when there is nothing left to read.
        match socket.read(&mut buf).map_err(|error| error.kind()) {
            Ok(0) => client.handle(now(), Input::Closed(peer, CloseCause::Finished)),
            Ok(size) => client.handle(now(), Input::data(peer, &buf[..size])),
            Err(ErrorKind::WouldBlock) => {
                poll.poll(&mut ready, client.poll_timeout().map(|at| at - now()))?;
            }
            Err(kind) => client.handle(now(), Input::Closed(peer, kind.into())),
        }
        client.handle(now(), Input::Timeout);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("{:#?}", characters(([127, 0, 0, 1], 8090).into(), "1")?);
    Ok(())
}
