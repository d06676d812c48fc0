use std::io::Write;

use anyhow::{Context, Result};
use scene_sync::{RestoreError, Schema, ServerConfig};
use tickwire_core::Instant;
use tickwire_games::{Server, scene as small, skirmish};

use super::door::Wire;
use super::hall::Hall;
use super::host::{host, log_events};
use super::{Args, quic, state, with_limits, world_seeds};
use crate::escape::terminal;
use crate::output::Output;
use crate::protocol::scene;
use crate::recording::Labels;
use crate::runtime::random;

/// A game on scene replication.
trait Game: Server + Sized + 'static {
    fn schema() -> Schema;

    /// The value of the `schema=` label in its recordings.
    fn label() -> String;

    fn new(now: Instant, seed: u64, config: ServerConfig) -> Self;

    fn restore(
        now: Instant,
        seed: u64,
        config: ServerConfig,
        saved: &[u8],
    ) -> Result<Self, RestoreError>;
}

impl Game for small::World {
    fn schema() -> Schema {
        small::schema()
    }

    fn label() -> String {
        scene::label()
    }

    fn new(now: Instant, seed: u64, config: ServerConfig) -> Self {
        Self::new(now, seed, config)
    }

    fn restore(
        now: Instant,
        seed: u64,
        config: ServerConfig,
        saved: &[u8],
    ) -> Result<Self, RestoreError> {
        Self::restore(now, seed, config, saved)
    }
}

impl Game for skirmish::World {
    fn schema() -> Schema {
        skirmish::schema()
    }

    fn label() -> String {
        skirmish::schema().to_string()
    }

    fn new(_: Instant, _: u64, config: ServerConfig) -> Self {
        Self::new(config, skirmish::STEP_INTERVAL)
    }

    fn restore(
        now: Instant,
        _: u64,
        config: ServerConfig,
        saved: &[u8],
    ) -> Result<Self, RestoreError> {
        Self::restore(now, config, skirmish::STEP_INTERVAL, saved)
    }
}

pub(super) async fn serve(args: &Args, out: &Output) -> Result<()> {
    if args.game.is_skirmish() {
        run::<skirmish::World>(args, out).await
    } else {
        run::<small::World>(args, out).await
    }
}

async fn run<G: Game>(args: &Args, mut out: &Output) -> Result<()> {
    if args.print_schema {
        return Ok(writeln!(out, "{}", G::schema().full_text())?);
    }
    let mut config = with_limits!(args, scene::server_config().allow_evolution(true));
    if let Some(grace) = args.state.grace() {
        config = config.resume(grace, random()?);
    }
    let (mut next_seed, shared) = (world_seeds()?, config.clone());
    let build = move |now, room: &str| G::new(now, next_seed(), shared.clone().room(room));
    let hall = Hall::new(args, Wire::Scene, build)?;
    let (mut driver, certificate) = quic::listen(args, scene_sync::ALPN, hall, out).await?;

    // Once the port is ours, the server before has written its last.
    if let Some(path) = &args.state.state {
        let (now, mut next_seed) = (driver.now(), world_seeds()?);
        state::read(path, |room, saved| {
            driver.node_mut().reopen(room, || {
                let game = G::restore(now, next_seed(), config.clone().room(room), saved);
                game.with_context(|| format!("room {}", terminal(room)))
            })
        })?;
        if args.quic.cert.is_none() {
            out.remark("warning: without --cert, players cannot trust the next start and resume");
        }
    }
    let labels = Labels::new(args.protocol).with("schema", G::label());
    host(args, driver, Some(certificate), labels, log_events, out).await
}
