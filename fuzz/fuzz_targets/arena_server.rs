//! Under any clients and any game, the server keeps the contract, gives each input once and in
//! order, sends a client only what it asked for, and in the end has told everyone the true room.

#![no_main]

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use arbitrary::Arbitrary;
use arena_packets::{Clip, Features, List, Packet};
use arena_session::{
    Client, ClientConfig, ClientEvent, ClientId, ClientState, Phase, Pose, Server, ServerConfig,
    ServerEvent, room,
};
use libfuzzer_sys::fuzz_target;
use tickwire_core::{Action, CloseCause, Input, Link, Machine, Peer, Seq};
use tickwire_sim::contract::{Harness, Lifecycle};

#[derive(Arbitrary, Debug)]
enum Step {
    /// A new connection takes this one of four places, and joins with these features.
    Join(u8, u8),
    /// The same, but it says nothing yet.
    Open(u8),
    From(u8, Sent),
    /// Enough times to pass a rate limit, or at one value the limit of unpolled events.
    Flood(u8, Sent, u8),
    /// An input and the intent of its tick, which chance would seldom pair.
    Shoot {
        place: u8,
        tick: i8,
        view_tick: i8,
        target: u8,
        clip: (u8, u16, u8),
        intent_first: bool,
    },
    Block(u8, bool),
    Resize(u8, u8),
    Close(u8),
    Kick(u8),
    Snapshot(u8, u8),
    EndMatch,
    /// Only at one value, since little happens afterwards.
    ShutDown(u8),
    Wait(u16),
    Drain,
}

#[derive(Arbitrary, Clone, Debug)]
enum Sent {
    Join(u8, u8),
    Talk(bool),
    Chat,
    Voice,
    Ready,
    Unready,
    Start,
    Input(i8, i8, u8),
    Intent(i8, u8, (u8, u16, u8)),
    Ping(u64),
    Record(bool),
    Ack(u8),
    Bytes(Vec<u8>),
}

fuzz_target!(|case: (bool, bool, Vec<Step>)| {
    let (late_join, is_playing, steps) = case;
    let config = ServerConfig::default().max_clients(3).late_join(late_join).diagnostics(true);
    let config = config.countdown(Duration::from_millis(5)).idle_timeout(Duration::from_secs(60));
    let server =
        Harness::new(|| Server::new(config.clone())).with_lifecycle(|event| match *event {
            ServerEvent::Joined { peer, .. } | ServerEvent::Error { peer, .. } => {
                Lifecycle::During(peer)
            }
            ServerEvent::Disconnected { peer, .. } => Lifecycle::Ended(peer),
            _ => Lifecycle::Unrelated,
        });
    let (places, observers, joins, last_inputs, snapshots) = Default::default();
    let mut run = Run { server, places, observers, joins, last_inputs, snapshots };

    let join = [Step::Join(0, 7), Step::Join(1, 0)];
    let start = [(0, Sent::Ready), (1, Sent::Ready), (0, Sent::Start)];
    let start = start.map(|(place, sent)| Step::From(place, sent));
    let start = start.into_iter().chain(is_playing.then_some(Step::Wait(5)));
    let end = (0..4).map(|place| Step::Block(place, false)).chain([Step::Wait(250), Step::Drain]);
    join.into_iter().chain(start).chain(steps).chain(end).for_each(|step| run.step(step));

    let room = run.server.machine().room();
    for observer in run.observers.values().filter(|it| it.state() == ClientState::Joined) {
        if observer.id().is_some_and(|id| room.player(id).is_some()) {
            assert!(observer.room().players().eq(room.players()));
            assert_eq!(observer.room().phase(), room.phase());
        }
    }
    assert_eq!(run.server.finish(), []);
});

struct Run {
    server: Harness<Server>,
    places: [u64; 4],
    /// Each reads what the server sends to one peer.
    observers: BTreeMap<Peer, Client>,
    joins: BTreeSet<Peer>,
    last_inputs: BTreeMap<ClientId, Seq>,
    /// By tick.
    snapshots: Vec<Vec<u8>>,
}

impl Run {
    fn step(&mut self, step: Step) {
        let places = self.places;
        let at = |place: u8| Peer::connection(places[usize::from(place % 4)]);
        let link = Link::new(([192, 0, 2, 1], 1).into());
        match step {
            Step::Join(place, features) => {
                let peer = self.open(place, link);
                let (features, name) = (Features(features), &self.observers.len().to_string());
                self.send(peer, Packet::JoinLobby { version: 1, features, name });
            }
            Step::Open(place) => _ = self.open(place, link),
            Step::From(place, sent) => self.speak(at(place), sent),
            Step::Flood(place, sent, times) => {
                let times = if times == 77 { 4_200 } else { u16::from(times % 40) };
                (0..times).for_each(|_| self.speak(at(place), sent.clone()));
            }
            Step::Shoot { place, tick, view_tick, target, clip, intent_first } => {
                let mut pair = [Sent::Input(tick, view_tick, 1), Sent::Intent(tick, target, clip)];
                pair.rotate_left(intent_first.into());
                pair.into_iter().for_each(|sent| self.speak(at(place), sent));
            }
            Step::Block(place, true) => _ = self.server.handle(Input::Blocked(at(place))),
            Step::Block(place, false) => _ = self.server.handle(Input::Writable(at(place))),
            Step::Resize(place, size) => {
                self.server
                    .handle(Input::LinkChanged(at(place), link.with_max_unreliable(size.into())));
            }
            Step::Close(place) => {
                _ = self.server.handle(Input::Closed(at(place), CloseCause::Reset))
            }
            Step::Kick(id) => _ = self.server.call(|it, now| it.kick(now, ClientId(id.into()), "")),
            Step::Snapshot(size, change) => {
                let mut snapshot = self.snapshots.last().cloned().unwrap_or_default();
                snapshot.resize(usize::from(size / 64) * 150 + 1, change);
                let place = usize::from(change) % snapshot.len();
                snapshot[place] ^= size;
                let tick = self.snapshots.len() as u32;
                _ = self.server.call(|it, _| it.record_pose(ClientId(1), tick, Pose::default()));
                _ = self.server.call(|it, _| it.send_snapshot(tick, &snapshot));
                self.snapshots.push(snapshot);
            }
            Step::EndMatch => _ = self.server.call(|it, now| it.end_match(now)),
            Step::ShutDown(7) => self.server.call(|it, now| it.shut_down(now)),
            Step::ShutDown(_) => {}
            Step::Wait(millis) => {
                self.server.advance(Duration::from_millis(millis.into()));
                self.server.handle(Input::Timeout);
            }
            Step::Drain => self.drain(),
        }
    }

