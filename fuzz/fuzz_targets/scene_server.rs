//! Under any two clients and any game, the server keeps the contract and sends only what a real
//! client accepts. A third, honest client is never dropped, and ends with all that it may see.

#![no_main]

#[path = "scene_game/mod.rs"]
mod scene_game;

use std::sync::LazyLock;
use std::time::Duration;

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use scene_game::*;
use scene_sync::wire::{Packet, Update, VERSION};
use scene_sync::{Authority, Call, Client, ClientConfig, ClientEvent, DisconnectReason, Kind};
use scene_sync::{Server, ServerConfig, ServerEvent, Spawn};
use tickwire_core::{Action, CloseCause, Input, Instant, Link, Machine, Peer, Rate};
use tickwire_sim::contract::Harness;

/// The first connection, and so client 1.
const HONEST: usize = 0;
const NEVER: Duration = Duration::from_secs(1 << 30);

static FINGERPRINT: LazyLock<u64> = LazyLock::new(|| schema().fingerprint());

#[derive(Arbitrary, Debug)]
enum Step {
    Send(bool, Forgery),
    Flood(bool, Forgery),
    Game(u8, u8, Move),
    Block(u8, bool),
    Resize(u8, u8),
    Wait(u8),
    Drain,
}

#[derive(Arbitrary, Debug)]
enum Forgery {
    Bytes(Vec<u8>),
    Hello,
    Stream(u8, Write),
    Changes(u8, Write),
    Spawn(Option<u8>),
    Despawn(u8),
    Call(u8, u8, Option<u8>),
    Request(u8),
    Reply(u8),
    /// Numbered inputs for the first entity.
    Inputs(u8, u8),
    Message(Vec<u8>),
}

/// What the game does with an entity and a client.
#[derive(Arbitrary, Clone, Copy, Debug)]
enum Move {
    Accept,
    Spawn {
        is_prop: bool,
        has_parent: bool,
        is_hidden: bool,
    },
    Despawn,
    Show(bool),
    Publish(bool),
    Give,
    Hand(bool, bool),
    Correct(u8, u8),
    ApplyInput,
    Prioritize(u16),
    Call(u8),
    /// Only at two values, since the client is then of no more use.
    End(u8),
}

struct Table {
    server: Harness<Server>,
    /// A real client listens on each connection. Only the forgeries go the other way.
    listeners: [Client; 3],
    is_told_goodbye: [bool; 3],
    last_call: Option<Call>,
}

fuzz_target!(|case: (Option<u8>, bool, bool, Vec<Step>)| {
    let (budget, is_last_let_in, has_entity, steps) = case;
    let budget = budget.map(|budget| 2_000 + u32::from(budget) * 8);
    let config = ServerConfig::default().budget(budget).idle_timeout(NEVER).max_owned(6);
    let config = config.call_rate(Rate::new(Duration::from_millis(10), 50));
    let link = Link::new(([192, 0, 2, 1], 1).into());
    let mut table = Table {
        server: Harness::new(|| Server::new(schema(), config.clone())),
        listeners: [0, 1, 2].map(|index| listener(index, link)),
        is_told_goodbye: [false; 3],
        last_call: None,
    };
    for index in 0..3 {
        table.server.handle(Input::Opened(peer(index), link));
        if index < 2 || is_last_let_in {
            table.server.handle(Input::data(peer(index), &Forgery::Hello.encode()));
            table.server.call(|it, _| it.accept(client(index as u8 + 1))).unwrap();
        }
    }

    if has_entity {
        let spawn = || Spawn::new(Thing::default()).owner(client(2));
        table.server.call(|it, _| it.spawn(spawn())).unwrap();
        table.wait(40);
    }

    for step in steps.into_iter().take(200) {
        let server = &mut table.server;
        match step {
            Step::Send(is_last, forgery) => {
                server.handle(Input::data(peer(1 + usize::from(is_last)), &forgery.encode()));
            }
            Step::Flood(is_last, forgery) => {
                let (from, bytes) = (peer(1 + usize::from(is_last)), forgery.encode());
                (0..30).for_each(|_| _ = server.handle(Input::data(from, &bytes)));
            }
            Step::Game(_, who, Move::End(2)) if who % 3 != 0 => {
                server.handle(Input::Closed(peer((who % 3).into()), CloseCause::Reset));
            }
            Step::Game(id, who, what) => {
                server.call(|it, now| what.make(it, now, id, who, table.last_call.as_ref()));
            }
            Step::Block(who, true) => _ = server.handle(Input::Blocked(peer((who % 3).into()))),
            Step::Block(who, false) => _ = server.handle(Input::Writable(peer((who % 3).into()))),
            Step::Resize(who, size) => {
                let link = link.with_max_unreliable(size.into());
                server.handle(Input::LinkChanged(peer((who % 3).into()), link));
            }
            Step::Wait(millis) => table.wait(millis.into()),
            Step::Drain => table.drain(),
        }
    }

    table.server.handle(Input::Writable(peer(HONEST)));
    (0..3).for_each(|_| table.wait(200));
    for _ in 0..200 {
        if !(table.agrees_on::<Thing>() && table.agrees_on::<Prop>()) {
            table.wait(40);
        }
    }
    assert!(!table.is_told_goodbye[HONEST]);
    assert!(table.agrees_on::<Thing>() && table.agrees_on::<Prop>());
    assert_eq!(table.server.finish(), []);
});

impl Table {
    fn wait(&mut self, millis: u64) {
        self.server.advance(Duration::from_millis(millis));
        self.server.handle(Input::Timeout);
        self.drain();
    }

