//! A node of any type, as the simulator holds it.
//!
//! A node's turn is at most one input, and then a drain through its monitor. Events are kept for
//! the caller, while requests and transmits go to the network, or to a carrier such as QUIC if the
//! host has one. A transmit that fills a connection is answered with `Blocked` before the next
//! poll. A turn can pause at an event, so that the caller answers it at that same virtual time.

use std::any::Any;
use std::collections::VecDeque;
use std::fmt;
use std::marker::PhantomData;
use std::net::IpAddr;

use bytes::{Bytes, BytesMut};
use tickwire_core::{Endpoint, Input, Instant, Node, NodeInput, Request, Transmit};

use crate::contract::{Monitor, Output, Violation};
use crate::network::Network;

/// A handle to a node in a [`Sim`](crate::Sim). Index the simulator with it to reach the node.
pub struct Host<N> {
    pub(crate) index: usize,
    ip: IpAddr,
    node: PhantomData<fn() -> N>,
}

impl<N> Host<N> {
    pub(crate) fn new(index: usize, ip: IpAddr) -> Self {
        Self { index, ip, node: PhantomData }
    }

    /// The host's address.
    pub fn ip(self) -> IpAddr {
        self.ip
    }
}

impl<N> Clone for Host<N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<N> Copy for Host<N> {}

impl<N> fmt::Debug for Host<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Host({})", self.ip)
    }
}

/// A node with the type erased.
pub(crate) trait Process: Any {
    /// Gives the node an input, if any, and carries out what it then wants.
    fn run(
        &mut self,
        input: Option<NodeInput<'_>>,
        network: &mut Network,
        violations: &mut Vec<Violation>,
    ) -> Stop;
}

/// A transport that stands between one host's node and the network, in place of an ideal one.
pub(crate) trait Carrier {
    /// Takes an input that is for the carrier, and gives back one that is for the node.
    fn intercept<'a>(&mut self, now: Instant, input: NodeInput<'a>) -> Option<NodeInput<'a>>;

    /// Gives back a request that is for the network.
    fn request(&mut self, network: &mut Network, request: Request) -> Option<Request>;

    /// Says whether it has left the peer blocked, or `None` if the peer is not the carrier's.
    fn transmit(
        &mut self,
        network: &mut Network,
        transmit: &Transmit,
        appended: &[u8],
    ) -> Option<bool>;

    /// The next input for the node. `None` means that all is sent.
    fn next_input(&mut self, network: &mut Network) -> Option<NodeInput<'static>>;

    fn deadline(&self) -> Option<Instant>;
}

/// Why a node's turn ended.
pub(crate) enum Stop {
    /// It wants nothing more before this deadline.
    Idle(Option<Instant>),
    /// It raised an event that the caller waits for, and may have more.
    Paused,
}

pub(crate) struct Running<N: Node> {
    pub(crate) monitor: Monitor<N>,
    pub(crate) events: VecDeque<N::Event>,
    pub(crate) pauses_at_event: bool,
    host: Host<N>,
    carrier: Option<Box<dyn Carrier>>,
    buf: BytesMut,
}

impl<N: Node> Running<N> {
    pub(crate) fn new(host: Host<N>, node: N, carrier: Option<Box<dyn Carrier>>) -> Self {
        let (monitor, events) = (Monitor::new(node), VecDeque::new());
        Self { monitor, events, pauses_at_event: false, host, carrier, buf: BytesMut::new() }
    }

    fn request(&mut self, network: &mut Network, request: Request) {
        let request = match &mut self.carrier {
            Some(carrier) => carrier.request(network, request),
            None => Some(request),
        };
        request.inspect(|&request| network.request(self.host.index, self.host.ip, request));
    }

    fn transmit(&mut self, network: &mut Network, endpoint: Endpoint, transmit: &Transmit) {
        let peer = transmit.peer();
        let carried =
            self.carrier.as_mut().and_then(|it| it.transmit(network, transmit, &self.buf));
        let is_blocked = carried.unwrap_or_else(|| {
            let bytes = Bytes::copy_from_slice(transmit.payload(&self.buf));
            network.transmit((self.host.index, endpoint), peer, transmit.action(), bytes)
        });
        if is_blocked {
            self.monitor.handle(network.now, NodeInput::Endpoint(endpoint, Input::Blocked(peer)));
        }
    }
}

impl<N: Node + 'static> Process for Running<N> {
    fn run(
        &mut self,
        input: Option<NodeInput<'_>>,
        network: &mut Network,
        violations: &mut Vec<Violation>,
    ) -> Stop {
        let now = network.now;
        let input = match &mut self.carrier {
            Some(carrier) => input.and_then(|input| carrier.intercept(now, input)),
            None => input,
        };
        if let Some(input) = input {
            self.monitor.handle(now, input);
        }
        let mut is_paused = false;
        while !is_paused {
            match self.monitor.poll(now, &mut self.buf) {
                Some(Output::Event(event)) => {
                    self.events.push_back(event);
                    is_paused = self.pauses_at_event;
                }
                Some(Output::Request(request)) => self.request(network, request),
                Some(Output::Transmit(endpoint, transmit)) => {
                    self.transmit(network, endpoint, &transmit)
                }
                None => match self.carrier.as_mut().and_then(|carrier| carrier.next_input(network))
                {
                    Some(input) => self.monitor.handle(now, input),
                    None => break,
                },
            }
        }
        let host = Some(self.host.ip);
        violations
            .extend(self.monitor.violations.drain(..).map(|found| Violation { host, ..found }));
        if is_paused {
            return Stop::Paused;
        }
        let carriers = self.carrier.as_ref().and_then(|carrier| carrier.deadline());
        Stop::Idle(Instant::earliest([self.monitor.node.poll_timeout(), carriers]))
    }
}
