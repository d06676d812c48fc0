//! `serve`: a reference server that plays a protocol's small game.

mod arena;
mod bnet;
mod bots;
mod certificate;
mod diagnostics;
mod door;
mod hall;
mod heap;
mod host;
mod hosted;
mod metrics;
pub(crate) mod play;
mod quic;
mod ronin;
mod rtype;
mod scene;
mod state;
mod state_format;
mod web;

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::log;
use crate::output::{self, Output};
use crate::protocol::scene::GameArg;
use crate::protocol::{DialectArg, Protocol};
use crate::runtime::{self, seconds, seconds_or_zero};

/// Run a reference server that plays the protocol's small game
#[derive(clap::Args)]
#[command(after_help = "\
SIGINT, SIGTERM or SIGHUP says goodbye to every peer and prints the totals. RUST_LOG=info logs who comes and goes.

Example:
  tickwire serve rtype
  tickwire serve arena --min-players 2 --record match.pcapng
  tickwire serve scene --rooms 100 --metrics-listen 127.0.0.1:9440 --drain 600
  tickwire serve bnet --listen 0.0.0.0:8090 --accounts accounts.db")]
pub(crate) struct Args {
    protocol: Protocol,
    /// HOST:PORT to bind; port 0 picks a free one [default: 127.0.0.1 and the protocol's port]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Drop a client that is silent for this many seconds
    #[arg(long, value_name = "S", value_parser = seconds)]
    idle_timeout: Option<Duration>,
    /// Drop a client that has not got in after this many seconds
    #[arg(long, value_name = "S", value_parser = seconds)]
    handshake_timeout: Option<Duration>,
    /// Refuse clients beyond this many, in each room
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_clients: Option<u32>,
    /// Write every message to a file for `inspect`, unencrypted and with any tokens
    #[arg(long, value_name = "OUT.pcapng")]
    record: Option<PathBuf>,
    /// Serve Prometheus metrics at /metrics, and health checks at /healthz and /readyz
    #[arg(long, value_name = "ADDR")]
    metrics_listen: Option<String>,
    /// After the signal to stop, give matches this many seconds to finish
    #[arg(long, value_name = "S", value_parser = seconds_or_zero)]
    drain: Option<Duration>,
    /// bnet, ronin: the SQLite file of accounts. Without it, only loopback may be bound
    #[arg(long, value_name = "FILE")]
    accounts: Option<PathBuf>,
    /// scene: print the game's schema, and exit
    #[arg(long)]
    print_schema: bool,
    #[command(flatten)]
    dialect: DialectArg,
    #[command(flatten)]
    game: GameArg,
    #[command(flatten)]
    bnet: bnet::Args,
    #[command(flatten)]
    quic: quic::Args,
    #[command(flatten)]
    hall: hall::Args,
    #[command(flatten)]
    web: web::Args,
    #[command(flatten)]
    arena: arena::Args,
    #[command(flatten)]
    state: state::Args,
}

/// Applies the limits that were given to a session's config, whichever protocol's it is.
macro_rules! with_limits {
    ($args:expr, $config:expr) => {{
        let mut config = $config;
        if let Some(timeout) = $args.idle_timeout {
            config = config.idle_timeout(timeout);
        }
        if let Some(timeout) = $args.handshake_timeout {
            config = config.handshake_timeout(timeout);
        }
        if let Some(limit) = $args.max_clients {
            config = config.max_clients(limit as usize);
        }
        config
    }};
}
use with_limits;

impl Args {
    pub(crate) fn run(self, mut out: &Output) -> Result<()> {
        self.dialect.check(self.protocol)?;
        self.game.check(self.protocol, Default::default())?;
        self.bnet.check(self.protocol)?;
        self.quic.check(self.protocol)?;
        self.hall.check(self.protocol)?;
        self.web.check(self.protocol)?;
        self.state.check(self.protocol)?;
        self.arena.check(self.protocol)?;
        let has_accounts = [("--accounts", self.accounts.is_some())];
        self.protocol.check_flags(&[Protocol::Bnet, Protocol::Ronin], &has_accounts)?;
        self.protocol.check_flags(&[Protocol::Scene], &[("--print-schema", self.print_schema)])?;
        let inputs = [&self.accounts, &self.quic.cert, &self.quic.key, &self.state.state]
            .map(Option::as_deref);
        output::check_apart(("--record", self.record.as_deref()), &inputs)?;
        if self.hall.rooms.is_some() {
            heap::prefer_huge_pages();
        }
        let served = runtime::run(async {
            match self.protocol {
                Protocol::Bnet => bnet::serve(&self, out).await,
                Protocol::Rtype => rtype::serve(&self, out).await,
                Protocol::Arena => arena::serve(&self, out).await,
                Protocol::Ronin => ronin::serve(&self, out).await,
                Protocol::Scene => scene::serve(&self, out).await,
            }
        });
        // Among the totals, since the log itself may never be read.
        if let lost @ 1.. = log::drain() {
            writeln!(out, "{:<20}{lost:>10}", "log_lines_lost")?;
        }
        served
    }

    async fn address(&self) -> Result<SocketAddr> {
        let default = format!("127.0.0.1:{}", self.protocol.default_port());
        crate::address::resolve(
            self.listen.as_ref().unwrap_or(&default),
            self.protocol.default_port(),
        )
        .await
    }
}

/// Where a game's second socket goes unless told otherwise: on the same host, and on any free port
/// if the game's is.
fn beside(game: SocketAddr, usual_port: u16) -> SocketAddr {
    SocketAddr::new(game.ip(), if game.port() == 0 { 0 } else { usual_port })
}

fn world_seed() -> Result<u64> {
    Ok(u64::from_le_bytes(runtime::random()?))
}

/// Gives a seed for each room's world.
fn world_seeds() -> Result<impl FnMut() -> u64> {
    let mut seed = world_seed()?;
    Ok(move || {
        seed = seed.wrapping_add(1);
        seed
    })
}
