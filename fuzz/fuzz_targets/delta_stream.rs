//! A snapshot sender and receiver over a network that the input controls.
//!
//! Unless a packet was forged, the receiver hands over only the sender's snapshots, in order, and
//! catches up once the network behaves.

#![no_main]

use std::collections::BTreeMap;
use std::time::Duration;

use arbitrary::Arbitrary;
use delta_rle::{
    Config, Feed, FeedConfig, Format, Instant, Mode, Packet, Received, Receiver, Sender,
};
use libfuzzer_sys::fuzz_target;
use tickwire_core::Seq;

const MAX_SNAPSHOT: usize = 2_500;

#[derive(Arbitrary, Debug)]
struct Script {
    acknowledged: bool,
    compact: bool,
    max_payload: Option<u8>,
    history_len: u8,
    keyframe_interval: u8,
    ticks_before_wrap: u8,
    steps: Vec<Step>,
}

#[derive(Arbitrary, Debug)]
enum Step {
    Edit {
        start: u16,
        len: u8,
        value: u8,
    },
    Resize(u16),
    Push {
        skipped_ticks: u8,
    },
    Wait {
        centiseconds: u8,
    },
    /// Few enough, and the feed is as good as blocked.
    Poll {
        packets: u8,
    },
    Deliver {
        index: u8,
        repeat: bool,
    },
    DeliverAll,
    Lose {
        index: u8,
    },
    SetMaxPayload(Option<u8>),
    /// Alters a copy of a packet in flight, and gives it to both ends.
    Forge {
        index: u8,
        start: u8,
        bytes: Vec<u8>,
    },
}

fuzz_target!(|script: Script| {
    let mut game = Game::new(&script);
    script.steps.into_iter().take(200).for_each(|step| game.step(step));
    if !game.forged {
        game.must_catch_up();
    }
});

struct Game {
    now: Instant,
    tick: u32,
    world: Vec<u8>,
    pushed: BTreeMap<u32, Vec<u8>>,
    sender: Sender,
    feed: Feed,
    receiver: Receiver,
    max_payload: Option<usize>,
    in_flight: Vec<Vec<u8>>,
    forged: bool,
}

impl Game {
    fn new(script: &Script) -> Self {
        let config = Config::default()
            .max_snapshot(MAX_SNAPSHOT)
            .history_len(usize::from(script.history_len % 12))
            .keyframe_interval(u32::from(script.keyframe_interval % 12));
        let max_payload = script.max_payload.map(usize::from);
        let feed = FeedConfig::default()
            .mode(if script.acknowledged { Mode::Acknowledged } else { Mode::Keyframe })
            .format(if script.compact { Format::Compact } else { Format::Rle })
            .max_payload(max_payload);
        Self {
            now: Instant::ZERO,
            tick: u32::MAX - u32::from(script.ticks_before_wrap),
            world: vec![1; 300],
            pushed: BTreeMap::new(),
            sender: Sender::new(config),
            feed: Feed::new(feed),
            receiver: Receiver::new(config),
            max_payload,
            in_flight: Vec::new(),
            forged: false,
        }
    }

    fn step(&mut self, step: Step) {
        let count = self.in_flight.len();
        match step {
            Step::Edit { start, len, value } => {
                let start = usize::from(start) % (self.world.len() + 1);
                self.world[start..].iter_mut().take(len.into()).for_each(|byte| *byte ^= value);
            }
            Step::Resize(len) => self.world.resize(usize::from(len) % (MAX_SNAPSHOT + 1), 2),
            Step::Push { skipped_ticks } => {
                self.tick = self.tick.wrapping_add(u32::from(skipped_ticks) + 1);
                self.sender.push(self.tick, &self.world).unwrap();
                self.pushed.insert(self.tick, self.world.clone());
            }
            Step::Wait { centiseconds } => {
                self.now += Duration::from_millis(10) * centiseconds.into()
            }
            Step::Poll { packets } => self.poll(packets),
            Step::DeliverAll => {
                std::mem::take(&mut self.in_flight).iter().for_each(|packet| self.deliver(packet));
            }
            Step::SetMaxPayload(bytes) => {
                self.max_payload = bytes.map(usize::from);
                self.feed.set_max_payload(self.max_payload);
            }
            _ if count == 0 => {}
            Step::Deliver { index, repeat } => {
                let packet = self.in_flight.remove(usize::from(index) % count);
                self.deliver(&packet);
                self.in_flight.extend(repeat.then_some(packet));
            }
            Step::Lose { index } => drop(self.in_flight.remove(usize::from(index) % count)),
            Step::Forge { index, start, bytes } => {
                let mut packet = self.in_flight[usize::from(index) % count].clone();
                let start = usize::from(start) % packet.len();
                packet.splice(start..packet.len().min(start + bytes.len()), bytes);
                self.forged = true;
                let _ = self.sender.handle(self.now, &mut self.feed, &packet);
                self.receive(&packet);
            }
        }
    }

    fn poll(&mut self, packets: u8) {
        while let Some(answer) = self.receiver.poll_packet() {
            self.in_flight.push(answer.to_vec());
        }
        for _ in 0..packets {
            let Some(packet) = self.sender.poll_packet(self.now, &mut self.feed) else {
                assert!(self.feed.poll_timeout().is_none_or(|deadline| deadline > self.now));
                return;
            };
            assert!(self.max_payload.is_none_or(|max| packet.len() <= max.max(32)));
            self.in_flight.push(packet.to_vec());
        }
    }

    fn deliver(&mut self, packet: &[u8]) {
        match Packet::decode(packet).unwrap() {
            Packet::Ack { .. } | Packet::Report { .. } => {
                self.sender.handle(self.now, &mut self.feed, packet).unwrap();
            }
            _ => self.receive(packet),
        }
    }

    fn receive(&mut self, packet: &[u8]) {
        let before = self.receiver.latest().map(|(tick, snapshot)| (tick, snapshot.to_vec()));
        let before = before.as_ref().map(|(tick, snapshot)| (*tick, snapshot.as_slice()));
        let outcome = self.receiver.handle(packet);
        assert!(outcome.is_ok() || self.forged);
        let Ok(Received::Snapshot(tick)) = outcome else {
            return assert_eq!(self.receiver.latest(), before);
        };
        let (latest, snapshot) = self.receiver.latest().unwrap();
        assert!(latest == tick && snapshot.len() <= MAX_SNAPSHOT);
        assert!(before.is_none_or(|(before, _)| Seq(tick).is_after(Seq(before))));
        assert!(self.forged || snapshot == self.pushed[&tick]);
    }

    /// Within six seconds, which covers a stalled transfer and a whole history.
    fn must_catch_up(&mut self) {
        for _ in 0..30 {
            self.step(Step::Push { skipped_ticks: 0 });
            self.step(Step::Wait { centiseconds: 20 });
            for _ in 0..8 {
                self.poll(u8::MAX);
                self.step(Step::DeliverAll);
            }
            if self.receiver.latest().is_some_and(|(tick, _)| tick == self.tick) {
                return;
            }
        }
        panic!("the receiver never caught up");
    }
}
