//! What came of a run.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use anyhow::{Result, ensure};
use hdrhistogram::Histogram;
use serde::Serialize;

use crate::escape::terminal;
use crate::output::Output;

#[derive(Serialize)]
pub(super) struct Report {
    clients: u32,
    pub(super) connected: u32,
    failed: u32,
    pub(super) messages_received: u64,
    rtt_ms: Option<Percentiles>,
    /// How many clients failed for each reason.
    failures: BTreeMap<String, u32>,
    #[serde(skip)]
    round_trip_micros: Histogram<u64>,
}

#[derive(Serialize)]
struct Percentiles {
    p50: f64,
    p99: f64,
}

impl Report {
    pub(super) fn new(clients: u32) -> Result<Self> {
        Ok(Self {
            clients,
            connected: 0,
            failed: 0,
            messages_received: 0,
            rtt_ms: None,
            failures: BTreeMap::new(),
            round_trip_micros: Histogram::new_with_max(3_600_000_000, 3)?,
        })
    }

    pub(super) fn fail(&mut self, reason: String) {
        self.failed += 1;
        *self.failures.entry(reason).or_default() += 1;
    }

    pub(super) fn add_round_trip(&mut self, time: Duration) {
        self.round_trip_micros.saturating_record(time.as_micros() as u64);
    }

    pub(super) fn progress(&self) -> String {
        format!("{} connected, {} failed", self.connected, self.failed)
    }

    /// Prints it, and fails if any client did.
    pub(super) fn conclude(mut self, json: bool, out: &Output) -> Result<()> {
        let millis = |quantile| self.round_trip_micros.value_at_quantile(quantile) as f64 / 1000.0;
        self.rtt_ms = (!self.round_trip_micros.is_empty())
            .then(|| Percentiles { p50: millis(0.5), p99: millis(0.99) });
        if json { out.json_line(&self) } else { self.print(out) }?;
        let commonest = self.failures.iter().max_by_key(|(_, count)| **count).map_or("", |it| it.0);
        ensure!(
            self.failed == 0,
            "{} of {} clients failed: {commonest}",
            self.failed,
            self.clients
        );
        Ok(())
    }

    fn print(&self, mut out: &Output) -> std::io::Result<()> {
        writeln!(out, "clients            {}", self.clients)?;
        writeln!(out, "connected          {}", self.connected)?;
        writeln!(out, "failed             {}", self.failed)?;
        for (reason, count) in &self.failures {
            writeln!(out, "  {count:<17}{}", terminal(reason))?;
        }
        writeln!(out, "messages received  {}", self.messages_received)?;
        match &self.rtt_ms {
            Some(Percentiles { p50, p99 }) => {
                writeln!(out, "round trip         p50 {p50} ms, p99 {p99} ms")
            }
            None => writeln!(out, "round trip         not measured"),
        }
    }
}
