//! Stands between a host and a node, and notes the promises that the node breaks.
//!
//! Every input and output passes through it, so it knows which connections are open or blocked, and
//! holds each transmit against that. It reads the deadline before each poll: if output then comes
//! and the deadline was not due, a host would have slept on it. If a timeout and a full drain leave
//! the deadline no later than that timeout, a host would spin.

use std::collections::BTreeMap;

use bytes::{Buf, BytesMut};
use tickwire_core::{
    Action, Delivery, Endpoint, Input, Instant, Node, NodeInput, Peer, Request, Transmit,
};

use super::{Fault, Violation};

const MAX_OUTPUTS_IN_A_ROW: u32 = 1_000_000;
/// Left in the buffer before each `poll_transmit`, which may only append.
const EARLIER_BYTES: &[u8] = b"host";

pub(crate) struct Monitor<N> {
    pub(crate) node: N,
    pub(crate) violations: Vec<Violation>,
    /// The open connections, and whether each is blocked.
    connections: BTreeMap<(Endpoint, Peer), bool>,
    latest: Instant,
    /// The time of the last input, if that was a timeout and no drain has ended since.
    timed_out_at: Option<Instant>,
    outputs_in_a_row: u32,
    /// Whether requests and transmits are being drained, which no event interrupts.
    is_carrying_out: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Output<E> {
    Request(Request),
    Transmit(Endpoint, Transmit),
    Event(E),
}

impl<N: Node> Monitor<N> {
    pub(crate) fn new(node: N) -> Self {
        Self {
            node,
            violations: Vec::new(),
            connections: BTreeMap::new(),
            latest: Instant::ZERO,
            timed_out_at: None,
            outputs_in_a_row: 0,
            is_carrying_out: false,
        }
    }

    pub(crate) fn handle(&mut self, now: Instant, input: NodeInput<'_>) {
        self.see_time(now);
        self.timed_out_at = (input == NodeInput::Timeout).then_some(now);
        if let NodeInput::Endpoint(endpoint, input) = &input {
            match *input {
                Input::Opened(peer, _) => _ = self.connections.insert((*endpoint, peer), false),
                Input::Closed(peer, _) => _ = self.connections.remove(&(*endpoint, peer)),
                Input::Blocked(peer) | Input::Writable(peer) => {
                    let is_blocked = matches!(input, Input::Blocked(_));
                    self.connections
                        .entry((*endpoint, peer))
                        .and_modify(|blocked| *blocked = is_blocked);
                }
                _ => {}
            }
        }
        self.node.handle(now, input);
    }

    /// The node, for a call of its own at `now`, which may start a timer that is due at once.
    pub(crate) fn node_at(&mut self, now: Instant) -> &mut N {
        self.see_time(now);
        self.timed_out_at = None;
        &mut self.node
    }

    /// The node's next output. For a transmit, `buf` then holds exactly what was appended.
    pub(crate) fn poll(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Output<N::Event>> {
        self.see_time(now);
        let deadline = self.node.poll_timeout();
        let Some(output) = self.next_output(now, buf) else {
            self.outputs_in_a_row = 0;
            if let Some(timed_out_at) = self.timed_out_at.take()
                && self.node.poll_timeout().is_some_and(|deadline| deadline <= timed_out_at)
            {
                self.report(Fault::StaleDeadline);
            }
            return None;
        };
        if deadline.is_none_or(|deadline| deadline > self.latest) {
            self.report(Fault::SleptOnOutput);
        }
        self.outputs_in_a_row += 1;
        if self.outputs_in_a_row > MAX_OUTPUTS_IN_A_ROW {
            self.report(Fault::EndlessOutput);
            return None;
        }
        Some(output)
    }

    pub(crate) fn open_peers(&self) -> Vec<Peer> {
        self.connections.keys().map(|&(_, peer)| peer).collect()
    }

    /// Notes a fault, unless it is the one just noted.
    pub(crate) fn report(&mut self, fault: Fault) {
        if self.violations.last().is_none_or(|last| last.fault != fault) {
            self.violations.push(Violation { time: self.latest, host: None, fault });
        }
    }

    fn see_time(&mut self, now: Instant) {
        self.latest = self.latest.max(now);
    }

    /// In a driver's order: the events, and then all that the node wants done.
    fn next_output(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Output<N::Event>> {
        if !self.is_carrying_out
            && let Some(event) = self.node.poll_event()
        {
            return Some(Output::Event(event));
        }
        self.is_carrying_out = true;
        if let Some(request) = self.node.poll_request() {
            if let Request::Close(closed) = request {
                self.connections.retain(|&(endpoint, _), _| endpoint != closed);
            }
            return Some(Output::Request(request));
        }
        buf.clear();
        buf.extend_from_slice(EARLIER_BYTES);
        let transmit = self.node.poll_transmit(now, buf);
        let may_append = transmit.as_ref().is_some_and(|(_, transmit)| {
            matches!(transmit.action(), Action::Send(_)) && transmit.shared().is_none()
        });
        if !buf.starts_with(EARLIER_BYTES) || (!may_append && buf.len() > EARLIER_BYTES.len()) {
            self.report(Fault::MisusedBuffer);
        }
        buf.advance(EARLIER_BYTES.len().min(buf.len()));
        let Some((endpoint, transmit)) = transmit else {
            self.is_carrying_out = false;
            return self.node.poll_event().map(Output::Event);
        };
        self.check_transmit(endpoint, &transmit);
        Some(Output::Transmit(endpoint, transmit))
    }

    fn check_transmit(&mut self, endpoint: Endpoint, transmit: &Transmit) {
        let peer = transmit.peer();
        match (self.connections.get(&(endpoint, peer)), transmit.action()) {
            (None, _) if peer.address().is_none() => self.report(Fault::NotConnected(peer)),
            (None, Action::Send(Delivery::Unreliable)) | (Some(false), Action::Send(_)) => {}
            (None, _) => self.report(Fault::NotADatagram(peer)),
            (Some(true), Action::Send(_)) => self.report(Fault::SentWhileBlocked(peer)),
            (Some(_), Action::Close | Action::Abort) => {
                _ = self.connections.remove(&(endpoint, peer))
            }
        }
    }
}
