//! What can stand between a file and the packets in it: links, tunnels, snap lengths and archives.

use crate::packets::*;
use crate::run::tickwire;

fn on_ethernet(ether_type: u16, rest: &[u8]) -> Vec<u8> {
    [&[2; 12][..], &ether_type.to_be_bytes(), rest].concat()
}

fn in_ip(protocol: u8, payload: &[u8]) -> Vec<u8> {
    ethernet(&DOWN.ipv4(protocol, 0, payload))
}

fn to_port(port: u16, payload: &[u8]) -> Vec<u8> {
    let mut udp = UP.bare_udp(payload);
    udp[2..4].copy_from_slice(&port.to_be_bytes());
    udp
}

fn vxlan(port: u16, frame: &[u8]) -> Vec<u8> {
    to_port(port, &[&[8, 0, 0, 0, 0, 0, 42, 0], frame].concat())
}

fn capture(link_type: u16, frames: &[Vec<u8>]) -> Vec<u8> {
    Pcap { link_type, ..Pcap::default() }.file(frames)
}

/// Each wrapping's name, its link type, and a frame that holds `ip`.
fn wrapped(ip: &[u8]) -> Vec<(&'static str, u16, Vec<u8>)> {
    let behind = |header: &[u8]| [header, ip].concat();
    let pppoe = behind(&[0x11, 0, 0, 1, 0, ip.len() as u8 + 2, 0, 0x21]);
    let mut pktap = [108, 1, 1].map(u32::to_le_bytes).concat();
    pktap.resize(108, 0);
    pktap.extend(ethernet(ip));
    let geneve = [&[1, 0, 0x65, 0x58, 0, 0, 42, 0, 1, 1, 1, 0][..], &ethernet(ip)].concat();
    vec![
        ("PPPoE", ETHERNET, on_ethernet(0x8864, &pppoe)),
        (
            "PPPoE in a VLAN",
            ETHERNET,
            on_ethernet(0x8100, &[&[0, 7, 0x88, 0x64], &pppoe[..]].concat()),
        ),
        ("bare PPPoE", 51, pppoe),
        ("PPP", 9, behind(&[0xff, 3, 0, 0x21])),
        ("MPLS", ETHERNET, on_ethernet(0x8847, &behind(&[0, 1, 0x40, 64, 0, 1, 0x01, 64]))),
        ("PKTAP", 258, pktap.clone()),
        ("PKTAP, as macOS numbers it", 149, pktap),
        ("VXLAN", ETHERNET, in_ip(17, &vxlan(4789, &ethernet(ip)))),
        ("VXLAN on any port", ETHERNET, in_ip(17, &vxlan(5555, &ethernet(ip)))),
        (
            "VXLAN in VXLAN",
            ETHERNET,
            in_ip(17, &vxlan(8472, &in_ip(17, &vxlan(4789, &ethernet(ip))))),
        ),
        ("Geneve", ETHERNET, in_ip(17, &to_port(6081, &geneve))),
        ("GRE with a key", ETHERNET, in_ip(47, &behind(&[0x20, 0, 8, 0, 0, 0, 0, 9]))),
        ("IP in IP", ETHERNET, in_ip(4, ip)),
    ]
}

#[test]
fn wrapped_packets_give_the_same_lines() {
    let packets =
        [handshake(1), vec![UP.tcp(ACK, 1, 1, &chat("hi").0), UP.udp(&input(1).0)]].concat();
    let expected = tickwire("inspect --json", pcap(&packets)).clean().json();
    assert_eq!(expected.len(), 2);
    for (index, (name, link_type, _)) in wrapped(&[]).into_iter().enumerate() {
        let frames: Vec<_> = packets.iter().map(|ip| wrapped(ip).remove(index).2).collect();
        assert_eq!(
            tickwire("inspect --json", capture(link_type, &frames)).clean().json(),
            expected,
            "{name}"
        );
    }
}

