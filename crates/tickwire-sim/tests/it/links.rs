//! What each condition does to each transport.

use std::net::SocketAddr;
use std::time::Duration;

use tickwire_core::{Action, CloseCause, Delivery, Instant, Peer, Solo, Transport};
use tickwire_sim::{Conditions, Host, RecordKind, Sim};

use crate::toys::{Probe, Seen, pieces};

pub(crate) const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) fn server_address() -> SocketAddr {
    ([192, 0, 2, 1], 7000).into()
}

pub(crate) fn bad_link() -> Conditions {
    Conditions::default().loss(0.2).duplicate(0.05).latency(ms(100)).jitter(ms(50))
}

struct Pair {
    sim: Sim,
    server: Host<Solo<Probe>>,
    client: Host<Solo<Probe>>,
    /// The server, as the client knows it.
    peer: Peer,
}

impl Pair {
    fn new(transport: Transport, conditions: Conditions) -> Self {
        let mut sim = Sim::new(7, conditions);
        let server = sim.listen(server_address(), Probe::new(transport));
        let client = sim.dial(server_address(), Probe::new(transport));
        sim.run_for(ms(10_000));
        sim.take_events(server);
        let peer = match sim.take_events(client)[..] {
            [Seen::Opened(peer, _)] => peer,
            _ => server_address().into(),
        };
        Self { sim, server, client, peer }
    }

    fn queue(&mut self, action: Action, bytes: &[u8]) {
        self.sim[self.client].queue(self.peer, action, bytes);
    }

    fn received_within(&mut self, duration: Duration) -> Vec<Seen> {
        self.sim.run_for(duration);
        assert_eq!(self.sim.violations(), []);
        self.sim.take_events(self.server)
    }
}

/// Sends numbered datagrams all at once, and gives each arrival's number and delay.
fn datagrams(count: u16, size: usize, conditions: Conditions) -> Vec<(u16, Duration)> {
    let mut pair = Pair::new(Transport::Datagrams, conditions);
    let start = pair.sim.now();
    for number in 0..count {
        let mut bytes = number.to_le_bytes().to_vec();
        bytes.resize(size, 0);
        pair.queue(Action::Send(Delivery::Unreliable), &bytes);
    }
    let arrivals = pair.received_within(ms(5000)).into_iter().map(|seen| match seen {
        Seen::Data(_, bytes, at) => (u16::from_le_bytes([bytes[0], bytes[1]]), at - start),
        other => panic!("{other:?}"),
    });
    arrivals.collect()
}

#[test]
fn loss_keeps_its_share_whatever_the_burst_length() {
    for (burst, mean_run) in [(1.0, 1.25), (8.0, 8.0)] {
        let arrived = datagrams(40_000, 2, Conditions::default().loss(0.2).burst(burst));
        let lost = 40_000.0 - arrived.len() as f64;
        let runs = arrived.windows(2).filter(|pair| pair[1].0 - pair[0].0 > 1).count();
        assert!((0.18..0.22).contains(&(lost / 40_000.0)), "{lost} lost");
        assert!((0.9..1.1).contains(&(lost / runs as f64 / mean_run)), "{lost} in {runs} runs");
    }
    assert_eq!(datagrams(100, 2, Conditions::default().loss(1.0)), []);
}

#[test]
fn jitter_fills_its_range_and_reorders() {
    let arrived = datagrams(2000, 2, Conditions::default().latency(ms(100)).jitter(ms(50)));
    assert_eq!(arrived.len(), 2000);
    assert!((ms(50)..ms(51)).contains(&arrived[0].1));
    assert!((ms(149)..=ms(150)).contains(&arrived[1999].1));
    assert!(!arrived.is_sorted_by_key(|(number, _)| *number));
}

#[test]
fn a_share_of_datagrams_arrives_twice() {
    let arrived = datagrams(10_000, 2, Conditions::default().duplicate(0.05)).len();
    assert!((10_400..10_600).contains(&arrived), "{arrived}");
}

#[test]
fn a_slow_link_spaces_datagrams_and_drops_those_that_would_wait_long() {
    let arrived = datagrams(10, 1000, Conditions::default().bandwidth(10_000));
    assert_eq!(arrived, [(0, ms(100)), (1, ms(200)), (2, ms(300))]);
}

#[test]
fn a_datagram_over_the_mtu_is_dropped() {
    let link = Conditions::default().mtu(500);
    assert_eq!((datagrams(1, 500, link).len(), datagrams(1, 501, link).len()), (1, 0));
}

#[test]
fn a_stream_arrives_whole_in_other_pieces_and_then_closes() {
    let mut pair = Pair::new(Transport::Stream, bad_link());
    let sent: Vec<u8> = (0..300_000u32).map(|at| (at % 251) as u8).collect();
    sent.chunks(999).for_each(|chunk| pair.queue(Action::Send(Delivery::Reliable), chunk));
    pair.queue(Action::Close, &[]);
    let events = pair.received_within(ms(60_000));
    assert_eq!(pieces(&events).concat(), sent);
    assert!(pieces(&events).iter().any(|piece| piece.len() < 299));
    assert!(pieces(&events).iter().any(|piece| piece.len() > 999));
    assert!(matches!(events.last(), Some(Seen::Closed(_, CloseCause::Finished))));
    let paced = pair.sim.take_events(pair.client);
    assert_eq!(paced[..2], [Seen::Blocked(pair.peer), Seen::Writable(pair.peer)]);
    assert_eq!(pair.sim.traffic(pair.client).sent, 300_000);
    assert_eq!(pair.sim.traffic(pair.server).received, 300_000);
}

