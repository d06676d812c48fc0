//! Under any datagrams, both ends of discovery keep the contract. The responder never sends an
//! address more than it got from there, and the seeker reports each server once.

#![no_main]

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::Duration;

use arbitrary::Arbitrary;
use arena_session::discovery::{Responder, Seeker, SeekerConfig, SeekerEvent};
use libfuzzer_sys::fuzz_target;
use tickwire_core::{Input, Instant, Peer};
use tickwire_sim::contract::Harness;

#[derive(Arbitrary, Debug)]
enum Step<'a> {
    ToResponder(u8, Datagram<'a>),
    ToSeeker(u8, Datagram<'a>),
    Block(u8, bool),
    Wait(u8),
    Drain,
}

#[derive(Arbitrary, Debug)]
enum Datagram<'a> {
    Bytes(&'a [u8]),
    /// The last that the other end sent, perhaps with one byte changed.
    Relayed(Option<(u8, u8)>),
}

fuzz_target!(|steps: Vec<Step<'_>>| {
    let mut responder = Harness::new(|| Responder::new(&"n".repeat(32), 7420, [5; 32]).unwrap());
    let mut seeker =
        Harness::new(|| Seeker::new(Instant::ZERO, SeekerConfig::default(), address(0), 7));
    let (mut request, mut response) = (Vec::new(), Vec::new());
    let (mut credit, mut found) = ([0; 4], BTreeSet::new());
    for step in [Step::Drain].into_iter().chain(steps).chain([Step::Drain]) {
        match step {
            Step::ToResponder(host, datagram) => {
                let bytes = datagram.bytes(&request);
                credit[usize::from(host % 4)] += bytes.len();
                responder.handle(Input::data(peer(host), &bytes));
            }
            Step::ToSeeker(host, datagram) => {
                seeker.handle(Input::data(peer(host), &datagram.bytes(&response)));
            }
            Step::Block(host, is_blocked) => {
                let input = if is_blocked { Input::Blocked } else { Input::Writable };
                responder.handle(input(peer(host)));
                seeker.handle(input(peer(host)));
            }
            Step::Wait(millis) => {
                seeker.advance(Duration::from_millis(millis.into()));
                seeker.handle(Input::Timeout);
            }
            Step::Drain => {
                for (to, _, bytes) in responder.drain().transmits {
                    let credit =
                        &mut credit[usize::from((0..4).find(|&it| peer(it) == to).unwrap())];
                    *credit = credit.checked_sub(bytes.len()).expect("it amplified");
                    response = bytes.into();
                }
                let drained = seeker.drain();
                drained.transmits.into_iter().for_each(|(_, _, bytes)| request = bytes.into());
                for event in drained.events {
                    if let SeekerEvent::Found(server) = event {
                        assert!(found.insert(server.address));
                    }
                }
            }
        }
    }
    assert!(seeker.machine().servers().map(|server| server.address).eq(found));
    assert_eq!((responder.finish(), seeker.finish()), (vec![], vec![]));
});

impl Datagram<'_> {
    fn bytes(self, last: &[u8]) -> Vec<u8> {
        match self {
            Self::Bytes(bytes) => bytes.to_vec(),
            Self::Relayed(edit) => {
                let mut bytes = last.to_vec();
                if let Some((place, byte)) = edit.filter(|it| usize::from(it.0) < last.len()) {
                    bytes[usize::from(place)] = byte;
                }
                bytes
            }
        }
    }
}

fn address(host: u8) -> SocketAddr {
    ([192, 0, 2, host % 4], 7421).into()
}

fn peer(host: u8) -> Peer {
    address(host).into()
}
