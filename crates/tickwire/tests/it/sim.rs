//! `sim` and `demo`.

use serde_json::Value;

use crate::run::{tickwire, tickwire_in};

const PROTOCOLS: [&str; 5] = ["bnet", "rtype", "arena", "ronin", "scene"];
const BAD_LINK: &str = "--loss 0.2 --duplicate 0.05 --latency 100 --jitter 50";

#[test]
fn every_game_converges_on_a_bad_link_and_a_seed_replays() {
    for protocol in PROTOCOLS {
        let run = |seeds| {
            tickwire(&format!("sim {protocol} {seeds} --seconds 10 {BAD_LINK} --json"), "")
                .clean()
                .json()
        };
        let lines = run("--seeds 5..7");
        assert_eq!(lines.iter().map(|line| line["seed"].clone()).collect::<Vec<_>>(), [5, 6]);
        for line in &lines {
            assert!(
                line["protocol"] == protocol
                    && line["converged"] == true
                    && line["violations"] == 0
            );
            let [up, down] = ["upload_bytes_per_second", "download_bytes_per_second"]
                .map(|key| line[key].as_f64().unwrap());
            assert!(up > 0.0 && down > 0.0, "{line}");
            // With so few players, those of Ronin and scene send about as much as they get.
            assert!(down > up || ["ronin", "scene"].contains(&protocol), "{line}");
        }
        assert_ne!(lines[0]["digest"], lines[1]["digest"]);
        assert_eq!(run("--seed 6"), lines[1..]);
    }
}

#[test]
fn total_loss_does_not_converge_and_the_printed_command_replays_it() {
    for protocol in PROTOCOLS {
        let run =
            tickwire(&format!("sim {protocol} --seeds 3..5 --loss 1 --seconds 2.5 --json"), "");
        run.fails(1, "2 of 2 seeds failed");
        assert!(
            run.json().iter().all(|line| line["converged"] == false && line["violations"] == 0)
        );
        let command = run.stderr.rsplit_once("with: tickwire ").unwrap().1;
        assert_eq!(tickwire(&format!("{command} --json"), "").json(), run.json()[..1]);
    }
}

#[test]
fn a_run_can_be_captured_and_drawn() {
    let folder = tempfile::tempdir().unwrap();
    for protocol in PROTOCOLS {
        let args =
            format!("sim {protocol} --seconds 5 {BAD_LINK} --pcap run.pcapng --plot run.svg");
        assert_eq!(tickwire_in(folder.path(), &args, "").status, 0);
        let lines = tickwire_in(folder.path(), "inspect run.pcapng --json", "").clean().json();
        assert!(
            lines.len() > 50
                && lines.iter().all(|line| line["protocol"] == protocol && line["error"].is_null())
        );
        let chart = std::fs::read_to_string(folder.path().join("run.svg")).unwrap();
        assert!(chart.contains("Server to client") && chart.contains("Client to server"));
    }
}

#[test]
fn recordings_of_format_1_keep_opening() {
    for protocol in PROTOCOLS {
        let run = tickwire(
            &format!("inspect formats/recording-1-{protocol}.pcapng --summary --json"),
            "",
        )
        .clean();
        let counts = run
            .json()
            .into_iter()
            .map(|it| format!("{} {} {}", it["protocol"], it["messages"], it["errors"]));
        insta::assert_snapshot!(format!("recording_1_{protocol}"), counts.collect::<String>());
    }
}

#[test]
fn wrong_values_are_named() {
    tickwire("sim bnet --loss 20", "").fails(2, "0.2 for 20 %");
    tickwire("sim bnet --latency nan", "").fails(2, "milliseconds");
    tickwire("sim bnet --seeds 5..5", "").fails(2, "A below B");
    tickwire("sim bnet --seeds 0..2 --pcap x", "").fails(2, "cannot be used with");
}

#[test]
fn the_demo_plays_every_protocol_and_dissects_the_capture() {
    let lines = tickwire("demo --json", "").clean().json();
    assert_eq!(
        lines.iter().map(|line| line["protocol"].clone()).collect::<Vec<Value>>(),
        PROTOCOLS
    );
    assert!(lines.iter().all(|line| line["converged"] == true));
    assert!(tickwire("demo", "").clean().stdout.contains("1651"));
}

#[test]
fn games_converge_over_quic_through_an_outage_and_a_seed_replays() {
    for protocol in ["arena", "ronin", "scene"] {
        let run = |flags| {
            let link = "--loss 0.05 --latency 75 --jitter 15";
            tickwire(&format!("sim {protocol} --seconds 8 {link} {flags} --json"), "")
                .clean()
                .json()
        };
        let first = run("--transport quic --outage 3,1.5");
        assert_eq!(first[0]["converged"], true);
        assert_eq!(first, run("--transport quic --outage 3,1.5"));
        assert_ne!(first, run("--transport quic"));
        assert_ne!(first, run("--outage 3,1.5"));
    }
}

#[test]
fn an_outage_that_outlasts_the_timeouts_fails_and_its_flags_are_replayed() {
    tickwire("sim scene --transport quic --outage 2,40 --seconds 5", "")
        .fails(1, "--transport quic --outage 2,40");
    tickwire("sim rtype --transport quic", "").fails(2, "for arena, ronin and scene, not rtype");
    tickwire("sim scene --transport quic --mtu 500", "").fails(2, "at least 1200");
    tickwire("sim scene --seconds 5 --outage 10,2", "").fails(2, "must start before");
    for outage in ["5", "5,-1", "a,1", "1,inf"] {
        tickwire(&format!("sim scene --outage {outage}"), "").fails(2, "AT,SECONDS");
    }
}
