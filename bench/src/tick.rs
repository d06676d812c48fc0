//! The `tick/` cases: a server takes one input from each of N clients, and sends each the snapshot.
//! An operation is a tick.
//!
//! On each side one real client plays, and is timed with the server. The server is given its
//! packets as if from all N, so all share one baseline. The work differs: we make deltas, and renet
//! does the acknowledgements that QUIC would do for us.

use std::hint::black_box;
use std::time::Duration;

use arena_packets::{Features, Packet};
use arena_session::{Client, ClientConfig, Server, ServerConfig, ServerEvent};
use bytes::{Bytes, BytesMut};
use renet::{ChannelConfig, ConnectionConfig, RenetClient, RenetServer, SendType};
use tickwire_core::{Input, Instant, Link, Machine, Peer};

use crate::harness::{Case, Outcome, compare};
use crate::snapshots::Workload;

const TICK: Duration = Duration::from_millis(33);
const INPUT: [u8; 12] = [7; 12];
const CHANNEL: u8 = 0;
/// The client that is real.
const FIRST: Peer = Peer::connection(0);
/// Enough to fill every history.
const WARM_UP_TICKS: usize = 300;

pub fn cases() -> Vec<Case> {
    [24, 1_000]
        .map(|clients| Case::new(format!("tick/{clients}"), move || vec![run(clients)]))
        .into()
}

fn run(clients: u64) -> Outcome {
    let snapshots = Workload::Standard { entities: 16, percent: 10 }.snapshots();
    let snapshots: Vec<Bytes> = snapshots.into_iter().map(Bytes::from).collect();
    // There and back, so that no step is a jump.
    let run = snapshots.iter().chain(snapshots.iter().rev()).cycle();
    let (mut ours, mut theirs) = (Ours::new(clients), Theirs::new(clients));
    let (mut our_bytes, mut their_bytes) = (0, 0);
    for snapshot in run.clone().take(WARM_UP_TICKS) {
        let (our_tick, their_tick) = (ours.tick(snapshot), theirs.tick(snapshot));
        assert_eq!((our_tick.inputs, their_tick.inputs), (clients, clients));
        assert_eq!(ours.client.snapshot().unwrap().1, snapshot);
        assert_eq!(theirs.latest, snapshot);
        our_bytes += our_tick.bytes_sent;
        their_bytes += their_tick.bytes_sent;
    }
    let mut our_run = run.clone().skip(WARM_UP_TICKS);
    let mut their_run = our_run.clone();
    let mean = |bytes| bytes as f64 / WARM_UP_TICKS as f64;
    compare(
        "renet",
        1,
        || ours.tick(our_run.next().unwrap()),
        || theirs.tick(their_run.next().unwrap()),
    )
    .with_bytes(mean(our_bytes), mean(their_bytes))
}

#[derive(Default)]
struct Work {
    inputs: u64,
    bytes_sent: usize,
}

struct Ours {
    server: Server,
    client: Client,
    clients: u64,
    now: Instant,
    tick: u32,
    buf: BytesMut,
}

impl Ours {
    fn new(clients: u64) -> Self {
        let config =
            ServerConfig::default().max_clients(clients as usize).countdown(Duration::ZERO);
        // renet's client neither repeats inputs nor pings.
        let client = ClientConfig::default().input_redundancy(1).ping_interval(Duration::MAX);
        let server = Server::new(config.idle_timeout(Duration::MAX));
        let (client, now, buf) = (Client::new(client), Instant::ZERO, BytesMut::new());
        let mut ours = Self { server, client, clients, now, tick: 0, buf };
        let link = Link::new(([192, 0, 2, 1], 7420).into()).with_max_unreliable(1_200);
        ours.client.connect(now, "0").unwrap();
        ours.client.handle(now, Input::Opened(FIRST, link));
        let _join = ours.client.poll_transmit(now, &mut ours.buf);
        let features = Features::ACKNOWLEDGEMENTS | Features::COMPACT_DELTAS;
        for number in 0..clients {
            let peer = Peer::connection(number);
            ours.server.handle(now, Input::Opened(peer, link));
            ours.say(peer, Packet::JoinLobby { version: 1, features, name: &number.to_string() });
            ours.say(peer, Packet::PlayerReady);
        }
        ours.say(FIRST, Packet::StartMatch);
        ours
    }

    fn say(&mut self, peer: Peer, packet: Packet<'_>) {
        let mut bytes = Vec::new();
        packet.encode(&mut bytes).unwrap();
        self.server.handle(self.now, Input::data(peer, &bytes));
        self.server.handle(self.now, Input::Timeout);
        while self.server.poll_event().is_some() {}
        self.send();
    }

    fn tick(&mut self, snapshot: &[u8]) -> Work {
        self.now += TICK;
        self.tick += 1;
        let mut inputs = 0;
        self.client.send_input(self.tick, self.tick - 1, &INPUT).unwrap();
        while let Some(transmit) = self.client.poll_transmit(self.now, &mut self.buf) {
            for peer in (0..self.clients).map(Peer::connection) {
                self.server.handle(self.now, Input::data(peer, transmit.payload(&self.buf)));
                while let Some(event) = self.server.poll_event() {
                    inputs += u64::from(matches!(black_box(&event), ServerEvent::Input { .. }));
                }
            }
            self.buf.clear();
        }
        self.server.handle(self.now, Input::Timeout);
        self.server.send_snapshot(self.tick, snapshot).unwrap();
        Work { inputs, bytes_sent: self.send() }
    }

    fn send(&mut self) -> usize {
        let mut bytes_sent = 0;
        while let Some(transmit) = self.server.poll_transmit(self.now, &mut self.buf) {
            let payload = black_box(transmit.payload(&self.buf));
            bytes_sent += payload.len();
            if transmit.peer() == FIRST {
                self.client.handle(self.now, Input::data(FIRST, payload));
                while self.client.poll_event().is_some() {}
            }
            self.buf.clear();
        }
        bytes_sent
    }
}

struct Theirs {
    server: RenetServer,
    client: RenetClient,
    clients: u64,
    latest: Bytes,
}

impl Theirs {
    fn new(clients: u64) -> Self {
        // Its default reliable channels would only cost it time.
        let channels = vec![ChannelConfig {
            channel_id: CHANNEL,
            max_memory_usage_bytes: 1 << 20,
            send_type: SendType::Unreliable,
        }];
        let config = ConnectionConfig {
            server_channels_config: channels.clone(),
            client_channels_config: channels,
            ..ConnectionConfig::default()
        };
        let (mut server, mut client) = (RenetServer::new(config.clone()), RenetClient::new(config));
        (0..clients).for_each(|id| server.add_connection(id));
        client.set_connected();
        Self { server, client, clients, latest: Bytes::new() }
    }

    fn tick(&mut self, snapshot: &Bytes) -> Work {
        let mut work = Work::default();
        self.client.update(TICK);
        self.client.send_message(CHANNEL, &INPUT[..]);
        let packets = self.client.get_packets_to_send();
        self.server.update(TICK);
        for id in 0..self.clients {
            for packet in &packets {
                self.server.process_packet_from(packet, id).unwrap();
            }
            while black_box(self.server.receive_message(id, CHANNEL)).is_some() {
                work.inputs += 1;
            }
        }
        self.server.broadcast_message(CHANNEL, snapshot.clone());
        for id in 0..self.clients {
            for packet in self.server.get_packets_to_send(id).unwrap() {
                work.bytes_sent += black_box(&packet).len();
                if id == 0 {
                    self.client.process_packet(&packet);
                }
            }
        }
        self.latest = self.client.receive_message(CHANNEL).unwrap();
        work
    }
}
