//! Machines with no protocol, for testing hosts.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::net::SocketAddr;

use bytes::{Bytes, BytesMut};
use tickwire_core::{
    Action, CloseCause, Delivery, Endpoint, Input, Instant, Machine, Node, NodeInput, Peer,
    Request, Transmit, Transport,
};

/// Reports each input as an event, and sends what it is told to.
#[derive(Debug)]
pub(crate) struct Probe {
    transport: Transport,
    echoes: bool,
    outgoing: BTreeMap<Peer, VecDeque<(Action, Bytes)>>,
    blocked: BTreeSet<Peer>,
    events: VecDeque<Seen>,
    pub(crate) alarm: Option<Instant>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Seen {
    Opened(Peer, SocketAddr),
    Data(Peer, Bytes, Instant),
    Blocked(Peer),
    Writable(Peer),
    Closed(Peer, CloseCause),
    Alarm(Instant),
}

impl Probe {
    pub(crate) fn new(transport: Transport) -> Self {
        let (outgoing, blocked, events) = Default::default();
        Self { transport, echoes: false, outgoing, blocked, events, alarm: None }
    }

    pub(crate) fn echoing(transport: Transport) -> Self {
        Self { echoes: true, ..Self::new(transport) }
    }

    /// Sends as reliably as the transport can.
    pub(crate) fn send(&mut self, peer: Peer, bytes: &[u8]) {
        let delivery = match self.transport {
            Transport::Datagrams => Delivery::Unreliable,
            _ => Delivery::Reliable,
        };
        self.queue(peer, Action::Send(delivery), bytes);
    }

    pub(crate) fn queue(&mut self, peer: Peer, action: Action, bytes: &[u8]) {
        self.outgoing.entry(peer).or_default().push_back((action, Bytes::copy_from_slice(bytes)));
    }

    fn ready_peer(&self) -> Option<Peer> {
        let mut ready = self.outgoing.iter().filter(|(peer, queue)| {
            !self.blocked.contains(peer) || !matches!(queue[0].0, Action::Send(_))
        });
        ready.next().map(|(&peer, _)| peer)
    }
}

impl Machine for Probe {
    type Event = Seen;

    fn transport(&self) -> Transport {
        self.transport
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        let seen = match input {
            Input::Opened(peer, link) => Seen::Opened(peer, link.address()),
            Input::Data(peer, bytes) => {
                if self.echoes {
                    self.send(peer, &bytes);
                }
                Seen::Data(peer, bytes.into_bytes(), now)
            }
            Input::Blocked(peer) if self.blocked.insert(peer) => Seen::Blocked(peer),
            Input::Writable(peer) if self.blocked.remove(&peer) => Seen::Writable(peer),
            Input::Closed(peer, cause) => {
                self.outgoing.remove(&peer);
                Seen::Closed(peer, cause)
            }
            Input::Timeout if self.alarm.take_if(|at| *at <= now).is_some() => Seen::Alarm(now),
            _ => return,
        };
        self.events.push_back(seen);
    }

    fn poll_transmit(&mut self, _: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        let peer = self.ready_peer()?;
        let queue = self.outgoing.get_mut(&peer)?;
        let (action, bytes) = queue.pop_front()?;
        if queue.is_empty() {
            self.outgoing.remove(&peer);
        }
        Some(match action {
            // Both forms, so that a host must handle both.
            Action::Send(delivery) if bytes.len() % 2 == 0 => {
                Transmit::send_shared(peer, delivery, bytes)
            }
            Action::Send(delivery) => {
                buf.extend_from_slice(&bytes);
                Transmit::send(peer, delivery)
            }
            Action::Close => Transmit::close(peer),
            Action::Abort => Transmit::abort(peer),
        })
    }

    fn poll_event(&mut self) -> Option<Seen> {
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        let has_output = !self.events.is_empty() || self.ready_peer().is_some();
        if has_output { Some(Instant::ZERO) } else { self.alarm }
    }
}

/// Listens for a stream and for datagrams, dials a third party, and passes all it hears on to that.
#[derive(Debug)]
pub(crate) struct Funnel {
    machines: [Probe; 3],
    requests: VecDeque<Request>,
    upstream: Option<Peer>,
    waiting: Vec<u8>,
    bound: VecDeque<(Endpoint, Result<SocketAddr, CloseCause>)>,
}

impl Funnel {
    pub(crate) const STREAM: Endpoint = Endpoint(0);
    pub(crate) const DATAGRAMS: Endpoint = Endpoint(1);
    pub(crate) const UPSTREAM: Endpoint = Endpoint(2);

