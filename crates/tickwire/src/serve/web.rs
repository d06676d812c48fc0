//! `--web`: the page, and the two carriers by which browsers join.

use std::io::Write;
use std::net::SocketAddr;

use anyhow::{Context, Result};
use tickwire_core::{Machine, Solo};
use tickwire_net::Driver;
use tickwire_net::web::WebConfig;

use super::host::cannot_listen;
use crate::address;
use crate::exit::Usage;
use crate::output::Output;
use crate::protocol::Protocol;

const USUAL_PORT: u16 = 8080;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "arena, scene")]
pub(super) struct Args {
    /// Serve a page at HOST:PORT, and take browsers by WebTransport and WebSocket; HTTPS with --cert
    #[arg(long, value_name = "ADDR")]
    web: Option<String>,
    /// Also take the pages of this site, such as http://localhost:5173, or of any with '*'; repeatable
    #[arg(long, value_name = "ORIGIN", requires = "web", value_parser = origin)]
    web_origin: Vec<String>,
}

impl Args {
    pub(super) fn check(&self, protocol: Protocol) -> Result<(), Usage> {
        protocol.check_flags(&[Protocol::Arena, Protocol::Scene], &[("--web", self.web.is_some())])
    }

    /// Binds the port if one was asked for, and prints the `web on` line.
    pub(super) async fn listen<M: Machine>(
        &self,
        driver: &mut Driver<Solo<M>>,
        is_https: bool,
        mut out: &Output,
    ) -> Result<()> {
        let Some(text) = &self.web else { return Ok(()) };
        let address = address::resolve(text, USUAL_PORT).await?;
        let mut config = WebConfig::default().https(is_https);
        for origin in &self.web_origin {
            config = config.allow_origin(origin)?;
        }
        let address =
            driver.listen_web(address, config).with_context(|| cannot_listen(address, "--web"))?;
        let is_local = |address: SocketAddr| address.ip().is_loopback();
        if !is_local(address) && driver.local_addr().is_some_and(is_local) {
            out.remark("warning: --listen is on loopback, so other machines get only WebSocket");
        }
        Ok(writeln!(out, "web on {address}")?)
    }
}

fn origin(text: &str) -> Result<String> {
    WebConfig::default().allow_origin(text)?;
    Ok(text.into())
}
