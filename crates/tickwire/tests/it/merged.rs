//! Recordings that were joined, or saved again, and so have lost their comments.

use serde_json::Value;

use crate::packets::*;
use crate::run::{testdata, tickwire};

const LITTLE: Order = Order(false);
const PROTOCOLS: [(&str, u16); 5] =
    [("arena", 7420), ("bnet", 8090), ("ronin", 7430), ("rtype", 8080), ("scene", 7440)];
const HELLO_OF_ANOTHER_GAME: [u8; 10] = [1, 1, 9, 9, 9, 9, 9, 9, 9, 9];

fn recording(protocol: &str) -> Vec<u8> {
    testdata(&format!("formats/recording-1-{protocol}.pcapng"))
}

/// The packets of a recording.
fn packets_of(protocol: &str) -> Vec<Vec<u8>> {
    let file = recording(protocol);
    let word = |at: usize| u32::from_be_bytes(file[at..at + 4].try_into().unwrap()) as usize;
    let blocks =
        std::iter::successors(Some(0), |&at| Some(at + word(at + 4)).filter(|&it| it < file.len()));
    blocks.filter(|&at| word(at) == 6).map(|at| file[at + 28..][..word(at + 20)].to_vec()).collect()
}

/// As mergecap writes it: one interface, and the comment of the first file only.
fn merge(first_comment: &str, packets: &[Vec<u8>]) -> Vec<u8> {
    let comment = format!("{first_comment} \nFile created by merging: \nFile1: a \nFile2: b \n");
    let mut file = [LITTLE.section(&comment), LITTLE.interface(RAW, 6, 0)].concat();
    file.extend(packets.iter().zip(0..).flat_map(|(packet, time)| LITTLE.packet(0, time, packet)));
    file
}

fn label(protocol: &str, port: u16) -> String {
    format!("tickwire/1 protocol={protocol} port={port}")
}

/// Each line's protocol and message.
fn read(flags: &str, file: impl AsRef<[u8]>) -> Vec<[Value; 2]> {
    let lines = tickwire(&format!("inspect --json {flags}"), file).clean().json();
    lines.iter().map(|line| [line["protocol"].clone(), line["message"].clone()]).collect()
}

fn move_port(mut packets: Vec<Vec<u8>>, from: u16, to: u16) -> Vec<Vec<u8>> {
    for port in packets.iter_mut().flat_map(|packet| packet[20..24].chunks_mut(2)) {
        if port == from.to_be_bytes() {
            port.copy_from_slice(&to.to_be_bytes());
        }
    }
    packets
}

#[test]
fn merged_recordings_give_every_message_of_each() {
    for (first, port) in &PROTOCOLS[..4] {
        let others = PROTOCOLS.iter().filter(|(other, _)| other != first);
        let mut packets = packets_of(first);
        let mut expected = read("", recording(first));
        for (other, other_port) in others {
            packets.extend(move_port(packets_of(other), *other_port, other_port + 1));
            expected.extend(read("", recording(other)));
        }
        let file = merge(&label(first, *port), &packets);
        assert!(read("", &file) == expected, "{first} first");
        assert!(read("--protocol scene", &file) == read("", recording("scene")), "{first} first");
    }
}

#[test]
fn merged_recordings_may_share_a_port() {
    let (mut packets, mut expected) = (Vec::new(), Vec::new());
    for (protocol, port) in PROTOCOLS {
        let mut own = move_port(packets_of(protocol), port, 9000);
        // Each has its own clients.
        for address in own.iter_mut().flat_map(|packet| packet[12..20].chunks_mut(4)) {
            address[1] = port as u8;
        }
        packets.extend(own);
        expected.extend(read("", recording(protocol)));
    }
    assert!(read("", merge(&label("arena", 9000), &packets)) == expected);
}

#[test]
fn a_capture_merged_behind_a_recording_keeps_its_default_port() {
    let (bytes, message) = input(1);
    let mut file = merge(&label("arena", 7420), &packets_of("arena"));
    file.extend(
        [LITTLE.interface(ETHERNET, 6, 0), LITTLE.packet(1, 0, &ethernet(&UP.udp(&bytes)))]
            .concat(),
    );
    assert_eq!(read("", file).last().unwrap()[1], message);
}

#[test]
fn recordings_joined_with_cat_give_every_message_of_each() {
    let opening = [handshake(1), vec![UP.tcp(ACK, 1, 1, &chat("hi").0)]].concat();
    let unfinished = merge(&label("bnet", 8090), &opening);
    assert_eq!(read("", unfinished.repeat(2)).len(), 2);
}

#[test]
fn a_recording_saved_as_plain_pcap_reads_the_same() {
    for (protocol, port) in PROTOCOLS {
        let (file, expected) = (pcap(&packets_of(protocol)), read("", recording(protocol)));
        assert!(read("", &file) == expected, "{protocol}");
        assert!(read(&format!("--port {port}"), &file) == expected, "{protocol}");
    }
}

#[test]
fn a_scene_whose_schema_is_lost_says_so() {
    let packets = [handshake(1), vec![UP.tcp(ACK, 1, 1, &frame(&HELLO_OF_ANOTHER_GAME))]].concat();
    let other_game = format!("{} schema=scene(kinds(),messages())", label("scene", 8090));
    for file in [pcap(&packets), merge(&other_game, &packets)] {
        let run = tickwire("inspect --json", file);
        run.fails(0, "comment held the schema");
        assert_eq!(run.messages()[0]["type"], "HELLO");
    }
}

#[test]
fn a_merged_recording_that_lacks_its_start_is_not_passed_over_in_silence() {
    let packets = [packets_of("arena"), packets_of("scene").split_off(30)].concat();
    tickwire("inspect", merge(&label("arena", 7420), &packets))
        .fails(0, "give --protocol and --port");
}

#[test]
fn advice_names_the_port_on_which_a_game_was_seen() {
    let noise = move_port(vec![UP.udp(b"noise"); 300], 8080, 53);
    let game = move_port(packets_of("rtype"), 8080, 9000);
    let capture = |packets: &[Vec<u8>]| {
        let frames: Vec<_> = packets.iter().map(|packet| ethernet(packet)).collect();
        Pcap { link_type: ETHERNET, ..Pcap::default() }.file(&frames)
    };
    let (file, advice) = (capture(&[noise, game.clone()].concat()), "--protocol rtype --port 9000");
    tickwire("inspect", &file).fails(1, advice);
    assert!(read(advice, &file) == read("", recording("rtype")));
    tickwire("inspect", capture(&[game, packets_of("bnet")].concat())).fails(0, advice);
}

#[test]
fn a_capture_of_quic_is_named_as_one() {
    let initial = [&[0xc3, 0, 0, 0, 1][..], &[0; 1_195]].concat();
    let file = pcap(&move_port(vec![UP.udp(&initial)], 8080, 7440));
    for (flags, status) in [("", 1), ("--protocol scene", 1), ("--port 7440", 0)] {
        tickwire(&format!("inspect {flags}"), &file).fails(status, "serve --record");
    }
}
