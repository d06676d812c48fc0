//! Both ends together, and the promises that both keep.

use std::fmt::{Debug, Write};

use bnet_session::{DisconnectReason, Reason};
use proptest::collection::vec;
use proptest::prelude::*;
use tickwire_core::{CloseCause, Machine};

use crate::*;

/// A client and a zone on a perfect link, with a trace of all that they do.
struct Pair {
    client: Harness<Client>,
    zone: Harness<Zone>,
    client_events: Vec<ClientEvent>,
    trace: String,
}

impl Pair {
    fn new(config: ClientConfig) -> Self {
        let mut client = dialling_client(config.client_version("test"));
        client.handle(opened(PEER));
        let zone = open_zone(ZoneConfig::default().server_version("test"));
        let mut pair = Self { client, zone, client_events: Vec::new(), trace: String::new() };
        pair.settle();
        pair
    }

    fn settle(&mut self) {
        for _ in 0..2 {
            self.client_events.extend(pass(
                "client",
                &mut self.client,
                &mut self.zone,
                &mut self.trace,
            ));
            pass("zone", &mut self.zone, &mut self.client, &mut self.trace);
        }
    }

    fn accept(&mut self) {
        self.zone.call(|zone, now| zone.accept(now, PEER, 7)).unwrap();
        self.settle();
    }

    fn finish(mut self) -> String {
        self.settle();
        assert_eq!((self.client.finish(), self.zone.finish()), (vec![], vec![]));
        self.trace
    }
}

fn pass<A: Machine<Event: Debug>, B: Machine<Event: Debug>>(
    name: &str,
    from: &mut Harness<A>,
    to: &mut Harness<B>,
    trace: &mut String,
) -> Vec<A::Event> {
    let drained = from.drain();
    let events = drained.events.iter().map(|event| format!("raises {event:?}"));
    for line in events.chain(sent_to(PEER, &drained).iter().map(|sent| format!("sends {sent}"))) {
        writeln!(trace, "{:?} {name:6} {line}", from.now()).unwrap();
    }
    to.set_now(to.now().max(from.now()));
    for (_, action, bytes) in drained.transmits {
        to.handle(match action {
            Action::Send(_) => Input::data(PEER, bytes),
            _ => Input::Closed(PEER, CloseCause::Finished),
        });
    }
    drained.events
}

#[test]
fn a_session_from_login_to_logout() {
    let mut pair = Pair::new(ClientConfig::default());
    pair.accept();
    pair.client.advance(secs(10));
    pair.client.handle(Input::Timeout);
    pair.client.call(|client, _| client.request_logout()).unwrap();
    pair.settle();
    let vanish =
        v2::EntityUpdate { entity_id: 42, vanish: Some(Default::default()), ..Default::default() };
    let sent = pair.zone.call(|zone, _| {
        zone.send(PEER, v2::SelfSmsg { master_entity_id: 42, ..Default::default() })?;
        zone.send(PEER, v2::StateBatchSmsg { server_tick: 600, updates: vec![vanish.clone()] })
    });
    assert_eq!(sent, Ok(()));
    insta::assert_snapshot!(pair.finish());
}

#[test]
fn a_session_of_another_version() {
    insta::assert_snapshot!(Pair::new(ClientConfig::default().protocol_version(3)).finish());
}

#[test]
fn the_reason_precedes_the_close_and_is_what_the_client_reports() {
    for (is_in, reason) in [(false, Reason::AuthFailed), (true, Reason::GmKick)] {
        let mut pair = Pair::new(ClientConfig::default());
        if is_in {
            pair.accept();
        }
        pair.zone.call(|zone, now| zone.kick(now, PEER, reason.clone())).unwrap();
        pair.settle();
        let reason = DisconnectReason::Zone(reason);
        assert_eq!(pair.client_events.last(), Some(&ClientEvent::Disconnected { reason }));
        assert!(pair.finish().ends_with("}\n"), "a closed client sends nothing");
    }
}

/// Hits a session with a local close, the peer's last words, the end of the stream and the idle
/// deadline in every order, with and without drains between. The harness counts the events.
fn end_in_every_order<M: Machine<Event: Debug>>(
    start: impl Fn() -> Harness<M>,
    close: impl Fn(&mut Harness<M>),
    last_words: &[u8],
) {
    let digits = |n: u32| [n & 3, n >> 2 & 3, n >> 4 & 3, n >> 6 & 3];
    let orders = (0..256).map(digits).filter(|order| (0..4).all(|way| order.contains(&way)));
    for (order, drains) in orders.flat_map(|order| [(order, false), (order, true)]) {
        let (mut machine, mut events) = (start(), Vec::new());
        for way in order {
            match way {
                0 => close(&mut machine),
                1 => _ = machine.handle(Input::data(PEER, last_words)),
                2 => _ = machine.handle(Input::Closed(PEER, CloseCause::Finished)),
                _ => {
                    machine.advance(secs(30));
                    machine.handle(Input::Timeout);
                }
            }
            if drains {
                events.extend(machine.drain().events);
            }
        }
        events.extend(machine.drain().events);
        assert_eq!(events.len(), 1, "{order:?}: {events:?}");
        assert_eq!(machine.finish(), [], "{order:?}");
    }
}

