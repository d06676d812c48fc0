//! Snapshots from the server to the client, and what a tick costs.

use arena_packets::{Features, Packet};
use arena_session::{
    Client, ClientConfig, ClientEvent, ClientId, Particle, Pose, Server, ServerConfig, ServerEvent,
};
use bytes::BytesMut;
use tickwire_core::{Input, Instant, Machine};
use tickwire_sim::{Conditions, RecordKind, Sim};

use crate::support::*;

fn world(tick: u32) -> Vec<u8> {
    let mut bytes: Vec<_> = (0..64_000u32).map(|index| ((index * 31) >> 3) as u8).collect();
    for place in (tick as usize % 10 * 64..bytes.len()).step_by(640) {
        bytes[place..place + 4].copy_from_slice(&tick.to_le_bytes());
    }
    bytes
}

#[test]
fn snapshots_of_64_kb_keep_arriving_at_5_percent_loss() {
    for features in [Features(3), Features::ACKNOWLEDGEMENTS, Features::NONE] {
        let mut sim = Sim::new(1, Conditions::default().loss(0.05).latency(ms(30)).jitter(ms(5)));
        let server = Server::new(ServerConfig::default().countdown(ms(0)));
        let server = sim.listen(address(), server);
        let client = sim.dial(address(), Client::new(ClientConfig::default().features(features)));
        sim[client].connect(Instant::ZERO, "Ada").unwrap();
        sim.run_for(ms(1_000));
        sim[client].set_ready(true).unwrap();
        sim[client].start_match().unwrap();
        sim.run_for(ms(1_000));
        sim.capture(server);

        let mut each_second = [0; 6];
        for tick in 0..180 {
            sim[server].send_snapshot(tick, &world(tick)).unwrap();
            sim.run_for(ms(33));
            let events = sim.take_events(client);
            if events.iter().any(|event| matches!(event, ClientEvent::Snapshot(_))) {
                let (newest, snapshot) = sim[client].snapshot().unwrap();
                assert!(snapshot == world(newest));
                each_second[tick as usize / 30] += 1;
            }
        }
        let least = if features == Features::NONE { 5 } else { 15 };
        assert!(each_second.iter().all(|&count| count >= least), "{features:?} {each_second:?}");
        assert_eq!(sim.violations(), []);

        let largest = sim.take_records(server).into_iter().map(|record| match record.kind {
            RecordKind::Data(bytes) => bytes.len(),
            _ => 0,
        });
        assert_eq!(largest.max(), Some(if features == Features::NONE { 64_005 } else { 1_200 }));
    }
}

#[test]
fn a_blocked_player_gets_only_the_newest_snapshot_and_each_match_opens_with_a_keyframe() {
    let mut table = Table::playing(ServerConfig::default(), 1);
    let push = |table: &mut Table, tick: u32| {
        let snapshot = [&[tick as u8][..], &[0; 40]].concat();
        table.server.call(|server, _| server.send_snapshot(tick, &snapshot)).unwrap();
        table.heard(1)
    };
    assert!(push(&mut table, 1)[0].starts_with("UpdateRegistry { tick: 1,"));
    table.server.handle(Input::Blocked(peer(1)));
    assert!((2..6).all(|tick| push(&mut table, tick).is_empty()));
    table.server.handle(Input::Writable(peer(1)));
    let [delta] = &table.heard(1)[..] else { panic!() };
    assert!(delta.starts_with("UpdateRegistryDelta { current_tick: 5, from_tick: 1,"));

    table.server.call(|server, now| server.end_match(now)).unwrap();
    assert!(table.server.call(|server, _| server.send_snapshot(6, b"")).is_err());
    table.wait(3_000);
    table.start(1);
    table.wait(3_000);
    assert!(table.heard(1).iter().all(|packet| !packet.starts_with("UpdateRegistry")));
    assert!(push(&mut table, 6)[0].starts_with("UpdateRegistry { tick: 6,"));
    table.finish();
}

