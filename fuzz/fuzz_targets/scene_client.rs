//! Under any server and any game, the client keeps the contract, sends only well-formed packets of
//! its own side, and gives events that add up to its scene.

#![no_main]

#[path = "scene_game/mod.rs"]
mod scene_game;

use std::collections::BTreeMap;
use std::time::Duration;

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use scene_game::*;
use scene_sync::wire::{Packet, Record, Update};
use scene_sync::{Call, Client, ClientConfig, ClientEvent, EntityId};
use tickwire_core::{Action, CloseCause, Input, Instant, Link, Peer};
use tickwire_sim::contract::{Harness, Lifecycle};

const SERVER: Peer = Peer::connection(1);

#[derive(Arbitrary, Debug)]
enum Step {
    Bytes(Vec<u8>),
    Stream(u8, Write),
    /// The first entity's pose, at several ticks in a row.
    Glide(u8, u8),
    Changes(u8, Change),
    Pong(u8, u64),
    Called(u8, u8, u8),
    Asked(u8, u8),
    Answered(u8, u8),
    Block(bool),
    Resize(u8),
    Set(u8, u8, bool),
    Steer(u8, u8),
    Call(u8, u8),
    Draw(u8),
    /// Only at two values, since little happens afterwards.
    End(u8),
    Wait(u16),
    Drain,
}

#[derive(Arbitrary, Debug)]
enum Change {
    Spawn(u8, u8, Option<u8>),
    Despawn(u8),
    Owner(u8, u8),
    Update(Write),
    Reset(Write, bool),
}

/// The game's copy of the scene, from events alone.
#[derive(Default)]
struct View {
    parents: BTreeMap<EntityId, Option<EntityId>>,
    things: BTreeMap<EntityId, Thing>,
    last_call: Option<Call>,
}

fuzz_target!(|case: (u8, u8, Vec<Step>)| {
    let (interval, owner, steps) = case;
    let make = || Client::new(Instant::ZERO, schema(), ClientConfig::default(), "Ada").unwrap();
    let mut game = Harness::new(make).with_lifecycle(|event| match event {
        ClientEvent::Disconnected { .. } => Lifecycle::Ended(SERVER),
        _ => Lifecycle::During(SERVER),
    });
    let link = Link::new(([192, 0, 2, 1], 1).into());
    game.began(SERVER);
    game.handle(Input::Opened(SERVER, link));
    if interval != 0 {
        let tick_interval = number(interval).saturating_mul(10_000).max(1);
        tell(&mut game, Packet::Welcome { client: client(1), tick_interval, time: 0 });
    }

    let mut view = View::default();
    let spawn = (owner < 200).then_some(Step::Changes(0, Change::Spawn(0, owner, None)));
    for step in spawn.into_iter().chain(steps).chain([Step::Drain]) {
        let mut items = Vec::new();
        match step {
            Step::Bytes(bytes) => _ = game.handle(Input::data(SERVER, &bytes)),
            Step::Stream(tick, write) => {
                write.with(false, |update| update.encode(&mut items));
                tell(&mut game, Packet::Stream { tick: number(tick), updates: &items });
            }
            Step::Glide(first, count) => {
                Update { entity: entity(0), property: 0, note: 0, value: &[count] }
                    .encode(&mut items);
                for tick in (u64::from(first)..).take((count % 40).into()) {
                    tell(&mut game, Packet::Stream { tick, updates: &items });
                }
            }
            Step::Changes(tick, change) => {
                change.encode(&mut items);
                tell(&mut game, Packet::Changes { tick: number(tick), records: &items });
            }
            Step::Pong(number, time) => tell(&mut game, Packet::Pong { number: number % 8, time }),
            Step::Called(id, rpc, caller) => {
                let (entity, caller) = (entity(id), client(caller));
                tell(&mut game, Packet::Called { entity, rpc: rpc % 6, caller, arguments: &[1] });
            }
            Step::Asked(id, request) => {
                let (entity, request) = (entity(id), number(request));
                tell(&mut game, Packet::Request { request, entity, rpc: 4, arguments: &[1] });
            }
            Step::Answered(request, code @ ..4) => {
                tell(&mut game, Packet::Failure { request: number(request), code, text: "no" });
            }
            Step::Answered(request, value) => {
                tell(&mut game, Packet::Reply { request: number(request), value: &[value] });
            }
            Step::Block(true) => _ = game.handle(Input::Blocked(SERVER)),
            Step::Block(false) => _ = game.handle(Input::Writable(SERVER)),
            Step::Resize(size) => {
                game.handle(Input::LinkChanged(SERVER, link.with_max_unreliable(size.into())));
            }
            Step::Set(id, value, is_pose) => {
                let property = if is_pose { Thing::POSE } else { Thing::WEAPON };
                _ = game.call(|it, _| it.set(entity(id), property, value));
            }
            Step::Steer(id, by) => {
                _ = game.call(|it, _| it.send_input(entity(id), Thing::DISTANCE, by))
            }
            Step::Call(id, which) => game.call(|it, now| call(it, now, entity(id), which, &view)),
            Step::Draw(id) => {
                let (it, now) = (game.machine(), game.now());
                it.server_time(now);
                it.predict(entity(id), Thing::DISTANCE, scene_game::step);
                it.interpolate(now, entity(id), Thing::POSE, |from, _, part| {
                    assert!((0.0..=1.0).contains(&part));
                    from
                });
            }
            Step::End(1) => game.call(|it, now| it.disconnect(now)),
            Step::End(2) => _ = game.handle(Input::Closed(SERVER, CloseCause::Reset)),
            Step::End(_) => {}
            Step::Wait(millis) => {
                game.advance(Duration::from_millis(millis.into()) / 4);
                game.handle(Input::Timeout);
            }
            Step::Drain => drain(&mut game, &mut view),
        }
    }
    assert_eq!(game.finish(), []);
});

