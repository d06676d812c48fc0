//! The `frame/` cases: payloads of one size, arriving in reads of 16 KiB. An operation is a frame.

use std::hint::black_box;

use bnet_frame::{FrameReader, FrameWriter, PREFIX_LEN};
use bytes::BytesMut;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use tokio_util::codec::{Decoder, LengthDelimitedCodec};

use crate::harness::{Case, Outcome, compare};

const READ_LEN: usize = 16 * 1024;
/// Small enough to stay in the cache, as a socket's buffer does.
const STREAM_LEN: usize = 256 * 1024;

pub fn cases() -> Vec<Case> {
    [32, 256, 65_536].map(|len| Case::new(format!("frame/{len}"), move || vec![run(len)])).into()
}

fn run(payload_len: usize) -> Outcome {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut payloads = vec![vec![0; payload_len]; STREAM_LEN.div_ceil(PREFIX_LEN + payload_len)];
    let mut stream = Vec::new();
    for payload in &mut payloads {
        rng.fill_bytes(payload);
        FrameWriter::default().write(payload, &mut stream).unwrap();
    }
    let mut ours = Ours(Socket::new(&stream), FrameReader::default());
    // With room for two frames and a read, it never has to grow.
    let buffer = BytesMut::with_capacity(2 * (PREFIX_LEN + payload_len + READ_LEN));
    let mut theirs = Theirs(Socket::new(&stream), LengthDelimitedCodec::new(), buffer);

    let (mut our_frames, mut their_frames) = (Vec::new(), Vec::new());
    ours.pass(|frame| our_frames.push(frame.to_vec()));
    theirs.pass(|frame| their_frames.push(frame.to_vec()));
    assert!(our_frames.starts_with(&payloads) && their_frames == our_frames);

    let take = |frame: &[u8]| _ = black_box(frame);
    compare("tokio-util", payloads.len(), || ours.pass(take), || theirs.pass(take))
}

struct Ours(Socket, FrameReader);

impl Ours {
    fn pass(&mut self, mut take: impl FnMut(&[u8])) {
        let Self(socket, reader) = self;
        for read in socket.pass() {
            reader.space(READ_LEN).copy_from_slice(read);
            reader.filled(READ_LEN);
            while let Some(frame) = reader.next_frame().unwrap() {
                take(frame);
            }
        }
    }
}

struct Theirs(Socket, LengthDelimitedCodec, BytesMut);

impl Theirs {
    fn pass(&mut self, mut take: impl FnMut(&[u8])) {
        let Self(socket, codec, buffer) = self;
        for read in socket.pass() {
            buffer.extend_from_slice(read);
            while let Some(frame) = codec.decode(buffer).unwrap() {
                take(&frame);
            }
        }
    }
}

/// One stream, repeated for ever, so that reads fall at a new place in each pass.
struct Socket {
    /// The stream, and a read's worth of its next repeat.
    bytes: Vec<u8>,
    offset: usize,
}

impl Socket {
    fn new(stream: &[u8]) -> Self {
        Self { bytes: [stream, &stream[..READ_LEN]].concat(), offset: 0 }
    }

    fn pass(&mut self) -> impl Iterator<Item = &[u8]> {
        let reads = self.bytes[self.offset..].chunks_exact(READ_LEN);
        let stream_len = self.bytes.len() - READ_LEN;
        let count = (stream_len - self.offset).div_ceil(READ_LEN);
        self.offset = self.offset + count * READ_LEN - stream_len;
        reads.take(count)
    }
}
