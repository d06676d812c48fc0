//! Holds one machine to the contract, under inputs that a test or a fuzzer chooses.
//!
//! Every input and call goes to two copies of the machine, each behind a [`Monitor`]. The monitor
//! checks each output as it comes. Any difference between the copies shows that something hidden,
//! such as a clock or a hash order, has reached the output.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Debug};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use tickwire_core::{Action, CloseCause, Endpoint, Input, Instant, Machine, NodeInput, Peer, Solo};

use super::{Fault, Monitor, Output, Violation};

/// How many deadlines [`Harness::finish`] waits through for silent sessions to end.
const MAX_CLOSING_TIMEOUTS: usize = 10_000;

/// Drives a machine and its twin with inputs that you choose, and notes each broken promise.
///
/// ```
/// # use std::{fmt::Debug, time::Duration};
/// # use tickwire_core::{Input, Link, Machine, Peer};
/// use tickwire_sim::contract::Harness;
///
/// fn survives<M: Machine<Event: Debug>>(make: impl Fn() -> M, junk: &[u8]) {
///     let mut harness = Harness::new(make);
///     let peer = Peer::connection(1);
///     harness.handle(Input::Opened(peer, Link::new("192.0.2.7:5000".parse().unwrap())));
///     harness.handle(Input::data(peer, junk));
///     harness.advance(Duration::from_secs(60));
///     harness.handle(Input::Timeout);
///     harness.drain();
///     assert_eq!(harness.finish(), []);
/// }
/// ```
pub struct Harness<M: Machine> {
    monitor: Monitor<Solo<M>>,
    twin: Monitor<Solo<M>>,
    now: Instant,
    ever_opened: BTreeSet<Peer>,
    classify: fn(&M::Event) -> Lifecycle,
    /// How many sessions with each peer still owe their closing event.
    sessions: BTreeMap<Peer, usize>,
}

/// What an event says about a session. A client, whose events name no peer, may use any fixed one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifecycle {
    /// It is about no session.
    Unrelated,
    /// It is a session's first. For one that starts with no event, call [`Harness::began`].
    Began(Peer),
    /// It belongs to a live session.
    During(Peer),
    /// It is a session's last.
    Ended(Peer),
}

/// All that a machine had to give.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Drained<E> {
    /// Each transmit, with its payload.
    pub transmits: Vec<(Peer, Action, Bytes)>,
    /// Each event.
    pub events: Vec<E>,
}

impl<M: Machine<Event: Debug>> Harness<M> {
    /// Makes two machines, at [`Instant::ZERO`]. Their events are compared by their `Debug` text.
    pub fn new(make: impl Fn() -> M) -> Self {
        Self {
            monitor: Monitor::new(Solo::new(make())),
            twin: Monitor::new(Solo::new(make())),
            now: Instant::ZERO,
            ever_opened: BTreeSet::new(),
            classify: |_| Lifecycle::Unrelated,
            sessions: BTreeMap::new(),
        }
    }

    /// Also checks that each session ends with exactly one event, and that none follows it.
    #[must_use]
    pub fn with_lifecycle(self, classify: fn(&M::Event) -> Lifecycle) -> Self {
        Self { classify, ..self }
    }

    /// Notes that an input or a call has started a session, which now owes a closing event.
    pub fn began(&mut self, peer: Peer) {
        *self.sessions.entry(peer).or_default() += 1;
    }

    /// The machine, to read.
    pub fn machine(&self) -> &M {
        &self.monitor.node
    }

    /// The time that the machine is given.
    pub fn now(&self) -> Instant {
        self.now
    }

    /// Sets the time, forwards or backwards. No timer fires until [`Input::Timeout`].
    pub fn set_now(&mut self, now: Instant) {
        self.now = now;
    }

    /// Moves the time on. No timer fires until [`Input::Timeout`].
    pub fn advance(&mut self, duration: Duration) {
        self.now += duration;
    }

    /// Gives the machine an input, and says whether it did: a host never opens a peer twice, so
    /// such an input is dropped.
    pub fn handle(&mut self, input: Input<'_>) -> bool {
        let input = match input {
            Input::Opened(peer, _) if !self.ever_opened.insert(peer) => return false,
            Input::Timeout => NodeInput::Timeout,
            input => NodeInput::Endpoint(Endpoint(0), input),
        };
        self.twin.handle(self.now, input.clone());
        self.monitor.handle(self.now, input);
        true
    }

    /// Calls one of the machine's own methods, on it and on its twin.
    pub fn call<R>(&mut self, mut call: impl FnMut(&mut M, Instant) -> R) -> R {
        call(self.twin.node_at(self.now), self.now);
        call(self.monitor.node_at(self.now), self.now)
    }

    /// Polls the machine until it has nothing more.
    pub fn drain(&mut self) -> Drained<M::Event> {
        let drained = drain(&mut self.monitor, self.now);
        let twin = drain(&mut self.twin, self.now);
        if drained.transmits != twin.transmits
            || format!("{:?}", drained.events) != format!("{:?}", twin.events)
            || self.machine().poll_timeout() != self.twin.node.poll_timeout()
        {
            self.monitor.report(Fault::NotRepeatable);
        }
        for event in &drained.events {
            self.follow((self.classify)(event));
        }
        drained
    }

    /// Moves to the machine's deadline, if it has one, gives it a timeout and drains it.
    pub fn wake(&mut self) -> Option<Drained<M::Event>> {
        self.now = self.now.max(self.machine().poll_timeout()?);
        self.handle(Input::Timeout);
        Some(self.drain())
    }

    /// Closes every connection, lets the remaining sessions time out, and gives every violation.
    #[must_use]
    pub fn finish(mut self) -> Vec<Violation> {
        for peer in self.monitor.open_peers() {
            self.handle(Input::Closed(peer, CloseCause::Finished));
        }
        self.drain();
        for _ in 0..MAX_CLOSING_TIMEOUTS {
            if self.sessions.is_empty() || self.wake().is_none() {
                break;
            }
        }
        for peer in self.sessions.into_keys() {
            self.monitor.report(Fault::NeverEnded(peer));
        }
        self.monitor.violations
    }

    fn follow(&mut self, lifecycle: Lifecycle) {
        match lifecycle {
            Lifecycle::Began(peer) => self.began(peer),
            Lifecycle::During(peer) | Lifecycle::Ended(peer)
                if !self.sessions.contains_key(&peer) =>
            {
                self.monitor.report(Fault::EventOutsideSession(peer));
            }
            Lifecycle::Ended(peer) => {
                if let Some(owed @ 2..) = self.sessions.remove(&peer) {
                    self.sessions.insert(peer, owed - 1);
                }
            }
            Lifecycle::During(_) | Lifecycle::Unrelated => {}
        }
    }
}

impl<M: Machine> Debug for Harness<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Harness")
            .field("now", &self.now)
            .field("violations", &self.monitor.violations)
            .finish_non_exhaustive()
    }
}

fn drain<M: Machine>(monitor: &mut Monitor<Solo<M>>, now: Instant) -> Drained<M::Event> {
    let mut drained = Drained { transmits: Vec::new(), events: Vec::new() };
    let mut buf = BytesMut::new();
    while let Some(output) = monitor.poll(now, &mut buf) {
        match output {
            Output::Event(event) => drained.events.push(event),
            Output::Transmit(_, transmit) => {
                let bytes = Bytes::copy_from_slice(transmit.payload(&buf));
                drained.transmits.push((transmit.peer(), transmit.action(), bytes));
            }
            Output::Request(_) => {}
        }
    }
    drained
}
