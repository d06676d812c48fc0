//! tickwire over QUIC, under either driver.

use std::collections::{BTreeSet, VecDeque};
use std::net::{SocketAddr, UdpSocket};

use bytes::{Bytes, BytesMut};
use tickwire_core::{Delivery, Input, Instant, Machine, Peer, Solo, Transmit, Transport};
use tickwire_net::{Driver, Polled};
use tickwire_quic::{ClientConfig, Fingerprint, Identity, Quic, ServerConfig};
use tokio::runtime::{Builder, Runtime};

use super::{Client, INPUT, SNAPSHOT, Server, loopback_socket, sleep_until};

pub(super) const KIND: &str = "tickwire";
const ALPN: &str = "bench/1";

/// Sends one message to every peer when told to, and raises an event for each that it expects.
struct Game {
    sends: &'static [u8],
    expects: &'static [u8],
    peers: BTreeSet<Peer>,
    blocked: BTreeSet<Peer>,
    owed: VecDeque<Peer>,
    events: VecDeque<Event>,
    next_tick: Option<Instant>,
}

#[derive(PartialEq)]
enum Event {
    Message,
    Tick,
}

struct PolledServer(Polled<Solo<Game>>, Fingerprint);

struct DriverServer(Driver<Solo<Game>>, Fingerprint, Runtime);

struct QuicClient {
    game: Quic<Game>,
    socket: UdpSocket,
    start: std::time::Instant,
}

pub(super) fn polled() -> Box<dyn Server> {
    let identity = Identity::self_signed().unwrap();
    Box::new(PolledServer(Polled::new(listen(&identity)).unwrap(), identity.fingerprint()))
}

pub(super) fn driver() -> Box<dyn Server> {
    let identity = Identity::self_signed().unwrap();
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let driver = runtime.block_on(listen(&identity)).unwrap();
    Box::new(DriverServer(driver, identity.fingerprint(), runtime))
}

pub(super) fn client(server: SocketAddr, fingerprint: &str) -> Box<dyn Client> {
    let config = ClientConfig::pinned(ALPN, fingerprint.parse().unwrap()).unwrap();
    let game = Quic::client(Instant::ZERO, server, config, Game::new(&INPUT, &SNAPSHOT));
    Box::new(QuicClient { game, socket: loopback_socket(), start: std::time::Instant::now() })
}

async fn listen(identity: &Identity) -> std::io::Result<Driver<Solo<Game>>> {
    let config = ServerConfig::new(ALPN, identity).unwrap();
    Driver::listen_quic("127.0.0.1:0", config, Game::new(&SNAPSHOT, &INPUT)).await
}

impl Server for PolledServer {
    fn invitation(&self) -> String {
        format!("{KIND} {} {}", self.0.driver().local_addr().unwrap(), self.1)
    }

    fn tick(&mut self, at: std::time::Instant) -> usize {
        sleep_until(at);
        let mut inputs = 0;
        self.0.poll(|_, _| inputs += 1);
        self.0.node_mut().broadcast();
        self.0.flush();
        inputs
    }
}

impl Server for DriverServer {
    fn invitation(&self) -> String {
        format!("{KIND} {} {}", self.0.local_addr().unwrap(), self.1)
    }

    fn tick(&mut self, at: std::time::Instant) -> usize {
        let Self(driver, _, runtime) = self;
        runtime.block_on(async {
            let wait = at.saturating_duration_since(std::time::Instant::now());
            driver.node_mut().next_tick = Some(driver.now() + wait);
            let mut inputs = 0;
            while driver.next_event().await == Some(Event::Message) {
                inputs += 1;
            }
            driver.node_mut().broadcast();
            driver.flush();
            inputs
        })
    }
}

impl Client for QuicClient {
    fn frame(&mut self) -> usize {
        let now = Instant::ZERO + self.start.elapsed();
        let (mut received, mut buf) = ([0; 2048], BytesMut::new());
        while let Ok((size, from)) = self.socket.recv_from(&mut received) {
            self.game.handle(now, Input::data(from.into(), &received[..size]));
        }
        self.game.handle(now, Input::Timeout);
        let snapshots = std::iter::from_fn(|| self.game.poll_event()).count();
        self.game.broadcast();
        while let Some(transmit) = self.game.poll_transmit(now, &mut buf) {
            _ = self.socket.send_to(transmit.payload(&buf), transmit.peer().address().unwrap());
            buf.clear();
        }
        snapshots
    }
}

impl Game {
    fn new(sends: &'static [u8], expects: &'static [u8]) -> Self {
        let (peers, blocked, owed, events) = Default::default();
        Self { sends, expects, peers, blocked, owed, events, next_tick: None }
    }

    fn broadcast(&mut self) {
        self.owed.extend(self.peers.difference(&self.blocked));
    }
}

impl Machine for Game {
    type Event = Event;

    fn transport(&self) -> Transport {
        Transport::Messages
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        match input {
            Input::Opened(peer, _) => _ = self.peers.insert(peer),
            Input::Closed(peer, _) => _ = self.peers.remove(&peer),
            Input::Blocked(peer) => _ = self.blocked.insert(peer),
            Input::Writable(peer) => _ = self.blocked.remove(&peer),
            Input::Data(_, message) if *message == *self.expects => {
                self.events.push_back(Event::Message)
            }
            Input::Timeout => {
                self.events.extend(self.next_tick.take_if(|at| *at <= now).map(|_| Event::Tick));
            }
            _ => {}
        }
    }

    fn poll_transmit(&mut self, _: Instant, _: &mut BytesMut) -> Option<Transmit> {
        let message = Bytes::from_static(self.sends);
        Some(Transmit::send_shared(self.owed.pop_front()?, Delivery::Unreliable, message))
    }

    fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        if self.events.is_empty() && self.owed.is_empty() {
            self.next_tick
        } else {
            Some(Instant::ZERO)
        }
    }
}