#[test]
fn reliable_messages_keep_their_bounds_and_order() {
    let mut pair = Pair::new(Transport::Messages, bad_link());
    let sent = [0, 1, 1200, 1201, 0, 9000, 5].map(|size| vec![size as u8; size]);
    sent.iter().for_each(|message| pair.queue(Action::Send(Delivery::Reliable), message));
    assert_eq!(pieces(&pair.received_within(ms(20_000))), sent);
}

#[test]
fn as_on_quic_a_listeners_reliable_messages_wait_for_the_diallers_first() {
    let mut sim = Sim::new(7, bad_link());
    let server = sim.listen(server_address(), Probe::new(Transport::Messages));
    let client = sim.dial(server_address(), Probe::new(Transport::Messages));
    sim.run_for(ms(10_000));
    for (speaker, client_has) in [(server, 0), (client, 5)] {
        let [Seen::Opened(peer, _)] = sim.take_events(speaker)[..] else { panic!("not open") };
        sim[speaker].send(peer, b"hello");
        sim.run_for(ms(10_000));
        assert_eq!(sim.traffic(client).received, client_has);
    }
    assert_eq!(pieces(&sim.take_events(client)), ["hello"]);
}

#[test]
fn large_unreliable_messages_survive_loss_but_few_are_in_flight() {
    let mut pair = Pair::new(Transport::Messages, bad_link());
    for _ in 0..2 {
        (0..10).for_each(|_| pair.queue(Action::Send(Delivery::Unreliable), &[7; 64_000]));
        assert_eq!(pieces(&pair.received_within(ms(20_000))), vec![vec![7; 64_000]; 4]);
    }
}

#[test]
fn a_partition_delays_a_stream_and_in_the_end_breaks_it() {
    let mut pair = Pair::new(Transport::Stream, Conditions::default());
    let (a, b) = (pair.client.ip(), pair.server.ip());
    pair.sim.partition(a, b);
    pair.queue(Action::Send(Delivery::Reliable), b"late");
    assert_eq!(pair.received_within(ms(60_000)), []);
    pair.sim.heal(b, a);
    assert_eq!(pieces(&pair.received_within(ms(1000))).concat(), b"late");

    pair.sim.partition(a, b);
    pair.queue(Action::Send(Delivery::Reliable), b"never");
    assert!(matches!(
        pair.received_within(ms(121_000))[..],
        [Seen::Closed(_, CloseCause::TimedOut)]
    ));
    assert_eq!(pair.sim.take_events(pair.client), [Seen::Closed(pair.peer, CloseCause::TimedOut)]);
}

#[test]
fn an_abort_is_a_reset() {
    let mut pair = Pair::new(Transport::Stream, bad_link());
    pair.queue(Action::Abort, &[]);
    assert!(matches!(pair.received_within(ms(9000))[..], [Seen::Closed(_, CloseCause::Reset)]));
}

#[test]
fn a_dial_is_refused_by_a_closed_port_and_ignored_by_a_crashed_host() {
    let Pair { mut sim, server, .. } = Pair::new(Transport::Stream, bad_link());
    let refused = sim.dial((server.ip(), 1).into(), Probe::new(Transport::Stream));
    sim.run_for(ms(9000));
    assert!(matches!(sim.take_events(refused)[..], [Seen::Closed(_, CloseCause::Refused)]));
    sim.crash(server);
    let ignored = sim.dial(server_address(), Probe::new(Transport::Stream));
    sim.run_for(ms(121_000));
    assert!(matches!(sim.take_events(ignored)[..], [Seen::Closed(_, CloseCause::TimedOut)]));
}

#[test]
fn a_link_of_its_own_holds_in_one_direction() {
    let Pair { mut sim, client, peer, .. } = Pair::new(Transport::Datagrams, Conditions::default());
    let echo = sim.listen(([192, 0, 2, 2], 1).into(), Probe::echoing(Transport::Datagrams));
    let echo_peer = Peer::from(SocketAddr::new(echo.ip(), 1));
    sim.set_link(client.ip(), echo.ip(), Conditions::default().latency(ms(70)));
    sim.capture(client);
    sim[client].send(echo_peer, b"x");
    sim[client].send(peer, b"y");
    sim[client].alarm = Some(Instant::from_millis(10_020));
    sim.run_for(ms(1000));
    let echoed = Seen::Data(echo_peer, "x".into(), Instant::from_millis(10_070));
    assert_eq!(sim.take_events(client), [Seen::Alarm(Instant::from_millis(10_020)), echoed]);
    let records =
        sim.take_records(client).into_iter().map(|record| (record.source.ip(), record.kind));
    let expected = [(client.ip(), "y"), (client.ip(), "x"), (echo.ip(), "x")];
    assert!(records.eq(expected.map(|(ip, text)| (ip, RecordKind::Data(text.into())))));
}
