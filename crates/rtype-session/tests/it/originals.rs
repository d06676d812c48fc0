//! Small models of the original programs, faults included. They write their own bytes.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use bytes::BytesMut;
use rtype_packets::Dialect::{self, Documented, Released};
use rtype_packets::InputMask;
use rtype_session::{Client, ClientConfig, ClientEvent, ClientState, Server, ServerEvent};
use tickwire_core::{Delivery, Input, Instant, Machine, Peer, Transmit, Transport};
use tickwire_sim::{Conditions, Sim};

use crate::support::*;

#[test]
fn the_original_client_never_sees_a_ghost_or_an_old_score() {
    for seed in 0..6 {
        play_with_original_client(seed, Released, bad_link());
    }
}

#[test]
fn the_original_documented_client_plays_without_ever_acking() {
    play_with_original_client(1, Documented, bad_link().loss(0.0));
}

#[test]
fn our_client_costs_the_original_server_one_seat_and_keeps_it() {
    let mut sim = Sim::new(1, Conditions::default().latency(ms(200)));
    let server = sim.listen(address(100), Model::new(OriginalServer::default()));
    let client = sim.dial(address(100), Client::new(ClientConfig::new(Released)));
    sim[client].connect(Instant::ZERO, server_peer(), name()).unwrap();
    sim.run_for(ms(90_000));
    assert_eq!((sim[server].program.seats_taken, sim[client].state()), (1, ClientState::Playing));

    let now = sim.now();
    sim[client].send_input(now, InputMask::RIGHT).unwrap();
    sim.run_for(ms(1000));
    assert_eq!(sim[client].entity(1).map(|ship| ship.x), Some(105.0));
    let now = sim.now();
    sim[client].disconnect(now);
    sim.run_for(ms(1000));
    assert_eq!(sim[server].program.seats_taken, 0);
}

#[test]
fn on_a_very_slow_link_our_client_keeps_the_id_that_has_a_ship() {
    let mut sim = Sim::new(1, Conditions::default().latency(ms(900)));
    let server = sim.listen(address(100), Model::new(OriginalServer::default()));
    let client = sim.dial(address(100), Client::new(ClientConfig::new(Released)));
    sim[client].connect(Instant::ZERO, server_peer(), name()).unwrap();
    sim.run_for(ms(10_000));
    assert_eq!(sim[server].program.seats_taken, 2);
    let events = sim.take_events(client);
    let [ClientEvent::LoggedIn(login), ClientEvent::Spawned(ship), ref rest @ ..] = events[..]
    else {
        panic!("{events:?}");
    };
    assert_eq!((login.player_id, login.round_trip, ship.id), (1, None, 1));
    assert!(rest.iter().all(|event| matches!(event, ClientEvent::Message(_))));
}

/// Entities live from one tick to a few seconds, and the score rises every tick.
fn play_with_original_client(seed: u64, dialect: Dialect, link: Conditions) {
    // Its only LOGIN must get through.
    let mut sim = Sim::new(seed, link.loss(0.0));
    let server = sim.listen(address(100), Server::new(server_config(dialect)));
    let client = sim.dial(address(100), Model::new(OriginalClient::new(dialect)));
    sim.run_for(ms(150));
    sim.set_conditions(link);

    let mut alive = Vec::new();
    for tick in 1..=400 {
        alive.push(sim[server].spawn(ENEMY, 0.0, 0.0).unwrap());
        if tick > 10 {
            let id = alive.swap_remove(tick * tick % alive.len());
            sim[server].kill(id).unwrap();
        }
        alive.iter().for_each(|&id| sim[server].move_to(id, tick as f32, 0.0).unwrap());
        sim[server].set_score(tick as u32);
        sim.run_for(ms(25));
    }
    sim.run_for(ms(12_000));

    let program = &sim[client].program;
    assert_eq!(program.entities, alive.iter().map(|&id| (id, 400.0)).collect());
    assert_eq!(program.score, 400);
    assert!(program.dead.len() > 200);
    let events = sim.take_events(server);
    assert!(events[1..].iter().all(|event| matches!(event, ServerEvent::Input { .. })));
    assert_eq!(sim.violations(), []);
}

/// Logs in once, holds a key, and applies whatever arrives.
struct OriginalClient {
    dialect: Dialect,
    seq: u32,
    is_logged_in: bool,
    entities: BTreeMap<u32, f32>,
    dead: BTreeSet<u32>,
    score: u32,
}

impl OriginalClient {
    fn new(dialect: Dialect) -> Self {
        let (entities, dead) = Default::default();
        Self { dialect, seq: 0, is_logged_in: false, entities, dead, score: 0 }
    }
}

impl Program for OriginalClient {
    fn tick(&mut self, _: Instant, out: &mut Outgoing) {
        self.seq += 1;
        if self.seq == 1 {
            out.send(server_peer(), 1, self.seq, &[b"Player1\0"]);
        } else if self.is_logged_in {
            let opcode = if self.dialect == Released { 5 } else { 4 };
            out.send(server_peer(), opcode, self.seq, &[&[8]]);
        }
    }

