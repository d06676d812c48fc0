//! What every server goes through.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use tickwire_core::{CloseCause, Input, Instant, Link, Machine, Peer, Transport};

use crate::host::{Cost, Host};

pub const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
pub const MAX_CLIENTS: usize = 16_000;
/// How many peers each count is the mean of.
const SAMPLES: u64 = 25;

/// A server machine, with the least of a game and of its clients. A peer goes by its number.
pub trait Subject: Machine + Sized {
    /// Whether everyone is told of a join or a leave.
    const ANNOUNCES: bool;

    fn create() -> Self;

    fn play(&mut self, now: Instant, event: Self::Event);

    fn client_count(&self) -> usize;

    fn join(host: &mut Host<Self>, number: u64);

    /// The least that keeps a session alive.
    fn ping() -> Vec<u8>;

    /// Counts what only this server does, for some of the peers that are in.
    fn count_its_own(host: &mut Host<Self>, samples: &[u64], all: &[u64]);

    fn leave(host: &mut Host<Self>, number: u64) {
        host.give(Input::Closed(Self::peer(number), CloseCause::Reset));
    }

    fn peer(number: u64) -> Peer {
        Peer::connection(number)
    }
}

pub fn address(number: u64) -> SocketAddr {
    (Ipv4Addr::from_bits(0x0a00_0000 + number as u32), 5000).into()
}

pub fn opened(number: u64) -> Input<'static> {
    Input::Opened(Peer::connection(number), Link::new(address(number)).with_max_unreliable(1_200))
}

pub fn run<S: Subject>(peers: u64) -> Vec<Cost> {
    let (mut host, ping) = (Host::<S>::new(), S::ping());
    let count_change = |host: &mut Host<S>, name, peers: &[u64], step: fn(&mut Host<S>, u64)| {
        let step = |host: &mut Host<S>, &number: &u64| step(host, number);
        if S::ANNOUNCES {
            host.count_broadcast(name, peers, step)
        } else {
            host.count(name, peers, step)
        }
    };
    // A microsecond apart, so that each timer fires alone.
    for number in 0..peers {
        host.now += Duration::from_micros(1);
        S::join(&mut host, number);
    }
    let (heard, silent) = (Vec::from_iter(0..SAMPLES), Vec::from_iter(SAMPLES..2 * SAMPLES));
    host.wait(IDLE_TIMEOUT / 2);
    heard.iter().for_each(|&number| host.hear(number, &ping));
    host.wait((Instant::ZERO + IDLE_TIMEOUT) - host.now);
    host.count("the timer of a live peer", &heard, |host, _| host.wake());
    assert_eq!(host.server.client_count() as u64, peers);
    count_change(&mut host, "an idle timeout", &silent, |host, _| host.wake());
    assert_eq!(host.server.client_count() as u64, peers - SAMPLES);

    (2 * SAMPLES..peers).for_each(|number| host.hear(number, &ping));
    host.wait(Duration::from_millis(20));
    count_change(&mut host, "a join", &Vec::from_iter(peers..peers + SAMPLES), S::join);
    assert_eq!(host.server.client_count() as u64, peers);

    let all = Vec::from_iter((0..SAMPLES).chain(2 * SAMPLES..peers + SAMPLES));
    let samples = Vec::from_iter(all.iter().copied().step_by((peers / SAMPLES) as usize));
    host.count("a ping", &samples, |host, &number| host.hear(number, &ping));
    host.count("blocked, then writable", &samples, |host, &number| {
        host.give(Input::Blocked(S::peer(number)));
        host.give(Input::Writable(S::peer(number)));
    });
    host.count("a timeout before the deadline", &samples, |host, _| host.give(Input::Timeout));
    host.count("a stranger who comes and goes", &samples, |host, number| {
        let number = 2 * peers + number;
        if host.server.transport() != Transport::Datagrams {
            host.give(opened(number));
        }
        S::leave(host, number);
    });
    S::count_its_own(&mut host, &samples, &all);
    count_change(&mut host, "a leave", &samples, S::leave);
    assert_eq!(host.server.client_count() as u64, peers - SAMPLES);
    host.costs
}
