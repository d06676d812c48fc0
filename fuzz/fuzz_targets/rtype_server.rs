//! Under any clients and any game, the server keeps the contract, sends little to an unproven
//! address, never sends what is no longer true, and in the end brings every client up to date.

#![no_main]

#[path = "recorded/mod.rs"]
mod recorded;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use recorded::Recorded;
use rtype_packets::{Dialect, EntityType, InputMask, Message, Packet};
use rtype_session::{Server, ServerConfig, ServerEvent};
use tickwire_core::{Input, Instant, Peer};
use tickwire_sim::contract::{Harness, Lifecycle};

const ADDRESSES: u8 = 3;

#[derive(Arbitrary, Debug)]
enum Step {
    From(u8, Sent),
    Block(u8, bool),
    Spawn(f32),
    SpawnShip(u8),
    Move(u8, f32),
    Kill(u8),
    Score(u8),
    Broadcast(bool),
    Kick(u8),
    /// Only at one value, since little happens afterwards.
    ShutDown(u8),
    Wait(u16),
    ClockBack(u16),
    Drain,
}

#[derive(Arbitrary, Debug)]
enum Sent {
    Login(i8),
    Input(i8, u8),
    Disconnect(i8),
    /// Of a number that it was sent, counted from the latest, in the long form or the short.
    Ack(u8, bool),
    Bytes(Vec<u8>),
    Recorded(Recorded),
}

fuzz_target!(|case: (bool, bool, Vec<Step>)| {
    let (is_released, is_reliable, steps) = case;
    let dialect = if is_released { Dialect::Released } else { Dialect::Documented };
    let config = ServerConfig::new(dialect, [1; 32]).reliable(is_reliable);
    let config = config.max_clients(2).max_entities(8).max_backlog(6);
    let harness = Harness::new(|| Server::new(config.clone())).with_lifecycle(lifecycle);
    let mut run = Run { harness, dialect, is_reliable, remotes: BTreeMap::new() };

    let join = [Step::From(0, Sent::Login(1)), Step::Drain, Step::From(0, Sent::Ack(0, false))];
    join.into_iter().chain(steps).for_each(|step| run.step(step));
    run.check_convergence();
    assert_eq!(run.harness.finish(), []);
});

struct Run {
    harness: Harness<Server>,
    dialect: Dialect,
    is_reliable: bool,
    remotes: BTreeMap<Peer, Remote>,
}

/// An address, and the game as the original client there would have it.
#[derive(Default)]
struct Remote {
    may_be_proven: bool,
    bytes_sent: usize,
    bytes_received: usize,
    numbers: Vec<u32>,
    entities: BTreeMap<u32, f32>,
    score: u32,
}

impl Run {
    fn step(&mut self, step: Step) {
        let server = self.harness.machine();
        let pick = |ids: Vec<u32>, n: u8| ids.get(n as usize % ids.len().max(1)).copied();
        let entity = |n| pick(server.entities().map(|entity| entity.id).collect(), n).unwrap_or(0);
        let player = |n| pick(server.players().map(|(id, _)| id).collect(), n).unwrap_or(0);
        let id = match step {
            Step::Move(n, _) | Step::Kill(n) => entity(n),
            Step::SpawnShip(n) | Step::Kick(n) => player(n),
            _ => 0,
        };
        match step {
            Step::From(host, sent) => self.send(peer(host), sent),
            Step::Block(host, true) => _ = self.harness.handle(Input::Blocked(peer(host))),
            Step::Block(host, false) => _ = self.harness.handle(Input::Writable(peer(host))),
            Step::Spawn(x) => _ = self.harness.call(|s, _| s.spawn(EntityType(2), x, 0.0)),
            Step::SpawnShip(_) => _ = self.harness.call(|s, _| s.spawn_ship(id, 0.0, 0.0)),
            Step::Move(_, x) => _ = self.harness.call(|s, _| s.move_to(id, x, 0.0)),
            Step::Kill(_) => _ = self.harness.call(|s, _| s.kill(id)),
            Step::Score(score) => self.harness.call(|s, _| s.set_score(score.into())),
            Step::Broadcast(is_notice) => {
                let status = Message::ShieldStatus { player_id: 1, has_shield: 1 };
                let message = if is_notice { Message::Map } else { status };
                _ = self.harness.call(|s, _| s.broadcast(message));
            }
            Step::Kick(_) => _ = self.harness.call(|s, now| s.kick(now, id)),
            Step::ShutDown(77) => self.harness.call(|s, now| s.shut_down(now)),
            Step::Wait(time) => {
                self.harness.advance(Duration::from_micros(u64::from(time) * 200));
                self.harness.handle(Input::Timeout);
            }
            Step::ClockBack(millis) => {
                let now = self.harness.now();
                self.harness.set_now(Instant::ZERO + (now - Instant::from_millis(millis.into())));
                self.harness.handle(Input::Timeout);
                self.drain();
                self.harness.set_now(now);
            }
            Step::Drain | Step::ShutDown(_) => self.drain(),
        }
    }

