use anyhow::{Context, Result};
use rtype_session::ServerConfig;
use tickwire_core::Instant;
use tickwire_games::rtype::World;
use tickwire_net::Driver;

use super::host::{host, log_events};
use super::{Args, with_limits, world_seed};
use crate::address::cannot_listen;
use crate::output::Output;
use crate::recording::Labels;
use crate::runtime::random;

pub(super) async fn serve(args: &Args, out: &Output) -> Result<()> {
    let (address, dialect) = (args.address().await?, args.dialect.get());
    let config = with_limits!(args, ServerConfig::new(dialect, random()?));
    let world = World::new(Instant::ZERO, world_seed()?, config);
    let driver =
        Driver::listen(address, world).await.with_context(|| cannot_listen(address, "--listen"))?;
    let labels = Labels::new(args.protocol).with("dialect", dialect);
    host(args, driver, None, labels, log_events, out).await
}
