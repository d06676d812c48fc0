//! Skirmish in the simulator, with its feel as figures.
//!
//! It is played and judged as any other game, with a watcher added. As the run goes, that shows a
//! judge what the server did and what the first few bots drew. `--without` turns a mechanism off in
//! the bots alone, so its worth can be measured against the same server and link.

use std::fmt::Write as _;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{ValueEnum, value_parser};
use serde::Serialize;
use tickwire_core::{Instant, Solo};
use tickwire_games::skirmish::feel::{Feel, Judge};
use tickwire_games::skirmish::{Bot, Mechanisms, STEP_INTERVAL, World, client_config, schema};
use tickwire_sim::{Host, Sim};

use super::casts::{name, seed_of};
use super::files::Wanted;
use super::motion_plot::MotionPlot;
use super::play::Cast;
use super::{Outcome, Scenario};
use crate::exit::Usage;
use crate::output::Output;
use crate::protocol::scene::server_config;
use crate::recording::Labels;
use crate::runtime::seconds_or_zero;

/// Judging a player's every frame costs far more than playing, so a crowd is judged by its first.
const MAX_JUDGED: usize = 16;

#[derive(Default, clap::Args)]
#[group(id = "skirmish")]
pub(super) struct Args {
    /// skirmish: how many steps the game takes in a second [default: 60]
    #[arg(long, value_name = "HZ", value_parser = value_parser!(u16).range(10..=500))]
    step_rate: Option<u16>,
    /// skirmish: turn a mechanism off, to see what it is for. It can be given several times
    #[arg(long, value_enum, value_name = "MECHANISM")]
    without: Vec<Mechanism>,
    /// skirmish: measure the feel only from this many seconds into the run
    #[arg(long, value_name = "S", value_parser = seconds_or_zero)]
    judge_from: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mechanism {
    /// Draw others where the newest update has them
    Interpolation,
    /// Draw a fixed 150 ms behind the updates
    AdaptiveDelay,
    /// Draw oneself where the server last said
    Prediction,
    /// Queue inputs, take one in each step, and predict nothing
    Pacing,
    /// Judge shots by where the others are on the server
    Rewind,
}

/// The keys that skirmish adds to a seed's line.
#[derive(Serialize)]
pub(super) struct Figures {
    judder: Option<f64>,
    mispredictions: Option<f64>,
    hit_agreement: Option<f64>,
    view_delay_ms: Option<f64>,
    input_delay_ms: Option<f64>,
    frames: u64,
    shots: u64,
}

impl Args {
    pub(super) fn check(&self, is_skirmish: bool) -> Result<(), Usage> {
        let flags = [
            ("--step-rate", self.step_rate.is_some()),
            ("--without", !self.without.is_empty()),
            ("--judge-from", self.judge_from.is_some()),
        ];
        match flags.into_iter().find(|&(_, is_given)| is_given && !is_skirmish) {
            Some((flag, _)) => Err(Usage(format!("{flag} needs scene with --game skirmish"))),
            None => Ok(()),
        }
    }

    /// Appends the flags that were given.
    pub(super) fn write_flags(&self, command: &mut String) {
        self.step_rate.inspect(|rate| _ = write!(command, " --step-rate {rate}"));
        for mechanism in self.without.iter().filter_map(ValueEnum::to_possible_value) {
            _ = write!(command, " --without {}", mechanism.get_name());
        }
        self.judge_from.inspect(|from| _ = write!(command, " --judge-from {}", from.as_secs_f64()));
    }

    fn mechanisms(&self) -> Mechanisms {
        let mut all = Mechanisms::default();
        for mechanism in &self.without {
            *match mechanism {
                Mechanism::Interpolation => &mut all.interpolation,
                Mechanism::AdaptiveDelay => &mut all.adaptive_delay,
                Mechanism::Prediction => &mut all.prediction,
                Mechanism::Pacing => &mut all.pacing,
                Mechanism::Rewind => &mut all.rewind,
            } = false;
        }
        all
    }
}

pub(super) fn play(
    scenario: &Scenario,
    seed: u64,
    address: SocketAddr,
    labels: Labels,
    wanted: Wanted<'_>,
    out: &Output,
) -> Result<Outcome> {
    let args = &scenario.skirmish;
    let step =
        args.step_rate.map_or(STEP_INTERVAL, |rate| Duration::from_secs(1) / u32::from(rate));
    let server = World::new(server_config().max_clients(usize::MAX), step);
    let player = |now, index| {
        let (seed, config) = (seed_of(seed, index), client_config());
        Solo::dial(address, Bot::using(args.mechanisms(), now, seed, config, &name(index)))
    };
    let from = Instant::ZERO + args.judge_from.unwrap_or_default();
    let (mut judge, mut plot) = (Judge::new(from), MotionPlot::new(from));
    let mut watch = |sim: &mut Sim, world: Host<Solo<World>>, bots: &[Host<Solo<Bot>>]| {
        judge.watch_world(&mut sim[world]);
        for (index, &bot) in bots.iter().enumerate().take(MAX_JUDGED) {
            let frames = judge.watch_bot(&mut sim[bot], |time| time);
            if index == 0 && wanted.plot.is_some() {
                plot.add(sim[bot].scene(), &judge, frames);
            }
        }
    };

    let labels = labels.with("schema", schema());
    let cast = Cast { address, labels, server, player: &player, has_turnover: false };
    let without_plot = Wanted { plot: None, ..wanted };
    let outcome = cast.play_watched(scenario, seed, without_plot, out, Some(&mut watch))?;
    if let Some(path) = wanted.plot {
        let svg = plot.to_svg().context("cannot draw a player's motion")?;
        std::fs::write(path, svg).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(Outcome { feel: Some(judge.feel().into()), ..outcome })
}

impl Figures {
    /// As a line under the seed's row.
    pub(super) fn to_text(&self) -> String {
        let share = |it: Option<f64>| it.map_or("-".into(), |it| format!("{:.2} %", 100.0 * it));
        let delay = |it: Option<f64>| it.map_or("-".into(), |it| format!("{it:.0} ms"));
        format!(
            "  skirmish: judder {}, mispredictions {}, hit agreement {}, view delay {}, input delay {}",
            share(self.judder),
            share(self.mispredictions),
            share(self.hit_agreement),
            delay(self.view_delay_ms),
            delay(self.input_delay_ms),
        )
    }
}

impl From<Feel> for Figures {
    fn from(feel: Feel) -> Self {
        let share = |it: Option<f64>| it.map(|it| (it * 1e6).round() / 1e6);
        let millis = |it: Option<Duration>| it.map(|it| (it.as_secs_f64() * 1e4).round() / 10.0);
        Self {
            judder: share(feel.judder),
            mispredictions: share(feel.mispredictions),
            hit_agreement: share(feel.hit_agreement),
            view_delay_ms: millis(feel.view_delay),
            input_delay_ms: millis(feel.input_delay),
            frames: feel.frames,
            shots: feel.shots,
        }
    }
}
