//! Live input, and a reader that goes away.

use std::io::{BufRead, BufReader, Seek, Write};
use std::path::Path;
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use crate::packets::{UP, input, pcap};
use crate::run::{Run, spawn, testdata, tickwire};

#[test]
fn output_appears_while_the_input_is_still_open() {
    let capture = pcap(&[UP.udp(&input(1).0)]);
    for (args, bytes, expected) in [
        ("inspect", &capture[..], "INPUT"),
        ("inspect --raw", &[0, 0, 0, 3, 0xc2, 7, 0], "ping"),
        ("decode bnet", b"c20700\n", "ping"),
    ] {
        let mut child = spawn(".".as_ref(), args);
        let mut stdin = child.stdin.take().unwrap();
        bytes.chunks(1).for_each(|byte| stdin.write_all(byte).unwrap());
        let (send, receive) = mpsc::channel();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || send.send(stdout.lines().next()));
        let line = receive.recv_timeout(Duration::from_secs(60));
        drop(stdin);
        assert!(child.wait().unwrap().success());
        assert!(line.unwrap().unwrap().unwrap().contains(expected), "{args}");
    }
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let capture = testdata("rtype/one-player.pcap");
    for (args, bytes) in [
        ("inspect", &capture[..]),
        ("inspect --json", &capture),
        ("inspect --summary", &capture),
        ("decode bnet", b"c20700\n"),
    ] {
        let mut child = spawn(".".as_ref(), args);
        drop(child.stdout.take());
        child.stdin.take().unwrap().write_all(bytes).ok();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{args}: {output:?}");
    }
}

/// Runs it in `folder`, with a standard output whose reader has already left.
fn unread(folder: &Path, args: &str, input: &[u8]) -> Run {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input).and_then(|()| stdin.rewind()).unwrap();
    let (_, stdout) = std::io::pipe().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_tickwire"));
    command.args(args.split_whitespace()).current_dir(folder);
    let output = command.stdin(stdin).stdout(stdout).output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    Run { status: output.status.code().unwrap(), stdout: String::new(), stderr }
}

#[test]
fn a_failure_stays_one_when_the_reader_leaves() {
    let here = Path::new(".");
    unread(here, "sim rtype --loss 1 --seeds 0..2000000", b"").fails(1, "seeds failed");
    unread(here, "sim rtype --seconds 6 --seeds 0..3", b"").clean();
    unread(here, "decode bnet", b"zz\nc20700\n").fails(1, "line 1");
    unread(here, "encode bnet", b"zz\n").fails(1, "line 1");
}

#[test]
fn a_chart_is_whole_although_the_reader_of_the_lines_left() {
    let folder = tempfile::tempdir().unwrap();
    let capture = testdata("bnet/session.pcap");
    unread(folder.path(), "inspect --json --plot a.svg", &capture).fails(0, "wrote a.svg");
    let whole = tickwire("inspect --plot -", &capture).stdout;
    assert!(std::fs::read_to_string(folder.path().join("a.svg")).unwrap() == whole);
}

#[cfg(unix)]
#[test]
fn a_recording_whose_reader_left_is_a_failure() {
    use std::io::Read;
    let folder = tempfile::tempdir().unwrap();
    let fifo = folder.path().join("fifo");
    crate::run::make_fifo(&fifo);
    let read_a_little = || std::fs::File::open(&fifo).unwrap().read_exact(&mut [0; 4]).unwrap();

    std::thread::scope(|scope| {
        scope.spawn(read_a_little);
        crate::run::tickwire_in(folder.path(), "sim rtype --pcap fifo", "").fails(1, "pipe");
    });
    let server = std::thread::scope(|scope| {
        scope.spawn(read_a_little);
        crate::server::Server::start(folder.path(), "rtype --record fifo")
    });
    let bot = format!("bot rtype {} --seconds 0.3", server.said("listening"));
    tickwire(&bot, "").clean();
    server.stop("TERM").fails(1, "the recording is incomplete");
}
