//! The text, Mermaid and SVG views.

use std::fs;

use tempfile::TempDir;

use crate::packets::*;
use crate::run::{testdata, tickwire, tickwire_in};

fn first_lines(text: &str, count: usize) -> String {
    text.lines().take(count).collect::<Vec<_>>().join("\n")
}

#[test]
fn bnet_text() {
    insta::assert_snapshot!(first_lines(
        &tickwire("inspect bnet/session.pcap", "").clean().stdout,
        32
    ));
}

#[test]
fn rtype_text() {
    let text = tickwire("inspect rtype/edge-cases.pcap --port 48104", "").clean().stdout;
    insta::assert_snapshot!(first_lines(&text, 32));
}

#[test]
fn bnet_mermaid() {
    insta::assert_snapshot!(tickwire("inspect bnet/session.pcap --mermaid", "").clean().stdout);
}

#[test]
fn rtype_mermaid() {
    insta::assert_snapshot!(
        tickwire("inspect rtype/boss-run.pcap --port 48103 --mermaid", "").clean().stdout
    );
}

#[test]
fn mermaid_stays_small_and_counts_every_message() {
    let datagrams: [&[u8]; 3] = [&input(1).0, &[3, 7, 0, 1, 0, 0, 0], b"junk"];
    let packet =
        |n: usize| [Way::Up, Way::Down][n / 7 % 2](1000 + n as u16 % 40).udp(datagrams[n % 3]);
    let packets: Vec<_> = (0..9000).map(packet).collect();
    let diagram = tickwire("inspect --mermaid", pcap(&packets)).clean().stdout;
    assert!(
        diagram.lines().count() < 130
            && diagram.len() < 50_000
            && diagram.contains("other clients")
    );
    let count = |after: &str| match after.strip_prefix(" ×") {
        Some(number) => {
            number.split(|c: char| !c.is_ascii_digit()).next().unwrap().parse().unwrap()
        }
        None => 1,
    };
    assert_eq!(diagram.split("INPUT").skip(1).map(count).sum::<u32>(), 3000);
}

#[test]
fn secrets_are_masked_except_in_json_or_on_request() {
    let token = field(1, b"hunter2");
    let broken = [field(100, &token), vec![0xff]].concat();
    let envelopes =
        [field(100, &token), field(102, &field(3, b"hunter2")), field(999, &token), broken];
    for envelope in envelopes {
        let shows = |flags: &str| {
            let run = format!(
                "{:?}",
                tickwire(&format!("inspect --raw {flags}"), frame(&envelope)).clean()
            );
            run.contains("hunter2") || run.contains(&hex::encode("hunter2"))
        };
        assert!(
            !shows("") && !shows("--mermaid") && !shows("--summary") && shows("--show-secrets")
        );
    }
    let json = tickwire("inspect --raw --json", frame(&field(100, &token))).clean().messages();
    assert_eq!(json[0]["authentication"]["token"], "hunter2");
}

#[test]
fn an_unknown_case_shows_its_number() {
    let stream = [frame(&field(999, b"new")), frame(&[])].concat();
    let text = tickwire("inspect --raw", &stream).clean().stdout;
    assert!(text.starts_with("unknown_999 ") && text.ends_with("\nempty\n"), "{text}");
    assert_eq!(tickwire("inspect --raw --json", stream).messages(), vec![serde_json::json!({}); 2]);
}

#[test]
fn text_from_the_wire_stays_text() {
    let (stream, _) = chat("\x1b[2J\n\u{9b}\u{202e}\"<b>;#%%");
    let text = tickwire("inspect --raw", &stream).clean().stdout;
    assert!(
        text.ends_with(concat!(r#"text="\u{1b}[2J\n\u{9b}\u{202e}\"<b>;#%%""#, "\n")),
        "{text}"
    );
    let diagram = tickwire("inspect --raw --mermaid", chat("\n<b>;#%%").0).clean().stdout;
    assert!(
        diagram.ends_with("C1->>S1: chat_cmsg<br/>text=\"#92;n#60;b#62;#59;#35;#37;#37;\"\n"),
        "{diagram}"
    );
}

#[test]
fn the_plot_names_each_type_with_its_bytes() {
    let folder = TempDir::new().unwrap();
    let run = tickwire_in(
        folder.path(),
        "inspect --port 48103 --plot out.svg",
        testdata("rtype/boss-run.pcap"),
    );
    assert_eq!((run.status, &*run.stdout), (0, ""));
    let svg = fs::read_to_string(folder.path().join("out.svg")).unwrap();
    // 5,025 positions of 19 bytes, and five scores of 11.
    assert!(
        svg.starts_with("<svg")
            && svg.contains("ENTITY_POS: 95.5 kB")
            && svg.contains("SCORE_UPDATE: 55 B")
    );
}

#[test]
fn the_plot_of_a_long_capture_has_wider_steps() {
    let file =
        Pcap { millis_apart: 1_000_000, ..Pcap::default() }.file(&vec![UP.udp(&input(1).0); 1000]);
    let svg = tickwire("inspect --plot -", file).stdout;
    assert!(
        svg.contains("in steps of 6553.6 s") && svg.contains("INPUT: 8 kB") && svg.len() < 50_000
    );
}
