//! `discover`: the arena servers that answer on a network.

mod search;

use std::io::Write;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;
use arena_packets::DISCOVERY_PORT;
use arena_session::discovery::FoundServer;
use serde::Serialize;

use self::search::{Findings, search};
use crate::output::Output;
use crate::{address, escape, runtime};

/// List the arena servers that answer
#[derive(clap::Args)]
#[command(after_help = "\
Anyone on the network can answer, so trust a fingerprint only as far as the network.

Example:
  tickwire discover --to 127.0.0.1")]
pub(crate) struct Args {
    /// Where to ask: one host, or a broadcast address. The default asks on every interface
    #[arg(long, value_name = "ADDR", default_value = "255.255.255.255:7421")]
    to: String,
    /// How long to collect answers
    #[arg(long, value_name = "S", default_value = "1", value_parser = runtime::seconds)]
    seconds: Duration,
    /// Print a line of JSON for each server
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row {
    address: SocketAddr,
    name: String,
    players: u16,
    capacity: u16,
    phase: String,
    fingerprint: String,
}

impl Args {
    pub(crate) fn run(self, out: &Output) -> Result<()> {
        let Findings { servers, failures } = runtime::run(async {
            search(address::resolve(&self.to, DISCOVERY_PORT).await?, self.seconds).await
        })?;
        for failure in failures {
            out.remark(format_args!("warning: {failure:#}"));
        }
        let rows: Vec<_> = servers.iter().map(Row::new).collect();
        if rows.is_empty() {
            out.remark(format_args!("no server answered at {}", self.to));
        } else if self.json {
            rows.iter().try_for_each(|row| out.json_line(row))?;
        } else {
            print_table(&rows, out)?;
        }
        Ok(())
    }
}

impl Row {
    fn new(server: &FoundServer) -> Self {
        Self {
            address: server.address,
            name: server.name.clone(),
            players: server.status.players,
            capacity: server.status.capacity,
            phase: format!("{:?}", server.status.phase).to_lowercase(),
            fingerprint: hex::encode(server.fingerprint),
        }
    }
}

fn print_table(rows: &[Row], mut out: &Output) -> Result<()> {
    let width = rows.iter().map(|row| row.address.to_string().len()).max().unwrap_or(0);
    writeln!(out, "{:width$}  players  phase      {:64}  name", "address", "fingerprint")?;
    for Row { address, name, players, capacity, phase, fingerprint } in rows {
        let (seats, name) = (format!("{players}/{capacity}"), escape::terminal(name));
        writeln!(out, "{address:width$}  {seats:>7}  {phase:9}  {fingerprint}  {name}")?;
    }
    Ok(())
}
