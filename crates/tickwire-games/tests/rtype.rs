//! The R-Type game, played in the simulator and by clients that know only the wire.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::Duration;

use rtype_packets::Dialect::{self, Documented, Released};
use rtype_packets::{EntityType, InputMask, Message, Packet};
use rtype_session::{ClientConfig, ServerConfig};
use tickwire_core::{Input, Instant, Peer, Solo};
use tickwire_games::rtype::{Bot, World};
use tickwire_games::{Player, PlayerEvent, Server, ServerEvent};
use tickwire_sim::contract::Harness;
use tickwire_sim::{Conditions, Host, Sim};

const STEP: Duration = Duration::from_millis(16);

#[test]
fn four_players_converge_on_a_bad_link() {
    converge_on_a_bad_link(0..2);
}

#[test]
#[ignore = "slow without --release"]
fn four_players_converge_for_200_seeds() {
    converge_on_a_bad_link(0..200);
}

#[test]
fn short_runs_converge_too() {
    for seconds in [0, 1, 6] {
        assert_eq!(Game::new(7, Released, bad_link(), 4).play(seconds), Ok(()));
    }
}

#[test]
fn more_than_four_seats_work() {
    assert_eq!(Game::new(1, Released, bad_link(), 9).play(7), Ok(()));
}

#[test]
fn the_documented_dialect_plays_without_acks_on_a_link_that_loses_nothing() {
    let config = ServerConfig::new(Documented, [1; 32]);
    let mut game = Game::with_config(1, Documented, config, bad_link().loss(0.0), 4);
    assert_eq!(game.play(8), Ok(()));

    // A lost death is then never repeated, which shows that the comparison can fail.
    let config = ServerConfig::new(Documented, [1; 32]);
    let mut game = Game::with_config(1, Documented, config, bad_link(), 4);
    assert!(game.play(3).is_err_and(|difference| difference.starts_with("entity ")));
}

#[test]
fn nobody_gets_in_at_total_loss() {
    let mut game = Game::new(1, Released, bad_link().loss(1.0), 1);
    assert_eq!(game.play(1), Err("it is not in the game".into()));
    let failure = PlayerEvent::Failed("no answer to the login".into());
    assert_eq!(game.sim.take_events(game.bots[0]), [failure]);
}

#[test]
fn leaving_and_shutting_down_are_told_apart() {
    let mut game = Game::new(1, Released, Conditions::default().latency(STEP), 2);
    game.sim.run_for(Duration::from_secs(1));
    let now = game.sim.now();
    game.sim[game.bots[0]].leave(now);
    game.sim.run_for(STEP * 2);
    game.sim[game.world].shut_down(now);
    game.sim.run_for(STEP * 2);

    let ends = [PlayerEvent::Left, PlayerEvent::Failed("the server ended the session".into())];
    for (&bot, end) in game.bots.iter().zip(ends) {
        let expected = [PlayerEvent::RoundTrip(STEP * 2), PlayerEvent::Joined, end];
        assert_eq!(game.sim.take_events(bot), expected);
    }
    assert_eq!(game.sim.violations(), []);
}

#[test]
fn a_plain_client_that_flies_right_and_shoots_soon_scores() {
    for dialect in [Released, Documented] {
        let mut client = PlainClient::log_in(dialect);
        client.hold(InputMask::RIGHT | InputMask::SHOOT, 125);

        let (mut types, mut deaths, mut score) = (BTreeSet::new(), 0, 0);
        for message in &client.heard {
            match *message {
                Message::EntityNew { entity_type, .. } => _ = types.insert(entity_type),
                Message::EntityDead { .. } => deaths += 1,
                Message::ScoreUpdate { score: total } => score = total,
                _ => {}
            }
        }
        let all = [EntityType::PLAYER, EntityType::missile(dialect), EntityType::enemy(dialect)];
        assert_eq!(types, all.into());
        assert!(deaths >= 2 && score >= 100, "{deaths} deaths, score {score}");
        let shots = client.world.machine().activity()[1];
        assert_eq!((shots.name, shots.count), ("shots", 8));
    }
}

#[test]
fn a_ship_takes_one_step_an_input_and_stays_in_bounds() {
    let mut client = PlainClient::log_in(Released);
    let entity_type = EntityType::PLAYER;
    let start = Message::EntityNew { entity_id: 1, entity_type, x: 100.0, y: 200.0 };
    assert_eq!(client.heard[1], start);

    let (x, y) = client.hold(InputMask::RIGHT | InputMask::UP, 10);
    assert!((x - 148.0).abs() < 0.01 && (y - 152.0).abs() < 0.01, "({x}, {y})");
    assert_eq!(client.hold(InputMask::LEFT | InputMask::UP, 40), (0.0, 0.0));
    assert_eq!(client.hold(InputMask::RIGHT | InputMask::DOWN, 400), (1800.0, 1000.0));
}

