use std::io::{self, Write};

use serde::Serialize;

use super::skirmish::Figures;
use crate::output::Output;

/// How one seed went.
#[derive(Serialize)]
pub(crate) struct Outcome {
    pub(super) protocol: String,
    pub(super) seed: u64,
    pub(super) converged: bool,
    pub(super) violations: usize,
    pub(super) digest: String,
    pub(super) upload_bytes_per_second: f64,
    pub(super) download_bytes_per_second: f64,
    #[serde(flatten)]
    pub(super) feel: Option<Figures>,
    /// The first violation, or why it did not converge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) problem: Option<String>,
}

impl Outcome {
    /// As a line of JSON, or as a row of a table.
    pub(crate) fn print(&self, json: bool, is_first: bool, mut out: &Output) -> io::Result<()> {
        if json {
            out.json_line(self)?;
            return out.flush();
        }
        if is_first {
            writeln!(
                out,
                "protocol   seed  converged  violations  upload B/s  download B/s  digest"
            )?;
        }
        writeln!(
            out,
            "{:<8} {:>6}  {:<9}  {:>10}  {:>10.0}  {:>12.0}  {}",
            self.protocol,
            self.seed,
            if self.converged { "yes" } else { "no" },
            self.violations,
            self.upload_bytes_per_second,
            self.download_bytes_per_second,
            self.digest
        )?;
        if let Some(feel) = &self.feel {
            writeln!(out, "{}", feel.to_text())?;
        }
        out.flush()
    }
}
