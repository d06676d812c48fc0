//! Every way of reading frames is held to the same cases.

use bnet_frame::{DEFAULT_LIMIT, FrameError, FrameReader, FrameSplitter, FrameWriter};
use bytes::Bytes;
use proptest::collection::vec;
use proptest::prelude::*;

type Frames = Vec<Vec<u8>>;

/// One way of reading.
trait Way {
    fn feed(&mut self, read: &[u8], frames: &mut Frames) -> Result<(), FrameError>;
    fn finish(&mut self) -> Result<(), FrameError>;
    fn capacity(&self) -> usize;
}

struct Reader(FrameReader, bool);
struct Splitter(FrameSplitter, bool);

impl Way for Reader {
    fn feed(&mut self, read: &[u8], frames: &mut Frames) -> Result<(), FrameError> {
        let Self(reader, owned) = self;
        if *owned {
            reader.extend_from_slice(read);
            while let Some(frame) = reader.next_bytes()? {
                frames.push(frame.to_vec());
            }
        } else {
            for part in read.chunks(4096) {
                reader.space(4096)[..part.len()].copy_from_slice(part);
                reader.filled(part.len());
                while let Some(frame) = reader.next_frame()? {
                    frames.push(frame.to_vec());
                }
            }
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<(), FrameError> {
        self.0.finish()
    }

    fn capacity(&self) -> usize {
        self.0.capacity()
    }
}

impl Way for Splitter {
    fn feed(&mut self, mut read: &[u8], frames: &mut Frames) -> Result<(), FrameError> {
        let Self(splitter, owned) = self;
        if *owned {
            let mut read = Bytes::copy_from_slice(read);
            while let Some(frame) = splitter.next_bytes(&mut read)? {
                frames.push(frame.to_vec());
            }
        } else {
            while let Some(frame) = splitter.next_frame(&mut read)? {
                frames.push(frame.to_vec());
            }
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<(), FrameError> {
        self.0.finish()
    }

    fn capacity(&self) -> usize {
        self.0.capacity()
    }
}

#[cfg(feature = "tokio-util-07")]
mod codec {
    use bnet_frame::FrameCodec;
    use bytes::BytesMut;
    use tokio_util::codec::{Decoder, Encoder, LengthDelimitedCodec};

    use super::*;

    pub(super) struct Codec(pub(super) FrameCodec, pub(super) BytesMut);

    fn cause(error: std::io::Error) -> FrameError {
        error.downcast().unwrap()
    }

    impl Way for Codec {
        fn feed(&mut self, read: &[u8], frames: &mut Frames) -> Result<(), FrameError> {
            self.1.extend_from_slice(read);
            while let Some(frame) = self.0.decode(&mut self.1).map_err(cause)? {
                frames.push(frame.to_vec());
            }
            Ok(())
        }

        fn finish(&mut self) -> Result<(), FrameError> {
            self.0.decode_eof(&mut self.1).map(|frame| assert_eq!(frame, None)).map_err(cause)
        }

        /// The buffer is `Framed`'s, so only what the codec leaves in it counts.
        fn capacity(&self) -> usize {
            self.1.len()
        }
    }

    #[test]
    fn tokio_util_reads_what_the_codec_writes() {
        let mut stream = BytesMut::new();
        let mut codec = FrameCodec::new(5);
        codec.encode(b"hello", &mut stream).unwrap();
        assert!(codec.encode(b"hello!", &mut stream).is_err());
        assert_eq!(LengthDelimitedCodec::new().decode(&mut stream).unwrap().unwrap(), "hello");
        assert!(stream.is_empty());
    }
}

fn ways(limit: usize) -> Vec<Box<dyn Way>> {
    vec![
        Box::new(Reader(FrameReader::new(limit), false)),
        Box::new(Reader(FrameReader::new(limit), true)),
        Box::new(Splitter(FrameSplitter::new(limit), false)),
        Box::new(Splitter(FrameSplitter::new(limit), true)),
        #[cfg(feature = "tokio-util-07")]
        Box::new(codec::Codec(bnet_frame::FrameCodec::new(limit), bytes::BytesMut::new())),
    ]
}

fn stream(payloads: &[Vec<u8>]) -> Vec<u8> {
    let mut stream = Vec::new();
    for payload in payloads {
        FrameWriter::new(usize::MAX).write(payload, &mut stream).unwrap();
    }
    stream
}

fn assert_all_read(reads: &[&[u8]], limit: usize, expected: &[Vec<u8>]) {
    for mut way in ways(limit) {
        let mut frames = Vec::new();
        reads.iter().for_each(|read| way.feed(read, &mut frames).unwrap());
        assert_eq!(frames, expected);
        assert_eq!(way.finish(), Ok(()));
    }
}

#[test]
fn any_split_gives_the_same_frames() {
    let payloads = [b"one".to_vec(), vec![7; 300], b"3".to_vec()];
    let stream = stream(&payloads);
    for at in 0..=stream.len() {
        assert_all_read(&[&stream[..at], &stream[at..]], 300, &payloads);
    }
    assert_all_read(&stream.chunks(1).collect::<Vec<_>>(), 300, &payloads);
}

#[test]
fn writer_and_readers_agree_on_the_limit() {
    for len in [DEFAULT_LIMIT - 1, DEFAULT_LIMIT] {
        let mut written = Vec::new();
        FrameWriter::default().write(&vec![1; len], &mut written).unwrap();
        assert_all_read(&[&written], DEFAULT_LIMIT, &[vec![1; len]]);
    }
    let payload = vec![1; DEFAULT_LIMIT + 1];
    let refusal = Err(FrameError::TooLarge { len: 1_048_577, limit: 1_048_576 });
    let mut written = Vec::new();
    assert_eq!(FrameWriter::default().write(&payload, &mut written), refusal);
    assert!(written.is_empty());
    let stream = stream(&[payload]);
    for mut way in ways(DEFAULT_LIMIT) {
        assert_eq!(way.feed(&stream, &mut Vec::new()), refusal);
    }
}

#[test]
fn an_empty_frame_comes_at_once() {
    assert_all_read(&[&[0; 4]], 9, &[vec![]]);
    assert_all_read(&[&[0; 3], &[0]], 9, &[vec![]]);
    assert_all_read(&[b"\0\0\0\0\0\0\0\x01x"], 9, &[vec![], b"x".to_vec()]);
}

#[test]
fn a_huge_prefix_fails_at_once_and_for_good() {
    let refusal = Err(FrameError::TooLarge { len: u32::MAX as usize, limit: DEFAULT_LIMIT });
    for mut way in ways(DEFAULT_LIMIT) {
        let mut frames = Vec::new();
        assert_eq!(way.feed(&[0xff; 3], &mut frames), Ok(()));
        assert_eq!(way.feed(&[0xff], &mut frames), refusal);
        assert_eq!(way.capacity(), 0);
        for _ in 0..100 {
            assert_eq!(way.feed(&[0; 4096], &mut frames), refusal);
        }
        assert!(way.capacity() <= 8192 && frames.is_empty());
        assert_eq!(way.finish(), refusal);
    }
}

#[test]
fn an_end_inside_a_frame_is_an_error() {
    let stream = stream(&[b"whole".to_vec(), b"cut".to_vec()]);
    for received in 1..7 {
        for mut way in ways(9) {
            way.feed(&stream[..9 + received], &mut Vec::new()).unwrap();
            assert_eq!(way.finish(), Err(FrameError::Truncated { received }));
        }
    }
}

#[test]
fn memory_follows_the_bytes_and_is_given_back() {
    let stream = stream(&[vec![1; DEFAULT_LIMIT], vec![2; 9]]);
    for unsent in [0, 5, 13] {
        for mut way in ways(DEFAULT_LIMIT) {
            way.feed(&stream[..10], &mut Vec::new()).unwrap();
            assert!(way.capacity() <= 8192, "reserved for what the prefix claims");
            way.feed(&stream[10..stream.len() - unsent], &mut Vec::new()).unwrap();
            assert!(way.capacity() <= 8192, "idle with {} bytes", way.capacity());
        }
    }
}

#[test]
fn whole_frames_are_not_copied() {
    let stream = Bytes::from(stream(&[b"abc".to_vec()]));
    let payload = stream[4..].as_ptr();
    let mut splitter = FrameSplitter::default();
    assert_eq!(splitter.next_frame(&mut &stream[..]).unwrap().unwrap().as_ptr(), payload);
    assert_eq!(splitter.next_bytes(&mut stream.clone()).unwrap().unwrap().as_ptr(), payload);
    assert_eq!(splitter.capacity(), 0);

    let mut reader = FrameReader::default();
    let space = reader.space(7);
    space.copy_from_slice(&stream);
    let payload = space[4..].as_ptr();
    reader.filled(7);
    assert_eq!(reader.next_bytes().unwrap().unwrap().as_ptr(), payload);
}

proptest! {
    #[test]
    fn frames_survive_any_read_size(payloads in vec(vec(any::<u8>(), 0..600), 0..20), size in 1..900usize) {
        assert_all_read(&stream(&payloads).chunks(size).collect::<Vec<_>>(), 600, &payloads);
    }
}

#[test]
fn capacity_counts_an_unfinished_frame() {
    for mut way in ways(DEFAULT_LIMIT) {
        way.feed(&stream(&[vec![1; 50_000]])[..40_000], &mut Vec::new()).unwrap();
        assert!((40_000..=100_000).contains(&way.capacity()), "{}", way.capacity());
    }
}

#[test]
fn a_new_limit_holds_for_the_frames_not_yet_handed_out() {
    let stream = stream(&[vec![1; 3], vec![2; 9], vec![3; 9]]);
    let (mut splitter, mut rest) = (FrameSplitter::new(3), &stream[..]);
    assert_eq!(splitter.next_frame(&mut rest), Ok(Some(&[1; 3][..])));
    splitter.set_limit(9);
    assert_eq!(splitter.next_frame(&mut rest), Ok(Some(&[2; 9][..])));
    splitter.set_limit(8);
    assert_eq!(splitter.next_frame(&mut rest), Err(FrameError::TooLarge { len: 9, limit: 8 }));
}

#[test]
fn borrowed_and_owned_frames_mix_in_one_reader() {
    let mut reader = FrameReader::default();
    reader.extend_from_slice(&stream(&[b"a".to_vec(), b"bc".to_vec(), b"def".to_vec()]));
    assert_eq!(reader.next_frame(), Ok(Some(&b"a"[..])));
    assert_eq!(reader.next_bytes(), Ok(Some("bc".into())));
    assert_eq!(reader.next_frame(), Ok(Some(&b"def"[..])));
    assert_eq!((reader.next_bytes(), reader.finish()), (Ok(None), Ok(())));
}

#[test]
fn a_busy_reader_keeps_its_buffer_and_an_idle_one_shrinks() {
    let capacity_after = |last_read: usize| {
        let mut reader = FrameReader::default();
        for read in stream(&[vec![1; 3 * 4096 + last_read - 4]]).chunks(4096) {
            reader.space(4096)[..read.len()].copy_from_slice(read);
            reader.filled(read.len());
            while reader.next_frame().unwrap().is_some() {}
        }
        reader.capacity()
    };
    assert!(capacity_after(4096) >= 4 * 4096 && capacity_after(4095) <= 2 * 4096);
}

#[test]
fn the_steady_state_allocates_nothing_wherever_the_reads_fall() {
    let mut stream = Vec::new();
    for len in [0, 1, 60, 700, 3_000] {
        FrameWriter::default().write(&vec![7; len], &mut stream).unwrap();
    }
    let (mut reader, mut splitter) = (FrameReader::default(), FrameSplitter::default());
    let mut pass = || {
        let mut frames = 0;
        for mut read in [1, 5, 333, 1_460].into_iter().flat_map(|size| stream.chunks(size)) {
            reader.extend_from_slice(read);
            while let Some(frame) = reader.next_frame().unwrap() {
                assert_eq!(splitter.next_frame(&mut read), Ok(Some(frame)));
                frames += 1;
            }
            assert_eq!(splitter.next_frame(&mut read), Ok(None));
        }
        assert_eq!(frames, 20);
    };
    pass();
    assert_eq!(allocation_counter::measure(pass).count_total, 0);
}
