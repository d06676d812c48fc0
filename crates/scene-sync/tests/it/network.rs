//! In the simulator: a large join, the clock and interpolation.

use std::time::Duration;

use scene_sync::{
    Client, ClientConfig, ClientEvent, EntityId, Server, ServerConfig, ServerEvent, Spawn,
};
use tickwire_core::{Input, Instant, Machine, Solo};
use tickwire_sim::{Conditions, Host, Sim};

use crate::support::*;

const LATENCY: Duration = Duration::from_millis(50);

struct Net {
    sim: Sim,
    server: Host<Solo<Server>>,
}

impl Net {
    fn new(conditions: Conditions, config: ServerConfig) -> Self {
        let mut sim = Sim::new(1, conditions);
        let server = sim.listen(link().address(), Server::new(schema(), config));
        Self { sim, server }
    }

    fn dial(&mut self) -> Host<Solo<Client>> {
        let client = Client::new(self.sim.now(), schema(), ClientConfig::default(), "");
        self.sim.dial(link().address(), client.unwrap())
    }

    fn run(&mut self, duration: Duration) {
        let end = self.sim.now() + duration;
        while let Some(event) = self.sim.next_event(self.server, end) {
            accept_all(&mut self.sim[self.server], &event);
        }
        assert_eq!(self.sim.violations(), []);
    }
}

#[test]
fn a_client_that_leaves_behind_its_hello_can_still_be_answered() {
    // A lost hello is resent, and then arrives together with the goodbye.
    for seed in 0..20 {
        let mut sim = Sim::new(seed, Conditions::default().latency(LATENCY).loss(0.3));
        let server = sim.listen(link().address(), Server::new(schema(), ServerConfig::default()));
        let client = Client::new(sim.now(), schema(), ClientConfig::default(), "").unwrap();
        let (client, end) = (sim.dial(link().address(), client), Instant::from_secs(10));
        while sim.traffic(client).sent == 0 && sim.step(end) {}
        let now = sim.now();
        sim[client].disconnect(now);

        let hello = sim.next_event(server, end);
        let Some(ServerEvent::Hello { client: id, .. }) = hello else { panic!("{hello:?}") };
        assert_eq!(sim[server].address(id).map(|address| address.ip()), Some(client.ip()));
        sim[server].accept(id).unwrap();
        assert!(matches!(sim.next_event(server, end), Some(ServerEvent::Disconnected { .. })));
        assert_eq!(sim.violations(), []);
    }
}

/// The time from dialling to the last spawn, over that which the entities' values alone need.
fn join_ten_thousand(config: ServerConfig, bandwidth: Option<u64>) -> f64 {
    let conditions = Conditions::default().latency(Duration::from_millis(10));
    let mut net = Net::new(conditions, config);
    let (server, players) = (net.server, [net.dial(), net.dial()]);
    net.run(SECOND);
    for _ in 0..10_000 {
        net.sim[server].spawn(Prop::default()).unwrap();
    }
    let avatars = players.map(|player| {
        let owner = net.sim[player].id().unwrap();
        net.sim[server].spawn(Spawn::new(Player::default()).owner(owner)).unwrap()
    });
    net.run(4 * SECOND);

    let (start, joiner, mut spawned) = (net.sim.now(), net.dial(), 0);
    if let Some(bandwidth) = bandwidth {
        net.sim.set_link(server.ip(), joiner.ip(), conditions.bandwidth(bandwidth));
    }
    for step in 1..1000 {
        for (player, avatar) in players.into_iter().zip(avatars) {
            net.sim[player].set(avatar, Player::POSE, pose(step as f32)).unwrap();
        }
        net.run(STEP);
        let seen = net.sim[players[1]].get(avatars[0], Player::POSE).unwrap()[0][0];
        assert!(step as f32 - seen <= 8.0, "the others play on: {seen} at step {step}");
        let events = net.sim.take_events(joiner);
        spawned += events.iter().filter(|event| matches!(event, ClientEvent::Spawned(_))).count();
        if spawned == 10_002 {
            break;
        }
    }
    assert_eq!(net.sim[joiner].entities::<Prop>(), net.sim[server].entities::<Prop>());
    (net.sim.now() - start).as_secs_f64() / (10_000.0 * 12.0 / 65_536.0)
}

