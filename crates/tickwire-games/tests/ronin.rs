//! Ronin's game in the simulator.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use ronin_session::{ClientConfig, Credentials, Participant, ServerConfig};
use tickwire_core::{CloseCause, Solo};
use tickwire_games::ronin::{Bot, FlakyBot, World};
use tickwire_games::{Player, PlayerEvent, Server, ServerEvent};
use tickwire_sim::{Conditions, Host, Sim};

const LOBBY: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1)), 7430);
const SECOND: Duration = Duration::from_secs(1);

struct Game {
    sim: Sim,
    world: Host<Solo<World>>,
    bots: Vec<(usize, Host<Bot>)>,
    added: u32,
}

impl Game {
    fn new(seed: u64, players: usize) -> Self {
        let link = Conditions::default().loss(0.2).duplicate(0.05);
        let mut sim = Sim::new(seed, link.latency(SECOND / 10).jitter(SECOND / 20));
        let world = sim.listen(LOBBY, World::new(seed, ServerConfig::new([7; 32])));
        let mut game = Self { sim, world, bots: Vec::new(), added: 0 };
        (0..players).for_each(|name| game.add(name));
        game
    }

    fn add(&mut self, name: usize) {
        self.added += 1;
        let credentials = Credentials::new(format!("bot{name}"), "open sesame").register(true);
        let node =
            Participant::new(self.sim.now(), ClientConfig::default(), LOBBY, credentials, [0; 32]);
        let ip = Ipv4Addr::from_bits(0xc612_0000 + self.added).into();
        self.bots.push((name, self.sim.add(ip, Bot::new(self.added.into(), node))));
    }

    fn difference(&self) -> Option<String> {
        self.bots.iter().find_map(|&(_, bot)| self.sim[bot].difference_from(&self.sim[self.world]))
    }

    /// Freezes it, checks that all is well 30 s later, and gives the battles and deaths.
    fn settle(mut self) -> Vec<u64> {
        self.sim[self.world].freeze();
        self.bots.iter().for_each(|&(_, bot)| self.sim[bot].freeze());
        self.sim.run_for(30 * SECOND);
        assert_eq!(self.difference(), None);
        assert_eq!(self.sim.violations(), []);
        for event in self.sim.take_events(self.world) {
            assert!(!matches!(event, ServerEvent::Violation(_)), "{event:?}");
        }
        for event in self.bots.iter().flat_map(|&(_, bot)| self.sim.take_events(bot)) {
            assert!(matches!(event, PlayerEvent::Joined | PlayerEvent::RoundTrip(_)), "{event:?}");
        }
        let activity = self.sim[self.world].activity();
        assert!(activity.iter().all(|it| it.count >= it.least), "{activity:?}");
        activity.iter().map(|it| it.count).collect()
    }
}

#[test]
fn fifty_players_converge_while_some_crash_leave_and_come_back() {
    for seed in 0..3 {
        let (mut game, mut rng) = (Game::new(seed, 50), Xoshiro256PlusPlus::seed_from_u64(seed));
        for _ in 0..30 {
            game.sim.run_for(SECOND);
            let (name, bot) = game.bots.swap_remove(rng.random_range(0..50u32) as usize);
            let now = game.sim.now();
            if rng.random() {
                game.sim.crash(bot)
            } else {
                game.sim[bot].leave(now)
            }
            // One that is still logging in could come after its successor, and throw it out.
            let was_in = game.sim.take_events(bot).contains(&PlayerEvent::Joined);
            game.add(if was_in && rng.random() { name } else { 100 + game.added as usize });
        }
        assert!(game.difference().is_some(), "the comparison sees battles in progress");
        let counts = game.settle();
        assert!(counts[0] >= 50 && counts[1] >= 25, "{counts:?}");
    }
}

#[test]
fn flaky_players_log_in_again_and_converge() {
    let mut sim = Sim::new(1, Conditions::default().latency(SECOND / 50));
    let world = sim.listen(LOBBY, World::new(1, ServerConfig::new([7; 32])));
    let bots: Vec<_> = (0..12u8)
        .map(|index| {
            let credentials = Credentials::new(index.to_string(), "open sesame").register(true);
            let bot = FlakyBot::new(sim.now(), index.into(), LOBBY, credentials);
            sim.add([198, 18, 0, index].into(), bot)
        })
        .collect();
    sim.run_for(200 * SECOND);
    bots.iter().for_each(|&bot| sim[bot].freeze());
    sim.run_for(30 * SECOND);
    assert!(bots.iter().all(|&bot| sim[bot].difference_from(&sim[world]).is_none()));
    assert_eq!(sim.violations(), []);
    let endings = format!("{:?}", sim.take_events(world));
    for way in ["said: left", "timed out", &CloseCause::Finished.to_string()] {
        assert!(endings.contains(way), "nobody's session ended with: {way}");
    }
}

#[test]
fn few_players_and_short_runs_converge() {
    for (seed, (players, seconds)) in (0..).zip([(1, 30), (2, 1), (2, 90), (3, 30), (8, 3)]) {
        let mut game = Game::new(seed, players);
        game.sim.run_for(seconds * SECOND);
        game.settle();
    }
}

#[test]
fn a_seed_replays() {
    let digest = |seed| {
        let mut game = Game::new(seed, 6);
        game.sim.run_for(10 * SECOND);
        game.sim.digest()
    };
    assert_eq!(digest(1), digest(1));
    assert_ne!(digest(1), digest(2));
}
