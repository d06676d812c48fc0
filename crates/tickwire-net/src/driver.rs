//! The loop that runs a node on sockets.
//!
//! Each pass does the first of these that it can: hand the caller an event, carry out the node's
//! requests and transmits, or give the node one input. So the node's output is drained before it
//! gets more input, and nothing piles up in between.
//!
//! Inputs come from the TCP and UDP sockets, from QUIC and from the alarm. Each has a waker that
//! puts it in one queue, and gets one bounded turn when it reaches the front. So a flood on one
//! socket holds up neither the others nor the timers.

use std::future::poll_fn;
use std::net::SocketAddr;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use std::{fmt, io};

use bytes::BytesMut;
use tickwire_core::{Endpoint, Input, Instant, Machine, Node, NodeInput, Request, Solo, Transport};
use tokio::net::{ToSocketAddrs, lookup_host};
use tokio::task::coop;
use tokio::time::timeout;

use crate::alarm::Alarm;
use crate::socket::LINGER;
use crate::table::{Table, needs_quic};
use crate::{Recorder, quic};

/// The deadline, and QUIC's sockets as one, take their turns among the table's sockets.
const ALARM_ID: u64 = 0;
const QUIC_ID: u64 = u64::MAX;
/// Fits any datagram.
const RECEIVE_SIZE: usize = 65_536;

/// Runs a node on real sockets, in the caller's tokio task.
///
/// Nothing happens between calls: reading, writing and timers all run inside
/// [`next_event`](Self::next_event). So the machine needs no lock, and a caller who falls behind
/// slows its peers down instead of filling a queue.
pub struct Driver<N> {
    node: N,
    pub(crate) table: Table,
    pub(crate) quic: quic::Host,
    alarm: Alarm,
    received: Box<[u8]>,
    transmitted: BytesMut,
    remote: Option<SocketAddr>,
}

impl<M: Machine> Driver<Solo<M>> {
    /// Binds a server's socket. The address may have a host name, and port 0.
    pub async fn listen(address: impl ToSocketAddrs, machine: M) -> io::Result<Self> {
        Self::new(Solo::new(machine)).listening(address).await
    }

    /// Looks up a server and starts to connect. The machine's events tell how that went.
    ///
    /// A connection races a name's addresses: IPv4 starts first, and each further one 250 ms later.
    /// Plain datagrams go to the first, which is [`remote_addr`](Self::remote_addr).
    pub async fn connect(address: impl ToSocketAddrs, machine: M) -> io::Result<Self> {
        Self::new(Solo::new(machine)).connecting(address).await
    }

    /// The address that a server, or a client on plain datagrams, is bound to.
    pub fn local_addr(&self) -> Option<SocketAddr> {
        self.table.local_address(Endpoint(0)).or_else(|| self.quic.local_address(Endpoint(0)))
    }

    /// The first address of the server that was given to [`connect`](Self::connect).
    pub fn remote_addr(&self) -> Option<SocketAddr> {
        self.remote
    }

    /// Stops a server. It calls `stop`, which is the machine's own `shut_down`, gives each remaining
    /// event to `on_event`, and [closes](Self::close) once the machine has let go of every peer.
    ///
    /// On plain datagrams, that is when the machine has no deadline. A machine gets two seconds.
    ///
    /// ```no_run
    /// # use tickwire_core::{Instant, Machine, Solo};
    /// # trait Server: Machine<Event: std::fmt::Debug> { fn shut_down(&mut self, now: Instant); }
    /// # async fn stop<Zone: Server>(driver: tickwire_net::Driver<Solo<Zone>>) -> std::io::Result<()> {
    /// driver.shut_down(Zone::shut_down, |_driver, event| println!("{event:?}")).await
    /// # }
    /// ```
    pub async fn shut_down(
        mut self,
        stop: impl FnOnce(&mut M, Instant),
        mut on_event: impl FnMut(&mut Self, M::Event),
    ) -> io::Result<()> {
        let now = self.now();
        stop(&mut self.node, now);
        let goodbyes = poll_fn(|cx| {
            while let Poll::Ready(Some(event)) = self.poll_event(cx) {
                on_event(&mut self, event);
            }
            let has_peers = match self.node.transport() {
                Transport::Datagrams => Machine::poll_timeout(&*self.node).is_some(),
                _ => self.table.has_connections() || self.quic.has_connections(),
            };
            if has_peers { Poll::Pending } else { Poll::Ready(()) }
        });
        _ = timeout(LINGER, goodbyes).await;
        self.close().await
    }

