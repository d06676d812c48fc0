//! The arena game, played in the simulator and by a client that knows only the wire.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::Duration;

use arena_packets::Packet;
use arena_session::{ClientConfig, Features, Phase, ServerConfig};
use bytes::{Bytes, BytesMut};
use tickwire_core::{Input, Instant, Link, Machine, Peer, Solo, Transmit, Transport};
use tickwire_games::arena::{Bot, World};
use tickwire_games::{Player, PlayerEvent, Server, ServerEvent};
use tickwire_sim::contract::Harness;
use tickwire_sim::{Conditions, Host, RecordKind, Sim};

const SECOND: Duration = Duration::from_secs(1);
const ADDRESS: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::new(192, 0, 2, 1)), 7420);

#[test]
fn twenty_four_players_converge_on_a_bad_link() {
    converge_on_a_bad_link(0..2);
}

#[test]
#[ignore = "slow without --release"]
fn twenty_four_players_converge_for_200_seeds() {
    converge_on_a_bad_link(0..200);
}

#[test]
fn short_runs_and_small_rooms_converge_too() {
    for (players, seconds) in [(3, 0), (3, 1), (3, 5), (3, 9), (1, 20), (2, 20)] {
        let mut game = Game::new(seconds, ServerConfig::default(), bad_link(), players);
        assert_eq!(game.play(seconds), Ok(()), "{players} players for {seconds} s");
    }
}

#[test]
fn a_room_that_never_starts_does_not_pass() {
    let mut game = Game::new(1, ServerConfig::default().min_players(3), bad_link(), 2);
    assert_eq!(game.play(20), Err("0 matches, and at least 1 expected".into()));
}

#[test]
fn a_snapshot_that_the_server_did_not_make_is_noticed_long_after() {
    let mut game = Game::new(1, ServerConfig::default(), Conditions::default(), 1);
    game.sim.run_for(SECOND * 5);
    assert_eq!(game.sim[game.world].status().phase, Phase::Countdown);
    // The first connection's dialling end. The keyframe is for the tick that is about to be made.
    let (now, server) = (game.sim.now(), Peer::connection(2));
    game.sim[game.bots[0]].handle(now, Input::data(server, b"\x02\x01\0\0\0\x01\0\0\0forged"));
    let verdict = "it was handed a snapshot for tick 1 that the server did not make";
    assert_eq!(game.play(5), Err(verdict.into()));
}

#[test]
fn a_client_whose_snapshots_stop_does_not_converge_whenever_the_run_ends() {
    // The first match runs from 5 s to 17 s.
    let plain = Features::NONE;
    let acknowledging = Features::ACKNOWLEDGEMENTS;
    for (features, stuck_at, end) in
        [(plain, 14, 15), (plain, 6, 18), (acknowledging, 14, 15), (acknowledging, 16, 18)]
    {
        let mut sim = Sim::new(1, Conditions::default());
        let world = World::new(Instant::ZERO, 1, Default::default(), World::DEFAULT_MATCH_LENGTH);
        let world = sim.listen(ADDRESS, world);
        let bot = Bot::new(Instant::ZERO, 1, ClientConfig::default().features(features), "Ada");
        let stuck = sim.dial(ADDRESS, Stuck(bot.unwrap(), Instant::from_secs(stuck_at)));
        sim.run_for(SECOND * end);
        sim[world].freeze();
        sim[stuck].0.freeze();
        for _ in 0..15 {
            sim.run_for(SECOND);
            let verdict = sim[stuck].0.difference_from(&sim[world]);
            let expected = "its snapshot is not the server's newest";
            assert_eq!(verdict.as_deref(), Some(expected), "{features:?}, {end} s");
        }
    }
}

#[test]
fn even_a_run_that_ends_before_the_match_must_show_a_chat() {
    let mut game = Game::new(1, ServerConfig::default(), Conditions::default(), 2);
    game.bots.iter().for_each(|&bot| game.sim[bot].freeze());
    assert_eq!(game.play(4), Err("0 chats, and at least 1 expected".into()));
}

#[test]
fn a_shot_report_has_every_other_player_and_the_claimed_target_first() {
    let mut game = Game::new(1, ServerConfig::default(), Conditions::default(), 4);
    game.sim.capture(game.world);
    game.sim.run_for(SECOND * 8);
    let (mut claimed, mut reports) = (0, 0);
    for record in game.sim.take_records(game.world) {
        let RecordKind::Data(bytes) = record.kind else { continue };
        match Packet::decode(&bytes).unwrap() {
            Packet::ShotIntent { target_client_id, .. } => claimed = target_client_id,
            Packet::ShotDebugReport { capsules, .. } => {
                let targets: Vec<_> = capsules.iter().map(|capsule| capsule.target).collect();
                assert_eq!((BTreeSet::from_iter(&targets).len(), targets.len()), (3, 3));
                reports += usize::from(targets[0] == claimed);
            }
            _ => {}
        }
    }
    assert!(reports > 10, "{reports}");
}

