//! `play`: skirmish on this machine, with a page and some bots.

use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, UdpSocket};

use anyhow::Result;
use clap::{Args as _, FromArgMatches};
use scene_sync::{ALPN, ClientConfig};
use tickwire_core::Instant;
use tickwire_games::skirmish::Bot;
use tickwire_net::{Driver, quic};

use super::web;
use crate::output::Output;
use crate::protocol::Protocol;
use crate::{address, runtime};

/// How long the place of a player whose tab has been frozen is kept, in seconds.
const GRACE: &str = "180";

/// Start a game that you can play in a browser, with some bots
#[derive(clap::Args)]
#[command(after_help = "\
It is `serve scene --game skirmish --web ADDR`, so native players can join too.

Example:
  tickwire play
  tickwire play --bots 7 --web 0.0.0.0:8080")]
pub(crate) struct Args {
    /// How many bots
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(..=32))]
    bots: u8,
    /// HOST:PORT for the page [default: 127.0.0.1, and port 8080 if it is free]
    #[arg(long, value_name = "ADDR")]
    web: Option<String>,
}

impl Args {
    pub(crate) fn run(self, out: &Output) -> Result<()> {
        let web = self.web.unwrap_or_else(|| {
            let is_free = TcpListener::bind((Ipv4Addr::LOCALHOST, web::USUAL_PORT)).is_ok();
            format!("127.0.0.1:{}", if is_free { web::USUAL_PORT } else { 0 })
        });
        let (host, _) = address::split(&web, web::USUAL_PORT)?;
        let usual_port = Protocol::Scene.default_port();
        let port = if UdpSocket::bind((host, usual_port)).is_ok() { usual_port } else { 0 };
        let listen =
            if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };

        let flags = ["--game", "skirmish", "--grace", GRACE, "--listen", &listen, "--web", &web];
        let serve = super::Args::augment_args(clap::Command::new("serve"));
        let matches = serve.try_get_matches_from(["serve", "scene"].into_iter().chain(flags))?;
        let mut serve = super::Args::from_arg_matches(&matches)?;
        serve.web.bots = Some(self.bots);
        serve.run(out)
    }
}

/// Sends in the bots, which play until the server stops, and prints the link.
pub(super) async fn begin(
    bots: u8,
    game: SocketAddr,
    fingerprint: quic::Fingerprint,
    page: SocketAddr,
    mut out: &Output,
) -> Result<()> {
    let config = quic::ClientConfig::pinned(ALPN, fingerprint)?;
    for number in 1..=bots {
        let (seed, name) = (u64::from_le_bytes(runtime::random()?), format!("Bot {number}"));
        let bot = Bot::new(Instant::ZERO, seed, ClientConfig::v2(), &name);
        let mut driver = Driver::connect_quic(from_here(game), config.clone(), bot).await?;
        tokio::spawn(async move { while driver.next_event().await.is_some() {} });
    }
    Ok(writeln!(out, "play at http://{}/", from_here(page))?)
}

/// Where this machine reaches a socket of its own.
fn from_here(mut bound: SocketAddr) -> SocketAddr {
    if bound.ip().is_unspecified() {
        bound.set_ip(if bound.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    bound
}
