//! Players who log in over REST first.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use bnet_login::{CallError, Credentials, LoginClient, LoginError, Secret};
use bnet_session::login;
use tickwire_games::bnet::Bot;
use tickwire_net::Driver;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use super::crowd::{Crowd, Member};
use super::report::Report;
use crate::exit::Usage;
use crate::output::Output;
use crate::protocol::Protocol;

/// Each takes a thread here, and a password hash on the server.
const MAX_LOGINS: usize = 8;
/// How long a player keeps coming back to a login server that says it is busy.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "bnet")]
pub(super) struct Args {
    /// The login server's base URL [default: http://, the server's host, and port 8080]
    #[arg(long, value_name = "URL", value_parser = base_url)]
    login: Option<String>,
}

impl Args {
    pub(super) fn check(&self, protocol: Protocol) -> Result<(), Usage> {
        protocol.check_flags(&[Protocol::Bnet], &[("--login", self.login.is_some())])
    }
}

pub(super) async fn play(
    args: &super::Args,
    crowd: Crowd,
    zone: &[SocketAddr],
    out: &Output,
) -> Result<Report> {
    let listed = args.listed_credentials(out)?;
    let usual_url = format!("http://{}", SocketAddr::new(zone[0].ip(), login::DEFAULT_PORT));
    let base_url = args.bnet.login.as_ref().unwrap_or(&usual_url);
    let client = Arc::new(LoginClient::new(base_url));
    let logins = Semaphore::new(MAX_LOGINS);
    let join = async |member: Member| {
        let credentials = match &listed {
            Some(listed) => {
                let (name, password) = listed[member.index].clone();
                Credentials::new(name, password)
            }
            // A second run with the same names would throw out the first.
            None => Credentials::new(member.unique_name(), "bot"),
        };
        let _turn = logins.acquire().await?;
        let token = log_in(&client, base_url, &credentials).await?;
        Ok(Driver::connect(zone, Bot::new(member.seed, token)).await?)
    };
    crowd.play(join).await
}

async fn log_in(
    client: &Arc<LoginClient>,
    base_url: &str,
    credentials: &Credentials,
) -> Result<Secret> {
    let start = Instant::now();
    loop {
        let (client, credentials) = (client.clone(), credentials.clone());
        match spawn_blocking(move || client.log_in(&credentials)).await? {
            Err(CallError::Refused {
                cause: LoginError::Status(503),
                retry_after: Some(wait),
                ..
            }) if wait < PATIENCE.saturating_sub(start.elapsed()) => {
                // A wait of zero must not turn the bot into a flood.
                sleep(wait.max(Duration::from_secs(1))).await;
            }
            Err(CallError::Unanswered(error)) => {
                let url = login::url(base_url);
                return Err(error).context(format!("cannot log in at {url} (see --login)"));
            }
            answer => return Ok(answer?),
        }
    }
}

fn base_url(text: &str) -> Result<String, String> {
    let scheme = text.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
    match scheme.as_deref() {
        Some("http" | "https") => Ok(text.into()),
        _ => Err("expected a URL such as http://127.0.0.1:8080".into()),
    }
}
