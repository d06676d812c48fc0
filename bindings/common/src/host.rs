//! What carries a machine's messages: our sockets, or the engine.
//!
//! A driver hands each event to a closure, in which a script could not use its scene. So the driver
//! is shown no events and no deadline. It only moves bytes, and the game takes each event from the
//! machine itself, just as it does from a bare one.

use std::convert::Infallible;
use std::io;

use bytes::BytesMut;
use tickwire_core::{Input, Instant, Machine, Solo, Transmit, Transport};
use tickwire_net::Polled;

pub(crate) enum Host<M> {
    Bare(Box<M>),
    Sockets(Box<Polled<Solo<BytesOnly<M>>>>),
}

pub(crate) struct BytesOnly<M>(pub(crate) M);

impl<M: Machine> Host<M> {
    pub(crate) fn machine(&mut self) -> &mut M {
        match self {
            Self::Bare(machine) => machine,
            Self::Sockets(net) => &mut net.node_mut().0,
        }
    }

    pub(crate) fn bare(&mut self) -> Option<&mut M> {
        if let Self::Bare(machine) = self { Some(machine) } else { None }
    }

    /// Reads what has arrived, then runs the timers, and gives the time.
    pub(crate) fn poll(&mut self) -> Option<Instant> {
        let Self::Sockets(net) = self else { return None };
        net.poll(|_, never| match never {});
        let now = net.now();
        net.node_mut().0.handle(now, Input::Timeout);
        Some(now)
    }

    pub(crate) fn flush(&mut self) -> Option<()> {
        let Self::Sockets(net) = self else { return None };
        // A step may have made a tick due.
        let now = net.now();
        net.node_mut().0.handle(now, Input::Timeout);
        net.flush();
        Some(())
    }

    pub(crate) fn close(self) -> io::Result<()> {
        match self {
            Self::Bare(_) => Ok(()),
            Self::Sockets(net) => net.close(),
        }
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