impl Change {
    fn encode(self, out: &mut Vec<u8>) {
        match self {
            Self::Spawn(id, owner, parent) => {
                let (kind, values): (_, &[u8]) = if id < 200 { (0, &[0; 5]) } else { (1, &[0]) };
                let (owner, parent) = (client(owner), parent.map(entity));
                Record::Spawn { entity: entity(id), kind, owner, parent, values }.encode(out);
            }
            Self::Despawn(id) => Record::Despawn(entity(id)).encode(out),
            Self::Owner(id, owner) => Record::Owner(entity(id), client(owner)).encode(out),
            Self::Update(write) => write.with(false, |update| Record::Update(update).encode(out)),
            Self::Reset(write, is_held) => {
                write.with(false, |update| Record::Reset { update, is_held }.encode(out));
            }
        }
    }
}

fn tell(game: &mut Harness<Client>, packet: Packet<'_>) {
    game.handle(Input::data(SERVER, &encode(packet)));
}

fn call(it: &mut Client, now: Instant, id: EntityId, which: u8, view: &View) {
    _ = match which % 8 {
        0 => it.call(id, Hit(1)),
        1 => it.call(id, Wave(1)),
        2 => it.call_to(id, client(which / 8), Whisper(1)),
        3 => it.request(now, id, Buy(1), Duration::from_millis(which.into())).map(drop),
        4 => it.spawn(Thing::default()).map(drop),
        5 => it.despawn(id),
        6 => it.send(&Note::Text("hi".into())),
        _ => view.last_call.as_ref().map_or(Ok(()), |call| it.reply::<Confirm>(call, Ok(1))),
    };
}

fn drain(game: &mut Harness<Client>, view: &mut View) {
    let drained = game.drain();
    for (_, action, bytes) in drained.transmits {
        if let Action::Send(_) = action {
            Packet::decode(&bytes).unwrap();
            assert!(!matches!(bytes[0], 2 | 5 | 7 | 8 | 0xc0..), "only a server sends {bytes:?}");
        }
    }
    for event in drained.events {
        match event {
            ClientEvent::Spawned(it) => {
                assert!(it.parent().is_none_or(|parent| view.parents.contains_key(&parent)));
                assert!(view.parents.insert(it.entity(), it.parent()).is_none());
                view.things.extend(it.get().map(|thing| (it.entity(), thing)));
            }
            ClientEvent::Despawned(it) => {
                assert!(view.parents.remove(&it.entity()).is_some());
                assert!(!view.parents.values().any(|&parent| parent == Some(it.entity())));
                view.things.remove(&it.entity());
            }
            ClientEvent::Changed(it)
            | ClientEvent::Corrected(it)
            | ClientEvent::Granted(it)
            | ClientEvent::Revoked(it) => {
                assert!(view.parents.contains_key(&it.entity()));
                assert!(view.things.get_mut(&it.entity()).is_none_or(|thing| it.apply(thing)));
            }
            ClientEvent::Call(call) => {
                assert!(view.parents.contains_key(&call.entity()));
                view.last_call = Some(call);
            }
            _ => {}
        }
    }
    // The client's own writes raise no event, so only what it cannot write is compared.
    let theirs = |id: &EntityId, thing: &Thing| (*id, thing.distance, thing.health, thing.team);
    let real = game.machine().entities::<Thing>();
    let real = real.iter().map(|(id, thing)| theirs(id, thing));
    assert!(real.eq(view.things.iter().map(|(id, thing)| theirs(id, thing))));
}