/// The bot is fed the original server's side of a recorded game, wild updates and all.
#[test]
fn the_bot_plays_against_the_original_server() {
    let server = Peer::from(server_address());
    let config = ClientConfig::new(Released);
    let name = "bot".parse().unwrap();
    let mut bot = Harness::new(|| Bot::new(Instant::ZERO, 1, config.clone(), server, name));
    let (mut events, mut inputs) = (Vec::new(), 0);

    let capture = include_bytes!("../../../testdata/rtype/boss-run.pcap");
    let mut reader = pcap_file::pcap::PcapReader::new(&capture[..]).unwrap();
    let mut start = None;
    while let Some(record) = reader.next_packet() {
        let record = record.unwrap();
        let packet = etherparse::SlicedPacket::from_ethernet(record.data()).unwrap();
        let Some(etherparse::TransportSlice::Udp(udp)) = packet.transport else { continue };
        let time = record.timestamp();
        bot.set_now(Instant::ZERO + (time - *start.get_or_insert(time)));
        if udp.source_port() == 48103 {
            bot.handle(Input::data(server, udp.payload()));
        }
        bot.handle(Input::Timeout);
        let drained = bot.drain();
        inputs += drained.transmits.len();
        events.extend(drained.events);
    }
    assert!(matches!(events[..], [PlayerEvent::RoundTrip(_), PlayerEvent::Joined]), "{events:?}");
    assert!(inputs > 300 && bot.machine().messages_received() > 4000);
    assert_eq!(bot.finish(), []);
}

#[test]
fn being_killed_by_the_original_server_is_an_ordinary_end() {
    let no_health = Message::HealthUpdate { entity_id: 1, current_health: 0.0, max_health: 100.0 };
    assert_eq!(end_after(&[no_health]), [PlayerEvent::Left]);
    assert_eq!(end_after(&[SHIP_DIES]), [PlayerEvent::Left]);

    let silence = [PlayerEvent::Failed("the server fell silent".into())];
    assert_eq!(end_after(&[]), silence);
    assert_eq!(end_after(&[SHIP_DIES, SHIP_APPEARS]), silence, "the death was the last game's");
}

#[test]
fn a_killed_bot_takes_a_lower_score_for_a_new_game() {
    let score = |score| Message::ScoreUpdate { score };
    // Another player has the first id in the new game.
    let mut script = vec![score(500), SHIP_DIES];
    script.extend([Message::Map; 20]);
    script.extend([SHIP_APPEARS, score(100)]);
    assert_eq!(end_after(&script), [PlayerEvent::Left]);

    script.retain(|&message| message != SHIP_DIES);
    assert!(matches!(end_after(&script)[0], PlayerEvent::Violation(_)));
}

#[test]
fn even_a_short_run_must_show_a_move() {
    for (players, seconds) in [(4, 1), (1, 3), (4, 5)] {
        let mut game = Game::new(1, Released, Conditions::default().latency(STEP), players);
        game.bots.iter().for_each(|&bot| game.sim[bot].freeze());
        game.sim.run_for(Duration::from_secs(seconds));
        let moves = game.sim[game.world].activity()[0];
        assert!(moves.count < moves.least, "{players} players, {seconds} s: {moves:?}");
    }
}

const SHIP_APPEARS: Message =
    Message::EntityNew { entity_id: 1, entity_type: EntityType::PLAYER, x: 100.0, y: 200.0 };
const SHIP_DIES: Message = Message::EntityDead { entity_id: 1 };

/// What a bot reports if the original server lets it in, sends these 100 ms apart, and falls silent.
fn end_after(script: &[Message]) -> Vec<PlayerEvent> {
    let server = Peer::from(server_address());
    let (config, name) = (ClientConfig::new(Released), "bot".parse().unwrap());
    let mut bot = Harness::new(|| Bot::new(Instant::ZERO, 1, config.clone(), server, name));
    let welcome = [
        Message::LoginOk { player_id: 1, map_width: 1920, map_height: 1080 },
        SHIP_APPEARS,
        Message::EntityPos { entity_id: 1, x: 104.8, y: 200.0 },
    ];
    for &message in welcome.iter().chain(script) {
        bot.advance(Duration::from_millis(100));
        bot.handle(Input::data(server, &Packet::new(0, message).encode(Released).unwrap()[..]));
    }
    bot.advance(Duration::from_secs(10));
    bot.handle(Input::Timeout);
    let mut events = bot.drain().events;
    events.retain(|event| !matches!(event, PlayerEvent::Joined | PlayerEvent::RoundTrip(_)));
    events
}