    fn open(&mut self, place: u8, link: Link) -> Peer {
        self.step(Step::Close(place));
        let number = self.observers.len() as u64 + 1;
        let peer = Peer::connection(number);
        self.places[usize::from(place % 4)] = number;
        self.observers.insert(peer, Client::observer(ClientConfig::default()));
        self.server.handle(Input::Opened(peer, link.with_max_unreliable(100)));
        self.server.began(peer);
        peer
    }

    fn speak(&mut self, peer: Peer, sent: Sent) {
        let newest = self.snapshots.len() as u32;
        let packet = match sent {
            Sent::Join(version, name) => Packet::JoinLobby {
                version: version % 3,
                features: Features(7),
                name: ["1", "new", "", "\n"][usize::from(name % 4)],
            },
            Sent::Talk(is_talking) => Packet::VoiceState { speaker: 0, talking: is_talking.into() },
            Sent::Chat => Packet::TextChat { sender: 0, text: "hi" },
            Sent::Voice => Packet::VoiceFrame { speaker: 0, sequence: 0, opus: &[1] },
            Sent::Ready => Packet::PlayerReady,
            Sent::Unready => Packet::PlayerUnready,
            Sent::Start => Packet::StartMatch,
            Sent::Input(tick, view_tick, count) => Packet::Input {
                tick: tick as u32,
                view_tick: view_tick as u32,
                inputs: List::new(&[&[] as &[u8]; 4][..usize::from(count % 5)]),
            },
            Sent::Intent(tick, target, (clip_id, time_ratio, weight)) => Packet::ShotIntent {
                shot_input_tick: tick as u32,
                target_client_id: (target % 4).into(),
                clips: [Clip { clip_id, time_ratio, weight }; 5],
            },
            Sent::Ping(timestamp) => Packet::Ping { timestamp },
            Sent::Record(is_on) => Packet::PhysicsDiagRecording { recording: is_on.into() },
            Sent::Ack(age) => Packet::SnapshotAck { tick: newest.wrapping_sub(age.into()) },
            Sent::Bytes(bytes) => return self.send_bytes(peer, &bytes),
        };
        self.send(peer, packet);
    }

    fn send(&mut self, peer: Peer, packet: Packet<'_>) {
        let mut bytes = Vec::new();
        packet.encode(&mut bytes).unwrap();
        self.send_bytes(peer, &bytes);
    }

    fn send_bytes(&mut self, peer: Peer, bytes: &[u8]) {
        // The observer must expect what the first join asks for.
        if let Ok(Packet::JoinLobby { features, .. }) = Packet::decode(bytes)
            && self.joins.insert(peer)
            && let Some(observer) = self.observers.get_mut(&peer)
        {
            *observer = Client::observer(ClientConfig::default().features(features));
        }
        self.server.handle(Input::data(peer, bytes));
    }

    fn drain(&mut self) {
        let (drained, now) = (self.server.drain(), self.server.now());
        for event in drained.events {
            match event {
                ServerEvent::Room(room::Event::Phase(Phase::Playing)) => self.last_inputs.clear(),
                ServerEvent::Input { client, tick, .. } => {
                    let last = self.last_inputs.insert(client, Seq(tick));
                    assert!(last.is_none_or(|last| Seq(tick).is_after(last)));
                }
                ServerEvent::Shot(shot) => {
                    assert!(self.last_inputs.contains_key(&shot.shooter));
                    assert!(shot.distance.is_none_or(|it| (0.0..=10.0).contains(&it)));
                }
                _ => {}
            }
        }
        for (peer, _, bytes) in
            drained.transmits.iter().filter(|it| matches!(it.1, Action::Send(_)))
        {
            let observer = self.observers.get_mut(peer).unwrap();
            observer.handle(now, Input::data(*peer, &bytes[..]));
            while let Some(event) = observer.poll_event() {
                match event {
                    ClientEvent::Snapshot(tick) => {
                        assert_eq!(observer.snapshot().unwrap().1, self.snapshots[tick as usize]);
                    }
                    ClientEvent::Error(error) => panic!("{error}"),
                    _ => {}
                }
            }
        }
    }
}
