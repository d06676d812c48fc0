//! The shooter, with the socket that answers `discover` beside it.

use std::future::pending;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use arena_packets::{ALPN, DISCOVERY_PORT, MAX_NAME_LEN};
use arena_session::ServerConfig;
use arena_session::discovery::Responder;
use tickwire_core::{Instant, Solo};
use tickwire_games::arena::World;
use tickwire_net::Driver;
use tokio::time::{MissedTickBehavior, interval};

use super::certificate::Current;
use super::diagnostics::Folder;
use super::door::Wire;
use super::hall::Hall;
use super::host::{host, log_events};
use super::{beside, quic, with_limits, world_seeds};
use crate::address::{self, cannot_listen};
use crate::exit::Usage;
use crate::output::Output;
use crate::protocol::Protocol;
use crate::recording::Labels;
use crate::runtime::{seconds, seconds_or_zero};

/// How often discovery learns the room's status, and diagnostics are written.
const CHORES: Duration = Duration::from_millis(50);

/// From this many players on, the changes of the lobby are announced together.
const CROWD: usize = 48;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "arena")]
pub(super) struct Args {
    /// Where `discover` is answered [default: the game's host; port 7421, or 0 if the game's is]
    #[arg(long, value_name = "ADDR")]
    discovery_listen: Option<String>,
    /// What `discover` calls this server [default: tickwire]
    #[arg(long, value_name = "TEXT", value_parser = server_name)]
    name: Option<String>,
    /// Seconds from the host's start to the match [default: 3]
    #[arg(long, value_name = "S", value_parser = seconds_or_zero)]
    countdown: Option<Duration>,
    /// The fewest players for a match [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    min_players: Option<u16>,
    /// Seconds that a match lasts [default: 12]
    #[arg(long, value_name = "S", value_parser = seconds)]
    match_length: Option<Duration>,
    /// Let the host player record physics and shots, as CSV files in this folder
    #[arg(long, value_name = "DIR", conflicts_with = "rooms")]
    diagnostics: Option<PathBuf>,
}

impl Args {
    pub(super) fn check(&self, protocol: Protocol) -> Result<(), Usage> {
        let given = [
            ("--discovery-listen", self.discovery_listen.is_some()),
            ("--name", self.name.is_some()),
            ("--countdown", self.countdown.is_some()),
            ("--min-players", self.min_players.is_some()),
            ("--match-length", self.match_length.is_some()),
            ("--diagnostics", self.diagnostics.is_some()),
        ];
        protocol.check_flags(&[Protocol::Arena], &given)
    }
}

pub(super) async fn serve(args: &super::Args, mut out: &Output) -> Result<()> {
    let mut build = builder(args)?;
    let vacant = build(Instant::ZERO).status();
    if args.arena.min_players > Some(vacant.capacity) {
        let seats = vacant.capacity;
        let why = format!("--min-players is above the {seats} seats; see --max-clients");
        return Err(Usage(why).into());
    }
    let hall = Hall::new(args, Wire::Arena, move |now, _| build(now))?;
    let folder = args.arena.diagnostics.as_deref().map(Folder::create).transpose()?;
    let (driver, certificate) = quic::listen(args, ALPN, hall, out).await?;

    let port = driver.local_addr().context("the server has no socket")?.port();
    let name = args.arena.name.as_deref().unwrap_or("tickwire");
    let responder = |current: Current| Responder::new(name, port, current.fingerprint.0);
    let mut discovery = discovery(args, responder(certificate.current())?, out).await?;
    if let Some(address) = discovery.as_ref().and_then(Driver::local_addr) {
        writeln!(out, "discovery on {address}")?;
    }

    let mut chores = interval(CHORES);
    chores.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut advertised = certificate.clone();
    let play = async |driver: &mut Driver<Solo<Hall<World>>>| {
        loop {
            if let Some(discovery) = &mut discovery {
                let status = driver.node().default_room().map_or(vacant, World::status);
                discovery.node_mut().set_status(status);
            }
            if let Some(folder) = &folder {
                folder.append(driver.node_mut().games_mut().flat_map(World::take_diagnostics));
            }
            tokio::select! {
                () = log_events(driver) => return,
                () = answer(&mut discovery) => {}
                _ = chores.tick() => {}
                current = advertised.renewed() => {
                    if let (Some(discovery), Ok(responder)) = (&mut discovery, responder(current)) {
                        **discovery.node_mut() = responder;
                    }
                }
            }
        }
    };
    let hosted = host(args, driver, Some(certificate), Labels::new(args.protocol), play, out).await;
    hosted.and(folder.map_or(Ok(()), Folder::close))
}

/// Gives what makes each room's game.
fn builder(args: &super::Args) -> Result<impl FnMut(Instant) -> World + use<>> {
    let Args { countdown, min_players, match_length, .. } = args.arena;
    let mut config = with_limits!(args, ServerConfig::default().batch_from(CROWD))
        .diagnostics(args.arena.diagnostics.is_some());
    if let Some(countdown) = countdown {
        config = config.countdown(countdown);
    }
    if let Some(players) = min_players {
        config = config.min_players(players.into());
    }
    let length = match_length.unwrap_or(World::DEFAULT_MATCH_LENGTH);
    let mut next_seed = world_seeds()?;
    Ok(move |now| World::new(now, next_seed(), config.clone(), length))
}

/// A second server on a host finds the usual port taken, and goes without.
async fn discovery(
    args: &super::Args,
    responder: Responder,
    out: &Output,
) -> Result<Option<Driver<Solo<Responder>>>> {
    let address = match &args.arena.discovery_listen {
        Some(text) => address::resolve(text, DISCOVERY_PORT).await?,
        None => beside(args.address().await?, DISCOVERY_PORT),
    };
    let driver = Driver::listen(address, responder).await;
    match driver.with_context(|| cannot_listen(address, "--discovery-listen")) {
        Err(error) if args.arena.discovery_listen.is_none() => {
            out.remark(format_args!("warning: no discovery: {error:#}"));
            Ok(None)
        }
        driver => driver.map(Some),
    }
}

async fn answer(discovery: &mut Option<Driver<Solo<Responder>>>) {
    if let Some(discovery) = discovery {
        while let Some(event) = discovery.next_event().await {
            tracing::debug!(?event, "discovery");
        }
    }
    pending().await
}

fn server_name(text: &str) -> Result<String, String> {
    let name = (text.len() <= MAX_NAME_LEN).then(|| text.into());
    name.ok_or_else(|| format!("expected at most {MAX_NAME_LEN} bytes"))
}
