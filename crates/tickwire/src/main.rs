//! The `tickwire` command line.

mod capture;
mod chart;
mod convert;
mod delta;
mod escape;
mod exit;
mod input;
mod inspect;
mod json;
mod output;
mod protocol;
mod value;

use std::process::ExitCode;

use clap::Parser;

/// Game-networking protocols: read their traffic, convert their messages and diff snapshots.
#[derive(Parser)]
#[command(
    name = "tickwire",
    version,
    after_help = "Example:\n  tickwire inspect game.pcap --summary"
)]
enum Command {
    Inspect(inspect::Args),
    Decode(convert::Decode),
    Encode(convert::Encode),
    Delta(delta::Args),
}

fn main() -> ExitCode {
    let out = output::Output::stdout();
    let result = match Command::parse() {
        Command::Inspect(args) => args.run(&out),
        Command::Decode(args) => args.run(&out),
        Command::Encode(args) => args.run(&out),
        Command::Delta(args) => args.run(&out),
    };
    exit::conclude(result, &out)
}
