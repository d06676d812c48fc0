//! `decode` on hex as tools and programs write it.

use serde_json::{Value, json};

use crate::packets::{UP, ethernet, input};
use crate::run::{testdata, tickwire};

/// What the samples below all hold: 35 bytes, which no tool fits in a row.
fn chat() -> Value {
    json!({"chat_cmsg": {"text": "ab cd  it's \"a\"\n/* }; */ \\ ab "}})
}

#[track_caller]
fn reads_twice(sample: &str) {
    for ending in ["\n", "\r\n"] {
        let text = format!("{sample}\n{sample}\nc20700\n").replace('\n', ending);
        let lines = tickwire("decode bnet", text).clean().json();
        assert_eq!(lines, [chat(), chat(), json!({"ping": {}})], "{sample}");
    }
}

#[test]
fn a_hex_dump_is_one_message() {
    let wireshark = r#"
0000   d2 07 20 0a 1e 61 62 20 63 64 20 20 69 74 27 73   .. ..ab cd  it's
0010   20 22 61 22 0a 2f 2a 20 7d 3b 20 2a 2f 20 5c 20    "a"./* }; */ \
0020   61 62 20                                          ab"#;
    let hexdump = r#"
00000000  d2 07 20 0a 1e 61 62 20  63 64 20 20 69 74 27 73  |.. ..ab cd  it's|
00000010  20 22 61 22 0a 2f 2a 20  7d 3b 20 2a 2f 20 5c 20  | "a"./* }; */ \ |
00000020  61 62 20                                          |ab |
00000023"#;
    let xxd = r#"
00000000: d207 200a 1e61 6220 6364 2020 6974 2773  .. ..ab cd  it's
00000010: 2022 6122 0a2f 2a20 7d3b 202a 2f20 5c20   "a"./* }; */ \
00000020: 6162 20                                  ab"#;
    let od = "
0000000 d2 07 20 0a 1e 61 62 20 63 64 20 20 69 74 27 73
0000020 20 22 61 22 0a 2f 2a 20 7d 3b 20 2a 2f 20 5c 20
0000040 61 62 20
0000043";
    [wireshark, hexdump, xxd, od].into_iter().for_each(reads_twice);
}

#[test]
fn wrapped_hex_is_one_message() {
    reads_twice("d207200a1e616220636420206974277320226122 0a2f2a207d3b202a2f20\n5c20616220");
    reads_twice(
        "0xd2, 0x07, 0x20, 0x0a, 0x1e, 0x61, 0x62, 0x20, 0x63, 0x64, 0x20, 0x20,
         0x69, 0x74, 0x27, 0x73, 0x20, 0x22, 0x61, 0x22, 0x0a, 0x2f, 0x2a, 0x20,
         0x7d, 0x3b, 0x20, 0x2a, 0x2f, 0x20, 0x5c, 0x20, 0x61, 0x62, 0x20",
    );
}

#[test]
fn lines_that_are_not_one_message_stay_apart() {
    for bad in ["ff".repeat(30), "c2 [".into()] {
        let run = tickwire("decode bnet", format!("{bad}\nc20700\n"));
        assert_eq!((run.status, &run.json()[1..]), (1, &[json!({"ping": {}})][..]));
    }

    // A snapshot may end anywhere, so the first line is a message too.
    let run = tickwire("decode arena", format!("02{}\n0102\n", "00".repeat(29)));
    assert_eq!(run.json()[0]["type"], "UPDATE_REGISTRY");
    run.fails(1, "`xxd -p` wraps");
}

#[test]
fn arrays_and_strings_of_source_code_are_read() {
    let wireshark = r#"/* Frame (35 bytes) */
static const unsigned char pkt1[35] = {
0xd2, 0x07, 0x20, 0x0a, 0x1e, 0x61, 0x62, 0x20, /* .. ..ab  */
0x63, 0x64, 0x20, 0x20, 0x69, 0x74, 0x27, 0x73, /* cd  it's */
0x20, 0x22, 0x61, 0x22, 0x0a, 0x2f, 0x2a, 0x20, /*  "a"./*  */
0x7d, 0x3b, 0x20, 0x2a, 0x2f, 0x20, 0x5c, 0x20, /* }; */ \  */
0x61, 0x62, 0x20                                /* ab  */
};
unsigned int pkt1_len = 35;"#;
    let python = r#"b'\xd2\x07 \n\x1eab cd  it\'s "a"\n/* }; */ \\ ab '"#;
    let c = r#""\322\a\x20\x0a\x1e" \
        "ab cd  it's \"a\"\n/* }; */ \\ ab ";"#;
    [wireshark, python, &format!("data = bytearray({python})"), c]
        .into_iter()
        .for_each(reads_twice);

    let short = r#"let input: [u8; 8] = [0x5, 0x8, 0, 1, 0, 0, 0, 0x08];
        []byte{0x05, 0x08, 0x00, 0x01, 0x00, 0x00, 0x00, 0x08} // an INPUT
        \x05\x08\x00\x01\x00\x00\x00\x08
        bytes.fromhex('05 08 00 01 00 00 00 08')
        "0508000100000008""#;
    assert_eq!(tickwire("decode rtype", short).clean().json(), vec![input(1).1; 5]);
}

#[test]
fn what_cannot_be_read_gives_its_true_cause_once() {
    let whole_packet = hex::encode(ethernet(&UP.udp(&input(1).0)));
    for (text, cause) in [
        (whole_packet.as_bytes(), "42 bytes of headers"),
        (b"0000000 0805 0100 0000 0800\n0000008\n", "bytes may be swapped"),
        (b"00000000  00 00 00 00 00 00 00 00  00 00 00 00 00 00 00 00  |................|\n*\n00000020\n", "-v"),
        (b"0020   61 62 20     ab.", "start at offset 0"),
        (b"[5, 8, 0, 1,\n0, 0, 0, 17]", "decimal or hex"),
        (b"[0x05, 0x08], [0x00]", "one message"),
        (b"{ 0x05, 0x08,\n0x00", "never closed"),
        (b"{\n  \"op\": \"INPUT\"\n}", "tickwire encode"),
        (b"b'\\x05\\x0'", "two hex digits"),
        (b"0\x005\x00", "UTF-16"),
    ] {
        let run = tickwire("decode rtype", text);
        run.fails(1, cause);
        assert_eq!(run.json().len(), 1, "{run:?}");
    }
}

#[test]
fn a_file_that_is_not_text_is_named() {
    for command in ["decode bnet", "encode bnet"] {
        for (file, cause) in [
            ("bnet/session.pcap", "tickwire inspect"),
            ("rtype/five-clients.pcapng", "tickwire inspect"),
            ("bnet/session.expected.jsonl.gz", "gzip -dc"),
        ] {
            let run = tickwire(command, testdata(file));
            run.fails(1, cause);
            assert_eq!(run.stdout, "");
        }
    }
}
