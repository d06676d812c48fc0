//! `serve` with `bot`, on loopback.

use std::io::{Read, Write};
use std::net::{TcpStream, UdpSocket};

use serde_json::json;

use crate::run::{Run, tickwire, tickwire_in};
use crate::server::{Server, total};

const LOGIN: &[u8] = b"\x01\x0f\x00\x01\0\0\0silent\0\0";

/// Plays `clients` bots against a server that records, and checks all three accounts of it.
/// Gives the stopped server.
pub(crate) fn play(serve: &str, clients: usize, bot_args: impl Fn(&Server) -> String) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(folder.path(), &format!("{serve} --record game.pcapng"));
    let args = format!(
        "bot {} {} --clients {clients} --json",
        bot_args(&server),
        server.said("listening")
    );
    let report = &tickwire(&args, "").clean().json()[0];
    assert_eq!([&report["connected"], &report["failed"]], [&json!(clients), &json!(0)]);
    assert!(report["messages_received"].as_u64().unwrap() > 5 * clients as u64, "{report}");

    let stopped = server.stop("TERM");
    assert_eq!((stopped.status, total(&stopped, "joined")), (0, clients as u64));
    assert!(total(&stopped, "ticks") > total(&stopped, "late_ticks"));

    let summaries =
        tickwire_in(folder.path(), "inspect game.pcapng --summary --json", "").clean().json();
    assert_eq!(summaries.len(), clients);
    assert!(summaries.iter().all(|it| it["errors"] == 0 && it["messages"].as_u64() > Some(5)));
    stopped
}

#[test]
fn bnet_bots_log_in_play_and_are_recorded() {
    play("bnet", 20, |server| format!("bnet --seconds 1 --login http://{}", server.said("login")));
}

#[test]
fn rtype_bots_play_and_are_recorded_in_both_dialects() {
    for dialect in ["released", "documented"] {
        let args = format!("rtype --dialect {dialect}");
        play(&args, 4, |_| format!("{args} --seconds 1"));
    }
}

#[test]
fn a_client_too_many_fails_with_its_reason() {
    let server = Server::start(".".as_ref(), "rtype --max-clients 2");
    let run = tickwire(
        &format!("bot rtype {} --clients 3 --seconds 0.2 --json", server.said("listening")),
        "",
    );
    run.fails(1, "1 of 3 clients failed");
    run.fails(1, "full");
    assert_eq!([&run.json()[0]["connected"], &run.json()[0]["failed"]], [2, 1]);
}

#[test]
fn junk_and_silence_cost_a_good_rtype_client_nothing() {
    let server = Server::start(".".as_ref(), "rtype");
    let stranger = UdpSocket::bind("127.0.0.1:0").unwrap();
    for datagram in [&b""[..], b"\x01", &[0xff; 9000], LOGIN, LOGIN] {
        stranger.send_to(datagram, server.said("listening")).unwrap();
    }
    tickwire(&format!("bot rtype {} --clients 3 --seconds 0.5", server.said("listening")), "")
        .clean();
    assert_eq!(total(&server.stop("INT"), "joined"), 4);
}

#[test]
fn the_zone_names_its_reason_to_the_silent_and_the_malformed() {
    let server = Server::start(".".as_ref(), "bnet --handshake-timeout 0.3");
    for (bytes, reason) in
        [(&b""[..], "AUTH_FAILED"), (b"\xff\xff\xff\xffmore", "INTERNAL_SERVER_ERROR")]
    {
        let mut stream = TcpStream::connect(server.said("listening")).unwrap();
        stream.write_all(bytes).unwrap();
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer).unwrap();
        assert!(String::from_utf8_lossy(&answer).contains(reason), "{answer:?}");
    }
}

#[test]
fn a_bot_in_the_other_dialect_fails_and_says_so() {
    std::thread::scope(|scope| {
        for (ours, theirs) in [("released", "documented"), ("documented", "released")] {
            scope.spawn(move || {
                let server = Server::start(
                    ".".as_ref(),
                    &format!("rtype --dialect {theirs} --handshake-timeout 1"),
                );
                let args = format!(
                    "bot rtype {} --dialect {ours} --seconds 0.1",
                    server.said("listening")
                );
                tickwire(&args, "").fails(1, &format!("may speak the {theirs} dialect"));
            });
        }
    });
}

#[cfg(unix)]
#[test]
fn a_recording_is_private_even_over_an_old_file() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old");
    std::fs::File::create(&path)
        .unwrap()
        .set_permissions(PermissionsExt::from_mode(0o644))
        .unwrap();
    let _server = Server::start(folder.path(), "bnet --record old");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn no_output_overwrites_another_file_of_its_command() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("x"), "precious").unwrap();
    for args in [
        "serve bnet --listen 127.0.0.1:0 --accounts x --record ./x",
        "inspect x --plot ./x",
        "sim bnet --pcap x --plot x",
    ] {
        tickwire_in(folder.path(), args, "").fails(2, "would overwrite x");
    }
    assert_eq!(std::fs::read(folder.path().join("x")).unwrap(), b"precious");
}

#[test]
fn a_summary_takes_long_silence_on_both_sides_for_a_timeout() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut recorder =
        tickwire_net::Recorder::new(file.reopen().unwrap(), "protocol=rtype").unwrap();
    for (seconds, port) in [(0, 1), (35, 2)] {
        let [client, server] = [port, 8080].map(|port| ([192, 0, 2, 1], port).into());
        let time = std::time::Duration::from_secs(seconds);
        recorder.data(time, tickwire_core::Transport::Datagrams, client, server, LOGIN).unwrap();
    }
    recorder.flush().unwrap();
    let lines =
        tickwire("inspect --summary --json", std::fs::read(file.path()).unwrap()).clean().json();
    assert_eq!(
        lines[0]["ended"],
        "timed out: both sides were silent for the capture's last 35.0 s"
    );
    assert_eq!(lines[1]["ended"], "still open when the capture ends");
}

#[test]
fn wrong_calls_are_named() {
    tickwire("serve bnet --dialect released", "").fails(2, "--dialect is for rtype");
    tickwire("serve rtype --accounts x", "").fails(2, "--accounts is for bnet");
    tickwire("serve rtype --listen 8080", "").fails(2, "write HOST:PORT");
    tickwire("serve rtype --idle-timeout=-1", "").fails(2, "seconds above zero");
    tickwire("serve bnet --listen 0.0.0.0:0", "").fails(2, "only loopback");
    tickwire("serve bnet --listen 127.0.0.1:0 --login-listen 0.0.0.0:0", "")
        .fails(2, "only loopback");
    tickwire("serve bnet --accounts missing.db", "").fails(1, "tickwire account add");
    tickwire("bot bnet localhost --login localhost:8080", "").fails(2, "expected a URL");
    let taken = UdpSocket::bind("127.0.0.1:0").unwrap();
    tickwire(&format!("serve rtype --listen {}", taken.local_addr().unwrap()), "")
        .fails(1, "cannot listen on");
}
