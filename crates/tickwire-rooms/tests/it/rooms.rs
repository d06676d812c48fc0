use std::iter::from_fn;
use std::time::Duration;

use proptest::prelude::*;
use tickwire_core::bytes::BytesMut;
use tickwire_core::{Action, CloseCause, Delivery, Input, Instant, Link, Machine, Peer, Transport};
use tickwire_rooms::{Rooms, RoomsConfig, RoomsError, RoomsEvent};
use tickwire_sim::contract::Harness;

use crate::echo::{Echo, Heard, TICK};

type Hall = Rooms<u32, Echo>;
type Event = RoomsEvent<u32, Heard>;

const NOW: Instant = Instant::ZERO;
const SEND: Action = Action::Send(Delivery::Reliable);
const ADA: Peer = Peer::connection(1);
const BRIN: Peer = Peer::connection(2);

fn link() -> Link {
    Link::new("192.0.2.1:4000".parse().unwrap())
}

fn hall(transport: Transport, config: RoomsConfig, rooms: u32) -> Hall {
    let mut hall = Rooms::new(transport, config);
    (0..rooms).for_each(|room| hall.open(room, Echo::new(transport)).unwrap());
    hall
}

fn two_rooms() -> Hall {
    hall(Transport::Messages, RoomsConfig::default(), 2)
}

fn arrive(hall: &mut Hall, peer: Peer, messages: &[&str]) {
    hall.handle(NOW, Input::Opened(peer, link()));
    messages.iter().for_each(|message| hall.handle(NOW, Input::data(peer, message)));
}

fn events(hall: &mut Hall) -> Vec<Event> {
    from_fn(|| hall.poll_event()).collect()
}

fn transmits(hall: &mut Hall) -> Vec<(Peer, Action, String)> {
    let next = || {
        let mut buf = BytesMut::new();
        let transmit = hall.poll_transmit(NOW, &mut buf)?;
        Some((transmit.peer(), transmit.action(), String::from_utf8(buf.into()).unwrap()))
    };
    from_fn(next).collect()
}

fn newcomer(peer: Peer, message: &'static str) -> Event {
    RoomsEvent::Newcomer { peer, message: message.into() }
}

fn data(room: u32, peer: Peer, message: &str) -> Event {
    RoomsEvent::Room(room, Heard::Data(peer, message.into()))
}

#[test]
fn a_room_gets_all_that_its_newcomer_sent_while_the_game_decided() {
    let mut hall = two_rooms();
    arrive(&mut hall, ADA, &["token", "second"]);
    assert_eq!(events(&mut hall), [newcomer(ADA, "token")]);
    hall.handle(NOW, Input::data(ADA, "third"));
    hall.handle(NOW, Input::Blocked(ADA));
    assert_eq!(events(&mut hall), []);
    assert_eq!(hall.newcomer_link(ADA), Some(link()));

    assert_eq!(hall.route_as(ADA, &7, "lost"), Err(RoomsError::UnknownRoom));
    hall.route_as(ADA, &1, "Ada").unwrap();
    assert_eq!(hall.route(ADA, &0), Err(RoomsError::NotWaiting));
    let opened = RoomsEvent::Room(1, Heard::Opened(ADA));
    let heard = [opened, data(1, ADA, "Ada"), data(1, ADA, "second"), data(1, ADA, "third")];
    assert_eq!(events(&mut hall), heard);
    assert_eq!(transmits(&mut hall), []);
    hall.handle(NOW, Input::Writable(ADA));
    assert_eq!(transmits(&mut hall).len(), 3);
}

#[test]
fn waiting_for_more_drops_a_message_but_keeps_a_stream() {
    for (transport, second, third) in
        [(Transport::Messages, "b", "c"), (Transport::Stream, "ab", "abc")]
    {
        let mut hall = hall(transport, RoomsConfig::default(), 1);
        arrive(&mut hall, ADA, &["a"]);
        assert_eq!(events(&mut hall), [newcomer(ADA, "a")]);
        hall.handle(NOW, Input::data(ADA, "b"));
        hall.wait_for_more(ADA).unwrap();
        assert_eq!(events(&mut hall), [newcomer(ADA, second)]);
        hall.wait_for_more(ADA).unwrap();
        assert_eq!(events(&mut hall), []);
        hall.handle(NOW, Input::data(ADA, "c"));
        assert_eq!(events(&mut hall), [newcomer(ADA, third)]);
        hall.route(ADA, &0).unwrap();
        assert_eq!(events(&mut hall)[1..], [data(0, ADA, third)]);
    }
}

#[test]
fn a_refused_newcomer_is_told_why_and_closed() {
    let mut hall = two_rooms();
    arrive(&mut hall, ADA, &["hello"]);
    hall.refuse(ADA, "no").unwrap();
    assert_eq!(hall.route(ADA, &0), Err(RoomsError::NotWaiting));
    assert_eq!(events(&mut hall), []);
    assert_eq!(transmits(&mut hall), [(ADA, SEND, "no".into()), (ADA, Action::Close, "".into())]);
    assert_eq!(hall.poll_timeout(), None);
}

#[test]
fn newcomers_are_limited_in_time_bytes_and_number() {
    let config = RoomsConfig::default().handshake_timeout(TICK).max_held(1000).max_newcomers(4);
    let mut hall = hall(Transport::Messages, config, 0);
    let closed = |hall: &mut Hall| Vec::from_iter(transmits(hall).into_iter().map(|it| it.0));
    arrive(&mut hall, ADA, &[""; 16]);
    assert_eq!(closed(&mut hall), [ADA]);

    let [first, second, third] = [3, 4, 5].map(Peer::connection);
    [first, second, third].into_iter().for_each(|peer| arrive(&mut hall, peer, &[]));
    assert_eq!(closed(&mut hall), [third]);
    hall.handle(NOW + TICK, Input::Timeout);
    let mut timed_out = closed(&mut hall);
    timed_out.sort();
    assert_eq!(timed_out, [first, second]);
}

