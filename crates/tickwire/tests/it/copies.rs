//! Captures that see one packet at several interfaces.

use crate::packets::*;
use crate::run::tickwire;

const LITTLE: Order = Order(false);
// A cooked header's directions.
const IN: u8 = 0;
const PASSING: u8 = 3;
const OUT: u8 = 4;

fn ether_type(ip: &[u8]) -> [u8; 2] {
    if ip[0] >> 4 == 4 { [8, 0] } else { [0x86, 0xdd] }
}

fn cooked_v1(direction: u8, ip: &[u8]) -> Vec<u8> {
    [&[0, direction, 0, 1, 0, 6][..], &[2; 8], &ether_type(ip), ip].concat()
}

fn cooked_v2(interface: u8, direction: u8, ip: &[u8]) -> Vec<u8> {
    [&ether_type(ip)[..], &[0, 0, 0, 0, 0, interface, 0, 1, direction, 6], &[2; 8], ip].concat()
}

fn ipv4(way: Way, seq: u8, id: u8) -> Vec<u8> {
    let mut packet = way.udp(&input(seq).0);
    packet[5] = id;
    packet
}

fn ipv6(way: Way, seq: u8) -> Vec<u8> {
    way.ipv6(17, &way.bare_udp(&input(seq).0))
}

fn seqs(file: Vec<u8>) -> Vec<u64> {
    let messages = tickwire("inspect --json", file).clean().messages();
    messages.iter().map(|message| message["seq"].as_u64().unwrap()).collect()
}

/// All at one instant, so that time cannot tell a copy from a repeat.
fn at_once(link_type: u16, frames: &[Vec<u8>]) -> Vec<u8> {
    Pcap { link_type, millis_apart: 0, ..Pcap::default() }.file(frames)
}

#[test]
fn a_datagram_shows_once_however_many_interfaces_it_passes() {
    for [first, second] in [[1, 2].map(|seq| ipv4(UP, seq, 7)), [1, 2].map(|seq| ipv6(UP, seq))] {
        // The first is sent three times, and the bridge lags behind the veth.
        let sightings = [
            (5, &first),
            (5, &first),
            (6, &first),
            (5, &second),
            (6, &first),
            (6, &second),
            (5, &first),
            (6, &first),
        ];
        let frames = sightings.map(|(interface, ip)| cooked_v2(interface, OUT, ip));
        assert_eq!(seqs(at_once(276, &frames)), [1, 1, 2, 1]);

        let mut file = [LITTLE.section(""), LITTLE.interface(RAW, 6, 0).repeat(2)].concat();
        file.extend(sightings.iter().flat_map(|&(at, ip)| LITTLE.packet(u32::from(at - 5), 0, ip)));
        assert_eq!(seqs(file), [1, 1, 2, 1]);
    }
}

#[test]
fn a_header_that_names_no_interface_still_tells_copies_from_repeats() {
    let by_id = [ipv4(UP, 1, 1), ipv4(UP, 1, 2), ipv4(DOWN, 2, 3), ipv4(DOWN, 2, 4)];
    let without_id = [ipv6(UP, 1), ipv6(UP, 1), ipv6(DOWN, 2), ipv6(DOWN, 2)];
    // A bridge may or may not have the address of its port. With no bridge, nothing is a copy.
    for arrival in [&[PASSING, IN][..], &[IN, IN], &[IN]] {
        for packets in [&by_id, &without_id] {
            let mut file = [LITTLE.section(""), LITTLE.interface(113, 6, 0)].concat();
            for (ip, micros) in packets.iter().zip([0, 10, 20, 30]) {
                for (&direction, hop) in arrival.iter().zip(0..) {
                    let (direction, micros) =
                        if micros < 20 { (direction, micros) } else { (OUT, micros + hop) };
                    file.extend(LITTLE.packet(0, micros, &cooked_v1(direction, ip)));
                }
            }
            assert_eq!(seqs(file), [1, 1, 2, 2], "{arrival:?}");
        }
    }
}

#[test]
fn a_datagram_that_the_network_repeats_shows_each_time() {
    let packet = ipv4(UP, 1, 7);
    assert_eq!(seqs(at_once(RAW, &vec![packet.clone(); 2])), [1, 1]);
    assert_eq!(seqs(at_once(276, &vec![cooked_v2(2, IN, &packet); 2])), [1, 1]);
    let later = Pcap { link_type: 113, millis_apart: 2, ..Pcap::default() };
    assert_eq!(seqs(later.file(&vec![cooked_v1(IN, &packet); 2])), [1, 1]);
}
