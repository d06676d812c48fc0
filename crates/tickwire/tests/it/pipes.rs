//! Live input, and a reader that goes away.

use std::io::{BufRead, BufReader, Write};
use std::sync::mpsc;
use std::time::Duration;

use crate::packets::{UP, input, pcap};
use crate::run::{spawn, testdata};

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
