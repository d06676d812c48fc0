use core::mem;
use core::net::SocketAddr;
use core::ops::{Deref, DerefMut};

use bytes::BytesMut;
use tickwire_core::{Endpoint, Input, Instant, Machine, Node, NodeInput, Request, Transmit};

const ONLY: Endpoint = Endpoint(0);

/// A client that may ask for a new connection: a [`Client`](crate::Client), or a game's own machine
/// around one.
pub trait Redials: Machine {
    /// Whether to dial now. Ask after each [`Input::Timeout`]; the machine's deadline covers its
    /// pauses.
    ///
    /// On `true`, drop any connection or dial that the machine has, and tell it no more of those. Then
    /// dial the server, and give it [`Input::Opened`] or [`Input::Closed`] for a new peer.
    fn poll_dial(&mut self) -> bool;
}

/// A client as a [`Node`] that dials its server, and dials again whenever the client asks. It uses
/// endpoint 0, and dereferences to the client.
///
/// ```
/// # use scene_sync::{Client, ClientConfig, Instant, Redial, Schema};
/// let config = ClientConfig::v2().resume(true);
/// let client = Client::new(Instant::ZERO, Schema::default(), config, "Ada")?;
/// let node = Redial::new("192.0.2.1:7440".parse()?, client);
/// // Give it to `Driver::new`, or to `Sim::add`.
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Redial<M = crate::Client> {
    client: M,
    address: SocketAddr,
    must_close: bool,
    must_dial: bool,
}

impl<M: Redials> Redial<M> {
    /// A node that starts by dialling `address`.
    pub fn new(address: SocketAddr, client: M) -> Self {
        Self { client, address, must_close: false, must_dial: true }
    }
}

impl<M: Redials> Node for Redial<M> {
    type Event = M::Event;

    fn handle(&mut self, now: Instant, input: NodeInput<'_>) {
        match input {
            // Whatever still comes is about the connection that is being dropped.
            NodeInput::Endpoint(..) if self.must_close => {}
            NodeInput::Endpoint(_, input) => self.client.handle(now, input),
            NodeInput::Timeout => self.client.handle(now, Input::Timeout),
            _ => {}
        }
        if self.client.poll_dial() {
            self.must_close = true;
            self.must_dial = true;
        }
    }

    fn poll_request(&mut self) -> Option<Request> {
        if mem::take(&mut self.must_close) {
            return Some(Request::Close(ONLY));
        }
        mem::take(&mut self.must_dial)
            .then(|| Request::Dial(ONLY, self.client.transport(), self.address))
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<(Endpoint, Transmit)> {
        Some((ONLY, self.client.poll_transmit(now, buf)?))
    }

    fn poll_event(&mut self) -> Option<M::Event> {
        self.client.poll_event()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        if self.must_dial { Some(Instant::ZERO) } else { self.client.poll_timeout() }
    }
}

impl<M> Deref for Redial<M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.client
    }
}

impl<M> DerefMut for Redial<M> {
    fn deref_mut(&mut self) -> &mut M {
        &mut self.client
    }
}
