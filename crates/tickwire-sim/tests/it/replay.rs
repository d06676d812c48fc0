//! One seed, one run.

use std::process::Command;

use tickwire_core::Transport;
use tickwire_sim::{Conditions, Sim};

use crate::links::{ms, server_address};
use crate::toys::{Probe, Seen};

/// The digest and every event of 32 clients. Half the links have no jitter, so many times are equal.
fn trace(seed: u64) -> String {
    let steady = Conditions::default().loss(0.2).duplicate(0.1).latency(ms(20));
    let mut sim = Sim::new(seed, steady);
    let server = sim.listen(server_address(), Probe::echoing(Transport::Stream));
    let clients = [(); 32].map(|()| sim.dial(server_address(), Probe::new(Transport::Stream)));
    for client in clients.iter().step_by(2) {
        sim.set_link(client.ip(), server.ip(), steady.jitter(ms(10)));
    }
    sim.run_for(ms(5000));
    for client in clients {
        let [Seen::Opened(peer, _)] = sim.take_events(client)[..] else { panic!("not connected") };
        (0..20).for_each(|round| sim[client].send(peer, &[round; 9]));
    }
    sim.run_for(ms(10_000));
    let events = clients.map(|client| sim.take_events(client));
    format!("{:016x} {:?} {events:?}", sim.digest(), sim.take_events(server))
}

#[test]
#[ignore = "the fresh process of the test below"]
fn write_trace() {
    println!("{}", trace(1));
}

#[test]
fn a_seed_replays_in_this_process_and_in_a_fresh_one() {
    let first = trace(1);
    assert!(first == trace(1));
    let fresh = Command::new(std::env::current_exe().unwrap())
        .args(["replay::write_trace", "--ignored", "--nocapture"])
        .output()
        .unwrap();
    assert!(String::from_utf8(fresh.stdout).unwrap().contains(&first));
    let other = trace(2);
    assert!(first[..16] != other[..16] && first[16..] != other[16..]);
}

/// Users keep seeds that found faults, so an upgrade of the generator must not change runs unseen.
#[test]
fn a_seed_means_the_same_run_as_it_always_has() {
    assert_eq!(&trace(1)[..16], "43b1ce32864950b0");
}
