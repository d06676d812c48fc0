//! A whole server on loopback: what an operator pays for each client and tick.
//!
//! The clients play in a second process, so that this one's processor time is the server's alone.
//! In each tick a client sends a small input, at its own phase, and gets a snapshot. The servers
//! take turns, and each figure is the median of its turns.

mod bare;
mod netcode;
mod ours;

use std::io::{Read, stdin};
use std::net::{SocketAddr, UdpSocket};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use crate::allocations;
use crate::harness::{Case, Outcome, clock};

const CLIENTS: usize = 200;
const TICK: Duration = Duration::from_nanos(1_000_000_000 / 30);
const INPUT: [u8; 30] = [1; 30];
const SNAPSHOT: [u8; 600] = [2; 600];
/// For the handshakes, and for QUIC to find the path's packet size.
const WARM_UP_TICKS: usize = 60;
const TIMED_TICKS: usize = 90;
const TURNS: usize = 3;
const LEAST_DELIVERY: f64 = 0.99;

trait Server {
    /// Names its kind of client, and says what that needs to connect.
    fn invitation(&self) -> String;

    /// Runs until it is time for a tick, and sends every client a snapshot. Gives the number of
    /// inputs that arrived whole since the last.
    fn tick(&mut self, at: Instant) -> usize;
}

trait Client {
    /// Reads what has come and sends an input. Gives the number of whole snapshots.
    fn frame(&mut self) -> usize;
}

/// For one client and tick.
#[derive(Clone, Copy)]
struct Cost {
    ns: f64,
    allocations: f64,
}

type Start = fn() -> Box<dyn Server>;

pub fn cases() -> Vec<Case> {
    let drivers: [(_, Start); 2] = [("Polled", ours::polled), ("Driver", ours::driver)];
    let case =
        |(name, start)| Case::new(format!("sockets/{CLIENTS}/{name}"), move || compare(start));
    drivers.into_iter().map(case).collect()
}

fn compare(ours: Start) -> Vec<Outcome> {
    let servers: [Start; 3] = [ours, netcode::server, bare::server];
    let turns = [(); TURNS].map(|()| servers.map(|start| measure(&mut *start())));
    let [ours, renet, bare] = [0, 1, 2].map(|server| {
        let mut costs = turns.map(|turn| turn[server]);
        costs.sort_by(|a, b| a.ns.total_cmp(&b.ns));
        costs[TURNS / 2]
    });
    let outcome = |(peer, cost): (_, Cost)| Outcome {
        peer,
        ours_ns: ours.ns,
        peer_ns: cost.ns,
        ratio: cost.ns / ours.ns,
        allocations: ours.allocations,
        ours_bytes: None,
        peer_bytes: None,
    };
    [("renet", renet), ("bare UDP", bare)].map(outcome).into()
}

fn measure(server: &mut dyn Server) -> Cost {
    let clients = Command::new(std::env::current_exe().expect("the program knows its file"))
        .args(["--clients", &server.invitation()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("the clients start");
    let mut next = Instant::now();
    let mut run = |ticks: usize| -> usize {
        let tick = |_| {
            next += TICK;
            server.tick(next)
        };
        (0..ticks).map(tick).sum()
    };
    run(WARM_UP_TICKS);
    let (start, mut inputs) = (clock(), 0);
    let allocations = allocations::count(|| inputs = run(TIMED_TICKS));
    let time = clock() - start;

    // Closing their input tells the clients to report.
    let report = clients.wait_with_output().expect("the clients end").stdout;
    let snapshots: usize =
        String::from_utf8_lossy(&report).trim().parse().expect("the clients report");
    let operations = (CLIENTS * TIMED_TICKS) as f64;
    for (what, count) in [("inputs", inputs), ("snapshots", snapshots)] {
        assert!(
            count as f64 >= LEAST_DELIVERY * operations,
            "only {count} of {operations} {what} arrived"
        );
    }
    Cost { ns: time.as_nanos() as f64 / operations, allocations: allocations as f64 / operations }
}

/// Plays until standard input ends, and prints how many snapshots came in the timed ticks.
pub fn play_clients(invitation: &str) {
    let words: Vec<_> = invitation.split(' ').collect();
    let server: SocketAddr = words[1].parse().expect("an invitation has an address");
    let join = |number| match words[0] {
        ours::KIND => ours::client(server, words[2]),
        netcode::KIND => netcode::client(server, number),
        _ => bare::client(server),
    };
    let mut clients: Vec<_> = (0..CLIENTS).map(join).collect();
    let end = thread::spawn(|| stdin().read(&mut [0]));
    let (mut next, mut snapshots_by_tick) = (Instant::now(), Vec::new());
    while !end.is_finished() {
        let frame = |client: &mut Box<dyn Client>| {
            next += TICK / CLIENTS as u32;
            sleep_until(next);
            client.frame()
        };
        snapshots_by_tick.push(clients.iter_mut().map(frame).sum::<usize>());
    }
    // The last ticks are left out, since the server stopped somewhere in them.
    println!("{}", snapshots_by_tick.iter().rev().skip(2).take(TIMED_TICKS).sum::<usize>());
}

fn sleep_until(time: Instant) {
    thread::sleep(time.saturating_duration_since(Instant::now()));
}

fn loopback_socket() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").expect("loopback has a free port");
    socket.set_nonblocking(true).expect("a socket can be made not to wait");
    socket
}

/// With the receive buffer that our drivers ask for.
fn server_socket() -> UdpSocket {
    let socket = loopback_socket();
    _ = socket2::SockRef::from(&socket).set_recv_buffer_size(2 << 20);
    socket
}
