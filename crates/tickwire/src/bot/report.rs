//! What came of a run.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use anyhow::{Result, ensure};
use hdrhistogram::Histogram;
use serde::Serialize;
use tickwire_core::CloseCause;
use tickwire_games::Player;

use crate::escape::terminal;
use crate::output::Output;

/// Time enough for each of the small games to get going. Arena's takes up to 8 s.
const LONG_STAY: Duration = Duration::from_secs(10);

#[derive(Serialize)]
pub(super) struct Report {
    clients: u32,
    pub(super) connected: u32,
    /// How many saw the game being played.
    played: u32,
    failed: u32,
    /// How many came back after a broken connection.
    pub(super) resumed: u32,
    messages_received: u64,
    rtt_ms: Option<Percentiles>,
    /// How many clients failed for each reason.
    failures: BTreeMap<String, u32>,
    /// The value behind each of those reasons that is the transport's.
    #[serde(skip)]
    causes: BTreeMap<String, CloseCause>,
    #[serde(skip)]
    longest_stay: Duration,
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
            played: 0,
            failed: 0,
            resumed: 0,
            messages_received: 0,
            rtt_ms: None,
            failures: BTreeMap::new(),
            causes: BTreeMap::new(),
            longest_stay: Duration::ZERO,
            round_trip_micros: Histogram::new_with_max(3_600_000_000, 3)?,
        })
    }

    pub(super) fn fail(&mut self, reason: String, cause: Option<CloseCause>) {
        self.failed += 1;
        self.causes.extend(cause.map(|cause| (reason.clone(), cause)));
        *self.failures.entry(reason).or_default() += 1;
    }

    pub(super) fn add_stay(&mut self, player: &impl Player, time: Duration) {
        self.messages_received += player.messages_received();
        self.played += u32::from(player.has_played());
        self.longest_stay = self.longest_stay.max(time);
    }

    pub(super) fn add_round_trip(&mut self, time: Duration) {
        self.round_trip_micros.saturating_record(time.as_micros() as u64);
    }

    pub(super) fn progress(&self) -> String {
        format!("{} connected, {} failed", self.connected, self.failed)
    }

    /// Why most of the failures failed, if the cause was the transport's.
    pub(super) fn commonest_cause(&self) -> Option<CloseCause> {
        self.causes.get(self.commonest_failure()?).copied()
    }

    /// Prints it. It fails if any client did, or if none played although they could have.
    pub(super) fn conclude(mut self, json: bool, can_play: bool, out: &Output) -> Result<()> {
        let millis = |quantile| self.round_trip_micros.value_at_quantile(quantile) as f64 / 1000.0;
        self.rtt_ms = (!self.round_trip_micros.is_empty())
            .then(|| Percentiles { p50: millis(0.5), p99: millis(0.99) });
        if json { out.json_line(&self) } else { self.print(out) }?;
        let commonest = self.commonest_failure().unwrap_or_default();
        ensure!(
            self.failed == 0,
            "{} of {} clients failed: {commonest}",
            self.failed,
            self.clients
        );
        ensure!(
            self.played > 0 || !can_play || self.longest_stay < LONG_STAY,
            "the clients got in, but in {} s none saw the game being played",
            self.longest_stay.as_secs()
        );
        Ok(())
    }

    fn commonest_failure(&self) -> Option<&str> {
        self.failures.iter().max_by_key(|(_, count)| **count).map(|(reason, _)| reason.as_str())
    }

    fn print(&self, mut out: &Output) -> std::io::Result<()> {
        writeln!(out, "clients            {}", self.clients)?;
        writeln!(out, "connected          {}", self.connected)?;
        writeln!(out, "played             {}", self.played)?;
        if self.resumed > 0 {
            writeln!(out, "resumed            {}", self.resumed)?;
        }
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