    fn drain(&mut self) {
        let (drained, now) = (self.server.drain(), self.server.now());
        for event in drained.events {
            match event {
                ServerEvent::Call(call) => {
                    assert!(call.caller() != client(1), "the honest client calls nothing");
                    self.last_call = Some(call);
                }
                ServerEvent::Message { message, .. } => assert!(message.get::<Note>().is_some()),
                _ => {}
            }
        }
        for (to, action, bytes) in drained.transmits {
            let Action::Send(_) = action else { continue };
            let index = (0..3).find(|&index| peer(index) == to).unwrap();
            let packet = Packet::decode(&bytes).unwrap();
            self.is_told_goodbye[index] |= matches!(packet, Packet::Goodbye { .. });
            self.listeners[index].handle(now, Input::data(to, &bytes));
            while let Some(event) = self.listeners[index].poll_event() {
                if let ClientEvent::Disconnected { reason: DisconnectReason::Protocol(why) } = event
                {
                    assert!(self.is_told_goodbye[index], "{why}: {packet:?}");
                }
            }
        }
    }

    fn agrees_on<K: Kind + PartialEq>(&self) -> bool {
        let (server, honest) = (self.server.machine(), &self.listeners[HONEST]);
        let mut visible = server.entities::<K>();
        visible.retain(|&(id, _)| server.is_visible(id, client(1)));
        visible.iter().all(|&(id, _)| honest.owner(id) == server.owner(id))
            && honest.entities::<K>() == visible
    }
}

impl Forgery {
    fn encode(self) -> Vec<u8> {
        let mut updates = Vec::new();
        encode(match self {
            Self::Bytes(bytes) => return bytes,
            Self::Hello => {
                Packet::Hello { version: VERSION, schema: *FINGERPRINT, credentials: b"Ada" }
            }
            Self::Stream(stamp, write) => {
                write.with(true, |update| update.encode(&mut updates));
                Packet::OwnerStream { stamp: number(stamp) as u16, updates: &updates }
            }
            Self::Changes(stamp, write) => {
                write.with(true, |update| update.encode(&mut updates));
                Packet::OwnerChanges { stamp: number(stamp), updates: &updates }
            }
            Self::Spawn(parent) => {
                Packet::Spawn { request: 1, kind: 0, parent: parent.map(entity), values: &[7; 5] }
            }
            Self::Despawn(id) => Packet::Despawn { entity: entity(id) },
            Self::Call(id, rpc, to) => Packet::Call {
                entity: entity(id),
                rpc: rpc % 6,
                to: to.map(client),
                arguments: &[1],
            },
            Self::Request(id) => Packet::Request {
                request: 2,
                entity: entity(id),
                rpc: 3 + id / 200,
                arguments: &[1],
            },
            Self::Inputs(stamp, first) => {
                let value = &[first % 4, 1, 5, 1, 6];
                Update { entity: entity(0), property: 2, note: 0, value }.encode(&mut updates);
                Packet::OwnerStream { stamp: stamp.into(), updates: &updates }
            }
            Self::Message(value) => return encode(Packet::Message { number: 0, value: &value }),
            Self::Reply(request) => Packet::Reply { request: number(request), value: &[1] },
        })
    }
}

impl Move {
    fn make(self, it: &mut Server, now: Instant, id: u8, who: u8, last_call: Option<&Call>) {
        let (id, who) = (entity(id), client(who));
        let written = |is_pose| if is_pose { Thing::POSE } else { Thing::WEAPON };
        _ = match self {
            Self::Accept => it.accept(who),
            Self::Spawn { is_prop, has_parent, is_hidden } => {
                let spawn: Spawn =
                    if is_prop { Prop::default().into() } else { Thing::default().into() };
                let spawn = if has_parent { spawn.parent(id) } else { spawn }.owner(who);
                it.spawn(if is_hidden { spawn.hidden() } else { spawn }).map(drop)
            }
            Self::Despawn => it.despawn(id),
            Self::Show(is_visible) => it.set_visible(id, who, is_visible),
            Self::Publish(is_visible) => it.set_visible_by_default(id, is_visible),
            Self::Give => it.set_owner(id, who),
            Self::Hand(is_pose, true) => it.set_authority(id, written(is_pose), Authority::Owner),
            Self::Hand(is_pose, false) => it.set_authority(id, written(is_pose), Authority::Server),
            Self::Correct(..64, value) => it.correct(id, Thing::DISTANCE, value),
            Self::Correct(64..128, value) => it.correct(id, Thing::HEALTH, value),
            Self::Correct(which, value) => it.correct(id, written(which < 192), value),
            Self::ApplyInput => it.apply_input(id, Thing::DISTANCE, step).map(drop),
            Self::Prioritize(priority) => it.set_priority(id, priority),
            Self::Call(which) => match which % 6 {
                0 => it.call(id, Hit(1)),
                1 => it.call(id, Wave(1)),
                2 => it.call_to(id, who, Whisper(1)),
                3 => it.request(now, id, Confirm(1), Duration::from_millis(which.into())).map(drop),
                4 => it.broadcast(&Note::Marks(vec![Some((id, 1.0))])),
                _ => last_call.map_or(Ok(()), |call| it.reply::<Buy>(call, Ok(1))),
            },
            Self::End(1) if who != client(1) => it.kick(now, who, "out"),
            Self::End(_) => Ok(()),
        };
    }
}

fn peer(index: usize) -> Peer {
    Peer::connection(index as u64)
}

fn listener(index: usize, link: Link) -> Client {
    let mut client = Client::new(Instant::ZERO, schema(), ClientConfig::default(), "").unwrap();
    client.handle(Instant::ZERO, Input::Opened(peer(index), link));
    client
}
