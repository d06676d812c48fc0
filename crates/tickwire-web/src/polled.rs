//! The host of a node in a page.
//!
//! A page cannot block, so what arrives waits in the connection until the game polls. A poll hands
//! the node those inputs one at a time, with the events of each before the next, then at most one
//! timeout, and then sends. Each flush sets an alarm for the next deadline, by which a hidden tab
//! that gets no frames can still be woken.

use std::net::Ipv4Addr;
use std::time::Duration;
use std::{fmt, io};

use tickwire_core::bytes::BytesMut;
use tickwire_core::{
    Action, CloseCause, Endpoint, Input, Instant, Machine, Node, NodeInput, Peer, Request, Solo,
    Transmit, Transport,
};
use wasm_bindgen::closure::Closure;

use crate::connection::Connection;
use crate::{Carrier, ClientConfig, Conditions, browser};

/// Runs a client in a browser's frame loop. It has one connection at a time.
pub struct Polled<N> {
    node: N,
    url: String,
    config: ClientConfig,
    conditions: Conditions,
    connection: Option<Connection>,
    dials: u64,
    last_failure: Option<String>,
    /// The browser's time at [`Instant::ZERO`].
    origin: f64,
    alarm: browser::Alarm,
    /// Kept alive for the alarm.
    on_wake: Option<Closure<dyn FnMut()>>,
    transmitted: BytesMut,
}

impl<M: Machine> Polled<Solo<M>> {
    /// Starts to connect to the server whose web port is at `url`, such as `http://localhost:8080`,
    /// or `/` for the page's own. The machine's events tell how that went.
    pub fn connect(url: &str, config: ClientConfig, machine: M) -> Self {
        Self::new(url, config, Solo::dial((Ipv4Addr::UNSPECIFIED, 0).into(), machine))
    }
}

impl<N: Node> Polled<N> {
    /// As [`connect`](Self::connect), for a node that dials by itself, such as one that resumes.
    /// Each dial goes to `url`, whatever address it names, and takes the place of the one before.
    pub fn new(url: &str, config: ClientConfig, node: N) -> Self {
        let mut polled = Self {
            node,
            url: url.into(),
            config,
            conditions: Conditions::default(),
            connection: None,
            dials: 0,
            last_failure: None,
            origin: browser::now(),
            alarm: browser::Alarm::new(),
            on_wake: None,
            transmitted: BytesMut::new(),
        };
        polled.flush();
        polled
    }

    /// Handles what has arrived and what is due, and gives each event to `on_event`. It never waits.
    pub fn poll(&mut self, mut on_event: impl FnMut(&mut Self, N::Event)) {
        let mut has_fired = false;
        loop {
            while let Some(event) = self.node.poll_event() {
                on_event(self, event);
            }
            // What has arrived comes first, or a page that was paused would take its server for silent.
            let now = self.now();
            if let Some(input) = self.next_input(now) {
                self.node.handle(now, input);
            } else if !has_fired && self.node.poll_timeout().is_some_and(|at| at <= now) {
                has_fired = true;
                self.node.handle(now, NodeInput::Timeout);
            } else {
                return self.flush();
            }
        }
    }

    /// Has the browser call `wake` whenever there is something to poll for, even while the tab is
    /// hidden and gets no frames. Poll from it. It is never called from inside this type's methods.
    pub fn on_wake(&mut self, wake: impl FnMut() + 'static) {
        self.alarm.start(self.on_wake.insert(Closure::new(wake)));
    }

    /// The time to give to the machine's own methods. It starts at [`Instant::ZERO`].
    pub fn now(&self) -> Instant {
        Instant::ZERO + Duration::from_micros(((browser::now() - self.origin) * 1e3) as u64)
    }

    /// The node. A [`Solo`] dereferences to its machine.
    pub fn node(&self) -> &N {
        &self.node
    }

    /// The node, for its own methods. What they send leaves at the next poll or
    /// [`flush`](Self::flush).
    pub fn node_mut(&mut self) -> &mut N {
        &mut self.node
    }

