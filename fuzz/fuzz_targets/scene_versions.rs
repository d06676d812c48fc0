//! A line with a peer's schema, and then messages, each behind a byte of length.
//!
//! A server takes or refuses the schema. A client with no schema and one with its own then get the
//! messages, and answer each event by name. Whatever they let in has data, and what they send decodes.

#![no_main]

#[allow(dead_code)]
#[path = "scene_game/mod.rs"]
mod scene_game;

use std::time::Duration;

use libfuzzer_sys::fuzz_target;
use scene_game::{client, encode, schema};
use scene_sync::dynamic::Data;
use scene_sync::wire::{Packet, take_prefix};
use scene_sync::{Client, ClientConfig, ClientEvent, Server, ServerConfig, ServerEvent, Spawn};
use tickwire_core::bytes::BytesMut;
use tickwire_core::{Action, Input, Instant, Link, Machine, Peer};

const PEER: Peer = Peer::connection(0);

fuzz_target!(|input: &[u8]| {
    let Some(end) = input.iter().position(|&byte| byte == b'\n') else { return };
    let Ok(text) = str::from_utf8(&input[..end]) else { return };
    let opened = || Input::Opened(PEER, Link::new(([192, 0, 2, 1], 1).into()));
    let (start, their_schema) = (Instant::ZERO, encode(Packet::Schema { text }));

    let mut server = Server::new(schema(), ServerConfig::v2().allow_evolution(true));
    server.handle(start, opened());
    let hello = encode(Packet::Hello { version: 2, schema: 1, credentials: &[] });
    server.handle(start, Input::data(PEER, &hello));
    server.handle(start, Input::data(PEER, &their_schema));
    let verdict = server.poll_event();
    assert!(matches!(verdict, Some(ServerEvent::Hello { .. } | ServerEvent::Rejected { .. })));
    drain(&mut server, start);

    let welcome = encode(Packet::Welcome { client: client(1), tick_interval: 1_000, time: 0 });
    let learner = Client::without_schema(start, ClientConfig::v2(), "");
    for client in [learner, Client::new(start, schema(), ClientConfig::v2(), "")] {
        let (mut client, mut now, mut rest) = (client.unwrap(), start, &input[end + 1..]);
        client.handle(now, opened());
        client.handle(now, Input::data(PEER, &their_schema));
        client.handle(now, Input::data(PEER, &welcome));
        while let Some(&len) = rest.split_off_first()
            && let Some(message) = rest.split_off(..usize::from(len))
        {
            now += Duration::from_millis(40);
            client.handle(now, Input::data(PEER, message));
            while let Some(event) = client.poll_event() {
                answer(&mut client, event);
            }
            drain(&mut client, now);
        }
    }
});

/// Sends back what came. Most of that is refused, which is no fault.
fn answer(client: &mut Client, event: ClientEvent) {
    match event {
        ClientEvent::Spawned(it) => {
            let Some(Data::Struct(fields)) = it.data() else { panic!("{it:?}") };
            let named = || fields.iter().map(|(name, data)| (&**name, data.clone()));
            _ = client.spawn(Spawn::named(it.kind().name(), named()));
            for (name, _) in named() {
                _ = client.set_by_name(it.entity(), name, 1);
                _ = client.send_input_by_name(it.entity(), name, 1);
            }
        }
        ClientEvent::Changed(it) | ClientEvent::Granted(it) | ClientEvent::Revoked(it) => {
            assert!(it.data().is_some());
            _ = client.set_by_name(it.entity(), it.property().name(), it.previous_data().unwrap());
        }
        ClientEvent::Call(it) => {
            _ = client.call_by_name(it.entity(), it.rpc().name(), it.data().unwrap());
            _ = client.reply_data(&it, Ok(1.into()));
        }
        ClientEvent::Message(it) => {
            _ = client.send_by_name(it.definition().name(), it.data().unwrap());
        }
        _ => {}
    }
}

fn drain(machine: &mut impl Machine, now: Instant) {
    let mut buf = BytesMut::new();
    while let Some(transmit) = machine.poll_transmit(now, &mut buf) {
        let mut message = &buf.split()[..];
        take_prefix(&mut message).unwrap();
        assert!(!matches!(transmit.action(), Action::Send(_)) || Packet::decode(message).is_ok());
    }
}
