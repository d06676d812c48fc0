//! `play`: skirmish on this machine, with a page and some bots.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};

use anyhow::Result;
use clap::{Args as _, FromArgMatches};

use super::web;
use crate::address;
use crate::output::Output;
use crate::protocol::Protocol;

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
