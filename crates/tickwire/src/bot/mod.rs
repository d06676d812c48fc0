//! `bot`: scripted players, for trying or loading a server.

mod bnet;
mod credentials;
mod crowd;
mod progress;
mod quic;
mod report;
mod ronin;
mod rooms;
mod scene;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};
use tickwire_core::Instant;
use tickwire_games::{arena, rtype};
use tickwire_net::Driver;

use self::crowd::{Crowd, Member};
use self::report::Report;
use crate::output::Output;
use crate::protocol::scene::{GameArg, VersionArg};
use crate::protocol::{DialectArg, Protocol};
use crate::{address, runtime};

/// More would not fit the ports of one address.
const MAX_CLIENTS: i64 = 60_000;

/// Point scripted players at a server, to try it or to load it
#[derive(clap::Args)]
#[command(after_help = "\
The exit status is 1 if any client failed, or if none saw the game played in 10 s or more.

Example:
  tickwire bot rtype 127.0.0.1:8080 --clients 4
  tickwire bot arena 127.0.0.1:7420 --fingerprint HEX --clients 24 --seconds 20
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
    /// bnet, ronin: a name:password line for each client. Without it, names are made up
    #[arg(long, value_name = "FILE")]
    credentials: Option<PathBuf>,
    #[command(flatten)]
    dialect: DialectArg,
    #[command(flatten)]
    version: VersionArg,
    #[command(flatten)]
    game: GameArg,
    #[command(flatten)]
    bnet: bnet::Args,
    #[command(flatten)]
    quic: quic::Args,
    #[command(flatten)]
    rooms: rooms::Args,
}

impl Args {
    pub(crate) fn run(self, out: &Output) -> Result<()> {
        self.dialect.check(self.protocol)?;
        self.version.check(self.protocol)?;
        self.game.check(self.protocol, self.version)?;
        self.bnet.check(self.protocol)?;
        self.quic.check(self.protocol)?;
        self.rooms.check(self.protocol)?;
        let has_credentials = [("--credentials", self.credentials.is_some())];
        self.protocol.check_flags(&[Protocol::Bnet, Protocol::Ronin], &has_credentials)?;
        // One busy thread would add its own queue to every round trip that it reports.
        let report = runtime::run_on_all_cores(self.play(out))?;
        let advice = self.quic.advice(report.commonest_cause());
        // A battle takes two.
        let can_play = self.protocol != Protocol::Ronin || self.clients > 1;
        report.conclude(self.json, can_play, out).map_err(|error| match advice {
            Some(advice) => anyhow!("{error}; {advice}"),
            None => error,
        })
    }

    async fn play(&self, out: &Output) -> Result<Report> {
        let server = &*address::resolve_all(&self.address, self.protocol.default_port()).await?;
        let crowd = Crowd::new(self.clients, self.seconds)?;
        let name = |member: Member| format!("bot{}", member.index + 1);
        let credentials = self.rooms.credentials()?;
        match self.protocol {
            Protocol::Bnet => bnet::play(self, crowd, server, out).await,
            Protocol::Rtype => {
                let join = async |member: Member| {
                    let config = rtype_session::ClientConfig::new(self.dialect.get());
                    let (server, name) = (server[0], name(member).parse()?);
                    let bot =
                        rtype::Bot::new(Instant::ZERO, member.seed, config, server.into(), name);
                    Ok(Driver::connect(server, bot).await?)
                };
                crowd.play(join).await
            }
            Protocol::Arena => {
                let quic = quic::config(self, arena_packets::ALPN)?;
                let join = async |member: Member| {
                    let config = arena_session::ClientConfig::default();
                    // A name is taken once in a room, which may hold another run's bots.
                    let credentials = credentials(member, member.unique_name());
                    let new = if self.rooms.join_tokens {
                        arena::Bot::with_token
                    } else {
                        arena::Bot::new
                    };
                    let bot = new(Instant::ZERO, member.seed, config, &credentials)?;
                    Ok(Driver::connect_quic(server, quic.clone(), bot).await?)
                };
                crowd.play(join).await
            }
            Protocol::Ronin => ronin::play(self, crowd, server, out).await,
            Protocol::Scene => {
                scene::play(self, crowd, server, |member| credentials(member, name(member))).await
            }
        }
    }

    /// A name and a password for each client, if a file was given.
    fn listed_credentials(&self, out: &Output) -> Result<Option<Vec<(String, String)>>> {
        let read = |path| credentials::read(path, self.clients as usize, out);
        self.credentials.as_deref().map(read).transpose()
    }
}
