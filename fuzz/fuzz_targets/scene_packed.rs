//! A server and a client of wire version 2, whose moving values cross a link that the input drives.
//!
//! Each step is three bytes. Until a step has damaged a message, the session goes on and the client
//! holds only what the server has had. After that, neither side may panic.

#![no_main]

use std::collections::VecDeque;
use std::time::Duration;

use libfuzzer_sys::fuzz_target;
use scene_sync::{Client, ClientConfig, ClientEvent, Kind, Schema};
use scene_sync::{Server, ServerConfig, ServerEvent, Spawn};
use tickwire_core::bytes::BytesMut;
use tickwire_core::{Action, Delivery, Input, Instant, Link, Machine, Peer};

const PEER: Peer = Peer::connection(0);
const TICK: Duration = Duration::from_millis(10);
/// Too few for the idle timeout.
const MAX_STEPS: usize = 200;

#[derive(Kind, Clone, Debug, Default, PartialEq)]
struct Thing {
    #[scene(stream)]
    numbers: (i8, u64, f32, bool),
    #[scene(stream, owner)]
    choice: Option<Result<f64, String>>,
    #[scene(stream)]
    moving: Vec<u16>,
    #[scene(owner)]
    kept: Vec<u16>,
}

/// The messages on their way in one direction, each with whether it is reliable.
type Flight = VecDeque<(bool, Vec<u8>)>;

fuzz_target!(|input: &[u8]| {
    let (mut now, schema) = (Instant::ZERO, Schema::default().kind::<Thing>());
    let mut server = Server::new(schema.clone(), ServerConfig::v2().send_interval(TICK));
    let mut client = Client::new(now, schema, ClientConfig::v2().send_interval(TICK), "").unwrap();
    let link = Link::new(([192, 0, 2, 1], 1).into()).with_max_unreliable(48);
    server.handle(now, Input::Opened(PEER, link));
    client.handle(now, Input::Opened(PEER, link));
    let [mut up, mut down] = [(); 2].map(|()| Flight::new());
    send(&mut client, now, &mut up);
    deliver(&mut server, now, &mut up, 0);
    let Some(ServerEvent::Hello { client: id, .. }) = server.poll_event() else { panic!() };
    server.accept(id).unwrap();

    let thing = Thing { moving: (0..40).collect(), kept: (0..40).collect(), ..Thing::default() };
    let ids = [(); 2].map(|()| server.spawn(Spawn::new(thing.clone()).owner(id)).unwrap());
    let (mut had, mut is_damaged) = (vec![thing], false);
    for &[action, a, b] in input.as_chunks().0.iter().take(MAX_STEPS) {
        let (entity, flight) =
            (ids[usize::from(a & 1)], if a & 2 == 0 { &mut down } else { &mut up });
        let Some(mut thing) = server.entity::<Thing>(entity) else { return };
        let place = usize::from(b) % flight.len().max(1);
        match (action % 12, flight.get_mut(place)) {
            (0..=2, _) => {
                let (small, large, float, _) = thing.numbers;
                let large = large.wrapping_add(u64::from(a) << (b % 64));
                thing.numbers =
                    (small.wrapping_add(a as i8), large, float + f32::from(b as i8), a > b);
            }
            (3, _) => edit(&mut thing.moving, a, b),
            (4, _) => {
                let choice = if a < 200 {
                    Ok(f64::from(b as i8).powi(131))
                } else {
                    Err("é".repeat(b.into()))
                };
                _ = client.set(entity, Thing::CHOICE, Some(choice));
            }
            (5, _) => {
                let mut kept = client.get(entity, Thing::KEPT).unwrap_or_default();
                edit(&mut kept, a, b);
                _ = client.set(entity, Thing::KEPT, kept);
            }
            (6, _) => _ = server.set_visible(entity, id, b & 3 != 0),
            (7, Some((false, _))) => _ = flight.remove(place),
            (8, Some((false, _))) => flight.push_back(flight[place].clone()),
            (9, Some((_, message))) => {
                let bit = usize::from(a) * usize::from(action) % (8 * message.len());
                message[bit / 8] ^= 1 << (bit % 8);
                is_damaged = true;
            }
            (10, Some((_, message))) => {
                message.truncate(2 + usize::from(a >> 4));
                message.extend(input.iter().rev().take(b.into()));
                is_damaged = true;
            }
            _ => {}
        }
        server.set(entity, Thing::NUMBERS, thing.numbers).unwrap();
        server.set(entity, Thing::MOVING, thing.moving.clone()).unwrap();
        had.push(thing);

        now += TICK * if action < 240 { 1 } else { 20 };
        send(&mut client, now, &mut up);
        send(&mut server, now, &mut down);
        // The higher the action, the longer the delay.
        deliver(&mut server, now, &mut up, usize::from(action / 24));
        deliver(&mut client, now, &mut down, usize::from(action / 24));
        while let Some(event) = server.poll_event() {
            assert!(is_damaged || !matches!(event, ServerEvent::Disconnected { .. }), "{event:?}");
        }
        while let Some(event) = client.poll_event() {
            assert!(is_damaged || !matches!(event, ClientEvent::Disconnected { .. }), "{event:?}");
        }
        for (_, seen) in client.entities::<Thing>().into_iter().filter(|_| !is_damaged) {
            assert!(had.iter().any(|thing| thing.numbers == seen.numbers));
            assert!(had.iter().any(|thing| thing.moving == seen.moving));
        }
    }
});

fn edit(list: &mut Vec<u16>, a: u8, b: u8) {
    let place = usize::from(a) % (list.len() + 1);
    let end = list.len().min(place + usize::from(b % 3));
    list.splice(place..end, (0..b / 3 % 3).map(|it| u16::from(b) << it));
}

fn send(machine: &mut impl Machine, now: Instant, flight: &mut Flight) {
    let mut buf = BytesMut::new();
    while let Some(transmit) = machine.poll_transmit(now, &mut buf) {
        if let Action::Send(delivery) = transmit.action() {
            flight.push_back((delivery == Delivery::Reliable, buf.split().to_vec()));
        }
    }
}

/// Delivers all but `held` messages. While any are held, unreliable ones overtake the rest.
fn deliver(machine: &mut impl Machine, now: Instant, flight: &mut Flight, held: usize) {
    while flight.len() > held {
        let unreliable = flight.iter().rposition(|(is_reliable, _)| !is_reliable);
        let (_, message) =
            flight.remove(unreliable.filter(|_| held % 2 == 1).unwrap_or(0)).unwrap();
        machine.handle(now, Input::data(PEER, &message));
    }
}
