//! A server whose clients cost nothing, since all that they send is made up: their pings, and in
//! wire version 2 their acknowledgements. One real client can listen in, to check what is sent.

use std::collections::VecDeque;
use std::hint::black_box;
use std::time::Duration;

use bytes::BytesMut;
use scene_sync::wire::{Packet, Record, take_prefix};
use scene_sync::{Client, ClientConfig, ClientId, Schema, Server, ServerConfig, ServerEvent};
use tickwire_core::{Input, Instant, Link, Machine, Peer};

use super::MAX_DATAGRAM;

const TICK: Duration = Duration::from_millis(33);
/// A client pings four times a second.
const TICKS_PER_PING: usize = 7;
/// The clients' round trips are spread evenly between these, in milliseconds.
const ROUND_TRIPS: [usize; 2] = [20, 200];
/// The client that is real.
const FIRST: Peer = Peer::connection(0);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wire {
    One,
    Two,
}

pub struct Crowd {
    pub server: Server,
    pub clients: Vec<ClientId>,
    pub listener: Client,
    /// Empty in wire version 1.
    peers: Vec<Acknowledger>,
    now: Instant,
    ticks: usize,
    buf: BytesMut,
}

/// What one client has been sent, until its acknowledgement of that reaches the server.
struct Acknowledger {
    peer: Peer,
    /// One for each tick of its round trip, oldest first.
    flight: VecDeque<Received>,
}

#[derive(Clone, Copy, Default)]
struct Received {
    tick: u64,
    datagrams: u32,
    spawns: u64,
}

impl Crowd {
    pub fn new(schema: Schema, wire: Wire, count: usize) -> Self {
        let (server_config, config) = match wire {
            Wire::One => (ServerConfig::default(), ClientConfig::default()),
            Wire::Two => (ServerConfig::v2(), ClientConfig::v2()),
        };
        let (now, mut hello) = (Instant::ZERO, BytesMut::new());
        let link = Link::new(([192, 0, 2, 1], 7440).into()).with_max_unreliable(MAX_DATAGRAM);
        let mut listener = Client::new(now, schema.clone(), config, "").unwrap();
        listener.handle(now, Input::Opened(FIRST, link));
        listener.poll_transmit(now, &mut hello).unwrap();

        let mut server = Server::new(schema, server_config.send_interval(TICK));
        let join = |peer| {
            server.handle(now, Input::Opened(peer, link));
            server.handle(now, Input::data(peer, &hello));
            let Some(ServerEvent::Hello { client, .. }) = server.poll_event() else { panic!() };
            server.accept(client).unwrap();
            client
        };
        let clients = (0..count as u64).map(Peer::connection).map(join).collect();
        let peers = (0..count).filter(|_| wire == Wire::Two).map(|number| {
            let [least, most] = ROUND_TRIPS;
            // Neighbours differ, as they would in a game.
            let round_trip = least + (most - least) * (number * 37 % count) / (count - 1);
            let ticks = round_trip.div_ceil(TICK.as_millis() as usize);
            Acknowledger {
                peer: Peer::connection(number as u64),
                flight: vec![Received::default(); ticks].into(),
            }
        });
        Self {
            server,
            clients,
            listener,
            peers: peers.collect(),
            now,
            ticks: 0,
            buf: BytesMut::new(),
        }
    }

    /// Moves on to the next tick, and gives the server what has come in.
    pub fn receive(&mut self) {
        self.now += TICK;
        self.ticks += 1;
        let mut give = |number: usize, packet: Packet<'_>| {
            packet.encode(&mut self.buf);
            self.server.handle(self.now, Input::data(Peer::connection(number as u64), &self.buf));
            self.buf.clear();
        };
        for number in (self.ticks % TICKS_PER_PING..self.clients.len()).step_by(TICKS_PER_PING) {
            give(number, Packet::Ping { number: 0 });
        }
        for (number, Acknowledger { flight, .. }) in self.peers.iter_mut().enumerate() {
            let newest = Received { datagrams: 0, ..*flight.back().unwrap() };
            let Received { tick, datagrams, spawns } = flight.pop_front().unwrap();
            flight.push_back(newest);
            // The code for a bit for each of them: that many zeros, a one, and that many zeros.
            let code = (1_u64 << datagrams).to_le_bytes();
            let parts = &code[..(2 * datagrams as usize + 1).div_ceil(8)];
            give(number, Packet::Ack { tick: tick as u16, spawns, parts });
        }
        self.server.handle(self.now, Input::Timeout);
        assert!(self.server.poll_event().is_none());
    }

    /// Gives the bytes sent.
    pub fn send<const TO_LISTENER: bool>(&mut self) -> usize {
        let mut bytes_sent = 0;
        while let Some(transmit) = self.server.poll_transmit(self.now, &mut self.buf) {
            let payload = black_box(transmit.payload(&self.buf));
            bytes_sent += payload.len();
            if let Ok(number) = self.peers.binary_search_by_key(&transmit.peer(), |it| it.peer) {
                self.peers[number].flight.back_mut().unwrap().add(payload);
            }
            if TO_LISTENER && transmit.peer() == FIRST {
                self.listener.handle(self.now, Input::data(FIRST, payload));
                while self.listener.poll_event().is_some() {}
            }
            self.buf.clear();
        }
        black_box(self.server.poll_timeout());
        bytes_sent
    }
}

impl Received {
    fn add(&mut self, mut message: &[u8]) {
        take_prefix(&mut message).unwrap();
        match Packet::decode(message).unwrap() {
            Packet::Packed { tick, .. } => (self.tick, self.datagrams) = (tick, self.datagrams + 1),
            Packet::Changes { mut records, .. } => {
                while let Ok(record) = Record::decode(&mut records) {
                    self.spawns += u64::from(matches!(record, Record::Spawn { .. }));
                }
            }
            _ => {}
        }
    }
}
