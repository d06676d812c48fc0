//! Capture formats, link types and IP.

use serde_json::{Value, json};

use crate::packets::*;
use crate::run::{tickwire, tickwire_in};

const LITTLE: Order = Order(false);
const BIG: Order = Order(true);

fn inputs(count: u8) -> (Vec<Vec<u8>>, Vec<Value>) {
    (1..=count).map(input).map(|(bytes, json)| (UP.udp(&bytes), json)).unzip()
}

#[test]
fn a_capture_cut_anywhere_gives_its_whole_records() {
    let (packets, messages) = inputs(2);
    let classic = pcap(&packets);
    let (head, first, second) = (&classic[..24], &classic[24..76], &classic[76..]);
    let [section, interface] = [LITTLE.section(""), LITTLE.interface(RAW, 6, 0)];
    let blocks = [LITTLE.packet(0, 0, &packets[0]), LITTLE.packet(0, 1, &packets[1])];
    for records in [vec![head, first, second], vec![&section, &interface, &blocks[0], &blocks[1]]] {
        let file = records.concat();
        let ends: Vec<_> =
            (1..=records.len()).map(|count| records[..count].concat().len()).collect();
        for cut in 1..=file.len() {
            let run = tickwire("inspect --json --protocol rtype", &file[..cut]);
            let whole = ends[ends.len() - 2..].iter().filter(|&&end| end <= cut).count();
            assert_eq!(run.messages(), messages[..whole], "cut at {cut}");
            let warnings = run.stderr.matches("warning").count();
            assert_eq!(warnings, usize::from(!ends.contains(&cut)), "cut at {cut}: {run:?}");
            assert_eq!(run.status, i32::from(whole == 0), "cut at {cut}");
        }
    }
}

#[test]
fn a_cut_inside_a_frame_is_still_one_warning() {
    let (frame, message) = chat("hello");
    let stream = frame.repeat(2);
    let data = [UP.tcp(ACK, 1, 1, &stream[..20]), UP.tcp(ACK, 21, 1, &stream[20..])];
    let file = pcap(&[handshake(1), data.into()].concat());
    let run = tickwire("inspect --json", &file[..file.len() - 1]);
    assert_eq!((run.status, run.messages(), run.stderr.lines().count()), (0, vec![message], 1));
}

#[test]
fn every_link_type_gives_the_same_messages() {
    let (bytes, message) = input(1);
    let v6 = UP.ipv6(17, &UP.bare_udp(&bytes));
    for (ip, ether_type, source) in
        [(UP.udp(&bytes), [8, 0], "10.0.0.2:40000"), (v6, [0x86, 0xdd], "[::2]:40000")]
    {
        for (link_type, header) in [
            (ETHERNET, [&[2; 12][..], &ether_type].concat()),
            (ETHERNET, [&[2; 12][..], &[0x88, 0xa8, 0, 1, 0x81, 0, 0, 2], &ether_type].concat()),
            (113, [&[0; 14][..], &ether_type].concat()),
            (276, [&ether_type[..], &[0; 18]].concat()),
            (0, vec![30, 0, 0, 0]),
            (108, vec![0, 0, 0, 2]),
            (RAW, vec![]),
        ] {
            let frame = [&header, &ip, &[0xee; 6][..]].concat();
            let lines =
                tickwire("inspect --json", Pcap { link_type, ..Pcap::default() }.file(&[frame]))
                    .clean()
                    .json();
            assert!(
                lines.len() == 1 && lines[0]["message"] == message && lines[0]["src"] == source,
                "{link_type}"
            );
        }
    }
}

#[test]
fn an_unsupported_link_type_is_named() {
    let (packets, messages) = inputs(1);
    tickwire("inspect", Pcap { link_type: 127, ..Pcap::default() }.file(&packets))
        .fails(1, "link type 127");
    let wifi = [LITTLE.section(""), LITTLE.interface(127, 6, 0), LITTLE.packet(0, 0, &packets[0])]
        .concat();
    tickwire("inspect", &wifi).fails(1, "link type 127");

    let both = [wifi, LITTLE.interface(RAW, 6, 0), LITTLE.packet(1, 0, &packets[0])].concat();
    let run = tickwire("inspect --json", both);
    run.fails(0, "link type 127");
    assert_eq!(run.messages(), messages);
}

