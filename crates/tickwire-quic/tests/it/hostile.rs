//! Peers that try to make a server hold memory, spend time or believe a lie.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use bytes::BytesMut;
use quinn_proto::{Dir, StreamId};
use tickwire_core::{CloseCause, Delivery, Input, Instant, Machine, Peer, Transmit, Transport};
use tickwire_quic::Quic;

use crate::raw::{RawClient, server_config};
use crate::{SERVER, ms};

const KIB: i64 = 1024;

/// Notes what it is told, and sends a message whenever it may if `floods` is set.
#[derive(Default)]
struct Witness {
    addresses: BTreeMap<Peer, Vec<SocketAddr>>,
    lens: Vec<usize>,
    causes: Vec<CloseCause>,
    floods: Option<(Peer, Delivery)>,
    is_blocked: bool,
}

impl Machine for Witness {
    type Event = ();

    fn transport(&self) -> Transport {
        Transport::Messages
    }

    fn handle(&mut self, _: Instant, input: Input<'_>) {
        match input {
            Input::Opened(peer, link) | Input::LinkChanged(peer, link) => {
                self.addresses.entry(peer).or_default().push(link.address());
            }
            Input::Data(_, message) => self.lens.push(message.len()),
            Input::Blocked(_) => self.is_blocked = true,
            Input::Writable(_) => self.is_blocked = false,
            Input::Closed(_, cause) => {
                self.causes.push(cause);
                self.floods = None;
            }
            _ => {}
        }
    }

    fn poll_transmit(&mut self, _: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        let (peer, delivery) = self.floods.filter(|_| !self.is_blocked)?;
        buf.extend_from_slice(&[0; 10_000]);
        Some(Transmit::send(peer, delivery))
    }

    fn poll_event(&mut self) -> Option<()> {
        None
    }

    fn poll_timeout(&self) -> Option<Instant> {
        None
    }
}

/// A server whose memory is counted, and its clients by the addresses at which they hear it.
struct Rig {
    server: Quic<Witness>,
    clients: BTreeMap<SocketAddr, RawClient>,
    now: Instant,
    held: i64,
    most_held: i64,
}

fn address(host: u8, port: u16) -> SocketAddr {
    ([198, 18, 0, host], port).into()
}

impl Rig {
    /// With one client, at `address(1, 1)`, that has finished its handshake.
    fn new() -> Self {
        let server = Quic::server(server_config(), Witness::default());
        let mut rig =
            Self { server, clients: BTreeMap::new(), now: Instant::ZERO, held: 0, most_held: 0 };
        rig.dial(address(1, 1));
        rig.run(10, 5);
        assert_eq!(rig.server.addresses.len(), 1);
        rig
    }

    fn dial(&mut self, from: SocketAddr) {
        self.clients.insert(from, RawClient::dial(self.now, SERVER));
    }

    fn client(&mut self) -> &mut quinn_proto::Connection {
        &mut self.clients.get_mut(&address(1, 1)).unwrap().connection
    }

    /// Gives the server an input, and each of its packets to whoever hears it. Says how many bytes.
    fn give(&mut self, input: Input<'_>) -> usize {
        let (mut buf, mut sent) = (BytesMut::with_capacity(16_000), 0);
        let now = self.now;
        self.counting(|server| server.handle(now, input));
        while let Some(transmit) = self.counting(|server| server.poll_transmit(now, &mut buf)) {
            if let Some(client) = self.clients.get_mut(&transmit.peer().address().unwrap()) {
                client.receive(now, &buf);
            }
            sent += buf.len();
            buf.clear();
        }
        sent
    }

    fn counting<R>(&mut self, call: impl FnOnce(&mut Quic<Witness>) -> R) -> R {
        let mut result = None;
        self.held +=
            allocation_counter::measure(|| result = Some(call(&mut self.server))).bytes_current;
        self.most_held = self.most_held.max(self.held);
        result.unwrap()
    }

    fn run(&mut self, steps: u32, millis_each: u64) {
        for _ in 0..steps {
            self.now += ms(millis_each);
            let now = self.now;
            let sent = self.clients.iter_mut().map(|(&from, client)| (from, client.packets(now)));
            for (from, packets) in sent.collect::<Vec<_>>() {
                packets.iter().for_each(|packet| _ = self.give(Input::data(from.into(), packet)));
            }
            self.give(Input::Timeout);
        }
    }

