//! One room is flooded, and the others must keep time.

use std::time::Duration;

use scene_sync::wire::Packet;
use tickwire_core::bytes::BytesMut;
use tickwire_core::{Delivery, Input, Instant, Machine, Peer, Transmit, Transport};
use tickwire_net::quic::ClientConfig;
use tickwire_net::{Driver, Polled};

use crate::hosting::{Bots, METRICS, metric, wait_until};
use crate::server::Server;

/// Joins a room, and then sends as many pings as it is told to. It has no events.
#[derive(Default)]
struct Flooder {
    peer: Option<Peer>,
    has_said_hello: bool,
    is_in: bool,
    was_dropped: bool,
    owed: u32,
}

impl Machine for Flooder {
    type Event = ();

    fn transport(&self) -> Transport {
        Transport::Messages
    }

    fn handle(&mut self, _: Instant, input: Input<'_>) {
        match input {
            Input::Opened(peer, _) => self.peer = Some(peer),
            Input::Data(_, bytes) => {
                self.is_in |= matches!(Packet::decode(&bytes), Ok(Packet::Welcome { .. }));
            }
            Input::Closed(..) => *self = Self { was_dropped: true, ..Self::default() },
            _ => {}
        }
    }

    fn poll_transmit(&mut self, _: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        let peer = self.peer?;
        if !std::mem::replace(&mut self.has_said_hello, true) {
            Packet::Hello { version: 2, schema: 0, credentials: b"flood@flooded" }.encode(buf);
        } else {
            self.owed = self.owed.checked_sub(1).filter(|_| self.is_in)?;
            Packet::Ping { number: 0 }.encode(buf);
        }
        Some(Transmit::send(peer, Delivery::Reliable))
    }

    fn poll_event(&mut self) -> Option<()> {
        None
    }

    fn poll_timeout(&self) -> Option<Instant> {
        None
    }
}

#[test]
#[ignore = "it needs an idle machine and a release build"]
fn a_flood_in_one_room_makes_no_other_late() {
    let flags = format!("scene --game skirmish --rooms 11 {METRICS}");
    let server = Server::start_with(".".as_ref(), &flags, |it| _ = it.env_remove("RUST_LOG"));
    let bots = Bots::start("bot scene", &server, "--game skirmish --rooms 10 --clients 40");
    wait_until(|| metric(&server, "players") == 40);
    let trust = ClientConfig::pinned(scene_sync::ALPN, server.said("fingerprint").parse().unwrap());
    let (address, trust) = (server.said("listening"), trust.unwrap());
    let dial = || Polled::new(Driver::connect_quic(address, trust.clone(), Flooder::default()));

    // Eight stay just under the server's limit. Two go far past it, and come back when dropped.
    let mut flooders = [3, 3, 3, 3, 3, 3, 3, 3, 500, 500].map(|each| (each, dial().unwrap()));
    let (late_before, mut drops) = (metric(&server, "late_ticks_total"), 0);
    for _ in 0..10_000 {
        for (pings, flooder) in &mut flooders {
            flooder.node_mut().owed = *pings;
            flooder.poll(|_, ()| {});
            if flooder.node().was_dropped {
                *flooder = dial().unwrap();
                drops += 1;
            }
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    let late = metric(&server, "late_ticks_total") - late_before;
    let (ticks, report) = (metric(&server, "ticks_total"), bots.stop());
    println!("{late} of {ticks} ticks late; flooders dropped {drops} times; {report}");
    assert!(drops > 0 && late * 1000 <= ticks && report["failed"] == 0);
}