#[test]
fn the_last_snapshot_is_resent_until_it_is_acknowledged() {
    let mut table = Table::playing(ServerConfig::default().late_join(true), 1);
    table.join(2, Features::ACKNOWLEDGEMENTS);
    table.forget();
    table.server.call(|server, _| server.send_snapshot(1, b"still")).unwrap();
    let mut resends = 0;
    while resends < 3 {
        resends +=
            table.server.wake().unwrap().transmits.iter().filter(|it| it.0 == peer(2)).count();
    }
    table.send(2, Packet::SnapshotAck { tick: 1 });
    table.wait(5_000);
    assert!(table.heard(2).is_empty());
    assert!(table.server.machine().poll_timeout() > Some(table.server.now() + ms(60_000)));
}

#[test]
fn the_last_snapshot_of_a_match_reaches_its_players_and_no_newcomer() {
    for seed in 0..20 {
        let mut sim = Sim::new(seed, Conditions::default().loss(0.3).latency(ms(30)));
        let server = sim.listen(address(), Server::new(ServerConfig::default().countdown(ms(0))));
        let join = |sim: &mut Sim, name| {
            let (client, now) = (sim.dial(address(), Client::new(Default::default())), sim.now());
            sim[client].connect(now, name).unwrap();
            sim.run_for(ms(4_000));
            client
        };
        let player = join(&mut sim, "Ada");
        sim[player].set_ready(true).unwrap();
        sim[player].start_match().unwrap();
        sim.run_for(ms(4_000));

        let now = sim.now();
        sim[server].send_snapshot(1, b"final score").unwrap();
        sim[server].end_match(now).unwrap();
        sim.run_for(ms(8_000));
        let newcomer = join(&mut sim, "Bo");
        assert_eq!(sim[player].snapshot(), Some((1, &b"final score"[..])), "seed {seed}");
        assert_eq!(sim[newcomer].snapshot(), None);
        assert_eq!(sim[server].address(ClientId(2)).map(|it| it.ip()), Some(newcomer.ip()));
        assert_eq!(sim.violations(), []);
    }
}

#[test]
fn a_steady_tick_allocates_nothing() {
    let (mut server, mut now) =
        (Server::new(ServerConfig::default().countdown(ms(0))), Instant::ZERO);
    for n in 1..=8 {
        server.handle(now, Input::Opened(peer(n), link()));
        let join =
            Packet::JoinLobby { version: 1, features: Features(n as u8), name: &n.to_string() };
        server.handle(now, Input::data(peer(n), &encode(join)));
        server.handle(now, Input::data(peer(n), b"\x0d"));
    }
    server.handle(now, Input::data(peer(1), b"\x12"));

    let (mut snapshot, mut packet, mut buf) = ([0; 1_024], Vec::new(), BytesMut::new());
    let (mut shots, mut sent) = (0, 0);
    let mut run_tick = |tick: u32| {
        now += ms(33);
        server.handle(now, Input::Timeout);
        for n in 1..=8 {
            let inputs = arena_packets::List::new(&[&[1u8; 12] as &[u8]; 3]);
            for message in [
                Packet::Input { tick, view_tick: tick, inputs },
                Packet::ShotIntent {
                    shot_input_tick: tick,
                    target_client_id: 1,
                    clips: Default::default(),
                },
                Packet::SnapshotAck { tick: tick.saturating_sub(u32::from(n)) },
                Packet::Ping { timestamp: 0 },
                Packet::VoiceFrame { speaker: 0, sequence: 0, opus: &[0; 60] },
            ] {
                packet.clear();
                message.encode(&mut packet).unwrap();
                server.handle(now, Input::data(peer(n), &packet));
            }
            server.record_pose(ClientId(n), tick, Pose::default()).unwrap();
        }
        while let Some(event) = server.poll_event() {
            match event {
                ServerEvent::Voice(frame) => {
                    server.relay_voice(&frame, (1..=8).map(ClientId)).unwrap()
                }
                ServerEvent::Shot(_) => shots += 1,
                _ => {}
            }
        }
        snapshot[tick as usize % 16 * 64] ^= 1;
        server.send_snapshot(tick, &snapshot).unwrap();
        server.send_particle(&Particle::default()).unwrap();
        while server.poll_transmit(now, &mut buf).is_some() {
            sent += 1;
            buf.clear();
        }
    };
    (1..300).for_each(&mut run_tick);
    let allocations = allocation_counter::measure(|| (300..600).for_each(&mut run_tick));
    assert_eq!(allocations.count_total, 0);
    assert!(shots == 599 * 8 && sent > 599 * 8 * 10);
}
