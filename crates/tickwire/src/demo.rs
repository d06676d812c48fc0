//! `demo`: every protocol at work, with no file and no network.

use std::io::Write;

use anyhow::{Result, bail};
use clap::ValueEnum;

use crate::inspect::{Dissector, Selection};
use crate::output::Output;
use crate::protocol::Protocol;
use crate::sim::Scenario;

/// Five seconds of the original R-Type server and client, recorded by tcpdump on loopback.
const CAPTURE: &[u8] = include_bytes!("../assets/one-player.pcap");
const SEED: u64 = 0;

/// Play each protocol's small game over a bad simulated link, and dissect a real capture
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tickwire demo")]
pub(crate) struct Args {
    /// Print `sim`'s line of JSON for each protocol
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self, mut out: &Output) -> Result<()> {
        for (index, &protocol) in Protocol::value_variants().iter().enumerate() {
            let scenario = Scenario::on_bad_link(protocol);
            if index == 0 && !self.json {
                writeln!(out, "Simulated: {}\n", scenario.describe())?;
            }
            let outcome = scenario.play(SEED, out)?;
            outcome.print(self.json, index == 0, out)?;
            if let Some(problem) = outcome.problem {
                bail!("{protocol}: {problem}; replay it with: {}", scenario.command(SEED));
            }
        }
        if self.json {
            return Ok(());
        }
        let skirmish = Scenario::skirmish();
        writeln!(out, "\nHow a shooter feels: {}\n", skirmish.describe())?;
        skirmish.play(SEED, out)?.print(false, true, out)?;
        writeln!(
            out,
            "\nDissected: a capture of the original R-Type server, replayed into our client\n"
        )?;
        let mut dissector = Dissector::new(Selection::default(), out)?;
        dissector.on_summary(|summary| Ok(summary.print(out)?));
        dissector.read_capture(CAPTURE)
    }
}
