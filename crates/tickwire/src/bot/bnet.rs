//! Players who log in over REST first.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use bnet_session::login::{self, Credentials};
use encoding_rs_io::DecodeReaderBytes;
use tickwire_games::bnet::Bot;
use tickwire_net::Driver;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use super::crowd::{Crowd, Member};
use super::report::Report;
use crate::exit::Usage;
use crate::input::Input;
use crate::login::client::LoginClient;
use crate::output::Output;
use crate::protocol::Protocol;

/// Each takes a thread here, and a password hash on the server.
const MAX_LOGINS: usize = 8;
/// A kibibyte for each of the most clients.
const MAX_FILE_LEN: u64 = 64 << 20;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "bnet")]
pub(super) struct Args {
    /// The login server's base URL [default: http://, the server's host, and port 8080]
    #[arg(long, value_name = "URL", value_parser = base_url)]
    login: Option<String>,
    /// A name:password line for each client. Without it, names are made up
    #[arg(long, value_name = "FILE")]
    credentials: Option<PathBuf>,
}

impl Args {
    pub(super) fn check(&self, protocol: Protocol) -> Result<(), Usage> {
        let given =
            [("--login", self.login.is_some()), ("--credentials", self.credentials.is_some())];
        protocol.check_flags(&[Protocol::Bnet], &given)
    }
}

pub(super) async fn play(
    args: &super::Args,
    crowd: Crowd,
    zone: &[SocketAddr],
    out: &Output,
) -> Result<Report> {
    let listed = args
        .bnet
        .credentials
        .as_deref()
        .map(|path| read_credentials(path, args.clients as usize, out));
    let listed = listed.transpose()?;
    let usual_url = format!("http://{}", SocketAddr::new(zone[0].ip(), login::DEFAULT_PORT));
    let client = Arc::new(LoginClient::new(args.bnet.login.as_ref().unwrap_or(&usual_url)));
    let logins = Semaphore::new(MAX_LOGINS);
    let join = async |member: Member| {
        let credentials = match &listed {
            Some(listed) => listed[member.index].clone(),
            // A second run with the same names would throw out the first.
            None => Credentials::new(format!("bot-{:012x}", member.seed >> 16), "bot"),
        };
        let (_turn, client) = (logins.acquire().await?, client.clone());
        let token = spawn_blocking(move || client.log_in(&credentials)).await??;
        Ok(Driver::connect(zone, Bot::new(member.seed, token)).await?)
    };
    crowd.play(join).await
}

fn base_url(text: &str) -> Result<String, String> {
    let scheme = text.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
    match scheme.as_deref() {
        Some("http" | "https") => Ok(text.into()),
        _ => Err("expected a URL such as http://127.0.0.1:8080".into()),
    }
}

fn read_credentials(path: &Path, wanted: usize, out: &Output) -> Result<Vec<Credentials>> {
    let input = Input::open(path, out)?;
    let file = input.name().to_owned();
    let lines = BufReader::new(DecodeReaderBytes::new(input).take(MAX_FILE_LEN)).lines();
    let (mut all, mut first_lines) = (Vec::new(), HashMap::new());
    for (number, line) in (1..).zip(lines) {
        let place = || format!("{file}, line {number}");
        let line = line.with_context(place)?;
        if line.trim().is_empty() {
            continue;
        }
        // The line is never quoted, since it may be a password.
        let Some((name, password)) = line.split_once(':') else {
            bail!("{}: expected name:password", place())
        };
        if let Some(first) = first_lines.insert(name.trim().to_ascii_lowercase(), number) {
            bail!(
                "{}: the name is also on line {first}, and an account can play only once",
                place()
            );
        }
        all.push(Credentials::new(name.trim(), password));
    }
    ensure!(
        all.len() >= wanted,
        "{file} has {} name:password lines, and --clients is {wanted}",
        all.len()
    );
    Ok(all)
}
