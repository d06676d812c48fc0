//! Under any server and any calls, the client keeps the contract, acknowledges only what it was
//! sent, and reports events that add up to its table.

#![no_main]

#[path = "recorded/mod.rs"]
mod recorded;

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::time::Duration;

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use recorded::Recorded;
use rtype_packets::{Dialect, EntityType, Header, InputMask, Message, Packet, RejectReason};
use rtype_session::{Client, ClientConfig, ClientEvent, ClientState, Entity};
use tickwire_core::{Input, Instant, Peer};
use tickwire_sim::contract::{Harness, Lifecycle};

const MAX_ENTITIES: usize = 6;

#[derive(Arbitrary, Debug)]
enum Step {
    /// A small signed number lands near 0 and the wrap.
    Hear(i8, Said),
    HearBytes(Vec<u8>),
    /// With a small number, as above.
    HearRecorded(i8, Recorded),
    HearStranger,
    Connect,
    Disconnect,
    SendInput(u8),
    Block(bool),
    Wait(u16),
    SetClock(u16),
    Drain,
}

#[derive(Arbitrary, Debug)]
enum Said {
    LoginOk(u8),
    Rejected(u8),
    New(u8, u8, f32),
    Pos(u8, f32),
    Dead(u8),
    Score(u8),
}

fuzz_target!(|case: (bool, bool, Vec<Step>)| {
    let (is_released, starts_playing, steps) = case;
    let dialect = if is_released { Dialect::Released } else { Dialect::Documented };
    let config = ClientConfig::new(dialect).max_entities(MAX_ENTITIES);
    let harness =
        Harness::new(|| Client::new(config.clone())).with_lifecycle(|event| match event {
            ClientEvent::Disconnected { .. } => Lifecycle::Ended(peer(1)),
            _ => Lifecycle::During(peer(1)),
        });
    let mut run = Run { harness, dialect, numbers: BTreeSet::new(), view: None };

    let start = starts_playing.then_some([Step::Connect, Step::Hear(0, Said::LoginOk(1))]);
    start.into_iter().flatten().chain(steps).for_each(|step| run.step(step));
    run.drain();
    assert_eq!(run.harness.finish(), []);
});

struct Run {
    harness: Harness<Client>,
    dialect: Dialect,
    /// Every number that the server has used.
    numbers: BTreeSet<u32>,
    /// The entities and the score, from the events since `LoggedIn`.
    view: Option<(BTreeMap<u32, Entity>, u32)>,
}

impl Run {
    fn step(&mut self, step: Step) {
        match step {
            Step::Hear(seq, said) => {
                if let Ok(datagram) = Packet::new(seq as u32, message(said)).encode(self.dialect) {
                    self.hear(&datagram);
                }
            }
            Step::HearBytes(bytes) => self.hear(&bytes),
            Step::HearRecorded(seq, recorded) => {
                let mut bytes = recorded.rtype_datagram();
                if let Some(field) = bytes.get_mut(3..Header::SIZE) {
                    field.copy_from_slice(&i32::from(seq).to_le_bytes());
                }
                self.hear(&bytes);
            }
            Step::HearStranger => {
                let datagram = Packet::new(1000, message(Said::LoginOk(9))).encode(self.dialect);
                self.harness.handle(Input::data(peer(2), &datagram.unwrap()));
            }
            Step::Connect => {
                let name = "fuzz".parse().unwrap();
                if self.harness.call(|client, now| client.connect(now, peer(1), name)).is_ok() {
                    self.harness.began(peer(1));
                }
            }
            Step::Disconnect => self.harness.call(|client, now| client.disconnect(now)),
            Step::SendInput(mask) => {
                _ = self.harness.call(|client, now| client.send_input(now, InputMask(mask)));
            }
            Step::Block(true) => _ = self.harness.handle(Input::Blocked(peer(1))),
            Step::Block(false) => _ = self.harness.handle(Input::Writable(peer(1))),
            Step::Wait(time) => {
                self.harness.advance(Duration::from_micros(u64::from(time) * 200));
                self.harness.handle(Input::Timeout);
            }
            Step::SetClock(millis) => self.harness.set_now(Instant::from_millis(millis.into())),
            Step::Drain => self.drain(),
        }
    }

    fn hear(&mut self, bytes: &[u8]) {
        self.numbers.extend(Header::peek(bytes).map(|header| header.seq));
        self.harness.handle(Input::data(peer(1), bytes));
    }

    fn drain(&mut self) {
        let drained = self.harness.drain();
        for (to, _, bytes) in drained.transmits {
            let packet = Packet::decode(self.dialect, &bytes).unwrap();
            assert!(to == peer(1) && packet.seq != 0 && packet.message.op().is_from_client());
            assert!(packet.acked().is_none_or(|seq| self.numbers.contains(&seq)));
        }
        drained.events.into_iter().for_each(|event| self.follow(event));

        let client = self.harness.machine();
        assert!(client.entities().len() <= MAX_ENTITIES);
        assert!(client.entities().all(|entity| entity.x.is_finite() && entity.y.is_finite()));
        assert_eq!(self.view.is_some(), client.state() == ClientState::Playing);
        if let Some((entities, score)) = &self.view {
            assert!(entities.values().eq(client.entities()) && *score == client.score());
        }
    }

    fn follow(&mut self, event: ClientEvent) {
        match (event, &mut self.view) {
            (ClientEvent::LoggedIn(_), None) => self.view = Some(Default::default()),
            (ClientEvent::Disconnected { .. }, _) => self.view = None,
            (ClientEvent::Spawned(e), Some((all, _))) => assert!(all.insert(e.id, e).is_none()),
            (ClientEvent::Moved(e), Some((all, _))) => assert!(all.insert(e.id, e).is_some()),
            (ClientEvent::Died(e), Some((all, _))) => assert_eq!(all.remove(&e.id), Some(e)),
            (ClientEvent::Score(new), Some((_, score))) if new != *score => *score = new,
            (ClientEvent::Error(_), _) | (ClientEvent::Message(_), Some(_)) => {}
            _ => panic!("unexpected {event:?}"),
        }
    }
}

fn message(said: Said) -> Message {
    let few = |id: u8| u32::from(id % 8);
    match said {
        Said::LoginOk(id) => Message::LoginOk { player_id: few(id), map_width: 9, map_height: 9 },
        Said::Rejected(reason) => Message::LoginRejected { reason: RejectReason(reason) },
        Said::New(id, kind, x) => {
            Message::EntityNew { entity_id: few(id), entity_type: EntityType(kind % 8), x, y: 0.0 }
        }
        Said::Pos(id, y) => Message::EntityPos { entity_id: few(id), x: 0.0, y },
        Said::Dead(id) => Message::EntityDead { entity_id: few(id) },
        Said::Score(score) => Message::ScoreUpdate { score: score.into() },
    }
}

fn peer(host: u8) -> Peer {
    SocketAddr::from(([192, 0, 2, host], 8080)).into()
}
