//! A node with several endpoints.

use std::net::SocketAddr;

use tickwire_core::{CloseCause, Input, Instant, Machine, Request, Transport};
use tickwire_sim::{Conditions, Sim};

use crate::links::{bad_link, ms, server_address};
use crate::toys::{Caller, Funnel, Probe, Seen, pieces};

#[test]
fn a_node_listens_on_two_endpoints_and_dials_a_third() {
    let mut sim = Sim::new(1, bad_link().loss(0.0).duplicate(0.0));
    let local = SocketAddr::from(([192, 0, 2, 9], 80));
    let upstream = sim.listen(server_address(), Probe::new(Transport::Stream));
    let funnel = sim.add(local.ip(), Funnel::new(([0; 4], 80).into(), server_address()));
    let by_stream = sim.dial(local, Probe::new(Transport::Stream));
    let by_datagram = sim.dial(local, Probe::new(Transport::Datagrams));
    sim[by_datagram].send(local.into(), b"one ");
    sim.run_for(ms(1000));
    assert_eq!(
        sim.take_events(funnel),
        [(Funnel::STREAM, Ok(local)), (Funnel::DATAGRAMS, Ok(local))]
    );

    let [Seen::Opened(peer, _)] = sim.take_events(by_stream)[..] else { panic!("not connected") };
    sim[by_stream].send(peer, b"two");
    sim.run_for(ms(1000));
    sim[funnel].close(Funnel::STREAM);
    sim[funnel].close(Funnel::DATAGRAMS);
    sim[by_datagram].send(local.into(), b"unheard");
    sim.run_for(ms(1000));
    assert_eq!(pieces(&sim.take_events(upstream)).concat(), b"one two");
    assert_eq!(sim.take_events(by_stream), [Seen::Closed(peer, CloseCause::Finished)]);
    assert_eq!(sim.violations(), []);
}

#[test]
fn a_dial_from_a_listener_has_its_address_and_needs_it_open() {
    let mut sim = Sim::new(1, bad_link().loss(0.0));
    let local = SocketAddr::from(([192, 0, 2, 9], 80));
    let server = sim.listen(server_address(), Probe::new(Transport::Messages));
    let caller = sim.add(local.ip(), Caller::new(local));
    sim[caller].dial(server_address(), None);
    sim.run_for(ms(2000));
    assert!(matches!(sim.take_events(server)[0], Seen::Opened(_, from) if from == local));

    sim[caller].requests.push_back(Request::Close(Caller::LISTENER));
    sim[caller].dial(server_address(), None);
    sim.run_for(ms(2000));
    let refused = Err(CloseCause::AddressUnavailable);
    assert_eq!(sim.take_events(caller), [Ok(local), Ok(server_address()), refused]);
    assert_eq!(sim.violations(), []);
}

#[test]
fn next_event_leaves_the_later_events_in_the_node() {
    let mut sim = Sim::new(1, Conditions::default());
    let host = sim.listen(server_address(), Probe::new(Transport::Datagrams));
    let (stranger, end) = (server_address().into(), Instant::from_secs(1));
    for input in [Input::Blocked(stranger), Input::Writable(stranger)] {
        Machine::handle(&mut *sim[host], Instant::ZERO, input);
    }
    sim[host].alarm = Some(Instant::from_millis(5));

    assert_eq!(sim.next_event(host, end), Some(Seen::Blocked(stranger)));
    assert_eq!(Machine::poll_event(&mut *sim[host]), Some(Seen::Writable(stranger)));
    assert_eq!(sim.next_event(host, end), Some(Seen::Alarm(Instant::from_millis(5))));
    // An answer may make a timer due at once. That is no spin.
    sim[host].alarm = Some(sim.now());
    assert!(matches!(sim.next_event(host, end), Some(Seen::Alarm(_))));
    assert_eq!((sim.next_event(host, end), sim.now()), (None, end));
    assert_eq!(sim.violations(), []);
}

#[test]
fn listening_at_another_hosts_address_fails() {
    let mut sim = Sim::new(1, bad_link());
    let funnel = sim.add([192, 0, 2, 9].into(), Funnel::new(server_address(), server_address()));
    sim.run_for(ms(1));
    assert_eq!(sim.take_events(funnel)[0], (Funnel::STREAM, Err(CloseCause::AddressUnavailable)));
}
