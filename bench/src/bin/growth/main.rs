//! Counts what each server machine spends on one input or timer, with 100 peers and with 10,000.
//!
//! A count is of instructions, by callgrind: the input, the drain after it, and `poll_timeout`.
//! What goes to all is counted for each byte sent. It fails if any count more than doubles.

mod arena;
mod bnet;
mod callgrind;
mod host;
mod ronin;
mod rtype;
mod scene;
mod script;

use std::process::ExitCode;

use clap::{Parser, ValueEnum};

use crate::script::Subject;

const FEW: u64 = 100;
const MANY: u64 = 10_000;
const MAX_GROWTH: f64 = 2.0;

/// Counts the instructions of one input or timer, with 100 peers and with 10,000. It needs valgrind.
#[derive(Parser)]
struct Args {
    /// Only these servers
    servers: Vec<Server>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Server {
    Bnet,
    Rtype,
    Arena,
    Ronin,
    Scene,
}

fn main() -> ExitCode {
    let Args { servers } = Args::parse();
    if !callgrind::is_running() {
        return callgrind::run_again_inside();
    }
    println!("{:6} {:40} {FEW:>9} {MANY:>9} {:>6}", "server", "instructions for", "growth");
    let servers = if servers.is_empty() { Server::value_variants() } else { &servers };
    let misses = servers.iter().map(|server| match server {
        Server::Bnet => report::<bnet_session::Zone>("bnet"),
        Server::Rtype => report::<rtype_session::Server>("rtype"),
        Server::Arena => report::<arena_session::Server>("arena"),
        Server::Ronin => report::<ronin_session::Server>("ronin"),
        Server::Scene => report::<scene_sync::Server>("scene"),
    });
    match misses.sum::<usize>() {
        0 => ExitCode::SUCCESS,
        misses => {
            eprintln!("{misses} grew more than {MAX_GROWTH} times");
            ExitCode::FAILURE
        }
    }
}

/// Prints a server's rows, and gives how many of them miss.
fn report<S: Subject>(server: &str) -> usize {
    let mut misses = 0;
    for (few, many) in script::run::<S>(FEW).into_iter().zip(script::run::<S>(MANY)) {
        assert_eq!(few.outputs, many.outputs, "{server}, {}: the work differs", few.name);
        let growth = many.instructions / few.instructions;
        let (name, verdict) = (few.name, if growth <= MAX_GROWTH { "" } else { "  too much" });
        let (few, many) = (few.instructions, many.instructions);
        println!("{server:6} {name:40} {few:9.1} {many:9.1} {growth:6.2}{verdict}");
        misses += usize::from(!verdict.is_empty());
    }
    misses
}