    fn write(&mut self, stream: StreamId, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            match self.client().send_stream(stream).write(bytes) {
                Ok(written) => bytes = &bytes[written..],
                Err(quinn_proto::WriteError::Blocked) => self.run(1, 5),
                Err(_) => return,
            }
        }
    }

    fn speak(&mut self) -> StreamId {
        let stream = self.client().streams().open(Dir::Bi).unwrap();
        self.write(stream, &[0, 0, 0, 1, 7]);
        self.run(2, 5);
        stream
    }
}

#[test]
fn messages_that_are_never_finished_share_one_limit() {
    let mut rig = Rig::new();
    let almost = vec![0; (1 << 20) - 1];
    for _ in 0..6 {
        let stream = rig.client().streams().open(Dir::Uni).unwrap();
        rig.write(stream, &almost);
    }
    let reliable = rig.speak();
    rig.write(reliable, &(1u32 << 20).to_be_bytes());
    rig.write(reliable, &almost);
    rig.run(50, 5);
    assert!(
        rig.held > 1000 * KIB && rig.most_held < (1024 + 256) * KIB,
        "{} KiB",
        rig.most_held / KIB
    );

    // The reliable one was kept, at the cost of the others.
    rig.write(reliable, &[0]);
    rig.run(5, 5);
    assert_eq!((&*rig.server.lens, &*rig.server.causes), (&[1, 1 << 20][..], &[][..]));
}

#[test]
fn a_peer_that_never_reads_is_dropped_and_costs_little_meanwhile() {
    for delivery in [Delivery::Reliable, Delivery::Unreliable] {
        let mut rig = Rig::new();
        rig.speak();
        rig.server.floods = Some((*rig.server.addresses.keys().next().unwrap(), delivery));
        rig.run(100, 20);
        rig.run(100, 250);
        assert_eq!(rig.server.causes, []);
        rig.run(40, 250);
        assert_eq!(rig.server.causes, [CloseCause::TimedOut]);
        assert!(rig.most_held < 1024 * KIB, "{} KiB", rig.most_held / KIB);
    }
}

#[test]
fn a_peer_that_talks_but_never_acknowledges_is_dropped() {
    let mut rig = Rig::new();
    rig.speak();
    let own = address(1, 1);
    let mut deaf = rig.clients.remove(&own).unwrap();
    rig.server.floods = Some((*rig.server.addresses.keys().next().unwrap(), Delivery::Reliable));
    for _ in 0..62 {
        rig.run(4, 250);
        // Its own clock stands still, so it never gives up.
        deaf.connection.ping();
        for packet in deaf.packets(Instant::ZERO + ms(100)) {
            rig.give(Input::data(own.into(), &packet));
        }
        assert!(rig.now >= Instant::from_secs(59) || rig.server.causes.is_empty());
    }
    assert_eq!(rig.server.causes, [CloseCause::TimedOut]);
    assert!(rig.most_held < (1024 + 256) * KIB, "{} KiB", rig.most_held / KIB);
}

#[test]
fn gaps_in_every_stream_cost_a_bounded_amount() {
    let mut rig = Rig::new();
    let mut streams = vec![rig.speak()];
    streams.extend(std::iter::from_fn(|| rig.client().streams().open(Dir::Uni)));
    let own = address(1, 1);
    for round in 0..2_400 {
        streams.iter().for_each(|&stream| _ = rig.client().send_stream(stream).write(&[0]));
        rig.now += Duration::from_micros(1);
        // Every other packet is withheld. It is too soon for the client to send one again.
        for packet in rig.clients.get_mut(&own).unwrap().packets(rig.now) {
            if round % 2 == 1 {
                rig.give(Input::data(own.into(), &packet));
            }
        }
    }
    println!("{} KiB, {:?}", rig.most_held / KIB, rig.server.causes);
    assert!((256 * KIB..2300 * KIB).contains(&rig.most_held), "{} KiB", rig.most_held / KIB);
}

