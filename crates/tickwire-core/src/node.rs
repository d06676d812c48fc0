use core::net::SocketAddr;
use core::ops::{Deref, DerefMut};

use bytes::BytesMut;

use crate::{CloseCause, Input, Instant, Machine, Transmit, Transport};

/// A program that owns machines on numbered endpoints, and asks its host to listen and dial.
///
/// It keeps the promises of [`Machine`] on every endpoint. [`Solo`] makes a node of one machine.
pub trait Node {
    /// What the node tells the application.
    type Event;

    /// Takes in something that happened at `now`.
    fn handle(&mut self, now: Instant, input: NodeInput<'_>);

    /// Gives the next request for a socket. Hosts drain these before transmits.
    #[must_use]
    fn poll_request(&mut self) -> Option<Request>;

    /// As [`Machine::poll_transmit`], with the endpoint to send from.
    #[must_use]
    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<(Endpoint, Transmit)>;

    /// As [`Machine::poll_event`].
    #[must_use]
    fn poll_event(&mut self) -> Option<Self::Event>;

    /// The earliest deadline of the node and its machines.
    #[must_use]
    fn poll_timeout(&self) -> Option<Instant>;
}

/// One of a node's sockets. The node picks the numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Endpoint(pub u16);

/// Something that happened, told to a [`Node`] by its host.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NodeInput<'a> {
    /// An input for the machine on this endpoint. Never [`Input::Timeout`].
    Endpoint(Endpoint, Input<'a>),
    /// The local address that a listen, or a dial on plain datagrams, was given; or why it failed.
    Bound(Endpoint, Result<SocketAddr, CloseCause>),
    /// Time has passed, for the node and all its machines.
    Timeout,
}

/// What a [`Node`] asks of its host. Closed, since every host must carry out every request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// Accept peers at this local address; port 0 picks a free one. Answered by
    /// [`NodeInput::Bound`].
    Listen(Endpoint, Transport, SocketAddr),
    /// Connect to this address. Answered by [`Input::Opened`] or [`Input::Closed`]. On plain
    /// datagrams it only binds a free port, if the endpoint has none.
    Dial(Endpoint, Transport, SocketAddr),
    /// As `Dial` for messages, but from the socket of an endpoint that listens for messages. The
    /// other end then sees the address at which this node can be dialled, even through a NAT.
    DialFrom {
        /// Whose connection it is.
        endpoint: Endpoint,
        /// Whose socket it uses. If that is not listening, [`NodeInput::Bound`] gives an error.
        listener: Endpoint,
        /// The address of the node to connect to.
        address: SocketAddr,
        /// The SHA-256 of the only certificate to trust, in place of the endpoint's usual check.
        fingerprint: Option<[u8; 32]>,
    },
    /// Send a packet that means nothing from the socket on which this endpoint listens for messages, so
    /// that a NAT in front of it lets this address in. It may be lost, and has no answer.
    Punch(Endpoint, SocketAddr),
    /// Stop listening, and close the endpoint's connections as [`Action::Close`] does. No further
    /// input about them follows.
    ///
    /// [`Action::Close`]: crate::Action::Close
    Close(Endpoint),
}

/// A lone machine as a [`Node`] on endpoint 0. It dereferences to the machine.
#[derive(Clone, Debug)]
pub struct Solo<M> {
    machine: M,
    request: Option<Request>,
}

const ONLY: Endpoint = Endpoint(0);

impl<M: Machine> Solo<M> {
    /// A machine whose host opens endpoint 0 without being asked.
    pub fn new(machine: M) -> Self {
        Self { machine, request: None }
    }

    /// A server that listens at `address`.
    pub fn listen(address: SocketAddr, machine: M) -> Self {
        Self { request: Some(Request::Listen(ONLY, machine.transport(), address)), machine }
    }

    /// A client that dials `address`.
    pub fn dial(address: SocketAddr, machine: M) -> Self {
        Self { request: Some(Request::Dial(ONLY, machine.transport(), address)), machine }
    }

    /// Gives the machine back.
    pub fn into_inner(self) -> M {
        self.machine
    }
}

impl<M: Machine> Node for Solo<M> {
    type Event = M::Event;

    fn handle(&mut self, now: Instant, input: NodeInput<'_>) {
        match input {
            NodeInput::Endpoint(_, input) => self.machine.handle(now, input),
            NodeInput::Timeout => self.machine.handle(now, Input::Timeout),
            NodeInput::Bound(..) => {}
        }
    }

    fn poll_request(&mut self) -> Option<Request> {
        self.request.take()
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<(Endpoint, Transmit)> {
        Some((ONLY, self.machine.poll_transmit(now, buf)?))
    }

    fn poll_event(&mut self) -> Option<M::Event> {
        self.machine.poll_event()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        match self.request {
            Some(_) => Some(Instant::ZERO),
            None => self.machine.poll_timeout(),
        }
    }
}

impl<M> Deref for Solo<M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.machine
    }
}

impl<M> DerefMut for Solo<M> {
    fn deref_mut(&mut self) -> &mut M {
        &mut self.machine
    }
}
