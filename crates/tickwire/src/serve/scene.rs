use std::io::Write;

use anyhow::Result;
use tickwire_core::Instant;
use tickwire_games::scene::{World, schema};

use super::host::{host, log_events};
use super::{Args, quic, with_limits, world_seed};
use crate::output::Output;
use crate::protocol::scene;
use crate::recording::Labels;

pub(super) async fn serve(args: &Args, mut out: &Output) -> Result<()> {
    if args.print_schema {
        return Ok(writeln!(out, "{}", schema().full_text())?);
    }
    let config = with_limits!(args, scene::server_config().allow_evolution(true));
    let world = World::new(Instant::ZERO, world_seed()?, config);
    let (driver, _) = quic::listen(args, scene_sync::ALPN, world, out).await?;
    let labels = Labels::new(args.protocol).with("schema", scene::label());
    host(args, driver, labels, log_events, out).await
}
