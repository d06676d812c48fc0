use std::net::SocketAddr;

use arena_packets::Packet;
use arena_session::Phase;
use arena_session::discovery::{Responder, Seeker, SeekerConfig, SeekerEvent, Status};
use tickwire_core::{Input, Instant, Peer};
use tickwire_sim::contract::Harness;
use tickwire_sim::{Conditions, Sim};

use crate::support::*;

fn at(text: &str) -> SocketAddr {
    text.parse().unwrap()
}

#[test]
fn a_server_is_found_once_over_a_link_that_loses_and_repeats() {
    let mut sim = Sim::new(3, Conditions::default().loss(0.2).duplicate(0.5).latency(ms(10)));
    let to = at("192.0.2.1:7421");
    let responder = sim.listen(to, Responder::new("LAN party", 7420, [7; 32]).unwrap());
    let status = Status { players: 3, capacity: 24, phase: Phase::Playing };
    sim[responder].set_status(status);
    let seeker = sim.dial(to, Seeker::new(Instant::ZERO, SeekerConfig::default(), to, 99));
    sim.run_for(ms(5_000));

    let [SeekerEvent::Found(server), SeekerEvent::Finished] = &sim.take_events(seeker)[..] else {
        panic!()
    };
    assert_eq!((server.address, &*server.name), (address(), "LAN party"));
    assert_eq!((server.fingerprint, server.status), ([7; 32], status));
    assert_eq!((sim.traffic(seeker).sent, sim.violations()), (4 * 77, &[][..]));
}

#[test]
fn no_answer_is_larger_than_its_request_and_a_flood_is_bounded() {
    assert!(Responder::new(&"x".repeat(33), 1, [0; 32]).is_err());
    let mut responder = Harness::new(|| Responder::new(&"x".repeat(32), 1, [0; 32]).unwrap());
    let request = encode(Packet::DiscoveryRequest { nonce: 5, padding: 72 });
    responder.handle(Input::data(address().into(), &request[..76]));
    let drained = responder.drain();
    assert_eq!((drained.transmits.len(), drained.events.len()), (0, 1));

    (0..1_000).for_each(|_| _ = responder.handle(Input::data(address().into(), &request)));
    let answers = responder.drain().transmits;
    assert_eq!((answers.len(), answers[0].2.len()), (256, request.len()));
    responder.handle(Input::data(address().into(), &answers[0].2[..]));
    assert_eq!(responder.drain().transmits, [], "two responders must not answer each other");
    assert_eq!(responder.finish(), []);
}

#[test]
fn each_server_has_one_entry_and_strange_or_late_answers_have_none() {
    let mut seeker =
        Harness::new(|| Seeker::new(Instant::ZERO, SeekerConfig::default(), address(), 5));
    let answer = |seeker: &mut Harness<Seeker>, from, nonce, port, players| {
        let (phase, fingerprint) = Default::default();
        let packet = Packet::DiscoveryResponse {
            nonce,
            port,
            players,
            capacity: 9,
            phase,
            fingerprint,
            name: "",
        };
        seeker.handle(Input::data(Peer::from(at(from)), &encode(packet)));
    };
    answer(&mut seeker, "192.0.2.1:7421", 5, 1, 1);
    answer(&mut seeker, "192.0.2.1:7421", 5, 1, 2);
    answer(&mut seeker, "192.0.2.1:7421", 5, 2, 3);
    answer(&mut seeker, "192.0.2.2:7421", 5, 1, 4);
    answer(&mut seeker, "192.0.2.3:7421", 6, 1, 5);
    while seeker.wake().is_some() {}
    answer(&mut seeker, "192.0.2.4:7421", 5, 1, 6);
    assert!(seeker.machine().servers().map(|server| server.status.players).eq([2, 3, 4]));
    assert_eq!(seeker.finish(), []);
}
