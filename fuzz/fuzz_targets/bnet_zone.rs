//! A zone keeps the contract under any calls and bytes, passes on only requests from clients that
//! its host accepted, and has one connection for an account.

#![no_main]

#[path = "recorded/mod.rs"]
mod recorded;

use std::collections::BTreeMap;
use std::time::Duration;

use arbitrary::Arbitrary;
use bnet_proto::Sender;
use bnet_session::v2::{self, Message};
use bnet_session::{Reason, Zone, ZoneConfig, ZoneEvent};
use libfuzzer_sys::fuzz_target;
use recorded::Recorded;
use tickwire_core::{CloseCause, Input, Instant, Link, Peer, Rate};
use tickwire_sim::contract::{Harness, Lifecycle};

const MAX_CLIENTS: usize = 2;
const MAX_BACKLOG: usize = 400;

#[derive(Arbitrary, Debug)]
enum Op<'a> {
    /// Opens a connection and gets it past the handshake.
    Join {
        account: u8,
    },
    Opened,
    Hello,
    Accept {
        account: u8,
    },
    Bytes(&'a [u8]),
    /// A frame whose envelope has this case.
    Case(u8, &'a [u8]),
    /// Sent this many times in one read.
    Recorded(Recorded, u8),
    Send(u8),
    Kick,
    Blocked,
    Writable,
    Closed,
    SetReady(bool),
    ShutDown,
    Timeout {
        millis: u16,
    },
    StepBack,
    Wake,
    Drain,
}

// Each operation is aimed at one of the last four connections.
fuzz_target!(|case: (bool, Vec<(u8, Op<'_>)>)| {
    let (accepts_unknown, ops) = case;
    let config = ZoneConfig::default()
        .accept_unknown_cases(accepts_unknown)
        .max_clients(MAX_CLIENTS)
        .max_handshakes(3)
        .max_connections_per_address(3)
        .max_frame_len(300)
        .max_inbox(4)
        .message_rate(Rate::new(Duration::from_millis(20), 8))
        .max_backlog(MAX_BACKLOG)
        .slow_reader(100, Duration::from_secs(10));
    let mut zone = Harness::new(|| Zone::new(config.clone())).with_lifecycle(lifecycle);
    let (mut accounts, mut newest) = (BTreeMap::new(), 0u64);
    let first = (0, Op::Join { account: 0 });
    for (age, op) in [first].into_iter().chain(ops).chain([(0, Op::Drain)]) {
        let mut peer = Peer::connection(newest.saturating_sub(u64::from(age % 4)));
        if matches!(op, Op::Join { .. } | Op::Opened) {
            newest += 1;
            peer = Peer::connection(newest);
            zone.handle(Input::Opened(peer, Link::new(([192, 0, 2, age % 2], 5000).into())));
            zone.began(peer);
        }
        if matches!(op, Op::Join { .. } | Op::Hello) {
            let hello = v2::Authentication { protocol_version: 2, ..Default::default() };
            zone.handle(Input::data(peer, &framed(&Message::from(hello).to_bytes())));
        }
        let mut events = Vec::new();
        match op {
            Op::Opened | Op::Hello => {}
            Op::Join { account } | Op::Accept { account } => {
                _ = zone.call(|zone, now| zone.accept(now, peer, u64::from(account % 4)));
            }
            Op::Bytes(bytes) => _ = zone.handle(Input::data(peer, bytes)),
            Op::Case(index, body) => {
                let case = v2::Case::ALL.get(usize::from(index % 90));
                let mut envelope = Vec::new();
                v2::encode_raw(case.map_or(999, |case| case.number()), body, &mut envelope);
                zone.handle(Input::data(peer, &framed(&envelope)));
            }
            Op::Recorded(it, times) => {
                let frames = framed(&it.bnet_envelope()).repeat(usize::from(times % 12) + 1);
                zone.handle(Input::data(peer, &frames));
            }
            Op::Send(len) => {
                let is_in = zone.machine().account_id(peer).is_some();
                let sent = zone.call(|zone, _| zone.send_raw(peer, &vec![0; len.into()]));
                assert!(sent.is_err() || (is_in && zone.machine().backlog(peer) <= MAX_BACKLOG));
            }
            Op::Kick => _ = zone.call(|zone, now| zone.kick(now, peer, Reason::GmKick)),
            Op::Blocked => _ = zone.handle(Input::Blocked(peer)),
            Op::Writable => _ = zone.handle(Input::Writable(peer)),
            Op::Closed => _ = zone.handle(Input::Closed(peer, CloseCause::Finished)),
            Op::SetReady(is_ready) => zone.call(|zone, _| zone.set_ready(is_ready)),
            Op::ShutDown => zone.call(|zone, now| zone.shut_down(now)),
            Op::Timeout { millis } => {
                zone.advance(Duration::from_millis(millis.into()));
                zone.handle(Input::Timeout);
            }
            Op::StepBack => zone.set_now(Instant::ZERO),
            Op::Wake => events = zone.wake().map(|drained| drained.events).unwrap_or_default(),
            Op::Drain => events = zone.drain().events,
        }
        events.into_iter().for_each(|event| follow(&mut accounts, event));
    }
    assert_eq!(zone.machine().client_count(), accounts.len());
    assert_eq!(zone.finish(), []);
});

fn follow(accounts: &mut BTreeMap<Peer, u64>, event: ZoneEvent) {
    match event {
        ZoneEvent::Authenticated { peer, account_id } => {
            assert!(accounts.len() < MAX_CLIENTS && !accounts.values().any(|&id| id == account_id));
            assert_eq!(accounts.insert(peer, account_id), None);
        }
        ZoneEvent::Message { peer, message } => {
            assert!(accounts.contains_key(&peer) && message.case().sender() == Sender::Client);
        }
        ZoneEvent::Unknown { peer, .. } => assert!(accounts.contains_key(&peer)),
        ZoneEvent::Disconnected { peer, .. } => _ = accounts.remove(&peer),
        _ => {}
    }
}

fn lifecycle(event: &ZoneEvent) -> Lifecycle {
    match *event {
        ZoneEvent::Disconnected { peer, .. } => Lifecycle::Ended(peer),
        ZoneEvent::TokenPresented { peer, .. }
        | ZoneEvent::Authenticated { peer, .. }
        | ZoneEvent::Unknown { peer, .. }
        | ZoneEvent::Message { peer, .. } => Lifecycle::During(peer),
        _ => panic!("unexpected {event:?}"),
    }
}

fn framed(envelope: &[u8]) -> Vec<u8> {
    [&(envelope.len() as u32).to_be_bytes(), envelope].concat()
}
