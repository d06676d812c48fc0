//! What carries a machine's messages: our sockets, or the engine.
//!
//! A driver hands each event to a closure, in which a script could not use its scene. So the driver
//! is shown no events and no deadline. It only moves bytes, and the game takes each event from the
//! machine itself, just as it does from a bare one.

use std::convert::Infallible;
use std::io;
use std::net::ToSocketAddrs;
use std::ops::DerefMut;

use bytes::BytesMut;
use scene_sync::{Client, Redial, Redials};
use tickwire_core::{Endpoint, Input, Instant, Machine, Node, NodeInput, Transmit, Transport};
use tickwire_net::{Driver, Polled, quic};

pub(crate) enum Host<M> {
    Bare(Box<M>),
    Sockets(Box<dyn Sockets<M>>),
}

/// A driver, whichever node it has around the machine.
pub(crate) trait Sockets<M> {
    fn machine(&mut self) -> &mut M;
    /// Reads what has arrived, then runs the timers, and gives the time.
    fn poll(&mut self) -> Instant;
    fn flush(&mut self);
    fn close(self: Box<Self>) -> io::Result<()>;
}

pub(crate) struct BytesOnly<M>(pub(crate) M);

impl<M> Host<M> {
    pub(crate) fn machine(&mut self) -> &mut M {
        match self {
            Self::Bare(machine) => machine,
            Self::Sockets(net) => net.machine(),
        }
    }

    pub(crate) fn bare(&mut self) -> Option<&mut M> {
        if let Self::Bare(machine) = self { Some(machine) } else { None }
    }

    pub(crate) fn sockets(&mut self) -> Option<&mut dyn Sockets<M>> {
        if let Self::Sockets(net) = self { Some(&mut **net) } else { None }
    }

    pub(crate) fn close(self) -> io::Result<()> {
        match self {
            Self::Bare(_) => Ok(()),
            Self::Sockets(net) => net.close(),
        }
    }
}

impl Host<Client> {
    /// Dials once, and races the name's addresses.
    pub(crate) fn dial(
        address: &str,
        trust: quic::ClientConfig,
        client: Client,
    ) -> io::Result<Self> {
        let net = Polled::new(Driver::connect_quic(address, trust, BytesOnly(client)))?;
        Ok(Self::Sockets(Box::new(net)))
    }

    /// Dials the name's first address, and again whenever the client asks.
    pub(crate) fn redial(
        address: &str,
        trust: quic::ClientConfig,
        client: Client,
    ) -> io::Result<Self> {
        let address = address.to_socket_addrs()?.next().ok_or(io::ErrorKind::NotFound)?;
        let net = Polled::new(async {
            let mut driver = Driver::new(Redial::new(address, BytesOnly(client)));
            driver.set_quic_client(Endpoint(0), trust);
            Ok(driver)
        })?;
        Ok(Self::Sockets(Box::new(net)))
    }
}

impl<M, N: Node<Event = Infallible> + DerefMut<Target = BytesOnly<M>>> Sockets<M> for Polled<N> {
    fn machine(&mut self) -> &mut M {
        &mut self.node_mut().0
    }

    fn poll(&mut self) -> Instant {
        Polled::poll(self, |_, never| match never {});
        let now = self.now();
        self.node_mut().handle(now, NodeInput::Timeout);
        now
    }

    fn flush(&mut self) {
        // A step may have made a tick due.
        let now = self.now();
        self.node_mut().handle(now, NodeInput::Timeout);
        Polled::flush(self);
    }

    fn close(self: Box<Self>) -> io::Result<()> {
        Polled::close(*self)
    }
}

impl Redials for BytesOnly<Client> {
    fn poll_dial(&mut self) -> bool {
        self.0.poll_dial()
    }
}

impl<M: Machine> Machine for BytesOnly<M> {
    type Event = Infallible;

    fn transport(&self) -> Transport {
        self.0.transport()
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.0.handle(now, input);
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.0.poll_transmit(now, buf)
    }

    fn poll_event(&mut self) -> Option<Infallible> {
        None
    }

    fn poll_timeout(&self) -> Option<Instant> {
        None
    }
}