#[test]
fn a_session_ends_once_whatever_the_order() {
    end_in_every_order(
        || authenticated_client(ClientConfig::default()),
        |client| client.call(|client, now| client.disconnect(now)),
        &[goodbye("BANNED"), frame(v2::WeatherSmsg::default())].concat(),
    );
    end_in_every_order(
        || authenticated_zone(ZoneConfig::default()),
        |zone| _ = zone.call(|zone, now| zone.kick(now, PEER, Reason::GmKick)),
        &[goodbye("BYE"), frame(v2::GetSelfCmsg {})].concat(),
    );
}

fn assert_comes_to_rest<M: Machine<Event: Debug>>(mut machine: Harness<M>) {
    machine.drain();
    let (start, mut bytes) = (machine.now(), 0);
    while let Some(drained) = machine.wake() {
        bytes += drained.transmits.iter().map(|(.., bytes)| bytes.len()).sum::<usize>();
        assert!(machine.machine().poll_timeout().is_none_or(|next| next > machine.now()));
        assert!(machine.now() - start <= secs(32) && bytes < 100);
    }
    assert_eq!(machine.finish(), []);
}

#[test]
fn every_state_comes_to_rest_with_a_silent_peer() {
    for (stage, is_blocked) in (0..4).flat_map(|stage| [(stage, false), (stage, true)]) {
        let (mut client, mut zone) =
            (dialling_client(ClientConfig::default()), open_zone(ZoneConfig::default()));
        client.handle(opened(PEER));
        if is_blocked {
            client.handle(Input::Blocked(PEER));
            zone.handle(Input::Blocked(PEER));
        }
        if stage >= 1 {
            zone.handle(Input::data(PEER, &hello()));
        }
        if stage >= 2 {
            client.handle(Input::data(PEER, &frame(v2::AuthenticationSuccess::default())));
            zone.call(|zone, now| zone.accept(now, PEER, 7)).unwrap();
        }
        if stage == 3 {
            client.call(|client, now| client.disconnect(now));
            zone.call(|zone, now| zone.kick(now, PEER, Reason::GmKick)).unwrap();
        }
        assert_comes_to_rest(client);
        assert_comes_to_rest(zone);
    }
}

/// Gives the inputs that both machines take, and says whether `step` was one.
fn host_step<M: Machine<Event: Debug>>(machine: &mut Harness<M>, peer: Peer, step: u8) -> bool {
    match step {
        0 => _ = machine.handle(Input::Blocked(peer)),
        1 => _ = machine.handle(Input::Writable(peer)),
        2 => _ = machine.handle(Input::Closed(peer, CloseCause::Reset)),
        3 => _ = machine.handle(Input::data(peer, &[0, 0])),
        4 => _ = machine.drain(),
        5 => _ = machine.wake(),
        6 => machine.set_now(tickwire_core::Instant::ZERO),
        _ => return false,
    }
    true
}

proptest! {
    #[test]
    fn a_zone_keeps_the_contract(steps in vec((1..4u64, 0..16u8), 0..60)) {
        let mut zone = open_zone(ZoneConfig::default().max_clients(2).max_backlog(90).slow_reader(30, secs(3)));
        for (number, step) in steps {
            let peer = Peer::connection(number);
            match step {
                _ if host_step(&mut zone, peer, step) => {}
                7 | 8 => if zone.handle(opened(peer)) { zone.began(peer) },
                9 | 10 => _ = zone.handle(Input::data(peer, &hello())),
                11 | 12 => _ = zone.call(|zone, now| zone.accept(now, peer, number % 2)),
                13 => _ = zone.call(|zone, now| zone.kick(now, peer, Reason::Banned)),
                14 => _ = zone.call(|zone, _| zone.send_raw(peer, &[0; 40])),
                _ => _ = zone.handle(Input::data(peer, &frame(v2::GetSelfCmsg {}))),
            }
        }
        prop_assert_eq!(zone.finish(), []);
    }

    #[test]
    fn a_client_keeps_the_contract(steps in vec((1..4u64, 0..16u8), 0..60)) {
        let mut client = dialling_client(ClientConfig::default());
        for (number, step) in steps {
            let peer = Peer::connection(number);
            match step {
                _ if host_step(&mut client, peer, step) => {}
                7 | 8 => _ = client.handle(opened(peer)),
                9 | 10 => _ = client.handle(Input::data(peer, &frame(v2::AuthenticationSuccess::default()))),
                11 | 12 => _ = client.call(|client, _| client.connect(TOKEN)),
                13 => client.call(|client, now| client.disconnect(now)),
                14 => _ = client.call(|client, now| client.ping(now)),
                _ => _ = client.handle(Input::data(peer, &goodbye("BANNED"))),
            }
        }
        // A dial that the host never answers has no deadline of the client's.
        client.call(|client, now| client.disconnect(now));
        prop_assert_eq!(client.finish(), []);
    }
}
