//! Times tickwire side by side with what a game would use instead.

mod allocations;
mod batch;
mod delta;
mod frame;
mod harness;
mod motion;
mod report;
mod scene;
mod snapshots;
mod sockets;
mod tick;

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;

use crate::harness::Case;
use crate::motion::Trace;

/// Times tickwire side by side with its peers. A ratio above 1 means that tickwire is faster.
#[derive(Parser)]
#[command(after_help = "Example: cargo run --release --all-features -- delta/encode/1000/")]
struct Args {
    /// Print a JSON line for each case and peer
    #[arg(long)]
    json: bool,
    /// Run only the cases whose name starts with this
    prefix: Option<String>,
    /// Add the `motion/trace/` cases for this file. data/README.md has its format
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Play the clients of a `sockets/` case, as that case asks of a second process
    #[arg(long, hide = true)]
    clients: Option<String>,
}

fn main() -> ExitCode {
    let args = Args::parse();
    if let Some(order) = args.clients {
        sockets::play_clients(&order);
        return ExitCode::SUCCESS;
    }
    let prefix = args.prefix.unwrap_or_default();
    let trace = match args.trace.as_deref().map(read_trace).transpose() {
        Ok(trace) => trace,
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::FAILURE;
        }
    };
    let all = [frame::cases(), batch::cases(), delta::cases(), tick::cases(), sockets::cases()]
        .into_iter()
        .chain([scene::cases(), motion::cases(trace)])
        .flatten();
    let (chosen, others): (Vec<_>, Vec<_>) = all.partition(|case| case.name().starts_with(&prefix));
    if chosen.is_empty() {
        let names: Vec<_> = others.iter().map(Case::name).collect();
        eprintln!("no case starts with {prefix:?}; the cases are:\n{}", names.join("\n"));
        return ExitCode::from(2);
    }
    if cfg!(debug_assertions) {
        eprintln!("warning: this build is not optimised; run with --release for real figures");
    }
    match report::run(chosen, args.json, &mut io::stdout()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            eprintln!("cannot write the results: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn read_trace(path: &Path) -> Result<Trace, String> {
    let trace = std::fs::read(path).map_err(Box::from).and_then(|bytes| Trace::parse(&bytes));
    trace.map_err(|error| format!("cannot read {}: {error}", path.display()))
}