    fn receive(&mut self, _: Instant, from: Peer, bytes: &[u8], out: &mut Outgoing) {
        assert!(!bytes.is_empty(), "an empty datagram makes it deaf for good");
        if self.dialect == Released && word(bytes, 3) != 0 {
            out.send(from, 4, word(bytes, 3), &[]);
        }
        let first = word(bytes, 7);
        match (bytes[0], self.dialect) {
            (10, _) => self.is_logged_in = true,
            (11, _) => {
                assert!(!self.dead.contains(&first), "{first} is back from the dead");
                self.entities.entry(first).or_insert(f32::from_bits(word(bytes, 12)));
            }
            (12, _) => {
                _ = self.entities.entry(first).and_modify(|x| *x = f32::from_bits(word(bytes, 11)))
            }
            (13, _) => {
                self.entities.remove(&first);
                self.dead.insert(first);
            }
            (15, Released) | (14, Documented) => {
                assert!(first >= self.score, "the score fell to {first}");
                self.score = first;
            }
            (opcode, _) => panic!("opcode {opcode}"),
        }
    }
}

/// Numbers nothing, is slow while empty, and gives every LOGIN a seat.
#[derive(Default)]
struct OriginalServer {
    seats_taken: u32,
    logins: Vec<Peer>,
    next_poll: Instant,
    ship: Option<(Peer, f32)>,
    last_heard: Instant,
}

impl Program for OriginalServer {
    fn tick(&mut self, now: Instant, out: &mut Outgoing) {
        if now < self.next_poll {
            return;
        }
        let one = 1u32.to_le_bytes();
        for from in self.logins.drain(..) {
            self.seats_taken += 1;
            let (_, x) = *self.ship.get_or_insert((from, 100.0));
            out.send(from, 10, 0, &[&self.seats_taken.to_le_bytes(), &[0x80, 7, 0x38, 4]]);
            for _ in 0..2 {
                out.send(from, 11, 0, &[&one, &[1], &x.to_le_bytes(), &200f32.to_le_bytes()]);
            }
        }
        self.ship.take_if(|_| now - self.last_heard > ms(31_000));
        match self.ship {
            Some((to, _)) => out.send(to, 20, 0, &[&one, &[0]]),
            None => self.next_poll = now + ms(500),
        }
    }

    fn receive(&mut self, now: Instant, from: Peer, bytes: &[u8], out: &mut Outgoing) {
        self.last_heard = now;
        match (bytes, &mut self.ship) {
            ([1, ..], _) => self.logins.push(from),
            ([3, ..], Some(_)) => (self.ship, self.seats_taken) = (None, self.seats_taken - 1),
            ([5, .., 8], Some((_, x))) => {
                *x += 5.0;
                out.send(from, 12, 0, &[&[1, 0, 0, 0], &x.to_le_bytes(), &200f32.to_le_bytes()]);
            }
            _ => {}
        }
    }
}

fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(*bytes[at..].first_chunk().unwrap())
}

trait Program {
    fn tick(&mut self, now: Instant, out: &mut Outgoing);
    fn receive(&mut self, now: Instant, from: Peer, bytes: &[u8], out: &mut Outgoing);
}

#[derive(Default)]
struct Outgoing(VecDeque<(Peer, Vec<u8>)>);

impl Outgoing {
    fn send(&mut self, to: Peer, opcode: u8, seq: u32, fields: &[&[u8]]) {
        let body = fields.concat();
        let size = (7 + body.len() as u16).to_le_bytes();
        self.0.push_back((to, [&[opcode][..], &size, &seq.to_le_bytes(), &body].concat()));
    }
}

/// Runs a program in the simulator, with a tick every 16 ms.
struct Model<P> {
    program: P,
    outgoing: Outgoing,
    next_tick: Instant,
}

impl<P> Model<P> {
    fn new(program: P) -> Self {
        Self { program, outgoing: Outgoing::default(), next_tick: Instant::ZERO }
    }
}

impl<P: Program> Machine for Model<P> {
    type Event = ();

    fn transport(&self) -> Transport {
        Transport::Datagrams
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        if let Input::Data(from, bytes) = input {
            self.program.receive(now, from, &bytes, &mut self.outgoing);
        } else if now >= self.next_tick {
            self.next_tick = now + ms(16);
            self.program.tick(now, &mut self.outgoing);
        }
    }

    fn poll_transmit(&mut self, _: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        let (to, bytes) = self.outgoing.0.pop_front()?;
        buf.extend_from_slice(&bytes);
        Some(Transmit::send(to, Delivery::Unreliable))
    }

    fn poll_event(&mut self) -> Option<()> {
        None
    }

    fn poll_timeout(&self) -> Option<Instant> {
        Some(if self.outgoing.0.is_empty() { self.next_tick } else { Instant::ZERO })
    }
}
