//! `discover`: the arena servers that answer on a network.

use std::io::Write;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use arena_packets::DISCOVERY_PORT;
use arena_session::discovery::{FoundServer, Seeker, SeekerConfig, SeekerEvent};
use serde::Serialize;
use tickwire_core::Instant;
use tickwire_net::Driver;

use crate::output::Output;
use crate::{address, escape, runtime};

/// List the arena servers that answer
#[derive(clap::Args)]
#[command(after_help = "\
Anyone on the network can answer, so trust a fingerprint only as far as the network.

Example:
  tickwire discover --to 127.0.0.1")]
pub(crate) struct Args {
    /// Where to ask: one host, or a broadcast address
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
        let rows = runtime::run(self.seek())?;
        if rows.is_empty() {
            out.remark(format_args!("no server answered at {}", self.to));
        } else if self.json {
            rows.iter().try_for_each(|row| out.json_line(row))?;
        } else {
            print_table(&rows, out)?;
        }
        Ok(())
    }

    async fn seek(&self) -> Result<Vec<Row>> {
        let to = address::resolve(&self.to, DISCOVERY_PORT).await?;
        let (config, nonce) = (SeekerConfig::default().timeout(self.seconds), runtime::random()?);
        let seeker = Seeker::new(Instant::ZERO, config, to, u32::from_le_bytes(nonce));
        let driver = Driver::connect(to, seeker).await;
        let mut driver = driver.with_context(|| format!("cannot ask at {to} (see --to)"))?;
        while driver.next_event().await.is_some_and(|event| event != SeekerEvent::Finished) {}
        Ok(driver.node().servers().map(Row::new).collect())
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
