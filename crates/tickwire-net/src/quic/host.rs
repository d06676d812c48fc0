//! Joins a driver to the QUIC layer: gives the layer its sockets, and records the messages.
//!
//! A turn reads one batch of packets from each socket. They are then taken in one by one, as the
//! node asks for input, and the answers to the whole batch leave together.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::task::{Context, Waker};
use std::time::Duration;

use tickwire_core::Transport::Messages;
use tickwire_core::{Action, Endpoint, Input, Instant, NodeInput, Peer, Request, Transmit};
use tickwire_quic::{Layer, Route, SocketId, SocketRequest};

use super::batches::SEND_BATCH;
use super::socket::Socket;
use crate::alarm::Alarm;
use crate::table::Table;
use crate::tap::Tap;

/// Fewer peers than this keep a socket busy only by answering at once, and a timer would slow them.
const CROWD: usize = 16;

pub(crate) struct Host {
    /// Absent until a config is set.
    layer: Option<Layer>,
    sockets: BTreeMap<SocketId, Socket>,
    /// The connections that the node knows and has not closed, as they were when they opened.
    connections: BTreeMap<Peer, (Endpoint, Route)>,
    /// Gives the sockets a turn.
    waker: Waker,
    #[cfg(feature = "web")]
    pub(crate) web: crate::web::Host,
}

impl Host {
    pub(crate) fn new(waker: Waker) -> Self {
        Self {
            layer: None,
            sockets: BTreeMap::new(),
            connections: BTreeMap::new(),
            waker,
            #[cfg(feature = "web")]
            web: Default::default(),
        }
    }

    pub(super) fn layer(&mut self, table: &mut Table) -> &mut Layer {
        self.layer.get_or_insert_with(|| {
            let mut layer = Layer::new(table.reserve_numbers());
            layer.set_stall_timeout(table.stall_timeout);
            layer
        })
    }

    pub(crate) fn is_set_up(&self) -> bool {
        self.layer.is_some()
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.layer.as_ref().is_none_or(Layer::is_idle)
    }

    pub(crate) fn has_connections(&self) -> bool {
        !self.connections.is_empty()
    }

    pub(crate) fn local_address(&self, endpoint: Endpoint) -> Option<SocketAddr> {
        self.layer.as_ref()?.local_addr(endpoint)
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.layer.as_ref()?.poll_timeout()
    }

    pub(crate) fn set_stall_timeout(&mut self, timeout: Duration) {
        self.layer.iter_mut().for_each(|layer| layer.set_stall_timeout(timeout));
    }

    /// Listens on a lone machine's endpoint. Unlike a request, this gives the system's own error.
    pub(crate) fn listen(&mut self, now: Instant, address: SocketAddr) -> io::Result<()> {
        let request = Request::Listen(Endpoint(0), Messages, address);
        self.layer.iter_mut().for_each(|layer| _ = layer.request(now, request));
        self.grant_sockets()
    }

    /// Dials from a lone machine's endpoint.
    pub(crate) fn dial(&mut self, now: Instant, addresses: &[SocketAddr]) {
        self.layer.iter_mut().for_each(|layer| layer.dial(now, Endpoint(0), addresses));
    }

    /// As [`Layer::request`].
    pub(crate) fn request(
        &mut self,
        now: Instant,
        request: Request,
        tap: &mut Tap,
    ) -> Option<Request> {
        let Some(layer) = &mut self.layer else { return Some(request) };
        let rest = layer.request(now, request);
        if let Request::Close(closed) = request {
            self.forget_connections(|endpoint| endpoint == closed, tap);
        }
        self.send_and_grant();
        rest
    }

    /// As [`Layer::transmit`].
    pub(crate) fn transmit(
        &mut self,
        now: Instant,
        transmit: &Transmit,
        appended: &[u8],
        tap: &mut Tap,
    ) -> Option<bool> {
        let layer = self.layer.as_mut()?;
        let is_blocked = layer.transmit(now, transmit, appended)?;
        if layer.packets().len() >= SEND_BATCH {
            self.send();
        }
        if !matches!(transmit.action(), Action::Send(_)) {
            let closed = self.connections.remove(&transmit.peer());
            closed.inspect(|(_, route)| tap.closed(route.local, route.remote));
        } else if tap.is_on()
            && let Some((_, route)) = self.connections.get(&transmit.peer())
        {
            tap.data(Messages, route.local, route.remote, transmit.payload(appended));
        }
        Some(is_blocked)
    }

