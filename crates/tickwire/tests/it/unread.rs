//! Games whose output nobody reads, and whose terminal goes away.

use std::fs::File;
use std::io::{BufRead, BufReader, PipeWriter, Read, Write, pipe};
use std::os::fd::OwnedFd;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::run::{make_fifo, tickwire};
use crate::server::{Server, total};
use crate::signals;

/// A child that does not outlive a failed test.
struct Running(Child);

impl Running {
    fn start(args: &str, stdout: impl Into<Stdio>, stderr: impl Into<Stdio>) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tickwire"));
        command.args(args.split_whitespace()).envs([("RUST_LOG", "info"), ("TERM", "xterm")]);
        Self(command.stdout(stdout).stderr(stderr).spawn().unwrap())
    }

    /// The deadline only turns a hang into a failure.
    fn status(mut self) -> Option<i32> {
        let start = Instant::now();
        while self.0.try_wait().unwrap().is_none() {
            assert!(start.elapsed() < Duration::from_secs(60), "it does not end");
            std::thread::sleep(Duration::from_millis(10));
        }
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// After this, any write to the pipe blocks.
fn fill(mut pipe: &PipeWriter) {
    rustix::io::ioctl_fionbio(pipe, true).unwrap();
    while pipe.write(b"\n").is_ok() {}
    rustix::io::ioctl_fionbio(pipe, false).unwrap();
}

fn listening_address(stdout: impl Read) -> String {
    let line = BufReader::new(stdout).lines().next().unwrap().unwrap();
    line.trim().strip_prefix("listening on ").unwrap().into()
}

fn play_rtype(address: &str) {
    tickwire(&format!("bot rtype {address} --clients 2 --seconds 0.3"), "").clean();
}

#[test]
fn a_server_whose_log_is_not_read_plays_on_and_counts_the_lost_lines() {
    let (_reader, log) = pipe().unwrap();
    fill(&log);
    let server = Server::start_with(".".as_ref(), "rtype", |command| {
        command.env("RUST_LOG", "info").stderr(log);
    });
    play_rtype(server.said("listening"));
    let stopped = server.stop("TERM");
    // Each player came and went.
    assert_eq!((stopped.status, total(&stopped, "log_lines_lost")), (0, 4));
}

#[test]
fn a_server_that_cannot_even_print_its_totals_still_stops_and_fails() {
    let (reader, both) = pipe().unwrap();
    let [stdout, stderr] = [(); 2].map(|()| both.try_clone().unwrap());
    let mut server = Running::start("serve rtype --listen 127.0.0.1:0", stdout, stderr);
    let address = listening_address(&reader);
    fill(&both);
    play_rtype(&address);
    signals::send(&mut server.0, "TERM");
    assert_eq!(server.status(), Some(1));
}

#[test]
fn a_server_whose_recording_is_not_read_plays_on_and_says_what_was_lost() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fifo");
    make_fifo(&path);
    let both_ends = File::options().read(true).write(true).open(path).unwrap();
    let fifo = PipeWriter::from(OwnedFd::from(both_ends));
    let server = Server::start(folder.path(), "rtype --record fifo");
    fill(&fifo);
    play_rtype(server.said("listening"));
    let stopped = server.stop("TERM");
    stopped.fails(1, "the recording is incomplete");
    stopped.fails(1, "lacks at least the last");
    assert_eq!(total(&stopped, "joined"), 2);
}

#[tokio::test]
async fn a_match_goes_on_when_its_diagnostics_cannot_be_written() {
    let folder = tempfile::tempdir().unwrap();
    make_fifo(&folder.path().join("physics.csv"));
    let server = Server::start(folder.path(), "arena --countdown 0 --diagnostics .");
    let played = crate::arena_live::record_a_little(&server);
    tokio::time::timeout(Duration::from_secs(60), played).await.unwrap();
    server.stop("TERM").fails(1, "rows of the diagnostics in . were lost");
}

#[test]
fn a_hangup_stops_a_server_in_good_order_unless_it_was_ignored_at_the_start() {
    // The tests themselves may be running under `nohup`, and a child inherits that.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let _context = runtime.enter();
    drop(tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup()).unwrap());

    let stopped = Server::start(".".as_ref(), "rtype").stop("HUP");
    assert_eq!((stopped.status, total(&stopped, "joined")), (0, 0));

    let mut nohup = Command::new("nohup");
    nohup.args([env!("CARGO_BIN_EXE_tickwire"), "serve", "rtype", "--listen", "127.0.0.1:0"]);
    nohup.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = Running(nohup.spawn().unwrap());
    let address = listening_address(server.0.stdout.as_mut().unwrap());
    signals::send(&mut server.0, "HUP");
    play_rtype(&address);
    assert!(server.0.try_wait().unwrap().is_none());
}

#[cfg(target_os = "linux")]
mod terminal {
    use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
    use rustix::termios::{Action, tcflow};

    use super::*;

    /// The window's end, and the program's.
    fn open() -> (File, OwnedFd) {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let window = openpt(flags).unwrap();
        unlockpt(&window).unwrap();
        let terminal = ioctl_tiocgptpeer(&window, flags).unwrap();
        (window.into(), terminal)
    }

    #[test]
    fn bots_play_while_their_progress_bar_is_paused() {
        let server = Server::start(".".as_ref(), "rtype");
        let (_window, terminal) = open();
        tcflow(&terminal, Action::OOff).unwrap();
        let args = format!("bot rtype {} --seconds 0.5", server.said("listening"));
        assert_eq!(Running::start(&args, Stdio::null(), terminal).status(), Some(0));
    }

    #[test]
    fn totals_for_a_terminal_that_has_closed_are_no_failure() {
        let (window, terminal) = open();
        let mut server =
            Running::start("serve rtype --listen 127.0.0.1:0", terminal, Stdio::null());
        listening_address(window);
        signals::send(&mut server.0, "TERM");
        assert_eq!(server.status(), Some(0));
    }
}
