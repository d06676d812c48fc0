//! The session machines, under the contract's harness and against the recorded traffic.

mod client;
mod login;
mod recorded;
mod sessions;
mod terrain;
mod zone;

use std::time::Duration;

use bnet_frame::{FrameSplitter, FrameWriter};
use bnet_session::v2::{self, Decoded, Message};
use bnet_session::{Client, ClientConfig, ClientEvent, Zone, ZoneConfig, ZoneEvent};
use serde_json::Value;
use tickwire_core::{Action, Input, Link, Peer};
use tickwire_sim::contract::{Drained, Harness, Lifecycle};

const PEER: Peer = Peer::connection(1);
const OTHER: Peer = Peer::connection(2);
const TOKEN: &str = "hunter2";

fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn testdata(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../testdata/bnet/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn json_lines(text: &[u8]) -> impl Iterator<Item = Value> {
    serde_json::Deserializer::from_slice(text).into_iter().map(Result::unwrap)
}

fn unhex(value: &Value) -> Vec<u8> {
    hex::decode(value.as_str().unwrap()).unwrap()
}

fn known(envelope: &[u8]) -> Message {
    let Ok(Decoded::Known(message)) = v2::decode(envelope) else { panic!("{envelope:?}") };
    message
}

fn raw_frame(envelope: &[u8]) -> Vec<u8> {
    let mut frame = Vec::new();
    FrameWriter::default().write(envelope, &mut frame).unwrap();
    frame
}

fn frame(message: impl Into<Message>) -> Vec<u8> {
    raw_frame(&message.into().to_bytes())
}

fn hello() -> Vec<u8> {
    frame(v2::Authentication { token: TOKEN.into(), protocol_version: 2, ..Default::default() })
}

fn goodbye(reason: &str) -> Vec<u8> {
    frame(v2::Disconnected { reason: reason.into() })
}

fn opened(peer: Peer) -> Input<'static> {
    Input::Opened(peer, Link::new("192.0.2.7:5000".parse().unwrap()))
}

/// What went to a peer: each message's case, or a goodbye's reason, and how it was closed.
fn sent_to<E>(peer: Peer, drained: &Drained<E>) -> Vec<String> {
    let (mut splitter, mut lines) = (FrameSplitter::default(), Vec::new());
    for (_, action, bytes) in drained.transmits.iter().filter(|(to, ..)| *to == peer) {
        let mut rest = &bytes[..];
        while let Some(envelope) = splitter.next_frame(&mut rest).unwrap() {
            lines.push(match known(envelope) {
                Message::Disconnected(goodbye) => goodbye.reason,
                other => other.case().to_string(),
            });
        }
        if let Action::Close | Action::Abort = action {
            lines.push(format!("{action:?}"));
        }
    }
    lines
}

/// A client that is dialling.
fn dialling_client(config: ClientConfig) -> Harness<Client> {
    let mut client =
        Harness::new(|| Client::new(config.clone())).with_lifecycle(|event| match event {
            ClientEvent::Connecting => Lifecycle::Began(PEER),
            ClientEvent::Disconnected { .. } => Lifecycle::Ended(PEER),
            _ => Lifecycle::During(PEER),
        });
    client.call(|client, _| client.connect(TOKEN)).unwrap();
    assert_eq!(client.drain().events, [ClientEvent::Connecting]);
    client
}

fn authenticated_client(config: ClientConfig) -> Harness<Client> {
    let mut client = dialling_client(config);
    client.handle(opened(PEER));
    client.handle(Input::data(PEER, &frame(v2::AuthenticationSuccess::default())));
    client.drain();
    client
}

/// A zone with one connection, which has sent nothing.
fn open_zone(config: ZoneConfig) -> Harness<Zone> {
    let mut zone =
        Harness::new(|| Zone::new(config.clone())).with_lifecycle(|event| match *event {
            ZoneEvent::Disconnected { peer, .. } => Lifecycle::Ended(peer),
            ZoneEvent::TokenPresented { peer, .. }
            | ZoneEvent::Authenticated { peer, .. }
            | ZoneEvent::Message { peer, .. }
            | ZoneEvent::Unknown { peer, .. } => Lifecycle::During(peer),
            _ => Lifecycle::Unrelated,
        });
    open(&mut zone, PEER);
    zone
}

fn open(zone: &mut Harness<Zone>, peer: Peer) {
    zone.handle(opened(peer));
    zone.began(peer);
}

fn authenticate(zone: &mut Harness<Zone>, peer: Peer, account_id: u64) -> Drained<ZoneEvent> {
    zone.handle(Input::data(peer, &hello()));
    zone.call(|zone, now| zone.accept(now, peer, account_id)).unwrap();
    zone.drain()
}

fn authenticated_zone(config: ZoneConfig) -> Harness<Zone> {
    let mut zone = open_zone(config);
    authenticate(&mut zone, PEER, 7);
    zone
}
