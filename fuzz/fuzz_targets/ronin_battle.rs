//! Under any connections and any calls, a battle server keeps the contract, lets one guest in on
//! a ticket, says nothing that a battle client refuses, and gives each the events in order.

#![no_main]

#[allow(dead_code, clippy::enum_variant_names)]
#[rustfmt::skip]
#[path = "../../crates/ronin-session/src/wire/generated.rs"]
mod schema;

use std::collections::BTreeSet;
use std::time::Duration;

use arbitrary::Arbitrary;
use bytes::{Bytes, BytesMut};
use libfuzzer_sys::fuzz_target;
use prost::Message;
use ronin_session::*;
use tickwire_core::{Action, CloseCause, Input, Instant, Link, Machine, Peer};
use tickwire_sim::contract::{Harness, Lifecycle};

#[derive(Arbitrary, Debug)]
enum Step {
    /// Opens the next battle, and its host's own connection.
    Host,
    /// With the ticket of the battle so many before the next.
    Connect(u8),
    Command(u8),
    Ping,
    Bytes(Vec<u8>),
    Leave,
    Close,
    Block(bool),
    Broadcast(u8),
    Finish,
    Stop,
    Wait(u16),
}

// Each step is aimed at one of the last four connections.
fuzz_target!(|steps: Vec<(u8, Step)>| {
    let server = Harness::new(|| BattleServer::new(ClientConfig::default()));
    let server = server.with_lifecycle(|event| match *event {
        BattleServerEvent::Disconnected { peer, .. } => Lifecycle::Ended(peer),
        _ => Lifecycle::Unrelated,
    });
    let (ends, broadcasts, entered) = Default::default();
    let mut run = Run { server, ends, broadcasts, entered };
    let start = [(0, Step::Host), (0, Step::Connect(1))];
    start.into_iter().chain(steps.into_iter().take(300)).for_each(|(age, it)| run.step(age, it));
    assert!((0..1000).any(|_| run.server.wake().is_none()), "silence ends everything");
    assert_eq!(run.server.finish(), []);
});

struct Run {
    server: Harness<BattleServer>,
    ends: Vec<End>,
    /// Of each battle. Its place here is its ticket.
    broadcasts: Vec<Vec<Bytes>>,
    entered: BTreeSet<(usize, Role)>,
}

struct End {
    client: BattleClient,
    battle: usize,
    role: Role,
    events_seen: usize,
}

impl Run {
    fn step(&mut self, age: u8, step: Step) {
        let index = self.ends.len().saturating_sub(1 + usize::from(age % 4));
        let (peer, next) = (peer(index), self.broadcasts.len());
        match step {
            Step::Host => {
                let own = self::peer(self.ends.len());
                self.broadcasts.push(Vec::new());
                self.server.call(|it, now| it.host(now, ticket(next), own));
                self.connect(next, Role::Host);
            }
            Step::Connect(back) => {
                self.connect(next.saturating_sub((back % 3).into()), Role::Guest)
            }
            Step::Command(byte) => _ = self.ends[index].client.command(vec![byte].into()),
            Step::Ping => {
                let body = Some(schema::envelope::Body::Ping(Default::default()));
                self.server.handle(Input::data(peer, &schema::Envelope { body }.encode_to_vec()));
            }
            Step::Bytes(bytes) => _ = self.server.handle(Input::data(peer, &bytes)),
            Step::Leave => self.ends[index].client.disconnect(self.server.now()),
            Step::Close => _ = self.server.handle(Input::Closed(peer, CloseCause::Reset)),
            Step::Block(true) => _ = self.server.handle(Input::Blocked(peer)),
            Step::Block(false) => _ = self.server.handle(Input::Writable(peer)),
            Step::Broadcast(byte) => {
                let data = Bytes::from(vec![byte; usize::from(byte).pow(2) / 3]);
                if self.server.call(|it, _| it.broadcast(data.clone())).is_ok() {
                    self.broadcasts[next - 1].push(data);
                }
            }
            Step::Finish => _ = self.server.call(|it, now| it.finish(now)),
            Step::Stop => self.server.call(|it, now| it.stop(now)),
            Step::Wait(millis) => {
                self.server.advance(Duration::from_millis(u64::from(millis / 4)));
                self.server.handle(Input::Timeout);
            }
        }
        self.drain();
    }

    fn connect(&mut self, battle: usize, role: Role) {
        let mut client = BattleClient::new(Instant::ZERO, ClientConfig::default(), ticket(battle));
        let peer = peer(self.ends.len());
        let opened = Input::Opened(peer, Link::new(([192, 0, 2, 1], 5000).into()));
        client.handle(Instant::ZERO, opened.clone());
        self.server.handle(opened);
        self.server.began(peer);
        self.ends.push(End { client, battle, role, events_seen: 0 });
    }

    fn drain(&mut self) {
        for End { client, .. } in &mut self.ends {
            while let Some(it) = client.poll_transmit(Instant::ZERO, &mut BytesMut::new()) {
                self.server.handle(arrival(it.peer(), it.action(), it.payload(&[])));
            }
        }
        for (to, action, bytes) in self.server.drain().transmits {
            let end = &mut self.ends[(0..).find(|&index| peer(index) == to).unwrap()];
            end.client.handle(Instant::ZERO, arrival(to, action, &bytes));
            while let Some(event) = end.client.poll_event() {
                end.check(event, &self.broadcasts, &mut self.entered);
            }
        }
    }
}

impl End {
    fn check(
        &mut self,
        event: BattleClientEvent,
        broadcasts: &[Vec<Bytes>],
        entered: &mut BTreeSet<(usize, Role)>,
    ) {
        match event {
            BattleClientEvent::Started => {
                assert!(self.battle < broadcasts.len() && entered.insert((self.battle, self.role)));
            }
            BattleClientEvent::Event(data) => {
                assert_eq!(data, broadcasts[self.battle][self.events_seen]);
                self.events_seen += 1;
            }
            BattleClientEvent::Disconnected { reason } => match reason {
                DisconnectReason::Remote(Reason::Finished) => {
                    assert_eq!(self.events_seen, broadcasts[self.battle].len());
                }
                DisconnectReason::Local(reason) => assert_eq!(reason, Reason::Left),
                _ => {}
            },
            _ => {}
        }
    }
}

fn arrival(peer: Peer, action: Action, bytes: &[u8]) -> Input<'_> {
    match action {
        Action::Send(_) => Input::data(peer, bytes),
        _ => Input::Closed(peer, CloseCause::Finished),
    }
}

fn peer(index: usize) -> Peer {
    Peer::connection(index as u64)
}

fn ticket(battle: usize) -> Ticket {
    Ticket::from_bytes((0x5eed_7e57_0123_4567_89ab_cdef ^ battle as u128).to_be_bytes())
}
