//! Under any server and any game, the client keeps the contract, sends only well-formed packets of
//! its own side, never goes back to an older snapshot, and gives events that add up to its room.

#![no_main]

use std::collections::BTreeSet;
use std::time::Duration;

use arbitrary::Arbitrary;
use arena_packets::{Features, List, Packet, Phase, Player};
use arena_session::{Client, ClientConfig, ClientEvent, ClientId, room};
use libfuzzer_sys::fuzz_target;
use tickwire_core::{Action, CloseCause, Delivery, Input, Link, Peer};
use tickwire_sim::contract::{Harness, Lifecycle};

const SERVER: Peer = Peer::connection(1);

#[derive(Arbitrary, Debug)]
enum Step {
    Bytes(Vec<u8>),
    Lobby(Vec<(u8, u8)>),
    Phase(u8),
    Keyframe(u8, [u8; 4]),
    Delta(u8, u8, u8),
    Pong(u8),
    Block(bool),
    Resize(u8),
    Ready(bool),
    Start,
    Input(i8, Vec<u8>),
    Chat(String),
    Voice(Vec<u8>),
    /// Only at two values, since little happens afterwards.
    End(u8),
    Wait(u16),
    Drain,
}

fuzz_target!(|case: (u8, bool, Vec<Step>)| {
    let (features, is_let_in, steps) = (Features(case.0), case.1, case.2);
    let limits = delta_rle::Config::default().max_snapshot(4_096);
    let config = ClientConfig::default().features(features).snapshots(limits);
    let mut client =
        Harness::new(|| Client::new(config.clone())).with_lifecycle(|event| match event {
            ClientEvent::Disconnected { .. } => Lifecycle::Ended(SERVER),
            _ => Lifecycle::During(SERVER),
        });
    let link = Link::new(([192, 0, 2, 1], 1).into());
    client.call(|it, now| it.connect(now, "Ada")).unwrap();
    client.began(SERVER);
    client.handle(Input::Opened(SERVER, link));
    if is_let_in {
        tell(&mut client, Packet::AssignClientId { client_id: 1, entity_id: 1 });
    }

    let (mut players, mut pings) = (BTreeSet::new(), Vec::new());
    for step in steps.into_iter().chain([Step::Drain]) {
        let before = client.machine().snapshot().map(|(tick, _)| tickwire_core::Seq(tick));
        match step {
            Step::Bytes(bytes) => _ = client.handle(Input::data(SERVER, &bytes)),
            Step::Lobby(list) => {
                let player =
                    |(id, flags)| Player { client_id: u16::from(id) % 8, flags, name: "x" };
                let list: Vec<_> = list.into_iter().map(player).collect();
                tell(
                    &mut client,
                    Packet::LobbyUpdate { countdown_ms: 9, players: List::new(&list) },
                );
            }
            Step::Phase(n) => {
                tell(&mut client, Packet::MatchState { phase: Phase(n % 5), remaining_ms: 9 })
            }
            Step::Keyframe(tick, ref snapshot) => {
                tell(&mut client, Packet::UpdateRegistry { tick: tick.into(), snapshot });
            }
            Step::Delta(tick, from, skip) => {
                let (current_tick, from_tick) = (tick.into(), from.into());
                let rle = &[skip % 5, 0, 0, 0, 1, 0, 0, 0, skip];
                tell(
                    &mut client,
                    Packet::UpdateRegistryDelta { current_tick, from_tick, baseline_size: 4, rle },
                );
            }
            Step::Pong(age) => {
                let timestamp = pings.iter().nth_back(age.into()).copied().unwrap_or(age.into());
                tell(&mut client, Packet::Pong { timestamp });
            }
            Step::Block(true) => _ = client.handle(Input::Blocked(SERVER)),
            Step::Block(false) => _ = client.handle(Input::Writable(SERVER)),
            Step::Resize(size) => {
                client.handle(Input::LinkChanged(SERVER, link.with_max_unreliable(size.into())));
            }
            Step::Ready(is_ready) => _ = client.call(|it, _| it.set_ready(is_ready)),
            Step::Start => _ = client.call(|it, _| it.start_match()),
            Step::Input(tick, input) => {
                _ = client.call(|it, _| it.send_input(tick as u32, 0, &input))
            }
            Step::Chat(text) => _ = client.call(|it, now| it.send_chat(now, &text)),
            Step::Voice(opus) => _ = client.call(|it, _| it.send_voice(&opus)),
            Step::End(1) => client.call(|it, now| it.disconnect(now)),
            Step::End(2) => _ = client.handle(Input::Closed(SERVER, CloseCause::Reset)),
            Step::End(_) => {}
            Step::Wait(millis) => {
                client.advance(Duration::from_millis(millis.into()));
                client.handle(Input::Timeout);
            }
            Step::Drain => drain(&mut client, features, &mut players, &mut pings),
        }
        if let Some(before) = before {
            assert!(!before.is_after(tickwire_core::Seq(client.machine().snapshot().unwrap().0)));
        }
    }
    assert_eq!(client.finish(), []);
});

fn tell(client: &mut Harness<Client>, packet: Packet<'_>) {
    let mut bytes = Vec::new();
    packet.encode(&mut bytes).unwrap();
    client.handle(Input::data(SERVER, &bytes));
}

fn drain(
    client: &mut Harness<Client>,
    features: Features,
    players: &mut BTreeSet<ClientId>,
    pings: &mut Vec<u64>,
) {
    let drained = client.drain();
    for (_, action, bytes) in drained.transmits {
        let Action::Send(delivery) = action else { continue };
        let packet = Packet::decode(&bytes).unwrap();
        if let Packet::Ping { timestamp } = packet {
            pings.push(timestamp);
        }
        let packet_type = packet.packet_type();
        assert_eq!(packet_type.is_reliable(), Some(delivery == Delivery::Reliable));
        assert!(packet_type.0 < 128 || features.contains(Features::ACKNOWLEDGEMENTS));
    }
    for event in drained.events {
        match event {
            ClientEvent::Room(room::Event::Joined(id)) => assert!(players.insert(id)),
            ClientEvent::Room(room::Event::Left(id)) => assert!(players.remove(&id)),
            ClientEvent::Snapshot(tick) => assert_eq!(client.machine().snapshot().unwrap().0, tick),
            _ => {}
        }
    }
    assert_eq!(*players, client.machine().room().players().map(|player| player.id).collect());
}