#[test]
fn ten_thousand_entities_arrive_in_one_and_a_half_times_what_their_bytes_need() {
    let over_a_slow_link = join_ten_thousand(ServerConfig::default(), Some(65_536));
    let under_a_budget = join_ten_thousand(ServerConfig::default().budget(65_536), None);
    println!("{over_a_slow_link:.2} over a slow link, {under_a_budget:.2} under a budget");
    assert!((1.0..=1.5).contains(&over_a_slow_link) && (1.0..=1.5).contains(&under_a_budget));
}

#[test]
fn a_joiner_sees_movement_before_its_join_is_over() {
    let mut net = Net::new(Conditions::default(), ServerConfig::default().budget(20_000));
    let (server, joiner) = (net.server, net.dial());
    let ids: Vec<_> = (0..5_000).map(|_| net.sim[server].spawn(Prop::default()).unwrap()).collect();
    for step in 1..=100 {
        net.sim[server].set(ids[0], Prop::POSITION, [step as f32; 3]).unwrap();
        net.run(STEP);
    }
    assert!(net.sim[joiner].entities::<Prop>().len() < 2_000);
    assert!(net.sim[joiner].get(ids[0], Prop::POSITION).unwrap()[0] >= 95.0);
}

fn drawn(net: &Net, client: Host<Solo<Client>>, id: EntityId) -> f32 {
    let lerp = |from: [f32; 3], to: [f32; 3], part| [from[0] + (to[0] - from[0]) * part; 3];
    net.sim[client].interpolate(net.sim.now(), id, Prop::POSITION, lerp).unwrap()[0]
}

#[test]
fn others_move_smoothly_under_jitter_and_loss() {
    let conditions = Conditions::default().latency(LATENCY).jitter(LATENCY / 2).loss(0.05);
    let mut net = Net::new(conditions, ServerConfig::default().send_interval(2 * STEP));
    let (server, client) = (net.server, net.dial());
    let id = net.sim[server].spawn(Prop::default()).unwrap();
    net.run(3 * SECOND);

    let (mut smooth, mut raw) = (Vec::new(), Vec::new());
    for step in 1..=500 {
        net.sim[server].set(id, Prop::POSITION, [step as f32; 3]).unwrap();
        net.run(STEP);
        smooth.push(drawn(&net, client, id));
        raw.push(net.sim[client].get(id, Prop::POSITION).unwrap()[0]);
    }
    let is_steady = |pair: &[f32]| (0.9..=1.1).contains(&(pair[1] - pair[0]));
    assert!(smooth[25..].windows(2).all(is_steady), "{smooth:?}");
    assert!(!raw[25..].windows(2).any(is_steady));
    assert!(smooth[..12].iter().all(|&x| x == 0.0), "it does not set off early: {smooth:?}");
    assert!((12.0..=18.0).contains(&(500.0 - smooth[499])), "it lags by latency and delay");
    net.run(SECOND);
    assert_eq!(drawn(&net, client, id), 500.0);
}

#[test]
fn the_clock_estimate_is_close_and_never_steps_back() {
    // The client's clock starts an hour behind the server's.
    let (mut server, hour) = (Server::new(schema(), ServerConfig::default()), 3_600 * SECOND);
    let mut client = Client::new(Instant::ZERO, schema(), ClientConfig::default(), "").unwrap();
    let (mut buf, mut flight) = (bytes::BytesMut::new(), Vec::new());
    client.handle(Instant::ZERO, Input::Opened(peer(0), link()));
    server.handle(Instant::ZERO + hour, Input::Opened(peer(0), link()));

    let mut last = Instant::ZERO;
    for millis in 0..10_000 {
        let now = Instant::from_millis(millis);
        let arrival = |salt: u64| now + Duration::from_millis(30 + (millis * 7919 + salt) % 41);
        while client.poll_transmit(now, &mut buf).is_some() {
            flight.push((arrival(0), true, buf.split()));
        }
        while let Some(event) = server.poll_event() {
            accept_all(&mut server, &event);
        }
        while server.poll_transmit(now + hour, &mut buf).is_some() {
            flight.push((arrival(17), false, buf.split()));
        }
        for (_, is_upload, bytes) in flight.extract_if(.., |(at, ..)| *at <= now) {
            match is_upload {
                true => server.handle(now + hour, Input::data(peer(0), &bytes)),
                false => client.handle(now, Input::data(peer(0), &bytes)),
            }
        }
        if millis >= 500 {
            let estimate = client.server_time(now).unwrap();
            let error = estimate.as_micros().abs_diff((now + hour).as_micros());
            assert!(
                estimate > last && error < if millis < 3_000 { 20_000 } else { 6_000 },
                "{error}"
            );
            last = estimate;
        }
    }
}