#[test]
fn bots_that_trickle_in_share_one_match_and_a_latecomer_is_told_why_not() {
    let link = Conditions::default().latency(Duration::from_millis(5));
    let mut game = Game::new(1, ServerConfig::default(), link, 0);
    for _ in 0..24 {
        game.add_bot();
        game.sim.run_for(SECOND / 12);
    }
    game.sim.run_for(SECOND * 8);
    game.add_bot();
    game.sim.run_for(SECOND * 10);

    let late = game.bots.pop().unwrap();
    let refusal = PlayerEvent::Failed("refused: a match is running".into());
    assert_eq!(game.sim.take_events(late), [refusal]);
    assert!(game.bots.iter().all(|&bot| game.sim[bot].matches_played() == 1));
    game.sim.run_for(SECOND * 7);
    assert_eq!(game.sim[game.world].activity()[0].count, 2);
}

#[test]
fn rewinding_makes_shots_hit_on_a_slow_link() {
    let hits = |max_rewind| {
        let link = Conditions::default().latency(Duration::from_millis(200));
        let mut game = Game::new(1, ServerConfig::default().max_rewind(max_rewind), link, 6);
        game.sim.capture(game.world);
        game.sim.run_for(SECOND * 18);
        let is_hit =
            |kind: &RecordKind| matches!(kind, RecordKind::Data(b) if b[0] == 9 && b[29] == 1);
        game.sim.take_records(game.world).iter().filter(|record| is_hit(&record.kind)).count()
    };
    let (with, without) = (hits(15), hits(0));
    assert!(with > without * 3 / 2, "{with} hits with rewinding, and {without} without");
}

#[test]
fn leaving_and_shutting_down_are_told_apart() {
    let mut game = Game::new(1, ServerConfig::default(), Conditions::default(), 2);
    game.sim.run_for(SECOND);
    let now = game.sim.now();
    game.sim[game.bots[1]].leave(now);
    game.sim[game.world].shut_down(now);
    game.sim.run_for(SECOND);
    let ends = game.bots.iter().map(|&bot| game.sim.take_events(bot).pop().unwrap());
    let dismissed = PlayerEvent::Failed("ended by the server: the server is shutting down".into());
    assert!(ends.eq([dismissed, PlayerEvent::Left]));
    assert_eq!((game.sim.violations(), game.sim[game.world].poll_timeout()), (&[][..], None));
}

#[test]
fn a_lone_plain_client_gets_keyframes_each_second_and_deltas_against_them() {
    let mut client = PlainClient::start();
    client.send(b"\x00\x01\0\0\0\0\0\0\0\x01\x00");
    let heard = client.listen(Duration::from_millis(2_990));

    let word = |bytes: &[u8], at| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap());
    let (mut keyframe, mut keyframe_ticks, mut bodies) = (vec![], vec![], BTreeSet::new());
    for packet in heard.iter().filter(|packet| ![6, 15].contains(&packet[0])) {
        let mut snapshot = keyframe.clone();
        if packet[0] == 2 {
            (keyframe, snapshot) = (packet[5..].to_vec(), packet[5..].to_vec());
            keyframe_ticks.push(word(packet, 1));
        } else {
            let baseline = (word(&keyframe, 0), keyframe.len() as u32);
            assert_eq!((packet[0], (word(packet, 5), word(packet, 9))), (8, baseline));
            let mut cursor = 0;
            let mut rle = &packet[13..];
            while !rle.is_empty() {
                let (start, copy) = (cursor + word(rle, 0) as usize, word(rle, 4) as usize);
                snapshot[start..start + copy].copy_from_slice(&rle[8..8 + copy]);
                (cursor, rle) = (start + copy, &rle[8 + copy..]);
            }
        }
        assert_eq!(word(&snapshot, 0), word(packet, 1));
        assert_eq!(snapshot[8..24], keyframe[8..24], "it stands still");
        bodies.insert(snapshot[4..].to_vec());
    }
    assert_eq!((keyframe_ticks, bodies.len()), (vec![1, 31, 61], 89));
}

#[test]
fn diagnostics_are_rows_of_physics_and_shots_while_recording() {
    let mut client = PlainClient::start();
    client.listen(SECOND);
    client.send(b"\x16\x01");
    client.send(b"\x00\x07\0\0\0\x1d\0\0\0\x01\x00");
    client.send(&[&b"\x0a\x07\0\0\0\x01\0"[..], &[0; 20]].concat());
    assert!(client.listen(SECOND / 10).iter().any(|packet| packet.starts_with(b"\x09\x07\0\0\0")));
    client.send(b"\x16\x00");
    client.listen(SECOND);

    let rows: Vec<_> = client.world.call(|world, _| world.take_diagnostics().collect());
    let files: Vec<_> = rows.iter().map(|row| row.file_name()).collect();
    assert_eq!(files, ["shots.csv", "physics.csv", "physics.csv", "physics.csv"]);
    assert_eq!(rows[0].to_string(), "30,1,7,1,29,1,0,0");
    for row in rows {
        assert_eq!(row.to_string().split(',').count(), row.header().split(',').count());
    }
}

