//! The most memory that `inspect` and `decode` take, on the largest messages.

#![cfg(target_os = "linux")]

use std::io::Write;
use std::process::{Command, Stdio};

use crate::packets::*;
use crate::run::tickwire;

const MIB: usize = 1 << 20;

/// Checks the command's peak after `input`. `filler` is more than its buffers hold, so that it has
/// dealt with the input when the last byte is written.
#[track_caller]
fn stays_small(args: &str, input: &[u8], filler: &[u8]) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tickwire"));
    command.args(args.split(' ')).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(input).unwrap();
    stdin.write_all(filler).unwrap();
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    drop(stdin);
    child.wait().unwrap();
    let kibibytes = |key| -> usize {
        let value = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        value.trim_end_matches("kB").trim().parse().unwrap()
    };
    // A test build's code is far larger than a release's, which takes about 10 of the 64 MiB.
    let data = kibibytes("VmHWM:") - kibibytes("RssFile:");
    assert!(data < 54 << 10, "{args} took {data} KiB");
}

/// A connection on which the server sends these messages.
fn capture(messages: &[Vec<u8>]) -> Vec<u8> {
    let stream: Vec<u8> = messages.iter().flat_map(|message| frame(message)).collect();
    let segments =
        (1..).step_by(60_000).zip(stream.chunks(60_000)).map(|(seq, it)| DOWN.tcp(ACK, seq, 1, it));
    pcap(&handshake(1).into_iter().chain(segments).collect::<Vec<_>>())
}

#[track_caller]
fn inspect_stays_small(protocol: &str, views: &[&str], messages: &[Vec<u8>]) {
    let (file, filler) = (capture(messages), pcap(&vec![DOWN.ipv4(1, 0, &[0; 60_000]); 10]));
    for view in views {
        stays_small(
            &format!("inspect --protocol {protocol} --port 8090 {view}"),
            &file,
            &filler[24..],
        );
    }
}

/// An envelope of nearly 1 MiB, whose case is all empty items of one list.
fn crowded(case: usize, list: usize) -> Vec<u8> {
    field(case, &field(list, &[]).repeat(MIB / 2 - 8))
}

fn arena_welcome() -> Vec<u8> {
    hex::decode(
        tickwire("encode arena", r#"{"type":"ASSIGN_CLIENT_ID","client_id":1,"entity_id":1}"#)
            .stdout
            .trim(),
    )
    .unwrap()
}

fn arena_keyframe(tick: u32, length: usize) -> Vec<u8> {
    [&[2], &tick.to_le_bytes()[..], &vec![7; length]].concat()
}

#[test]
fn a_frame_of_countless_empty_messages_takes_little() {
    let (state_batch, master, player_list) = (crowded(3, 2), crowded(402, 3), crowded(21, 1));
    inspect_stays_small("bnet", &["--json", "--show-secrets"], &[state_batch]);
    inspect_stays_small("bnet", &["--summary"], &[field(102, &[]), master]);
    inspect_stays_small("ronin", &["--summary --plot /dev/null"], &[player_list]);
}

#[test]
fn arenas_largest_packets_take_little() {
    let keyframes = (1..=3).map(|tick| arena_keyframe(tick, 16 * MIB));
    let messages: Vec<_> = [arena_welcome()].into_iter().chain(keyframes).collect();
    inspect_stays_small("arena", &["--summary", "--mermaid"], &messages);

    let lobby = tickwire(
        "encode arena",
        r#"{"type":"LOBBY_STATE","players":[{"client_id":1,"flags":0,"name":""}]}"#,
    );
    let lobby = hex::decode(lobby.stdout.trim()).unwrap();
    let lobby = [&lobby[..1], &300_000u32.to_le_bytes(), &lobby[5..].repeat(300_000)].concat();
    inspect_stays_small("arena", &["--mermaid"], &[lobby]);
}

#[test]
fn a_snapshot_too_large_to_rebuild_is_still_counted() {
    let size = 3 * MIB as u32;
    let delta = [&[8][..], &[2, 1, size].map(u32::to_le_bytes).concat()].concat();
    let file = capture(&[arena_welcome(), arena_keyframe(1, 3 * MIB), delta]);
    let summary =
        &tickwire("inspect --protocol arena --port 8090 --summary --json", file).clean().json()[0];
    assert_eq!(["snapshots", "last_tick", "refused_packets"].map(|key| &summary[key]), [2, 2, 0]);
}

#[test]
fn a_line_past_the_largest_message_is_refused_and_the_rest_go_on() {
    let line = |length: usize| hex::encode(field(122, &field(1, &vec![b'a'; length - 9])));
    let run = tickwire("decode bnet", format!("{}\n{}\n", line(MIB + 1), line(MIB)));
    run.fails(1, "line 1: a message is at most 1048576 bytes");
    assert!(run.json()[1]["chat_cmsg"].is_object());

    let huge = format!("1a8080a007{}\n", "1200".repeat(29 * MIB / 4));
    stays_small("decode bnet", huge.as_bytes(), &vec![b'\n'; MIB / 4]);
    let updates = format!(r#"{{"state_batch":{{"updates":[{}{{}}]}}}}"#, "{},".repeat(MIB / 2));
    tickwire("encode bnet", updates).fails(1, "state_batch.updates: a message is at most");
}
