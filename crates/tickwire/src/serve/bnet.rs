//! A zone, with its login server beside it.

use std::io::Write;

use anyhow::{Context, Result};
use bnet_session::{ZoneConfig, login};
use tickwire_games::bnet::{Account, World};
use tickwire_net::Driver;
use tokio::net::TcpListener;

use super::host::{cannot_listen, host, log_events};
use super::{beside, with_limits, world_seed};
use crate::address;
use crate::exit::Usage;
use crate::login::accounts::Accounts;
use crate::login::server::Login;
use crate::login::token::{self, Issuer, Judge};
use crate::output::Output;
use crate::protocol::Protocol;
use crate::recording::Labels;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "bnet (the token secret is TICKWIRE_JWT_SECRET, or random)")]
pub(super) struct Args {
    /// Where the REST login listens [default: the zone's host; port 8080, or 0 if the zone's is]
    #[arg(long, value_name = "ADDR")]
    login_listen: Option<String>,
}

impl Args {
    pub(super) fn check(&self, protocol: Protocol) -> Result<(), Usage> {
        protocol.check_flags(&[Protocol::Bnet], &[("--login-listen", self.login_listen.is_some())])
    }
}

pub(super) async fn serve(args: &super::Args, mut out: &Output) -> Result<()> {
    let zone_address = args.address().await?;
    let login_address = match &args.bnet.login_listen {
        Some(text) => address::resolve(text, login::DEFAULT_PORT).await?,
        None => beside(zone_address, login::DEFAULT_PORT),
    };
    let accounts = args.accounts.as_deref().map(Accounts::open).transpose()?;
    let public =
        [zone_address, login_address].into_iter().find(|it| !it.ip().to_canonical().is_loopback());
    if let (None, Some(public)) = (&accounts, public) {
        let why = format!(
            "without --accounts any name gets in, so only loopback may be bound, not {public}"
        );
        return Err(Usage(why).into());
    }

    let secret = token::secret()?;
    let mut judge = Judge::new(&secret)?;
    let world =
        World::new(world_seed()?, with_limits!(args, ZoneConfig::default()), move |token| {
            let verdict = judge.admit(jsonwebtoken::get_current_timestamp(), token);
            let (id, name) =
                verdict.inspect_err(|why| tracing::info!("a token was refused: {why}")).ok()?;
            Some(name.into_iter().fold(Account::new(id), Account::named))
        });
    let driver = Driver::listen(zone_address, world).await;
    let driver = driver.with_context(|| cannot_listen(zone_address, "--listen"))?;
    let listener = TcpListener::bind(login_address).await;
    let listener = listener.with_context(|| cannot_listen(login_address, "--login-listen"))?;
    writeln!(out, "login on {}", listener.local_addr()?)?;
    tokio::spawn(Login::new(accounts, Issuer::new(&secret)?).serve(listener));
    host(args, driver, Labels::new(args.protocol), log_events, out).await
}
