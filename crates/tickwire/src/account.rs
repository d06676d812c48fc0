//! `account`: the accounts that `serve --accounts` checks.

use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytes;

use crate::input;
use crate::login::accounts::{Accounts, MAX_PASSWORD_LEN};
use crate::login::names;
use crate::output::Output;

const EXAMPLE: &str = "Example:\n  tickwire account add mira --accounts accounts.db";

/// Manage the accounts that `serve --accounts` checks
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add an account. The password comes from a prompt, or is the first line of standard input
    #[command(after_help = EXAMPLE)]
    Add {
        /// 1 to 32 bytes, with no colon or invisible character
        #[arg(value_parser = names::valid_name)]
        name: String,
        /// An SQLite file, made if it is missing
        #[arg(long, value_name = "FILE")]
        accounts: PathBuf,
    },
}

impl Args {
    pub(crate) fn run(self, mut out: &Output) -> Result<()> {
        let Action::Add { name, accounts } = self.action;
        let password = read_password().context("cannot read the password")?;
        if let Some(doubt) = input::doubt_about(&password) {
            out.remark(format_args!("warning: {doubt}"));
        }
        let id = Accounts::open_or_create(&accounts)?.add(&name, &password)?;
        let id = id.with_context(|| format!("the name {name} is taken"))?;
        Ok(writeln!(out, "added {name} as account {id}")?)
    }
}

fn read_password() -> Result<String> {
    let password = if io::stdin().is_terminal() {
        let password = rpassword::prompt_password("Password: ")?;
        ensure!(password == rpassword::prompt_password("Again: ")?, "the two differ");
        password
    } else {
        let text = DecodeReaderBytes::new(io::stdin()).take(2 * MAX_PASSWORD_LEN as u64);
        BufReader::new(text).lines().next().transpose()?.unwrap_or_default()
    };
    ensure!(
        (1..=MAX_PASSWORD_LEN).contains(&password.len()),
        "it must be 1 to {MAX_PASSWORD_LEN} bytes"
    );
    Ok(password)
}
