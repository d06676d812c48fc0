//! A zone, with its login server beside it.

use std::env::{self, VarError};
use std::io::Write;
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use bnet_login::{Issuer, Verifier};
use bnet_session::{ZoneConfig, login};
use tickwire_games::bnet::{Account, World};
use tickwire_net::Driver;
use tokio::net::TcpListener;

use super::host::{host, log_events};
use super::{beside, with_limits, world_seed};
use crate::address::{self, cannot_listen};
use crate::exit::Usage;
use crate::login::accounts::Accounts;
use crate::login::names::check_form;
use crate::login::server::Login;
use crate::output::Output;
use crate::protocol::Protocol;
use crate::recording::Labels;
use crate::rooms::SECRET_VARIABLE;
use crate::runtime::random;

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

    let (issuer, mut verifier) = keys()?;
    let config = with_limits!(args, ZoneConfig::default());
    let world = World::new(world_seed()?, config, move |token| admit(&mut verifier, token));
    let driver = Driver::listen(zone_address, world).await;
    let driver = driver.with_context(|| cannot_listen(zone_address, "--listen"))?;
    let listener = TcpListener::bind(login_address).await;
    let listener = listener.with_context(|| cannot_listen(login_address, "--login-listen"))?;
    writeln!(out, "login on {}", listener.local_addr()?)?;
    tokio::spawn(Login::new(accounts, issuer)?.serve(listener));
    host(args, driver, None, Labels::new(args.protocol), log_events, out).await
}

/// Both ends of the shared secret, which is the environment's or a random one.
fn keys() -> Result<(Issuer, Verifier)> {
    let secret = match env::var(SECRET_VARIABLE) {
        Ok(secret) => Some(secret.into_bytes()),
        Err(VarError::NotPresent) => Some(random::<32>()?.into()),
        Err(VarError::NotUnicode(_)) => None,
    };
    match secret.map(|secret| (Issuer::new(&secret), Verifier::new(&secret))) {
        Some((Ok(issuer), Ok(verifier))) => Ok((issuer, verifier)),
        _ => {
            bail!("{SECRET_VARIABLE} must be at least 32 bytes of UTF-8; unset it for a random one")
        }
    }
}

/// The token may be another issuer's, so its name is left out unless it is fit to show.
fn admit(verifier: &mut Verifier, token: &str) -> Option<Account> {
    let verdict = verifier.admit(SystemTime::now(), token);
    let admitted = verdict.inspect_err(|why| tracing::info!("a token was refused: {why}")).ok()?;
    let account = Account::new(admitted.id);
    Some(match admitted.name {
        Some(name) if check_form(&name).is_ok() => account.named(name),
        _ => account,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_no_account_could_have_is_left_out() {
        let admitted_as = |name: &str| {
            let account = bnet_login::Account::new(7).with_name(name);
            let token = Issuer::new(&[1; 32]).unwrap().issue(SystemTime::now(), &account);
            admit(&mut Verifier::new(&[1; 32]).unwrap(), token.expose())
        };
        assert_eq!(admitted_as("mira"), Some(Account::new(7).named("mira")));
        assert_eq!(admitted_as("a\n\x1b[31m"), Some(Account::new(7)));
    }
}