    pub(crate) fn new(local: SocketAddr, upstream: SocketAddr) -> Self {
        Self {
            machines: [Transport::Stream, Transport::Datagrams, Transport::Stream].map(Probe::new),
            requests: VecDeque::from([
                Request::Listen(Self::STREAM, Transport::Stream, local),
                Request::Listen(Self::DATAGRAMS, Transport::Datagrams, local),
                Request::Dial(Self::UPSTREAM, Transport::Stream, upstream),
            ]),
            upstream: None,
            waiting: Vec::new(),
            bound: VecDeque::new(),
        }
    }

    pub(crate) fn close(&mut self, endpoint: Endpoint) {
        self.requests.push_back(Request::Close(endpoint));
    }
}

impl Node for Funnel {
    type Event = (Endpoint, Result<SocketAddr, CloseCause>);

    fn handle(&mut self, now: Instant, input: NodeInput<'_>) {
        match input {
            NodeInput::Bound(endpoint, result) => self.bound.push_back((endpoint, result)),
            NodeInput::Endpoint(endpoint, input) => {
                let machine = &mut self.machines[usize::from(endpoint.0)];
                machine.handle(now, input);
                match machine.poll_event() {
                    Some(Seen::Opened(peer, _)) if endpoint == Self::UPSTREAM => {
                        self.upstream = Some(peer)
                    }
                    Some(Seen::Data(_, bytes, _)) => self.waiting.extend(bytes),
                    _ => {}
                }
            }
            _ => {}
        }
        if let Some(peer) = self.upstream.filter(|_| !self.waiting.is_empty()) {
            self.machines[2].send(peer, &std::mem::take(&mut self.waiting));
        }
    }

    fn poll_request(&mut self) -> Option<Request> {
        self.requests.pop_front()
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<(Endpoint, Transmit)> {
        let mut machines = (0..).map(Endpoint).zip(&mut self.machines);
        machines.find_map(|(endpoint, machine)| Some((endpoint, machine.poll_transmit(now, buf)?)))
    }

    fn poll_event(&mut self) -> Option<Self::Event> {
        self.bound.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        let own = (!self.requests.is_empty() || !self.bound.is_empty()).then_some(Instant::ZERO);
        Instant::earliest(self.machines.iter().map(Probe::poll_timeout).chain([own]))
    }
}

/// Listens for messages and dials from that socket. Its events are where it is bound, whom it has
/// reached, and why either failed.
#[derive(Debug)]
pub(crate) struct Caller {
    pub(crate) requests: VecDeque<Request>,
    events: VecDeque<Result<SocketAddr, CloseCause>>,
    greetings: Vec<Peer>,
}

impl Caller {
    pub(crate) const LISTENER: Endpoint = Endpoint(0);
    pub(crate) const DIALLER: Endpoint = Endpoint(1);

    pub(crate) fn new(local: SocketAddr) -> Self {
        let requests = [Request::Listen(Self::LISTENER, Transport::Messages, local)].into();
        Self { requests, events: VecDeque::new(), greetings: Vec::new() }
    }

    pub(crate) fn dial(&mut self, address: SocketAddr, fingerprint: Option<[u8; 32]>) {
        let (endpoint, listener) = (Self::DIALLER, Self::LISTENER);
        self.requests.push_back(Request::DialFrom { endpoint, listener, address, fingerprint });
    }
}

impl Node for Caller {
    type Event = Result<SocketAddr, CloseCause>;

    fn handle(&mut self, _: Instant, input: NodeInput<'_>) {
        self.events.push_back(match input {
            NodeInput::Bound(_, result) => result,
            NodeInput::Endpoint(Self::DIALLER, Input::Opened(peer, link)) => {
                self.greetings.push(peer);
                Ok(link.address())
            }
            NodeInput::Endpoint(Self::DIALLER, Input::Closed(_, cause)) => Err(cause),
            _ => return,
        });
    }

    fn poll_request(&mut self) -> Option<Request> {
        self.requests.pop_front()
    }

    fn poll_transmit(&mut self, _: Instant, _: &mut BytesMut) -> Option<(Endpoint, Transmit)> {
        let hello =
            Transmit::send_shared(self.greetings.pop()?, Delivery::Reliable, "hello".into());
        Some((Self::DIALLER, hello))
    }

    fn poll_event(&mut self) -> Option<Self::Event> {
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        let is_idle =
            self.requests.is_empty() && self.events.is_empty() && self.greetings.is_empty();
        (!is_idle).then_some(Instant::ZERO)
    }
}

/// Each piece of data among some events.
pub(crate) fn pieces(events: &[Seen]) -> Vec<Bytes> {
    let data = events.iter().filter_map(|seen| match seen {
        Seen::Data(_, bytes, _) => Some(bytes.clone()),
        _ => None,
    });
    data.collect()
}
