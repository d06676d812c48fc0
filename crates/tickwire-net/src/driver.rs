use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;
use std::{fmt, io};

use bytes::BytesMut;
use tickwire_core::{Endpoint, Input, Instant, Machine, Node, NodeInput, Request, Solo};
use tokio::net::{ToSocketAddrs, lookup_host};
use tokio::task::coop;
use tokio::time::Sleep;

use crate::Recorder;
use crate::table::Table;

/// The node's deadline takes its turn among the sockets, so that neither starves the other.
const TIMER_ID: u64 = 0;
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
    origin: tokio::time::Instant,
    timer: Pin<Box<Sleep>>,
    timer_waker: Waker,
    /// The deadline that the timer is set to.
    deadline: Option<Instant>,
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
    /// A connection tries each of a name's addresses, IPv4 first. Plain datagrams go to the first,
    /// which is [`remote_addr`](Self::remote_addr).
    pub async fn connect(address: impl ToSocketAddrs, machine: M) -> io::Result<Self> {
        Self::new(Solo::new(machine)).connecting(address).await
    }

    /// The address that a server, or a client on plain datagrams, is bound to.
    pub fn local_addr(&self) -> Option<SocketAddr> {
        self.table.local_address(Endpoint(0))
    }

    /// The first address of the server that was given to [`connect`](Self::connect).
    pub fn remote_addr(&self) -> Option<SocketAddr> {
        self.remote
    }

    pub(crate) async fn listening(mut self, address: impl ToSocketAddrs) -> io::Result<Self> {
        let address = resolve(address).await?[0];
        self.table.listen(Endpoint(0), self.node.transport(), address)?;
        Ok(self)
    }

    pub(crate) async fn connecting(mut self, address: impl ToSocketAddrs) -> io::Result<Self> {
        let addresses = resolve(address).await?;
        self.remote = Some(addresses[0]);
        self.table.dial(Endpoint(0), self.node.transport(), addresses).transpose()?;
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
        let (table, origin) = (Table::new(), tokio::time::Instant::now());
        Self {
            node,
            origin,
            timer: Box::pin(tokio::time::sleep_until(origin)),
            timer_waker: table.ready.waker(TIMER_ID),
            table,
            deadline: None,
            received: vec![0; RECEIVE_SIZE].into(),
            transmitted: BytesMut::new(),
            remote: None,
        }
    }

    /// The time to give to the machine's own methods.
    pub fn now(&self) -> Instant {
        Instant::ZERO + self.origin.elapsed()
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
    /// If writing fails, recording stops and [`close`](Self::close) gives the error.
    pub fn record(&mut self, recorder: Recorder) {
        self.table.tap.start(recorder);
    }

    /// Sets how long a peer may take none of the bytes that wait for it, before its connection ends
    /// as timed out. The default is 30 s.
    pub fn set_stall_timeout(&mut self, timeout: Duration) {
        self.table.stall_timeout = timeout;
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
    }

    /// Sends what the node has queued and closes every socket in order, which takes at most two
    /// seconds. Tell the machine to say goodbye first. Dropping the driver waits for nothing.
    ///
    /// The error, if any, is the recording's.
    pub async fn close(mut self) -> io::Result<()> {
        self.carry_out();
        self.table.close(None);
        poll_fn(|cx| {
            while !self.table.is_empty() {
                let id = ready!(self.next_turn(cx));
                self.table.poll(id, &mut self.received);
            }
            Poll::Ready(())
        })
        .await;
        self.table.tap.finish()
    }

    pub(crate) fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<Option<N::Event>> {
        loop {
            if let Some(event) = self.node.poll_event() {
                return Poll::Ready(Some(event));
            }
            if self.carry_out() {
                continue;
            }
            self.set_timer();
            if self.table.is_empty() && self.deadline.is_none() {
                return Poll::Ready(None);
            }
            let input = match ready!(self.next_turn(cx)) {
                TIMER_ID => self.poll_timer(),
                id => self.table.poll(id, &mut self.received),
            };
            if let Some(input) = input {
                self.node.handle(Instant::ZERO + self.origin.elapsed(), input);
            }
        }
    }

    /// Whose turn it is. Once the task's budget is spent it yields, however much is ready.
    fn next_turn(&mut self, cx: &mut Context<'_>) -> Poll<u64> {
        let budget = ready!(coop::poll_proceed(cx));
        let Some(id) = self.table.ready.pop(cx.waker()) else {
            self.table.tap.write(|recorder, _| recorder.flush());
            return Poll::Pending;
        };
        budget.made_progress();
        Poll::Ready(id)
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
                if self.table.transmit(endpoint, &transmit, &self.transmitted) {
                    self.node.handle(
                        now,
                        NodeInput::Endpoint(endpoint, Input::Blocked(transmit.peer())),
                    );
                }
            } else {
                return had_any;
            }
            had_any = true;
        }
    }

    fn grant(&mut self, now: Instant, request: Request) {
        let (endpoint, bound) = match request {
            Request::Listen(endpoint, transport, address) => {
                (endpoint, Some(self.table.listen(endpoint, transport, address)))
            }
            Request::Dial(endpoint, transport, address) => {
                (endpoint, self.table.dial(endpoint, transport, vec![address]))
            }
            Request::DialFrom { endpoint, listener, address, fingerprint } => {
                let dialled = self.table.dial_from(endpoint, listener, address, fingerprint);
                (endpoint, dialled.err().map(Err))
            }
            Request::Punch(endpoint, address) => return self.table.punch(endpoint, address),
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

    fn set_timer(&mut self) {
        let deadline = self.node.poll_timeout();
        if deadline != self.deadline {
            self.deadline = deadline;
            // A deadline too far off for the clock never comes.
            match deadline.and_then(|deadline| self.origin.checked_add(deadline - Instant::ZERO)) {
                Some(at) => self.timer.as_mut().reset(at),
                None => self.deadline = None,
            }
            self.timer_waker.wake_by_ref();
        }
    }

    fn poll_timer(&mut self) -> Option<NodeInput<'static>> {
        let mut cx = Context::from_waker(&self.timer_waker);
        self.deadline.take_if(|_| self.timer.as_mut().poll(&mut cx).is_ready())?;
        Some(NodeInput::Timeout)
    }
}

impl<N: fmt::Debug> fmt::Debug for Driver<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Driver").field("node", &self.node).finish_non_exhaustive()
    }
}

/// At least one address. IPv4 comes first, since a server on `localhost` rarely binds both.
async fn resolve(address: impl ToSocketAddrs) -> io::Result<Vec<SocketAddr>> {
    let mut addresses: Vec<_> = lookup_host(address).await?.collect();
    addresses.sort_by_key(SocketAddr::is_ipv6);
    if addresses.is_empty() {
        return Err(io::Error::new(io::ErrorKind::NotFound, "the host has no address"));
    }
    Ok(addresses)
}
