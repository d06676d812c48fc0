//! The QUIC layer and a node, joined into one node.
//!
//! The inner node's requests and transmits for messages go to the [`Layer`], and the layer's
//! sockets and packets go to the host as plain datagrams. Inputs take the same way back. Whatever
//! the layer does not claim passes through unchanged.

use std::ops::{Deref, DerefMut};

use bytes::BytesMut;
use tickwire_core::{
    Delivery, Endpoint, Input, Instant, Node, NodeInput, Request, Transmit, Transport,
};

use crate::{ClientConfig, Layer, ServerConfig, SocketId, SocketRequest};

/// Far above the numbers that the host gives to its own connections.
const FIRST_PEER: u64 = 1 << 48;

/// A [`Node`] whose endpoints for messages are carried over QUIC, so that it asks its host for plain
/// datagrams in their place. It dereferences to the node.
///
/// Its sockets take the endpoint numbers from 32,768 up, which the node must leave free. The node's
/// other endpoints pass through.
#[derive(Debug)]
pub struct QuicNode<N> {
    pub(crate) node: N,
    pub(crate) layer: Layer,
    now: Instant,
}

impl<N: Node> QuicNode<N> {
    /// Wraps `node`. Give each of its endpoints for messages a config before the first poll.
    pub fn new(node: N) -> Self {
        Self::with_layer(node, Layer::new(FIRST_PEER), Instant::ZERO)
    }

    /// As [`Layer::set_server`].
    pub fn set_server(&mut self, endpoint: Endpoint, config: ServerConfig) {
        self.layer.set_server(endpoint, config);
    }

    /// As [`Layer::set_client`].
    pub fn set_client(&mut self, endpoint: Endpoint, config: ClientConfig) {
        self.layer.set_client(endpoint, config);
    }

    pub(crate) fn with_layer(node: N, layer: Layer, now: Instant) -> Self {
        Self { node, layer, now }
    }

    /// Gives the node all that the layer has for it, and says whether there was any.
    fn pass_inputs(&mut self) -> bool {
        let mut had_any = false;
        while let Some(input) = self.layer.poll_input() {
            self.node.handle(self.now, input);
            had_any = true;
        }
        had_any
    }
}

impl<N: Node> Node for QuicNode<N> {
    type Event = N::Event;

    fn handle(&mut self, now: Instant, input: NodeInput<'_>) {
        self.now = self.now.max(now);
        match input {
            NodeInput::Bound(endpoint, result) if endpoint >= FIRST_SOCKET => {
                self.layer.bound(socket_at(endpoint), result, false);
            }
            NodeInput::Endpoint(endpoint, input) if endpoint >= FIRST_SOCKET => {
                if let Input::Data(peer, bytes) = input
                    && let Some(source) = peer.address()
                {
                    self.layer.receive(now, socket_at(endpoint), source, None, &bytes);
                }
            }
            NodeInput::Timeout => {
                self.layer.handle_timeout(now);
                self.pass_inputs();
                self.node.handle(now, NodeInput::Timeout);
            }
            input => self.node.handle(now, input),
        }
        self.pass_inputs();
    }

    fn poll_request(&mut self) -> Option<Request> {
        loop {
            match self.layer.poll_socket_request() {
                Some(SocketRequest::Bind(socket, address)) => {
                    return Some(Request::Listen(
                        endpoint_of(socket),
                        Transport::Datagrams,
                        address,
                    ));
                }
                Some(SocketRequest::Close(socket)) => {
                    return Some(Request::Close(endpoint_of(socket)));
                }
                None => {}
            }
            if let Some(request) = self.layer.request(self.now, self.node.poll_request()?) {
                return Some(request);
            }
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<(Endpoint, Transmit)> {
        self.now = self.now.max(now);
        let start = buf.len();
        loop {
            let packet = self.layer.packets().next().map(|packet| {
                buf.extend_from_slice(packet.bytes);
                let transmit = Transmit::send(packet.destination.into(), Delivery::Unreliable);
                (endpoint_of(packet.socket), transmit)
            });
            if packet.is_some() {
                self.layer.sent(1);
                return packet;
            }
            if let Some((endpoint, transmit)) = self.node.poll_transmit(now, buf) {
                let Some(is_blocked) = self.layer.transmit(now, &transmit, &buf[start..]) else {
                    return Some((endpoint, transmit));
                };
                buf.truncate(start);
                if is_blocked {
                    let blocked = Input::Blocked(transmit.peer());
                    self.node.handle(now, NodeInput::Endpoint(endpoint, blocked));
                }
                continue;
            }
            self.layer.flush(now);
            if !self.pass_inputs() && self.layer.packets().len() == 0 {
                return None;
            }
        }
    }

    fn poll_event(&mut self) -> Option<N::Event> {
        self.node.poll_event()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        Instant::earliest([self.node.poll_timeout(), self.layer.poll_timeout()])
    }
}

impl<N> Deref for QuicNode<N> {
    type Target = N;

    fn deref(&self) -> &N {
        &self.node
    }
}

impl<N> DerefMut for QuicNode<N> {
    fn deref_mut(&mut self) -> &mut N {
        &mut self.node
    }
}

pub(crate) const FIRST_SOCKET: Endpoint = Endpoint(1 << 15);

fn endpoint_of(socket: SocketId) -> Endpoint {
    Endpoint(FIRST_SOCKET.0 | socket.0)
}

fn socket_at(endpoint: Endpoint) -> SocketId {
    SocketId(endpoint.0 - FIRST_SOCKET.0)
}
