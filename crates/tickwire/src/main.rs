//! The `tickwire` command line.

mod account;
mod address;
mod bot;
mod capture;
mod chart;
mod completions;
mod convert;
mod delta;
mod demo;
mod discover;
mod escape;
mod exit;
mod http;
mod input;
mod inspect;
mod json;
mod log;
mod login;
mod output;
mod protocol;
mod recording;
mod rooms;
mod runtime;
mod serve;
mod signals;
mod sim;
mod spool;
mod types;
mod value;
mod watch;

use std::process::ExitCode;

use clap::Parser;

/// Game-networking protocols: read their traffic, serve and play them, and simulate them on bad links
#[derive(Parser)]
#[command(
    name = "tickwire",
    version,
    after_help = "Example:\n  tickwire play\n  tickwire demo\n  tickwire inspect game.pcap --summary"
)]
enum Command {
    Play(serve::play::Args),
    Demo(demo::Args),
    Inspect(inspect::Args),
    Decode(convert::Decode),
    Encode(convert::Encode),
    Delta(delta::Args),
    Serve(Box<serve::Args>),
    Bot(bot::Args),
    Watch(watch::Args),
    Types(types::Args),
    Sim(sim::Args),
    Discover(discover::Args),
    Account(account::Args),
    Completions(completions::Args),
}

fn main() -> ExitCode {
    let out = output::Output::stdout();
    conclude(run(Command::parse(), &out), &out)
}

fn run(command: Command, out: &output::Output) -> anyhow::Result<()> {
    match command {
        Command::Play(_) | Command::Serve(_) | Command::Bot(_) => out.spool()?,
        // The exit status is their verdict, which `head` must not cut short.
        Command::Demo(_) | Command::Sim(_) => out.outlive_reader(),
        _ => {}
    }
    match command {
        Command::Play(args) => args.run(out),
        Command::Demo(args) => args.run(out),
        Command::Inspect(args) => args.run(out),
        Command::Decode(args) => args.run(out),
        Command::Encode(args) => args.run(out),
        Command::Delta(args) => args.run(out),
        Command::Serve(args) => args.run(out),
        Command::Bot(args) => args.run(out),
        Command::Watch(args) => args.run(out),
        Command::Types(args) => args.run(out),
        Command::Sim(args) => args.run(out),
        Command::Discover(args) => args.run(out),
        Command::Account(args) => args.run(out),
        Command::Completions(args) => args.run(out),
    }
}

/// Writes what is still buffered, reports a failure, and gives the exit status: 0 on success, 1
/// when the input or the run failed, and 2 for a wrong call.
fn conclude(result: anyhow::Result<()>, out: &output::Output) -> ExitCode {
    let status = match result.and(out.finish()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if output::is_reader_gone(&error) => ExitCode::SUCCESS,
        Err(error) => {
            out.remark(format_args!("error: {error:#}"));
            ExitCode::from(if error.is::<exit::Usage>() { 2 } else { 1 })
        }
    };
    log::drain();
    status
}
