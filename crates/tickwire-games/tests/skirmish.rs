//! How skirmish feels on a poor link, and how soon it recovers when the link or a clock changes.

use std::cell::Cell;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use bytes::BytesMut;
use scene_sync::ServerConfig;
use tickwire_core::{Input, Instant, Machine, Solo, Transmit, Transport};
use tickwire_games::skirmish::feel::{Feel, Judge};
use tickwire_games::skirmish::{
    Bot, Match, Mechanisms, Phase, Player, STEP_INTERVAL, World, client_config,
};
use tickwire_games::{Player as _, PlayerEvent, Server as _};
use tickwire_sim::{Conditions, Host, Sim};

const SLICE: Duration = Duration::from_millis(500);
/// The change comes when the players have settled in, and they are judged from two seconds later.
const CHANGE_AT: Instant = Instant::from_secs(4);
const RECOVERY: Duration = Duration::from_secs(2);

fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn link(latency: u64) -> Conditions {
    Conditions::default().latency(millis(latency)).jitter(millis(15)).loss(0.05)
}

/// A bot whose clock is ahead of the simulator's, by an amount that can change.
struct Skewed {
    bot: Bot,
    ahead: Rc<Cell<Duration>>,
    /// The latest time on its own clock, which stands still while it is being set back.
    now: Instant,
}

impl Skewed {
    fn own_time(&mut self, now: Instant) -> Instant {
        self.now = self.now.max(now + self.ahead.get());
        self.now
    }
}

impl Machine for Skewed {
    type Event = PlayerEvent;

    fn transport(&self) -> Transport {
        self.bot.transport()
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        let now = self.own_time(now);
        self.bot.handle(now, input);
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        let now = self.own_time(now);
        self.bot.poll_transmit(now, buf)
    }

    fn poll_event(&mut self) -> Option<PlayerEvent> {
        self.bot.poll_event()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        let deadline = self.bot.poll_timeout()?;
        Some(if deadline > self.now {
            deadline.saturating_sub(self.ahead.get())
        } else {
            Instant::ZERO
        })
    }
}

struct Game {
    sim: Sim,
    world: Host<Solo<World>>,
    bots: Vec<Host<Solo<Skewed>>>,
    ahead: Rc<Cell<Duration>>,
    judge: Judge,
}

impl Game {
    fn new(link: Conditions, step: Duration, mechanisms: Mechanisms, judged_from: Instant) -> Self {
        let address = SocketAddr::from(([192, 0, 2, 1], 7440));
        let mut sim = Sim::over_quic(1, link);
        let world = sim.listen(address, World::new(ServerConfig::v2(), step));
        let ahead = Rc::new(Cell::new(Duration::from_secs(100)));
        let now = Instant::ZERO + ahead.get();
        let bots = (0..5).map(|seed| {
            let bot = Bot::using(mechanisms, now, seed, client_config(), "bot");
            sim.dial(address, Skewed { bot, ahead: ahead.clone(), now })
        });
        Self { bots: bots.collect(), sim, world, ahead, judge: Judge::new(judged_from) }
    }

    fn run_until(&mut self, end: Instant) -> Feel {
        loop {
            self.judge.watch_world(&mut self.sim[self.world]);
            for &bot in &self.bots {
                let ahead = self.ahead.get();
                self.judge.watch_bot(&mut self.sim[bot].bot, |time| time.saturating_sub(ahead));
            }
            if self.sim.now() >= end {
                assert_eq!(self.sim.violations(), []);
                return self.judge.feel();
            }
            self.sim.run_for(SLICE);
        }
    }
}

fn play(step: Duration, mechanisms: Mechanisms) -> Feel {
    Game::new(link(75), step, mechanisms, Instant::ZERO).run_until(Instant::from_secs(12))
}

/// The feel of the seconds that follow the recovery from a change which takes `length`.
fn after_change(latency: u64, length: Duration, change: impl FnOnce(&mut Game)) -> Feel {
    let recovered = CHANGE_AT + length + RECOVERY;
    let mut game = Game::new(link(latency), STEP_INTERVAL, Mechanisms::default(), recovered);
    game.run_until(CHANGE_AT);
    change(&mut game);
    game.run_until(recovered + millis(3500))
}

/// The delays are for 75 ms each way at 60 steps a second, and are allowed `slack` more.
#[track_caller]
fn assert_good(feel: Feel, slack: Duration) {
    assert!(feel.frames > 1500 && feel.shots >= 8, "{feel:?}");
    assert!(feel.judder.unwrap() <= 0.01, "{feel:?}");
    assert!(feel.mispredictions.unwrap() <= 0.001, "{feel:?}");
    // Most runs are too short for one shot to be under a hundredth.
    let disputed = (1.0 - feel.hit_agreement.unwrap()) * feel.shots as f64;
    assert!(disputed <= (feel.shots as f64 / 100.0).max(1.5), "{feel:?}");
    assert!(feel.view_delay.unwrap() <= millis(200) + slack, "{feel:?}");
    assert!(feel.input_delay.unwrap() <= millis(150) + slack, "{feel:?}");
}

