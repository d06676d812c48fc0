//! The simulator's loop.
//!
//! Time moves only in `step`, which jumps to the next packet or deadline and gives it to its host.
//! The host is then drained, as by a driver, and what it sends goes to the network to arrive later.
//! A host that the caller has touched gets a turn first, since it may have something to send.
//!
//! To stop at an event, a host's turn is paused in the middle. Nothing else happens until the next
//! step has finished that turn.

use std::any::Any;
use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ops::{Index, IndexMut};
use std::time::Duration;
use std::{fmt, mem};

use rand::RngExt;
use tickwire_core::{Input, Instant, Machine, Node, NodeInput, Payload, Solo, Timers};

use crate::contract::Violation;
use crate::host::{Carrier, Process, Running, Stop};
use crate::network::{Network, Router};
use crate::trace::Digest;
use crate::{Conditions, Host, Nat, Record, RecordKind, Traffic};

/// How soon a node whose deadline is still past after a drain is woken. Time must move on, or a
/// node that spins would hang the run.
const SPIN_DELAY: Duration = Duration::from_millis(1);

/// Nodes on a simulated network, in virtual time.
///
/// Index it with a [`Host`] to reach a node; what you make the node send leaves at the next step.
/// A method that takes a `Host` panics if it is from another simulator.
pub struct Sim {
    pub(crate) network: Network,
    pub(crate) make_carrier: Option<Box<MakeCarrier>>,
    hosts: Vec<Slot>,
    deadlines: Timers<usize>,
    /// Hosts that the caller may have given something to send.
    touched: BTreeSet<usize>,
    /// The host that stopped at an event, and whether its turn began with a timeout.
    paused: Option<(usize, bool)>,
    digest: Digest,
    violations: Vec<Violation>,
}

/// Takes a host's index and address.
type MakeCarrier = dyn Fn(usize, IpAddr) -> Box<dyn Carrier>;

struct Slot {
    process: Box<dyn Process>,
    ip: IpAddr,
    has_crashed: bool,
    traffic: Traffic,
    capture: Option<Vec<Record>>,
}

impl Sim {
    /// An empty network at [`Instant::ZERO`], with these conditions on every link.
    pub fn new(seed: u64, conditions: Conditions) -> Self {
        Self {
            network: Network::new(seed, conditions),
            make_carrier: None,
            hosts: Vec::new(),
            deadlines: Timers::default(),
            touched: BTreeSet::new(),
            paused: None,
            digest: Digest::default(),
            violations: Vec::new(),
        }
    }

