//! Whether `bot` tells a game from a server that only lets players in.

use std::thread;

use crate::run::{Run, tickwire};
use crate::server::Server;

fn bot(server: &Server, flags: &str) -> Run {
    let (address, trust) = (server.said("listening"), server.trust());
    tickwire(&format!("bot arena {address} {trust} {flags} --json"), "")
}

#[test]
fn a_long_run_in_which_nobody_played_fails() {
    // The match never starts, so this server only welcomes and pongs.
    let server = Server::start(".".as_ref(), "arena --min-players 5");
    let short = bot(&server, "--seconds 0.1").clean();
    assert_eq!(short.json()[0]["played"], 0);

    let long = bot(&server, "--seconds 10");
    long.fails(1, "none saw the game being played");
    let report = &long.json()[0];
    assert_eq!([&report["connected"], &report["played"], &report["failed"]], [1, 0, 0]);
}

#[test]
fn two_runs_share_one_arena() {
    let server = Server::start(".".as_ref(), "arena --min-players 4 --countdown 0");
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                let run = bot(&server, "--clients 2 --seconds 10").clean();
                assert_eq!(run.json()[0]["played"], 2);
            });
        }
    });
}
