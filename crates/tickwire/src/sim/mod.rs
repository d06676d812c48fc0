//! `sim`: a protocol's small game in virtual time, over a link as bad as you like.
//!
//! The flags make a scenario, which with a seed decides the whole run. `casts` sets up the
//! protocol's server and players, and `play` runs and judges them. A scenario can write itself back
//! as a command line, so a failure among many seeds ends with the command that replays it.

mod casts;
mod files;
mod motion_plot;
mod outcome;
mod play;
mod ronin;
mod skirmish;

use std::fmt::Write as _;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::value_parser;
use tickwire_sim::{Conditions, Instant, Sim};

pub(crate) use self::outcome::Outcome;
use crate::escape::terminal;
use crate::exit::Usage;
use crate::output::{self, Output};
use crate::protocol::scene::{Game, GameArg, VersionArg};
use crate::protocol::{DialectArg, Protocol};
use crate::runtime::seconds;

/// The least that QUIC allows.
const MTU: u16 = 1200;
/// A delay beyond an hour outlasts every timeout.
const MAX_DELAY_MS: f64 = 3_600_000.0;

/// Play the protocol's small game in virtual time, over a link as bad as you like
#[derive(clap::Args)]
#[command(after_help = "\
After --seconds the world freezes, and the protocol runs on for at most 30 s. A seed has converged
if every player got in, the game saw some play, and each player's view equals the server's. The exit
status is 1 unless every seed converged with no violation.

Example:
  tickwire sim rtype --seeds 0..200 --loss 0.2 --duplicate 0.05 --latency 100 --jitter 50
  tickwire sim scene --game skirmish --players 12 --transport quic --latency 75 --jitter 15 --loss 0.05")]
pub(crate) struct Args {
    #[command(flatten)]
    scenario: Scenario,
    /// The seed to play
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Play each seed from A up to B, leaving out B
    #[arg(long, value_name = "A..B", value_parser = seed_range, conflicts_with_all = ["seed", "pcap", "plot"])]
    seeds: Option<RangeInclusive<u64>>,
    /// Write what the server sent and received to a file for `inspect`
    #[arg(long, value_name = "OUT")]
    pcap: Option<PathBuf>,
    /// Draw the first player's download and upload over time. For skirmish, draw a player's true and drawn motion
    #[arg(long, value_name = "OUT.svg")]
    plot: Option<PathBuf>,
    /// Print a line of JSON for each seed
    #[arg(long)]
    json: bool,
}

/// All that decides a run, but the seed.
#[derive(clap::Args)]
pub(crate) struct Scenario {
    protocol: Protocol,
    /// How many players
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u16).range(1..=10_000))]
    players: u16,
    /// How long they play
    #[arg(long, value_name = "S", default_value = "30", value_parser = seconds)]
    seconds: Duration,
    /// The share of packets lost, from 0 to 1
    #[arg(long, value_name = "P", default_value_t = 0.0, value_parser = fraction)]
    loss: f64,
    /// The share of unreliable packets that arrive twice, from 0 to 1
    #[arg(long, value_name = "P", default_value_t = 0.0, value_parser = fraction)]
    duplicate: f64,
    /// The delay one way, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = 20.0, value_parser = millis)]
    latency: f64,
    /// How far each packet's delay strays either way, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = 0.0, value_parser = millis)]
    jitter: f64,
    /// The speed of each player's link, each way [default: no limit]
    #[arg(long, value_name = "BYTES_PER_S", value_parser = value_parser!(u64).range(1..))]
    bandwidth: Option<u64>,
    /// The largest payload of one packet
    #[arg(long, value_name = "BYTES", default_value_t = MTU, value_parser = value_parser!(u16).range(1..))]
    mtu: u16,
    /// What carries the messages of arena, ronin and scene
    #[arg(long, value_enum, default_value_t = Carrier::Ideal)]
    transport: Carrier,
    /// Lose every packet for SECONDS, starting AT seconds into the run. It can be given several times
    #[arg(long, value_name = "AT,SECONDS", value_parser = outage)]
    outage: Vec<(Duration, Duration)>,
    #[command(flatten)]
    dialect: DialectArg,
    #[command(flatten)]
    version: VersionArg,
    #[command(flatten)]
    game: GameArg,
    #[command(flatten)]
    skirmish: skirmish::Args,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Carrier {
    /// A link with no headers, handshake or congestion control, which is fast to simulate
    Ideal,
    /// The QUIC that `serve` and `bot` use
    Quic,
}

impl Args {
    pub(crate) fn run(self, out: &Output) -> Result<()> {
        self.scenario.dialect.check(self.scenario.protocol)?;
        self.scenario.version.check(self.scenario.protocol)?;
        self.scenario.game.check(self.scenario.protocol, self.scenario.version)?;
        self.scenario.skirmish.check(self.scenario.game.is_skirmish())?;
        self.scenario.check_link()?;
        let wanted = files::Wanted { pcap: self.pcap.as_deref(), plot: self.plot.as_deref() };
        output::check_apart(("--plot", wanted.plot), &[wanted.pcap])?;
        let (mut played, mut failed) = (0, Vec::new());
        for seed in self.seeds.unwrap_or(self.seed..=self.seed) {
            let outcome = casts::play(&self.scenario, seed, wanted, out)?;
            outcome.print(self.json, played == 0, out)?;
            played += 1;
            if let Some(problem) = &outcome.problem {
                out.remark(format_args!("seed {seed}: {}", terminal(problem)));
                failed.push(seed);
            }
            // All that is left to give is the exit status, and that is settled.
            if out.is_unread() && !failed.is_empty() {
                break;
            }
        }
        if let Some(&first) = failed.first() {
            let replay = self.scenario.command(first);
            bail!("{} of {played} seeds failed; replay the first with: {replay}", failed.len());
        }
        Ok(())
    }
}