#[test]
fn a_room_says_when_it_has_emptied_and_closing_one_closes_its_connections() {
    let mut hall = two_rooms();
    for (peer, room) in [(ADA, 0), (BRIN, 1)] {
        arrive(&mut hall, peer, &[]);
        hall.route(peer, &room).unwrap();
    }
    hall.handle(NOW, Input::data(ADA, "bye"));
    events(&mut hall);
    assert_eq!(transmits(&mut hall), [(ADA, Action::Close, "".into())]);
    assert_eq!(events(&mut hall), [RoomsEvent::Room(0, Heard::Gone(ADA)), RoomsEvent::Emptied(0)]);
    assert_eq!((hall.connections(&0), hall.connections(&1)), (0, 1));

    assert_eq!(hall.open(1, Echo::new(Transport::Messages)), Err(RoomsError::AlreadyOpen));
    assert_eq!(hall.open(2, Echo::new(Transport::Stream)), Err(RoomsError::WrongTransport));
    assert!(hall.close(&1).is_some());
    hall.handle(NOW, Input::data(BRIN, "anyone?"));
    assert_eq!(transmits(&mut hall), [(BRIN, Action::Close, "".into())]);
    assert_eq!((events(&mut hall), hall.poll_timeout()), (vec![], None));
}

#[test]
fn a_flooded_room_delays_another_by_one_item() {
    let mut hall = two_rooms();
    for (peer, room) in [(ADA, 0), (BRIN, 1)] {
        arrive(&mut hall, peer, &[]);
        hall.route(peer, &room).unwrap();
    }
    events(&mut hall);
    (0..10_000).for_each(|_| hall.handle(NOW, Input::data(ADA, "flood")));
    hall.handle(NOW, Input::data(BRIN, "calm"));
    assert!(events(&mut hall)[..2].contains(&data(1, BRIN, "calm")));
    assert!(transmits(&mut hall)[..2].contains(&(BRIN, SEND, "calm".into())));
}

#[test]
fn empty_rooms_are_never_called() {
    let mut hall = hall(Transport::Messages, RoomsConfig::default(), 10_000);
    arrive(&mut hall, ADA, &[]);
    hall.route(ADA, &0).unwrap();
    let idle_calls = |hall: &Hall| hall.iter().skip(1).map(|(_, it)| it.calls).sum::<usize>();
    events(&mut hall);
    transmits(&mut hall);
    let before = idle_calls(&hall);
    for tick in 1..=100 {
        let now = hall.poll_timeout().unwrap();
        assert_eq!(now, NOW + TICK * tick);
        hall.handle(now, Input::Timeout);
        assert_eq!(events(&mut hall), [RoomsEvent::Room(0, Heard::Tick)]);
        transmits(&mut hall);
    }
    assert_eq!(idle_calls(&hall), before);
}

#[test]
fn rooms_that_wait_for_a_late_timeout_are_not_polled_for_each_message_of_another() {
    let mut hall = two_rooms();
    for (peer, room) in [(ADA, 0), (BRIN, 1)] {
        arrive(&mut hall, peer, &[]);
        hall.route(peer, &room).unwrap();
    }
    for _ in 0..1000 {
        hall.handle(NOW + TICK, Input::data(ADA, "flood"));
        events(&mut hall);
        transmits(&mut hall);
    }
    assert!(hall.get(&1).unwrap().calls < 10);
    hall.handle(NOW + TICK, Input::Timeout);
    assert!(events(&mut hall).contains(&RoomsEvent::Room(1, Heard::Tick)));
}

proptest! {
    #[test]
    fn rooms_keep_the_contract(
        is_stream: bool,
        steps in prop::collection::vec((0..16u8, 0..4u64, 0..3u32), 0..200),
    ) {
        let transport = if is_stream { Transport::Stream } else { Transport::Messages };
        let config = RoomsConfig::default().handshake_timeout(Duration::from_millis(200));
        let mut harness = Harness::new(|| hall(transport, config, 2));
        let mut opened = 0;
        for (action, age, room) in steps {
            let peer = Peer::connection(u64::saturating_sub(opened, age));
            match action {
                0 | 1 => {
                    opened += 1;
                    harness.handle(Input::Opened(Peer::connection(opened), link()));
                }
                2 | 3 => _ = harness.handle(Input::data(peer, ["a", "b", "bye"][room as usize])),
                4 => _ = harness.handle(Input::Blocked(peer)),
                5 => _ = harness.handle(Input::Writable(peer)),
                6 => _ = harness.handle(Input::Closed(peer, CloseCause::Reset)),
                7 | 8 => _ = harness.call(|hall, _| hall.route(peer, &room)),
                9 => _ = harness.call(|hall, _| hall.refuse(peer, "no")),
                10 => _ = harness.call(|hall, _| hall.wait_for_more(peer)),
                11 if age == 0 => _ = harness.call(|hall, _| hall.close(&room)),
                11 => _ = harness.call(|hall, _| hall.open(room, Echo::new(transport))),
                12 => {
                    harness.advance(TICK * room);
                    harness.handle(Input::Timeout);
                }
                13 => _ = harness.wake(),
                _ => _ = harness.drain(),
            }
        }
        prop_assert_eq!(harness.finish(), []);
    }
}