    /// What carries the connection, while one is open.
    pub fn carrier(&self) -> Option<Carrier> {
        self.connection.as_ref()?.carrier
    }

    /// Why the latest connection or dial failed, in more words than its [`CloseCause`].
    pub fn last_failure(&self) -> Option<&str> {
        self.last_failure.as_deref()
    }

    /// Adds latency, jitter and loss to the real link's, to show how the game feels on a bad one.
    pub fn set_conditions(&mut self, conditions: Conditions) {
        self.conditions = conditions;
    }

    /// Sends what the node has queued.
    pub fn flush(&mut self) {
        let now = self.now();
        loop {
            self.transmitted.clear();
            if let Some(request) = self.node.poll_request() {
                self.grant(now, request);
            } else if let Some((_, transmit)) = self.node.poll_transmit(now, &mut self.transmitted)
            {
                self.transmit(now, &transmit);
            } else {
                break;
            }
        }
        let own_deadline = self.connection.as_mut().and_then(|connection| {
            connection.flush(now);
            connection.deadline(now)
        });
        if let Some(deadline) = Instant::earliest([self.node.poll_timeout(), own_deadline]) {
            self.alarm.set(self.origin + (deadline - Instant::ZERO).as_secs_f64() * 1e3);
        }
    }

    /// Sends what the node has queued, and closes. Tell the machine to say goodbye first. The
    /// browser finishes in the background, so this never waits, and never fails.
    pub fn close(mut self) -> io::Result<()> {
        self.flush();
        self.close_connection();
        Ok(())
    }

    fn next_input(&mut self, now: Instant) -> Option<NodeInput<'static>> {
        let connection = self.connection.as_mut()?;
        let input = connection.poll_input(now, self.conditions)?;
        let endpoint = connection.endpoint;
        if let Input::Closed(..) = input {
            self.last_failure = Some(connection.explanation());
            self.connection = None;
        }
        Some(NodeInput::Endpoint(endpoint, input))
    }

    fn grant(&mut self, now: Instant, request: Request) {
        match request {
            Request::Dial(endpoint, Transport::Messages, _) => self.dial(endpoint),
            Request::Close(endpoint) => {
                if self.connection.as_ref().is_some_and(|it| it.endpoint == endpoint) {
                    self.close_connection();
                }
            }
            Request::Listen(endpoint, ..)
            | Request::Dial(endpoint, ..)
            | Request::DialFrom { endpoint, .. } => {
                self.last_failure = Some("a page can only dial, and only for messages".into());
                let refusal = Err(CloseCause::AddressUnavailable);
                self.node.handle(now, NodeInput::Bound(endpoint, refusal));
            }
            Request::Punch(..) => {}
        }
    }

    fn dial(&mut self, endpoint: Endpoint) {
        self.dials += 1;
        let only = self.config.only.map(Carrier::name);
        let link = browser::Link::new(&self.url, &self.config.protocol, only, &self.alarm);
        self.connection = Some(Connection::new(endpoint, Peer::connection(self.dials), link));
    }

    fn transmit(&mut self, now: Instant, transmit: &Transmit) {
        let peer = transmit.peer();
        let Some(connection) = self.connection.as_mut().filter(|it| it.peer == peer) else {
            return;
        };
        match transmit.action() {
            Action::Send(delivery) => {
                let message = transmit.payload(&self.transmitted);
                if connection.send(now, self.conditions, delivery, message) {
                    let blocked = NodeInput::Endpoint(connection.endpoint, Input::Blocked(peer));
                    self.node.handle(now, blocked);
                }
            }
            Action::Close => self.close_connection(),
            Action::Abort => self.connection = None,
        }
    }

    fn close_connection(&mut self) {
        if let Some(connection) = self.connection.take() {
            connection.close();
        }
    }
}

impl<N> Drop for Polled<N> {
    fn drop(&mut self) {
        self.alarm.stop();
    }
}

impl<N: fmt::Debug> fmt::Debug for Polled<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Polled").field("node", &self.node).finish_non_exhaustive()
    }
}
