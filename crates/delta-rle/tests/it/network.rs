//! A server and a player over plain datagrams, in the simulator.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use bytes::BytesMut;
use delta_rle::{Feed, FeedConfig, Format, Received, Receiver, Sender};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use tickwire_core::{Delivery, Input, Instant, Machine, Peer, Transmit, Transport};
use tickwire_sim::{Conditions, Sim};

use crate::support::{acknowledged, every_mode_and_format, noise};

const TICK: Duration = Duration::from_micros(33_333);
const TICKS: usize = 300;
/// The ticks wrap round in mid-run.
const FIRST_TICK: u32 = u32::MAX - 100;

fn far() -> Conditions {
    Conditions::default().latency(Duration::from_millis(100)).jitter(Duration::from_millis(50))
}

#[test]
fn small_snapshots_keep_arriving_over_a_dreadful_link() {
    let link = far().loss(0.2).duplicate(0.05);
    for seed in 0..8 {
        let game = game(seed, 1_024, 10);
        for config in [acknowledged(), acknowledged().format(Format::Compact)] {
            let run = play(seed, link, config, &game);
            assert!(run.share > 0.5 && run.longest_gap < 15 && run.has_last, "{run:?}");
        }
        let run = play(seed, link, FeedConfig::default(), &game);
        assert!(run.share > 0.2, "{run:?}");
    }
}

#[test]
fn snapshots_of_64_kb_keep_arriving_at_5_percent_loss() {
    let config = acknowledged().format(Format::Compact).max_payload(1_200);
    for (seed, percent, share) in [(1, 1, 0.6), (2, 10, 0.3), (3, 100, 0.1)] {
        let run = play(seed, far().loss(0.05), config, &game(seed, 65_536, percent));
        assert!(run.share > share && run.longest_gap < 45 && run.has_last, "{run:?}");
    }
}

#[test]
fn repair_alone_carries_snapshots_that_never_arrive_whole() {
    let game: Vec<_> = (0..TICKS).map(|tick| noise(tick as u64, 5_000)).collect();
    for config in every_mode_and_format() {
        let run = play(4, far().loss(0.15).duplicate(0.05), config.max_payload(100), &game);
        assert!(run.share > 0.02 && run.longest_gap < 75, "{run:?}");
    }
}

#[test]
fn keyframe_mode_repairs_its_64_kb_keyframes() {
    let config = FeedConfig::default().max_payload(1_200);
    let run = play(5, far().loss(0.05), config, &game(5, 65_536, 1));
    assert!(run.share > 0.2 && run.longest_gap < 45, "{run:?}");
}

#[test]
fn a_clean_link_delivers_every_tick_after_the_first_round_trip() {
    let link = Conditions::default().latency(Duration::from_millis(50));
    let run = play(6, link, acknowledged().max_payload(1_200), &game(6, 16_384, 30));
    assert!(run.share > 0.98 && run.has_last, "{run:?}");
}

/// Snapshots in which `percent` of the 64-byte records change each tick.
fn game(seed: u64, len: usize, percent: u32) -> Vec<Vec<u8>> {
    let (mut rng, mut world) = (Xoshiro256PlusPlus::seed_from_u64(seed), noise(seed, len));
    let step = |_| {
        for record in world.chunks_mut(64) {
            if rng.random_ratio(percent, 100) {
                rng.fill(&mut record[8..32]);
            }
        }
        world.clone()
    };
    (0..TICKS).map(step).collect()
}

#[derive(Debug)]
struct Run {
    /// Of the snapshots, the share handed over.
    share: f64,
    /// In ticks.
    longest_gap: usize,
    has_last: bool,
}

