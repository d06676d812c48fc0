//! A client that has finished its handshake does whatever QUIC allows, while the server's machine
//! sends and closes. The server keeps the contract, and gives no message that is over its limit.

#![no_main]

#[path = "quic_puppet/mod.rs"]
mod quic_puppet;
#[path = "../../crates/tickwire-quic/tests/it/raw.rs"]
mod raw;

use std::net::SocketAddr;
use std::time::Duration;

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use quinn_proto::{Dir, StreamId};
use tickwire_core::{Input, Instant};
use tickwire_quic::Quic;

use self::quic_puppet::{Order, Puppet, drain};
use self::raw::RawClient;

const MAX_MESSAGE_LEN: usize = 5_000;

#[derive(Arbitrary, Debug)]
enum Step {
    Open {
        is_reliable: bool,
    },
    Write {
        stream: u8,
        bytes: Vec<u8>,
    },
    /// A whole reliable message, which plain bytes would rarely make.
    WriteMessage {
        stream: u8,
        len: u16,
    },
    Finish(u8),
    Reset(u8),
    Read(u8),
    Stop(u8),
    Datagram(u16),
    UpdateKeys,
    Close(u8),
    Move(u8),
    Server(Order),
    /// Lets time pass, and loses the packets whose bits are set.
    Exchange {
        millis: u16,
        lost: u8,
    },
}

struct Run {
    server: Quic<Puppet>,
    client: RawClient,
    address: SocketAddr,
    streams: Vec<StreamId>,
    now: Instant,
}

fuzz_target!(|steps: Vec<Step>| {
    let config = raw::server_config().max_message_len(MAX_MESSAGE_LEN);
    let mut run = Run {
        server: Quic::server(config, Puppet::default()),
        client: RawClient::dial(Instant::ZERO, ([192, 0, 2, 1], 7000).into()),
        address: ([198, 18, 0, 1], 1).into(),
        streams: Vec::new(),
        now: Instant::ZERO,
    };
    (0..3).for_each(|_| run.exchange(1, 0));
    assert!(run.server.is_open());
    steps.into_iter().take(200).for_each(|step| run.take(step));
    run.exchange(1, 0);
    assert!(run.server.received.iter().all(|message| message.len() <= MAX_MESSAGE_LEN));

    // Whatever state it is in, a close leaves nothing behind.
    run.server.close(run.now);
    (0..3).for_each(|_| run.exchange(1_100, u8::MAX));
    assert!(run.server.is_closed());
});

impl Run {
    fn take(&mut self, step: Step) {
        let now = self.client.time(self.now);
        let quic = &mut self.client.connection;
        while let Some(stream) = quic.streams().accept(Dir::Uni) {
            self.streams.push(stream);
        }
        let pick = |index: u8, is_ours: bool| {
            let fit = |id: &&StreamId| id.dir() == Dir::Bi || id.initiator().is_client() == is_ours;
            self.streams.iter().rev().filter(fit).nth(usize::from(index % 4)).copied()
        };
        match step {
            Step::Open { is_reliable } => {
                self.streams.extend(quic.streams().open(if is_reliable {
                    Dir::Bi
                } else {
                    Dir::Uni
                }));
            }
            Step::Write { stream, bytes } => {
                _ = pick(stream, true).map(|id| quic.send_stream(id).write(&bytes))
            }
            Step::WriteMessage { stream, len } => {
                let len = len % 6_000;
                let message = [&u32::from(len).to_be_bytes()[..], &vec![1; len.into()]].concat();
                _ = pick(stream, true).map(|id| quic.send_stream(id).write(&message));
            }
            Step::Finish(stream) => _ = pick(stream, true).map(|id| quic.send_stream(id).finish()),
            Step::Reset(stream) => {
                _ = pick(stream, true).map(|id| quic.send_stream(id).reset(0u8.into()))
            }
            Step::Stop(stream) => {
                _ = pick(stream, false).map(|id| quic.recv_stream(id).stop(0u8.into()))
            }
            Step::Read(stream) => {
                if let Some(id) = pick(stream, false)
                    && let Ok(mut chunks) = quic.recv_stream(id).read(true)
                {
                    while let Ok(Some(_)) = chunks.next(usize::MAX) {}
                    _ = chunks.finalize();
                }
            }
            Step::Datagram(len) => {
                _ = quic.datagrams().send(vec![2; usize::from(len % 1_200)].into(), true)
            }
            Step::UpdateKeys => quic.force_key_update(),
            Step::Close(code) => quic.close(now, code.into(), Default::default()),
            Step::Move(to) => self.address = ([198, 18, 0, to % 2], u16::from(to % 3) + 1).into(),
            Step::Server(order) => self.server.orders.push_back(order),
            Step::Exchange { millis, lost } => self.exchange(millis, lost),
        }
    }

    fn exchange(&mut self, millis: u16, mut lost: u8) {
        self.now += Duration::from_millis(millis.into());
        let mut arrives = || {
            lost = lost.rotate_right(1);
            lost & 1 == 0
        };
        for packet in self.client.packets(self.now).into_iter().filter(|_| arrives()) {
            tickwire_core::Machine::handle(
                &mut self.server,
                self.now,
                Input::data(self.address.into(), &packet),
            );
        }
        for (to, packet) in drain(&mut self.server, self.now) {
            if to == self.address && arrives() {
                self.client.receive(self.now, &packet);
            }
        }
    }
}