    pub(crate) async fn listening(mut self, address: impl ToSocketAddrs) -> io::Result<Self> {
        let address = resolve(address).await?[0];
        match self.node.transport() {
            Transport::Messages if self.quic.is_set_up() => {
                self.quic.listen(self.now(), address)?
            }
            transport => _ = self.table.listen(Endpoint(0), transport, address)?,
        }
        Ok(self)
    }

    pub(crate) async fn connecting(mut self, address: impl ToSocketAddrs) -> io::Result<Self> {
        let addresses = resolve(address).await?;
        self.remote = Some(addresses[0]);
        match self.node.transport() {
            Transport::Messages if self.quic.is_set_up() => self.quic.dial(self.now(), &addresses),
            transport => _ = self.table.dial(Endpoint(0), transport, addresses).transpose()?,
        }
        Ok(self)
    }
}

impl<N: Node> Driver<N> {
    /// Runs a node that asks for its own sockets. Its time starts at [`Instant::ZERO`].
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime that has I/O and time enabled.
    pub fn new(node: N) -> Self {
        let table = Table::new();
        let alarm = Alarm::new(table.ready.waker(ALARM_ID));
        Self {
            node,
            quic: quic::Host::new(table.ready.waker(QUIC_ID)),
            table,
            alarm,
            received: vec![0; RECEIVE_SIZE].into(),
            transmitted: BytesMut::new(),
            remote: None,
        }
    }

    /// The time to give to the machine's own methods.
    pub fn now(&self) -> Instant {
        self.alarm.now()
    }

    /// The node. A [`Solo`] dereferences to its machine.
    pub fn node(&self) -> &N {
        &self.node
    }

    /// The node, for its own methods. What they send leaves at the next wait or
    /// [`flush`](Self::flush).
    pub fn node_mut(&mut self) -> &mut N {
        &mut self.node
    }

    /// Records all traffic from now on; call it before the first wait to get whole connections.
    ///
    /// A thread writes the file. If writing fails or falls 16 MiB behind, recording stops and
    /// [`close`](Self::close) gives the error.
    pub fn record(&mut self, recorder: Recorder) {
        self.table.tap.start(recorder);
    }

    /// Sets how long a peer may take none of the bytes that wait for it, before its connection ends
    /// as timed out. The default is 30 s.
    pub fn set_stall_timeout(&mut self, timeout: Duration) {
        self.table.stall_timeout = timeout;
        self.quic.set_stall_timeout(timeout);
    }

    /// Runs the node until it has an event. `None` means that no socket and no deadline is left.
    ///
    /// Dropping the future loses nothing, so it is safe in `select!`.
    pub async fn next_event(&mut self) -> Option<N::Event> {
        poll_fn(|cx| self.poll_event(cx)).await
    }

    /// Sends what the node has queued, as far as the sockets take it without waiting.
    pub fn flush(&mut self) {
        self.carry_out();
        self.table.flush();
        self.flush_quic();
    }

    /// Sends what the node has queued and closes every socket in order, which takes at most two
    /// seconds. Tell the machine to say goodbye first. Dropping the driver waits for no peer, though
    /// it does send QUIC's close.
    ///
    /// The error, if any, is the recording's.
    pub async fn close(mut self) -> io::Result<()> {
        self.carry_out();
        self.table.close(None);
        self.quic.close(self.alarm.now(), &mut self.table.tap);
        poll_fn(|cx| self.poll_closed(cx)).await;
        self.table.tap.finish().await
    }

    pub(crate) fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<Option<N::Event>> {
        loop {
            if let Some(event) = self.node.poll_event() {
                return Poll::Ready(Some(event));
            }
            if self.carry_out() {
                continue;
            }
            if let Some(input) = self.quic.next_input(&self.alarm, &mut self.table.tap) {
                self.node.handle(self.alarm.now(), input);
                continue;
            }
            self.alarm.set(Instant::earliest([self.node.poll_timeout(), self.quic.deadline()]));
            if self.table.is_empty() && self.quic.is_idle() && !self.alarm.is_set() {
                return Poll::Ready(None);
            }
            let id = ready!(self.next_turn(cx));
            let input = match id {
                ALARM_ID => {
                    if let Some(now) = self.take_alarm_turn() {
                        self.node.handle(now, NodeInput::Timeout);
                    }
                    None
                }
                QUIC_ID => {
                    self.quic.take_turn();
                    None
                }
                id => self.table.poll(id, &mut self.received),
            };
            if let Some(input) = input {
                self.node.handle(self.alarm.now(), input);
            }
        }
    }

