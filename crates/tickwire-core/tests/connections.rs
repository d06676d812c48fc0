//! The table of connections.

use std::time::Duration;

use tickwire_core::connections::{Config, Expiry, Key, Notice, Refusal, Table};
use tickwire_core::{Input, Instant, Link, Peer, Rate, Transmit};

const PEER: Peer = Peer::connection(1);
const START: Instant = Instant::ZERO;

fn config() -> Config {
    Config::new(Duration::from_secs(10), Duration::from_secs(4))
}

fn at(seconds: u64) -> Instant {
    Instant::from_secs(seconds)
}

fn link(address: &str) -> Link {
    Link::new((address.parse::<std::net::IpAddr>().unwrap(), 4000).into())
}

fn with_one(config: Config) -> (Table<()>, Key) {
    let mut table = Table::new(config);
    let (key, _) = table.open(START, PEER, link("192.0.2.1"), ());
    (table, key)
}

/// Sleeps from deadline to deadline.
fn next_expiry(table: &mut Table<()>) -> (Instant, Expiry) {
    loop {
        let now = table.poll_timeout(START).unwrap();
        if let Some((_, expiry)) = table.pop_expired(now) {
            return (now, expiry);
        }
    }
}

#[test]
fn talk_puts_off_the_idle_timeout_but_never_the_handshakes() {
    let (mut table, _) = with_one(config());
    table.handle(at(9), Input::data(PEER, b"x"));
    assert_eq!(next_expiry(&mut table), (at(10), Expiry::Handshake));

    let (mut table, key) = with_one(config());
    table.admit(at(9), key);
    assert_eq!(table.poll_timeout(at(9)), Some(at(13)));
    table.handle(at(12), Input::data(PEER, b"x"));
    assert_eq!(next_expiry(&mut table), (at(16), Expiry::Idle));

    let (mut table, _) = with_one(config().idles_in_handshake(true));
    assert_eq!(next_expiry(&mut table), (at(4), Expiry::Idle));
}

#[test]
fn each_limit_counts_its_own_stage_and_the_first_address() {
    let config = config().max_handshakes(2).max_handshakes_per_address(1).max_per_address(2);
    let (mut table, first) = with_one(config);
    let mut number = 1;
    let mut open = |table: &mut Table<()>, address| {
        number += 1;
        let (key, refusal) = table.open(START, Peer::connection(number), link(address), ());
        refusal.inspect(|_| assert!(table.close(START, key))).map_or(Ok(key), Err)
    };
    assert_eq!(open(&mut table, "::ffff:192.0.2.1"), Err(Refusal::TooManyFromAddress));
    table.admit(START, first);
    let second = open(&mut table, "192.0.2.1").unwrap();
    let third = open(&mut table, "192.0.2.2").unwrap();
    assert_eq!(open(&mut table, "192.0.2.3"), Err(Refusal::TooManyHandshakes));
    table.admit(START, second);
    assert_eq!(open(&mut table, "192.0.2.1"), Err(Refusal::TooManyFromAddress));

    table.handle(START, Input::LinkChanged(PEER, link("192.0.2.9")));
    table.remove(first);
    let fourth = open(&mut table, "192.0.2.1").unwrap();
    assert!(table.get(first).is_none() && table.handshakes() == 2);

    assert_eq!(table.shut_down(), [second, third, fourth]);
    assert_eq!(open(&mut table, "192.0.2.4"), Err(Refusal::ShutDown));
}

#[test]
fn a_host_may_name_a_connection_by_its_address() {
    let (mut table, numbered) = with_one(config());
    let peer = Peer::from(link("192.0.2.2").address());
    let (key, _) = table.open(START, peer, link("192.0.2.2"), ());
    assert!(table.key(peer) == Some(key) && table.keys().eq([numbered, key]));
    table.remove(key);
    assert_eq!(table.key(peer), None);
}

#[test]
fn several_messages_are_counted_together_or_not_at_all() {
    let (mut table, key) = with_one(config().message_rate(Rate::new(Duration::from_secs(1), 5)));
    assert_eq!(
        [3, 3, 2, 1].map(|count| table.allow(START, key, count)),
        [true, false, true, false]
    );
    assert!(table.allow(at(1), key, 1));
}

#[test]
fn a_blocked_peer_has_two_seconds_to_take_its_goodbye() {
    for is_writable_in_time in [true, false] {
        let (mut table, key) = with_one(config());
        table.handle(START, Input::Blocked(PEER));
        assert!(table.close(START, key) && !table.close(START, key));
        assert_eq!(table.handle(at(1), Input::data(PEER, b"x")), None);
        assert_eq!(table.first_awake(), Some(key));
        table.rest_first();
        assert_eq!(table.poll_close(START, key, false), None);
        assert_eq!(table.poll_timeout(START), Some(at(2)));

        let (now, last) = if is_writable_in_time {
            assert_eq!(table.handle(at(1), Input::Writable(PEER)), Some(Notice::Writable(key)));
            (at(1), Transmit::close(PEER))
        } else {
            assert_eq!(table.pop_expired(at(2)), None);
            (at(2), Transmit::abort(PEER))
        };
        assert_eq!(table.first_awake(), Some(key));
        assert_eq!(table.poll_close(now, key, is_writable_in_time), Some(last));
        assert_eq!((table.first_awake(), table.poll_timeout(now)), (None, None));
    }
}