#[test]
fn pcap_reads_in_both_byte_orders_and_resolutions() {
    let (packets, _) = inputs(3);
    let expected = tickwire("inspect --json", pcap(&packets)).clean().json();
    assert_eq!(expected[2]["time"], 0.002);
    for (big_endian, nanoseconds) in [(false, true), (true, false), (true, true)] {
        let file = Pcap { big_endian, nanoseconds, ..Pcap::default() }.file(&packets);
        assert_eq!(tickwire("inspect --json", file).clean().json(), expected);
    }
}

#[test]
fn pcapng_follows_sections_interfaces_and_resolutions() {
    let (packets, messages) = inputs(5);
    let file = [
        LITTLE.section("not ours"),
        LITTLE.interface(RAW, 6, 0),
        LITTLE.interface(ETHERNET, 9, 0),
        LITTLE.packet(0, 100_000_000, &packets[0]),
        LITTLE.block(0x0bad_0bad, b"unknown"),
        LITTLE.packet(1, 100_000_000_123, &ethernet(&packets[1])),
        BIG.section(""),
        BIG.interface(RAW, 0x80 | 10, 100),
        BIG.packet(0, 1536, &packets[2]),
        BIG.simple_packet(&packets[3]),
        BIG.packet(0, 2048, &packets[4]),
    ];
    let run = tickwire("inspect --json", file.concat()).clean();
    assert_eq!(run.messages(), messages);
    let times: Vec<_> = run.json().iter().map(|line| line["time"].clone()).collect();
    assert_eq!(times, [0.0, 123e-9, 1.5, 1.5, 2.0]);
}

#[test]
fn a_recording_names_its_protocol_and_flags_override_it() {
    let mut documented_input = UP.udp(&[4, 8, 0, 1, 0, 0, 0, 8]);
    documented_input[22..24].copy_from_slice(&48102u16.to_be_bytes());
    let record = |order: Order, comment: &str| {
        [order.section(comment), order.interface(RAW, 6, 0), order.packet(0, 0, &documented_input)]
            .concat()
    };
    for order in [LITTLE, BIG] {
        let file = record(order, "tickwire/1 protocol=rtype later=1 port=48102 dialect=documented");
        assert_eq!(tickwire("inspect --json", &file).clean().messages(), [input(1).1]);
        assert!(
            tickwire("inspect --dialect released", &file).stdout.contains("--dialect documented")
        );
        tickwire("inspect --port 9", &file).fails(1, "rtype on UDP port 9");
        tickwire("inspect --protocol bnet", &file).fails(1, "bnet on TCP port 48102");
    }
    tickwire("inspect", record(LITTLE, "tickwire/2 protocol=rtype")).fails(1, "version 2");
    tickwire("inspect", record(LITTLE, "tickwire/1 protocol=chess")).fails(1, "chess");
}

#[test]
fn ip_fragments_are_joined_in_any_order() {
    let (bytes, message) = input(1);
    let udp = UP.bare_udp(&bytes);
    let v6 =
        |offset: u8, part: &[u8]| UP.ipv6(44, &[&[17, 0, 0, offset, 0, 0, 0, 9], part].concat());
    let packets = [
        UP.ipv4(17, 1, &udp[8..]),
        v6(1, &udp[..8]),
        UP.ipv4(17, 0x2000, &udp[..8]),
        v6(8, &udp[8..]),
    ];
    assert_eq!(
        tickwire("inspect --json", pcap(&packets)).clean().messages(),
        [message.clone(), message]
    );
    tickwire("inspect --json", pcap(&packets[..3])).fails(0, "IP fragment: 1");
}

#[test]
fn a_snapped_datagram_is_an_error_that_names_the_snap_length() {
    let file = Pcap { snap_length: 32, ..Pcap::default() }.file(&inputs(1).0);
    let error = &tickwire("inspect --json", file).clean().json()[0]["error"];
    assert!(error.as_str().unwrap().contains("4 of the datagram's 8 bytes"), "{error}");
}

