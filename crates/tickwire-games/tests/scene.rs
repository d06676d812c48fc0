//! The scene game in the simulator.

use std::net::SocketAddr;
use std::ops::Range;
use std::time::Duration;

use scene_sync::{ClientConfig, ServerConfig};
use tickwire_core::{Instant, Solo};
use tickwire_games::scene::{Bot, World, schema_label};
use tickwire_games::{Player, PlayerEvent, Server, ServerEvent};
use tickwire_sim::{Conditions, Host, Sim};

const ADDRESS: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::new(192, 0, 2, 1)), 7000);
const SECOND: Duration = Duration::from_secs(1);

struct Game {
    seed: u64,
    sim: Sim,
    world: Host<Solo<World>>,
    playing: Vec<Host<Solo<Bot>>>,
    left: Vec<Host<Solo<Bot>>>,
}

impl Game {
    fn new(seed: u64, link: Conditions, config: ServerConfig, players: usize) -> Self {
        let mut sim = Sim::new(seed, link);
        let world = sim.listen(ADDRESS, World::new(Instant::ZERO, seed, config));
        let mut game = Self { seed, sim, world, playing: Vec::new(), left: Vec::new() };
        (0..players).for_each(|_| game.join());
        game
    }

    fn join(&mut self) {
        let number = (self.playing.len() + self.left.len()) as u64;
        let (seed, name) = (self.seed << 16 | number, format!("player {number}"));
        let bot = Bot::new(self.sim.now(), seed, ClientConfig::default(), &name);
        self.playing.push(self.sim.dial(ADDRESS, bot));
    }

    /// Plays, with one player replaced every two seconds.
    fn play(&mut self, seconds: u64) {
        for second in 1..=seconds {
            self.sim.run_for(SECOND);
            if second % 2 == 0 && self.playing.len() > 1 {
                let index = (self.seed + second * 7) as usize % self.playing.len();
                let (bot, now) = (self.playing.remove(index), self.sim.now());
                self.sim[bot].leave(now);
                self.left.push(bot);
                self.join();
            }
        }
    }

    fn difference(&self) -> Option<String> {
        self.playing.iter().find_map(|&bot| self.sim[bot].difference_from(&self.sim[self.world]))
    }

    fn converge(mut self) -> u64 {
        let seed = self.seed;
        self.sim[self.world].freeze();
        self.playing.iter().for_each(|&bot| self.sim[bot].freeze());
        for _ in 0..30 {
            self.sim.run_for(SECOND);
            if self.difference().is_none() {
                break;
            }
        }
        assert_eq!(self.difference(), None, "seed {seed}");
        assert_eq!(self.sim.violations(), [], "seed {seed}");
        for activity in self.sim[self.world].activity() {
            assert!(activity.count >= activity.least, "seed {seed}: {activity:?}");
        }
        for event in self.sim.take_events(self.world) {
            assert!(!matches!(event, ServerEvent::Violation(_)), "seed {seed}: {event:?}");
        }
        for &bot in self.playing.iter().chain(&self.left) {
            let events = self.sim.take_events(bot);
            let is_bad = |it: &&_| matches!(it, PlayerEvent::Violation(_) | PlayerEvent::Failed(_));
            assert_eq!(events.iter().find(is_bad), None, "seed {seed}");
            let has_left = self.left.iter().any(|left| left.ip() == bot.ip());
            assert_eq!(events.last() == Some(&PlayerEvent::Left), has_left, "seed {seed}");
        }
        self.sim.digest()
    }
}

fn bad_link() -> Conditions {
    let (latency, jitter) = (Duration::from_millis(100), Duration::from_millis(50));
    Conditions::default().loss(0.2).duplicate(0.05).latency(latency).jitter(jitter)
}

fn converge_with_churn(seeds: Range<u64>) {
    for seed in seeds {
        let mut game = Game::new(seed, bad_link(), ServerConfig::default(), 24);
        game.play(30);
        assert!(game.difference().is_some(), "views lag while the game runs");
        assert!(game.sim[game.world].activity().iter().all(|activity| activity.least > 0));
        game.converge();
    }
}

#[test]
fn twenty_four_players_converge_on_a_bad_link_as_they_come_and_go() {
    converge_with_churn(0..3);
}

#[test]
#[ignore = "takes a minute in release"]
fn two_hundred_seeds_converge() {
    converge_with_churn(0..200);
}

#[test]
fn short_and_small_games_converge() {
    for (seed, (players, seconds)) in (0..).zip([(1, 0), (1, 1), (1, 40), (2, 7), (2, 30), (5, 12)])
    {
        let mut game = Game::new(seed, bad_link(), ServerConfig::default(), players);
        game.play(seconds);
        game.converge();
    }
}

#[test]
fn even_a_short_run_must_show_a_move() {
    for (players, seconds) in [(4, 1), (1, 3), (4, 5)] {
        let mut game = Game::new(1, Conditions::default(), ServerConfig::default(), players);
        game.playing.iter().for_each(|&bot| game.sim[bot].freeze());
        game.sim.run_for(SECOND * seconds);
        let moves = game.sim[game.world].activity()[0];
        assert!(moves.count < moves.least, "{players} players, {seconds} s: {moves:?}");
    }
}

#[test]
fn players_converge_under_a_tight_budget() {
    let mut game = Game::new(1, bad_link(), ServerConfig::default().budget(2_000), 12);
    game.play(15);
    let received = game.playing.iter().map(|&bot| game.sim.traffic(bot).received).max();
    assert!(received <= Some(15 * 2_000), "{received:?}");
    game.converge();
}

#[test]
fn a_seed_replays() {
    let digest = |seed| {
        let mut game = Game::new(seed, bad_link(), ServerConfig::default(), 4);
        game.play(5);
        game.converge()
    };
    assert_eq!(digest(1), digest(1));
    assert_ne!(digest(1), digest(2));
}

#[test]
fn a_player_reports_round_trips_and_hears_why_the_server_left() {
    let link = Conditions::default().latency(Duration::from_millis(40));
    let mut game = Game::new(0, link, ServerConfig::default(), 1);
    let nameless = Bot::new(Instant::ZERO, 0, ClientConfig::default(), "");
    let nameless = game.sim.dial(ADDRESS, nameless);
    game.sim.run_for(SECOND);
    game.sim[game.world].shut_down(Instant::from_secs(1));
    game.sim.run_for(SECOND);

    let events = game.sim.take_events(game.playing[0]);
    assert_eq!(
        events[..2],
        [PlayerEvent::Joined, PlayerEvent::RoundTrip(Duration::from_millis(80))]
    );
    assert_eq!(events.last(), Some(&PlayerEvent::Failed("the server shut down".into())));
    let refusal = "refused by the server: a name is 1 to 32 bytes of UTF-8";
    assert_eq!(game.sim.take_events(nameless), [PlayerEvent::Failed(refusal.into())]);
}

#[test]
fn the_schema_fits_a_label() {
    let label = schema_label();
    assert!(label.contains("Avatar:") && !label.contains(char::is_whitespace), "{label}");
}
