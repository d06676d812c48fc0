//! Each check goes red for a machine that breaks its promise, and for no other.

use std::sync::atomic::{AtomicU8, Ordering};

use bytes::BytesMut;
use tickwire_core::{
    CloseCause, Delivery, Input, Instant, Link, Machine, Peer, Transmit, Transport,
};
use tickwire_sim::contract::{Fault, Harness, Lifecycle};
use tickwire_sim::{Conditions, Sim};

use crate::links::{ms, server_address};
use crate::toys::{Probe, Seen};

const PEER: Peer = Peer::connection(1);

#[derive(Clone, Copy, PartialEq)]
enum Bug {
    None,
    KeepsFiredTimer,
    ForgetsDeadline,
    NeverRests,
    IgnoresBlocked,
    IgnoresClosed,
    ClearsBuffer,
    UsesGlobalState,
    EndsTwice,
    NeverEnds,
    SendsReliableDatagram,
}

struct Buggy(Probe, Bug);

impl Machine for Buggy {
    type Event = Seen;

    fn transport(&self) -> Transport {
        self.0.transport()
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        static COUNTER: AtomicU8 = AtomicU8::new(0);
        match (self.1, input) {
            (Bug::KeepsFiredTimer, Input::Timeout) => self.0.alarm = Some(now),
            (Bug::IgnoresBlocked, Input::Blocked(_)) | (Bug::NeverEnds, Input::Closed(..)) => {}
            (Bug::UsesGlobalState, Input::Data(peer, _)) => {
                self.0.send(peer, &[COUNTER.fetch_add(1, Ordering::Relaxed)]);
            }
            (bug, input @ Input::Closed(..)) => {
                self.0.handle(now, input.clone());
                match bug {
                    Bug::EndsTwice => self.0.handle(now, input),
                    Bug::IgnoresClosed => self.0.send(PEER, b"hello?"),
                    _ => {}
                }
            }
            (_, input) => self.0.handle(now, input),
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        match self.1 {
            Bug::ClearsBuffer => buf.clear(),
            Bug::NeverRests => {
                return Some(Transmit::send(server_address().into(), Delivery::Unreliable));
            }
            Bug::SendsReliableDatagram => {
                let _ = self.0.poll_transmit(now, buf)?;
                return Some(Transmit::send(server_address().into(), Delivery::Reliable));
            }
            _ => {}
        }
        self.0.poll_transmit(now, buf)
    }

    fn poll_event(&mut self) -> Option<Seen> {
        self.0.poll_event()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        self.0.poll_timeout().filter(|_| self.1 != Bug::ForgetsDeadline)
    }
}

fn first_fault(bug: Bug) -> Option<Fault> {
    let mut harness = Harness::new(|| Buggy(Probe::echoing(Transport::Stream), bug))
        .with_lifecycle(|event| match *event {
            Seen::Opened(peer, _) => Lifecycle::Began(peer),
            Seen::Data(peer, ..) => Lifecycle::During(peer),
            Seen::Closed(peer, _) => Lifecycle::Ended(peer),
            _ => Lifecycle::Unrelated,
        });
    let opened = Input::Opened(PEER, Link::new(server_address()));
    let closed = Input::Closed(PEER, CloseCause::Reset);
    for input in [
        opened.clone(),
        Input::Blocked(PEER),
        Input::data(PEER, b"abc"),
        Input::Writable(PEER),
        Input::Timeout,
        closed,
        opened,
    ] {
        harness.advance(ms(1));
        harness.handle(input);
        harness.drain();
    }
    harness.finish().first().map(|violation| violation.fault)
}

#[test]
fn each_bug_is_named() {
    assert_eq!(first_fault(Bug::None), None);
    assert_eq!(first_fault(Bug::KeepsFiredTimer), Some(Fault::StaleDeadline));
    assert_eq!(first_fault(Bug::ForgetsDeadline), Some(Fault::SleptOnOutput));
    assert_eq!(first_fault(Bug::IgnoresBlocked), Some(Fault::SentWhileBlocked(PEER)));
    assert_eq!(first_fault(Bug::IgnoresClosed), Some(Fault::NotConnected(PEER)));
    assert_eq!(first_fault(Bug::ClearsBuffer), Some(Fault::MisusedBuffer));
    assert_eq!(first_fault(Bug::UsesGlobalState), Some(Fault::NotRepeatable));
    assert_eq!(first_fault(Bug::EndsTwice), Some(Fault::EventOutsideSession(PEER)));
    assert_eq!(first_fault(Bug::NeverEnds), Some(Fault::NeverEnded(PEER)));
    let stranger = server_address().into();
    assert_eq!(first_fault(Bug::SendsReliableDatagram), Some(Fault::NotADatagram(stranger)));
}

#[test]
fn endless_output_is_cut_off() {
    let mut harness = Harness::new(|| Buggy(Probe::new(Transport::Datagrams), Bug::NeverRests));
    harness.call(|machine, now| machine.0.alarm = Some(now));
    assert_eq!(harness.finish()[0].fault, Fault::EndlessOutput);
}

#[test]
fn the_simulator_reports_a_spinning_node_and_runs_on() {
    let mut sim = Sim::new(1, Conditions::default());
    let host =
        sim.listen(server_address(), Buggy(Probe::new(Transport::Stream), Bug::KeepsFiredTimer));
    sim[host].0.alarm = Some(Instant::from_millis(5));
    sim.run_for(ms(20));
    assert_eq!(
        sim.violations()[0].to_string(),
        "192.0.2.1 at 0.005000s: the deadline is not in the future after a timeout and a drain"
    );
    assert_eq!(sim.now(), Instant::from_millis(20));
}
