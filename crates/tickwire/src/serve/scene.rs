use std::io::Write;

use anyhow::Result;
use scene_sync::{Schema, ServerConfig};
use tickwire_core::Instant;
use tickwire_games::{Server, scene as small, skirmish};

use super::door::Wire;
use super::hall::Hall;
use super::host::{host, log_events};
use super::{Args, quic, with_limits, world_seeds};
use crate::output::Output;
use crate::protocol::scene;
use crate::recording::Labels;

/// A game on scene replication.
trait Game: Server + Sized + 'static {
    fn schema() -> Schema;

    /// The value of the `schema=` label in its recordings.
    fn label() -> String;

    fn new(now: Instant, seed: u64, config: ServerConfig) -> Self;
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
    let config = with_limits!(args, scene::server_config().allow_evolution(true));
    let mut next_seed = world_seeds()?;
    let hall =
        Hall::new(args, Wire::Scene, move |now, _| G::new(now, next_seed(), config.clone()))?;
    let (driver, certificate) = quic::listen(args, scene_sync::ALPN, hall, out).await?;
    let labels = Labels::new(args.protocol).with("schema", G::label());
    host(args, driver, Some(certificate), labels, log_events, out).await
}