#[test]
fn an_address_counts_only_once_the_peer_has_answered_there() {
    let mut rig = Rig::new();
    let (stream, own, other) = (rig.speak(), address(1, 1), address(2, 2));
    // One packet from a second socket, which never answers.
    rig.write(stream, &[0, 0, 0, 2, 7, 7]);
    for packet in rig.clients.get_mut(&own).unwrap().packets(rig.now) {
        rig.give(Input::data(other.into(), &packet));
    }
    let client = rig.clients.remove(&own).unwrap();
    rig.run(100, 50);
    assert_eq!(rig.server.lens, [1, 2]);
    assert!(rig.server.addresses.values().flatten().all(|&told| told == own));

    // It moves there in earnest.
    rig.clients.insert(other, client);
    rig.clients.get_mut(&other).unwrap().connection.ping();
    rig.run(40, 10);
    assert_eq!(rig.server.addresses.values().flatten().last(), Some(&other));
}

/// quinn has a debug assertion that a change of path can trip.
#[test]
fn a_peer_that_hops_between_addresses_and_falls_silent_is_still_served() {
    let home = address(1, 1);
    for hops in [&[2, 1][..], &[2, 3], &[2, 1, 2], &[2, 3, 1]] {
        for pause in [0, 5, 40, 150] {
            for timeouts_apart in [1, 30, 700] {
                let mut rig = Rig::new();
                let stream = rig.speak();
                rig.run(20, 10);
                let mut client = rig.clients.remove(&home).unwrap();
                for &port in hops {
                    // Enough that the server may go on sending there with no answer.
                    for _ in 0..4 {
                        client.connection.datagrams().send(vec![0; 1000].into(), true).unwrap();
                    }
                    for packet in client.packets(rig.now) {
                        rig.give(Input::data(address(1, port).into(), &packet));
                    }
                    rig.run(1, pause);
                }
                rig.run(1_400 / timeouts_apart, timeouts_apart.into());

                rig.clients.insert(home, client);
                rig.write(stream, &[0, 0, 0, 2, 7, 7]);
                rig.run(100, 20);
                assert_eq!(rig.server.lens.last(), Some(&2), "{hops:?}, {pause}, {timeouts_apart}");
            }
        }
    }
}

#[test]
fn junk_is_not_kept_and_draws_no_more_than_it_costs() {
    let mut rig = Rig::new();
    let first = RawClient::dial(rig.now, SERVER).packets(rig.now).remove(0);
    let (before, mut random) = (rig.held, 1u64);
    for count in 0..3_000 {
        let mut junk = first[..[1, 30, 1200][count % 3]].to_vec();
        for _ in 0..1 + count % 40 {
            random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let at = (random >> 33) as usize % junk.len().min(60);
            junk[at] ^= (random >> 20) as u8 | 1;
        }
        rig.now += ms(1);
        rig.give(Input::Timeout);
        assert!(rig.give(Input::data(address(9, count as u16).into(), &junk)) <= 3 * junk.len());
    }
    rig.run(50, 250);
    assert!(rig.held - before < 64 * KIB, "{} KiB", (rig.held - before) / KIB);
    rig.speak();
    assert_eq!(rig.server.lens, [1]);
}

#[test]
fn forged_handshakes_hold_few_places_and_keep_nobody_out() {
    let mut rig = Rig::new();
    for port in 1..=400 {
        for packet in RawClient::dial(rig.now, SERVER).packets(rig.now) {
            rig.give(Input::data(address(port as u8, 1000 + port).into(), &packet));
        }
    }
    rig.dial(address(2, 2));
    rig.run(40, 5);
    assert_eq!(rig.server.addresses.len(), 2);
    println!("{} KiB", rig.most_held / KIB);
    assert!(rig.most_held < 64 * 64 * KIB, "{} KiB", rig.most_held / KIB);
}

#[test]
fn a_flood_of_real_handshakes_is_paced_and_delays_only_its_source() {
    let mut rig = Rig::new();
    (1..=300).for_each(|port| rig.dial(address(66, port)));
    rig.run(3, 5);
    rig.dial(address(2, 2));
    rig.run(8, 5);
    let opened: Vec<_> = rig.server.addresses.values().map(|told| told[0]).collect();
    assert!(opened.contains(&address(2, 2)) && opened.len() < 70, "{} opened", opened.len());
    rig.run(40, 25);
    assert_eq!(rig.server.addresses.len(), 302);
    println!("{} KiB each", rig.held / KIB / 302);
    assert!(rig.most_held < 302 * 64 * KIB);
}