fn converge_on_a_bad_link(seeds: std::ops::Range<u64>) {
    for seed in seeds {
        for dialect in [Released, Documented] {
            let mut game = Game::new(seed, dialect, bad_link(), 4);
            assert_eq!(game.play(30), Ok(()), "seed {seed}, {dialect}");
            assert!(game.sim[game.world].activity().iter().all(|activity| activity.least > 0));
        }
    }
}

fn bad_link() -> Conditions {
    let lossy = Conditions::default().loss(0.2).duplicate(0.05);
    lossy.latency(Duration::from_millis(100)).jitter(Duration::from_millis(50))
}

fn server_address() -> SocketAddr {
    "192.0.2.1:8080".parse().unwrap()
}

struct Game {
    sim: Sim,
    world: Host<Solo<World>>,
    bots: Vec<Host<Solo<Bot>>>,
}

impl Game {
    fn new(seed: u64, dialect: Dialect, link: Conditions, players: usize) -> Self {
        let config = ServerConfig::new(dialect, [seed as u8; 32]).reliable(true);
        Self::with_config(seed, dialect, config, link, players)
    }

    fn with_config(
        seed: u64,
        dialect: Dialect,
        config: ServerConfig,
        link: Conditions,
        players: usize,
    ) -> Self {
        let (mut sim, address) = (Sim::new(seed, link), server_address());
        let world = sim.listen(address, World::new(sim.now(), seed, config.max_clients(players)));
        let bots = (0..players as u64).map(|number| {
            let (config, name) = (ClientConfig::new(dialect), "bot".parse().unwrap());
            let bot = Bot::new(sim.now(), seed << 8 | number, config, address.into(), name);
            sim.dial(address, bot)
        });
        Self { bots: bots.collect(), sim, world }
    }

    /// Plays, freezes, and waits up to 30 s for every view to match.
    fn play(&mut self, seconds: u64) -> Result<(), String> {
        let Self { sim, world, bots } = self;
        sim.run_for(Duration::from_secs(seconds));
        sim[*world].freeze();
        bots.iter().for_each(|&bot| sim[bot].freeze());
        let end = sim.now() + Duration::from_secs(30);
        while let Some(difference) = bots.iter().find_map(|&b| sim[b].difference_from(&sim[*world]))
        {
            if sim.now() >= end {
                return Err(difference);
            }
            sim.run_for(Duration::from_millis(250));
        }

        assert_eq!(sim.violations(), []);
        for event in sim.take_events(*world) {
            assert!(matches!(event, ServerEvent::Joined { .. }), "{event:?}");
        }
        for event in bots.iter().flat_map(|&bot| sim.take_events(bot)) {
            assert!(matches!(event, PlayerEvent::Joined | PlayerEvent::RoundTrip(_)), "{event:?}");
        }
        assert_eq!(sim[*world].totals().joined, bots.len() as u64);
        for activity in sim[*world].activity() {
            assert!(activity.count >= activity.least, "{activity:?}");
        }
        Ok(())
    }
}

/// Sends every datagram twice, with junk between, and acknowledges in the short form.
struct PlainClient {
    world: Harness<World>,
    dialect: Dialect,
    seq: u32,
    heard: Vec<Message>,
}

impl PlainClient {
    fn log_in(dialect: Dialect) -> Self {
        let config = ServerConfig::new(dialect, [1; 32]);
        let world = Harness::new(|| World::new(Instant::ZERO, 1, config.clone()));
        let mut client = Self { world, dialect, seq: 1, heard: Vec::new() };
        client.send(Packet::new(1, Message::Login { username: "plain".parse().unwrap() }));
        client
    }

    /// Takes this many steps, and gives the ship's position after them.
    fn hold(&mut self, input_mask: InputMask, steps: usize) -> (f32, f32) {
        for input_mask in std::iter::repeat_n(input_mask, steps).chain([InputMask::NONE; 2]) {
            self.world.advance(STEP);
            self.world.handle(Input::Timeout);
            self.seq += 1;
            self.send(Packet::new(self.seq, Message::Input { input_mask }));
        }
        let position = |message: &Message| match *message {
            Message::EntityPos { entity_id: 1, x, y } => Some((x, y)),
            _ => None,
        };
        self.heard.iter().rev().find_map(position).unwrap()
    }

    fn send(&mut self, packet: Packet) {
        let me = Peer::from("192.0.2.2:5000".parse::<SocketAddr>().unwrap());
        let datagram = packet.encode(self.dialect).unwrap();
        for bytes in [&datagram[..], &[], &datagram[1..], &datagram[..]] {
            self.world.handle(Input::data(me, bytes));
        }
        for (_, _, bytes) in self.world.drain().transmits {
            let Packet { seq, message } = Packet::decode(self.dialect, &bytes).unwrap();
            self.heard.push(message);
            if seq != 0 {
                self.send(Packet::new(seq, Message::Ack { acked_sequence_id: None }));
            }
        }
    }
}
