//! How much gets through, and how fresh it is, on links of every kind.

use std::time::Duration;

use bytes::BytesMut;
use tickwire_core::{Input, Instant, Machine, Solo, Transmit, Transport};
use tickwire_quic::Quic;
use tickwire_sim::{Conditions, Host, RecordKind, Sim};

use crate::load::Load;
use crate::{SERVER, configs, far, ms};

/// 30 kB a second.
const GAME: [usize; 2] = [500; 2];

struct Pair {
    sim: Sim,
    server: Host<Solo<Load>>,
    client: Host<Solo<Load>>,
}

impl Pair {
    fn new(seed: u64, link: Conditions, load: Load) -> Self {
        let mut sim = Sim::over_quic(seed, link);
        let (server, client) = (sim.listen(SERVER, load), sim.dial(SERVER, Load::of(&[30])));
        Self { sim, server, client }
    }

    fn run_to(&mut self, seconds: u64) -> &Load {
        self.sim.run_for(Instant::from_secs(seconds) - self.sim.now());
        assert_eq!(self.sim.violations(), []);
        &self.sim[self.client]
    }
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(2, |count| count.parse().unwrap())
}

#[test]
fn random_loss_does_not_slow_a_game() {
    for (seed, loss) in seeds().flat_map(|seed| [(seed, 0.05), (seed, 0.2)]) {
        let mut pair = Pair::new(seed, far().loss(loss), Load::of(&GAME));
        let got = pair.run_to(25);
        let (share, age) = (got.bytes_a_second(5, 25) as f64 / 30_000.0, got.mean_age(5, 25));
        assert!(
            share > 0.9 * (1.0 - loss) && age < ms(95),
            "seed {seed}, loss {loss}: {share}, {age:?}"
        );
    }
}

#[test]
fn a_full_link_is_used_and_its_queue_stays_short() {
    for seed in seeds() {
        for (bandwidth, loss) in [(4_000, 0.0), (20_000, 0.05), (60_000, 0.0)] {
            let link = far().bandwidth(bandwidth).loss(loss);
            let mut pair = Pair::new(seed, link, Load::of(&[500; 8]));
            let got = pair.run_to(30);
            let (share, age) =
                (got.bytes_a_second(10, 30) as f64 / bandwidth as f64, got.mean_age(10, 30));
            // A message waits for the packet before it, and then crosses. A full queue adds 250 ms.
            let crossing = Duration::from_secs(1100) / bandwidth as u32;
            let case = format!("seed {seed}, {bandwidth} B/s: {share}, {age:?}");
            println!("{case}");
            assert!(share > 0.65 && age < ms(75 + 100) + 2 * crossing, "{case}");
        }
    }
}

#[test]
fn small_packets_too_yield_to_a_link_that_they_fill() {
    for seed in seeds() {
        let mut pair = Pair::new(seed, far().bandwidth(2_000), Load::of(&[40]));
        let age = pair.run_to(40).mean_age(20, 40);
        println!("seed {seed}, small packets: {age:?}");
        // With this link's queue full, it would be 1.3 s.
        assert!(age < ms(900), "seed {seed}: {age:?}");
    }
}

#[test]
fn reliable_messages_keep_up_while_state_fills_the_link() {
    for seed in seeds() {
        let mut load = Load::of(&[1100; 3]);
        load.reliable = Some(27);
        let mut pair = Pair::new(seed, far().bandwidth(4_000), load);
        let late = pair.run_to(40).during(30, 40);
        let worst = late.clone().filter(|it| it.is_reliable).map(|it| it.age).max().unwrap();
        assert!(worst < ms(3_000), "seed {seed}: {worst:?}");
        assert!(late.filter(|it| !it.is_reliable).count() >= 10);
    }
}

#[test]
fn state_flows_while_a_large_reliable_message_crosses() {
    let mut pair = Pair::new(0, far().bandwidth(20_000), Load::of(&[500]));
    pair.run_to(5);
    pair.sim[pair.server].reliable = Some(60_000);
    pair.sim.run_for(ms(34));
    pair.sim[pair.server].reliable = None;
    let got = pair.run_to(20);
    assert!(got.during(5, 20).any(|it| it.len == 60_000));
    assert!((5..15).all(|second| got.during(second, second + 1).count() >= 5));
}

#[test]
fn a_fast_link_takes_a_whole_tick_at_once() {
    let link = Conditions::default().latency(ms(20));
    let mut pair = Pair::new(0, link, Load::of(&[1000; 50]));
    let got = pair.run_to(3);
    assert!(got.during(2, 3).count() >= 29 * 50);
    assert_eq!(got.mean_age(2, 3), ms(20));
}