fn bad_link() -> Conditions {
    let (latency, jitter) = (Duration::from_millis(100), Duration::from_millis(50));
    Conditions::default().loss(0.2).duplicate(0.05).latency(latency).jitter(jitter)
}

fn converge_on_a_bad_link(seeds: std::ops::Range<u64>) {
    for seed in seeds {
        let mut game = Game::new(seed, ServerConfig::default(), bad_link(), 24);
        assert_eq!(game.play(30), Ok(()), "seed {seed}");
        let activity = game.sim[game.world].activity();
        assert!(activity[1..].iter().all(|activity| activity.least > 0), "{activity:?}");
    }
}

struct Game {
    sim: Sim,
    seed: u64,
    world: Host<Solo<World>>,
    bots: Vec<Host<Solo<Bot>>>,
}

impl Game {
    fn new(seed: u64, config: ServerConfig, link: Conditions, players: usize) -> Self {
        let mut sim = Sim::new(seed, link);
        let world = World::new(Instant::ZERO, seed, config, World::DEFAULT_MATCH_LENGTH);
        let world = sim.listen(ADDRESS, world);
        let mut game = Self { sim, seed, world, bots: Vec::new() };
        (0..players).for_each(|_| game.add_bot());
        game
    }

    /// Of each four, two ask for every extension, one for none and one for compact deltas alone.
    fn add_bot(&mut self) {
        let number = self.bots.len() as u64;
        let config = match number % 4 {
            2 => ClientConfig::default().features(Features::NONE),
            3 => ClientConfig::default().features(Features::COMPACT_DELTAS),
            _ => ClientConfig::default(),
        };
        let bot =
            Bot::new(self.sim.now(), self.seed << 16 | number, config, &format!("bot{number}"));
        self.bots.push(self.sim.dial(ADDRESS, bot.unwrap()));
    }

    fn play(&mut self, seconds: u64) -> Result<(), String> {
        self.sim.run_for(Duration::from_secs(seconds));
        self.sim[self.world].freeze();
        self.bots.iter().for_each(|&bot| self.sim[bot].freeze());
        let mut difference = None;
        for _ in 0..120 {
            self.sim.run_for(SECOND / 4);
            let world = &self.sim[self.world];
            difference = self.bots.iter().find_map(|&bot| self.sim[bot].difference_from(world));
            if difference.is_none() {
                break;
            }
        }

        assert_eq!(self.sim.violations(), []);
        let events = self.sim.take_events(self.world);
        assert!(events.iter().all(|it| matches!(it, ServerEvent::Joined { .. })), "{events:?}");
        for &bot in &self.bots {
            let mut events = self.sim.take_events(bot);
            events.retain(|event| !matches!(event, PlayerEvent::RoundTrip(_)));
            assert_eq!(events, [PlayerEvent::Joined]);
        }
        let activity = self.sim[self.world].activity();
        let lacking = activity.iter().find(|activity| activity.count < activity.least);
        let lacking = lacking
            .map(|it| format!("{} {}, and at least {} expected", it.count, it.name, it.least));
        difference.or(lacking).map_or(Ok(()), Err)
    }
}

/// A bot that gets no snapshot from this time on.
struct Stuck(Bot, Instant);

impl Machine for Stuck {
    type Event = PlayerEvent;

    fn transport(&self) -> Transport {
        self.0.transport()
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        let is_snapshot =
            matches!(&input, Input::Data(_, bytes) if delta_rle::Packet::has_type(bytes[0]));
        if !(is_snapshot && now >= self.1) {
            self.0.handle(now, input);
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.0.poll_transmit(now, buf)
    }

    fn poll_event(&mut self) -> Option<PlayerEvent> {
        self.0.poll_event()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        self.0.poll_timeout()
    }
}

/// Speaks in literal bytes, and asks for no extension.
struct PlainClient {
    world: Harness<World>,
}

impl PlainClient {
    const PEER: Peer = Peer::connection(1);

    fn start() -> Self {
        let config = ServerConfig::default().countdown(Duration::ZERO).diagnostics(true);
        let world = Harness::new(|| World::new(Instant::ZERO, 1, config.clone(), SECOND * 60));
        let mut client = Self { world };
        client.world.handle(Input::Opened(Self::PEER, Link::new(ADDRESS).with_max_unreliable(100)));
        for packet in [&b"\x0b\x01\x00\x03Ada"[..], b"\x11", b"\x12"] {
            client.send(packet);
        }
        client.listen(Duration::ZERO);
        client
    }

    fn send(&mut self, packet: &[u8]) {
        self.world.handle(Input::data(Self::PEER, packet));
    }

    fn listen(&mut self, duration: Duration) -> Vec<Bytes> {
        let (end, mut heard) = (self.world.now() + duration, Vec::new());
        while self.world.machine().poll_timeout().is_some_and(|deadline| deadline <= end) {
            heard.extend(self.world.wake().unwrap().transmits.into_iter().map(|sent| sent.2));
        }
        self.world.set_now(end);
        heard
    }
}
