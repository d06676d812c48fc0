//! Prints each result as soon as it is measured.

use std::io::{self, Write};

use serde::Serialize;

use crate::harness::{Case, Outcome};

const HEADINGS: [&str; 8] =
    ["case", "peer", "ours ns", "peer ns", "ratio", "allocations", "ours bytes", "peer bytes"];

pub fn run(cases: Vec<Case>, json: bool, out: &mut impl Write) -> io::Result<()> {
    let width = cases.iter().map(|case| case.name().len()).max().unwrap_or(0);
    if !json {
        write_row(out, width, HEADINGS.map(String::from))?;
    }
    for case in cases {
        let name = case.name().to_owned();
        for outcome in case.run() {
            let line = Line { case: &name, outcome };
            if json {
                writeln!(out, "{}", serde_json::to_string(&line)?)?;
            } else {
                write_row(out, width, line.cells())?;
            }
        }
    }
    Ok(())
}

#[derive(Serialize)]
struct Line<'a> {
    case: &'a str,
    #[serde(flatten)]
    outcome: Outcome,
}

impl Line<'_> {
    fn cells(&self) -> [String; 8] {
        let tenths = |value: f64| format!("{value:.1}");
        [
            self.case.to_owned(),
            self.outcome.peer.to_owned(),
            tenths(self.outcome.ours_ns),
            tenths(self.outcome.peer_ns),
            format!("{:.2}", self.outcome.ratio),
            match self.outcome.allocations {
                0.0 => "0".to_owned(),
                some => format!("{some:.4}"),
            },
            self.outcome.ours_bytes.map(tenths).unwrap_or_default(),
            self.outcome.peer_bytes.map(tenths).unwrap_or_default(),
        ]
    }
}

fn write_row(out: &mut impl Write, width: usize, cells: [String; 8]) -> io::Result<()> {
    let [case, peer, figures @ ..] = cells;
    let figures = figures.map(|figure| format!("{figure:>12}")).concat();
    writeln!(out, "{case:width$}  {peer:13}{}", figures.trim_end())
}
