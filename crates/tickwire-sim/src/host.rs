//! A node of any type, as the simulator holds it.

use std::any::Any;
use std::collections::VecDeque;
use std::fmt;
use std::marker::PhantomData;
use std::net::IpAddr;

use bytes::{Bytes, BytesMut};
use tickwire_core::{Input, Instant, Node, NodeInput};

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
    buf: BytesMut,
}

impl<N: Node> Running<N> {
    pub(crate) fn new(host: Host<N>, node: N) -> Self {
        let (monitor, events) = (Monitor::new(node), VecDeque::new());
        Self { monitor, events, pauses_at_event: false, host, buf: BytesMut::new() }
    }
}

impl<N: Node + 'static> Process for Running<N> {
    fn run(
        &mut self,
        input: Option<NodeInput<'_>>,
        network: &mut Network,
        violations: &mut Vec<Violation>,
    ) -> Stop {
        let (now, index) = (network.now, self.host.index);
        if let Some(input) = input {
            self.monitor.handle(now, input);
        }
        let mut is_paused = false;
        while !is_paused && let Some(output) = self.monitor.poll(now, &mut self.buf) {
            match output {
                Output::Event(event) => {
                    self.events.push_back(event);
                    is_paused = self.pauses_at_event;
                }
                Output::Request(request) => network.request(index, self.host.ip, request),
                Output::Transmit(endpoint, transmit) => {
                    let (peer, bytes) = (transmit.peer(), transmit.payload(&self.buf));
                    let bytes = Bytes::copy_from_slice(bytes);
                    if network.transmit((index, endpoint), peer, transmit.action(), bytes) {
                        self.monitor
                            .handle(now, NodeInput::Endpoint(endpoint, Input::Blocked(peer)));
                    }
                }
            }
        }
        let host = Some(self.host.ip);
        violations
            .extend(self.monitor.violations.drain(..).map(|found| Violation { host, ..found }));
        if is_paused { Stop::Paused } else { Stop::Idle(self.monitor.node.poll_timeout()) }
    }
}