impl Scenario {
    /// A few players for a few seconds, on a link far worse than a poor mobile one.
    pub(crate) fn on_bad_link(protocol: Protocol) -> Self {
        Self {
            protocol,
            players: 4,
            seconds: Duration::from_secs(20),
            loss: 0.2,
            duplicate: 0.05,
            latency: 100.0,
            jitter: 50.0,
            bandwidth: None,
            mtu: MTU,
            transport: Carrier::Ideal,
            outage: Vec::new(),
            dialect: DialectArg::default(),
            version: VersionArg::default(),
            game: GameArg::default(),
            skirmish: skirmish::Args::default(),
        }
    }

    /// A few players of skirmish, on a poor mobile link.
    pub(crate) fn skirmish() -> Self {
        Self {
            seconds: Duration::from_secs(10),
            loss: 0.05,
            duplicate: 0.0,
            latency: 75.0,
            jitter: 15.0,
            game: GameArg { game: Some(Game::Skirmish) },
            ..Self::on_bad_link(Protocol::Scene)
        }
    }

    pub(crate) fn play(&self, seed: u64, out: &Output) -> Result<Outcome> {
        casts::play(self, seed, files::Wanted::default(), out)
    }

    pub(crate) fn describe(&self) -> String {
        let Self { players, seconds, loss, duplicate, latency, jitter, .. } = self;
        let [loss, duplicate] = [loss, duplicate].map(|share| share * 100.0);
        format!(
            "{players} players for {seconds:?} at {loss} % loss, {duplicate} % duplication and {latency} ± {jitter} ms"
        )
    }

    /// The command that plays this seed again.
    pub(crate) fn command(&self, seed: u64) -> String {
        let Self { protocol, players, seconds, loss, duplicate, latency, jitter, mtu, .. } = self;
        let mut command = format!(
            "tickwire sim {protocol} --seed {seed} --players {players} --seconds {} --loss {loss} \
             --duplicate {duplicate} --latency {latency} --jitter {jitter} --mtu {mtu}",
            seconds.as_secs_f64()
        );
        self.bandwidth.inspect(|bandwidth| _ = write!(command, " --bandwidth {bandwidth}"));
        self.dialect.given.inspect(|dialect| _ = write!(command, " --dialect {dialect}"));
        self.version.wire.inspect(|wire| _ = write!(command, " --wire {wire}"));
        if self.game.is_skirmish() {
            command += " --game skirmish";
            self.skirmish.write_flags(&mut command);
        }
        if self.transport == Carrier::Quic {
            command += " --transport quic";
        }
        for (at, length) in &self.outage {
            _ = write!(command, " --outage {},{}", at.as_secs_f64(), length.as_secs_f64());
        }
        command
    }

    fn check_link(&self) -> Result<(), Usage> {
        let is_quic = self.transport == Carrier::Quic;
        self.protocol.check_flags(&Protocol::ON_QUIC, &[("--transport quic", is_quic)])?;
        if is_quic && self.mtu < MTU {
            return Err(Usage(format!("--transport quic needs an --mtu of at least {MTU}")));
        }
        if self.outage.iter().any(|&(at, _)| at >= self.seconds) {
            return Err(Usage("an --outage must start before the --seconds are over".into()));
        }
        Ok(())
    }

    fn network(&self, seed: u64) -> Sim {
        let mut sim = match self.transport {
            Carrier::Ideal => Sim::new(seed, self.conditions()),
            Carrier::Quic => Sim::over_quic(seed, self.conditions()),
        };
        self.outage.iter().for_each(|&(at, length)| sim.outage(Instant::ZERO + at, length));
        sim
    }

    fn conditions(&self) -> Conditions {
        let [latency, jitter] =
            [self.latency, self.jitter].map(|ms| Duration::from_secs_f64(ms / 1000.0));
        let link = Conditions::default().loss(self.loss).duplicate(self.duplicate);
        let link = link.latency(latency).jitter(jitter).mtu(self.mtu.into());
        self.bandwidth.map_or(link, |bandwidth| link.bandwidth(bandwidth))
    }
}

fn fraction(text: &str) -> Result<f64, &'static str> {
    let share = text.parse().ok().filter(|share| (0.0..=1.0).contains(share));
    share.ok_or("expected a fraction from 0 to 1, such as 0.2 for 20 %")
}

fn millis(text: &str) -> Result<f64, String> {
    let millis = text.parse().ok().filter(|millis| (0.0..=MAX_DELAY_MS).contains(millis));
    millis.ok_or(format!("expected milliseconds from 0 to {MAX_DELAY_MS}"))
}

fn outage(text: &str) -> Result<(Duration, Duration), &'static str> {
    let time = |text: &str| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok();
    let times = text.split_once(',').and_then(|(at, length)| time(at).zip(time(length)));
    times.ok_or("expected AT,SECONDS, such as 10,2.5 for two and a half seconds from the tenth")
}

fn seed_range(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    match text.split_once("..").map(|(first, end)| (first.parse::<u64>(), end.parse::<u64>())) {
        Some((Ok(first), Ok(end))) if first < end => Ok(first..=end - 1),
        _ => Err("expected A..B with A below B, such as 0..200"),
    }
}
