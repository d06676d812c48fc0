//! More logins than a server can hash.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::{Duration, Instant};

use argon2::password_hash::PasswordHasher;
use argon2::{Argon2, Params};
use bnet_login::{CallError, Credentials, LoginClient, LoginError};
use tempfile::TempDir;

use crate::run::{tickwire, tickwire_in};
use crate::server::Server;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Granted,
    Busy,
}

/// The accounts `p0`, `p1` and so on, whose password `pw` takes this many passes to hash.
fn accounts(count: usize, passes: u32) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    tickwire_in(folder.path(), "account add first --accounts a.db", "pw").clean();
    let params = Params::new(Params::DEFAULT_M_COST, passes, 1, None).unwrap();
    let hash = Argon2::from(params).hash_password(b"pw").unwrap().to_string();
    let mut file = rusqlite::Connection::open(folder.path().join("a.db")).unwrap();
    let transaction = file.transaction().unwrap();
    for index in 0..count {
        let sql = "INSERT INTO accounts (name, password_hash) VALUES (?, ?)";
        transaction.execute(sql, (format!("p{index}"), &hash)).unwrap();
    }
    transaction.commit().unwrap();
    folder
}

fn client(server: &Server) -> LoginClient {
    LoginClient::new(&format!("http://{}", server.said("login"))).timeout(Duration::from_secs(60))
}

/// Panics at anything but a token, or a 503 that says when to come back.
fn log_in(client: &LoginClient) -> Outcome {
    match client.log_in(&Credentials::new("p0", "pw")) {
        Ok(_) => Outcome::Granted,
        Err(CallError::Refused {
            cause: LoginError::Status(503), retry_after: Some(_), ..
        }) => Outcome::Busy,
        Err(error) => panic!("{error:?}"),
    }
}

#[test]
fn in_a_rush_of_bnet_logins_some_get_in_and_the_rest_are_told_to_come_back() {
    let folder = accounts(1, 20);
    let server = Server::start(folder.path(), "bnet --accounts a.db");
    let client = client(&server);
    let outcomes = thread::scope(|scope| {
        [(); 200].map(|()| scope.spawn(|| log_in(&client))).map(|it| it.join().unwrap())
    });
    assert!(outcomes.contains(&Outcome::Granted) && outcomes.contains(&Outcome::Busy));
    assert_eq!(log_in(&client), Outcome::Granted);
}

#[test]
fn ronin_says_that_it_is_full_to_logins_that_it_could_not_check_in_time() {
    let folder = accounts(100, 20);
    let server = Server::start(folder.path(), "ronin --accounts a.db --handshake-timeout 2");
    let (lobby, trust) = (server.said("listening"), server.trust());
    let args =
        format!("bot ronin {lobby} {trust} --clients 100 --credentials - --seconds 0.1 --json");
    let credentials: String = (0..100).map(|index| format!("p{index}:pw\n")).collect();
    let report = &tickwire(&args, credentials).json()[0];
    let mut reasons = report["failures"].as_object().unwrap().keys();
    assert!(reasons.any(|reason| reason.contains("the server is full")), "{report}");
}

#[test]
fn a_guesser_is_told_how_long_to_wait() {
    let folder = accounts(0, 1);
    let server = Server::start(folder.path(), "bnet --accounts a.db");
    let client = client(&server);
    let wait = (0..20).find_map(|_| match client.log_in(&Credentials::new("first", "guess")) {
        Err(CallError::Refused { cause: LoginError::RateLimited, retry_after, .. }) => retry_after,
        _ => None,
    });
    assert_eq!(wait, Some(Duration::from_secs(10)));
}

#[test]
fn a_request_whose_body_never_comes_gets_a_status() {
    let server = Server::start(".".as_ref(), "bnet");
    let mut stream = TcpStream::connect(server.said("login")).unwrap();
    let head = "POST /api/v1/auth/static HTTP/1.1\r\nHost: x\r\nContent-Length: 40\r\n\r\n";
    stream.write_all(head.as_bytes()).unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 408 "), "{answer:?}");
}

#[test]
#[ignore = "it takes over a minute of an idle machine; `.ci/scale logins` runs it"]
fn logins_go_on_at_the_hash_rate_through_a_minute_of_overload() {
    const SLICE: Duration = Duration::from_secs(10);
    const SLICES: u32 = 6;

    let folder = accounts(1, Params::DEFAULT_T_COST);
    let server = Server::start_with(folder.path(), "bnet --accounts a.db", |command| {
        command.env("RUST_LOG", "warn");
    });
    let client = client(&server);
    let before = hash_rate(&client, SLICE);
    let offered = 100.0 + before;
    let answers = offer(&client, offered, SLICE * SLICES);
    println!("the hash rate is {before:.0} a second, and {offered:.0} a second were offered");

    for outcome in [Outcome::Granted, Outcome::Busy] {
        let of_this_kind = answers.iter().filter(|it| it.outcome == outcome);
        let mut waits: Vec<_> = of_this_kind.map(|it| it.answered - it.sent).collect();
        waits.sort();
        let [p50, p99] = [50, 99].map(|percent| waits[waits.len() * percent / 100]);
        println!("{outcome:?}: {} logins, answered in p50 {p50:.1?}, p99 {p99:.1?}", waits.len());
        assert!(outcome == Outcome::Granted || p50 < Duration::from_millis(100));
    }
    let rates: Vec<_> = (0..SLICES)
        .map(|slice| {
            let period = SLICE * slice..SLICE * (slice + 1);
            let granted = answers.iter().filter(|it| it.outcome == Outcome::Granted);
            granted.filter(|it| period.contains(&it.answered)).count() as f64 / SLICE.as_secs_f64()
        })
        .collect();
    println!("logins a second, in each {SLICE:?}: {rates:.0?}");
    // The load is made on the same cores.
    assert!(rates.iter().all(|&rate| rate > 0.75 * before));
}

/// Times are from the start of the load.
struct Answer {
    sent: Duration,
    answered: Duration,
    outcome: Outcome,
}

/// Logins a second for a few clients who each wait for their answer, and so never overload it.
fn hash_rate(client: &LoginClient, duration: Duration) -> f64 {
    let start = Instant::now();
    let count = || {
        let outcomes = std::iter::repeat_with(|| log_in(client));
        let in_time = outcomes.take_while(|_| start.elapsed() < duration);
        in_time.filter(|&outcome| outcome == Outcome::Granted).count()
    };
    let counts = thread::scope(|scope| [(); 4].map(|()| scope.spawn(count)).map(|it| it.join()));
    counts.into_iter().map(Result::unwrap).sum::<usize>() as f64 / start.elapsed().as_secs_f64()
}

/// Sends logins on a fixed schedule, however the earlier ones fare.
fn offer(client: &LoginClient, per_second: f64, duration: Duration) -> Vec<Answer> {
    let start = Instant::now();
    let schedule = (0..).map(|index| Duration::from_secs_f64(f64::from(index) / per_second));
    let (sender, answers) = std::sync::mpsc::channel();
    thread::scope(|scope| {
        for sent in schedule.take_while(|&time| time < duration) {
            thread::sleep(sent.saturating_sub(start.elapsed()));
            let sender = &sender;
            scope.spawn(move || {
                let outcome = log_in(client);
                sender.send(Answer { sent, answered: start.elapsed(), outcome }).unwrap();
            });
        }
    });
    answers.try_iter().collect()
}