    fn send(&mut self, from: Peer, sent: Sent) {
        let remote = self.remotes.entry(from).or_default();
        let encode =
            |seq, message| Packet::new(seq, message).encode(self.dialect).unwrap().to_vec();
        let bytes = match sent {
            Sent::Login(seq) => encode(seq as u32, Message::Login { username: Default::default() }),
            Sent::Input(seq, mask) => {
                encode(seq as u32, Message::Input { input_mask: InputMask(mask) })
            }
            Sent::Disconnect(seq) => encode(seq as u32, Message::Disconnect),
            Sent::Ack(back, is_long) => {
                let seq = remote.numbers.iter().nth_back(back.into()).copied().unwrap_or(0);
                let is_long = is_long && self.dialect == Dialect::Released;
                encode(seq, Message::Ack { acked_sequence_id: is_long.then_some(seq) })
            }
            Sent::Bytes(bytes) => bytes,
            Sent::Recorded(recorded) => recorded.rtype_datagram(),
        };
        if let Ok(packet) = Packet::decode(self.dialect, &bytes) {
            remote.may_be_proven |= match self.is_reliable {
                true => packet.acked().is_some_and(|seq| remote.numbers.contains(&seq)),
                false => matches!(packet.message, Message::Input { .. }),
            };
        }
        remote.bytes_sent += bytes.len();
        self.harness.handle(Input::data(from, &bytes));
    }

    fn drain(&mut self) {
        let drained = self.harness.drain();
        let server = self.harness.machine();
        for event in drained.events {
            if let ServerEvent::Joined { peer, .. } = event {
                let remote = self.remotes.get_mut(&peer).unwrap();
                (remote.entities, remote.score) = Default::default();
            }
        }
        for (to, _, bytes) in drained.transmits {
            let Packet { seq, message } = Packet::decode(self.dialect, &bytes).unwrap();
            let remote = self.remotes.get_mut(&to).unwrap();
            remote.bytes_received += bytes.len();
            assert!(remote.may_be_proven || remote.bytes_received <= 3 * remote.bytes_sent);
            assert!(!message.op().is_from_client() && (self.is_reliable || seq == 0));
            remote.numbers.extend((seq != 0).then_some(seq));
            match message {
                Message::EntityNew { entity_id, x, .. } => {
                    assert!(server.entity(entity_id).is_some(), "{entity_id} is dead");
                    remote.entities.entry(entity_id).or_insert(x);
                }
                Message::EntityPos { entity_id, x, .. } => {
                    assert_eq!(server.entity(entity_id).unwrap().x, x);
                    *remote.entities.get_mut(&entity_id).unwrap() = x;
                }
                Message::EntityDead { entity_id } => _ = remote.entities.remove(&entity_id),
                Message::ScoreUpdate { score } => {
                    assert_eq!(score, server.score());
                    remote.score = score;
                }
                _ => {}
            }
        }
    }

    /// Every client turns well-behaved. Those that still have a seat must come to agree.
    fn check_convergence(&mut self) {
        for _ in 0..8 {
            for host in 0..ADDRESSES {
                self.harness.handle(Input::Writable(peer(host)));
                self.send(peer(host), Sent::Input(0, 0));
                while !self.remotes[&peer(host)].numbers.is_empty() {
                    self.send(peer(host), Sent::Ack(0, false));
                    self.remotes.get_mut(&peer(host)).unwrap().numbers.pop();
                }
            }
            self.step(Step::Wait(5000));
            self.drain();
        }
        let server = self.harness.machine();
        let table: BTreeMap<_, _> = server.entities().map(|entity| (entity.id, entity.x)).collect();
        for (_, peer) in server.players() {
            let remote = &self.remotes[&peer];
            assert_eq!((&remote.entities, remote.score), (&table, server.score()));
        }
    }
}

fn lifecycle(event: &ServerEvent) -> Lifecycle {
    match *event {
        ServerEvent::Joined { peer, .. } => Lifecycle::Began(peer),
        ServerEvent::Input { peer, .. } | ServerEvent::Error { peer, .. } => {
            Lifecycle::During(peer)
        }
        ServerEvent::Disconnected { peer, .. } => Lifecycle::Ended(peer),
        _ => Lifecycle::Unrelated,
    }
}

fn peer(host: u8) -> Peer {
    SocketAddr::from(([192, 0, 2, host % ADDRESSES], 5000)).into()
}
