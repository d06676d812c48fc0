//! What players of the real protocols get over QUIC.

use std::net::IpAddr;
use std::time::Duration;

use arena_session as arena;
use ronin_session::{Credentials, Participant};
use scene_sync::{Client, ClientEvent, Kind, Schema, Server, ServerEvent, Spawn};
use tickwire_core::{Instant, Solo};
use tickwire_games::{Server as _, ronin};
use tickwire_sim::{Conditions, Host, Nat, Sim};

use crate::{SERVER, far, ms};

#[derive(Kind)]
struct Mover {
    #[scene(stream)]
    position: [f32; 3],
}

#[derive(Kind)]
struct Picture {
    #[scene(stream)]
    pixels: Vec<u8>,
}

struct Scene {
    sim: Sim,
    server: Host<Solo<Server>>,
    client: Host<Solo<Client>>,
}

impl Scene {
    /// A server with one client, who is in.
    fn new(link: Conditions) -> Self {
        let schema =
            Schema::default().kind::<Mover>().kind::<Picture>().message::<(u64, [u8; 64])>();
        let mut sim = Sim::over_quic(0, link);
        let server = sim.listen(SERVER, Server::new(schema.clone(), Default::default()));
        let client = Client::new(Instant::ZERO, schema, Default::default(), "").unwrap();
        let client = sim.dial(SERVER, client);
        let hello = sim.next_event(server, Instant::from_secs(9));
        let Some(ServerEvent::Hello { client: id, .. }) = hello else { panic!("{hello:?}") };
        sim[server].accept(id).unwrap();
        Self { sim, server, client }
    }
}

#[test]
fn a_slow_players_reliable_messages_keep_up_among_a_hundred_movers() {
    let Scene { mut sim, server, client } = Scene::new(far().bandwidth(4_000));
    let spawn = |_| sim[server].spawn(Spawn::new(Mover { position: [0.0; 3] })).unwrap();
    let movers: Vec<_> = (0..100).map(spawn).collect();
    let (mut delays, mut changes) = (Vec::new(), 0);
    for tick in 0..1200u32 {
        for &mover in &movers {
            sim[server].set(mover, Mover::POSITION, [tick as f32; 3]).unwrap();
        }
        // 800 bytes a second.
        if tick % 3 == 0 {
            let now = sim.now().as_micros();
            sim[server].broadcast(&(now, [7u8; 64])).unwrap();
        }
        sim.run_for(ms(33));
        for event in sim.take_events(client) {
            match event {
                ClientEvent::Message(message) => {
                    let (made, _): (u64, [u8; 64]) = message.get().unwrap();
                    delays.push(sim.now() - Instant::from_micros(made));
                }
                ClientEvent::Changed(_) => changes += 1,
                _ => {}
            }
        }
    }
    let worst = delays.iter().rev().take(200).max().unwrap();
    assert!(
        delays.len() > 370 && *worst < ms(3_000),
        "{} came, up to {worst:?} late",
        delays.len()
    );
    assert!(changes > 2_000, "{changes} changes");
}

#[test]
fn every_value_that_is_too_large_for_a_packet_keeps_updating() {
    for (link, least) in [(far(), 280), (far().bandwidth(30_000).loss(0.05), 15)] {
        let Scene { mut sim, server, client } = Scene::new(link);
        let pictures =
            [(); 3].map(|()| sim[server].spawn(Spawn::new(Picture { pixels: vec![] })).unwrap());
        let mut updates = [0; 3];
        for tick in 0..300 {
            for picture in pictures {
                sim[server].set(picture, Picture::PIXELS, vec![tick as u8; 2_000]).unwrap();
            }
            sim.run_for(Duration::from_micros(33_334));
            for event in sim.take_events(client) {
                if let ClientEvent::Changed(change) = event {
                    updates[pictures.iter().position(|&it| it == change.entity()).unwrap()] += 1;
                }
            }
        }
        assert!(updates.iter().all(|&count| count >= least), "{updates:?}");
    }
}

#[test]
fn a_loud_speaker_costs_a_slow_listener_few_snapshots() {
    let mut sim = Sim::over_quic(0, Conditions::default().latency(ms(20)).bandwidth(125_000));
    let server =
        sim.listen(SERVER, arena::Server::new(arena::ServerConfig::default().countdown(ms(0))));
    let [listener, speaker] = ["Ada", "Bo"].map(|name| {
        let mut client = arena::Client::new(Default::default());
        client.connect(sim.now(), name).unwrap();
        let client = sim.dial(SERVER, client);
        sim.run_for(ms(500));
        client
    });
    [listener, speaker].into_iter().for_each(|client| sim[client].set_ready(true).unwrap());
    sim.run_for(ms(500));
    sim[listener].start_match().unwrap();
    sim.run_for(ms(500));

    let (mut snapshots, mut frames) = (0, 0);
    // Steps of 5 ms: 200 frames and 29 snapshots a second. The first five seconds are not counted.
    for step in 0..2100u32 {
        let opus = vec![0; 1_100].into();
        let frame = arena::VoiceFrame { speaker: arena::ClientId(2), sequence: step as u16, opus };
        sim[server].relay_voice(&frame, [arena::ClientId(1)]).unwrap();
        if step % 7 == 0 {
            sim[server].send_snapshot(step / 7, &[(step / 7) as u8; 600]).unwrap();
        }
        sim.run_for(ms(5));
        sim.take_events(server);
        for event in sim.take_events(listener).iter().filter(|_| step >= 1050) {
            snapshots += u32::from(matches!(event, arena::ClientEvent::Snapshot(_)));
            frames += u32::from(matches!(event, arena::ClientEvent::Voice(_)));
        }
    }
    assert!(snapshots >= 143 && frames > 300, "{snapshots} of 150 snapshots, and {frames} frames");
}

/// The battles, role swaps and battles called off of two Ronin players behind these routers.
fn ronin_behind(routers: [Option<Nat>; 2]) -> (u64, u64, u64) {
    let mut sim = Sim::over_quic(0, Conditions::default().latency(ms(20)));
    let lobby = sim.listen(SERVER, ronin::World::new(0, ronin_session::ServerConfig::new([7; 32])));
    for (number, router) in (1..).zip(routers) {
        let ip = IpAddr::from([10, 0, number, 2]);
        router.inspect(|&kind| sim.put_behind_nat(ip, [203, 0, 113, number].into(), kind));
        let credentials = Credentials::new(format!("bot{number}"), "open sesame").register(true);
        let fingerprint = Sim::fingerprint(0, ip);
        let node =
            Participant::new(Instant::ZERO, Default::default(), SERVER, credentials, fingerprint);
        sim.add(ip, ronin::Bot::new(number.into(), node));
    }
    sim.run_for(ms(60_000));
    assert_eq!(sim.violations(), []);
    let activity = sim[lobby].activity();
    let count = |name| activity.iter().find(|it| it.name == name).unwrap().count;
    (count("battles"), count("role swaps"), count("called off"))
}

/// The same outcomes as between Linux's own routers, in `.ci/nat`.
#[test]
fn ronin_players_meet_through_the_routers_that_allow_it() {
    assert!(matches!(ronin_behind([Some(Nat::Home); 2]), (1.., 0, 0)));
    assert!(matches!(ronin_behind([None, Some(Nat::Symmetric)]), (1.., 1.., 0)));
    assert!(matches!(ronin_behind([Some(Nat::Home), Some(Nat::Symmetric)]), (0, 1.., 1..)));
    assert!(matches!(ronin_behind([Some(Nat::Open); 2]), (0, 1.., 1..)));
}
