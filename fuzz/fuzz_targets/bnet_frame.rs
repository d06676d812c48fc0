//! However a stream is cut, every reader finds what a plain loop over all of it does.

#![no_main]

use bnet_frame::{FrameError, FrameReader, FrameSplitter};
use bytes::Bytes;
use libfuzzer_sys::fuzz_target;

type Outcome = (Vec<Vec<u8>>, Result<(), FrameError>);

// The first byte is the limit, the next three are read sizes, and the rest is the stream.
fuzz_target!(|input: &[u8]| {
    let [limit, a, b, c, stream @ ..] = input else { return };
    let limit = usize::from(*limit);
    let mut sizes = [a, b, c].into_iter().cycle();
    let (mut reader, mut splitter) = (FrameReader::new(limit), FrameSplitter::new(limit));
    let (mut read_frames, mut split_frames) = (Vec::new(), Vec::new());
    let mut rest = stream;
    while !rest.is_empty() {
        let size = usize::from(*sizes.next().unwrap()) + 1;
        let mut read;
        (read, rest) = rest.split_at(size.min(rest.len()));
        reader.space(size)[..read.len()].copy_from_slice(read);
        reader.filled(read.len());
        if size % 2 == 0 {
            while let Ok(Some(frame)) = reader.next_frame() {
                read_frames.push(frame.to_vec());
            }
            while let Ok(Some(frame)) = splitter.next_frame(&mut read) {
                split_frames.push(frame.to_vec());
            }
        } else {
            while let Ok(Some(frame)) = reader.next_bytes() {
                read_frames.push(frame.to_vec());
            }
            let mut read = Bytes::copy_from_slice(read);
            while let Ok(Some(frame)) = splitter.next_bytes(&mut read) {
                split_frames.push(frame.to_vec());
            }
        }
        assert!(reader.capacity() <= 4_096 && splitter.capacity() <= 1_024);
    }
    let expected = plainly(stream, limit);
    assert_eq!((read_frames, reader.finish()), expected);
    assert_eq!((split_frames, splitter.finish()), expected);
});

fn plainly(mut stream: &[u8], limit: usize) -> Outcome {
    let mut frames = Vec::new();
    while let Some((prefix, body)) = stream.split_first_chunk() {
        let len = u32::from_be_bytes(*prefix) as usize;
        if len > limit {
            return (frames, Err(FrameError::TooLarge { len, limit }));
        }
        let Some((frame, rest)) = body.split_at_checked(len) else { break };
        frames.push(frame.to_vec());
        stream = rest;
    }
    let received = stream.len();
    (frames, if received == 0 { Ok(()) } else { Err(FrameError::Truncated { received }) })
}