#[test]
fn a_tunnels_own_fragments_are_joined() {
    let (bytes, message) = input(1);
    let outer = vxlan(4789, &ethernet(&UP.udp(&bytes)));
    let fragments = [DOWN.ipv4(17, 0x2000, &outer[..32]), DOWN.ipv4(17, 4, &outer[32..])];
    assert_eq!(tickwire("inspect --json", pcap(&fragments)).clean().messages(), [message]);
}

#[test]
fn a_wrapping_that_is_not_read_is_named() {
    let wireguard = [&[4, 0, 0, 0][..], &[0xaa; 60]].concat();
    for (name, frame) in [
        ("IPsec", in_ip(50, &[0xaa; 64])),
        ("WireGuard", in_ip(17, &to_port(51000, &wireguard))),
        ("L2TP", in_ip(17, &to_port(1701, &[0; 64]))),
        ("MACsec", on_ethernet(0x88e5, &[0xaa; 64])),
    ] {
        let frames = [frame, ethernet(&UP.udp(&input(1).0))];
        tickwire("inspect", capture(ETHERNET, &frames[..1])).fails(1, name);
        tickwire("inspect", capture(ETHERNET, &frames)).fails(0, name);
    }
    let others = [on_ethernet(0x0806, &[0; 28]), on_ethernet(0x1234, &[]), in_ip(1, &[0; 8])];
    tickwire("inspect", capture(ETHERNET, &others))
        .fails(1, "ARP (1 packet), EtherType 0x1234 (1 packet), ICMP");
}

#[test]
fn a_snap_length_that_cuts_the_headers_is_named() {
    let udp = UP.udp(&input(1).0);
    let frames = [
        ethernet(&udp),
        ethernet(&UP.tcp(ACK, 1, 1, b"data")),
        in_ip(17, &vxlan(4789, &ethernet(&udp))),
    ];
    for snap_length in [10, 20, 40] {
        let file = Pcap { link_type: ETHERNET, snap_length, ..Pcap::default() }.file(&frames);
        tickwire("inspect", file).fails(1, "3 packets passed over: the snap length");
    }
    let file = Pcap { link_type: ETHERNET, snap_length: 50, ..Pcap::default() }.file(&frames);
    tickwire("inspect", file).fails(0, "2 packets passed over: the snap length");
}

#[test]
fn old_packet_blocks_read_as_their_successors() {
    let packet = UP.udp(&input(1).0);
    for order in [Order(false), Order(true)] {
        let head = [order.section(""), order.interface(ETHERNET, 6, 0), order.interface(RAW, 3, 0)]
            .concat();
        let new = [order.packet(1, 5, &packet), order.packet(1, 1 << 32, &packet)].concat();
        let old = [order.old_packet(1, 5, &packet), order.old_packet(1, 1 << 32, &packet)].concat();
        let [new, old] = [new, old]
            .map(|it| tickwire("inspect --json", [&head[..], &it].concat()).clean().json());
        assert_eq!((old.len(), old), (2, new));
    }
}

#[test]
fn a_packed_file_is_named_with_the_command_that_unpacks_it() {
    let tar = [&b"a.pcap"[..], &[0; 251], b"ustar"].concat();
    for (head, command) in [
        (&b"\x04\x22\x4d\x18"[..], "lz4 -dc"),
        (b"\xfd7zXZ\0", "xz -dc"),
        (b"BZh91AY&SY", "bzip2 -dc"),
        (b"PK\x03\x04", "unzip -p"),
        (&tar, "tar -xOf"),
    ] {
        for args in ["inspect", "inspect --raw"] {
            tickwire(args, head).fails(1, command);
        }
    }
}

#[test]
fn only_a_stream_of_frames_is_advised_to_be_read_as_one() {
    for (file, advice) in [
        (&b"0000   05 08 00 01"[..], "tickwire decode"),
        (b"snoop\0\0\0", "editcap"),
        (b"\xff\xfe\xd4\0\xc3\0", "PowerShell"),
        (b"Some notes", "not a pcap"),
    ] {
        let run = tickwire("inspect", file);
        run.fails(1, advice);
        assert!(!run.stderr.contains("--raw"), "{run:?}");
    }
}