#[test]
fn it_feels_right_at_any_step() {
    assert_good(play(Duration::from_secs(1) / 20, Mechanisms::default()), millis(50));
    assert_good(play(Duration::from_secs(1) / 144, Mechanisms::default()), Duration::ZERO);
}

#[test]
fn each_figure_is_worse_without_its_mechanism() {
    let without = |turn_off: fn(&mut Mechanisms)| {
        let mut mechanisms = Mechanisms::default();
        turn_off(&mut mechanisms);
        play(STEP_INTERVAL, mechanisms)
    };
    assert_good(without(|_| {}), Duration::ZERO);
    assert!(without(|it| it.interpolation = false).judder > Some(0.5));
    assert!(without(|it| it.prediction = false).mispredictions > Some(0.5));
    assert!(without(|it| it.rewind = false).hit_agreement.unwrap() < 0.8);
    assert!(without(|it| it.adaptive_delay = false).view_delay > Some(millis(200)));
}

#[test]
fn it_recovers_from_a_longer_route() {
    let feel = after_change(20, Duration::ZERO, |game| game.sim.set_conditions(link(150)));
    assert_good(feel, millis(75));
}

#[test]
fn it_takes_up_a_shorter_route() {
    let feel = after_change(220, Duration::ZERO, |game| game.sim.set_conditions(link(75)));
    assert_good(feel, Duration::ZERO);
}

#[test]
fn it_recovers_from_an_outage_but_only_with_pacing() {
    let length = Duration::from_secs(1);
    assert_good(
        after_change(75, length, |game| game.sim.outage(CHANGE_AT, length)),
        Duration::ZERO,
    );

    let mut unpaced = Mechanisms::default();
    unpaced.pacing = false;
    let mut game = Game::new(link(75), STEP_INTERVAL, unpaced, CHANGE_AT + length + RECOVERY);
    game.sim.outage(CHANGE_AT, length);
    assert!(game.run_until(Instant::from_secs(10)).input_delay > Some(millis(900)));
}

#[test]
fn it_recovers_from_a_clock_that_jumps() {
    for jump in [millis(120), millis(400), millis(5000)] {
        let feel = after_change(75, Duration::ZERO, |game| game.ahead.set(game.ahead.get() + jump));
        assert_good(feel, Duration::ZERO);
    }
}

#[test]
fn it_recovers_from_a_clock_that_stalls() {
    for stall in [millis(120), millis(1500)] {
        let feel = after_change(75, stall, |game| game.ahead.set(game.ahead.get() - stall));
        assert_good(feel, Duration::ZERO);
    }
}

#[test]
fn ready_players_start_a_match_and_score_and_may_leave() {
    let mut game = Game::new(link(20), STEP_INTERVAL, Mechanisms::default(), Instant::ZERO);
    let phase = |game: &Game| game.sim[game.world].scene().entities::<Match>()[0].1.phase;
    game.run_until(Instant::from_secs(1));
    assert_eq!(phase(&game), Phase::Lobby);
    game.run_until(Instant::from_secs(20));
    assert_eq!(phase(&game), Phase::Playing);
    let players = game.sim[game.world].scene().entities::<Player>();
    assert!(players.iter().any(|(_, player)| player.score > 0), "{players:?}");

    let (leaver, now) = (game.bots.remove(0), game.sim.now() + game.ahead.get());
    game.sim[leaver].bot.leave(now);
    game.run_until(Instant::from_secs(22));
    game.sim[game.world].freeze();
    game.sim.run_for(Duration::from_secs(2));
    assert_eq!(game.sim[game.world].scene().entities::<Player>().len(), 4);
    for &bot in &game.bots {
        assert_eq!(game.sim[bot].bot.difference_from(&game.sim[game.world]), None);
    }
}

/// It takes real time, and a busy machine would spoil it.
#[test]
#[ignore = "run by `.ci/long feel`"]
fn it_is_smooth_over_real_sockets() {
    use tickwire_net::{Driver, Polled, quic};

    let identity = quic::Identity::self_signed().unwrap();
    let trust = quic::ClientConfig::pinned(scene_sync::ALPN, identity.fingerprint()).unwrap();
    let config = quic::ServerConfig::new(scene_sync::ALPN, &identity).unwrap();
    let (address, world) =
        (SocketAddr::from(([127, 0, 0, 1], 0)), World::new(ServerConfig::v2(), STEP_INTERVAL));
    let mut server = Polled::new(Driver::listen_quic(address, config, world)).unwrap();
    let address = server.driver().local_addr().unwrap();
    let dial = |seed| {
        let bot = Bot::new(Instant::ZERO, seed, client_config(), "bot");
        Polled::new(Driver::connect_quic(address, trust.clone(), bot)).unwrap()
    };
    let mut bots: Vec<_> = (0..12).map(dial).collect();

    let mut judge = Judge::new(Instant::ZERO);
    while server.now() < Instant::from_secs(30) {
        server.poll(|_, _| {});
        judge.watch_world(server.node_mut());
        for bot in &mut bots {
            bot.poll(|_, _| {});
            let behind = server.now() - bot.now();
            judge.watch_bot(bot.node_mut(), |time| time + behind);
        }
        std::thread::sleep(millis(1));
    }
    println!("{:?}", judge.feel());
    assert_good(judge.feel(), Duration::ZERO);
}
