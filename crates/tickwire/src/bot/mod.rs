//! `bot`: scripted players, for trying or loading a server.

mod bnet;
mod crowd;
mod report;

use std::time::Duration;

use anyhow::Result;
use tickwire_core::Instant;
use tickwire_net::Driver;

use self::crowd::Crowd;
use self::report::Report;
use crate::output::Output;
use crate::protocol::{DialectArg, Protocol};
use crate::{address, runtime};

/// More would not fit the ports of one address.
const MAX_CLIENTS: i64 = 60_000;

/// Point scripted players at a server, to try it or to load it
#[derive(clap::Args)]
#[command(after_help = "\
The exit status is 1 if any client failed.

Example:
  tickwire bot rtype 127.0.0.1:8080 --clients 4
  tickwire bot bnet 127.0.0.1:8090 --login http://127.0.0.1:8080 --clients 1000 --seconds 30")]
pub(crate) struct Args {
    protocol: Protocol,
    /// The server, as HOST:PORT
    #[arg(value_name = "ADDR")]
    address: String,
    /// How many players
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=MAX_CLIENTS))]
    clients: u32,
    /// How long to play, once every client has got in or failed
    #[arg(long, value_name = "S", default_value = "10", value_parser = runtime::seconds)]
    seconds: Duration,
    /// Print the result as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    dialect: DialectArg,
    #[command(flatten)]
    bnet: bnet::Args,
}

impl Args {
    pub(crate) fn run(self, out: &Output) -> Result<()> {
        self.dialect.check(self.protocol)?;
        self.bnet.check(self.protocol)?;
        runtime::run(self.play(out))?.conclude(self.json, out)
    }

    async fn play(&self, out: &Output) -> Result<Report> {
        let addresses = address::resolve_all(&self.address, self.protocol.default_port()).await?;
        let crowd = Crowd::new(self.clients, self.seconds)?;
        match self.protocol {
            Protocol::Bnet => bnet::play(self, crowd, &addresses, out).await,
            Protocol::Rtype => {
                let config = rtype_session::ClientConfig::new(self.dialect.get());
                let join = async |member: crowd::Member| {
                    let (server, name) =
                        (addresses[0], format!("bot{}", member.index + 1).parse()?);
                    let bot = tickwire_games::rtype::Bot::new(
                        Instant::ZERO,
                        member.seed,
                        config.clone(),
                        server.into(),
                        name,
                    );
                    Ok(Driver::connect(server, bot).await?)
                };
                crowd.play(join).await
            }
            #[allow(unreachable_patterns)]
            other => anyhow::bail!("{other} has no bot"),
        }
    }
}
