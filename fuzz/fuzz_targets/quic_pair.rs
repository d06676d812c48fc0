//! Two honest ends on a link that loses, repeats, reorders and damages packets. Reliable messages
//! arrive once and in order, and no message arrives that was not sent.

#![no_main]

#[path = "quic_puppet/mod.rs"]
mod quic_puppet;

use std::net::SocketAddr;
use std::sync::LazyLock;
use std::time::Duration;

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use tickwire_core::{Input, Instant, Machine};
use tickwire_quic::{ClientConfig, Identity, Quic, ServerConfig};

use self::quic_puppet::{Order, Puppet, drain};

static CONFIGS: LazyLock<(ServerConfig, ClientConfig)> = LazyLock::new(|| {
    let identity = Identity::from_seed([1; 32]).unwrap();
    let server = ServerConfig::new("fuzz/1", &identity).unwrap();
    (server, ClientConfig::pinned("fuzz/1", identity.fingerprint()).unwrap())
});

#[derive(Arbitrary, Debug)]
enum Step {
    Order { by_client: bool, order: Order },
    Wait(u8),
    DeliverAll,
    Deliver(u8),
    Repeat(u8),
    Lose(u8),
    Damage { packet: u8, at: u16, bits: u8 },
    Junk { to_client: bool, bytes: Vec<u8> },
}

struct Run {
    /// The server and the client.
    ends: [Quic<Puppet>; 2],
    /// Each with the end that it goes to.
    in_flight: Vec<(usize, Vec<u8>)>,
    now: Instant,
}

fuzz_target!(|steps: Vec<Step>| {
    let (server, client) = CONFIGS.clone();
    let client = Quic::client(Instant::ZERO, address(0), client, Puppet::default());
    let ends = [Quic::server(server, Puppet::default()), client];
    let mut run = Run { ends, in_flight: Vec::new(), now: Instant::ZERO };
    run.ends[1].orders.push_back(Order::Reliable(0));
    (0..5).for_each(|_| run.settle(1));
    assert!(run.ends.iter().all(|end| end.is_open()));

    steps.into_iter().take(100).for_each(|step| run.take(step));
    let is_caught_up = |run: &Run| {
        [(0, 1), (1, 0)].iter().all(|&(from, to)| {
            let (from, to) = (&run.ends[from], &run.ends[to]);
            from.orders.is_empty() && reliable(&from.sent).count() == reliable(&to.received).count()
        })
    };
    // At the least rate that the pacer allows, all that 100 steps can order takes under ten minutes.
    let limit = run.now + Duration::from_secs(1_200);
    while run.ends.iter().all(|end| end.is_open()) && !is_caught_up(&run) {
        assert!(run.now < limit, "reliable messages are stuck");
        run.settle(100);
    }
    for (from, to) in [(0, 1), (1, 0)] {
        let (sent, received) = (&run.ends[from].sent, &run.ends[to].received);
        assert!(reliable(received).zip(reliable(sent)).all(|(got, sent)| got == sent));
        assert!(reliable(received).count() <= reliable(sent).count());
        assert!(received.iter().all(|message| sent.contains(message)));
    }
    // The link is never bad for long enough to end a connection.
    let was_ended = run.ends.iter().any(|end| end.has_let_go);
    assert!(was_ended || run.ends.iter().all(|end| end.is_open()));
});

fn reliable(messages: &[Vec<u8>]) -> impl Iterator<Item = &Vec<u8>> {
    messages.iter().filter(|message| message[0] == quic_puppet::RELIABLE)
}

fn address(end: usize) -> SocketAddr {
    ([192, 0, 2, 1], 7000 + end as u16).into()
}

impl Run {
    fn take(&mut self, step: Step) {
        let count = self.in_flight.len();
        let pick = |index: u8| usize::from(index).checked_rem(count);
        match step {
            Step::Order { by_client, order } => {
                self.ends[usize::from(by_client)].orders.push_back(order)
            }
            Step::Wait(millis) => self.wait(millis / 4),
            Step::DeliverAll => self.settle(0),
            Step::Deliver(index) => {
                if let Some((to, packet)) = pick(index).map(|at| self.in_flight.remove(at)) {
                    self.deliver(to, &packet);
                }
            }
            Step::Repeat(index) => {
                self.in_flight.extend(pick(index).map(|at| self.in_flight[at].clone()))
            }
            Step::Lose(index) => _ = pick(index).map(|at| self.in_flight.remove(at)),
            Step::Damage { packet, at, bits } => {
                if let Some((_, packet)) = pick(packet).map(|index| &mut self.in_flight[index]) {
                    let at = usize::from(at) % packet.len();
                    packet[at] ^= bits;
                }
            }
            Step::Junk { to_client, bytes } => self.deliver(usize::from(to_client), &bytes),
        }
    }

    fn deliver(&mut self, to: usize, packet: &[u8]) {
        self.ends[to].handle(self.now, Input::data(address(1 - to).into(), packet));
    }

    fn wait(&mut self, millis: u8) {
        self.now += Duration::from_millis(millis.into());
        for (from, end) in self.ends.iter_mut().enumerate() {
            self.in_flight
                .extend(drain(end, self.now).into_iter().map(|(_, packet)| (1 - from, packet)));
        }
    }

    fn settle(&mut self, millis: u8) {
        self.wait(millis);
        for (to, packet) in std::mem::take(&mut self.in_flight) {
            self.deliver(to, &packet);
        }
    }
}
