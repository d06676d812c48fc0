//! `--web`: the page, and the two carriers by which browsers join.

use std::io::Write;

use anyhow::{Context, Result};
use tickwire_core::{Machine, Solo};
use tickwire_net::Driver;
use tickwire_net::quic::Fingerprint;
use tickwire_net::web::WebConfig;

use super::bots;
use crate::address::{self, cannot_listen};
use crate::exit::Usage;
use crate::output::Output;
use crate::protocol::Protocol;

pub(super) const USUAL_PORT: u16 = 8080;

/// `web/build` makes these files, which are checked in so that installing needs only cargo.
const PAGE: [(&str, &str, &[u8]); 4] = [
    ("/", "text/html; charset=utf-8", include_bytes!("../../page/index.html")),
    ("/page.css", "text/css; charset=utf-8", include_bytes!("../../page/page.css")),
    ("/page.js", SCRIPT, include_bytes!("../../page/page.js")),
    ("/tickwire.js", SCRIPT, include_bytes!("../../page/tickwire.js")),
];
const SCRIPT: &str = "text/javascript; charset=utf-8";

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
    /// Set by `play`.
    #[arg(skip)]
    pub(super) bots: Option<u8>,
}

impl Args {
    pub(super) fn check(&self, protocol: Protocol) -> Result<(), Usage> {
        protocol.check_flags(&[Protocol::Arena, Protocol::Scene], &[("--web", self.web.is_some())])
    }

    /// Binds the port if one was asked for, and prints the `web on` line.
    pub(super) async fn listen<M: Machine>(
        &self,
        driver: &mut Driver<Solo<M>>,
        fingerprint: Fingerprint,
        is_https: bool,
        mut out: &Output,
    ) -> Result<()> {
        let Some(text) = &self.web else { return Ok(()) };
        let address = address::resolve(text, USUAL_PORT).await?;
        let mut config = WebConfig::default().https(is_https);
        for (path, content_type, body) in PAGE {
            config = config.file(path, content_type, body);
        }
        for origin in &self.web_origin {
            config = config.allow_origin(origin)?;
        }
        let address =
            driver.listen_web(address, config).with_context(|| cannot_listen(address, "--web"))?;
        let game = driver.local_addr().context("the server has no socket")?;
        if game.ip().is_loopback() && !address.ip().is_loopback() {
            out.remark("warning: --listen is on loopback, so other machines get only WebSocket");
        }
        writeln!(out, "web on {address}")?;
        match self.bots {
            Some(count) => bots::begin(count, game, fingerprint, address, out).await,
            None => Ok(()),
        }
    }
}

fn origin(text: &str) -> Result<String> {
    WebConfig::default().allow_origin(text)?;
    Ok(text.into())
}
