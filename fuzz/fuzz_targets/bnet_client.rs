//! A client keeps the contract under any calls and bytes, and sends nothing but its token before
//! the zone lets it in.

#![no_main]

#[path = "recorded/mod.rs"]
mod recorded;

use std::time::Duration;

use arbitrary::Arbitrary;
use bnet_session::terrain::Terrain;
use bnet_session::v2::batch::Change;
use bnet_session::v2::component_delta::Component;
use bnet_session::v2::{self, Message};
use bnet_session::{Client, ClientConfig, ClientEvent, ClientState, Entities, Entity};
use libfuzzer_sys::fuzz_target;
use recorded::Recorded;
use tickwire_core::{CloseCause, Input, Instant, Link, Peer};
use tickwire_sim::contract::{Harness, Lifecycle};

const SESSION: Peer = Peer::connection(0);

#[derive(Arbitrary, Debug)]
enum Op<'a> {
    /// Connects and gets past the handshake.
    Join,
    Connect,
    Opened,
    Bytes(&'a [u8]),
    /// A frame whose envelope has this case.
    Case(u8, &'a [u8]),
    Recorded(Recorded),
    Blocked,
    Writable,
    Closed {
        is_current: bool,
    },
    Say(&'a str),
    Ping,
    RequestLogout,
    Disconnect,
    Timeout {
        millis: u16,
    },
    StepBack,
    Wake,
    Drain,
}

fuzz_target!(|ops: Vec<Op<'_>>| {
    let config = ClientConfig::default().max_backlog(200).max_unread(8_192).max_frame_len(2_000);
    let mut client =
        Harness::new(|| Client::new(config.clone())).with_lifecycle(|event| match event {
            ClientEvent::Connecting => Lifecycle::Began(SESSION),
            ClientEvent::Disconnected { .. } => Lifecycle::Ended(SESSION),
            _ => Lifecycle::During(SESSION),
        });
    let (mut entities, mut terrain, mut number) = (Entities::new(4), Terrain::default(), 0);
    for op in [Op::Join].into_iter().chain(ops) {
        if matches!(op, Op::Join | Op::Connect) {
            _ = client.call(|c, _| c.connect("token"));
        }
        if matches!(op, Op::Join | Op::Opened) {
            number += 1;
            let link = Link::new(([192, 0, 2, 1], 8090).into());
            client.handle(Input::Opened(Peer::connection(number), link));
        }
        let peer = Peer::connection(number);
        let is_in = client.machine().state() == ClientState::ConnectedAuthed;
        let mut events = Vec::new();
        match op {
            Op::Join => {
                let success = Message::from(v2::AuthenticationSuccess::default()).to_bytes();
                client.handle(Input::data(peer, &framed(&success)));
            }
            Op::Connect | Op::Opened => {}
            Op::Bytes(bytes) => _ = client.handle(Input::data(peer, bytes)),
            Op::Case(index, body) => {
                let case = v2::Case::ALL.get(usize::from(index % 90));
                let mut envelope = Vec::new();
                v2::encode_raw(case.map_or(999, |case| case.number()), body, &mut envelope);
                client.handle(Input::data(peer, &framed(&envelope)));
            }
            Op::Recorded(it) => _ = client.handle(Input::data(peer, &framed(&it.bnet_envelope()))),
            Op::Blocked => _ = client.handle(Input::Blocked(peer)),
            Op::Writable => _ = client.handle(Input::Writable(peer)),
            Op::Closed { is_current } => {
                let peer = Peer::connection(number - u64::from(!is_current));
                client.handle(Input::Closed(peer, CloseCause::Finished));
            }
            Op::Say(text) => assert!(client.call(|c, _| c.say(text)).is_err() || is_in),
            Op::Ping => assert!(client.call(|c, now| c.ping(now)).is_err() || is_in),
            Op::RequestLogout => assert!(client.call(|c, _| c.request_logout()).is_err() || is_in),
            Op::Disconnect => client.call(|c, now| c.disconnect(now)),
            Op::Timeout { millis } => {
                client.advance(Duration::from_millis(millis.into()));
                client.handle(Input::Timeout);
            }
            Op::StepBack => client.set_now(Instant::ZERO),
            Op::Wake => events = client.wake().map(|drained| drained.events).unwrap_or_default(),
            Op::Drain => events = client.drain().events,
        }
        for event in &events {
            _ = entities.apply(event);
            terrain.apply(event);
            terrain.decode(1);
            assert!(entities.len() <= 4);
            if let ClientEvent::Entity { entity_id, change, .. } = event {
                entities.get(*entity_id).map(Entity::position);
                if let Change::Component(Component::Path(path)) = change {
                    let path = path.path.clone().unwrap_or_default();
                    assert!(path.tiles().count() <= 1 + path.deltas.len() / 3);
                }
            }
        }
    }
    // A dial that the host never answers has no deadline of the client's.
    client.call(|client, now| client.disconnect(now));
    assert_eq!(client.finish(), []);
});

fn framed(envelope: &[u8]) -> Vec<u8> {
    [&(envelope.len() as u32).to_be_bytes(), envelope].concat()
}