#[test]
fn a_game_is_back_to_its_rate_soon_after_the_link_changes() {
    type Change = fn(&mut Sim);
    let changes: [(_, Conditions, Change); 3] = [
        ("a longer route", far().latency(ms(20)), |sim| sim.set_conditions(far().latency(ms(150)))),
        ("an outage", far(), |sim| sim.outage(Instant::from_secs(6), ms(4_000))),
        ("a wider link", far().bandwidth(15_000), |sim| sim.set_conditions(far())),
    ];
    for (seed, (name, link, change)) in seeds().flat_map(|seed| changes.map(|it| (seed, it))) {
        let mut pair = Pair::new(seed, link, Load::of(&GAME));
        pair.run_to(6);
        change(&mut pair.sim);
        let settled = if name == "a longer route" { 8 } else { 11 };
        let rate = pair.run_to(settled + 2).bytes_a_second(settled, settled + 2);
        assert!(rate > 28_000, "seed {seed}, after {name}: {rate}");
    }
}

#[test]
fn a_machine_learns_how_its_link_fares() {
    let link = Conditions::default().latency(ms(40)).loss(0.1).bandwidth(20_000);
    let mut pair = Pair::new(0, link, Load::of(&GAME));
    pair.run_to(20);
    let reports = &pair.sim[pair.server].reports[10..];
    let mean = |figure: fn(&tickwire_core::LinkStats) -> f32| {
        reports.iter().map(figure).sum::<f32>() / reports.len() as f32
    };
    assert!((0.06..0.16).contains(&mean(|it| it.loss())));
    assert!((0.08..0.22).contains(&mean(|it| it.least_round_trip.as_secs_f32())));
    assert!(mean(|it| (it.round_trip - it.least_round_trip).as_secs_f32()) > 0.005);
    assert!((12_000.0..21_000.0).contains(&mean(|it| it.send_rate as f32)));
    assert!((1_200.0..2_500.0).contains(&mean(|it| it.receive_rate as f32)));
    assert!(mean(|it| it.blocked.as_secs_f32() / it.period.as_secs_f32()) > 0.5);
    assert!(pair.sim[pair.client].reports.iter().all(|it| it.blocked.is_zero()));
}

#[test]
fn acknowledgements_ride_on_the_ticks() {
    let (server, client) = configs();
    let mut sim = Sim::new(0, Conditions::default().latency(ms(3)));
    let server = sim.listen(SERVER, Quic::server(server, Load::of(&[1100; 3])));
    sim.dial(SERVER, Quic::client(Instant::ZERO, SERVER, client, Load::of(&[30])));
    sim.run_for(ms(1_000));
    sim.capture(server);
    sim.run_for(ms(3_000));
    let records = sim.take_records(server);
    let packets = records.iter().filter(|record| matches!(record.kind, RecordKind::Data(_)));
    let sent = packets.clone().filter(|record| record.source == SERVER).count();
    assert!(
        (267..=276).contains(&sent) && packets.count() - sent <= 93,
        "{sent} of {}",
        records.len()
    );
    assert_eq!(sim.violations(), []);
}

/// Drops the datagrams of a machine that exceed 20 kB a second, with no queue to warn of it.
struct Policed<M> {
    machine: M,
    paid_at: Instant,
    /// Each datagram's time, and whether it was dropped.
    fates: Vec<(Instant, bool)>,
}

impl<M: Machine> Machine for Policed<M> {
    type Event = M::Event;

    fn transport(&self) -> Transport {
        Transport::Datagrams
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.machine.handle(now, input);
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        let start = buf.len();
        loop {
            let transmit = self.machine.poll_transmit(now, buf)?;
            let is_dropped = self.paid_at - now > ms(150);
            self.fates.push((now, is_dropped));
            if !is_dropped {
                self.paid_at =
                    self.paid_at.max(now) + ms(1000) * (buf.len() - start) as u32 / 20_000;
                return Some(transmit);
            }
            buf.truncate(start);
        }
    }

    fn poll_event(&mut self) -> Option<M::Event> {
        self.machine.poll_event()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        self.machine.poll_timeout()
    }
}

#[test]
fn a_link_that_drops_without_queueing_is_yielded_to() {
    let (server, client) = configs();
    let mut sim = Sim::new(0, far());
    let machine = Quic::server(server, Load::of(&[500; 8]));
    let server = sim.listen(SERVER, Policed { machine, paid_at: Instant::ZERO, fates: Vec::new() });
    let client = sim.dial(SERVER, Quic::client(Instant::ZERO, SERVER, client, Load::of(&[30])));
    sim.run_for(ms(40_000));
    let late = sim[server].fates.iter().filter(|(at, _)| *at > Instant::from_secs(10));
    let dropped =
        late.clone().filter(|(_, is_dropped)| *is_dropped).count() as f64 / late.count() as f64;
    let rate = sim[client].bytes_a_second(10, 40);
    println!("{dropped} dropped, {rate} B/s");
    // Sending on regardless would lose 84 %.
    assert!(dropped < 0.35 && rate > 14_000, "{dropped} dropped, {rate} B/s");
}
