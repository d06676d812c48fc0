//! The readers of a state file and of a saved scene: any bytes as the whole, and as the body of a frame
//! whose checksum is right. A scene that is read must save again, and a newcomer must be able to join it.

#![no_main]

#[allow(dead_code)]
#[path = "scene_game/mod.rs"]
mod scene_game;
#[path = "../../crates/tickwire/src/serve/state_format.rs"]
mod state_format;

use std::time::Duration;

use scene_game::schema;
use scene_sync::{Client, ClientConfig, ClientState, Instant, Server, ServerConfig, ServerEvent};
use sha2::{Digest, Sha256};
use tickwire_core::bytes::BytesMut;
use tickwire_core::{Input, Link, Machine, Peer};

const PEER: Peer = Peer::connection(0);

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for file in [input.into(), framed(state_format::MAGIC, input)] {
        if let Ok(rooms) = state_format::decode(&file) {
            assert_eq!(state_format::encode(&rooms), file);
        }
    }
    _ = restore(input);
    let Some(mut server) = restore(&framed(b"TWSCENE\0", input)) else { return };
    while server.poll_event().is_some() {}
    let saved = server.save();
    assert_eq!(restore(&saved).map(|again| again.save()), Some(saved));

    let mut client = Client::new(Instant::ZERO, schema(), ClientConfig::v2(), "").unwrap();
    let opened = Input::Opened(PEER, Link::new(([192, 0, 2, 1], 1).into()));
    server.handle(Instant::ZERO, opened.clone());
    client.handle(Instant::ZERO, opened);
    // By the end, the shorter graces have run out.
    for now in [0, 1, 8].map(Instant::from_secs) {
        server.handle(now, Input::Timeout);
        carry(now, &mut client, &mut server);
        while let Some(event) = server.poll_event() {
            if let ServerEvent::Hello { client, .. } = event {
                server.accept(client).unwrap();
            }
        }
        carry(now, &mut server, &mut client);
    }
    assert_eq!(client.state(), ClientState::Connected);
});

fn framed(magic: &[u8], body: &[u8]) -> Vec<u8> {
    let mut file = [magic, &[1, 0], &(body.len() as u64).to_le_bytes(), body].concat();
    file.extend(Sha256::digest(&file));
    file
}

fn restore(saved: &[u8]) -> Option<Server> {
    let config = ServerConfig::v2().resume(Duration::from_secs(5), [0; 32]).max_clients(1 << 14);
    Server::restore(Instant::ZERO, schema(), config, saved).ok()
}

fn carry(now: Instant, from: &mut impl Machine, to: &mut impl Machine) {
    let mut buf = BytesMut::new();
    while let Some(transmit) = from.poll_transmit(now, &mut buf) {
        to.handle(now, Input::data(PEER, transmit.payload(&buf)));
        buf.clear();
    }
}
