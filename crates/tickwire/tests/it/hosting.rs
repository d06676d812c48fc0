//! Rooms, join tokens, metrics, draining and the renewal of a certificate.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;
use tickwire_tokens::{Issuer, Pass};

use crate::run::{spawn, tickwire};
use crate::server::{SECRET, Server, total};

pub(crate) const METRICS: &str = "--metrics-listen 127.0.0.1:0";

/// A command that connects to the server, such as `bot scene`.
pub(crate) fn aimed(command: &str, server: &Server, flags: &str) -> String {
    format!("{command} {} {} --json {flags}", server.said("listening"), server.trust())
}

fn get(server: &Server, path: &str) -> (u16, String) {
    let (mut stream, mut reply) = (TcpStream::connect(server.said("metrics")).unwrap(), "".into());
    write!(stream, "GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    stream.read_to_string(&mut reply).unwrap();
    (reply[9..12].parse().unwrap(), reply.split_once("\r\n\r\n").unwrap().1.into())
}

pub(crate) fn metric(server: &Server, name: &str) -> u64 {
    let (_, text) = get(server, "/metrics");
    let value = text.lines().find_map(|line| line.strip_prefix(&format!("tickwire_{name} ")));
    value.unwrap_or_else(|| panic!("no {name} in {text}")).parse().unwrap()
}

#[track_caller]
pub(crate) fn wait_until(mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed().as_secs() < 60, "it never came to be");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Bots that play until they are stopped.
pub(crate) struct Bots(Child);

impl Bots {
    pub(crate) fn start(command: &str, server: &Server, flags: &str) -> Self {
        let mut command = with_secret(&aimed(command, server, &format!("--seconds 600 {flags}")));
        Self(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap())
    }

    pub(crate) fn report(mut self) -> Value {
        serde_json::from_reader(self.0.stdout.take().unwrap()).unwrap()
    }

    #[cfg(unix)]
    pub(crate) fn stop(mut self) -> Value {
        crate::signals::send(&mut self.0, "INT");
        self.report()
    }
}

impl Drop for Bots {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn with_secret(args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tickwire"));
    command.args(args.split_whitespace()).env("TICKWIRE_JWT_SECRET", SECRET);
    command
}

#[test]
fn the_limit_on_clients_counts_for_each_room_and_empty_rooms_close() {
    for protocol in ["scene", "arena"] {
        let flags = format!("{protocol} --rooms 3 --max-clients 2 {METRICS}");
        let (server, bot) = (Server::start(".".as_ref(), &flags), format!("bot {protocol}"));
        for (flags, connected) in
            [("--clients 6 --rooms 3", 6), ("--clients 3", 2), ("--clients 4 --rooms 4", 3)]
        {
            let run = tickwire(&aimed(&bot, &server, &format!("{flags} --seconds 0.2")), "");
            assert_eq!(run.json()[0]["connected"], connected, "{protocol} {flags}: {run:?}");
            wait_until(|| metric(&server, "rooms") == 0);
        }
        assert_eq!(total(&server.stop("TERM"), "joined"), 11);
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn only_a_server_with_rooms_asks_for_huge_pages() {
    let has_them = std::path::Path::new("/sys/kernel/mm/transparent_hugepage").exists();
    for (flags, is_expected) in [("scene --rooms 2", has_them), ("scene", false)] {
        let server = Server::start(".".as_ref(), flags);
        let maps = std::fs::read_to_string(format!("/proc/{}/smaps", server.id())).unwrap();
        let asks = maps.lines().any(|line| line.starts_with("VmFlags") && line.contains(" hg"));
        assert_eq!(asks, is_expected, "{flags}");
    }
}

#[test]
fn a_player_sees_only_its_own_room() {
    let server = Server::start(".".as_ref(), "scene --rooms 2");
    let first = spawn(Path::new("."), &aimed("watch", &server, "--hello Ada@one --seconds 5"));
    let run = tickwire(&aimed("watch", &server, "--hello Brin@two --seconds 0.5"), "");
    // The first client of a scene has this id.
    assert!(run.json().iter().any(|line| line["event"] == "connected" && line["client"] == 1));
    assert!(run.stdout.contains("\"Brin\"") && !run.stdout.contains("Ada"), "{run:?}");
    let long = format!("--hello Ada@{}", "x".repeat(65));
    tickwire(&aimed("watch", &server, &long), "").fails(1, "a room's name is 1 to 64 bytes");
    first.wait_with_output().unwrap();
}

#[test]
fn a_join_token_names_the_player_once_and_a_bad_one_is_shown_nothing() {
    let server = Server::start(".".as_ref(), "scene --rooms 2 --join-tokens");
    let issue = |secret: &[u8], expiry| {
        Issuer::new(secret).unwrap().issue(&Pass::new("Ada").with_room("match-7"), expiry)
    };
    let watch = |token: &str| {
        tickwire(&aimed("watch", &server, &format!("--hello {token} --seconds 0.5")), "")
    };
    let later = SystemTime::now() + Duration::from_secs(600);
    let token = issue(SECRET.as_bytes(), later);
    assert!(watch(&token).clean().stdout.contains("\"Ada\""));
    for (token, cause) in [
        (token.clone(), "it has been used"),
        (issue(&[7; 32], later), "its signature is wrong"),
        (issue(SECRET.as_bytes(), SystemTime::now()), "it has expired"),
        ("Ada@match-7".into(), "it is not a JWT"),
    ] {
        let run = watch(&token);
        run.fails(1, cause);
        assert!(run.json().iter().all(|line| line["event"] == "disconnected"), "{run:?}");
    }
    let log = server.stop("TERM").stderr;
    assert!(log.contains("goes to room match-7") && !log.contains(&token));
}

#[test]
fn bots_sign_their_own_tokens() {
    for protocol in ["scene", "arena"] {
        let server = Server::start(".".as_ref(), &format!("{protocol} --rooms 2 --join-tokens"));
        let bot = aimed(&format!("bot {protocol}"), &server, "--clients 4 --rooms 2 --seconds 0.1");
        let output = with_secret(&format!("{bot} --join-tokens")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        tickwire(&bot, "").fails(1, "the join token is refused");
    }
    tickwire("serve rtype --rooms 2", "").fails(2, "--rooms is for arena and scene, not rtype");
    tickwire("bot bnet localhost --rooms 2", "").fails(2, "--rooms is for arena and scene");
}

#[test]
fn every_protocol_has_metrics_and_health_checks() {
    for protocol in ["bnet", "rtype", "arena", "ronin", "scene"] {
        let server = Server::start(".".as_ref(), &format!("{protocol} {METRICS} --drain 600"));
        assert_eq!(get(&server, "/healthz"), (200, "ok\n".into()));
        assert_eq!(get(&server, "/readyz").0, 200);
        assert_eq!(get(&server, "/").0, 404);
        assert_eq!((metric(&server, "players"), metric(&server, "rooms")), (0, 1));
        // With nobody playing there is nothing to wait for.
        assert_eq!(server.stop("TERM").status, 0);
    }
}

#[test]
fn a_drain_turns_newcomers_away_and_ends_with_the_match() {
    let flags = format!("arena {METRICS} --drain 600 --countdown 0 --match-length 8 --rooms 2");
    let mut server = Server::start(".".as_ref(), &flags);
    let bots = Bots::start("bot arena", &server, "--clients 2");
    wait_until(|| metric(&server, "matches") == 1);
    let began = Instant::now();
    server.signal("TERM");
    wait_until(|| get(&server, "/readyz").0 == 503);
    assert_eq!((get(&server, "/healthz").0, metric(&server, "players")), (200, 2));
    tickwire(&aimed("bot arena", &server, "--rooms 2"), "").fails(1, "the server is shutting down");

    let stopped = server.wait();
    assert_eq!((stopped.status, total(&stopped, "matches")), (0, 1));
    assert!(began.elapsed().as_secs() >= 4, "the match was cut short");
    assert_eq!(bots.report()["played"], 2);
}

#[test]
fn a_drain_ends_at_its_time_or_at_a_second_signal() {
    for seconds in [1, 600] {
        let mut server = Server::start(".".as_ref(), &format!("scene {METRICS} --drain {seconds}"));
        let _bots = Bots::start("bot scene", &server, "");
        wait_until(|| metric(&server, "players") == 1);
        server.signal("TERM");
        if seconds == 600 {
            wait_until(|| metric(&server, "draining") == 1);
            server.signal("TERM");
        }
        assert_eq!(server.wait().status, 0);
    }
}

#[cfg(unix)]
#[test]
fn a_renewed_certificate_is_served_and_nobody_is_dropped() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, pem: String| std::fs::write(folder.path().join(name), pem).unwrap();
    let [old, new] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap());
    write("cert", old.cert.pem());
    write("key", old.signing_key.serialize_pem());
    let mut server =
        Server::start(folder.path(), &format!("arena --cert cert --key key {METRICS}"));
    let bots = Bots::start("bot arena", &server, "");
    wait_until(|| metric(&server, "players") == 1);
    let old_trust = aimed("bot arena", &server, "--seconds 0.1");

    write("cert", new.cert.pem());
    server.wait_for_log("the old certificate stays in use", 1);
    write("key", new.signing_key.serialize_pem());
    server.read_until("fingerprint");
    tickwire(&old_trust, "").fails(1, "wrong fingerprint");
    // It may come in the middle of a match, and be refused for that.
    let run = tickwire(&aimed("bot arena", &server, "--seconds 0.1"), "");
    assert!(run.status == 0 || run.stderr.contains("a match is running"), "{run:?}");
    let discover = format!("discover --to {} --json", server.said("discovery"));
    wait_until(|| tickwire(&discover, "").stdout.contains(server.said("fingerprint")));
    assert_eq!(bots.stop()["failed"], 0);
}
