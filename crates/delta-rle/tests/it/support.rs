use delta_rle::{Config, Feed, FeedConfig, Format, Instant, Mode, Packet, Receiver, Sender};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

pub(crate) fn unhex(text: &str) -> Vec<u8> {
    hex::decode(text.replace(' ', "")).unwrap()
}

/// A snapshot of up to three pages, and a copy with some runs of bytes changed.
pub(crate) fn edited() -> impl Strategy<Value = (Vec<u8>, Vec<u8>)> {
    let len = prop_oneof![0..200_usize, 4_000..4_200_usize, 0..12_000_usize];
    let edits = prop::collection::vec((prop_oneof![0..12_usize, 0..900_usize], 1..90_usize), 0..60);
    (len, edits, any::<bool>()).prop_map(|(len, edits, short_runs)| {
        let old = noise(len as u64, len);
        let (mut new, mut cursor) = (old.clone(), 0);
        for (gap, run) in edits {
            let run = if short_runs { run % 3 + 1 } else { run };
            new.iter_mut().skip(cursor + gap).take(run).for_each(|byte| *byte = !*byte);
            cursor += gap + run;
        }
        (old, new)
    })
}

pub(crate) fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    Xoshiro256PlusPlus::seed_from_u64(seed).fill(bytes.as_mut_slice());
    bytes
}

/// A snapshot that differs a little from that of any other tick.
pub(crate) fn world(tick: u32, len: usize) -> Vec<u8> {
    let mut bytes = noise(0, len);
    bytes[..4].copy_from_slice(&tick.to_le_bytes());
    bytes[4 + tick as usize % (len - 4)] ^= 0xff;
    bytes
}

pub(crate) fn acknowledged() -> FeedConfig {
    FeedConfig::default().mode(Mode::Acknowledged)
}

pub(crate) fn every_mode_and_format() -> impl Iterator<Item = FeedConfig> {
    let formats = |config: FeedConfig| [config, config.format(Format::Compact)];
    [FeedConfig::default(), acknowledged()].into_iter().flat_map(formats)
}

/// A delta's baseline, or `None` for a keyframe.
pub(crate) fn baseline_of(packet: &[u8]) -> Option<u32> {
    match Packet::decode(packet).unwrap() {
        Packet::Delta { from_tick, .. } => Some(from_tick),
        Packet::Keyframe { .. } => None,
        other => panic!("{other:?} is no snapshot"),
    }
}

/// Both ends, with the test as the network.
pub(crate) struct Pair {
    pub(crate) now: Instant,
    pub(crate) sender: Sender,
    pub(crate) feed: Feed,
    pub(crate) receiver: Receiver,
}

impl Pair {
    pub(crate) fn new(feed: FeedConfig) -> Self {
        Self::with_config(Config::default(), feed)
    }

    pub(crate) fn with_config(config: Config, feed: FeedConfig) -> Self {
        let (sender, receiver) = (Sender::new(config), Receiver::new(config));
        Self { now: Instant::ZERO, sender, feed: Feed::new(feed), receiver }
    }

    pub(crate) fn drain(&mut self) -> Vec<Vec<u8>> {
        std::iter::from_fn(|| self.sender.poll_packet(self.now, &mut self.feed).map(Vec::from))
            .collect()
    }

    pub(crate) fn push(&mut self, tick: u32, snapshot: &[u8]) -> Vec<Vec<u8>> {
        self.sender.push(tick, snapshot).unwrap();
        self.drain()
    }

    /// The one packet for a small [`world`].
    pub(crate) fn tick(&mut self, tick: u32) -> Vec<u8> {
        let [packet] = self.push(tick, &world(tick, 200)).try_into().unwrap();
        packet
    }

    /// Hands packets to the receiver, and its answers to the sender.
    pub(crate) fn deliver<'a>(&mut self, packets: impl IntoIterator<Item = &'a Vec<u8>>) {
        for packet in packets {
            self.receiver.handle(packet).unwrap();
        }
        while let Some(answer) = self.receiver.poll_packet() {
            self.sender.handle(self.now, &mut self.feed, answer).unwrap();
        }
    }

    /// A tick that arrives and is acknowledged. Gives its baseline.
    pub(crate) fn play(&mut self, tick: u32) -> Option<u32> {
        let packet = self.tick(tick);
        self.deliver([&packet]);
        self.assert_holds(tick, &world(tick, 200));
        baseline_of(&packet)
    }

    #[track_caller]
    pub(crate) fn assert_holds(&self, tick: u32, snapshot: &[u8]) {
        assert_eq!(self.receiver.latest().map(|(tick, _)| tick), Some(tick));
        assert!(self.receiver.latest() == Some((tick, snapshot)), "wrong bytes for tick {tick}");
    }
}