    /// The next input for the node. `None` means that all is sent and nothing is left to take in.
    pub(crate) fn next_input(
        &mut self,
        clock: &Alarm,
        tap: &mut Tap,
    ) -> Option<NodeInput<'static>> {
        let mut is_flushed = false;
        loop {
            let layer = self.layer.as_mut()?;
            if let Some(input) = layer.poll_input() {
                self.observe(&input, tap);
                return Some(input);
            }
            let mut sockets = self.sockets.iter_mut();
            if let Some((id, datagram)) =
                sockets.find_map(|(&id, it)| Some((id, it.next_received()?)))
            {
                layer.receive(
                    clock.now(),
                    id,
                    datagram.source,
                    datagram.destination,
                    datagram.bytes,
                );
            } else if is_flushed {
                return None;
            } else {
                self.flush(clock.now());
                is_flushed = true;
            }
        }
    }

    pub(crate) fn take_turn(&mut self) {
        let mut cx = Context::from_waker(&self.waker);
        let has_crowd = self.connections.len() >= CROWD;
        self.sockets.values_mut().for_each(|socket| socket.take_turn(&mut cx, has_crowd));
    }

    pub(crate) fn handle_timeout(&mut self, now: Instant) {
        self.layer.iter_mut().for_each(|layer| layer.handle_timeout(now));
    }

    pub(crate) fn flush(&mut self, now: Instant) {
        let Some(layer) = &mut self.layer else { return };
        layer.flush(now);
        self.send_and_grant();
    }

    pub(crate) fn close(&mut self, now: Instant, tap: &mut Tap) {
        self.layer.iter_mut().for_each(|layer| layer.close(now));
        self.forget_connections(|_| true, tap);
    }

    fn observe(&mut self, input: &NodeInput<'_>, tap: &mut Tap) {
        match *input {
            NodeInput::Endpoint(endpoint, Input::Opened(peer, _)) => {
                let Some(route) = self.layer.as_ref().and_then(|layer| layer.route(peer)) else {
                    return;
                };
                self.connections.insert(peer, (endpoint, route));
                match route.was_dialled {
                    true => tap.opened(route.local, route.remote),
                    false => tap.opened(route.remote, route.local),
                }
            }
            NodeInput::Endpoint(_, Input::Data(peer, ref message)) if tap.is_on() => {
                let connection = self.connections.get(&peer);
                connection
                    .inspect(|(_, route)| tap.data(Messages, route.remote, route.local, message));
            }
            NodeInput::Endpoint(_, Input::Closed(peer, _)) => {
                let closed = self.connections.remove(&peer);
                closed.inspect(|(_, route)| tap.closed(route.remote, route.local));
            }
            _ => {}
        }
    }

    fn forget_connections(&mut self, is_meant: impl Fn(Endpoint) -> bool, tap: &mut Tap) {
        self.connections.retain(|_, (endpoint, route)| {
            let is_closed = is_meant(*endpoint);
            if is_closed {
                tap.closed(route.local, route.remote);
            }
            !is_closed
        });
    }

    fn send_and_grant(&mut self) {
        self.send();
        if let Err(error) = self.grant_sockets() {
            tracing::warn!(%error, "cannot bind");
        }
    }

    fn send(&mut self) {
        let Some(layer) = &mut self.layer else { return };
        let count = layer.packets().len();
        if count == 0 {
            return;
        }
        for (&id, socket) in &mut self.sockets {
            if !socket.send(layer.packets().filter(|packet| packet.socket == id)) {
                self.waker.wake_by_ref();
            }
        }
        layer.sent(count);
    }

    /// Gives the last failure to bind, which the layer is told of too.
    fn grant_sockets(&mut self) -> io::Result<()> {
        let Some(layer) = &mut self.layer else { return Ok(()) };
        let mut outcome = Ok(());
        while let Some(request) = layer.poll_socket_request() {
            match request {
                SocketRequest::Close(id) => _ = self.sockets.remove(&id),
                SocketRequest::Bind(id, address) => match Socket::bind(address) {
                    Ok((socket, local)) => {
                        layer.bound(id, Ok(local), socket.forbids_fragments());
                        self.sockets.insert(id, socket);
                        self.waker.wake_by_ref();
                    }
                    Err(error) => {
                        layer.bound(id, Err(error.kind().into()), false);
                        outcome = Err(error);
                    }
                },
            }
        }
        outcome
    }
}

/// Tells the peers, so that they need not wait for a timeout.
impl Drop for Host {
    fn drop(&mut self) {
        if let Some(layer) = &mut self.layer {
            // The layer takes a time that has passed as the latest that it has seen.
            layer.abandon(Instant::ZERO);
            self.send();
        }
    }
}