/// Checks that whatever the player is handed is the server's, and newer than the last.
fn play(seed: u64, link: Conditions, config: FeedConfig, game: &[Vec<u8>]) -> Run {
    let mut sim = Sim::new(seed, link);
    let address = "192.0.2.1:7420".parse().unwrap();
    let server = sim.listen(address, Server { config, ..Server::default() });
    let player = sim.dial(address, Player::new(address.into()));
    sim.run_for(Duration::from_secs(1));
    for (index, snapshot) in game.iter().enumerate() {
        sim[server].busy_since = Some(sim.now());
        sim[server].sender.push(FIRST_TICK.wrapping_add(index as u32), snapshot).unwrap();
        sim.run_for(TICK);
    }
    sim.run_for(Duration::from_secs(5));
    assert_eq!(sim.violations(), []);
    let mut seen = Vec::new();
    for (tick, snapshot) in sim.take_events(player) {
        let index = tick.wrapping_sub(FIRST_TICK) as usize;
        assert!(snapshot == game[index], "tick {tick} is not the server's");
        assert!(seen.last() < Some(&index), "tick {tick} went back");
        seen.push(index);
    }
    let marks = [&[0], &seen[..], &[TICKS - 1]].concat();
    let run = Run {
        share: seen.len() as f64 / TICKS as f64,
        longest_gap: marks.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap(),
        has_last: seen.last() == Some(&(TICKS - 1)),
    };
    println!("{config:?} {run:?} {:?}", sim.traffic(server));
    run
}

#[derive(Default)]
struct Server {
    config: FeedConfig,
    sender: Sender,
    feeds: BTreeMap<Peer, Feed>,
    /// Set while a drain may have more to give.
    busy_since: Option<Instant>,
}

impl Machine for Server {
    type Event = ();

    fn transport(&self) -> Transport {
        Transport::Datagrams
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.busy_since = Some(now);
        if let Input::Data(peer, packet) = input {
            let feed = self.feeds.entry(peer).or_insert_with(|| Feed::new(self.config));
            if *packet != *HELLO {
                self.sender.handle(now, feed, &packet).unwrap();
            }
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        let transmit = self.feeds.iter_mut().find_map(|(&peer, feed)| {
            buf.extend_from_slice(self.sender.poll_packet(now, feed)?);
            Some(Transmit::send(peer, Delivery::Unreliable))
        });
        self.busy_since = transmit.is_some().then_some(now);
        transmit
    }

    fn poll_event(&mut self) -> Option<()> {
        None
    }

    fn poll_timeout(&self) -> Option<Instant> {
        Instant::earliest(self.feeds.values().map(Feed::poll_timeout).chain([self.busy_since]))
    }
}

const HELLO: &[u8] = b"hello";

struct Player {
    server: Peer,
    receiver: Receiver,
    outbox: VecDeque<Vec<u8>>,
    snapshots: VecDeque<(u32, Vec<u8>)>,
}

impl Player {
    fn new(server: Peer) -> Self {
        let outbox = vec![HELLO.to_vec(); 8].into();
        Self { server, receiver: Receiver::default(), outbox, snapshots: VecDeque::new() }
    }
}

impl Machine for Player {
    type Event = (u32, Vec<u8>);

    fn transport(&self) -> Transport {
        Transport::Datagrams
    }

    fn handle(&mut self, _: Instant, input: Input<'_>) {
        let Input::Data(_, packet) = input else { return };
        if let Received::Snapshot(tick) = self.receiver.handle(&packet).unwrap() {
            self.snapshots.push_back((tick, self.receiver.latest().unwrap().1.to_vec()));
        }
        while let Some(answer) = self.receiver.poll_packet() {
            self.outbox.push_back(answer.to_vec());
        }
    }

    fn poll_transmit(&mut self, _: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        buf.extend_from_slice(&self.outbox.pop_front()?);
        Some(Transmit::send(self.server, Delivery::Unreliable))
    }

    fn poll_event(&mut self) -> Option<Self::Event> {
        self.snapshots.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        (!self.outbox.is_empty() || !self.snapshots.is_empty()).then_some(Instant::ZERO)
    }
}