    /// Whether a deadline has passed, and waits only for the system to say what has arrived.
    pub(crate) fn is_catching_up(&self) -> bool {
        self.alarm.is_catching_up()
    }

    pub(crate) fn flush_quic(&mut self) {
        self.quic.flush(self.alarm.now());
    }

    /// Runs the sockets, with the node left out, until they have all closed.
    fn poll_closed(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        loop {
            while self.quic.next_input(&self.alarm, &mut self.table.tap).is_some() {}
            if self.table.is_empty() && self.quic.is_idle() {
                return Poll::Ready(());
            }
            self.alarm.set(self.quic.deadline());
            match ready!(self.next_turn(cx)) {
                ALARM_ID => _ = self.take_alarm_turn(),
                QUIC_ID => self.quic.take_turn(),
                id => _ = self.table.poll(id, &mut self.received),
            }
        }
    }

    /// Whose turn it is. Once the task's budget is spent it yields, however much is ready.
    fn next_turn(&mut self, cx: &mut Context<'_>) -> Poll<u64> {
        let budget = ready!(coop::poll_proceed(cx));
        let Some(id) = self.table.ready.pop(cx.waker()) else { return Poll::Pending };
        budget.made_progress();
        Poll::Ready(id)
    }

    /// Gives the time if the alarm rang. QUIC's timers have then fired, and the node's are due.
    fn take_alarm_turn(&mut self) -> Option<Instant> {
        let now = self.alarm.take_turn(!self.table.ready.is_empty())?;
        self.quic.handle_timeout(now);
        Some(now)
    }

    /// Carries out the node's requests and transmits, and says whether it had any.
    fn carry_out(&mut self) -> bool {
        let now = self.now();
        let mut had_any = false;
        loop {
            self.transmitted.clear();
            if let Some(request) = self.node.poll_request() {
                self.grant(now, request);
            } else if let Some((endpoint, transmit)) =
                self.node.poll_transmit(now, &mut self.transmitted)
            {
                let appended = &self.transmitted;
                let is_blocked =
                    match self.quic.transmit(now, &transmit, appended, &mut self.table.tap) {
                        Some(is_blocked) => is_blocked,
                        None => self.table.transmit(endpoint, &transmit, appended),
                    };
                if is_blocked {
                    let blocked = Input::Blocked(transmit.peer());
                    self.node.handle(now, NodeInput::Endpoint(endpoint, blocked));
                }
            } else {
                return had_any;
            }
            had_any = true;
        }
    }

    fn grant(&mut self, now: Instant, request: Request) {
        let Some(request) = self.quic.request(now, request, &mut self.table.tap) else { return };
        let (endpoint, bound) = match request {
            Request::Listen(endpoint, transport, address) => {
                (endpoint, Some(self.table.listen(endpoint, transport, address)))
            }
            Request::Dial(endpoint, transport, address) => {
                (endpoint, self.table.dial(endpoint, transport, vec![address]))
            }
            Request::DialFrom { endpoint, .. } => {
                (endpoint, Some(Err(needs_quic("set_quic_client"))))
            }
            Request::Punch(..) => return,
            Request::Close(endpoint) => return self.table.close(Some(endpoint)),
        };
        if let Some(bound) = bound {
            let bound = bound.inspect_err(|error| tracing::warn!(%error, ?request, "cannot bind"));
            self.node.handle(
                now,
                NodeInput::Bound(endpoint, bound.map_err(|error| error.kind().into())),
            );
        }
    }
}

impl<N: fmt::Debug> fmt::Debug for Driver<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Driver").field("node", &self.node).finish_non_exhaustive()
    }
}

/// At least one address. IPv4 comes first, since a server on `localhost` rarely binds both. Then
/// the families alternate, so that a broken one costs a race only one step.
async fn resolve(address: impl ToSocketAddrs) -> io::Result<Vec<SocketAddr>> {
    let mut places = [0, 0];
    let mut addresses: Vec<_> = lookup_host(address).await?.collect();
    addresses.sort_by_cached_key(|address| {
        let place = &mut places[usize::from(address.is_ipv6())];
        *place += 1;
        (*place, address.is_ipv6())
    });
    if addresses.is_empty() {
        return Err(io::Error::new(io::ErrorKind::NotFound, "the host has no address"));
    }
    Ok(addresses)
}
