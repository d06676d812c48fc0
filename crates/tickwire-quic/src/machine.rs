use std::net::{Ipv4Addr, SocketAddr};
use std::ops::{Deref, DerefMut};

use bytes::BytesMut;
use tickwire_core::{
    Endpoint, Input, Instant, Machine, Node, NodeInput, Request, Solo, Transmit, Transport,
};

use crate::node::FIRST_SOCKET;
use crate::{ClientConfig, Layer, QuicNode, ServerConfig};

const ONLY: Endpoint = Endpoint(0);

/// A [`Machine`] that deals in messages, as one that deals in datagrams on one UDP socket. It
/// dereferences to the machine.
///
/// It keeps a machine's promises but one: its keys are random, so its bytes differ between runs.
#[derive(Debug)]
pub struct Quic<M>(QuicNode<Solo<M>>);

impl<M: Machine> Quic<M> {
    /// A server, for a socket that the caller has bound.
    pub fn server(config: ServerConfig, machine: M) -> Self {
        let mut layer = Layer::new(1);
        layer.set_server(ONLY, config);
        let unknown = (Ipv4Addr::UNSPECIFIED, 0).into();
        Self::start(Instant::ZERO, layer, Solo::listen(unknown, machine))
    }

    /// A client that starts to dial `address` at `now`, from a socket of the same family.
    pub fn client(now: Instant, address: SocketAddr, config: ClientConfig, machine: M) -> Self {
        let mut layer = Layer::new(1);
        layer.set_client(ONLY, config);
        Self::start(now, layer, Solo::dial(address, machine))
    }

    /// Gives a server's newcomers this config and its certificate. Connections go on as they are.
    pub fn set_server(&mut self, config: ServerConfig) {
        self.0.set_server(ONLY, config);
    }

    /// Stops listening, and closes every connection once what it holds is delivered. Tell the
    /// machine to say goodbye and drain it first, and then drive this until it
    /// [is closed](Self::is_closed).
    pub fn close(&mut self, now: Instant) {
        self.0.layer.close(now);
    }

    /// Whether it has no connection left and does not listen, so that the socket can be closed.
    pub fn is_closed(&self) -> bool {
        self.0.layer.is_idle()
    }

    fn start(now: Instant, layer: Layer, machine: Solo<M>) -> Self {
        let mut quic = Self(QuicNode::with_layer(machine, layer, now));
        quic.grant_requests(now);
        quic
    }

    /// The one socket is the caller's, and is there already.
    fn grant_requests(&mut self, now: Instant) {
        while let Some(request) = self.0.poll_request() {
            if let Request::Listen(endpoint, _, address) = request {
                self.0.handle(now, NodeInput::Bound(endpoint, Ok(address)));
            }
        }
    }
}

impl<M: Machine> Machine for Quic<M> {
    type Event = M::Event;

    fn transport(&self) -> Transport {
        Transport::Datagrams
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        match input {
            Input::Timeout => self.0.handle(now, NodeInput::Timeout),
            input => self.0.handle(now, NodeInput::Endpoint(FIRST_SOCKET, input)),
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        let start = buf.len();
        while let Some((endpoint, transmit)) = self.0.poll_transmit(now, buf) {
            if endpoint == FIRST_SOCKET {
                return Some(transmit);
            }
            // It was for a connection that is gone.
            buf.truncate(start);
        }
        self.grant_requests(now);
        None
    }

    fn poll_event(&mut self) -> Option<M::Event> {
        self.0.poll_event()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        self.0.poll_timeout()
    }
}

impl<M> Deref for Quic<M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.0.node
    }
}

impl<M> DerefMut for Quic<M> {
    fn deref_mut(&mut self) -> &mut M {
        &mut self.0.node
    }
}
