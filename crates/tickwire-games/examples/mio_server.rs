//! Any stream machine, with many peers and partial writes, driven from mio.
//!
//! It runs the small bnet game on loopback, and takes any number as a token.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read, Write};

use bnet_session::ZoneConfig;
use bytes::{Buf, BytesMut};
use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Token};
use tickwire_core::{Action, CloseCause, Input, Instant, Link, Machine, Peer};
use tickwire_games::bnet::{Account, World};

const LISTENER: Token = Token(usize::MAX);

struct Server<M> {
    machine: M,
    start: std::time::Instant,
    connections: BTreeMap<Peer, Connection>,
}

struct Connection {
    stream: TcpStream,
    /// What a write left over. The peer is blocked while there is any.
    unsent: BytesMut,
}

/// Runs for ever, and gives `on_event` each of the machine's events.
pub(crate) fn serve<M: Machine>(
    mut listener: TcpListener,
    machine: M,
    mut on_event: impl FnMut(M::Event),
) -> io::Result<()> {
    let (mut poll, mut ready, mut accepted) = (Poll::new()?, Events::with_capacity(256), 0);
    poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
    let mut server =
        Server { machine, start: std::time::Instant::now(), connections: BTreeMap::new() };
    loop {
        match poll.poll(&mut ready, server.machine.poll_timeout().map(|at| at - server.now())) {
            Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
            _ => {}
        }
        for event in &ready {
            if event.token() != LISTENER {
                let peer = Peer::connection(event.token().0 as u64);
                server.resume_writing(peer);
                server.read(peer);
                continue;
            }
            while let Ok((mut stream, address)) = listener.accept() {
                accepted += 1;
                stream.set_nodelay(true)?;
                poll.registry().register(
                    &mut stream,
                    Token(accepted),
                    Interest::READABLE | Interest::WRITABLE,
                )?;
                let peer = Peer::connection(accepted as u64);
                server.connections.insert(peer, Connection { stream, unsent: BytesMut::new() });
                server.tell(Input::Opened(peer, Link::new(address)));
            }
        }
        server.tell(Input::Timeout);
        std::iter::from_fn(|| server.machine.poll_event()).for_each(&mut on_event);
        server.transmit();
    }
}

impl<M: Machine> Server<M> {
    fn now(&self) -> Instant {
        Instant::ZERO + self.start.elapsed()
    }

    fn tell(&mut self, input: Input<'_>) {
        self.machine.handle(self.now(), input);
    }

    fn read(&mut self, peer: Peer) {
        let mut buf = [0; 16 * 1024];
        while let Some(connection) = self.connections.get_mut(&peer) {
            let cause = match connection.stream.read(&mut buf).map_err(|error| error.kind()) {
                Ok(0) => CloseCause::Finished,
                Ok(size) => {
                    self.tell(Input::data(peer, &buf[..size]));
                    continue;
                }
                Err(ErrorKind::WouldBlock) => return,
                Err(kind) => kind.into(),
            };
            self.connections.remove(&peer);
            self.tell(Input::Closed(peer, cause));
        }
    }

    fn resume_writing(&mut self, peer: Peer) {
        if self.connections.get_mut(&peer).is_some_and(|it| !it.unsent.is_empty() && it.flush()) {
            self.tell(Input::Writable(peer));
        }
    }

    fn transmit(&mut self) {
        let mut buf = BytesMut::new();
        while let Some(transmit) = self.machine.poll_transmit(self.now(), &mut buf) {
            let (peer, appended) = (transmit.peer(), buf.split());
            match (transmit.action(), self.connections.get_mut(&peer)) {
                (Action::Send(_), Some(connection)) => {
                    connection.unsent.extend_from_slice(transmit.payload(&appended));
                    if !connection.flush() {
                        self.tell(Input::Blocked(peer));
                    }
                }
                // The system delivers what it has taken. tickwire-net also waits for the rest.
                _ => _ = self.connections.remove(&peer),
            }
        }
    }
}

impl Connection {
    /// Whether all was written. A failure shows at the next read.
    fn flush(&mut self) -> bool {
        while !self.unsent.is_empty()
            && let Ok(size) = self.stream.write(&self.unsent)
        {
            self.unsent.advance(size);
        }
        self.unsent.is_empty()
    }
}

pub(crate) fn world() -> World {
    World::new(0, ZoneConfig::default(), |token| token.parse().ok().map(Account::new))
}

fn main() -> io::Result<()> {
    serve(TcpListener::bind(([127, 0, 0, 1], 8090).into())?, world(), |event| println!("{event:?}"))
}