    /// Adds a host with this address that runs `node`.
    ///
    /// # Panics
    ///
    /// If a running host has the address.
    pub fn add<N: Node + 'static>(&mut self, ip: IpAddr, node: N) -> Host<N> {
        let host = Host::new(self.hosts.len(), ip);
        assert!(self.network.live.insert(ip, host.index).is_none(), "two hosts at {ip}");
        let carrier = self.make_carrier.as_ref().map(|make| make(host.index, ip));
        self.hosts.push(Slot {
            process: Box::new(Running::new(host, node, carrier)),
            ip,
            has_crashed: false,
            traffic: Traffic::default(),
            capture: None,
        });
        self.touched.insert(host.index);
        host
    }

    /// Adds a host whose machine listens at `address`. Panics as [`add`](Self::add) does.
    pub fn listen<M: Machine + 'static>(
        &mut self,
        address: SocketAddr,
        machine: M,
    ) -> Host<Solo<M>> {
        self.add(address.ip(), Solo::listen(address, machine))
    }

    /// Adds a host, at a fresh address, whose machine dials `address`.
    pub fn dial<M: Machine + 'static>(&mut self, address: SocketAddr, machine: M) -> Host<Solo<M>> {
        // These ranges are set aside for test networks.
        let fresh = (self.hosts.len() as u32 + 1..).map(|number| match address {
            SocketAddr::V4(_) => IpAddr::from(Ipv4Addr::from_bits(0xc612_0000 + number)),
            SocketAddr::V6(_) => Ipv6Addr::from_bits(0x2001_0002 << 96 | u128::from(number)).into(),
        });
        let ip = fresh.into_iter().find(|ip| !self.network.live.contains_key(ip));
        self.add(ip.expect("there are more addresses than hosts"), Solo::dial(address, machine))
    }

    /// Stops a host without a word to its peers, and frees its address. Its node can still be read.
    pub fn crash<N>(&mut self, host: Host<N>) {
        if !mem::replace(&mut self.hosts[host.index].has_crashed, true) {
            self.network.crash(host.index, host.ip());
        }
    }

    /// Changes the conditions of every link that has none of its own.
    pub fn set_conditions(&mut self, conditions: Conditions) {
        self.network.links.usual = conditions;
    }

    /// Gives packets from one address to another conditions of their own, in that direction only.
    pub fn set_link(&mut self, from: IpAddr, to: IpAddr, conditions: Conditions) {
        self.network.links.special.insert((from, to), conditions);
    }

    /// Loses all that two addresses send each other from now on.
    pub fn partition(&mut self, a: IpAddr, b: IpAddr) {
        self.network.links.partitioned.extend([(a, b), (b, a)]);
    }

    /// Ends a [`partition`](Self::partition).
    pub fn heal(&mut self, a: IpAddr, b: IpAddr) {
        self.network.links.partitioned.retain(|&route| route != (a, b) && route != (b, a));
    }

    /// Makes every link lose all that is sent in the `length` of time from `start`.
    pub fn outage(&mut self, start: Instant, length: Duration) {
        self.network.links.outages.push(start..start + length);
    }

    /// Puts the host at `ip` behind a router of its own, which others know as `public`. Doing so
    /// again gives it a new router, as when a phone changes networks.
    ///
    /// Routers act on datagrams, and so on QUIC. Streams, and messages on ideal links, pass them by.
    pub fn put_behind_nat(&mut self, ip: IpAddr, public: IpAddr, kind: Nat) {
        self.network.add_router(Router::new(kind, ip, public));
    }

    /// The virtual time.
    pub fn now(&self) -> Instant {
        self.network.now
    }

    /// Runs for this much virtual time.
    pub fn run_for(&mut self, duration: Duration) {
        let end = self.now() + duration;
        while self.step(end) {}
    }

    /// Lets the next packet arrive or timer fire. If nothing happens by `end`, it moves the clock
    /// there and returns `false`.
    pub fn step(&mut self, end: Instant) -> bool {
        if let Some((index, timed_out)) = self.paused.take() {
            self.touched.remove(&index);
            self.take_turn(index, None, timed_out);
        } else if let Some(index) = self.touched.pop_first() {
            self.run(index, None);
        } else {
            let packet = self.network.next_time();
            let next =
                Instant::earliest([packet, self.deadlines.earliest()]).filter(|&at| at <= end);
            self.network.now = self.now().max(next.unwrap_or(end));
            if next.is_none() {
                return false;
            } else if next == packet {
                self.network.step();
            } else if let Some(index) = self.deadlines.pop_due(self.now()) {
                self.run(index, Some(NodeInput::Timeout));
            }
        }
        while self.paused.is_none()
            && let Some((index, input)) = self.network.inbox.pop_front()
        {
            self.give(index, input);
        }
        self.note_records();
        true
    }

    /// Runs until this host raises an event, and stops right there, as a driver does. So the
    /// event can be answered before the node moves on. `None` means that the clock is at `end`.
    pub fn next_event<N: Node + 'static>(
        &mut self,
        host: Host<N>,
        end: Instant,
    ) -> Option<N::Event> {
        self.running_mut(host).pauses_at_event = true;
        while self.running_mut(host).events.is_empty() && self.step(end) {}
        let running = self.running_mut(host);
        running.pauses_at_event = false;
        running.events.pop_front()
    }

    /// Takes the events that a node has raised. They pile up until taken.
    ///
    /// The node has moved past them all: even one [`step`](Self::step) may bring both a peer's
    /// request and its leaving. So serve from [`next_event`](Self::next_event).
    pub fn take_events<N: Node + 'static>(&mut self, host: Host<N>) -> Vec<N::Event> {
        mem::take(&mut self.running_mut(host).events).into()
    }

    /// Starts to keep what a host sends and receives, as a capture on that host would.
    pub fn capture<N>(&mut self, host: Host<N>) {
        self.hosts[host.index].capture.get_or_insert_default();
    }

    /// Takes what has been captured on a host.
    pub fn take_records<N>(&mut self, host: Host<N>) -> Vec<Record> {
        self.hosts[host.index].capture.as_mut().map(mem::take).unwrap_or_default()
    }

    /// The bytes that a host has sent and received.
    pub fn traffic<N>(&self, host: Host<N>) -> Traffic {
        self.hosts[host.index].traffic
    }

    /// The promises that nodes have broken so far.
    pub fn violations(&self) -> &[Violation] {
        &self.violations
    }

    /// A hash of all that every host has sent and received, and when.
    pub fn digest(&self) -> u64 {
        self.digest.value()
    }

    /// Hands over data as a slice or as `Bytes`, at random, since a machine must take both.
    fn give(&mut self, index: usize, input: NodeInput<'static>) {
        match input {
            NodeInput::Endpoint(endpoint, Input::Data(peer, bytes))
                if self.network.links.rng.random() =>
            {
                let input = Input::Data(peer, Payload::Borrowed(&bytes));
                self.run(index, Some(NodeInput::Endpoint(endpoint, input)));
            }
            input => self.run(index, Some(input)),
        }
    }

    fn run(&mut self, index: usize, input: Option<NodeInput<'_>>) {
        let timed_out = input == Some(NodeInput::Timeout);
        self.take_turn(index, input, timed_out);
    }

    fn take_turn(&mut self, index: usize, input: Option<NodeInput<'_>>, timed_out: bool) {
        let slot = &mut self.hosts[index];
        if slot.has_crashed {
            return;
        }
        let now = self.network.now;
        match slot.process.run(input, &mut self.network, &mut self.violations) {
            Stop::Paused => self.paused = Some((index, timed_out)),
            Stop::Idle(Some(at)) if timed_out && at <= now => {
                self.deadlines.set(index, now + SPIN_DELAY)
            }
            Stop::Idle(Some(at)) => self.deadlines.set(index, at),
            Stop::Idle(None) => self.deadlines.clear(index),
        }
    }

    fn note_records(&mut self) {
        for (index, record) in self.network.seen.drain(..) {
            let slot = &mut self.hosts[index];
            self.digest.add(index, &record);
            match &record.kind {
                RecordKind::Data(bytes) if record.source.ip() == slot.ip => {
                    slot.traffic.sent += bytes.len() as u64;
                }
                RecordKind::Data(bytes) => slot.traffic.received += bytes.len() as u64,
                RecordKind::Opened | RecordKind::Closed => {}
            }
            if let Some(capture) = &mut slot.capture {
                capture.push(record);
            }
        }
    }

    fn running_mut<N: Node + 'static>(&mut self, host: Host<N>) -> &mut Running<N> {
        let process: &mut dyn Any = &mut *self.hosts[host.index].process;
        process.downcast_mut().expect("the host is from another simulator")
    }
}

impl<N: Node + 'static> Index<Host<N>> for Sim {
    type Output = N;

    fn index(&self, host: Host<N>) -> &N {
        let process: &dyn Any = &*self.hosts[host.index].process;
        let running: &Running<N> =
            process.downcast_ref().expect("the host is from another simulator");
        &running.monitor.node
    }
}

impl<N: Node + 'static> IndexMut<Host<N>> for Sim {
    fn index_mut(&mut self, host: Host<N>) -> &mut N {
        self.touched.insert(host.index);
        let now = self.now();
        self.running_mut(host).monitor.node_at(now)
    }
}

impl fmt::Debug for Sim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sim")
            .field("now", &self.now())
            .field("hosts", &self.hosts.len())
            .finish_non_exhaustive()
    }
}