#[test]
fn other_traffic_is_passed_over_but_starts_the_clock() {
    let ours = UP.udp(&input(1).0);
    let icmp_quoting_it = DOWN.ipv4(1, 0, &[&[3, 3, 0, 0, 0, 0, 0, 0], &ours[..]].concat());
    let lines =
        tickwire("inspect --json", pcap(&[icmp_quoting_it, vec![0xff; 3], ours])).clean().json();
    let expected = json!({
        "time": 0.002, "src": "10.0.0.2:40000", "dst": "10.0.0.1:8080", "protocol": "rtype", "message": input(1).1
    });
    assert_eq!(lines, [expected]);
}

#[test]
fn a_block_of_any_kind_with_an_impossible_length_is_named() {
    let start = [LITTLE.section(""), LITTLE.interface(RAW, 6, 0)].concat();
    for kind in [1, 3, 4, 5, 6, 9, 10, 0xbad, 0x8000_0001, 0x0a0d_0d0a] {
        for lengths in [[0, 0], [4, 4], [8, 8], [11, 11], [12, 16]] {
            let block = [kind, lengths[0], lengths[1]].map(u32::to_le_bytes).concat();
            tickwire("inspect", [&start[..], &block].concat()).fails(1, "lengths do not agree");
        }
    }
}

#[test]
fn a_damaged_record_ends_the_run_after_what_came_before() {
    let (packets, _) = inputs(2);
    let mut file = pcap(&packets);
    file[76 + 11] = 0x7f;
    let run = tickwire("inspect --summary --json", file);
    run.fails(1, "offset 76");
    assert_eq!(run.json()[0]["messages"], 1);
}

#[test]
fn what_is_no_capture_is_refused_with_its_cause() {
    tickwire("inspect", "").fails(1, "standard input: it is empty");
    tickwire("inspect README.md", "").fails(1, "README.md: it is not a pcap");
    tickwire("inspect bnet/zone-stream.bin", "").fails(1, "add --raw");
    tickwire("inspect bnet/session.pcap --raw", "").fails(1, "drop --raw");
    tickwire("inspect bnet/session.expected.jsonl.gz", "").fails(1, "gzip -dc");
    tickwire("inspect absent.pcap", "").fails(1, "cannot open absent.pcap");
    tickwire("inspect rtype/boss-run.pcap", "").fails(1, "UDP 48103 (6053 packets)");
}

#[test]
fn a_wrong_call_exits_with_2() {
    for (args, cause) in [
        ("inspect --json --mermaid", "--mermaid"),
        ("inspect --raw --protocol rtype", "datagrams"),
        ("inspect --raw --plot x.svg", "--plot"),
        ("decode chess", "bnet, rtype"),
        ("decode rtype --schema .", "--schema is for bnet"),
        ("encode bnet --dialect released", "--dialect is for rtype"),
        ("delta diff - - -o x", "standard input"),
    ] {
        tickwire(args, "").fails(2, cause);
    }
}

#[test]
fn completions_name_the_commands_and_their_flags() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = tickwire(&format!("completions {shell}"), "").clean().stdout;
        assert!(script.contains("discover") && script.contains("fingerprint"), "{shell}");
    }
}

#[test]
fn every_help_has_an_example() {
    let commands =
        ",inspect,decode,encode,delta,delta diff,delta apply,demo,serve,bot,sim,discover";
    for command in commands.split(',').chain(["account", "account add", "completions"]) {
        assert!(tickwire(&format!("{command} --help"), "").clean().stdout.contains("Example"));
    }
}

#[test]
fn a_carriage_return_in_a_password_is_pointed_out() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let bot = format!("bot bnet {address} --login http://{address} --clients 2 --credentials -");
    tickwire(&bot, "mira:sesame\rzoe:sesame\r").fails(1, "carriage return");
    let folder = tempfile::TempDir::new().unwrap();
    let added = tickwire_in(folder.path(), "account add mira --accounts a.db", "sesame\r");
    added.fails(0, "carriage return");
}
